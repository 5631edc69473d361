"""What the user's options say of each result: whether it stays whole, and its recall id."""

import fnmatch
import re
from collections.abc import Iterable

from tokenthrift._core import hash_text
from tokenthrift.core.options import Options, ToolResult
from tokenthrift.core.prompt import RESULT, Entry

RECALL_TOOL = "recall_tool_output"


def recall_id(result: Entry) -> str:
    """Models are not shown call ids by every provider, and some providers reuse them."""
    return f"{hash_text(result.call_id):016x}"[:5] + f"{hash_text(result.text):016x}"[:5]


class Keeping:
    def __init__(self, options: Options, has_recall: bool) -> None:
        self._names = frozenset(options.exclude_tools)
        self._globs = re.compile("|".join(map(fnmatch.translate, sorted(self._names))) or "(?!)")
        self._keep_result = options.keep_result
        self._has_recall = has_recall

    def apply(self, entries: Iterable[Entry]) -> None:
        if self._names or self._keep_result or self._has_recall:
            for entry in entries:
                if entry.role == RESULT:
                    self._apply(entry)

    def _apply(self, result: Entry) -> None:
        tool = result.tool
        result.is_kept |= tool in self._names or bool(self._globs.match(tool))
        if self._keep_result and not result.is_kept:
            args = result.call.args if result.call else None
            result.is_kept = bool(self._keep_result(ToolResult(tool, args, result.text)))
        if self._has_recall:
            result.recall_id, result.is_recalled = recall_id(result), tool == RECALL_TOOL
