"""The general monitor's options, and its choice of a hint. It needs no framework."""

from collections.abc import Iterable, Mapping

from tokenthrift.core import checks
from tokenthrift.core.record import Hint
from tokenthrift.monitors.watcher import DEFAULT_MAX_TOOL_CALLS, MAX_LIMIT, Watcher, default_limits
from tokenthrift.monitors.wording import describe

RULES = ("verification_skip", "claim_contradiction", *default_limits(DEFAULT_MAX_TOOL_CALLS))
_ALIASES = {"exploration_sprawl": "late_sprawl"}


class Rules:
    def __init__(
        self,
        *,
        max_tool_calls: int = DEFAULT_MAX_TOOL_CALLS,
        cooldown: int = 8,
        verify_tools: Iterable[str] | None = None,
        submit_tools: Iterable[str] | None = None,
        disabled_rules: Iterable[str] = (),
        limits: Mapping[str, int] | None = None,
    ) -> None:
        self.max_tool_calls = checks.whole_number("max_tool_calls", max_tool_calls, least=1)
        self.cooldown = checks.whole_number("cooldown", cooldown)
        self.verify_tools = _tool_names("verify_tools", verify_tools)
        self.submit_tools = _tool_names("submit_tools", submit_tools)
        disabled = checks.names("disabled_rules", disabled_rules)
        self.enabled = set(RULES) - {_rule("each of disabled_rules", n, RULES) for n in disabled}
        self.limits = default_limits(self.max_tool_calls)
        if not isinstance(limits, Mapping | None):
            raise TypeError(f"limits must map a rule's name to a count, not {limits!r:.80}")
        for name, limit in (limits or {}).items():
            option = f"limits[{name!r}]"
            checks.number(option, limit, least=2, most=MAX_LIMIT)
            rule = _rule("each key of limits", name, self.limits)
            self.limits[rule] = checks.whole_number(option, limit)

    def new_watcher(self) -> Watcher:
        return Watcher(self.max_tool_calls, self.limits, self.verify_tools, self.submit_tools)

    def hint(self, watcher: Watcher) -> Hint | None:
        for finding in watcher.findings(1):
            rule = finding.rule
            last = watcher.last_fired.get(rule)
            # A submission that was held back always gets its explanation.
            rested = (
                last is None or watcher.calls - last >= self.cooldown or rule == "verification_skip"
            )
            if rule in self.enabled and rested and watcher.is_new(finding):
                return Hint("monitor", rule, describe(finding), finding.evidence)
        return None


def _tool_names(option: str, names: Iterable[str] | None) -> list[str] | None:
    return None if names is None else sorted(checks.names(option, names))


def _rule(option: str, name: str, choices: Iterable[str]) -> str:
    return checks.one_of(option, _ALIASES.get(name, name), list(choices))
