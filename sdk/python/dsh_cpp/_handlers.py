"""Answers the runtime's requests with the caller's functions."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextvars
import inspect
import threading
from collections.abc import Callable
from typing import Any

from ._runtime import log
from ._tools import blocks_of
from ._values import Json, Options


async def outcome_of(function: Callable[..., object], /, *args: object, **keywords: object) -> Any:
    """A plain function gets a thread of its own: in a pool, handlers that wait for each other could fill it."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **keywords)
    outcome: concurrent.futures.Future[object] = concurrent.futures.Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*args, **keywords))
            except (StopIteration, SystemExit, KeyboardInterrupt) as error:  # These would break the event loop.
                outcome.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    value = await asyncio.wrap_future(outcome)
    return await value if inspect.isawaitable(value) else value


class Handlers:
    def __init__(self, options: Options) -> None:
        self.tools: dict[str, dict[str, Callable[..., object]]] = {}  # By session, then by name.
        self._options = options

    async def answer(self, method: str, params: Json) -> Json:
        if method == "tool/call":
            tool = self.tools[params["sessionId"]][params["name"]]
            return {"content": blocks_of(await outcome_of(tool, **params["arguments"]))}
        try:
            return await self._ask_person(method, params)
        except Exception:
            log.exception("the handler of %s failed", method)
            raise

    async def _ask_person(self, method: str, params: Json) -> Json:
        if method == "approval/request" and self._options.on_approval:
            verdict = await outcome_of(self._options.on_approval, params)
            if verdict in ("session", "project"):
                return {"outcome": "allowed-once", "remember": verdict}
            return {"outcome": "allowed-once" if verdict is True else "rejected"}
        if method == "user-question/ask" and self._options.on_question:
            answers = await outcome_of(self._options.on_question, params["questions"], params["sessionId"])
            return {"cancelled": True} if answers is None else {"answers": list(answers)}
        raise NotImplementedError(method)
