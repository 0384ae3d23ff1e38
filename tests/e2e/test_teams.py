"""Agent teams: the roster, the task board and the mailbox, also across a crash."""

import pytest

from cast import Cast, after, heard
from harness import call, say
from rpc_client import Gate


@pytest.fixture(autouse=True)
def team(dsh):
    replaced = ({"id": row, "disabled": True} for row in ("tool-subagent-control", "tool-subagent-list-agents"))
    dsh.patch({"id": "tool-agent-team", "disabled": False}, *replaced)


def hire(name):
    return call("spawn_teammate", name=name, description="A worker.", prompt=f"[role {name}]")


def task(subject, **arguments):
    return call("team_task_create", subject=subject, description="In full.", **arguments)


def update(number, revision, action, **arguments):
    return call("team_task_update", task_id=f"task-{number}", expected_revision=revision, action=action, **arguments)


def test_the_board_keeps_order(dsh):
    steps = [
        (task("Base", write_scopes=["src"]), "task-1 r1 [pending, ready] Base"),
        (task("Top", blocked_by=["task-1"], write_scopes=["./src/a.c"]), "task-2 r1 [pending] Top"),
        (task("Lost", blocked_by=["task-9"]), "TASK_NOT_FOUND"),
        (update(1, 1, "set_dependencies", blocked_by=["task-2"]), "TASK_CYCLE"),
        (update(2, 1, "claim"), "TASK_BLOCKED"),
        (update(1, 1, "delete"), "TASK_STATE"),
        (update(1, 1, "claim"), "r2 [in_progress, lead]"),
        (call("team_task_get", task_id="task-2"), "the same files as task-1\nIn full."),
        (update(1, 1, "complete"), "TASK_STALE"),
        (update(1, 2, "complete"), "r3 [completed, lead]"),
        (call("team_task_list", ready=True), "task-2 r1 [pending, ready]"),
        (update(2, 1, "delete"), "[deleted]"),
        (task("Next"), "task-3"),
        (call("team_task_list", limit=1), "More follow from cursor 1."),
        (call("wait_agent"), "Nobody is at work"),
    ]
    for result, (_, expected) in zip(dsh.use(*(reply for reply, _ in steps)), steps, strict=True):
        assert expected in (result.code or result.text)


def test_teammates_share_the_board_and_write_to_each_other(dsh):
    ann = [update(1, 1, "claim"), call("send_message", target="bob", message="Quiet note.")]
    ann += [call("followup_task", target="bob", message="Wake up."), hire("cid")]
    bob = [say("Idle."), update(1, 2, "complete"), call("send_message", target="lead", message="Not mine.")]
    main = [task("Job"), hire("bob"), call("wait_agent"), hire("ann"), hire("ann"), call("list_agents")]
    cast = Cast(dsh, main=main, ann=ann, bob=bob)
    run = dsh.task("Go.")
    woken = heard(cast.requests("bob")[1])
    assert woken.index("Quiet note.") < woken.index("Wake up.") and cast.heard("bob").count("Quiet note.") == 1
    assert "only the lead or the owner" in cast.heard("bob") and "only the lead adds" in cast.heard("ann")
    assert cast.heard("main").count('<teammate name="bob">\nNot mine.') == 1
    *_, twice, roster = dsh.results(run.session)
    assert twice.code == "DUPLICATE_NAME" and [line.split()[0] for line in roster.text.splitlines()] == [
        "lead",
        "bob",
        "ann",
    ]
    assert len(dsh.events("team/message/delivered", run.session)) == 3


def test_roster_board_and_mail_survive_a_crash(dsh):
    working, sent = Gate(), Gate()
    letter = after(working, call("send_message", target="ann", message="Before the crash."))
    Cast(dsh, main=[task("Job"), hire("ann"), letter, sent], ann=[update(1, 1, "claim"), working])
    process = dsh.start(*dsh.task_args("Go."))
    sent.wait()
    process.kill()
    session = dsh.finish(process).session
    working.open()
    sent.open()

    main = [call("list_agents"), call("team_task_list"), call("followup_task", target="ann", message="Go on.")]
    cast = Cast(dsh, main=main, ann=[update(1, 2, "complete")])
    dsh.task("--resume", session, "More.")
    assert "ann [interrupted]" in cast.heard("main") and "[in_progress, ann] Job" in cast.heard("main")
    assert cast.heard("ann").count("Before the crash.") == 1 and "[completed, ann]" in cast.heard("ann")


def test_the_rows_that_it_replaces_are_named(dsh):
    dsh.patch({"id": "tool-subagent-control", "disabled": False})
    assert "disable both rows" in dsh.run(*dsh.task_args("Go.")).err
