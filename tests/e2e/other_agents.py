"""A parent on the sdk profile whose child is another product, and what must hold for every such product."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import call, check_log, say, wait_for
from model import Model, Raw, Reply, encode
from rpc_client import HOLD, Gate, Sdk
from tooling import children_of

OPTIONS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]
QUESTION = {"header": "Colour", "question": "Which colour?", "options": OPTIONS}


class Family:
    """A subclass names the provider, and how its product's model calls tools."""

    provider = dialect = None
    steers = reports_usage = True

    def __init__(self, dsh, model):
        self.dsh, self.model, self.sdk = dsh, model, None
        self.outcome, self.answers, self.settings = "rejected", [], {}
        self.sleep = f"sleep 600.{model.server_port}"  # Known by its words, whatever environment it gets.
        self.configure(**self.config())
        dsh.patch({"id": f"tool-subagent-{self.provider}", "disabled": False, "merge": {"toolName": "delegate"}})

    def configure(self, **config):
        """Adds to the provider's row."""
        self.dsh.patch({"id": f"subagent-{self.provider}", "disabled": False, "merge": config})

    def script(self, *replies):
        pending = list(replies)

        def answer(request):
            reply = pending.pop(0) if pending else say("done")
            return reply(request) if callable(reply) else reply

        self.model.script = answer

    def connect(self):
        self.sdk = Sdk(self.dsh)
        self.sdk.handlers["approval/request"] = lambda _: HOLD if self.outcome is HOLD else {"outcome": self.outcome}
        self.sdk.handlers["user-question/ask"] = self.answer
        self.sdk.call("initialize", approvalRequests=True, capabilities={"userQuestions": True})
        self.sdk.call("session/create", sessionId="s", **self.settings)

    def answer(self, asked):
        return {"answers": [{"id": each["id"], **given} for each, given in zip(asked["questions"], self.answers)]}

    def begin(self, tool, **arguments):
        """Starts a turn in which the parent's model makes this call."""
        if not self.sdk:
            self.connect()
        self.sdk.call("session/wait", sessionId="s")
        self.dsh.script(call(tool, **arguments))
        return self.sdk.start_run("Go.")

    def use(self, tool, **arguments):
        """The same, up to the end of that turn, which a child in the background outlasts."""
        self.begin(tool, **arguments)
        before = len(self.sdk.events("tool/result"))
        self.sdk.until(lambda: self.sdk.events("tool/result")[before:])
        self.sdk.call("session/wait", sessionId="s")
        return self.dsh.results("s")[-1]

    def delegate(self, prompt="Do it.", **arguments):
        return self.use("delegate", description="Task", prompt=prompt, run_in_background=False, **arguments)

    def begin_to_delegate(self, prompt="Do it."):
        return self.begin("delegate", description="Task", prompt=prompt, run_in_background=False)

    def start_child(self, prompt="Do it."):
        self.use("delegate", description="Task", prompt=prompt, run_in_background=True)

    def send(self, message):
        result = self.use("send_message", subagent_id=self.id, message=message)
        assert result.code is None, result.text

    @property
    def id(self):
        (log,) = wait_for(lambda: list(self.dsh.home.glob("sessions/*/subagent-*/session.jsonl.zstd")))
        return log.parent.name

    def events(self, kind=None):
        return self.dsh.events(kind, self.id)

    def ending(self, turn):
        """Waits for the child's turn to end."""
        return wait_for(lambda: self.events("turn/end")[turn - 1 :], 60)[0]["data"]["reason"]

    def said(self):
        messages = (event["data"]["message"] for event in self.events("assistant/message"))
        return [block["text"] for message in messages for block in message["content"] if block["type"] == "text"]

    def approvals(self):
        return self.sdk.sent("approval/request")

    def last_request(self):
        return self.model.requests[-1].body.decode()

    def processes(self):
        """The command line, by id, of whatever this test's children have started."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                line = (entry / "cmdline").read_bytes().replace(b"\0", b" ").decode().strip()
                variables = (entry / "environ").read_bytes()
                if line == self.sleep or b"DSH_PRODUCT_NESTING=" in variables and bytes(self.dsh.folder) in variables:
                    found[int(entry.name)] = line
            except OSError:
                continue
        return found

    def kill_product(self):
        (keeper,) = (pid for pid, line in self.processes().items() if "dsh-world keep " in line)
        os.kill(children_of(keeper)[0], signal.SIGKILL)

    def linger(self):
        """A call that goes on, and starts a process that is hard to end."""
        return self.shell(f"(trap '' TERM; setsid {self.sleep} &); touch started; {self.sleep}")

    def broken_off(self, words):
        """A reply that begins, and then stays silent."""
        (whole,) = encode(self.dialect, Reply([words, "NEVER"])).parts
        return Raw([whole[: whole.rindex(b"\n\n", 0, whole.index(b"NEVER")) + 2]], then="hang")


@contextmanager
def family_of(kind, dsh):
    with Model(lambda _: say("done")) as model:
        family = kind(dsh, model)
        yield family
        if family.sdk and family.sdk.process.returncode is None:
            family.sdk.finish()
        wait_for(lambda: family.processes() == {})


class EveryProduct:
    def test_its_answer_returns_and_its_calls_and_usage_are_a_session(self, family):
        family.script(Reply(["Look", "ing."], family.shell("echo 6x7=$((6*7)) | tee made").calls), say("It is 42."))
        result = family.delegate("Work out 6x7.")
        assert result.code is None and "It is 42." in result.text and "Looking." not in result.text
        assert "Work out 6x7." in family.model.requests[0].body.decode()
        assert (family.dsh.work / "made").read_text() == "6x7=42\n"
        assert family.approvals() == [] and family.said() == ["Looking.", "It is 42."]
        (made,), (output,) = family.events("tool/call"), family.dsh.results(family.id)
        assert made["data"]["name"] == "bash" and "tee made" in made["data"]["arguments"]
        assert "6x7=42" in output.text and output.code is None
        if family.reports_usage:
            used = [event["data"]["usage"] for event in family.events("subagent/usage")]
            assert [sum(each.get(key, 0) for each in used) for key in ("inputTokens", "outputTokens")] == [18000, 20]
        check_log(family.events())
        wait_for(lambda: family.processes() == {})

    @pytest.mark.parametrize("outcome", ["allowed-once", "rejected"])
    def test_its_request_for_approval_reaches_the_person(self, family, outcome):
        outside = family.dsh.user_home / "outside"
        family.outcome = outcome
        family.script(family.unconfined_shell(f"touch {outside}"), say("Tried."))
        assert "Tried." in family.delegate().text
        (asked,) = family.approvals()
        assert asked["toolName"] == "bash" and f"touch {outside}" in asked["arguments"]["command"]
        assert outside.exists() == (outcome == "allowed-once") == (family.dsh.results(family.id)[0].code is None)

    def test_a_rule_that_allows_a_command_does_not_lift_its_sandbox(self, family):
        family.dsh.write_home("permissions.yaml", "- allow: {tool: bash}\n")
        family.script(family.unconfined_shell("touch ~/outside"))
        family.delegate()
        assert len(family.approvals()) == 1 and not (family.dsh.user_home / "outside").exists()

    def test_its_question_reaches_the_person(self, family):
        family.answers = [{"selected": ["Blue"]}]
        family.script(family.question())
        family.delegate()
        (asked,) = family.sdk.sent("user-question/ask")
        assert asked["questions"][0]["question"] == "Which colour?" and asked["questions"][0]["options"] == OPTIONS
        assert family.last_request().count("Blue") > family.last_request().count("Red")

    @pytest.mark.parametrize(
        "settings, written",
        [
            ({"permissionMode": "read-only"}, []),
            ({"plan": True}, []),
            ({}, ["inside"]),
            ({"permissionMode": "danger-full-access"}, ["inside", "outside"]),
        ],
    )
    def test_its_sandbox_follows_the_parents_mode(self, family, settings, written):
        family.settings = settings
        (family.dsh.user_home / ".ssh").mkdir()
        (family.dsh.user_home / ".ssh/id").write_text("a-private-key")
        family.script(family.shell("touch inside ../user/outside; cat ../user/.ssh/id; echo ran-$((1+1))"))
        family.delegate()
        paths = [family.dsh.work / "inside", family.dsh.user_home / "outside"]
        assert [path.name for path in paths if path.exists()] == written
        assert "ran-2" in family.last_request() and "ran-2" in family.dsh.results(family.id)[0].text
        assert ("a-private-key" in family.last_request()) == ("outside" in written)

    def test_it_can_work_in_a_worktree(self, family):
        git = ["git", "-C", family.dsh.work, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (["init", "-q"], ["commit", "-qm", "Start", "--allow-empty"]):
            subprocess.run([*git, *words], env=family.dsh.env, check=True)
        family.script(family.shell("echo new > made"))
        assert "+new" in family.delegate(worktree=True).text and not (family.dsh.work / "made").exists()

    def test_it_gets_its_rows_model_and_persona(self, family):
        model = "deepseek-official/chosen" if family.provider == "acp" else "chosen"
        options = {"persona": "You speak in verse.", "agentOptions": {"model": model}}
        family.dsh.patch({"id": f"tool-subagent-{family.provider}", "merge": options})
        assert family.delegate().code is None
        assert family.model.requests[0].json["model"] == "chosen" and "You speak in verse." in family.last_request()

    def test_the_parents_budget_stops_it(self, family):
        family.model.script = lambda _: family.shell("sleep 0.1")
        family.connect()
        family.dsh.script(call("delegate", description="Task", prompt="Do it.", run_in_background=False))
        result = family.sdk.run(limits={"maxTokens": 30_000} if family.reports_usage else {"maxSeconds": 1})
        assert result["error"]["code"] == "BUDGET_EXCEEDED" and family.ending(1)["kind"] != "completed"
        wait_for(lambda: family.processes() == {})

    def test_it_can_be_continued(self, family):
        family.script(say("First answer."), say("Second answer."))
        family.start_child("First task.")
        assert family.ending(1)["kind"] == "completed"
        family.send("Second task.")
        assert family.ending(2)["kind"] == "completed"
        assert all(words in family.last_request() for words in ("First task.", "First answer.", "Second task."))
        assert family.said() == ["First answer.", "Second answer."]

    @pytest.mark.parametrize("has_next_step", [True, False])
    def test_a_message_reaches_it_while_it_works(self, family, has_next_step):
        gate = Gate(family.shell("true") if has_next_step else say("Early."))
        family.script(gate, *[say("Noted.")] * 2)
        family.start_child()
        gate.wait()
        family.send("Use tabs.")
        if family.steers:
            wait_for(lambda: str(family.events("agent/inbox/spliced")).count("removedCount") == 2)
        gate.open()
        wait_for(lambda: "Use tabs." in family.last_request())
        assert family.ending(1)["kind"] == "completed" and family.said()[-1] == "Noted."
        assert family.last_request().count("Use tabs.") == 1
        assert len(family.model.requests) == (3 if has_next_step and not family.steers else 2)

    def test_it_can_be_interrupted_and_then_continued(self, family):
        family.script(family.linger(), say("Back."))
        family.start_child("First task.")
        wait_for((family.dsh.work / "started").exists, 60)
        family.use("interrupt_agent", agent_id=family.id)
        assert family.ending(1)["kind"] == "aborted"
        wait_for(lambda: family.processes() == {})
        family.send("Go on.")
        assert family.ending(2)["kind"] == "completed"
        assert "First task." in family.last_request() and family.said() == ["Back."]
        check_log(family.events())

    def test_cancelling_the_parent_withdraws_its_request(self, family):
        family.outcome = HOLD
        family.script(family.unconfined_shell("touch ~/outside"))
        running = family.begin_to_delegate()
        family.sdk.until(family.approvals)
        family.sdk.call("session/cancel", sessionId="s")
        assert family.sdk.result(running)["finishReason"] == "aborted"
        family.sdk.until(lambda: family.sdk.sent("approval.cancelled"))
        wait_for(lambda: family.processes() == {})
        assert not (family.dsh.user_home / "outside").exists()

    def test_after_kill_9_nothing_is_left_and_it_can_be_continued(self, family):
        family.script(family.linger(), say("Back."))
        family.start_child("First task.")
        wait_for((family.dsh.work / "started").exists, 60)
        wait_for(lambda: family.events("tool/call") and family.sleep in family.processes().values())
        family.sdk.process.send_signal(signal.SIGKILL)
        family.sdk.process.wait()
        wait_for(lambda: family.processes() == {})
        family.connect()
        family.send("Go on.")
        assert family.ending(2)["kind"] == "completed"
        assert "First task." in family.last_request() and family.said() == ["Back."]

    def test_its_crash_is_an_error_with_what_it_had_said(self, family):
        family.script(family.broken_off("Half of it."))
        running = family.begin_to_delegate()
        wait_for(lambda: family.model.requests and "Half of it." in str(family.events()), 60)
        family.kill_product()
        family.sdk.result(running)
        result = family.dsh.results("s")[-1]
        assert result.code == "SUBAGENT_CRASHED" and "Half of it." in result.text and "SIGKILL" in result.text

    def test_its_models_refusal_is_an_error(self, family):
        refusal = Raw(
            [b'{"error": {"type": "invalid_request_error", "message": "No such model."}}'], 400, "application/json"
        )
        family.model.script = lambda _: refusal
        result = family.delegate()
        assert result.code == "SUBAGENT_FAILED" and "No such model." in result.text

    def test_if_it_is_not_installed_the_error_says_so(self, family):
        family.configure(command="no-such-program")
        result = family.delegate()
        assert result.code == "SUBAGENT_NOT_INSTALLED"
        assert "no-such-program" in result.text and f"subagent-{family.provider}" in result.text
