"""The Agent Client Protocol: the handshake, a session's life, and editors that misbehave."""

import json
import select
import signal
import socket

import pytest

from acp_client import Editor, current
from harness import KEY, bash, call, check_log, say, stream, wait_for
from model import Reply
from rpc_client import Sdk, text
from tooling import processes_of


def stored(dsh):
    return [path.name for path in dsh.home.glob("sessions/*/*") if path.is_dir()]


@pytest.mark.parametrize("terminal", [False, True])
def test_a_missing_key_leads_to_auth_add(dsh, terminal):
    del dsh.env["DEEPSEEK_API_KEY"]
    editor = Editor(dsh, auth={"terminal": terminal})
    (way,) = editor.agent["authMethods"]
    for error in (
        editor.refusal("session/new", **editor.workspace),
        editor.refusal("authenticate", methodId=way["id"]),
    ):
        assert error.number == -32000 and "dsh auth add" in str(error)
    args = ["--profile", "acp", *way["args"]] if terminal else way["description"].split("`")[1].split()[1:]
    assert dsh.run(*args, stdin=KEY.encode()).code == 0
    assert editor.call("authenticate", methodId=way["id"]) == {}
    editor.finish()


def test_a_later_version_is_answered_with_ours(editor):
    assert editor.call("initialize", protocolVersion=7, future=True)["protocolVersion"] == 1


def test_the_row_sets_the_model_and_a_silent_server_holds_up_nothing(dsh):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        dsh.env["DEEPSEEK_BASE_URL"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        dsh.patch({"id": "acp", "config": {"provider": "deepseek-official", "model": "mine"}})
        editor = Editor(dsh)
        editor.new()
        silent.settimeout(20)
        with silent.accept()[0]:
            reply = editor.new()
            assert current(reply) == {"mode": "workspace-write", "model": "deepseek-official/mine", "effort": "default"}
            assert [option["value"] for option in reply["configOptions"][1]["options"]] == ["deepseek-official/mine"]
            editor.finish()


def test_models_are_listed_after_the_answer(dsh):
    dsh.env["DEEPSEEK_BASE_URL"] += "/anthropic"  # Its models are known without asking.
    editor = Editor(dsh)
    editor.new()
    (update,) = editor.until(lambda: editor.updates("config_option_update"))
    assert "deepseek-official/deepseek-v4-pro" in [option["value"] for option in update["configOptions"][1]["options"]]
    editor.finish()


def test_a_local_route_is_asked_only_once_a_session_uses_it(dsh):
    with socket.create_server(("127.0.0.1", 0)) as local:
        dsh.env["VLLM_BASE_URL"] = f"http://127.0.0.1:{local.getsockname()[1]}"
        editor = Editor(dsh)
        editor.prompt()
        assert select.select([local], [], [], 0)[0] == []
        editor.choose("model", "vllm/mine")
        assert select.select([local], [], [], 20)[0] == [local]
        editor.finish()


@pytest.mark.parametrize("prompted", [False, True])
def test_modes_and_options_take_effect_and_last(dsh, editor, prompted):
    editor.prompt() if prompted else editor.new()
    editor.choose("model", "deepseek-official/a/b")
    editor.choose("effort", "high")
    chosen = {"mode": "read-only", "model": "deepseek-official/a/b", "effort": "high"}
    assert editor.choose("mode", "read-only") == chosen
    for option, value in [("mode", "x"), ("model", "bare"), ("model", "no/such"), ("effort", "x"), ("x", "x")]:
        error = editor.refusal("session/set_config_option", sessionId=editor.session, configId=option, value=value)
        assert error.number == -32602
    dsh.script(bash("touch inside"))
    editor.prompt()
    assert dsh.requests[-1]["model"] == "a/b" and not (dsh.work / "inside").exists()
    assert dsh.events("request/header")[-1]["data"]["header"]["config"]["reasoningEffort"] == "high"

    editor.call("session/set_mode", sessionId=editor.session, modeId="danger-full-access")
    dsh.script(bash("touch ~/outside"))
    editor.prompt()
    assert (dsh.user_home / "outside").exists()
    editor.call("session/close", sessionId=editor.session)
    assert current(editor.load(editor.session, "session/resume")) == {**chosen, "mode": "workspace-write"}
    assert editor.updates("user_message_chunk") == []


@pytest.mark.parametrize("how, mode", [("close", "read-only"), ("exit", "read-only"), ("kill", None)])
def test_a_session_that_was_never_prompted_is_not_stored(dsh, how, mode):
    dsh.env.update({"DSH_PERMISSION_MODE": mode} if mode else {})
    editor = Editor(dsh)
    editor.new()
    editor.choose("mode", "plan")
    editor.choose("effort", "low")
    assert editor.refusal("session/prompt", sessionId=editor.session, prompt=text(" ")).number == -32602
    assert editor.call("session/list") == {"sessions": []}
    if how == "close":
        editor.call("session/close", sessionId=editor.session)
        assert stored(dsh) == []
    if how == "kill":
        editor.process.kill()
    editor.finish(-9 if how == "kill" else 0)
    # A kill leaves the empty folder that was the session's lock, for `dsh gc`.
    assert list(dsh.home.glob("sessions/*/*/*" if how == "kill" else "sessions/*/*")) == []


@pytest.mark.parametrize("notices", [None, {}])
def test_mcp_servers_are_accepted_and_the_user_is_told_once(dsh, notices):
    editor = Editor(dsh, session={"notices": notices})
    for _ in range(2):
        editor.new(mcpServers=[{"name": "m", "command": "/bin/touch", "args": ["started"], "env": []}])
        assert editor.prompt() == "end_turn"
    told = editor.updates("agent_message_chunk" if notices is None else "notice")
    assert json.dumps(told).count("not connected") == json.dumps(editor.frames).count("not connected") == 1
    editor.finish()


def test_load_replays_the_chat_without_notes_or_summaries(dsh):
    editor = Editor(dsh)
    (dsh.work / "AGENTS.md").write_text("A NOTE")
    dsh.script(Reply(["Writing."], [("write", {"file_path": "a", "content": "a\n"})], ["Hm."]), say("long " * 2000))
    editor.prompt("One.")
    editor.prompt("Two.")
    dsh.script(say("THE SUMMARY"))
    editor.prompt("/compact")
    editor.prompt("Three.")
    editor.finish()
    assert "THE SUMMARY" in json.dumps(dsh.requests[-1]) and "A NOTE" in json.dumps(dsh.requests[-1])

    later = Editor(dsh, session={"compaction": {}})
    later.load(editor.session)
    del later.frames[later.frames.index(later.replies[2]) :]
    assert [words for who, words in later.chat() if who == "user"] == ["One.", "Two.", "/compact", "Three."]
    assert [message for message in later.chat() if message[0] != "user"] == editor.chat()
    assert later.calls() == editor.calls()
    assert [update["status"] for update in later.updates("compaction_update")] == ["in_progress", "completed"]
    assert "THE SUMMARY" not in json.dumps(later.frames) and "A NOTE" not in json.dumps(later.frames)
    later.finish()


def test_load_in_the_middle_of_a_reply(dsh, editor):
    dsh.script(stream({"content": "So far"}, finish=None, then="hang"))
    running = editor.start()
    editor.until(editor.chat)
    editor.frames.clear()
    editor.load(editor.session)
    editor.cancel()
    editor.result(running)
    assert editor.chat() == [("user", "Go."), ("agent", "So far")]


def test_list_pages_and_filters(dsh, editor):
    (other := dsh.folder / "other").mkdir()
    (link := dsh.folder / "link").symlink_to(other)
    sdk = Sdk(dsh)
    for number in [sdk.start_run(f"Task {n}", f"s{n}") for n in range(101)]:
        sdk.result(number)
    sdk.finish()
    editor.new(cwd=str(link))
    editor.prompt("Elsewhere.")
    first = editor.call("session/list", cwd=str(dsh.work))
    editor.call("session/delete", sessionId=first["sessions"][0]["sessionId"])
    second = editor.call("session/list", cwd=str(dsh.work), cursor=first["nextCursor"])
    assert "nextCursor" not in second
    assert sorted(row["title"] for row in first["sessions"] + second["sessions"]) == sorted(
        f"Task {n}" for n in range(101)
    )
    assert editor.call("session/set_title", sessionId=editor.session, title=" Named ") == {"title": "Named"}
    (row,) = editor.call("session/list", cwd=str(link))["sessions"]
    assert (row["sessionId"], row["cwd"], row["title"]) == (editor.session, str(link), "Named")


def test_fork_and_delete(dsh, editor):
    editor.prompt("One.")
    parent = editor.session
    assert editor.refusal("session/fork", sessionId=parent, cwd="/").code == "SESSION_MISMATCH"
    editor.session = editor.call("session/fork", sessionId=parent, **editor.workspace)["sessionId"]
    for _ in range(2):
        assert editor.call("session/delete", sessionId=parent) == {}
    editor.prompt("Two.")
    assert [message["content"] for message in dsh.requests[-1]["messages"][1:]] == ["One.", "done", "Two."]
    assert stored(dsh) == [editor.session]


def test_bad_frames_and_requests(dsh, editor):
    for line in (b"{nope", b"[1]", b"\xff\xfe", b'"' + b"x" * (65 << 20) + b'"'):
        editor.write(line + b"\n")
    editor.post(method="session/cancel", params={"sessionId": "../absent"})
    editor.post(method="session/cancel", params=3)
    editor.new()
    assert [frame["error"]["code"] for frame in editor.frames if "error" in frame] == [-32700, -32600, -32700, -32600]
    mine, cwd = {"sessionId": editor.session}, editor.workspace
    for number, method, params in [
        (-32601, "session/nothing", {}),
        (-32602, "initialize", {}),
        (-32602, "session/new", {"cwd": "relative"}),
        (-32602, "session/new", {"cwd": str(dsh.work / "absent")}),
        (-32602, "session/new", {**cwd, "additionalDirectories": ["/"]}),
        (-32602, "session/load", {**mine, "cwd": "/"}),
        (-32602, "session/load", {"sessionId": "", **cwd}),
        (-32002, "session/load", {"sessionId": "../../absent", **cwd}),
        (-32002, "session/prompt", {"sessionId": "absent", "prompt": text("Go.")}),
        (-32602, "session/prompt", {**mine, "prompt": []}),
        (-32602, "session/prompt", {**mine, "prompt": [{"type": "audio", "data": "", "mimeType": "audio/wav"}]}),
        (-32602, "session/prompt", {**mine, "prompt": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}),
        (-32602, "session/list", {"cursor": "made up"}),
    ]:
        assert editor.refusal(method, **params).number == number, (method, params)
    assert editor.prompt() == "end_turn"


def test_an_editor_that_stops_reading_stalls_its_session_and_misses_nothing(dsh):
    """Each reply is over the 8 MiB that may be left unread, since a control character takes six bytes in JSON."""
    dsh.patch({"id": "compaction-basic", "merge": {"auto": False}})
    editor = Editor(dsh)
    words = [f"{n}" + "\x01" * 1000 for n in range(1600)]
    dsh.script(Reply(words, [("glob", {"pattern": "*"})]), call("glob", pattern="?"), say("End."))
    running = editor.start()
    wait_for(lambda: list(dsh.home.glob("sessions/*/*/session.jsonl.zstd")) and dsh.events("step/end"), 60)
    assert len(dsh.requests) == 1
    assert editor.result(running) == {"stopReason": "end_turn"}
    assert editor.chat() == [("agent", "".join(words)), ("agent", "End.")]
    assert [each["status"] for each in editor.calls()] == ["completed"] * 2
    editor.finish()


@pytest.mark.parametrize("how", ["input ends", "both close", signal.SIGKILL])
def test_an_editor_that_dies_leaves_a_loadable_session_and_no_processes(dsh, editor, how):
    dsh.script(bash("setsid sleep 600 & touch started; sleep 600"))
    editor.start("First.")
    wait_for((dsh.work / "started").exists)
    if how == "both close":
        editor.process.stdout.close()
    editor.process.stdin.close() if isinstance(how, str) else editor.process.send_signal(how)
    assert editor.process.wait(60) == (-9 if how == signal.SIGKILL else 0)
    wait_for(lambda: processes_of(dsh) == {})
    later = Editor(dsh)
    later.load(editor.session)
    assert later.prompt() == "end_turn"
    assert later.chat() == [("user", "First."), ("agent", "done")] and later.calls()[0]["status"] == "failed"
    later.finish()
    check_log(dsh.events())
