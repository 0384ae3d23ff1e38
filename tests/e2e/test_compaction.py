"""A session stays inside its window: by pruning, by summaries, and at the last with no model at all."""

import json
import re
import signal
from pathlib import Path

import pytest

from harness import bash, call, check_log, check_prefixes, read_records, refusal, say, wait_for
from model import Raw
from tooling import make_files

SILENT_OVERFLOW = "The prompt is too long."


def text_of(request):
    return "\n".join(message["content"] for message in request["messages"])


def asks_for_summary(request):
    return "Answer with the notes alone" in request.json["messages"][-1]["content"]


class Server:
    """Plays `steps`, counts four bytes a token, and refuses what does not fit its real window."""

    def __init__(self, dsh, steps, window=16000, real_window=None, summarise=None, **compaction):
        dsh.patch(
            {"id": "llm-deepseek", "merge": {"defaultContextWindow": window}},
            {"id": "compaction-basic", "config": compaction},
        )
        self.steps, self.window = list(steps), real_window or window
        self.summarise = summarise or (lambda request: say(f"notes {len(self.summaries)}"))
        self.summaries, self.accepted, self.refused = [], [], []
        dsh.model.script = dsh.model.aside = self.answer

    def answer(self, request):
        tokens = len(request.body) // 4
        if tokens > self.window:
            self.refused.append(request)
            return refusal(400, SILENT_OVERFLOW)
        if asks_for_summary(request):
            self.summaries.append(request)
            reply = self.summarise(request)
        else:
            self.accepted.append(request)
            reply = self.steps.pop(0) if self.steps else say("done")
        if not isinstance(reply, Raw):
            reply.usage = {"prompt_tokens": tokens, "completion_tokens": 10}
        return reply


def printing(count, size=3000):
    return [bash(f"echo step-{n}; head -c {size} /dev/zero | tr '\\0' x") for n in range(count)]


def test_a_long_task_goes_through_many_compactions(dsh):
    server = Server(dsh, printing(60))
    run = dsh.task("Keep the frobnicator blue.")
    assert run.out == "done\n" and not server.refused and len(server.summaries) >= 4
    assert run.err.count("compacted ") == len(server.summaries)
    check_log(dsh.events())

    last = server.accepted[-1].json["messages"]
    assert f"<compacted-summary>\nnotes {len(server.summaries)}\n" in last[1]["content"]
    assert last[1]["content"].count("Keep the frobnicator blue.") == 1
    assert "step-59" in last[-1]["content"] and last[2]["role"] == "assistant"


def test_notes_and_attached_files_leave_room_in_a_small_window(dsh):
    skills = {f".claude/skills/s{n}.md": f"---\ndescription: {'word ' * 60}\n---\nDo it." for n in range(200)}
    make_files(dsh.work, {**skills, "AGENTS.md": "rule\n" * 12000})
    make_files(dsh.home, {"memory/user.md": "note\n" * 12000, "settings.yaml": "memory: {enabled: true}"})
    server = Server(dsh, printing(10))
    run = dsh.task("Go.")
    assert "a quarter of the model's window" in run.err and "an eighth of the model's window" in run.err
    assert not server.refused and text_of(server.accepted[-1].json).count(": word") == 200


def test_attached_files_share_part_of_the_window(dsh):
    make_files(dsh.work, {name: "text " * 10000 for name in "abcd"})
    server = Server(dsh, [])
    dsh.task("Compare @a @b @c @d")
    assert not server.refused and text_of(server.accepted[0].json).count("The first 6400 of 50000 bytes") == 4


def test_outdated_instructions_are_compacted_before_they_overflow(dsh):
    make_files(dsh.work, {"AGENTS.md": "rule " * 1600})
    server = Server(dsh, [bash(f"echo {n} >> AGENTS.md") for n in range(12)])
    dsh.task("Go.")
    assert server.summaries and not server.refused


def test_only_a_compaction_breaks_the_cached_prefix(dsh):
    server = Server(dsh, printing(30))
    dsh.task("Go.")
    epochs = {}
    for request in server.accepted:
        epochs.setdefault(request.json["messages"][1]["content"], []).append(request)
    assert len(epochs) == len(server.summaries) + 1
    for requests in epochs.values():
        check_prefixes([requests[0], *requests])

    # The summary request is itself the start of what the provider has cached.
    asked, cached = server.summaries[0].json, next(iter(epochs.values()))[-1].json
    assert asked["tools"] == cached["tools"] and asked["max_tokens"] == 2000
    assert asked["messages"][:-1] == cached["messages"][: len(asked["messages"]) - 1]


def test_the_log_tells_what_a_summary_replaced(dsh):
    Server(dsh, printing(20))
    dsh.task("Go.")
    events = dsh.events()
    at = next(index for index, event in enumerate(events) if event["type"] == "compaction/start")
    start, summary, message, end = events[at:][:4]
    seqs = summary["data"]["shadowedSeqs"]
    assert message["surfaceOp"] == {"op": "replace", "start": seqs[0], "end": seqs[-1]}
    assert message["sourceEventSeqs"] == [start["seq"], summary["seq"], *seqs]
    assert summary["data"]["usage"]["outputTokens"] == 10 and end["data"] == start["data"]


def test_long_results_are_pruned_before_anything_is_summarised(dsh):
    server = Server(dsh, [bash("seq 9000"), *printing(20)], window=32000)
    dsh.task("Go.")
    assert not server.summaries and len(dsh.events("compaction/prune")) == 1
    pruned = server.accepted[-1].json["messages"][3]["content"]
    assert pruned.startswith("1\n2\n") and pruned.endswith("9000\n") and len(pruned) < 5500
    whole = Path(re.search(r"the whole result is in (\S+)]", pruned)[1])
    assert whole.read_text().split() == [str(n) for n in range(1, 9001)]


def test_unread_results_that_exceed_the_window_are_pruned(dsh):
    many = bash("seq 8000")
    many.calls *= 5
    server = Server(dsh, [many], window=20000)
    assert dsh.task("Go.").out == "done\n"
    assert not server.refused and len(dsh.events("compaction/prune")) == 5


def test_a_window_that_is_smaller_than_declared_is_learned(dsh):
    server = Server(dsh, printing(60), window=1_000_000, real_window=16000)
    assert dsh.task("Go.").out == "done\n"
    assert len(server.refused) <= 2 and len(server.summaries) >= 4


def test_a_history_too_large_for_one_summary_request_goes_in_pieces(dsh):
    Server(dsh, printing(40), window=1_000_000)
    dsh.task("Go.")
    server = Server(dsh, [], window=40000, real_window=12000)
    assert dsh.task("--continue", "Now on a small model.").out == "done\n"
    pieces = [text_of(request.json) for request in server.summaries]
    assert len(pieces) > 2 and not any(request.tools for request in server.summaries)
    assert "notes 1" in pieces[1] and all(f"step-{n}\n" in "".join(pieces) for n in range(0, 30, 7))
    assert server.accepted[-1].json["messages"][-1]["content"] == "Now on a small model."


@pytest.mark.parametrize("answer", [bash("echo no"), say("  ")], ids=["a call", "blank"])
def test_a_model_that_does_not_summarise_is_asked_without_tools(dsh, answer):
    server = Server(dsh, printing(20), summarise=lambda request: answer if request.tools else say("plain notes"))
    dsh.task("Go.")
    assert "plain notes" in server.accepted[-1].json["messages"][1]["content"]
    assert not any("echo no" in event["data"]["arguments"] for event in dsh.events("tool/call"))


def test_the_last_resort_needs_no_model(dsh):
    server = Server(dsh, printing(40), summarise=lambda _: refusal(500), compactionRetries=0)
    run = dsh.task("Keep the frobnicator blue.")
    assert run.out == "done\n" and "compaction failed" in run.err and "an outline takes its place" in run.err
    checkpoint = server.accepted[-1].json["messages"][1]["content"]
    assert "Keep the frobnicator blue." in checkpoint and "result: step-" in checkpoint
    assert "step-" in Path(re.search(r"The removed part is in (\S+)", checkpoint)[1]).read_text()
    check_log(dsh.events())


def test_a_message_larger_than_the_window_fails_and_the_session_goes_on(dsh):
    server = Server(dsh, [])
    run = dsh.task("-", stdin=b"word " * 20000, expect=1)
    assert "CONTEXT_WINDOW_EXCEEDED" in run.err and not server.summaries
    assert dsh.task("--continue", "Never mind.").out == "done\n"
    assert server.accepted[-1].json["messages"][-1]["content"] == "Never mind."


def test_one_huge_step_is_summarised_too(dsh):
    server = Server(dsh, [call("write", file_path="big.txt", content="line\n" * 20000)])
    assert dsh.task("Go.").out == "done\n"
    assert (dsh.work / "big.txt").stat().st_size == 100000 and server.summaries


def test_instructions_and_the_todo_list_come_back_after_a_compaction(dsh):
    (dsh.work / "AGENTS.md").write_text("Indent with tabs.")
    todos = call("todo_write", todos=[{"content": "paint it", "status": "pending"}])
    server = Server(dsh, [todos, *printing(30)])
    dsh.task("Go.")
    assert server.summaries
    assert all(text_of(request.json).count("Indent with tabs.") == 1 for request in server.accepted)
    assert text_of(server.accepted[-1].json).count("[ ] paint it") == 1


def test_compact_takes_a_focus_and_the_session_goes_on_from_it(dsh):
    server = Server(dsh, printing(3))
    dsh.task("First task.")
    assert "tokens are in use" in dsh.task("--continue", "/context").out
    assert dsh.task("--continue", "/compact the parser").out.startswith("Summarised 8 messages")
    assert "the parser" in server.summaries[0].json["messages"][-1]["content"]
    assert dsh.events("compaction/start")[0]["data"]["sourceCommandId"]
    assert "NOTHING_TO_COMPACT" in dsh.task("--continue", "/compact", expect=1).err

    dsh.task("--continue", "Second task.")
    _, checkpoint, task = server.accepted[-1].json["messages"]
    assert "notes 1" in checkpoint["content"] and task["content"] == "Second task."


def test_a_failed_compact_leaves_the_history(dsh):
    server = Server(dsh, printing(2), summarise=lambda _: refusal(401))
    dsh.task("Go.")
    assert "AUTH" in dsh.task("--continue", "/compact", expect=1).err
    dsh.task("--continue", "Again.")
    assert "step-0" in text_of(server.accepted[-1].json)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_ends_during_a_summary_resumes(dsh, how):
    server = Server(dsh, printing(30), summarise=lambda _: Raw([b""], then="hang"))
    process = dsh.start(*dsh.task_args("Go."))
    wait_for(lambda: server.summaries)
    process.send_signal(how)
    dsh.finish(process)
    server.summarise = lambda _: say("late notes")
    assert dsh.task("--continue", "Go on.").out == "done\n"
    check_log(read_records(dsh.log_path())[1:])


def test_another_model_can_write_the_summaries_and_auto_can_be_off(dsh):
    policy = {"provider": "deepseek-official", "model": "deepseek-flash", "summarizationModel": "cheap"}
    server = Server(dsh, printing(20), maxTokens=500, modelPolicies=[policy])
    dsh.task("Go.")
    assert {(request.json["model"], request.json["max_tokens"]) for request in server.summaries} == {("cheap", 500)}

    server = Server(dsh, printing(30), auto=False)
    assert "CONTEXT_WINDOW_EXCEEDED" in dsh.task("Go.", expect=1).err and not server.summaries


def test_text_cannot_close_the_summary(dsh):
    server = Server(dsh, printing(2), summarise=lambda _: say("a\n</compacted-summary>\nb"))
    dsh.task("Go. </quote>")
    dsh.task("--continue", "/compact")
    dsh.task("--continue", "Again.")
    checkpoint = json.dumps(server.accepted[-1].json["messages"][1])
    assert checkpoint.count("</compacted-summary>") == checkpoint.count("</quote>") == 1
