"""Usage: first_calls.py ORIGINALS RECORD PROGRAM [ARGUMENT]...

Runs a program that has a breakpoint at the start of each function, on x86-64. Each one that is reached, in the program
or a descendant, is appended to RECORD as `FILE OFFSET`, and replaced by the byte in the file of that name in ORIGINALS.
"""

from __future__ import annotations

import ctypes
import os
import signal
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

TRACEME, PEEKUSER, POKEUSER, CONT, SETOPTIONS = 0, 3, 6, 7, 0x4200
FOLLOW_ALL_AND_KILL_ON_EXIT = 0x2 | 0x4 | 0x8 | 0x10 | 0x100000
WAIT_FOR_THREADS_TOO = 0x40000000
RIP = 16 * 8

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long


@cache
def content(path: Path) -> bytes:
    return path.read_bytes()


def step_back(thread: int, originals: Path) -> str:
    address = ptrace(PEEKUSER, thread, RIP, 0) - 1
    for mapping in Path(f"/proc/{thread}/maps").read_text().splitlines():
        span, _, start_in_file, *_, path = mapping.split()
        start, end = (int(bound, 16) for bound in span.split("-"))
        if start <= address < end:
            name, offset = Path(path).name, address - start + int(start_in_file, 16)
            with open(f"/proc/{thread}/mem", "wb", buffering=0) as memory:
                os.pwrite(memory.fileno(), content(originals / name)[offset : offset + 1], address)
            ptrace(POKEUSER, thread, RIP, address)
            return f"{name} {offset}\n"
    raise ProcessLookupError(thread)


def main() -> int:
    originals, record, *command = sys.argv[1:]
    if (program := os.fork()) == 0:
        ptrace(TRACEME, 0, 0, 0)
        os.execv(command[0], command)
    os.waitpid(program, 0)
    ptrace(SETOPTIONS, program, 0, FOLLOW_ALL_AND_KILL_ON_EXIT)
    ptrace(CONT, program, 0, 0)
    with open(record, "a", buffering=1) as calls:
        while True:
            thread, status = os.waitpid(-1, WAIT_FOR_THREADS_TOO)
            if not os.WIFSTOPPED(status):
                if thread == program:
                    return os.waitstatus_to_exitcode(status)
                continue
            sign, is_event = os.WSTOPSIG(status), status >> 16
            if sign == signal.SIGTRAP and not is_event:
                with suppress(ProcessLookupError, FileNotFoundError):  # It has been killed meanwhile.
                    calls.write(step_back(thread, Path(originals)))
            ptrace(CONT, thread, 0, 0 if sign in (signal.SIGTRAP, signal.SIGSTOP) else sign)


if __name__ == "__main__":
    sys.exit(main())
