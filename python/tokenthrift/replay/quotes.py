"""What the agent took from its tool results, and whether a request still showed it.

This stands in for task success, which only a live model can show. A quote is a name or a line in
a tool call's arguments that stands in an earlier result, and in nothing that anyone said before.
"""

import re
from bisect import bisect_right
from typing import NamedTuple

from tokenthrift._core import texts_holding
from tokenthrift.replay.logs.draft import Run, strings_in
from tokenthrift.replay.player import Trace

_SHORTEST_LINE = 25
_LONGEST_QUOTE = 400  # a longer one is known by its start
_LONG_WORD = re.compile(r"\w{6,}", re.ASCII)
# What sets a name apart from a word of prose: an underscore, a digit or a capital inside it.
_NOT_PROSE = re.compile(r"_|[a-z][A-Z]|[A-Za-z]\d|^\d+$")


class Quote(NamedTuple):
    kind: str  # "names" or "lines"
    text: str
    call: int
    sources: list[str]  # the ids of the results that hold it


def find_quotes(run: Run) -> list[Quote]:
    texts, result_ids = [run.system], [""]
    first_use: dict[tuple[str, str], tuple[int, int]] = {}  # its call, and the texts before that
    call = 0
    for message in run.messages:
        before = len(texts)
        for block in message["content"]:
            if block["type"] == "tool_use":
                text = "\n".join(strings_in(block["input"]))
                for quote in _candidates(text):
                    first_use.setdefault(quote, (call, before))
            else:
                text = block["text" if block["type"] == "text" else "content"]
            texts.append(text)
            result_ids.append(block.get("tool_use_id", ""))
        call += message["role"] == "assistant"

    quotes = []
    holders = texts_holding([text for _, text in first_use], texts)
    for ((kind, text), (call, before)), held_by in zip(first_use.items(), holders, strict=True):
        sources = [result_ids[index] for index in held_by if index < before]
        if sources and all(sources):
            quotes.append(Quote(kind, text, call, sources))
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
        versions = trace.results[source]
        sent = versions[bisect_right(versions, quote.call, key=lambda version: version.call) - 1]
        if quote.text in sent.block.text:
            return True
    return False
