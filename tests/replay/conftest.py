import pytest

from tokenthrift.replay.logs.files import LogReader


@pytest.fixture
def read(tmp_path):
    """Saves a log and reads it back: its runs, and each problem as (level, line, cause)."""

    def read(content):
        path = tmp_path / "log.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        problems = []
        runs = list(LogReader([path], problems.append))
        assert all(problem.file == str(path) for problem in problems)
        return runs, [(problem.level, problem.line, problem.cause) for problem in problems]

    return read
