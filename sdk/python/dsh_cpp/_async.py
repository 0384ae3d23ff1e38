"""The client for asyncio."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from . import types
from ._connection import OPENING, Connection
from ._methods import AsyncClientMethods, AsyncSessionMethods
from ._stream import AsyncStream
from ._tools import ToolLike, schema_of
from ._values import Detail, DshError, Json, Options, OutputSchema, Prompt, Result


def run_params(prompt: Prompt, output_schema: OutputSchema | None, limits: types.Limits | None) -> Json:
    schema = output_schema if output_schema is None or isinstance(output_schema, dict) else schema_of(output_schema)
    return {"contentBlocks": prompt, "outputSchema": schema, "limits": limits}


class AsyncClient(Options, AsyncClientMethods):
    """One runtime, for any number of sessions. It starts with `async with` or the first call."""

    _made: Connection | None = None

    @property
    def _connection(self) -> Connection:
        self._made = self._made or Connection(self)
        return self._made

    async def __aenter__(self) -> AsyncClient:
        try:
            await self._connection.start()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends every turn, and returns when the runtime has exited."""
        await self._connection.close()

    async def call(self, method: str, params: Json | None = None) -> Any:
        """Any method by its name, such as one that a plugin adds."""
        await self._connection.start()
        return await self._connection.rpc.request(method, params or {})

    def session(self, session_id: str) -> AsyncSession:
        """The session with this id. Nothing is opened yet, and the first prompt makes it if it is new."""
        return AsyncSession(self, session_id)

    async def run(
        self,
        prompt: Prompt,
        *,
        tools: Sequence[ToolLike] | None = None,
        output_schema: OutputSchema | None = None,
        limits: types.Limits | None = None,
        on_event: Callable[[types.Event], object] | None = None,
    ) -> Result:
        """Runs one task in a new session, and closes that."""
        async with await self.create_session(tools=tools) as session:
            return await session.run(prompt, output_schema=output_schema, limits=limits, on_event=on_event)

    async def _invoke(self, method: str, params: Json) -> Any:
        reply = await self._connection.call(method, params)
        return self.session(reply["sessionId"]) if method in OPENING else reply


class AsyncSession(AsyncSessionMethods):
    def __init__(self, client: AsyncClient, session_id: str) -> None:
        self.id, self._client = session_id, client

    async def __aenter__(self) -> AsyncSession:
        return self

    async def __aexit__(self, failing: object, *_: object) -> None:
        with suppress(*[DshError] if failing else []):
            await self.close()

    async def run(
        self,
        prompt: Prompt,
        *,
        output_schema: OutputSchema | None = None,
        limits: types.Limits | None = None,
        on_event: Callable[[types.Event], object] | None = None,
    ) -> Result:
        """Runs a turn, and raises RunError unless it completes. Cancelling the task cancels the turn."""
        if on_event is None:
            result: Result = await self._invoke("session/run", run_params(prompt, output_schema, limits))
            return result
        async with self.stream(prompt, output_schema=output_schema, limits=limits) as stream:
            async for event in stream:
                if (pending := on_event(event)) is not None and inspect.isawaitable(pending):
                    await pending
        return stream.result

    def stream(
        self,
        prompt: Prompt,
        *,
        output_schema: OutputSchema | None = None,
        limits: types.Limits | None = None,
        events: Detail = "all",
    ) -> AsyncStream:
        """As `run`, with the session's events until the run ends."""
        return AsyncStream(self._client._connection, self.id, events, None, run_params(prompt, output_schema, limits))

    def events(self, *, from_seq: int | None = None, events: Detail = "all") -> AsyncStream:
        """The session's events from a number on, or from now, until it closes."""
        return AsyncStream(self._client._connection, self.id, events, from_seq, None)

    async def _invoke(self, method: str, params: Json) -> Any:
        return await self._client._invoke(method, {"sessionId": self.id, **params})
