"""The read, write and edit tools."""

import os
import stat
import subprocess

import pytest

from harness import bash, call
from tooling import after, codes, edit, lines_of, make_files, make_sparse_log, read, write

FRENCH = "# Réglages généraux : le café est déjà prêt, à côté de la fenêtre.\n# Après l'été, ça coûte très cher.\n"
CHINESE = "// 这个函数用来读取配置文件，如果文件不存在就返回默认值。\n// 请不要在多个线程中同时调用。\n"
JAPANESE = '// この関数は設定ファイルを読み込みます。存在しない場合は既定値を返します。\nputs("表示~\\n");\n'


def test_read_shows_a_numbered_window(dsh):
    make_files(
        dsh.work, {"a.txt": "one\ntwo\nthree", "empty": "", "long": "x\n" * 2500, "wide": ("y" * 999 + "\n") * 99}
    )
    whole, part, past, empty, long, wide = dsh.use(
        read("a.txt"),
        read("a.txt", offset=2, limit=1),
        read("a.txt", offset=4),
        read("empty"),
        read("long"),
        read("wide"),
    )
    assert "1: one\n2: two\n3: three\n\n(End of file: 3 lines.)" in whole.text
    assert "<content>\n2: two\n\n(Lines 2-2 of 3. Continue with offset=3.)" in part.text
    assert past.code == "FS_NOT_FOUND" and "only 3 lines" in past.text
    assert "End of file: 0 lines" in empty.text
    assert "Lines 1-2000 of 2500" in long.text
    assert "Lines 1-51 of 99" in wide.text


EDITS = [
    (b"a\r\nb\r\nc\r\n", "a\nb", "a\nnew\nb", b"a\r\nnew\r\nb\r\nc\r\n"),
    (b"a\r\nb\nc\r\nd\n", "b", "b1\nb2", b"a\r\nb1\nb2\nc\r\nd\n"),
    (b"a\r\nb\nc\r\nd\n", "c", "c1\nc2", b"a\r\nb\nc1\r\nc2\r\nd\n"),
    (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nc\nD", b"A\r\nb\nc\r\nD\n"),
    (b"a\r\nb\nc\r\n", "b\n", "", b"a\r\nc\r\n"),
    (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
    (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
    (b"\xef\xbb\xbfa\nb", "a", "$1\\0é", b"\xef\xbb\xbf$1\\0\xc3\xa9\nb"),
    (b"50%\r100%\nb\n", "b", "c", b"50%\r100%\nc\n"),
]


def test_an_edit_changes_only_the_bytes_that_it_names(dsh):
    make_files(dsh.work, {str(n): case[0] for n, case in enumerate(EDITS)})
    results = dsh.use(*(step for n, (_, old, new, _) in enumerate(EDITS) for step in (read(n), edit(n, old, new))))
    assert not any(codes(results))
    assert [(dsh.work / str(n)).read_bytes() for n in range(len(EDITS))] == [case[3] for case in EDITS]
    assert lines_of(results[0]) == ["a", "b", "c"] and lines_of(results[14]) == ["a", "b"]


def test_an_edit_needs_one_match_unless_it_replaces_all(dsh):
    make_files(dsh.work, {"a": "x\r\nx\naaa\n"})
    results = dsh.use(
        read("a"),
        edit("a", "x", "y"),
        edit("a", "aa", "b"),
        edit("a", "z", "y"),
        edit("a", "x", "x\ny", replace_all=True),
    )
    assert codes(results) == [None, "FS_AMBIGUOUS_EDIT", "FS_AMBIGUOUS_EDIT", "FS_EDIT_NOT_FOUND", None]
    assert (dsh.work / "a").read_bytes() == b"x\r\ny\r\nx\ny\naaa\n"


def test_write_keeps_the_encoding_and_endings(dsh):
    make_files(dsh.work, {"a": "\ufeffold\r\n".encode("utf-16-le")})
    dsh.use(read("a"), write("a", "né\nw\n"))
    assert (dsh.work / "a").read_bytes() == "\ufeffné\r\nw\r\n".encode("utf-16-le")


@pytest.mark.parametrize(
    "encoding, text, added, foreign",
    [
        ("latin-1", FRENCH, "Noël", "中"),
        ("cp1252", FRENCH + "# “Voilà” — 5 €\n", "Noël €", "中"),
        ("gbk", CHINESE, "修改", "😀"),
        ("cp932", JAPANESE, "変更\\~", "é"),
        ("cp932", JAPANESE + "// ①\n", "②", "¥"),
        ("utf-16-le", "\ufeff" + CHINESE, "😀", None),
        ("utf-16-be", "\ufeffé\n", "😀", None),
        ("latin-1", "café\n", "Noël", "中"),
        ("latin-1", "name = 'Müller'\n", "Größe", "中"),
        ("latin-1", "/* © 1999 */\n", "é", "中"),
        ("gbk", "# 初始化数据库连接\n", "修改", "😀"),
        ("cp932", "# こんにちは\n", "変更", "é"),
    ],
    ids=lambda value: ascii(value)[1:-1][:14],
)
def test_a_file_keeps_its_encoding(dsh, encoding, text, added, foreign):
    make_files(dsh.work, {"a": (text + "x = 1\n").encode(encoding)})
    refused = [edit("a", "x = ", "x = " + foreign)] if foreign else []
    shown, changed, *refusals = dsh.use(read("a"), edit("a", "x = 1", "x = " + added), *refused)
    assert lines_of(shown) == (text.lstrip("\ufeff") + "x = 1").split("\n")
    assert changed.code is None
    assert all(result.code == "FS_UNENCODABLE" and foreign in result.text for result in refusals)
    assert (dsh.work / "a").read_bytes() == f"{text}x = {added}\n".encode(encoding)


@pytest.mark.parametrize("text, encoding", [("你好", "gbk"), ("读取配置文件", "gbk"), ("設定", "cp932")])
def test_a_file_too_short_to_recognise_is_never_corrupted(dsh, text, encoding):
    make_files(dsh.work, {"a": f"# {text}\nx = 1\n".encode(encoding)})
    shown, foreign, plain = dsh.use(read("a"), edit("a", "x = 1", f"x = {text}"), edit("a", "x = 1", "x = 2"))
    assert "a guess" in shown.text or "<encoding>unknown" in shown.text
    assert (foreign.code, plain.code) == ("FS_UNENCODABLE", None)
    assert (dsh.work / "a").read_bytes() == f"# {text}\nx = 2\n".encode(encoding)


def test_a_stray_byte_in_utf8_garbles_nothing_else(dsh):
    before = CHINESE.encode() + b"cut \xe4\xb8 here\nx = 1\n"
    make_files(dsh.work, {"a": before, "b": FRENCH.encode() + b"caf\xe9\n"})
    shown, _, french = dsh.use(read("a"), edit("a", "默认值。", "默认值!"), read("b"))
    assert lines_of(shown)[:3] == [*CHINESE.splitlines(), "cut \ufffd\ufffd here"]
    assert lines_of(french) == [*FRENCH.splitlines(), "caf\ufffd"]
    assert (dsh.work / "a").read_bytes() == before.replace("默认值。".encode(), "默认值!".encode())


def test_links_and_modes_survive(dsh):
    make_files(dsh.work, {"real": "old\n", "twin": "old\n", "run.sh": "old\n"})
    (dsh.work / "link").symlink_to("real")
    (dsh.work / "dangling").symlink_to("later")
    os.link(dsh.work / "twin", dsh.work / "other")
    (dsh.work / "run.sh").chmod(0o751)
    steps = [step for name in ("link", "twin", "run.sh") for step in (read(name), edit(name, "old", "n"))]
    assert not any(codes(dsh.use(*steps, edit("real", "n", "new"), write("dangling", "made"))))
    assert (dsh.work / "link").is_symlink() and (dsh.work / "dangling").is_symlink()
    assert [(dsh.work / name).read_text() for name in ("real", "other", "later")] == ["new\n", "n\n", "made"]
    assert stat.S_IMODE((dsh.work / "run.sh").stat().st_mode) == 0o751
    assert not list(dsh.work.glob(".*"))


@pytest.mark.parametrize("umask", [0o002, 0o077])
def test_new_files_follow_the_umask(dsh, umask):
    dsh.script(write("new/deep/a", "x"), bash("touch b"))
    dsh.task("Go.", umask=umask)
    modes = [stat.S_IMODE((dsh.work / name).stat().st_mode) for name in ("new/deep", "new/deep/a", "b")]
    assert modes == [0o777 & ~umask, 0o666 & ~umask, 0o666 & ~umask]


def test_only_a_file_that_was_read_can_be_changed(dsh):
    make_files(dsh.work, {"a": "old"})
    results = dsh.use(bash("cat a"), edit("a", "old", "new"), write("a", "new"), edit("absent", "old", "new"))
    assert codes(results) == [None, "FS_NOT_OBSERVED", "FS_NOT_OBSERVED", "FS_NOT_FOUND"]
    assert (dsh.work / "a").read_text() == "old"


def test_the_users_change_is_never_overwritten(dsh):
    path = dsh.work / "a"
    path.write_text("old 1")

    def change_unnoticeably():
        times = path.stat()
        path.write_text("old 2")
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    results = dsh.use(
        read("a"),
        after(change_unnoticeably, edit("a", "old", "new")),
        write("a", "new"),
        read("a"),
        edit("a", "old", "new"),
        bash("cat a; rm a"),
        write("a", "again"),
        read("a"),
        write("a", "again"),
    )
    stale = "FS_STALE_VERSION"
    assert codes(results) == [None, stale, stale, None, None, None, stale, "FS_NOT_FOUND", None]
    assert results[5].text == "new 2" and path.read_text() == "again"


def test_what_was_read_is_remembered_across_a_resume(dsh):
    make_files(dsh.work, {"same": "old", "changed": "old", "unread": "old"})
    dsh.use(read("same"), read("changed"))
    (dsh.work / "changed").write_text("old, and the user's")
    results = dsh.use(*(edit(name, "old", "new") for name in ("same", "changed", "unread")), args=["--continue"])
    assert codes(results[2:]) == [None, "FS_STALE_VERSION", "FS_NOT_OBSERVED"]
    assert codes(dsh.use(edit("same", "new", "newer"))) == ["FS_NOT_OBSERVED"]


def test_what_is_not_a_text_file_is_refused(dsh):
    os.mkfifo(dsh.work / "fifo")
    (dsh.work / "loop").symlink_to("loop")
    make_files(dsh.work, {"binary": b"\x7fELF\0\0\1"})
    results = dsh.use(
        *map(read, ["fifo", "/dev/zero", "."]),
        write("fifo", "x"),
        write(".", "x"),
        *map(read, ["binary", "binary/x", "loop", "absent"]),
    )
    assert codes(results) == ["FS_NOT_REGULAR_FILE"] * 5 + [
        "FS_NOT_TEXT",
        "FS_NOT_DIRECTORY",
        "FS_IO_ERROR",
        "FS_NOT_FOUND",
    ]


def test_a_huge_line_is_cut_and_can_be_edited(dsh):
    make_files(dsh.work, {"a": "é" * 1_500_000 + "END\nnext\n"})
    shown, _ = dsh.use(read("a"), edit("a", "END", "FIN"))
    assert lines_of(shown) == ["é" * 2000 + "… [line truncated to 2000 characters]", "next"]
    assert (dsh.work / "a").read_text() == "é" * 1_500_000 + "FIN\nnext\n"


def test_a_huge_log_gives_an_excerpt(dsh):
    make_sparse_log(dsh.work / "log", "".join(f"entry {n}\n" for n in range(1, 200_001)))
    make_sparse_log(dsh.work / "holes", "")
    start, later, hole, change, holes = dsh.use(
        read("log", limit=2),
        read("log", offset=150_000, limit=1),
        read("log", offset=200_000),
        edit("log", "entry 1\n", ""),
        read("holes"),
    )
    assert lines_of(start) == ["entry 1", "entry 2"] and "offset=3" in start.text
    assert lines_of(later) == ["entry 150000"]
    assert lines_of(hole)[0] == "entry 200000" and len(hole.text) < 10_000
    assert (change.code, holes.code) == ("FS_TOO_LARGE", "FS_NOT_TEXT")


def test_a_full_disk_loses_nothing(dsh):
    mount = 'mount -t tmpfs -o size=64k none "$0" && cd "$0" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, dsh.work]
    if subprocess.run([*small_disk, "true"]).returncode != 0:
        pytest.skip("no user namespaces")
    big = "x" * 100_000
    dsh.script(
        bash("echo old > plain; echo old > linked; ln linked twin"),
        *(step for name in ("plain", "linked") for step in (read(name), edit(name, "old", big))),
        write("new", big),
        bash("ls -A; cat plain linked"),
        edit("plain", "old", "fits"),
        edit("linked", "old", "fits"),
    )
    dsh.task("Go.", prefix=small_disk)
    results = dsh.results()
    assert all(results[n].code == "FS_IO_ERROR" and "No space left" in results[n].text for n in (2, 4, 5))
    assert results[6].text == "linked\nplain\ntwin\nold\nold\n"
    assert results[7].code is None and results[8].code in (None, "FS_STALE_VERSION")


def test_bad_arguments_change_nothing(dsh):
    make_files(dsh.work, {"a": "old"})
    _, *results = dsh.use(
        read("a"),
        call("read"),
        call("read", path="a"),
        read(""),
        read("a\0b"),
        read("a", offset=0),
        read("a", limit="many"),
        call("write", file_path="a"),
        write("a", None),
        write("a", "x\0y"),
        write("folder/", "x"),
        edit("a", "", "new"),
        edit("a", "old", "old"),
        call("edit", file_path="a", old_string="old"),
    )
    assert codes(results) == ["INVALID_ARGS"] * 13
    assert os.listdir(dsh.work) == ["a"] and (dsh.work / "a").read_text() == "old"


def test_a_patch_puts_the_files_in_memory(dsh):
    dsh.patch(
        {"id": "fs-sandbox", "disabled": True},
        {"insert": [{"id": "fs", "name": "fs-memory", "config": {"files": {"a": "old\n"}}}]},
    )
    results = dsh.use(edit("a", "old", "new"), read("a"), edit("a", "old", "new"), write("b", "x"), read("a"))
    assert codes(results) == ["FS_NOT_OBSERVED", None, None, None, None]
    assert lines_of(results[4]) == ["new"] and os.listdir(dsh.work) == []


def test_a_patch_unconfines_the_files_alone(dsh):
    dsh.patch({"id": "fs-sandbox", "disabled": True}, {"insert": [{"id": "fs", "name": "fs-local"}]})
    dsh.use(write("~/by-tool", "x"), bash("touch ~/by-shell"))
    assert os.listdir(dsh.user_home) == ["by-tool"]


def test_a_short_latin_1_file_is_not_taken_for_a_neighbouring_charset(dsh):
    make_files(dsh.work, {"a.py": b"# caf\xe9\n"})
    assert codes(dsh.use(read("a.py"), edit("a.py", "#", "# ř"), edit("a.py", "#", "# à"))) == [
        None,
        "FS_UNENCODABLE",
        None,
    ]
    assert (dsh.work / "a.py").read_bytes() == b"# \xe0 caf\xe9\n"


def test_a_bare_tilde_is_the_users_home(dsh):
    assert dsh.use(bash("pwd", workdir="~"))[0].text == f"{dsh.user_home}\n"
