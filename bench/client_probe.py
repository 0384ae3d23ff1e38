"""One workload of bench/clients in Python. Usage: client_probe.py CLIENT WORKLOAD SIZE. It prints seconds."""

from __future__ import annotations

import importlib
import sys
import time
from typing import Any

CLIENT, WORKLOAD, SIZE = sys.argv[1], sys.argv[2], int(sys.argv[3])
module = importlib.import_module("deepseek_harness" if CLIENT == "upstream" else "dsh_cpp")
events: list[None] = []
listener = {"on_notification" if CLIENT == "upstream" else "on_event": lambda _: events.append(None)}
listening = listener if WORKLOAD == "events" else {}


def report(started: float, results: list[Any]) -> None:
    seconds = time.perf_counter() - started
    assert all(result.final_response.endswith("FINISHED") for result in results)
    print(seconds, len(events), flush=True)


def blocking() -> None:
    with (module.DeepSeekHarness if CLIENT == "upstream" else module.Client)() as client:
        session = client.start_session() if CLIENT == "upstream" else client.create_session()
        results = [session.run("Warm up.")]
        started = time.perf_counter()
        if WORKLOAD == "call":
            for _ in range(SIZE):
                session.get_working_directory()
        elif WORKLOAD == "swarm":
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(SIZE) as pool:
                results = list(pool.map(client.run, ["Go."] * SIZE))
        elif WORKLOAD != "start":
            results = [session.run("Go.", **listening)]
        report(started, results)


async def concurrent() -> None:
    async with module.AsyncClient() as client:
        session = await client.create_session()
        results = [await session.run("Warm up.")]
        started = time.perf_counter()
        if WORKLOAD == "call":
            for _ in range(SIZE):
                await session.get_working_directory()
        elif WORKLOAD == "swarm":
            results = await asyncio.gather(*(client.run("Go.") for _ in range(SIZE)))
        elif WORKLOAD != "start":
            results = [await session.run("Go.", **listening)]
        report(started, results)


if CLIENT == "asyncio":
    import asyncio

    asyncio.run(concurrent())
else:
    blocking()
