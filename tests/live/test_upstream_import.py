"""`dsh import` on files that DeepSeek Harness really wrote. Run by scripts/check-import."""

import json
import os
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from harness import bash, call, check_log, check_strict, read_records, say
from model import Model, Reply
from stores import command, exported, found, listed

FORMATS = {"0.1.2rc1": 0, "0.1.5rc1": 3, "0.2.1rc2": 4}


def runtime(version):
    (path,) = Path(os.environ["UPSTREAM_RELEASES"], version).glob("*/runtime/*-linux-x64")
    return path


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    size, pixels = struct.pack(">IIBBBBB", 8, 8, 8, 2, 0, 0, 0), zlib.compress((b"\0" + b"\xff\0\0" * 8) * 8)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


@pytest.fixture
def model():
    with Model(lambda _: say("done")) as server:
        yield server


@pytest.fixture
def server_url(model):
    return model.url


@pytest.fixture
def theirs(dsh, model):
    dsh.model = model
    home = dsh.user_home / ".dsh"
    home.mkdir()
    (home / ".credentials.yaml").write_text("version: 1\nrefs:\n  DEEPSEEK_API_KEY: sk-theirs\n")
    (home / ".credentials.yaml").chmod(0o600)
    del dsh.env["DEEPSEEK_API_KEY"]
    return home


def their_env(dsh, home):
    return {
        **{name: dsh.env[name] for name in ("PATH", "HOME", "DEEPSEEK_BASE_URL")},
        "DEEPSEEK_SEARCH_BASE_URL": dsh.model.url,
        "DEEPSEEK_API_KEY": "sk-theirs",  # The headless profile of 0.2 reads no credentials file.
        "DSH_HOME": str(home),
        "DSH_TELEMETRY_DISABLED": "1",
        "DSH_PERMISSION_MODE": "danger-full-access",
    }


def run_headless(dsh, version, home, *rows):
    # Some bundles lack a package that the title's row needs.
    (home / "cordis.patch.yml").write_text(json.dumps([{"id": "session-title-llm", "disabled": True}, *rows]))
    args = [runtime(version), "--profile", "headless", "Count the walruses."]
    subprocess.run(args, env=their_env(dsh, home), cwd=dsh.work, stdin=subprocess.DEVNULL, timeout=120, check=True)


def import_and_resume(dsh, home, format):
    """Returns the session, upstream's last request and our first."""
    logs = [read_records(path) for path in home.glob("sessions/*/*/session*.jsonl.zstd")]
    assert {log[0]["version"] for log in logs} == {format}
    (session,) = (log[0]["id"] for log in logs if not log[0].get("parentSession"))
    their_last = dsh.requests[-1]
    dsh.model.requests.clear()
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    assert command(dsh, "import").err == "" and f"{len(logs)} already here" in command(dsh, "import").out
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before
    assert len(listed(dsh)) == len(logs) and session in found(dsh, "walruses", "世界")

    dsh.script()
    err = dsh.task("--resume", session, "Again.").err
    assert err.startswith(f"session: {session}\n") and "dsh: " not in err
    # Upstream ran unconfined, which must not carry over.
    assert "sandbox mode is workspace-write" in json.dumps(dsh.requests[0])
    assert dsh.model.requests[0].headers["authorization"] == "Bearer sk-theirs"
    return session, json.dumps(their_last), json.dumps(dsh.requests[0])


@pytest.mark.parametrize("version", FORMATS)
def test_a_session_with_an_image_and_a_fork(dsh, theirs, version):
    model = "deepseek-v4-flash-vision-exp" if version == "0.1.2rc1" else "deepseek-flash"
    settings = {"agent-default-model": {"provider": "deepseek-official", "model": model}}
    (theirs / "settings.yaml").write_text(json.dumps(settings))
    (dsh.work / "red.png").write_bytes(png())
    dsh.script(
        Reply(["Look", "ing ", "now."], bash("echo 你好世界").calls),
        Reply(calls=call("read_image", file_path="red.png").calls + call("read", file_path="absent").calls),
        call("subagent_fork", description="Help", prompt="Help me.", run_in_background=False),
    )
    run_headless(dsh, version, theirs)
    session, _, ours = import_and_resume(dsh, theirs, FORMATS[version])
    check_log(exported(dsh, session))
    assert "Looking now." in ours and len(listed(dsh)) == 2
    objects = [[p.name for p in home.glob("attachments/v1/objects/*/*")] for home in (theirs, dsh.home)]
    assert objects[0] == objects[1] != [] and model in (dsh.home / "settings.yaml").read_text()


@pytest.mark.parametrize("version", FORMATS)
def test_a_compacted_session_resumes_with_the_history_that_upstream_had(dsh, theirs, version):
    steps = [bash(f"echo 世界 mark-{n}; seq {6000 if n == 5 else 1500}") for n in range(6)]

    def answer(request):
        asks_for_summary = "compact" in json.dumps(request.json["messages"][-1]).lower()
        return say("The summary.") if asks_for_summary else steps.pop(0) if steps else say("done")

    dsh.model.script = dsh.model.aside = answer
    run_headless(
        dsh, version, theirs, {"id": "compaction-basic", "config": {"thresholdRatio": 0.01, "retainTokens": 2000}}
    )
    session, their_last, ours = import_and_resume(dsh, theirs, FORMATS[version])
    assert exported(dsh, session, "compaction/summary") and "The summary." in ours
    marks = [[n for n in range(6) if f"mark-{n}" in request] for request in (their_last, ours)]
    assert marks[0] == marks[1] and 0 not in marks[1]
    check_strict(dsh.requests[0]["messages"])


def test_a_session_of_the_first_release(dsh, theirs):
    """Its bundle has only the SDK's server."""
    dsh.script(Reply(["Look", "ing ", "now."], bash("echo 你好世界").calls))
    env = their_env(dsh, theirs) | {"DSH_SESSION_ROOT": str(theirs / "sessions")}
    args = [runtime("0.1.1rc1"), runtime("0.1.1rc1").with_name("cordis.yml")]
    with subprocess.Popen(args, env=env, cwd=dsh.work, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def ask(method, until, **params):
            server.stdin.write(
                json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).encode()
            )
            server.stdin.write(b"\n")
            server.stdin.flush()
            assert any(until in line for line in server.stdout)

        ask("initialize", b"serverInfo", cwd=str(dsh.work), provider="deepseek-official", model="deepseek-v4-flash")
        ask(
            "session/prompt",
            b'"turn/end"',
            sessionId="a/b",
            contentBlocks=[{"type": "text", "text": "Count walruses."}],
        )
        ask("shutdown", b'"shutdown"')
    session, _, ours = import_and_resume(dsh, theirs, 0)
    check_log(exported(dsh, session))
    assert session == "a/b" and "Looking now." in ours
