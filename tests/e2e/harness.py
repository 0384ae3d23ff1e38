"""Runs the built binary in a scratch home and workspace, against the scripted model."""

import io
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import zstandard

from model import Raw, Reply, chat_chunk

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("DSH_BINARY", ROOT / "build/release/bin/dsh"))
KEY = "sk-scripted-0123456789"
SANITIZER_EXIT = 97

# Every test also checks each request against the log on disk, asks for no title, and does not wait between retries.
TEST_PATCH = [
    {"id": "request-invariant", "merge": {"full": True}},
    {"id": "session-title-llm", "disabled": True},
    {"id": "llm-deepseek", "merge": {"retryPolicy": {"backoff": {"initialDelayMs": 1, "maxDelayMs": 1}}}},
]


def say(text):
    return Reply([text])


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def bash(command, **arguments):
    return call("bash", command=command, description="Test", **arguments)


def stream(*deltas, finish="stop", **options):
    """A reply made of exactly these Chat Completions deltas. With no `finish`, it stops short."""
    ending = [chat_chunk({}, finish), b"data: [DONE]\n\n"] if finish else []
    return Raw([b"".join([*map(chat_chunk, deltas), *ending])], **options)


def fragment(name=None, arguments="", **keys):
    """A delta that holds one piece of a tool call."""
    return {"tool_calls": [{**keys, "function": {"name": name, "arguments": arguments}}]}


def refusal(status, message="No.", **options):
    return Raw([json.dumps({"error": {"message": message}}).encode()], status, "application/json", **options)


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return value


def read_records(path):
    data = path.read_bytes()
    if path.suffix == ".zstd":
        data = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True).read()
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def unpacked(records):
    """One (seq, type) for each event."""
    for record in records:
        if "seq0" in record:
            members = record["data"].get("texts") or record["data"]["args"]
            yield from ((record["seq0"] + k, "assistant/chunk") for k in range(len(members)))
        else:
            yield record["seq"], record["type"]


def check_log(records):
    """What holds for the events of any log that was closed: no gap, and all that opens is closed, in order."""
    seqs = [seq for seq, _ in unpacked(records)]
    assert seqs == list(range(len(seqs)))
    depth, turns, open_calls = 0, 0, []
    moves = {"turn/start": (0, 1), "step/start": (1, 2), "step/end": (2, 1), "turn/end": (1, 0)}
    for record in records:
        kind, data = record["type"], record["data"]
        if kind in moves:
            assert depth == moves[kind][0] and not open_calls, record
            depth = moves[kind][1]
            turns += kind == "turn/start"
            assert data["turn"] == turns
        elif kind == "assistant/message":
            open_calls = [block["id"] for block in data["message"]["content"] if block["type"] == "tool-call"]
        elif kind == "tool/result" and record["surfaceOp"] == "append":
            assert data["message"]["source"]["callId"] == open_calls.pop(0)
    assert depth == 0


def check_prefixes(requests):
    """Up to its output limit, each request must be the start of the next, for the provider's cache."""
    assert len(requests) > 1
    for earlier, later in zip(requests, requests[1:]):
        start = earlier.body[: earlier.body.rindex(b'],"max_tokens"')]
        assert later.body[: len(start)] == start


def check_strict(messages):
    """What a strict Chat Completions server demands of a history."""
    seen, open_calls = set(), set()
    for message in messages:
        if message["role"] == "user" and isinstance(message["content"], list):
            assert not open_calls and {part["type"] for part in message["content"]} <= {"text", "image_url"}
            continue
        assert isinstance(message["content"], str) and "\0" not in message["content"]
        message["content"].encode()
        if message["role"] == "tool":
            open_calls.remove(message["tool_call_id"])
            continue
        assert not open_calls, "a call has no result"
        assert message["content"] or message.get("tool_calls"), "an empty message"
        for tool_call in message.get("tool_calls", []):
            assert tool_call["id"] and tool_call["id"] not in seen and tool_call["function"]["name"]
            assert isinstance(json.loads(tool_call["function"]["arguments"]), dict)
            seen.add(tool_call["id"])
            open_calls.add(tool_call["id"])
    assert not open_calls, "a call has no result"


@dataclass
class Result:
    """One tool result, as logged."""

    text: str
    code: str | None


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def session(self):
        return next(line.split()[1] for line in self.err.splitlines() if line.startswith("session: "))


class Dsh:
    def __init__(self, folder, model):
        self.folder, self.model = folder, model
        self.user_home, self.home, self.work = folder / "user", folder / "dsh", folder / "work"
        for path in (self.user_home, self.work):
            path.mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.user_home),
            "LANG": "C.UTF-8",
            "DSH_HOME": str(self.home),
            "DEEPSEEK_BASE_URL": model.url,
            "DEEPSEEK_API_KEY": KEY,
            "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1",
        }
        self.patches, self.processes = [], []
        self.patch(*TEST_PATCH)

    def patch(self, *entries):
        """Adds a --patch layer to the later tasks."""
        path = self.folder / f"patch-{len(self.patches)}.yml"
        path.write_text(json.dumps(entries, ensure_ascii=False))
        self.patches.append(path)

    def script(self, *replies):
        """The model's next replies, in order, and then "done". A function is called with the request."""
        pending = list(replies)

        def answer(request):
            reply = pending.pop(0) if pending else say("done")
            return reply(request) if callable(reply) else reply

        self.model.script = self.model.aside = answer

    def task_args(self, *args):
        return ["--profile", "headless", *(word for path in self.patches for word in ("--patch", path)), *args]

    def start(self, *args, prefix=(), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([*prefix, BINARY, *args], **{"cwd": self.work, "env": self.env, **pipes, **options})
        self.processes.append(process)
        return process

    def finish(self, process, stdin=None):
        out, err = process.communicate(stdin, timeout=120)
        run = Run(process.returncode, (out or b"").decode(), (err or b"").decode())
        assert run.code != SANITIZER_EXIT and "broken invariant" not in run.err, run.err
        return run

    def run(self, *args, stdin=None, **options):
        if stdin is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(*args, **options), stdin)

    def task(self, *args, expect=0, **options):
        run = self.run(*self.task_args(*args), **options)
        assert run.code == expect, run.err
        return run

    def use(self, *replies, args=()):
        """Runs a task in which the model makes these calls, and returns their results."""
        self.script(*replies)
        run = self.task(*args, "Go.")
        return self.results(run.session)

    def write_home(self, name, text, mode=0o600):
        self.home.mkdir(exist_ok=True)
        path = self.home / name
        path.write_bytes(text.encode())
        path.chmod(mode)
        return path

    def log_path(self, session="*"):
        (path,) = (p for p in self.home.glob(f"sessions/*/{session}/session.jsonl*") if "damaged" not in p.name)
        return path

    def events(self, kind=None, session="*"):
        """The log's records after the header, packed as they are stored."""
        return [record for record in read_records(self.log_path(session))[1:] if kind in (None, record["type"])]

    def results(self, session="*"):
        results = []
        for event in self.events("tool/result", session):
            (block,) = event["data"]["message"]["content"]
            text = "".join(part["text"] for part in block["content"])
            results.append(Result(text, event["data"].get("error", {}).get("code")))
        return results

    @property
    def requests(self):
        return [request.json for request in self.model.requests]
