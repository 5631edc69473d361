"""Finds the logs among files, folders and standard input, and streams their runs."""

import gzip
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from io import BufferedIOBase, BufferedReader, RawIOBase
from pathlib import Path
from typing import Literal, NamedTuple, cast

from tokenthrift.replay.logs.documents import read_document
from tokenthrift.replay.logs.draft import Draft, Run, finish
from tokenthrift.replay.logs.faults import LogError, NotALog, Warn, blaming, json_name
from tokenthrift.replay.logs.records import Record, read_records
from tokenthrift.replay.logs.sessions import SESSIONS, ClaudeCode, Session

STANDARD_INPUT = Path("-")
_LOG_NAME = re.compile(r"\.(json|jsonl|ndjson|traj)(\.gz)?$", re.IGNORECASE)
_FORMATS = "messages, a request, or a log of Claude Code, Codex, ATIF, mini-swe-agent or OpenHands"


class Problem(NamedTuple):
    level: Literal["warning", "error"]
    file: str
    line: int  # 0 for the file as a whole
    cause: str

    def __str__(self) -> str:
        return (
            f"{self.file}:{self.line}: {self.cause}" if self.line else f"{self.file}: {self.cause}"
        )


class LogReader:
    """Iterates over the runs in some paths. A file is read up to its first error."""

    def __init__(self, paths: Iterable[Path], report: Callable[[Problem], None]) -> None:
        self._report = report
        self._named = list(paths)
        found = (file for path in self._named for file in self._files_in(path))
        self._files = list({os.path.realpath(file): file for file in found}.values())
        self.total_bytes = sum(map(_size, self._files))
        self.bytes_read = 0

    def __iter__(self) -> Iterator[Run]:
        """Logs of each request in turn repeat one run, so only the last of them counts."""
        request = None
        for file in self._files:
            for run, is_request in self._read(file):
                if request and not _extends(run, request):
                    yield request
                request = run if is_request else None
                if not is_request:
                    yield run
        if request:
            yield request

    def _files_in(self, path: Path) -> list[Path]:
        def unreadable(error: OSError) -> None:
            self._report(Problem("error", error.filename, 0, str(error.strerror)))

        if path == STANDARD_INPUT or not os.path.isdir(path):
            return [path]
        tree = os.walk(path, onerror=unreadable)
        files = [Path(top, name) for top, _, names in tree for name in names]
        logs = [file for file in files if _LOG_NAME.search(file.name) and os.path.isfile(file)]
        if not logs:
            self._report(Problem("error", str(path), 0, "holds no .json or .jsonl file"))
        # Numbers sort by value, so that the logs of a run's requests come in order.
        return sorted(logs, key=lambda log: re.sub(r"\d+", lambda n: n[0].zfill(20), str(log)))

    def _read(self, file: Path) -> Iterator[tuple[Run, bool]]:
        name = "<stdin>" if file == STANDARD_INPUT else str(file)
        before = self.bytes_read

        def warn(line: int, cause: str) -> None:
            self._report(Problem("warning", name, line, cause))

        try:
            with ExitStack() as stack:
                raw: BufferedReader
                if file == STANDARD_INPUT:
                    raw = BufferedReader(cast(RawIOBase, sys.stdin.buffer))
                    stack.callback(raw.detach)
                else:
                    raw = stack.enter_context(file.open("rb"))
                zipped = raw.peek(1).startswith(b"\x1f")
                for found in read_runs(gzip.GzipFile(fileobj=raw) if zipped else raw, name, warn):
                    self.bytes_read = before + (raw.tell() if raw.seekable() else 0)
                    yield found
        except OSError as error:
            self._report(Problem("error", name, 0, str(error.strerror)))
        except LogError as error:
            if isinstance(error, NotALog) and file not in self._named:
                warn(0, f"skipped: {error.cause}")
            else:
                self._report(Problem("error", name, error.line, error.cause))
        self.bytes_read = before + _size(file)


def read_runs(stream: BufferedIOBase, name: str, warn: Warn) -> Iterator[tuple[Run, bool]]:
    """Each run of a log, and whether it is the record of a single request."""
    runs = 0
    for draft in _drafts(read_records(stream, warn), warn):
        if draft.messages:
            place = f"{name}:{draft.messages[0][0]}" if runs else name
            if run := finish(draft, f"{place} ({draft.label})" if draft.label else place, warn):
                runs += 1
                yield run, draft.is_request
    if not runs:
        raise NotALog(1, "holds no reply from a model, so there is no call to replay")


def _drafts(records: Iterator[Record | None], warn: Warn) -> Iterator[Draft]:
    session: Session | None = None
    fault: type[LogError] = NotALog
    for record in records:
        if record is None:
            yield from session.close() if session else ()
            session = None
            continue
        with blaming(record.line, "the record"):
            whole_runs = read_document(record, warn)
            reader = None if whole_runs else _reader_of(record, session, fault)
            if session and reader is not session:
                yield from session.close()
            session, fault = reader, LogError
            yield from session.add(record) if session else whole_runs
    yield from session.close() if session else ()


def _reader_of(record: Record, session: Session | None, fault: type[LogError]) -> Session:
    found = json_name(record.value)
    if isinstance(record.value, dict):
        for kind in SESSIONS:
            if kind.owns(record.value):
                return session if isinstance(session, kind) else kind()
        # Claude Code adds kinds of event with each release. They are not sent to the model.
        if isinstance(session, ClaudeCode) and "type" in record.value:
            return session
        found += f" with the keys {list(record.value)[:5]!r:.80}"
    raise fault(record.line, f"expected {_FORMATS}; found {found}")


def _extends(run: Run, earlier: Run) -> bool:
    sent = len(earlier.messages) - 1
    return len(run.messages) > sent + 1 and run.messages[:sent] == earlier.messages[:sent]


def _size(file: Path) -> int:
    return os.path.getsize(file) if os.path.isfile(file) else 0
