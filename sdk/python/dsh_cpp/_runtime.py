"""The runtime as a child process that speaks in lines."""

from __future__ import annotations

import asyncio
import importlib.util
import logging
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ._values import DshError, Options

log = logging.getLogger("dsh_cpp")

PATIENCE_SECONDS = 30
TAIL_LINES = 20
CHUNK_BYTES = 1 << 18


def default_binary() -> str:
    carried = importlib.util.find_spec("dsh_cpp_runtime")
    return os.path.join(os.path.dirname(carried.origin), "dsh") if carried and carried.origin else "dsh"


async def read_lines(source: asyncio.StreamReader, take: Callable[[list[bytes]], None]) -> bytes:
    """Returns what follows the last newline. Unlike readline, it has no limit, and takes many lines at each wake."""
    partial: list[bytes] = []
    while chunk := await source.read(CHUNK_BYTES):
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0], partial = b"".join([*partial, lines[0]]), []
            take(lines)
        partial.append(rest)
    return b"".join(partial)


class Runtime:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._input, self._output, self._errors = process, process.stdin, process.stdout, process.stderr
        self._tail: deque[str] = deque(maxlen=TAIL_LINES)

    @classmethod
    async def start(cls, options: Options) -> Runtime:
        merged = dict([*os.environ.items(), *options.env.items()])
        env = {name: value for name, value in merged.items() if value is not None}
        binary = options.binary or env.get("DSH_BINARY") or default_binary()
        args = ["--profile", options.profile, *(f"--patch={os.fspath(path)}" for path in options.patches)]
        pipe = asyncio.subprocess.PIPE
        try:
            # In a session of its own, a terminal's Ctrl-C cancels a run and leaves the runtime alive.
            process = await asyncio.create_subprocess_exec(
                binary, *args, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
            )
        except OSError as error:
            remedy = "Install the platform wheel, or name the program with `binary` or DSH_BINARY"
            raise DshError("RUNTIME_MISSING", f"cannot start {binary}: {error.strerror}. {remedy}") from error
        return cls(process)

    def send(self, frame: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(frame + b"\n")

    async def serve(self, receive: Callable[[list[bytes]], None]) -> DshError:
        """Hands over lines until the process has gone, and returns why it went."""
        errors = asyncio.ensure_future(read_lines(self._errors, self._note))
        fault = ""
        try:
            await read_lines(self._output, receive)
        except (ValueError, LookupError, TypeError) as error:
            fault = f" after output that is not its protocol ({error})"
            self.kill()
            await read_lines(self._output, lambda _: None)
        self._input.close()
        self._note([await errors])
        status = await self._process.wait()
        ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return DshError("RUNTIME_EXITED", "\n".join([f"dsh {ending}{fault}", *self._tail]))

    def _note(self, lines: list[bytes]) -> None:
        for line in filter(None, lines):
            self._tail.append(line[:2000].decode(errors="replace"))
            log.warning("%s", self._tail[-1])

    async def stop(self) -> None:
        self._input.close()
        try:
            await asyncio.wait_for(self._process.wait(), PATIENCE_SECONDS)
        except asyncio.TimeoutError:
            self.kill()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
