"""Show what recorded agent runs cost, and what compression would have saved.

Reads the logs of Claude Code, Codex, Gemini CLI, Cline, opencode, pi, OpenHands, SWE-agent and
mini-swe-agent, ATIF, OpenTelemetry spans, and saved messages. Nothing leaves this machine.
"""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tokenthrift.cli.shared import (
    add_compression_options,
    compression_options,
    fail,
    parser_for,
    tell,
    within,
)
from tokenthrift.core.options import STRATEGIES
from tokenthrift.monitors.watcher import DEFAULT_MAX_TOOL_CALLS
from tokenthrift.replay.data import JsonWriter
from tokenthrift.replay.figures import RunReport, Totals
from tokenthrift.replay.logs.files import STANDARD_INPUT, LogReader, Problem
from tokenthrift.replay.page import Page
from tokenthrift.replay.settings import Settings
from tokenthrift.replay.workers import measure_all, usable_cores

_WARNINGS_SHOWN = 10


def main(arguments: list[str]) -> None:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)
    if not given.paths and sys.stdin.isatty():
        parser.error("name a log or a folder of logs, such as ~/.claude/projects")
    settings = _settings(parser, given)
    totals, problems = Totals(settings), Counter[str]()
    page = Page() if given.html else None
    writer = JsonWriter(sys.stdout) if given.json else None

    def note(problem: Problem) -> None:
        problems[problem.level] += 1
        if problem.level == "error" or problems["warning"] <= _WARNINGS_SHOWN:
            tell(problem.level, problem)
        if writer:
            writer.problems.append(problem)

    reader = LogReader(given.paths or [STANDARD_INPUT], note)
    reports = measure_all(reader, settings, jobs=given.jobs, keep_detail=bool(page))
    # JSON comes run by run, and a bar on the same screen would write over it.
    if sys.stderr.isatty() and not (writer and sys.stdout.isatty()):
        reports = _with_progress(reports, reader)
    for report in reports:
        for sink in (totals, page, writer):
            if sink:
                sink.add(report)

    if (unshown := problems["warning"] - _WARNINGS_SHOWN) > 0:
        tell("warning", f"and {unshown:,} more, which --json lists")
    errors = problems["error"]
    if not totals.runs:
        fail("found no run to replay")
    if page:
        try:
            page.write(given.html, totals, errors)
        except OSError as error:
            fail(f"{given.html}: {error.strerror}")
    if writer:
        writer.close(totals)
    else:
        from tokenthrift.cli.tables import print_totals

        print_totals(totals)
    if page:
        tell("page", given.html)
    if errors:
        fail(f"{errors} of the logs could not be read in full, so the figures are incomplete")


def _parser() -> ArgumentParser:
    parser = parser_for("replay", __doc__)
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="logs or folders; stdin if none, or -")
    add("--model", help="plan and bill for this one, in the place of the logs' own")
    add(
        "--preamble",
        type=within(int, 0, 10**7),
        default=0,
        metavar="TOKENS",
        help="the system prompt and tools that a log with no usage leaves out (default: 0)",
    )
    add("--strategy", action="append", choices=STRATEGIES, help="replay this strategy only")
    add_compression_options(parser)
    add("--hints", action="store_true", help="list the hints that the monitor would have given")
    add(
        "--max-tool-calls",
        type=within(int, 1, 10**9),
        metavar="N",
        help=f"the monitor's budget for a user turn (default: {DEFAULT_MAX_TOOL_CALLS})",
    )
    add("--html", type=_page_path, metavar="FILE", help="also write the report as a page")
    add("--json", action="store_true", help="print JSON, with each run's figures and hints")
    add(
        "--jobs",
        type=within(int, 1),
        default=usable_cores(),
        metavar="N",
        help="processes to use (default: one a core)",
    )
    return parser


def _settings(parser: ArgumentParser, given: Namespace) -> Settings:
    strategies = tuple(dict.fromkeys(given.strategy or STRATEGIES))
    max_tool_calls = given.max_tool_calls
    if given.hints or given.json:
        max_tool_calls = max_tool_calls or DEFAULT_MAX_TOOL_CALLS
    options = compression_options(parser, given)
    is_brief = not (given.json or given.html)
    return Settings(given.model, strategies, options, given.preamble, max_tool_calls, is_brief)


def _page_path(text: str) -> Path:
    """Without the check of the suffix, `replay --html *.jsonl` would write over the first log."""
    path = Path(text)
    if path.suffix.lower() not in (".html", ".htm"):
        raise ArgumentTypeError(f"{text!r} must end in .html")
    if not path.parent.is_dir():
        raise ArgumentTypeError(f"there is no folder {str(path.parent)!r}")
    return path


def _with_progress(reports: Iterator[RunReport], reader: LogReader) -> Iterator[RunReport]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    # A thread that refreshed the bar would make it unsafe to fork the workers.
    with Progress(
        console=console, auto_refresh=False, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Replaying", total=reader.total_bytes or None)
        for runs, report in enumerate(reports, 1):
            bar.update(task, completed=reader.bytes_read, description=f"Replaying run {runs:,}")
            bar.refresh()
            yield report
