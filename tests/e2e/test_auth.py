"""dsh auth"""

import os
import pty
import signal
import termios

import pytest

SECRET = "sk-stored-0123456789"


@pytest.fixture(autouse=True)
def no_key(dsh):
    del dsh.env["DEEPSEEK_API_KEY"]


def add(dsh, name="deepseek", text=SECRET + "\n"):
    run = dsh.run("auth", "add", name, stdin=text.encode())
    assert SECRET not in run.out + run.err
    return run


def stored(dsh):
    return (dsh.home / ".credentials.yaml").read_bytes().decode()


@pytest.mark.parametrize("text", [SECRET, f"\ufeff{SECRET}\r\n\r\n"])
def test_a_key_is_stored_privately_used_listed_and_removed(dsh, text):
    assert add(dsh, text=text).code == 0
    assert (dsh.home / ".credentials.yaml").stat().st_mode & 0o777 == 0o600
    dsh.task("Go.")
    assert dsh.model.requests[0].headers["authorization"] == f"Bearer {SECRET}"
    rows = {line.split()[0]: line.split()[1:] for line in dsh.run("auth").out.splitlines()}
    assert rows["DEEPSEEK_API_KEY"] == ["deepseek-official", str(dsh.home / ".credentials.yaml")]
    assert rows["OPENAI_API_KEY"] == ["openai", "not", "set"]
    assert dsh.run("auth", "remove", "deepseek").code == 0 and SECRET not in stored(dsh)
    assert "MISSING_CREDENTIAL" in dsh.task("Go.", expect=1).err
    assert "is not stored" in dsh.run("auth", "remove", "deepseek").err


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n")])
def test_the_rest_of_the_file_stays_as_it_was(dsh, start, end):
    lines = [
        "# Mine",
        "version: 1",
        "refs:",
        "    # Work",
        "    EXA_API_KEY: 'x' # old",
        "records:",
        "  a/b: { kind: grant }",
    ]
    before = start + end.join(lines) + end
    dsh.write_home(".credentials.yaml", before)
    add(dsh, "openai", "sk-first")
    add(dsh, "openai")
    assert stored(dsh) == before.replace(f"refs:{end}", f'refs:{end}    OPENAI_API_KEY: "{SECRET}"{end}')
    dsh.run("auth", "remove", "OPENAI_API_KEY")
    assert stored(dsh) == before


def test_a_file_in_another_layout_keeps_its_values_and_its_link(dsh):
    real = dsh.write_home("real.yaml", '{"version": 1, "refs": {"EXA_API_KEY": "123"}, "records": {"a/b": {"k": 1}}}')
    (dsh.home / ".credentials.yaml").symlink_to(real)
    assert add(dsh).code == 0 and (dsh.home / ".credentials.yaml").is_symlink()
    assert (
        real.read_text().split()
        == f'version: 1 refs: EXA_API_KEY: "123" DEEPSEEK_API_KEY: {SECRET} records: a/b: k: 1'.split()
    )


def test_a_broken_file_is_left_alone(dsh):
    dsh.write_home(".credentials.yaml", "refs: [")
    assert "INVALID_CREDENTIAL" in add(dsh).err and stored(dsh) == "refs: ["


@pytest.mark.parametrize("text", ["", "\n", f"{SECRET}\nmore", f"DEEPSEEK_API_KEY={SECRET}", f'"{SECRET}"'])
def test_what_is_no_key_is_not_stored(dsh, text):
    assert add(dsh, text=text).code == 1 and not (dsh.home / ".credentials.yaml").exists()


@pytest.mark.parametrize("words", [["add", SECRET], ["add", "openai", SECRET], ["add", "openai", "--method", "sso"]])
def test_bad_arguments_are_refused_and_not_repeated(dsh, words):
    run = dsh.run("auth", *words, stdin=b"sk-other")
    assert run.code == 1 and SECRET not in run.err and not (dsh.home / ".credentials.yaml").exists()


def test_a_key_that_the_environment_overrides_is_pointed_out(dsh):
    dsh.env["OPENAI_API_KEY"] = "sk-exported"
    assert "another OPENAI_API_KEY is set in the environment" in add(dsh, "openai").err


@pytest.mark.parametrize("interrupt", [False, True])
def test_the_prompt_hides_the_key_and_restores_the_terminal(dsh, interrupt):
    screen, terminal = pty.openpty()
    process = dsh.start("auth", "add", "gemini", stdin=terminal, stderr=terminal)
    shown = b""
    while b"GEMINI_API_KEY (not shown): " not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT) if interrupt else os.write(screen, f"{SECRET}\n".encode())
    assert dsh.finish(process).code == (130 if interrupt else 0)
    assert SECRET.encode() not in os.read(screen, 4096) and termios.tcgetattr(terminal)[3] & termios.ECHO
    assert not (dsh.home / ".credentials.yaml").exists() if interrupt else SECRET in stored(dsh)
    os.close(screen)
    os.close(terminal)
