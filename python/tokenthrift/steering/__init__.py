"""Steering, learned patterns and A/B experiments, on the user's own store."""

from typing import TYPE_CHECKING

from tokenthrift._lazy import lazy_exports

if TYPE_CHECKING:
    from tokenthrift.steering.api import ReasonBlocksAPI
    from tokenthrift.steering.experiments import assign_arm
    from tokenthrift.steering.patterns import Pattern
    from tokenthrift.steering.report import ExperimentReport
    from tokenthrift.store import StoreError

__all__ = [
    "ExperimentReport",
    "Pattern",
    "ReasonBlocksAPI",
    "StoreError",
    "assign_arm",
]

__getattr__ = lazy_exports(
    __name__,
    {
        ".api": "ReasonBlocksAPI",
        ".experiments": "assign_arm",
        ".patterns": "Pattern",
        ".report": "ExperimentReport",
        "tokenthrift.store": "StoreError",
    },
)
