"""Fuzzes every entry point of the extension, through the interfaces that users call."""

import json
import sys

import atheris

from tests.support.properties import check_history, check_text

_ROLES = ("user", "assistant", "tool", "tool", "assistant", "system")
_TOOLS = ("bash", "read_file", "grep", "edit", "submit", "lookup")


def one_input(data: bytes) -> None:
    # Undecodable bytes become lone surrogates, which the extension must take too.
    pieces = data.decode(errors="surrogateescape").split("\x01")
    if len(pieces) == 1:
        check_text(pieces[0])
        return
    messages = []
    for piece in filter(None, pieces):
        choice, text = ord(piece[0]), piece[1:]
        message = {"role": _ROLES[choice % 6], "content": text * (1 + choice // 36 % 3 * 8)}
        if message["role"] == "assistant":
            function = {"name": _TOOLS[choice // 6 % 6], "arguments": json.dumps({"command": text})}
            message["tool_calls"] = [{"id": str(len(messages)), "function": function}]
        messages.append(message | {"tool_call_id": str(len(messages) - 1)})
    check_history(messages)


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-max_len=4096", "-len_control=0", "-timeout=10"], one_input)
    atheris.Fuzz()
