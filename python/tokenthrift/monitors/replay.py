"""The detectors and the rules, run over a recorded conversation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tokenthrift.core.options import EarlyExitOptions
from tokenthrift.core.prompt import HINT, REPLY, Entry
from tokenthrift.core.record import Hint, Record
from tokenthrift.formats import read_entries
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
    rules, early_exit = Rules(max_tool_calls=max_tool_calls), EarlyExit(EarlyExitOptions())
    watcher, turn = rules.new_watcher(), early_exit.new_state()
    seen: list[Entry] = []

    def entries_from(position: int) -> list[Entry]:
        return [entry for entry in seen if entry.position >= position]

    for entry in entries:
        if entry.role == HINT:
            continue
        if entry.role == REPLY and not entry.continues:
            hint = rules.hint(watcher) or early_exit.nudge(turn, entries_from)
            if hint or entry.record:
                entry = replace(entry, record=Record(hints=[hint] if hint else []))
        seen.append(entry)
        watcher.read([entry])
        early_exit.read(turn, [entry])
    return watcher.given
