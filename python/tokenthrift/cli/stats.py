"""Show what `run`, `proxy` and the SDK clients have saved, by day (UTC) and model."""

import json

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from tokenthrift.adapters.http.totals import Totals, read_totals
from tokenthrift.cli.serving import dollars
from tokenthrift.cli.shared import fail, parser_for, printable
from tokenthrift.cli.store import add_store_option
from tokenthrift.store import Store, StoreError, resolved

_HEADERS = ("calls", "tokens sent", "tokens saved", "dollars saved", "asked again")
_WIDEST = 250  # a row may be longer than the terminal, but is never cut


def main(arguments: list[str]) -> None:
    parser = parser_for("stats", __doc__)
    add_store_option(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    given = parser.parse_args(arguments)

    rows = _read(given.store)
    if given.json:
        listed = [{"day": day, "model": name, **row._asdict()} for (day, name), row in rows.items()]
        print(json.dumps({"version": 1, "totals": listed}, indent=2))
    elif not rows:
        print("No calls yet. Start with: tokenthrift run -- claude")
    else:
        Console(width=_WIDEST).print(_table(rows))
        print("Savings are estimates, from the usage that the provider reported.")
        print("Dollars are at list prices, net of cache rewrites; - is an unknown price.")
        print("Asked again: results that the agent fetched again after they were shortened.")


def _read(location: str | None) -> dict[tuple[str, str], Totals]:
    try:
        store = Store(resolved(location))
        if store.is_absent():
            return {}
        with store.opened() as connection:
            return read_totals(connection)
    except (ImportError, StoreError, ValueError) as error:
        fail(error)


def _table(rows: dict[tuple[str, str], Totals]) -> Table:
    figures = (Column(header, justify="right") for header in _HEADERS)
    table = Table("day", "model", *figures, box=None)
    for names, row in (*rows.items(), (("total", ""), Totals.sum(rows.values()))):
        table.add_row(
            *(Text(printable(name)) for name in names),
            f"{row.calls:,}",
            f"{row.input_tokens:,}",
            f"{row.estimated_tokens_saved:,}",
            dollars(row.estimated_dollars_saved) if row.unpriced_calls < row.calls else "-",
            f"{row.results_asked_again:,}",
        )
    return table
