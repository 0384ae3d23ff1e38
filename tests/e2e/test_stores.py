"""What every session store must do. One suite, run against each provider."""

import json
import os
import random
import re
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest

from harness import bash, call, check_log, check_prefixes, say, wait_for
from model import Raw, Reply, chat_chunk
from stores import command, exported, files_with, listed, prompts, use_store

HOLD = "touch started; until [ -e release ]; do sleep 0.01; done"


@pytest.fixture(params=["jsonl", "sqlite"])
def kind(dsh, request):
    use_store(dsh, request.param)
    return request.param


def sql(dsh, statement, *values):
    with closing(sqlite3.connect(dsh.home / "sessions.db")) as database, database:
        return database.execute(statement, values).fetchall()


def drop_caches(dsh, kind):
    if kind == "sqlite":
        assert sql(dsh, "DELETE FROM checkpoints RETURNING session")
    else:
        (dsh.log_path().parent / "projections.zstd").unlink()


def codes(dsh, session):
    return [event["data"].get("error", {}).get("code") for event in exported(dsh, session, "tool/result")]


def test_a_session_goes_on_with_or_without_its_cache(dsh, kind):
    dsh.script(Reply(["a ", "b ", "日本"], bash("echo é").calls))
    session = dsh.task("One.", umask=0).session
    dsh.task("--continue", "Two.")
    drop_caches(dsh, kind)
    dsh.task("--resume", session, "Three.")
    check_prefixes(dsh.model.requests)
    check_log(exported(dsh, session))
    assert [(row["id"], row["turns"], row["cwd"]) for row in listed(dsh)] == [(session, 3, str(dsh.work))]
    assert [path for path in dsh.home.rglob("*") if path.stat().st_mode & 0o077] == []


def test_continue_takes_the_latest_session_of_its_folder(dsh, kind):
    first, second = dsh.task("One.").session, dsh.task("Two.").session
    dsh.task("Elsewhere.", cwd=dsh.user_home)
    assert dsh.task("--continue", "Again.").session == second
    dsh.task("--resume", first, "Again.")
    assert dsh.task("--continue", "Again.").session == first
    assert "SESSION_NOT_FOUND" in dsh.task("--resume", "absent", "Again.", expect=1).err


def test_a_live_session_has_one_writer_and_any_readers(dsh, kind):
    dsh.script(bash(HOLD), say("other"), say("fork"), say("first"))
    first = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    (session,) = (row["id"] for row in listed(dsh))
    assert "SESSION_LOCKED" in dsh.task("--resume", session, "Me too.", expect=1).err
    assert "SESSION_LOCKED" in dsh.run("sessions", "delete", session).err
    assert dsh.task("Another.").out == "other\n"
    assert codes(dsh, dsh.task("--fork", session, "Me too.").session) == ["TOOL_OUTCOME_UNKNOWN"]
    (dsh.work / "release").touch()
    assert dsh.finish(first).out == "first\n" and codes(dsh, session) == [None]


def test_processes_write_side_by_side(dsh, kind):
    dsh.model.script = lambda request: bash("true") if len(request.json["messages"]) < 12 else say("done")
    runs = [dsh.finish(process) for process in [dsh.start(*dsh.task_args(f"Task {n}.")) for n in range(6)]]
    assert [run.code for run in runs] == [0] * 6, [run.err for run in runs]
    for run in runs:
        check_log(exported(dsh, run.session))
    assert {row["id"] for row in listed(dsh)} == {run.session for run in runs}


def test_a_fork_copies_a_long_log_or_its_first_turns(dsh, kind):
    dsh.script(say("short"), *(Reply([os.urandom(40000).hex()], bash("true").calls) for _ in range(6)))
    parent = dsh.task("One.").session
    dsh.task("--continue", "Two.")
    events = exported(dsh, parent)
    assert exported(dsh, dsh.task("--fork", parent, "Three.").session)[: len(events)] == events
    check_prefixes(dsh.model.requests)
    dsh.task("--fork", parent, "--turns", "1", "Other.")
    assert prompts(dsh.requests[-1]) == ["One.", "short", "Other."]
    assert "INVALID_BOUNDARY" in dsh.task("--fork", parent, "--turns", "3", "No.", expect=1).err
    assert len(listed(dsh)) == 3 and exported(dsh, parent) == events


def test_delete_leaves_nothing_of_a_session_and_all_of_its_fork(dsh, kind):
    parent = dsh.task("One.").session
    fork = dsh.task("--fork", parent, "Two.").session
    alone = dsh.task("Alone.").session
    command(dsh, "sessions", "delete", parent, alone)
    assert files_with(dsh.home, alone.encode()) == []
    assert "SESSION_NOT_FOUND" in dsh.run("sessions", "delete", parent).err
    dsh.task("--resume", fork, "Three.")
    assert prompts(dsh.requests[-1]) == ["One.", "done", "Two.", "done", "Three."]


def test_a_reply_is_written_while_it_streams(dsh, kind):
    dsh.script(Raw([chat_chunk({"content": "half a reply"})], then="hang"))
    process = dsh.start(*dsh.task_args("Go."))
    session = wait_for(lambda: dsh.requests and listed(dsh))[0]["id"]
    wait_for(lambda: "half a reply" in json.dumps(exported(dsh, session)))
    process.kill()
    process.wait()
    dsh.task("--continue", "Again.")
    assert prompts(dsh.requests[-1]) == ["Go.", "Again."]


def test_kills_lose_no_logged_effect_and_repeat_none(dsh, kind):
    chance, asked, numbers = random.Random(1), threading.Semaphore(0), iter(range(10**6))

    def work(_):
        asked.release()
        return bash(f"echo effect-{next(numbers)} >> effects")

    dsh.model.script = work
    for kill in range(25):
        asked = threading.Semaphore(0)
        process = dsh.start(*dsh.task_args(*["--continue"] * (kill > 0), "Work."))
        assert asked.acquire(timeout=60) and asked.acquire(timeout=60)
        time.sleep(chance.uniform(0, 0.02))
        process.kill()
        assert dsh.finish(process).code == -9
    dsh.script()
    session = dsh.task("--continue", "Stop.").session
    check_log(exported(dsh, session))
    logged = re.findall(r"effect-\d+", json.dumps(exported(dsh, session, "tool/call")))
    effects = (dsh.work / "effects").read_text().split()
    assert len(set(effects)) == len(effects) >= 25 and set(effects) <= set(logged)


def test_a_killed_session_resumes_from_a_checkpoint_and_its_tail(dsh, kind):
    dsh.patch({"id": "request-invariant", "merge": {"full": False}})
    (dsh.work / "note").write_text("text")
    dsh.script(*[Reply(calls=call("read", file_path="note").calls * 20)] * 30, bash(HOLD))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    process.kill()
    session = dsh.finish(process).session

    dsh.task("--fork", session, "Again.")  # It folds each event that it copies.
    dsh.task("--resume", session, "Again.")
    assert dsh.requests[-1] == dsh.requests[-2]
    check_log(exported(dsh, session))


def test_checkpoints_are_stored_before_a_session_closes(dsh, kind):
    dsh.script(*[Reply(calls=call("read", file_path="absent").calls * 20)] * 30, bash(HOLD))
    dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    assert sql(dsh, "SELECT mark FROM checkpoints") if kind == "sqlite" else list(dsh.home.rglob("projections.zstd"))


def test_the_valid_part_of_a_damaged_log_opens_and_the_rest_is_kept(dsh, kind):
    session = dsh.task("First.").session
    count = exported(dsh, session)[-1]["seq"] + 1
    size = kind == "jsonl" and dsh.log_path().stat().st_size
    dsh.task("--continue", "Second.")
    if kind == "sqlite":
        sql(dsh, "UPDATE batches SET lines = ? WHERE first_seq >= ?", b"rubbish", count)
    else:
        dsh.log_path().write_bytes(dsh.log_path().read_bytes()[:size] + b"rubbish")
    assert "damaged" in command(dsh, "sessions", "show", session).err
    assert "are kept in" in dsh.task("--continue", "Third.").err
    assert prompts(dsh.requests[-1]) == ["First.", "done", "Third."] and files_with(dsh.home, b"rubbish")
    assert "damaged" not in dsh.task("--continue", "Fourth.").err


@pytest.mark.parametrize("limit", ["file size", "disk"])
def test_a_store_that_cannot_grow_stops_the_turn_before_any_unlogged_effect(dsh, kind, limit):
    dsh.script(*(bash(f"echo {number} >> ran # {os.urandom(20000).hex()}") for number in range(20)))
    if limit == "file size":
        run = dsh.run(*dsh.task_args("Go."), prefix=["prlimit", "--fsize=300000"])
    else:
        if subprocess.run(["unshare", "-rm", "true"]).returncode:
            pytest.skip("needs user namespaces")
        small = dsh.folder / "small"
        small.mkdir()
        use_store(dsh, kind, **({"root": f"{small}/sessions"} if kind == "jsonl" else {"path": f"{small}/sessions.db"}))
        script = 'mount -t tmpfs -o size=340k none "$0" && "$@"; code=$?; cp -r "$0"/* "$DSH_HOME"; exit $code'
        run = dsh.run(*dsh.task_args("Go."), prefix=["unshare", "-rm", "sh", "-c", script, small])
        use_store(dsh, kind)
    assert run.code == 1 and "DISK_FULL: the session log cannot be written" in run.err
    ran = (dsh.work / "ran").read_text().split()
    assert 0 < len(ran) < 20
    assert re.findall(r"echo (\d+)", json.dumps(exported(dsh, run.session, "tool/call"))) == ran
    dsh.script()
    assert "damaged" not in dsh.task("--continue", "Again.").err
    assert (dsh.work / "ran").read_text().split() == ran
    check_log(exported(dsh, run.session))


def test_a_failed_sync_stops_the_call(dsh, kind):
    dsh.task("First.")
    dsh.script(bash("touch ran"))
    tracer = ["strace", "-f", "-o", os.devnull, "-e", "inject=fsync,fdatasync:error=EIO"]
    env = dsh.env | {"ASAN_OPTIONS": dsh.env["ASAN_OPTIONS"] + ":detect_leaks=0"}
    assert "the session log cannot be written" in dsh.task("--continue", "Go.", expect=1, prefix=tracer, env=env).err
    assert not (dsh.work / "ran").exists()
    check_log(exported(dsh, dsh.task("--continue", "Again.").session))


def test_a_change_of_provider_names_the_sessions_that_it_hides(dsh, kind):
    session = dsh.task("One.").session
    assert command(dsh, "sessions").err == ""
    place = dsh.home / {"jsonl": "sessions", "sqlite": "sessions.db"}[kind]
    use_store(dsh, {"jsonl": "sqlite", "sqlite": "jsonl"}[kind])
    for args in (["--resume", session], ["--continue"]):
        assert f"stored in {place}," in dsh.task(*args, "Two.", expect=1).err


def test_another_programs_database_is_refused_and_never_changed(dsh):
    use_store(dsh, "sqlite")
    sql(dsh, "CREATE TABLE sessions(id)")
    before = (dsh.home / "sessions.db").read_bytes()
    assert "UNSUPPORTED_FORMAT" in dsh.task("Go.", expect=1).err
    assert (dsh.home / "sessions.db").read_bytes() == before
