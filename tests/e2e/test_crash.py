"""SIGKILL at any point leaves a session that goes on, with no effect unlogged or repeated."""

import itertools
import json
import random
import re
import threading
import time
from collections import Counter

import pytest

from harness import bash, call, check_log, say, wait_for
from model import Raw, Reply, chat_chunk

KILLS = 200
KILLS_PER_SESSION = 10


class EndlessWork:
    """A model that never finishes, so that every kill lands in a run. Each call has an effect of its own."""

    def __init__(self):
        self.numbers = itertools.count()
        self.asked = threading.Semaphore(0)

    def __call__(self, request):
        self.asked.release()
        if request.json["messages"][-1]["content"] == "Stop.":
            return say("stopped")
        first, second = next(self.numbers), next(self.numbers)
        calls = bash(f"echo effect-{first} >> effects").calls
        calls += call("write", file_path=f"effect-{second}", content="x").calls
        return Reply(["Working ", "on ", "it."], calls)


def step_seconds(dsh, model):
    """How long it takes to reach the first request, and then one step. Kills are spread over these."""
    begun = time.monotonic()
    process = dsh.start(*dsh.task_args("Work."))
    assert model.asked.acquire(timeout=60)
    started = time.monotonic()
    for _ in range(5):
        assert model.asked.acquire(timeout=60)
    process.kill()
    return started - begun, (time.monotonic() - started) / 5, dsh.finish(process).session


def test_200_kills_at_random_points(dsh):
    chance = random.Random(2)
    model = dsh.model.script = EndlessWork()
    start, step, session = step_seconds(dsh, model)
    sessions = [session]
    for kill in range(KILLS):
        is_new = kill % KILLS_PER_SESSION == 0
        if is_new:
            compression = chance.choice(["zstd", "none"])
            dsh.patches = dsh.patches[:1]
            dsh.patch({"id": "session-persistence-jsonl", "merge": {"compression": compression}})
        model.asked = threading.Semaphore(0)
        process = dsh.start(*dsh.task_args(*([] if is_new else ["--resume", sessions[-1]]), "Work."))
        if is_new or chance.random() < 0.8:
            # Counted from a request, so that a busy machine does not move every kill into the start.
            for _ in range(chance.choice([1, 2, 2])):
                assert model.asked.acquire(timeout=60), dsh.finish(process).err
            time.sleep(chance.uniform(0, step))
        else:
            time.sleep(chance.uniform(0, start))
        process.kill()
        run = dsh.finish(process)
        assert run.code == -9, run.err
        if is_new:
            sessions.append(run.session)

    logged, succeeded, codes = Counter(), set(), Counter()
    for session in sessions:
        assert dsh.task("--resume", session, "Stop.").out == "stopped\n"
        events = dsh.events(session=session)
        check_log(events)
        effect_of = {}
        for event in events:
            data = event["data"]
            if event["type"] == "tool/call":
                effect_of[data["callId"]] = re.search(r"effect-\d+", data["arguments"])[0]
            elif event["type"] == "tool/result":
                code = data.get("error", {}).get("code")
                codes[code] += 1
                if code is None:
                    succeeded.add(effect_of[data["message"]["source"]["callId"]])
        logged.update(effect_of.values())

    effects = Counter((dsh.work / "effects").read_text().split() + [path.name for path in dsh.work.glob("effect-*")])
    assert max(effects.values()) == 1 == max(logged.values()), "an effect was repeated"
    assert succeeded <= set(effects) <= set(logged)
    assert set(codes) == {None, "TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED"}
    assert codes["TOOL_OUTCOME_UNKNOWN"] >= KILLS // 10, "too few kills landed in a call"


@pytest.mark.parametrize("option", ["--resume", "--fork"])
def test_an_interrupted_call_has_an_unknown_outcome_and_is_not_run_again(dsh, option):
    dsh.script(Reply(calls=bash("echo one >> ran; sleep 600").calls + bash("echo two >> ran").calls))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for(lambda: (dsh.work / "ran").exists() and (dsh.work / "ran").read_text())
    process.kill()
    run = dsh.task(option, dsh.finish(process).session, "Again.")
    assert "its outcome is unknown" in run.err and (dsh.work / "ran").read_text() == "one\n"
    assert [result.code for result in dsh.results(run.session)] == ["TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED"]
    endings = [event["data"]["reason"]["kind"] for event in dsh.events("turn/end", run.session)]
    assert endings == ["interrupted", "completed"]


def test_a_reply_is_written_while_it_streams_and_left_out_after_a_kill(dsh):
    dsh.patch({"id": "session-persistence-jsonl", "merge": {"compression": "none", "writeBatchMaxDelayMs": 10}})
    dsh.script(Raw([chat_chunk({"content": "half a reply"})], then="hang"))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for(lambda: dsh.requests and b"half a reply" in dsh.log_path().read_bytes())
    process.kill()
    process.wait()
    dsh.task("--continue", "Again.")
    assert "half a reply" not in json.dumps(dsh.requests[-1])
    check_log(dsh.events())
