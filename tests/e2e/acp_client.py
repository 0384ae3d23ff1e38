"""An editor for the acp profile. When it finishes, every frame that it got is checked against the protocol's schema."""

import functools
import json
import shutil
import subprocess
from pathlib import Path

from rpc_client import Rpc, text

NODE = shutil.which("node")
HERE = Path(__file__).parent
CHAT = {"user_message_chunk": "user", "agent_message_chunk": "agent", "agent_thought_chunk": "thought"}


@functools.cache
def validator():
    """It ends with this process."""
    return subprocess.Popen([NODE, HERE / "acp_schema.js"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def schema_faults(pairs):
    print(json.dumps(pairs), file=validator().stdin, flush=True)
    return json.loads(validator().stdout.readline())


def selected(option):
    return {"outcome": {"outcome": "selected", "optionId": option}}


def shown(call):
    """The text in a tool call's content."""
    return "\n".join(item["content"]["text"] for item in call["content"] if item["type"] == "content")


def current(reply):
    return {option["id"]: option["currentValue"] for option in reply["configOptions"]}


class Editor(Rpc):
    def __init__(self, dsh, **capabilities):
        super().__init__(dsh, "acp")
        self.workspace, self.methods, self.session = {"cwd": str(dsh.work), "mcpServers": []}, {}, None
        self.agent = self.call("initialize", protocolVersion=1, clientCapabilities=capabilities)

    def send(self, method, /, **params):
        self.methods[number := super().send(method, **params)] = method
        return number

    def new(self, **params):
        reply = self.call("session/new", **{**self.workspace, **params})
        self.session = reply["sessionId"]
        return reply

    def load(self, session, method="session/load"):
        self.session = session
        return self.call(method, sessionId=session, **self.workspace)

    def start(self, prompt="Go."):
        if not self.session:
            self.new()
        return self.send(
            "session/prompt", sessionId=self.session, prompt=text(prompt) if isinstance(prompt, str) else prompt
        )

    def prompt(self, prompt="Go."):
        return self.result(self.start(prompt))["stopReason"]

    def cancel(self):
        self.post(method="session/cancel", params={"sessionId": self.session})

    def choose(self, option, value):
        return current(self.call("session/set_config_option", sessionId=self.session, configId=option, value=value))

    def updates(self, *kinds):
        updates = (params["update"] for params in self.sent("session/update"))
        return [update for update in updates if update["sessionUpdate"] in kinds]

    def chat(self):
        """(who, text) for each message."""
        messages = {}
        for update in self.updates(*CHAT):
            key = CHAT[update["sessionUpdate"]], update["messageId"]
            messages[key] = messages.get(key, "") + update["content"].get("text", "<image>")
        return [(who, words.strip()) for (who, _), words in messages.items()]

    def calls(self):
        """Each tool call as the editor shows it now."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in calls) == (update["sessionUpdate"] == "tool_call_update")
            calls.setdefault(update["toolCallId"], {}).update(update)
        return list(calls.values())

    def finish(self, expect=0):
        errors = super().finish(expect)
        assert (
            schema_faults([(frame.get("method") or self.methods.get(frame["id"]), frame) for frame in self.frames])
            == []
        )
        return errors
