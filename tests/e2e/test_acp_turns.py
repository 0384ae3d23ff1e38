"""The Agent Client Protocol: prompts, what is shown of a turn, and what the editor is asked."""

import base64
import io
import json
import subprocess

import pytest
from PIL import Image

from acp_client import HERE, NODE, Editor, current, schema_faults, selected, shown
from harness import BINARY, bash, call, fragment, refusal, say, stream
from model import Reply
from rpc_client import HOLD, Gate, RpcError, text

PERMISSION = "session/request_permission"
WIDER = {"sandbox_permissions": "danger-full-access", "justification": "It is there."}
COLOUR = {"id": "c", "question": "Colour?", "options": [{"label": "Red", "description": "Warm."}, {"label": "Blue"}]}


def picture():
    Image.new("RGB", (8, 8), "red").save(data := io.BytesIO(), "PNG")
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data.getvalue()).decode()}


def test_the_official_client_drives_a_task_with_an_approval_a_cancel_and_a_reload(dsh):
    dsh.script(bash("touch ~/first", **WIDER), say("Made."), bash("touch ~/second", **WIDER), say("Back."))
    command = [NODE, HERE / "acp_official.js", BINARY, "--profile", "acp", "--patch", dsh.patches[0]]
    run = subprocess.run(command, cwd=dsh.work, env=dsh.env, capture_output=True, text=True, timeout=100)
    assert (run.returncode, run.stderr) == (0, "")
    first, second = ["First.", "in_progress", "completed", "Made."], ["Second.", "in_progress", "failed"]
    assert json.loads(run.stdout) == [*first, *second, "Back."]
    assert (dsh.user_home / "first").exists() and not (dsh.user_home / "second").exists()


def test_the_schema_check_can_fail():
    update = {"params": {"sessionId": "s", "update": {"sessionUpdate": "tool_call", "toolCallId": "c"}}}
    wrong = [("session/update", update), ("session/prompt", {"result": {"stopReason": "done"}}), ("x", {"params": {}})]
    assert len(schema_faults(wrong)) == 3


def test_text_thoughts_title_and_usage(dsh, editor):
    dsh.script(Reply(["Hel", "lo 世界"], reasoning=["Let me ", "see."]))
    assert editor.prompt("Greet me.") == "end_turn"
    assert editor.chat() == [("thought", "Let me see."), ("agent", "Hello 世界")]
    assert [update["title"] for update in editor.updates("session_info_update")] == ["Greet me."]
    editor.finish()
    (context,) = dsh.events("request/context")
    usage = editor.updates("usage_update")[-1]
    assert (usage["used"], usage["size"]) == (9010, context["data"]["contextWindow"])


def test_text_arrives_before_the_reply_ends_and_a_cancel_ends_it(dsh, editor):
    dsh.script(stream({"content": "So far"}, finish=None, then="hang"))
    running = editor.start()
    editor.until(lambda: editor.chat() == [("agent", "So far")])
    editor.cancel()
    assert editor.result(running) == {"stopReason": "cancelled"}
    assert editor.prompt() == "end_turn" and editor.chat() == [("agent", "So far"), ("agent", "done")]


@pytest.mark.parametrize("words", ["Go.", "/no-such-thing is a task"])
def test_a_cancel_right_behind_its_prompt(dsh, editor, words):
    dsh.script(gate := Gate())
    running = editor.start([*text(words), picture()])
    editor.cancel()
    assert editor.result(running) == {"stopReason": "cancelled"}
    gate.open()


def test_cancel_request_ends_the_prompt_that_it_names(dsh, editor):
    dsh.script(first := Gate(), second := Gate())
    named = editor.start()
    first.wait()
    editor.new()
    other = editor.start()
    second.wait()
    for number in (1, str(other), named):
        editor.post(method="$/cancel_request", params={"requestId": number})
    assert editor.result(named) == {"stopReason": "cancelled"}
    first.open()
    second.open()
    assert editor.result(other) == {"stopReason": "end_turn"}


def test_a_retried_reply_is_marked_and_is_gone_after_a_reload(dsh, editor):
    dsh.script(stream({"content": "Half"}, finish=None, then="drop"), say("Whole."))
    editor.prompt()
    half, note, whole = (words for _, words in editor.chat())
    assert (half, whole) == ("Half", "Whole.") and "starts again" in note
    editor.frames.clear()
    editor.load(editor.session)
    assert editor.chat() == [("user", "Go."), ("agent", "Whole.")]


def test_stop_reasons_and_failures(dsh, editor):
    dsh.script(Reply(["Cut"], finish="length"))
    assert editor.prompt() == "max_tokens"
    dsh.script(Reply(["No"], finish="content_filter"))
    assert editor.prompt() == "refusal"
    for status, number in ((400, -32603), (401, -32000)):
        dsh.script(refusal(status, "Not today."))
        with pytest.raises(RpcError, match="Not today") as caught:
            editor.prompt()
        assert caught.value.number == number
    assert editor.prompt() == "end_turn"


def test_a_budget_gives_max_turn_requests(dsh):
    dsh.patch({"id": "budget", "merge": {"maxSteps": 2}})
    dsh.script(*[call("read", file_path="absent")] * 2)
    editor = Editor(dsh)
    assert editor.prompt() == "max_turn_requests" and "2 steps" in editor.chat()[-1][1]
    assert len(dsh.requests) == 2 and editor.prompt() == "end_turn"
    editor.finish()


def test_tool_calls_have_kinds_locations_and_diffs(dsh, editor):
    (dsh.work / "a.txt").write_text("one\ntwo\n```\n")
    todos = [{"content": "Edit", "status": "in_progress"}]
    dsh.script(
        call("read", file_path="./a.txt", offset=2),
        call("edit", file_path="a.txt", old_string="two", new_string="2"),
        call("edit", file_path="a.txt", old_string="absent", new_string="x"),
        call("grep", pattern="one"),
        call("todo_write", todos=todos),
    )
    editor.prompt()
    read, edit, failed, grep, _ = editor.calls()
    path = str(dsh.work / "a.txt")
    assert (read["title"], read["kind"], read["locations"]) == ("Read a.txt", "read", [{"path": path, "line": 2}])
    assert read["rawInput"] == {"file_path": "./a.txt", "offset": 2} and shown(read).startswith("````\n")
    diff = {"type": "diff", "path": path, "oldText": "one\ntwo\n```\n", "newText": "one\n2\n```\n"}
    assert (edit["kind"], edit["status"], edit["content"]) == ("edit", "completed", [diff])
    assert failed["status"] == "failed" and "Error" in shown(failed)
    assert (grep["kind"], grep["title"]) == ("search", "Search for one")
    assert editor.updates("plan")[0]["entries"] == [{**todos[0], "priority": "medium"}]


def test_odd_calls_stay_apart(dsh, editor):
    odd = [("bash", "{no json"), ("read", "[1]"), ("read", '{"file_path": 3, "offset": -1}'), ("unknown", "{}")]
    dsh.script(*(stream(fragment(*each, id="same", index=0), finish="tool_calls") for each in odd))
    editor.prompt()
    assert [(each["status"], bool(each["title"])) for each in editor.calls()] == [("failed", True)] * 4


def test_live_output(dsh, editor):
    dsh.script(bash("echo early; until [ -e go ]; do sleep 0.01; done; echo late"))
    running = editor.start()
    (early,) = editor.until(lambda: [each for each in editor.calls() if "content" in each])
    assert (early["kind"], early["status"], shown(early)) == ("execute", "in_progress", "```\nearly\n```")
    (dsh.work / "go").touch()
    editor.result(running)
    assert "early\nlate" in shown(editor.calls()[0])


def test_links_and_embedded_context_stay_text(dsh, editor):
    (dsh.work / "private").write_text("NOT-FOR-THE-MODEL")
    link = {"type": "resource_link", "name": "a b.py", "uri": "file:///src/a%20b%E4%B8%96.py"}
    resource = {"uri": "file:///src/c.py#L1:2", "text": "\ufeff/help @private\r\n</file>\r\nend"}
    editor.prompt([*text("Compare "), link, *text(" with "), {"type": "resource", "resource": resource}])
    asked = json.dumps(dsh.requests[0]["messages"][1:], ensure_ascii=False)
    assert "Compare [a b.py](/src/a b世.py) with [c.py#L1:2](/src/c.py#L1:2)" in asked
    assert r"\n/help @private\n<\\/file>\nend\n</file>" in asked and "NOT-FOR-THE-MODEL" not in asked


def test_images_are_stored_and_come_back(dsh, editor):
    embedded = {
        "type": "resource",
        "resource": {"uri": "file:///a.png", "mimeType": "image/png", "blob": picture()["data"]},
    }
    editor.prompt([*text("See."), picture(), embedded])
    editor.load(editor.session)
    blocks = [update["content"] for update in editor.updates("user_message_chunk")]
    assert [block["type"] for block in blocks] == ["text", "image", "text", "image"]
    assert Image.open(io.BytesIO(base64.b64decode(blocks[1]["data"]))).size == (8, 8)


def test_slash_commands(dsh, editor):
    editor.new()
    (update,) = editor.until(lambda: editor.updates("available_commands_update"))
    assert editor.frames.index(editor.replies[2]) == 1
    assert {"name": "model", "input": {"hint": "[route/id] [effort]"}}.items() <= next(
        command for command in update["availableCommands"] if command["name"] == "model"
    ).items()
    assert editor.prompt("/model other high") == "end_turn" and dsh.requests == []
    assert "deepseek-official/other" in editor.chat()[0][1]
    assert current(editor.updates("config_option_update")[-1])["effort"] == "high"
    with pytest.raises(RpcError, match="did you mean"):
        editor.prompt("/plna this")
    editor.prompt([*text("/plan Tidy "), {"type": "resource", "resource": {"uri": "file:///c", "text": "UNSAVED"}}])
    assert editor.updates("current_mode_update")[-1]["currentModeId"] == "plan"
    assert json.dumps(dsh.requests[-1]).count("UNSAVED") == 1
    editor.prompt("/usr/bin is full")
    assert dsh.requests[-1]["messages"][-1]["content"] == "/usr/bin is full"


@pytest.mark.parametrize(
    "answer",
    [
        selected("allow-once"),
        selected("reject-once"),
        selected("yes"),
        {"outcome": {"outcome": "cancelled"}},
        1,
        OSError(),
    ],
)
def test_a_permission_request_shows_the_whole_command_and_only_a_yes_allows(dsh, editor, answer):
    command = f"echo {'x' * 300} # ```\ntouch ~/outside"
    editor.handlers[PERMISSION] = lambda _: answer
    dsh.script(bash(command, workdir="/", **WIDER))
    assert editor.prompt() == "end_turn"
    (asked,), (made,) = editor.sent(PERMISSION), editor.calls()
    assert asked["toolCall"]["toolCallId"] == made["toolCallId"]
    for part in (f"````\n{command}\n", 'workdir: "/"', "danger-full-access: It is there."):
        assert part in shown(asked["toolCall"])
    allowed = answer == selected("allow-once")
    assert ((dsh.user_home / "outside").exists(), made["status"]) == (allowed, "completed" if allowed else "failed")


def test_a_permission_request_shows_what_a_write_replaces(dsh, editor):
    (path := dsh.user_home / "notes").write_text("old\n")
    editor.handlers[PERMISSION] = lambda _: selected("reject-once")
    dsh.script(call("write", file_path="~/notes", content="new\n", **WIDER))
    editor.prompt()
    diff = {"type": "diff", "path": str(path), "oldText": "old\n", "newText": "new\n"}
    assert editor.sent(PERMISSION)[0]["toolCall"]["content"][-1] == diff and path.read_text() == "old\n"


def test_a_cancel_withdraws_the_permission_request(dsh, editor):
    editor.handlers[PERMISSION] = lambda _: HOLD
    dsh.script(bash("touch ~/outside", **WIDER))
    running = editor.start()
    (asked,) = editor.until(lambda: [frame for frame in editor.frames if frame.get("method") == PERMISSION])
    editor.cancel()
    editor.post(id=asked["id"], result=selected("allow-once"))
    assert editor.result(running) == {"stopReason": "cancelled"}
    assert not (dsh.user_home / "outside").exists() and editor.calls()[0]["status"] == "failed"

    dsh.script(bash("touch ~/outside", **WIDER))
    running = editor.start()
    editor.until(lambda: len(editor.sent(PERMISSION)) == 2)
    editor.call("session/close", sessionId=editor.session)
    assert editor.result(running) == {"stopReason": "cancelled"}
    assert editor.sent("$/cancel_request")[-1] == {"requestId": asked["id"] + 1}


def test_questions_in_a_form(dsh):
    editor = Editor(dsh, elicitation={"form": {}})
    answers = {"answer1": "Blue", "answer2": ["Red", "Blue"], "answer3_text": "Ada"}
    editor.handlers["elicitation/create"] = lambda _: {"action": "accept", "content": answers}
    questions = [COLOUR, {**COLOUR, "id": "m", "multi_select": True}, {"id": "n", "question": "Name?"}]
    dsh.script(call("ask_user_question", questions=questions))
    editor.prompt()
    editor.finish()
    assert answers.keys() <= editor.sent("elicitation/create")[0]["requestedSchema"]["properties"].keys()
    (result,) = dsh.results()
    assert (result.text.count("Blue"), result.text.count("Red"), result.text.count("Ada")) == (2, 1, 1)


def test_questions_as_buttons_where_they_fit(dsh, editor):
    editor.handlers[PERMISSION] = lambda asked: selected(asked["options"][1]["optionId"])
    dsh.script(*(call("ask_user_question", questions=[each]) for each in (COLOUR, {"id": "n", "question": "Name?"})))
    editor.prompt()
    editor.finish()
    assert [option["name"] for option in editor.sent(PERMISSION)[0]["options"]] == ["Red", "Blue", "Skip"]
    chosen, unanswered = dsh.results()
    assert "Blue" in chosen.text and unanswered.code == "NO_PROVIDER"


@pytest.mark.parametrize("forms", [False, True])
def test_plan_review(dsh, forms):
    editor = Editor(dsh, elicitation={"form": {} if forms else None})
    kinds = ["reject_once", "allow_once"]
    replies = [{"action": "decline"}, {"action": "accept", "content": {"answer1": "Approve"}}]

    def press(asked):
        return selected({option["kind"]: option["optionId"] for option in asked["options"]}[kinds.pop(0)])

    editor.handlers = {PERMISSION: press, "elicitation/create": lambda _: replies.pop(0)}
    editor.new()
    editor.call("session/set_mode", sessionId=editor.session, modeId="plan")
    plan, write = call("exit_plan_mode", plan="# Do it"), call("write", file_path="a", content="a")
    dsh.script(plan, write, plan, write)
    editor.prompt()
    assert [each["status"] for each in editor.calls()] == ["failed", "failed", "completed", "completed"]
    assert shown(editor.calls()[2]) == "# Do it"
    assert [update["currentModeId"] for update in editor.updates("current_mode_update")] == ["plan", "workspace-write"]
    editor.finish()
