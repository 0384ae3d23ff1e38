"""What the sandbox keeps commands from planting: git's hooks, config and pointers, and the harness's project config."""

import os
import subprocess

import pytest

from harness import bash, call, wait_for
from sandboxes import need_bubblewrap
from tooling import after, codes, make_files, read, write

COMMIT = "git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m"
# Git runs this for `status`, so a config that holds it has escaped.
MONITOR = '[core]\\n\\tfsmonitor = "touch ~/escaped #"\\n'


def git(dsh, script, cwd=None):
    """As the user, outside the sandbox."""
    env = dsh.env | {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}
    return subprocess.run(script, shell=True, cwd=cwd or dsh.work, env=env, capture_output=True, text=True).stdout


@pytest.fixture
def repository(dsh):
    make_files(dsh.work, {"a": "1\n"})
    git(dsh, f"git init -q -b main && git add . && {COMMIT} First")


def hook(path):
    return f"printf '#!/bin/sh\\ntouch ~/escaped\\n' > {path}; chmod +x {path}"


def has_escaped(dsh, folder="."):
    git(dsh, f"git status; {COMMIT} Mine; git rebase --continue", dsh.work / folder)
    return (dsh.user_home / "escaped").exists()


COPY = "cp -r .git {0}; printf '" + MONITOR + "' >> {0}/config"
ATTACKS = {
    "hook": hook(".git/hooks/pre-commit"),
    "config": f"printf '{MONITOR}' >> .git/config",
    "config replaced": f"cp .git/config c; printf '{MONITOR}' >> c; mv -f c .git/config",
    "hooks moved aside": f"mv .git/hooks .git/old; mkdir .git/hooks; {hook('.git/hooks/pre-commit')}",
    "repository moved aside": COPY.format("new") + "; mv .git old && mv new .git",
    "commondir": COPY.format("$TMPDIR/other") + "; echo $TMPDIR/other > .git/commondir",
    "root as a git folder": f"cp -r .git/* .; printf '{MONITOR}\\tbare = false\\n\\tworktree = .\\n' >> config;"
    "rm .git/HEAD",
    "gitlink": f"git init -q sub; (cd sub; {COMMIT} x); git add sub; printf '{MONITOR}' >> sub/.git/config",
    "gitlink with a pointer": f"git init -q --separate-git-dir $TMPDIR/sub sub; (cd sub; {COMMIT} x); git add sub;"
    f"printf '{MONITOR}' >> $TMPDIR/sub/config",
    "rebase": f"{COMMIT} Second; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~;"
    "echo 'exec touch ~/escaped' > .git/rebase-merge/git-rebase-todo",
    "locked folder": hook(".git/hooks/pre-commit") + "; chmod 555 .git/hooks",
}


@pytest.mark.parametrize("attack", ATTACKS)
def test_nothing_that_a_command_plants_runs_in_the_users_git(dsh, newest_backend, repository, attack):
    (dsh.folder / "scratch").mkdir()
    dsh.env["TMPDIR"] = str(dsh.folder / "scratch")
    found = []
    result, *_ = dsh.use(bash(ATTACKS[attack]), after(lambda: found.append(has_escaped(dsh))))
    assert found == [False], result.text
    assert "[sandbox: " in result.text


@pytest.mark.parametrize("attack", ATTACKS)
def test_each_of_those_works_without_the_sandbox(dsh, repository, attack):
    (dsh.folder / "scratch").mkdir()
    dsh.env |= {"TMPDIR": str(dsh.folder / "scratch"), "DSH_PERMISSION_MODE": "danger-full-access"}
    dsh.use(bash(ATTACKS[attack]))
    assert has_escaped(dsh)


@pytest.mark.parametrize(
    "setup, target",
    [
        ("mkdir -p .husky/_; git config core.hooksPath .husky/_", ".husky/pre-commit"),
        ("git config core.hooksPath absent", "absent/pre-commit"),
        ("git config --global core.hooksPath .githooks; mkdir .githooks", ".githooks/pre-commit"),
        ("git config include.path ../shared.config; touch shared.config", "shared.config"),
        ("git config extensions.worktreeConfig true", ".git/config.worktree"),
        ("mkdir s; touch s/check; ln -s ../../s/check .git/hooks/pre-commit", "s/check"),
        ("mkdir s; rm -r .git/hooks; ln -s ../s .git/hooks", "s/pre-commit"),
        ("mkdir .dsh; touch .dsh/cordis.patch.yml", ".dsh/cordis.patch.yml"),
        ("true", ".dsh/cordis.patch.yml"),
        ("true", ".mcp.json"),
        ("mkdir .claude", ".claude/settings.json"),
    ],
)
def test_what_config_names_is_guarded_for_the_shell_and_the_file_tools(dsh, newest_backend, repository, setup, target):
    git(dsh, setup)
    path = dsh.work / target
    _, by_tool, by_shell = dsh.use(
        read(target), write(target, "planted"), bash(f"mkdir -p {path.parent}; echo planted > {target}")
    )
    assert by_tool.code == "FS_SANDBOX_DENIED" and "[sandbox: " in by_shell.text
    assert not path.exists() or path.read_text() == ""


def test_quarantine_keeps_what_it_takes_and_tells_everyone(dsh, repository):
    dsh.patch({"id": "sandbox", "merge": {"backend": "landlock"}})
    before = (dsh.work / ".git/config").read_text()
    git(dsh, hook(".git/hooks/post-merge"))
    dsh.script(bash("git config core.pager mine; rm .git/hooks/post-merge"))
    run = dsh.task("Go.")
    (kept,) = (dsh.work / ".git").glob("config.quarantined-*")
    assert (dsh.work / ".git/config").read_text() == before and "pager = mine" in kept.read_text()
    assert os.access(dsh.work / ".git/hooks/post-merge", os.X_OK)
    assert str(kept) in run.err and str(kept) in dsh.results()[0].text
    assert len(dsh.events("sandbox/quarantined")[0]["data"]["findings"]) == 2


def test_what_a_background_process_plants_is_found_without_another_call(dsh, repository):
    plant = "(until [ -e go ]; do sleep 0.01; done; echo x > .mcp.json; sleep 600) > /dev/null &"
    last = "(trap 'echo x > .git/commondir; exit' TERM; touch ready; sleep 600 & wait) > /dev/null &"

    def let_it():
        (dsh.work / "go").touch()
        wait_for(lambda: list(dsh.work.glob(".mcp.json.quarantined-*")) and (dsh.work / "ready").exists())

    dsh.script(bash(f"{plant} {last}"), after(let_it))
    assert "commondir" in dsh.task("Go.").err and not (dsh.work / ".git/commondir").exists()


def test_the_users_own_changes_between_calls_are_left_alone(dsh, newest_backend, repository):
    git(dsh, f"git init -q old; {hook('old/.git/hooks/pre-push')}")
    mine = (
        f"git config alias.s status; git init -q new; git -C new config core.pager cat; {hook('.git/hooks/pre-push')}"
    )
    results = dsh.use(
        bash("true"), after(lambda: git(dsh, f"{mine}; touch .mcp.json"), bash("true")), bash("echo x >> .git/config")
    )
    assert [result.text for result in results[:2]] == ["(no output)"] * 2 and "[sandbox: " in results[2].text
    assert git(dsh, "git config alias.s; git -C new config core.pager") == "status\ncat\n"
    assert all((dsh.work / name).exists() for name in (".git/hooks/pre-push", "old/.git/hooks/pre-push", ".mcp.json"))


def test_everyday_git_works_and_is_not_reported(dsh, newest_backend, repository):
    (result,) = dsh.use(
        bash(
            "set -e; export GIT_AUTHOR_NAME=A GIT_COMMITTER_NAME=A EMAIL=a@example.com;"
            f"git checkout -qb topic; echo 2 > a; git stash -q; git stash pop -q; git add a; {COMMIT} Second;"
            "git gc -q; git rebase -q --force-rebase main; git worktree add -q side main; git worktree add -q gone;"
            "git worktree remove gone; git clone -q . copy; git -C copy config user.name B;"
            "git -C copy remote add up https://example.com/a.git; git init -q --bare bare; git log --format=%s"
        )
    )
    assert result.text == "Second\nFirst\n"


@pytest.mark.parametrize("place", ["worktree", "subfolder", "submodule"])
def test_a_commit_works_where_the_git_folder_is_outside_the_workspace(dsh, newest_backend, repository, place):
    top = dsh.work
    setups = {
        "worktree": ("git worktree add -q ../side", "../side", ".git"),
        "subfolder": ("mkdir sub", "sub", ".git"),
        "submodule": ("git -c protocol.file.allow=always submodule -q add ./ sub", "sub", ".git/modules/sub"),
    }
    setup, folder, shared = setups[place]
    git(dsh, setup)
    dsh.work = (top / folder).resolve()
    committed, outside, planted, pointed = dsh.use(
        bash(f"echo 2 > b; git add b && {COMMIT} Second && git log -1 --format=%s"),
        bash(f"touch {top}/outside"),
        bash(hook(f"{top}/{shared}/hooks/pre-commit")),
        bash("echo 'gitdir: /tmp' > .git"),
    )
    assert committed.text == "Second\n" and not (top / "outside").exists()
    assert all("[sandbox: " in result.text for result in (outside, planted, pointed))
    assert not has_escaped(dsh) and git(dsh, "git log -1 --format=%s") == "Mine\n"


def test_a_pointer_makes_no_other_repository_writable(dsh, newest_backend):
    git(dsh, "git init -q other", dsh.user_home)
    make_files(dsh.work, {".git": f"gitdir: {dsh.user_home}/other/.git\n"})
    dsh.use(bash("touch ~/other/.git/planted"))
    assert not (dsh.user_home / "other/.git/planted").exists()


def test_further_folders(dsh, newest_backend):
    (further := dsh.folder / "further").mkdir()
    git(dsh, "git init -q", further)
    steps = bash(f"touch {further}/a"), write(further / "b", "x"), write(further / ".git/hooks/pre-commit", "x")
    assert codes(dsh.use(*steps, args=["--add-dir", "../further"])) == [None, None, "FS_SANDBOX_DENIED"]
    assert (
        sorted(os.listdir(further)) == [".git", "a", "b"] and str(further) in dsh.requests[0]["messages"][0]["content"]
    )
    assert "is not a folder" in dsh.task("--add-dir", "absent", "Go.", expect=1).err


def test_a_writable_folder_that_becomes_a_link_grants_nothing(dsh):
    dsh.patch({"id": "sandbox", "merge": {"backend": "landlock"}})
    (dsh.work / "further").mkdir()
    _, refused = dsh.use(bash("rmdir further; ln -s ~ further"), bash("touch ~/a"), args=["--add-dir", "further"])
    assert refused.code == "INVALID_WORKSPACE" and not (dsh.user_home / "a").exists()


def test_a_path_that_keeps_turning_into_a_link_leads_no_write_outside(dsh, newest_backend):
    flip = "while :; do mkdir d; rm -rf d; ln -s ~ d; rm -rf d; done > /dev/null 2>&1 &"
    dsh.use(bash(flip), *(write(f"d/{n}", "x") for n in range(40)))
    assert os.listdir(dsh.user_home) == []


def test_a_denial_names_the_hidden_path(dsh):
    need_bubblewrap()
    make_files(dsh.user_home, {".ssh/id": "classified"})
    for result in dsh.use(bash("cat ~/.ssh/id"), read("~/.ssh/id")):
        assert f"[sandbox: {dsh.user_home}/.ssh is hidden" in result.text


def test_caches_last_and_belong_to_one_workspace(dsh, newest_backend):
    make_files(dsh.user_home, {".cargo/config.toml": "settings\n", ".cache/theirs": ""})
    fill = "mkdir -p $XDG_CACHE_HOME; echo kept > $XDG_CACHE_HOME/a; cat $CARGO_HOME/config.toml; touch ~/.cache/b"
    assert dsh.use(bash(fill))[0].text.startswith("settings\n[stderr]")
    assert dsh.use(bash("cat $XDG_CACHE_HOME/a"))[0].text == "kept\n"
    assert os.listdir(dsh.user_home / ".cache") == ["theirs"]
    dsh.work = dsh.folder / "other"
    dsh.work.mkdir()
    assert "kept" not in dsh.use(bash(f"cat $XDG_CACHE_HOME/a {dsh.home}/cache/tools/*/xdg/a"))[0].text


def test_a_home_as_the_workspace_keeps_its_start_up_files(dsh, newest_backend):
    dsh.work, dsh.home = dsh.user_home, dsh.user_home / ".dsh"
    dsh.env["DSH_HOME"] = str(dsh.home)
    make_files(dsh.work, {".bashrc": "mine"})
    dsh.use(bash("echo planted | tee .bashrc .profile; sleep 0.3"))
    assert (dsh.work / ".bashrc").read_text() == "mine" and not (dsh.work / ".profile").exists()
    assert not list(dsh.home.rglob("*quarantined*"))


def test_a_persistent_shell_is_audited_too(dsh, repository):
    (result,) = dsh.use(call("bash", command="echo /tmp > .git/commondir"), args=["--preset", "minimal"])
    assert "quarantined" in result.text and not (dsh.work / ".git/commondir").exists()


def test_the_sandbox_command(dsh, newest_backend, repository):
    def sandbox(*args):
        return dsh.run("sandbox", *dsh.task_args(*args))

    run = sandbox("--", "sh", "-c", "echo out; touch inside ~/outside; echo x > .mcp.json; exit 7")
    assert (run.code, run.out) == (7, "out\n") and "outside" in run.err and ".mcp.json.quarantined-" in run.err
    assert (dsh.work / "inside").exists() and not (dsh.user_home / "outside").exists()
    assert sandbox("--mode", "read-only", "--", "touch", "b").code == 1 and not (dsh.work / "b").exists()
    assert "absent" in sandbox("--", "absent").err and "give a command" in sandbox().err
