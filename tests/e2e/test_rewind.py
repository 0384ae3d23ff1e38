"""Checkpoints, `dsh rewind`, `/rewind`, `/diff` and their API methods."""

import json
import os
import random
import shutil
import signal
import sqlite3
import stat
import subprocess
import time
from contextlib import closing

import pytest
import zstandard

from harness import bash, call, check_log, say, wait_for
from rpc_client import Gate, Sdk


def fill(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def state(folder):
    """The kind, mode and content of all in a folder."""
    found = {}
    for above, folders, files in os.walk(os.fsencode(folder)):
        for path in (os.path.join(above, name) for name in folders + files):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.fsdecode(os.path.relpath(path, os.fsencode(folder)))] = (mode, content)
    return found


def turn(dsh, command, prompt="Go.", again=False):
    dsh.script(bash(command))
    run = dsh.task(*["--continue"] * again, prompt)
    assert "checkpoint" not in run.err
    return run


def patches(dsh):
    return [word for path in dsh.patches for word in ("--patch", path)]


def command(dsh, *args, expect=0, **options):
    run = dsh.run(*patches(dsh), *args, **options)
    assert run.code == expect, run.out + run.err
    return run


def rewind(dsh, *args, **options):
    return json.loads(command(dsh, "rewind", "--json", *args, **options).out)


def reasons(remarks):
    return {remark["path"]: remark["reason"] for remark in remarks}


def prompts(dsh):
    return [message["content"] for message in dsh.requests[-1]["messages"] if message["role"] == "user"]


def store(dsh):
    return dsh.home / "checkpoints/store.db"


def stored(dsh):
    with closing(sqlite3.connect(store(dsh))) as database:
        return [zstandard.decompress(frame) for frame, in database.execute("SELECT bytes FROM contents")]


def configure(dsh, **config):
    dsh.patch({"id": "checkpoints", "merge": config})


def test_every_kind_of_change_comes_back_and_can_be_undone(dsh, backend):
    odd = ["new\nline", "-dash", "sp ace\\", "日本語", "\x1b[2Jwipe", os.fsdecode(b"latin\xe9"), "x" * 255]
    fill(dsh.work, {"edit": "a\r\n", "gone": b"\0\xff", "run.sh": "x", "old/deep/file": "1", "empty": "", "same": "s"})
    fill(dsh.work, {"to-folder": "f", "to-file/inner": "i", "to-link": "l", "locked/file": "r", "moved": "m"})
    fill(dsh.work / "odd", {name: "odd" for name in odd})
    (dsh.work / "hollow").mkdir(mode=0o2750)
    (dsh.work / "link").symlink_to("edit")
    (dsh.work / "dangling").symlink_to("/nowhere")
    (dsh.work / "run.sh").chmod(0o750)
    (dsh.work / "locked").chmod(0o555)
    before = state(dsh.work)
    dsh.script(
        call("write", file_path="made/by/tool", content="t"),
        bash(
            "set -e; echo b > edit; chmod u+w locked; rm -r gone old empty odd hollow dangling locked to-*;"
            "chmod 644 run.sh; ln -sf same link; mkdir to-folder; touch to-folder/x same; echo > to-file;"
            "ln -s same to-link; mv moved elsewhere; mkdir -p new/sealed; touch new/sealed/x; chmod 555 new/sealed"
        ),
    )
    dsh.task("Go.")
    after = state(dsh.work)
    assert "new/sealed/x" in after

    preview = command(dsh, "rewind").out
    for line in ("change  edit", "create  old/deep/", "delete  made/by/tool", "odd/new\\x0aline", "odd/latin\\xe9"):
        assert line + "\n" in preview
    assert "same" not in preview and "\x1b" not in preview and "Add --yes" in preview
    assert state(dsh.work) == after

    assert "Restored " in command(dsh, "rewind", "--yes").out
    assert state(dsh.work) == before
    assert not rewind(dsh, "--undo")["applied"] and state(dsh.work) == before
    rewind(dsh, "--undo", "--yes")
    assert state(dsh.work) == after
    assert "NOTHING_TO_REWIND" in command(dsh, "rewind", "--undo", "--yes", expect=1).err


def test_the_users_later_edits_are_kept(dsh):
    fill(dsh.work, {"both": "0", "agent": "0", "user": "0", "removed": "0", "sub/file": "0", "sub/other": "0"})
    turn(dsh, "for f in both agent removed; do echo 1 > $f; done; rm sub/file; mkdir new; echo 1 | tee new/a new/b")
    fill(dsh.work, {"both": "mine", "user": "mine", "new/b": "mine", "own": "mine"})
    (dsh.work / "removed").unlink()
    shutil.rmtree(dsh.work / "sub")

    assert reasons(rewind(dsh, "--yes")["conflicts"]) == {
        "both": "changed since",
        "new/": "it holds something that stays",
        "new/b": "changed since",
        "removed": "deleted since",
        "sub/file": "its folder has gone since",
    }
    contents = {name: content for name, (_, content) in state(dsh.work).items()}
    assert contents == {"agent": b"0", "new": None, **dict.fromkeys(["both", "user", "new/b", "own"], b"mine")}

    fill(dsh.work, {"agent": "mine too"})
    assert reasons(rewind(dsh, "--undo", "--yes")["conflicts"]) == {"agent": "changed since"}
    assert (dsh.work / "agent").read_text() == "mine too" and (dsh.work / "new/a").exists()


def test_going_back_several_turns_stops_at_an_edit_between_them(dsh):
    fill(dsh.work, {"a": "0", "b": "0"})
    turn(dsh, "echo 1 | tee a b", "One.")
    fill(dsh.work, {"b": "mine", "c": "mine"})
    dsh.task("--continue", "Only talk.")
    turn(dsh, "echo 2 | tee a b c", "Three.", again=True)
    assert [line.split() for line in command(dsh, "rewind", "--list").out.splitlines()] == [
        ["1", "2", "changed", "One."],
        ["2", "0", "changed", "Only", "talk."],
        ["3", "3", "changed", "Three."],
    ]
    assert list(reasons(rewind(dsh, "1", "--files", "--yes")["conflicts"])) == ["b"]
    assert [(dsh.work / name).read_text() for name in "abc"] == ["0", "mine", "mine"]


def test_a_write_in_the_same_tick_as_the_checkpoint_is_seen(dsh, sdk):
    for number in range(20):
        fill(dsh.work, {"file": "old"})
        dsh.script(bash("printf new > file"))
        sdk.run(session=str(number))
        sdk.call("session/rewind", sessionId=str(number), restore="files")
        assert (dsh.work / "file").read_text() == "old"


@pytest.mark.parametrize("how", ["dsh rewind", "/rewind"])
def test_the_conversation_goes_on_from_before_the_turn(dsh, how):
    def go(*args):
        return command(dsh, "rewind", *args) if how == "dsh rewind" else dsh.task("--continue", "--", how, *args)

    first = turn(dsh, "echo 1 > file", "One.").session
    turn(dsh, "echo 2 > file", "Two.", again=True)
    assert "This would rewind to before turn 2: Two." in go().out and (dsh.work / "file").read_text() == "2\n"
    go("--yes")
    fork = dsh.task("--continue", "Other.").session
    assert fork != first and prompts(dsh) == ["One.", "Other."] and (dsh.work / "file").read_text() == "1\n"
    check_log(dsh.events(session=fork))

    go("--undo", "--yes")
    assert dsh.task("--continue", "Three.").session == first and (dsh.work / "file").read_text() == "2\n"
    assert prompts(dsh)[:2] == ["One.", "Two."] and "undid a rewind" in "".join(prompts(dsh))

    go("1", "--conversation", "--yes")
    dsh.task("--continue", "Afresh.")
    assert prompts(dsh) == ["Afresh."] and (dsh.work / "file").read_text() == "2\n"


def test_the_model_is_told_when_only_files_go_back(dsh):
    session = turn(dsh, "echo 1 > file").session
    assert rewind(dsh, "--files", "--yes")["sessionId"] == session
    assert dsh.task("--continue", "Again.").session == session
    assert 'rewound the files to an earlier turn, which changed "file"' in "".join(prompts(dsh))


def test_a_fork_has_the_checkpoints_of_its_turns(dsh):
    first = turn(dsh, "echo 1 > file").session
    dsh.task("--fork", first, "Talk.")
    assert rewind(dsh, "1")["files"] == [{"path": "file", "action": "delete"}]
    turn(dsh, "echo 2 > file", again=True)
    rewind(dsh, "--yes")
    rewind(dsh, "1", "--yes")
    assert not state(dsh.work)


def test_a_rewound_session_can_be_deleted(dsh):
    first = turn(dsh, "echo 1 > file").session
    turn(dsh, "echo 2 > file", again=True)
    rewind(dsh, "--yes")
    command(dsh, "sessions", "delete", first)
    rewind(dsh, "--yes")
    assert not state(dsh.work)


def test_the_repository_is_neither_touched_nor_run(dsh):
    fill(dsh.work, {"tracked": "0", ".gitattributes": "* filter=trap"})
    subprocess.run(
        "git init -q; git add tracked; echo 1 > untracked", shell=True, cwd=dsh.work, env=dsh.env, check=True
    )
    with (dsh.work / ".git/config").open("a") as config:
        config.write('[core]\nfsmonitor = touch ran\n[filter "trap"]\nclean = touch ran\nsmudge = touch ran\n')
    before = state(dsh.work)
    turn(dsh, "echo 2 | tee tracked untracked .git/description")
    before[".git/description"] = state(dsh.work)[".git/description"]
    assert reasons(rewind(dsh, "--yes")["notCovered"]) == {".git/": "version control"}
    assert state(dsh.work) == before


def test_small_ignored_files_come_back_and_build_output_is_left_out(dsh):
    big = "big" * 30_000
    fill(dsh.work, {".gitignore": "\ufeff.env\r\n*.o\r\n!keep.o\r\n/out/\r\n.vscode\r\n**/gen/**/*.bin\r\n"})
    fill(dsh.work, {".env": "A=1", ".vscode/settings.json": "{}", "sub/.gitignore": "local"})
    covered = dict.fromkeys(["keep.o", "sub/out/x", "local", "gen.bin"], big + "covered")
    fill(dsh.work, {**covered, **dict.fromkeys(["main.o", "sub/local", "a/gen/b/c/d.bin"], big)})
    fill(dsh.work, {f"out/{n}": "built" for n in range(40)})
    fill(dsh.work, {"node_modules/left/index.js": "built", "target/CACHEDIR.TAG": "built"})
    before = state(dsh.work)
    turn(dsh, f"for f in .env .vscode/* main.o out/1 {' '.join(covered)}; do echo 2 > $f; done")

    assert reasons(rewind(dsh, "--yes")["notCovered"]) == {
        "main.o": "changed, but ignored",
        **dict.fromkeys(["a/gen/b/c/d.bin", "node_modules/left/", "out/", "sub/local", "target/"], "ignored"),
    }
    assert {name for name, now in state(dsh.work).items() if now != before[name]} == {"main.o", "out/1"}
    assert not {b"built", big.encode()} & set(stored(dsh))


def test_what_was_not_saved_is_never_deleted_or_replaced(dsh):
    configure(dsh, maxFileBytes=100)
    fill(dsh.work, {"shrinks": "x" * 200, "grows": "x", ".gitignore": "data\n"})
    fill(dsh.work, {f"data/{n}": "precious" for n in range(40)})
    turn(dsh, "echo > shrinks; mkdir new; seq 99 | tee grows new/large; mkfifo pipe; echo > .gitignore")
    after = state(dsh.work)

    report = rewind(dsh, "--yes")
    assert reasons(report["notCovered"]) == {
        **dict.fromkeys(["shrinks", "grows", "new/large"], "changed, but too large"),
        "data/": "changed, but ignored",
        "pipe": "changed, but not a file",
    }
    assert {name for name in after if state(dsh.work).get(name) != after[name]} == {".gitignore"}


def test_what_was_moved_out_of_an_uncovered_place_is_not_deleted(dsh, backend):
    fill(dsh.work, {".gitignore": "/data\n*.log\n", "big.log": "x" * 100_000, "src/a": "a", "sub/.git/HEAD": "h"})
    fill(dsh.work, {f"data/{n}": f"precious {n}" for n in range(40)})
    (dsh.work / "sub/.git/refs").mkdir()
    if subprocess.check_output(["stat", "-c", "%W", dsh.work]).strip() == b"0":
        pytest.skip("this file system keeps no time of birth")
    time.sleep(0.05)  # The clock for files is coarse.
    turn(
        dsh,
        "set -e; mkdir new; mv data/0 new; touch new/made; cp -p data/1 copy; ln data/2 twin; mv data dataset;"
        "mv big.log notes; mv sub/.git sub/aside; mv src lib",
    )
    after = state(dsh.work)

    assert reasons(rewind(dsh, "--yes")["conflicts"]) == {
        **dict.fromkeys(["dataset/", "new/0", "notes", "sub/aside/"], "moved here from a place that is not covered"),
        "new/": "it holds something that stays",
    }
    assert after.keys() ^ state(dsh.work).keys() == {"new/made", "copy", "twin", "lib", "lib/a", "src", "src/a"}


def test_limits_leave_out_the_deepest_and_largest(dsh):
    configure(dsh, maxEntries=30, quotaBytes=1 << 20)
    fill(dsh.work, {"small": "0", "large": os.urandom(250_000), **{f"many/{n}": "" for n in range(40)}})
    turn(dsh, "echo 1 | tee small large; rm many/[1-3]?")
    assert reasons(rewind(dsh, "--yes")["notCovered"]) == {
        "large": "changed, but beyond the quota or the time limit",
        "many/": "changed, but beyond the limit on entries or time",
    }
    assert (dsh.work / "small").read_text() == "0" and len(os.listdir(dsh.work / "many")) == 10


def test_the_quota_drops_the_oldest_checkpoints(dsh, sdk):
    sdk.finish()
    configure(dsh, quotaBytes=1 << 20)
    client, contents = Sdk(dsh), []
    for number in range(12):
        dsh.script(bash(f"head -c 150000 /dev/urandom > file; touch {number}"))
        client.run()
        contents.append((dsh.work / "file").read_bytes())
    client.finish()
    assert store(dsh).stat().st_size < 1.3 * (1 << 20)

    (warning,) = rewind(dsh, "1", "--yes")["warnings"]
    lost = len(os.listdir(dsh.work)) - 1
    assert 0 < lost < 11 and f"no checkpoint of turn {', '.join(str(n + 1) for n in range(lost))}, so" in warning
    assert (dsh.work / "file").read_bytes() == contents[lost - 1]


@pytest.mark.parametrize("mode", ["workspace-write", "danger-full-access"])
def test_links_are_not_followed_and_secrets_not_copied(dsh, mode):
    outside = dsh.folder / "outside"
    fill(outside, {"file": "outer secret"})
    dsh.env.update(DSH_PERMISSION_MODE=mode, HOME=str(dsh.work), DSH_HOME=str(dsh.work / "own"))
    dsh.home = dsh.work / "own"
    fill(dsh.work, {".ssh/id": "key secret", ".netrc": "login secret", "own/note": "home secret"})
    fill(dsh.work, {"sub/file": "inner", "plain": "inner"})
    turn(dsh, f"rm -r sub plain; ln -s {outside} sub; ln -s {outside}/file plain")

    report = rewind(dsh, "--yes")
    assert reasons(report["notCovered"]).items() >= dict.fromkeys([".netrc", ".ssh/", "own/"], "secret").items()
    assert (outside / "file").read_text() == "outer secret" and not (dsh.work / "sub").is_symlink()
    assert (dsh.work / "sub/file").read_text() == (dsh.work / "plain").read_text() == "inner"
    assert not [content for content in stored(dsh) if b"secret" in content]


def many_changes(dsh):
    fill(dsh.work, {f"{folder}/{n}": f"old {n}" for folder in "az" for n in range(600)})
    before = state(dsh.work)
    turn(dsh, "for f in a/* z/*; do echo new > $f; done")
    return before, state(dsh.work)


def start_restoring(dsh):
    process = dsh.start(*patches(dsh), "rewind", "--yes")
    wait_for(lambda: (dsh.work / "a/0").read_text() == "old 0")
    return process


@pytest.mark.parametrize("config", [{}, {"backend": "landlock", "maxLandlockAbi": 2}])
def test_what_changes_during_a_restore_is_left_alone(dsh, config):
    dsh.patch({"id": "sandbox", "merge": config})
    many_changes(dsh)
    process = start_restoring(dsh)
    process.send_signal(signal.SIGSTOP)
    (dsh.work / "z").rename(dsh.work / "elsewhere")
    (dsh.work / "z").symlink_to("elsewhere")
    (dsh.work / "a/99").write_text("mine")
    process.send_signal(signal.SIGCONT)
    run = dsh.finish(process)
    assert run.code == 1 and "REWIND_INCOMPLETE" in run.err and "a/99 (it has just been changed)" in run.out
    assert (dsh.work / "a/99").read_text() == "mine" and len(os.listdir(dsh.work / "a")) == 600
    assert {content for _, content in state(dsh.work / "elsewhere").values()} == {b"new\n"}


@pytest.mark.parametrize("then", ["finish", "undo"])
def test_a_restore_that_is_killed_can_be_finished_or_undone(dsh, then):
    def settled():
        return {name: entry for name, entry in state(dsh.work).items() if "/.dsh-" not in name}

    before, after = many_changes(dsh)
    process = start_restoring(dsh)
    process.kill()
    dsh.finish(process)
    assert (dsh.work / "z/99").read_text() == "new\n"
    assert not rewind(dsh, "--yes", *["--undo"] * (then == "undo"))["conflicts"]
    assert settled() == (after if then == "undo" else before)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_turn_that_is_cut_short_can_be_rewound(dsh, ending):
    dsh.script(bash("echo 1 > file; sleep 60"))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "file").exists)
    process.send_signal(ending)
    dsh.finish(process)
    fill(dsh.work, {"own": "mine"})

    report = rewind(dsh, "--yes")
    assert os.listdir(dsh.work) == (["own"] if ending == signal.SIGINT else [])
    assert len(report["warnings"]) == (ending == signal.SIGKILL)
    rewind(dsh, "--undo", "--yes")
    assert (dsh.work / "own").read_text() == "mine"


def test_a_read_only_session_restores_nothing(dsh):
    turn(dsh, "echo 1 > file")
    dsh.task("--continue", "Talk.", env={**dsh.env, "DSH_PERMISSION_MODE": "read-only"})
    assert "READ_ONLY: this session may not write" in command(dsh, "rewind", "1", "--yes", expect=1).err
    assert (dsh.work / "file").exists()


def test_a_restore_cannot_write_what_the_sandbox_protects(dsh, backend):
    fill(dsh.work, {".dsh/commands/old.md": "old", "file": "0"})
    dsh.script(bash("rm .dsh/commands/old.md; echo 1 > file"))
    dsh.task("Go.", env={**dsh.env, "DSH_PERMISSION_MODE": "danger-full-access"})
    assert list(reasons(rewind(dsh, "--yes", expect=1)["failed"])) == [".dsh/commands/old.md"]
    assert not os.listdir(dsh.work / ".dsh/commands") and (dsh.work / "file").read_text() == "0"


def test_what_cannot_be_read_is_never_deleted(dsh, user):
    if os.geteuid() == 0 and not user:
        pytest.skip("root can read anything")
    fill(dsh.work, {"closed/file": "precious", "sealed": "precious"})
    for name in ("closed", "sealed"):
        (dsh.work / name).chmod(0)
    turn(dsh, "chmod 700 closed sealed")
    report = rewind(dsh, "--yes")
    assert reasons(report["notCovered"]) == dict.fromkeys(["closed/", "sealed"], "changed, but unreadable")
    assert (dsh.work / "closed/file").read_text() == (dsh.work / "sealed").read_text() == "precious"


def test_a_turn_that_cannot_write_stores_nothing(dsh):
    fill(dsh.work, {"file": "0"})
    dsh.use(call("read", file_path="file"))
    dsh.script(bash("cat file"))
    dsh.task("Look.", env={**dsh.env, "DSH_PERMISSION_MODE": "read-only"})
    assert not store(dsh).exists()


def test_a_broken_store_is_reported_and_the_turn_goes_on(dsh):
    fill(dsh.home, {"checkpoints/store.db": "not a database" * 100})
    dsh.script(bash("touch one"), bash("touch two"))
    run = dsh.task("Go.")
    assert run.err.count("this turn has no checkpoint") == 1 and "to start afresh" in run.err
    assert sorted(os.listdir(dsh.work)) == ["one", "two"]


def test_deleting_sessions_and_gc_free_checkpoints(dsh):
    fill(dsh.work, {"file": os.urandom(2_000_000)})
    first = turn(dsh, "head -c 2000000 /dev/urandom > file").session
    second = turn(dsh, "echo small > file").session
    assert store(dsh).stat().st_size > 4_000_000
    command(dsh, "sessions", "delete", first)
    assert 2_000_000 < store(dsh).stat().st_size < 3_000_000
    command(dsh, "gc")
    assert rewind(dsh)["files"] == [{"path": "file", "action": "change"}]

    shutil.rmtree(dsh.log_path(second).parent)
    assert "2.0 MB" in command(dsh, "gc", "--dry-run").out and stored(dsh)
    command(dsh, "gc")
    assert store(dsh).stat().st_size < 200_000 and not stored(dsh)


def test_diff_shows_a_turn_or_the_session(dsh):
    fill(dsh.work, {"text": "one\r\ntwo\r\n".encode("utf-16"), "binary": b"\0\1\2", "gone": "last"})
    turn(dsh, r"printf 'one\r\n2\r\n' > text; printf '\0\3' > binary; touch brief")
    turn(dsh, "rm gone brief; chmod 600 text", again=True)
    fill(dsh.work, {"own": "mine"})
    last = dsh.task("--continue", "/diff").out
    assert "--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-last\n\\ No newline at end of file\n" in last
    assert "The mode changed from 644 to 600." in last and "binary" not in last
    assert "+++ b/brief" in dsh.task("--continue", "/diff 1").out
    whole = dsh.task("--continue", "/diff all").out
    assert "@@ -1,2 +1,2 @@\n one\r\n-two\r\n+2\r\n" in whole and "+++ b/binary\nNot text.\n" in whole
    assert "brief" not in whole and "own" not in whole


def test_git_can_take_a_diff_back(dsh, sdk):
    chance = random.Random(5)

    def edited(lines):
        return [line for old in lines for line in chance.choices([[old], [], [old, "new"]], [20, 1, 1])[0]]

    texts = {f"f{n}": [str(chance.randrange(50)) for _ in range(chance.randrange(1, 200))] for n in range(30)}
    texts["f0"] = [str(chance.randrange(9000)) for _ in range(30_000)]
    fill(dsh.work, {name: "\n".join(lines) + "\n" for name, lines in texts.items()})
    fill(dsh.folder / "next", {name: "\n".join(edited(lines)) for name, lines in texts.items()})
    before = state(dsh.work)
    dsh.script(bash("cp ../next/* ."))
    sdk.run()
    files = sdk.call("session/diff", sessionId="s")["files"]
    patch = "".join(f"--- a/{file['path']}\n+++ b/{file['path']}\n{file['patch']}" for file in files)
    subprocess.run(["git", "apply", "-R"], input=patch.encode(), cwd=dsh.work, env=dsh.env, check=True)
    assert state(dsh.work) == before


def test_the_api_previews_and_restores(dsh, sdk):
    gate = Gate(bash("echo 1 | tee a b"))
    dsh.script(gate, say("done"), bash("echo 2 | tee a b"))
    sdk.prompt("One.")
    gate.wait()
    assert sdk.refusal("session/rewind", sessionId="s").code == "SESSION_BUSY"
    second = sdk.start_run("Two.")
    sdk.call("session/get", sessionId="s")
    gate.open()
    sdk.result(second)
    assert sdk.call("session/checkpoints", sessionId="s")["turns"][1] == {"turn": 2, "prompt": "Two.", "changes": 2}
    assert sdk.call("session/diff", sessionId="s", turn=2)["files"][0]["patch"] == "@@ -1,1 +1,1 @@\n-1\n+2\n"
    assert "SESSION_LOCKED" in command(dsh, "rewind", "--yes", expect=1).err

    stale = sdk.call("session/rewind/preview", sessionId="s")["previewId"]
    fill(dsh.work, {"b": "mine"})
    assert sdk.refusal("session/rewind", sessionId="s", previewId=stale).code == "PREVIEW_STALE"
    assert (dsh.work / "a").read_text() == "2\n"
    fresh = sdk.call("session/rewind/preview", sessionId="s")["previewId"]
    fork = sdk.call("session/rewind", sessionId="s", previewId=fresh)["sessionId"]
    sdk.run("Other.", session=fork)
    assert prompts(dsh) == ["One.", "Other."] and (dsh.work / "a").read_text() == "1\n"
    assert sdk.call("session/rewind", sessionId=fork, undo=True)["sessionId"] == "s"
    assert (dsh.work / "a").read_text() == "2\n"


def test_sessions_and_processes_share_a_workspace(dsh, sdk):
    def script(request):
        last = request.json["messages"][-1]
        return bash(f"touch {last['content']}") if last["role"] == "user" else say("done")

    dsh.model.script = script
    others = [dsh.start(*dsh.task_args(f"p{n}")) for n in range(4)]
    for run in [sdk.start_run(f"s{n}", session=f"s{n}") for n in range(30)]:
        sdk.result(run)
    runs = {f"p{n}": dsh.finish(process) for n, process in enumerate(others)}
    assert not [run.err for run in runs.values() if run.code != 0 or "checkpoint" in run.err]
    for name, session in {**{f"s{n}": f"s{n}" for n in range(30)}, **{p: r.session for p, r in runs.items()}}.items():
        assert {"path": name, "action": "create"} in sdk.call("session/diff", sessionId=session)["files"]


@pytest.mark.parametrize(
    "args, code",
    [(["0"], "USAGE"), (["x"], "USAGE"), (["1", "--undo"], "USAGE"), (["9"], "INVALID_BOUNDARY")]
    + [(["--session", "nobody"], "SESSION_NOT_FOUND")],
)
def test_bad_requests_change_nothing(dsh, args, code):
    assert "SESSION_NOT_FOUND" in command(dsh, "rewind", expect=1).err
    turn(dsh, "touch file")
    assert code in command(dsh, "rewind", "--yes", *args, expect=1).err
    assert "USAGE" in dsh.task("--continue", "/rewind yes", expect=1).err
    assert (dsh.work / "file").exists()


@pytest.mark.parametrize("effect", ["ask", "deny"])
def test_a_turn_whose_calls_were_refused_lacks_no_checkpoint(dsh, effect):
    dsh.write_home("permissions.yaml", f"- {effect}: {{tool: bash}}")
    turn(dsh, "touch a")
    assert not rewind(dsh).get("warnings")
