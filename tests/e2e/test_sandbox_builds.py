"""Real builds in the default sandbox. Each fetches a package through the proxy, from a registry on loopback."""

import base64
import hashlib
import io
import json
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness import bash
from servers import Server
from tooling import make_files

REGISTRY = "http://registry.test"


def archive(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as folder:
        for name, text in files.items():
            folder.writestr(name, text)
    return packed.getvalue()


def make(_):
    files = {"Makefile": "all: main\n", "main.c": '#include <stdio.h>\nint main() { puts("42"); }\n'}
    return files, {}, "make -s CC=clang-19 && ./main"


def npm(_):
    package = archive({"package/package.json": '{"name":"dep","version":"1.0.0"}', "package/index.js": "exports.n=42"})
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode()
    version = {"name": "dep", "version": "1.0.0", "dist": {"tarball": f"{REGISTRY}/dep.tgz", "integrity": integrity}}
    index = {"name": "dep", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    command = f"npm install --silent --no-audit --registry {REGISTRY} dep && node -p 'require(\"dep\").n'"
    return {"package.json": "{}"}, {"/dep": json.dumps(index).encode(), "/dep.tgz": package}, command


def pip(_):
    info = {"METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1\n", "WHEEL": "Wheel-Version: 1.0\n", "RECORD": ""}
    wheel = zipped({"dep.py": "print(42)", **{f"dep-1.dist-info/{name}": text for name, text in info.items()}})
    pages = {"/dep/": b'<!DOCTYPE html><a href="/dep-1-py3-none-any.whl">dep</a>', "/dep-1-py3-none-any.whl": wheel}
    install = (
        f"env/bin/pip -q --isolated --disable-pip-version-check install -i {REGISTRY} --trusted-host registry.test"
    )
    return {}, pages, f"{sys.executable} -m venv env && {install} dep && env/bin/python -c 'import dep'"


def cargo(dsh):
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = archive({"dep-1.0.0/Cargo.toml": manifest.format("dep"), "dep-1.0.0/src/lib.rs": "pub const N: i8 = 42;"})
    entry = {"name": "dep", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    pages = {"/config.json": json.dumps({"dl": REGISTRY}), "/3/d/dep": json.dumps(entry)}
    source = f'[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+{REGISTRY}/"\n'
    make_files(dsh.user_home, {".cargo/config.toml": source})
    dsh.env["RUSTUP_HOME"] = str(Path.home() / ".rustup")
    files = {
        "Cargo.toml": manifest.format("app") + '[dependencies]\ndep = "1"\n',
        "src/main.rs": 'fn main() { println!("{}", dep::N) }',
    }
    return (
        files,
        {**{path: page.encode() for path, page in pages.items()}, "/dep/1.0.0/download": crate},
        "cargo run -q",
    )


def go(_):
    module = {"go.mod": "module a.test/dep\n", "dep.go": "package dep\nconst N = '4'\n"}
    pages = {
        "/a.test/dep/@v/v1.0.0.info": b'{"Version":"v1.0.0"}',
        "/a.test/dep/@v/v1.0.0.mod": module["go.mod"].encode(),
        "/a.test/dep/@v/v1.0.0.zip": zipped({f"a.test/dep@v1.0.0/{name}": text for name, text in module.items()}),
    }
    files = {
        "go.mod": "module app\ngo 1.19\nrequire a.test/dep v1.0.0\n",
        "main.go": 'package main\nimport "a.test/dep"\nfunc main() { println(string(dep.N) + "2") }\n',
    }
    return files, pages, f"export GOPROXY={REGISTRY} GONOSUMDB=a.test; go mod tidy 2> log && go run . 2>&1 || cat log"


@pytest.mark.parametrize(
    "project, program", [(make, "make"), (npm, "npm"), (pip, "bash"), (cargo, "cargo"), (go, "go")]
)
@pytest.mark.parametrize("name", ["bubblewrap", "landlock"])
def test_a_build_fetches_its_package_and_leaves_the_users_home_alone(dsh, project, program, name):
    if not (found := shutil.which(program)):
        pytest.skip(f"{program} is not installed")
    dsh.patch({"id": "sandbox", "merge": {"backend": "auto" if name == "bubblewrap" else name}})
    dsh.env["PATH"] = f"{Path(found).parent}:{dsh.env['PATH']}"
    files, pages, command = project(dsh)
    make_files(dsh.work, files)
    before = sorted(dsh.user_home.rglob("*"))
    with Server() as registry:
        registry.pages = pages
        registry.be_proxy_of(dsh)
        (result,) = dsh.use(bash(command), args=["--allow-host", "registry.test"])
    assert result.text == "42\n" and bool(registry.seen) == bool(pages)
    assert sorted(dsh.user_home.rglob("*")) == before
