"""`tokenthrift report`: compares the arms of an A/B experiment."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from tokenthrift.cli.patterns import AsJson, Store, opened

if TYPE_CHECKING:
    from rich.table import Table

    from tokenthrift.steering.report import ExperimentReport


def report(
    experiment: Annotated[str, typer.Argument(help="The experiment_id given to ab_middleware.")],
    store: Store = None,
    output_price: Annotated[
        float, typer.Option(help="What an output token costs, in input tokens.")
    ] = 5,
    as_json: AsJson = False,
) -> None:
    """Compare the arms of an A/B experiment."""
    from dataclasses import asdict

    from rich.console import Console

    with opened(store) as api:
        found = api.report(experiment, output_price=output_price)
    if as_json:
        typer.echo(json.dumps(asdict(found), indent=2))
        return
    Console().print(_table(found))
    typer.echo("Steps, tokens and cost are means for one unit. Cost is in uncached input tokens.")
    if found.sample_ratio_p is not None:
        typer.echo(f"Sample-ratio check: p = {found.sample_ratio_p:.2g}")
    for warning in found.warnings:
        typer.echo(f"Warning: {warning}")


def _table(found: "ExperimentReport") -> "Table":
    from rich.table import Column, Table

    from tokenthrift.steering.report import METRICS

    headers = ("on", "off", "on - off", "95% interval")
    columns = (Column(header, justify="right", overflow="fold") for header in headers)
    table, arms = Table("", *columns, box=None), (found.on, found.off)
    for count in ("units", "runs", "successes", "failures", "unknown"):
        table.add_row(count, *(f"{getattr(arm, count):,}" for arm in arms))
    for name in ("success_rate", *METRICS):
        form = {"success_rate": ".1%", "steps": ",.1f"}.get(name, ",.0f")
        values = [arm.means.get(name) if name in METRICS else arm.success_rate for arm in arms]
        cells = ["-" if value is None else format(value, form) for value in values]
        if change := found.differences.get(name):
            cells += [
                f"{change.estimate:+{form}}",
                f"{change.low:+{form}} to {change.high:+{form}}",
            ]
        table.add_row(name.replace("_", " "), *cells)
    return table
