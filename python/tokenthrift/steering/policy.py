"""Decides which hint, if any, steering gives before a model call."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from tokenthrift.core.options import AUTOMATED
from tokenthrift.core.policy import Decision, Reading
from tokenthrift.core.prompt import Entry
from tokenthrift.core.record import STANDING, Hint
from tokenthrift.core.stats import Stats
from tokenthrift.core.usage import Usage
from tokenthrift.fsm import FSMState
from tokenthrift.monitors.watcher import Finding
from tokenthrift.monitors.wording import describe
from tokenthrift.steering.api import ReasonBlocksAPI
from tokenthrift.steering.config import ReasonBlocksConfig
from tokenthrift.steering.library import Library
from tokenthrift.steering.patterns import FAMILY_OF_RULE
from tokenthrift.steering.progress import Progress

SOURCE = "steering"
MAX_HINTS = 5
STEPS_APART = {FSMState.FAST: 5, FSMState.SLOW: 2, FSMState.SKIP: 2}
USUAL_STEPS_APART = 3
LESSON_COMPOSITE = 0.15
STEERING_COMPOSITE = 0.3


class Needs(NamedTuple):
    """What a call is due. Working this out does no I/O; meeting it may."""

    starts_run: bool = False
    problem: Finding | None = None
    family_guidance: bool = False
    lesson: bool = False
    lacks_rules: bool = False


@dataclass
class SteeringStats(Stats):
    hints: int = 0
    by_rule: dict[str, int] = field(default_factory=dict)
    routed_calls: int = 0


@dataclass
class Steering:
    """A policy of the pipeline. Unless it `steers`, it only watches, as in a control arm."""

    config: ReasonBlocksConfig
    api: ReasonBlocksAPI
    stats: SteeringStats
    new_progress: Callable[[], Progress]
    steers: bool

    def new_state(self) -> Progress:
        return self.new_progress()

    def read(self, progress: Progress, entries: list[Entry]) -> None:
        progress.read(entries)

    def bytes_held(self, progress: Progress) -> int:
        return progress.watcher.bytes

    def may_block(self, progress: Progress) -> bool:
        """Whether deciding would wait on the store."""
        needs = needs_of(progress, self.config)
        wants_rules = needs.starts_run or needs.lacks_rules
        loads = wants_rules and not self.api.library.is_ready(self.config.customer_id)
        return loads or needs.lesson or needs.family_guidance

    def decide(self, progress: Progress, reading: Reading, decision: Decision) -> None:
        record = decision.record
        record.tool_calls = progress.watcher.trajectory.tool_calls
        record.steered = progress.steered or None
        if self.steers and reading.takes_hint and (hint := self._hint(progress)):
            record.hints.append(hint)
            record.steered = progress.steered + (not hint.holds_rules) or None
            decision.on_reply.append(self._count)

    def _hint(self, progress: Progress) -> Hint | None:
        config, library = self.config, self.api.library
        needs = needs_of(progress, config)
        if not (needs.starts_run or needs.lacks_rules):
            return hint_for(needs, progress, config, library) if any(needs) else None
        hint = standing_rules(progress, library, config.customer_id) if config.enable_e3 else None
        if config.enable_e1:
            library.warm(config.customer_id)
        return hint

    def _count(self, decision: Decision, usage: Usage | None) -> None:
        self.stats.add(hints=1)
        self.stats.tally(self.stats.by_rule, decision.record.hints[0].rule)


def needs_of(progress: Progress, config: ReasonBlocksConfig) -> Needs:
    watcher = progress.watcher
    if watcher.calls == watcher.turn_start:
        return Needs(starts_run=True)
    # Rules go before the user's turn. In mid run that is free only if the history has just been
    # shortened, so a run that we join late gets them at its next turn.
    if config.enable_e3 and progress.was_served and _latest_rules(progress) is None:
        return Needs(lacks_rules=True)
    composite, findings = progress.weighed()
    fired = bool(findings) and findings[0].score >= 1
    if not (fired or composite > LESSON_COMPOSITE or progress.was_alarmed()):
        return Needs()
    # A warning after a submission comes too late; the general monitor acts before it.
    if any(finding.rule == "verification_skip" and finding.score >= 1 for finding in findings):
        return Needs()
    start = watcher.turn_start
    given = [(call, hint) for call, hint in watcher.given if call >= start and hint.rule != "e3"]
    ours = [hint for _, hint in given if hint.source == SOURCE]
    apart = STEPS_APART.get(progress.state, USUAL_STEPS_APART)
    if progress.steered >= MAX_HINTS or (given and watcher.calls - given[-1][0] < apart):
        return Needs()

    def is_due(finding: Finding) -> bool:
        is_strong = finding.score >= (0.5 if composite >= STEERING_COMPOSITE else 1)
        is_repeat = bool(ours) and ours[-1].text.startswith(describe(finding))
        return is_strong and watcher.is_new(finding) and not is_repeat

    problem = next(filter(is_due, findings), None)
    retrieves = progress.state != FSMState.FAST
    return Needs(
        problem=problem,
        family_guidance=config.enable_e2
        and retrieves
        and bool(problem)
        and "e2" not in watcher.spent,
        lesson=config.enable_e1 and retrieves and "e1" not in watcher.spent,
    )


def hint_for(
    needs: Needs, progress: Progress, config: ReasonBlocksConfig, library: Library
) -> Hint | None:
    customer, problem = config.customer_id, needs.problem
    parts: dict[str, str] = {}  # by the rule or the tier that gave it
    if problem and config.enable_monitor_steering:
        parts[problem.rule] = describe(problem)
    if problem and needs.family_guidance:
        family = FAMILY_OF_RULE.get(problem.rule, "error" if problem.error else "loop")
        parts["e2"] = " ".join(library.family_guidance(customer, family, progress.query()))
    if needs.lesson and (lesson := library.lesson(customer, progress.query())):
        parts["e1"] = lesson.as_prompt()
    if not parts:
        return None
    text = "\n".join(parts.values()).removeprefix(AUTOMATED).lstrip()
    # The tiers count as evidence, which is what makes each of them once a run.
    evidence: list[str] = [tier for tier in ("e1", "e2") if tier in parts]
    evidence += [problem.evidence] if problem else []
    return Hint(SOURCE, next(iter(parts)), f"{AUTOMATED} {text}", " ".join(evidence))


def standing_rules(progress: Progress, library: Library, customer: str | None) -> Hint | None:
    """The rules, unless the request has them."""
    rules = library.standing_rules(customer)
    text = "\n- ".join([f"{AUTOMATED} Standing rules, which need no reply:", *rules])
    return None if _latest_rules(progress) == text else Hint(STANDING, "e3", text)


def _latest_rules(progress: Progress) -> str | None:
    given = reversed(progress.watcher.given)
    return next((hint.text for _, hint in given if hint.holds_rules), None)
