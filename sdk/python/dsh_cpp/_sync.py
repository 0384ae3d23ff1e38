"""The blocking client: the asyncio one, on a thread of its own. Any thread may call it."""

from __future__ import annotations

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from . import types
from ._async import AsyncClient, AsyncSession, run_params
from ._methods import ClientMethods, SessionMethods
from ._stream import AsyncStream
from ._tools import ToolLike
from ._values import Detail, DshError, Json, Options, OutputSchema, Prompt, Result

T = TypeVar("T")


class Background:
    """An AsyncClient with its event loop."""

    def __init__(self, client: AsyncClient) -> None:
        self.client = client
        self._loop = asyncio.new_event_loop()
        self._lock = threading.RLock()  # Nothing may be queued on the loop after its last task.
        self._is_closing = False
        self._thread = threading.Thread(target=self._serve, name="dsh-cpp", daemon=True)
        self._thread.start()

    def wait(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if threading.current_thread() is self._thread:
            raise RuntimeError("an async handler cannot call the blocking client; make it a plain function")
        started: list[asyncio.Task[T]] = []
        finished: SimpleQueue[asyncio.Task[T]] = SimpleQueue()

        def begin() -> None:
            started.append(self._loop.create_task(work()))
            started[0].add_done_callback(finished.put)

        try:
            task = finished.get() if self._submit(begin) else None
        except BaseException:  # Ctrl-C.
            self._submit(lambda: started and started[0].cancel())
            raise
        if task is None or task.cancelled():
            raise DshError("CLOSED", "the client is closed")
        return task.result()

    def close(self) -> None:
        with self._lock:
            self._submit(self._loop.stop)
            self._is_closing = True
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _submit(self, callback: Callable[[], object]) -> bool:
        with self._lock:
            # A forked process has no such thread.
            if self._is_closing or not self._thread.is_alive():
                return False
            self._loop.call_soon_threadsafe(callback)
            return True

    def _serve(self) -> None:
        self._loop.run_forever()
        self._loop.run_until_complete(self.client.close())
        if left := asyncio.all_tasks(self._loop):
            for task in left:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(left))
        self._loop.close()


class Client(Options, ClientMethods):
    """One runtime, for any number of sessions. It starts with `with` or the first call."""

    _made: Background | None = None
    _making = threading.Lock()

    @property
    def _background(self) -> Background:
        with self._making:
            if not self._made:
                self._made = Background(AsyncClient(**{each.name: getattr(self, each.name) for each in fields(self)}))
                weakref.finalize(self, self._made.close)
            return self._made

    def __enter__(self) -> Client:
        try:
            self._background.wait(self._background.client.__aenter__)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends every turn, and returns when the runtime has exited."""
        self._background.close()

    def call(self, method: str, params: Json | None = None) -> Any:
        """Any method by its name, such as one that a plugin adds."""
        return self._background.wait(partial(self._background.client.call, method, params))

    def session(self, session_id: str) -> Session:
        """The session with this id. Nothing is opened yet, and the first prompt makes it if it is new."""
        return Session(self, session_id)

    def run(
        self,
        prompt: Prompt,
        *,
        tools: Sequence[ToolLike] | None = None,
        output_schema: OutputSchema | None = None,
        limits: types.Limits | None = None,
        on_event: Callable[[types.Event], object] | None = None,
    ) -> Result:
        """Runs one task in a new session, and closes that."""
        with self.create_session(tools=tools) as session:
            return session.run(prompt, output_schema=output_schema, limits=limits, on_event=on_event)

    def _invoke(self, method: str, params: Json) -> Any:
        reply = self._background.wait(partial(self._background.client._invoke, method, params))
        return self.session(reply.id) if isinstance(reply, AsyncSession) else reply


class Session(SessionMethods):
    def __init__(self, client: Client, session_id: str) -> None:
        self.id, self._client = session_id, client
        self._inner = client._background.client.session(session_id)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, failing: object, *_: object) -> None:
        with suppress(*[DshError] if failing else []):
            self.close()

    def run(
        self,
        prompt: Prompt,
        *,
        output_schema: OutputSchema | None = None,
        limits: types.Limits | None = None,
        on_event: Callable[[types.Event], object] | None = None,
    ) -> Result:
        """Runs a turn, and raises RunError unless it completes. Ctrl-C cancels the turn."""
        if on_event is None:
            result: Result = self._invoke("session/run", run_params(prompt, output_schema, limits))
            return result
        with self.stream(prompt, output_schema=output_schema, limits=limits) as stream:
            for event in stream:
                on_event(event)
        return stream.result

    def stream(
        self,
        prompt: Prompt,
        *,
        output_schema: OutputSchema | None = None,
        limits: types.Limits | None = None,
        events: Detail = "all",
    ) -> Stream:
        """As `run`, with the session's events until the run ends."""
        return Stream(
            self._client, self._inner.stream(prompt, output_schema=output_schema, limits=limits, events=events)
        )

    def events(self, *, from_seq: int | None = None, events: Detail = "all") -> Stream:
        """The session's events from a number on, or from now, until it closes."""
        return Stream(self._client, self._inner.events(from_seq=from_seq, events=events))

    def _invoke(self, method: str, params: Json) -> Any:
        return self._client._invoke(method, {"sessionId": self.id, **params})


class Stream:
    """Use it with `with`, which subscribes, and on leaving cancels a run that has not ended."""

    def __init__(self, client: Client, inner: AsyncStream) -> None:
        self._client, self._inner = client, inner

    @property
    def result(self) -> Result:
        """The run's result, once the iteration has ended."""
        return self._inner.result

    def __enter__(self) -> Stream:
        try:
            self._client._background.wait(self._inner.begin)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[types.Event]:
        taken = self._inner.taken
        with self:
            while len(taken) > 0 or self._client._background.wait(self._inner.take):
                yield taken.popleft()

    def close(self) -> None:
        with suppress(DshError):
            self._client._background.wait(self._inner.close)
