"""Run the dsh-cpp coding agent from Python."""

from . import types
from ._async import AsyncClient, AsyncSession
from ._stream import AsyncStream
from ._sync import Client, Session, Stream
from ._tools import Content, Tool
from ._values import DshError, Result, RunError, text_delta

__all__ = [
    "AsyncClient",
    "AsyncSession",
    "AsyncStream",
    "Client",
    "Content",
    "DshError",
    "Result",
    "RunError",
    "Session",
    "Stream",
    "Tool",
    "text_delta",
    "types",
]
