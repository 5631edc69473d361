"""The record on a reply: what was decided for its call and cannot be derived again.

It is JSON under `response_metadata["tokenthrift"]`. Each middleware adds keys of its own, and
`hints` is shared. docs/architecture.md has the format.
"""

from collections.abc import Mapping
from typing import Any

from tokenthrift.formats.view import RECORD_KEY
from tokenthrift.formats.write import replaced

VERSION = 1


def with_record(reply: Any, decided: Mapping[str, Any]) -> Any:
    """A copy of a LangChain reply whose record also holds `decided`."""
    inner = reply.response_metadata.get(RECORD_KEY) or {}
    record = {"v": VERSION, **inner, **decided}
    if "hints" in inner and "hints" in decided:
        # Outer middleware appends its hints first, and records them last.
        later = [hint for hint in inner["hints"] if hint not in decided["hints"]]
        record["hints"] = [*decided["hints"], *later]
    return replaced(reply, "response_metadata", {**reply.response_metadata, RECORD_KEY: record})
