"""`dsh import`"""

import json

import pytest

from harness import check_log
from stores import command, exported, found, json_lines, listed, prompts, use_store
from upstream_logs import DIGEST, IMAGE, START, UpstreamLog


@pytest.fixture
def theirs(dsh):
    (dsh.user_home / ".dsh").mkdir()
    return dsh.user_home / ".dsh"


def state_of(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.parametrize("version", range(5))
def test_an_imported_session_lists_searches_exports_replays_and_resumes(dsh, theirs, version):
    log = UpstreamLog(version, "their id", dsh.work).turn("Walrus.").turn("Narwhal.").summarise_last_turn("In short.")
    log.add("session/title", {"title": "Their title", "messageSeqs": [], "source": {"kind": "fallback"}})
    log.save(theirs, compressed=version != 1)
    before = state_of(theirs)
    assert "Sessions: 1 imported" in command(dsh, "import").out
    (row,) = listed(dsh)
    assert (row["id"], row["title"], row["turns"]) == ("their id", "Their title", 2)
    assert row["updatedAt"] == START + len(log.events) - 1
    assert found(dsh, "narwhal", "你好") == ["their id"]
    check_log(exported(dsh, "their id"))
    assert json_lines(dsh, "sessions", "stats", "--json")[0]["total"]["outputTokens"] == 8
    assert len(dsh.run("replay", "--json", "their id").out.splitlines()) == 2

    assert dsh.task("--resume", "their id", "Again.").err == "session: their id\n"
    assert prompts(dsh.requests[0])[:4] == ["Walrus.", "", "Greeted.", "In short."]
    assert "0 imported, 0 brought up to date, 1 already here" in command(dsh, "import").out
    assert listed(dsh)[0]["turns"] == 3 and state_of(theirs) == before


def test_the_latest_generation_is_taken_with_its_attachments_and_seed(dsh, theirs):
    UpstreamLog(0, "one", dsh.work).turn("Old.").save(theirs)
    log = UpstreamLog(4, "one", dsh.work).turn("New.", image=True)
    log.events[-1]["data"]["reason"] = {"kind": "forked"}
    seed = log.add("session/end-seed", {"inherited": True})
    log.save(theirs)
    name = f"attachments/v1/objects/{DIGEST[:2]}/{DIGEST}"
    (theirs / name).parent.mkdir(parents=True)
    (theirs / name).write_bytes(b"damaged")
    assert "is damaged" in dsh.run("import").err and not (dsh.home / name).exists()
    (theirs / name).write_bytes(IMAGE)
    assert "Attachments: 1 imported" in command(dsh, "import").out and (dsh.home / name).read_bytes() == IMAGE
    assert json_lines(dsh, "sessions", "export", "one")[0]["seedLength"] == seed
    assert found(dsh, "new", "report.pdf") == ["one"]


def test_a_subagent_becomes_a_session_of_its_own(dsh, theirs):
    UpstreamLog(4, "parent", dsh.work).turn("Go.").save(theirs)
    child = UpstreamLog(4, "child", dsh.work).turn("Help.")
    child.header |= {"parentSession": "parent", "origin": "subagent", "delegationDepth": 1}
    child.save(theirs)
    command(dsh, "import")
    command(dsh, "sessions", "delete", "parent")
    assert [row["id"] for row in listed(dsh)] == ["child"]


def test_a_session_that_went_on_there_is_brought_up_to_date_unless_it_did_here_too(dsh, theirs):
    log = UpstreamLog(4, "one", dsh.work).turn("One.")
    log.save(theirs)
    command(dsh, "import")
    log.turn("Two.").save(theirs)
    assert "1 brought up to date" in command(dsh, "import").out
    dsh.task("--resume", "one", "Mine.")
    log.turn("Three.").save(theirs)
    run = dsh.run("import")
    assert run.code == 1 and "gone different ways" in run.err
    assert (found(dsh, "two", "mine"), found(dsh, "three")) == (["one"], [])


def test_logs_that_cannot_be_read_are_named_and_the_rest_come(dsh, theirs):
    UpstreamLog(4, "good", dsh.work).turn("Go.").save(theirs)
    UpstreamLog(5, "future", dsh.work).turn("Go.").save(theirs)
    UpstreamLog(0, "rubbish", dsh.work).save(theirs).write_bytes(b"rubbish")
    torn = UpstreamLog(0, "torn", dsh.work).turn("Go.").save(theirs)
    torn.write_bytes(torn.read_bytes()[:-9])
    run = dsh.run("import")
    assert run.code == 1 and all(words in run.err for words in ("format 5", "not a session log", "up to its damage"))
    assert {row["id"] for row in listed(dsh)} == {"good", "torn"}
    dsh.task("--resume", "torn", "Again.")


def test_settings_come_without_displacing_or_breaking_the_users(dsh, theirs):
    own = "# Mine.\nagent-loop: {maxParallelToolCalls: 2}"
    dsh.write_home("settings.yaml", own)
    sections = {
        "agent-loop": {"maxParallelToolCalls": 5},
        "agent-default-model": {"model": "their-model", "novelKey": "secret"},
        "ui-theme": {"dark": True},
    }
    (theirs / "settings.yaml").write_text("\ufeff" + json.dumps(sections, indent=1).replace("\n", "\r\n"))
    out = command(dsh, "import").out
    assert "Settings: agent-default-model imported" in out and "secret" not in out
    assert all(f"Left out {name}" in out for name in ("agent-loop", "agent-default-model.novelKey", "ui-theme"))
    merged = (dsh.home / "settings.yaml").read_text()
    assert merged.startswith(own) and "Settings: none" in command(dsh, "import").out
    assert (dsh.home / "settings.yaml").read_text() == merged
    dsh.task("Go.")
    assert dsh.requests[0]["model"] == "their-model"


def test_one_route_that_is_not_supported_leaves_the_others(dsh, theirs):
    routes = {"odd": {"api": "novel"}, "gateway": {"baseURL": dsh.model.url}}
    (theirs / "settings.yaml").write_text(json.dumps({"llm-pi-ai": {"providers": routes}}))
    assert "Left out llm-pi-ai.providers.odd:" in command(dsh, "import").out
    assert dsh.task("--model", "gateway/m", "Go.").out == "done\n"


def test_an_address_and_its_key_come_together_or_not_at_all(dsh, theirs):
    gateway = {"baseURL": "https://gateway.example"}
    settings = {"llm-deepseek": gateway, "llm-pi-ai": {"providers": {"openai": gateway, "anthropic": gateway}}}
    (theirs / "settings.yaml").write_text(json.dumps(settings))
    (theirs / ".env").write_text("DEEPSEEK_API_KEY=sk-gate\nOPENAI_API_KEY=sk-gate\nANTHROPIC_API_KEY=sk-gate\n")
    dsh.write_home(".env", "OPENAI_API_KEY=sk-mine\n")
    dsh.write_home("settings.yaml", "llm-deepseek: {maxTokens: 9}\n")
    out = command(dsh, "import").out
    assert "Left out llm-pi-ai.providers.openai: it would send your OPENAI_API_KEY" in out
    assert "Keys: ANTHROPIC_API_KEY imported" in out and "Left out DEEPSEEK_API_KEY: it is meant for a baseURL" in out
    merged = (dsh.home / "settings.yaml").read_text()
    assert "anthropic" in merged and "openai" not in merged


def test_a_key_for_another_address_comes_only_with_that_address(dsh, theirs):
    (theirs / ".env").write_text("OPENAI_BASE_URL=https://gateway.example\nOPENAI_API_KEY=sk-gate\nEXA_API_KEY=e\n")
    out = command(dsh, "import").out
    assert "Keys: EXA_API_KEY imported" in out and "Left out OPENAI_API_KEY: it is meant for the OPENAI_BASE_URL" in out
    dsh.env["OPENAI_BASE_URL"] = "https://gateway.example"
    assert "Keys: OPENAI_API_KEY imported" in command(dsh, "import").out


@pytest.mark.parametrize("levels", range(4))
def test_any_part_of_a_home_comes_with_its_images(dsh, theirs, levels):
    path = UpstreamLog(4, "one", dsh.work).turn("Look.", image=True).save(theirs)
    image = theirs / f"attachments/v1/objects/{DIGEST[:2]}/{DIGEST}"
    image.parent.mkdir(parents=True)
    image.write_bytes(IMAGE)
    out = command(dsh, "import", [path, *path.parents][levels]).out
    assert "Sessions: 1 imported" in out and "Attachments: 1 imported" in out


def test_keys_come_from_a_file_of_the_first_layout(dsh, theirs):
    (theirs / ".credentials.yaml").write_text("EXA_API_KEY: sk-flat\n")
    assert "Keys: EXA_API_KEY imported" in command(dsh, "import").out


def test_a_huge_file_that_is_no_log_is_refused_by_its_start(dsh):
    with (dsh.work / "disk.img").open("wb") as file:
        file.truncate(1 << 30)
    assert "too long for a header" in dsh.run("import", "disk.img").err


def test_a_project_is_not_taken_for_a_home(dsh):
    (dsh.work / ".env").write_text("OPENAI_API_KEY=sk-project\n")
    run = dsh.run("import", ".")
    assert run.code == 1 and "nothing to import" in run.err and not (dsh.home / ".credentials.yaml").exists()


@pytest.mark.parametrize("own", [None, ".env", ".credentials.yaml"])
def test_keys_come_unless_the_user_has_one(dsh, theirs, own):
    del dsh.env["DEEPSEEK_API_KEY"]
    (theirs / ".credentials.yaml").write_text("version: 1\nrefs: {DEEPSEEK_API_KEY: sk-theirs}\n")
    (theirs / ".env").write_text("OTHER_API_KEY=sk-other\nCOLOUR=blue\n")
    if own:
        dsh.write_home(own, "DEEPSEEK_API_KEY=sk-mine" if own == ".env" else "refs: {DEEPSEEK_API_KEY: sk-mine}")
    run = command(dsh, "import")
    assert "OTHER_API_KEY imported" in run.out and "sk-" not in run.out + run.err and "COLOUR" not in run.out
    dsh.task("Go.")
    assert dsh.model.requests[0].headers["authorization"] == f"Bearer sk-{'mine' if own else 'theirs'}"


@pytest.mark.parametrize("old, new, place", [("jsonl", "sqlite", "sessions"), ("sqlite", "jsonl", "sessions.db")])
def test_sessions_move_to_another_provider(dsh, old, new, place):
    use_store(dsh, old)
    session = dsh.task("One.").session
    events = exported(dsh, session)
    use_store(dsh, new)
    assert f"stored in {dsh.home / place}," in command(dsh, "sessions").err
    command(dsh, "import", dsh.home / place)
    assert exported(dsh, session) == events
    dsh.task("--continue", "Two.")


def test_an_export_can_be_imported(dsh):
    session = dsh.task("One.").session
    saved = dsh.folder / "saved.jsonl"
    saved.write_text(command(dsh, "sessions", "export", session).out)
    command(dsh, "sessions", "delete", session)
    command(dsh, "import", saved)
    assert command(dsh, "sessions", "export", session).out == saved.read_text()


def test_a_missing_home_or_our_own_is_refused(dsh):
    assert "nothing to import" in dsh.run("import").err
    dsh.task("Go.")
    assert "own sessions" in dsh.run("import", dsh.home).err
