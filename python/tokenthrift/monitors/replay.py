"""The detectors and the rules, run over a recorded conversation."""

from collections.abc import Sequence
from typing import Any

from tokenthrift.formats.read import read_entries
from tokenthrift.formats.view import HINT, REPLY, Entry
from tokenthrift.hints import Hint
from tokenthrift.monitors.early_exit import EarlyExit
from tokenthrift.monitors.rules import Rules
from tokenthrift.monitors.watcher import DEFAULT_MAX_TOOL_CALLS, Finding


def detect(
    messages: Sequence[Any], *, max_tool_calls: int = DEFAULT_MAX_TOOL_CALLS
) -> dict[str, Finding]:
    """The score and evidence of each rule and signal, at the end of the messages."""
    watcher = Rules(max_tool_calls=max_tool_calls).new_watcher()
    watcher.read(read_entries(messages))
    return {finding.rule: finding for finding in watcher.findings(0)}


def replay_hints(entries: list[Entry], *, max_tool_calls: int) -> list[tuple[int, Hint]]:
    """Each hint that the monitor and early exit would have given, after the index of its call."""
    rules, early_exit = Rules(max_tool_calls=max_tool_calls), EarlyExit()
    watcher, exit_state = rules.new_watcher(), early_exit.new_state()
    seen: list[Entry] = []
    for entry in entries:
        if entry.role == HINT:
            continue
        hint = None
        if entry.role == REPLY and not entry.continues:
            hint = rules.hint(watcher) or early_exit.nudge(exit_state, seen)
        seen.append(entry._replace(record={"hints": [hint._asdict()]} if hint else None))
        watcher.read(seen[-1:])
    return watcher.given
