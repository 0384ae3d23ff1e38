"""Web servers of the tests' own, and a private network in which they can have public addresses."""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import ROOT

# Only ever used inside the private network, where it is an address of the loopback device.
PUBLIC = "11.0.0.1"
HOSTS = f"127.0.0.1 localhost inner.test mixed.test\n{PUBLIC} outer.test mixed.test xn--bcher-kva.test\n"
SIOCSIFADDR = 0x8916


def page(body, kind="text/html", status=200, **headers):
    body = body.encode() if isinstance(body, str) else body
    return status, {"Content-Type": kind, **{name.replace("_", "-"): value for name, value in headers.items()}}, body


def redirect(location):
    return page("moved", status=302, Location=location)


def answer(value, status=200):
    return page(json.dumps(value), "application/json", status)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        found = self.server.pages.get(self.path, page("no such page", "text/plain", 404))
        status, headers, body = found(self) if callable(found) else found
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, address="127.0.0.1"):
        super().__init__((address, 0), Handler)
        self.pages, self.seen, self.closing = {}, [], threading.Event()
        self.url = f"http://{address}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        pass  # A client that has seen enough hangs up.

    def stall(self, _request):
        self.closing.wait()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def in_private_network(request, folder):
    """False outside, once the same test has passed inside. There, nothing but the loopback device can be reached."""
    if os.environ.get("DSH_TEST_PRIVATE_NETWORK"):
        assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there is a route out"
        with socket.socket() as control:
            fcntl.ioctl(
                control, SIOCSIFADDR, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(PUBLIC))
            )
        return True
    (folder / "hosts").write_text(HOSTS)
    (folder / "nsswitch").write_text("hosts: files\n")
    enter = ["bwrap", "--unshare-user", "--unshare-net", "--uid", "0", "--cap-add", "ALL", "--dev-bind", "/", "/"]
    enter += ["--ro-bind", folder / "hosts", "/etc/hosts", "--ro-bind", folder / "nsswitch", "/etc/nsswitch.conf"]
    if subprocess.run([*enter, "true"], capture_output=True).returncode != 0:
        pytest.skip("no private network can be made here")
    command = [sys.executable, "-B", "-m", "pytest", "-n0", "-p", "no:cacheprovider", request.node.nodeid]
    inside = subprocess.run(
        [*enter, "--setenv", "DSH_TEST_PRIVATE_NETWORK", "1", *command], cwd=ROOT, capture_output=True, text=True
    )
    assert inside.returncode == 0, inside.stdout
    return False
