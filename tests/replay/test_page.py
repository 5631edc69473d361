import random
import re
from html.parser import HTMLParser

import pytest

from tests.replay import sample_logs as logs
from tokenthrift import compress_tool_output
from tokenthrift._core import digest_text
from tokenthrift.replay.figures import Totals, measure
from tokenthrift.replay.page import MAX_RUNS, Page
from tokenthrift.replay.page.results import dropped_spans
from tokenthrift.replay.settings import Settings

MARKUP = "\"'></pre></style><script>alert(1)</script><img src=x onerror=y>{{ 7*7 }}&amp;"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []  # each text with the classes of the tag before it
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append((data, self.tags[-1][1].get("class", "") if self.tags else ""))


@pytest.fixture
def page_of(read, tmp_path):
    def page_of(*runs, name="run", pause_at=None, **options):
        settings = Settings(options=options, max_tool_calls=30)
        page, totals = Page(), Totals(settings)
        for turns in runs:
            [run], _ = read(logs.lines(logs.chat(turns)))
            if pause_at:
                run.replies[0].at, run.replies[pause_at].at = 0, 15 * (pause_at - 1) + 1200
            report = measure(run._replace(name=name), settings, keep_detail=True)
            page.add(report)
            totals.add(report)
        page.write(tmp_path / "page.html", totals, errors=0)
        return Parsed((tmp_path / "page.html").read_text(encoding="utf-8"))

    return page_of


def test_a_logs_text_stays_text_and_the_page_loads_nothing(page_of):
    hostile = MARKUP + "\0\x1b\ud800\u202e"
    turns = [(hostile, [(f"{n}", MARKUP, {"a": hostile}, hostile)]) for n in range(8)]
    page = page_of([*turns, ("Ok", [])], name=hostile)
    assert not {"script", "img", "link", "a", "iframe"} & {tag for tag, _ in page.tags}
    assert not {"src", "href", "onerror"} & {key for _, attrs in page.tags for key in attrs}
    assert MARKUP + r"\x00\x1b\ud800\u202e" in [text for text, _ in page.texts]


def test_what_head_tail_dropped_is_what_is_greyed(page_of):
    page = page_of(logs.turns(2)[:1] + [("", [(f"{n}", "ls", {}, "")]) for n in range(4)])
    greyed = [text for text, classes in page.texts if "out-head_tail-uncached" in classes]
    assert "".join(greyed).strip() == logs.source_file(0)[900:-700].strip()


def test_batches_and_hints_are_drawn(page_of):
    stuck = [("", [(f"{n}", "bash", {"command": "make"}, "error: no rule")]) for n in range(8)]
    titles = [text for text, _ in page_of(stuck + logs.turns(60)).texts]
    assert any(title.startswith("digest sends a batch at call ") for title in titles)
    assert any(title.startswith("Before call ") for title in titles)


def test_the_page_opens_with_the_answer_and_shows_pauses_and_folds(page_of):
    page = page_of(logs.turns(60), pause_at=30, context_window=6000)
    texts = [text.strip() for text, _ in page.texts]
    assert texts.index("tokenthrift run --option context_window=6000 -- COMMAND") < texts.index(
        "recorded"
    )
    assert "A pause of 20 minutes before call 31" in texts
    assert any(text.startswith("digest folds old steps at call ") for text in texts)


def test_a_page_of_many_runs_holds_the_dearest(page_of):
    page = page_of(*(logs.turns(count, lines=1) for count in range(MAX_RUNS + 3)))
    calls = [text for text, _ in page.texts if text.endswith(" calls") and text[0].isdigit()]
    assert calls == [f"{count} calls" for count in range(MAX_RUNS + 3, 3, -1)]


def test_a_run_of_one_call_has_a_page(page_of):
    assert ("1 call", "muted") in page_of([("Hello.", [])]).texts


def test_a_cut_inside_one_long_line():
    text = "".join(f"{number}," for number in range(2000))
    assert list(dropped_spans(text, compress_tool_output(text))) == [(900, len(text) - 700)]


def test_what_digest_drops_from_one_long_line():
    text = "; ".join(f"item {n} " + ("shipped" if n % 200 else "ERROR: lost") for n in range(900))
    digest = digest_text(text, 0.9)
    dropped = sum(end - start for start, end in dropped_spans(text, digest))
    counts = list(map(int, re.findall(r"(\d+) chars omitted", digest)))
    assert counts
    assert dropped == pytest.approx(sum(counts), abs=2 * len(counts))


@pytest.mark.parametrize("seed", range(30))
def test_dropped_spans_are_the_dropped_lines(seed):
    chance = random.Random(seed)
    lines = [" " * chance.randrange(5) + line for line in logs.source_file(seed, 30).split("\n")]
    keeps = [chance.random() < 0.5 for _ in lines]
    text = "\n".join(lines)
    short = "\n".join(
        line if keep else "[omitted]" for line, keep in zip(lines, keeps, strict=True)
    )
    dropped = "\n".join(text[start:end] for start, end in dropped_spans(text, short))
    expected = "\n".join(line for line, keep in zip(lines, keeps, strict=True) if not keep)
    assert dropped.split() == expected.split()
    assert not any(text[end - 1] == " " for _, end in dropped_spans(text, short))
