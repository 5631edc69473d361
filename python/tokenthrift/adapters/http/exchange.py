"""One model call over HTTP, as the pipeline would have it. The caller does the sending."""

from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

from tokenthrift.adapters.http import bodies
from tokenthrift.adapters.http.books import Books
from tokenthrift.adapters.http.replies import Reply
from tokenthrift.adapters.http.routes import Headers, Route
from tokenthrift.adapters.http.totals import Totals
from tokenthrift.compression.policy import Compression
from tokenthrift.compression.stats import TokenSavingStats
from tokenthrift.core.memo import MEMO_BYTES
from tokenthrift.core.options import HttpOptions
from tokenthrift.core.pipeline import Pipeline
from tokenthrift.core.policy import Policy
from tokenthrift.core.saving import Saving
from tokenthrift.core.usage import Usage
from tokenthrift.formats.anthropic import ANTHROPIC


class Exchange:
    """Send `body`, after `edit_headers`, and feed what comes back to a `Reply`.

    Once that can be no refusal, send again if `retry` is true. Otherwise `finish` before passing on
    the reply's end, since the next call may follow at once. `retry` and `finish` may block.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        books: Books,
        route: Route,
        caller: str,
        headers: Headers,
        body: bytes,
        request: dict[str, Any],
    ) -> None:
        self.body = self._original = body
        # The format reads the keywords of the SDK, which has this header among them.
        betas = (
            route.format is ANTHROPIC and "betas" not in request and headers.get("anthropic-beta")
        )
        self._given = request | {"betas": betas.split(",")} if betas else request
        self._has_added_betas = bool(betas)
        self._route, self._books, self._guarded = route, books, pipeline.boundary.guarded
        self._is_finished = route.is_count
        self._call = pipeline.prepare(
            route.format, self._given, caller=caller, is_trial=route.is_count
        )
        self._guarded(self._write)

    def edit_headers(self, headers: MutableMapping[str, str]) -> None:
        if accepted := headers.get("accept-encoding"):
            headers["accept-encoding"] = bodies.readable_encodings(accepted)
        if self.body is not self._original:
            headers.pop("content-encoding", None)

    def retry(self, reply: Reply) -> bool:
        return bool(reply.error and self._call.retry(reply.error) and self._guarded(self._write))

    def is_due(self, reply: Reply) -> bool:
        """Whether `finish` has anything to do."""
        return reply.is_accepted and not self._is_finished

    def finish(self, reply: Reply) -> None:
        if self.is_due(reply):
            self._is_finished = True
            self._guarded(self._finish, reply)

    def _write(self) -> bool:
        self.body = self._original
        if self._call.request != self._given:
            sent = dict(self._call.request)
            if self._has_added_betas:
                del sent["betas"]
            with suppress(ValueError):
                self.body = bodies.written_body(sent)
        self._books.save()
        return True

    def _finish(self, reply: Reply) -> None:
        reported = self._route.format.usage({"usage": reply.usage})
        self._call.finish(reported)
        usage, saving = reported or Usage(), self._call.saving or Saving(dollars=0)
        totals = Totals(
            calls=1,
            input_tokens=usage.input,
            cache_read_tokens=usage.cache_read,
            output_tokens=usage.output,
            estimated_tokens_saved=saving.tokens,
            estimated_dollars_saved=saving.dollars or 0,
            unpriced_calls=int(saving.dollars is None),
            results_asked_again=saving.asked_again,
        )
        self._books.count(str(self._given.get("model") or ""), totals)
        self._books.save()


class Exchanges:
    """Serves any number of callers and conversations, also at once."""

    def __init__(
        self,
        options: HttpOptions,
        *,
        memo_bytes: int = MEMO_BYTES,
        most_bytes: int = bodies.MAX_BODY_BYTES,
    ) -> None:
        self.stats = TokenSavingStats()
        self.books = Books(options.store)
        self.most_bytes = most_bytes
        self._calls = _pipeline(options, self.stats, self.books, memo_bytes)
        # A token count follows the calls' records, but leaves their memo and stats alone.
        self._counts = _pipeline(options, TokenSavingStats(), self.books, memo_bytes // 8)

    def begin(self, route: Route, caller: str, headers: Headers, body: bytes) -> Exchange | None:
        """None if the request is to go as it came. It may block, and may raise `TooLarge`."""
        request = bodies.parsed_body(body, headers.get("content-encoding", ""), self.most_bytes)
        history = request.get(route.format.messages_key) if isinstance(request, dict) else None
        if not (history and isinstance(history, list)):
            return None
        pipeline = self._counts if route.is_count else self._calls
        return Exchange(pipeline, self.books, route, caller, headers, body, request)


def _pipeline(
    options: HttpOptions, stats: TokenSavingStats, books: Books, memo_bytes: int
) -> Pipeline:
    policies: list[Policy[Any]] = [Compression(options, stats)]
    if options.enable_early_exit:
        from tokenthrift.monitors.early_exit import EarlyExit

        policies.append(EarlyExit(options, stats))
    pipeline = Pipeline(
        policies, stats, records=books, is_tool_output=options.is_tool_output, memo_bytes=memo_bytes
    )
    pipeline.boundary.quotes_errors = False
    return pipeline
