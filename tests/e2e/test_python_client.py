"""The Python client, on the real binary."""

import asyncio
import inspect
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from typing import Annotated, Literal, TypedDict

import pytest

from client_stage import MANY, examples, impostor, obedient, run_program, runtimes
from dsh_cpp import AsyncClient, AsyncSession, Client, DshError, RunError, Session, Tool, text_delta
from harness import BINARY, ROOT, wait_for

HELLO = "Hé\u2028llo"
PATH = str(ROOT / "sdk/python")


@pytest.fixture
def options(dsh):
    dsh.model.script = obedient
    yield {"binary": BINARY, "cwd": dsh.work, "patches": dsh.patches, "env": {**dict.fromkeys(os.environ), **dsh.env}}
    wait_for(lambda: not runtimes(dsh))


@pytest.fixture
def client(options):
    with Client(**options) as client:
        yield client


def calling(name, **arguments):
    return f"CALL {name} {json.dumps(arguments)}"


def code_of(function, *args, **keywords):
    with pytest.raises(DshError) as raised:
        function(*args, **keywords)
    return raised.value.code


def until_text(stream):
    next(event for event in stream if text_delta(event))


PRINTED = ["Got fixed", f"{HELLO}\n {{'inputTokens'", "8\n", "Got installed", repr([HELLO] * 2)]


@pytest.mark.parametrize(
    "example, expected", [*zip(examples("python", "python"), PRINTED, strict=True)], ids=lambda _: ""
)
def test_the_readme(dsh, example, expected):
    assert expected in run_program(dsh, sys.executable, "-BWerror", "-c", example, PYTHONPATH=PATH)
    assert len(examples("python", "python")[0].splitlines()) == 5 and not runtimes(dsh)


def test_both_faces_have_the_same_methods():
    def public(kind):
        methods = inspect.getmembers(kind, inspect.isfunction)
        return {name: inspect.signature(method).parameters for name, method in methods if name[0] != "_"}

    assert public(Client) == public(AsyncClient) and public(Session) == public(AsyncSession)


def test_sessions(client):
    first = client.run("Hi.")
    assert (first.final_response, first.steps) == (HELLO, 1) and "status" not in client.list_sessions()["sessions"][0]
    session = client.resume_session(first.session_id, plan=True)
    assert session.rename("Named") == {"title": "Named"} and session.get()["plan"]
    copy = session.fork(new_session_id="copy")
    assert copy.get()["parentSessionId"] == session.id and copy.list_commands()["commands"]
    assert copy.run_command("/plan off").finish_reason == "completed"
    copy.delete()
    assert code_of(copy.get) == "SESSION_NOT_FOUND" and code_of(client.call, "no/such") == "UNKNOWN_METHOD"


def test_a_failed_turn_raises(client):
    assert code_of(client.run, "REFUSE") == code_of(client.run, "REFUSE", on_event=id) == "AUTH"
    assert code_of(client.run, "Hi.", output_schema={"type": "integer"}) == "INVALID_OUTPUT"
    with pytest.raises(RunError) as raised:
        client.run("CUT")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.result.final_response) == ("MAX_TOKENS", "Half")


def test_events_come_only_while_something_listens(client, monkeypatch):
    rpc, heard = client._background.client._connection.rpc, []
    monkeypatch.setattr(rpc, "_notified", lambda *args, real=rpc._notified: (heard.append(args[0]), real(*args)))
    session = client.session("s")
    session.run("Hi.")
    assert "session.event" not in heard
    with session.events(from_seq=0, events="messages") as everything:
        assert "".join(map(text_delta, session.stream("Hi."))) == HELLO
        session.close()
        assert list(everything) == session.history()["events"]
    session.run("Hi.", on_event=id)
    heard.clear()
    session.run("Hi.")
    assert "session.event" not in heard


def test_a_slow_consumer_holds_up_nothing_and_misses_nothing(client):
    session = client.session("s")
    with session.stream("MANY") as stream:
        events = iter(stream)
        first = next(events)
        wait_for(lambda: session.get().get("lastEnding"))
        assert len(stream._inner._buffer) < 10_000
        seen = [first, *events]
    assert [event["seq"] for event in seen] == list(range(first["seq"], first["seq"] + len(seen)))
    assert "".join(map(text_delta, seen)) == stream.result.final_response == "".join(f"{n} " for n in range(MANY))


def test_leaving_a_stream_cancels_its_run(client):
    session = client.session("s")
    with session.stream("HANG") as stream:
        until_text(stream)
    session.wait()
    assert session.get()["lastEnding"] == "aborted" and session.run("Hi.").final_response == HELLO


def test_closing_a_session_ends_its_stream_and_it_stays_closed(client):
    session = client.session("s")
    assert code_of(session.run, "HANG", on_event=lambda event: text_delta(event) and session.close()) == "ABORTED"
    assert "status" not in client.list_sessions()["sessions"][0]


def test_ctrl_c_cancels_the_turn_and_spares_the_runtime(dsh, options):
    program = """
from dsh_cpp import Client
session = Client().session("s")
try:
    session.run("HANG")
except KeyboardInterrupt:
    print(session.run("Hi.").steps)
"""
    env = {**dsh.env, "PYTHONPATH": PATH, "DSH_BINARY": str(BINARY)}
    command = ["env", "--default-signal=INT", sys.executable, "-Bc", program]
    process = subprocess.Popen(command, cwd=dsh.work, env=env, stdout=subprocess.PIPE, start_new_session=True)
    dsh.processes.append(process)
    wait_for(lambda: dsh.model.requests)
    os.killpg(process.pid, signal.SIGINT)
    assert dsh.finish(process).out == "1\n" and not runtimes(dsh)
    assert [event["data"]["reason"]["kind"] for event in dsh.events("turn/end")] == ["aborted", "completed"]


def test_cancelling_a_task_spares_the_sessions_other_runs(options):
    async def main():
        async with AsyncClient(**options) as client:
            session = await client.create_session()
            began = asyncio.Event()
            working = asyncio.create_task(session.run("HANG", on_event=lambda event: text_delta(event) and began.set()))
            await began.wait()
            waiting, kept = (asyncio.create_task(session.run(words)) for words in ("HANG", "Hi."))
            while len((await session.list_queued())["nextTurn"]) < 2:
                pass
            waiting.cancel()
            working.cancel()
            assert (await kept).final_response == HELLO

    asyncio.run(asyncio.wait_for(main(), 60))


def test_cancelling_a_task_cancels_its_turn_and_its_tool(options):
    async def main():
        began, ended = asyncio.Event(), asyncio.Event()

        async def slow():
            began.set()
            try:
                await asyncio.Future()
            finally:
                ended.set()

        async with AsyncClient(**options) as client:
            session = await client.create_session(tools=[slow])
            running = asyncio.create_task(session.run(calling("slow")))
            await began.wait()
            running.cancel()
            await ended.wait()
            await session.wait()
            assert (await session.get())["lastEnding"] == "aborted"
            assert "".join([text_delta(event) async for event in session.stream("Hi.")]) == HELLO

    asyncio.run(asyncio.wait_for(main(), 60))


class Place(TypedDict, total=False):
    city: str


def test_a_function_is_a_tool(dsh, client):
    def find(kind: Literal["a", "b"], near: list[Place], limit: Annotated[int | None, "At most."] = None):
        """Finds places."""
        return {"kind": kind, "city": near[0]["city"], "limit": limit}

    result = client.run(calling("find", kind="a", near=[{"city": "Åre"}]), tools=[find])
    assert result.final_response == 'Got {"kind": "a", "city": "Åre", "limit": null}'
    (declared,) = (tool["function"] for tool in dsh.requests[0]["tools"] if tool["function"]["name"] == "find")
    assert declared["description"] == "Finds places." and declared["parameters"]["required"] == ["kind", "near"]
    assert declared["parameters"]["properties"]["limit"]["description"] == "At most."
    assert "invalid arguments" in client.run(calling("find", kind="c", near=[]), tools=[find]).final_response
    assert "KeyError" in client.run(calling("find", kind="a", near=[{}]), tools=[find]).final_response

    def dated(when: threading.Event):
        pass

    with pytest.raises(TypeError, match="not a JSON type"):
        client.create_session(tools=[dated])


def test_handlers_can_call_the_client(client):
    def nest(depth: int):
        return client.run(calling("nest", depth=depth - 1), tools=[nest]).final_response if depth else "bottom"

    async def blocking():
        return client.list_presets()

    assert client.run(calling("nest", depth=8), tools=[nest]).final_response == "Got " * 9 + "bottom"
    assert "plain function" in client.run(calling("blocking"), tools=[blocking]).final_response


@pytest.mark.parametrize(
    "handler, approves", [(lambda _: True, True), (lambda _: "no", False), (sys.exit, False), (None, False)]
)
def test_only_true_approves(dsh, options, handler, approves):
    with Client(**options, on_approval=handler) as client:
        client.run("Install the linter.")
    assert (dsh.user_home / "linter").exists() == approves


def test_an_approval_can_last(dsh, options):
    with Client(**options, on_approval=lambda _: "project") as client:
        client.run("Install the linter.")
    assert (dsh.user_home / "linter").exists() and "linter" in dsh.run("permissions").out


def test_questions(options):
    with Client(**options, on_question=lambda asked, _: [{"id": asked[0]["id"], "custom": "Mauve"}]) as client:
        prompt = calling("ask_user_question", questions=[{"id": "q", "question": "Which?"}])
        assert "Mauve" in client.run(prompt).final_response


def test_what_cannot_be_sent_is_refused_here(client):
    deep = json.loads('{"not":' * 200 + "{}" + "}" * 200)
    assert code_of(client.run, "é" * (32 << 20)) == code_of(client.run, "Hi.", output_schema=deep) == "TOO_LARGE"
    huge = Tool(lambda: "x" * (64 << 20), name="huge")
    assert "TOO_LARGE" in client.run(calling("huge"), tools=[huge]).final_response
    assert client.run("A lone \ud800.").final_response == HELLO


def test_a_runtime_that_cannot_start(options):
    assert code_of(Client(**{**options, "binary": "/no/such"}).run, "Hi.") == "RUNTIME_MISSING"
    assert code_of(Client(**{**options, "binary": "/bin/echo"}).__enter__) == "RUNTIME_EXITED"
    with pytest.raises(DshError, match='(?s)RUNTIME_EXITED.*status [12].*no profile "nope"'):
        Client(**options, profile="nope").run("Hi.")
    with pytest.raises(DshError, match="/no/such"):
        Client(**{**options, "cwd": "/no/such"}).__enter__()


def test_another_program_of_the_same_name(dsh, options):
    assert code_of(Client(**{**options, "binary": impostor(dsh)}).__enter__) == "RUNTIME_MISMATCH"


def test_a_runtime_that_dies(client):
    pid = client._background.client._connection._runtime._process.pid
    with pytest.raises(DshError, match="RUNTIME_EXITED.*signal 9"):
        client.run("HANG", on_event=lambda event: text_delta(event) and os.kill(pid, signal.SIGKILL))
    assert code_of(client.list_sessions) == "RUNTIME_EXITED"


def test_closing_ends_runs_and_commands(dsh, client):
    closer = threading.Thread(target=lambda: (wait_for((dsh.work / "began").exists), client.close()))
    closer.start()
    assert code_of(client.run, calling("bash", command="touch began; sleep 600", description="Wait")) == "CLOSED"
    closer.join()
    assert not runtimes(dsh) and code_of(client.list_sessions) == "CLOSED"
