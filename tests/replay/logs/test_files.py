import gzip
import io
import json
import tracemalloc

import pytest
import zstandard

from tests.replay import sample_logs as logs
from tests.replay.sample_logs import FORMATS, lines, pretty
from tokenthrift.replay.logs import faults, records
from tokenthrift.replay.logs.files import LogReader
from tokenthrift.replay.logs.recognise import read_runs

RUN = logs.turns(3, lines=2)
SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
    "no last line break": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zstandard in parts": lambda text: b"".join(
        zstandard.compress(part.encode()) for part in (text[:99], text[99:])
    ),
    "gzip in parts": lambda text: b"".join(
        gzip.compress(p.encode()) for p in (text[:99], text[99:])
    ),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", ["anthropic", "chat list", "codex"])
def test_how_a_log_was_saved_changes_nothing(read, name, saved):
    assert read(SAVED[saved](FORMATS[name](RUN))) == read(FORMATS[name](RUN))


@pytest.mark.parametrize("name", FORMATS)
def test_where_a_chunk_ends_changes_nothing(read, monkeypatch, name):
    expected = read(FORMATS[name](RUN))
    for size in (4, 7, 61):
        monkeypatch.setattr(records, "CHUNK_BYTES", size)
        assert read(FORMATS[name](RUN)) == expected


@pytest.mark.parametrize("ending", ["", "\r\n"])
def test_a_last_line_may_be_cut_anywhere(read, ending):
    whole = lines(logs.chat(RUN))
    last = '{"a": [true, false, null, -1.5e+10, "\\"\\u00e9\\ud83d\\ude42 é🙂"]}'.encode()
    expected, _ = read(whole)
    for length in range(1, len(last)):
        cut = last[:length]
        cut = cut.decode(errors="ignore").encode() if ending else cut
        runs, [(level, line, cause)] = read(whole.encode() + cut + ending.encode())
        assert (runs, level, line) == (expected, "warning", whole.count("\n") + 1)
        assert "cut off" in cause


@pytest.mark.parametrize("name", ["anthropic", "chat list", "chat run a line", "atif", "responses"])
def test_a_cut_document_is_read_up_to_the_cut(read, name):
    text = FORMATS[name](RUN)
    [whole], _ = read(text)
    [run], problems = read(text[: text.index("It is fixed")])
    assert run.messages == whole.messages[:-2]
    assert [level for level, *_ in problems] == ["warning"]


def test_a_cut_gzip_file_is_read_up_to_the_cut(read):
    data = gzip.compress(lines([{"messages": logs.chat(RUN)}] * 3).encode(), compresslevel=0)
    runs, [(level, line, _)] = read(data[:-100])
    assert (len(runs), level, line) == (2, "warning", 3)


def test_a_run_may_end_on_an_unanswered_call(read):
    [run], problems = read(lines(logs.chat(RUN)[:-2]))
    assert len(run.messages) == 6
    assert problems == [("warning", 7, "the run ends on an unanswered call to 'edit'")]


def with_message(at, message):
    messages = logs.chat(RUN)
    messages[at : at + 1] = [message] if message else []
    return messages


@pytest.mark.parametrize(
    ("messages", "number", "cause"),
    [
        (with_message(3, None), 3, "the call to 'read' has no result"),
        (with_message(2, None), 3, "the result of 'a0' answers no call"),
        (with_message(1, {"role": "narrator"}), 2, "its role is 'narrator'"),
        (with_message(1, {"role": "user", "content": 7}), 2, "string or blocks, not a number"),
        (with_message(2, {"role": "assistant", "parts": [{"text": "Hi"}]}), 3, "'parts'"),
        (with_message(2, {"role": "assistant", "tool_calls": "ls"}), 3, "must be a list"),
        (with_message(2, {"role": "assistant", "tool_calls": [{"id": "a0"}]}), 3, "has no name"),
        (with_message(4, {"text": "Hi"}), 5, "'text'|no 'role'"),
    ],
)
def test_a_bad_message_is_named_by_its_line(read, messages, number, cause):
    spread = '{"messages": [\n' + ",\n".join(map(json.dumps, messages)) + "]}"
    for text, line in ((lines(messages), number), (spread, number + 1)):
        runs, [problem] = read(text)
        assert (runs, problem[:2]) == ([], ("error", line))
        assert any(words in problem[2] for words in cause.split("|"))


GOOD = lines([{"messages": logs.chat(RUN)}]).encode()


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"", 1, "no reply"),
        (b"hello", 1, "not JSON"),
        (b'\n{"name": "a package"}', 2, "found an object with the keys ['name']"),
        (b'{"messages": "none"}', 1, "'messages' must be a list"),
        (GOOD + GOOD[:50] + b"\n" + GOOD, 2, "invalid JSON"),
        (GOOD + b'{"a": 1,}\n', 2, "invalid JSON"),
        (GOOD + b"42\n", 2, "found a number"),
        (GOOD + b'"caf\xe9"\n', 2, "not utf-8"),
        (b"[" + GOOD + GOOD + b"]", 2, "expecting ','"),
        (b"\x1f\x8b\x08" + b"\xff" * 40, 1, "no reply"),
        (b"(not compressed)", 1, "zstd"),
        (gzip.compress(GOOD)[:-8] + b"\0" * 8, 2, "CRC"),
        (b'{"a": ' + b"9" * 5000 + b"}", 1, "too many digits"),
        (b"[" * 1_000_000, 1, "nested more than 200 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_line_and_a_cause(read, content, line, cause):
    _, [*_, problem] = read(content)
    assert problem[:2] == ("error", line)
    assert cause in problem[2]


@pytest.mark.parametrize(("depth", "refused"), [(200, False), (201, True)])
def test_the_limit_on_nesting(read, depth, refused):
    arguments = json.loads('{"a":' * depth + "1" + "}" * depth)
    _, problems = read(lines(logs.chat([("", [("a", "ls", arguments, "")]), ("Ok", [])])))
    assert problems == [("error", 3, faults.TOO_DEEP)] * refused


def test_the_limit_on_messages(read):
    _, problems = read('{"role": "user"}\n' * 20_001)
    assert problems == [("error", 20_001, faults.TOO_LONG)]


def test_an_endless_run_is_refused_at_the_limit_on_size(monkeypatch):
    monkeypatch.setattr(records, "MAX_RUN_CHARS", 5_000_000)
    monkeypatch.setattr(faults, "MAX_RUN_CHARS", 5_000_000)
    message = lines([{"role": "user", "content": "x" * 100_000}]).encode()
    for content in (b'{"messages": "' + b"x" * 20_000_000, message * 200):
        stream = io.BytesIO(content)
        with pytest.raises(faults.LogError, match="characters is past the limit"):
            list(read_runs(stream, "", print))
        assert stream.tell() < 8_000_000


@pytest.mark.parametrize("save", [lines, json.dumps])
def test_memory_does_not_follow_the_number_of_runs(save):
    stream = io.BytesIO(save([{"messages": logs.chat([("x" * 100_000, [])])}] * 300).encode())
    tracemalloc.start()
    count = sum(1 for _ in read_runs(stream, "", print))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 300
    assert peak < len(stream.getvalue()) / 4


def test_a_folder_is_searched_and_its_other_files_are_skipped(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/run.jsonl.gz").write_bytes(gzip.compress(GOOD))
    (tmp_path / "index.json").write_text('{"version": 1}')
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "broken.jsonl").write_bytes(GOOD + b"{]")
    problems = []
    runs = list(LogReader([tmp_path, tmp_path / "deep", tmp_path / "missing"], problems.append))
    assert len(runs) == 2
    assert [(problem.level, problem.file[len(str(tmp_path)) + 1 :]) for problem in problems] == [
        ("error", "broken.jsonl"),
        ("warning", "index.json"),
        ("error", "missing"),
    ]


def test_a_folder_of_completions_is_one_run(tmp_path):
    run = logs.turns(11, lines=1)
    for call in range(12):
        log = logs.openhands([*run[:call], (run[call][0], [])])
        (tmp_path / f"model-{call}.json").write_text(pretty(log), encoding="utf-8")
    [found] = LogReader([tmp_path], pytest.fail)
    assert found.name.endswith("model-11.json")
