"""What a turn has used, and its standing rules, outlast a summariser or a trimmer."""

from langchain.agents.middleware import SummarizationMiddleware, wrap_model_call
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage

from tests.monitors.scripts import FAILING_MAKE, TASK, Stage, healthy, read, sh, word
from tests.steering.runs import steering
from tokenthrift import GeneralMonitorMiddleware, ReasonBlocksAPI, TokenSavingMiddleware
from tokenthrift.core.options import EarlyExitOptions
from tokenthrift.formats import read_entries
from tokenthrift.monitors.early_exit import EarlyExit


def shortened(script, *middleware):
    """The requests of a run whose model keeps its place in the script by itself."""
    requests = []

    @wrap_model_call
    def in_order(request, handler):
        requests.append(request.messages)
        filler = [AIMessage("")] * (len(requests) - 1)
        return handler(request.override(messages=[HumanMessage(TASK), *filler]))

    Stage(script, [*middleware, in_order]).run()
    return requests


def summariser(messages):
    model = FakeListChatModel(responses=["So far."])
    return SummarizationMiddleware(model, trigger=("messages", messages), keep=("messages", 6))


def new_hints(requests):
    tags = [request[-1].additional_kwargs.get("tokenthrift_hint") for request in requests]
    return [(call, tag["rule"]) for call, tag in enumerate(tags) if tag]


def test_early_exit_counts_across_summaries_and_nudges_once():
    requests = shortened([FAILING_MAKE] * 80, summariser(30), TokenSavingMiddleware())
    assert new_hints(requests) == [(42, "early_exit")]


def test_a_summary_starts_no_turn():
    summary = HumanMessage("So far.", additional_kwargs={"lc_source": "summarization"})
    early_exit = EarlyExit(EarlyExitOptions())
    state = early_exit.new_state()
    early_exit.read(state, read_entries([HumanMessage(TASK), AIMessage("a"), summary]))
    assert state.calls == 1


def test_the_budget_counts_across_summaries():
    script = healthy(16) + [read(name) for name in "abcdef"]
    requests = shortened(script, summariser(30), GeneralMonitorMiddleware())
    assert new_hints(requests) == [(22, "late_sprawl")]


def test_steering_gives_five_hints_across_summaries(tmp_path):
    script = [sh(word(n), f"Error: {word(n)}", 1) for n in range(12) for _ in range(6)]
    stack = steering(ReasonBlocksAPI(store=tmp_path / "store"))
    assert len(new_hints(shortened(script, summariser(30), stack))) == 5


def test_standing_rules_are_in_every_request_once(tmp_path):
    @wrap_model_call
    def trimmer(request, handler):
        first, *rest = request.messages
        return handler(request.override(messages=[first, *rest[-10:]]))

    for shortener in (summariser(20), trimmer):
        stack = steering(ReasonBlocksAPI(store=tmp_path / "store"), enable_e3=True)
        requests = shortened(healthy(20), shortener, stack)
        assert [sum("Standing rules" in m.text for m in sent) for sent in requests] == [1] * 21
        assert all("Standing rules" in sent[0].text for sent in requests)
