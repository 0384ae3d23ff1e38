"""What the model is shown besides the conversation: instructions, files, skills, the time, tmux and memory."""

import os
import re
import subprocess

import pytest

from harness import KEY, bash, call, check_prefixes

AS_SAVED = {
    "clean": lambda text: text.encode(),
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank-lines": lambda text: f"\n\n{text}\n\n".encode(),
}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def said(dsh, index=-1):
    """The user-role messages of one request."""
    return [message["content"] for message in dsh.requests[index]["messages"] if message["role"] == "user"]


def note_names(dsh, index=-1):
    return re.findall(r'^<context name="(.*)">', "\n".join(said(dsh, index)), re.M)


def skill(name, description="Does things.", body="Do it well.", extra=""):
    return f"---\nname: {name}\ndescription: {description}\n{extra}---\n{body}\n"


def test_instructions_come_from_the_home_and_from_the_root_down(dsh):
    (dsh.work / ".git").mkdir()
    put(dsh.folder / "AGENTS.md", "Above the project.")
    names = ["AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "app/CLAUDE.md"]
    paths = [dsh.write_home("AGENTS.md", "Mine."), *(put(dsh.work / name, f"Rule of {name}") for name in names)]
    put(dsh.work / "other/AGENTS.md", "Elsewhere.")
    dsh.task("Go.", cwd=dsh.work / "app")
    assert note_names(dsh) == list(map(str, paths))
    assert "Rule of app/CLAUDE.md" in said(dsh)[-2] and said(dsh)[-1] == "Go."


def test_a_link_or_copy_of_the_same_instructions_counts_once(dsh):
    put(dsh.work / "AGENTS.md", "One rule.")
    (dsh.work / "CLAUDE.md").symlink_to("AGENTS.md")
    dsh.task("Go.")
    assert note_names(dsh) == [str(dsh.work / "AGENTS.md")]


@pytest.mark.parametrize("saved", AS_SAVED)
def test_files_read_alike_however_they_were_saved(dsh, saved):
    put(dsh.work / "AGENTS.md", AS_SAVED[saved]("Première règle.\nSecond rule."))
    put(dsh.work / ".claude/skills/a/SKILL.md", AS_SAVED[saved](skill("a", "Für alles.", "One.\nTwo.")))
    put(dsh.work / ".claude/commands/hi.md", AS_SAVED[saved]("---\ndescription: Greets\n---\nHello\n$ARGUMENTS"))
    dsh.script(call("skill", name="a"))
    dsh.task("/hi there")
    instructions, skills, task = said(dsh)
    assert instructions.endswith("\n\nPremière règle.\nSecond rule.\n</context>") and task == "Hello\nthere"
    assert skills.endswith("\n- a: Für alles.\n</context>") and dsh.results()[0].text.endswith("One.\nTwo.\n</skill>")


def test_changed_instructions_are_appended_and_unchanged_ones_are_not(dsh):
    put(dsh.work / "AGENTS.md", "Old rule.")
    dsh.use(bash("touch AGENTS.md"), bash("echo New rule. > AGENTS.md"), bash("true"), bash("rm AGENTS.md"))
    assert [len(note_names(dsh, index)) for index in range(5)] == [1, 1, 2, 2, 3]
    assert "replaces the earlier version" in said(dsh)[2] and "New rule." in said(dsh)[2]
    assert "no longer apply" in said(dsh)[3]
    dsh.task("--continue", "Again.")
    assert len(note_names(dsh)) == 3
    check_prefixes(dsh.model.requests)


def test_a_subfolders_instructions_come_when_a_file_in_it_is_read(dsh):
    nested = put(dsh.work / "lib/AGENTS.md", "Library rule.")
    put(dsh.work / "lib/deep/x.txt", "x")
    dsh.use(call("read", file_path="lib/deep/x.txt"), bash("true"))
    dsh.task("--continue", "Again.")
    assert [note_names(dsh, index) for index in range(4)] == [[], *[[str(nested)]] * 3]


@pytest.mark.parametrize(
    "kind", ["binary", "fifo", "huge", "dangling", "secret", "credentials", "environment", "hidden"]
)
def test_a_broken_instruction_file_is_named_once_and_skipped(dsh, kind):
    path = dsh.work / "AGENTS.md"
    secret = put(dsh.user_home / ".ssh/id_rsa", "PRIVATE-WORDS")
    credentials = dsh.write_home(".credentials.yaml", "version: 1\nrefs: {OTHER_KEY: PRIVATE-WORDS}\n")
    {
        "binary": lambda: put(path, bytes(range(256)) * 4),
        "fifo": lambda: os.mkfifo(path),
        "huge": lambda: put(path, "x" * (2 << 20)),
        "dangling": lambda: path.symlink_to("gone.md"),
        "secret": lambda: path.symlink_to(secret),
        "credentials": lambda: path.symlink_to(credentials),
        "environment": lambda: path.symlink_to(f"/proc/{os.getpid()}/environ"),
        "hidden": lambda: path.symlink_to(put(dsh.work / "private/notes.md", "PRIVATE-WORDS")),
    }[kind]()
    dsh.patch({"id": "sandbox", "config": {"hide": [str(dsh.work / "private")]}})
    put(dsh.work / "CLAUDE.md", "Still here.")
    dsh.script(bash("true"))
    assert dsh.task("Go.").err.count(f"skipping {path}: ") == 1
    assert note_names(dsh) == [str(dsh.work / "CLAUDE.md")] and b"PRIVATE" not in dsh.model.requests[-1].body


def test_instructions_and_skills_need_no_running_sandbox(dsh):
    dsh.patch({"id": "sandbox", "config": {"backend": "bubblewrap", "bubblewrapPath": "/absent"}})
    (dsh.work / "CLAUDE.md").symlink_to(put(dsh.work / "docs/rules.md", "Use tabs."))
    put(dsh.work / ".claude/skills/a/SKILL.md", skill("a"))
    assert "skipping" not in dsh.task("Go.").err and note_names(dsh) == [str(dsh.work / "CLAUDE.md"), "skills"]


def test_front_matter_may_hold_prose_that_is_not_yaml(dsh):
    put(dsh.work / ".claude/skills/a.md", skill("a", "Use when: this,\n  or that.", extra="when_to_use: If: asked\n"))
    dsh.task("Go.")
    assert "- a: Use when: this, or that.\n" in said(dsh)[0]


def test_instructions_past_the_limit_are_cut_with_a_word_to_both(dsh):
    dsh.patch({"id": "agent-instructions", "config": {"maxBytes": 100}})
    put(dsh.work / "AGENTS.md", "a" * 90 + "</context>" + "b" * 50)
    assert "limited to 100 bytes" in dsh.task("Go.").err
    assert said(dsh)[0].endswith("a<\\/context>\n[Cut short. Read the file for the rest.]\n</context>")


def test_a_mentioned_file_is_attached(dsh):
    put(dsh.work / "a.txt", "alpha\r\nbeta")
    put(dsh.work / "my notes.md", "gamma")
    put(dsh.work / "说明.md", "delta")
    put(dsh.work / "big.log", "line\n" * 30000)
    task = 'See @a.txt, (@"my notes.md") and @a.txt. 看@说明.md，好 @big.log me@a.txt @Override @.'
    assert "not attached" not in dsh.task(task).err
    *files, last = said(dsh)
    assert last == task and [text.split("\n")[1] for text in files] == ["alpha", "gamma", "delta", "line"]
    assert "\r" not in files[0] and "The first 51200 of 150000 bytes" in files[3]


def test_a_mention_reaches_no_secret_and_a_tools_output_mentions_nothing(dsh):
    put(dsh.user_home / ".ssh/id_rsa", "PRIVATE-WORDS")
    put(dsh.work / "a.txt", "alpha")
    dsh.script(bash("echo @a.txt"))
    assert "id_rsa is not attached" in dsh.task("Use @~/.ssh/id_rsa").err
    assert said(dsh) == ["Use @~/.ssh/id_rsa"]


def test_skills_come_from_every_folder_and_the_nearest_wins(dsh):
    roots = [dsh.work / ".dsh", dsh.work / ".agents", dsh.work / ".claude", dsh.home]
    roots += [dsh.user_home / ".agents", dsh.user_home / ".claude"]
    for index, root in enumerate(roots):
        put(root / f"skills/s{index}/SKILL.md", skill(f"s{index}", f"From {index}: with a colon"))
        put(root / f"skills/s{index + 1}.md", skill(f"s{index + 1}", f"From {index}: with a colon"))
    dsh.task("Go.")
    listed = re.findall(r"^- (s\d): From (\d): with a colon$", said(dsh)[0], re.M)
    assert listed == [("s0", "0"), *((f"s{index + 1}", str(index)) for index in range(6))]


def test_a_loaded_skills_files_can_be_read_even_in_the_home(dsh):
    put(dsh.home / "skills/pdf/SKILL.md", skill("pdf", body="Run tool.sh."))
    script = put(dsh.home / "skills/pdf/tool.sh", "echo from-the-skill")
    loaded, ran, wrote, missing = dsh.use(
        call("skill", name="pdf"), bash(f"sh {script}"), bash(f"echo x > {script}"), call("skill", name="pfd")
    )
    assert f"start at {script.parent}." in loaded.text and "Run tool.sh." in loaded.text
    assert ran.text == "from-the-skill\n" and "exit code" in wrote.text and missing.code == "SKILL_NOT_FOUND"


@pytest.mark.parametrize(
    "text, reason",
    [
        ("No front matter.", "front matter"),
        ("---\nname: bad\n", "no closing line"),
        ("---\nname: bad\n---\nBody", "description"),
        ("---\nname: [\ndescription: x\n---\n", "SKILL.md:"),
        (skill("a/b"), "no slash"),
    ],
)
def test_a_broken_skill_is_named_and_skipped(dsh, text, reason):
    broken = put(dsh.work / ".claude/skills/bad/SKILL.md", text)
    put(dsh.work / ".claude/skills/good/SKILL.md", skill("good"))
    (line,) = [line for line in dsh.task("Go.").err.splitlines() if f"skipping {broken}: " in line]
    assert reason in line.split(": ", 2)[2] and re.findall(r"^- (\S+):", said(dsh)[0], re.M) == ["good"]


def test_a_skill_can_be_for_the_user_alone(dsh):
    text = skill("deploy", body="Ship $ARGUMENTS.", extra="disable-model-invocation: true\n")
    put(dsh.work / ".dsh/skills/deploy/SKILL.md", text)
    (refused,) = dsh.use(call("skill", name="deploy"))
    assert refused.code == "SKILL_NOT_FOUND" and not note_names(dsh)
    dsh.task("/deploy to staging")
    assert "Ship to staging." in said(dsh)[0]


def test_a_new_skill_is_announced_at_the_next_turn(dsh):
    dsh.task("Go.")
    put(dsh.work / ".dsh/skills/late.md", skill("late"))
    dsh.task("--continue", "Again.")
    assert note_names(dsh) == ["skills"]
    check_prefixes(dsh.model.requests)


def test_the_time_is_told_each_turn_in_the_chosen_zone(dsh):
    dsh.patch({"id": "time-context", "disabled": False, "config": {"timeZone": "Asia/Kolkata"}})
    dsh.use(bash("sleep 1.1"))
    assert note_names(dsh) == ["time"]
    assert re.search(r"It is \w+day, \d{4}-\d\d-\d\d \d\d:\d\d:\d\d \+05:30", said(dsh)[0])
    dsh.task("--continue", "Again.")
    assert note_names(dsh) == ["time", "time"]
    dsh.patch({"id": "time-context", "config": {"timeZone": "Mars/Olympus"}})
    assert 'no time zone "Mars/Olympus"' in dsh.task("Go.").err


def test_tmux_panes_are_described(dsh):
    dsh.patch({"id": "tmux-context", "disabled": False})
    dsh.task("Outside tmux.")
    assert not note_names(dsh)
    (dsh.folder / "tmux").mkdir()
    tmux = ["tmux", "-f", "/dev/null", "-S", dsh.folder / "tmux/default"]
    subprocess.run([*tmux, "new", "-d", "-s", "main", "-n", "edit", "cat", ";", "split-window", "cat"], check=True)
    try:
        server = int(subprocess.check_output([*tmux, "display", "-p", "#{pid}"]))
        dsh.env |= {"TMUX": f"{tmux[-1]},{server + 1},0", "TMUX_PANE": "%1"}
        assert f"process {server} listens there" in dsh.task("Another server.").err and not note_names(dsh)
        dsh.env["TMUX"] = f"{tmux[-1]},{server},0"
        assert "tmux-context:" not in dsh.task("Inside.").err
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)
    assert "the tmux pane %1" in said(dsh)[0] and "%0 is main:0.0 in the window edit" in said(dsh)[0]


def test_memory_is_off_until_it_is_turned_on(dsh):
    put(dsh.home / "memory/user.md", "Likes tea.")
    dsh.task("Go.")
    assert "memory" not in dsh.model.requests[0].tools and not note_names(dsh)
    assert dsh.task("/memory").out.startswith("Memory is off")


def test_memory_lasts_across_sessions_and_the_user_can_edit_it(dsh):
    dsh.write_home("settings.yaml", "memory: {enabled: true, maxBytes: 200}")
    results = dsh.use(
        call("memory", scope="user", text="- Likes tea."),
        call("memory", scope="project", text="- Build with make."),
        call("memory", scope="project", old_text="make", text="ninja"),
        call("memory", scope="project", old_text="absent", text=""),
        call("memory", scope="project", text="x" * 300),
        bash(f"cat {dsh.home}/memory/user.md"),
    )
    assert [result.code for result in results[:5]] == [None, None, None, "FS_EDIT_NOT_FOUND", "TOO_LARGE"]
    assert "Likes tea" not in results[5].text
    project = dsh.home / f"memory/projects{dsh.work}/MEMORY.md"
    assert project.read_text() == "- Build with ninja.\n" and str(project) in dsh.task("/memory").out

    put(dsh.home / "memory/user.md", "- Likes coffee.\r\n".encode("utf-8-sig"))
    dsh.use(call("memory", scope="user", text="- And cake."))
    assert "Likes coffee." in said(dsh)[0] and "Build with ninja." in said(dsh)[1]
    assert (dsh.home / "memory/user.md").read_bytes() == "- Likes coffee.\r\n- And cake.\r\n".encode("utf-8-sig")

    (dsh.folder / "other").mkdir()
    dsh.task("Go.", cwd=dsh.folder / "other")
    assert note_names(dsh) == ["user memory"] and KEY not in said(dsh)[0]


def test_a_read_only_session_cannot_change_memory(dsh):
    dsh.write_home("settings.yaml", "memory: {enabled: true}")
    dsh.env["DSH_PERMISSION_MODE"] = "read-only"
    (result,) = dsh.use(call("memory", scope="user", text="x"))
    assert result.code == "FS_SANDBOX_DENIED" and not (dsh.home / "memory").exists()


def test_a_changed_sandbox_mode_is_a_note_and_the_prompt_stays(dsh):
    dsh.task("Go.")
    dsh.env["DSH_PERMISSION_MODE"] = "read-only"
    dsh.task("--continue", "Again.")
    assert "The sandbox mode is read-only" in said(dsh)[-2]
    check_prefixes(dsh.model.requests)
