"""The wheel and the npm tarball, as users install them. Run by scripts/check-clients."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from client_stage import examples, obedient, run_program
from harness import ROOT
from model import Model
from test_typescript_client import NODE, compile_examples

BUILT = ROOT / "build/clients"
ASK = "import sys, dsh_cpp; print(dsh_cpp.Client().run(sys.argv[1]).final_response)"


@pytest.fixture
def model():
    with Model(obedient) as server:
        yield server


@pytest.fixture
def server_url(model):
    return model.url


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([os.environ.get("CLIENT_PYTHON", "/usr/bin/python3"), "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-index", *BUILT.glob("*.whl")], check=True)
    return folder


def test_the_wheel_runs_a_task_with_its_own_runtime(dsh, venv):
    assert (
        run_program(dsh, venv / "bin/python", "-c", examples("python", "python")[0], DSH_BINARY="") == "Got fixed\n\n"
    )
    assert (dsh.work / "proof").read_text() == "fixed\n"
    assert "Got fixed" in run_program(dsh, venv / "bin/dsh", "--profile", "headless", "Fix the failing test.")
    version = run_program(dsh, venv / "bin/dsh", "--version").split()[-1]
    assert {path.name for path in BUILT.iterdir()} == {
        f"dsh_cpp-{version}-py3-none-linux_{os.uname().machine}.whl",
        f"dsh-cpp-{version}.tgz",
    }


def test_the_tarball_has_its_types_and_runs_a_task(dsh):
    (dsh.folder / "package.json").write_text("{}")
    subprocess.run(["npm", "install", "--offline", *BUILT.glob("*.tgz")], cwd=dsh.folder, check=True)
    compile_examples(dsh.folder)
    assert run_program(dsh, NODE, dsh.folder / "0.mjs") == "Got fixed\n\n"


@pytest.mark.parametrize(
    "pattern, name, arguments, expected",
    [
        ("bin/bwrap", "bash", {"command": "touch ~/outside", "description": "Test"}, "Permission denied"),
        ("bin/rg", "grep", {"pattern": "x"}, "is ripgrep installed?"),
        ("bin/rg", "glob", {"pattern": "*"}, "is ripgrep installed?"),
        ("lib/*/libwebp.so.7", "read_image", {"file_path": "a.png"}, "libwebp.so.7: cannot open"),
    ],
)
def test_without_a_system_package(dsh, venv, pattern, name, arguments, expected):
    """A folder of links to all but the file covers its own, in a mount namespace of the test's own."""
    Image.new("RGB", (8, 8)).save(dsh.work / "a.png")
    (missing,) = Path("/usr").glob(pattern)
    view, original = dsh.folder / "view", dsh.folder / "original"
    view.mkdir(), original.mkdir()
    for path in set(missing.parent.iterdir()) - {missing}:
        (view / path.name).symlink_to(os.readlink(path) if path.is_symlink() else original / path.name)
    hide = f'mount --rbind {missing.parent} {original} && mount --bind {view} {missing.parent} && exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", hide, "-", venv / "bin/python", "-c", ASK]
    assert expected in run_program(dsh, *command, f"CALL {name} {json.dumps(arguments)}", DSH_BINARY="")
    assert not (dsh.user_home / "outside").exists()
