"""Times each contender with pytest-benchmark, and prints them side by side as one table."""

import gc
import glob
import os
import tempfile
import time
from pathlib import Path

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benches import inputs

os.environ |= {
    "LANGSMITH_TRACING": "false",
    "TOKENTHRIFT_STORE": str(Path(tempfile.mkdtemp()) / "store.sqlite"),
}

ROWS = []
_SECONDS_A_CONTENDER = 1.0


def pytest_addoption(parser):
    parser.addoption("--runs", help="a glob of gzipped JSON Lines runs in OpenAI's chat format")


def pytest_configure(config):
    if pattern := config.getoption("--runs"):
        inputs.RUN_FILES += sorted(glob.glob(pattern))
        if not inputs.RUN_FILES:
            raise pytest.UsageError(f"no file matches {pattern}")


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * scale or unit == "µs":
            return f"{seconds / scale:.3g} {unit}"


class Table:
    def __init__(self, request):
        self.request = request

    def time(self, prepare, per=1):
        """The best round's seconds, over `per`. `prepare` makes a round's work on new inputs."""
        work, start = prepare(), time.perf_counter()
        work()
        rounds = int(min(40, max(2, _SECONDS_A_CONTENDER / (time.perf_counter() - start))))
        session = self.request.config._benchmarksession
        benchmark = BenchmarkFixture(
            self.request.node, add_stats=lambda _: None, logger=session.logger, warner=None,
            disabled=False, **session.options,
        )  # fmt: skip
        gc.collect()
        gc.disable()
        try:
            benchmark.pedantic(lambda work: work(), setup=lambda: ((prepare(),), {}), rounds=rounds)
        finally:
            gc.enable()
        return benchmark.stats.stats.min / per

    def row(self, work, ours, peers=None, *, chars=None):
        others = [f"{name} {duration(s)} ({s / ours:.2f}x)" for name, s in (peers or {}).items()]
        rate = f" ({chars / ours / 1e6:,.0f} MB/s)" if chars else ""
        self.note(work, duration(ours) + rate, "; ".join(others))

    def note(self, work, figure, others=""):
        ROWS.append(f"| {work} | {figure} | {others} |")


@pytest.fixture
def table(request):
    return Table(request)


def pytest_terminal_summary(terminalreporter):
    for line in [
        "",
        "| Work | tokenthrift | Beside it (its time over ours) |",
        "|---|---|---|",
        *ROWS,
    ]:
        terminalreporter.write_line(line)
