"""For tests of stored sessions, on either provider."""

import json


def use_store(dsh, kind, **config):
    """Through the home's own patch, so that `dsh sessions` sees the same store as tasks do."""
    rows = [{"id": f"session-persistence-{name}", "disabled": name != kind} for name in ("jsonl", "sqlite")]
    dsh.write_home("cordis.patch.yml", json.dumps([*rows, {"id": f"session-persistence-{kind}", "merge": config}]))


def command(dsh, *args, **options):
    run = dsh.run(*args, **options)
    assert run.code == 0, run.err
    return run


def json_lines(dsh, *args, **options):
    return [json.loads(line) for line in command(dsh, *args, **options).out.splitlines()]


def exported(dsh, session, kind=None):
    return [record for record in json_lines(dsh, "sessions", "export", session)[1:] if kind in (None, record["type"])]


def listed(dsh, *args):
    return json_lines(dsh, "sessions", "list", "--json", *args)


def found(dsh, *words):
    return [hit["id"] for hit in json_lines(dsh, "sessions", "search", "--json", "--", *words)]


def prompts(request):
    """What the user and the model said."""
    return [message["content"] for message in request["messages"][1:] if message["role"] != "tool"]


def files_with(folder, needle):
    return [path for path in folder.rglob("*") if path.is_file() and needle in path.read_bytes()]


def append_events(path, *events):
    """Adds (type, data, further keys) to a plain log, as another plugin would have. Returns the first seq."""
    last = json.loads(path.read_text().splitlines()[-1])
    with path.open("a") as log:
        for seq, (kind, data, keys) in enumerate(events, start=last["seq"] + 1):
            log.write(json.dumps({"type": kind, "seq": seq, "time": last["time"], "data": data, **keys}) + "\n")
    return last["seq"] + 1


def shadow_history(path, summary, usage=None):
    """Replaces the whole history of a plain log, in the shape that compaction does."""
    seqs = [event["seq"] for event in map(json.loads, path.read_text().splitlines()) if "surfaceOp" in event]
    content = [{"type": "text", "text": summary}]
    account = {"summary": content, "provider": "other", "model": "small", "usage": usage}
    message = {"id": "summary", "role": "user", "content": content, "source": {"kind": "plugin", "plugin": "compact"}}
    append_events(
        path,
        ("compaction/summary", account, {"ignorable": True}),
        ("user/message", message, {"surfaceOp": {"op": "replace", "start": seqs[0], "end": seqs[-1]}}),
    )
