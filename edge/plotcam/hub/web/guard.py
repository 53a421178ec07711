"""The checks that every request passes before a route sees it, or its body is read."""

import base64
from collections.abc import Mapping

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from plotcam.hub.web.access import Access
from plotcam.hub.web.current import current_request
from plotcam.hub.web.errors import referring_path, report, wants_page
from plotcam.hub.web.rendering import link
from plotcam.hub.web.sessions import Sessions, TooManyGuessesError

MAX_FORM_BYTES = 64_000
SIGN_IN_PATH = "/sign-in"
SIGN_OUT_PATH = "/sign-out"

_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; base-uri 'none'; object-src 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # no-referrer would blank the Origin of our own forms
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-cache",
}


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        access: Access,
        sessions: Sessions | None,
        upload_limits_bytes: Mapping[str, int],
    ) -> None:
        self._app = app
        self._access = access
        self._sessions = sessions
        self._upload_limits_bytes = upload_limits_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        current_request.set(request)
        limit_bytes = self._upload_limits_bytes.get(scope["path"], MAX_FORM_BYTES)
        # It counts the body as it comes, since a chunked one does not declare its size.
        app: ASGIApp = RequestBodyLimitMiddleware(self._app, limit_bytes)
        try:
            self._check_host(request)
            _check_same_site(request)
            if not self._is_signed_in(request):
                app = _ask_to_sign_in(request)
            if int(request.headers.get("content-length", 0)) > limit_bytes:  # to name the limit
                raise HTTPException(413, f"That is over the limit of {limit_bytes / 1e6:g} MB.")
        except HTTPException as refusal:
            app = report(request, refusal)
        await app(scope, receive, _with_headers(send))

    def _check_host(self, request: Request) -> None:
        if not self._access.answers_to(request.headers.get("host", "")):
            raise HTTPException(
                421, "The hub does not answer to this name. Use its address, or --allow-host."
            )

    def _is_signed_in(self, request: Request) -> bool:
        path = request.scope["path"]
        is_public = path in (SIGN_IN_PATH, SIGN_OUT_PATH) or path.startswith("/static/")
        if self._sessions is None or is_public:
            return True
        if self._sessions.accepts_token(request.cookies.get(session_cookie(request), "")):
            return True
        guess = _basic_password(request.headers.get("authorization", ""))
        try:
            return guess is not None and self._sessions.accepts_password(guess, client(request))
        except TooManyGuessesError as error:
            raise HTTPException(429, str(error)) from error


def session_cookie(request: Request) -> str:
    """Browsers share cookies between ports, and one machine may run a hub for each field."""
    return f"plotcam-{request.scope['server'][1]}"


def client(request: Request) -> str:
    return request.client.host if request.client else ""


def _check_same_site(request: Request) -> None:
    """Over plain HTTP on a LAN browsers send only Origin. Scripts send neither header."""
    if request.method in ("GET", "HEAD"):
        return
    headers, host = request.headers, request.headers["host"]
    if "sec-fetch-site" in headers:
        is_ours = headers["sec-fetch-site"] in ("same-origin", "none")
    else:
        is_ours = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
    if not is_ours:
        raise HTTPException(403, "Another site cannot make changes on this hub.")


def _basic_password(authorization: str) -> str | None:
    scheme, _, login = authorization.partition(" ")
    try:
        password = base64.b64decode(login).decode().partition(":")[2]
    except ValueError:
        return None
    return password if scheme.lower() == "basic" else None


def _ask_to_sign_in(request: Request) -> RedirectResponse:
    if not wants_page(request):
        # A browser would answer the challenge with a dialog of its own, in the middle of a page.
        is_our_page = "referer" in request.headers
        challenge = None if is_our_page else {"www-authenticate": 'Basic realm="plotcam"'}
        raise HTTPException(401, "Sign in with the hub's password.", challenge)
    if request.method != "GET":
        return RedirectResponse(link(SIGN_IN_PATH, then=referring_path(request), unsent=True), 303)
    wanted = f"{request.url.path}?{request.url.query}".rstrip("?")
    return RedirectResponse(link(SIGN_IN_PATH, then=wanted), 303)


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return sending
