"""Scripts several agents at once. Each is known by the last `[role NAME]` that it has been told."""

import re

from harness import call, say

ID = r"subagent-[0-9a-f-]{36}"


def role_of(request):
    told = " ".join(m["content"] for m in request.json["messages"] if m["role"] == "user")
    return (re.findall(r"\[role (\w+)\]", told) or ["main"])[-1]


def delegate(role, tool="subagent", background=False, **arguments):
    return call(tool, description=role, prompt=f"[role {role}]", run_in_background=background, **arguments)


def heard(request):
    return "\n".join(message["content"] for message in request.json["messages"])


def to_child(tool, key="subagent_id", **arguments):
    """A call about the first child that the conversation names."""
    return lambda request: call(tool, **{key: re.search(ID, heard(request))[0]}, **arguments)


def after(gate, reply):
    """The reply, once another agent has reached the gate."""
    return lambda request: gate.wait() or (reply(request) if callable(reply) else reply)


class Cast:
    def __init__(self, dsh, **replies):
        self.dsh, self.replies = dsh, {role: list(lines) for role, lines in replies.items()}
        dsh.model.script = self.answer

    def answer(self, request):
        pending = self.replies.get(role := role_of(request))
        reply = pending.pop(0) if pending else say(f"{role} done")
        return reply(request) if callable(reply) else reply

    def requests(self, role):
        return [request for request in self.dsh.model.requests if role_of(request) == role]

    def heard(self, role):
        return heard(self.requests(role)[-1])


def states(dsh, session):
    return [event["data"] for event in dsh.events("subagent/state", session)]


def child_of(dsh, session):
    return states(dsh, session)[0]["sessionId"]
