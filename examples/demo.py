"""A scripted agent studies Python's own standard library, with and without tokenthrift.

It needs no key: the model is a script, while `create_agent`, the tools and the files are real.
"""

import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.tools import tool

from tokenthrift import TokenSavingMiddleware
from tokenthrift._core import count_tokens

LIBRARY = Path(sysconfig.get_path("stdlib"))
MODULES = [
    "argparse", "configparser", "csv", "json/decoder", "json/encoder", "shlex", "tempfile",
    "textwrap", "gzip", "queue", "sched", "fnmatch", "glob", "netrc", "calendar",
]  # fmt: skip


def numbered_lines(path: str) -> list[str]:
    lines = (LIBRARY / path).read_text(encoding="utf-8").splitlines()
    return [f"{number}:{line}" for number, line in enumerate(lines, 1)]


@tool
def read_file(path: str, lines: int = 250) -> str:
    """Read the first lines of a file."""
    return "\n".join(numbered_lines(path)[:lines])


@tool
def grep(pattern: str, path: str) -> str:
    """Search a file."""
    return "\n".join(f"{path}:{line}" for line in numbered_lines(path) if re.search(pattern, line))


def script() -> Iterator[AIMessage]:
    for module in MODULES:
        for name, args in [("grep", {"pattern": r"raise |except |def "}), ("read_file", {})]:
            call = {
                "id": f"{name}-{module}",
                "name": name,
                "args": {"path": f"{module}.py", **args},
            }
            yield AIMessage("", tool_calls=[call])
    yield AIMessage("I have read how each module reports errors.")


class ScriptedModel(GenericFakeChatModel):
    request_tokens: list[int]

    def bind_tools(self, tools: Any, **kwargs: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        texts = [message.text + str(getattr(message, "tool_calls", "")) for message in messages]
        self.request_tokens.append(sum(map(count_tokens, texts)))
        return super()._generate(messages, *args, **kwargs)


def run(*middleware: TokenSavingMiddleware) -> list[int]:
    """The input tokens of each model call."""
    model = ScriptedModel(messages=script(), request_tokens=[])
    agent = create_agent(model, [read_file, grep], middleware=middleware)
    agent.invoke({"messages": [("user", "How do these modules report errors?")]})
    return model.request_tokens


def main() -> None:
    runs = {"none": run()}
    runs["head_tail"] = run(TokenSavingMiddleware())
    runs["digest"] = run(TokenSavingMiddleware(strategy="digest"))
    print(f"{len(runs['none'])} model calls over {len(MODULES)} modules, with no prompt cache\n")
    print(f"{'strategy':<10}{'input tokens':>14}{'saved':>8}{'largest request':>18}")
    for name, calls in runs.items():
        saved = 1 - sum(calls) / sum(runs["none"])
        print(f"{name:<10}{sum(calls):>14,}{saved:>8.0%}{max(calls):>18,}")
    print("\nFor the bill with a cache, on your own logs: tokenthrift replay FILE")


if __name__ == "__main__":
    main()
