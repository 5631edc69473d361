"""Compares the arms of an experiment."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from math import hypot
from statistics import fmean, stdev
from typing import Any

METRICS = (
    "steps",
    "input_tokens",
    "output_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "cost",
)
ENOUGH_UNITS = 30
MISMATCH_P = 0.01

Run = dict[str, Any]


@dataclass(frozen=True)
class ArmFigures:
    units: int
    runs: int
    successes: int
    failures: int
    unknown: int
    success_rate: float | None  # among the units with an outcome
    means: dict[str, float]  # for one unit


@dataclass(frozen=True)
class Difference:
    """On minus off, and its 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class ExperimentReport:
    experiment_id: str
    on: ArmFigures
    off: ArmFigures
    differences: dict[str, Difference]  # of those figures that both arms have enough units for
    sample_ratio_p: float | None
    warnings: list[str]


def build_report(experiment_id: str, runs: list[Run], output_price: float) -> ExperimentReport:
    """Units were randomised, not runs, so the runs of one unit are added up first."""
    if not runs:
        raise LookupError(f"the store has no runs of the experiment {experiment_id!r}")
    on_units, off_units = (_units(runs, arm, output_price) for arm in ("on", "off"))
    on, off = _figures(on_units), _figures(off_units)
    differences = {}
    if on.success_rate is not None and off.success_rate is not None:
        differences["success_rate"] = _rate_difference(on, off)
    if min(on.units, off.units) >= 2:
        for metric in METRICS:
            samples = ([unit[metric] for unit in units] for units in (on_units, off_units))
            differences[metric] = _mean_difference(*samples)
    fractions = {run["on_fraction"] for run in runs}
    ratio_p = None
    if len(fractions) == 1:
        ratio_p = float(_scipy().binomtest(on.units, on.units + off.units, *fractions).pvalue)
    cautions = _warnings(runs, on, off, ratio_p)
    return ExperimentReport(experiment_id, on, off, differences, ratio_p, cautions)


def _units(runs: list[Run], arm: str, output_price: float) -> list[Run]:
    units: dict[str, Run] = defaultdict(lambda: dict.fromkeys((*METRICS, "runs"), 0))
    for run in (run for run in runs if run["arm"] == arm):
        unit = units[run["unit"]]
        counts = {**run, "runs": 1, "cost": run["input_cost"] + output_price * run["output_tokens"]}
        for name in (*METRICS, "runs"):
            unit[name] += counts[name]
        if run["outcome"] != "unknown":
            unit["outcome"] = run["outcome"]
    return list(units.values())


def _figures(units: list[Run]) -> ArmFigures:
    outcomes = [unit.get("outcome") for unit in units]
    won, lost = outcomes.count("success"), outcomes.count("failure")
    return ArmFigures(
        units=len(units),
        runs=sum(unit["runs"] for unit in units),
        successes=won,
        failures=lost,
        unknown=outcomes.count(None),
        success_rate=won / (won + lost) if won + lost else None,
        means={name: fmean(unit[name] for unit in units) for name in METRICS if units},
    )


def _scipy() -> Any:
    """Loaded on use, so that this module's types need no extra."""
    try:
        from scipy import stats
    except ImportError as error:
        install = "run `pip install '.[report]'` in a clone of tokenthrift"
        raise ImportError(f"a report needs the report extra: {install}") from error
    return stats


def _rate_difference(on: ArmFigures, off: ArmFigures) -> Difference:
    """Newcombe's interval, which joins the two arms' Wilson intervals."""
    a, b = (_scipy().binomtest(arm.successes, arm.successes + arm.failures) for arm in (on, off))
    (a_low, a_high), (b_low, b_high) = (arm.proportion_ci(method="wilson") for arm in (a, b))
    estimate = float(a.statistic - b.statistic)
    below = hypot(a.statistic - a_low, b_high - b.statistic)
    above = hypot(a_high - a.statistic, b.statistic - b_low)
    return Difference(estimate, estimate - below, estimate + above)


def _mean_difference(on: list[float], off: list[float]) -> Difference:
    """Welch's interval."""
    estimate = fmean(on) - fmean(off)
    if not stdev(on) and not stdev(off):
        return Difference(estimate, estimate, estimate)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # SciPy's, when one arm is constant
        low, high = _scipy().ttest_ind(on, off, equal_var=False).confidence_interval()
    return Difference(estimate, float(low), float(high))


def _warnings(runs: list[Run], on: ArmFigures, off: ArmFigures, ratio_p: float | None) -> list[str]:
    found = []
    decided = min(arm.units - arm.unknown for arm in (on, off))
    if min(on.units, off.units) < ENOUGH_UNITS:
        found.append(
            f"The sample is too small to trust: {on.units} units on and {off.units} off. "
            f"Run at least {ENOUGH_UNITS} in each arm."
        )
    elif decided < ENOUGH_UNITS:
        found.append(f"Too few outcomes to compare success rates: one arm has {decided}.")
    if ratio_p is None:
        found.append(
            "on_fraction changed during the experiment, so the arms may not be comparable."
        )
    elif ratio_p < MISMATCH_P:
        found.append(
            f"The arms' sizes do not fit on_fraction (p = {ratio_p:.2g}). "
            "One arm may be losing runs, which would bias every figure."
        )
    if unknown := on.unknown + off.unknown:
        found.append(f"{unknown} units have no outcome, and are left out of the success rates.")
    if unmetered := sum(run["unmetered_steps"] for run in runs):
        found.append(f"{unmetered} model calls reported no usage, so tokens and cost are too low.")
    if len({model for run in runs for model in run["models"]}) > 1:
        found.append("Several models were used, and cost counts all their tokens at one price.")
    return found
