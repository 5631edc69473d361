"""Finds the logs among files, folders and standard input, and streams their runs."""

import gzip
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from io import BufferedIOBase, BufferedReader, BytesIO, RawIOBase
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple, cast

from zstandard import ZstdDecompressor

from tokenthrift.replay.logs.faults import LogError, NotALog
from tokenthrift.replay.logs.recognise import read_runs
from tokenthrift.replay.logs.repeats import counted_once, joined_requests
from tokenthrift.replay.logs.run import Run

STANDARD_INPUT = Path("-")
_LOG_NAME = re.compile(r"\.(json|jsonl|ndjson|traj)(\.gz|\.zst)?$", re.IGNORECASE)
_EVENT_NAME = re.compile(r"(\d+|event-\d+-.+)\.json")
_GZIP, _ZSTANDARD = b"\x1f", b"\x28"  # their first bytes, with which no JSON starts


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
        return counted_once(joined_requests(chain.from_iterable(map(self._read, self._files))))

    def _files_in(self, path: Path) -> list[Path]:
        def unreadable(error: OSError) -> None:
            self._report(Problem("error", error.filename, 0, str(error.strerror)))

        if path == STANDARD_INPUT or not os.path.isdir(path):
            return [path]
        logs, events = [], set[Path]()
        for top, _, names in os.walk(path, onerror=unreadable):
            if found := _event_files(Path(top)):
                logs.append(Path(top))
                events.update(found)
            files = (Path(top, name) for name in names if _LOG_NAME.search(name))
            logs += filter(os.path.isfile, files)
        if not logs:
            self._report(Problem("error", str(path), 0, "holds no .json or .jsonl file"))
        return _in_order(log for log in logs if log not in events)

    def _read(self, file: Path) -> Iterator[Run]:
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
                elif os.path.isdir(file):
                    events = b"\n".join(map(Path.read_bytes, _event_files(file)))
                    raw = BufferedReader(cast(RawIOBase, BytesIO(events)))
                else:
                    raw = stack.enter_context(file.open("rb"))
                for found in read_runs(_unpacked(raw), name, warn):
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


def _unpacked(raw: BufferedReader) -> BufferedIOBase:
    start = raw.peek(1)[:1]
    if start == _ZSTANDARD:
        reader = ZstdDecompressor().stream_reader(raw, read_across_frames=True, closefd=False)
        return cast(BufferedIOBase, reader)
    return gzip.GzipFile(fileobj=raw) if start == _GZIP else raw


def _event_files(folder: Path) -> list[Path]:
    """OpenHands saves a conversation as a file an event, and its usage beside their folder."""
    files = _in_order(folder.glob("*.json")) if folder.name == "events" else []
    if not (files and all(_EVENT_NAME.fullmatch(file.name) for file in files)):
        return []
    return [*folder.parent.glob("base_state.json"), *files]


def _in_order(files: Iterable[Path]) -> list[Path]:
    """Numbers sort by value, so that the logs of a run's requests come in order."""
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _size(file: Path) -> int:
    return os.path.getsize(file) if os.path.isfile(file) else 0
