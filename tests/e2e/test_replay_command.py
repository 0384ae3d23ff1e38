"""`dsh replay`"""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import bash, call, say, wait_for
from model import Reply
from stores import append_events, command, listed, shadow_history, use_store


def verdicts(dsh, *args, expect=0):
    run = dsh.run("replay", "--json", *args)
    assert run.code == expect, run.out + run.err
    return [json.loads(line)["verdict"] for line in run.out.splitlines()]


def test_a_replay_works_in_a_copy_and_needs_no_model(dsh):
    (dsh.work / "note").write_text("old\n")
    (dsh.work / "link").symlink_to(dsh.work / "effects")
    before = shutil.copytree(dsh.work, dsh.folder / "before", ignore=lambda *_: ["link"])
    dsh.script(
        call("read", file_path=str(dsh.work / "note")),
        call("edit", file_path="note", old_string="old", new_string="new"),
        say("First."),
        bash(f"echo once >> {dsh.work}/effects; echo again >> link; pwd"),
        bash("seq 100000"),
    )
    session = dsh.task("One.").session
    dsh.task("--continue", "Two.")
    del dsh.env["DEEPSEEK_API_KEY"]
    requests, log = len(dsh.requests), dsh.log_path().read_bytes()

    assert verdicts(dsh, "--from", before, session) == ["same"] * 4
    run = dsh.run("replay", session)
    assert run.code == 1 and run.out.endswith("Calls: 2 the same, 2 different, 0 skipped.\n")
    assert re.search(r'Differs at turn 1, step 1: read .*\n.*\n  recorded: "1: old.*\n  now: +"1: new', run.out)
    assert not Path(re.search(r"replaying in (\S+), a copy of", run.err)[1]).exists()
    assert (dsh.work / "effects").read_text() == "once\nagain\n" and (before / "note").read_text() == "old\n"
    assert (len(dsh.requests), dsh.log_path().read_bytes(), len(listed(dsh))) == (requests, log, 1)
    assert [path.name for path in (dsh.home / "spill").iterdir()] == [session]

    verdicts(dsh, "--in-place", session, expect=1)
    assert (dsh.work / "effects").read_text() == "once\nagain\n" * 2


def test_a_path_that_the_command_works_out_cannot_reach_the_real_folder(dsh):
    dsh.script(bash(f"cd {dsh.folder} && echo once >> work/effects"))
    session = dsh.task("Go.").session
    assert verdicts(dsh, session, expect=1) == ["different"] and (dsh.work / "effects").read_text() == "once\n"


@pytest.mark.parametrize("gap", ["mode", "preset", "root", "further-root", "shell", "temporary"])
def test_a_replay_that_the_sandbox_cannot_confine_is_refused(dsh, gap):
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        dsh.script(bash("echo fine"))
        session = dsh.task("Go.", cwd=temporary if gap == "temporary" else dsh.work).session
        rows = {
            "mode": [{"id": "sandbox-policy", "config": {"mode": "danger-full-access"}}],
            "preset": [{"id": "permission", "merge": {"defaultPreset": "danger-full-access"}}],
            "further-root": [{"id": "sandbox-policy", "config": {"writableRoots": [str(dsh.work)]}}],
            "root": [{"id": "sandbox-policy", "config": {"workspaceRoot": str(dsh.work)}}],
            "shell": [{"id": "bash-sandbox", "disabled": True}, {"insert": [{"id": "bare", "name": "bash-local"}]}],
        }
        dsh.write_home("cordis.patch.yml", json.dumps(rows.get(gap, [])))
        assert "REPLAY_UNSAFE" in dsh.run("replay", session).err
        assert verdicts(dsh, "--force", session) == ["same"]


def test_what_the_sandbox_hides_is_not_copied(dsh):
    dsh.work = dsh.user_home
    dsh.env["DSH_HOME"] = str(dsh.work / "own")
    (dsh.work / ".ssh").mkdir()
    (dsh.work / ".ssh/id").write_text("private-key")
    (dsh.work / "note").write_text("plain-note")
    command(dsh, "auth", "add", "openai", stdin=b"sk-stored-0123456789")
    dsh.script(bash("cat note .ssh/id own/.credentials.yaml"))
    out = dsh.run("replay", "--json", dsh.task("Go.").session).out
    assert "plain-note" in json.loads(out)["now"] and "private-key" not in out and "sk-stored" not in out


@pytest.mark.parametrize("task, mode", [("Go.", "read-only"), ("/plan Go.", "workspace-write")])
def test_a_step_that_was_read_only_is_so_again(dsh, task, mode):
    (dsh.work / "note").write_text("old\n")
    dsh.script(bash("rm note"))
    session = dsh.task(task, env=dsh.env | {"DSH_PERMISSION_MODE": mode}).session
    dsh.task("--continue", "/plan off")
    dsh.script(bash("echo more >> note"))
    dsh.task("--continue", "Write.", env=dsh.env | {"DSH_PERMISSION_MODE": "workspace-write"})
    assert verdicts(dsh, "--in-place", session) == ["same", "same"]
    assert (dsh.work / "note").read_text() == "old\nmore\nmore\n"


def test_compacted_and_interrupted_logs(dsh):
    use_store(dsh, "jsonl", compression="none")
    dsh.script(bash("echo whole"), call("no_such_tool"))
    session = dsh.task("One.").session
    result = dsh.events("tool/result")[0]
    result["data"]["message"]["content"][0]["content"][0]["text"] = "pruned"
    span = {"op": "replace", "start": result["seq"], "end": result["seq"]}
    append_events(dsh.log_path(), ("tool/result", result["data"], {"surfaceOp": span}))
    shadow_history(dsh.log_path(), "A summary.")
    dsh.script(Reply(calls=bash("echo first").calls + bash("touch started; sleep 600").calls + bash("true").calls))
    process = dsh.start(*dsh.task_args("--continue", "Two."))
    wait_for((dsh.work / "started").exists)
    process.kill()
    process.wait()
    expected = ["same", "skipped", "same", "skipped", "skipped"]
    assert verdicts(dsh, session) == expected
    dsh.task("--continue", "Three.")
    assert verdicts(dsh, session) == expected and verdicts(dsh, "--all-tools", session)[1] == "same"


def test_a_folder_that_is_gone_or_too_large(dsh):
    dsh.script(bash("echo fine > made"))
    session = dsh.task("Go.").session
    os.mkfifo(dsh.work / "pipe")
    dsh.write_home("cordis.patch.yml", json.dumps([{"id": "replay-command", "config": {"maxCopyMegabytes": 0}}]))
    assert "TOO_LARGE" in dsh.run("replay", session).err
    shutil.rmtree(dsh.work)
    dsh.work = dsh.user_home
    assert "--empty" in dsh.run("replay", session).err
    scratch = Path(re.search(r"replaying in (\S+),", command(dsh, "replay", "--empty", "--keep", session).err)[1])
    assert (scratch / "made").read_text() == "fine\n"
    shutil.rmtree(scratch)
