"""Sends the requests of http.client, and so of urllib, through the host, and refuses sockets."""

import errno
import http.client
import io
import socket
from collections.abc import Callable
from typing import Any, NoReturn, cast

import _millrace

_LOOKUPS = "getaddrinfo", "getnameinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"


class _Response(io.BytesIO):
    """A whole response as the host writes it, with each header on a line of its own."""


class Exchange:
    """Stands for a socket. It gathers a request, and hands it to the host whole."""

    send_to_host = staticmethod(_millrace.http)

    def __init__(self, origin: str, timeout: object) -> None:
        self._origin, self._request, self._response = origin.encode(), bytearray(), b""
        self._timeout = (
            timeout if isinstance(timeout, int | float | None) else socket.getdefaulttimeout()
        )

    def sendall(self, data: bytes) -> None:
        self._request += data

    def flush(self) -> None:
        if not self._request:
            return
        method, _, rest = bytes(self._request).partition(b" ")
        self._request.clear()
        origin = b"" if rest.startswith((b"http://", b"https://")) else self._origin
        root = b"/" if origin and not rest.startswith(b"/") else b""
        request = b"%s %s%s%s" % (method, origin, root, rest)
        self._response = self.send_to_host(request, self._timeout or 0)

    def makefile(self, _mode: str) -> _Response:
        self.flush()
        response, self._response = self._response, b""
        if not response:
            raise TimeoutError("timed out")
        return _Response(response)

    def settimeout(self, seconds: float | None) -> None:
        self._timeout = seconds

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
    host = self.host if self.host.isascii() else self.host.encode("idna").decode()
    host = f"[{host}]" if ":" in host else host
    port = "" if self.port == self.default_port else f":{self.port}"
    self.sock = Exchange(f"{scheme}://{host}{port}", self.timeout)


_write_request = http.client.HTTPConnection.request


def _request(self: http.client.HTTPConnection, *args: Any, **options: Any) -> None:  # noqa: ANN401
    """Fails here if the host cannot be reached, where urllib makes a URLError of it."""
    _write_request(self, *args, **options)
    try:
        cast(Exchange, self.sock).flush()
    except OSError:
        self.close()
        raise


_parse_any_headers: Callable[..., http.client.HTTPMessage] = http.client.parse_headers


def _parse_headers(file: io.BufferedIOBase, *args: Any, **options: Any) -> http.client.HTTPMessage:  # noqa: ANN401
    """Spares the host's responses the parser of email, which costs as much as all the rest."""
    if not isinstance(file, _Response):
        return _parse_any_headers(file, *args, **options)
    headers = http.client.HTTPMessage()
    while line := file.readline().rstrip(b"\r\n"):
        name, _, value = line.decode("latin-1").partition(": ")
        headers.set_raw(name, value)
    headers.set_payload("")
    return headers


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
    vars(http.client).update(parse_headers=_parse_headers)
    socket.socket.__init__ = _deny  # type: ignore[method-assign]
    vars(socket).update(dict.fromkeys(_LOOKUPS, _deny))
