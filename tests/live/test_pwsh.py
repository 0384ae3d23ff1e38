"""The pwsh tools, with a real PowerShell and the scripted model. Run by scripts/check-pwsh."""

import os
from pathlib import Path

import pytest

from harness import call
from model import Model
from tooling import codes, processes_of

PREFIX = Path(os.environ.get("PWSH_PREFIX", "/absent"))
pytestmark = pytest.mark.skipif(not (PREFIX / "bin/pwsh").exists(), reason="run scripts/check-pwsh")


@pytest.fixture
def model():
    with Model(None) as scripted:
        yield scripted


@pytest.fixture
def server_url(model):
    return model.url


@pytest.fixture(autouse=True)
def with_pwsh(dsh, model):
    dsh.model = model
    dsh.env["PATH"] += f":{PREFIX}/bin"
    dsh.patch({"id": "tool-bash", "disabled": True})


def pwsh(command, **arguments):
    return call("pwsh", command=command, **arguments)


def use_one_shot(dsh):
    dsh.patch(
        {"id": "bash-sandbox", "disabled": True},
        {"id": "pwsh-sandbox", "disabled": False},
        {"id": "tool-pwsh", "disabled": False},
    )


@pytest.mark.parametrize("mode", ["read-only", "workspace-write", "danger-full-access"])
def test_it_starts_in_every_mode(dsh, mode):
    use_one_shot(dsh)
    dsh.env["DSH_PERMISSION_MODE"] = mode
    assert dsh.use(pwsh('"中 $(6 * 7)"'))[0].text == "中 42\n"


def test_one_shot(dsh):
    use_one_shot(dsh)
    table, native, thrown, unclosed, reader, denied, _, job, late = dsh.use(
        pwsh("[pscustomobject]@{ Name = 'a' } # comment"),
        pwsh("sh -c 'exit 7'"),
        pwsh("throw 'no good'"),
        pwsh("echo 'open"),
        pwsh("Read-Host"),
        pwsh("Set-Content ~/x 1"),
        pwsh("'from a job'", run_in_background=True),
        call("job_output", job_id="pwsh-1", wait=True),
        pwsh("'so far'; Start-Sleep 600", timeoutMs=5000),
    )
    assert table.text.split() == ["Name", "----", "a"] and native.text.endswith("[exit code: 7]")
    assert "no good" in thrown.text and thrown.text.endswith("[exit code: 1]") and "\x1b" not in thrown.text
    assert "terminator" in unclosed.text and "NonInteractive" in reader.text and "[sandbox:" in denied.text
    assert job.text.startswith("from a job\n") and late.text.startswith("so far\n[timed out")
    assert processes_of(dsh) == {}


def test_quotes_and_statuses_survive(dsh):
    use_one_shot(dsh)
    commands = ["'it''s' + \" ‘a’ ‚b‛\"", "exit 5", "Get-Item absent; 'on'", "Get-Item absent", "'a'; return; 'b'"]
    quoted, ended, went_on, failed, left = (result.text for result in dsh.use(*map(pwsh, commands)))
    assert quoted == "it's ‘a’ ‚b‛\n" and ended.endswith("[exit code: 5]") and left == "a\n"
    assert "exit code" not in went_on and failed.endswith("[exit code: 1]") and "__dsh" not in failed


def test_pwsh_local_is_not_confined(dsh):
    dsh.patch(
        {"id": "bash-sandbox", "disabled": True},
        {"insert": [{"id": "local", "name": "pwsh-local", "config": {"pwshPath": str(PREFIX / "bin/pwsh")}}]},
        {"id": "tool-pwsh", "disabled": False},
    )
    dsh.use(pwsh("Set-Content ~/x 1"))
    assert (dsh.user_home / "x").read_text() == "1\n"


def test_persistent(dsh):
    dsh.patch({"id": "tool-pwsh-persistent", "disabled": False, "config": {"timeoutMs": 8000}})
    results = dsh.use(
        pwsh("$a = '中'; function f { \"$a $PWD\" }; cd /usr"),
        pwsh("echo 'open"),
        pwsh('@"\nunclosed'),
        pwsh("cat; sh -c 'echo e >&2; exit 7'"),
        pwsh("Get-Item absent"),
        pwsh("throw 'no good'"),
        pwsh("break"),
        pwsh("[pscustomobject]@{ Name = 'a' }"),
        pwsh("f"),
        pwsh("exit 3"),
        pwsh('"$a."; Start-Sleep 600'),
    )
    _, quote, here, native, missing, thrown, _, table, kept, ended, late = (result.text for result in results)
    assert not any(codes(results)) and "terminator" in quote and "terminator" in here and "__dsh" not in quote
    assert native == "e\n[exit code: 7]" and thrown == "no good\n[exit code: 1]"
    assert "absent" in missing and missing.endswith("[exit code: 1]") and "\x1b" not in missing
    assert table.split() == ["Name", "----", "a"] and kept == "中 /usr\n"
    assert "[exit code: 3]\n[the shell has ended" in ended and late.startswith(".\n[timed out")
    assert processes_of(dsh) == {}


def test_in_a_terminal(dsh):
    dsh.patch({"id": "tool-terminal", "disabled": False}, {"id": "terminal-bash", "merge": {"shellDialect": "pwsh"}})
    _, sent = dsh.use(call("terminal_open"), call("terminal_send", sessionId="pty-1", text="Start-Sleep 1; 6 * 7"))
    assert "\n42\n" in sent.text and processes_of(dsh) == {}
