"""What the agent took from its tool results, and whether a request still showed it.

This stands in for task success, which only a live model can show. A quote is a name or a line in
a tool call's arguments that stands in an earlier result, and in nothing that anyone said before.
"""

import re
from bisect import bisect_right
from typing import NamedTuple

from tokenthrift._core import texts_holding
from tokenthrift.core.prompt import REPLY, RESULT
from tokenthrift.replay.layout import Layout
from tokenthrift.replay.logs.run import strings_in
from tokenthrift.replay.player import Trace, Version

_SHORTEST_LINE = 25
_LONGEST_QUOTE = 400  # a longer one is known by its start
_LONG_WORD = re.compile(r"\w{6,}", re.ASCII)
# What sets a name apart from a word of prose: an underscore, a digit or a capital inside it.
_NOT_PROSE = re.compile(r"_|[a-z][A-Z]|[A-Za-z]\d|^\d+$")


class Quote(NamedTuple):
    kind: str  # "names" or "lines"
    text: str
    call: int
    sources: list[int]  # the results that hold it


def find_quotes(layout: Layout) -> list[Quote]:
    parts, texts = layout.parts, []
    first_use: dict[tuple[str, str], int] = {}  # the index of the reply
    for index, part in enumerate(parts):
        text = part.text
        if part.role == REPLY and part.calls:
            arguments = "\n".join(strings_in([call.args for call in part.calls], depth=0))
            for quote in _candidates(arguments):
                first_use.setdefault(quote, index)
            text += "\n" + arguments
        texts.append(text)

    billed = {call.end for call in layout.calls if call.is_billed}
    quotes = []
    holders = texts_holding([text for _, text in first_use], [layout.system, *texts])
    for ((kind, text), reply), held_by in zip(first_use.items(), holders, strict=True):
        sources = [index - 1 for index in held_by if index <= reply]
        is_from_results = all(index >= 0 and parts[index].role == RESULT for index in sources)
        if sources and is_from_results and reply in billed:
            quotes.append(Quote(kind, text, layout.first_sent[reply] - 1, sources))
    return quotes


def _candidates(arguments: str) -> list[tuple[str, str]]:
    names = filter(_NOT_PROSE.search, set(_LONG_WORD.findall(arguments)))
    lines = (line for line in map(str.strip, arguments.splitlines()) if len(line) >= _SHORTEST_LINE)
    return [
        (kind, text[:_LONGEST_QUOTE])
        for kind, texts in (("names", names), ("lines", lines))
        for text in texts
    ]


def was_shown(quote: Quote, trace: Trace) -> bool:
    for source in reversed(quote.sources):
        sent = _at_call(trace.versions.get(source, []), quote.call)
        if sent is None or quote.text in sent.text:
            return True
    note = _at_call(trace.folds, quote.call)
    return note is not None and quote.text in note.text


def _at_call(versions: list[Version], call: int) -> Version | None:
    later = bisect_right(versions, call, key=lambda version: version.call)
    return versions[later - 1] if later else None
