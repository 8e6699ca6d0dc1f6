"""What keeps other programs, and other pages in the browser, away from the console."""

import secrets
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gazeforage.experiment.console.study_files import MAX_UPLOAD_MB

UPLOADS = "/do/upload"
_MOST_BYTES = 3_000_000
"""Of a form, which may hold the three files of the editor."""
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
        self.n_requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            return
        request = HTTPConnection(scope)
        app: ASGIApp = self._app
        if not self._admits(request):
            app = PlainTextResponse(
                "Open the console from its launcher, or at the address that it printed.", 403
            )
        elif not _is_within_limit(request):
            app = PlainTextResponse("That is too large.", 413)
        else:
            self.n_requests += 1
        await app(scope, receive, send_with_headers)

    def _admits(self, request: HTTPConnection) -> bool:
        headers = request.headers
        host = headers.get("host", "")
        return (
            secrets.compare_digest(request.query_params.get("token", "").encode(), self._token.encode())
            and host in self._hosts
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        )


def _is_within_limit(request: HTTPConnection) -> bool:
    length = request.headers.get("content-length", "0")
    most = MAX_UPLOAD_MB * 10**6 if request.scope["path"] == UPLOADS else _MOST_BYTES
    return "transfer-encoding" not in request.headers and length.isdecimal() and int(length) <= most
