"""Session titles."""

import json

import pytest

from harness import bash, refusal, say, wait_for
from model import Raw, Reply
from stores import found, listed


@pytest.fixture
def asked(dsh):
    """Turns the model-written title on. The list holds the requests for one."""
    dsh.patch({"id": "session-title-llm", "disabled": False})
    return []


def title_replies(dsh, asked, reply, **config):
    dsh.patch({"id": "session-title-llm", "merge": config})
    dsh.model.aside = lambda request: asked.append(request) or reply


def once(condition):
    return lambda _: wait_for(condition) and say("done")


def test_a_short_run_asks_for_no_title_and_shows_its_prompt(dsh, asked):
    dsh.script(bash("true"), bash("true"))
    title_replies(dsh, asked, say("Unused"))
    dsh.task("Fix the parser.")
    assert (
        asked == [] and dsh.events("session/title-llm-request") == [] and listed(dsh)[0]["title"] == "Fix the parser."
    )


def test_a_long_run_gets_one_title_beside_its_work(dsh, asked):
    dsh.script(bash("true"), once(lambda: listed(dsh)[0]["title"] == "Parser repair"))
    usage = {"prompt_tokens": 30, "completion_tokens": 3}
    title_replies(dsh, asked, Reply(['"Parser repair"\nHope that helps!'], usage=usage), afterMs=0)
    session = dsh.task("Fix the parser.").session
    (request,) = asked
    assert request.received > dsh.model.requests[0].answered and request.json["max_tokens"] == 64
    assert json.loads(request.json["messages"][1]["content"]) == ["Fix the parser."]
    assert dsh.events("session/title")[0]["data"]["usage"] == {"inputTokens": 30, "outputTokens": 3}
    assert found(dsh, "repair") == [session]

    dsh.script(bash("true"))
    title_replies(dsh, asked, say("Unused"))
    dsh.task("--continue", "More.")
    assert len(dsh.events("session/title-llm-request")) == 1


@pytest.mark.parametrize("reply", [refusal(500), say(" "), Raw([], then="hang")], ids=["error", "blank", "hang"])
def test_a_title_that_fails_or_hangs_does_not_touch_the_run(dsh, asked, reply):
    dsh.script(bash("true"), once(lambda: asked))
    title_replies(dsh, asked, reply, afterMs=0, timeoutMs=600000)
    assert dsh.task("Fix the parser.").out == "done\n"
    assert len(asked) == 1 and listed(dsh)[0]["title"] == "Fix the parser."


def test_the_users_title_stays(dsh, asked):
    dsh.task("Fix the parser.")
    assert dsh.task("--continue", "/title").out == "Fix the parser.\n"
    dsh.task("--continue", "/title 我的标题\x1b" + "长" * 100)
    title = listed(dsh)[0]["title"]
    assert title.startswith("我的标题") and len(title.encode()) <= 80 and "\x1b" not in title
    dsh.script(bash("true"))
    title_replies(dsh, asked, say("Unused"), afterMs=0)
    dsh.task("--continue", "More.")
    assert dsh.events("session/title-llm-request") == [] and listed(dsh)[0]["title"] == title


def test_the_other_provider_follows_all_prompts(dsh):
    row = {"id": "titles", "name": "session-title-all-prompts-llm", "config": {"afterMs": 0}}
    dsh.patch({"insert": [row]})
    for args, title in ((["One"], "One"), (["--continue", "Two"], "One and Two")):
        dsh.script(bash("true"), once(lambda: len(dsh.events("session/title")) == len(args)))
        dsh.model.aside = lambda request: say(" and ".join(json.loads(request.json["messages"][1]["content"])))
        dsh.task(*args)
        assert listed(dsh)[0]["title"] == title
