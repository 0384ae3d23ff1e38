"""Background jobs."""

import re
import signal
from pathlib import Path

import pytest

from harness import bash, call, check_log, check_prefixes, say, wait_for
from test_shell import STUBBORN, any_sandbox  # noqa: F401
from tooling import after, codes, processes_of

UNTIL_GO = "until [ -e go ]; do sleep .01; done"


def background(command, **arguments):
    return bash(command, run_in_background=True, **arguments)


def output(job="bash-1", **arguments):
    return call("job_output", job_id=job, **arguments)


def once(path, reply):
    return after(lambda: wait_for(path.exists), reply)


def notices(dsh):
    return [
        m["content"] for m in dsh.requests[-1]["messages"] if m["role"] == "user" and "job has ended" in m["content"]
    ]


def test_a_job_gives_each_byte_once_and_outlasts_its_timeout(dsh):
    started, first, empty, _, last, again, listed, killed = dsh.use(
        background(
            rf"printf 'a\xe4\xb8'; sleep .05; touch up; {UNTIL_GO}; printf '\xad' >&1; cat; exit 3", timeoutMs=1
        ),
        once(dsh.work / "up", output(wait=True, timeout_ms=200)),
        output(),
        bash("(sleep .2; touch go) &"),
        output(wait=True),
        output(),
        call("job_list"),
        call("job_kill", job_id="bash-1"),
    )
    assert "job bash-1" in started.text
    assert (first.text, empty.text) == ("a\n[status: running]", "(no new output)\n[status: running]")
    assert last.text == "中\n[status: failed, exit code: 3]" and again.text.startswith("(no new output)")
    assert listed.text.startswith("bash-1 [failed, exit code: 3] printf") and "already ended" in killed.text


def test_the_end_of_a_job_reaches_the_model_once(dsh):
    dsh.use(background(f"{UNTIL_GO}; echo $$ > pid"), bash("touch go; until [ -s pid ]; do sleep .01; done; sleep .3"))
    (notice,) = notices(dsh)
    assert "bash-1 [completed, exit code: 0]" in notice
    check_prefixes(dsh.model.requests)
    check_log(dsh.events())


def test_killing_a_job_leaves_nothing_and_draws_no_notice(dsh, any_sandbox):  # noqa: F811
    left = []
    *_, ended, _ = dsh.use(
        background(f"echo so far; {STUBBORN}; sleep 600"),
        once(dsh.work / "started", call("job_kill", job_id="bash-1", reason="enough")),
        output(wait=True),
        after(lambda: left.extend(processes_of(dsh)), call("job_list")),
    )
    assert ended.text.startswith("so far\n") and ended.text.endswith("[status: killed, enough]")
    assert left == [] and notices(dsh) == []


def test_jobs_end_with_the_run_and_a_resume_says_so(dsh, any_sandbox):  # noqa: F811
    dsh.script(background(f"{STUBBORN}; sleep 600"), once(dsh.work / "started", say("done")))
    run = dsh.task("Go.")
    assert "job bash-1 was ended with its session" in run.err and run.out == "done\n" and processes_of(dsh) == {}
    _, fresh, gone, listed = dsh.use(background("sleep 600"), output(), call("job_list"), args=["--continue"])
    assert "bash-2" in fresh.text and gone.code == "JOB_NOT_FOUND" and "resumed" in gone.text
    assert listed.text.startswith("bash-2 [running] sleep 600\nEarlier jobs that are gone")


def test_a_killed_host_leaves_no_job(dsh):
    dsh.script(background(f"{STUBBORN}; sleep 600"), output(wait=True))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    process.kill()
    wait_for(lambda: processes_of(dsh) == {})


def test_a_job_ends_when_its_shell_does(dsh):
    _, ended = dsh.use(background("sleep 600 & echo up"), output(wait=True))
    assert ended.text == "up\n[status: completed, exit code: 0]" and processes_of(dsh) == {}


def test_endless_output_is_bounded(dsh):
    dsh.patch({"id": "jobs", "merge": {"maxSpillBytes": 1_000_000}})
    _, flood = dsh.use(background("echo first; yes | head -c 200000000; echo last"), output(wait=True, timeout_ms=1e5))
    assert (
        flood.text.startswith("first\ny\n") and "\nlast\n[status: completed" in flood.text and len(flood.text) < 49_000
    )
    (saved,) = dsh.home.glob("spill/*/*")
    assert saved == Path(re.search(r"are in (\S+)\]", flood.text)[1]) and saved.stat().st_size == 1_000_000


def test_limits_and_bad_calls(dsh):
    dsh.patch({"id": "jobs", "merge": {"maxConcurrentJobsPerOwner": 1}})
    results = dsh.use(
        background("true", workdir="absent"),
        output(wait=True),
        background("sleep 600"),
        background("touch ran"),
        bash("true"),
        output("bash-9"),
        call("job_kill", job_id=""),
    )
    assert codes(results) == [None, None, None, "JOB_LIMIT", None, "JOB_NOT_FOUND", "JOB_NOT_FOUND"]
    assert "[status: failed, cannot enter" in results[1].text and not (dsh.work / "ran").exists()


@pytest.mark.parametrize(
    "patch", [{"id": "jobs", "disabled": True}, {"id": "tool-bash", "config": {"enableRunInBackground": False}}]
)
def test_bash_works_without_jobs(dsh, patch):
    dsh.patch(patch)
    refused, plain = dsh.use(background("touch ran"), bash("ls"))
    assert refused.code in ("JOBS_UNAVAILABLE", "INVALID_ARGS") and plain.text == "(no output)"


def test_sigusr1_sends_the_running_command_to_the_background(dsh):
    dsh.script(
        bash(f"echo before; touch up; {UNTIL_GO}; echo after", timeoutMs=2000),
        bash("sleep 2.1; touch go"),
        output(wait=True),
    )
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "up").exists)
    process.send_signal(signal.SIGUSR1)
    run = dsh.finish(process)
    moved, _, ended = dsh.results()
    assert run.code == 0 and "sent to the background: bash-1" in run.err and "as job bash-1" in moved.text
    assert ended.text == "before\nafter\n[status: completed, exit code: 0]"


def test_the_commands_with_nothing_running(dsh):
    assert dsh.task("/jobs").out == "There are no jobs.\n"
    assert "no command that can go to the background" in dsh.task("/background", expect=1).err
