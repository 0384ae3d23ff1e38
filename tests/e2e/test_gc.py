"""`dsh gc`"""

import os
import shutil
import time

import pytest

from harness import bash, wait_for
from stores import command, found, listed, use_store

FLOOD = bash("seq 100000")


def age(*paths, days=40):
    then = time.time() - days * 86400
    for path in paths:
        for entry in (path, *(path.rglob("*") if path.is_dir() else ())):
            os.utime(entry, (then, then))


def attachment(dsh, letter):
    path = dsh.home / "attachments/v1/objects" / (letter * 2) / (letter * 64)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"image")
    return path


def test_only_what_nothing_needs_goes(dsh):
    dsh.script(FLOOD)
    orphan = dsh.task("One.").session
    dsh.script(FLOOD)
    parent = dsh.task("Two.").session
    dsh.task("--fork", parent, "See sha256:" + "a" * 64)
    project = dsh.log_path(orphan).parents[1]
    for session in (orphan, parent):
        shutil.rmtree(dsh.log_path(session).parent)
    used, unused, staged, empty = attachment(dsh, "a"), attachment(dsh, "b"), dsh.home / ".staged-1", project / "empty"
    staged.touch()
    empty.mkdir()
    (cache,) = dsh.home.glob("cache/tools/*")
    (recent := cache.with_name("recent")).mkdir()
    age(dsh.home)
    age(recent, days=29)
    young = attachment(dsh, "c")

    before = set(dsh.home.rglob("*"))
    planned = command(dsh, "gc", "--dry-run").out
    assert set(dsh.home.rglob("*")) == before
    assert command(dsh, "gc").out == planned.replace("Would remove", "Removed")
    gone = before - set(dsh.home.rglob("*"))
    spill = dsh.home / "spill" / orphan
    assert {path for path in gone if path.parent not in gone} == {spill, unused, staged, empty, cache}
    assert used.exists() and young.exists() and len(listed(dsh)) == 1


def test_old_sessions_go_only_when_asked_and_never_while_needed(dsh):
    old = dsh.task("Walrus.").session
    dsh.script(FLOOD)
    parent = dsh.task("Parent.").session
    fork = dsh.task("--fork", parent, "Fork.").session
    dsh.script(bash("touch started; until [ -e release ]; do sleep 0.01; done"))
    live = dsh.start(*dsh.task_args("Live."))
    wait_for((dsh.work / "started").exists)
    assert found(dsh, "walrus") == [old]
    age(dsh.home)
    age(dsh.log_path(fork), days=29)

    command(dsh, "gc")
    assert f"Would remove session {old}" in command(dsh, "gc", "--older-than", "30d", "--dry-run").out
    assert len(listed(dsh)) == 4
    out = command(dsh, "gc", "--older-than", "30d").out
    assert "it is open" in out and f"Kept session {parent}: another session refers" in out
    assert {row["title"] for row in listed(dsh)} == {"Parent.", "Live."} and len(listed(dsh)) == 3
    (dsh.work / "release").touch()
    assert dsh.finish(live).code == 0
    command(dsh, "gc", "--older-than", "4w")
    assert [row["title"] for row in listed(dsh)] == ["Live."] and list((dsh.home / "spill").iterdir()) == []


@pytest.mark.parametrize("doubt", ["other provider", "other root", "damage"])
def test_nothing_goes_that_an_unread_session_may_need(dsh, doubt):
    if doubt == "other root":
        use_store(dsh, "jsonl", root=str(dsh.folder / "elsewhere"))
    dsh.script(FLOOD)
    session = dsh.task("See sha256:" + "a" * 64).session
    image = attachment(dsh, "a")
    use_store(dsh, "sqlite" if doubt == "other provider" else "jsonl")
    if doubt == "damage":
        dsh.log_path().write_bytes(b"rubbish")
    age(dsh.home)
    assert "Kept all spilled output and attachments" in command(dsh, "gc").out
    assert image.exists() and (dsh.home / "spill" / session).exists()


def test_the_index_gives_back_its_slack(dsh):
    session = dsh.task("-", stdin=b" ".join(os.urandom(8).hex().encode() for _ in range(20000))).session
    found(dsh, "anything")
    command(dsh, "sessions", "delete", session)
    index = dsh.home / "cache/session-index.db"
    size = index.stat().st_size
    command(dsh, "gc")
    assert index.stat().st_size < size / 4


@pytest.mark.parametrize("given", ["30", "-1d", "d", "1y", "99999999999999999999d"])
def test_a_wrong_age_is_refused(dsh, given):
    dsh.task("Go.")
    assert "USAGE" in dsh.run("gc", "--older-than", given).err and len(listed(dsh)) == 1
