"""The str_replace_editor tool."""

import pytest

from harness import bash, call
from tooling import after, codes, make_files

MINIMAL = ["--preset", "minimal"]


def editor(command, path, **arguments):
    return call("str_replace_editor", command=command, path=path, **arguments)


def test_the_minimal_preset_views_creates_and_edits(dsh):
    results = dsh.use(
        editor("create", "src/a.txt", file_text="one\ntwo\nthree\n"),
        editor("str_replace", "src/a.txt", old_str="two", new_str="2"),
        editor("str_replace", "src/a.txt", old_str="one\n"),
        editor("view", "src/a.txt"),
        editor("view", "src/a.txt", view_range=[1, 1]),
        bash("cd src"),
        bash("cat a.txt"),
        args=MINIMAL,
    )
    assert not any(codes(results)) and results[-1].text == "2\nthree\n"
    assert results[3].text == "     1\t2\n     2\tthree\n(End of file: 2 lines.)"
    assert results[4].text == "     1\t2\n(The file goes on. Continue with view_range [2, -1].)"


@pytest.mark.parametrize(
    "before, line, after_",
    [
        (b"a\nb\n", 0, b"x\ny\na\nb\n"),
        (b"a\nb\n", 2, b"a\nb\nx\ny\n"),
        (b"a\r\nb", 2, b"a\r\nb\r\nx\r\ny"),
        (b"\xef\xbb\xbfa\r\nb\r\n", 0, b"\xef\xbb\xbfx\r\ny\r\na\r\nb\r\n"),
        ("\ufeffa\nb\n".encode("utf-16-le"), 1, "\ufeffa\nx\ny\nb\n".encode("utf-16-le")),
        (b"", 0, b"x\ny\n"),
    ],
)
def test_inserted_lines_follow_the_file(dsh, before, line, after_):
    make_files(dsh.work, {"f": before})
    results = dsh.use(editor("view", "f"), editor("insert", "f", insert_line=line, new_str="x\ny"), args=MINIMAL)
    assert not any(codes(results)) and (dsh.work / "f").read_bytes() == after_


def test_refusals_lose_nothing(dsh):
    make_files(dsh.work, {"f": "a\na\n"})
    cases = [
        (editor("str_replace", "f", old_str="a\na", new_str="b"), "FS_NOT_OBSERVED"),
        (editor("create", "f", file_text=""), "FS_ALREADY_EXISTS"),
        (editor("view", "f"), None),
        (editor("create", "f", file_text=""), "FS_ALREADY_EXISTS"),
        (editor("str_replace", "f", old_str="a", new_str="b"), "FS_AMBIGUOUS_EDIT"),
        (editor("str_replace", "f", old_str="z", new_str="b"), "FS_EDIT_NOT_FOUND"),
        (editor("insert", "f", insert_line=3, new_str="b"), "INVALID_ARGS"),
        (editor("insert", "f", new_str="b"), "INVALID_ARGS"),
        (editor("view", "f", view_range=[2, 1]), "INVALID_ARGS"),
        (editor("create", "g"), "INVALID_ARGS"),
        (editor("create", str(dsh.user_home / "g"), file_text=""), "FS_SANDBOX_DENIED"),
        (after((dsh.work / "f").touch, editor("insert", "f", insert_line=0, new_str="b")), "FS_STALE_VERSION"),
    ]
    results = dsh.use(*(reply for reply, _ in cases), args=MINIMAL)
    assert codes(results) == [code for _, code in cases] and (dsh.work / "f").read_text() == "a\na\n"
    assert not any("sandbox_permissions" in result.text for result in results)


def test_a_folder_is_shown_two_levels_deep_and_a_long_view_is_cut(dsh):
    make_files(dsh.work, {"a/b/c": "", "a/d": "", ".git/x": "", "node_modules/m": "", "long": "line of text\n" * 5000})
    folder, long = dsh.use(editor("view", "."), editor("view", "long"), args=MINIMAL)
    assert folder.text.splitlines()[1:] == ["a/", "a/b/", "a/d", "long", "node_modules/"]
    assert long.text.endswith("Continue with view_range [1231, -1].)")
