"""The scripted work that each harness does, and the figures taken from it."""

from __future__ import annotations

import itertools
import json
import random
import shlex
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harnesses import KINDS, Launch
from model import Model, Reply, Request
from stage import clean_env, scratch, tree_memory_mib, trusted_by_system
from tls import Authority, TlsModel

Figures = dict[str, float]


@dataclass
class Run:
    started: float
    ended: float
    memory_mib: float
    requests: list[Request]


@dataclass
class Harness:
    command: list[str]
    launch: Launch
    model: Model
    home: Path
    workspace: Path

    def run(self, script: Callable[[int], Reply], resume: bool = False) -> Run:
        """Runs one task. Memory is sampled while the harness waits for its last reply."""
        memory = 0.0

        def answer(_: Request) -> Reply:
            nonlocal memory
            reply = script(len(self.model.requests) - 1)
            if not reply.calls:
                memory = tree_memory_mib(process.pid)
            return reply

        self.model.requests, self.model.script = [], answer
        args = (self.launch.resume_args or []) if resume else self.launch.args
        started = time.perf_counter()
        process = subprocess.Popen(
            [*self.command, *args, "Do the task."],
            cwd=self.workspace,
            env=clean_env(self.home, self.launch.env),
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        try:
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
        ended = time.perf_counter()
        if process.returncode or "FINISHED" not in out:
            raise RuntimeError(f"exit {process.returncode}: {out[-400:]} {err[-800:]}")
        return Run(started, ended, memory, self.model.requests)


def _finish(_: int) -> Reply:
    return Reply(["FINISHED"])


def _ms(seconds: float) -> float:
    return seconds * 1000


def start(harness: Harness, _: int) -> Figures:
    run = harness.run(_finish)
    request = run.requests[0]
    return {
        "launch to first request, ms": _ms(request.received - run.started),
        "one-reply run, ms": _ms(run.ended - run.started - (request.answered - request.received)),
        "memory at first request, MiB": run.memory_mib,
        "first request, KiB": len(request.body) / 1024,
    }


def https(harness: Harness, _: int) -> Figures:
    """The start, with a model whose certificate the harness must verify."""
    run = harness.run(_finish)
    return {"launch to first request over HTTPS, ms": _ms(run.requests[0].received - run.started)}


def steps(harness: Harness, size: int) -> Figures:
    """90 shell calls of 2 KB output each, then a resume of that session."""
    count, salt = 90 * size, random.randrange(10**6)

    def script(step: int) -> Reply:
        command = f"printf 'line %s of some output\\n' {{1..80}}; echo mark-$(({salt}+{step}))-ok"
        return Reply(calls=[harness.launch.shell_call(command)]) if step < count else _finish(step)

    run = harness.run(script)
    pairs = list(itertools.pairwise(run.requests))
    if len(pairs) != count or any(
        f"mark-{salt + n}-ok".encode() not in after.body for n, (_, after) in enumerate(pairs)
    ):
        raise RuntimeError(f"a command's output did not reach the model: {run.requests[-1].body[-600:]!r}")
    gaps = [after.received - before.answered for before, after in pairs]
    figures = {
        "shell step, median ms": _ms(statistics.median(gaps)),
        "shell step, last tenth ms": _ms(statistics.median(gaps[-count // 10 :])),
        "memory after the steps, MiB": run.memory_mib,
    }
    if size > 1:
        figures["shell step, last tenth over first 90"] = figures["shell step, last tenth ms"] / _ms(
            statistics.median(gaps[:90])
        )
    if harness.launch.resume_args:
        resumed = harness.run(_finish, resume=True)
        if f"mark-{salt + count - 1}-ok".encode() not in resumed.requests[0].body:
            raise RuntimeError("the resumed request lacks the history")
        figures["resume to first request, ms"] = _ms(resumed.requests[0].received - resumed.started)
    return figures


def stream(harness: Harness, size: int) -> Figures:
    """One reply of 50,000 deltas, as fast as the harness takes them."""
    deltas = [f" w{n % 997}" if n % 16 else "\n" for n in range(50_000 * size)] + [" FINISHED"]
    run = harness.run(lambda _: Reply(deltas))
    return {"long reply to exit, ms": _ms(run.ended - run.requests[0].answered)}


def swarm(harness: Harness, size: int) -> Figures:
    """200 sessions at once in one process over the SDK protocol, five shell calls each."""
    assert harness.launch.sdk_args
    count, salt, memory = 200 * size, random.randrange(10**6), [0.0]
    process: subprocess.Popen[str]
    all_waiting = threading.Barrier(count, lambda: memory.append(tree_memory_mib(process.pid)), 240)

    def script(request: Request) -> Reply:
        done = request.body.count(f"mark-{salt + 1}-ok".encode())
        if done < 5:
            command = f"printf 'line %s of some output\\n' {{1..80}}; echo mark-$(({salt}+1))-ok #{done}"
            return Reply(calls=[harness.launch.shell_call(command)])
        all_waiting.wait()
        return _finish(done)

    def send(method: str, **params: object) -> None:
        frame = {"jsonrpc": "2.0", "id": random.getrandbits(48), "method": method, "params": params}
        print(json.dumps(frame), file=process.stdin, flush=True)

    def prompt_all() -> None:
        for n in range(count):
            send("session/prompt", sessionId=f"s{n}", contentBlocks=[{"type": "text", "text": "Go."}])

    harness.model.script = script
    with subprocess.Popen(
        [*harness.command, *harness.launch.sdk_args],
        cwd=harness.workspace,
        env=clean_env(harness.home, harness.launch.env),
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout
        watchdog = threading.Timer(280, process.kill)
        watchdog.start()
        try:
            send("initialize", cwd=str(harness.workspace), provider="deepseek-official", model="deepseek-v4-flash")
            process.stdout.readline()
            started, finished = time.perf_counter(), set()
            threading.Thread(target=prompt_all, daemon=True).start()
            for line in process.stdout:
                if '"assistant/message"' in line and "FINISHED" in line:
                    finished.add(json.loads(line)["params"]["sessionId"])
                    if len(finished) == count:
                        return {"swarm, ms": _ms(time.perf_counter() - started), "swarm memory, MiB": max(memory)}
        finally:
            watchdog.cancel()
            process.kill()
    raise RuntimeError(f"{len(finished)} of {count} sessions finished")


WORKLOADS: dict[str, Callable[[Harness, int], Figures]] = {
    "start": start,
    "https": https,
    "steps": steps,
    "stream": stream,
    "swarm": swarm,
}


def measure(kind: str, command: str, workload: str, size: int) -> Figures:
    """Returns no figures if the harness has no way to do this work."""
    with scratch() as (home, workspace), ExitStack() as stack:
        authority = Authority(home.parent / "authority") if workload == "https" else None
        if authority:
            stack.enter_context(trusted_by_system(authority))
        model = TlsModel(lambda _: _finish(0), authority.server_context()) if authority else Model(lambda _: _finish(0))
        stack.enter_context(model)
        launch = KINDS[kind](home, model.url)
        if workload == "swarm" and not launch.sdk_args:
            return {}
        if authority and launch.extra_ca_variable:
            launch.env[launch.extra_ca_variable] = str(authority.certificate)
        harness = Harness(shlex.split(command), launch, model, home, workspace)
        harness.run(_finish)  # The first run fills the new home and is not counted.
        figures = WORKLOADS[workload](harness, size)
    return figures
