"""Children in other processes: this binary through its API and through ACP, and an agent on ACP's own library."""

import json
from pathlib import Path

import pytest

from acp_client import NODE
from cast import delegate
from harness import BINARY, KEY, bash, call, check_log, wait_for
from other_agents import QUESTION, EveryProduct, Family, family_of
from rpc_client import HOLD, Gate

MODES = {mode: mode for mode in ("read-only", "workspace-write", "danger-full-access")}


class OtherDsh(Family):
    provider, dialect, profile = "dsh-sdk", "completions", "sdk"

    def config(self):
        env = {"DSH_HOME": str(self.dsh.folder / "child"), "DEEPSEEK_BASE_URL": self.model.url}
        args = ["--profile", self.profile, "--patch", str(self.dsh.patches[0])]
        return {"command": str(BINARY), "args": args, "env": env, "passEnv": ["DEEPSEEK_API_KEY"]}

    def shell(self, command):
        return bash(command)

    def unconfined_shell(self, command):
        return bash(command, sandbox_permissions="danger-full-access", justification="It is outside.")

    def question(self):
        return call("ask_user_question", questions=[{"id": "colour", **QUESTION}])


class DshOverAcp(OtherDsh):
    provider = profile = "acp"
    steers = reports_usage = False

    def config(self):
        return {**super().config(), "modes": MODES}


class LibraryAgent(Family):
    provider = "acp"

    def config(self):
        self.notes_file = self.dsh.folder / "notes"
        args = [str(Path(__file__).with_name("acp_child.js")), str(self.notes_file)]
        return {"command": NODE, "args": args, "modes": {"workspace-write": "careful"}}

    def notes(self):
        return self.notes_file.read_text().splitlines() if self.notes_file.exists() else []


class TestThisBinary(EveryProduct):
    @pytest.fixture(params=[OtherDsh, DshOverAcp])
    def family(self, dsh, request):
        with family_of(request.param, dsh) as family:
            yield family


@pytest.fixture
def family(dsh):
    with family_of(LibraryAgent, dsh) as family:
        yield family


def test_the_providers_are_off_until_enabled(dsh):
    dsh.task("Go.")
    assert not {"subagent_codex", "subagent_claude_code", "subagent_acp", "subagent_dsh"} & {
        *dsh.model.requests[0].tools
    }


def test_a_dsh_that_delegates_to_itself_stops(dsh):
    rows = [{"id": "subagent-dsh-sdk", "disabled": False}, {"id": "tool-subagent-dsh-sdk", "disabled": False}]
    dsh.write_home("cordis.patch.yml", json.dumps(rows))
    dsh.env["PATH"] += f":{BINARY.parent}"
    dsh.script(*[call("subagent_dsh", description="Again", prompt="Again.", run_in_background=False)] * 4)
    dsh.task("Go.")
    assert "3 programs deep" in dsh.requests[4]["messages"][-1]["content"] and len(dsh.requests) == 8


@pytest.mark.parametrize(
    "offered, outcome, chosen",
    [
        ("allow_always allow_once reject_once", "allowed-once", "allow_once"),
        ("allow_once reject_always reject_once", "rejected", "reject_once"),
        ("allow_once reject_always", "rejected", "cancelled"),
        ("allow_always reject_once", "allowed-once", "reject_once"),
    ],
)
def test_an_answer_is_for_one_call(family, offered, outcome, chosen):
    family.outcome = outcome
    assert "Deployed." in family.delegate(f"tool {offered}").text
    assert [result.text for result in family.dsh.results(family.id)] == [chosen]
    assert json.loads(family.events("tool/call")[0]["data"]["arguments"]) == {"target": "staging"}
    assert {"type": "reasoning", "text": "Hmm."} in family.events("assistant/message")[0]["data"]["message"]["content"]
    assert [each["arguments"] for each in family.approvals()] == [{"target": "staging"}] * ("allow_once" in offered)


@pytest.mark.parametrize(
    "permission, mode, chosen",
    [
        ("reject", "workspace-write", "reject_once"),
        ("allow", "workspace-write", "reject_once"),
        ("allow", "danger-full-access", "allow_once"),
    ],
)
def test_its_row_can_answer_but_not_widen_a_mode(family, permission, mode, chosen):
    family.configure(permission=permission)
    family.settings = {"permissionMode": mode}
    family.delegate("tool allow_once reject_once")
    assert family.dsh.results(family.id)[0].text == chosen


@pytest.mark.parametrize(
    "count, reply",
    [
        ("3", {"action": "accept", "content": {"colour": "blue", "sizes": ["s", "m"], "count": 3, "gift": False}}),
        ("a few", {"action": "decline"}),
    ],
)
def test_a_form_becomes_questions(family, count, reply):
    family.answers = [{"selected": ["blue"]}, {"selected": ["S", "M"]}, {"custom": count}, {"selected": ["No"]}]
    family.delegate("form")
    assert json.loads(family.said()[0]) == reply


@pytest.mark.parametrize("outcome", ["allowed-once", "rejected"])
def test_without_a_mode_that_is_no_wider_the_person_is_asked_first(family, outcome):
    family.settings, family.outcome = {"permissionMode": "read-only"}, outcome
    result = family.delegate("count")
    (asked,) = family.approvals()
    assert "read-only" in asked["reason"] and asked["arguments"]["program"] == NODE
    assert (result.code, family.notes()) == (("APPROVAL_DENIED", []) if outcome == "rejected" else (None, ["started"]))


def test_it_gets_no_prompt_if_it_refuses_the_mode(family):
    family.configure(modes={"workspace-write": "unknown"})
    result = family.delegate("hang")
    assert result.code == "SUBAGENT_FAILED" and "no such mode" in result.text and family.notes() == ["started"]


def test_it_gets_only_the_secrets_that_its_row_names(family):
    family.dsh.env |= {"ITS_TOKEN": "for-it", "OTHER_TOKEN": "not-for-it"}
    family.configure(passEnv=["ITS_TOKEN"], env={"COLOUR": "blue"})
    family.delegate("environment")
    variables = json.loads(family.said()[0])
    assert (variables["ITS_TOKEN"], variables["COLOUR"]) == ("for-it", "blue")
    assert not {"not-for-it", KEY} & {*variables.values()}


def test_an_agent_that_cannot_resume_keeps_its_process(family):
    family.start_child("count")
    family.ending(1)
    family.send("count")
    family.ending(2)
    assert family.said() == ["Turn 1.", "Turn 2."] and family.notes() == ["started", "mode careful"]
    family.sdk.finish()
    assert family.processes() == {}
    family.connect()
    family.send("count")
    assert "Start a new child" in family.ending(3)["error"]["message"]


@pytest.mark.parametrize(
    "fault, code, words",
    [
        ("throw", "SUBAGENT_FAILED", "out of quota"),
        ("exit", "SUBAGENT_CRASHED", "exited with status 3"),
        ("exit", "SUBAGENT_CRASHED", "no memory left"),
        ("die", "SUBAGENT_CRASHED", "killed by SIGKILL"),
        ("babble", "SUBAGENT_CRASHED", "broke the protocol"),
        ("leave the mode", "SUBAGENT_FAILED", "left the mode careful"),
        ("flood with one line", "SUBAGENT_CRASHED", "exceeds 33554432 bytes"),
        ("flood with requests", "SUBAGENT_FLOODED", "requests without end"),
        ("flood with calls", "SUBAGENT_FLOODED", "tool calls without end"),
    ],
)
def test_a_fault_is_a_clear_error_with_what_it_had_said(family, fault, code, words):
    family.outcome = HOLD
    result = family.delegate(fault)
    assert result.code == code and words in result.text and "Half of it." in result.text and "\x1b" not in result.text
    assert family.processes() == {}
    check_log(family.events())


def test_a_flood_of_text_is_stopped_and_only_its_end_reaches_the_parent(family):
    result = family.delegate("flood with text")
    assert result.code == "SUBAGENT_FLOODED" and "x" * 1000 in result.text and len(result.text) < 10_000
    assert family.processes() == {} and family.said()[0].startswith("Half of it.")


@pytest.mark.parametrize("fault, limit", [("hang", 2000), ("flood with noise", 2000), ("hang in a call", 12000)])
def test_a_child_that_falls_silent_is_stopped(family, fault, limit):
    family.dsh.patch({"id": "subagent", "merge": {"outsideSilenceMs": 2000}})
    result = family.delegate(fault)
    assert result.code == "SUBAGENT_HUNG" and f"{limit} ms" in result.text and "Half of it." in result.text
    assert family.processes() == {}
    check_log(family.events())


def test_a_child_that_ignores_an_interrupt_is_ended(family):
    running = family.begin_to_delegate("hang in a call")
    wait_for(lambda: "at work" in family.notes())
    family.sdk.call("session/cancel", sessionId="s")
    assert family.sdk.result(running)["finishReason"] == "aborted"
    wait_for(lambda: family.processes() == {})
    assert family.notes()[-1] == "cancel"


def test_its_usage_and_cost_are_counted_once(family):
    family.start_child("tool allow_always")
    family.ending(1)
    family.send("tool allow_always")
    family.ending(2)
    spent = [event["data"] for event in family.events("subagent/usage")]
    assert sum(each["cost"] for each in spent) == 0.5 and sum(each["usage"]["inputTokens"] for each in spent) == 200
    total = json.loads(family.dsh.run("sessions", "stats", family.id, "--json").out)["total"]
    assert (total["cost"], total["requests"]) == (0.5, 2)


def test_another_dsh_is_counted_with_its_own_subagents(dsh):
    with family_of(OtherDsh, dsh) as family:
        family.script(delegate("kid"))
        family.delegate()
        assert len(family.model.requests) == 3
        assert family.sdk.call("subagent/list", sessionId="s")["usage"]["outputTokens"] == 30


def test_what_another_product_wrote_is_rewound_but_not_replayed(dsh):
    with family_of(OtherDsh, dsh) as family:
        gate = Gate(bash("touch made"))
        family.script(gate)
        family.start_child()
        gate.open()
        family.sdk.until(lambda: len(family.sdk.events("turn/end")) == 2)
        assert [file["path"] for file in family.sdk.call("session/diff", sessionId="s")["files"]] == ["made"]
        assert "another product ran it" in dsh.run("replay", family.id).out


def test_narrowing_the_parents_mode_ends_it(family):
    family.start_child("hang")
    wait_for(lambda: "at work" in family.notes())
    family.sdk.call("session/configure", sessionId="s", permissionMode="read-only")
    assert family.processes() == {} and family.ending(1)["error"]["code"] == "SUBAGENT_NARROWED"


def test_an_old_claude_code_is_not_trusted_with_a_sandbox(dsh):
    lines = [
        {"type": "control_response", "response": {"subtype": "success", "request_id": "1", "response": {}}},
        {"type": "system", "subtype": "init", "claude_code_version": "2.1.99"},
    ]
    program = dsh.folder / "claude"
    program.write_text("#!/bin/sh\n" + "".join(f"read _; echo '{json.dumps(line)}'\n" for line in lines) + "read _\n")
    program.chmod(0o700)
    dsh.patch({"id": "subagent-claude-code", "disabled": False, "config": {"command": str(program)}})
    dsh.patch({"id": "tool-subagent-claude-code", "disabled": False})
    (result,) = dsh.use(call("subagent_claude_code", description="Task", prompt="Go.", run_in_background=False))
    assert result.code == "SUBAGENT_FAILED" and "or later. Update it" in result.text
