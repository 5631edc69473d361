"""The `tokenthrift` command. Only the subcommand that runs is imported."""

import os
import sys
from argparse import REMAINDER, SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper

from tokenthrift.cli.shared import tell

_COMMANDS = {
    "replay": "Show what compression would save on your recorded runs.",
    "run": "Run a command, such as claude or codex, with its requests compressed.",
    "proxy": "Compress the requests of any Anthropic or OpenAI client.",
    "stats": "Show what run, proxy and the SDK clients have saved.",
    "compress": "Shorten one text from standard input.",
    "bench": "Print the throughput on this machine.",
    "patterns": "List, add and delete stored steering patterns.",
    "report": "Compare the arms of an A/B experiment.",
}


def main(arguments: list[str] | None = None) -> None:
    listing = "".join(f"  {name:10}{purpose}\n" for name, purpose in _COMMANDS.items())
    parser = ArgumentParser(
        "tokenthrift",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        description=f"Makes long-running LLM agents cheaper.\n\ncommands:\n{listing}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.add_argument("command", nargs="?", choices=_COMMANDS, help=SUPPRESS)
    parser.add_argument("rest", nargs=REMAINDER, help=SUPPRESS)
    given = parser.parse_args(arguments)
    if given.version:
        print("tokenthrift", import_module("importlib.metadata").version("tokenthrift"))
    elif given.command:
        _run(given.command, given.rest)
    else:
        parser.exit(2, parser.format_help())


def _run(command: str, arguments: list[str]) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        import_module(f"{__name__}.{command}").main(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        _discard_output()
        with suppress(OSError):
            tell("error", f"{error.filename or command}: {error.strerror or error}")
        sys.exit(141 if isinstance(error, BrokenPipeError) else 1)


def _discard_output() -> None:
    """What could not be written is still buffered, and would fail again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
