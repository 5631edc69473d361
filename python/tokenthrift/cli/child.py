"""Runs a command so that it, and our own caller, see the signals and the status as without us."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

# A terminal sends these to the command as well as to us.
_FROM_KEYS = ("SIGINT", "SIGQUIT", "SIGTSTP")
_PASSED_ON = (*_FROM_KEYS, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


class Child:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []
        for name in _PASSED_ON:
            number = getattr(signal, name, None)
            # One that is ignored, as under `nohup`, stays so for the command.
            if number and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._pass_on)
        self._process = subprocess.Popen(command, env=environment, close_fds=False)
        for number in self._early:
            self._process.send_signal(number)

    def _pass_on(self, number: int, _: object) -> None:
        has_it_too = signal.Signals(number).name in _FROM_KEYS and _has_terminal()
        if self._process is None:
            self._early.append(number)
        elif self._process.returncode is None and not has_it_too:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)

    def wait(self) -> int:
        """Its exit status, or minus the signal that killed it."""
        process = self._process
        assert process is not None
        if sys.platform == "win32":
            return process.wait()
        while process.returncode is None:
            _, status = os.waitpid(process.pid, os.WUNTRACED)
            if not os.WIFSTOPPED(status):
                process.returncode = os.waitstatus_to_exitcode(status)
            elif _has_terminal():
                # The shell takes the terminal back only when we stop too.
                signal.raise_signal(signal.SIGSTOP)
                os.kill(process.pid, signal.SIGCONT)
        return process.returncode


def exit_as(status: int) -> NoReturn:
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status if status >= 0 else 128 - status)


def _has_terminal() -> bool:
    """Whether we are in a terminal's foreground."""
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
