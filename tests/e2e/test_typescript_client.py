"""The TypeScript client, on the real binary. The checks are in clients/scenarios.mjs."""

import fcntl
import hashlib
import re
import shutil
import subprocess

import pytest

from client_stage import examples, impostor, run_program, runtimes
from harness import ROOT

NODE = shutil.which("node")
PACKAGE = ROOT / "sdk/typescript"
SCENARIOS = ROOT / "tests/e2e/clients/scenarios.mjs"
PRINTED = ["Got fixed", "Hé\u2028llo\n { inputTokens", "8\n", "Got installed"]


def compile_examples(folder):
    """The README's examples, checked against the package's types, as 0.mjs and so on."""
    for number, example in enumerate(examples("typescript", "ts")):
        (folder / f"{number}.mts").write_text(example)
    flags = ["--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext", "--types", "node"]
    types = ["--typeRoots", ROOT / "node_modules/@types"]
    subprocess.run([ROOT / "node_modules/.bin/tsc", *flags, *types, *folder.glob("*.mts")], cwd=folder, check=True)


@pytest.fixture(scope="module")
def built():
    """Compiles once for all of pytest's workers, and again only after a change."""
    folder = ROOT / "build/typescript"
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    sources = sorted([*PACKAGE.glob("src/*"), *PACKAGE.glob("*.json"), PACKAGE / "README.md"])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    with open(folder / "stamp", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        if (folder / "stamp").read_text() != digest or not (PACKAGE / "dist").exists():
            subprocess.run([ROOT / "scripts/install-npm"], check=True)
            subprocess.run([ROOT / "node_modules/.bin/tsc", "-p", PACKAGE], check=True)
            (folder / "node_modules/dsh-cpp").unlink(missing_ok=True)
            (folder / "node_modules/dsh-cpp").symlink_to("../../../sdk/typescript")
            compile_examples(folder)
            stamp.truncate(0)
            stamp.write(digest)
    return folder


@pytest.mark.parametrize("number", range(len(examples("typescript", "ts"))))
def test_the_readme(dsh, built, number):
    assert PRINTED[number] in run_program(dsh, NODE, built / f"{number}.mjs")
    assert len(examples("typescript", "ts")[0].splitlines()) == 5 and not runtimes(dsh)


@pytest.mark.parametrize("name", re.findall(r"^  async (\w+)\(", SCENARIOS.read_text(), re.M))
def test_scenario(dsh, built, name):
    impostor(dsh)
    assert run_program(dsh, NODE, SCENARIOS, name, *dsh.patches) == "passed\n" and not runtimes(dsh)


def test_the_core_needs_nothing_of_node(built):
    users = {
        path.name for path in PACKAGE.glob("dist/*.js") if re.search(r"node:|stdio\.js|process\.\w", path.read_text())
    }
    assert users == {"index.js", "stdio.js"}
