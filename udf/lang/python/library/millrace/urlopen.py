"""Shortens urlopen's way for the usual request, whose cost bounds the rate of an async function."""

import http.client
import re
import urllib.request
from typing import Any
from urllib.error import URLError
from urllib.request import AbstractHTTPHandler, Request

import _millrace
from millrace.network import Exchange, HTTPSConnection

_WARM_UP_REQUESTS = 20
_CONNECTIONS = http.client.HTTPConnection, HTTPSConnection
_PLAIN_HOST = re.compile(r"([\w.-]+)(?::\d+)?", re.ASCII)
_PLAIN_HEAD = re.compile(r"[A-Z]+ /[!-~]* HTTP/1\.1\r\n(?:[\w-]+: [ -~]*\r\n)*", re.ASCII)

_open_any = AbstractHTTPHandler.do_open
_host_of_any = vars(urllib.request)["request_host"]


def _host_of(request: Request) -> object:
    plain = _PLAIN_HOST.fullmatch(request.host or "")
    return plain[1].lower() if plain else _host_of_any(request)


def _plain_message(request: Request) -> bytes | None:
    """Returns None unless http.client would find nothing to refuse, to encode or to stream."""
    headers = {"Accept-encoding": "identity", **request.headers, **request.unredirected_hdrs}
    content = b"" if request.data is None else request.data
    if (
        not isinstance(content, bytes)
        or "Transfer-encoding" in headers
        or vars(request)["_tunnel_host"]
        or not _PLAIN_HOST.fullmatch(request.host)
    ):
        return None
    head = f"{request.get_method()} {request.selector} HTTP/1.1\r\n"
    try:
        head += "\r\n".join(map(": ".join, headers.items())) + "\r\n"
    except TypeError:  # a header is not a str
        return None
    if head.count("\n") != 1 + len(headers) or not _PLAIN_HEAD.fullmatch(head):
        return None
    return head.encode() + b"\r\n" + content


def _open(
    self: AbstractHTTPHandler,
    connection: Any,  # noqa: ANN401
    request: Request,
    **options: Any,  # noqa: ANN401
) -> http.client.HTTPResponse:
    message = _plain_message(request) if connection in _CONNECTIONS else None
    if message is None:
        return _open_any(self, connection, request, **options)
    exchange: Any = Exchange(f"{request.type}://{request.host}", request.timeout)
    exchange.sendall(message)
    try:
        exchange.flush()
    except OSError as error:
        raise URLError(error) from None
    response = http.client.HTTPResponse(exchange, method=request.get_method())
    response.begin()
    vars(response).update(url=request.full_url, msg=response.reason)
    return response


def install() -> None:
    """Also builds urllib's opener and has its code specialized, once for all instances."""
    AbstractHTTPHandler.do_open = _open  # type: ignore[assignment,method-assign]
    vars(urllib.request).update(request_host=_host_of)

    response = b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n."
    Exchange.send_to_host = staticmethod(lambda _request, _seconds: response)
    for _ in range(_WARM_UP_REQUESTS):
        with urllib.request.urlopen("http://host.invalid/") as reply:
            reply.read()
    Exchange.send_to_host = staticmethod(_millrace.http)
