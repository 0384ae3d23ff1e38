"""Requests that are sent without waiting for answers: each is answered, in order, and with its own result."""

import random

import pytest

from harness import check_log, read_records, say
from model import Raw, Reply
from rpc_client import Gate, text
from tooling import make_files

SESSIONS = ["a", "b", "c"]
COMMANDS = ["/help", "/compact", "/plan off", "/goal pause", "/no-such-thing here"]


def echo(request):
    """Repeats the last prompt that is marked with #."""
    prompts = [message["content"] for message in request.json["messages"] if message["role"] == "user"]
    last = next((words for words in reversed(prompts) if words.startswith("#")), "nothing")
    return Reply([last[:1], last[1:]])


@pytest.fixture
def echoing(dsh):
    make_files(dsh.work, {".dsh/commands/echo.md": "#$ARGUMENTS"})
    dsh.model.script = dsh.model.aside = echo


def at_once(client, *requests):
    """Sends them in one write, and returns their numbers."""
    lines = []
    client.write = lines.append
    numbers = [client.send(method, **params) for method, params in requests]
    del client.write
    client.write(b"".join(lines))
    return numbers


def run(session, words, **params):
    return "session/run", {"sessionId": session, "contentBlocks": text(words), **params}


def command(session, line, **params):
    return "command/run", {"sessionId": session, "line": line, **params}


def answers(sdk, numbers):
    return [sdk.result(number)["finalResponse"] for number in numbers]


def test_nothing_overtakes_a_fork(dsh, echoing, sdk):
    sdk.run("#first", "a")
    _, fork, on_copy, delete = at_once(
        sdk,
        ("session/close", {"sessionId": "a"}),
        ("session/fork", {"sessionId": "a", "newSessionId": "b"}),
        run("b", "#second"),
        ("session/delete", {"sessionId": "a"}),
    )
    assert sdk.result(fork)["sessionId"] == "b" and answers(sdk, [on_copy]) == ["#second"] and sdk.result(delete) == {}
    assert "#first" in [message["content"] for message in dsh.requests[-1]["messages"]]
    assert sdk.refusal("session/fork", sessionId="b", newSessionId="b").code == "SESSION_ALREADY_EXISTS"


def test_each_command_gets_its_own_work(dsh, echoing, sdk):
    sdk.run("#first", "a")
    dsh.script(gate := Gate(), echo, echo)
    (slow,) = at_once(sdk, command("a", "/compact"))
    gate.wait()
    lines = ["/echo one", "/help", "/plan #planned"]
    one, listed, planned = answers(sdk, at_once(sdk, *(command("a", line) for line in lines)))
    assert (one, planned) == ("#one", "#planned") and "/compact" in listed
    gate.open()
    assert sdk.result(slow)["steps"] == 0


def test_commands_and_queries_keep_their_place(dsh, echoing, sdk):
    sdk.run("#first", "a")
    query = ("session/query", {"sessionId": "a", "contentBlocks": text("/usr/bin is full")})
    close = ("session/close", {"sessionId": "a"})  # The others line up behind it.
    sdk.result(at_once(sdk, close, command("a", "/echo second"), query, run("a", "#last"))[-1])
    prompts = [message["content"] for message in dsh.requests[-1]["messages"] if message["role"] == "user"]
    assert [words for words in prompts if words[0] in "#/"] == ["#first", "#second", "/usr/bin is full", "#last"]


def test_one_run_is_cancelled_and_the_others_go_on(dsh, echoing, sdk):
    dsh.script(gate := Gate(), echo, echo)
    requests = [run("a", "#working", runId="working"), run("a", "#kept", runId="kept")]
    requests += [run("a", "#waiting", runId="waiting"), command("a", "/echo x", runId="command"), run("a", "#last")]
    working, kept, waiting, commanded, last = at_once(sdk, *requests)
    gate.wait()
    for name in ("unknown", "", "waiting", "command"):
        sdk.call("session/cancel", sessionId="a", runId=name)
    assert [sdk.result(number)["finishReason"] for number in (waiting, commanded)] == ["aborted"] * 2
    assert working not in sdk.replies
    sdk.call("session/cancel", sessionId="a", runId="working")
    assert sdk.result(working)["finishReason"] == "aborted" and answers(sdk, [kept, last]) == ["#kept", "#last"]
    gate.open()


@pytest.mark.parametrize("rounds", [1, 5])
def test_cancelling_a_goals_run_ends_its_rounds(dsh, sdk, rounds):
    dsh.model.script = lambda _: say("More to do.")
    sdk.call("session/create", sessionId="a")
    (number,) = at_once(sdk, command("a", "/goal Count.", runId="goal"))
    sdk.until(lambda: len(sdk.events("turn/end", "a")) >= rounds)
    sdk.call("session/cancel", sessionId="a", runId="goal")
    assert sdk.result(number)["finishReason"] == "aborted"
    sdk.call("session/wait", sessionId="a")
    assert sdk.events("turn/end", "a")[-1]["data"]["reason"]["kind"] == "aborted"


def test_a_prompt_can_outlast_a_close_and_a_load(dsh, editor):
    editor.prompt()
    dsh.script(Raw([b""], then="hang"))
    session = {"sessionId": editor.session}
    for line in ("/compact", "/help"):
        prompt = ("session/prompt", {**session, "prompt": text(line)})
        numbers = at_once(editor, prompt, ("session/close", session), ("session/load", {**session, **editor.workspace}))
        assert editor.result(numbers[0])["stopReason"] in ("cancelled", "end_turn") and editor.result(numbers[2])


def api_request(rng, serial):
    session, mark = rng.choice(SESSIONS), f"#{serial}"
    named = {"sessionId": session}
    return rng.choice(
        [run(session, mark, runId=mark)] * 6
        + [command(session, f"/echo {serial}", runId=mark), command(session, rng.choice(COMMANDS))] * 2
        + [(f"session/{verb}", named) for verb in ("close", "delete", "create", "wait", "history", "queue/list")]
        + [
            ("session/query", {**named, "contentBlocks": text(rng.choice(COMMANDS))}),
            ("session/fork", {**named, "newSessionId": rng.choice(SESSIONS)}),
            ("session/cancel", {**named, "keepQueue": rng.random() < 0.5}),
            ("session/cancel", {**named, "runId": f"#{serial - rng.randrange(1, 6)}"}),
            ("session/subscribe", {**named, "fromSeq": 0}),
            ("session/configure", {**named, "plan": rng.random() < 0.5}),
            ("session/rename", {**named, "title": mark}),
        ]
    )


def send_in_bursts(client, rng, make):
    """Returns each request with its reply."""
    sent = {}
    for _ in range(30):
        requests = [make(rng, len(sent) + index) for index in range(rng.randrange(1, 10))]
        sent.update(zip(numbers := at_once(client, *requests), requests))
        awaited = rng.choice(numbers)
        client.until(lambda: awaited in client.replies)
    client.until(lambda: sent.keys() <= client.replies.keys())
    assert len([frame for frame in client.frames if "method" not in frame]) == len(client.replies)
    return [(*request, client.replies[number]) for number, request in sent.items()]


def check_logs(dsh):
    for path in dsh.home.glob("sessions/*/*/session.jsonl*"):
        check_log(read_records(path)[1:])


@pytest.mark.parametrize("seed", range(3))
def test_a_random_mix_of_api_requests(dsh, echoing, sdk, seed):
    completed = 0
    for method, params, reply in send_in_bursts(sdk, random.Random(seed), api_request):
        if "error" in reply:
            assert reply["error"]["data"]["code"] in (
                "SESSION_NOT_FOUND",
                "SESSION_ALREADY_EXISTS",
                "UNKNOWN_COMMAND",
            ), reply
        elif reply["result"].get("finishReason") == "completed" and "runId" in params:
            assert reply["result"]["finalResponse"] == params["runId"], method
            completed += 1
    assert completed > 0

    # Events are consecutive, except where a subscription goes back, or the session has been closed.
    following = {}
    for frame in sdk.frames:
        if frame.get("method") == "session.closed":
            following.pop(frame["params"]["sessionId"], None)
        elif frame.get("method") == "session.event":
            session, seq = frame["params"]["sessionId"], frame["params"]["event"]["seq"]
            assert seq in (0, following.get(session, seq))
            following[session] = seq + 1
    sdk.finish()
    check_logs(dsh)


def test_no_event_follows_the_close_of_a_session_that_was_catching_up(dsh, sdk):
    sdk.run()
    for _ in range(30):
        start, named = len(sdk.frames), {"sessionId": "s"}
        numbers = at_once(sdk, ("session/subscribe", {**named, "fromSeq": 0}), ("session/close", named))
        sdk.until(lambda: all(number in sdk.replies for number in numbers))
        assert [frame["method"] for frame in sdk.frames[start:] if "method" in frame][-1] == "session.closed"


@pytest.mark.parametrize("seed", range(2))
def test_a_random_mix_of_an_editors_requests(dsh, echoing, editor, seed):
    sessions = []
    for _ in SESSIONS:
        sessions.append(editor.new()["sessionId"])
        editor.prompt("#first")

    def make(rng, serial):
        named = {"sessionId": rng.choice(sessions)}
        if rng.random() < 0.1:
            editor.post(method="session/cancel", params=named)
        lines = [f"#{serial}", f"#{serial}", f"/echo {serial}", rng.choice(COMMANDS), rng.choice(COMMANDS)]
        return rng.choice(
            [("session/prompt", {**named, "prompt": text(line)}) for line in lines]
            + [(f"session/{verb}", {**named, **editor.workspace}) for verb in ("load", "load", "resume", "fork")]
            + [("session/close", named), ("session/set_mode", {**named, "modeId": rng.choice(["plan", "read-only"])})]
        )

    for method, params, reply in send_in_bursts(editor, random.Random(seed), make):
        if "error" in reply and params.get("prompt", text(""))[0]["text"] not in COMMANDS:
            assert reply["error"]["data"]["code"] == "SESSION_NOT_FOUND", (method, reply)
    editor.finish()
    check_logs(dsh)
