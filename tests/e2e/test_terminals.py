"""The terminal tools."""

import random
import signal

import pytest

from harness import call, wait_for
from model import Reply
from test_shell import STUBBORN
from tooling import after, codes, processes_of

WAITING = "[pty-1: waiting for input]"


@pytest.fixture(autouse=True)
def terminals(dsh):
    dsh.patch({"id": "tool-terminal", "disabled": False}, {"id": "terminal-bash", "merge": {"disposeGraceMs": 50}})


def opened(**arguments):
    return Reply(calls=[("terminal_open", {"type": "shell", **arguments})])


def send(text, **arguments):
    return call("terminal_send", sessionId="pty-1", text=text, **arguments)


def tool(name, **arguments):
    return call(f"terminal_{name}", sessionId="pty-1", **arguments)


def screens(dsh, *replies):
    """The lines that each call after the opening showed, with any prompt as `$`."""
    _, *results = dsh.use(opened(), *replies)
    assert not any(codes(results)), results
    return [["$" + line[1:] if line[:2] in ("#", "# ") else line for line in r.text.split("\n")] for r in results]


def test_a_command_shows_what_a_person_would_see(dsh):
    (dsh.work / "show").write_text(r"test -t 0 && stty size; printf '\e[31m中文é\e[0m|\n10%%\r100%%\n'")
    shown, cleared = screens(dsh, send("sleep .3; . ./show"), send(r"printf '\e[H\e[2Jtop\n'"))
    assert shown == ["$ sleep .3; . ./show", "40 160", "中文é|", "100%", "$", WAITING]
    assert cleared == ["top", "$", WAITING]


def test_a_repl_and_a_password_prompt(dsh):
    _, product, asked, answered, left = screens(
        dsh,
        send("python3 -q"),
        send("import time, getpass; time.sleep(.3); 6 * 7"),
        send("len(getpass.getpass())"),
        send("hunter2"),
        send("\x04", submit=False),
    )
    assert product[1:] == ["42", ">>>", WAITING] and asked[1:] == ["Password:", WAITING]
    assert answered == ["Password:", "7", ">>>", WAITING] and left[-2:] == ["$", WAITING]


def test_a_full_screen_program(dsh):
    (dsh.work / "app.py").write_text(
        "import curses\n"
        "def main(s):\n"
        "    s.addstr(0, 0, 'title'); s.addstr(2, 4, '宽')\n"
        "    while (key := s.getkey()) != 'q': s.addstr(2, 8, key)\n"
        "curses.wrapper(main)\n"
    )
    drawn, pressed, left = screens(dsh, send("python3 app.py"), send("x", submit=False), send("q", submit=False))
    assert drawn == ["title", "", "    宽", "[full screen; cursor at row 3, column 7]", WAITING]
    assert pressed[:3] == ["title", "", "    宽  x"] and left == ["$ python3 app.py", "$", WAITING]


def test_the_terminal_answers_queries(dsh):
    (asked,) = screens(dsh, send(r"stty -echo; printf '\e[6n'; read -rd R at; echo ${at#*[}"))
    assert asked[1:] == ["2;1", "$", WAITING]


def test_a_flood_keeps_the_newest_lines(dsh):
    flood, page, oldest = screens(dsh, send("seq 2000000"), tool("read", offset=2, count=2), tool("read", offset=2039))
    assert flood[0].startswith("[earlier lines") and flood[-3:] == ["2000000", "$", WAITING]
    assert flood[1:-2] == [str(n) for n in range(1_997_962, 2_000_001)]
    assert page == ["1999998", "1999999", "[of 2040 lines; for earlier ones use offset=4]"]
    assert oldest == ["1997962", "[of 2040 lines; none earlier is kept]"]


def test_random_bytes_do_not_end_the_terminal(dsh):
    (dsh.work / "noise").write_bytes(random.Random(1).randbytes(3_000_000))
    *_, last = screens(dsh, send("cat noise"), send("\x03", submit=False), send(r"printf '\e\\\ec'; echo well"))
    assert "well" in last


def test_silence_a_time_limit_and_signals(dsh):
    dsh.patch({"id": "terminal-bash", "merge": {"idleSilenceMs": 1000, "timeoutMs": 2000}})
    silent, _, back, busy, stopped = screens(
        dsh,
        send("sleep 600"),
        tool("signal", signal="SIGINT"),
        send("echo $?"),
        send("yes"),
        send("\x03", submit=False),
    )
    assert "silent" in silent[-1] and "130" in back and busy[-2:] == ["y", "[pty-1: still at work]"]
    assert stopped[-2:] == ["$", WAITING]


@pytest.mark.parametrize("selector", ["SelectSelector", "PollSelector", "EpollSelector"])
def test_only_a_wait_on_the_terminal_is_a_wait_for_input(dsh, selector):
    (dsh.work / "keys.py").write_text(
        "import os, selectors, tty\n"
        "tty.setcbreak(0)\n"
        f"waiter = selectors.{selector}()\n"
        "waiter.register(os.pipe()[0], selectors.EVENT_READ)\n"
        "waiter.select(0.3)\n"
        "print('ready')\n"
        "waiter.register(0, selectors.EVENT_READ)\n"
        "waiter.select()\n"
    )
    assert screens(dsh, send("python3 keys.py"))[0][-2:] == ["ready", WAITING]


def test_a_send_can_wait_as_a_job(dsh):
    dsh.patch({"id": "terminal-bash", "merge": {"idleSilenceMs": 1}})
    *_, waited = screens(
        dsh, send("sleep .5; echo $((6*7))", run_in_background=True), call("job_output", job_id="pty-send-1", wait=True)
    )
    assert "42" in waited and waited[-1].startswith("[status: completed")


@pytest.mark.parametrize("ending", [tool("close"), send("exit 3")], ids=["close", "exit"])
def test_nothing_survives_a_terminal(dsh, ending):
    left = []
    *_, ended, listed, refused = dsh.use(
        opened(),
        send(STUBBORN),
        ending,
        after(lambda: left.extend(processes_of(dsh)), call("terminal_list")),
        send("ls"),
    )
    assert left == [] and refused.code == "NO_SESSION"
    assert (ended.text.split("\n")[-1], listed.text) in [
        ("Closed pty-1.", "There are no terminals."),
        ("[pty-1: ended, exit code: 3]", "pty-1 [shell, exit code: 3]"),
    ]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_nothing_survives_the_run(dsh, how):
    dsh.patch({"id": "sandbox-policy", "merge": {"mode": "danger-full-access"}})
    dsh.script(opened(), send(f"{STUBBORN}; sleep 600"))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    process.send_signal(how)
    dsh.finish(process)
    wait_for(lambda: processes_of(dsh) == {})
    assert not (dsh.user_home / ".bash_history").exists()


def test_a_terminal_is_confined(dsh):
    def make_key():
        (dsh.user_home / ".ssh").mkdir()

    _, outside, stale = dsh.use(
        opened(), send("touch ~/x; echo $DEEPSEEK_API_KEY."), after(make_key, send("ls ~/.ssh"))
    )
    assert "Read-only file system\n.\n" in outside.text and stale.code == "NO_SESSION"


def test_bad_calls(dsh):
    results = dsh.use(
        send("ls"),
        call("terminal_open", type="other"),
        opened(name="a"),
        opened(name="a"),
        tool("signal", signal="SIGSEGV"),
        opened(cwd="absent"),
    )
    assert codes(results) == ["NO_SESSION", "NO_BACKEND", None, "DUPLICATE_NAME", "INVALID_ARGS", None]
    assert "cannot enter" in results[-1].text and "ended" in results[-1].text


def test_landlock_alone_says_that_it_has_none(dsh):
    dsh.patch({"id": "sandbox", "merge": {"backend": "landlock"}})
    (refused,) = dsh.use(opened())
    assert refused.code == "NO_BACKEND" and "Landlock" in refused.text
