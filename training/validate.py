"""Measures digests on runs that the scorer was not trained on, and draws the trade-off.

python -m training.validate RUNS.jsonl.gz ...
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from tokenthrift import compress_tool_output
from tokenthrift._core import Digester, count_tokens
from training import chart
from training.chart import Figures
from training.examples import examples
from training.runs import Result, Run, load
from training.train import train
from training.uses import KINDS, is_in

FOLDS = 4
PROTECTED_RESULTS = 2
FRAME_TOKENS = 4  # around each message and call
DEFAULT_STRENGTH = 0.5
STRENGTHS = (0.0, 0.3, 0.4, DEFAULT_STRENGTH, 0.6, 0.7, 0.8, 1.0)
MASK_AGES = (40, 20, 10, 5, 2)
THRESHOLD_CHARS = 1800

tokens = cache(count_tokens)
# What an old result becomes, given its index and its age.
Policy = Callable[[int, Result, int], str]


def replay(run: Run, digester: Digester, policy: Policy) -> Counter[str]:
    """With no cache, so each edit goes out when it is due."""
    counts: Counter[str] = Counter()
    used = defaultdict(list)
    for use in run.sources:
        if use.in_call or use.kind == "numbers":
            used[use.turn].append(use)
    fixed = _fixed_tokens(run)
    for turn, results in run.feed(digester):
        for index, result in enumerate(results[:-PROTECTED_RESULTS]):
            if age := turn - 1 - result.turn:
                result.shown = policy(index, result, age)
        counts["bare"] += fixed[turn - 1] + sum(tokens(result.text) for result in results)
        counts["sent"] += fixed[turn - 1] + sum(tokens(result.shown) for result in results)
        for use in used[turn]:
            counts[use.kind] += 1
            counts[f"{use.kind} shown"] += any(is_in(use, result.shown) for result in results)
    return counts


def _fixed_tokens(run: Run) -> list[int]:
    """For each model call, the tokens that are not in tool results."""
    totals, total = [], 0
    for message in run.messages:
        if message["role"] == "assistant":
            totals.append(total)
        total += FRAME_TOKENS
        if message["role"] != "tool":
            total += tokens(message.get("content") or "")
            for call in message.get("tool_calls") or []:
                total += FRAME_TOKENS + tokens("".join(call["function"].values()))
    return totals


def digested(run: Run, strength: float, model: str | None) -> Counter[str]:
    digester = Digester(strength, model)
    digester.set_threshold(THRESHOLD_CHARS)
    stages: Counter[int] = Counter()

    def policy(index: int, result: Result, age: int) -> str:
        stage = digester.due_stage(index, age)
        is_due, stages[index] = stage > stages[index], stage
        return (digester.digest(index, stage) if is_due else None) or result.shown

    return replay(run, digester, policy)


def blind(runs: list[Run], rewrite: Callable[[str, int], str]) -> Figures:
    """A policy that sees only a result's text and age, after the same tidying."""

    def policy(index: int, result: Result, age: int) -> str:
        return rewrite(result.tidied, age)

    return figures(replay(run, Digester(0.0), policy) for run in runs)


def masked(runs: list[Run], oldest: int) -> Figures:
    return blind(runs, lambda text, age: text if age < oldest else "[omitted]")


def figures(rows: Iterable[Counter[str]]) -> Figures:
    total = sum(rows, Counter[str]())
    shown = (100 * total[f"{kind} shown"] / max(total[kind], 1) for kind in KINDS)
    return Figures(100 - 100 * total["sent"] / total["bare"], *shown)


def held_out(runs: list[Run], group: Callable[[Run], object]) -> list[str]:
    """For each run, a model that was trained without the run's group."""
    found = [(group(run), examples(run)) for run in runs]
    groups = {key for key, _ in found}
    models = {left: train([rows for key, rows in found if key != left]) for left in groups}
    return [models[key] for key, _ in found]


def main(runs: list[Run]) -> None:
    def measure(strength: float, models: Iterable[str | None]) -> Figures:
        pairs = zip(runs, models, strict=True)
        return figures(digested(run, strength, model) for run, model in pairs)

    tasks = sorted({run.task for run in runs})
    by_task = held_out(runs, lambda run: tasks.index(run.task) % FOLDS)
    curve = {strength: measure(strength, by_task) for strength in STRENGTHS}
    masks = {age: masked(runs, age) for age in MASK_AGES}
    head_tail = blind(runs, lambda text, age: compress_tool_output(text))
    rows = {
        **{f"tasks held out, strength {strength}": row for strength, row in curve.items()},
        "agent held out": measure(DEFAULT_STRENGTH, held_out(runs, lambda run: run.agent)),
        "nothing held out": measure(DEFAULT_STRENGTH, [None] * len(runs)),
        "head_tail": head_tail,
        **{f"masked at age {age}": row for age, row in masks.items()},
    }
    for name, row in rows.items():
        print(f"{name:32}", *(f"{key} {value:5.1f} " for key, value in row._asdict().items()))
    chart.draw(curve, DEFAULT_STRENGTH, list(masks.values()), head_tail)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    main(load(parser.parse_args().runs))
