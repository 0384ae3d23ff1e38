"""The API: bad frames, slow clients and dead ones."""

import json
import resource
import signal
import threading

import pytest

from harness import bash, check_log, say, wait_for
from model import Reply
from rpc_client import HOLD, Sdk, text
from tooling import processes_of


@pytest.mark.parametrize(
    "frame, number, id",
    [
        (b"{nope", -32700, None),
        (b"\xff\xfe\0", -32700, None),
        (b"[" * 100_000, -32700, None),
        (b'[{"id": 1, "method": "preset/list"}]', -32600, None),
        (b"7", -32600, None),
        (b'{"id": {}, "method": "preset/list"}', -32600, None),
        (b'{"id": "a"}', -32600, "a"),
        (b'{"id": "a", "method": 7}', -32600, "a"),
        (b'{"id": "a", "method": "session/promt", "attached": 99}', -32601, "a"),
        (b'{"id": 1.5, "method": "session/get", "params": []}', -32602, 1.5),
        (b'{"id": "a", "method": "session/get", "params": {"sessionId": 7}}', -32602, "a"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_frame_gets_an_error_and_the_server_goes_on(sdk, frame, number, id):
    sdk.write(frame + b"\n")
    assert sdk.run()["finishReason"] == "completed"
    assert sdk.frames[0]["id"] == id and sdk.frames[0]["error"]["code"] == number


def test_notifications_and_stray_replies_get_no_answer(sdk):
    sdk.post(method="unknown"), sdk.post(id=99, result={}), sdk.post(id=None, error={"code": 1, "message": "x"})
    sdk.call("preset/list")
    assert len(sdk.frames) == 1


@pytest.mark.parametrize("excess", [1, 70 << 20])
def test_an_oversized_frame_gets_one_error(sdk, excess):
    limit = sdk.call("initialize")["capabilities"]["maxFrameBytes"]
    sdk.write(b" " * (limit + excess - 2) + b"{}\n")
    sdk.call("preset/list")
    assert [frame["error"]["data"]["code"] for frame in sdk.frames if "error" in frame] == ["MESSAGE_TOO_LARGE"]


def test_a_client_that_stops_reading_stalls_its_sessions_and_misses_nothing(dsh, sdk):
    """Each reply is about 10 MB of events, so the first fills all the room that there is."""
    flood = Reply(["word "] * 60_000, [("glob", {"pattern": "*"})])
    dsh.script(flood, flood, say("End."))
    running = sdk.start_run("Go.")
    wait_for(lambda: list(dsh.home.glob("sessions/*/s/session.jsonl.zstd")) and dsh.events("step/end"), 60)
    assert len(dsh.requests) == 1

    assert sdk.result(running)["finalResponse"] == "End."
    check_log(sdk.events())
    assert sum(event["data"]["chunk"].get("text") == "word " for event in sdk.events("assistant/chunk")) == 120_000
    assert [params["status"] for params in sdk.sent("session.status")] == ["running", "idle"]


def test_a_client_that_only_writes_is_no_longer_read(dsh, sdk):
    frame = json.dumps({"id": "x" * 100_000, "method": "preset/list"}).encode() + b"\n"
    written = []
    writer = threading.Thread(target=lambda: [written.append(sdk.write(frame)) for _ in range(600)])
    writer.start()
    wait_for(lambda: len(written) > 320, 60)
    writer.join(0.5)
    assert len(written) < 350
    sdk.until(lambda: len(sdk.frames) == 600)
    writer.join()


@pytest.mark.parametrize("how", ["input ends", "both close", signal.SIGTERM, signal.SIGKILL])
def test_a_client_that_dies_leaves_resumable_sessions_and_no_processes(dsh, sdk, how):
    sdk.call("initialize", approvalRequests=True)
    sdk.handlers["approval/request"] = lambda _: HOLD
    dsh.script(bash("setsid sleep 600 & touch started; sleep 600"))
    sdk.start_run("First.", "a")
    wait_for((dsh.work / "started").exists)
    dsh.script(bash("touch ~/outside", sandbox_permissions="danger-full-access", justification="Why not."))
    sdk.start_run("First.", "b")
    sdk.until(lambda: sdk.sent("approval/request"))
    dsh.model.script = lambda _: bash("sleep 600")
    if how == "both close":
        sdk.process.stdout.close()
    sdk.process.stdin.close() if isinstance(how, str) else sdk.process.send_signal(how)
    assert sdk.process.wait(60) == {signal.SIGTERM: 143, signal.SIGKILL: -9}.get(how, 0)
    wait_for(lambda: processes_of(dsh) == {})
    assert not (dsh.user_home / "outside").exists()

    dsh.script()
    later = Sdk(dsh)
    for session in "ab":
        assert later.run("Second.", session)["finishReason"] == "completed"
        assert dsh.requests[-1]["messages"][1]["content"] == "First."
    later.finish()
    for session in "ab":
        check_log(dsh.events(session=session))


def test_many_sessions_at_once_under_a_low_soft_limit_on_files(dsh):
    count = 150
    all_asking = threading.Barrier(count, timeout=100)

    def script(request):
        task = request.json["messages"][1]["content"]
        if len(request.json["messages"]) > 2:
            return say(request.json["messages"][-1]["content"].strip())
        all_asking.wait()
        return bash(f"echo {task} $DSH_SESSION_ID")

    dsh.model.script = script
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    sdk = Sdk(dsh, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard)))
    sdk.call("initialize", capabilities={"events": "none"})
    runs = [sdk.send("session/run", sessionId=f"s{n}", contentBlocks=text(f"t{n}")) for n in range(count)]
    assert [sdk.result(run)["finalResponse"] for run in runs] == [f"t{n} s{n}" for n in range(count)]
    assert not sdk.sent("session.event")
    sdk.finish()
