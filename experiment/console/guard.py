"""What keeps other programs, and other pages in the browser, away from the console."""

import secrets
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MOST_BYTES = 100_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data: blob:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Every request needs the token in its address. No cookie is used: other local servers would get it."""

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        self._app = app
        self._token = token
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            return
        refusal = PlainTextResponse("Open the address that gazeforage console printed.", 403)
        app = self._app if self._admits(HTTPConnection(scope)) else refusal
        await app(scope, receive, send_with_headers)

    def _admits(self, request: HTTPConnection) -> bool:
        headers = request.headers
        host = headers.get("host", "")
        length = headers.get("content-length", "0")
        return (
            secrets.compare_digest(request.query_params.get("token", "").encode(), self._token.encode())
            and host in self._hosts
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
            and length.isdecimal()
            and int(length) <= _MOST_BYTES
        )
