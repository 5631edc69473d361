"""`tokenthrift run`, and the flags of `tokenthrift proxy`."""

import os
import re
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.command import run
from tests.support.claude import Claude
from tests.support.http import TOKENTHRIFT, environment_for
from tokenthrift.cli.clients import redirected

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
ROOT = Path(__file__).parents[2]
PROXY = "http://127.0.0.1:1"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def claude(serve):
    return serve(Claude(12))


@pytest.fixture
def start(claude):
    def started(*command, flags=(), **options):
        arguments = [*TOKENTHRIFT, "run", *flags, "--", *command]
        options = options or PIPES | {"start_new_session": True}
        return subprocess.Popen(arguments, env=environment_for(claude.url), cwd=ROOT, **options)

    return started


AGENT = """
import os, sys
from tests.support.http import claude_client, converse
converse(claude_client(os.environ["ANTHROPIC_BASE_URL"]))
print(sys.argv[1:]); print("its own line", file=sys.stderr); sys.exit(3)
"""


def test_a_command_saves_and_keeps_its_output_and_status(start, claude):
    process = start(sys.executable, "-c", AGENT, "--", "--store")
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, output, len(claude.bodies)) == (3, "['--', '--store']\n", 13)
    last = r"tokenthrift: saved an estimated [1-9][\d,]+ tokens and \$0\.\d\d in 13 calls"
    assert re.fullmatch(f"its own line\n{last}\n", errors)


def test_warnings_wait_until_the_command_has_ended(start, tmp_path):
    process = start(sys.executable, "-c", AGENT, flags=["--store", tmp_path])
    own, warning, last = process.communicate(timeout=60)[1].splitlines()
    assert own == "its own line"
    assert warning.startswith("warning: cannot use the store")
    assert last.endswith("13 calls")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_reaches_the_command_and_its_death_is_ours(start, name):
    number = getattr(signal, name)
    process = start("sh", "-c", "echo up; exec sleep 30")
    process.stdout.readline()
    process.send_signal(number)
    assert "no model call" in process.communicate(timeout=20)[1]
    assert process.returncode == -number


AT_A_TERMINAL = """
import os, signal, sys, time, urllib.request
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
print("ready", sys.stdin.isatty(), flush=True)
while not seen: time.sleep(0.01)
time.sleep(0.3)
body = b'{"model": "m", "messages": []}'
body = body.replace(b"[]", b'[{"role": "user", "content": "Hello."}]')
urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body).read()
print("interrupts", len(seen), flush=True)
signal.raise_signal(signal.SIGSTOP)
"""


def test_at_a_terminal_ctrl_c_comes_once_and_a_stop_is_ours_too(start):
    ours, its = os.openpty()
    process = start(sys.executable, "-c", AT_A_TERMINAL, preexec_fn=lambda: os.login_tty(its))

    def expect(text):
        shown = b""
        while text not in shown:
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 1)

    expect(b"ready True")
    os.write(ours, b"\x03")
    expect(b"interrupts 1")
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    process.send_signal(signal.SIGCONT)
    expect(b"in 1 call")
    assert process.wait(30) == 0
    os.close(ours)
    os.close(its)


def test_a_missing_command_is_as_in_a_shell(start):
    process = start("no-such-command")
    assert process.communicate()[1] == "error: no-such-command: No such file or directory\n"
    assert process.returncode == 127


def test_a_base_url_keeps_its_path():
    given = {
        "ANTHROPIC_BASE_URL": "http://localhost:2/claude/",
        "https_proxy": "http://localhost:3",
    }
    _, environment, upstreams = redirected(["claude"], given, PROXY)
    assert [one.origin for one in upstreams] == ["http://localhost:2", "https://api.openai.com"]
    assert environment["ANTHROPIC_BASE_URL"] == f"{PROXY}/to/anthropic/claude"
    assert environment["OPENAI_BASE_URL"] == f"{PROXY}/to/openai/v1"
    assert "127.0.0.1" in environment["NO_PROXY"].split(",")
    assert "ENABLE_TOOL_SEARCH" not in environment


def test_claude_code_behaves_as_it_does_with_anthropic():
    assert redirected(["claude"], {}, PROXY).environment["ENABLE_TOOL_SEARCH"] == "true"
    given = {"ENABLE_TOOL_SEARCH": "false"}
    assert redirected(["claude"], given, PROXY).environment["ENABLE_TOOL_SEARCH"] == "false"


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        ('model_provider = "local"', []),
        ('openai_base_url = "http://localhost:2"', []),
        ('[profiles.work]\nmodel_provider = "local"', ["-p", "work"]),
        ("", ["--oss"]),
        ("", ["exec", "-c", "model_provider=local"]),
    ],
)
def test_codex_is_not_taken_from_a_provider_that_its_user_chose(tmp_path, settings, arguments):
    given = {"CODEX_HOME": str(tmp_path)}
    assert 'model_provider="tokenthrift"' in redirected(["codex"], given, PROXY).command
    (tmp_path / "config.toml").write_text(settings)
    with pytest.raises(ValueError, match="a provider of your own"):
        redirected(["codex", *arguments], given, PROXY)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--openai", "localhost:1"], "an http:// or https:// URL"),
        (["--openai", "http://localhost:1/v1"], "a path goes in the client's base URL"),
        (["--openai", "http://me:hush@localhost:1"], "no user name or password"),
        (["--option", "strenght=1"], "unknown option"),
        (["--store", "redis://hush"], "store must be"),
        ([], "cannot listen on port"),
    ],
)
def test_a_wrong_flag_gets_one_clear_error(claude, flags, said):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        upstreams = ["--anthropic", claude.url, "--openai", claude.url]
        result = run("proxy", "--port", taken.getsockname()[1], *upstreams, *flags)
    assert result.exit_code
    assert said in result.stderr
    assert "hush" not in result.stderr
