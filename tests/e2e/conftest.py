import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("acp_client", "harness", "other_agents", "rpc_client", "web_stage")

from acp_client import Editor  # noqa: E402
from harness import Dsh, check_strict, say  # noqa: E402
from model import Model  # noqa: E402
from rpc_client import Sdk  # noqa: E402
from sandboxes import backend, newest_backend, public_binary, user  # noqa: E402, F401
from web_stage import browser, server, web  # noqa: E402, F401


@pytest.fixture
def dsh():
    """Outside /tmp, which the sandbox makes writable. Every request that a test causes must suit a strict server."""
    folder = Path(tempfile.mkdtemp(prefix="dsh-test-", dir="/var/tmp")).resolve()
    with Model(lambda _: say("done")) as model:
        harness = Dsh(folder, model)
        try:
            yield harness
        finally:
            for process in harness.processes:
                process.kill()
                process.wait()
            shutil.rmtree(folder, ignore_errors=True)
        for request in harness.requests:
            check_strict(request["messages"])


@pytest.fixture
def sdk(dsh):
    """A client of the sdk profile. Unless the test has ended the server, it must end cleanly."""
    client = Sdk(dsh)
    yield client
    if client.process.returncode is None:
        client.finish()


@pytest.fixture
def editor(dsh):
    """The same for the acp profile."""
    client = Editor(dsh)
    yield client
    if client.process.returncode is None:
        client.finish()
