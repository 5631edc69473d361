"""What a report opens and closes with: the money, the way to get it, and what was assumed."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tokenthrift.replay.calls import SECONDS_BETWEEN_CALLS
from tokenthrift.replay.figures import Totals
from tokenthrift.replay.logs.draft import Agent
from tokenthrift.replay.settings import DEFAULT_MODEL, RECORDED, Arm
from tokenthrift.replay.summary import change, decimals, listed, money, plural

_WORTHWHILE = 0.01  # of the bill
_PREFERRED = "digest"
_WAY_TITLES = {
    Agent.CLAUDE_CODE: "start Claude Code with",
    Agent.CODEX: "start Codex with",
    Agent.LANGCHAIN: "add this middleware to your agent",
    Agent.TEXT: "use native tool calls, or mark tool output in your loop",
    Agent.UNPROXIED: "shorten the requests in your own loop, as `run` does not serve this API",
    Agent.OTHER: "start your agent's command with",
}


class Way(NamedTuple):
    """How one kind of agent gets the saving."""

    title: str
    line: str


def pays(bill: float, recorded: float) -> bool:
    return change(bill, recorded) <= -_WORTHWHILE


def best_strategy(totals: Totals) -> str | None:
    """Digest wherever it pays, since it keeps more of what the agent needs."""
    cost = totals.cost
    paying = [name for name in totals.settings.strategies if pays(cost[name], cost[RECORDED])]
    return _PREFERRED if _PREFERRED in paying else next(iter(paying), None)


def sentences(totals: Totals) -> Iterator[str]:
    cost, recorded = totals.cost, totals.cost[RECORDED]
    subject, pronoun = ("This run", "it") if totals.runs == 1 else ("These runs", "they")
    about = "about " * (totals.basis.with_usage < 0.95 * totals.calls)
    yield f"{subject} cost {about}{money(recorded)} at list prices, output included."
    if best := best_strategy(totals):
        share = -change(cost[best], recorded)
        # From the amounts as they are printed, so that the three add up.
        saved = round(recorded, decimals(recorded)) - round(cost[best], decimals(recorded))
        yield (
            f"With {best} {pronoun} would have cost {money(cost[best], recorded)}: "
            f"{money(saved, recorded)} less, or {share:.1%} of the whole bill."
        )
    elif totals.basis.results:
        costs = [
            f"{money(cost[name], recorded)} with {name} ({change(cost[name], recorded):+z.1%})"
            for name in totals.settings.strategies
        ]
        yield f"Compression would not pay: {pronoun} would have cost {listed(costs)}."
    else:
        yield "No tool result was found, so there is no telling what compression would save."
    with_cache = totals.arms[Arm(RECORDED, True)].dollars
    if totals.runs_without_cache and pays(with_cache, recorded):
        who = "It" if totals.runs == 1 else plural(totals.runs_without_cache, "run")
        yield f"{who} used no prompt cache. A cache alone would make the bill {money(with_cache)}."


def ways(totals: Totals) -> list[Way]:
    if not (best := best_strategy(totals)):
        return []
    return [
        Way(f"To get that saving, {_WAY_TITLES[agent]}:", _line(agent, best, totals))
        for agent, _ in totals.agents.most_common()
    ]


def _line(agent: Agent, strategy: str, totals: Totals) -> str:
    # Prices that the user gave are an assumption of this report's.
    options = {name: value for name, value in totals.settings.options.items() if name != "prices"}
    if agent == Agent.LANGCHAIN:
        if any(totals.settings.facts(name).cache == "breakpoints" for name in totals.basis.models):
            options = {"enable_prompt_caching": True, **options}
        return f"TokenSavingMiddleware({_keywords(strategy, options)})"
    if agent == Agent.UNPROXIED:
        return f"Compressor({_keywords(strategy, options)})"
    if agent == Agent.TEXT:
        return f"Compressor({_keywords(strategy, options)}, is_tool_output=PREDICATE)"
    flags = ["--strategy", strategy] * (strategy != _PREFERRED) + list(_option_flags(options))
    command = "COMMAND" if agent == Agent.OTHER else agent.value
    return shlex.join(["tokenthrift", "run", *flags, "--", command])


def _keywords(strategy: str, options: Mapping[str, Any]) -> str:
    others = (f"{name}={value!r}" for name, value in options.items())
    return ", ".join([f'strategy="{strategy}"', *others])


def _option_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        yield from ("--option", f"{name}={value if isinstance(value, str) else json.dumps(value)}")


def notes(totals: Totals) -> Iterator[str]:
    basis, settings = totals.basis, totals.settings

    def share(calls: int) -> str:
        return (
            "these calls" if calls == totals.calls else f"{calls:,} of the {totals.calls:,} calls"
        )

    if counted := basis.with_usage:
        yield (
            f"Usage is logged for {share(counted)}. It shows a preamble (the system prompt and "
            f"tools) of about {basis.preamble_tokens / counted:,.0f} tokens, and "
            f"{basis.token_ratios / counted:.2f} of the model's tokens for each that we count."
        )
    if basis.with_logged_cache:
        yield "Where the log shows a cache miss, the compressed run has it too."
    if unlogged := totals.calls - counted:
        preamble = f"{settings.preamble:,} tokens" if settings.preamble else "no tokens"
        yield (
            f"No usage is logged for {share(unlogged)}, so their tokens are counted (as OpenAI "
            "does) and a prompt cache is simulated."
        )
        if not counted or settings.preamble:
            yield f"Beyond what the log shows, {preamble} of preamble are assumed (--preamble)."
    if untimed := totals.calls - basis.with_time:
        yield (
            f"No time is logged for {share(untimed)}, so they are taken to be "
            f"{SECONDS_BETWEEN_CALLS} seconds apart."
        )
    if basis.after_pause:
        yield f"{plural(basis.after_pause, 'call')} came after a pause longer than the cache lasts."
    if basis.with_estimated_output:
        yield (
            f"The output of {share(basis.with_estimated_output)} was logged before it was "
            "complete, and is estimated."
        )
    if settings.model is None and (unnamed := totals.calls - basis.with_model):
        yield f"No model is logged for {share(unnamed)}, so {DEFAULT_MODEL} is assumed (--model)."
    if unpriced := basis.unpriced_models():
        yield f"No price is known for {listed(unpriced)}, so that of {DEFAULT_MODEL} stands in."
    yield (
        "The replies are the recorded ones, so this shows what would be sent and billed, and not "
        "how a model would react."
    )
