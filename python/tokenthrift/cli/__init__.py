"""The `tokenthrift` command. Only the subcommand that runs is imported."""

import os
import sys
from argparse import REMAINDER, SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module
from io import TextIOWrapper
from types import ModuleType

_COMMANDS = {
    "replay": "Show what compression would save on your recorded runs.",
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
        module = import_module(f"{__name__}.{command}")
        if command in ("patterns", "report"):
            _run_with_typer(module, command, arguments)
        else:
            module.main(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has gone, as `head` does. This keeps the flush at exit from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _run_with_typer(module: ModuleType, command: str, arguments: list[str]) -> None:
    from typer import Typer

    # A pretty traceback would print local variables, and a store's URL may hold a password.
    root = Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    root.callback()(lambda: None)  # without one, a lone command would take the root's place
    if command == "patterns":
        root.add_typer(module.app, name=command)
    else:
        root.command()(module.report)
    root([command, *arguments], prog_name="tokenthrift")
