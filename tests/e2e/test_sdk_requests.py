"""The API: what the server asks of a client. Approvals, questions and the client's own tools."""

import pytest

from harness import Result, bash, call, say
from model import Reply
from rpc_client import HOLD, text

ADD = {
    "name": "add",
    "description": "Adds.",
    "parameters": {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]},
}


def escalated():
    return bash("touch ~/outside", sandbox_permissions="danger-full-access", justification="It is there.")


def results(dsh, sdk):
    sdk.finish()
    return dsh.results()


@pytest.mark.parametrize(
    "answer, outcome",
    [
        ({"outcome": "allowed-once"}, "allowed-once"),
        ({"outcome": "rejected"}, "rejected"),
        ({"outcome": "yes"}, "unavailable"),
        (True, "unavailable"),
        (RuntimeError("No screen."), "unavailable"),
    ],
)
def test_only_a_clear_yes_approves(dsh, sdk, answer, outcome):
    sdk.call("initialize", approvalRequests=True)
    sdk.handlers["approval/request"] = lambda _: answer
    dsh.script(escalated())
    sdk.run()
    (asked,) = sdk.sent("approval/request")
    assert (asked["sessionId"], asked["toolName"], asked["arguments"]["command"]) == ("s", "bash", "touch ~/outside")
    assert asked["callId"] == sdk.events("tool/call")[0]["data"]["callId"] and "It is there." in asked["reason"]
    assert sdk.events("approval/decided")[0]["data"]["outcome"] == outcome
    assert (dsh.user_home / "outside").exists() == (outcome == "allowed-once")


def test_a_client_that_did_not_offer_is_not_asked(dsh, sdk):
    dsh.script(escalated(), call("ask_user_question", questions=[{"id": "q", "question": "Which?"}]))
    sdk.run()
    assert [result.code for result in results(dsh, sdk)] == ["APPROVAL_DENIED", "NO_PROVIDER"]


def test_a_late_approval_grants_nothing(dsh, sdk):
    sdk.call("initialize", approvalRequests=True)
    sdk.handlers["approval/request"] = lambda _: HOLD
    dsh.script(escalated())
    running = sdk.start_run("Go.")
    (asked,) = sdk.until(lambda: [frame for frame in sdk.frames if frame.get("method") == "approval/request"])
    sdk.call("session/cancel", sessionId="s")
    sdk.post(id=asked["id"], result={"outcome": "allowed-once"})
    assert sdk.result(running)["finishReason"] == "aborted" and not (dsh.user_home / "outside").exists()
    assert sdk.sent("approval.cancelled") == [{"sessionId": "s", "requestId": asked["params"]["requestId"]}]


def test_questions_and_plan_review(dsh, sdk):
    sdk.call("initialize", capabilities={"userQuestions": True})
    answers = [
        {"answers": [{"id": "q", "selected": ["A", "B"]}]},
        {"cancelled": True},
        {"answers": [{"id": "plan-review", "selected": ["Approve"]}]},
    ]
    sdk.handlers["user-question/ask"] = lambda _: answers.pop(0)
    question = {"id": "q", "question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}
    plan = call("exit_plan_mode", plan="# Touch it")
    dsh.script(call("ask_user_question", questions=[{**question, "multi_select": True}]), plan, plan, bash("touch a"))
    sdk.call("session/create", sessionId="s", plan=True)
    sdk.run()
    first, review, _ = (params["questions"][0] for params in sdk.sent("user-question/ask"))
    assert first == {**question, "multiSelect": True} and review["detail"] == "# Touch it"
    assert not sdk.call("session/get", sessionId="s")["plan"] and (dsh.work / "a").exists()
    assert [result.code for result in results(dsh, sdk)] == [None, "PLAN_REJECTED", None, None]


def test_a_clients_tools(dsh, sdk):
    def add(params):
        number = params["arguments"]["a"]
        return [{"content": text(str(number + 1))}, {"content": text("Odd."), "isError": True}, OSError("Broke."), 7][
            number
        ]

    sdk.handlers["tool/call"] = add
    sdk.call("session/create", sessionId="s", tools=[ADD])
    dsh.script(*(call("add", a=number) for number in (0, 1, 2, 3, "one")), say("."), call("add", a=0))
    sdk.run()
    assert ADD in [tool["function"] for tool in dsh.requests[0]["tools"]] and len(sdk.sent("tool/call")) == 4
    sdk.call("session/configure", sessionId="s", tools=[])
    sdk.run()
    good, refused, raised, garbled, invalid, removed = results(dsh, sdk)
    assert [good, refused, raised] == [
        Result("1", None),
        Result("Odd.", "TOOL_FAILED"),
        Result("Error: Broke.", "TOOL_FAILED"),
    ]
    assert [garbled.code, invalid.code, removed.code] == ["TOOL_FAILED", "INVALID_ARGS", "UNKNOWN_TOOL"]


def test_a_clients_tools_belong_to_one_session_and_can_overlap(dsh, sdk):
    sdk.handlers["tool/call"] = lambda _: HOLD
    sdk.call("session/create", sessionId="s", tools=[{**ADD, "parallel": True}])
    dsh.script(Reply(calls=[("add", {"a": 1}), ("add", {"a": 2})]))
    running = sdk.start_run("Go.")
    sdk.until(lambda: len(sdk.sent("tool/call")) == 2)
    for frame in reversed([frame for frame in sdk.frames if frame.get("method") == "tool/call"]):
        sdk.post(id=frame["id"], result={"content": text(str(frame["params"]["arguments"]["a"]))})
    sdk.result(running), sdk.run(session="t")
    assert [message["content"] for message in dsh.requests[1]["messages"][-2:]] == ["1", "2"]
    assert "add" not in dsh.model.requests[-1].tools


def test_a_clients_tool_can_time_out(dsh, sdk):
    sdk.handlers["tool/call"] = lambda _: HOLD
    sdk.call("session/create", sessionId="s", tools=[{**ADD, "timeoutMs": 1500}])
    dsh.script(call("add", a=1))
    assert sdk.run()["finishReason"] == "completed"
    assert [params["requestId"] for params in sdk.sent("tool.cancelled")] == [
        params["requestId"] for params in sdk.sent("tool/call")
    ]
    assert results(dsh, sdk)[0].code == "TOOL_TIMEOUT"
