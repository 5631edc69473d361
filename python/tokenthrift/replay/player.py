"""Plays a run through one arm, call by call, and notes what each call would send and cost."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tokenthrift.core.patch import IMAGE_NOTE
from tokenthrift.core.prompt import RESULT
from tokenthrift.formats.content import IMAGE_TOKENS
from tokenthrift.replay.compression import Change, Compression
from tokenthrift.replay.layout import Layout
from tokenthrift.replay.meter import Meter
from tokenthrift.replay.parts import block_tokens
from tokenthrift.replay.settings import RECORDED, Arm, Settings


class Version(NamedTuple):
    """A text as it was sent from one call on."""

    call: int
    text: str
    tokens: float  # the model's own


@dataclass
class Trace:
    """The lists of figures have one for each billed call."""

    tokens: list[int] = field(default_factory=list)
    bills: list[float] = field(default_factory=list)  # in input tokens at the full price
    dollars: list[float] = field(default_factory=list)  # output included
    edits: list[int] = field(default_factory=list)  # the calls that change text already sent
    folds: list[Version] = field(default_factory=list)  # the note of each
    thinking_resets: int = 0
    versions: dict[int, list[Version]] = field(default_factory=dict)  # of the results that changed


def original(layout: Layout, index: int) -> Version:
    part = layout.parts[index]
    return Version(layout.first_sent[index], part.text, part.tokens * layout.sizes.scales[index])


def play(layout: Layout, arm: Arm, settings: Settings) -> Trace:
    player = _Player(layout, arm.cached)
    compression = None if arm.strategy == RECORDED else Compression(layout, arm, settings)
    trace, meter, change, sent = player.trace, player.meter, Change(), 0
    for call, request in zip(layout.calls, layout.sizes.requests, strict=True):
        is_batch = False
        if compression:
            change = compression.change(call)
            is_batch = player.apply(change) < sent
        usage = meter.usage(call, request, change.anchor, change.holds_back)
        if compression:
            compression.replied(call, usage)
        if call.is_billed:
            if is_batch:
                trace.edits.append(len(trace.tokens))
            trace.thinking_resets += bool(change.unthought)
            trace.tokens.append(usage.input)
            trace.bills.append(call.model.prices.input_cost(usage))
            trace.dollars.append(call.model.dollars(usage) or 0)
        sent = call.end
    return trace


class _Player:
    """Turns an arm's changes into tokens."""

    def __init__(self, layout: Layout, is_cached: bool) -> None:
        self.trace, self.meter = Trace(), Meter(layout.sizes, layout.positions, is_cached)
        self._layout = layout
        self._texts = [part.text for part in layout.parts]
        self._imageless: set[int] = set()
        self._folded: set[int] = set()

    def apply(self, change: Change) -> int:
        """Returns the first part whose text or images changed, or the number of parts."""
        for index in (*change.unthought, *change.folded):
            self.meter.drop_thinking(index)
        if change.folded:
            self._fold(change)
        self._imageless.update(change.imageless)
        edited = [*change.imageless]
        for index, text in change.texts.items():
            if text != self._texts[index] and index not in self._folded:
                self._texts[index] = text
                edited.append(index)
        for index in edited:
            self._send(index)
        return min(edited, default=len(self._texts))

    def _send(self, index: int) -> None:
        part, text = self._layout.parts[index], self._texts[index]
        tokens = block_tokens(text)
        if part.role != RESULT:  # the word tiers shorten replies too, and leave their calls
            tokens += part.tokens - block_tokens(part.text)
        elif part.images:
            each = block_tokens(IMAGE_NOTE) if index in self._imageless else IMAGE_TOKENS
            tokens += part.images * each
        self._resize(index, text, tokens)

    def _resize(self, index: int, text: str, tokens: int) -> None:
        part, scale = self._layout.parts[index], self._layout.sizes.scales[index]
        self.meter.cut(index, (part.tokens - tokens) * scale)
        if part.role == RESULT:
            version = Version(len(self.trace.tokens), text, tokens * scale)
            self.trace.versions.setdefault(index, []).append(version)

    def _fold(self, change: Change) -> None:
        """The note is booked on the first part that was ever folded, as the cache ends there."""
        self._folded.update(change.folded)
        for index in change.folded:
            self._resize(index, "", 0)
        first = min(self._folded)
        tokens = block_tokens(change.note) * self._layout.sizes.ratio
        self.meter.cut(first, original(self._layout, first).tokens - tokens)
        self.trace.folds.append(Version(len(self.trace.tokens), change.note, tokens))
