"""The persistent bash tool."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import bash, wait_for
from test_shell import STUBBORN, any_sandbox  # noqa: F401
from tooling import after, codes, processes_of


@pytest.fixture(autouse=True)
def persistent(dsh):
    dsh.patch(
        {"id": "tool-bash", "disabled": True},
        {"id": "tool-bash-persistent", "disabled": False, "config": {"graceMs": 50}},
    )


def texts(dsh, *commands, **options):
    results = dsh.use(*map(bash, commands), **options)
    assert not any(codes(results))
    return [result.text for result in results]


def test_state_carries_over(dsh, any_sandbox):  # noqa: F811
    (dsh.work / "sub").mkdir()
    _, second = texts(dsh, "cd sub; A=中; declare -A m=([k]=v); f() { echo $1 >&2; }", 'f "$PWD $A ${m[k]}"; (exit 3)')
    assert second == f"{dsh.work}/sub 中 v\n[exit code: 3]"


def test_no_command_can_confuse_the_shell(dsh):
    cases = {
        "echo 'open": r"bash: eval: line 1: unexpected EOF .*\n\[exit code: 2\]",
        "if true; then": r".*syntax error.*\n\[exit code: 2\]",
        "cat > made <<EOF\ntext": r"bash: syntax error, so nothing was run: .*EOF.*\n\[exit code: 2\]",
        "cat <<'EOF'\n$a \\\nEOF": r"\$a \\\n",
        "cat; read line": r"\(no output\)\n\[exit code: 1\]",
        "cat /dev/tty": r".*No such device.*\n\[exit code: 1\]",
        "printf '0\\n0'; echo 0 >&3": r"0\n0bash: line 1: 3: Bad file descriptor\n\[exit code: 1\]",
        "set -euo pipefail\nfor i in 1 2; do (exit 4); echo no; done; echo no": r"\(no output\)\n\[exit code: 4\]",
        "false; echo on $unset": "on\n",
        "exec >/dev/null 2>&1 </dev/zero; echo hidden": r"\(no output\)",
        "exec 3>log 10>other; break": r"\(no output\)",
        "echo kept >&3; cat log; continue": "kept\n",
        "IFS=0; TMOUT=1; read() { :; }; eval() { :; }; set -x; true": r"\++ true\n",
        "set +x": r"\++ set \+x\n",
        "echo long #" + "é" * 300_000: "long\n",
    }
    _, *shown, last = texts(dsh, "mark=here", *cases, "echo $mark")
    for (command, expected), text in zip(cases.items(), shown):
        assert re.fullmatch(expected, text), (command[:80], text)
    assert last == "here\n" and not (dsh.work / "made").exists()


@pytest.mark.parametrize("ending", ["exit 3", "exec sh -c 'exit 3'", "set -e; f() { (exit 3); echo no; }; f"])
def test_a_shell_that_ends_is_replaced_and_the_model_is_told(dsh, ending):
    _, ended, fresh = texts(dsh, "cd /; A=1", f"echo bye; {ending}", 'echo "$PWD $A"')
    assert ended.startswith("bye\n[exit code: 3]\n[the shell has ended")
    assert fresh == f"{dsh.work} \n"


def test_a_shell_lost_between_calls_or_to_a_resume_is_reported(dsh):
    def kill_shell():
        (pid,) = (pid for pid, line in processes_of(dsh).items() if "__dsh_next" in line)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not Path(f"/proc/{pid}").exists())

    _, _, later = dsh.use(bash("A=1"), after(kill_shell, bash("true")), bash("echo ${A:-none}"))
    assert "shell" in dsh.results()[1].text and later.text == "none\n"
    assert texts(dsh, "echo hi", args=["--continue"])[-1].startswith("[the earlier shell is gone")


def test_a_store_of_secrets_made_meanwhile_is_hidden_from_the_next_command(dsh):
    def make_key():
        (dsh.user_home / ".ssh").mkdir()
        (dsh.user_home / ".ssh/id").write_text("private")

    _, refused = dsh.use(bash("true"), after(make_key, bash("cat ~/.ssh/id")))
    assert refused.text.startswith("[the earlier shell is gone") and "private" not in refused.text


def test_a_server_neither_holds_up_its_call_nor_outlives_the_session(dsh, any_sandbox):  # noqa: F811
    _, later = texts(dsh, f"(until [ -e go ]; do sleep .01; done; echo late; touch said) & {STUBBORN}",
                     "touch go; until [ -e said ]; do sleep .01; done")  # fmt: skip
    assert later == "late\n" and processes_of(dsh) == {}


def test_a_timeout_keeps_the_output_and_leaves_nothing(dsh):
    dsh.patch({"id": "tool-bash-persistent", "merge": {"timeoutMs": 1500}})
    left = []
    stopped, fresh = dsh.use(
        bash(f"{STUBBORN}; echo so far; sleep 600"), after(lambda: left.extend(processes_of(dsh)), bash("echo new"))
    )
    assert stopped.text.startswith("so far\n") and "[timed out after 1500ms]\n[the shell has ended" in stopped.text
    assert left == [] and fresh.text == "new\n"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_cancel_or_a_killed_host_leaves_nothing(dsh, how):
    dsh.script(bash(f"echo so far; {STUBBORN}; sleep 600"))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    process.send_signal(how)
    dsh.finish(process)
    wait_for(lambda: processes_of(dsh) == {})
    if how == signal.SIGINT:
        (result,) = dsh.results()
        assert result.code == "ABORTED" and "so far" in result.text


def test_long_output_keeps_its_ends_and_stays_with_its_command(dsh):
    long, short = texts(dsh, "seq 300000", "echo next")
    assert long.startswith("1\n2\n") and long.endswith("\n300000\n") and len(long) < 16_500 and short == "next\n"
    assert Path(re.search(r"all of it is in (\S+)\]", long)[1]).read_text().count("\n") == 300_000


def test_bad_commands_run_nothing(dsh):
    assert codes(dsh.use(bash(" "), bash("touch a\0b"))) == ["INVALID_ARGS"] * 2
