"""Runs that get stuck, and stacks that steer them."""

from tests.monitors.scripts import MISSING_YAML, played, sh
from tokenthrift.config import ReasonBlocksConfig, build_middleware

STUCK = sh("python app.py", MISSING_YAML, 1)
OVERCOMES = [STUCK, STUCK, sh("pip install pyyaml", "Installed."), sh("python app.py", "Started.")]
STAYS_STUCK = [sh("python serve.py --port 80", MISSING_YAML, 1)] * 5


def steering(api, *, score_fn=None, **fields):
    """The steering middleware alone: by default for one customer, with no standing rules."""
    config = ReasonBlocksConfig(**{"enable_e3": False, "customer_id": "acme", **fields})
    return build_middleware(config, api, score_fn=score_fn)[0]


def advice(api, script=STAYS_STUCK, **fields):
    """All that a run is told."""
    middleware = steering(api, **fields)
    text = "\n".join(text for _, _, text in played(script, middleware).hints())
    assert middleware.stats.errors == 0
    api.close()
    return text
