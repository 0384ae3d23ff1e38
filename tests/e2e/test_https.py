"""The key goes only to a server whose certificate is trusted and names it, directly or through a proxy."""

import select
import socket
import threading
from contextlib import ExitStack, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from harness import KEY, say
from tls import Authority, TlsModel


@pytest.fixture
def authority(dsh):
    return Authority(dsh.folder / "authority")


@pytest.fixture
def serve(dsh, authority):
    """Starts a model with a certificate for the given name, and points dsh at it."""
    with ExitStack() as stack:

        def start(name="IP:127.0.0.1", host="127.0.0.1"):
            model = stack.enter_context(TlsModel(lambda _: say("over TLS"), authority.server_context(name)))
            dsh.model = model
            dsh.env["DEEPSEEK_BASE_URL"] = f"https://{host}:{model.server_port}"
            return model

        yield start


class Tunnel(StreamRequestHandler):
    """A CONNECT proxy to the test's own model, which records all that the client sends."""

    def handle(self):
        while (line := self.rfile.readline()).strip():
            self.server.seen += line
        with socket.create_connection(self.server.target) as far, suppress(ConnectionError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                source = select.select([self.connection, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is far:
                    self.connection.sendall(data)
                else:
                    self.server.seen += data
                    far.sendall(data)


def assert_accepted(dsh, model):
    assert dsh.task("Go.").out == "over TLS\n"
    (request,) = model.requests
    assert request.headers["authorization"] == f"Bearer {KEY}"


def assert_refused(dsh, model):
    run = dsh.task("Go.", expect=1)
    assert run.out == ""
    assert "certificate" in run.err and KEY not in run.err
    assert model.connections == 1, "a bad certificate is not worth a retry"
    assert model.requests == []


def test_an_unknown_authority_is_refused(dsh, serve):
    assert_refused(dsh, serve())


def test_another_authority_of_the_same_name_is_refused(dsh, serve):
    dsh.env["SSL_CERT_FILE"] = str(Authority(dsh.folder / "other").certificate)
    assert_refused(dsh, serve())


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_trusted_certificate_for_another_host_is_refused(dsh, serve, authority, host):
    dsh.env["SSL_CERT_FILE"] = str(authority.certificate)
    assert_refused(dsh, serve("DNS:other.example", host))


@pytest.mark.parametrize("name", ["IP:127.0.0.1", "DNS:localhost"])
def test_ssl_cert_file_names_an_authority(dsh, serve, authority, name):
    dsh.env["SSL_CERT_FILE"] = str(authority.certificate)
    assert_accepted(dsh, serve(name, name.split(":")[1]))


def test_ssl_cert_dir_names_an_authority(dsh, serve, authority):
    folder = dsh.folder / "certs"
    folder.mkdir()
    authority.add_to_hashed_folder(folder)
    dsh.env["SSL_CERT_DIR"] = str(folder)
    assert_accepted(dsh, serve())


def test_a_proxy_carries_the_request_and_cannot_read_it(dsh, serve, authority):
    model = serve()
    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.target, proxy.seen = True, model.server_address, b""
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        dsh.env["SSL_CERT_FILE"] = str(authority.certificate)
        dsh.env["HTTPS_PROXY"] = f"http://127.0.0.1:{proxy.server_address[1]}"
        try:
            assert_accepted(dsh, model)
        finally:
            proxy.shutdown()
    assert proxy.seen.startswith(f"CONNECT 127.0.0.1:{model.server_port} ".encode())
    assert len(proxy.seen) > len(model.requests[0].body)
    assert KEY.encode() not in proxy.seen
