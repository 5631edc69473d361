"""Runs the command in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

from tokenthrift.cli import main


def run(*arguments, stdin=b""):
    stdin = io.TextIOWrapper(io.BytesIO(stdin))
    stdout, stderr, status = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
    with patch("sys.stdin", stdin), redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
    stdout.flush()
    output = stdout.buffer.getvalue()
    return SimpleNamespace(
        exit_code=status,
        stdout_bytes=output,
        stdout=output.decode(errors="replace"),
        stderr=stderr.getvalue(),
    )
