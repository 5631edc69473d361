"""Print how fast compression runs on this machine, on one core."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from rich import box
from rich.table import Table

from tokenthrift import Compressor, word_spans
from tokenthrift.cli.compress import SHORTENERS
from tokenthrift.cli.shared import fail, parser_for, read_text, tell, within
from tokenthrift.cli.tables import plain_console
from tokenthrift.core.options import STRATEGIES
from tokenthrift.replay.logs.draft import Message
from tokenthrift.replay.logs.files import LogReader, Problem
from tokenthrift.replay.logs.run import Run
from tokenthrift.replay.summary import compact, plural

_ENOUGH_CHARS = 20_000_000
_SAMPLE_FILES = 100
_SAMPLE_CHARS = 8_000


def main(arguments: list[str]) -> None:
    parser = parser_for("bench", __doc__)
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="logs, folders of logs, or text files")
    add("--seconds", type=within(float, 0, 600), default=0.2, help="for each row (default: 0.2)")
    given = parser.parse_intermixed_args(arguments)
    paths, seconds = given.paths, given.seconds

    runs = list(_enough(_runs(paths))) if paths else [_run_of(_sample_texts())]
    texts = [text for run in runs for text in _results(run) if text]
    if not texts:
        fail("found no text or tool result to time")
    size = sum(len(text.encode(errors="replace")) for text in texts)
    calls = sum(message["role"] == "assistant" for run in runs for message in run.messages)

    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("MB/s", "time", "", "left"):
        table.add_column(heading, justify="right" if heading else "left")

    def add_row(label: str, work: Callable[[], object], count: int, unit: str, left: str) -> None:
        best = _best_time(work, seconds)
        each = f"{best / count * 1e6:,.1f} µs"
        table.add_row(label, f"{size / best / 1e6:,.0f}", each, unit, left)

    for method, shorten in SHORTENERS.items():
        left = sum(len(shorten(text)) for text in texts) / sum(map(len, texts))
        add_row(method, partial(_apply, shorten, texts), len(texts), "a text", f"{left:.0%}")
    add_row("word_spans", partial(_apply, word_spans, texts), len(texts), "a text", "")
    for strategy in STRATEGIES:
        add_row(f"Compressor, {strategy}", partial(_loop, runs, strategy), calls, "a call", "")
    console = plain_console()
    source = "your files" if paths else "Python's standard library"
    console.print(f"{plural(len(texts), 'text')}, {compact(size)}B, from {source}", style="bold")
    console.print(table)


def _best_time(work: Callable[[], object], seconds: float) -> float:
    best, deadline = float("inf"), perf_counter() + seconds
    while True:
        start = perf_counter()
        work()
        end = perf_counter()
        best = min(best, end - start)
        if end >= deadline:
            return best


def _apply(function: Callable[[str], object], texts: list[str]) -> None:
    deque(map(function, texts), maxlen=0)


def _loop(runs: list[Run], strategy: Any) -> None:
    compressor = Compressor(cache=False, strategy=strategy)
    for run in runs:
        for at, message in enumerate(run.messages):
            if message["role"] == "assistant":
                compressor.compress(run.messages[:at])


def _runs(paths: list[Path]) -> Iterator[Run]:
    """The runs in the logs. Any other file is the one tool result of a run."""

    def report(problem: Problem) -> None:
        if problem.level == "error":
            fail(problem)
        tell(problem.level, problem)

    for path in paths:
        if os.path.isdir(path) or (os.path.isfile(path) and any(LogReader([path], lambda _: None))):
            yield from LogReader([path], report)
        else:
            yield _run_of([read_text(str(path))])


def _enough(runs: Iterator[Run]) -> Iterator[Run]:
    chars = 0
    for run in runs:
        if chars > _ENOUGH_CHARS:
            tell("warning", f"timing only the first {chars:,} characters")
            return
        chars += sum(map(len, _results(run)))
        yield run


def _results(run: Run) -> Iterator[str]:
    blocks = (block for message in run.messages for block in message["content"])
    return (block["content"] for block in blocks if block["type"] == "tool_result")


def _sample_texts() -> list[str]:
    files = sorted(Path(os.__file__).parent.glob("*.py"))[:_SAMPLE_FILES]
    return [read_text(str(file))[:_SAMPLE_CHARS] for file in files]


def _run_of(texts: list[str]) -> Run:
    messages: list[Message] = [
        {"role": "user", "content": [{"type": "text", "text": "Read these."}]}
    ]
    for number, text in enumerate(texts):
        call = {"type": "tool_use", "id": f"{number}", "name": "read", "input": {"file": number}}
        result = {"type": "tool_result", "tool_use_id": f"{number}", "content": text}
        messages += [
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ]
    messages.append({"role": "assistant", "content": [{"type": "text", "text": "Done."}]})
    return Run("", "", messages, [], [])
