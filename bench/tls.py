"""A throwaway certificate authority, and the scripted model behind TLS."""

from __future__ import annotations

import shutil
import socket
import ssl
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from model import Model, Reply, Request


def _openssl(*args: str | Path) -> str:
    return subprocess.run(["openssl", *args], check=True, capture_output=True, text=True).stdout.strip()


def _certify(subject: str, key: Path, certificate: Path, *args: str | Path) -> None:
    """Makes a key, and a certificate for it that lasts a day."""
    new_key: list[str | Path] = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", key]
    _openssl("req", "-x509", *new_key, "-days", "1", "-subj", f"/CN={subject}", "-out", certificate, *args)


class Authority:
    """Keeps its keys in `folder`, which it creates."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700)
        self.folder, self.certificate, self._key = folder, folder / "ca.pem", folder / "ca.key"
        _certify("Throwaway CA", self._key, self.certificate, "-addext", "keyUsage=critical,keyCertSign")

    def server_context(self, name: str = "IP:127.0.0.1") -> ssl.SSLContext:
        """Serves a new certificate for `name`, which is IP:ADDRESS or DNS:HOST."""
        key, certificate = self.folder / "server.key", self.folder / "server.pem"
        extensions = (f"subjectAltName={name}", "basicConstraints=critical,CA:FALSE", "extendedKeyUsage=serverAuth")
        options = (word for extension in extensions for word in ("-addext", extension))
        _certify("Scripted model", key, certificate, "-CA", self.certificate, "-CAkey", self._key, *options)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        return context

    def add_to_hashed_folder(self, folder: Path) -> None:
        """Stores the certificate under the name by which OpenSSL looks it up."""
        subject_hash = _openssl("x509", "-noout", "-subject_hash", "-in", self.certificate)
        shutil.copy(self.certificate, folder / f"{subject_hash}.0")


class TlsModel(Model):
    def __init__(self, script: Callable[[Request], Reply], context: ssl.SSLContext) -> None:
        self.context = context
        self.connections = 0
        super().__init__(script)
        self.url = f"https://127.0.0.1:{self.server_port}"

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        self.connections += 1
        # The handshake is left to the connection's own thread.
        return self.context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False), address

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client may refuse the certificate."""
        if not isinstance(sys.exc_info()[1], ssl.SSLError):
            super().handle_error(request, client_address)
