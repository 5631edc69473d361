import re

from tests.cli.command import run
from tests.replay import sample_logs as logs


def bench(*paths):
    return run("bench", "--seconds", 0, *paths)


def test_it_needs_no_files():
    output = bench().stdout
    assert "from Python's standard library" in output
    assert len(re.findall(r"[\d,]+ +[\d,.]+ µs", output)) == 7


def test_it_times_a_logs_results_and_any_other_file_whole(tmp_path):
    (tmp_path / "run.json").write_text(logs.lines(logs.chat(logs.turns(2))))
    (tmp_path / "data.json").write_text('{"not": "a log"}')
    size = len(logs.source_file(0) + logs.source_file(1)) + 16
    output = bench(tmp_path / "run.json", tmp_path / "data.json").stdout
    assert output.startswith(f"3 texts, {size / 1000:.3g}KB, from your files")


def test_nothing_to_time_is_an_error(tmp_path):
    (tmp_path / "empty").touch()
    result = bench(tmp_path / "empty")
    assert result.exit_code == 1
    assert "no text" in result.stderr
