"""A bare JSON-RPC client on the binary's standard streams. It reads only when a test waits for something."""

import itertools
import json
import os
import select
import subprocess
import threading

from harness import SANITIZER_EXIT, say

HOLD = object()  # From a handler: the request is left unanswered.


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.number, self.code = error["code"], error["data"]["code"]


def text(words):
    return [{"type": "text", "text": words}]


class Gate:
    """A scripted reply that waits until the test opens it."""

    def __init__(self, reply=None):
        self.reply, self.reached, self.opened = reply or say("through"), threading.Event(), threading.Event()

    def __call__(self, request):
        self.reached.set()
        self.opened.wait(60)
        return self.reply

    def wait(self):
        assert self.reached.wait(20), "the model was never asked"

    def open(self):
        self.opened.set()


class Rpc:
    def __init__(self, dsh, profile, **options):
        self.errors = dsh.folder / f"stderr-{len(dsh.processes)}"
        args = ["--profile", profile, *(word for path in dsh.patches for word in ("--patch", path))]
        with self.errors.open("wb") as errors:
            self.process = dsh.start(*args, stdin=subprocess.PIPE, stderr=errors, **options)
        self.frames, self.replies, self.handlers = [], {}, {}
        self.ids, self.partial = itertools.count(1), bytearray()

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def post(self, **frame):
        self.write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")

    def send(self, method, /, **params):
        self.post(id=(number := next(self.ids)), method=method, params=params)
        return number

    def read(self):
        """Takes in what has arrived, and answers the requests that have a handler. False at the end."""
        assert select.select([self.process.stdout], [], [], 60)[0], f"nothing came after {self.frames[-3:]}"
        data = os.read(self.process.stdout.fileno(), 1 << 20)
        self.partial += data
        if b"\n" in data:
            *lines, self.partial = self.partial.split(b"\n")
            for frame in map(json.loads, lines):
                self.accept(frame)
        return bool(data)

    def accept(self, frame):
        assert frame["jsonrpc"] == "2.0"
        self.frames.append(frame)
        if "method" not in frame:
            self.replies[frame["id"]] = frame
        elif "id" in frame and (result := self.handlers[frame["method"]](frame["params"])) is not HOLD:
            if isinstance(result, Exception):
                self.post(id=frame["id"], error={"code": 1, "message": str(result)})
            else:
                self.post(id=frame["id"], result=result)

    def until(self, condition):
        while not (value := condition()):
            assert self.read(), f"the server ended: {self.errors.read_text()}"
        return value

    def result(self, number):
        reply = self.until(lambda: self.replies.get(number))
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def call(self, method, /, **params):
        return self.result(self.send(method, **params))

    def refusal(self, method, /, **params):
        try:
            result = self.call(method, **params)
        except RpcError as error:
            return error
        raise AssertionError(f"{method} answered {result}")

    def sent(self, method):
        """The parameters of the server's notifications and requests of this name, so far."""
        return [frame["params"] for frame in self.frames if frame.get("method") == method]

    def finish(self, expect=0):
        self.process.stdin.close()
        while self.read():
            pass
        code, errors = self.process.wait(60), self.errors.read_text()
        assert code == expect != SANITIZER_EXIT, errors
        return errors


class Sdk(Rpc):
    def __init__(self, dsh, profile="sdk", **options):
        super().__init__(dsh, profile, **options)

    def start_run(self, words, session="s", **params):
        return self.send("session/run", sessionId=session, contentBlocks=text(words), **params)

    def run(self, words="Go.", session="s", **params):
        return self.result(self.start_run(words, session, **params))

    def prompt(self, words, session="s", method="session/prompt"):
        return self.call(method, sessionId=session, contentBlocks=text(words))["messageId"]

    def events(self, kind=None, session="s"):
        events = (params["event"] for params in self.sent("session.event") if params["sessionId"] == session)
        return [event for event in events if kind in (None, event["type"])]
