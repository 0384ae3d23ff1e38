"""Spilling long results, reminders of repeated calls, and time limits."""

import re

from harness import bash, call, check_prefixes
from tooling import codes, glob, grep, lines_of, make_files, processes_of, read


def spill_path(text):
    return re.search(r"all of it is in (\S+)\]", text)[1]


def test_any_long_result_becomes_its_ends_and_a_file_that_the_tools_open(dsh):
    dsh.patch({"id": "spill-policy", "merge": {"maxInlineBytes": 2000}})
    make_files(dsh.work, {"f": "".join(f"needle 中 {n}\n" for n in range(200))})

    def with_path(make):
        return lambda request: make(
            spill_path(next(m for m in request.json["messages"] if m["role"] == "tool")["content"])
        )

    cut, whole, found, short = dsh.use(
        grep("needle"), with_path(read), with_path(lambda path: grep("中 100$", path=path)), glob("f")
    )
    assert len(cut.text.encode()) <= 2000 and "中 0\n" in cut.text and "中 199" in cut.text and "\ufffd" not in cut.text
    assert "中 100" not in cut.text and "中 100" in found.text and "truncated" not in short.text
    assert sum("needle" in line for line in lines_of(whole)) == 200


def test_two_long_streams_keep_both_of_their_own_files_in_view(dsh):
    (result,) = dsh.use(bash("seq 100000; seq 100000 >&2; exit 3"))
    assert len(result.text) <= 50_000 and result.text.endswith("[exit code: 3]")
    assert re.findall(r"/(\w+)-\w+\.txt", result.text) == ["stdout", "result", "stderr"]


def reminders(dsh):
    return re.findall(r"called (\w+) (\d+) times", str(dsh.requests[-1]["messages"]))


def test_identical_calls_draw_reminders(dsh):
    same = [call("grep", pattern="a", path="."), call("grep", path=".", pattern="a")]
    assert not any(codes(dsh.use(*same * 5, glob("a"), glob("a"), glob("b"), glob("a"))))
    assert reminders(dsh) == [("grep", "3"), ("grep", "5"), ("grep", "8")]
    check_prefixes(dsh.model.requests)


def test_excluded_tools_neither_count_nor_break_a_run(dsh):
    dsh.patch({"id": "repeat-tool-reminder", "config": {"thresholds": [2], "exclude": ["job_*"]}})
    dsh.use(read("absent"), call("job_list"), call("job_list"), read("absent"))
    assert reminders(dsh) == [("read", "2")]


def test_a_configured_time_limit_stops_the_tool_and_keeps_its_output(dsh):
    dsh.patch({"id": "timeout-policy", "config": {"tools": {"bash": 1000}}})
    late, quick = dsh.use(bash("echo so far; sleep 600"), bash("echo on"))
    assert late.code == "TOOL_TIMEOUT" and "so far" in late.text and "1000 ms" in late.text
    assert quick.text == "on\n" and processes_of(dsh) == {}


def test_bad_config_is_refused(dsh):
    dsh.patch({"id": "repeat-tool-reminder", "config": {"thresholds": [1]}})
    assert "none below 2" in dsh.task("Go.", expect=1).err
