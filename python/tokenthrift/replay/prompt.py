"""A conversation's latest request as a provider sees it: a row of blocks, each with its tokens."""

import json
from itertools import compress, count, filterfalse
from operator import attrgetter, is_not
from typing import Any, NamedTuple

from tokenthrift._core import count_tokens
from tokenthrift.formats.content import texts_of
from tokenthrift.replay.logs.saved import Message

FRAMING_TOKENS = 4  # a block's role and delimiters
# A reply's tool calls are one step of a breakpoint's look-back, and so are their results.
_GROUPED = ("tool_use", "tool_result")
_tokens = attrgetter("tokens")
_new_tuple = tuple.__new__  # half the cost of a named tuple's own constructor


class Block(NamedTuple):
    kind: str
    call_id: str
    text: str
    tokens: int


class Blocks:
    """Reads messages, and counts each text once for all the replays of a run."""

    def __init__(self, recorded: list[Message]) -> None:
        self._tokens: dict[str, int] = {}
        # Holding each message keeps its id from being used again.
        self._recorded = {id(message): (message, self._read(message)) for message in recorded}

    def of(self, message: Message) -> list[Block]:
        known = self._recorded.get(id(message))
        return known[1] if known else self._read(message)

    def _read(self, message: Message) -> list[Block]:
        return [self._block(block) for block in message["content"]]

    def _block(self, block: dict[str, Any]) -> Block:
        kind, call_id = block["type"], ""
        if kind == "tool_use":
            text = block["name"] + json.dumps(block["input"], ensure_ascii=False, sort_keys=True)
        elif kind == "tool_result":
            text, call_id = "\n".join(texts_of(block["content"])), block["tool_use_id"]
        else:
            text = block[kind]
        if text not in self._tokens:
            self._tokens[text] = count_tokens(text) + FRAMING_TOKENS
        return Block(kind, call_id, text, self._tokens[text])


class Prefix(NamedTuple):
    """A request up to the end of one of its blocks."""

    key: int
    tokens: int
    step: int
    kind: str


class Prompt:
    """Does work only for the messages that are not the objects of the request before."""

    def __init__(self, blocks: Blocks) -> None:
        self.tokens = 0
        self.lost_thinking = False
        self._blocks = blocks
        self._messages: list[Message] = []
        self._contents: list[list[Block]] = []
        self._marks: dict[int, list[int]] = {}  # by message, its blocks that are breakpoints
        self._prefixes = [Prefix(0, 0, 0, "")]
        self._starts = [1]  # of each message that is laid out, and of the next, among the prefixes

    def update(self, messages: list[Message]) -> list[Block]:
        """Moves on to the next request, and returns the results that are new or changed in it."""
        known = len(self._messages)
        replaced = compress(count(), map(is_not, messages, self._messages))
        self._contents += [[]] * (len(messages) - known)
        self.lost_thinking = False
        results: list[Block] = []
        for at in (*replaced, *range(known, len(messages))):
            self._note_marks(at, messages[at])
            old, new = self._contents[at], self._blocks.of(messages[at])
            if new != old:
                self._contents[at] = new
                del self._starts[at + 1 :]
                self.tokens += sum(map(_tokens, new)) - sum(map(_tokens, old))
                self.lost_thinking |= len(new) < len(old)
                if new[0].kind == "tool_result":
                    results += filterfalse(set(old).__contains__, new)
        self._messages = messages
        return results

    def _note_marks(self, at: int, message: Message) -> None:
        marks = [
            index for index, block in enumerate(message["content"]) if "cache_control" in block
        ]
        if marks:
            self._marks[at] = marks
        else:
            self._marks.pop(at, None)

    def lay_out(self) -> tuple[list[Prefix], list[int]]:
        """The prefixes, and the indices of those that end on a breakpoint."""
        prefixes, starts = self._prefixes, self._starts
        del prefixes[starts[-1] :]
        key, tokens, step, previous = prefixes[-1]
        for content in self._contents[len(starts) - 1 :]:
            for kind, _, text, size in content:
                key, tokens = hash((key, kind, text)), tokens + size
                step += kind != previous or kind not in _GROUPED
                previous = kind
                prefixes.append(_new_tuple(Prefix, (key, tokens, step, kind)))
            starts.append(len(prefixes))
        return prefixes, [starts[at] + mark for at, marks in self._marks.items() for mark in marks]
