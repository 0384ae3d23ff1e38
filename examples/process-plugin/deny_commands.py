#!/usr/bin/env python3
"""A plugin in another process: denies the bash commands that contain one of the configured phrases."""

import itertools
import json
import sys
from typing import Any


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def main() -> None:
    phrases: list[str] = []
    ids = itertools.count()
    waiting: dict[int, int] = {}  # From our `next` request to the event that it will answer.
    for line in sys.stdin:
        message = json.loads(line)
        method, params = message.get("method"), message.get("params")
        if method == "initialize":
            phrases = params["config"]["phrases"]
            send(id=message["id"], result={"listeners": [{"event": "tools/pre-execute"}]})
        elif method == "event":
            call = params["payload"]
            command = str(call["arguments"].get("command", "")) if call["name"] == "bash" else ""
            if found := [phrase for phrase in phrases if phrase in command]:
                send(id=message["id"], result={"kind": "deny", "reason": f"{found[0]!r} is not allowed here"})
            else:
                waiting[request := next(ids)] = message["id"]
                send(id=request, method="next", params={"call": params["call"]})
        else:
            send(**{**message, "id": waiting.pop(message["id"])})


if __name__ == "__main__":
    main()
