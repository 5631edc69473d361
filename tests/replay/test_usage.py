"""Runs whose logs have usage, from a provider that is simulated here."""

import pytest

from tests.replay import sample_logs as logs
from tokenthrift.replay.figures import measure
from tokenthrift.replay.parts import block_tokens
from tokenthrift.replay.settings import RECORDED, Arm, Settings

MODEL, PREAMBLE, RATIO = "claude-opus-4-8", 30_000, 1.4
RESULT = logs.source_file(1, lines=200)
CACHED, HEAD_TAIL = Arm(RECORDED, True), Arm("head_tail", True)
STEP = RATIO * (block_tokens('read{"n": 1}') + block_tokens(RESULT))


def conversation(calls=40, misses=(), ttl="5m", added=lambda call: 0, **reply):
    """`added` is what a call's request has gained or lost since the last, beyond its step."""
    messages, total, last = [{"role": "user", "content": logs.TASK}], PREAMBLE, PREAMBLE
    for call in range(calls):
        total += round(STEP if call else RATIO * block_tokens(logs.TASK)) + added(call)
        read = PREAMBLE if call in misses else last
        usage = {"input_tokens": 0, "cache_read_input_tokens": read, "output_tokens": 14}
        usage["cache_creation_input_tokens"] = total - read
        usage["cache_creation"] = {f"ephemeral_{ttl}_input_tokens": total - read}
        use = {"type": "tool_use", "id": f"c{call}", "name": "read", "input": {"n": 1}}
        result = {"type": "tool_result", "tool_use_id": f"c{call}", "content": RESULT}
        messages.append({"role": "assistant", "content": [use], "model": MODEL, "usage": usage})
        messages[-1] |= {"at": 20 * call, **reply}
        messages.append({"role": "user", "content": [result]})
        last = total
    return messages


@pytest.fixture
def report_of(read):
    def report_of(messages, **settings):
        [run], _ = read(logs.lines(messages))
        return measure(run, Settings(**settings), keep_detail=True)

    return report_of


def logged(messages, key):
    return [message["usage"][key] for message in messages if "usage" in message]


@pytest.mark.parametrize(("ttl", "write_price"), [("5m", 1.25), ("1h", 2)])
def test_the_recorded_bill_is_the_logged_one(report_of, ttl, write_price):
    log = conversation(misses={7, 20}, ttl=ttl, added=lambda call: call * 37 % 500)
    read, written = (sum(logged(log, f"cache_{key}_input_tokens")) for key in ("read", "creation"))
    figures = report_of(log).arms[CACHED]
    assert figures.tokens == read + written
    assert figures.bill == pytest.approx(0.1 * read + write_price * written)
    assert figures.dollars == pytest.approx((5 * figures.bill + 25 * 14 * 40) / 1e6)


def test_the_preamble_and_the_ratio_come_from_the_usage(report_of):
    sizes = report_of(conversation(added=lambda call: 3000 * (call == 9))).detail.layout.sizes
    assert (sizes.preamble, sizes.ratio) == pytest.approx((PREAMBLE, RATIO), rel=0.002)


def test_a_saving_is_counted_in_the_models_tokens(report_of):
    traces = report_of(conversation()).detail.traces
    ours, recorded = traces[Arm("head_tail", False)], traces[Arm(RECORDED, False)]
    cut = sum(block_tokens(RESULT) - block_tokens(one[-1].text) for one in ours.versions.values())
    assert recorded.tokens[-1] - ours.tokens[-1] == pytest.approx(RATIO * cut, rel=0.002)


def test_a_miss_that_only_the_log_shows_is_ours_too(report_of):
    trace = report_of(conversation(misses=range(1, 40, 3))).detail.traces[HEAD_TAIL]
    for call in range(1, 40, 3):
        rewritten = 0.1 * PREAMBLE + 1.25 * (trace.tokens[call] - PREAMBLE)
        assert trace.bills[call] == pytest.approx(rewritten)
    assert trace.edits


def test_between_batches_we_pay_for_the_new_step_and_a_batch_pays_for_more(report_of):
    trace = report_of(conversation()).detail.traces[HEAD_TAIL]
    for call in range(1, 40):
        written = (trace.bills[call] - 0.1 * trace.tokens[call]) / 1.15
        assert (
            written > 1.5 * STEP if call in trace.edits else written == pytest.approx(STEP, abs=2)
        )


def test_results_that_the_agent_cleared_itself_are_no_saving_of_ours(report_of):
    cleared = conversation(misses={30}, added=lambda call: -round(25 * STEP) * (call == 30))
    traces = report_of(cleared).detail.traces
    ours, recorded = traces[Arm("head_tail", False)], traces[Arm(RECORDED, False)]
    assert recorded.tokens[29] - ours.tokens[29] > 20 * STEP
    assert 0 < recorded.tokens[30] - ours.tokens[30] < 3 * STEP


def test_a_result_that_was_sent_shorter_than_it_is_logged_saves_less(report_of):
    whole, cut = (
        report_of(conversation(added=lambda call, by=by: by * (call % 4 == 1))).arms
        for by in (0, -round(0.9 * STEP))
    )
    plain, ours = Arm(RECORDED, False), Arm("head_tail", False)
    share = (cut[plain].tokens - cut[ours].tokens) / (whole[plain].tokens - whole[ours].tokens)
    assert share == pytest.approx(0.76, abs=0.02)


def thoughtful(**more):
    """Each reply has 400 tokens of hidden thinking, which the next request holds."""
    log = conversation(**{"added": lambda call: 400 * bool(call), **more})
    for reply in log[1::2]:
        reply["content"].insert(0, {"type": "thinking", "thinking": "", "signature": "s" * 1800})
        reply["usage"]["output_tokens"] += 400
    return log


def test_thinking_is_sized_by_the_usage_and_a_reminder_is_not_taken_for_it(report_of):
    log = thoughtful(added=lambda call: 400 * bool(call) + 5000 * (call == 3))
    layout = report_of(log).detail.layout
    thinking = [layout.sizes.thinking[call.end] for call in layout.calls[:-1]]
    assert thinking == pytest.approx([400] * 39, rel=0.05)


def test_thinking_that_a_new_turn_drops_is_not_taken_for_cleared_results(report_of):
    log = thoughtful(misses={30}, added=lambda call: -400 * 29 if call == 30 else 400 * bool(call))
    log.insert(61, {"role": "user", "content": "Go on."})
    request = report_of(log).detail.layout.sizes.requests[30]
    assert (request.results_from, request.thinking_from) == (0, 62)


def test_each_call_is_priced_as_its_own_model_unless_one_is_given(report_of):
    log = conversation(4, misses={2})
    opus = report_of(log).detail.traces[CACHED].dollars
    log[5]["model"] = log[7]["model"] = "claude-haiku-4-5"
    mixed = report_of(log).detail.traces[CACHED].dollars
    assert mixed == pytest.approx([*opus[:2], opus[2] / 5, opus[3] / 5])
    assert report_of(log, model=MODEL).detail.traces[CACHED].dollars == opus


def test_another_kind_of_cache_is_simulated_over_the_logged_sizes(report_of):
    log = conversation(5, misses={2, 3})
    trace = report_of(log, model="gpt-5.2").detail.traces[CACHED]
    assert trace.tokens == report_of(log).detail.traces[CACHED].tokens
    assert trace.bills[3] == pytest.approx(0.1 * trace.tokens[2] + STEP, abs=1)


def test_a_run_that_used_no_cache_costs_what_it_does_without_one(report_of):
    log = conversation(usage={"input_tokens": 50_000, "output_tokens": 0})
    report = report_of(log)
    assert report.cost()[RECORDED] == pytest.approx(40 * 50_000 * 5e-6)
    assert report.arms[CACHED].dollars < report.cost()[RECORDED] / 4


def test_with_no_usage_the_preamble_is_stated_and_a_pause_empties_the_cache(report_of):
    log = conversation(4, usage=None)
    log[7]["at"] += 300
    bare, report = report_of(log), report_of(log, preamble=9000)
    assert report.arms[CACHED].tokens - bare.arms[CACHED].tokens == 4 * 9000
    trace = report.detail.traces[CACHED]
    assert trace.bills[2] < trace.tokens[2] / 2
    assert (trace.bills[3], report.basis.after_pause) == (1.25 * trace.tokens[3], 1)


def test_a_resumed_run_costs_what_it_adds(read):
    log = conversation()
    for number, message in enumerate(log):
        message["id"] = f"m{number}"
    early, resumed = (measure(run, Settings()) for run in read(logs.lines([log[:41], log]))[0])
    whole = measure(read(logs.lines(log))[0][0], Settings())
    assert (early.calls, resumed.calls) == (20, 20)
    for arm, figures in whole.arms.items():
        assert early.arms[arm].dollars + resumed.arms[arm].dollars == pytest.approx(figures.dollars)


def test_a_switch_of_models_keeps_the_edits_that_were_sent(report_of):
    log = conversation(misses={25})
    for reply in log[51::2]:
        reply["model"] = "claude-sonnet-5-5"
    same = report_of(conversation(misses={25})).detail.traces[HEAD_TAIL]
    switched = report_of(log).detail.traces[HEAD_TAIL]
    assert switched.tokens[:25] == same.tokens[:25]
    assert switched.tokens[25] <= switched.tokens[24] + STEP + 1


def test_a_run_that_shows_a_larger_window_than_the_listed_one_is_not_folded(report_of):
    log = conversation(30, added=lambda call: 8000, model="claude-haiku-4-5")
    assert report_of(log).arms[HEAD_TAIL].folds == 0
    assert report_of(log, options={"context_window": 100_000}).arms[HEAD_TAIL].folds
