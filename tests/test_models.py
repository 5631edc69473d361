import pytest

from tokenthrift.core.models import describe_model
from tokenthrift.core.prices import Prices


@pytest.mark.parametrize(
    ("name", "read", "cache", "thinking"),
    [
        ("claude-sonnet-4-6", 0.1, "breakpoints", "free"),
        ("claude-sonnet-4-20250514", 0.1, "breakpoints", "free"),
        ("claude-3-5-sonnet-20241022", 0.1, "breakpoints", "free"),
        ("claude-haiku-4-5-20251001", 0.1, "breakpoints", "free"),
        ("claude-opus-5", 0.1, "breakpoints", "free"),
        ("claude-opus-5-20260601", 0.1, "breakpoints", "free"),
        ("claude-fable-5", 0.1, "breakpoints", "free"),
        ("claude-haiku-5-5", 0.1, "breakpoints", "bound"),
        ("us.anthropic.claude-sonnet-5-6-v1:0", 0.05, "breakpoints", "bound"),
        ("anthropic/claude-opus-5.5", 0.05, "breakpoints", "bound"),
        ("claude-fable-5-2", 0.025, "breakpoints", "bound"),
        ("claude-mythos-5-1", 0.025, "breakpoints", "bound"),
        ("gpt-4o", 0.5, "automatic", "free"),
        ("o3-mini", 0.5, "automatic", "free"),
        ("gpt-5.5", 0.1, "automatic", "free"),
        ("gpt-6.1-sol", 0.05, "automatic", "fragile"),
        ("models/gemini-3-pro", 0.1, "automatic", "free"),
        ("openrouter/deepseek/deepseek-v4-flash", 0.02, "automatic", "free"),
        ("llama3", 0.025, "unknown", "unknown"),
    ],
)
def test_names_as_providers_and_gateways_write_them(name, read, cache, thinking):
    model = describe_model(name)
    assert (model.prices.read, model.cache, model.thinking) == (read, cache, thinking)


def test_the_longest_matching_override_wins():
    prices = {"claude": Prices(read=0.3), "claude-opus": Prices(read=0.2)}
    assert describe_model("claude-opus-5-6", prices).prices.read == 0.2
    assert describe_model("gpt-4o", prices).prices.read == 0.5
