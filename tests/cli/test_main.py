import gzip
import os
import re
import subprocess
import sys

import pytest

from tests.cli.command import run
from tests.replay import sample_logs as logs

LOG = logs.FORMATS["chat run a line"](logs.turns(9))


@pytest.mark.parametrize("command", [["replay"], ["compress"], ["bench", "--seconds", "0"]])
def test_the_real_command_needs_no_langchain_and_no_unicode_terminal(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tokenthrift", *command],
        input=gzip.compress(LOG.encode() * 3),
        capture_output=True,
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        check=True,
    )
    assert done.stdout
    assert b"tokenthrift._core" in done.stderr
    assert not re.search(rb"\| +lang(chain|graph)", done.stderr)


def test_a_reader_that_leaves_early_causes_no_traceback():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "tokenthrift", "compress"], **pipes) as process:
        process.stdout.close()
        _, stderr = process.communicate(b"text")
    assert (process.returncode, stderr) == (141, b"error: compress: Broken pipe\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("command", [["compress"], ["replay"], ["replay", "--json"]])
def test_a_full_disk_gets_a_message(command):
    with open("/dev/full", "wb") as full:
        arguments = [sys.executable, "-m", "tokenthrift", *command]
        done = subprocess.run(arguments, input=LOG.encode(), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr.decode() == f"error: {command[0]}: No space left on device\n"


@pytest.mark.parametrize(
    "command", ["replay", "run", "proxy", "stats", "compress", "bench", "patterns", "report"]
)
def test_each_command_is_listed_and_has_help(command):
    assert f"  {command} " in run("--help").stdout
    result = run(command, "--help")
    assert result.exit_code == 0
    assert f"tokenthrift {command}" in result.stdout


@pytest.mark.parametrize("arguments", [[], ["nonsense"]])
def test_a_missing_or_unknown_command_names_the_real_ones(arguments):
    result = run(*arguments)
    assert result.exit_code == 2
    assert "replay" in result.stderr


def test_the_store_commands_get_their_arguments(tmp_path):
    store = ("--store", tmp_path / "store.db")
    assert run("patterns", "add", "Run the tests first.", *store).exit_code == 0
    assert "Run the tests first." in run("patterns", "list", *store).stdout
    assert "nameless" in run("report", "nameless", *store).stderr
