"""What callers give and get."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Union

from . import types

Json = dict[str, Any]
Prompt = Union[str, Sequence[types.InputBlock]]
StrPath = Union[str, "os.PathLike[str]"]
Detail = Literal["all", "messages"]
OutputSchema = Union[Json, type]
Verdict = Union[bool, Literal["session", "project"]]
Answers = Union[Sequence[types.Answer], None]


@dataclass(kw_only=True, repr=False, eq=False)
class Options:
    """How to start the runtime, and the defaults of its sessions."""

    cwd: StrPath | None = None
    provider: str | None = None
    model: str | None = None
    reasoning_effort: types.Effort | None = None
    max_tokens: int | None = None
    # True approves; "session" and "project" also take that offer. Anything else, or no handler, denies.
    on_approval: Callable[[types.ApprovalRequestParams], Verdict | Awaitable[Verdict]] | None = None
    # None declines to answer.
    on_question: Callable[[list[types.Question], str], Answers | Awaitable[Answers]] | None = None
    binary: StrPath | None = None
    profile: str = "sdk"
    patches: Sequence[StrPath] = ()
    # Added to this process's environment. None removes a variable.
    env: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    session_id: str
    final_response: str
    finish_reason: types.FinishReason
    # The value that matches `output_schema`, if there was one.
    output: Any
    steps: int
    usage: types.Usage


class DshError(Exception):
    """`code` is the stable name of the failure, such as SESSION_LOCKED."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class RunError(DshError):
    """A run that did not complete. `result` has what it produced."""

    def __init__(self, code: str, message: str, result: Result) -> None:
        super().__init__(code, message)
        self.args, self.result = (code, message, result), result


def completed(session_id: str, reply: types.RunResult) -> Result:
    reason = reply["finishReason"]
    result = Result(session_id, reply["finalResponse"], reason, reply.get("output"), reply["steps"], reply["usage"])
    if reason == "completed":
        return result
    error = reply.get("error") or {"code": reason.upper().replace("-", "_"), "message": f"the run ended as {reason}"}
    raise RunError(error["code"], error["message"], result)


def text_delta(event: types.Event) -> str:
    """What this event adds to the model's text. For most events, nothing."""
    if event["type"] != "assistant/chunk":
        return ""
    chunk = event["data"]["chunk"]
    return chunk["text"] if chunk["type"] == "text-delta" else ""
