"""All that is worked out once for a run, and that every arm shares."""

from itertools import accumulate
from typing import NamedTuple

from tokenthrift.core.prompt import REPLY, RESULT, Entry, Place
from tokenthrift.formats.content import IMAGE_TOKENS
from tokenthrift.replay import caches
from tokenthrift.replay.calls import ModelCall, calls_of
from tokenthrift.replay.logs.run import Run
from tokenthrift.replay.parts import Part, block_tokens, parts_of
from tokenthrift.replay.settings import Settings
from tokenthrift.replay.sizes import Sizes


class Layout(NamedTuple):
    system: str
    parts: list[Part]
    entries: list[Entry]  # the parts, as the planner and the monitor read them
    calls: list[ModelCall]
    sizes: Sizes
    positions: list[int]
    # For each part, the first call that sends it. Reports number only the calls that are billed.
    first_sent: list[int]


def lay_out(run: Run, settings: Settings) -> Layout:
    parts = parts_of(run)
    calls = calls_of(run, parts, settings)
    shown = sum(block_tokens(text) for text in (run.system, run.tools) if text)
    sizes = Sizes(parts, calls, shown + settings.preamble)
    billed = {call.end for call in calls if call.is_billed}
    first_sent = list(accumulate(int(index in billed) for index in range(len(parts))))
    entries, positions = _entries(parts, calls), caches.positions(parts, calls)
    return Layout(run.system, parts, entries, calls, sizes, positions, first_sent)


def _entries(parts: list[Part], calls: list[ModelCall]) -> list[Entry]:
    entries, reply = [], 0
    for index, part in enumerate(parts):
        entries.append(entry := Entry(part.role, index))
        if part.text or part.role != REPLY:
            entry.texts, entry.places = [part.text], [Place(())]
        if part.role == REPLY:
            entry.calls, reply = part.calls, index
        elif part.role == RESULT:
            entry.call = call = part.calls[0]
            entry.call_id, entry.tool, entry.answers = call.id, call.name, index - reply - 1
            entry.is_error, entry.image_tokens = part.is_error, part.images * IMAGE_TOKENS
            entry.images = [(image,) for image in range(part.images)]
    for model_call in calls:
        entries[model_call.end].thinking = model_call.thinking
    return entries
