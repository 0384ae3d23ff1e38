"""`dsh sessions search`, and the index behind it and the list."""

import json
import shutil

import pytest

from harness import bash, say, wait_for
from model import Reply
from stores import command, files_with, found, json_lines, listed, use_store


@pytest.fixture
def index(dsh):
    return dsh.home / "cache/session-index.db"


@pytest.mark.parametrize("kind", ["jsonl", "sqlite"])
def test_prompts_replies_calls_and_results_are_found_newest_first(dsh, kind):
    use_store(dsh, kind)
    dsh.script(Reply(["Considering walruses."], bash("true\nprintf 'nar%s' whal").calls, reasoning=["private"]))
    old = dsh.task("Count the Penguins.").session
    new = dsh.task("Feed the penguins.", cwd=dsh.user_home).session
    for word in ("walruses", "printf", "narwhal", "COUNT", "count narwhal"):
        assert found(dsh, word) == [old]
    assert found(dsh, "penguins") == [new, old]
    assert found(dsh, "penguin") == found(dsh, "private") == found(dsh, "feed", "narwhal") == []
    (hit,) = json_lines(dsh, "sessions", "search", "--here", "--json", "penguins")
    assert (hit["id"], hit["match"]["type"], hit["match"]["text"]) == (old, "user/message", "Count the Penguins.")
    limited = command(dsh, "sessions", "search", "--limit", "1", "penguins")
    assert (
        limited.out.startswith(new) and limited.out.endswith("\n    Feed the penguins.\n") and "--limit" in limited.err
    )

    dsh.task("--resume", old, "Now the puffins.")
    assert found(dsh, "puffins", "count") == [old] and found(dsh, "penguins") == [old, new]


def test_scripts_without_spaces_and_accents(dsh):
    one = dsh.task("请修复数据库连接池的bug，然后运行测试。Crème brûlée, ＦＵＬＬ, Привет, ログイン, 한국어").session
    other = dsh.task("数学，据说很难").session
    for words in ("库", "数据", "连接池", "池的bug", "bug", "测试\u3000修复", "creme BRÛLÉE", "full", "привет", "ログ", "국어"):
        assert found(dsh, words) == [one], words
    assert found(dsh, "数") == [other, one] and found(dsh, "数学，据说") == [other]
    assert found(dsh, "据数") == found(dsh, "学据") == []


def test_a_query_is_never_syntax(dsh):
    both = dsh.task('alpha OR beta NOT gamma, in src/main.cpp; "NEAR(x y)" text:delta').session
    dsh.task("alpha, main src.cpp")
    for words in ("alpha OR beta", "alpha NOT gamma", '"NEAR(x', "text:delta", "src/main.cpp", "-beta*", "^gamma';--"):
        assert found(dsh, words) == [both], words
    assert found(dsh, "alp*") == []
    for words in ('*"', "", "x " * 31, "x" * 3000):
        assert "SESSION_QUERY_INVALID_QUERY" in dsh.run("sessions", "search", words).err


def test_a_snippet_is_one_harmless_line_around_the_match(dsh):
    dsh.task("-", stdin=("filler " * 9000 + "\x1b[2J the\nneedle 是 here " + "filler " * 900).encode())
    (hit,) = json_lines(dsh, "sessions", "search", "--json", "needle")
    text = hit["match"]["text"]
    assert text[0] == text[-1] == "…" and "the needle 是 here" in text and len(text) <= 242 and "\x1b" not in text


def test_terms_may_be_far_apart_in_a_long_session(dsh):
    dsh.script(say("filler " * 9000), say("filler " * 9000))
    session = dsh.task("First albatross.").session
    dsh.task("--continue", "More.")
    dsh.task("--continue", "Last zebra.")
    assert found(dsh, "albatross", "zebra") == [session]


def test_an_ordinary_run_leaves_the_index_alone(dsh, index):
    dsh.task("One.")
    assert not index.parent.exists()
    listed(dsh)
    before = index.stat()
    dsh.task("--continue", "Two.")
    assert index.stat() == before


def test_changes_by_hand_always_show(dsh):
    use_store(dsh, "jsonl", compression="none")
    kept, session = dsh.task("Kept.").session, dsh.task("Walrus.").session
    folder, backup = dsh.log_path(session).parent, dsh.folder / "backup"
    shutil.copytree(folder, backup)
    dsh.task("--resume", session, "Narwhal.")
    assert found(dsh, "narwhal") == [session]

    shutil.copytree(backup, folder, dirs_exist_ok=True)
    assert found(dsh, "narwhal") == [] and [row["turns"] for row in listed(dsh)] == [1, 1]
    log = dsh.log_path(session)
    log.write_bytes(log.read_bytes().replace(b"Walrus", b"Masked"))
    assert (found(dsh, "walrus"), found(dsh, "masked"), listed(dsh)[0]["title"]) == ([], [session], "Masked.")
    shutil.rmtree(folder)
    assert found(dsh, "masked") == [] and [row["id"] for row in listed(dsh)] == [kept]
    shutil.copytree(backup, folder)
    shutil.copytree(backup, dsh.home / "sessions/--second--" / session)
    assert found(dsh, "walrus") == [session]
    shutil.copytree(backup, folder.with_name("renamed"))
    assert [row["id"] for row in listed(dsh) if "fault" in row] == ["renamed"]
    assert "1 of the sessions cannot be read" in command(dsh, "sessions", "search", "walrus").err


@pytest.mark.parametrize("fault", ["deleted", "rubbish", "cut", "zeroed", "no room"])
def test_a_lost_index_costs_only_time(dsh, index, fault):
    sessions = [dsh.task(f"Walrus {n}.").session for n in range(3)][::-1]
    assert found(dsh, "walrus") == sessions
    good = index.read_bytes()
    index.unlink()
    bad = {"rubbish": b"rubbish" * 999, "cut": good[:9000], "zeroed": good[:4096] + bytes(len(good) - 4096)}
    if fault in bad:
        index.write_bytes(bad[fault])
    run = command(dsh, "sessions", "search", "walrus", prefix=["prlimit", "--fsize=4096"] * (fault == "no room"))
    assert [line.split()[0] for line in run.out.splitlines()[::2]] == sessions
    assert ("cannot be kept" in run.err) == (fault == "no room")


def test_a_file_that_is_no_index_is_never_replaced(dsh):
    session = dsh.task("Walrus.").session
    notes = dsh.write_home("notes.txt", "mine " * 999)
    dsh.write_home("cordis.patch.yml", json.dumps([{"id": "session-query-sqlite", "config": {"path": "notes.txt"}}]))
    assert found(dsh, "walrus") == [session] and notes.read_text() == "mine " * 999


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_deleted_session_leaves_no_text_behind(dsh, index, by_hand):
    kept, gone = dsh.task("Kept.").session, dsh.task("qqzyxwvut").session
    assert found(dsh, "qqzyxwvut") == [gone] and files_with(index.parent, b"zyxwvut")
    if by_hand:
        shutil.rmtree(dsh.log_path(gone).parent)
        listed(dsh)
    else:
        command(dsh, "sessions", "delete", gone)
    assert files_with(dsh.home, b"zyxwvut") == files_with(dsh.home, gone.encode()) == []
    assert found(dsh, "kept") == [kept]


def test_searches_run_side_by_side_with_a_live_session(dsh):
    old = [dsh.task("Walrus.").session for _ in range(5)]
    dsh.script(bash("touch started; until [ -e release ]; do sleep 0.01; done"), say("Narwhal."))
    live = dsh.start(*dsh.task_args("Walrus."))
    wait_for((dsh.work / "started").exists)
    for search in [dsh.start("sessions", "search", "--json", "walrus") for _ in range(6)]:
        run = dsh.finish(search)
        assert run.err == "" and [json.loads(line)["id"] for line in run.out.splitlines()][1:] == old[::-1]
    (dsh.work / "release").touch()
    session = dsh.finish(live).session
    assert found(dsh, "narwhal") == [session]
