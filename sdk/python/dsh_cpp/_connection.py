"""One runtime and all that is open on it. Both clients are thin faces of this, on one event loop."""

from __future__ import annotations

import asyncio
import os
from typing import TYPE_CHECKING, Any

from ._handlers import Handlers
from ._rpc import UNNAMED_ERROR, Rpc
from ._runtime import PATIENCE_SECONDS, Runtime
from ._tools import Tool
from ._values import DshError, Json, Options, completed

if TYPE_CHECKING:
    from ._stream import AsyncStream

PROTOCOL_VERSION = 1
RUNS = ("session/run", "command/run")
OPENING = ("session/create", "session/resume", "session/fork")


def on_wire(params: Json) -> Json:
    given = {key: value for key, value in params.items() if value is not None}
    if (prompt := given.get("contentBlocks")) is not None:
        given["contentBlocks"] = [{"type": "text", "text": prompt}] if isinstance(prompt, str) else list(prompt)
    if "cwd" in given:
        given["cwd"] = os.path.abspath(given["cwd"])
    return given


class Connection:
    def __init__(self, options: Options) -> None:
        self.streams: dict[str, list[AsyncStream]] = {}  # Those that listen, by session.
        self._options = options
        self._handlers = Handlers(options)
        self._runtime: Runtime | None = None
        self.rpc = Rpc(self._send, self._handlers.answer, self._notified)
        self._starting: asyncio.Task[None] | None = None
        self._serving: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None
        self._launched = asyncio.Event()

    async def start(self) -> None:
        if not self._stopping:
            self._starting = self._starting or asyncio.create_task(self._start())
            await asyncio.shield(self._starting)

    async def close(self) -> None:
        if not self._stopping:
            self._stopping = asyncio.create_task(self._stop())
        await asyncio.shield(self._stopping)

    async def call(self, method: str, params: Json) -> Any:
        await self.start()
        params = on_wire(params)
        tools = [each if isinstance(each, Tool) else Tool(each) for each in params.get("tools", ())]
        if "tools" in params:
            params["tools"] = [tool.declaration() for tool in tools]
        if method in ("session/close", "session/delete"):
            for stream in self.streams.get(params["sessionId"], ()):
                stream.is_subscribed = False  # To unsubscribe now would open the session again.
        if method in RUNS:
            params.setdefault("runId", os.urandom(16).hex())
        try:
            reply = await self.rpc.request(method, params)
        except asyncio.CancelledError:
            if method in RUNS:
                self.rpc.post("session/cancel", {"sessionId": params["sessionId"], "runId": params["runId"]})
            raise
        if "tools" in params:
            functions = {declared["name"]: tool.function for declared, tool in zip(params["tools"], tools)}
            self._handlers.tools[reply["sessionId"]] = functions
        return completed(params["sessionId"], reply) if method in RUNS else reply

    def detail_wanted(self, session_id: str) -> str:
        details = {stream.detail for stream in self.streams.get(session_id, ())}
        return "all" if "all" in details else "messages" if details else "none"

    async def _start(self) -> None:
        options = self._options
        try:
            self._runtime = await Runtime.start(options)
            self._serving = asyncio.create_task(self._serve(self._runtime))
        finally:
            self._launched.set()
        greeting = {
            "protocolVersion": PROTOCOL_VERSION,
            "cwd": options.cwd,
            "provider": options.provider,
            "model": options.model,
            "reasoningEffort": options.reasoning_effort,
            "maxTokens": options.max_tokens,
            "approvalRequests": options.on_approval is not None,
            "capabilities": {"userQuestions": options.on_question is not None, "events": "none"},
        }
        try:
            answer = self.rpc.request("initialize", on_wire(greeting))
            await asyncio.wait([answer], timeout=PATIENCE_SECONDS)
            is_foreign = answer.cancel() or getattr(answer.exception(), "code", "") == UNNAMED_ERROR
            reply = {} if is_foreign else answer.result()
            if reply.get("protocolVersion") != PROTOCOL_VERSION:
                raise DshError("RUNTIME_MISMATCH", "the program did not answer as dsh-cpp does; is it another dsh?")
            self.rpc.max_frame_bytes = reply["capabilities"]["maxFrameBytes"]
        except BaseException:
            self._runtime.kill()
            await asyncio.wait([self._serving])
            raise

    async def _serve(self, runtime: Runtime) -> None:
        try:
            self._fail(await runtime.serve(self.rpc.receive))
        except asyncio.CancelledError:  # The event loop is ending, and nobody closed the client.
            await runtime.stop()
            raise

    async def _stop(self) -> None:
        if self._runtime:
            self.rpc.post("shutdown", {})  # A forked process may hold the input open.
        self._fail(DshError("CLOSED", "the client is closed"))
        if self._starting:
            await self._launched.wait()
        if self._runtime and self._serving:
            await self._runtime.stop()
            await self._serving
        if self._starting:
            await asyncio.gather(self._starting, return_exceptions=True)

    def _fail(self, failure: DshError) -> None:
        self.rpc.fail(failure)
        while self.streams:
            for stream in self.streams.popitem()[1]:
                stream.end(self.rpc.failure)

    def _send(self, frame: bytes) -> None:
        assert self._runtime
        self._runtime.send(frame)

    def _notified(self, method: str, params: Json, size: int) -> None:
        if method == "session.event":
            for stream in self.streams.get(params["sessionId"], ()):
                stream.offer(params["event"], size)
        elif method == "session.closed":
            self._handlers.tools.pop(params["sessionId"], None)
            for stream in self.streams.pop(params["sessionId"], ()):
                stream.end()
