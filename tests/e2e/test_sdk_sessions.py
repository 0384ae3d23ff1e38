"""The API: the handshake, and the life of sessions."""

import json

import pytest

from harness import bash, call, check_log, check_prefixes, say
from model import Reply
from rpc_client import Gate, Sdk, text


def prompts(request):
    return [message["content"] for message in request["messages"] if message["role"] == "user"]


def test_upstreams_exchange(dsh, sdk):
    dsh.script(bash("echo $((6 * 7))"), say("It is 42."))
    hello = sdk.call(
        "initialize", cwd=str(dsh.work), provider="deepseek-official", model="deepseek-v4-pro", maxTokens=777, later=1
    )
    assert hello["serverInfo"]["name"] == "dsh-cpp" and hello["protocolVersion"] == 1
    assert {"session/run", "shutdown"} <= set(hello["capabilities"]["methods"])
    message = sdk.prompt("Multiply.")
    sdk.until(lambda: sdk.sent("session.status")[1:])

    assert sdk.events()[0]["data"]["inserted"][0]["id"] == message
    assert [params["status"] for params in sdk.sent("session.status")] == ["running", "idle"]
    assert sdk.events()[-1]["data"]["reason"] == {"kind": "completed"}
    assert sdk.call("shutdown") == {}
    assert sdk.process.wait(20) == 0
    check_log(sdk.events())
    assert sdk.events("tool/result") == dsh.events("tool/result") and dsh.results()[0].text.strip() == "42"
    assert (dsh.requests[0]["model"], dsh.requests[0]["max_tokens"]) == ("deepseek-v4-pro", 777)


def test_the_handshake_agrees_on_a_version_and_checks_its_defaults(dsh, sdk):
    assert sdk.call("initialize", protocolVersion=99)["protocolVersion"] == 1
    assert sdk.refusal("initialize", protocolVersion=0).number == -32602
    assert sdk.refusal("initialize", provider="nobody", model="m").code == "UNKNOWN_PROVIDER"
    assert sdk.refusal("initialize", cwd=str(dsh.work / "missing")).code == "INVALID_WORKSPACE"


def test_a_known_id_resumes_in_another_process(dsh, sdk):
    dsh.script(say("One."), say("Two."), say("Three."))
    sdk.run("First.")
    second = Sdk(dsh)
    assert second.refusal("session/resume", sessionId="s").code == "SESSION_LOCKED"
    assert second.call("session/history", sessionId="s")["events"][-1]["type"] == "turn/end"
    sdk.call("session/close", sessionId="s")
    assert sdk.sent("session.closed") == [{"sessionId": "s"}]

    assert second.run("Second.")["finalResponse"] == "Two."
    second.finish()
    state = sdk.call("session/create", sessionId="s")
    assert (state["created"], state["turns"], state["title"]) == (False, 2, "First.")
    sdk.run("Third.")
    assert prompts(dsh.requests[-1]) == ["First.", "Second.", "Third."]
    check_prefixes(dsh.model.requests)
    assert sdk.refusal("session/resume", sessionId="other").code == "SESSION_NOT_FOUND"


def test_each_session_has_its_own_workspace_model_preset_and_mode(dsh, sdk):
    (other := dsh.folder / "other").mkdir()
    sdk.call("session/create", sessionId="a", cwd=str(other), model="deepseek-v4-pro", instructions="Speak Welsh.")
    sdk.call("session/create", sessionId="b", preset="minimal", permissionMode="read-only")
    dsh.script(bash("touch here"), say("."), call("bash", command="touch here"))
    sdk.run(session="a"), sdk.run(session="b")

    assert (other / "here").exists() and not (dsh.work / "here").exists()
    first, _, third, _ = dsh.model.requests
    assert (first.json["model"], third.json["model"]) == ("deepseek-v4-pro", "deepseek-flash")
    assert b"Speak Welsh." in first.body and b"Speak Welsh." not in third.body
    assert third.tools == ["bash", "str_replace_editor"]
    assert sdk.call("session/working-directory/get", sessionId="a") == {"cwd": str(other)}
    assert sdk.refusal("session/create", sessionId="a", cwd=str(dsh.work)).code == "SESSION_MISMATCH"


def test_what_a_session_keeps_when_it_is_resumed(dsh, sdk):
    sdk.call("session/create", sessionId="picked", model="deepseek-v4-pro", permissionMode="read-only", plan=True)
    sdk.call("session/create", sessionId="plain", permissionMode="danger-full-access")
    sdk.run(session="plain")
    sdk.finish()
    later = Sdk(dsh)
    later.call("initialize", model="another")
    picked, plain = (later.call("session/resume", sessionId=name) for name in ("picked", "plain"))
    assert (picked["model"], picked["permissionMode"], picked["plan"]) == ("deepseek-v4-pro", "read-only", True)
    assert (plain["model"], plain["permissionMode"]) == ("another", "workspace-write")
    later.finish()


def test_narrowing_a_session_applies_at_once_and_to_it_alone(dsh, sdk):
    dsh.script(bash("touch a"), gate := Gate(bash("touch b")), say("."), bash("touch c"))
    running = sdk.start_run("Go.")
    gate.wait()
    assert sdk.call("session/configure", sessionId="s", permissionMode="read-only")["status"] == "running"
    gate.open()
    sdk.result(running), sdk.run(session="t")
    assert sorted(path.name for path in dsh.work.iterdir()) == ["a", "c"]


@pytest.mark.parametrize(
    "params, code",
    [
        ({"permission_mode": "read-only"}, "INVALID_VALUE"),
        ({"preset": "none"}, "UNKNOWN_PRESET"),
        ({"cwd": "missing"}, "INVALID_WORKSPACE"),
        ({"provider": "nobody", "model": "m"}, "UNKNOWN_PROVIDER"),
        ({"model": "openai/gpt-5"}, "MISSING_CREDENTIAL"),
        ({"preset": "minimal", "plan": True}, "UNKNOWN_COMMAND"),
        ({"tools": [{"name": "a b", "description": ""}]}, "INVALID_VALUE"),
        ({"sessionId": "x" * 256}, "INVALID_SESSION_ID"),
        ({"sessionId": "a\nb"}, "INVALID_SESSION_ID"),
        ({"sessionId": "a\0b"}, "INVALID_SESSION_ID"),
    ],
)
def test_a_refused_session_leaves_nothing(sdk, params, code):
    assert sdk.refusal("session/create", **params).code == code
    assert sdk.call("session/list")["sessions"] == []


def test_ids_are_data(dsh, sdk):
    ids = ["..", ".", "../../escape", "/var/tmp/escape", "a/b", "a~002Fb", "会话 1", "$(touch x)", "x" * 255]
    dsh.model.script = lambda request: say(".") if b"tool_call_id" in request.body else bash("seq 99999")
    for session in ids:
        assert sdk.run(session=session)["finishReason"] == "completed"
    assert sorted(row["sessionId"] for row in sdk.call("session/list")["sessions"]) == sorted(ids)
    assert len(list(dsh.home.glob("sessions/*/*/session.jsonl.zstd"))) == len(ids)
    assert len(list(dsh.home.glob("spill/*/*.txt"))) == len(ids)
    for session in ids:
        sdk.call("session/delete", sessionId=session)
    assert not [*dsh.home.glob("sessions/*/*"), *dsh.home.glob("spill/*"), *dsh.work.iterdir()]
    assert dsh.home.exists() and not list(dsh.folder.rglob("escape"))


def test_list_rename_and_delete(dsh, sdk):
    (other := dsh.folder / "other").mkdir()
    sdk.run("Mend the parser.", "a")
    sdk.call("session/close", sessionId="a")
    sdk.call("session/create", sessionId="b", cwd=str(other))
    assert sdk.call("session/rename", sessionId="a", title=" Parser\nwork") == {"title": "Parser"}
    sdk.call("session/rename", sessionId="b", title="Empty")

    def listed(**params):
        page = sdk.call("session/list", **params)
        return sorted((row["sessionId"], row["title"], row.get("status")) for row in page["sessions"]), page["hasMore"]

    a, b = ("a", "Parser", None), ("b", "Empty", "idle")
    assert listed() == ([a, b], False)
    assert listed(cwd=str(other)) == ([b], False) and listed(search="mend") == ([a], False)
    (first,), more = listed(limit=1)
    assert more and listed(offset=1) == ([row for row in (a, b) if row != first], False)
    for session in "ab":
        sdk.call("session/delete", sessionId=session)
    assert listed() == ([], False) and sdk.refusal("session/delete", sessionId="a").code == "SESSION_NOT_FOUND"


def test_fork(dsh, sdk):
    sdk.run("One."), sdk.run("Two.")
    copy = sdk.call("session/fork", sessionId="s", newSessionId="f", turns=1, model="deepseek-v4-pro")
    assert (copy["sessionId"], copy["parentSessionId"], copy["turns"]) == ("f", "s", 1)
    sdk.run("Other.", "f")
    assert prompts(dsh.requests[-1]) == ["One.", "Other."] and dsh.requests[-1]["model"] == "deepseek-v4-pro"
    assert sdk.refusal("session/fork", sessionId="s", newSessionId="f").code == "SESSION_ALREADY_EXISTS"
    sdk.call("session/close", sessionId="f")
    assert sdk.refusal("session/fork", sessionId="s", newSessionId="f").code == "SESSION_ALREADY_EXISTS"
    assert sdk.refusal("session/fork", sessionId="s", turns=9).code == "INVALID_BOUNDARY"
    assert len(sdk.call("session/list")["sessions"]) == 2


def long_session(dsh, sdk):
    """Many of the store's pages."""
    dsh.model.script = lambda request: say("word " * 8000)
    for turn in range(12):
        sdk.run(f"Turn {turn}.")
    return sdk.events()


def test_history_in_pages_from_either_end(dsh, sdk):
    live = long_session(dsh, sdk)
    forward, backward = [], []
    while True:
        page = sdk.call("session/history", sessionId="s", fromSeq=len(forward), limit=17, events="all")
        forward += page["events"]
        if not page["hasMore"]:
            break
    while True:
        end = {"beforeSeq": backward[0]["seq"]} if backward else {}
        page = sdk.call("session/history", sessionId="s", newest=True, limit=9, **end)
        backward[:0] = page["events"]
        if not page["hasMore"]:
            break
    assert forward == live and backward == [event for event in live if event["type"] != "assistant/chunk"]
    assert sdk.call("session/history", sessionId="s", fromSeq=10**6) == {"events": [], "hasMore": False}
    assert sdk.refusal("session/history", sessionId="none").code == "SESSION_NOT_FOUND"


@pytest.mark.parametrize("compression", ["zstd", "none"])
def test_a_long_stored_log_is_read_from_its_end(dsh, compression):
    dsh.patch({"id": "session-persistence-jsonl", "merge": {"compression": compression}})
    dsh.script(*(Reply(["word " * 900] * 5, [("bash", {"command": "true", "description": "Step"})]) for _ in range(20)))
    session = dsh.task("Go.").session
    sdk, events = Sdk(dsh), []
    while not events or events[0]["seq"] > 0:
        end = {"beforeSeq": events[0]["seq"]} if events else {}
        events[:0] = sdk.call("session/history", sessionId=session, newest=True, limit=31, events="all", **end)[
            "events"
        ]
    sdk.finish()
    sdk = Sdk(dsh)
    assert events == sdk.call("session/history", sessionId=session, limit=10_000, events="all")["events"]
    sdk.finish()


def test_a_subscription_has_no_gap_between_stored_and_live_events(dsh, sdk):
    long_session(dsh, sdk)
    sdk.finish()
    later = Sdk(dsh)
    later.send("session/subscribe", sessionId="s", fromSeq=5)
    later.run()
    end = later.call("session/get", sessionId="s")["nextSeq"]
    assert [event["seq"] for event in later.events()] == list(range(5, end))
    assert later.refusal("session/subscribe", sessionId="s", fromSeq=end + 1).number == -32602
    later.call("session/subscribe", sessionId="s", events="none")
    later.run()
    assert later.events()[-1]["seq"] == end - 1
    later.finish()


def test_catalogues(dsh):
    dsh.env["DEEPSEEK_BASE_URL"] += "/anthropic"  # Its models are known without asking.
    sdk = Sdk(dsh)
    presets = sdk.call("preset/list")
    assert presets["default"] == "standard" and [row["id"] for row in presets["presets"]] == ["standard", "minimal"]
    models = sdk.call("model/list", providers=["deepseek-official", "openai"])
    assert "deepseek-flash" in [row["id"] for row in models["models"]]
    assert [(row["provider"], row["code"]) for row in models["unavailable"]] == [("openai", "MISSING_CREDENTIAL")]
    reference = sdk.call("rpc/describe")
    assert list(reference["methods"]) == sdk.call("initialize")["capabilities"]["methods"]
    assert all(method["doc"] and "result" in method for method in reference["methods"].values())
    sdk.finish()


def test_the_minimal_profile_stands_alone(dsh):
    dsh.patches.clear()
    minimal = Sdk(dsh, "sdk-minimal")
    dsh.script(
        call("bash", command="mkdir sub; cd sub; x=kept"),
        call("str_replace_editor", command="create", path=str(dsh.work / "sub/a"), file_text="written"),
        call("bash", command="echo $x $(cat a); touch ~/outside"),
    )
    assert minimal.run()["finishReason"] == "completed"
    assert minimal.finish() == ""
    assert dsh.model.requests[0].tools == ["bash", "str_replace_editor"]
    assert dsh.results()[-1].text.startswith("kept written") and not (dsh.user_home / "outside").exists()
    assert "bundle base" not in dsh.run("--profile", "sdk-minimal", "--dump-config").out


def test_a_home_where_upstream_has_made_its_profile(dsh):
    (folder := dsh.home / "profiles/sdk").mkdir(parents=True)
    bundles = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"]
    (folder / "package.json").write_text(json.dumps({"dsh": {"profile": {"bundles": bundles}}}))
    (folder / "cordis.patch.yml").write_text("[]\n")
    sdk = Sdk(dsh)
    assert sdk.run()["finalResponse"] == "done" and sdk.finish() == ""


def test_requests_from_a_file_are_answered_before_the_end(dsh, sdk):
    sdk.run("Stored.")
    frames = [
        {"id": 1, "method": "session/list"},
        {"id": 2, "method": "session/history", "params": {"sessionId": "s"}},
        {"id": 3, "method": "session/steer", "params": {"sessionId": "", "contentBlocks": text("x")}},
    ]
    (saved := dsh.folder / "requests").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, frames)))
    with saved.open() as source:
        run = dsh.finish(dsh.start("--profile", "sdk", stdin=source))
    replies = {reply["id"]: reply for reply in map(json.loads, run.out.splitlines())}
    assert replies[1]["result"]["sessions"][0]["title"] == "Stored." and replies[2]["result"]["events"]
    assert replies[3]["error"]["data"]["code"] == "INVALID_SESSION_ID" and run.code == 0
