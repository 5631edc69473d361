import subprocess
import sys
from dataclasses import fields

import pytest

from tests.monitors.scripts import (
    FAILING_MAKE,
    TASK,
    Step,
    edit,
    healthy,
    played,
    read,
    sh,
    word,
)
from tokenthrift import Prices, TokenSavingMiddleware
from tokenthrift.client import ReasonBlocks, ReasonBlocksAPI
from tokenthrift.config import ReasonBlocksConfig, build_middleware
from tokenthrift.core.options import Options
from tokenthrift.fsm import DifficultyFSM
from tokenthrift.state import TraceStateManager

DEFAULTS = vars(Options())
STEERING = ("enable_e1", "enable_e2", "enable_e3", "enable_monitor_steering", "enable_distillation")
NO_STEERING = dict.fromkeys(STEERING, False)
LONG_RESULTS = [Step("cat", {"n": n}, f"{word(n)} " * 4000) for n in range(6)]


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENTHRIFT_STORE", str(tmp_path / "store.sqlite"))


def stack(**options):
    return build_middleware(ReasonBlocksConfig(**options))


def test_the_stack_is_in_order_and_holds_only_what_is_on():
    def names(**options):
        return [middleware.name.removesuffix("Middleware") for middleware in stack(**options)]

    assert names() == ["ReasonBlocks", "TokenSaving"]
    assert names(enable_general_monitor=True) == ["ReasonBlocks", "GeneralMonitor", "TokenSaving"]
    assert names(**NO_STEERING) == ["TokenSaving"]
    assert names(enable_token_saving=False) == ["ReasonBlocks"]


def test_a_stack_with_every_part_compresses_and_steers():
    parts = build_middleware(
        ReasonBlocksConfig(enable_general_monitor=True, gm_max_tool_calls=50, customer_id="acme"),
        ReasonBlocksAPI(api_key="unused"),
        score_fn=ReasonBlocks.score_step,
        fsm=DifficultyFSM(),
        state_manager=TraceStateManager(),
    )
    stage = played(LONG_RESULTS + [FAILING_MAKE] * 5, *parts)
    assert stage.rules() == [(0, "e3"), (10, "repeated_attempts")]
    assert any("chars truncated" in message.text for message in stage.requests[TASK][-1])
    assert [part.stats.errors for part in parts] == [0, 0, 0]


def test_the_default_stack_makes_no_file_and_loads_nothing_heavy(tmp_path):
    program = """
import sys
from tokenthrift.config import ReasonBlocksConfig, build_middleware
config = ReasonBlocksConfig()
assert "langchain_core" not in sys.modules
from tests.monitors.scripts import healthy, played
played(healthy(3), *build_middleware(config))
assert not {"scipy", "psycopg", "langgraph.store.sqlite"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert not list(tmp_path.iterdir())


def other_than(name, default):
    special = {
        "strategy": "digest",
        "exclude_tools": frozenset({"cat"}),
        "perplexity_classifier": list,
        "prompt_caching_ttl": "1h",
        "prices": {"claude": Prices(0.2)},
        "context_window": 9000,
        "keep_result": bool,
        "is_tool_output": bool,
    }
    if name in special:
        return special[name]
    return not default if isinstance(default, bool) else type(default)(default * 0.75)


@pytest.mark.parametrize("name", DEFAULTS)
def test_each_compression_option_has_a_field_that_reaches_the_compressor(name):
    value = other_than(name, DEFAULTS[name])
    [saver] = stack(**NO_STEERING, **{f"ts_{name}": value})
    assert getattr(saver._options, name) == value
    assert getattr(TokenSavingMiddleware()._options, name) != value


MONITOR = {"enable_general_monitor": True}
EARLY = {"ts_early_exit_min_call_index": 6}
LOOP = [FAILING_MAKE] * 8
EFFECTS = {
    "gm_max_tool_calls": (8, MONITOR, [read(name) for name in "abcdef"]),
    "gm_cooldown": (0, MONITOR, LOOP[:4] + [sh("npm test", "npm ERR! no script", 1)] * 4),
    "gm_verify_tools": (["ci"], MONITOR, [edit("a"), Step("ci", {}), Step("submit", {})]),
    "gm_submit_tools": (["ship"], MONITOR, [edit("a"), Step("ship", {})]),
    "gm_disabled_rules": (["repeated_attempts"], MONITOR, LOOP),
    "gm_limits": ({"repeated_attempts": 2}, MONITOR, LOOP),
    "ts_enable_early_exit": (False, EARLY, LOOP),
    "ts_early_exit_min_call_index": (6, {}, LOOP),
    "ts_early_exit_text": ("Stop.", EARLY, LOOP),
    "ts_signals_fn": (lambda steps: {"streak": 1}, EARLY, healthy(7)),
    "ts_recall_tool": (True, {}, LONG_RESULTS),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_each_other_prefixed_field_changes_what_is_sent(name):
    value, others, script = EFFECTS[name]

    def last_request(**options):
        stage = played(script, *stack(**NO_STEERING, **others, **options))
        return [message.content for message in stage.requests[TASK][-1]]

    assert last_request(**{name: value}) != last_request()


def test_no_prefixed_field_is_untested():
    prefixed = {field.name for field in fields(ReasonBlocksConfig) if field.name[2] == "_"}
    assert prefixed == EFFECTS.keys() | {f"ts_{name}" for name in DEFAULTS}


@pytest.mark.parametrize("name", [field.name for field in fields(ReasonBlocksConfig)])
def test_a_bad_value_is_refused_at_construction_by_name(name):
    with pytest.raises((TypeError, ValueError), match=name.removeprefix("ts_").removeprefix("gm_")):
        ReasonBlocksConfig(**{name: object()})
