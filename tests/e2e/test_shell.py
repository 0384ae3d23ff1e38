"""The bash tool."""

import os
import pty
import re
import signal
from pathlib import Path

import pytest

from harness import bash, call, wait_for
from tooling import after, codes, grep, processes_of

# A grandchild that has left the session, has been orphaned and ignores SIGTERM.
STUBBORN = (
    "(setsid bash -c 'trap \"\" TERM; touch started; exec sleep 600' &); until [ -e started ]; do sleep .01; done"
)

SANDBOXES = {
    "default": {"id": "sandbox", "merge": {"backend": "auto"}},
    "landlock": {"id": "sandbox", "merge": {"backend": "landlock"}},
    "none": {"id": "sandbox-policy", "merge": {"mode": "danger-full-access"}},
}


@pytest.fixture(params=SANDBOXES)
def any_sandbox(dsh, request):
    dsh.patch(SANDBOXES[request.param], {"id": "bash-sandbox", "merge": {"graceMs": 50}})


def test_a_result_has_the_output_and_the_ending(dsh):
    (dsh.work / "sub").mkdir()
    cases = {
        "echo out; echo err >&2; exit 3": "out\n[stderr]\nerr\n[exit code: 3]",
        "cd sub; export A=1": "(no output)",
        'echo "$PWD $A"': f"{dsh.work} \n",
        "kill -KILL $$": "(no output)\n[killed by signal: SIGKILL]",
        "kill 0": "(no output)\n[killed by signal: SIGTERM]",
        r"printf 'a\0b\xff\xe4'": "a\ufffdb\ufffd\ufffd",
        "yes | head -1": "y\n",
    }
    *results, moved, unclosed = dsh.use(*map(bash, cases), bash("pwd", workdir="sub"), bash("echo 'open"))
    assert [result.text for result in results] == list(cases.values()) and not any(codes(results))
    assert moved.text == f"{dsh.work}/sub\n"
    assert "unexpected EOF" in unclosed.text


def test_bad_arguments_run_nothing(dsh):
    *invalid, nowhere = dsh.use(
        call("bash"),
        bash(" "),
        bash("touch a\0b"),
        bash("touch a #" + "x" * 200_000),
        bash("touch a", timeoutMs=0),
        bash("touch a", sandbox_permissions="all"),
        bash("touch a", workdir="absent"),
    )
    assert codes(invalid) == ["INVALID_ARGS"] * 6
    assert nowhere.code == "NOT_FOUND" and "absent" in nowhere.text
    assert os.listdir(dsh.work) == []


def test_a_server_outlives_its_call_but_not_the_session(dsh, any_sandbox):
    seen = []
    _, _, stopped = dsh.use(
        bash(f"while echo chatter; do sleep .01; done & echo $! > pid; {STUBBORN}"),
        after(lambda: seen.extend(processes_of(dsh).values()), bash("sleep .05; kill $(< pid) && touch killed")),
        bash("while kill -0 $(< pid) 2> /dev/null; do sleep .01; done; ls killed", timeoutMs=20_000),
    )
    assert any("chatter" in line for line in seen)
    assert stopped.text == "killed\n"
    assert processes_of(dsh) == {}


def test_a_timeout_leaves_nothing_and_keeps_the_output(dsh, any_sandbox):
    left = []
    (result,) = dsh.use(
        bash(f"{STUBBORN}; echo so far; sleep 600", timeoutMs=1000), after(lambda: left.append(processes_of(dsh)))
    )
    assert result.text == "so far\n[timed out after 1000ms]\n[killed by signal: SIGTERM]"
    assert left == [{}]


def start_long_command(dsh):
    dsh.script(bash(f"{STUBBORN}; echo so far; sleep 600"))
    process = dsh.start(*dsh.task_args("--json", "Go."))
    assert any(b'"tool/output"' in line for line in process.stdout)
    assert processes_of(dsh)
    return process


def test_an_interrupt_leaves_nothing_and_keeps_the_output(dsh, any_sandbox):
    process = start_long_command(dsh)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert processes_of(dsh) == {}
    (result,) = dsh.results()
    assert result.code == "ABORTED" and "so far\n" in result.text


def test_a_killed_host_leaves_nothing_and_keeps_the_output(dsh, any_sandbox):
    process = start_long_command(dsh)
    wait_for(lambda: dsh.events("tool/output"))
    process.kill()
    wait_for(lambda: not processes_of(dsh))
    (result,) = dsh.use(args=["--continue"])
    assert result.code == "TOOL_OUTCOME_UNKNOWN"
    assert [event["data"]["text"] for event in dsh.events("tool/output")] == ["so far\n"]


def test_nothing_waits_for_a_person(dsh, any_sandbox):
    controller, terminal = pty.openpty()
    dsh.env |= {"EDITOR": "vi", "PAGER": "less"}
    dsh.script(
        bash("cat; read line; echo $?; [ -t 0 -o -t 1 -o -t 2 ]; echo $? $PAGER"),
        bash("read -s password < /dev/tty"),
        bash("git init -q; git -c user.name=A -c user.email=a@example.com commit --allow-empty"),
    )
    dsh.task("Go.", prefix=["setsid", "--ctty", "--wait"], preexec_fn=lambda: os.dup2(terminal, 0))
    os.close(controller)
    os.close(terminal)
    plain, password, editor = dsh.results()
    assert plain.text == "1\n1 cat\n"
    assert "No such device" in password.text
    assert "empty commit message" in editor.text


def test_long_output_keeps_its_ends_and_is_saved(dsh, any_sandbox):
    def spill_of(request):
        return re.search(r"is in (\S+)\]", request.json["messages"][3]["content"])[1]

    long, counted, found = dsh.use(
        bash("seq 100000"),
        lambda request: bash(f"seq 100000 | cmp - {spill_of(request)} && echo same"),
        lambda request: grep("^50000$", path=spill_of(request)),
    )
    assert long.text.startswith("1\n2\n") and long.text.endswith("\n100000\n") and len(long.text) < 65_000
    assert counted.text == "same\n" and "Line 50000: 50000" in found.text


def test_endless_output_is_capped(dsh):
    dsh.patch({"id": "bash-sandbox", "merge": {"maxSpillBytes": 1_000_000}})
    peaks = []

    def note_peak():
        peaks.append(int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{dsh.processes[0].pid}/status").read_text())[1]))

    dsh.env["ASAN_OPTIONS"] += ":quarantine_size_mb=1"
    _, flood, endless = dsh.use(
        bash("true"),
        after(note_peak, bash("yes é | head -c 300000000")),
        after(note_peak, bash("yes >&2", timeoutMs=300)),
    )
    assert "of 300000000 bytes left out" in flood.text and "\ufffd" not in flood.text and len(flood.text) < 65_000
    assert Path(re.search(r"first 1000000 bytes are in (\S+)\]", flood.text)[1]).stat().st_size == 1_000_000
    assert "timed out" in endless.text and len(endless.text) < 65_000
    assert peaks[1] - peaks[0] < 100_000
    assert sum(len(event["data"]["text"]) for event in dsh.events("tool/output")) < 2_200_000


def test_output_is_logged_while_the_command_runs(dsh):
    dsh.script(bash(r"printf 'one \xc3'; echo two >&2; until [ -e go ]; do sleep .01; done; printf '\xa9'"))
    process = dsh.start(*dsh.task_args("--json", "Go."))
    for _ in range(2):
        assert any(b'"tool/output"' in line for line in process.stdout)
    (dsh.work / "go").touch()
    assert dsh.finish(process).code == 0
    live = [(event["data"]["stream"], event["data"]["text"]) for event in dsh.events("tool/output")]
    assert live[:2] == [("stdout", "one "), ("stderr", "two\n")]
    assert dsh.results()[0].text == "one é\n[stderr]\ntwo\n"


def test_a_patch_makes_the_shell_a_dry_run(dsh):
    dsh.patch({"id": "bash-sandbox", "disabled": True}, {"insert": [{"id": "shell", "name": "shell-dry-run"}]})
    (result,) = dsh.use(bash("touch a"))
    assert result.text == f"[dry run: not executed in {dsh.work}]\ntouch a" and os.listdir(dsh.work) == []


def test_a_patch_unconfines_the_shell_alone(dsh):
    dsh.patch({"id": "bash-sandbox", "disabled": True}, {"insert": [{"id": "shell", "name": "bash-local"}]})
    dsh.use(bash("touch ~/by-shell"), call("write", file_path="~/by-tool", content="x"))
    assert os.listdir(dsh.user_home) == ["by-shell"]
