"""The methods that interactive front ends need: looking into sessions, and changing the user's config."""

import json

import pytest

from harness import bash, refusal, say
from rpc_client import Sdk, text


def run(sdk, words="Go"):
    return sdk.call("session/run", sessionId="s", contentBlocks=text(words))


def rows(sdk):
    return {row["id"]: row for row in sdk.call("plugin/list")["plugins"]}


def test_each_steps_request_is_the_one_that_was_sent(dsh, sdk):
    dsh.script(bash("seq 3000"), refusal(500), say("One."), say("Notes."), say("Two."), say("Three."))
    run(sdk)
    sdk.call("command/run", sessionId="s", line="/compact")
    run(sdk, "On")
    sdk.call("session/configure", sessionId="s", instructions="Rhyme.")
    run(sdk, "More")
    sent = [dsh.requests[index] for index in (0, 2, 4, 5)]
    found = [
        sdk.call("session/request/read", sessionId="s", turn=t, step=s) for t, s in [(1, 1), (1, 2), (2, 1), (3, 1)]
    ]
    assert [request["prefixBreak"] for request in found] == ["first", "none", "messages", "system"]
    assert [request["sharedMessages"] for request in found[1:3]] == [1, 0]
    for request, wire in zip(found, sent):
        assert request["system"] == wire["messages"][0]["content"]
        assert [tool["name"] for tool in request["tools"]] == [tool["function"]["name"] for tool in wire["tools"]]
        assert (
            len(request["messages"]) == len(wire["messages"]) - 1 and request["firstTokenAt"] >= request["sentAt"] - 5
        )
    assert sdk.refusal("session/request/read", sessionId="s", turn=1, step=3).code == "NO_SUCH_STEP"


def test_a_long_log_is_exported_in_pieces(dsh, sdk):
    dsh.script(*(say(letter * 700_000) for letter in "abc"))
    for _ in range(3):
        run(sdk)
    pieces = [sdk.call("session/export", sessionId="s")]
    while "nextSeq" in pieces[-1]:
        pieces.append(sdk.call("session/export", sessionId="s", fromSeq=pieces[-1]["nextSeq"]))
    assert len(pieces) > 1 and "".join(piece["text"] for piece in pieces) == dsh.run("sessions", "export", "s").out


def test_a_preview_keeps_no_session(dsh):
    dsh.write_home("settings.yaml", "permission: {defaultPreset: read-only}")
    sdk = Sdk(dsh)
    preview = sdk.call("session/preview")
    assert preview["state"]["permissionMode"] == "read-only" and "plan" in [c["name"] for c in preview["commands"]]
    assert sdk.call("session/list")["sessions"] == []
    sdk.finish()


@pytest.mark.parametrize(
    "before, value, after",
    [
        ("", 7, "llm-deepseek:\n  retryPolicy:\n    maxRetries: 7\n"),
        (
            "\ufeff# A\r\nllm-deepseek:\r\n    # B\r\n    maxTokens: 9",
            7,
            "\ufeff# A\r\nllm-deepseek:\r\n    retryPolicy:\r\n      maxRetries: 7\r\n    # B\r\n    maxTokens: 9\r\n",
        ),
        (
            "llm-deepseek: {maxTokens: 9}\n# C\nweb: {}\n",
            7,
            "llm-deepseek:\n  maxTokens: 9\n  retryPolicy:\n    maxRetries: 7\n# C\nweb: {}\n",
        ),
        (
            "llm-deepseek:\n  retryPolicy:\n    # D\n    maxRetries: 1\nweb: {}\n",
            None,
            "llm-deepseek:\n    # D\nweb: {}\n",
        ),
        ('{"web": {}}', 7, "web: {}\nllm-deepseek:\n  retryPolicy:\n    maxRetries: 7\n"),
    ],
    ids=["empty", "windows", "flow", "removed", "json"],
)
def test_a_setting_changes_only_its_own_lines(dsh, before, value, after):
    settings = dsh.write_home("settings.yaml", before)
    sdk = Sdk(dsh)
    sdk.call("plugin/configure", row="llm-deepseek", path=["retryPolicy", "maxRetries"], value=value)
    assert settings.read_bytes().decode() == after
    sdk.finish()


@pytest.mark.parametrize(
    "row, path, value",
    [
        ("llm-deepseek", ["maxTokens"], "many"),
        ("llm-deepseek", ["maxTokns"], 5),
        ("checkpoints", ["maxEntries"], -1),
        ("checkpoints", [], 1),
        ("nothing", ["a"], 1),
        ("llm-pi-ai", ["providers", "x", "headers"], {"a": "••••••"}),
        ("llm-pi-ai", ["providers", "a/b"], {"baseURL": "http://127.0.0.1:9"}),
        ("permission", ["defaultPreset"], "nonesuch"),
        ("allowed-hosts", ["allowHosts"], ["https://a.test/"]),
        ("repeat-tool-reminder", ["thresholds"], [1]),
        ("timeout-policy", ["tools", "bash"], -1),
    ],
)
def test_a_value_that_would_stop_the_next_start_is_not_stored(dsh, sdk, row, path, value):
    assert sdk.refusal("plugin/configure", row=row, path=path, value=value).code.startswith("INVALID_")
    assert not list(dsh.home.rglob("*.y*ml"))


def test_keys_in_arguments_and_addresses_are_not_listed(dsh):
    dsh.env["DEEPSEEK_BASE_URL"] += "?key=hunter1"
    servers = [
        {"serverName": "a", "transport": "streamable-http", "url": f"{dsh.model.url}/mcp?key=hunter2"},
        {"serverName": "b", "transport": "stdio", "command": "true", "args": ["--token", "hunter3"]},
    ]
    added = [{"id": each["serverName"], "name": "mcp-client", "disabled": True, "config": each} for each in servers]
    dsh.patch({"insert": added})
    sdk = Sdk(dsh)
    listed = str([rows(sdk)["a"], rows(sdk)["b"], sdk.call("provider/list")])
    assert "hunter" not in listed and "streamable-http" in listed and f"{dsh.model.url}, with" in listed
    sdk.finish()


def test_other_rows_are_patched_for_the_next_start(dsh):
    (dsh.home / "profiles/sdk").mkdir(parents=True)
    patch = dsh.write_home("profiles/sdk/cordis.patch.yml", "# Mine\n[]\n")
    sdk = Sdk(dsh)
    for persona in ("Mumble.", "Rhyme.\n# Always."):
        sdk.call("plugin/configure", row="system-prompt", path=["persona"], value=persona)
    sdk.call("plugin/switch", row="tool-web", disabled=True)
    for needed in ("sandbox-policy", "permission-rules", "api-plugins", "session-stats"):
        assert sdk.refusal("plugin/switch", row=needed, disabled=True).code == "INVALID_VALUE"
    assert (rows(sdk)["tool-web"]["state"], rows(sdk)["tool-web"]["disabled"]) == ("active", True)
    sdk.finish()

    sdk = Sdk(dsh)
    run(sdk)
    assert (
        "Rhyme.\n# Always." in dsh.requests[0]["messages"][0]["content"]
        and "web_fetch" not in dsh.model.requests[0].tools
    )
    sdk.call("plugin/configure", row="system-prompt", path=["persona"])
    assert len(patch.read_text().splitlines()) == 2 and patch.read_text().startswith("# Mine\n")
    sdk.finish()


def test_a_new_route_can_be_used_at_once(dsh, sdk):
    sdk.call("plugin/configure", row="llm-pi-ai", path=["providers", "mine"], value={"baseURL": dsh.model.url})
    sdk.call("session/create", sessionId="s", provider="mine", model="own")
    assert run(sdk)["finishReason"] == "completed" and dsh.requests[0]["model"] == "own"


def test_no_secret_is_listed(dsh):
    route = {"baseURL": "http://me:hunter2@127.0.0.1:9", "headers": {"X-Key": "hunter2"}}
    dsh.write_home("settings.yaml", json.dumps({"llm-pi-ai": {"providers": {"mine": route}}}))
    sdk = Sdk(dsh)
    sdk.call("credential/set", name="openai", secret="hunter2-hunter2")
    assert "hunter2" not in sdk.refusal("credential/set", name="hunter2", secret="x").args[0]
    assert "mine" in rows(sdk)["llm-pi-ai"]["own"]["providers"] and sdk.call("provider/list")
    assert "hunter2" not in json.dumps(sdk.frames)
    sdk.finish()


@pytest.mark.parametrize(
    "preset, rows", [("standard", "[]"), ("../x", "[]"), ("mine", "- {name: tool-fss}"), ("mine", "- {name: persona}")]
)
def test_a_bad_preset_is_not_saved(dsh, sdk, preset, rows):
    assert sdk.refusal("preset/save", preset=preset, rows=rows).code.startswith("INVALID_")
    assert not list(dsh.folder.rglob("agent.cordis.yml"))


def test_a_copy_of_the_standard_preset_has_its_tools(dsh, sdk):
    sdk.call("preset/save", preset="copy", rows=sdk.call("preset/read", preset="standard")["rows"])
    for preset in ("standard", "copy"):
        sdk.call("session/create", sessionId=preset, preset=preset)
        sdk.call("session/run", sessionId=preset, contentBlocks=text("Go"))
    assert dsh.requests[0]["tools"] == dsh.requests[1]["tools"]


def test_files_are_completed_best_first_and_without_the_hidden(dsh):
    dsh.env["HOME"] = str(dsh.work)
    for name in ("m/a/i/n", "src/domain.c", "src/Main.c", "main/x", ".ssh/main", "other"):
        (dsh.work / name).parent.mkdir(parents=True, exist_ok=True)
        (dsh.work / name).touch()
    sdk = Sdk(dsh)
    assert sdk.call("file/complete", cwd=str(dsh.work), text="main")["paths"] == [
        "main/x",
        "src/Main.c",
        "src/domain.c",
        "m/a/i/n",
    ]
    sdk.finish()
