"""Answers that last, and permission presets."""

import pytest

from acp_client import selected, shown
from harness import bash
from rpc_client import Sdk
from servers import Server
from tooling import codes, write

WIDER = {"sandbox_permissions": "danger-full-access", "justification": "It is there."}
ASKED = "approval/request"


def answering(sdk, outcome="allowed-once", **more):
    sdk.call("initialize", approvalRequests=True)
    sdk.handlers[ASKED] = lambda _: {"outcome": outcome, **more}
    return sdk


def command(sdk, line):
    return sdk.call("command/run", sessionId="s", line=line)["finalResponse"]


def asks(dsh, sdk, reply, session="s"):
    before = len(sdk.sent(ASKED))
    dsh.script(reply)
    sdk.run(session=session)
    return len(sdk.sent(ASKED)) > before


@pytest.mark.parametrize(
    "answer, again",
    [
        ({}, [True, True]),
        ({"remember": "session"}, [False, True]),
        ({"remember": "project"}, [False, False]),
        ({"outcome": "rejected", "remember": "project"}, [True, True]),
        ({"remember": "forever"}, [True, True]),
    ],
)
def test_how_long_an_answer_lasts(dsh, sdk, answer, again):
    answering(sdk, **answer)
    same = bash("echo a", **WIDER)
    assert [asks(dsh, sdk, same, session) for session in "sst"] == [True, *again]
    rule = 'allow: {tool: "bash", command: "echo a", sandbox: "danger-full-access"}'
    assert sdk.sent(ASKED)[0]["offers"] == [{"remember": each, "rule": rule} for each in ("session", "project")]
    assert (rule in dsh.run("permissions").out) == (again == [False, False])
    if not again[0]:
        made, used = (event["data"] for event in sdk.events("approval/decided"))
        assert (made["rule"], made["remember"]) == (rule, answer["remember"])
        assert (used["rule"], used["outcome"]) == (rule, "allowed-once") and "remember" not in used
    assert asks(dsh, sdk, bash("echo a; id", **WIDER))


@pytest.mark.parametrize(
    "same, other",
    [
        (bash("echo *", **WIDER), bash("echo a", **WIDER)),
        (bash('echo "é: #\\"\n\ttrue', **WIDER), bash("echo", **WIDER)),
        (bash("ls", workdir="/usr", **WIDER), bash("ls", **WIDER)),
        (write("~/[a]*", "x", **WIDER), write("~/ab", "x", **WIDER)),
    ],
)
def test_a_remembered_answer_covers_only_what_was_shown(dsh, sdk, same, other):
    answering(sdk, remember="project")
    assert [asks(dsh, sdk, reply) for reply in (same, same, other)] == [True, False, True]


def test_a_request_has_the_diff(dsh, sdk):
    assert asks(dsh, answering(sdk, "rejected"), write("~/a", "new", **WIDER))
    assert sdk.sent(ASKED)[0]["diff"] == {"path": f"{dsh.user_home}/a", "newText": "new"}


def test_a_host_is_remembered_for_the_project(dsh, sdk):
    answering(sdk, remember="project")
    with Server() as server:
        fetch = bash(f"curl -sS -m 60 --noproxy '' http://127.0.0.1:{server.port}/")
        assert [asks(dsh, sdk, fetch, session) for session in "st"] == [True, False] and len(server.seen) == 2
    assert sdk.sent(ASKED)[0]["offers"] == [
        {"remember": "project", "rule": f'allow: {{host: "127.0.0.1:{server.port}"}}'}
    ]


def test_an_ask_rule_asks_every_time_until_it_is_removed(dsh, sdk):
    answering(sdk, remember="project")
    sdk.call("session/create", sessionId="s")
    assert '1. ask: {command: "id"}' in command(sdk, "/permissions add session ask: {command: id}")
    assert [asks(dsh, sdk, bash("id"), session) for session in "sst"] == [True, True, False]
    assert "offers" not in sdk.sent(ASKED)[0] and "allow" not in dsh.run("permissions").out
    command(sdk, "/permissions remove session 1")
    assert not asks(dsh, sdk, bash("id"))


def test_a_denial_made_while_the_person_is_asked_holds(dsh, sdk):
    dsh.write_home("permissions.yaml", "- ask: {tool: bash}")
    answering(sdk).handlers[ASKED] = lambda _: (
        dsh.write_home("permissions.yaml", "- deny: {tool: bash}") and {"outcome": "allowed-once"}
    )
    assert asks(dsh, sdk, bash("touch a")) and not (dsh.work / "a").exists()


@pytest.mark.parametrize("option", ["allow-session", "allow-project"])
def test_an_editor_is_offered_the_lasting_answers(dsh, editor, option):
    editor.handlers["session/request_permission"] = lambda _: selected(option)
    dsh.script(bash("echo a", **WIDER), bash("echo a", **WIDER))
    editor.prompt()
    (asked,) = editor.sent("session/request_permission")
    assert [each["kind"] for each in asked["options"]] == ["allow_once", "allow_always", "allow_always", "reject_once"]
    assert 'allow: {tool: "bash", command: "echo a"' in shown(asked["toolCall"])
    assert [each["status"] for each in editor.calls()] == ["completed"] * 2
    assert ("echo a" in dsh.run("permissions").out) == (option == "allow-project")


def test_a_preset_sets_the_mode_and_the_policy_of_one_session(dsh):
    dsh.write_home("settings.yaml", "permission: {presets: {locked: {sandbox: read-only, approval: never}}}")
    sdk = answering(Sdk(dsh))
    state = sdk.call("session/create", sessionId="s", permissionPreset="locked")
    assert (state["permissionPreset"], state["permissionMode"]) == ("locked", "read-only")
    assert [event["data"] for event in sdk.events()] == [
        {"preset": "locked"},
        {"policy": "never"},
        {"mode": "read-only"},
    ]
    assert [asks(dsh, sdk, bash("id", **WIDER), session) for session in "st"] == [False, True]
    assert "locked" in str(sdk.refusal("session/create", permissionPreset="lockd"))
    sdk.finish()

    sdk = answering(Sdk(dsh))
    assert not asks(dsh, sdk, bash("id", **WIDER))
    assert command(sdk, "/permission").startswith("The permission preset is locked.\n")
    assert command(sdk, "/permission workspace-write") == "The permission preset is workspace-write."
    assert asks(dsh, sdk, bash("id", **WIDER))
    mixed = sdk.call("session/create", permissionPreset="locked", permissionMode="workspace-write")
    assert mixed["permissionPreset"] == "custom"
    sdk.finish()


def test_the_default_preset(dsh):
    dsh.write_home("settings.yaml", "permission: {defaultPreset: read-only}")
    assert codes(dsh.use(write("a", "x"))) == ["FS_SANDBOX_DENIED"]
    dsh.env["DSH_PERMISSION_MODE"] = "workspace-write"
    assert codes(dsh.use(write("a", "x"))) == [None]
    dsh.write_home("settings.yaml", "permission: {defaultPreset: readonly}")
    assert 'no permission preset "readonly"' in dsh.task("Go.", expect=1).err


def test_doctor_and_sandbox_go_by_the_default_preset(dsh):
    dsh.write_home("settings.yaml", "permission: {defaultPreset: read-only}")
    assert dsh.run("sandbox", "--", "touch", "a").code == 1 and not (dsh.work / "a").exists()
    dsh.write_home("settings.yaml", "permission: {defaultPreset: danger-full-access}")
    report = dsh.run("doctor").out
    assert "mode      danger-full-access" in report and "enforced" not in report


@pytest.mark.parametrize("turn", [1, 2])
@pytest.mark.parametrize("preset", ["locked", "workspace-write"])
def test_a_rewind_does_not_widen_a_session(dsh, preset, turn):
    presets = "{locked: {sandbox: read-only, approval: never}}"
    dsh.write_home("settings.yaml", f"permission: {{defaultPreset: danger-full-access, presets: {presets}}}")
    sdk = Sdk(dsh)
    sdk.run()
    sdk.run()
    command(sdk, f"/permission {preset}")
    fork = sdk.call("session/rewind", sessionId="s", turn=turn)["sessionId"]
    assert sdk.call("session/get", sessionId=fork)["permissionPreset"] == preset
    sdk.finish()
