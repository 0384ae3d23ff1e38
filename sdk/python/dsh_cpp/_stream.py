"""A session's events, at the consumer's pace. What does not fit the buffer is read later from the session's log."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator

from . import types
from ._connection import Connection
from ._values import Detail, DshError, Json, Result

BUFFER_BYTES = 1 << 20
PAGE_EVENTS = 5000
STREAMED = ("assistant/chunk", "tool/output")


class AsyncStream:
    """Use it with `async with`, which subscribes, and on leaving cancels a run that has not ended."""

    def __init__(
        self, connection: Connection, session_id: str, detail: Detail, from_seq: int | None, run: Json | None
    ) -> None:
        self.detail, self.is_subscribed = detail, False
        self._connection, self._session_id, self._from_seq, self._run_params = connection, session_id, from_seq, run
        self._run: asyncio.Task[Result] | None = None
        self._buffer: list[types.Event] = []
        self._buffered_bytes = 0
        self._next = 0  # The first event that has not been in the buffer.
        self._head = 0  # One past the last that is known to exist.
        self._is_behind = True
        self._has_begun = self._has_ended = False
        self._failure: DshError | None = None
        self._changed = asyncio.Event()
        self.taken: deque[types.Event] = deque()  # Out of the buffer, and not yet seen by the consumer.

    @property
    def result(self) -> Result:
        """The run's result, once the iteration has ended."""
        if not self._run or not self._run.done() or self._run.cancelled():
            raise RuntimeError("there is a result only after a run's stream has been read to its end")
        return self._run.result()

    async def __aenter__(self) -> AsyncStream:
        await self.begin()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def __aiter__(self) -> AsyncIterator[types.Event]:
        async with self:
            while self.taken or await self.take():
                yield self.taken.popleft()

    async def begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        connection, of_session = self._connection, {"sessionId": self._session_id}
        await connection.start()
        connection.streams.setdefault(self._session_id, []).append(self)
        self.is_subscribed = True
        try:
            method = "session/create" if self._run_params else "session/resume"
            state = await connection.call(method, {**of_session, "events": connection.detail_wanted(self._session_id)})
        except BaseException:
            self._stop_listening()
            raise
        self._next = state["nextSeq"] if self._from_seq is None else self._from_seq
        self._head = max(self._head, state["nextSeq"])
        self._is_behind = self._next < self._head
        if self._run_params:
            self._run = asyncio.create_task(connection.call("session/run", {**of_session, **self._run_params}))
            self._run.add_done_callback(lambda _: self._stop_listening())

    async def take(self) -> bool:
        """Waits for events, and moves them to `taken`. False at the end."""
        while not self._buffer:
            if self._is_behind:
                await self._read_log()
            elif self._has_ended:
                if self._run and not self._run.cancelled():
                    await self._run
                elif self._failure:
                    raise self._failure
                return False
            else:
                self._changed.clear()
                await self._changed.wait()
        self.taken.extend(self._buffer)
        self._buffer, self._buffered_bytes = [], 0
        return True

    async def close(self) -> None:
        self._stop_listening()
        self._buffer, self._is_behind = [], False
        self.taken.clear()
        if self._run:
            self._run.cancel()
            await asyncio.gather(self._run, return_exceptions=True)

    def offer(self, event: types.Event, size: int) -> None:
        if event["seq"] < self._next or (self.detail == "messages" and event["type"] in STREAMED):
            return
        self._head = event["seq"] + 1
        if self._is_behind or self._buffered_bytes > BUFFER_BYTES:
            self._is_behind = True
            return
        self._buffer.append(event)
        self._buffered_bytes += size
        self._next = self._head
        self._changed.set()

    def end(self, failure: DshError | None = None) -> None:
        self._has_ended, self._failure = True, self._failure or failure
        self._changed.set()

    async def _read_log(self) -> None:
        before = self._head
        wanted = {"fromSeq": self._next, "beforeSeq": before, "limit": PAGE_EVENTS, "events": self.detail}
        page = await self._connection.call("session/history", {"sessionId": self._session_id, **wanted})
        if self._is_behind:
            self._buffer = page["events"]
            self._next = self._buffer[-1]["seq"] + 1 if page["hasMore"] else before
            self._is_behind = self._next < self._head

    def _stop_listening(self) -> None:
        self.end()
        connection, session_id = self._connection, self._session_id
        if self not in (listening := connection.streams.get(session_id, [])):
            return
        listening.remove(self)
        if not listening:
            del connection.streams[session_id]
        if self.is_subscribed:
            wanted = connection.detail_wanted(session_id)
            connection.rpc.post("session/subscribe", {"sessionId": session_id, "events": wanted})
