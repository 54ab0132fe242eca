"""What every request passes through, whatever its route: the account, the limits, and the protective headers."""

import re
import secrets
import traceback
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from domain.progress import log
from pipeline.accounts import Account
from pipeline.web.page_error import PageError
from pipeline.web.rendering import url
from pipeline.web.responses import is_api, own_address, refusal
from pipeline.web.sessions import Sessions

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
ORIGIN = re.compile(r"^\w+://[^/]*")
STATIC_PREFIX = "/static/"
# Beside the static files, all that is answered without an account.
OPEN_PATHS = (SIGN_IN, "/language")
MAX_ADDRESS_BYTES = 16_000
READING_METHODS = ("GET", "HEAD")
PROTECTIVE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Gate:
    """Puts the account into the request's scope, and lets nobody else past."""

    def __init__(self, app: ASGIApp, sessions: Sessions) -> None:
        self._app, self._sessions = app, sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, is_static = Request(scope), scope["path"].startswith(STATIC_PREFIX)

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(PROTECTIVE_HEADERS)
                # A script's own imports carry no version, and a kept one would outlive an upgrade.
                is_kept = is_static and message["status"] < 400 and "v" in request.query_params
                headers["Cache-Control"] = "max-age=86400" if is_kept else "no-store"
            await send(message)

        try:
            with suppress(ClientDisconnect):
                refused = None if is_static else self._refusal(request)
                await (refused or self._app)(scope, receive, send_protected)
        except Exception as error:
            # An error's own words, like the address, may name a patient. Its place in the code does not.
            place = "".join(traceback.format_tb(error.__traceback__)).rstrip()
            log.error("A request failed with %s.\n%s", type(error).__name__, place)
            await refusal(request, PageError(500, "error.unexpected"))(scope, receive, send_protected)

    def _refusal(self, request: Request) -> Response | None:
        try:
            if len(own_address(request)) > MAX_ADDRESS_BYTES:
                request.scope["query_string"] = b""
                raise PageError(414, "error.too_large")
            account = request.scope["account"] = self._account(request)
        except PageError as error:
            return refusal(request, error)
        if account or request.scope["path"] in OPEN_PATHS:
            return None
        if is_api(request):
            return refusal(request, PageError(401, "account.needed"))
        return RedirectResponse(_sign_in_address(request), 303)

    def _account(self, request: Request) -> Account | None:
        if token := _bearer_token(request):
            return self._sessions.account_of_token(client_address(request), token)
        return self._sessions.account_of_session(request.session.get("id", ""))


def client_address(request: Request) -> str:
    return request.client.host if request.client else ""


async def check_csrf(request: Request) -> None:
    """Whatever writes must bring the session's token, as the field `csrf` or the header X-CSRF-Token.

    A program with a Bearer token need not: no other site can make a browser send one.
    """
    if request.method in READING_METHODS or (_bearer_token(request) and request.scope["account"]):
        return
    given = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
    expected = request.session.get("csrf")
    is_own_page = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not (is_own_page and expected and secrets.compare_digest(str(given).encode(), expected.encode())):
        raise PageError(403, "error.stale_form")


def _sign_in_address(request: Request) -> str:
    """Signing in leads back to the page. A form cannot be sent again, so the reader is told that it was not saved."""
    if request.scope["path"] == SIGN_OUT:
        return SIGN_IN
    is_form = request.method not in READING_METHODS
    wanted = ORIGIN.sub("", request.headers.get("referer", "")) if is_form else own_address(request)
    return url(SIGN_IN, next=wanted if wanted != "/" else None, unsaved=1 if is_form else None)


def _bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
