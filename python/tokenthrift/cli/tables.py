"""The replay report in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokenthrift.cli.shared import printable
from tokenthrift.replay import answer, summary
from tokenthrift.replay.figures import Totals
from tokenthrift.replay.settings import RECORDED

_STYLES = {"good": "green", "bad": "red", "muted": "dim"}
_CALLS_LISTED = 8


def plain_console() -> Console:
    """One that finds no markup, emoji code or anything else to obey in a log's text."""
    return Console(markup=False, emoji=False, highlight=False)


def print_totals(totals: Totals) -> None:
    console = plain_console()
    for sentence in answer.sentences(totals):
        console.print(sentence, style="bold", soft_wrap=True)
    for way in answer.ways(totals):
        console.print(f"\n{way.title}")
        console.print(f"  {printable(way.line)}", style="cyan", soft_wrap=True)
    console.print(f"\n{printable(summary.headline(totals))}")
    console.print(_figures(totals))
    if totals.settings.max_tool_calls:
        _print_hints(console, totals)
    notes = printable(" ".join(answer.notes(totals)))
    console.print(notes, style="dim", width=min(console.width, 100))


def _figures(totals: Totals) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(overflow="fold")
    for name in (RECORDED, *totals.settings.strategies):
        table.add_column(name, justify="right", overflow="fold")
    # Where the logs show their cache at work, a bill without one is of no interest.
    for cached in (True,) if totals.basis.with_logged_cache else (True, False):
        table.add_row(summary.TITLES[cached], style="bold")
        for row in summary.comparison(totals, cached):
            table.add_row(f"  {row.label}", *map(_cell, row.cells))
        table.add_row()
    table.add_row("What fills the window (cached)", style="bold")
    for part in summary.window(totals, cached=True):
        label = Text(f"  {printable(part.label)}")
        label.truncate(36, overflow="ellipsis")
        table.add_row(label, *(f"{share:.1%}" for share in part.shares))
    return table


def _cell(cell: summary.Cell) -> Text:
    if cell.change is None:
        return Text(cell.text)
    return Text.assemble(cell.text, (f"{cell.change_text:>8}", _STYLES[cell.tone]))


def _print_hints(console: Console, totals: Totals) -> None:
    budget = f"(--max-tool-calls {totals.settings.max_tool_calls})"
    hints = summary.plural(totals.firings.total(), "hint")
    console.print(f"The monitor would have given {hints} {budget}", style="bold")
    for rule, count in totals.firings.most_common():
        console.print(f"  {rule}: {count:,}")
        for run, calls in totals.first_firings[rule].items():
            listed = calls[:_CALLS_LISTED]
            count -= len(listed)
            place = f" of {printable(run)}" if totals.runs > 1 else ""
            console.print(f"    before call {', '.join(map(str, listed))}{place}", soft_wrap=True)
        if count:
            console.print(f"    and {count:,} more, which --json lists")
    console.print()
