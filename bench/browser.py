"""Chromium, driven by Playwright for Node.js, since that one needs only npm. Methods keep their JavaScript names."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class BrowserError(Exception):
    pass


@dataclass
class Remote:
    """Keyword arguments become a method's last one, its options. A property is read by calling it."""

    driver: subprocess.Popen[str]
    number: int

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def revive(value: dict[str, Any]) -> Any:
            return Remote(self.driver, value["$object"]) if "$object" in value else value

        def call(*args: Any, **options: Any) -> Any:
            assert self.driver.stdin and self.driver.stdout
            request = {"target": self, "name": name, "args": [*args, options] if options else args}
            print(json.dumps(request, default=lambda own: {"$object": own.number}), file=self.driver.stdin, flush=True)
            reply = json.loads(self.driver.stdout.readline(), object_hook=revive)
            if "error" in reply:
                raise BrowserError(reply["error"])
            return reply.get("value")

        return call


@contextmanager
def chromium() -> Iterator[Remote]:
    """The `root` of browser.mjs. DSH_CHROMIUM names another browser than the one on PATH."""
    program = shutil.which(os.environ.get("DSH_CHROMIUM", "chromium"))
    if not program:
        raise BrowserError("there is no chromium; run scripts/install-packages test")
    command = ["node", str(Path(__file__).with_suffix(".mjs")), program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as driver:
        yield Remote(driver, 0)
