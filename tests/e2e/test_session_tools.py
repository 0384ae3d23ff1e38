"""The `session_*` tools, and `@session` mentions."""

import base64
import json
import re

import pytest

from harness import bash, call, say
from stores import prompts, shadow_history, use_store


@pytest.fixture
def tools(dsh):
    assert not any(tool.startswith("session_") for tool in dsh.task("Warm up.") and dsh.model.requests[0].tools)
    dsh.patch({"id": "tool-session-query", "disabled": False})


def ids_in(result):
    return re.findall(r"^(session-\S+)", result.text, re.M)


def test_a_model_sees_only_its_own_workspace(dsh, tools):
    near, far = dsh.task("Walrus near.").session, dsh.task("Walrus far.", cwd=dsh.user_home).session
    search, named, *refused = dsh.use(
        call("session_search", query="walrus"),
        call("session_search", query="walrus", session_ids=[far]),
        call("session_event_search", query="walrus", session_id=far),
        call("session_trace", session_id=far),
        call("session_event_trace", session_id=far, seq=0),
        call("session_event_read", session_id=far, seq=0),
        call("session_event_read", session_id="absent", seq=0),
    )
    assert ids_in(search) == [near] and "Walrus near." in search.text and named.text == "No matches."
    assert {result.code for result in refused} == {"SESSION_QUERY_SESSION_NOT_FOUND"}
    assert refused[-2].text.replace(far, "absent") == refused[-1].text


def test_search_filters_and_lineage(dsh, tools):
    dsh.script(bash("echo walrus"))
    root = dsh.task("Go.").session
    fork = dsh.task("--fork", root, "A walrus.").session
    grandchild = dsh.task("--fork", fork, "--turns", "0", "Other.").session
    filters = [
        ({}, [fork, root]),
        ({"event_types": ["user/message"]}, [fork]),
        ({"parent_session_ids": [root]}, [fork]),
        ({"include_root_sessions": True}, [root]),
        ({"event_surfaces": ["shadowed"]}, []),
        ({"event_seq_to": 3}, []),
        ({"availability": ["live"]}, []),
        ({"created_at_from": "2020-01-01T08:00:00.5+08:00"}, [fork, root]),
        ({"event_time_to": "2020-01-01T00:00:00Z"}, []),
    ]
    *results, bad_time, trace = dsh.use(
        *(call("session_search", query="walrus", **keys) for keys, _ in filters),
        call("session_search", query="walrus", created_at_to="2020-01-01T00:00:00"),
        call("session_trace", session_id=fork),
    )
    assert [(result.code, ids_in(result)) for result in results] == [(None, ids) for _, ids in filters]
    assert bad_time.code == "SESSION_QUERY_INVALID_FILTER"
    assert f"Ancestor {root}" in trace.text and f"Descendant {grandchild}" in trace.text


def test_a_model_recovers_what_compaction_has_shadowed(dsh, tools):
    use_store(dsh, "jsonl", compression="none")
    session = dsh.task("The 密码 is tangerine.").session
    seq = next(e["seq"] for e in dsh.events("user/message", session) if e["data"]["source"]["kind"] == "user")
    shadow_history(dsh.log_path(session), "Nothing much.")
    summary = dsh.events(session=session)[-1]["seq"]
    search, read, trace, missing = dsh.use(
        call("session_event_search", query="密码"),
        call("session_event_read", seq=seq, before=1, after=2),
        call("session_event_trace", seq=seq),
        call("session_event_read", seq=10**6),
        args=["--resume", session],
    )
    assert "tangerine" not in json.dumps(dsh.requests[2])
    (hit,) = search.text.splitlines()[1:]
    assert re.fullmatch(rf"seq {seq}, user/message, \S+Z, shadowed: The 密码 is tangerine\.", hit)
    _, whole, _, _ = read.text.splitlines()
    assert json.loads(whole)["data"]["content"][0]["text"] == "The 密码 is tangerine."
    assert f"Replaced, in turn, by: [{summary}]" in trace.text and missing.code == "SESSION_QUERY_EVENT_NOT_FOUND"


def uri(session):
    return "dsh-session:" + base64.urlsafe_b64encode(json.dumps(session).encode()).decode().rstrip("=")


MENTIONS = {
    "link": lambda id: f"@[the plan]({uri(id)})",
    "uri": uri,
    "id": lambda id: f"@{id}",
    "prefix": lambda id: f"@session:{id[8:16]}",
    "twice": lambda id: f"@session:{id} and @{id}",
}


def recalled(dsh):
    return [text for text in prompts(dsh.requests[-1]) if "The user mentioned the session" in text]


@pytest.mark.parametrize("form", MENTIONS)
def test_a_mention_brings_in_what_was_said(dsh, form):
    dsh.script(bash("echo tool-noise"), say("Use a queue."))
    other = dsh.task("Plan it.", cwd=dsh.user_home).session
    run = dsh.task(f"Follow {MENTIONS[form](other)}.")
    (excerpt,) = recalled(dsh)
    assert excerpt.endswith('user: "Plan it."\nassistant: "Use a queue."\n') and "plain text" not in run.err
    dsh.task("Go by @" + run.session)
    assert "Use a queue." not in recalled(dsh)[0]


def test_an_excerpt_keeps_the_start_and_the_end_within_its_bound(dsh):
    dsh.patch({"id": "session-reference", "config": {"maxReferenceBytes": 1000}})
    other = dsh.task("Opening " + '"' * 5000).session
    for turn in range(6):
        dsh.task("--continue", f"Turn {turn} " + "é" * 100)
    dsh.task(f"See @{other}")
    (excerpt,) = recalled(dsh)
    assert "Opening" in excerpt and "Turn 5" in excerpt and "Turn 0" not in excerpt and "left out" in excerpt
    assert len(excerpt.split("\n\n", 1)[1].encode()) < 1050


def test_a_mention_that_cannot_be_followed_is_named_and_stays_text(dsh):
    sessions = [dsh.task(f"Task {n}.").session for n in range(4)]
    run = dsh.task(f"@session-manager.ts @session:session- me@{sessions[0]}")
    assert "no such session" in run.err and "4 sessions start like that" in run.err and not recalled(dsh)
    assert "at most 3" in dsh.task(" ".join("@" + id for id in sessions)).err and len(recalled(dsh)) == 3
    assert "it is this session" in dsh.task("--resume", sessions[0], "@" + sessions[0]).err
