"""Plugins in another process join the loop and the tool pipeline, and a patch alone swaps the loop."""

import json
import shutil
import signal

import pytest

from harness import KEY, ROOT, bash, call, say, wait_for
from model import Raw

ASK = {"tools/pre-execute": "{'kind': 'ask', 'reason': 'to be sure'}"}


def listen(dsh, listeners, **config):
    script = shutil.copy(ROOT / "tests/e2e/listener.py", dsh.folder)
    config = {"command": "python3", "args": [script], "mode": "workspace-write", "options": listeners, **config}
    dsh.patch({"insert": [{"id": f"listener-{len(dsh.patches)}", "name": "process-plugin", "config": config}]})


def notes(dsh):
    return [json.loads(line) for line in (dsh.work / "notes.jsonl").read_text().splitlines()]


def test_a_patch_swaps_the_loop(dsh):
    dsh.patch({"id": "agent-loop", "disabled": True}, {"insert": [{"id": "chat", "name": "agent-loop-chat"}]})
    dsh.script(say("Just words."))
    assert dsh.task("Hello?").out == "Just words.\n"
    assert "tools" not in dsh.events("request/header")[0]["data"]["header"]
    assert dsh.events()[-1]["data"]["reason"] == {"kind": "completed"}


def test_the_example_plugin_works_as_its_patch_says(dsh):
    shutil.copytree(ROOT / "examples", dsh.work / "examples")
    dsh.patches.append("examples/process-plugin/patch.yml")
    denied, allowed = dsh.use(bash("touch a; git push"), bash("echo fine"))
    assert (denied.code, allowed.text) == ("TOOL_DENIED", "fine\n")
    assert "'git push' is not allowed here" in denied.text and not (dsh.work / "a").exists()


def test_foreign_waterfall_listeners_nest_around_the_real_tool(dsh):
    for name in ("outer", "inner"):
        wrap = f"{{'content': [{{'type': 'text', 'text': '{name}(%s)' % next()['content'][0]['text']}}]}}"
        listen(dsh, {"tools/execute": wrap})
    (result,) = dsh.use(bash("printf real"))
    assert result.text in ("outer(inner(real))", "inner(outer(real))")


def test_the_stages_run_in_order_and_see_data_only(dsh):
    stages = ["tools/pre-execute", "approval/request", "tools/guard", "tools/execute", "tools/post-execute"]
    answers = [ASK[stages[0]], "'allowed-once'", "None", "next()", "next()"]
    listen(dsh, {stage: f"note(params) or {answer}" for stage, answer in zip(stages, answers)})
    assert dsh.use(bash("echo ran"))[0].text == "ran\n"
    seen = notes(dsh)
    assert [note["event"] for note in seen] == stages
    assert set(seen[0]["payload"]) == {"callId", "name", "arguments"}
    assert seen[-1]["payload"]["result"]["value"]["stdout"]["text"] == "ran\n"
    assert {note["scope"] for note in seen} == {dsh.log_path().parent.name}


@pytest.mark.parametrize(
    "answer, outcome",
    [
        ("'allowed-once'", "allowed-once"),
        ("'rejected'", "rejected"),
        ("'cancelled'", "cancelled"),
        ("next()", "unavailable"),
        ("'yes'", "unavailable"),
        ("os._exit(1)", "unavailable"),
    ],
)
def test_only_a_clear_yes_approves(dsh, answer, outcome):
    listen(dsh, {**ASK, "approval/request": answer})
    (result,) = dsh.use(bash("touch made"))
    assert dsh.events("approval/asked")[0]["data"]["reason"] == "to be sure"
    assert dsh.events("approval/decided")[0]["data"]["outcome"] == outcome
    assert (dsh.work / "made").exists() == (outcome == "allowed-once") == (result.code is None)


@pytest.mark.parametrize("change", [{"config": {"policy": "never"}}, {"disabled": True}])
def test_approval_that_cannot_be_asked_is_a_no(dsh, change):
    listen(dsh, {**ASK, "approval/request": "'allowed-once'"})
    dsh.patch({"id": "approval", **change})
    assert dsh.use(bash("touch made"))[0].code == "APPROVAL_DENIED"
    assert not (dsh.work / "made").exists()


def test_an_approved_escalation_covers_one_call(dsh):
    listen(dsh, {"approval/request": "'allowed-once'"})
    wider = {"sandbox_permissions": "danger-full-access", "justification": "It lies outside."}
    dsh.use(bash("touch ../one", **wider), bash("touch ../two"), call("write", file_path="../3", content="", **wider))
    assert [(dsh.folder / name).exists() for name in ("one", "two", "3")] == [True, False, True]


def test_a_guard_overrules_an_approval(dsh):
    listen(dsh, {**ASK, "approval/request": "'allowed-once'", "tools/guard": "'not today'"})
    (result,) = dsh.use(bash("touch made"))
    assert result.code == "TOOL_DENIED" and "not today" in result.text and not (dsh.work / "made").exists()


@pytest.mark.parametrize("event", ["tools/pre-execute", "tools/guard"])
@pytest.mark.parametrize("fault", ["os._exit(1)", "time.sleep(60)", "{'kind': 'maybe'}", "print('rubbish')"])
def test_a_policy_that_fails_denies_from_then_on(dsh, event, fault):
    listen(dsh, {event: fault}, timeoutMs=1500)
    assert [result.code for result in dsh.use(bash("touch made"), bash("touch made"))] == ["TOOL_DENIED"] * 2
    assert not (dsh.work / "made").exists()


def test_the_time_in_next_is_not_the_plugins(dsh):
    listen(dsh, {"tools/execute": "next()"}, timeoutMs=1500)
    assert dsh.use(bash("sleep 2; echo slow"))[0].text == "slow\n"


def test_post_execute_can_block_and_add_context(dsh):
    context = {"id": "m", "role": "user", "content": [{"type": "text", "text": "FYI"}], "source": {"kind": "plugin"}}
    listen(
        dsh, {"tools/post-execute": repr({"kind": "block", "feedback": "withheld", "additionalContexts": [context]})}
    )
    dsh.use(bash("echo sec''ret"))
    assert [message["content"] for message in dsh.requests[1]["messages"][-2:]] == ["Error: withheld", "FYI"]
    assert b"secret\\n" not in dsh.model.requests[1].body


def test_a_rejected_step_blocks_the_turn(dsh):
    listen(dsh, {"agent/pre-step": "{'kind': 'reject'}"})
    assert "BLOCKED" in dsh.task("Go.", expect=1).err
    assert not dsh.requests and dsh.events("turn/end")[0]["data"]["reason"] == {"kind": "blocked"}


def test_listeners_shape_the_request_and_recover_from_its_failure(dsh):
    listen(
        dsh,
        {
            "agent/request": "{**next(), 'model': 'chosen', 'temperature': 0.7}",
            "system-prompt/assemble": "next() + [{'name': 'extra', 'text': 'Speak like a sailor.'}]",
            "agent/request-error": "{'kind': 'retry'} if p['failure']['status'] == 418 else next()",
        },
    )
    dsh.script(Raw([b"{}"], 418, "application/json"), say("Ahoy."))
    assert dsh.task("Go.").out == "Ahoy.\n"
    request = dsh.requests[-1]
    assert (request["model"], request["temperature"]) == ("chosen", 0.7)
    assert request["messages"][0]["content"].endswith("Speak like a sailor.")
    assert dsh.events("request/header")[0]["data"]["header"]["config"]["model"] == "chosen"


def test_a_listener_can_answer_in_the_models_place(dsh):
    listen(dsh, {"llm/stream": "{'content': [{'type': 'text', 'text': 'cached'}], 'reason': {'kind': 'stop'}}"})
    assert dsh.task("Go.").out == "cached\n" and not dsh.requests


def test_a_signal_ends_a_wait_for_approval(dsh):
    listen(dsh, {**ASK, "approval/request": "note(1) or time.sleep(60)"})
    dsh.script(bash("touch made"))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "notes.jsonl").exists)
    process.send_signal(signal.SIGINT)
    assert dsh.finish(process).code == 130
    assert dsh.events("approval/decided")[0]["data"]["outcome"] == "cancelled"
    assert dsh.results()[0].code == "ABORTED_BEFORE_DISPATCH"


def test_emitted_events_arrive_in_order(dsh):
    listen(dsh, {"session/event": "note(p['event']['seq'])"})
    dsh.task("Go.")
    assert notes(dsh) == list(range(dsh.events()[-1]["seq"] + 1))


def test_a_plugin_that_is_behind_loses_notifications_and_is_told(dsh):
    stall = "[time.sleep(0.01) for _ in iter(lambda: os.path.exists('go'), True)]"
    listen(dsh, {"session/event": f"({stall}, 'dropped' in params and note(params['dropped']))"})
    flood = bash("touch go; until [ -s notes.jsonl ]; do echo .; sleep 0.05; done")
    flood.deltas = ["word " * 200] * 8000
    assert dsh.use(flood)[0].code is None
    assert notes(dsh)[0] > 0


def test_the_process_is_confined_and_has_no_key(dsh):
    probe = "repr((os.system('touch made 2>/dev/null') != 0, 'DEEPSEEK_API_KEY' in os.environ))"
    listen(dsh, {"tools/guard": probe}, mode=None)
    (result,) = dsh.use(bash("true"))
    assert "(True, False)" in result.text and KEY not in result.text


def test_a_plugin_that_cannot_start_stops_the_run_unless_it_is_optional(dsh):
    dsh.patch({"insert": [{"id": "gone", "name": "process-plugin", "config": {"command": "no-such-program"}}]})
    assert "no-such-program" in dsh.task("Go.", expect=1).err and not dsh.requests
    dsh.patch({"id": "gone", "optional": True})
    assert "without the optional row gone" in dsh.task("Go.").err


def test_a_misspelt_event_is_refused(dsh):
    listen(dsh, {"tools/preexecute": "{'kind': 'deny'}"})
    assert 'did you mean "tools/pre-execute"?' in dsh.task("Go.", expect=1).err and not dsh.requests


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_task_interrupted_before_its_step_is_not_lost(dsh, ending):
    listen(dsh, {"agent/pre-step": "time.sleep(5)"})
    process = dsh.start(*dsh.task_args("The task."))
    wait_for(lambda: any(path.stat().st_size for path in dsh.home.glob("sessions/*/*/session.jsonl*")))
    process.send_signal(ending)
    dsh.finish(process)
    dsh.patches.pop()
    dsh.task("--continue", "Go on.")
    assert [message["content"] for message in dsh.requests[0]["messages"][1:]] == ["The task.", "Go on."]


def test_a_guard_that_replies_with_nothing_denies(dsh):
    listen(dsh, {"tools/guard": "print(json.dumps({'id': id}), flush=True)"})
    assert dsh.use(bash("touch made"))[0].code == "TOOL_DENIED"
