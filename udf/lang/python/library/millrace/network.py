"""Sends the requests of http.client, and so of urllib, through the host, and refuses sockets."""

import errno
import http.client
import io
import socket
from typing import Any, NoReturn, cast

import _millrace

_LOOKUPS = "getaddrinfo", "getnameinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"


class _Exchange:
    """Stands for a socket. It gathers a request, and hands it to the host whole."""

    def __init__(self, origin: str) -> None:
        self._origin, self._request, self._response = origin.encode(), bytearray(), b""

    def sendall(self, data: bytes) -> None:
        self._request += data

    def flush(self) -> None:
        if not self._request:
            return
        method, _, rest = bytes(self._request).partition(b" ")
        self._request.clear()
        origin = b"" if rest.startswith((b"http://", b"https://")) else self._origin
        root = b"/" if origin and not rest.startswith(b"/") else b""
        self._response = _millrace.http(b"%s %s%s%s" % (method, origin, root, rest))

    def makefile(self, _mode: str) -> io.BytesIO:
        self.flush()
        response, self._response = self._response, b""
        return io.BytesIO(response)

    def settimeout(self, _seconds: float | None) -> None:
        """The time limit of the row applies."""

    def close(self) -> None:
        """The host keeps the connections."""


class HTTPSConnection(http.client.HTTPConnection):
    """A connection on which the host speaks TLS, with its own certificate authorities."""

    default_port = http.client.HTTPS_PORT

    def __init__(self, *args: Any, **options: Any) -> None:  # noqa: ANN401
        for name in "context", "check_hostname":  # urllib passes these
            options.pop(name, None)
        super().__init__(*args, **options)


def _connect(self: http.client.HTTPConnection) -> None:
    scheme = "https" if isinstance(self, HTTPSConnection) else "http"
    host = f"[{self.host}]" if ":" in self.host else self.host.encode("idna").decode()
    port = "" if self.port == self.default_port else f":{self.port}"
    self.sock = _Exchange(f"{scheme}://{host}{port}")


_write_request = http.client.HTTPConnection.request


def _request(self: http.client.HTTPConnection, *args: Any, **options: Any) -> None:  # noqa: ANN401
    """Fails here if the host cannot be reached, where urllib makes a URLError of it."""
    _write_request(self, *args, **options)
    try:
        cast(_Exchange, self.sock).flush()
    except OSError:
        self.close()
        raise


def _deny(*_args: object, **_options: object) -> NoReturn:
    raise PermissionError(
        errno.EACCES,
        "a function has no sockets, but urllib.request reaches the hosts in its allow_http option",
    )


def install() -> None:
    """Must come before the import of urllib.request, which looks for HTTPSConnection."""
    http.client.HTTPConnection.connect = _connect  # type: ignore[method-assign]
    http.client.HTTPConnection.request = _request  # type: ignore[method-assign]
    vars(http.client).update(HTTPSConnection=HTTPSConnection, _create_https_context=lambda _: None)
    socket.socket.__init__ = _deny  # type: ignore[method-assign]
    vars(socket).update(dict.fromkeys(_LOOKUPS, _deny))
