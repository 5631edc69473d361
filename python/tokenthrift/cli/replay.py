"""Show what compression would save on recorded agent runs.

Reads OpenAI, Anthropic and LangChain messages, and the logs of Claude Code, Codex, ATIF,
mini-swe-agent and OpenHands. Nothing leaves this machine.
"""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenthrift import Compressor
from tokenthrift.cli.shared import fail, parser_for, tell, within
from tokenthrift.core.options import STRATEGIES
from tokenthrift.core.prices import Prices
from tokenthrift.replay.data import JsonWriter
from tokenthrift.replay.figures import RunReport, Totals
from tokenthrift.replay.logs.files import STANDARD_INPUT, LogReader, Problem
from tokenthrift.replay.page import Page
from tokenthrift.replay.settings import Settings
from tokenthrift.replay.workers import measure_all, usable_cores


def main(arguments: list[str]) -> None:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)
    if not given.paths and sys.stdin.isatty():
        parser.error("name a log or a folder of logs, such as ~/.claude/projects")
    try:
        settings = _settings(given)
    except (TypeError, ValueError) as error:
        parser.error(str(error))
    if settings.facts.cache == "unknown":
        tell("warning", f"{given.model!r} is not a known model; assuming a longest-prefix cache")

    totals, errors = Totals(settings), 0
    page = Page() if given.html else None
    writer = JsonWriter(sys.stdout, settings.model) if given.json else None

    def note(problem: Problem) -> None:
        nonlocal errors
        errors += problem.level == "error"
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
    parser, defaults = parser_for("replay", __doc__), Settings()
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="logs or folders; stdin if none, or -")
    add("--model", default=defaults.model, help="plan and bill for this one (default: %(default)s)")
    add("--strategy", action="append", choices=STRATEGIES, help="replay this strategy only")
    add("--strength", type=within(float, 0, 1), metavar="X", help="digest's, from 0 to 1")
    add(
        "--option",
        action="append",
        type=_option,
        default=[],
        metavar="NAME=VALUE",
        help="set an option of Compressor; may be repeated",
    )
    add(
        "--max-tool-calls",
        type=within(int, 1, 10**9),
        default=defaults.max_tool_calls,
        metavar="N",
        help="the monitor's budget for a user turn (default: %(default)s)",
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


def _settings(given: Namespace) -> Settings:
    options = dict(given.option)
    if given.strength is not None:
        options["digest_strength"] = given.strength
    if isinstance(tools := options.get("exclude_tools"), str):
        options["exclude_tools"] = tools.split(",")
    if isinstance(prices := options.get("prices"), dict):
        options["prices"] = {given.model: Prices(**prices)}
    Compressor(model=given.model, cache=True, **options)  # raises what a worker would
    strategies = tuple(dict.fromkeys(given.strategy or STRATEGIES))
    return Settings(given.model, strategies, options, given.max_tool_calls)


def _option(assignment: str) -> tuple[str, Any]:
    name, equals, text = assignment.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{assignment!r} is not NAME=VALUE")
    if name in ("strategy", "model", "cache"):
        raise ArgumentTypeError(f"{name} is not set here; see --strategy and --model")
    try:
        return name, json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return name, text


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
