"""Servers on the host's loopback, for commands in the sandbox to reach or not."""

import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, self.headers))
        page = self.server.pages.get(self.path) if self.server.pages else body or b"served\n"
        self.send_response(404 if page is None else 200)
        self.send_header("Content-Length", len(page or b""))
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(page or b"")

    do_POST = do_GET

    def do_CONNECT(self):
        """As the user's own proxy, which takes every name to mean this same server."""
        self.server.tunnels.append(self.path)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", self.server.port)) as inner:
            other = {inner: self.connection, self.connection: inner}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[source].sendall(data)


class Server(ThreadingHTTPServer):
    """Serves `pages`, or else echoes."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.port, self.pages, self.seen, self.tunnels = self.server_port, {}, [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """A client may hang up at any time."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def be_proxy_of(self, dsh):
        dsh.env |= {"https_proxy": f"http://127.0.0.1:{self.port}"}
