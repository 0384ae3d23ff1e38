"""What holds for a whole tree of agents: permissions, the person's answers, budgets, cancellation and the API."""

import random
import time

import pytest

from cast import Cast, child_of, delegate, states
from harness import bash, call, check_log, read_records, say
from model import Reply
from rpc_client import Gate, Sdk, text

ESCALATED = bash("touch ~/outside", sandbox_permissions="danger-full-access", justification="It is there.")
QUESTION = call("ask_user_question", questions=[{"id": "q", "question": "Which?", "options": [{"label": "A"}]}])


def tree(sdk):
    return sdk.call("subagent/list", sessionId="s")["subagents"]


def nested(dsh, *replies):
    return Cast(dsh, main=[delegate("kid")], kid=[delegate("grandkid")], grandkid=replies)


@pytest.mark.parametrize("settings", [{"permissionMode": "read-only"}, {"plan": True}])
def test_no_descendant_writes_where_the_root_cannot(dsh, sdk, settings):
    dsh.write_home("settings.yaml", "permission: {defaultPreset: danger-full-access}")
    sdk.call("session/create", sessionId="s", **settings)
    nested(dsh, bash("touch made"), call("write", file_path="written", content="x"))
    assert sdk.run()["finishReason"] == "completed" and len(tree(sdk)) == 2
    assert not list(dsh.work.iterdir())


def test_a_child_cannot_be_widened_and_narrows_with_its_parent(dsh, sdk):
    gate = Gate(bash("touch made"))
    cast = Cast(dsh, main=[delegate("kid")], kid=[bash("sleep 600", run_in_background=True), gate, call("job_list")])
    run = sdk.start_run("Go.")
    gate.wait()
    child = tree(sdk)[0]["sessionId"]
    widened = sdk.call("session/configure", sessionId=child, permissionMode="danger-full-access")
    assert widened["permissionMode"] == "workspace-write"
    sdk.call("session/configure", sessionId="s", permissionMode="read-only")
    gate.open()
    sdk.result(run)
    assert not (dsh.work / "made").exists() and "[killed" in cast.heard("kid")


def test_approvals_and_questions_reach_the_roots_client_and_name_the_child(dsh, sdk):
    sdk.call("initialize", approvalRequests=True, capabilities={"userQuestions": True})
    sdk.handlers["approval/request"] = lambda _: {"outcome": "allowed-once"}
    sdk.handlers["user-question/ask"] = lambda _: {"answers": [{"id": "q", "selected": ["A"]}]}
    cast = nested(dsh, ESCALATED, QUESTION)
    sdk.run()
    who = {"sessionId": tree(sdk)[1]["sessionId"], "label": "grandkid"}
    asked = sdk.sent("approval/request") + sdk.sent("user-question/ask")
    assert [(request["sessionId"], request["subagent"]) for request in asked] == [("s", who)] * 2
    assert (dsh.user_home / "outside").exists() and "q: A" in cast.heard("grandkid")


def test_an_editor_is_asked_for_a_child(dsh, editor):
    editor.handlers["session/request_permission"] = lambda _: {
        "outcome": {"outcome": "selected", "optionId": "allow-once"}
    }
    nested(dsh, ESCALATED)
    editor.call("initialize", protocolVersion=1)
    session = editor.call("session/new", cwd=str(dsh.work), mcpServers=[])["sessionId"]
    assert editor.call("session/prompt", sessionId=session, prompt=text("Go."))["stopReason"] == "end_turn"
    (asked,) = editor.sent("session/request_permission")
    assert asked["sessionId"] == session and asked["toolCall"]["title"].startswith('Subagent "grandkid": ')
    assert (dsh.user_home / "outside").exists()


def test_the_roots_session_rules_and_approval_policy_bind_descendants(dsh):
    presets = {"quiet": {"sandbox": "workspace-write", "approval": "never"}}
    dsh.patch({"id": "permission", "merge": {"presets": presets}})
    sdk = Sdk(dsh)
    sdk.call("initialize", approvalRequests=True)
    sdk.call("session/create", sessionId="s", permissionPreset="quiet")
    sdk.call("command/run", sessionId="s", line="/permissions add session deny: {tool: write}")
    nested(dsh, ESCALATED, call("write", file_path="written", content="x"))
    sdk.run()
    grandchild = tree(sdk)[1]["sessionId"]
    sdk.finish()
    assert [result.code for result in dsh.results(grandchild)] == ["APPROVAL_DENIED", "TOOL_DENIED"]


def test_a_clients_tool_is_called_in_the_clients_session(dsh, sdk):
    sdk.call(
        "session/create", sessionId="s", tools=[{"name": "own", "description": "x", "parameters": {"type": "object"}}]
    )
    sdk.handlers["tool/call"] = lambda params: {"content": text(f"called in {params['sessionId']}.")}
    cast = nested(dsh, call("own"))
    sdk.run()
    assert "called in s." in cast.heard("grandkid")


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("limits", [{"maxTokens": 50_000}, {"maxSteps": 6}])
def test_a_budget_counts_the_whole_tree(dsh, sdk, limits, background):
    Cast(dsh, main=[delegate("kid", background=background)], kid=[delegate("grandkid")], grandkid=[bash("true")] * 50)
    assert sdk.run(limits=limits)["error"]["code"] == "BUDGET_EXCEEDED"
    assert len(dsh.requests) <= 7


def test_a_time_limit_ends_children_in_the_background(dsh, sdk):
    Cast(dsh, main=[delegate("kid", background=True)], kid=[bash("sleep 600")])
    assert sdk.run(limits={"maxSeconds": 1})["error"]["code"] == "BUDGET_EXCEEDED"
    sdk.until(lambda: len(sdk.events("subagent/state")) == 2)
    assert tree(sdk)[0]["status"] == "interrupted"


def test_a_run_waits_for_the_background_and_counts_its_cost(dsh):
    dsh.write_home("settings.yaml", 'prices: {models: {"deepseek-official/deepseek-flash": {input: 1000, output: 0}}}')
    sdk, gate = Sdk(dsh), Gate()
    Cast(dsh, main=[delegate("kid", background=True), say("Waiting."), say("All done.")], kid=[gate])
    run = sdk.start_run("Go.")
    sdk.until(lambda: sdk.events("turn/end"))
    gate.open()
    result = sdk.result(run)
    assert (result["finalResponse"], result["usage"]["outputTokens"]) == ("All done.", 40)
    assert sdk.call("subagent/list", sessionId="s")["cost"] == pytest.approx(9)
    sdk.finish()


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("method", ["session/cancel", "session/close"])
def test_stopping_the_root_stops_the_tree_and_wakes_nobody(dsh, sdk, background, method):
    gate = Gate()
    Cast(dsh, main=[delegate("kid", background=background)], kid=[delegate("grandkid")], grandkid=[gate])
    run = sdk.start_run("Go.")
    gate.wait()
    sdk.until(lambda: not background or sdk.events("turn/end"))
    sdk.call(method, sessionId="s")
    assert sdk.result(run)["finishReason"] == "aborted"
    sdk.until(lambda: len(sdk.events("subagent/state")) == 2)
    assert [child["status"] for child in tree(sdk)] == ["interrupted"] * 2
    sdk.finish()
    gate.open()
    assert len(dsh.events("turn/start", "s")) == 1


def test_a_live_child_opens_like_a_session(dsh, sdk):
    gate = Gate(say("Inner answer."))
    nested(dsh, gate)
    run = sdk.start_run("Go.")
    gate.wait()
    kid, grandkid = tree(sdk)
    assert (kid["parentSessionId"], grandkid["parentSessionId"]) == ("s", kid["sessionId"])
    assert (grandkid["label"], grandkid["provider"], grandkid["status"]) == ("grandkid", "spawn", "running")
    child = grandkid["sessionId"]
    state = sdk.call("session/get", sessionId=child)
    assert (state["status"], state["title"], state["delegationDepth"]) == ("running", "grandkid", 2)
    sdk.call("session/subscribe", sessionId=child, fromSeq=0)
    gate.open()
    sdk.result(run)
    assert sdk.events(None, child) == sdk.call("session/history", sessionId=child, events="all")["events"]
    assert "Inner answer." in str(sdk.events("assistant/message", child))
    assert [one["sessionId"] for one in sdk.call("session/list")["sessions"]] == ["s"]
    assert len(sdk.call("session/list", subagents=True)["sessions"]) == 3
    sdk.call("session/close", sessionId="s")
    assert {"sessionId": child} in sdk.sent("session.closed")


def test_a_stored_child_opens_under_its_parent_and_can_still_be_continued(dsh):
    nested(dsh)
    root = dsh.task("Go.", env={**dsh.env, "DSH_PERMISSION_MODE": "read-only"}).session
    kid = child_of(dsh, root)
    sdk = Sdk(dsh)
    grandkid = sdk.call("subagent/list", sessionId=root)["subagents"][1]["sessionId"]
    assert sdk.call("session/get", sessionId=grandkid)["permissionMode"] == "read-only"
    Cast(dsh, main=[call("send_message", subagent_id=kid, message="Again.")], kid=[say("Second answer.")])
    sdk.run(session=root)
    assert sdk.run("Direct.", session=grandkid)["finalResponse"] == "grandkid done"
    sdk.call("session/close", sessionId=kid)
    sdk.call("session/delete", sessionId=root)
    sdk.finish()
    assert "Second answer." in str(sdk.events("user/message", root)) and not list(dsh.home.glob("sessions/*/*"))


@pytest.mark.parametrize("method", ["session/cancel", "session/close"])
def test_stopping_a_child_tells_its_parent(dsh, sdk, method):
    gate = Gate()
    cast = Cast(dsh, main=[delegate("kid", background=True)], kid=[gate])
    run = sdk.start_run("Go.")
    gate.wait()
    sdk.call(method, sessionId=tree(sdk)[0]["sessionId"])
    assert sdk.result(run)["finishReason"] == "completed" and '"kid" was interrupted' in cast.heard("main")
    gate.open()


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_survives_any_order_of_stops(dsh, sdk, seed):
    dice = random.Random(seed)

    def reply(_):
        tool = dice.choice(["subagent", "subagent_fork"])
        return dice.choice([say("Done."), bash("true"), *[delegate("kid", tool, dice.random() < 0.5)] * 2])

    dsh.model.script = reply
    methods = ["session/get", "session/subscribe", "session/cancel", "session/close", "session/history"]
    sdk.call("session/create", sessionId="s")
    sent = []
    for _ in range(10):
        sent.append(sdk.start_run("Go.", limits={"maxSteps": 30}))
        for _ in range(6):
            time.sleep(dice.random() / 50)  # Only to vary the order.
            sessions = ["s", *(child["sessionId"] for child in tree(sdk)[-3:])]
            sent.append(sdk.send(dice.choice(methods), sessionId=dice.choice(sessions)))
        sent.append(sdk.start_run("Directly.", dice.choice(sessions), limits={"maxSteps": 5}))
    sdk.until(lambda: all(number in sdk.replies for number in sent))
    sdk.finish()
    for log in dsh.home.glob("sessions/*/*/session.jsonl*"):
        check_log(read_records(log)[1:])


def test_many_children_at_once(dsh):
    Cast(dsh, main=[Reply(calls=delegate("kid", background=True).calls * 60)])
    session = dsh.task("Go.").session
    assert sum(state["status"] == "completed" for state in states(dsh, session)) == 60
