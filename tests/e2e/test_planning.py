"""To-do lists, questions, plan mode, goals and schedules."""

import re
import signal
from datetime import datetime, timezone

import pytest

from harness import bash, call, check_log, check_prefixes, refusal, say, wait_for
from test_plugins import listen

PLAN = "# Plan\n\nTouch the file."


def answering(dsh, expression):
    listen(dsh, {"user-question/ask": f"{{'answers': [{{'id': q['id'], **{expression}}} for q in p['questions']]}}"})


def todos(*pairs):
    return call("todo_write", todos=[{"content": content, "status": status} for content, status in pairs])


def update(action, **arguments):
    """Calls update_goal with the id and revision that the model saw last."""

    def reply(request):
        text = request.body.decode()
        revision = int(re.findall(r"revision (\d+)", text)[-1])
        goal = re.findall(r"goal-[0-9a-f]{8}", text)[-1]
        return call("update_goal", **{"goal_id": goal, "revision": revision, "action": action, **arguments})

    return reply


def goal_of(dsh):
    return dsh.events("goal/change")[-1]["data"]["goal"]


def test_the_todo_list_is_logged_shown_and_checked(dsh):
    dsh.script(
        todos(("read", "completed"), ("fix", "in_progress"), ("test", "pending")),
        todos(("a", "pending"), (" a", "pending")),
        todos((" ", "pending")),
    )
    assert "  [x] read\n  [>] fix\n  [ ] test\n" in dsh.task("Go.").err
    good, *bad = dsh.results()
    assert good.text == "1 pending, 1 in progress, 1 completed." and {each.code for each in bad} == {"INVALID_ARGS"}
    assert len(dsh.events("todo/write")) == 1


def test_a_question_goes_to_whoever_answers(dsh):
    dsh.patch({"id": "tool-ask-user", "disabled": False})
    question = {"id": "db", "question": "Which?", "options": [{"label": "SQLite"}, {"label": "Postgres"}]}
    ask = call("ask_user_question", questions=[question])
    nobody, twice = dsh.use(ask, call("ask_user_question", questions=[question, question]))
    assert (nobody.code, twice.code) == ("NO_PROVIDER", "INVALID_ARGS")

    answering(dsh, "{'selected': ['Postgres'], 'custom': 'version 16'}")
    answered, not_offered = dsh.use(ask, call("ask_user_question", questions=[{"id": "x", "question": "Why?"}]))
    assert (answered.text, not_offered.code) == ("db: Postgres; version 16", "INVALID_ANSWER")


@pytest.mark.parametrize("mode", ["workspace-write", "danger-full-access"])
def test_the_sandbox_enforces_plan_mode_until_it_is_turned_off(dsh, mode):
    dsh.env["DSH_PERMISSION_MODE"] = mode
    listen(dsh, {"approval/request": "'allowed-once'"})
    (dsh.work / "old.txt").write_text("old")
    wider = {"sandbox_permissions": "danger-full-access", "justification": "Please."}
    dsh.script(
        bash("cat old.txt; touch a"),
        call("write", file_path="b", content="x"),
        bash("touch c", **wider),
        call("exit_plan_mode", plan="no heading"),
        call("exit_plan_mode", plan=PLAN),
    )
    run = dsh.task("/plan Touch a file.")
    assert run.out.startswith(PLAN) and "/plan off" in run.out and len(dsh.requests) == 5
    shell, write, escalated, headless, _ = dsh.results()
    assert shell.text.startswith("old") and write.code == "FS_SANDBOX_DENIED" and "plan mode" in escalated.text
    assert headless.code == "INVALID_ARGS" and "Plan mode is on" in dsh.requests[0]["messages"][1]["content"]

    dsh.use(bash("touch d"), args=["--continue"])
    assert [path.name for path in dsh.work.iterdir()] == ["old.txt"]

    assert dsh.task("--continue", "/plan off").out == "Plan mode is off.\n"
    dsh.use(bash("touch e"), args=["--continue"])
    assert (dsh.work / "e").exists() and "Plan mode is off" in str(dsh.requests[-1]["messages"][-4])
    check_prefixes(dsh.model.requests)


def test_an_approved_plan_lifts_the_mode_and_feedback_does_not(dsh):
    answering(dsh, "({'selected': ['Approve']} if 'tests' in p['detail'] else {'custom': 'Add tests.'})")
    submit = [call("exit_plan_mode", plan=plan) for plan in (PLAN, PLAN + " And tests.", PLAN)]
    dsh.script(submit[0], bash("touch early"), submit[1], bash("touch late"), submit[2])
    dsh.task("/plan Go.")
    rejected, _, approved, _, needless = dsh.results()
    assert "Add tests." in rejected.text and approved.code is None and needless.code == "NOT_IN_PLAN_MODE"
    assert [path.name for path in dsh.work.iterdir()] == ["late"]


def test_plan_mode_is_refused_where_it_cannot_be_enforced(dsh):
    dsh.task("/plan")
    dsh.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    dsh.patch({"id": "bash-sandbox", "disabled": True}, {"insert": [{"id": "bash-local", "name": "bash-local"}]})
    (result,) = dsh.use(bash("touch a"), args=["--continue"])
    assert result.code == "TOOL_DENIED" and not (dsh.work / "a").exists()
    assert "cannot be enforced" in dsh.task("/plan Go.", expect=1).err


def test_a_goal_is_driven_in_rounds_until_it_is_complete(dsh):
    dsh.script(say("Some done."), say("More done."), update("complete"), say("All done."))
    assert dsh.task("/goal Make the tests pass.").out == "All done.\n"
    rounds = [event["data"] for event in dsh.events("user/message")]
    assert [message["source"]["round"] for message in rounds] == [1, 2, 3]
    assert "Make the tests pass." in rounds[2]["content"][0]["text"] and goal_of(dsh)["phase"] == "complete"
    assert "complete, after 3 of 256 rounds" in dsh.task("--continue", "/goal").out
    check_log(dsh.events())


def test_the_model_can_set_a_goal_but_its_rounds_cannot_reshape_it(dsh):
    dsh.script(
        call("create_goal", objective="Climb.", max_goal_rounds=5),
        say("Set."),
        update("edit", max_goal_rounds=99),
        update("blocked", blocked_reason="Steep."),
        update("complete", revision=7),
        say("Round 1."),
        say("Round 2."),
        update("blocked", blocked_reason="Steep."),
        call("create_goal", objective="Another."),
    )
    assert "GOAL_BLOCKED: the goal is not met: Steep." in dsh.task("Go.", expect=1).err
    authority, threshold, stale = "GOAL_TOOL_AUTHORITY_REQUIRED", "GOAL_TOOL_BLOCK_THRESHOLD", "GOAL_STALE_REVISION"
    assert [result.code for result in dsh.results()] == [None, authority, threshold, stale, None, authority]
    assert goal_of(dsh)["blockedReason"]["message"] == "Steep."


def test_a_goal_stops_at_its_round_limit(dsh):
    dsh.patch({"id": "goal", "config": {"defaultMaxGoalRounds": 2}})
    assert "all 2 rounds are used" in dsh.task("/goal Never done.", expect=1).err
    assert len(dsh.requests) == 2 and goal_of(dsh)["blockedReason"]["code"] == "round-limit"
    assert "raise the limit" in dsh.task("--continue", "/goal resume", expect=1).err
    assert dsh.task("--continue", "/goal clear").out == "There is no goal.\n"


@pytest.mark.parametrize("stop", ["an error", "a budget"])
def test_a_halted_goal_goes_on_only_when_it_is_resumed(dsh, stop):
    dsh.script(say("One."), refusal(401))
    dsh.task(*(["--max-steps", "1"] if stop == "a budget" else []), "/goal Climb.", expect=1)
    dsh.script()
    before = len(dsh.requests)
    dsh.task("--continue", "Just a question.")
    assert len(dsh.requests) == before + 1 and "halted" in dsh.task("--continue", "/goal").out
    dsh.script(update("complete"))
    dsh.task("--continue", "/goal resume")
    assert goal_of(dsh)["phase"] == "complete"


@pytest.fixture
def scheduling(dsh):
    dsh.patch({"id": "schedule", "disabled": False, "config": {"minEverySeconds": 1}})
    return dsh


def test_a_run_waits_for_its_reminders(scheduling):
    dsh = scheduling
    repeat = call("schedule_create", prompt="Look at CI.", every_seconds=1)
    dsh.script(repeat, say("Set."), say("Red."), call("schedule_delete", id="schedule-1"), say("Green."))
    run = dsh.task("Go.")
    assert run.out == "Set.\nRed.\nGreen.\n" and "waiting for schedule-1" in run.err
    created, first, second, _ = dsh.events("schedule/change")
    assert first["time"] >= created["time"] + 990 and second["time"] >= created["time"] + 1990
    assert "Look at CI." in dsh.requests[2]["messages"][-1]["content"]


def test_a_reminder_outlasts_the_process(scheduling):
    dsh = scheduling
    dsh.script(call("schedule_create", prompt="Stretch.", after_seconds=1))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for(lambda: len(dsh.requests) == 2)
    process.send_signal(signal.SIGINT)
    assert dsh.finish(process).code == 130
    dsh.task("--continue", "Hello.")
    assert str(dsh.requests[-1]).count("You set this for") == 1


def test_times_are_read_in_their_zone_and_bad_ones_refused(scheduling):
    dsh = scheduling
    year = datetime.now(timezone.utc).year + 1
    good = [f"{year}-07-01T09:00:00+02:00", {"date": f"{year}-07-01", "time": "09:00", "time_zone": "Europe/Berlin"}]
    bad = ["2001-01-01T00:00:00Z", f"{year}-02-30T00:00:00Z", "soon", {**good[1], "time_zone": "/etc/passwd"}]
    creations = [call("schedule_create", prompt="p", at=at) for at in good + bad]
    dsh.script(*creations, call("schedule_create", prompt="p"), call("schedule_list"))
    assert "BUDGET_EXCEEDED" in dsh.task("--max-time", "3s", "Go.", expect=1).err
    *results, listing = dsh.results()
    assert all(result.code for result in results[2:])
    assert listing.text == "".join(f"schedule-{n} at {year}-07-01T07:00:00.000Z: p\n" for n in (1, 2))
