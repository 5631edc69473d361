"""`Compressor` sees no refusal and so cannot retry. Whatever happens, it must cause none."""

import pickle

import pytest

from tests.support.any_api import AnyApi, texts
from tests.support.clients import TASK, run_loop
from tokenthrift import Compressor

EVENTS = [
    "late start",
    "restart",
    "other options",
    "two workers",
    "pickled",
    "side request",
    "request not sent",
    "other system prompt",
    "broken callback",
]
BOUND = "claude-sonnet-5-6"


class Loop:
    """An agent to which something happens at its tenth call."""

    def __init__(self, event, sees_request):
        self.event, self.sees_request, self.call = event, sees_request, 0
        self.options = {"model": BOUND, "cache": False, "compress_threshold_chars": 900}
        self.options |= {"head_keep_chars": 200, "tail_keep_chars": 200}
        if event == "broken callback":
            self.options["keep_result"] = lambda _: 1 / (self.call < 10) < 0
        self.ours, self.other = Compressor(**self.options), Compressor(**self.options)

    def compressed(self, request):
        if self.sees_request:
            return self.ours.compress_request(**request)
        return request | {"messages": self.ours.compress(request["messages"])}

    def __call__(self, call, request):
        self.call = call
        match self.event, call:
            case "late start", _ if call < 10:
                return request
            case "restart", 10:
                self.ours = self.other
            case "other options", 10:
                self.ours = Compressor(**self.options | {"strategy": "digest"})
            case "two workers", _:
                self.ours, self.other = self.other, self.ours
            case "pickled", _:
                self.ours = pickle.loads(pickle.dumps(self.ours))
            case "side request", 10:
                self.compressed(request | {"messages": request["messages"][:-2]})
                self.compressed(request | {"messages": request["messages"][:1]})
        sent = self.compressed(request)
        if (self.event, call) == ("request not sent", 10):
            name = "modelId" if "modelId" in request else "model"
            self.ours.compress_request(**request | {name: "claude-haiku-4-5"})
        if (self.event, call) == ("other system prompt", 10):
            self.ours.compress_request(**request | {"system": [{"text": "Summarise."}]})
        return sent


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize(
    ("api", "sees_request", "feeds_back"),
    [
        ("anthropic", True, True),
        ("anthropic", False, False),
        ("converse", True, False),
        ("chat", True, True),
    ],
)
def test_bound_thinking_is_never_refused(serve, api, sees_request, event, feeds_back):
    provider = serve(AnyApi(24, binds=True, field="reasoning_details"))
    run_loop(api, provider, Loop(event, sees_request), spelling="dicts", feeds_back=feeds_back)
    assert any(min(map(len, texts(sent, "result"))) < 3000 for sent in provider.requests[1:])


@pytest.mark.parametrize("api", ["anthropic", "converse", "chat"])
@pytest.mark.parametrize("named", [None, BOUND])
def test_behind_an_alias_the_option_names_the_model(serve, caplog, api, named):
    provider, compressor = serve(AnyApi(24, binds=True)), Compressor(model=named, cache=False)
    key = "modelId" if api == "converse" else "model"

    def prepare(_, request):
        sent = compressor.compress_request(**request | {key: "house-model"})
        assert sent[key] == "house-model"
        return sent

    run_loop(api, provider, prepare)
    assert bool(compressor.stats.compressions) == bool(named)
    assert caplog.text.count("name the model") == (not named)


@pytest.mark.parametrize("name", ["claude-5.6-sonnet", "anthropic--claude-5-6-opus"])
def test_a_name_with_the_version_first_is_known(serve, name):
    compressor = Compressor(cache=False)
    provider = serve(AnyApi(24, binds=True))
    run_loop("chat", provider, lambda _, it: compressor.compress_request(**it | {"model": name}))
    assert compressor.stats.compressions


@pytest.mark.parametrize("api", ["anthropic", "chat"])
def test_output_that_is_kept_as_the_history_stays_within_the_window(serve, api):
    provider = serve(AnyApi(90, binds=True, window=8000))
    compressor = Compressor(context_window=8000, enable_prompt_caching=True)
    run_loop(api, provider, lambda _, it: compressor.compress_request(**it), feeds_back=True)
    assert TASK in texts(provider.requests[-1], "text")
    assert len(texts(provider.requests[-1], "result")[-1]) == 6000
    assert len(texts(provider.requests[-1], "text")) < 6
