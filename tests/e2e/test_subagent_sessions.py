"""What works on sessions, when those have subagents: looking, rewind, replay, gc, fork and delete."""

import json
import os
import time

import pytest

from cast import Cast, child_of, delegate, to_child
from harness import bash, call, say, wait_for
from rpc_client import Gate, Sdk
from stores import command


def first_child(sdk, session="s"):
    return sdk.call("subagent/list", sessionId=session)["subagents"][0]["sessionId"]


def stored(dsh):
    return {folder.name for folder in dsh.home.glob("sessions/*/*")}


@pytest.mark.parametrize("method", ["session/overview", "session/stats", "session/history", "session/wait"])
def test_a_look_does_not_keep_a_child_or_its_jobs(dsh, sdk, method):
    gate = Gate(say("First."))
    job = bash("trap 'touch ended; exit' TERM; touch begun; sleep 600 & wait", run_in_background=True)
    cast = Cast(dsh, main=[delegate("kid")], kid=[job, gate, say("Second.")])
    run = sdk.start_run("Go.")
    gate.wait()
    wait_for((dsh.work / "begun").exists)
    child = first_child(sdk)
    looked = sdk.send(method, sessionId=child)
    sdk.call("session/history", sessionId=child)
    gate.open()
    sdk.result(looked), sdk.result(run)
    wait_for((dsh.work / "ended").exists)
    assert sdk.run("More.", session=child)["finalResponse"] == "Second." and "First." in cast.heard("kid")


def test_a_child_that_is_looked_at_as_it_closes_takes_a_prompt(dsh, sdk):
    for _ in range(10):
        gate = Gate()
        Cast(dsh, main=[delegate("kid")], kid=[gate])
        run = sdk.start_run("Go.")
        gate.wait()
        child = sdk.call("subagent/list", sessionId="s")["subagents"][-1]["sessionId"]
        sdk.call("session/overview", sessionId=child)
        ended = len(sdk.events("subagent/state")) + 1
        gate.open()
        sdk.until(lambda: len(sdk.events("subagent/state")) >= ended)
        assert sdk.run("More.", session=child)["finalResponse"] == "kid done"
        sdk.result(run)


def test_a_child_closes_when_its_last_viewer_leaves(dsh, web):
    job = bash("trap 'touch ended; exit' TERM; touch begun; sleep 600 & wait", run_in_background=True)
    gate = Gate()
    Cast(dsh, main=[delegate("kid")], kid=[job, gate])
    tab = web.open()
    tab.type("Go")
    gate.wait()
    wait_for((dsh.work / "begun").exists)
    tab.click("kid", "link")
    tab.see("[role kid]", ".aside")
    gate.open()
    tab.see("through", ".reply")
    assert not (dsh.work / "ended").exists()
    tab.page.goto("about:blank")
    wait_for((dsh.work / "ended").exists)


def test_a_mode_that_was_set_for_a_child_outlasts_its_closing(dsh, sdk):
    Cast(dsh, main=[delegate("kid")])
    sdk.run()
    child = first_child(sdk)
    sdk.call("session/configure", sessionId=child, permissionMode="read-only")
    sdk.call("session/close", sessionId=child)
    cast = Cast(dsh, main=[to_child("send_message", message="Write.")], kid=[bash("touch made")])
    sdk.run()
    assert "touch: cannot touch" in cast.heard("kid") and not (dsh.work / "made").exists()


@pytest.mark.parametrize("writer", ["kid", "grandkid"])
def test_a_rewind_waits_for_children_and_takes_back_what_they_wrote_after_the_turn(dsh, sdk, writer):
    (dsh.work / "note").write_text("old\n")
    gate = Gate(bash("echo new > note; touch made"))
    Cast(dsh, **{"main": [delegate("kid", background=True)], "kid": [delegate("grandkid")], writer: [gate]})
    run = sdk.start_run("Go.")
    gate.wait()
    sdk.call("session/wait", sessionId="s")
    refused = sdk.send("session/rewind", sessionId="s", turn=1)
    sdk.until(lambda: refused in sdk.replies)
    assert "SESSION_BUSY" in str(sdk.replies[refused])
    gate.open()
    sdk.result(run)
    (dsh.work / "mine").touch()
    assert [file["path"] for file in sdk.call("session/diff", sessionId="s", turn=1)["files"]] == ["made", "note"]
    sdk.call("session/rewind", sessionId="s", turn=1)
    assert sorted(os.listdir(dsh.work)) == ["mine", "note"] and (dsh.work / "note").read_text() == "old\n"


def test_a_rewind_has_what_a_child_wrote_between_two_turns(dsh, sdk):
    early, late = Gate(bash("touch early")), Gate(bash("touch late"))
    Cast(dsh, main=[delegate("kid", background=True), say("Waiting."), bash("touch own")], kid=[early, late])
    sdk.prompt("Go.")
    early.wait()
    sdk.call("session/wait", sessionId="s")
    early.open()
    late.wait()
    run = sdk.start_run("Meanwhile.")
    sdk.call("session/wait", sessionId="s")
    late.open()
    sdk.result(run)
    changed = [sdk.call("session/diff", sessionId="s", turn=turn)["files"] for turn in (1, 2)]
    assert [[file["path"] for file in files] for files in changed] == [["early"], ["late", "own"]]


def test_a_forked_child_replays_call_by_call(dsh):
    main = [bash("echo one"), bash("echo two"), say("So far."), delegate("kid", "subagent_fork")]
    Cast(dsh, main=main, kid=[bash("echo three")])
    session = dsh.task("One.").session
    dsh.task("--continue", "Two.")
    run = dsh.run("replay", "--json", child_of(dsh, session))
    assert [json.loads(line)["verdict"] for line in run.out.splitlines()] == ["same"] * 3


@pytest.mark.parametrize("young", range(3))
def test_gc_keeps_or_removes_a_tree_whole(dsh, young):
    Cast(dsh, main=[delegate("kid")], kid=[delegate("grandkid")])
    tree = [dsh.task("Go.").session]
    for _ in range(2):
        tree.append(child_of(dsh, tree[-1]))
    fork = dsh.task("--fork", tree[0], "Apart.").session
    then = time.time() - 40 * 86400
    for old, left in ((set(tree) - {tree[young]}, {*tree, fork}), (tree, {fork})):
        for session in old:
            os.utime(dsh.log_path(session), (then, then))
        command(dsh, "gc", "--older-than", "30d")
        assert stored(dsh) == left


def test_children_stay_with_the_original_of_a_fork(dsh):
    Cast(dsh, main=[delegate("kid")])
    root = dsh.task("Go.").session
    sdk = Sdk(dsh)
    child = first_child(sdk, root)
    sdk.call("session/fork", sessionId=root, newSessionId="copy")
    Cast(dsh, main=[call("send_message", subagent_id=child, message="More.")])
    sdk.run(session="copy")
    assert "SUBAGENT_NOT_FOUND" in str(sdk.events("tool/result", "copy"))
    sdk.call("session/delete", sessionId="copy")
    sdk.finish()
    assert stored(dsh) == {root, child}


def test_deleting_a_working_child_tells_its_parent_and_takes_its_own_children(dsh, sdk):
    gate = Gate()
    cast = Cast(dsh, main=[delegate("kid")], kid=[delegate("grandkid")], grandkid=[gate])
    run = sdk.start_run("Go.")
    gate.wait()
    sdk.call("session/delete", sessionId=first_child(sdk))
    assert sdk.result(run)["finishReason"] == "completed" and '"kid" was interrupted' in cast.heard("main")
    gate.open()
    assert stored(dsh) == {"s"}
