"""What the subcommands have in common.

They parse with argparse, since a richer parser takes longer to load than `compress` takes to run.
"""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import nullcontext, suppress
from math import inf
from typing import Any, NoReturn

from tokenthrift.replay.logs.faults import MAX_RUN_CHARS


def parser_for(command: str, description: str | None) -> ArgumentParser:
    return ArgumentParser(f"tokenthrift {command}", description=description, allow_abbrev=False)


def within(kind: Callable[[str], float], least: float, most: float = inf) -> Callable[[str], float]:
    """An argument's type that is `int` or `float`, in a range."""
    accepts = "a whole number" if kind is int else "a number"
    accepts += f", {least} or more" if most == inf else f" from {least} to {most}"

    def convert(text: str) -> float:
        with suppress(ValueError):
            if least <= (value := kind(text)) <= most:
                return value
        raise ArgumentTypeError(f"must be {accepts}, not {text!r}")

    return convert


def add_compression_options(parser: ArgumentParser) -> None:
    """All but `--strategy`, of which a command may take one or several."""
    add = parser.add_argument
    add("--strength", type=within(float, 0, 1), metavar="X", help="digest's, from 0 to 1")
    add(
        "--option",
        action="append",
        type=_option,
        default=[],
        metavar="NAME=VALUE",
        help="set an option of Compressor; may be repeated",
    )


def compression_options(parser: ArgumentParser, given: Namespace) -> dict[str, Any]:
    """What those flags set, as keywords for `Options`. A wrong one ends the command."""
    from tokenthrift.core.options import Options
    from tokenthrift.core.prices import Prices

    options = dict(given.option)
    if given.strength is not None:
        options["digest_strength"] = given.strength
    if isinstance(tools := options.get("exclude_tools"), str):
        options["exclude_tools"] = tools.split(",")
    try:
        if isinstance(prices := options.get("prices"), dict):
            options["prices"] = {"": Prices(**prices)}  # for every model
        Options.of(options)
    except (TypeError, ValueError) as error:
        parser.error(str(error))
    return options


def _option(assignment: str) -> tuple[str, Any]:
    name, equals, text = assignment.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{assignment!r} is not NAME=VALUE")
    if name in ("strategy", "model", "cache"):
        raise ArgumentTypeError(f"{name} is not set with --option; see --help")
    try:
        return name, json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return name, text


def printable(text: str) -> str:
    """Spells out the characters that a terminal would obey rather than show."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def tell(level: str, message: object) -> None:
    print(f"{level}: {printable(str(message))}", file=sys.stderr)


def fail(message: object) -> NoReturn:
    tell("error", message)
    sys.exit(1)


def read_text(path: str) -> str:
    """A file, or standard input for "-". Bytes that are not UTF-8 survive a round trip."""
    name = "<stdin>" if path == "-" else path
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = file.read(MAX_RUN_CHARS + 1)
    except OSError as error:
        fail(f"{name}: {error.strerror}")
    if len(data) > MAX_RUN_CHARS:
        fail(f"{name}: a text of more than {MAX_RUN_CHARS:,} bytes is past the limit")
    return data.decode(errors="surrogateescape")
