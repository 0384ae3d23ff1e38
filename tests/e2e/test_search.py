"""The glob and grep tools."""

import os
import re
import subprocess

from harness import call
from tooling import codes, glob, grep, lines_of, make_files, make_sparse_log, read


def files_of(result):
    return sorted(line for line in result.text.splitlines() if line and not re.match(r"Found|Line|No |\[", line))


def read_spill(request):
    return read(re.search(r"listed in (\S+\.txt)", request.json["messages"][-1]["content"])[1])


def make_repository(dsh, files):
    subprocess.run(["git", "init", "-q", dsh.work], check=True, env=dsh.env)
    make_files(dsh.work, files)


def test_glob_lists_the_newest_first(dsh):
    names = ["b/new.py", "a.py", ".hidden/c.py", "b/ignored.py"]
    make_repository(dsh, dict.fromkeys([*names, ".git/d.py", "e.txt"], "") | {".gitignore": "ignored.py"})
    for age, name in enumerate(names):
        os.utime(dsh.work / name, (1000 - age, 1000 - age))
    found, none = dsh.use(glob("*.py"), glob("*.rs"))
    assert found.text.splitlines() == names and none.text == "No files found."


def test_glob_takes_patterns_as_models_write_them(dsh):
    make_files(dsh.work, dict.fromkeys(["a.c", "src/b.c", "src/b.h", "src/deep/c.c", "../user/d.c", "#e#", "-f"], ""))
    outside = str(dsh.user_home / "d.c")
    cases = [
        (glob("./*.c"), ["a.c"]),
        (glob("src/*.{c,h}"), ["src/b.c", "src/b.h"]),
        (glob("src/**/*.c"), ["src/b.c", "src/deep/c.c"]),
        (glob(f"{dsh.work}/src/*.c"), ["src/b.c"]),
        (glob(f"{dsh.work}/src/*.c", path=str(dsh.work)), ["src/b.c"]),
        (glob("*.c", path="./src/deep/"), ["src/deep/c.c"]),
        (glob("*.h", path="."), ["src/b.h"]),
        (glob(f"{dsh.user_home}/*.c"), [outside]),
        (glob("~/**/*.c"), [outside]),
        (glob("../user/d.c"), ["../user/d.c"]),
        (glob("#*#"), ["#e#"]),
        (glob("-f"), ["-f"]),
    ]
    assert [files_of(result) for result in dsh.use(*(step for step, _ in cases))] == [found for _, found in cases]


def test_grep_orders_by_file_and_line(dsh):
    make_files(dsh.work, {"b": "hit\n" + "\n" * 8 + "hit: 10\n", "a/z": "no\r\nHIT\r\n", "-v": "--force\n"})
    found, one, dash, none = dsh.use(grep("(?i)^hit(: 10)?$"), grep("10", path="b"), grep("--force"), grep("-v"))
    assert found.text == "Found 3 matches.\n\na/z\nLine 2: HIT\n\nb\nLine 1: hit\nLine 10: hit: 10\n"
    assert one.text == "Found 1 match.\n\nb\nLine 10: hit: 10\n"
    assert files_of(dash) == ["-v"] and none.text == "No matches found.\n"


def test_include_brings_back_no_ignored_file(dsh):
    names = ["a.js", "a.md", "src/b.js", "src/b.min.js", "lib/c.js", "dist/d.js", ".github/e.js", ".git/f.js", "g:h"]
    make_repository(dsh, dict.fromkeys(names, "hit\n") | {".gitignore": "dist/\n*.min.js\n"})
    scripts = [".github/e.js", "a.js", "lib/c.js", "src/b.js"]
    cases = {
        "*.js": scripts,
        "**/*.{js,ts}": scripts,
        "*": sorted([*scripts, "a.md", "g:h"]),
        "src/**": ["src/b.js"],
        "./src/*.js": ["src/b.js"],
        "{src/*.js,*.md}": ["a.md", "src/b.js"],
        "!*.js": ["a.md", "g:h"],
        "g:*": ["g:h"],
        "*.rs": [],
    }
    *results, named = dsh.use(*(grep("hit", include=include) for include in cases), grep("hit", path="dist"))
    assert dict(zip(cases, map(files_of, results))) == cases
    assert files_of(named) == ["dist/d.js"]


def test_long_lists_go_whole_to_a_file(dsh):
    make_files(dsh.work, {f"f{n:03}": "hit\n" * 3 for n in range(120)})
    names, all_names, matches, all_matches = dsh.use(glob("f*"), read_spill, grep("hit"), read_spill)
    assert len(files_of(names)) == 100 and "100 of 120" in names.text and len(lines_of(all_names)) == 120
    assert matches.text.startswith("Found 360 matches.") and matches.text.count("Line ") == 250
    assert all_matches.text.count("Line ") == 360


def test_glob_orders_a_large_tree(dsh):
    make_files(dsh.work, {f"f{n}": "" for n in range(5000)})
    os.utime(dsh.work / "f2500", (2**32, 2**32))
    (result,) = dsh.use(glob("*"))
    assert result.text.startswith("f2500\n") and "100 of 5000" in result.text


def test_a_search_that_finds_too_much_says_so(dsh):
    dsh.patch({"id": "tool-fs-search", "merge": {"rawOutputMaxBytes": 1000}})
    make_files(dsh.work, {"a": "hit\n" * 200_000})
    (result,) = dsh.use(grep("hit"))
    assert "Line 1: hit" in result.text and "stopped early" in result.text


def test_odd_file_names_stay_whole(dsh):
    names = ["a b", "c:1:d", "$(e)", "文件", "two\nlines", os.fsdecode(b"caf\xe9")]
    make_files(dsh.work, dict.fromkeys(names, "hit\n"))
    shown = sorted([*names[:4], '"two\\nlines"', "caf\ufffd"])
    assert [files_of(result) for result in dsh.use(glob("*"), grep("hit"))] == [shown, shown]


def test_odd_files_hide_no_other_match(dsh):
    os.mkfifo(dsh.work / "fifo")
    (dsh.work / "device").symlink_to("/dev/zero")
    # ripgrep stops at the first buffer with a NUL, and the long line below can make that buffer several MB.
    make_sparse_log(dsh.work / "log", "hit first\n" + "entry\n" * 3_000_000)
    make_files(
        dsh.work,
        {
            "binary": b"\0hit",
            "latin": b"hit caf\xe9\n",
            "long": "hit" + "x" * 3_000_000 + "\nhit again\n",
            "utf16": "hit é\n".encode("utf-16"),
        },
    )
    found, binary, *refused = dsh.use(*(grep("hit", path=path) for path in (".", "binary", "fifo", "device")))
    assert files_of(found) == ["latin", "log", "long", "utf16"] and len(found.text) < 3000
    for line in ("1: hit caf\ufffd", "1: hit first", "2: hit again", "1: hit é"):
        assert f"Line {line}\n" in found.text
    assert "binary file matches" in binary.text and "No matches" not in binary.text
    assert codes(refused) == ["SEARCH_FAILED"] * 2


def test_bad_searches_are_explained(dsh):
    make_files(dsh.work, {"a": "text\n"})
    results = dsh.use(
        *(grep("f("), grep("a\nb"), grep("(os error"), grep("t", include="[a"), glob("{a")),
        *(grep("t", path="absent"), glob("*", path="absent")),
        *(call("grep"), glob(""), grep("a\0"), grep("t", path="a\0")),
    )
    assert codes(results) == ["SEARCH_INVALID_PATTERN"] * 5 + ["SEARCH_FAILED"] * 2 + ["INVALID_ARGS"] * 4
    assert "unclosed group" in results[0].text
