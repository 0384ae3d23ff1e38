"""The log keeps what happened, and every later request is valid. The fixture checks each one as a strict server."""

import json
import re

import pytest

from harness import bash, call, check_log, check_prefixes, fragment, refusal, say, stream
from model import Raw, Reply, chat_chunk

TRUE = json.dumps({"command": "true", "description": "Test"})


def go_on(dsh):
    """Resumes from the cache and then from the log alone, and returns the last request's messages."""
    dsh.task("--continue", "Again.")
    (dsh.log_path().parent / "projections.zstd").unlink()
    dsh.task("--continue", "Once more.")
    check_prefixes(dsh.model.requests)
    check_log(dsh.events())
    return dsh.requests[-1]["messages"]


def with_bytes(reply, replacement):
    return Raw([part.replace(b"@", replacement) for part in reply.parts])


def test_each_request_is_a_prefix_of_the_next(dsh):
    (dsh.work / "a.txt").write_text('"quoted" \\ é\t日本\n')
    dsh.use(
        Reply(["Looking."], call("read", file_path="a.txt").calls + bash("cat a.txt").calls, reasoning=["Hm."]),
        refusal(500),
        call("edit", file_path="a.txt", old_string="é", new_string="😀"),
        bash("exit 3"),
    )
    go_on(dsh)
    dsh.task("--fork", dsh.log_path().parent.name, "Branch.")
    check_prefixes(dsh.model.requests)


def test_a_call_with_no_result_gets_one(dsh):
    dsh.patch({"id": "session-persistence-jsonl", "merge": {"compression": "none"}})
    dsh.use(bash("true"))
    header, *events = map(json.loads, dsh.log_path().read_text().splitlines())
    for event in events:
        if event["type"] == "tool/result":
            event.update(type="other/thing", ignorable=True)
    dsh.log_path().write_text("".join(json.dumps(record) + "\n" for record in (header, *events)))
    dsh.task("--continue", "Again.")
    assert "outcome is unknown" in dsh.requests[-1]["messages"][3]["content"]


def test_a_turn_with_only_reasoning(dsh):
    dsh.script(Reply(reasoning=["Only thought."]))
    run = dsh.task("Go.")
    assert run.out == "" and "no answer" in run.err
    assert go_on(dsh)[2] == {"role": "assistant", "content": "(no answer)", "reasoning_content": "Only thought."}


@pytest.mark.parametrize(
    "reply", [refusal(400), stream(fragment("bash", '{"comm', id="one"), finish="length")], ids=["refused", "cut"]
)
def test_a_turn_with_no_reply(dsh, reply):
    dsh.script(reply)
    dsh.task("Go.", expect=1)
    assert [message["content"] for message in go_on(dsh)[1:]] == ["Go.", "Again.", "done", "Once more."]


@pytest.mark.parametrize("arguments", ['{"command": "touch ran', "[1]", "null", "", TRUE + TRUE, "[" * 5000])
def test_arguments_that_are_no_json_object(dsh, arguments):
    (result,) = dsh.use(stream(fragment("bash", arguments, id="one")))
    assert result.code == "INVALID_ARGS"
    assert dsh.events("tool/call")[0]["data"]["arguments"] == arguments
    go_on(dsh)


@pytest.mark.parametrize("name", [b"", b"no such.tool", b'\\"' * 100, b"bad\xffbyte\\u0000"])
def test_a_name_that_no_tool_could_have(dsh, name):
    (result,) = dsh.use(with_bytes(stream(fragment("@", "{}", id="one")), name))
    assert result.code == "UNKNOWN_TOOL"
    assert re.fullmatch(r"[\w-]{1,64}", go_on(dsh)[2]["tool_calls"][0]["function"]["name"], re.ASCII)


def test_call_ids_that_restart(dsh):
    ids = ["call_0", "call_0", "call_again_1", "call_0"]
    commands = [json.dumps({"command": f"echo {n}", "description": "Test"}) for n in range(len(ids))]
    dsh.use(*(stream(fragment("bash", command, id=id)) for id, command in zip(ids, commands)))
    assert [event["data"]["callId"] for event in dsh.events("tool/call")] == ids
    assert [message["content"].strip() for message in go_on(dsh) if message["role"] == "tool"] == list("0123")


@pytest.mark.parametrize("bad", [b"\\ud83d", b"\\ude00", b"\\u0000", b"\xff", b"\xe6\x97", b"\xed\xa0\xbd"])
def test_bad_characters_from_the_model_are_replaced(dsh, bad):
    arguments = json.dumps({"file_path": "out.txt", "content": "a@z"})
    dsh.script(
        with_bytes(stream({"reasoning_content": "a@z"}, fragment("write", arguments, id="a@z")), bad),
        with_bytes(stream({"content": "a@"}, {"content": "z"}), bad),
    )
    answer = dsh.task("Go.").out
    messages = go_on(dsh)
    for text in (answer, (dsh.work / "out.txt").read_text(), messages[2]["reasoning_content"], messages[4]["content"]):
        assert re.fullmatch("a\ufffd+z\n?", text)


def test_a_lone_surrogate_inside_the_arguments(dsh):
    dsh.use(call("write", file_path="out.txt", content="a\ud83dz"))
    assert (dsh.work / "out.txt").read_text() == "a\ufffdz"
    assert json.loads(go_on(dsh)[2]["tool_calls"][0]["function"]["arguments"])["content"] == "a\ufffdz"


def test_a_character_cut_between_deltas_is_put_together(dsh):
    halves = [chat_chunk({"content": "@"}).replace(b"@", half) for half in (b"\xe6\x97", b"\xa5")]
    dsh.script(Raw([*halves, chat_chunk({}, "stop")]))
    assert dsh.task("Go.").out == "日\n"
    assert go_on(dsh)[2]["content"] == "日"


def test_bad_characters_from_a_tool_or_the_user_are_replaced(dsh):
    dsh.script(bash(r"printf 'a\377\0\355\240\275z'"), bash("yes 日本語 | tr -d '\\n' | head -c 400001"))
    dsh.task(b"caf\xe9")
    messages = go_on(dsh)
    assert messages[1]["content"] == "caf\ufffd"
    assert re.fullmatch("a\ufffd+z\n?", messages[3]["content"])
    assert "日本語" in messages[5]["content"]


def test_the_output_limit_is_lowered_to_the_room_left(dsh):
    dsh.patch({"id": "llm-deepseek", "merge": {"models": [{"id": "deepseek-flash", "contextWindow": 20000}]}})
    dsh.use(Reply(calls=bash("true").calls, usage={"prompt_tokens": 15000}))
    first, second = dsh.model.requests
    assert 15000 < first.json["max_tokens"] <= 20000 - len(first.body) // 4
    assert 4000 < second.json["max_tokens"] < 5000


def test_a_long_session_that_fits_keeps_room_to_answer_after_a_resume(dsh):
    dsh.patch({"id": "llm-deepseek", "merge": {"defaultContextWindow": 100000}})
    dsh.script(Reply(["Read."], usage={"prompt_tokens": 75000}))
    dsh.task(stdin=b"word " * 70000)
    dsh.task("--continue", "Again.")
    assert all(10000 < request["max_tokens"] <= 25000 for request in dsh.requests)


@pytest.mark.parametrize(
    "complaint",
    [
        "This model's maximum context length is 32000 tokens. However, you requested 266000 tokens "
        "(10000 in the messages, 256000 in the completion).",
        "'max_tokens' is too large: 256000. This model's maximum context length is 32000 tokens and your request has "
        "10000 input tokens (256000 > 32000 - 10000).",
    ],
    ids=["deepseek", "vllm"],
)
def test_the_real_window_is_learned_from_a_refusal(dsh, complaint):
    dsh.use(refusal(400, complaint))
    assert [request["max_tokens"] for request in dsh.requests] == [256000, 22000]
    assert dsh.events("request/context")[-1]["data"]["contextWindow"] == 32000


def test_input_that_exceeds_the_window_by_itself_is_not_retried(dsh):
    dsh.script(refusal(400, "maximum context length is 900 tokens. You requested 1200 tokens (1000 in the messages"))
    assert "CONTEXT_WINDOW_EXCEEDED" in dsh.task("Go.", expect=1).err
    assert len(dsh.requests) == 1


@pytest.mark.parametrize("good_turns", [0, 2])
def test_a_content_filter_points_to_a_rewind_that_works(dsh, good_turns):
    dsh.model.script = lambda request: refusal(400, "Content Exists Risk") if b"taboo" in request.body else say("Yes.")
    for turn in range(good_turns):
        dsh.task(*["--continue"] * bool(turn), "Fine.")
    run = dsh.task(*["--continue"] * bool(good_turns), "A taboo.", expect=1)
    assert "dsh: CONTENT_FILTER: " in run.err and len(dsh.requests) == good_turns + 1

    # Whoever tries again first must still be sent to before the turn that was refused.
    again = dsh.task("--continue", "Please.", expect=1)
    for attempt in (run, again):
        pointer = re.search(r"--fork \S+ --turns \d+", attempt.err)[0].split()
        assert pointer == ["--fork", run.session, "--turns", str(good_turns)]
    dsh.task(*pointer, "Other.")
    assert [m["content"] for m in dsh.requests[-1]["messages"][1:]] == ["Fine.", "Yes."] * good_turns + ["Other."]

    assert dsh.run(*re.search(r"dsh (rewind .*)", again.err)[1].split(), "--yes").code == 0
    dsh.task("--continue", "Other.")
    assert dsh.requests[-1]["messages"] == dsh.requests[-2]["messages"]


def test_a_server_that_needs_alternating_roles_gets_them(dsh):
    def alternating(request):
        roles = [message["role"] for message in request.json["messages"]]
        if ("user", "user") in zip(roles, roles[1:]):
            return Raw([b'{"error": "Conversation roles must alternate user/assistant"}'], 400, "application/json")
        return say("fine")

    dsh.script(Raw([b"{}"], 402, "application/json"), alternating, alternating)
    dsh.task("First.", expect=1)
    assert dsh.task("--continue", "Second.").out == "fine\n"
    assert [message["content"] for message in dsh.requests[-1]["messages"][1:]] == ["First.\n\nSecond."]


def test_the_deepest_signature_that_is_accepted_leaves_a_readable_log(dsh):
    detail = json.loads("[" * 122 + "]" * 122)
    dsh.script(Raw([chat_chunk({"content": "deep", "reasoning_details": [{"data": detail}]}, "stop")]))
    session = dsh.task("Go.").session
    shown = dsh.run("sessions", "show", session)
    assert "turn 1: completed" in shown.out and not shown.err
