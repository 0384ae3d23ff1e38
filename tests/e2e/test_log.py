"""The session log on disk: its format, its cache, and what happens when it is damaged or cannot grow."""

import hashlib
import json
import os
import re
import shutil
import subprocess

import pytest
import zstandard

from harness import ROOT, bash, check_log, check_prefixes, fragment, read_records, say, stream, unpacked, wait_for
from model import Reply
from providers import stand_ins
from stores import listed

FIXTURE = ROOT / "tests/e2e/fixtures/format-1/session.jsonl.zstd"


def store(dsh, **config):
    dsh.patch({"id": "session-persistence-jsonl", "merge": config})


@pytest.fixture(params=["zstd", "none"])
def each_kind(dsh, request):
    store(dsh, compression=request.param)


def encoded(path, *records):
    lines = "".join(json.dumps(record) + "\n" for record in records).encode()
    return zstandard.ZstdCompressor(write_checksum=True).compress(lines) if path.suffix == ".zstd" else lines


def rewrite_header(path, **changes):
    header, *events = read_records(path)
    header = {key: value for key, value in (header | changes).items() if value is not None}
    path.write_bytes(encoded(path, header) + encoded(path, *events))


def texts(request):
    return [message["content"] for message in request["messages"][1:]]


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_layout_header_and_order(dsh, each_kind):
    dsh.work = dsh.work / "a b😀"
    dsh.work.mkdir()
    dsh.script(bash("true"))
    run = dsh.task("Go.", umask=0)
    path = dsh.log_path()
    assert path.parent.name == run.session and path.parents[1].name.endswith("-work-a~0020b~D83D~DE00--")
    for entry in (dsh.home / "sessions").rglob("*"):
        assert entry.stat().st_mode & 0o777 == (0o700 if entry.is_dir() else 0o600)

    header, *events = read_records(path)
    assert isinstance(header.pop("createdAt"), int)
    assert header == dict(
        type="session", format="dsh-cpp", version=2, id=run.session, cwd=str(dsh.work), delegationDepth=0
    )
    check_log(events)
    core = re.compile(r"turn|step|user|request|agent|assistant/message|tool/call|tool/result")
    assert [event["type"] for event in events if core.match(event["type"])] == (
        "agent/inbox/spliced turn/start agent/inbox/spliced step/start user/message request/header request/context "
        "assistant/message tool/call tool/result step/end step/start assistant/message step/end turn/end"
    ).split()
    surface = {event["type"] for event in events if "surfaceOp" in event}
    assert surface == {"user/message", "assistant/message", "tool/result"}
    assert dsh.events("tool/result")[0]["sourceEventSeqs"] == [dsh.events("tool/call")[0]["seq"]]


def test_the_first_frame_is_the_header_alone(dsh):
    dsh.task("Go.")
    data = dsh.log_path().read_bytes()
    assert json.loads(zstandard.ZstdDecompressor().decompressobj().decompress(data))["type"] == "session"
    assert zstandard.get_frame_parameters(data).has_checksum


@pytest.mark.parametrize("pack", [True, False])
def test_deltas_are_packed_and_lose_nothing(dsh, pack):
    store(dsh, packChunks=pack, writeBatchMaxDelayMs=60000)
    words = ["one ", '"two" ', "日本\n", "four"]
    arguments = ['{"command": ', '"true", ', '"description": "Test"}']
    dsh.script(
        stream(
            *({"reasoning_content": word} for word in words),
            *({"content": word} for word in words),
            *(fragment("bash", piece, index=0, id="one") for piece in arguments),
        )
    )
    printed = [json.loads(line) for line in dsh.task("--json", "Go.").out.splitlines()]
    assert list(unpacked(dsh.events())) == list(unpacked(printed))
    rows = {row["type"]: row for row in dsh.events() if "seq0" in row}
    assert {kind: row["data"].get("texts") or row["data"]["args"] for kind, row in rows.items()} == (
        {"reasoning-chunks": words, "text-chunks": words, "tool-call-chunks": arguments} if pack else {}
    )

    store(dsh, packChunks=False)
    copy = dsh.task("--fork", dsh.log_path().parent.name, "Again.").session
    assert dsh.events(session=copy)[: len(printed)] == printed


def test_a_long_reply_spans_frames(dsh):
    words = [f"word{n} " for n in range(30000)]
    dsh.use(Reply(words))
    rows = dsh.events("text-chunks")
    assert len(rows) > 1
    check_log(dsh.events())
    (dsh.log_path().parent / "projections.zstd").unlink()
    dsh.task("--continue", "Again.")
    assert texts(dsh.requests[-1])[1] == "".join(words)


def test_compressed_and_plain_logs_live_side_by_side(dsh):
    compressed = dsh.task("First.").session
    store(dsh, compression="none")
    plain = dsh.task("Second.").session
    dsh.task("--resume", compressed, "Again.")
    store(dsh, compression="zstd")
    dsh.task("--resume", plain, "Again.")
    assert [dsh.log_path(id).name for id in (compressed, plain)] == ["session.jsonl.zstd", "session.jsonl"]
    assert [texts(request) for request in dsh.requests[2:]] == [[t, "done", "Again."] for t in ("First.", "Second.")]


def test_a_plain_log_saved_by_an_editor_reads_like_a_clean_one(dsh):
    store(dsh, compression="none")
    dsh.task("Go.")
    path = dsh.log_path()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n\r\n"))
    for _ in range(2):
        assert "damaged" not in dsh.task("--continue", "Again.").err
    check_prefixes(dsh.model.requests)


DAMAGE = {
    "torn": lambda tail: tail[:40],
    "zeros": lambda tail: bytes(len(tail)),
    "overwritten": lambda tail: tail[:20] + b"\0\xff\0\xff" + tail[24:],
    "garbage first": lambda tail: b"garbage\n" + tail,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_valid_part_of_a_damaged_log_opens_and_the_rest_is_kept(dsh, each_kind, damage):
    other = dsh.task("Other.").session
    session = dsh.task("First.").session
    path = dsh.log_path(session)
    valid = path.read_bytes()
    dsh.task("--resume", session, "Second.")
    damaged = DAMAGE[damage](path.read_bytes()[len(valid) :])
    path.write_bytes(valid + damaged)

    shown = dsh.run("sessions", "show", session)
    assert shown.code == 0 and "First." in shown.out and "damaged" in shown.err
    assert path.read_bytes() == valid + damaged

    run = dsh.task("--resume", session, "Third.")
    (aside,) = path.parent.glob("*.damaged-*")
    assert aside.read_bytes() == damaged and str(aside) in run.err
    assert texts(dsh.requests[-1]) == ["First.", "done", "Third."]
    check_log(dsh.events(session=session))
    for id in (session, other):
        assert "damaged" not in dsh.task("--resume", id, "Fourth.").err


def test_events_out_of_sequence_are_damage(dsh, each_kind):
    dsh.task("Go.")
    path = dsh.log_path()
    stray = encoded(path, {"type": "turn/start", "seq": 999, "time": 1, "data": {"turn": 2}})
    path.write_bytes(path.read_bytes() + stray)
    assert "is missing" in dsh.task("--continue", "Again.").err
    assert [aside.read_bytes() for aside in path.parent.glob("*.damaged-*")] == [stray]


def test_a_log_that_ends_after_any_event_can_go_on(dsh):
    store(dsh, compression="none")
    dsh.use(Reply(["Two calls."], bash("echo a >> ran").calls + bash("echo b >> ran").calls))
    path = dsh.log_path()
    lines = path.read_bytes().splitlines(keepends=True)
    codes = set()
    for count in range(1, len(lines)):
        path.write_bytes(b"".join(lines[:count]))
        dsh.task("--continue", "Again.")
        check_log(dsh.events())
        codes |= {result.code for result in dsh.results()}
    assert codes == {None, "TOOL_NOT_STARTED", "TOOL_OUTCOME_UNKNOWN"}
    assert (dsh.work / "ran").read_text() == "a\nb\n"


@pytest.mark.parametrize("ignorable", [False, True])
def test_an_unknown_event_is_kept_and_has_no_effect(dsh, each_kind, ignorable):
    session = dsh.task("Go.").session
    path = dsh.log_path()
    event = {"type": "future/thing", "seq": dsh.events()[-1]["seq"] + 1, "time": 1, "data": {"a": [1]}}
    event |= {"ignorable": True} if ignorable else {}
    path.write_bytes(path.read_bytes() + encoded(path, event))
    for option in ("--fork", "--resume"):
        run = dsh.task(option, session, "Again.")
        assert ("future/thing" in run.err) != ignorable and "damaged" not in run.err
        assert dsh.events("future/thing", run.session) == [event]
        assert texts(dsh.requests[-1]) == ["Go.", "done", "Again."]


@pytest.mark.parametrize(
    "changes, words",
    [({"version": 3}, "format version 3"), ({"format": None, "version": 0}, "another program wrote it")],
    ids=["newer", "upstream"],
)
def test_a_log_of_another_format_is_refused_and_never_changed(dsh, each_kind, changes, words):
    session = dsh.task("Go.").session
    path = dsh.log_path()
    rewrite_header(path, **changes)
    path.write_bytes(path.read_bytes() + b"torn")
    before = files_under(path.parent)
    tasks = [dsh.task_args(*words, "Again.") for words in (["--resume", session], ["--fork", session], ["--continue"])]
    for args in (*tasks, *(["sessions", action, session] for action in ("show", "export", "delete"))):
        run = dsh.run(*args)
        assert run.code == 1 and "UNSUPPORTED_FORMAT" in run.err and words in run.err
    dsh.task("New.")
    listed = dsh.run("sessions")
    assert listed.code == 0 and words in listed.out and "New." in listed.out
    assert files_under(path.parent) == before


def test_a_log_with_a_damaged_header_is_named_and_left_alone(dsh, each_kind):
    session = dsh.task("Go.").session
    path = dsh.log_path()
    damaged = b"\0" * 8 + path.read_bytes()[8:]
    path.write_bytes(damaged)
    assert f"DAMAGED: {path}" in dsh.task("--resume", session, "Again.", expect=1).err
    assert path.read_bytes() == damaged
    assert dsh.run("sessions", "delete", session).code == 0


def resume_fixture(dsh, fixture):
    """A fixture is never written again: later releases must go on reading it."""
    header, *events = read_records(fixture)
    path = dsh.home / "sessions/--tmp--" / header["id"] / fixture.name
    path.parent.mkdir(parents=True)
    shutil.copy(fixture, path)
    exported = dsh.run("sessions", "export", header["id"])
    assert exported.err == "" and [json.loads(line) for line in exported.out.splitlines()] == [header, *events]

    run = dsh.task("--resume", header["id"], "Again.")
    assert "damaged" not in run.err and "unknown" not in run.err
    assert path.read_bytes().startswith(fixture.read_bytes())
    check_log(dsh.events())


def test_a_log_of_format_1_opens_whole(dsh):
    resume_fixture(dsh, FIXTURE)
    assert dsh.requests[0]["messages"][1:] == json.loads(FIXTURE.with_name("messages.json").read_text())


def test_a_log_of_format_2_opens_whole(dsh):
    """A compacted fork with images, two models' signed reasoning, and the events of plugins."""
    folder = ROOT / "tests/e2e/fixtures/format-2"
    digest = hashlib.sha256((folder / "image.png").read_bytes()).hexdigest()
    objects = dsh.home / "attachments/v1/objects" / digest[:2]
    objects.mkdir(parents=True)
    shutil.copy(folder / "image.png", objects / digest)
    with stand_ins(dsh) as routes:
        resume_fixture(dsh, folder / "session.jsonl.zstd")
    request, history = routes["openai"].requests[0].json, json.loads((folder / "input.json").read_text())
    assert request["input"][: len(history)] == history and request["reasoning"]["effort"] == "high"
    assert [row["title"] for row in listed(dsh)] == ["A fixture"]
    assert "Finish." in dsh.task("--resume", listed(dsh)[0]["id"], "/goal").out


def test_the_cache_spares_a_resume_from_reading_the_log(dsh):
    dsh.patch({"id": "request-invariant", "merge": {"full": False}})
    dsh.task("-", stdin=os.urandom(200000).hex().encode())
    path, trace = dsh.log_path(), dsh.folder / "trace"
    dsh.task("--continue", "Again.", **traced(dsh, trace, "-P", path, "-e", "read,pread64"))
    assert 0 < sum(map(int, re.findall(r"= (\d+)$", trace.read_text(), re.M))) < 100000 < path.stat().st_size


@pytest.mark.parametrize("fault", ["deleted", "stale", "corrupt", "cut", "empty", "folder", "other session's"])
def test_the_cache_never_changes_a_request(dsh, fault):
    foreign = (dsh.log_path(dsh.task("Other.").session).parent / "projections.zstd").read_bytes()
    dsh.script(Reply(["Looking."], bash("echo é").calls, reasoning=["Hm."]))
    session = dsh.task("First.").session
    cache = dsh.log_path(session).parent / "projections.zstd"
    stale = cache.read_bytes()
    dsh.task("--resume", session, "Second.")
    dsh.task("--fork", session, "Third.")

    good = cache.read_bytes()
    cache.unlink()
    bad = {
        "stale": stale,
        "corrupt": good[:-30] + bytes(30),
        "cut": good[:-9],
        "empty": b"",
        "other session's": foreign,
    }
    if fault in bad:
        cache.write_bytes(bad[fault])
    elif fault == "folder":
        cache.mkdir()
    assert dsh.task("--resume", session, "Third.").err == f"session: {session}\n"
    assert dsh.model.requests[-1].body == dsh.model.requests[-2].body
    assert cache.is_file()


def test_an_edit_to_the_log_outdates_the_cache(dsh):
    store(dsh, compression="none")
    dsh.task("Secret.")
    path = dsh.log_path()
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"Secret.", b"Masked."))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    dsh.task("--continue", "Again.")
    assert texts(dsh.requests[-1])[0] == "Masked."


def traced(dsh, trace, *options):
    """LeakSanitizer cannot run under a tracer."""
    env = dsh.env | {"ASAN_OPTIONS": dsh.env["ASAN_OPTIONS"] + ":detect_leaks=0"}
    return {"prefix": ["strace", "-f", "-o", trace, *options], "env": env}


def test_a_call_is_synced_before_it_runs(dsh):
    store(dsh, compression="none")
    trace = dsh.folder / "trace"
    dsh.script(*(bash(f"echo effect-{n}") for n in range(3)))
    dsh.task("Go.", **traced(dsh, trace, "-y", "-s", "100000", "-e", "write,pwrite64,fsync,fdatasync,execve"))
    written, synced, started, folders = set(), set(), [], set()
    for line in trace.read_text().splitlines():
        if "session.jsonl>" in line and "write" in line[:20]:
            written |= set(re.findall(r"tool/call.*?(effect-\d)", line))
        elif re.search(r"sync\(\d+<.*session\.jsonl>", line):
            synced |= written
        elif folder := re.search(r"sync\(\d+<(.*?)>", line):
            folders.add(folder[1])
        elif effect := re.search(r"execve\(.*(effect-\d)", line):
            assert effect[1] in synced and folders >= set(map(str, dsh.log_path().parents[:3]))
            started.append(effect[1])
    assert sorted(set(started)) == ["effect-0", "effect-1", "effect-2"]


def test_a_failed_sync_stops_the_call(dsh):
    dsh.script(bash("touch ran"))
    failing = traced(dsh, os.devnull, "-e", "inject=fsync,fdatasync:error=EIO")
    assert "the session log cannot be written" in dsh.task("Go.", expect=1, **failing).err
    assert not (dsh.work / "ran").exists()
    dsh.task("--continue", "Again.")
    check_log(dsh.events())


def test_a_second_process_is_told_of_a_live_session_and_can_fork(dsh):
    dsh.script(bash("touch started; until [ -e release ]; do sleep 0.01; done"), say("fork"), say("first"))
    first = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    session = dsh.log_path().parent.name
    before = dsh.log_path().read_bytes()

    for args in (dsh.task_args("--resume", session, "Me too."), dsh.task_args("--continue", "Me too.")):
        run = dsh.run(*args)
        assert run.code == 1 and "SESSION_LOCKED" in run.err and f"--fork {session}" in run.err
    assert "SESSION_LOCKED" in dsh.run("sessions", "delete", session).err
    assert "Go." in dsh.run("sessions", "show", session).out
    fork = dsh.task("--fork", session, "Me too.")
    assert fork.out == "fork\n" and [result.code for result in dsh.results(fork.session)] == ["TOOL_OUTCOME_UNKNOWN"]
    assert dsh.log_path(session).read_bytes() == before

    (dsh.work / "release").touch()
    assert dsh.finish(first).out == "first\n"
    assert [result.code for result in dsh.results(session)] == [None]


def test_a_fork_copies_its_parent_and_leaves_it_alone(dsh):
    parent = dsh.task("One.").session
    dsh.task("--continue", "Two.")
    before, events = files_under(dsh.log_path().parent), dsh.events()
    fork = dsh.task("--fork", parent, "Three.").session
    header, *copied = read_records(dsh.log_path(fork))
    assert header["parentSession"] == parent and header["seedLength"] == events[-1]["seq"] + 1
    assert copied[: len(events)] == events and copied[len(events)]["type"] == "session/end-seed"
    assert files_under(dsh.log_path(parent).parent) == before
    check_log(copied)


def big_call(number):
    return bash(f"echo {number} >> ran # {os.urandom(8000).hex()}")


def check_stopped_in_time(dsh, run):
    assert run.code == 1 and "DISK_FULL: the session log cannot be written" in run.err
    ran = (dsh.work / "ran").read_text().split()
    assert 0 < len(ran) < 20
    assert [re.search(r"echo (\d+)", event["data"]["arguments"])[1] for event in dsh.events("tool/call")] == ran
    dsh.script()
    assert "damaged" not in dsh.task("--continue", "Again.").err
    assert (dsh.work / "ran").read_text().split() == ran
    check_log(dsh.events())


def test_a_log_that_cannot_grow_stops_the_turn_before_any_unlogged_effect(dsh, each_kind):
    dsh.script(*map(big_call, range(20)))
    check_stopped_in_time(dsh, dsh.run(*dsh.task_args("Go."), prefix=["prlimit", "--fsize=150000"]))


def test_a_full_disk_stops_the_turn_before_any_unlogged_effect(dsh):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs user namespaces")
    small = dsh.folder / "small"
    small.mkdir()
    dsh.home.mkdir()
    script = 'mount -t tmpfs -o size=96k none "$0" && "$@"; code=$?; cp -r "$0" "$DSH_HOME/sessions"; exit $code'
    store(dsh, root=str(small))
    dsh.script(*map(big_call, range(20)))
    run = dsh.run(*dsh.task_args("Go."), prefix=["unshare", "-rm", "sh", "-c", script, small])
    store(dsh, root="sessions")
    check_stopped_in_time(dsh, run)


def test_with_no_room_for_the_first_event_the_model_is_not_asked(dsh):
    run = dsh.task("Go.", expect=1, prefix=["prlimit", "--fsize=100"])
    assert "DISK_FULL" in run.err and not dsh.requests
    assert dsh.run("sessions").out == ""
