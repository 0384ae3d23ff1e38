"""The forms and failures of test_model_streams.py, in Responses and Messages."""

import json
import re

import pytest

from harness import refusal
from model import Raw, sse
from providers import MODELS, Turn, configure, key_of, messages_events, responses_events, shell, stand_ins, wire

BOTH = pytest.mark.parametrize("route", ["openai", "anthropic"])
CALLS = shell("echo a >> ran", "echo b >> ran")


@pytest.fixture
def routes(dsh):
    with stand_ins(dsh) as servers:
        yield servers


def events(route, turn):
    return (responses_events if route == "openai" else messages_events)(turn, {"model": "m", "messages": []})


def run(dsh, routes, route, *replies, expect=0):
    routes[route].play(*replies)
    return dsh.task("--model", MODELS[route], "Go.", expect=expect)


def ran(dsh):
    return (dsh.work / "ran").read_text().split() if (dsh.work / "ran").exists() else []


def retries(dsh):
    return [event["data"]["failure"]["code"] for event in dsh.events("llm/retry")]


FRAMINGS = {
    "split": lambda clean: [clean[at : at + 19] for at in range(0, len(clean), 19)],
    "crlf": lambda clean: re.split(b"(?<=\r)", clean.replace(b"\n", b"\r\n")),
    "comments": lambda clean: [b": hello\n\n" + clean.replace(b"data: ", b": keep-alive\ndata:")],
    "no last blank line": lambda clean: [clean.rstrip()],
}


@BOTH
@pytest.mark.parametrize("framing", FRAMINGS)
def test_framing_makes_no_difference(dsh, routes, route, framing):
    (clean,) = wire(events(route, Turn("naïve 日本"))).parts
    assert run(dsh, routes, route, Raw(FRAMINGS[framing](clean))).out == "naïve 日本\n" and not retries(dsh)


def without(*keys):
    return lambda stream: [{key: value for key, value in event.items() if key not in keys} for event in stream]


def dropping(*endings):
    return lambda stream: [event for event in stream if not event["type"].endswith(endings)]


def rewriting(pattern, replacement):
    return lambda stream: json.loads(re.sub(pattern, replacement, json.dumps(stream)))


def interleaved(stream):
    """Both calls open, then their first halves, then their second halves, then the rest."""
    deltas = [event for event in stream if event["type"].endswith(("arguments.delta", "block_delta"))]
    opened = [event for event in stream if event["type"].endswith((".added", "_start", ".created"))]
    return [*opened, *deltas[::2], *deltas[1::2], *(event for event in stream if event not in opened + deltas)]


def whole_inputs(stream):
    starts = (event for event in stream if event["type"] == "content_block_start")
    for event, (_, arguments) in zip(starts, CALLS.calls):
        event["content_block"]["input"] = arguments
    return dropping("block_delta")(stream)


@pytest.mark.parametrize(
    "route, change",
    [
        ("openai", interleaved),
        ("openai", without("item_id")),
        ("openai", without("output_index")),
        ("openai", without("item_id", "output_index")),
        ("openai", rewriting(r'"output_index": \d', '"output_index": 0')),
        ("openai", dropping(".delta")),
        ("openai", dropping(".done")),
        ("openai", dropping(".delta", ".added")),
        ("openai", dropping(".delta", ".added", ".done")),
        ("anthropic", interleaved),
        ("anthropic", without("index")),
        ("anthropic", rewriting(r'"index": \d', '"index": 0')),
        ("anthropic", rewriting('"stop_reason": "tool_use"', '"stop_reason": "end_turn"')),
        ("anthropic", dropping("message_stop")),
        ("anthropic", whole_inputs),
    ],
)
def test_calls_are_put_together_from_any_form(dsh, routes, route, change):
    run(dsh, routes, route, wire(change(events(route, CALLS))))
    assert ran(dsh) == ["a", "b"] and not retries(dsh)


@pytest.mark.parametrize(
    "route, body",
    [
        ("openai", events("openai", Turn("whole"))[-1]["response"]),
        ("anthropic", {"content": [{"type": "text", "text": "whole"}], "stop_reason": "end_turn"}),
    ],
)
def test_an_answer_in_one_piece_is_read(dsh, routes, route, body):
    assert run(dsh, routes, route, Raw([json.dumps(body).encode()])).out == "whole\n"


@BOTH
def test_a_stream_that_stops_short_runs_nothing_and_is_retried(dsh, routes, route):
    short = dropping(".completed", "message_delta", "message_stop")(events(route, CALLS))
    run(dsh, routes, route, wire(short))
    assert ran(dsh) == [] and retries(dsh) == ["STREAM_CLOSED"]


@BOTH
def test_pings_do_not_count_as_progress(dsh, routes, route):
    configure(dsh, route, streamProgressTimeoutMs=200)
    run(dsh, routes, route, Raw([sse({"type": "ping"})] * 2000))
    assert retries(dsh) == ["TIMEOUT"]


def ending(route, reason, turn):
    stream = events(route, turn)
    if route == "anthropic":
        stream[-2]["delta"]["stop_reason"] = reason
    else:
        stream[-1] = {"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}}
    return wire(stream)


@pytest.mark.parametrize("route, reason", [("openai", "max_output_tokens"), ("anthropic", "max_tokens")])
@pytest.mark.parametrize("text", ["half", ""])
def test_a_reply_cut_at_its_limit_runs_nothing_and_leaves_a_valid_history(dsh, routes, route, reason, text):
    cut = ending(route, reason, Turn(text, CALLS.calls, "Hmm."))
    assert "MAX_TOKENS" in run(dsh, routes, route, cut, expect=1).err and ran(dsh) == []
    assert dsh.task("--continue", "Again.").out == "done\n" and len(routes[route].requests) == 2


def anthropic_error(kind, message="No."):
    return wire([{"type": "error", "error": {"type": kind, "message": message}}])


def failed(code, message="No."):
    return wire([{"type": "response.failed", "response": {"error": {"code": code, "message": message}}}])


def google(status, message, **rest):
    return Raw([json.dumps([{"error": {"code": status, "message": message, **rest}}]).encode()], status)


@pytest.mark.parametrize(
    "route, reply, code",
    [
        ("anthropic", anthropic_error("overloaded_error"), "SERVER"),
        ("anthropic", anthropic_error("rate_limit_error"), "RATE_LIMIT"),
        ("anthropic", refusal(529), "SERVER"),
        ("anthropic", Raw([b"<html><title>Portal</title>"]), "MALFORMED_RESPONSE"),
        ("anthropic", Turn("<｜DSML｜invoke>"), "TOOL_MARKUP"),
        ("openai", failed("server_error"), "SERVER"),
        ("openai", wire([{"type": "error", "code": "rate_limit_exceeded", "message": "Slow."}]), "RATE_LIMIT"),
        ("openai", Turn(), "EMPTY_RESPONSE"),
        ("gemini", google(429, "You exceeded your current quota", details=[{"retryDelay": "0s"}]), "RATE_LIMIT"),
    ],
)
def test_a_passing_failure_is_retried(dsh, routes, route, reply, code):
    assert run(dsh, routes, route, reply).out == "done\n" and retries(dsh) == [code]


@pytest.mark.parametrize(
    "route, reply, code",
    [
        ("anthropic", refusal(400, "Your credit balance is too low to access the API."), "QUOTA"),
        ("anthropic", refusal(401, f"invalid x-api-key {key_of('anthropic')}"), "AUTH"),
        ("anthropic", ending("anthropic", "refusal", Turn("I")), "CONTENT_FILTER"),
        ("openai", ending("openai", "content_filter", Turn("I")), "CONTENT_FILTER"),
        ("openai", failed("invalid_prompt"), "INVALID_REQUEST"),
        ("gemini", google(400, "API key not valid. Please pass a valid API key."), "AUTH"),
    ],
)
def test_a_lasting_failure_is_not(dsh, routes, route, reply, code):
    err = run(dsh, routes, route, reply, expect=1).err
    assert f"dsh: {code}: " in err and key_of(route) not in err and len(routes[route].requests) == 1


@pytest.mark.parametrize(
    "route, reply, least, most",
    [
        ("anthropic", refusal(400, "prompt is too long: 213462 tokens > 200000 maximum"), 200000, 200000),
        (
            "gemini",
            google(400, "The input token count (9) exceeds the maximum number of tokens allowed (8191)"),
            8191,
            8191,
        ),
        (
            "llama.cpp",
            refusal(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
            8192,
            8192,
        ),
        (
            "openai",
            failed("context_length_exceeded", "Input tokens exceed the configured limit of 90,000 tokens."),
            90000,
            90000,
        ),
        (
            "openai",
            failed("context_length_exceeded", "Your input exceeds the context window of this model."),
            25000,
            45000,
        ),
    ],
)
def test_an_overflow_is_named_and_teaches_the_window(dsh, routes, route, reply, least, most):
    policy = {"retryableCodes": ["CONTEXT_WINDOW_EXCEEDED"]}
    configure(dsh, route, retryPolicy=policy)
    routes[route].play(reply)
    dsh.task("--model", MODELS[route], "word " * 20000)
    assert retries(dsh) == ["CONTEXT_WINDOW_EXCEEDED"]
    assert least <= dsh.events("request/context")[-1]["data"]["contextWindow"] <= most


def test_the_output_limit_and_thinking_budget_shrink_to_the_room_left(dsh, routes):
    configure(dsh, "anthropic", reasoning="high")
    complaint = "input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000, decrease input length"
    server = routes["anthropic"].play(refusal(400, complaint))
    dsh.task("--model", "anthropic/claude-old", "Go.")
    sent = [(request.json["max_tokens"], request.json["thinking"]["budget_tokens"]) for request in server.requests]
    assert sent == [(64000, 16384), (10000, 7500)] and retries(dsh) == ["OUTPUT_LIMIT"]


@BOTH
def test_a_server_that_cuts_the_prompt_is_pointed_out(dsh, routes, route):
    assert "OLLAMA_CONTEXT_LENGTH" in dsh.task("--model", MODELS[route], "word " * 20000).err
