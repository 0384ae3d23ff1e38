import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

pytest.register_assert_rewrite("harness", "other_agents")

from harness import Dsh  # noqa: E402


@pytest.fixture
def dsh(server_url):
    """The end-to-end harness, with the real server that the test's module names."""
    with tempfile.TemporaryDirectory(prefix="dsh-live-", dir="/var/tmp") as folder:
        harness = Dsh(Path(folder).resolve(), SimpleNamespace(url=server_url))
        yield harness
        for process in harness.processes:
            process.kill()
            process.wait()
