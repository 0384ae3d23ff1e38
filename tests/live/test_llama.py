"""A real llama.cpp server on loopback. Run by scripts/check-llama."""

import json
import os
import socket
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest

from harness import KEY, wait_for

CONTEXT_WINDOW = 8192
APIS = ["openai-completions", "openai-responses", "anthropic-messages"]

pytestmark = pytest.mark.skipif("LLAMA_SERVER" not in os.environ, reason="run scripts/check-llama")


@pytest.fixture(scope="module")
def server_url(tmp_path_factory):
    home = tmp_path_factory.mktemp("llama")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [os.environ["LLAMA_SERVER"], "--model", os.environ["LLAMA_MODEL"], "--jinja", "--temp", "0"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--api-key", KEY]
    command += ["--ctx-size", str(CONTEXT_WINDOW), "--parallel", "1", "--threads", "1"]
    log = home / "server.log"

    def is_ready():
        assert server.poll() is None, log.read_text()
        with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200

    with log.open("w") as output:
        server = subprocess.Popen(command, env={"HOME": str(home)}, stdout=output, stderr=output)
    try:
        wait_for(is_ready, 120)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def prompt_tokens(usage):
    return usage["inputTokens"] + usage.get("cacheReadTokens", 0)


@pytest.mark.parametrize("loop", ["agent-loop", "agent-loop-chat"])
def test_a_request_completes_and_the_session_resumes(dsh, loop):
    if loop != "agent-loop":
        dsh.patch({"id": "agent-loop", "disabled": True}, {"insert": [{"id": loop, "name": loop}]})

    first = dsh.task("What is the capital of France?")
    print(first.err, first.out, sep="")
    assert "Paris" in first.out

    second = dsh.task("--resume", first.session, "What is the capital of Italy?")
    print(second.err, second.out, sep="")
    assert "Rome" in second.out
    assert second.session == first.session

    before, after = (event["data"]["usage"] for event in dsh.events("assistant/message"))
    assert prompt_tokens(after) > prompt_tokens(before) + before["outputTokens"], "the history was not sent"


def test_a_wrong_key_is_reported(dsh):
    dsh.env["DEEPSEEK_API_KEY"] = "sk-wrong"
    run = dsh.task("Hello.", expect=1)
    print(run.err)
    assert "AUTH: the server answered 401" in run.err and "sk-wrong" not in run.err


def use_route(dsh, api):
    dsh.env |= {"LLAMA_BASE_URL": dsh.model.url, "LLAMA_API_KEY": KEY}
    dsh.patch({"id": "llm-pi-ai", "merge": {"providers": {"llama.cpp": {"api": api}}}})
    (model,) = map(json.loads, dsh.run("models", "--json", "llama.cpp").out.splitlines())
    assert (model["contextWindow"], model["takesImages"]) == (CONTEXT_WINDOW, False)
    return ["--model", f"llama.cpp/{model['id']}"]


@pytest.mark.parametrize("api", APIS)
def test_the_route_finds_the_window_and_takes_over_a_history_of_calls(dsh, api):
    call = {"type": "tool-call", "id": "odd:id", "name": "glob", "arguments": '{"pattern": "*"}'}
    replies = [[{"type": "reasoning", "text": "Hmm."}, call], [{"type": "text", "text": "The folder is empty."}]]
    dsh.patch({"insert": [{"id": "replay", "name": "llm-replay", "config": {"replies": replies}}]})
    dsh.task("What is in this folder?")
    dsh.patches.pop()

    first = dsh.task("--continue", *use_route(dsh, api), "What is the capital of France?")
    second = dsh.task("--continue", "What is the capital of Italy?")
    print(first.err, first.out, second.out, sep="")
    assert "Paris" in first.out and "Rome" in second.out
    assert dsh.events("request/context")[-1]["data"]["contextWindow"] == CONTEXT_WINDOW
    before, after = (event["data"]["usage"] for event in dsh.events("assistant/message")[-2:])
    assert prompt_tokens(after) > prompt_tokens(before) + before["outputTokens"], "the history was not sent"
    assert after["cacheReadTokens"] >= prompt_tokens(before) - 1, "the prefix changed"


@pytest.mark.parametrize("api", APIS)
def test_a_prompt_past_the_window_is_reported(dsh, api):
    run = dsh.task(*use_route(dsh, api), stdin=b"one two three " * CONTEXT_WINDOW, expect=1)
    print(run.err)
    assert "CONTEXT_WINDOW_EXCEEDED" in str(dsh.events("turn/end"))
