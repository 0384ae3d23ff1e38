"""`dsh sessions`"""

import json

import pytest

from harness import bash, read_records, refusal, say
from model import Reply


def sessions(dsh, *args, **options):
    run = dsh.run("sessions", *args, **options)
    assert run.code == 0, run.err
    return run.out


def listed(dsh, *args):
    return [json.loads(line) for line in sessions(dsh, "list", "--json", *args).splitlines()]


def test_an_empty_list(dsh):
    run = dsh.run("sessions")
    assert (run.code, run.out) == (0, "") and "no sessions" in run.err
    assert listed(dsh) == []


def test_list_is_newest_first_and_needs_no_key(dsh):
    dsh.script(say("Yes."), say("Yes."), refusal(400))
    old = dsh.task("A title\nand more").session
    dsh.task("--continue", "Again.")
    new = dsh.task("é" * 100, cwd=dsh.user_home, expect=1).session
    del dsh.env["DEEPSEEK_API_KEY"]

    assert [(s["id"], s["cwd"], s["turns"], s["lastEnding"], s["title"]) for s in listed(dsh)] == [
        (new, str(dsh.user_home), 1, "error", "é" * 40 + "…"),
        (old, str(dsh.work), 2, "completed", "A title…"),
    ]
    assert [session["id"] for session in listed(dsh, "--here")] == [old]
    first, second = sessions(dsh).splitlines()
    assert first.startswith(new) and second.startswith(old)
    assert second.endswith(f"2 turns  completed    {dsh.work}  A title…")


def test_list_does_not_depend_on_the_cache_or_on_stray_files(dsh):
    dsh.task("Go.")
    before = listed(dsh)
    folder = dsh.log_path().parent
    (folder / "projections.zstd").unlink()
    for stray in (folder.parent / ".DS_Store", dsh.home / "sessions/notes.txt"):
        stray.write_text("stray")
    (folder.parent / "empty").mkdir()
    assert listed(dsh) == before


def test_show_tells_the_whole_conversation(dsh):
    dsh.script(Reply(["Looking."], bash("echo seen").calls), say("Found it."))
    parent = dsh.task("Find it.").session
    fork = dsh.task("--fork", parent, "Again.").session
    heading, started, *lines = [line for line in sessions(dsh, "show", fork).splitlines() if line]
    assert heading == fork and started.endswith(f"in {dsh.work}, forked from {parent}")
    assert lines == [
        "> Find it.",
        "Looking.",
        "* bash echo seen",
        "  | seen",
        "Found it.",
        "-- turn 1: completed",
        "> Again.",
        "done",
        "-- turn 2: completed",
    ]


def test_an_export_is_a_plain_log_that_can_be_resumed(dsh):
    dsh.script(Reply(["a", "b", "c"], bash("echo seen").calls))
    session = dsh.task("Go.").session
    path = dsh.log_path()
    exported = sessions(dsh, "export", session)
    assert exported == sessions(dsh, "show", "--json", session)
    assert json.loads(exported.splitlines()[0]) == read_records(path)[0]

    dsh.task("--fork", session, "Again.")
    path.unlink()
    path.with_suffix("").write_text(exported)
    dsh.task("--resume", session, "Again.")
    assert dsh.model.requests[-1].body == dsh.model.requests[-2].body


def test_delete_removes_all_that_the_named_sessions_left(dsh):
    dsh.script(bash("yes private | head -n 200000"))
    one, two = dsh.task("One.").session, dsh.task("Two.").session
    kept = dsh.task("--fork", two, "Kept.").session
    assert sessions(dsh, "delete", one, two) == ""
    assert [session["id"] for session in listed(dsh)] == [kept]
    assert {path.parent.name for path in dsh.home.rglob("*") if path.is_file()} == {kept, "cache", "checkpoints"}
    assert not [path for path in dsh.home.glob("checkpoints/*") if one.encode() in path.read_bytes()]
    dsh.task("--resume", kept, "Again.")


@pytest.mark.parametrize("action", ["show", "export", "delete"])
def test_an_id_is_never_a_path(dsh, action):
    session = dsh.task("Go.").session
    for id in ("absent", "", ".", "..", f"{session}/", f"../{dsh.log_path().parents[1].name}/{session}", "x" * 5000):
        run = dsh.run("sessions", action, id)
        assert (run.code, run.out) == (1, "") and "SESSION_NOT_FOUND" in run.err
    assert len(listed(dsh)) == 1


@pytest.mark.parametrize("args", [["shw", "x"], ["show"], ["delete"], ["list", "x"], ["export", "x", "y"]])
def test_a_wrong_form_shows_the_right_ones(dsh, args):
    run = dsh.run("sessions", *args)
    assert run.code == 1 and "dsh sessions delete ID..." in run.err
