"""The real Claude Code and Codex under `tokenthrift run`. `make test-clients` installs them.

They call their makers unasked. So this file runs itself in a network namespace that has only
loopback, and gives them an empty environment and a new home folder.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

import tokenthrift
from tests.support.agent import page
from tests.support.claude import Claude, rewrites
from tests.support.prefix_cache import PrefixCached
from tests.support.server import serving

PAGES = 30
PACKAGES = {"claude": "claude_agent_sdk", "codex": "codex_cli_bin"}
# Not through PYTHONPATH, as the environment is to stay empty.
SOURCE = str(Path(tokenthrift.__file__).parents[1])
START = f"import sys; sys.path.insert(0, {SOURCE!r}); from tokenthrift.cli import main; main()"
RUN = [sys.executable, "-c", START, "run", "--"]


@pytest.mark.parametrize(
    ("client", "model"),
    [("claude", "claude-sonnet-4-6"), ("claude", "claude-sonnet-5-6"), ("codex", "gpt-5.5")],
)
def test_a_real_client_is_never_refused_and_pays_less(client, model):
    if not find_spec(PACKAGES[client]):
        pytest.skip(f"{PACKAGES[client]} is not installed")
    has_tools = shutil.which("unshare") and shutil.which("ip")
    if not has_tools or subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("no network namespace can be made")
    inside = [sys.executable, "-m", "tests.proxy.test_clients", client, model]
    subprocess.run(["unshare", "--net", *inside], cwd=Path(__file__).parents[2], check=True)


class ForClaudeCode(Claude):
    def answer(self, path, body):
        events = super().answer(path, body | {"stream": True})
        events[0]["message"]["id"] = f"msg_{len(self.bodies)}"  # it joins those with one id
        return events

    def _content(self, blocks, signature):
        *thinking, last = super()._content([], signature)
        done = sum(block.kind == "tool_use" for block in blocks)
        if done >= self.steps:
            return [*thinking, {"type": "text", "text": "Done."}]
        arguments = {"file_path": f"{self.folder}/{done}.txt"}
        return [*thinking, last | {"id": f"toolu_{done}", "name": "Read", "input": arguments}]


class ForCodex(PrefixCached):
    def answer(self, path, body):
        response = super().answer(path, body)
        if (last := response["output"][-1])["type"] == "function_call":
            command = f"cat {self.folder}/{len(self.bodies) - 1}.txt"
            last |= {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        items = [{"type": "response.output_item.done", "item": one} for one in response["output"]]
        return [*items, {"type": "response.completed", "response": response}]


@contextmanager
def isolated(provider):
    """Gives a function that runs a command against the provider, and returns its last line."""
    with tempfile.TemporaryDirectory() as home, serving(provider):
        provider.folder = Path(home, "work")
        provider.folder.mkdir()
        for number in range(PAGES + 1):
            (provider.folder / f"{number}.txt").write_text(page(number, 16_000))
        environment = {
            "HOME": home,
            "PATH": os.defpath,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ANTHROPIC_BASE_URL": provider.url,
            "OPENAI_BASE_URL": f"{provider.url}/v1",
            **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "none"),
        }

        def run(*command):
            options = {"cwd": provider.folder, "env": environment, "timeout": 180}
            done = subprocess.run(command, input="", capture_output=True, text=True, **options)
            assert (done.returncode, "Done." in done.stdout) == (0, True), done
            return done.stderr.strip().rpartition("\n")[2]

        yield run


def check_claude(program, model):
    is_new = "5-6" in model
    bare, ours = (ForClaudeCode(PAGES, checks=is_new, read=0.05 if is_new else 0.1) for _ in "ab")
    command = [program, "--model", model, "-p", "Read the pages."]
    with isolated(bare) as run:
        run(*command)
    with isolated(ours) as run:
        assert f"in {PAGES + 1} calls" in run(*RUN, *command)
        assert ours.bill < bare.bill, (ours.bill, bare.bill)
        ours.steps += 1
        run(*RUN, *command, "--continue")
    assert ours.refusals == []
    assert PAGES + 1 not in rewrites(ours.bodies)


def check_codex(program, model):
    bare, ours = ForCodex(PAGES), ForCodex(PAGES)
    command = [program, "exec", "--skip-git-repo-check", "-m", model, "Read the pages."]
    command += ["-c", "analytics.enabled=false", "-c", "features.plugins=false"]
    with isolated(bare) as run:
        provider = f'model_providers.bare={{name="bare",base_url="{bare.url}/v1"}}'
        run(*command, "-c", "model_provider=bare", "-c", provider)
    with isolated(ours) as run:
        assert f"in {PAGES + 1} calls" in run(*RUN, *command)
        run(*RUN, *command[:-4])  # with no `-c` of the user's
    assert ours.bill < bare.bill, (ours.bill, bare.bill)


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    name, model = sys.argv[1:]
    package = Path(find_spec(PACKAGES[name]).origin).parent
    if name == "claude":
        check_claude(package / "_bundled" / "claude", model)
    else:
        check_codex(package / "bin" / "codex", model)
