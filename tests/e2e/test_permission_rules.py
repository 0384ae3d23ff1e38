"""Allow, ask and deny rules, and `dsh permissions`."""

import json
import os

import pytest

from harness import ROOT, bash, call
from sandboxes import need_bubblewrap
from servers import Server
from tooling import after, codes, edit, glob, grep, make_files, read, write

WIDER = {"sandbox_permissions": "danger-full-access", "justification": "It is there."}
DENIED, UNAPPROVED = "TOOL_DENIED", "APPROVAL_DENIED"


def rules(dsh, *lines):
    return dsh.write_home("permissions.yaml", "".join(f"- {line}\n" for line in lines))


def manage(dsh, *words, expect=0, **options):
    run = dsh.run("permissions", *words, **options)
    assert run.code == expect, run.err
    return run.out + run.err


def decisions(dsh, kind="permission/decided"):
    return [event["data"] for event in dsh.events(kind)]


def test_an_allow_rule_covers_its_command_and_nothing_joined_to_it(dsh):
    rules(dsh, *(f"allow: {{command: {words}, sandbox: danger-full-access}}" for words in ("git status", "echo a *")))
    covered = ["git status", " git  status ", "echo a", "echo a -b 'c; d' \"e f\""]
    tails = ["; id", " && id", " | id", " & id", "\nid", "\rid", " $(id)", " `id`", " > f", " <(id)", ' "$(id)"', " $X"]
    tails += [" 'a", ' "\\"; id; "\\"', " \\\nid", " *", " ~", " {a,b}", " #", ' "\u201d; id; \u201c"', "x"]
    others = [start + tail for start in ("git status", "echo a") for tail in tails]
    others += ["git status -s", "X=1 git status", "git 'status'", "./git status", "git", "id; git status"]
    calls = [bash(command, **WIDER) for command in covered + others] + [bash("git status", workdir="/", **WIDER)]
    assert codes(dsh.use(*calls)) == [None] * len(covered) + [UNAPPROVED] * (len(others) + 1)
    first = decisions(dsh, "approval/decided")[0]
    assert first["outcome"] == "allowed-once" and '"git status"' in first["rule"]


@pytest.mark.parametrize(
    "more, lifts", [("", False), (", sandbox: workspace-write", False), (", sandbox: danger-full-access", True)]
)
def test_an_allow_rule_lifts_the_sandbox_only_if_it_says_so(dsh, more, lifts):
    rules(dsh, f"allow: {{command: touch *{more}}}")
    dsh.use(bash(f"touch {dsh.user_home}/plain"), bash(f"touch {dsh.user_home}/wider", **WIDER))
    assert os.listdir(dsh.user_home) == ["wider"] * lifts


def test_a_deny_rule_finds_its_command_in_a_larger_one(dsh):
    rules(dsh, "deny: {command: git push}")
    caught = ["git push", "git push -f origin", "true;git push", "true&&git push", "true|git push", "true\ngit push"]
    caught += ["echo $(git push)", "echo `git push`", "(git push)", "X=1 /usr/bin/git push", "env git -C . push"]
    caught += ["sh -c 'true; git push'", "g'i't \"pu\"sh", "gi\\t pu\\\nsh", "git\tpush", "git 2>&1 push", "git push>f"]
    caught += ["git -c 'a=;' push", "git -C $(pwd; true) push", "git $'push'", "GIT Pu`sh", "if git push; then :; fi"]
    free = ["git status; echo push", "git pushy", "echo legit push"]
    results = dsh.use(*(bash(command) for command in caught + free), bash("git push", run_in_background=True))
    assert codes(results) == [DENIED] * len(caught) + [None] * len(free) + [DENIED]
    rule = 'deny: {command: "git push"}'
    logged = decisions(dsh)
    assert rule in results[0].text and len(logged) == len(caught) + 1
    assert logged[0] == {
        "effect": "deny",
        "rule": rule,
        "source": "user",
        "callId": decisions(dsh, "tool/call")[0]["callId"],
    }


def test_command_rules_cover_persistent_shells_and_terminals(dsh):
    rules(dsh, "deny: {command: touch no}")
    dsh.patch(
        {"id": "tool-bash", "disabled": True},
        *({"id": row, "disabled": False} for row in ("tool-bash-persistent", "tool-terminal")),
    )
    sends = [{"text": "touch no"}, {"text": "tou", "submit": False}, {"text": "ch no"}]
    typed = [call("terminal_send", sessionId="t", **send) for send in sends]
    results = dsh.use(bash("touch no"), call("terminal_open", name="t"), *typed)
    assert codes(results) == [DENIED, None, DENIED, None, DENIED] and not (dsh.work / "no").exists()


def test_deny_wins_then_ask_then_allow(dsh):
    rules(dsh, "allow: {tool: bash}", "ask: {command: touch}")
    manage(dsh, "add", "project", "deny: {command: touch a}")
    assert codes(dsh.use(bash("touch a"), bash("touch b"), bash("true"))) == [DENIED, UNAPPROVED, None]
    assert [(each["effect"], each["source"]) for each in decisions(dsh)] == [("deny", "project"), ("ask", "user")]


def test_a_deny_rule_holds_without_a_sandbox_and_by_tool(dsh):
    dsh.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    rules(dsh, 'deny: {tool: "Wri*"}')
    assert codes(dsh.use(write("a", "x"), bash("true"))) == [DENIED, None]


def test_path_rules_follow_links_and_dots_in_every_file_tool(dsh):
    make_files(
        dsh.work, {"vault/key": "token 1\n", "src/a.pem": "token 2\n", "src/open": "token 3\n", "real/f": "token"}
    )
    for link, target in {"door": "vault", "alias": "real", "src/new": "../vault/unborn"}.items():
        (dsh.work / link).symlink_to(target)
    rules(dsh, "deny: {path: ./vault}", 'deny: {path: "*.pem"}', "deny: {path: ./alias}")
    dsh.patch({"id": "tool-str-replace-editor", "disabled": False})
    names = ["vault/key", "src/../vault/key", "door/key", f"{dsh.work}//vault/./key", "no/../door/key", "src/a.pem"]
    refused = [*map(read, [*names, "real/f", "/proc/self/cwd/vault/key"]), write("src/new", "x"), write("door/b", "x")]
    refused += [edit("door/key", "1", "2"), grep("token", path="door"), glob("*", path="vault")]
    refused += [call("str_replace_editor", command="view", path=f"{dsh.work}/door/key")]
    *results, found, listed, rooted = dsh.use(*refused, grep("token"), glob("*"), glob(f"{dsh.work}/door/*"))
    assert codes(results) == [DENIED] * len(refused)
    assert found.text == "Found 1 match.\n\nsrc/open\nLine 1: token 3\n"
    assert (listed.text, rooted.text) == ("src/open", "No files found.")


@pytest.mark.parametrize("effect", ["deny", "ask"])
def test_a_search_tells_nothing_of_a_file_under_a_rule(dsh, effect):
    make_files(dsh.work, {"text.pem": "token\n", "binary.pem": b"token\n" + b"x\n" * 50_000 + b"\0"})
    rules(dsh, f'{effect}: {{path: "*.pem"}}')
    (found,) = dsh.use(grep("token"))
    assert found.code is None and "pem" not in found.text and "binary" not in found.text


def test_a_denied_host_is_denied_with_a_last_dot_too(dsh):
    rules(dsh, "deny: {host: bad.test}")
    with Server() as server:
        server.be_proxy_of(dsh)
        (result,) = dsh.use(bash("curl -sS -m 60 http://bad.test./"), args=["--allow-host", "*"])
        assert "forbids it" in result.text and not server.tunnels


def test_an_ask_rule_does_not_lift_a_plugins_denial(dsh):
    rules(dsh, "ask: {command: id}")
    script = str(ROOT / "examples/process-plugin/deny_commands.py")
    config = {"command": "python3", "args": [script], "options": {"phrases": ["id"]}}
    dsh.patch({"insert": [{"id": "own", "name": "process-plugin", "config": config}]})
    assert codes(dsh.use(bash("id"))) == [DENIED]


def test_a_bare_name_covers_no_workspace_for_lying_below_it(dsh):
    make_files(dsh.work, {"open": "", "deep/work/file": ""})
    make_files(dsh.user_home, {"work/file": ""})
    rules(dsh, "deny: {path: work}")
    results = dsh.use(bash("true"), read("open"), read("deep/work/file"), read("~/work/file"))
    assert codes(results) == [None, None, DENIED, DENIED]


def test_an_allowed_path_does_not_stretch(dsh):
    (notes := dsh.user_home / "notes").mkdir()
    (notes / "out").symlink_to(dsh.user_home)
    (dsh.work / "build").symlink_to(dsh.user_home)
    rules(dsh, *(f"allow: {{path: {path}, sandbox: danger-full-access}}" for path in ("~/notes", "./build")))
    paths = ["~/notes/a", "~/notes/../b", "~/notes/out/c", "~/notes2", "build/d"]
    results = dsh.use(*(write(path, "x", **WIDER) for path in paths), bash("id", workdir=str(notes), **WIDER))
    assert codes(results) == [None] + [UNAPPROVED] * 5 and os.listdir(dsh.user_home) == ["notes"]


@pytest.mark.parametrize(
    "lines, args, reached",
    [
        (['allow: {host: "127.0.0.1:PORT"}'], [], True),
        (['allow: {host: "*"}', "allow: {host: 127.0.0.1}"], [], False),
        (["deny: {host: 127.0.0.1}"], ["--allow-host", "127.0.0.1:PORT"], False),
        (['ask: {host: "127.*"}'], ["--allow-host", "127.0.0.1:PORT"], False),
    ],
)
def test_host_rules(dsh, lines, args, reached):
    with Server() as server:
        rules(dsh, *(line.replace("PORT", str(server.port)) for line in lines))
        fetch = bash(f"curl -sS -m 60 --noproxy '' http://127.0.0.1:{server.port}/")
        dsh.use(fetch, fetch, args=[arg.replace("PORT", str(server.port)) for arg in args])
        assert len(server.seen) == 2 * reached
    assert [each["host"] for each in decisions(dsh)] == [f"127.0.0.1:{server.port}"] * (len(lines) == 1)


@pytest.mark.parametrize("effect", ["deny", "ask"])
def test_a_host_rule_closes_the_port_that_allow_host_forwards(dsh, effect):
    need_bubblewrap()
    with Server() as server:
        fetch = bash(f"curl -s -m 60 http://localhost:{server.port}/")
        dsh.script(fetch, after(lambda: manage(dsh, "add", "project", f"{effect}: {{host: localhost}}"), fetch))
        run = dsh.task("--allow-host", f"localhost:{server.port}", "Go.")
        assert len(server.seen) == 1 and f"localhost:{server.port} was not contacted" in run.err


@pytest.mark.parametrize("tool, code", [('"*"', UNAPPROVED), ("sandbox_port", None)])
def test_only_a_rule_that_names_the_tool_opens_a_port(dsh, tool, code):
    rules(dsh, f"allow: {{tool: {tool}}}")
    with Server() as server:
        assert codes(dsh.use(call("sandbox_port", action="forward", port=server.port))) == [code]


@pytest.mark.parametrize("name", ["permissions.yaml", "settings.yaml", "cordis.patch.yml"])
def test_a_link_into_the_workspace_does_not_let_the_model_configure_dsh(dsh, name):
    need_bubblewrap()
    make_files(dsh.work, {"dotfiles/file": "# Mine\n"})
    dsh.home.mkdir()
    (dsh.home / name).symlink_to(dsh.work / "dotfiles/file")
    dsh.use(bash("echo '# Other' > dotfiles/file; rm dotfiles/file; mv dotfiles aside"))
    assert (dsh.home / name).read_text() == "# Mine\n"


@pytest.mark.parametrize(
    "content",
    [
        "- deny: {command: [",
        "deny: [rm]",
        "- deny: {comand: rm}",
        "- denny: {command: rm}",
        "- allow: {}",
        "- allow: {command: null, tool: bash}",
        "- allow: {sandbox: danger-full-access}",
        "- allow: {command: a; b}",
        "- deny: {command: a | b}",
        "- deny: {command: 'git push:*'}",
        "- deny: {host: 'https://example.com/'}",
        "- deny: {path: '*.{pem,key}'}",
        "- ask: {path: $HOME/notes}",
        lambda path: path.write_text("#" * (1 << 20) + "\n"),
        os.mkfifo,
        lambda path: path.symlink_to("gone"),
    ],
)
def test_rules_that_cannot_be_read_deny_until_they_are_mended(dsh, content):
    dsh.home.mkdir()
    path = dsh.home / "permissions.yaml"
    content(path) if callable(content) else path.write_text(content)
    broken, mended = dsh.use(bash("touch a"), after(path.unlink, bash("touch b")))
    assert (broken.code, mended.code, os.listdir(dsh.work)) == (DENIED, None, ["b"]) and str(path) in broken.text


def test_doctor_finds_rules_that_cannot_be_read(dsh):
    path = rules(dsh, "deny: {comand: rm}")
    run = dsh.run("doctor")
    assert run.code == 1 and str(path) in run.out


def test_a_change_counts_from_the_next_call(dsh):
    rules(dsh, "deny: {command: id}")
    results = dsh.use(bash("id"), after(lambda: rules(dsh, "deny: {command: ls}"), bash("id")), bash("ls"))
    assert codes(results) == [DENIED, None, DENIED]


def test_the_command_keeps_a_file_as_it_was_saved(dsh):
    head, tail = "\ufeff# Mine\r\n\r\n", "# Why\r\n- deny: {command: id}\r\n"
    path = dsh.write_home("permissions.yaml", f"{head}- ask:\r\n    tool: write\r\n{tail}")
    assert '3. allow: {host: "a.example"}' in manage(dsh, "add", "user", "allow: {host: a.example}")
    assert "write" not in manage(dsh, "remove", "user", "1")
    assert "has no rule 9" in manage(dsh, "remove", "user", "9", expect=1)
    assert "comand" in manage(dsh, "add", "user", "deny: {comand: x}", expect=1)
    assert "WHERE is user or project" in manage(dsh, "add", "session", "deny: {tool: x}", expect=1)
    assert path.read_bytes().decode() == f'{head}{tail}- allow: {{host: "a.example"}}\r\n'
    assert codes(dsh.use(bash("id"))) == [DENIED]

    path.write_text(one_line := json.dumps([{"deny": {"tool": "a"}}, {"deny": {"tool": "b"}}]))
    assert "edit it" in manage(dsh, "remove", "user", "1", expect=1) and path.read_text() == one_line


def test_a_projects_rules_are_its_own_and_outside_it(dsh):
    manage(dsh, "add", "project", "deny: {command: id}")
    assert os.listdir(dsh.work) == [] and len(list(dsh.home.glob("permissions/work-*.yaml"))) == 1
    (other := dsh.folder / "other" / "work").mkdir(parents=True)
    assert "deny" in manage(dsh) and "deny" not in manage(dsh, cwd=other)


def test_no_rule_lets_a_replay_out_of_its_copy(dsh):
    rules(dsh, "allow: {command: touch *, sandbox: danger-full-access}")
    dsh.script(bash(f"touch {dsh.user_home}/made", **WIDER))
    session = dsh.task("Go.").session
    (dsh.user_home / "made").unlink()
    assert "bash" in dsh.run("replay", session).out and os.listdir(dsh.user_home) == []
