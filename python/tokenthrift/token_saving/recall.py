"""The tool that returns the original of a shortened result, from the agent's own state."""

import sys
from types import SimpleNamespace
from typing import Any

from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool, tool

from tokenthrift._core import hash_text
from tokenthrift.formats.read import read_entries
from tokenthrift.formats.view import RESULT, Entry
from tokenthrift.token_saving.compressor import Compressor

NAME = "recall_tool_output"


def _recall_id(entry: Entry) -> str:
    # Models are not shown call ids by every provider, and some providers reuse them.
    return f"{hash_text(entry.call_id + entry.text[:2000]):016x}"[:8]


def footer(entry: Entry) -> str:
    return f"\n[recall id: {_recall_id(entry)}]" if entry.role == RESULT else ""


def make_recall_tool(options: SimpleNamespace) -> BaseTool:
    max_chars = options.max_tool_result_chars

    @tool(NAME, parse_docstring=True)
    def recall(
        result_id: str,
        runtime: ToolRuntime[Any, Any],
        start_line: int | None = None,
        end_line: int | None = None,
        search: str | None = None,
    ) -> str:
        """Get back the original of an earlier tool result that is now shown shortened.

        Args:
            result_id: The recall id at the end of the shortened result.
            start_line: The first line to return, counted from 1.
            end_line: The last line to return.
            search: Return only the lines that contain this text, with their numbers.
        """
        messages = runtime.state["messages"]
        for entry in reversed(read_entries(messages)):
            if entry.role == RESULT and result_id in (entry.call_id, _recall_id(entry)):
                if options.strategy == "digest" and (start_line or end_line or search):
                    entry = _tidied(messages[: entry.position + 1])
                text = _select(entry.text, start_line, end_line, search)
                if len(text) > max_chars:
                    return f"That is {len(text)} characters. Ask for fewer lines, or search."
                return text or "No line matches."
        return "No result has that id. It may have been summarised away; run the tool again."

    return recall


def _tidied(messages: list[Any]) -> Entry:
    """The last result as it was first sent, since those are the lines that the markers count."""
    tidier = Compressor(strategy="digest", digest_strength=0, max_tool_result_chars=sys.maxsize)
    return read_entries(tidier.compress(messages)[-1:])[0]


def _select(text: str, start: int | None, end: int | None, search: str | None) -> str:
    first = max(start or 1, 1)
    lines = text.split("\n")[first - 1 : max(end, 0) if end else None]
    if search:
        wanted = search.casefold()
        lines = [
            f"{at}: {line}" for at, line in enumerate(lines, first) if wanted in line.casefold()
        ]
    return "\n".join(lines)
