"""The tool that returns the original of a shortened or folded result, from the agent's state."""

import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool, tool

from tokenthrift.adapters.compressor import Compressor
from tokenthrift.compression.keeping import RECALL_TOOL, recall_id
from tokenthrift.core.entries import entries_of
from tokenthrift.core.options import Options
from tokenthrift.core.prompt import RESULT, Entry
from tokenthrift.formats.langchain import LANGCHAIN_MESSAGES

_LONGEST_LINE = 2000  # of a longer one, a search gives only what is around each match
_AROUND_MATCH = 200
_MOST_MATCHES = 100


def make_recall_tool(options: Options) -> BaseTool:
    @tool(RECALL_TOOL, parse_docstring=True)
    def recall(
        runtime: ToolRuntime[Any, Any],
        result_id: str | None = None,
        start_line: int | None = None,
        end_line: int | None = None,
        search: str | None = None,
    ) -> str:
        """Get back the original of an earlier tool result that is now shortened or left out.

        Args:
            result_id: The result's recall id. Without one, all earlier results are searched.
            start_line: The first line to return, counted from 1.
            end_line: The last line to return.
            search: Return only the lines that contain this text, with their numbers.
        """
        messages = runtime.state["messages"]
        entries = entries_of(LANGCHAIN_MESSAGES, messages, 0, options.is_tool_output)
        results = [entry for entry in reversed(entries) if entry.role == RESULT]
        if not result_id:
            return _search_all(results, search) if search else "Give a result_id or a search."
        result = _find(results, result_id.strip())
        if result is None:
            return "No result has that id. It may have been summarised away; run the tool again."
        text = result.text
        if options.strategy == "digest" and (start_line or end_line or search):
            text = _tidied(messages[: result.position + 1])
        text = _select(text, start_line, end_line, search)
        if len(text) > options.max_tool_result_chars:
            return f"That is {len(text)} characters. Ask for fewer lines, or search."
        return text or "No line matches."

    return recall


def _find(results: list[Entry], wanted: str) -> Entry | None:
    ids = list(map(recall_id, results))
    if wanted in ids:
        return results[ids.index(wanted)]
    # Middleware before us may have changed the text, which is the second half of an id.
    alike = [
        result
        for result, own in zip(results, ids, strict=True)
        if result.call_id == wanted or own[:5] == wanted[:5]
    ]
    return alike[0] if len(alike) == 1 else None


def _tidied(messages: list[Any]) -> str:
    """The last result as it was first sent, since those are the lines that the markers count."""
    tidier = Compressor(
        strategy="digest", digest_strength=0, max_tool_result_chars=sys.maxsize, model="gpt-4o"
    )
    return entries_of(LANGCHAIN_MESSAGES, tidier.compress(messages)[-1:])[0].text


def _select(text: str, start: int | None, end: int | None, search: str | None) -> str:
    first = max(start or 1, 1)
    lines = text.split("\n")[first - 1 : max(end, 0) if end else None]
    return "\n".join(_matches(lines, first, search) if search else lines)


def _matches(lines: list[str], first: int, search: str) -> Iterator[str]:
    pattern = re.compile(re.escape(search), re.IGNORECASE)
    for number, line in enumerate(lines, first):
        if len(line) <= _LONGEST_LINE:
            yield from [f"{number}: {line}"] if pattern.search(line) else []
            continue
        for found in islice(pattern.finditer(line), _MOST_MATCHES):
            start = max(found.start() - _AROUND_MATCH, 0)
            yield f"{number}, from character {start}: {line[start : found.end() + _AROUND_MATCH]}"


def _search_all(results: list[Entry], search: str) -> str:
    """The latest matches first."""
    matches = (
        f"[recall id: {recall_id(result)}] {match}"
        for result in results
        if result.tool != RECALL_TOOL
        for match in _matches(result.text.split("\n"), 1, search)
    )
    found = list(islice(matches, _MOST_MATCHES + 1))
    found[_MOST_MATCHES:] = ["[More lines match.]"] * (len(found) > _MOST_MATCHES)
    return "\n".join(found) or "No line matches."
