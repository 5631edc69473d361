"""A history as one dict a tool call, which is what a `signals_fn` is given."""

from collections.abc import Iterable, Sequence
from typing import Any

from tokenthrift.core.prompt import REPLY, RESULT, Entry
from tokenthrift.formats import read_entries

Step = dict[str, Any]


def build_steps_from_messages(messages: Sequence[Any]) -> list[Step]:
    """One step for each tool call in a history of any format.

    Its keys are `step_index`, `action`, `action_input`, `thought`, `observation` and `is_error`.
    """
    return build_steps(read_entries(messages))


def build_steps(entries: Iterable[Entry]) -> list[Step]:
    steps: list[Step] = []
    unanswered: dict[str, list[Step]] = {}
    thought = ""
    for entry in entries:
        if entry.role == REPLY:
            if not entry.continues:
                thought, unanswered = "", {}
            thought = entry.text or thought
            for call in entry.calls:
                step = {
                    "step_index": len(steps),
                    "action": call.name,
                    "action_input": call.args,
                    "thought": thought,
                    "observation": "",
                    "is_error": False,
                }
                steps.append(step)
                unanswered.setdefault(call.id, []).append(step)
        elif entry.role == RESULT and (waiting := unanswered.get(entry.call_id)):
            waiting.pop(0).update(observation=entry.text, is_error=entry.is_error)
    return steps
