"""A process plugin for tests. Its config maps each event to a Python expression that gives the answer."""

import json
import os
import sys
import time


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def handle(message):
    params = message["params"]

    def go_on():
        send(id=params["call"], method="next", params={"call": params["call"]})
        while "method" in (reply := json.loads(sys.stdin.readline())):
            handle(reply)
        return reply["result"]

    def note(value):
        with open("notes.jsonl", "a") as notes:
            print(json.dumps(value), file=notes)

    names = {"p": params["payload"], "params": params, "next": go_on, "note": note, "os": os, "time": time}
    answer = eval(listeners[params["event"]], {**names, "json": json, "id": message.get("id")})
    if "id" in message:
        send(id=message["id"], result=answer)


hello = json.loads(sys.stdin.readline())
listeners = hello["params"]["config"]
send(id=hello["id"], result={"listeners": [{"event": event} for event in listeners]})
while line := sys.stdin.readline():
    handle(json.loads(line))
