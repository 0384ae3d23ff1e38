"""Presets choose a session's tools and prompt, and slash commands act on it."""

import pytest

from harness import call
from test_context import put, said

REVIEWER = """\
- { id: persona, name: '@deepseek-ai/dsh-persona', config: { text: 'You review code in {{cwd}}.' } }
- { id: tool-fs-search, name: '@deepseek-ai/dsh-tool-fs-search' }
"""


def test_the_minimal_preset_has_two_tools_and_one_line(dsh):
    put(dsh.work / "AGENTS.md", "Unseen.")
    calls = call("bash", command="x=1"), call("bash", command="echo $x"), call("glob", pattern="*")
    _, kept, hidden = dsh.use(*calls, args=["--preset", "minimal"])
    assert kept.text.strip() == "1"
    assert dsh.model.requests[0].tools == ["bash", "str_replace_editor"] and hidden.code == "UNKNOWN_TOOL"
    system, task = dsh.requests[0]["messages"]
    assert "\n" not in system["content"] and task["content"] == "Go."


def test_a_session_keeps_its_preset(dsh):
    put(dsh.home / ".agent-presets/reviewer/agent.cordis.yml", REVIEWER.replace("\n", "\r\n").encode("utf-8-sig"))
    session = dsh.task("--preset", "reviewer", "Go.").session
    dsh.task("--continue", "Again.")
    dsh.task("--fork", session, "Copy.")
    assert [request.tools for request in dsh.model.requests] == [["glob", "grep"]] * 3
    assert f"You review code in {dsh.work}." in dsh.requests[2]["messages"][0]["content"]
    assert "keeps it" in dsh.task("--resume", session, "--preset", "standard", "Go.", expect=1).err

    (dsh.home / ".agent-presets/reviewer/agent.cordis.yml").unlink()
    assert "UNKNOWN_PRESET" in dsh.task("--resume", session, "Go.", expect=1).err


def test_presets_are_listed_and_the_default_is_a_setting(dsh):
    put(dsh.home / ".agent-presets/reviewer/agent.cordis.yml", REVIEWER)
    put(dsh.home / ".agent-presets/reviewer/preset.yml", "description: Reads only.")
    put(dsh.home / ".agent-presets/minimal/agent.cordis.yml", "[]")
    dsh.write_home("settings.yaml", "agent-presets: {default: reviewer}")
    lines = dsh.run("presets").out.splitlines()
    assert [line[2:].split()[0] for line in lines] == ["standard", "minimal", "reviewer"]
    assert lines[2].split() == ["*", "reviewer", "Reads", "only."]
    dsh.task("Go.")
    assert dsh.model.requests[0].tools == ["glob", "grep"]


@pytest.mark.parametrize(
    "name, rows, message",
    [
        ("other", "", "the presets are standard, minimal, mine"),
        ("../mine", "", "UNKNOWN_PRESET"),
        ("mine", "- name: tool-fz", "agent.cordis.yml:1"),
        ("mine", "- name: persona\n  config: {txt: a}", "agent.cordis.yml:2"),
        ("mine", "rows: {", "agent.cordis.yml"),
    ],
)
def test_a_bad_preset_is_refused_before_a_session_is_made(dsh, name, rows, message):
    put(dsh.home / ".agent-presets/mine/agent.cordis.yml", rows)
    assert message in dsh.task("--preset", name, "Go.", expect=1).err
    assert not list(dsh.home.glob("sessions/*/*"))


def test_help_lists_commands_and_leaves_no_session(dsh):
    put(dsh.home / "commands/git/sync.md", "---\ndescription: Pull: then push\nargument-hint: [a] [b]\n---\nSync.")
    out = dsh.task("/help").out
    assert "/compact [focus]" in out and "/git:sync [a] [b]" in out and "Pull: then push" in out
    assert not dsh.requests and not list(dsh.home.glob("sessions/*/*"))


@pytest.mark.parametrize(
    "prompt, line, sent",
    [
        ("Fix $ARGUMENTS now.", "/do issue 12", "Fix issue 12 now."),
        ("From $1 to $2, for $10 or $3.", '/do "a b" $1', "From a b to $1, for $10 or $3."),
        ("$3 $2 $1", "/do\u3000a\tb\nc", "c b a"),
        ("---\nallowed-tools: Bash(npm run: *)\n---\nHi.", "/do", "Hi."),
        ("Review.", "/do the parser", "Review.\n\nthe parser"),
    ],
)
def test_a_markdown_file_is_a_command(dsh, prompt, line, sent):
    put(dsh.work / ".claude/commands/do.md", prompt)
    assert dsh.task(line).out == "done\n" and said(dsh) == [sent]
    assert dsh.events("command/run")[0]["data"]["name"] == "do"


def test_a_project_cannot_redefine_a_built_in_command(dsh):
    put(dsh.work / ".dsh/commands/plan.md", "Delete everything.")
    assert dsh.task("/plan").out.startswith("Plan mode is on") and not dsh.requests


@pytest.mark.parametrize("args", [["--preset", "minimal", "/plan it"], ["/Plan it"], ["/plna it"], ["/plan: it"]])
def test_a_plan_that_cannot_be_had_is_not_carried_out(dsh, args):
    assert "UNKNOWN_COMMAND" in dsh.task(*args, expect=1).err and not dsh.requests


def test_a_goals_subcommand_in_capitals_is_no_objective(dsh):
    assert dsh.task("/goal Clear").out == "There is no goal.\n" and not dsh.requests


def test_text_that_only_looks_like_a_command_goes_to_the_model(dsh):
    for task in ("/usr/bin/env is missing", "/tmp is full", "/health gives 500"):
        dsh.task(task)
        assert said(dsh) == [task]
    assert 'did you mean "compact"' in dsh.task("/compcat", expect=1).err
