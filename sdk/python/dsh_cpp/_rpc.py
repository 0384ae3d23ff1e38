"""JSON-RPC in both directions. Receiving never waits, so no slow handler or consumer can hold up a reply."""

from __future__ import annotations

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ._values import DshError, Json

MAX_DEPTH = 128
MAX_ERROR_LENGTH = 10_000
UNNAMED_ERROR = "RPC_ERROR"  # dsh-cpp names all of its own.

encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, (dict, list, tuple)):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(is_deeper(member, levels - 1) for member in members)


class Rpc:
    def __init__(
        self,
        send: Callable[[bytes], None],
        answer: Callable[[str, Json], Awaitable[Json]],
        notified: Callable[[str, Json, int], None],
    ) -> None:
        self.max_frame_bytes = 1 << 20  # Until the runtime has said.
        self.failure: DshError | None = None
        self._send, self._answer, self._notified = send, answer, notified
        self._ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[str, asyncio.Task[None]] = {}

    def request(self, method: str, params: Json) -> asyncio.Future[Any]:
        """Sends at once, so requests keep their order."""
        if self.failure:
            raise DshError(self.failure.code, self.failure.message)
        number = next(self._ids)
        self._write({"id": number, "method": method, "params": params})
        reply = self._pending[number] = asyncio.get_running_loop().create_future()
        return reply

    def post(self, method: str, params: Json) -> None:
        """A request whose outcome does not matter."""
        if not self.failure:
            self.request(method, params).cancel()

    def receive(self, lines: list[bytes]) -> None:
        # As one array, a burst of events parses much faster.
        for line, frame in zip(lines, json.loads(b"[%b]" % b",".join(lines))):
            self._accept(frame, len(line))

    def fail(self, failure: DshError) -> None:
        self.failure = self.failure or failure
        while self._pending:
            if not (reply := self._pending.popitem()[1]).done():
                reply.set_exception(DshError(failure.code, failure.message))
        for task in self._answering.values():
            task.cancel()

    def _write(self, frame: Json) -> None:
        # The runtime could not say which request such a frame was, so its sender would wait for ever.
        if is_deeper(frame, MAX_DEPTH):
            raise DshError("TOO_LARGE", f"the message is nested more than {MAX_DEPTH} deep")
        data = encode({"jsonrpc": "2.0", **frame}).encode(errors="backslashreplace")
        if len(data) > self.max_frame_bytes:
            raise DshError("TOO_LARGE", f"the message has {len(data)} bytes, and the limit is {self.max_frame_bytes}")
        self._send(data)

    def _accept(self, frame: Json, size: int) -> None:
        if "method" not in frame:
            self._settle(frame)
        elif "id" in frame and not self.failure:
            key = frame["params"]["requestId"]
            task = self._answering[key] = asyncio.create_task(self._reply(frame))
            task.add_done_callback(lambda _: self._answering.pop(key))
        elif not frame["method"].endswith(".cancelled"):
            self._notified(frame["method"], frame["params"], size)
        elif unwanted := self._answering.get(frame["params"]["requestId"]):
            unwanted.cancel()

    def _settle(self, frame: Json) -> None:
        reply = self._pending.pop(frame["id"], None)
        if reply is None or reply.done():
            return
        if error := frame.get("error"):
            reply.set_exception(DshError((error.get("data") or {}).get("code", UNNAMED_ERROR), error["message"]))
        else:
            reply.set_result(frame["result"])

    async def _reply(self, frame: Json) -> None:
        try:
            self._write({"id": frame["id"], "result": await self._answer(frame["method"], frame["params"])})
        except (Exception, asyncio.CancelledError) as error:
            # A handler can also be cancelled by something of its own, while the runtime still waits.
            message = f"{type(error).__name__}: {error}"[:MAX_ERROR_LENGTH]
            self._write({"id": frame["id"], "error": {"code": -32603, "message": message}})
