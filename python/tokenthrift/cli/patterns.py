"""`tokenthrift patterns`: lists, adds and deletes stored patterns."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tokenthrift.steering.api import ReasonBlocksAPI

app = typer.Typer(help="List, add and delete stored patterns.", no_args_is_help=True)

Store = Annotated[
    str | None,
    typer.Option(
        help="A SQLite file or a postgresql:// URL. Else TOKENTHRIFT_STORE, or the default."
    ),
]
Customer = Annotated[str | None, typer.Option(help="A customer's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def opened(store: str | None) -> "Iterator[ReasonBlocksAPI]":
    """The store. What the user can put right ends the command with one line."""
    from tokenthrift.steering.api import ReasonBlocksAPI
    from tokenthrift.steering.storage import StoreError

    try:
        yield ReasonBlocksAPI(store=store)
    except (ImportError, LookupError, StoreError, ValueError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1) from None


@app.command("list")
def list_patterns(customer: Customer = None, store: Store = None, as_json: AsJson = False) -> None:
    """List everyone's patterns, or one customer's."""
    from tokenthrift.monitors.wording import one_line

    with opened(store) as api:
        patterns = api.patterns(customer_id=customer, everyone=customer is None)
    if as_json:
        typer.echo(json.dumps([pattern._asdict() for pattern in patterns], indent=2))
        return
    for pattern in patterns:
        scope = "global" if pattern.customer_id is None else f"customer {pattern.customer_id!r}"
        origin = f"learned, seen {pattern.seen}x" if pattern.remedy else "added"
        typer.echo(
            one_line(f"{pattern.id} {pattern.tier} {pattern.family} ({scope}, {origin})", 300)
        )
        for name, text in (("when", pattern.situation), ("then", pattern.guidance)):
            if text:
                typer.echo(f"  {name}: {one_line(text, 500)}")
    if not patterns:
        typer.echo("No patterns are stored.")


@app.command()
def add(
    guidance: Annotated[str, typer.Argument(help="What the agent is told.")],
    tier: Annotated[str, typer.Option(help="e1: a lesson. e2: for a family. e3: always.")] = "e3",
    situation: Annotated[str, typer.Option(help="The error or the words that it applies to.")] = "",
    family: Annotated[str, typer.Option(help="loop, error, verification, sprawl or drift.")] = "",
    customer: Customer = None,
    store: Store = None,
) -> None:
    """Add a pattern, and print its id."""
    with opened(store) as api:
        pattern = api.add_pattern(
            guidance, tier=tier, situation=situation, family=family, customer_id=customer
        )
    typer.echo(pattern.id)


@app.command()
def delete(
    pattern_id: Annotated[str | None, typer.Argument(help="An id from `list`.")] = None,
    customer: Customer = None,
    store: Store = None,
) -> None:
    """Delete one pattern, or all of a customer's patterns and run metrics."""
    with opened(store) as api:
        if customer is not None and pattern_id is None:
            typer.echo(f"Deleted {api.delete_customer(customer)} records.")
        elif customer is not None or pattern_id is None:
            raise ValueError("give either a pattern's id or --customer")
        elif api.delete_pattern(pattern_id):
            typer.echo("Deleted 1 pattern.")
        else:
            raise LookupError(f"no pattern has the id {pattern_id!r}")
