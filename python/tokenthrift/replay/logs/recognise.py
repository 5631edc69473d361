"""Recognises a log's format from its records, and streams its runs."""

from collections.abc import Iterable, Iterator
from io import BufferedIOBase

from tokenthrift.replay.logs.agents.claude_code import ClaudeCode
from tokenthrift.replay.logs.agents.codex import Codex
from tokenthrift.replay.logs.agents.gemini_cli import GeminiCli
from tokenthrift.replay.logs.agents.openhands import OpenHands
from tokenthrift.replay.logs.agents.pi import Pi
from tokenthrift.replay.logs.documents import read_document
from tokenthrift.replay.logs.draft import Draft
from tokenthrift.replay.logs.faults import LogError, NotALog, Warn, blaming, json_name
from tokenthrift.replay.logs.records import JsonValue, read_records
from tokenthrift.replay.logs.run import Run, finish
from tokenthrift.replay.logs.sessions import BareMessages, Session

_SESSIONS: tuple[type[Session], ...] = (Codex, GeminiCli, Pi, ClaudeCode, OpenHands, BareMessages)
# Only some events of these logs show whose they are, and each release adds kinds of event.
_TAKE_ANY_EVENT = (ClaudeCode, GeminiCli, Pi)
_NO_RESULT = "no tool result was found in this log, so it has nothing that could be compressed"


def read_runs(stream: BufferedIOBase, name: str, warn: Warn) -> Iterator[Run]:
    runs, lacks_results = 0, True
    for draft in _Reader(warn).drafts(read_records(stream, warn)):
        if len(draft.messages) > draft.inherited:
            place = f"{name}:{draft.messages[draft.inherited].line}" if runs else name
            if run := finish(draft, f"{place} ({draft.label})" if draft.label else place, warn):
                runs += 1
                is_first_request = run.is_request and len(run.replies) == 1
                lacks_results = lacks_results and not (is_first_request or _has_calls(run))
                yield run
    if not runs:
        raise NotALog(1, "holds no reply from a model, so there is no call to replay")
    if lacks_results:
        warn(0, _NO_RESULT)


def _has_calls(run: Run) -> bool:
    return any(message["content"][-1]["type"] == "tool_use" for message in run.messages)


class _Reader:
    """Hands each record to the reader of its format."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self._session: Session | None = None
        self._is_log = False

    def drafts(self, records: Iterator[JsonValue | None]) -> Iterator[Draft]:
        try:
            for record in records:
                if record is None:
                    yield from self._close()
                    continue
                with blaming(record.line, "the record"):
                    yield from self._read(record)
                self._is_log = True
        except LogError:
            if not isinstance(self._session, BareMessages):
                yield from self._close()  # the calls before the fault were paid for
            raise
        yield from self._close()

    def _close(self) -> Iterable[Draft]:
        session, self._session = self._session, None
        return session.close() if session else ()

    def _read(self, record: JsonValue) -> Iterator[Draft]:
        session, value = self._session, record.value
        if not (session and isinstance(value, dict) and session.owns(value)):
            if whole_runs := read_document(record, self._warn):
                yield from self._close()
                yield from whole_runs
                return
            kind = self._session_for(record)
            if not (session and isinstance(session, kind)):
                yield from self._close()
                session = self._session = kind(self._warn)
        yield from session.add(record)

    def _session_for(self, record: JsonValue) -> type[Session]:
        found = json_name(record.value)
        if isinstance(record.value, dict):
            for kind in _SESSIONS:
                if kind.owns(record.value):
                    return kind
            if isinstance(self._session, _TAKE_ANY_EVENT):
                return type(self._session)
            found += f" with the keys {list(record.value)[:5]!r:.80}"
        fault = LogError if self._is_log else NotALog
        raise fault(record.line, f"expected messages, a request or an agent's log; found {found}")
