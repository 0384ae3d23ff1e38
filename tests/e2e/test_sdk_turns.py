"""The API: prompts, results, the queue, commands and structured output."""

import base64
import io
import json

import pytest
from PIL import Image

from harness import bash, check_log, check_prefixes, refusal, say, wait_for
from rpc_client import Gate, text


def echo(request):
    return say("re " + request.json["messages"][-1]["content"])


def waiting(sdk):
    queue = sdk.call("session/queue/list", sessionId="s")
    return [[message["content"][0]["text"] for message in queue[target]] for target in ("nextStep", "nextTurn")]


def test_each_run_gets_the_result_of_its_own_turn(dsh, sdk):
    dsh.script(bash("true"), say("re a"), echo, echo)
    runs = [sdk.start_run(words) for words in "abc"]
    results = [sdk.result(run) for run in runs]
    assert [(result["finalResponse"], result["steps"]) for result in results] == [("re a", 2), ("re b", 1), ("re c", 1)]
    assert results[0]["usage"] == {"inputTokens": 18000, "outputTokens": 20}
    check_log(sdk.events())


def test_a_failed_turn_is_a_result_and_the_session_goes_on(dsh, sdk):
    dsh.script(refusal(401, "Wrong key."))
    failed = sdk.run()
    assert (failed["finishReason"], failed["error"]["code"]) == ("error", "AUTH")
    assert sdk.run()["finalResponse"] == "done"


def test_steering_and_editing_the_queue(dsh, sdk):
    dsh.script(gate := Gate(bash("true")), echo, echo, echo)
    first = sdk.start_run("first")
    gate.wait()
    a, b, c, d = map(sdk.prompt, "abcd")
    sdk.prompt("hint", method="session/steer")
    sdk.call("session/queue/remove", sessionId="s", messageId=a)
    sdk.call("session/queue/update", sessionId="s", messageId=b, contentBlocks=text("B"))
    sdk.call("session/queue/update", sessionId="s", messageId=d, position=0)
    sdk.call("session/queue/update", sessionId="s", messageId=c, target="next-step")
    assert waiting(sdk) == [["hint", "c"], ["d", "B"]]
    gate.open()

    assert sdk.result(first)["finalResponse"] == "re c"
    sdk.call("session/wait", sessionId="s")
    said = [event["data"]["content"][0]["text"] for event in sdk.events("user/message")]
    assert said == ["first", "hint", "c", "d", "B"] and len(sdk.events("turn/end")) == 3
    assert sdk.refusal("session/queue/remove", sessionId="s", messageId=b).code == "MESSAGE_NOT_QUEUED"


@pytest.mark.parametrize("keep", [False, True])
def test_cancel(dsh, sdk, keep):
    dsh.script(bash("touch started; sleep 600"))
    running, queued = sdk.start_run("first"), sdk.start_run("second")
    wait_for((dsh.work / "started").exists)
    sdk.call("session/cancel", sessionId="s", keepQueue=keep)
    assert sdk.result(running)["finishReason"] == "aborted"
    assert sdk.result(queued)["finishReason"] == ("completed" if keep else "aborted")
    assert sdk.events("turn/end")[0]["data"]["reason"]["reason"] == {"kind": "user"}
    assert sdk.run()["finishReason"] == "completed" and sdk.call("session/cancel", sessionId="unknown") == {}


def test_a_cancel_that_follows_at_once_finds_the_turn(dsh, sdk):
    dsh.model.script = lambda _: bash("sleep 600")
    running = sdk.start_run("Go.")
    sdk.send("session/cancel", sessionId="s")
    assert sdk.result(running)["finishReason"] == "aborted"


def test_closing_ends_the_turn_and_keeps_the_queue(dsh, sdk):
    dsh.script(bash("touch started; sleep 600"), echo, echo)
    running, queued = sdk.start_run("first"), sdk.start_run("second")
    wait_for((dsh.work / "started").exists)
    sdk.call("session/close", sessionId="s")
    assert [sdk.result(run)["finishReason"] for run in (running, queued)] == ["aborted"] * 2
    check_log(sdk.events())
    assert waiting(sdk) == [[], ["second"]] and sdk.run("third")["finalResponse"] == "re third"


def test_limits_hold_for_one_run(dsh, sdk):
    dsh.script(*[bash("true")] * 5)
    stopped = sdk.run(limits={"maxSteps": 2})
    assert (stopped["error"]["code"], stopped["steps"]) == ("BUDGET_EXCEEDED", 2)
    assert sdk.run()["steps"] == 4
    dsh.script(bash("sleep 600"))
    slow, next_one = sdk.start_run("Go.", limits={"maxSeconds": 0.5}), sdk.start_run("Next.")
    assert sdk.result(slow)["error"]["code"] == "BUDGET_EXCEEDED"
    sdk.call("session/cancel", sessionId="s")
    sdk.result(next_one)
    assert sdk.refusal("session/run", sessionId="s", contentBlocks=text("x"), limits={"maxCost": 1}).code == "NO_PRICE"


def test_commands(dsh, sdk):
    sdk.call("session/create", sessionId="s")
    assert {"compact", "plan"} <= {row["name"] for row in sdk.call("command/list", sessionId="s")["commands"]}
    assert sdk.call("command/run", sessionId="s", line="/title Named")["finalResponse"] == "The title is now: Named"
    assert sdk.call("command/run", sessionId="s", line="/model x y")["error"]["code"] == "USAGE"
    assert sdk.refusal("command/run", sessionId="s", line="/nothing here").code == "UNKNOWN_COMMAND"
    dsh.model.script = echo
    assert sdk.run("/title is text here")["finalResponse"] == "re /title is text here"

    receipt = sdk.call("session/query", sessionId="s", contentBlocks=text("/title"))
    assert sdk.until(lambda: sdk.sent("session.query.completed")) == [
        {"sessionId": "s", "commandId": receipt["commandId"], "finalResponse": "Named", "finishReason": "completed"}
    ]
    assert sdk.events("command/done")[-1]["data"]["commandId"] == receipt["commandId"]
    assert sdk.call("session/query", sessionId="s", contentBlocks=text("/usr/bin is full"))["kind"] == "prompt"


def test_a_run_lasts_through_the_rounds_of_a_goal(dsh, sdk):
    sdk.call("session/create", sessionId="s")
    dsh.script(say("Round 1."), say("Round 2."), refusal(401))
    result = sdk.call("command/run", sessionId="s", line="/goal Finish it")
    assert (result["steps"], result["error"]["code"]) == (2, "AUTH")


def test_images(dsh, sdk):
    Image.new("RGB", (30, 20), "red").save(file := io.BytesIO(), "PNG")
    image = {"type": "image", "data": base64.b64encode(file.getvalue()).decode(), "mimeType": "image/png"}
    sdk.call("session/run", sessionId="s", contentBlocks=[*text("Look."), image])
    assert dsh.requests[0]["messages"][-1]["content"][-1]["type"] == "image_url"
    stored = sdk.events("user/message")[0]["data"]["content"][1]["attachment"]
    data = base64.b64decode(sdk.call("attachment/read", attachmentId=stored["attachmentId"])["data"])
    assert Image.open(io.BytesIO(data)).size == (30, 20)
    sdk.call("session/run", sessionId="s", contentBlocks=[{"type": "image", "attachment": {**stored, "width": 1}}])
    assert sdk.events("user/message")[1]["data"]["content"][0]["attachment"]["width"] == 30
    assert sdk.refusal("attachment/read", attachmentId="../../settings.yaml").code == "INVALID_ATTACHMENT_REF"


@pytest.mark.parametrize(
    "blocks, code",
    [
        ([], "INVALID_VALUE"),
        (text(" \n"), "INVALID_VALUE"),
        ([{"type": "tool-result", "toolCallId": "x", "content": []}], "INVALID_VALUE"),
        ([{"type": "image", "data": "not base64!"}], "INVALID_VALUE"),
        ([{"type": "image", "data": "aGVsbG8="}], "UNSUPPORTED_IMAGE_TYPE"),
    ],
)
def test_bad_content_is_refused_and_makes_no_session(sdk, blocks, code):
    assert sdk.refusal("session/prompt", sessionId="s", contentBlocks=blocks).code == code
    assert sdk.refusal("session/get", sessionId="s").code == "SESSION_NOT_FOUND"


def test_the_queue_has_a_bound(dsh, sdk):
    dsh.script(gate := Gate())
    sdk.prompt("first")
    gate.wait()
    for _ in range(1000):
        sdk.send("session/prompt", sessionId="s", contentBlocks=text("x"))
    assert sdk.refusal("session/prompt", sessionId="s", contentBlocks=text("x")).code == "QUEUE_FULL"
    assert len(waiting(sdk)[1]) == 1000


PERSON = {
    "type": "object",
    "properties": {"age": {"$ref": "#/$defs/age", "maximum": 150}, "pair": {"prefixItems": [{"type": "string"}]}},
    "required": ["age"],
    "$defs": {"age": {"type": "integer"}},
}


def test_structured_output_is_checked_and_corrected(dsh, sdk):
    dsh.script(
        say("Hello."),
        bash("true"),
        say("She is 30."),
        say('{"age": "30"}'),
        say('{"age": 300, "pair": [1]}'),
        say('Here:\n```json\n{"age": 30}\n```'),
    )
    sdk.run()
    result = sdk.run("How old?", outputSchema=PERSON)
    assert (result["finishReason"], result["output"]) == ("completed", {"age": 30}) and "error" not in result
    asked = [request["messages"][-1]["content"] for request in dsh.requests]
    assert json.dumps(PERSON, separators=(",", ":")) in asked[1] and "not JSON" in asked[3] and "$[age]" in asked[4]
    assert "150" in asked[5].split("Reply again")[0] and "$[pair][0]" in asked[5]
    assert "output" not in sdk.run()
    check_prefixes(dsh.model.requests)


def test_structured_output_that_never_matches_is_an_error(dsh, sdk):
    result = sdk.run(outputSchema={"type": "array"})
    assert (result["error"]["code"], result["steps"]) == ("INVALID_OUTPUT", 4) and "output" not in result


@pytest.mark.parametrize(
    "schema",
    [[], {"type": "text"}, {"$ref": "#"}, {"$ref": "#/none"}, {"$ref": "https://schemas.invalid/a"}]
    + [{"unevaluatedProperties": False}, {"properties": {"a": {"pattern": "("}}}],
)
def test_a_schema_that_cannot_be_enforced_is_refused(dsh, sdk, schema):
    assert (
        sdk.refusal("session/run", sessionId="s", contentBlocks=text("x"), outputSchema=schema).code == "INVALID_SCHEMA"
    )
    assert not dsh.requests


def test_a_recursive_schema_and_a_long_string_under_a_pattern(dsh, sdk):
    node = {"properties": {"name": {"pattern": "^[a-z]+$"}, "next": {"$ref": "#/$defs/node"}}}
    good = {"next": {"next": {"name": "a" * 20_000}}}
    dsh.script(say(json.dumps({"next": {"next": {"name": "A"}}})), say(json.dumps(good)))
    assert sdk.run(outputSchema={"$ref": "#/$defs/node", "$defs": {"node": node}})["output"] == good


def test_a_format_holds_for_strings_alone(dsh, sdk):
    dsh.script(say('["soon", null]'), say('["2027-01-02", null, 3]'))
    assert sdk.run(outputSchema={"items": {"format": "date"}})["output"] == ["2027-01-02", None, 3]


def test_a_mistake_in_a_schema_is_named(sdk):
    error = sdk.refusal("session/run", sessionId="s", contentBlocks=text("Go."), outputSchema={"type": "objec"})
    assert str(error) == "the schema is not valid: Unrecognised JSON type name 'objec'"
