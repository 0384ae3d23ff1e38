"""A budget stops a run cleanly, with a non-zero exit, and the session can be resumed."""

import pytest

from harness import bash, check_log, say, stream
from model import Raw, Reply

PRICES = "prices: {models: {deepseek-flash: {input: 100, output: 1000}}}"


def endless(dsh):
    usage = {"prompt_tokens": 9000, "completion_tokens": 100}
    step = Reply(calls=[("bash", {"command": "echo x >> steps", "description": "Count"})], usage=usage)
    dsh.script(*[step] * 20)


def check_stopped_and_resumable(dsh, run, limit):
    assert f"BUDGET_EXCEEDED: the run reached its limit of {limit}" in run.err and run.out == ""
    assert f"--resume {run.session}" in run.err
    check_log(dsh.events())
    dsh.script(say("Finished."))
    assert dsh.task("--resume", run.session, "--max-steps", "1", "Go on.").out == "Finished.\n"


@pytest.mark.parametrize(
    "option, value, limit",
    [("--max-steps", "3", "3 steps"), ("--max-tokens", "20000", "20000 tokens"), ("--max-cost", "2.5", "2.5 in cost")],
)
def test_a_limit_stops_the_run_between_steps(dsh, option, value, limit):
    dsh.write_home("settings.yaml", PRICES)
    endless(dsh)
    run = dsh.task(option, value, "Go.", expect=1)
    assert len(dsh.requests) == 3 and (dsh.work / "steps").read_text() == "x\n" * 3
    check_stopped_and_resumable(dsh, run, limit)


@pytest.mark.parametrize("stall", [bash("echo begun; sleep 600"), Raw([b""], then="hang")], ids=["tool", "model"])
def test_the_time_limit_interrupts_whatever_is_running(dsh, stall):
    dsh.script(stall)
    check_stopped_and_resumable(dsh, dsh.task("--max-time", "0.5s", "Go.", expect=1), "0.5 s")


def test_a_run_that_ends_within_its_budget_succeeds(dsh):
    dsh.script(bash("true"))
    assert dsh.task("--max-steps", "2", "--max-tokens", "9500", "--max-time", "1h", "Go.").out == "done\n"


def test_a_server_that_reports_no_usage_is_still_limited(dsh):
    tool_call = {"index": 0, "id": "c", "function": {"name": "glob", "arguments": '{"pattern": "*"}'}}
    dsh.script(*[stream({"tool_calls": [tool_call]})] * 20)
    assert "BUDGET_EXCEEDED" in dsh.task("--max-tokens", "6000", "Go.", expect=1).err
    assert len(dsh.requests) < 8


def test_endless_retries_count_and_end(dsh):
    dsh.patch({"id": "llm-deepseek", "merge": {"retryPolicy": {"mode": "always"}}})
    dsh.script(*[stream({"content": "Cut sh"}, finish=None)] * 20)
    assert "BUDGET_EXCEEDED" in dsh.task("--max-tokens", "6000", "Go.", expect=1).err
    assert len(dsh.requests) < 8


def test_a_cost_limit_without_a_price_is_refused_at_once(dsh):
    assert "NO_PRICE" in dsh.task("--max-cost", "1", "Go.", expect=1).err
    assert not dsh.requests and not list(dsh.home.glob("sessions/*/*"))


def test_limits_can_be_configured_and_an_option_wins(dsh):
    dsh.patch({"id": "budget", "config": {"maxSteps": 2}})
    endless(dsh)
    assert "limit of 2 steps" in dsh.task("Go.", expect=1).err
    assert "limit of 4 steps" in dsh.task("--max-steps", "4", "Go.", expect=1).err


@pytest.mark.parametrize(
    "option, value",
    [("--max-steps", "0"), ("--max-steps", "1.5"), ("--max-tokens", "-3"), ("--max-cost", "nan"), ("--max-time", "3d")],
)
def test_a_bad_limit_is_refused(dsh, option, value):
    assert f"USAGE: {option} takes" in dsh.task(f"{option}={value}", "Go.", expect=1).err
