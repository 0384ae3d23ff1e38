"""Recorded sessions, replayed through llm-replay with the real tools. docs/models.md tells how to record one."""

import json
import os
import re
import shutil

import pytest

from harness import ROOT, bash, read_records, refusal
from model import Reply

SNAPSHOTS = ROOT / "tests/e2e/snapshots"
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def normalised(records):
    """Without what differs from run to run, or with each change to a prompt. It is still a log that can be replayed."""
    header, *events = records
    events = [event for event in events if event["type"] != "tool/output"]  # Only slow commands have these.
    seqs = {}
    for event in events:
        data = event["data"]
        if "seq0" in event:
            first = event["seq0"]
            event.update(seq0=len(seqs), time0=0)
            data["dt"] = [0] * len(data["dt"])
            seqs |= {first + k: len(seqs) + k for k in range(len(data["dt"]) + 1)}
            continue
        event.update(seq=seqs.setdefault(event["seq"], len(seqs)), time=0)
        if "sourceEventSeqs" in event:
            event["sourceEventSeqs"] = [seqs[seq] for seq in event["sourceEventSeqs"]]
        if event["type"] == "request/header":
            data["header"] = {"config": data["header"]["config"]}
        for key in ("meta", "version"):
            data.pop(key, None)
    text = as_lines([header | {"createdAt": 0}, *events]).replace(header["cwd"], "/workspace")
    text = re.sub(r"(the tools are: )[\w, ]+", r"\1...", text)
    ids = {}
    return UUID.sub(lambda found: ids.setdefault(found[0], f"id-{len(ids)}"), text)


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def replay_from(dsh, **config):
    dsh.patches = dsh.patches[:1]
    dsh.patch({"insert": [{"id": "replay", "name": "llm-replay", "config": config}]})
    dsh.env.pop("DEEPSEEK_API_KEY", None)


@pytest.mark.parametrize("name", sorted(path.name for path in SNAPSHOTS.iterdir()))
def test_a_recorded_session_gives_the_same_log_and_workspace(dsh, name):
    folder = SNAPSHOTS / name
    shutil.copytree(folder / "before", dsh.work, dirs_exist_ok=True)
    header, *events = read_records(folder / "session.jsonl")
    tasks = [event["data"]["inserted"][0] for event in events if event["data"].get("inserted")]
    for turn, task in enumerate((task for task in tasks if task["source"]["kind"] == "user"), start=1):
        recording = dsh.folder / "turn.jsonl"
        recording.write_text(as_lines([header, *(event for event in events if event["data"].get("turn") == turn)]))
        replay_from(dsh, file=str(recording))
        # A timer must not cut a run of chunks in two.
        dsh.patch({"id": "session-persistence-jsonl", "merge": {"writeBatchMaxDelayMs": 600000}})
        dsh.run(*dsh.task_args(*["--continue"] * (turn > 1), task["content"][0]["text"]))

    log = normalised(read_records(dsh.log_path()))
    if os.environ.get("DSH_SNAPSHOT") == "refresh":
        (folder / "session.jsonl").write_text(log)
        shutil.rmtree(folder / "after", ignore_errors=True)
        shutil.copytree(dsh.work, folder / "after")
    assert log.splitlines() == (folder / "session.jsonl").read_text().splitlines()
    assert contents(dsh.work) == contents(folder / "after")
    assert not dsh.requests


def test_a_stored_log_replays_as_it_is(dsh):
    dsh.script(refusal(500), Reply(["a", "b", "c"], bash("echo once >> ran").calls, reasoning=["Hm."]))
    recorded = dsh.task("Go.").session
    replay_from(dsh)
    dsh.env["DSH_SNAPSHOT_FILE"] = str(dsh.log_path())
    replayed = dsh.task("Go.")
    assert replayed.out == "done\n" and "retry 1" in replayed.err and len(dsh.requests) == 3
    assert (dsh.work / "ran").read_text() == "once\nonce\n"
    first, second = (
        [event["data"]["message"]["content"] for event in dsh.events("assistant/message", id)]
        for id in (recorded, replayed.session)
    )
    assert first == second


def test_a_script_that_runs_out_says_so(dsh):
    replay_from(dsh, replies=[[{"type": "tool-call", "id": "one", "name": "glob", "arguments": '{"pattern": "*"}'}]])
    assert "REPLAY_EXHAUSTED" in dsh.task("Go.", expect=1).err


@pytest.mark.parametrize("content, words", [(None, "notes.txt"), ("notes\n", "is not a session log")])
def test_a_file_that_is_no_recording_is_named(dsh, content, words):
    path = dsh.folder / "notes.txt"
    if content:
        path.write_text(content)
    replay_from(dsh, file=str(path))
    assert words in dsh.task("Go.", expect=1).err
