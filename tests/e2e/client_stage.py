"""What the tests of both clients share: a model that acts on the prompt, and the READMEs' examples."""

import json
import re
import subprocess
from pathlib import Path

from harness import BINARY, ROOT, bash, call, chat_chunk, refusal, say
from model import Raw, Reply

MANY = 30_000


def obedient(request):
    """Does what the last prompt says, and then repeats the tool's result."""
    messages = request.json["messages"]
    if messages[-1]["role"] == "tool":
        is_order = "What do we order?" in json.dumps(messages)
        content = messages[-1]["content"]
        return say(json.dumps({"item": "bolt", "count": 20 - int(content)}) if is_order else f"Got {content}")
    answered = max((n for n, message in enumerate(messages) if message["role"] == "assistant"), default=0)
    said = "\n".join(str(message["content"]) for message in messages[answered + 1 :])
    if found := re.search(r"^CALL (\w+) (.*)", said, re.M):
        return call(found[1], **json.loads(found[2]))
    outside = {"sandbox_permissions": "danger-full-access", "justification": "It is there."}
    replies = {
        "HANG": Raw([chat_chunk({"content": "Well"})], then="hang"),
        "REFUSE": refusal(401),
        "CUT": Reply(["Half"], finish="length"),
        "MANY": Reply([f"{n} " for n in range(MANY * ("MANY" in said))]),
        "Fix the failing test.": bash("echo fixed | tee proof"),
        "What do we order?": call("stock", item="bolt"),
        "Install the linter": bash("touch ~/linter; echo installed", **outside),
    }
    return next((reply for words, reply in replies.items() if words in said), Reply(["Hé\u2028", "llo"]))


def examples(client, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / f"sdk/{client}/README.md").read_text(), re.M | re.S)


def run_program(dsh, *command, **env):
    """Its input stays open, as a terminal's does, and says yes to a question."""
    dsh.model.script = obedient
    env = {name: value for name, value in {**dsh.env, "DSH_BINARY": str(BINARY), **env}.items() if value}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(command, cwd=dsh.work, env=env, **pipes)
    dsh.processes.append(process)
    printed = b""
    while chunk := process.stdout.read1():
        printed += chunk
        if printed.endswith(b"? "):
            process.stdin.write(b"y\n")
            process.stdin.flush()
    run = dsh.finish(process)
    assert run.code == 0, run.err
    return printed.decode()


def impostor(dsh):
    """It refuses `initialize` with no stable code, as DeepSeek Harness does."""
    path = dsh.work / "impostor"
    path.write_text("""#!/bin/sh\nread -r _; echo '{"id":1,"error":{"code":-32603,"message":"No."}}'; read -r _\n""")
    path.chmod(0o755)
    return path


def runtimes(dsh):
    """The live processes that have this test's home."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"DSH_HOME={dsh.home}\0".encode() in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            pass
    return sorted(found)
