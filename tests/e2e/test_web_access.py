"""Who can reach `dsh web`, and what it does with requests that it should not serve."""

import base64
import gzip
import hashlib
import http.client
import json
import re
import socket
import ssl
import struct

import pytest

from harness import wait_for
from tls import Authority
from web_stage import Server

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": base64.b64encode(bytes(16)).decode(),
}


def fetch(server, path="/", method="GET", tls=None, body=None, **headers):
    kind = {"context": tls} if tls else {}
    link = (http.client.HTTPSConnection if tls else http.client.HTTPConnection)("127.0.0.1", server.port, **kind)
    link.request(method, path, body, headers)
    reply = link.getresponse()
    assert "frame-ancestors 'none'" in reply.getheader("Content-Security-Policy")
    reply.body = b"" if reply.status == 101 else reply.read()
    link.close()
    return reply


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


class Socket:
    def __init__(self, server, tls=None):
        self.link = socket.create_connection(("127.0.0.1", server.port), timeout=60)
        if tls:
            self.link = tls.wrap_socket(self.link, server_hostname="127.0.0.1")
        fields = {"Host": "127.0.0.1", **UPGRADE, **bearer(server.secret)}
        self.link.sendall("\r\n".join(["GET /api/rpc HTTP/1.1", *map(": ".join, fields.items()), "", ""]).encode())
        self.file = self.link.makefile("rb")
        assert b" 101 " in self.file.readline()
        while self.file.readline().strip():
            pass

    def send(self, data, size=None):
        size = size or len(data)
        length = bytes([0x80 | size]) if size < 126 else b"\xff" + struct.pack(">Q", size)
        self.link.sendall(b"\x81" + length + bytes(4) + data)

    def receive(self):
        kind, size = self.file.read(2)
        if size > 125:
            size = int.from_bytes(self.file.read(2 if size == 126 else 8), "big")
        return kind & 15, self.file.read(size)

    def call(self, method):
        self.send(json.dumps({"id": 1, "method": method}).encode())
        return json.loads(self.receive()[1])["result"]


@pytest.mark.parametrize("path", ["/api", "/api/", "/api/rpc", "/api/rpc?x", "/api/other"])
def test_everything_under_api_needs_the_secret(server, path):
    server.start()
    wrong = [{}, bearer(""), bearer(server.secret[:-1]), bearer(server.secret + "0"), {"Cookie": server.secret}]
    for headers in [*wrong, {"Sec-WebSocket-Protocol": "dsh, secret."}]:
        for method, more in [("GET", {}), ("POST", {}), ("GET", UPGRADE)]:
            assert fetch(server, path, method, **headers, **more).status == 401
    assert fetch(server, path, **bearer(server.secret)).status == (426 if "rpc" in path else 404)


def test_host_and_origin_are_checked_on_every_request(server):
    server.start("--trusted-host", "dsh.test")
    own = f"127.0.0.1:{server.port}"
    refused = [
        {"Host": "elsewhere.test"},
        {"Host": f"127.0.0.1.elsewhere.test:{server.port}"},
        {"Host": ""},
        {"Origin": "null"},
        {"Origin": ""},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://dsh.test:8443"},
        {"Origin": "http://dsh.test"},
        {"Origin": f"http://{own}.elsewhere.test"},
    ]
    allowed = [
        {"Origin": f"http://{own}"},
        {"Host": "localhost:9"},
        {"Host": "DSH.test"},
        {"Origin": "https://dsh.test"},
    ]
    for path, more, status in [("/", {}, 200), ("/proof", {}, 200), ("/api/rpc", UPGRADE, 101)]:
        statuses = [fetch(server, path, **h, **more, **bearer(server.secret)).status for h in refused + allowed]
        assert statuses == [403] * len(refused) + [status] * len(allowed)


def test_the_files_come_from_the_binary_and_hold_no_secret(server):
    page = fetch(server.start())
    assert page.getheader("Cache-Control") == "no-store" and server.secret.encode() not in page.body
    script = "/" + re.search(rb'src="(.*?)"', page.body)[1].decode()
    plain, zipped = fetch(server, script), fetch(server, script, **{"Accept-Encoding": "gzip"})
    assert gzip.decompress(zipped.body) == plain.body and "immutable" in plain.getheader("Cache-Control")
    assert fetch(server, script, "HEAD").getheader("Content-Length") == str(len(plain.body))
    assert [fetch(server, path).status for path in ("/../web-secret", "/x", "//")] == [404] * 3
    assert fetch(server, method="DELETE").status == 405


def test_the_secret_is_private_lasts_and_differs_by_port(dsh, server):
    first = server.start().secret
    assert fetch(server, "/proof?n").body.decode() == hashlib.sha256(f"n:{first}".encode()).hexdigest()
    other = Server(dsh).start()
    assert other.secret != first
    other.stop()
    server.stop()
    assert server.start().secret == first and (dsh.home / "web-secret").stat().st_mode & 0o777 == 0o600
    server.stop()
    (dsh.home / "web-secret").chmod(0o644)
    assert "other users can reach" in dsh.run("web", "--port", "0", "--no-open").err
    (dsh.home / "web-secret").unlink()
    assert server.start().secret != first


def test_the_browser_is_given_a_ticket_that_works_once(dsh, server):
    opener = dsh.folder / "opener"
    opener.write_text(
        f'#!/bin/sh\necho "$1 $DEEPSEEK_API_KEY" > {dsh.folder}/part; mv {dsh.folder}/part {dsh.folder}/opened'
    )
    opener.chmod(0o700)
    dsh.env["BROWSER"] = str(opener)
    server.start(opens=True)
    wait_for((dsh.folder / "opened").exists)
    (address,) = (dsh.folder / "opened").read_text().split()
    url, ticket = address.split("#ticket=")
    assert url == server.url and server.secret not in address
    assert fetch(server, "/api/rpc", **bearer(ticket)).status == fetch(server, "/sign-in", "POST").status == 401
    assert fetch(server, "/sign-in", "POST", **bearer(ticket)).body.decode() == server.secret
    assert fetch(server, "/sign-in", "POST", **bearer(ticket)).status == 401


def test_without_a_ticket_nobody_can_sign_in(server):
    assert [fetch(server.start() if not h else server, "/sign-in", "POST", **h).status for h in ({}, bearer(""))] == [
        401
    ] * 2


def test_sizes_are_limited_and_the_server_goes_on(server):
    server.start()
    assert fetch(server, Padding="x" * 40_000).status == 431
    assert fetch(server, "/api/rpc", "POST", body=b"x").status == 413
    with socket.create_connection(("127.0.0.1", server.port)) as link:
        link.sendall(b"\x16\x03 no HTTP\r\n\r\n")
        assert b" 400 " in link.recv(99)
    client = Socket(server)
    client.send(b"no JSON")
    assert json.loads(client.receive()[1])["error"]["code"] == -32700
    client.send(b"", size=(64 << 20) + 1)
    assert client.receive() == (8, struct.pack(">H", 1009))
    assert "session/run" in Socket(server).call("rpc/describe")["methods"]


def test_idle_connections_give_way_and_sockets_do_not(dsh, server):
    dsh.patch({"id": "webserver", "merge": {"maxConnections": 3}})
    first = Socket(server.start())
    idle = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(20)]
    others = [Socket(server), Socket(server)]
    assert [link.recv(1) for link in idle] == [b""] * 20
    with pytest.raises(ConnectionError):
        fetch(server)
    assert all(client.call("initialize") for client in (first, *others))


def test_a_busy_port_gets_a_clear_message(dsh, server):
    run = dsh.run("web", "--no-open", "--port", str(server.start().port))
    assert run.code == 1 and f"port {server.port} is in use" in run.err and "--port" in run.err


@pytest.mark.parametrize(
    "args, message",
    [
        (["--host", "0.0.0.0"], "in the clear"),
        (["--host", "::"], "in the clear"),
        (["--port", "65536"], "from 0 to 65535"),
        (["--port", "eighty"], "from 0 to 65535"),
        (["--tls-cert", "c"], "go together"),
        (["--tls-cert", "c", "--tls-key", "k"], "c is no certificate"),
        (["a task"], "headless"),
    ],
)
def test_bad_options_are_refused(dsh, args, message):
    run = dsh.run("web", "--no-open", "--port", "0", *args)
    assert run.code == 1 and message in run.err and not run.out


def test_it_speaks_tls(dsh, server):
    authority = Authority(dsh.folder / "ca")
    authority.server_context()
    server.start("--tls-cert", authority.folder / "server.pem", "--tls-key", authority.folder / "server.key")
    tls = ssl.create_default_context(cafile=authority.certificate)
    assert server.url.startswith("https://") and fetch(server, tls=tls).status == 200
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        fetch(server)
    assert "session/run" in Socket(server, tls).call("rpc/describe")["methods"]
