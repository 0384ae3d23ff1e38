"""Delegating in this process: fresh and forked children, messages, named agents, worktrees, ralph and faults."""

import itertools
import json
import re
import subprocess

import pytest

from cast import ID, Cast, after, child_of, delegate, heard, states, to_child
from harness import bash, call, check_log, read_records, refusal, say, stream, wait_for
from model import Reply
from providers import MODELS, Turn, history_of, shell, stand_ins
from rpc_client import Gate

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def opening(gate, reply):
    return lambda _: gate.open() or reply


def test_a_fresh_child_sees_only_its_prompt_and_its_parent_only_the_answer(dsh):
    cast = Cast(dsh, main=[delegate("kid")], kid=[bash("echo inner-$((1+1))"), say("It is two.")])
    run = dsh.task("A secret of the parent.")
    assert run.out == "main done\n" and "[kid] * bash echo inner" in run.err
    assert "secret of the parent" not in cast.heard("kid") and "inner-2" in cast.heard("kid")
    parent, child = (cast.requests(role)[0].json for role in ("main", "kid"))
    assert (child["tools"], child["messages"][0]) == (parent["tools"], parent["messages"][0])
    assert "It is two." in cast.heard("main") and "inner-2" not in cast.heard("main")

    started, ended = states(dsh, run.session)
    assert started["callId"] == dsh.events("tool/call", run.session)[0]["data"]["callId"]
    assert (started["status"], ended["status"], ended["usage"]["outputTokens"]) == ("running", "completed", 20)
    header, *events = read_records(dsh.log_path(ended["sessionId"]))
    assert (header["parentSession"], header["origin"], header["delegationDepth"]) == (run.session, "subagent", 1)
    check_log(events)


def test_children_are_not_listed_or_continued_but_are_counted_and_deleted(dsh):
    Cast(dsh, main=[delegate("kid")], kid=[delegate("grandkid")])
    run = dsh.task("Go.")
    assert [json.loads(line)["id"] for line in dsh.run("sessions", "list", "--json").out.splitlines()] == [run.session]
    assert len(dsh.run("sessions", "list", "--subagents").out.splitlines()) == 3
    stats = json.loads(dsh.run("sessions", "stats", run.session, "--json").out)
    assert (stats["sessions"], stats["total"]["requests"]) == (3, 5)
    dsh.task("--resume", child_of(dsh, run.session), "By itself.")
    assert dsh.task("--continue", "More.").session == run.session
    assert dsh.run("sessions", "delete", run.session).code == 0
    assert not list(dsh.home.glob("sessions/*/*"))


def test_the_sqlite_store_does_not_continue_a_child_either(dsh):
    rows = {"session-persistence-jsonl": True, "session-persistence-sqlite": False}
    dsh.patch(*({"id": row, "disabled": disabled} for row, disabled in rows.items()))
    Cast(dsh, main=[delegate("kid", "subagent_fork")])
    run = dsh.task("Go.")
    dsh.task("--resume", re.search(ID, dsh.requests[-1]["messages"][-1]["content"])[0], "By itself.")
    assert dsh.task("--continue", "More.").session == run.session


def test_a_row_makes_a_tool_with_fixed_choices(dsh):
    config = {"toolName": "scout", "agentOptions": {"model": "deepseek-v4-pro"}, "toolFilter": {"allow": ["g*p"]}}
    dsh.patch({"id": "preset-standard", "insert": [{"id": "scout", "name": "tool-subagent", "config": config}]})
    cast = Cast(dsh, main=[delegate("kid", "scout")])
    dsh.task("Go.")
    (request,) = cast.requests("kid")
    assert (request.tools, request.json["model"]) == (["grep"], "deepseek-v4-pro")


def test_json_output_has_only_the_sessions_own_events(dsh):
    Cast(dsh, main=[delegate("kid")])
    check_log([json.loads(line) for line in dsh.task("--json", "Go.").out.splitlines()])


def test_forks_send_their_parents_bytes(dsh):
    forks = Reply(calls=[*delegate("one", "subagent_fork").calls, *delegate("two", "subagent_fork").calls])
    cast = Cast(dsh, main=[bash("echo early"), say("First answer."), forks], one=[bash("true")])
    run = dsh.task("First.")
    dsh.task("--resume", run.session, "Second.")
    parent = cast.requests("main")[2].body
    shared = parent[: parent.index(b'{"role":"user","content":"Second."')]
    assert b"First answer." in shared
    for request in cast.requests("one") + cast.requests("two"):
        assert request.body.startswith(shared) and "Second." not in heard(request)
    header, *events = read_records(dsh.log_path(child_of(dsh, run.session)))
    assert events[header["seedLength"]]["type"] == "session/end-seed"
    check_log(events)
    assert json.loads(dsh.run("sessions", "stats", run.session, "--json").out)["total"]["requests"] == 7


def test_a_headless_run_waits_for_the_background(dsh):
    gate = Gate(say("Found it."))
    cast = Cast(dsh, main=[delegate("kid", background=True), say("Waiting."), say("All done.")], kid=[gate])
    process = dsh.start(*dsh.task_args("Go."))
    assert process.stdout.readline() == b"Waiting.\n"
    gate.open()
    assert dsh.finish(process).out == "All done.\n" and "Found it." in cast.heard("main")


def test_a_goal_spends_no_rounds_on_waiting(dsh):
    gate = Gate()
    Cast(dsh, main=[delegate("kid", background=True), say("Waiting.")], kid=[gate])
    process = dsh.start(*dsh.task_args("--max-steps", "6", "/goal Find it."))
    assert process.stdout.readline() == b"Waiting.\n"
    gate.open()
    assert len(dsh.events("turn/start", dsh.finish(process).session)) > 2


def test_a_child_is_not_finished_while_its_own_children_work(dsh):
    gate = Gate(say("Deep answer."))
    kid = [delegate("grandkid", background=True), opening(gate, say("Too early.")), say("Final.")]
    cast = Cast(dsh, main=[delegate("kid")], kid=kid, grandkid=[gate])
    dsh.task("Go.")
    assert "Final." in cast.heard("main") and "Deep answer." in cast.heard("kid")


def test_a_message_steers_a_working_child_and_continues_a_finished_one(dsh):
    gate = Gate(bash("true"))
    main = [delegate("kid", background=True), after(gate, to_child("send_message", message="Turn left."))]
    cast = Cast(dsh, main=[*main, opening(gate, say("Waiting."))], kid=[gate, say("Turned.")])
    run = dsh.task("Go.")
    child = child_of(dsh, run.session)
    assert "Turn left." in heard(cast.requests("kid")[1]) and len(dsh.events("turn/start", child)) == 1

    cast = Cast(dsh, main=[to_child("send_message", message="Now right.")], kid=[say("Turned again.")])
    dsh.task("--resume", run.session, "More.")
    assert "Turned." in cast.heard("kid") and "Turned again." in cast.heard("main")


def test_interrupting_listing_and_reporting(dsh):
    def stopped(_):
        wait_for(lambda: len(states(dsh, "session-*")) == 2)
        return call("list_agents")

    working = Gate()
    kid = [Reply(["Half way."], [("report", {"output": "Early news."})]), working]
    main = [
        delegate("kid", background=True),
        after(working, call("list_agents")),
        to_child("interrupt_agent", "agent_id"),
    ]
    cast = Cast(dsh, main=[*main, stopped, call("interrupt_agent", agent_id="nobody")], kid=kid)
    run = dsh.task("Go.")
    working.open()
    _, before, _, later, unknown = dsh.results(run.session)
    assert "[running] kid" in before.text and "[interrupted] kid" in later.text
    assert unknown.code == "SUBAGENT_NOT_FOUND"
    assert "Early news." in cast.heard("main") and "What it had said:\nHalf way." in cast.heard("main")


def test_a_one_shot_child_in_the_background_is_a_job(dsh):
    dsh.patch({"id": "tool-subagent", "merge": {"backgroundMode": "one-shot"}})
    wait = call("job_output", job_id="subagent-1", wait=True)
    Cast(dsh, main=[delegate("kid", background=True), wait, call("list_agents"), to_child("send_message", message="x")])
    _, output, _, refused = dsh.results(dsh.task("Go.").session)
    assert "kid done" in output.text and refused.code == "SUBAGENT_NOT_CONTINUABLE"


def test_output_follows_a_schema(dsh):
    main = [delegate("kid", output_schema=NUMBER), delegate("stubborn", output_schema=NUMBER)]
    cast = Cast(dsh, main=[*main, delegate("x", output_schema={"type": 7})], kid=[say('{"n": "x"}'), say('{"n": 4}')])
    good, bad, invalid = dsh.results(dsh.task("Go.").session)
    assert good.text.startswith('{"n":4}') and "Your answer was refused" in cast.heard("kid")
    assert (bad.code, len(cast.requests("stubborn")), invalid.code) == ("INVALID_OUTPUT", 4, "INVALID_SCHEMA")


def test_persona_model_and_tools_hold_for_descendants_and_after_a_resume(dsh):
    options = {"persona": "Speak like a judge.", "model": "deepseek-v4-pro", "tools": ["read", "subagent"]}
    main = [delegate("kid", **options), delegate("x", tools=["teleport"])]
    cast = Cast(dsh, main=main, kid=[bash("touch made"), delegate("grandkid")])
    run = dsh.task("Go.")
    assert dsh.results(run.session)[1].code == "INVALID_ARGS" and not (dsh.work / "made").exists()
    cast = Cast(dsh, main=[to_child("send_message", message="Again.")])
    dsh.task("--resume", run.session, "More.")
    for request in cast.requests("kid") + cast.requests("grandkid"):
        assert (request.tools, request.json["model"]) == (["read", "subagent"], "deepseek-v4-pro")
    assert "like a judge" in cast.requests("kid")[-1].json["messages"][0]["content"]


def test_named_agents_come_from_claude_codes_files(dsh):
    folder = dsh.work / ".claude/agents"
    folder.mkdir(parents=True)
    text = "\ufeff---\nname: critic\ndescription: Finds faults.\n"
    text += "tools: Grep, Glob, Bash(git:*)\nmodel: sonnet\n---\nBe harsh."
    (folder / "a.md").write_bytes(text.replace("\n", "\r\n").encode())
    (folder / "broken.md").write_text("No front matter.")
    cast = Cast(dsh, main=[delegate("kid", agent="critic"), delegate("x", agent="poet")])
    run = dsh.task("Go.")
    (request,) = cast.requests("kid")
    assert request.tools == ["glob", "grep"] and "Be harsh." in request.json["messages"][0]["content"]
    assert request.json["model"] == dsh.requests[0]["model"] and "- critic: Finds faults." in cast.heard("main")
    assert "the agents are: critic" in dsh.results(run.session)[1].text and "broken.md" in run.err


@pytest.mark.parametrize("denied", ["Bash (rm:*, read)", "Write Bash", "[Write, Bash]"])
def test_a_named_agent_without_bash_has_no_other_shell(dsh, denied):
    dsh.patch({"id": "tool-terminal", "disabled": False})
    (dsh.home / "agents").mkdir(parents=True)
    (dsh.home / "agents/calm.md").write_text(f"---\ndescription: Runs nothing.\ndisallowedTools: {denied}\n---\n")
    cast = Cast(dsh, main=[delegate("kid", agent="calm")])
    dsh.task("Go.")
    withheld = set(cast.requests("main")[0].tools) - set(cast.requests("kid")[0].tools)
    assert {"bash", "terminal_open", "terminal_send"} <= withheld and "read" not in withheld


def test_depth_and_breadth_are_capped(dsh):
    dsh.patch({"id": "subagent", "config": {"maxOpenPerTree": 4}})
    gate = Gate()
    wide = [delegate("slow", background=True, persona=str(n)) for n in range(5)]
    Cast(dsh, a=[delegate("b")], b=[delegate("c")], c=[delegate("d")], main=[delegate("a")])
    run = dsh.task("Go.")
    assert dsh.results(child_of(dsh, child_of(dsh, child_of(dsh, run.session))))[0].code == "SUBAGENT_DEPTH"
    Cast(dsh, main=[*wide, opening(gate, say("Waiting."))], slow=[gate] * 4)
    assert [result.code for result in dsh.results(dsh.task("Go.").session)] == [None] * 4 + ["SUBAGENT_LIMIT"]


@pytest.mark.parametrize(
    "replies, code, partial",
    [
        ([refusal(400)], "INVALID_REQUEST", ""),
        ([stream({"content": "Cut of"}, finish="length")], "MAX_TOKENS", "Cut of"),
        ([stream({"content": "Dropped"}, finish=None, then="drop")] * 30, "TRANSPORT", "Dropped"),
        ([bash("true")] * 30, "SUBAGENT_LIMIT", ""),
    ],
)
def test_a_failure_reaches_the_parent_with_what_was_said(dsh, replies, code, partial):
    dsh.patch({"id": "subagent", "config": {"maxStepsPerTask": 5}})
    Cast(dsh, main=[delegate("kid")], kid=[Reply(["Step one worked."], bash("true").calls), *replies])
    run = dsh.task("Go.")
    (result,) = dsh.results(run.session)
    assert result.code == code == states(dsh, run.session)[-1]["error"]["code"]
    assert "Step one worked." in result.text and partial in result.text


def test_a_flood_of_words_is_cut(dsh):
    cast = Cast(dsh, main=[delegate("kid", background=True)], kid=[say("word " * 100_000)])
    dsh.task("Go.")
    assert "more bytes are left out" in cast.heard("main") and len(cast.heard("main")) < 50_000


def test_a_missing_provider_is_named(dsh):
    dsh.patch({"id": "subagent-spawn-in-process", "disabled": True})
    Cast(dsh, main=[delegate("kid")])
    assert dsh.results(dsh.task("Go.").session)[0].code == "UNKNOWN_PROVIDER"


def is_running(marker):
    return subprocess.run(["pgrep", "-f", f"^sleep {marker}"], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("ending, marker", [("kill", "771.1"), ("terminate", "771.2")])
def test_a_child_ends_with_the_host_and_can_go_on_afterwards(dsh, ending, marker):
    Cast(dsh, main=[delegate("kid", background=True)], kid=[bash("echo kept-$((2+3))"), bash(f"sleep {marker}")])
    process = dsh.start(*dsh.task_args("Go."))
    wait_for(lambda: is_running(marker))
    assert process.stdout.readline() == b"main done\n"
    getattr(process, ending)()
    session = dsh.finish(process).session
    wait_for(lambda: not is_running(marker))

    cast = Cast(dsh, main=[to_child("send_message", message="Go on.")], kid=[say("Resumed.")])
    dsh.task("--resume", session, "More.")
    assert "kept-5" in cast.heard("kid") and "interrupted" in cast.heard("main") and "Resumed." in cast.heard("main")
    assert [state["status"] for state in states(dsh, session)] == ["running", "interrupted", "running", "completed"]


def git(dsh, *args):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *args]
    return subprocess.run(command, cwd=dsh.work, env=dsh.env, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def repository(dsh):
    git(dsh, "init", "-q")
    (dsh.work / "a.txt").write_text("one\n")
    git(dsh, "add", ".")
    git(dsh, "commit", "-qm", "First")
    (dsh.work / "a.txt").write_text("one\ntwo\n")
    (dsh.work / "new.txt").write_text("untracked\n")


def test_a_worktree_hands_back_a_diff(dsh, repository):
    status = git(dsh, "status", "--porcelain")
    work = bash(f"cat new.txt >> a.txt; printf '\\0' > b.bin; touch {dsh.work}/escaped")
    Cast(dsh, main=[delegate("kid", worktree=True)], kid=[work])
    (result,) = dsh.results(dsh.task("Go.").session)
    assert "+untracked" in result.text and git(dsh, "status", "--porcelain") == status
    git(dsh, "apply", re.search(r"\S+\.patch", result.text)[0])
    assert (dsh.work / "a.txt").read_text() == "one\ntwo\nuntracked\n" and (dsh.work / "b.bin").read_bytes() == b"\0"


def test_an_unchanged_worktree_goes_and_comes_back_when_needed(dsh, repository):
    def again(request):
        assert len(git(dsh, "worktree", "list").splitlines()) == 1
        return to_child("send_message", message="Change it.")(request)

    cast = Cast(
        dsh, main=[delegate("kid", worktree=True), again], kid=[bash("ls"), say("Seen."), bash("echo 3 >a.txt")]
    )
    dsh.task("Go.")
    assert "It changed no file." in cast.heard("main") and "-two\n+3" in cast.heard("main")


def test_a_task_that_comes_while_a_worktree_is_removed_gets_it_back(dsh, repository):
    marks = dsh.work / ".git"
    (marks / "bin").mkdir()
    (marks / "bin/git").write_text(
        f"""#!/bin/sh
case "$*" in *"worktree remove"*) ;; *) exec /usr/bin/git "$@" ;; esac
touch {marks}/removing
until [ -e {marks}/sent ]; do sleep 0.01; done
/usr/bin/git "$@"
touch {marks}/removed
"""
    )
    (marks / "bin/git").chmod(0o755)
    dsh.env["PATH"] = f"{marks}/bin:{dsh.env['PATH']}"

    def once(mark, reply):
        return lambda request: wait_for((marks / mark).exists) and reply(request)

    main = [
        delegate("kid", background=True, worktree=True),
        once("removing", to_child("send_message", message="Change it.")),
        lambda _: (marks / "sent").touch() or say("Waiting."),
    ]
    cast = Cast(dsh, main=main, kid=[say("Seen."), once("removed", lambda _: bash("echo 3 >a.txt"))])
    dsh.task("Go.")
    assert "-two\n+3" in cast.heard("main")


def test_a_worktree_needs_a_repository(dsh):
    Cast(dsh, main=[delegate("kid", worktree=True)])
    (result,) = dsh.results(dsh.task("Go.").session)
    assert result.code == "WORKTREE_FAILED" and "not a git repository" in result.text


def test_rules_hold_in_a_worktree_and_for_the_files_that_it_copies(dsh, repository):
    assert dsh.run("permissions", "add", "project", "deny: {path: new.txt}").code == 0
    reads = [call("read", file_path=path) for path in ("new.txt", str(dsh.work / "new.txt"), "a.txt")]
    Cast(dsh, main=[delegate("kid", worktree=True)], kid=reads)
    child = child_of(dsh, dsh.task("Go.").session)
    assert [result.code for result in dsh.results(child)] == ["TOOL_DENIED", "TOOL_DENIED", None]


def round_report(status, handoff):
    return say(json.dumps({"status": status, "handoff": handoff}))


def test_ralph_passes_only_a_bounded_handoff_from_round_to_round(dsh):
    dsh.patch({"id": "tool-ralph", "config": {"maxHandoffChars": 20, "maxRounds": 5}})
    rounds = [round_report("continue", "x" * 21), round_report("continue", "first"), round_report("continue", "second")]
    main = [call("ralph", objective="[role r]"), call("ralph", objective="[role s]", maxRounds=1)]
    main.append(call("ralph", objective="x", maxRounds=6))
    cast = Cast(dsh, main=main, r=[*rounds, round_report("complete", "third")], s=[round_report("continue", "more")])
    done, limited, refused = dsh.results(dsh.task("Go.").session)
    assert "complete in round 3" in done.text and "third" in done.text
    assert "\nsecond\n" in cast.heard("r") and "\nfirst\n" not in cast.heard("r")
    assert "budget-limited in round 1" in limited.text and refused.code == "INVALID_ARGS"


@pytest.mark.parametrize("route", ["anthropic", "openai", "gemini"])
@pytest.mark.parametrize("first_reply", [Turn("First answer.", [], "A thought."), refusal(402)])
def test_a_fork_shares_its_parents_bytes_in_every_protocol(dsh, route, first_reply):
    fork = Turn(calls=delegate("kid", "subagent_fork").calls)
    with stand_ins(dsh) as servers:
        server = servers[route].play(first_reply, fork, shell("true"))
        dsh.run(*dsh.task_args("--model", MODELS[route], "First."))
        dsh.task("--continue", "Second.")
    _, parent, forked, later, _ = map(history_of, server.requests)
    assert forked.startswith(parent[: parent.index('Second."')]) and later.startswith(forked)


def test_a_fork_joins_user_messages_for_a_server_that_needs_that(dsh):
    def alternating(reply):
        def answer(request):
            roles = [message["role"] for message in request.json["messages"]]
            clash = ("user", "user") in itertools.pairwise(roles)
            return refusal(400, "Conversation roles must alternate user/assistant") if clash else reply

        return answer

    cast = Cast(dsh, main=[say("Hello."), refusal(402), *[alternating(delegate("kid", "subagent_fork"))] * 2])
    session = dsh.task("First.").session
    dsh.task("--resume", session, "Unanswered.", expect=1)
    dsh.task("--resume", session, "Third.")
    first, reply, joined = (message["content"] for message in cast.requests("kid")[0].json["messages"][1:])
    assert (first, reply) == ("First.", "Hello.") and re.fullmatch(r"Unanswered\.\n\n.*\[role kid\]", joined, re.S)
