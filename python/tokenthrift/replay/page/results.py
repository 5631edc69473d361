"""Each tool result of a run, split into what each arm kept and what it dropped."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tokenthrift.core.prompt import RESULT
from tokenthrift.replay.figures import Detail
from tokenthrift.replay.logs.run import strings_in
from tokenthrift.replay.player import Version, original
from tokenthrift.replay.settings import RECORDED, Arm

_SHOWN_CHARS = 400_000
_LINE = re.compile(r"\S[^\n]*")
# Digest's markers also stand inside a line, between the records that it kept.
_INLINE_MARKER = re.compile(r"\[\d+ chars? omitted[^\]\n]{0,60}\]")


class Span(NamedTuple):
    text: str
    dropped_by: list[Arm]


class View(NamedTuple):
    """A result as some arms first sent it."""

    arms: list[Arm]
    spans: list[Span]
    note: str


class Result(NamedTuple):
    call: int  # from 1: the model call that asked for it
    tool: str
    arguments: str
    failed: bool
    tokens: float
    last: dict[Arm, Version]
    views: list[View]


def results(detail: Detail) -> Iterator[Result]:
    layout, traces = detail
    for index, part in enumerate(layout.parts):
        if part.role != RESULT:
            continue
        whole, last = original(layout, index), {}
        by_first_form: dict[str, dict[Arm, str]] = {}
        for arm, trace in traces.items():
            if arm.strategy != RECORDED:
                first, *_ = versions = trace.versions.get(index, [whole])
                last[arm] = versions[-1]
                text = first.text if first.call == whole.call and first.text else whole.text
                by_first_form.setdefault(text, {})[arm] = last[arm].text
        views = [_view(whole.text, *forms) for forms in by_first_form.items()]
        [call] = part.calls
        arguments = " ".join(strings_in(call.args))[:200]
        yield Result(whole.call, call.name, arguments, part.is_error, whole.tokens, last, views)


def _view(whole: str, first: str, last: dict[Arm, str]) -> View:
    notes = ["Shown as it was first sent, after tidying."] * (first != whole)
    notes += [f"The page shows its first {_SHOWN_CHARS:,} characters."] * (
        len(first) > _SHOWN_CHARS
    )
    # Between cuts, an arm's text is in turn kept and dropped.
    switches: dict[int, list[Arm]] = {0: [], len(first): []}
    for arm, shortened in last.items():
        for span in dropped_spans(first, shortened):
            for cut in span:
                switches.setdefault(cut, []).append(arm)
    spans: list[Span] = []
    dropping: set[Arm] = set()
    for start, end in pairwise(sorted(switches)):
        dropping ^= set(switches[start])
        if start < _SHOWN_CHARS:
            spans.append(Span(first[start : min(end, _SHOWN_CHARS)], sorted(dropping)))
    return View(list(last), spans, " ".join(notes))


def dropped_spans(text: str, shortened: str) -> Iterator[tuple[int, int]]:
    """The ranges of `text` that `shortened` lacks. What only `shortened` has is a marker."""
    shortened = _INLINE_MARKER.sub("\n", shortened) if shortened != text else text
    head = _shared_start(text, shortened)
    tail = _shared_start(text[head:][::-1], shortened[head:][::-1])
    at, end = head, len(text) - tail
    for line in _LINE.findall(shortened, head, len(shortened) - tail):
        if (found := _find_line(text, line, at, end)) >= 0:
            yield from _gap(text, at, found)
            at = found + len(line)
    yield from _gap(text, at, end)


def _gap(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The indentation at its end belongs to the kept line that follows."""
    if (gap := text[start:end].rstrip(" \t")).strip():
        yield start, start + len(gap)


def _shared_start(one: str, other: str) -> int:
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def _find_line(text: str, line: str, start: int, end: int) -> int:
    """A short line is also a part of longer ones, so a match that ends a line is the better."""
    found = text.find(line + "\n", start, end + 1)
    return found if found >= 0 else text.find(line, start, end)
