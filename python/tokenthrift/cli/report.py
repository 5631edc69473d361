"""Compare the arms of an A/B experiment."""

import json
from dataclasses import asdict

from rich.console import Console
from rich.table import Column, Table

from tokenthrift.cli.shared import parser_for, within
from tokenthrift.cli.store import add_store_option, opened
from tokenthrift.steering.report import METRICS, ExperimentReport


def main(arguments: list[str]) -> None:
    parser = parser_for("report", __doc__)
    parser.add_argument("experiment", help="the experiment_id given to ab_middleware")
    add_store_option(parser)
    meaning = "what an output token costs, in input tokens (default: %(default)s)"
    parser.add_argument("--output-price", type=within(float, 0), default=5, help=meaning)
    parser.add_argument("--json", action="store_true", help="print JSON")
    given = parser.parse_args(arguments)

    with opened(given.store) as api:
        found = api.report(given.experiment, output_price=given.output_price)
    if given.json:
        print(json.dumps(asdict(found), indent=2))
        return
    Console().print(_table(found))
    print("Steps, tokens and cost are means for one unit. Cost is in uncached input tokens.")
    if found.sample_ratio_p is not None:
        print(f"Sample-ratio check: p = {found.sample_ratio_p:.2g}")
    for warning in found.warnings:
        print(f"Warning: {warning}")


def _table(found: ExperimentReport) -> Table:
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
