"""The sandbox's modes and backends, the environment of commands, and the life of a world."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from harness import KEY, bash, wait_for
from sandboxes import doctor, need_bubblewrap
from tooling import after, children_of, codes, edit, grep, lines_of, make_files, processes_of, read, write


@pytest.mark.parametrize("mode", ["read-only", "workspace-write", "danger-full-access"])
def test_a_mode_binds_the_shell_and_the_file_tools_alike(dsh, backend, mode):
    dsh.env["DSH_PERMISSION_MODE"] = mode
    make_files(dsh.folder, {"work/old": "old", "user/old": "old", "scratch/old": "old"})
    dsh.env["TMPDIR"] = str(dsh.folder / "scratch")
    (dsh.work / "link").symlink_to(dsh.user_home)
    places = {".": mode != "read-only", "../scratch": mode != "read-only", "link": mode == "danger-full-access"}
    steps = [
        step
        for place in places
        for step in (
            read(f"{place}/old"),
            edit(f"{place}/old", "old", "new"),
            write(f"{place}/deep/by-tool", "x"),
            bash(f"touch {place}/by-shell"),
        )
    ]
    results = dsh.use(*steps)
    for n, (place, allowed) in enumerate(places.items()):
        shown, edited, written, touched = results[4 * n :][:4]
        assert lines_of(shown) == ["old"]
        assert codes([edited, written]) == [None if allowed else "FS_SANDBOX_DENIED"] * 2
        assert all((f"denied under {mode} mode" in result.text) != allowed for result in (edited, written, touched))
        assert (dsh.work / place / "old").read_text() == ("new" if allowed else "old")
        assert [(dsh.work / place / name).exists() for name in ("deep", "by-shell")] == [allowed] * 2


def test_a_file_outside_cannot_be_lost(dsh, backend):
    make_files(dsh.user_home, {"notes": "mine"})
    truncate = f"{sys.executable} -c 'import os, sys; os.truncate(sys.argv[1], 0)' ~/notes"
    results = dsh.use(*map(bash, ["rm -f ~/notes", "mv ~/notes .", ": > ~/notes", truncate, "ln ~/notes twin"]))
    assert all("[exit code: " in result.text for result in results)
    assert (dsh.user_home / "notes").read_text() == "mine"


def test_stores_of_secrets_are_unreadable(dsh, backend):
    secrets = [dsh.home / "notes", *(dsh.user_home / name for name in (".ssh/id", ".aws/keys", ".netrc", "diary/a"))]
    make_files(dsh.folder, dict.fromkeys(secrets, "classified\n") | {"user/open": "class open\n"})
    (dsh.work / "link").symlink_to(secrets[1])
    dsh.patch({"id": "sandbox", "merge": {"hide": ["~/diary"]}})
    paths = [*secrets, "link"]
    shell, search, *reads = dsh.use(
        bash(f"cat ~/open {' '.join(map(str, paths))}"), grep("class", path=str(dsh.folder)), *map(read, paths)
    )
    assert "class open" in shell.text and "class open" in search.text and all(codes(reads))
    assert "classified" not in str(dsh.requests)


def test_a_store_made_or_replaced_meanwhile_is_unreadable_too(dsh, backend):
    make_files(dsh.user_home, {".netrc": "old"})

    def save_atomically():
        make_files(dsh.user_home, {"staged": "classified"})
        (dsh.user_home / "staged").rename(dsh.user_home / ".netrc")

    results = dsh.use(
        bash("true"),
        after(save_atomically, read("~/.netrc")),
        after(lambda: make_files(dsh.user_home, {".aws/keys": "classified"}), bash("cat ~/.aws/keys")),
    )
    assert results[1].code and "[exit code: 1]" in results[2].text
    assert "classified" not in str(dsh.requests)


def test_a_workspace_that_was_made_again_is_writable(dsh):
    def clone_again():
        shutil.rmtree(dsh.work)
        dsh.work.mkdir()

    assert dsh.use(bash("touch a"), after(clone_again, bash("touch b; ls")))[1].text == "b\n"


def test_secrets_are_scrubbed_from_the_environment(dsh, backend):
    names = ["GITHUB_TOKEN", "aws_secret_access_key", "PGPASSWORD", "MYSQL_PWD", "DSH_PRIVATE"]
    dsh.env |= dict.fromkeys(names, "classified") | {"DATABASE_URL": "postgres://me:classified@db/x", "COPY": KEY}
    dsh.env |= {"NPM_TOKEN": "passed", "GIT_AUTHOR_NAME": "plain"}
    dsh.patch({"id": "world", "merge": {"passEnv": ["NPM_TOKEN"]}})
    own, _, _ = dsh.use(
        bash("env"),
        lambda _: bash(f"cat /proc/$PPID/environ /proc/{dsh.processes[0].pid}/environ | grep -az -e classi -e sk-"),
        lambda _: grep("classi|sk-", path=f"/proc/{dsh.processes[0].pid}/environ"),
    )
    assert "NPM_TOKEN=passed\n" in own.text and "GIT_AUTHOR_NAME=plain\n" in own.text
    assert "classified" not in str(dsh.requests) and KEY not in str(dsh.requests)
    assert "binary file matches" not in str(dsh.requests)


WORK = """
import asyncio, multiprocessing, socket, tempfile
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
asyncio.run(asyncio.sleep(0))
with tempfile.TemporaryDirectory() as folder:
    for family, address in (socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, folder + "/socket"):
        server, client = socket.create_server(address, family=family), socket.socket(family)
        client.connect(server.getsockname())
        server.accept()[0].send(b"served")
        print(client.recv(6).decode())
"""


def test_ordinary_work_succeeds(dsh, backend):
    make_files(dsh.work, {"work.py": WORK})
    git, python, streams = dsh.use(
        bash(
            "git init -q -b main && mkdir sub && git add . && git mv work.py sub && "
            "git -c user.name=A -c user.email=a@example.com commit -qm First && git log --format=%s"
        ),
        bash(f"{sys.executable} sub/work.py"),
        bash("echo a > /dev/stdout; cat <(echo b) /dev/stdin <<< c; echo d | tee /dev/stderr > /dev/null"),
    )
    assert git.text == "First\n"
    if backend == "landlock-2":  # It cannot tell the host's Unix sockets from the command's own.
        assert python.text.startswith("[1, 2]\nserved\n[stderr]") and "PermissionError" in python.text
    else:
        assert python.text == "[1, 2]\nserved\nserved\n"
    assert streams.text == "a\nb\nc\n[stderr]\nd\n"


def test_the_users_terminal_is_out_of_reach(dsh, backend):
    controller, terminal = os.openpty()
    os.fchmod(terminal, 0o666)
    os.write(controller, b"typed\n")
    theirs, own = dsh.use(
        bash(f"head -1 {os.ttyname(terminal)}"), bash(f"{sys.executable} -c 'import os; os.openpty()'")
    )
    os.close(controller)
    os.close(terminal)
    assert "typed" not in theirs.text and "[exit code: 1]" in theirs.text
    assert (own.text == "(no output)") == backend.startswith("bubblewrap")


def test_a_files_own_permissions_are_not_blamed_on_the_sandbox(dsh, backend, user):
    make_files(dsh.work, {"a": "old"})
    (dsh.work / "a").chmod(0o444)
    _, result = dsh.use(read("a"), edit("a", "old", "new"))
    is_root = os.geteuid() == 0 and not user
    assert result.code == (None if is_root else "FS_PERMISSION_DENIED")


def test_the_harness_home_is_protected_inside_the_workspace(dsh):
    need_bubblewrap()
    make_files(dsh.user_home, {".ssh/id": "classified"})
    dsh.script(bash("cat user/.ssh/id; touch dsh/planted user/.ssh/planted made"))
    dsh.task("Go.", cwd=dsh.folder)
    assert "classified" not in dsh.results()[0].text
    assert (dsh.folder / "made").exists() and not list(dsh.folder.rglob("planted"))
    dsh.patch({"id": "sandbox", "merge": {"backend": "landlock"}})
    dsh.script(bash("true"))
    assert f"{dsh.home} is not protected" in dsh.task("Go.", cwd=dsh.folder).err


@pytest.mark.parametrize("bubblewrap", ["/absent/bwrap", "/bin/false"])
def test_landlock_takes_over_and_says_what_it_lacks(dsh, bubblewrap):
    dsh.patch({"id": "sandbox", "merge": {"bubblewrapPath": bubblewrap}})
    dsh.script(bash("touch inside ~/outside"), bash("true"))
    assert dsh.task("Go.").err.count("is partial here") == 1
    assert os.listdir(dsh.work) == ["inside"] and os.listdir(dsh.user_home) == []


def test_without_a_sandbox_nothing_runs(dsh):
    dsh.patch({"id": "sandbox", "merge": {"bubblewrapPath": "/bin/false", "maxLandlockAbi": 0}})
    results = dsh.use(bash("touch a"), write("b", "x"), read("c"), grep("d"))
    assert codes(results) == ["SANDBOX_UNAVAILABLE"] * 4 and os.listdir(dsh.work) == []
    report = doctor(dsh)
    assert report.code == 1 and "SANDBOX_UNAVAILABLE" in report.out and "no Landlock" in report.out
    dsh.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    assert dsh.use(bash("echo ran"))[0].text == "ran\n"


def test_a_misspelt_mode_stops_the_start(dsh):
    dsh.env["DSH_PERMISSION_MODE"] = "readonly"
    run = dsh.run(*dsh.task_args("Go."))
    assert run.code != 0 and "read-only" in run.err and dsh.requests == []


def test_a_wider_mode_needs_someone_to_approve(dsh):
    wider = {"sandbox_permissions": "danger-full-access", "justification": "To test."}
    *refused, unexplained, same = dsh.use(
        bash("touch ~/a inside", **wider),
        write("~/b", "x", **wider),
        bash("touch ~/c", sandbox_permissions="danger-full-access"),
        bash("touch ran", sandbox_permissions="workspace-write"),
    )
    assert codes(refused) == ["APPROVAL_DENIED"] * 2
    assert (unexplained.code, same.code) == ("INVALID_ARGS", None)
    assert os.listdir(dsh.user_home) == [] and os.listdir(dsh.work) == ["ran"]


def world_server(dsh):
    pid = dsh.processes[-1].pid
    while Path(f"/proc/{pid}/comm").read_text() != "dsh-world\n":
        (pid,) = children_of(pid)
    return pid


@pytest.mark.parametrize("name", ["bubblewrap", "landlock"])
def test_a_command_cannot_kill_the_worlds_server(dsh, name):
    if name == "bubblewrap":
        need_bubblewrap()
    dsh.patch({"id": "sandbox", "merge": {"backend": name}})
    if int(doctor(dsh).out.split("Landlock ABI ")[1].split(",")[0]) < 6:
        pytest.skip("this kernel's Landlock cannot restrict signals")

    def kill_server(_):
        status = Path(f"/proc/{world_server(dsh)}/status").read_text()
        pid_inside = status.split("NSpid:")[1].splitlines()[0].split()[-1]
        return bash(f"kill -KILL {pid_inside}")

    _, refused, later = dsh.use(bash("true"), kill_server, bash("echo alive"))
    assert "Operation not permitted" in refused.text and later.text == "alive\n"


def test_the_call_after_a_lost_world_works(dsh, backend):
    dsh.script(bash("setsid sleep 600 & touch started; wait"), bash("echo again"))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for((dsh.work / "started").exists)
    os.kill(world_server(dsh), signal.SIGKILL)
    assert dsh.finish(process).code == 0
    lost, later = dsh.results()
    assert lost.code == "TOOL_OUTCOME_UNKNOWN" and later.text == "again\n"
    wait_for(lambda: not processes_of(dsh))


def test_a_world_closes_when_idle_but_not_under_a_server(dsh):
    dsh.patch({"id": "world", "merge": {"idleMs": 20}})

    def pause():
        time.sleep(0.2)

    def wait_until_closed():
        wait_for(lambda: not children_of(dsh.processes[0].pid))

    _, stopped, reopened = dsh.use(
        bash("sleep 600 & echo $! > pid"),
        after(pause, bash("kill $(< pid) && echo stopped")),
        after(wait_until_closed, bash("echo reopened")),
    )
    assert (stopped.text, reopened.text) == ("stopped\n", "reopened\n")


def test_doctor_says_what_is_enforced(dsh, backend):
    report = doctor(dsh)
    assert report.code == 0, report.out
    assert f"enforced  files can be written only in {dsh.work}, /tmp, {dsh.home}/cache/tools/" in report.out
    assert f"enforced  {dsh.home} cannot be read or written" in report.out
    assert ("gap       TCP can bypass the proxy" in report.out) == backend.startswith("landlock")
    assert "rg runs in it" in report.out
    assert ("backend   bubblewrap" in report.out) == backend.startswith("bubblewrap")
    assert ("gap       modes, owners and times" in report.out) == backend.startswith("landlock")


def test_doctor_names_a_provider_that_ignores_the_sandbox(dsh):
    dsh.patch({"id": "bash-sandbox", "disabled": True}, {"insert": [{"id": "shell", "name": "bash-local"}]})
    assert "gap       the shell provider works outside the sandbox" in doctor(dsh).out


def test_a_folder_above_a_hidden_path_cannot_be_moved_aside(dsh):
    dsh.patch({"id": "sandbox", "config": {"backend": "bubblewrap"}})
    dsh.env["HOME"] = str(dsh.work)
    make_files(dsh.work, {".config/gh/hosts.yml": "gh-token"})
    moved, looked = dsh.use(bash("mv .config moved"), bash("cat moved/gh/*; echo kept > .config/other"))
    assert "busy" in moved.text and "gh-token" not in looked.text
    assert (dsh.work / ".config/other").read_text() == "kept\n"


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
@pytest.mark.parametrize("name", [".credentials.yaml", ".env"])
def test_a_key_file_that_is_a_link_is_hidden_where_it_really_is(dsh, backend, name):
    dsh.patch({"id": "sandbox", "config": {"backend": backend}})
    make_files(dsh.user_home, {"dotfiles/key": "linked-secret", "dotfiles/other": "harmless"})
    dsh.home.mkdir()
    (dsh.home / name).symlink_to(dsh.user_home / "dotfiles/key")
    (result,) = dsh.use(bash("cat ~/dotfiles/*"))
    assert "harmless" in result.text and "linked-secret" not in result.text


def test_a_store_of_secrets_can_be_left_readable(dsh):
    make_files(dsh.user_home, {".npmrc": "npm-settings"})
    assert "npm-settings" not in dsh.use(bash("cat ~/.npmrc"))[0].text
    dsh.patch({"id": "sandbox", "config": {"unhide": [".npmrc"]}})
    assert dsh.use(bash("cat ~/.npmrc"))[0].text == "npm-settings"


def test_a_resume_keeps_a_narrow_mode_and_drops_a_wide_one(dsh):
    def run_in(mode, *args):
        dsh.env["DSH_PERMISSION_MODE"] = mode
        dsh.use(bash("touch inside; touch ../outside"), args=args)
        made = [path for path in (dsh.work / "inside", dsh.folder / "outside") if path.exists()]
        for path in made:
            path.unlink()
        return len(made)

    assert run_in("read-only") == 0
    assert [run_in(mode, "--continue") for mode in ("", "danger-full-access", "")] == [0, 2, 1]
