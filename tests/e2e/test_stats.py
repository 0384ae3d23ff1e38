"""`dsh sessions stats` and `/stats`."""

import json

import pytest

from harness import bash
from model import Reply
from stores import append_events, command, json_lines, shadow_history, use_store


def used(prompt, cached, output):
    return {"prompt_tokens": prompt, "prompt_cache_hit_tokens": cached, "completion_tokens": output}


def stats(dsh, *args):
    (report,) = json_lines(dsh, "sessions", "stats", "--json", *args)
    return report


def test_tokens_and_cost_by_model_and_in_total(dsh):
    use_store(dsh, "jsonl", compression="none")
    dsh.script(Reply(calls=bash("true").calls, usage=used(1000, 0, 100)), Reply(["done"], usage=used(3000, 1000, 200)))
    session = dsh.task("--model", "large", "Go.").session
    shadow_history(dsh.log_path(), "A summary.", {"inputTokens": 500, "outputTokens": 50})
    assert "cost" not in stats(dsh, session)["total"]

    dsh.write_home("settings.yaml", "prices:\n  models:\n    large: {input: 2, output: 10, cacheRead: 0.5}\n")
    report = stats(dsh, session)
    large, small = report["models"]
    assert (report["turns"], report["steps"], report["toolCalls"]) == (1, 2, 1)
    assert (large["model"], large["requests"], large["inputTokens"], large["outputTokens"]) == ("large", 2, 3000, 300)
    assert large["cacheHitRate"] == 0.25 and large["cost"] == report["total"]["cost"] == pytest.approx(0.0095)
    assert (small["provider"], small["inputTokens"], report["unpriced"]) == ("other", 500, ["other/small"])
    assert (report["total"]["requests"], report["total"]["outputTokens"]) == (3, 350)

    table = command(dsh, "sessions", "stats", session).out
    assert "0.0095" in table and "25%" in table and "leaves out" in table
    assert dsh.task("--continue", "/stats").out == table


def test_a_fork_counts_only_what_it_adds(dsh):
    dsh.script(*(Reply(["done"], usage=used(100, 0, output)) for output in (1, 10, 100)))
    parent = dsh.task("One.").session
    fork = dsh.task("--fork", parent, "Two.").session
    dsh.task("Three.", cwd=dsh.user_home)
    reports = [stats(dsh, *args) for args in ([fork], ["--here"], [])]
    assert [(r["sessions"], r["turns"], r["total"]["outputTokens"]) for r in reports] == [
        (1, 1, 10),
        (2, 2, 11),
        (3, 3, 111),
    ]


def test_speed_is_that_of_the_attempt_that_succeeded(dsh):
    use_store(dsh, "jsonl", compression="none")
    session = dsh.task("Go.").session
    at, path = {"turn": 2, "step": 1}, dsh.log_path()
    start = json.loads(path.read_text().splitlines()[-1])["time"]

    def chunk(ms, **keys):
        return "assistant/chunk", at | {"chunk": keys}, {"time": start + ms}

    source = {"kind": "model", "provider": "timed", "model": "m"}
    message = {"id": "m", "role": "assistant", "content": [], "source": source}
    usage = {"inputTokens": 7, "outputTokens": 100}
    append_events(
        path,
        ("request/header", {"header": {"config": source}, "reason": "change"}, {}),
        ("step/start", at, {}),
        chunk(50, type="text-delta", index=0, text="lost"),
        chunk(60, type="usage", usage={"inputTokens": 7, "outputTokens": 1}),
        chunk(60, type="finish", reason={"kind": "error"}),
        ("llm/retry", {"delayMs": 940}, {"time": start + 60, "ignorable": True}),
        chunk(1300, type="text-delta", index=0, text="kept"),
        ("assistant/message", at | {"message": message, "usage": usage}, {"time": start + 3300, "surfaceOp": "append"}),
    )
    timed = stats(dsh, session)["models"][-1]
    assert (timed["firstTokenMs"], timed["tokensPerSecond"], timed["requests"], timed["inputTokens"]) == (
        300,
        50,
        2,
        14,
    )
