"""Replies in the forms that real servers send, and their failures."""

import json
import re
import socket
import time
from email.utils import formatdate

import pytest

from harness import KEY, bash, fragment, refusal, say, stream, wait_for
from model import Raw, Reply, chat_chunk, sse

DONE = b"data: [DONE]\n\n"
CLEAN = chat_chunk({"content": "naïve "}) + 'data: {"choices":[{"delta":{"content":"日本"}}]}\n\n'.encode()
CLEAN += chat_chunk({}, "stop") + DONE


def echo(word):
    return json.dumps({"command": f"echo {word} | tee -a ran", "description": "Test"})


def ran(dsh):
    path = dsh.work / "ran"
    return path.read_text().split() if path.exists() else []


def retries(dsh):
    return [event["data"]["failure"]["code"] for event in dsh.events("llm/retry")]


def configure(dsh, **config):
    dsh.patch({"id": "llm-deepseek", "merge": config})


def test_a_request_has_the_key_the_model_and_the_thinking_options(dsh):
    dsh.task("Hello.")
    (request,) = dsh.model.requests
    assert request.path == "/chat/completions" and request.headers["authorization"] == f"Bearer {KEY}"
    assert {key: value for key, value in request.json.items() if key not in ("tools", "messages")} == {
        "model": "deepseek-flash",
        "stream": True,
        "stream_options": {"include_usage": True},
        "thinking": {"type": "enabled"},
        "reasoning_effort": "high",
        "max_tokens": 256000,
    }
    assert [message["role"] for message in request.json["messages"]] == ["system", "user"]


@pytest.mark.parametrize(
    "parts",
    [
        [CLEAN[at : at + 2] for at in range(0, len(CLEAN), 2)],
        re.split(b"(?<=\r)", CLEAN.replace(b"\n", b"\r\n")),
        [CLEAN.replace(b"\n", b"\r\n")],
        [b": hello\n\n\n" + CLEAN.replace(b"data: ", b": keep-alive\nevent: message\nid: 1\ndata: ")],
        [CLEAN.replace(b"data: ", b"data:")],
        [b"\xef\xbb\xbf" + CLEAN],
        [CLEAN.removesuffix(DONE)],
        [CLEAN.removesuffix(DONE).rstrip()],
        [CLEAN.replace(chat_chunk({}, "stop"), b"")],
        [b'data: {"choices":[],"error":null}\n\n' + CLEAN + b"data: garbage\n\n"],
        [json.dumps({"choices": [{"message": {"content": "naïve 日本"}, "finish_reason": "stop"}]}).encode()],
    ],
    ids="split split-crlf crlf comments no-space bom no-done no-blank-line no-finish extra-frames one-piece".split(),
)
def test_framing_makes_no_difference(dsh, parts):
    dsh.script(Raw(parts))
    assert dsh.task("Go.").out == "naïve 日本\n"
    assert len(dsh.requests) == 1


@pytest.mark.parametrize("then", ["drop", "hang"])
def test_a_reply_is_whole_once_its_end_has_come(dsh, then):
    dsh.script(Raw([CLEAN if then == "hang" else CLEAN.removesuffix(DONE)], then=then))
    assert dsh.task("Go.").out == "naïve 日本\n"
    assert retries(dsh) == []


A, B = echo("a"), echo("b")
CALL_FORMS = {
    "later ids and names are empty or null": [
        fragment("bash", A[:9], index=0, id="one"),
        fragment("", A[9:20], index=0, id=""),
        fragment(None, A[20:], index=0, id=None),
        fragment("bash", B, index=1, id="two"),
    ],
    "ids and names are repeated": [
        fragment("bash", A[:9], index=0, id="one"),
        fragment("bash", A[9:], index=0, id="one"),
        fragment("bash", B, index=1, id="two"),
    ],
    "a shared index": [
        fragment("bash", A, index=0, id="one"),
        fragment("bash", B[:9], index=0, id="two"),
        fragment(None, B[9:], index=0),
    ],
    "no index": [fragment("bash", A, id="one"), fragment("bash", B[:9], id="two"), fragment(None, B[9:])],
    "no index or id": [fragment("bash", A[:9]), fragment(None, A[9:]), fragment("bash", B)],
    "interleaved": [
        fragment("bash", A[:9], index=0, id="one"),
        fragment("bash", B[:9], index=1, id="two"),
        fragment(None, A[9:], index=0),
        fragment(None, B[9:], index=1),
    ],
    "one id for both": [fragment("bash", A, index=0, id="one"), fragment("bash", B, index=1, id="one")],
    "objects": [fragment("bash", json.loads(A), id="one"), fragment("bash", json.loads(B), id="two")],
}


@pytest.mark.parametrize("form", CALL_FORMS)
def test_calls_are_put_together_and_run_although_the_server_says_stop(dsh, form):
    results = dsh.use(stream(*CALL_FORMS[form], finish="stop"))
    assert [result.text.strip() for result in results] == ran(dsh) == ["a", "b"]
    assert [call["function"]["name"] for call in dsh.requests[1]["messages"][2]["tool_calls"]] == ["bash", "bash"]


def test_calls_run_after_a_finish_reason_with_no_done(dsh):
    dsh.use(Raw([chat_chunk(fragment("bash", A, id="one")), chat_chunk({}, "tool_calls")]))
    assert ran(dsh) == ["a"]


@pytest.mark.parametrize("then, code", [("end", "STREAM_CLOSED"), ("drop", "TRANSPORT")])
def test_a_stream_that_stops_short_runs_nothing_and_is_retried(dsh, then, code):
    dsh.script(stream({"content": "half"}, fragment("bash", A, id="one"), finish=None, then=then), say("whole"))
    assert dsh.task("Go.").out == "whole\n"
    assert ran(dsh) == [] and retries(dsh) == [code]
    assert dsh.model.requests[0].body == dsh.model.requests[1].body


def test_a_reply_cut_at_the_output_limit_keeps_its_text_and_drops_its_calls(dsh):
    dsh.script(stream({"content": "half"}, fragment("bash", A, id="one"), finish="length"))
    run = dsh.task("Go.", expect=1)
    assert run.out == "half\n" and "MAX_TOKENS" in run.err and ran(dsh) == []


@pytest.mark.parametrize(
    "then, limit, words",
    [("hang", "streamIdleTimeoutMs", "sent nothing for"), ("tick", "streamProgressTimeoutMs", "sent no content for")],
)
def test_each_timer_ends_a_stalled_stream(dsh, then, limit, words):
    configure(dsh, **{limit: 200}, retryPolicy={"maxRetries": 1})
    dsh.model.script = lambda _: stream({"content": "half"}, finish=None, then=then)
    assert f"{words} 200 ms" in dsh.task("Go.", expect=1).err
    assert retries(dsh) == ["TIMEOUT"]


def test_keep_alives_satisfy_the_short_timer_only(dsh):
    configure(dsh, streamIdleTimeoutMs=1000, streamProgressTimeoutMs=1500, retryPolicy={"maxRetries": 0})
    dsh.script(Raw([], then="tick"))
    assert "sent no content for 1500 ms" in dsh.task("Go.", expect=1).err


def test_content_satisfies_the_long_timer(dsh):
    configure(dsh, streamProgressTimeoutMs=1000)
    dsh.script(Raw([chat_chunk({"reasoning_content": "."})] * 600 + [CLEAN]))
    assert dsh.task("Go.").out == "naïve 日本\n"


PAGE = b"<html><head><title>Bad gateway</title></head><body>" + b"x" * 5000 + b"</body></html>"


@pytest.mark.parametrize(
    "reply, code",
    [
        (refusal(408), "TIMEOUT"),
        (refusal(429), "RATE_LIMIT"),
        (refusal(500), "SERVER"),
        (Raw([], 503), "SERVER"),
        (Raw([PAGE], 502, "text/html"), "SERVER"),
        (Raw([PAGE], 200, "text/html"), "MALFORMED_RESPONSE"),
        (Raw([b"data: {not json\n\n"]), "MALFORMED_RESPONSE"),
        (Raw([chat_chunk({"content": "half"}), sse({"error": {"code": 429, "message": "Slow"}})]), "RATE_LIMIT"),
        (Raw([sse({"error": "overloaded"})]), "SERVER"),
        (refusal(200), "SERVER"),
        (stream({"content": "half"}, finish="insufficient_system_resource"), "SERVER"),
        (stream(), "EMPTY_RESPONSE"),
        (say('<｜DSML｜function_calls><｜DSML｜invoke name="bash">'), "TOOL_MARKUP"),
    ],
)
def test_a_passing_failure_is_retried_in_plain_sight(dsh, reply, code):
    dsh.script(reply, say("whole"))
    run = dsh.task("Go.")
    assert run.out == "whole\n" and retries(dsh) == [code]
    (line,) = [line for line in run.err.splitlines() if line.startswith(code)]
    assert "retry 1 of 5" in line and len(line) < 200


@pytest.mark.parametrize(
    "reply, code, words",
    [
        (refusal(400, "Bad field"), "INVALID_REQUEST", "Bad field"),
        (refusal(400, "max_tokens is too large: 256000"), "INVALID_REQUEST", "maxTokens"),
        (refusal(401), "AUTH", "dsh doctor"),
        (Raw([PAGE], 403, "text/html"), "AUTH", "403"),
        (refusal(402, "Insufficient Balance"), "QUOTA", "add credit"),
        (refusal(429, "You exceeded your current quota"), "QUOTA", "add credit"),
        (refusal(404), "HTTP_404", "base URL"),
        (refusal(422), "INVALID_REQUEST", "422"),
        (refusal(400, "the request exceeds the available context size"), "CONTEXT_WINDOW_EXCEEDED", "--turns 0"),
        (Raw([sse({"error": {"type": "invalid_request_error", "message": "Bad"}})]), "INVALID_REQUEST", "Bad"),
        (Raw([sse({"error": {"code": "401", "message": "Who?"}})]), "AUTH", "Who?"),
        (refusal(403, 'm requires moderation. Your input was flagged for "x"'), "CONTENT_FILTER", "--turns 0"),
        (refusal(400, "Invalid prompt: your prompt was flagged as violating"), "CONTENT_FILTER", "--turns 0"),
        (Raw([sse({"object": "error", "code": 400, "message": "Odd"})]), "INVALID_REQUEST", "Odd"),
        (stream({"content": "half"}, finish="content_filter"), "CONTENT_FILTER", "--turns 0"),
    ],
)
def test_a_lasting_failure_is_explained_and_not_retried(dsh, reply, code, words):
    dsh.script(reply)
    run = dsh.task("Go.", expect=1)
    assert run.out == "" and f"dsh: {code}: " in run.err and words in run.err
    assert len(dsh.requests) == 1
    assert dsh.events("turn/end")[0]["data"]["reason"]["error"]["code"] == code


@pytest.mark.parametrize("content, finish", [([{"type": "text", "text": "whole"}], "stop"), ("whole", "STOP")])
def test_content_in_parts_and_a_finish_reason_in_capitals_are_read(dsh, content, finish):
    dsh.script(stream({"content": content}, finish=finish))
    assert dsh.task("Go.").out == "whole\n"


def test_a_redirect_is_not_followed(dsh):
    dsh.script(Raw([], 307, headers={"Location": dsh.model.url + "/other/chat/completions"}))
    assert "HTTP_307" in dsh.task("Go.", expect=1).err
    assert len(dsh.requests) == 1


@pytest.mark.parametrize("reply", [refusal(503), say("<｜tool▁calls▁begin｜>")], ids=["server", "markup"])
def test_retries_are_bounded_and_the_session_goes_on(dsh, reply):
    dsh.script(*[reply] * 6)
    run = dsh.task("Go.", expect=1)
    assert len(dsh.requests) == 6 and f"--resume {run.session}" in run.err
    assert dsh.task("--resume", run.session, "Again.").out == "done\n"


def test_markup_in_a_code_span_is_an_answer(dsh):
    dsh.script(say("It opens with `<｜DSML｜invoke>`."))
    assert dsh.task("Go.").out == "It opens with `<｜DSML｜invoke>`.\n"


def test_delays_double_up_to_their_limit(dsh):
    configure(dsh, retryPolicy={"backoff": {"initialDelayMs": 2, "maxDelayMs": 10, "jitterRatio": 0}})
    dsh.use(*[refusal(500)] * 5)
    assert [event["data"]["delayMs"] for event in dsh.events("llm/retry")] == [2, 4, 8, 10, 10]


def test_mode_always_retries_everything(dsh):
    configure(dsh, retryPolicy={"mode": "always"})
    dsh.use(*[refusal(401)] * 8)
    assert retries(dsh) == ["AUTH"] * 8


@pytest.mark.parametrize("value, delay", [("0.05", 50), ("Thu, 01 Jan 2015 00:00:00 GMT", 0), ("soon", 1)])
def test_retry_after_replaces_the_backoff(dsh, value, delay):
    dsh.use(refusal(429, headers={"Retry-After": value, "X-Request-Id": "request-7"}))
    (retry,) = dsh.events("llm/retry")
    assert retry["data"]["delayMs"] == delay and retry["data"]["failure"]["requestId"] == "request-7"


@pytest.mark.parametrize("value", ["86400", None], ids=["seconds", "date"])
def test_a_very_long_retry_after_ends_the_turn(dsh, value):
    dsh.script(refusal(429, headers={"Retry-After": value or formatdate(time.time() + 86400, usegmt=True)}))
    assert "asks for a wait of 86" in dsh.task("Go.", expect=1).err
    assert len(dsh.requests) == 1


def test_the_wait_before_a_retry_can_be_interrupted(dsh):
    dsh.script(refusal(429, headers={"Retry-After": "100"}))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for(lambda: b"retry 1 of 5 in 100000 ms" in process.stderr.readline())
    process.terminate()
    assert dsh.finish(process).code == 143 and len(dsh.requests) == 1


def test_a_server_that_is_down_is_named_without_its_password(dsh):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        dsh.env["DEEPSEEK_BASE_URL"] = f"http://user:hunter2@{address}/v1/"
        run = dsh.task("Go.", expect=1)
    assert f"TRANSPORT: http://{address}/v1/chat/completions" in run.err
    assert "hunter2" not in run.err + json.dumps(dsh.events())


def test_a_base_url_needs_its_scheme(dsh):
    dsh.env["DEEPSEEK_BASE_URL"] = dsh.model.url.replace("http://", "user:hunter2@")
    run = dsh.task("Go.", expect=1)
    assert "BAD_ENDPOINT" in run.err and "hunter2" not in run.err and not dsh.requests


@pytest.mark.parametrize("padding", [0, 590], ids=["whole", "at the cut"])
def test_a_key_that_the_server_quotes_is_neither_shown_nor_logged(dsh, padding):
    dsh.script(refusal(401, f"{'x' * padding}{KEY} is wrong"))
    run = dsh.task("Go.", expect=1)
    assert KEY[:9] not in run.err + json.dumps(dsh.events())


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning"])
def test_reasoning_is_logged_and_passed_back_under_its_own_key(dsh, key):
    dsh.script(stream({key: "Let me "}, {key: "think."}, fragment("bash", A, id="one")), say("Yes."))
    run = dsh.task("Go.")
    assert run.out == "Yes.\n"
    assert dsh.events("assistant/message")[0]["data"]["message"]["content"][0] == {
        "type": "reasoning",
        "text": "Let me think.",
    }
    dsh.task("--continue", "Again.")
    thoughtful, plain = [message for message in dsh.requests[-1]["messages"] if message["role"] == "assistant"]
    assert thoughtful[key] == "Let me think." and set(thoughtful) == {"role", "content", key, "tool_calls"}
    assert plain["reasoning_content"] == ""


def test_signatures_are_passed_back_also_after_a_resume(dsh):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "opaque"}
    extra = {"google": {"thought_signature": "signed"}}
    dsh.use(
        stream(
            {"reasoning_details": [{**text, "text": "Let me ", "signature": None}]},
            {"reasoning_details": [{**text, "text": "think."}]},
            {"reasoning_details": [{**text, "signature": "sig"}, sealed]},
            fragment("bash", A, id="one"),
            fragment("bash", B, id="two", extra_content=extra),
        )
    )
    dsh.task("--continue", "Again.")
    for request in dsh.requests[1:]:
        reply = request["messages"][2]
        assert reply["reasoning_details"] == [{**text, "text": "Let me think.", "signature": "sig"}, sealed]
        assert [call.get("extra_content") for call in reply["tool_calls"]] == [None, extra]


def test_thinking_can_be_turned_off(dsh):
    configure(dsh, thinking="disabled")
    dsh.use(bash("true"))
    request = dsh.requests[1]
    assert request["thinking"] == {"type": "disabled"} and "reasoning_effort" not in request
    assert "reasoning_content" not in request["messages"][2]


@pytest.mark.parametrize(
    "cached", [{"prompt_cache_hit_tokens": 8000}, {"prompt_tokens_details": {"cached_tokens": 8000}}]
)
def test_cached_tokens_are_counted_apart(dsh, cached):
    usage = {"prompt_tokens": 9000, "completion_tokens": 30, "completion_tokens_details": {"reasoning_tokens": 20}}
    dsh.use(Reply(["Yes."], usage=usage | cached))
    assert dsh.events("assistant/message")[0]["data"]["usage"] == {
        "inputTokens": 1000,
        "outputTokens": 30,
        "cacheReadTokens": 8000,
        "reasoningTokens": 20,
    }


@pytest.mark.parametrize("counted, notices", [(4096, 1), (25000, 0)])
def test_a_server_that_cuts_the_prompt_is_pointed_out_once(dsh, counted, notices):
    usage = {"prompt_tokens": counted, "completion_tokens": 1}
    dsh.script(Reply(calls=bash("true").calls, usage=usage), Reply(["Yes."], usage=usage))
    assert dsh.task("word " * 20000).err.count("OLLAMA_CONTEXT_LENGTH") == notices


def test_a_finish_reason_ends_a_stream_that_stays_open(dsh):
    dsh.script(Raw([chat_chunk({"content": "whole"}, "stop")], then="tick"))
    assert dsh.task("Go.").out == "whole\n" and len(dsh.requests) == 1
