"""The boundary between our middleware and LangChain: a run never fails because of us."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.caches import BaseCache
from langchain_core.globals import get_llm_cache
from langchain_core.messages import AIMessage
from langgraph.types import TracePolicy, omit_payload

from tokenthrift.hints import Hint, render_hints
from tokenthrift.log import logger
from tokenthrift.record import with_record
from tokenthrift.stats import Stats

Args = ParamSpec("Args")
Result = TypeVar("Result")
Request = ModelRequest[Any]
Response = ModelResponse[Any]


class Decision(NamedTuple):
    request: Request  # what to send
    record: dict[str, Any]  # what to record on the reply
    notes: Any = None  # what the middleware wants back in `observe` and `recover`


def received_messages(request: Request) -> list[Any]:
    """The history as it reached us, so that what outer middleware has masked stays masked.

    Notes that it has added after the latest results are left out: they start no user turn.
    """
    messages, saved = request.messages, request.state.get("messages")
    end = len(messages)
    if saved and saved[-1].type != "human":
        while end and messages[end - 1].type == "human":
            end -= 1
    return list(messages[:end] or messages)


def uses_llm_cache(request: Request) -> bool:
    """LangChain's LLM cache is keyed by the messages with their records, which must then repeat."""
    cache = getattr(request.model, "cache", None)
    return isinstance(cache, BaseCache) or (cache is not False and get_llm_cache() is not None)


def changed(request: Request, **fields: Any) -> Request:
    """As `request.override`, which takes as long as all the rest of a call's work."""
    copy = object.__new__(type(request))
    copy.__dict__.update(request.__dict__, **fields)
    return copy


def with_hints(decision: Decision, new: Sequence[Hint] = ()) -> Decision:
    """Renders the recorded hints, and sends and records the `new` ones."""
    request, record, notes = decision
    if new:
        record = {**record, "hints": [hint._asdict() for hint in new]}
    return Decision(changed(request, messages=render_hints(request.messages, new)), record, notes)


class RequestMiddleware(AgentMiddleware[Any, Any]):
    """Changes the request, never the saved history, and adds no graph node."""

    trace_policy = TracePolicy(process_inputs=omit_payload)
    stats: Stats

    def decide(self, request: Request) -> Decision:
        raise NotImplementedError

    def may_block(self, request: Request) -> bool:
        """Whether `decide` may wait on I/O, and so must stay off the event loop."""
        return False

    def observe(self, decision: Decision, reply: AIMessage) -> None:
        """Sees the reply, with its record. It must not block."""

    def recover(self, decision: Decision, error: Exception) -> Decision | None:
        """What to send, once, in place of a request that failed; None to let the error through."""
        return None

    def guarded(
        self, step: Callable[Args, Result], *args: Args.args, **kwargs: Args.kwargs
    ) -> Result | None:
        """Runs a step of ours. If it fails, that is logged and counted, and gives None."""
        try:
            return step(*args, **kwargs)
        except Exception:  # noqa: BLE001 (this is the one boundary)
            logger().exception("%s skipped a step after an internal error", self.name)
            self.stats.add(errors=1)
            return None

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        decision = self.guarded(self.decide, request)
        if decision is None:
            return handler(request)
        try:
            response = handler(decision.request)
        except Exception as error:
            if (decision := self.guarded(self.recover, decision, error)) is None:
                raise
            response = handler(decision.request)
        return self.guarded(self._finish, decision, response) or response

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        if self.guarded(self.may_block, request):
            decision = await asyncio.to_thread(lambda: self.guarded(self.decide, request))
        else:
            decision = self.guarded(self.decide, request)
        if decision is None:
            return await handler(request)
        try:
            response = await handler(decision.request)
        except Exception as error:
            if (decision := self.guarded(self.recover, decision, error)) is None:
                raise
            response = await handler(decision.request)
        return self.guarded(self._finish, decision, response) or response

    def _finish(self, decision: Decision, response: Response) -> Response:
        if not isinstance(response, ModelResponse) or not response.result:
            return response
        reply, *rest = response.result
        if not isinstance(reply, AIMessage):
            return response
        if decision.record:
            reply = with_record(reply, decision.record)
            response = ModelResponse([reply, *rest], response.structured_response)
        self.guarded(self.observe, decision, reply)
        return response
