"""What the built program says of itself."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("DSH_BINARY", str(ROOT / "build/release/bin/dsh"))
BANNER = "Written by scripts/generate-docs. Change the plugins' descriptions, not this file."
PROFILES = sorted(path.stem for path in ROOT.glob("config/bundles/*.yml") if path.stem != "base")


@contextmanager
def running(args: list[str], files: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    """The program, in a scratch home that holds these files."""
    with tempfile.TemporaryDirectory() as home:
        for name, text in files.items():
            Path(home, name).write_text(text)
        env = {"HOME": home, "DSH_HOME": home, "PATH": "/usr/bin:/bin"}
        pipe = subprocess.PIPE
        with subprocess.Popen([BINARY, *args], cwd=home, env=env, stdin=pipe, stdout=pipe, encoding="utf-8") as process:
            yield process
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)


def output_of(args: list[str], files: dict[str, str]) -> str:
    with running(args, files) as process:
        return process.communicate()[0]


def boot(profile: str = "headless", settings: str = "") -> Json:
    """Every built-in plugin, by name, with the rows that mount it in this profile."""
    # A tree that stands alone lacks the command that reports on it.
    has_command = "reference-command" in output_of(["--profile", profile, "--dump-default-config"], {})
    patch = [] if has_command else [{"insert": [{"id": "reference-command", "name": "reference-command"}]}]
    files = {"settings.yaml": settings, "patch.yml": json.dumps(patch)}
    plugins: Json = json.loads(output_of(["reference", "--profile", profile, "--patch", "patch.yml"], files))
    return plugins


def describe_api() -> Json:
    with running(["--profile", "sdk"], {}) as process:
        assert process.stdin and process.stdout
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "rpc/describe"}), file=process.stdin, flush=True)
        described: Json = next(frame for frame in map(json.loads, process.stdout) if "id" in frame)["result"]
        process.communicate()
    return described
