"""Profiles, patches, --dump-config and what `dsh doctor` says about plugins."""

import json

import pytest

from harness import bash


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def add_patch(dsh, text, name="mine.yml"):
    dsh.patches.append(write(dsh.folder / name, text))
    return dsh.patches[-1]


def tool_names(dsh):
    return [tool["function"]["name"] for tool in dsh.requests[-1]["tools"]]


def test_layers_apply_in_order_and_the_dump_names_them(dsh):
    profile = write(
        dsh.home / "profiles/headless/cordis.patch.yml",
        "- id: llm-deepseek\n  config: {maxTokens: 1001, reasoningEffort: low, thinking: enabled}\n",
    )
    home = write(
        dsh.home / "cordis.patch.yml", "- id: llm-deepseek\n  merge: {maxTokens: 1002, reasoningEffort: max}\n"
    )
    dsh.patches.clear()
    mine = add_patch(dsh, "- id: llm-deepseek\n  merge: {maxTokens: 1003}\n")
    dsh.task("Go.")
    assert (dsh.requests[0]["max_tokens"], dsh.requests[0]["reasoning_effort"]) == (1003, "max")

    assert (
        f"# from bundle base, changed by {profile}, changed by {home}, changed by --patch {mine}\n"
        "- id: llm-deepseek\n  name: llm-deepseek\n  config:\n    maxTokens: 1003\n"
    ) in dsh.task("--dump-config").out
    defaults = dsh.task("--dump-default-config").out
    assert "maxTokens" not in defaults and "# from bundle headless\n- id: headless-runner" in defaults


def test_config_replaces_the_whole_and_merge_single_keys(dsh):
    dsh.patch({"id": "agent-default-model", "config": {"model": "first", "reasoningEffort": "low"}})
    dsh.patch({"id": "agent-default-model", "merge": {"model": "second"}})
    dsh.task("Go.")
    dsh.patch({"id": "agent-default-model", "config": {"model": "third"}})
    dsh.task("Go.")
    assert [(r["model"], r["reasoning_effort"]) for r in dsh.requests] == [("second", "low"), ("third", "high")]


def chain(first, link, length):
    """Anchored items, each made of the one before."""
    return f"- &a0 {first}\n" + "".join(f"- &a{n + 1} {link.format(f'*a{n}')}\n" for n in range(length))


@pytest.mark.parametrize(
    "text, line, message",
    [
        ("- id: llm-deepseek\n  config:\n    maxToken: 5\n", 3, 'maxToken: unknown key (did you mean "maxTokens"?)'),
        ("- id: llm-deepseek\n  merge:\n    retryPolicy:\n      mode: alway\n", 4, 'did you mean "always"?'),
        ("- id: agent-loop\n\n  config:\n    maxParallelToolCalls: 0\n", 4, "expected at least 1, found 0"),
        ("- id: tool-fs\n  config: {readLimit: many}\n", 2, 'readLimit: expected a whole number, found "many"'),
        ("- id: tools\n  disable: true\n", 2, 'disable: unknown key (did you mean "disabled"?)'),
        ("- insert:\n    - id: x\n      name: llm-repaly\n", 3, 'no plugin "llm-repaly" (did you mean "llm-replay"?)'),
        ("- insert:\n    - id: tools\n      name: tools\n", 2, 'the row "tools" is already at bundle base'),
        ("- insert:\n    - name: process-plugin\n", 2, "command: is required"),
        ("- id: tools\n  config: {a: 1, a: 2}\n", 2, 'the key "a" is given twice'),
        ("- id: sandbox-policy\n  config:\n    mode: !!js process.env.X\n", 3, "config.mode: !!js"),
        ("id: tools\n", 1, "expected a list"),
        ("- id: tools\n  config: [\n", 3, "did not find expected node content"),
        ("- id: tools\n  config: {a: 1\n- id: x\n", 3, "while parsing a flow mapping from line 2"),
        ("- &a [*a]\n", 1, "an alias names no anchor"),
        ("\n- id: \x1b\n", 2, "control characters"),
        pytest.param("[" * 1_000_000, 1, "too large or too deeply nested", id="deep"),
        pytest.param(chain("[x]", "[{0}, {0}]", 30), 17, "too large or too deeply nested", id="doubling"),
        pytest.param(chain("[x]", "[{0}]", 80), 64, "too large or too deeply nested", id="deep by aliases"),
    ],
)
def test_a_config_error_names_file_line_and_key(dsh, text, line, message):
    path = add_patch(dsh, text)
    err = dsh.task("Go.", expect=1).err
    assert f"INVALID_CONFIG: {path}:{line}: " in err and message in err
    assert len(err.splitlines()) == 1 and not dsh.requests


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_patch_reads_the_same_however_it_was_saved(dsh, encoding, line_end):
    text = "\r\n# Mine\r\n- id: system-prompt\r\n\r\n  config:\r\n    persona: |\r\n      Café\r\n      {{model}}\r\n"
    add_patch(dsh, text.replace("\r\n", line_end).encode(encoding))
    dsh.task("Go.")
    assert "\n\nCafé\ndeepseek-flash\n\n" in dsh.requests[0]["messages"][0]["content"]


def test_entries_that_miss_are_skipped_with_a_reason(dsh):
    path = add_patch(dsh, "- id: tool-bsh\n  disabled: true\n- id: tool-fs\n  name: other\n  disabled: true\n- {}\n")
    err = dsh.task("Go.").err
    assert f'{path}:1: id: there is no row "tool-bsh" (did you mean "tool-bash"?)' in err
    assert f"{path}:4: name:" in err and f"{path}:6: an entry needs an id" in err
    assert {"bash", "read"} <= set(tool_names(dsh))


def test_a_patch_written_for_upstream_carries_over(dsh):
    dsh.patch(
        {"id": "hmr", "disabled": True},
        {"id": "tool-fs-search", "config": {"sampleOverCapGlobResults": False, "globMaxResults": 5}},
        {"id": "tool-bash", "name": "@deepseek-ai/dsh-tool-bash", "disabled": True},
        {"insert": [{"id": "timer", "name": "@deepseek-ai/cordis-plugin-timer"}]},
    )
    assert dsh.task("Go.").err.count("has no counterpart here") == 3
    assert "bash" not in tool_names(dsh) and {"edit", "glob", "grep", "read", "write"} <= set(tool_names(dsh))


def test_a_profile_lists_bundles_of_its_own(dsh):
    folder = dsh.home / "profiles/quiet"
    bundles = ["@deepseek-ai/dsh-base", "headless", "no-shell"]
    write(folder / "package.json", "\ufeff" + json.dumps({"dsh": {"profile": {"bundles": bundles}}}))
    write(folder / "node_modules/no-shell/package.json", json.dumps({"dsh": {"bundle": {"patch": "patch.yml"}}}))
    write(folder / "node_modules/no-shell/patch.yml", "- {id: tool-bash, disabled: true}\n")
    assert dsh.run("--profile", "quiet", "Go.").out == "done\n"
    assert "bash" not in tool_names(dsh)
    assert "changed by bundle no-shell" in dsh.run("--profile=quiet", "--dump-default-config").out


def test_groups_nest_isolate_and_pass_on_disabled(dsh):
    write(dsh.folder / "rows.yml", "- {id: dry, name: shell-dry-run}\n- {id: dry-bash, name: tool-bash}\n")
    include = {"id": "included", "name": "cordis:include", "config": {"path": "rows.yml"}}
    dsh.patch(
        {"id": "tool-bash", "disabled": True},
        {"insert": [{"id": "lab", "group": True, "isolate": {"shell": True}, "config": []}]},
        {"id": "lab", "insert": [include]},
    )
    assert "dry run" in dsh.use(bash("touch made"))[0].text
    assert "    - id: included" in dsh.task("--dump-config").out

    dsh.patch({"id": "lab", "disabled": True})
    dsh.task("Go.")
    assert "bash" not in tool_names(dsh)
    assert "dry-bash: its group included is not active" in dsh.run("doctor", *dsh.task_args()).out


def test_a_dump_reads_back_as_the_same_rows(dsh):
    dsh.patch({"id": "system-prompt", "config": {"persona": 'Two\nlines: "true" # 5'}})
    dump = dsh.task("--dump-config").out
    write(dsh.home / "profiles/copy/package.json", json.dumps({"dsh": {"profile": {"bundles": []}}}))
    write(dsh.home / "profiles/copy/cordis.patch.yml", "- insert:\n" + "".join(f"  {x}\n" for x in dump.splitlines()))
    dsh.task("Go.")
    assert dsh.run("--profile", "copy", "Go.").code == 0
    assert dsh.requests[0] == dsh.requests[1]


def test_a_second_provider_is_refused(dsh):
    dsh.patch({"insert": [{"id": "dry", "name": "shell-dry-run"}]})
    assert 'the service "shell" is already provided by bash-sandbox' in dsh.task("Go.", expect=1).err


def test_a_tool_may_wait_for_its_service_but_a_policy_may_not(dsh):
    dsh.patch({"id": "bash-sandbox", "disabled": True})
    assert "optional row tool-bash: waits for a service that no active plugin provides: shell" in dsh.task("Go.").err
    dsh.patch({"id": "fs-observation-policy", "inject": ["audit"]})
    assert "MISSING_SERVICE" in dsh.task("Go.", expect=1).err
    assert len(dsh.requests) == 1


def test_doctor_says_why_each_plugin_is_inactive(dsh):
    assert dsh.run("doctor").code == 0
    path = add_patch(dsh, "- {id: bash-sandbox, disabled: true}\n- {id: llm-retry, config: {x: 1}}\n")
    del dsh.env["DEEPSEEK_API_KEY"]
    run = dsh.run("doctor", "--patch", path)
    assert run.code == 1
    for reason in (
        f"bash-sandbox: disabled by --patch {path}",
        "tool-bash: waits for a service that no active plugin provides: shell",
        f"llm-retry: {path}:2: x: unknown key",
        "DEEPSEEK_API_KEY is not set",
        dsh.model.url,
    ):
        assert reason in run.out


@pytest.mark.parametrize(
    "args, message",
    [
        ([], "Usage: dsh web"),
        (["--profile", "hedless", "Go."], 'did you mean "headless"?'),
        (["--profile", "../x", "Go."], "is a path"),
        (["--profile"], "--profile needs a value"),
        (["doctr"], 'did you mean "doctor"?'),
        (["--json"], "unknown option --json"),
        (["--profile", "headless", "--patch", "missing.yml", "Go."], "missing.yml: No such file"),
    ],
)
def test_a_wrong_command_line_says_what_is_wrong(dsh, args, message):
    run = dsh.run(*args)
    assert (run.code, run.out) == (1, "") and message in run.err


def test_help_and_version(dsh):
    assert "dsh doctor" in dsh.run("--help").out
    assert "--continue" in dsh.run("--profile", "headless", "-h").out
    assert dsh.run("-V").out.startswith("dsh-cpp ")


def test_a_settings_section_that_does_nothing_is_named(dsh):
    path = write(dsh.home / "settings.yaml", "sandbox-policy: {mode: read-only}\n")
    assert f'{path}:1: the section "sandbox-policy" has no effect' in dsh.task("Go.").err
    write(path, "\nllm-deepsek: {maxTokens: 5}\n")
    assert f'{path}:2: llm-deepsek: unknown section (did you mean "llm-deepseek"?)' in dsh.task("Go.", expect=1).err
