"""Detectors of loops and drift, and the hints that they lead to."""

from typing import TYPE_CHECKING

from tokenthrift._lazy import lazy_exports

if TYPE_CHECKING:
    from tokenthrift.core.options import DEFAULT_EARLY_EXIT_TEXT
    from tokenthrift.monitors.policy import GeneralMonitorStats
    from tokenthrift.monitors.replay import detect, replay_hints
    from tokenthrift.monitors.steps import build_steps_from_messages
    from tokenthrift.monitors.watcher import Finding

__all__ = [
    "DEFAULT_EARLY_EXIT_TEXT",
    "Finding",
    "GeneralMonitorStats",
    "build_steps_from_messages",
    "detect",
    "replay_hints",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "tokenthrift.core.options": "DEFAULT_EARLY_EXIT_TEXT",
        ".policy": "GeneralMonitorStats",
        ".replay": "detect replay_hints",
        ".steps": "build_steps_from_messages",
        ".watcher": "Finding",
    },
)
