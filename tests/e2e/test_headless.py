"""`dsh --profile headless` and `dsh demo`: options, output and exit codes."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import bash, call, check_log, refusal, say, stream, unpacked, wait_for
from model import Reply

ESCAPES = "a\x1b]52;c;ZXZpbA==\x07\x1b[2J\x9b31m\rz"


def prompts(request):
    return [message["content"] for message in request["messages"] if message["role"] == "user"]


def on_terminal(dsh, *args):
    """What a terminal on standard output receives."""
    terminal, device = pty.openpty()
    with open(terminal, "rb", buffering=0) as screen:
        process = dsh.start(*args, stdout=device)
        os.close(device)
        shown = b""
        try:
            while part := screen.read(65536):
                shown += part
        except OSError:
            pass  # This is how a terminal reports its end.
    assert dsh.finish(process).code == 0
    return shown.decode().replace("\r\n", "\n")


def has_controls(text):
    return re.search(r"[\x00-\x08\x0b-\x1f\x80-\x9f]", text) is not None


def test_only_the_answer_goes_to_standard_output(dsh):
    dsh.script(Reply(["Looking."], bash("true").calls, reasoning=["Hm."]), call("read", file_path="absent"))
    run = dsh.task("Go.")
    assert run.out == "done\n"
    assert run.err.startswith(f"session: {run.session}\nLooking.\n* bash true\n* read absent\n  Error: ")


def test_words_before_a_call_are_never_the_answer(dsh):
    dsh.script(Reply(["I'll look."], bash("true").calls), Reply(reasoning=["Hm."]))
    run = dsh.task("Go.")
    assert run.out == "" and "no answer" in run.err


@pytest.mark.parametrize(
    "args, stdin, task",
    [
        (["fix", "the test"], b"ignored", "fix the test"),
        (["--", "--json", "is a flag"], None, "--json is a flag"),
        (["fix", "--model", "m", "it"], None, "fix it"),
        ([], b"one\ntwo\n", "one\ntwo"),
        (["-"], b"\xef\xbb\xbfone\r\n\r\ntwo\r\n", "one\n\ntwo"),
        (["-"], "naïve 日本".encode("utf-16"), "naïve 日本"),
        (["Explain:", "-"], b"a log\n", "Explain: \n\na log"),
    ],
)
def test_the_task_comes_from_arguments_or_standard_input(dsh, args, stdin, task):
    dsh.task(*args, stdin=stdin)
    assert prompts(dsh.requests[0]) == [task]


@pytest.mark.parametrize(
    "args, words",
    [
        ([], "there is no task"),
        ([" "], "there is no task"),
        (["--modle", "m", "Go."], "model"),
        (["Go.", "--resume"], "--resume needs a value"),
        (["--continue", "--fork", "x", "Go."], "only one of"),
        (["--model", "", "Go."], "--model needs"),
        (["--turns", "1", "Go."], "goes with --fork"),
        (["--fork", "x", "--turns", "1x", "Go."], "takes a number"),
        (["--continue", "Go."], "no session has been run in"),
        (["--resume", "../..", "Go."], "SESSION_NOT_FOUND"),
        (["--fork", "", "Go."], "SESSION_NOT_FOUND"),
    ],
)
def test_a_bad_command_line_is_explained_and_leaves_nothing(dsh, args, words):
    run = dsh.task(*args, expect=1)
    assert run.out == "" and words in run.err
    assert not dsh.requests and not (dsh.home / "sessions").exists()


def test_endless_or_binary_input_is_refused(dsh):
    with open("/dev/zero") as zeros:
        run = dsh.finish(dsh.start(*dsh.task_args(), stdin=zeros))
    assert run.code == 1 and "TOO_LARGE" in run.err
    assert "not text" in dsh.task(stdin=Path("/bin/true").read_bytes(), expect=1).err


def test_with_no_task_a_terminal_is_not_waited_for(dsh):
    terminal, device = pty.openpty()
    with open(terminal), open(device):
        assert "there is no task" in dsh.finish(dsh.start(*dsh.task_args(), stdin=device)).err


def test_help_names_every_option(dsh):
    out = dsh.task("--help").out
    assert set(re.findall(r"^  --(\w+)", out, re.M)) == {
        "continue",
        "resume",
        "fork",
        "turns",
        "preset",
        "max",
        "model",
        "json",
        "add",
        "allow",
    }


def test_continue_takes_this_folders_latest_session(dsh):
    first = dsh.task("First.").session
    second = dsh.task("Second.").session
    dsh.task("Elsewhere.", cwd=dsh.user_home)
    assert dsh.task("--continue", "Again.").session == second
    assert dsh.task("--resume", first, "Back.").session == first
    assert dsh.task("--continue", "Again.").session == first
    assert prompts(dsh.requests[-1]) == ["First.", "Back.", "Again."]


def test_folders_whose_names_escape_alike_keep_their_own_sessions(dsh):
    nested, dashed = dsh.work / "a/b", dsh.work / "a-b"
    for folder in (nested, dashed):
        folder.mkdir(parents=True)
    session = dsh.task("Go.", cwd=nested).session
    dsh.task("Go.", cwd=dashed)
    assert dsh.task("--continue", "Again.", cwd=nested).session == session


def test_a_session_works_in_its_own_folder(dsh):
    session = dsh.task("Go.").session
    dsh.script(bash("touch here"))
    assert str(dsh.work) in dsh.task("--resume", session, "Again.", cwd=dsh.user_home).err
    (dsh.work / "here").unlink()
    dsh.work.rmdir()
    assert "is gone" in dsh.task("--resume", session, "Again.", cwd=dsh.user_home, expect=1).err


def test_fork_takes_the_first_turns(dsh):
    session = dsh.task("One.").session
    dsh.task("--continue", "Two.")
    for turns, kept in enumerate([[], ["One."], ["One.", "Two."]]):
        assert dsh.task("--fork", session, f"--turns={turns}", "New.").session != session
        assert prompts(dsh.requests[-1]) == [*kept, "New."]
    for turns in ("3", "-1"):
        assert "INVALID_BOUNDARY" in dsh.task("--fork", session, "--turns", turns, "New.", expect=1).err


def test_a_session_keeps_its_model_until_told_otherwise(dsh):
    dsh.task("--model", "org/model:8b", "Go.")
    dsh.task("--continue", "Again.")
    dsh.task("--continue", "--model", "deepseek-official/deepseek-v4-pro", "Again.")
    dsh.task("New.")
    assert [r["model"] for r in dsh.requests] == ["org/model:8b", "org/model:8b", "deepseek-v4-pro", "deepseek-flash"]


@pytest.mark.parametrize("reply, code", [(bash("echo seen"), 0), (refusal(400), 1)])
def test_json_prints_the_logs_events_and_nothing_else(dsh, reply, code):
    dsh.script(reply)
    out = dsh.task("--json", "Go.", expect=code).out + dsh.task("--json", "--continue", "Again.").out
    events = [json.loads(line) for line in out.splitlines()]
    assert list(unpacked(events)) == list(unpacked(dsh.events()))
    assert [event for event in events if event["type"] == "assistant/message"] == dsh.events("assistant/message")


def test_json_events_come_as_they_happen_and_a_closed_pipe_ends_the_run(dsh):
    dsh.script(bash("while :; do echo more; sleep 0.01; done"))
    process = dsh.start(*dsh.task_args("--json", "Go."))
    wait_for(lambda: json.loads(process.stdout.readline())["type"] == "tool/call")
    process.stdout.close()
    assert process.wait(60) == 1
    check_log(dsh.events())


def test_an_answer_that_cannot_be_printed_is_a_failure(dsh):
    with open("/dev/full", "w") as full:
        assert "DISK_FULL" in dsh.task("Go.", stdout=full, expect=1).err
    check_log(dsh.events())


@pytest.mark.parametrize("number, code", [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
@pytest.mark.parametrize("during", ["stream", "tool"])
def test_a_signal_ends_the_turn_and_sets_the_exit_code(dsh, during, number, code):
    half = stream({"content": "half"}, finish=None, then="hang")
    dsh.script(half if during == "stream" else bash("echo ha''lf; sleep 600"))
    process = dsh.start(*dsh.task_args("--json", "Go."))
    wait_for(lambda: b"half" in process.stdout.readline())
    process.send_signal(number)
    run = dsh.finish(process)
    assert run.code == code and f"--resume {run.session}" in run.err
    assert dsh.events()[-1]["data"]["reason"] == {"kind": "aborted", "reason": {"kind": "user"}}
    check_log(dsh.events())
    dsh.task("--continue", "Again.")
    assert "half" in dsh.requests[-1]["messages"][-2]["content"]


def test_an_interrupted_run_prints_no_answer(dsh):
    dsh.script(Reply(["Looking."], bash("touch started; sleep 600").calls))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    process.send_signal(signal.SIGINT)
    run = dsh.finish(process)
    assert (run.code, run.out) == (130, "")


def test_a_signal_ends_the_wait_for_input(dsh):
    process = dsh.start(*dsh.task_args(), stdin=subprocess.PIPE)
    process.stdin.write(b"x" * 200000)  # More than a pipe holds, so the reading has begun.
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130 and not dsh.requests


def test_with_no_key_the_advice_works_and_nothing_is_logged(dsh):
    del dsh.env["DEEPSEEK_API_KEY"]
    run = dsh.task("Go.", expect=1)
    assert run.out == "" and not (dsh.home / "sessions").exists()
    for words in ("export DEEPSEEK_API_KEY=", f"{dsh.home}/.env", "https://platform.deepseek.com", "dsh demo"):
        assert words in run.err

    path = dsh.write_home(".env", "DEEPSEEK_API_KEY=any\n")
    session = dsh.task("-", stdin=b"long " * 40000).session
    path.unlink()
    for option in ("--resume", "--fork"):
        assert "MISSING_CREDENTIAL" in dsh.task(option, session, "Again.", expect=1).err
    assert [folder.name for folder in dsh.home.glob("sessions/*/*")] == [session]
    assert len(dsh.events("user/message")) == 1


def test_text_never_controls_the_terminal(dsh):
    dsh.script(
        refusal(500, ESCAPES),
        Reply([ESCAPES], [*bash(f"echo '{ESCAPES}'").calls, (ESCAPES, {})]),
        say(ESCAPES),
        say(ESCAPES),
        say(ESCAPES),
    )
    run = dsh.task(ESCAPES)
    assert run.out == ESCAPES + "\n", "a pipe gets the answer as it is"
    assert "[2J" in run.err and not has_controls(run.err)
    for args in (
        dsh.task_args("Go."),
        dsh.task_args("--json", "Go."),
        ["sessions"],
        ["sessions", "show", run.session],
        ["sessions", "export", run.session],
    ):
        shown = on_terminal(dsh, *args)
        assert "[2J" in shown and not has_controls(shown)


@pytest.fixture
def keyless(dsh):
    del dsh.env["DEEPSEEK_API_KEY"]
    (dsh.folder / "tmp").mkdir()
    dsh.env["TMPDIR"] = str(dsh.folder / "tmp")


def test_the_demo_fixes_a_scratch_copy_with_no_key(dsh, keyless):
    run = dsh.run("demo")
    assert run.code == 0 and run.out.startswith("[scripted] ") and "no model is running" in run.err
    copy = Path(re.search(r"the scratch copy is in (.*)", run.err)[1])
    assert subprocess.run(["bash", "test.sh"], cwd=copy, capture_output=True).returncode == 0
    first, *_, last = dsh.results()
    assert "2000" in first.text and "all tests pass" not in first.text and "all tests pass" in last.text
    assert not dsh.requests and not list(dsh.work.iterdir())


def test_the_demo_prints_events(dsh, keyless):
    check_log([json.loads(line) for line in dsh.run("demo", "--json").out.splitlines()])
    assert dsh.results()


def test_the_demo_claims_no_fix_that_did_not_happen(dsh, keyless):
    dsh.env["DSH_PERMISSION_MODE"] = "read-only"
    run = dsh.run("demo")
    assert (run.code, run.out) == (1, "") and "DEMO_FAILED" in run.err


def test_the_demo_takes_no_task(dsh):
    run = dsh.run("demo", "fix it")
    assert run.code == 1 and "--profile headless" in run.err


def test_a_reader_that_stalls_does_not_hold_up_a_timeout(dsh):
    command = bash("trap 'touch ended; exit' TERM; sleep 60 & wait", timeoutMs=1000)
    command.deltas = ["more than a pipe holds " * 10_000]
    dsh.script(command)
    process = dsh.start(*dsh.task_args("--json", "Go."))
    wait_for((dsh.work / "ended").exists)
    run = dsh.finish(process)
    assert run.code == 0 and json.loads(run.out.splitlines()[-1])["type"] == "turn/end"
