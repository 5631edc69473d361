"""The report as one HTML page, with no script and nothing to fetch."""

import heapq
import re
from itertools import count
from pathlib import Path

from tokenthrift.replay import answer, summary
from tokenthrift.replay.figures import RunReport, Totals
from tokenthrift.replay.page.charts import charts, pauses
from tokenthrift.replay.page.results import results
from tokenthrift.replay.settings import RECORDED, Arm

MAX_RUNS = 20
# Controls, lone surrogates, and the marks that reorder the text around them.
_UNSHOWABLE = re.compile(r"[\0-\b\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Page:
    """Keeps the dearest runs only, so that a page of many still opens."""

    def __init__(self) -> None:
        self._dearest: list[tuple[float, int, RunReport]] = []
        self._order = count(0, -1)

    def add(self, report: RunReport) -> None:
        cost = report.cost()[RECORDED]
        heapq.heappush(self._dearest, (cost, next(self._order), report))
        if len(self._dearest) > MAX_RUNS:
            heapq.heappop(self._dearest)

    def write(self, path: Path, totals: Totals, errors: int) -> None:
        from jinja2 import Environment, PackageLoader, StrictUndefined

        environment = Environment(
            loader=PackageLoader(__name__, "."),
            autoescape=True,
            finalize=_showable,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["compact"] = summary.compact
        environment.filters["money"] = summary.money
        parts = environment.get_template("page.html").generate(
            totals=totals,
            errors=errors,
            runs=[report for *_, report in sorted(self._dearest, reverse=True)],
            strategies=totals.settings.strategies,
            answer=answer,
            summary=summary,
            charts=charts,
            pauses=pauses,
            results=results,
            Arm=Arm,
        )
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(parts)


def _showable(value: object) -> object:
    if type(value) is not str:  # nor Jinja's `Markup`, which the template itself made
        return value
    return _UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], value)
