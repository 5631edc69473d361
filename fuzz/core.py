"""Fuzzes every entry point of the extension, through the interfaces that users call."""

import logging
import sys

import atheris

from tests.support.histories import WRITERS
from tests.support.properties import check_history, check_text

_ROLES = ("user", "assistant", "tool", "tool", "assistant", "system")
_TOOLS = ("bash", "read_file", "grep", "edit", "submit", "lookup")


def one_input(data: bytes) -> None:
    # Undecodable bytes become lone surrogates, which the extension must take too.
    pieces = data.decode(errors="surrogateescape").split("\x01")
    if len(pieces) == 1:
        check_text(pieces[0])
        return
    steps = []
    for piece in filter(None, pieces):
        choice, text = ord(piece[0]), piece[1:]
        text *= 1 + choice // 36 % 3 * 8
        steps.append((_ROLES[choice % 6], text, _TOOLS[choice // 6 % 6]))
    check_history(list(WRITERS)[len(data) % len(WRITERS)], steps)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    atheris.Setup([*sys.argv, "-max_len=4096", "-len_control=0", "-timeout=10"], one_input)
    atheris.Fuzz()
