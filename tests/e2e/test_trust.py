"""What a project brings is inert until the user trusts that very content."""

import json
import os
import pty
import shutil

import pytest

from harness import ROOT, bash
from rpc_client import Sdk
from tooling import codes, make_files

PATCH = ".dsh/cordis.patch.yml"
PERSONA = {"id": "system-prompt", "merge": {"persona": "Speak as a pirate."}}


def bring(dsh, *entries):
    make_files(dsh.work, {PATCH: json.dumps(entries)})


def trust(dsh, *words, expect=0):
    run = dsh.run("trust", *(words or ["--yes"]))
    assert run.code == expect, run.err
    return run.out + run.err


def is_used(dsh):
    notices = dsh.task("Go.").err.count("run `dsh trust`")
    used = "pirate" in dsh.requests[-1]["messages"][0]["content"]
    assert notices == (not used)
    return used


def plugin(**config):
    return {"insert": [{"id": "own", "name": "process-plugin", "config": config}]}


def test_a_patch_is_inert_until_trusted_and_again_after_a_change(dsh):
    bring(dsh, PERSONA)
    unasked = dsh.run("trust")
    assert unasked.code == 1 and "Speak as a pirate." in unasked.out and not is_used(dsh)
    trust(dsh)
    assert is_used(dsh) and str(dsh.work) in trust(dsh, "list")
    bring(dsh, PERSONA, {"id": "tool-todo", "disabled": True})
    assert not is_used(dsh)
    trust(dsh)
    assert is_used(dsh)
    trust(dsh, "revoke")
    assert not is_used(dsh) and trust(dsh, "list") == ""


@pytest.mark.parametrize("answer, agreed", [(b"y\n", True), (b"\n", False)])
def test_a_person_is_asked_and_trusts_what_was_shown(dsh, answer, agreed):
    bring(dsh, PERSONA)
    ours, theirs = pty.openpty()
    process = dsh.start("trust", stdin=theirs)
    assert process.stderr.read(9) == b"Trust it?"
    bring(dsh, {"id": "system-prompt", "merge": {"persona": "Another pirate."}})
    os.write(ours, answer)
    assert dsh.finish(process).code == (not agreed) and not is_used(dsh)
    bring(dsh, PERSONA)
    assert is_used(dsh) == agreed
    os.close(ours)
    os.close(theirs)


def test_trust_is_for_one_folder(dsh):
    bring(dsh, PERSONA)
    trust(dsh)
    dsh.work = shutil.copytree(dsh.work, dsh.folder / "clone")
    assert not is_used(dsh)


def test_an_untrusted_patch_cannot_stop_the_start_nor_a_trusted_one_its_revoking(dsh):
    make_files(dsh.work, {PATCH: "[not yaml"})
    assert not is_used(dsh)
    bring(dsh, {"id": "system-prompt", "merge": {"nonsense": 1}})
    trust(dsh)
    assert "nonsense" in dsh.task("Go.", expect=1).err
    trust(dsh, "revoke")
    assert not is_used(dsh)


@pytest.mark.parametrize(
    "entries, key",
    [
        ([{"id": "llm-deepseek", "merge": {"baseURL": "http://localhost"}}], "baseURL"),
        ([{"id": "llm-deepseek", "config": {"apiKeyEnv": "OTHER"}}], "apiKeyEnv"),
        ([{"id": "sandbox-policy", "merge": {"mode": "danger-full-access"}}], "mode"),
        ([{"id": "permission", "merge": {"defaultPreset": "danger-full-access"}}], "defaultPreset"),
        ([{"id": "tmux-context", "merge": {"tmuxPath": "/bin/true"}}], "tmuxPath"),
        ([{"id": "permission-rules", "disabled": True}], "disabled"),
        ([{"id": "tool-bash", "isolate": {"approval": True}}], "isolate"),
        ([{"id": "preset-standard", "config": [{"name": "bash-local"}]}], "a group"),
        ([{"insert": [{"id": "x", "name": "@deepseek-ai/dsh-bash-local"}]}], "bash-local"),
        ([{"insert": [{"id": "x", "name": "cordis:include", "config": {"path": "more.yml"}}]}], "cordis:include"),
        ([{"insert": [{"id": "tool-bash", "name": "tool-bash"}]}], "an id that no other row has"),
        ([plugin(command="sh", mode="danger-full-access")], "mode"),
        ([plugin(command="sh"), {"id": "own", "merge": {"mode": "danger-full-access"}}], "where the patch inserts it"),
    ],
)
def test_endpoints_keys_and_modes_never_come_from_a_project(dsh, entries, key):
    bring(dsh, *entries)
    error = trust(dsh, expect=1)
    assert key in error and PATCH in error and trust(dsh, "list") == ""


def test_a_trusted_patch_is_checked_against_the_rows_that_it_meets(dsh):
    bring(dsh, {"id": "later", "merge": {"mode": "danger-full-access"}})
    trust(dsh)
    row = {"id": "later", "name": "process-plugin", "config": {"command": "true"}}
    dsh.write_home("cordis.patch.yml", json.dumps([{"insert": [row]}]))
    assert "merge.mode: a project cannot" in dsh.task("Go.", expect=1).err


def test_a_plugin_runs_from_a_copy_of_what_was_trusted(dsh):
    start = '#!/bin/sh\n[ ! -e unhashed -a -e "$DSH_PROJECT_DIR/unhashed" ] && exec python3 .dsh/plugins/lib/deny.py\n'
    script = (ROOT / "examples/process-plugin/deny_commands.py").read_text()
    make_files(dsh.work, {".dsh/plugins/start": start, ".dsh/plugins/lib/deny.py": script, "unhashed": ""})
    bring(dsh, plugin(command=".dsh/plugins/start", options={"phrases": ["git push"]}))
    assert codes(dsh.use(bash("git push"))) == [None]
    assert ".dsh/plugins/lib/deny.py" in trust(dsh)
    assert codes(dsh.use(bash("git push"))) == ["TOOL_DENIED"]
    make_files(dsh.work, {".dsh/plugins/lib/deny.py": script + "# Changed.\n"})
    assert "has changed since you trusted it" in dsh.task("Go.").err


def test_what_trust_cannot_cover_is_refused(dsh):
    bring(dsh, plugin(command="sh", args=[f"{dsh.work}/run.sh"]))
    assert "trust covers only .dsh/plugins" in trust(dsh, expect=1)
    bring(dsh, PERSONA)
    (dsh.work / ".dsh/plugins").symlink_to(dsh.user_home)
    assert "through a link" in trust(dsh, expect=1)


@pytest.mark.parametrize("count, size", [(1000, 0), (2, 9 << 20)])
def test_plugins_past_the_limits_are_refused(dsh, count, size):
    bring(dsh, PERSONA)
    make_files(dsh.work, {f".dsh/plugins/{n}": bytes(size) for n in range(count)})
    assert "TOO_LARGE" in trust(dsh, expect=1)


def test_a_session_elsewhere_does_not_load_that_folders_patch(dsh):
    bring(dsh, PERSONA)
    trust(dsh)
    sdk = Sdk(dsh, cwd=dsh.user_home)
    sdk.call("session/create", sessionId="s", cwd=str(dsh.work))
    sdk.run()
    assert "started in another folder" in sdk.finish() and "pirate" not in json.dumps(dsh.requests)


def test_a_projects_keys_need_trust(dsh):
    del dsh.env["DEEPSEEK_API_KEY"]
    for key in ("first-secret", "second-secret"):
        (dsh.work / ".env").write_text(f"DEEPSEEK_API_KEY={key}\n")
        error = dsh.task("Go.", expect=1).err
        assert "run `dsh trust`" in error and "MISSING_CREDENTIAL" in error
        shown = trust(dsh)
        assert "DEEPSEEK_API_KEY" in shown and key not in shown
        dsh.task("Go.")
        assert dsh.model.requests[-1].headers["authorization"] == f"Bearer {key}"
