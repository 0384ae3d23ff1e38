"""Fixtures that run a test under each backend, as the current user and as an ordinary one."""

import os
import shutil
import subprocess
import tempfile

import pytest

from harness import BINARY

NOBODY = 65534
BACKENDS = {
    "bubblewrap": {"backend": "bubblewrap"},
    "bubblewrap-alone": {"backend": "bubblewrap", "maxLandlockAbi": 0},
    "landlock": {"backend": "landlock"},
    "landlock-2": {"backend": "landlock", "maxLandlockAbi": 2},
}


@pytest.fixture(scope="session")
def public_binary():
    """A copy that another user can run, wherever the build is."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        shutil.copy(BINARY.with_name("dsh-world"), folder)
        yield shutil.copy(BINARY, folder)


@pytest.fixture(params=["self", "nobody"] if os.geteuid() == 0 else ["self"])
def user(dsh, request):
    """Options for `subprocess` that start a program as the user under test."""
    if request.param == "self":
        return {}
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    start, executable = dsh.start, request.getfixturevalue("public_binary")

    def start_as_nobody(*args, **options):
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", dsh.folder], check=True)
        return start(*args, executable=executable, **identity, **options)

    dsh.start = start_as_nobody
    return identity


def need_bubblewrap(**user):
    if (
        subprocess.run("bwrap --unshare-pid --unshare-net --ro-bind / / --proc /proc true".split(), **user).returncode
        != 0
    ):
        pytest.skip("bubblewrap does not work here")


def choose_backend(dsh, user, name):
    if name.startswith("bubblewrap"):
        need_bubblewrap(**user)
    dsh.patch({"id": "sandbox", "merge": BACKENDS[name]})
    return name


@pytest.fixture(params=BACKENDS)
def backend(dsh, user, request):
    return choose_backend(dsh, user, request.param)


def doctor(dsh):
    return dsh.run("doctor", *dsh.task_args())


@pytest.fixture(params=["bubblewrap", "landlock"])
def newest_backend(dsh, user, request):
    return choose_backend(dsh, user, request.param)
