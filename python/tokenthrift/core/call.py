"""One model call, from its prepared request to its reply."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple

from tokenthrift.core.boundary import Boundary
from tokenthrift.core.format import Format, Refusal, Request
from tokenthrift.core.log import logger
from tokenthrift.core.patch import Patch
from tokenthrift.core.policy import Decision
from tokenthrift.core.record import Record
from tokenthrift.core.records import RecordStore
from tokenthrift.core.saving import Saving
from tokenthrift.core.usage import Usage

_RECOVERING = {
    "thinking": "The provider refused the earlier thinking, as something changed the history or "
    "the tools. It is left out from here on, and the request is sent again.",
    "markers": "The provider refused the cache markers, as something after us adds more. Ours is "
    "left out from here on, and the request is sent again.",
    "too long": "The provider refused the request as too long. A shorter one is sent, and this "
    "conversation keeps to that limit from here on.",
}


class Prepared(NamedTuple, Generic[Request]):
    request: Request
    decision: Decision
    record_keys: Sequence[str] = ()  # under which a store is to keep its record


class Call(Generic[Request]):
    """Send `request`. If that fails, send it again while `retry` is true. Then call `finish`."""

    __slots__ = ("_boundary", "_format", "_prepare", "_prepared", "_records", "_refusals")

    def __init__(
        self,
        format: Format[Request],
        prepare: Callable[[Sequence[Refusal]], Prepared[Request]],
        boundary: Boundary,
        records: RecordStore | None,
    ) -> None:
        self._format, self._prepare = format, prepare
        self._boundary, self._records = boundary, records
        self._refusals: list[Refusal] = []
        self._prepared = prepare(())
        self._save()

    @property
    def request(self) -> Request:
        return self._prepared.request

    @property
    def record(self) -> Record:
        return self._prepared.decision.record

    @property
    def saving(self) -> Saving | None:
        """Known after `finish`, if the reply had usage."""
        return self._prepared.decision.saving

    def retry(self, error: object) -> bool:
        """Whether `request` has been changed to avoid the error, as it is once for each cause."""
        return bool(self._boundary.guarded(self._retry, error))

    def finish(self, usage: Usage | None = None) -> None:
        for observe in self._prepared.decision.on_reply:
            self._boundary.guarded(observe, self._prepared.decision, usage)
        if usage and self._records:
            self.record.usage = usage
            self._save()

    def _save(self) -> None:
        if self._records:
            for key in self._prepared.record_keys:
                self._boundary.guarded(self._records.put, key, self.record)

    def _retry(self, error: object) -> bool:
        format, causes = self._format, {tried.cause for tried in self._refusals}
        refusal = format.refusal(error)
        if refusal is None or refusal.cause in causes:
            return False
        self._refusals.append(refusal)
        prepared = self._prepared if refusal.cause == "thinking" else self._prepare(self._refusals)
        request, record = prepared.request, prepared.decision.record
        if "thinking" in (refusal.cause, *causes):
            # This needs no policy, so it works after an internal error too.
            request = format.write(request, Patch(unthought=range(len(format.messages(request)))))
        if request == self.request:
            return False
        if "thinking" in (refusal.cause, *causes):
            prompt = self._boundary.guarded(format.read, request)
            record.recovered, record.after = prompt.model if prompt else "", None
        logger.warning(_RECOVERING[refusal.cause])
        self._prepared = prepared._replace(request=request)
        self._save()
        return True
