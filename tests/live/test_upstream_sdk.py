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
