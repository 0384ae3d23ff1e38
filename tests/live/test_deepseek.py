"""The real DeepSeek API. Run by scripts/check-deepseek."""

import os
import secrets

import pytest

KEY = os.environ.get("DEEPSEEK_API_KEY")
NETWORK_SETTINGS = {"HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}

pytestmark = pytest.mark.skipif(not KEY, reason="DEEPSEEK_API_KEY is not set")


@pytest.fixture
def server_url():
    return os.environ.get("DEEPSEEK_BASE_URL", "https://api.deepseek.com")


def test_tools_with_thinking_then_a_resume(dsh):
    """The API refuses a history whose thinking is passed back wrongly, within a turn or across turns."""
    dsh.env |= {name: value for name, value in os.environ.items() if name.upper() in NETWORK_SETTINGS}
    dsh.env["DEEPSEEK_API_KEY"] = KEY
    dsh.patch(
        {"id": "llm-deepseek", "merge": {"retryPolicy": {"backoff": {"initialDelayMs": 1000, "maxDelayMs": 8000}}}}
    )
    word = secrets.token_hex(4)
    (dsh.work / "code.txt").write_text(f"{word}\n")

    first = dsh.task("Copy code.txt to copy.txt, and tell me the code that it holds.")
    assert word in first.out
    assert (dsh.work / "copy.txt").read_text().strip() == word

    for path in dsh.work.glob("*.txt"):
        path.unlink()
    second = dsh.task("--resume", first.session, "What was the code? Answer from memory.")
    assert word in second.out

    key_was_logged = KEY in str(dsh.events())
    assert not key_was_logged
