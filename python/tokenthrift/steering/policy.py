"""Decides which hint, if any, steering gives before a model call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tokenthrift.config import ReasonBlocksConfig
from tokenthrift.formats.view import RECORD_KEY
from tokenthrift.fsm import FSMState
from tokenthrift.hints import Hint
from tokenthrift.monitors.watcher import Finding
from tokenthrift.monitors.wording import PREFIX, describe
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


def needs_of(progress: Progress, config: ReasonBlocksConfig, sent: Sequence[Any]) -> Needs:
    """`sent` is the request's messages, which a trimmer may have made fewer than those saved."""
    watcher = progress.watcher
    if watcher.calls == watcher.turn_start:
        return Needs(starts_run=True)
    if config.enable_e3 and not any(map(_rules_on, sent)):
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
    text = "\n".join(parts.values()).removeprefix(PREFIX).lstrip()
    # The tiers count as evidence, which is what makes each of them once a run.
    evidence: list[str] = [tier for tier in ("e1", "e2") if tier in parts]
    evidence += [problem.evidence] if problem else []
    return Hint(SOURCE, next(iter(parts)), f"{PREFIX} {text}", " ".join(evidence))


def standing_rules(
    needs: Needs, progress: Progress, library: Library, customer: str | None, sent: Sequence[Any]
) -> Hint | None:
    """The rules, unless the request has them. They stay the same for a run while it has a copy."""
    earlier = [hint for _, hint in progress.watcher.given if hint.rule == "e3"]
    if needs.lacks_rules and earlier:
        return earlier[-1]
    rules = library.standing_rules(customer)
    text = "\n- ".join([f"{PREFIX} Standing rules, which need no reply:", *rules])
    latest = next(filter(None, map(_rules_on, reversed(sent))), None)
    return None if latest == text else Hint(SOURCE, "e3", text)


def _rules_on(message: Any) -> str | None:
    """The standing rules that a reply records, and so brings into any request that holds it."""
    if record := message.response_metadata.get(RECORD_KEY):
        for hint in record.get("hints", ()):
            if hint["rule"] == "e3":
                return str(hint["text"])
    return None
