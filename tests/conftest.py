from contextlib import ExitStack

import pytest

from tests.support.server import serving


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test touches the user's own store, or sends a trace anywhere."""
    monkeypatch.setenv("TOKENTHRIFT_STORE", str(tmp_path / "default-store" / "store.sqlite"))
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    monkeypatch.setenv("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")


@pytest.fixture
def serve():
    """Puts a simulated provider on loopback for one test, and sets its `url`."""
    with ExitStack() as stack:
        yield lambda provider: stack.enter_context(serving(provider))
