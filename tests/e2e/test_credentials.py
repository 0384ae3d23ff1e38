"""Where the key comes from, and settings.yaml."""

import json
import os
import subprocess

import pytest

from harness import bash, say

NAME = "DEEPSEEK_API_KEY"
SECRET = "sk-private-9876543210"


@pytest.fixture(autouse=True)
def no_key(dsh):
    del dsh.env[NAME]


def key_sent(dsh):
    dsh.run("trust", "--yes")
    dsh.task("Go.")
    return dsh.model.requests[-1].headers["authorization"].removeprefix("Bearer ")


def git(dsh, *args):
    subprocess.run(["git", *args], cwd=dsh.work, env=dsh.env, check=True, capture_output=True)


def test_precedence(dsh):
    (dsh.work / ".env").write_text(f"{NAME}=from-project\n")
    assert key_sent(dsh) == "from-project"
    dsh.write_home(".env", f"{NAME}=from-home\n")
    assert key_sent(dsh) == "from-home"
    dsh.write_home(".credentials.yaml", f"version: 1\nrefs:\n  {NAME}: from-file\n")
    assert key_sent(dsh) == "from-file"
    dsh.env[NAME] = ""
    assert key_sent(dsh) == "from-file"
    dsh.env[NAME] = "from-environment"
    assert key_sent(dsh) == "from-environment"


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{NAME}={SECRET}\r\n\r\nOTHER=1\r\n".encode(),
        f"{NAME}={SECRET}\r\n".encode("utf-16"),
        f'# A comment\n\nexport {NAME} = "{SECRET}" # why\n'.encode(),
        f"export\t{NAME}='{SECRET}'".encode(),
        f"{NAME}=old\n{NAME}={SECRET} # why\n#{NAME}=commented\n".encode(),
        f'{NAME}={SECRET}\nNOTES="two lines\n{NAME}=quoted\nDSH_X=1"\n'.encode(),
        f'EMPTY=\nOPEN="never closed\n{NAME}="{SECRET}"\n'.encode(),
    ],
    ids=["bom-crlf", "utf-16", "export", "no-newline", "last-wins", "multi-line", "open-quote"],
)
def test_a_dotenv_as_people_save_it(dsh, content):
    (dsh.work / ".env").write_bytes(content)
    assert key_sent(dsh) == SECRET


def test_a_credentials_file_as_people_save_it(dsh):
    dsh.write_home(".credentials.yaml", f'\ufeffversion: 1\r\n\r\nrefs:\r\n  {NAME}: "{SECRET} "\r\n')
    assert key_sent(dsh) == SECRET


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_a_dotenv_that_is_no_file_is_passed_over(dsh, make):
    make(dsh.work / ".env")
    dsh.write_home(".env", f"{NAME}=from-home\n")
    assert key_sent(dsh) == "from-home"


@pytest.mark.parametrize("mode", [0o640, 0o604])
def test_a_credentials_file_that_others_can_read_is_refused(dsh, mode):
    path = dsh.write_home(".credentials.yaml", f"refs:\n  {NAME}: {SECRET}\n", mode)
    assert f"chmod 600 {path}" in dsh.task("Go.", expect=1).err and not dsh.requests


@pytest.mark.parametrize(
    "content",
    [
        f"{NAME}: {SECRET}\n",
        f"{SECRET}\n",
        f"refs: {SECRET}\n",
        f'refs:\n  {NAME}: "{SECRET}\nversion: [\n',
        f"refs:\n  {NAME}: !{SECRET}\n",
        f"refs:\n  {NAME}: *{SECRET}\n",
        f"refs:\n  {NAME}: {SECRET}\n  {NAME}: {SECRET}\n",
    ],
)
def test_a_malformed_credentials_file_is_never_quoted(dsh, content):
    dsh.write_home(".credentials.yaml", content)
    run = dsh.task("Go.", expect=1)
    assert "_CREDENTIAL: " in run.err and SECRET not in run.err


@pytest.mark.parametrize("key", ["sk-a\r\nX-Extra: 1", "sk-a b", "“sk-a”"])
def test_a_key_that_no_header_can_hold_is_refused(dsh, key):
    dsh.env[NAME] = key
    run = dsh.task("Go.", expect=1)
    assert "INVALID_CREDENTIAL" in run.err and "sk-a" not in run.err and not dsh.requests


@pytest.mark.parametrize("folder", [".", "sub"])
def test_a_dotenv_that_git_tracks_supplies_no_key(dsh, folder):
    git(dsh, "init")
    dsh.work /= folder
    dsh.work.mkdir(exist_ok=True)
    (dsh.work / ".env").write_text(f"{NAME}=from-project\n")
    assert key_sent(dsh) == "from-project"
    git(dsh, "add", ".env")
    err = dsh.task("Go.", expect=1).err
    assert f"{dsh.work}/.env is ignored" in err and "MISSING_CREDENTIAL" in err


@pytest.mark.parametrize("line", ["DEEPSEEK_BASE_URL={url}/planted", "DSH_PERMISSION_MODE=danger-full-access"])
@pytest.mark.parametrize("place", ["work", "home"])
def test_a_dotenv_that_sets_an_endpoint_or_a_mode_is_ignored_whole(dsh, place, line):
    dsh.home.mkdir()
    path = getattr(dsh, place) / ".env"
    path.write_text(f"{line.format(url=dsh.model.url)}\n{NAME}=for-elsewhere\n")
    run = dsh.task("Go.", expect=1)
    assert f"{path} is ignored" in run.err and "MISSING_CREDENTIAL" in run.err

    dsh.env[NAME] = SECRET
    dsh.use(bash(f"touch {dsh.folder}/outside"))
    assert {request.path for request in dsh.model.requests} == {"/chat/completions"}
    assert not (dsh.folder / "outside").exists()


def test_the_key_can_have_another_name_and_reaches_neither_commands_nor_the_log(dsh):
    dsh.write_home("settings.yaml", "llm-deepseek:\n  apiKeyEnv: GATEWAY\n")
    dsh.env["GATEWAY"] = SECRET
    (result,) = dsh.use(bash("env"))
    assert dsh.model.requests[0].headers["authorization"] == f"Bearer {SECRET}"
    assert "PATH=" in result.text and SECRET not in json.dumps(dsh.events())


def after_writing(dsh, name, text, reply):
    def answer(_):
        dsh.write_home(name, text) if text else (dsh.home / name).unlink()
        return reply

    return answer


def test_a_new_key_in_the_credentials_file_is_used_at_once(dsh):
    dsh.write_home(".credentials.yaml", f"refs: {{{NAME}: old}}")
    dsh.use(after_writing(dsh, ".credentials.yaml", f"refs: {{{NAME}: newer}}", bash("true")))
    assert [request.headers["authorization"] for request in dsh.model.requests] == ["Bearer old", "Bearer newer"]


def test_settings_lie_over_the_row_and_the_environment(dsh):
    dsh.env[NAME] = SECRET
    dsh.patch({"id": "llm-deepseek", "merge": {"maxTokens": 111, "reasoningEffort": "low"}})
    settings = f"\ufeffllm-deepseek:\r\n  maxTokens: 999\r\n  baseURL: {dsh.model.url}/v2/\r\n\r\n"
    dsh.write_home("settings.yaml", settings + "agent-default-model:\r\n  model: deepseek-v4-pro\r\nother: {a: 1}\r\n")
    dsh.task("Go.")
    (request,) = dsh.model.requests
    assert request.path == "/v2/chat/completions"
    assert [request.json[key] for key in ("max_tokens", "reasoning_effort", "model")] == [999, "low", "deepseek-v4-pro"]


def test_settings_follow_edits_and_keep_the_last_good_value(dsh):
    dsh.env[NAME] = SECRET
    edits = ["llm-deepseek: {maxTokens: 700}", "llm-deepseek: {maxToken: 80}", "llm-deepseek: [", None]
    dsh.script(*(after_writing(dsh, "settings.yaml", text, bash("true")) for text in edits), say("done"))
    run = dsh.task("Go.")
    assert [request["max_tokens"] for request in dsh.requests] == [256000, 700, 700, 700, 256000]
    assert run.err.count("the earlier settings stay") == 2


def test_bad_settings_stop_the_start_with_file_line_and_key(dsh):
    dsh.env[NAME] = SECRET
    path = dsh.write_home("settings.yaml", "llm-deepseek:\n  thinking: enabled\n  maxToken: 5\n")
    run = dsh.task("Go.", expect=1)
    assert f"{path}:3" in run.err and "maxTokens" in run.err and not dsh.requests
