"""Runs a model call through a pipeline. It changes the request, never the saved history."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from langchain.agents.middleware import AgentMiddleware, ModelResponse
from langchain_core.messages import AIMessage
from langgraph.types import TracePolicy, omit_payload

from tokenthrift.core.call import Call
from tokenthrift.core.pipeline import Pipeline
from tokenthrift.core.record import Record
from tokenthrift.formats.langchain import RECORD_KEY
from tokenthrift.formats.langchain_request import MODEL_REQUESTS, Request

Response = ModelResponse[Any]


class Started(NamedTuple):
    call: Call[Request]
    on_reply: Callable[[Record, AIMessage], None] | None = None  # it must not block


class PipelineMiddleware(AgentMiddleware[Any, Any]):
    """It uses wrap hooks, and so adds no graph node."""

    trace_policy = TracePolicy(process_inputs=omit_payload)
    _pipeline: Pipeline

    def _start(self, request: Request) -> Started:
        raise NotImplementedError

    def _may_block(self, request: Request) -> bool:
        """Whether deciding may wait on I/O, and so must stay off the event loop."""
        return False

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        started = self._start(request)
        while True:
            try:
                response = handler(started.call.request)
            except Exception as error:
                if not started.call.retry(error):
                    raise
            else:
                return self._pipeline.boundary.guarded(self._finish, started, response) or response

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        blocks = self._pipeline.boundary.guarded(self._may_block, request)
        started = await asyncio.to_thread(self._start, request) if blocks else self._start(request)
        while True:
            try:
                response = await handler(started.call.request)
            except Exception as error:
                if not await asyncio.to_thread(started.call.retry, error):
                    raise
            else:
                return self._pipeline.boundary.guarded(self._finish, started, response) or response

    def _finish(self, started: Started, response: Response) -> Response:
        if not isinstance(response, ModelResponse) or not response.result:
            return response
        reply, *rest = response.result
        if not isinstance(reply, AIMessage):
            return response
        started.call.finish(MODEL_REQUESTS.usage(reply))
        if started.on_reply:
            self._pipeline.boundary.guarded(started.on_reply, started.call.record, reply)
        record = started.call.record.over(reply.response_metadata.get(RECORD_KEY))
        metadata = {**reply.response_metadata, RECORD_KEY: record}
        reply = reply.model_copy(update={"response_metadata": metadata})
        return ModelResponse([reply, *rest], response.structured_response)
