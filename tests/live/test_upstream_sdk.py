"""DeepSeek Harness's own Python SDK on our binary. Run by scripts/check-upstream-sdk."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, call, say
from model import Model

PROGRAM = """
import json, sys
from deepseek_harness import DeepSeekHarness

options = dict(dsh_bin=sys.argv[1], profile=sys.argv[2], reasoning_effort="max", max_tokens=4096)
with DeepSeekHarness(**options) as harness:
    first = harness.run("Write the file.", session_id="example-001")
    folder = harness.start_session("example-001").get_working_directory()
with DeepSeekHarness(**options) as harness:
    second = harness.resume_session("example-001").run("Again.")
kinds = [event["type"] for event in first.events]
print(json.dumps([first.final_response, first.finish_reason, kinds, folder, second.final_response]))
"""
OLDER_PROGRAM = """
import sys
sys.path.insert(0, sys.argv[3])
import deepseek_harness

assert deepseek_harness.__file__.startswith(sys.argv[3])
with deepseek_harness.DeepSeekHarness(dsh_bin=sys.argv[1], profile=sys.argv[2]) as harness:
    result = harness.run("Write the file.")
print(result.final_response, result.finish_reason)
"""


@pytest.fixture
def model():
    with Model(lambda _: say("done")) as server:
        yield server


@pytest.fixture
def server_url(model):
    return model.url


@pytest.mark.parametrize("profile", ["sdk", "sdk-minimal"])
def test_it_runs_a_task_with_a_tool_and_resumes_it(dsh, model, profile):
    dsh.model = model
    described = {"description": "Write"} if profile == "sdk" else {}
    dsh.script(call("bash", command="echo $((6 * 7)) | tee answer", **described), say("Written."), say("Still there."))
    python = Path(os.environ["UPSTREAM_SDK"], "bin/python")
    printed = subprocess.check_output([python, "-c", PROGRAM, BINARY, profile], cwd=dsh.work, env=dsh.env, timeout=60)

    answer, reason, kinds, folder, resumed = json.loads(printed)
    assert (answer, reason, folder, resumed) == ("Written.", "completed", str(dsh.work), "Still there.")
    assert {"tool/call", "tool/result"} <= set(kinds) and (dsh.work / "answer").read_text() == "42\n"
    assert "42" in dsh.requests[-1]["messages"][3]["content"]
    assert (dsh.requests[0]["reasoning_effort"], dsh.requests[0]["max_tokens"]) == ("max", 4096)


@pytest.mark.parametrize("profile", ["sdk", "sdk-minimal"])
@pytest.mark.parametrize("release", ["0.1.2rc1", "0.1.5rc1"])
def test_an_older_release_runs_a_task_with_a_tool(dsh, model, release, profile):
    dsh.model = model
    described = {"description": "Write"} if profile == "sdk" else {}
    dsh.script(call("bash", command="echo $((6 * 7)) > answer", **described), say("Written."))
    folder = Path(os.environ["UPSTREAM_SDK"])
    command = [folder / "bin/python", "-c", OLDER_PROGRAM, BINARY, profile, folder / release]
    assert subprocess.check_output(command, cwd=dsh.work, env=dsh.env, timeout=60) == b"Written. completed\n"
    assert (dsh.work / "answer").read_text() == "42\n"
