"""A history as one dict a tool call, which is what a `signals_fn` is given."""

from collections.abc import Iterable, Sequence
from typing import Any

from tokenthrift.formats.read import read_entries, texts_of
from tokenthrift.formats.view import REPLY, RESULT, Entry

Step = dict[str, Any]


def build_steps_from_messages(messages: Sequence[Any]) -> list[Step]:
    """One step for each tool call in LangChain, OpenAI or Anthropic messages.

    Its keys are `step_index`, `action`, `action_input`, `thought`, `observation` and `is_error`.
    """
    steps = _plain_steps(messages)
    return build_steps(read_entries(messages)) if steps is None else steps


def _plain_steps(messages: Sequence[Any]) -> list[Step] | None:
    """The same steps with no entries made on the way, which is most of the work. None unless these
    are LangChain messages whose calls are answered in order."""
    steps: list[Step] = []
    calls: Sequence[Any] = ()
    first = answered = 0
    try:
        for message in messages:
            found = message.__dict__
            kind, text = found["type"], found["content"]
            if type(text) is not str:
                text = "\n".join(texts_of(text))
            if kind == "ai":
                calls, first, answered = found["tool_calls"], len(steps), 0
                for call in calls:
                    steps.append(_step(len(steps), call["name"], call["args"], text))
            elif kind == "tool" and found["tool_call_id"] == calls[answered]["id"]:
                step = steps[first + answered]
                step["observation"], step["is_error"] = text, found["status"] == "error"
                answered += 1
            elif kind not in ("human", "system"):
                return None
    except (AttributeError, LookupError):
        return None
    return steps


def _step(index: int, action: str, arguments: Any, thought: str) -> Step:
    return {
        "step_index": index,
        "action": action,
        "action_input": arguments,
        "thought": thought,
        "observation": "",
        "is_error": False,
    }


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
                step = _step(len(steps), call.name, call.args, thought)
                steps.append(step)
                unanswered.setdefault(call.id, []).append(step)
        elif entry.role == RESULT and (waiting := unanswered.get(entry.call_id)):
            waiting.pop(0).update(observation=entry.text, is_error=entry.is_error)
    return steps
