"""Pages and refusals, in the language of a request."""

import secrets

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from domain.reason_wording import Language
from pipeline.web.page_error import PageError
from pipeline.web.rendering import template_environment
from pipeline.web.translations import LANGUAGES, translate

LANGUAGE_COOKIE = "mellitus_language"
STATUS_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}


class Refusal(BaseModel):
    detail: str = Field(description="A sentence to read.")
    code: str = Field(description="A key to test, such as search.unknown.")


def language_of(request: Request) -> Language:
    """By `lang` in the address, or else by the reader's choice, or else by the browser's."""
    accepted = [part.strip()[:2].lower() for part in request.headers.get("accept-language", "").split(",")]
    wishes = [request.query_params.get("lang"), request.cookies.get(LANGUAGE_COOKIE), *accepted]
    return next((language for wish in wishes for language in LANGUAGES if language == wish), "en")


def is_api(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith("/api/")


def own_address(request: Request) -> str:
    """The path and query that were asked for."""
    query = request.scope["query_string"].decode("latin-1")
    return f"{request.scope['path']}?{query}" if query else str(request.scope["path"])


def csrf_token(request: Request) -> str:
    if "csrf" not in request.session:
        request.session["csrf"] = secrets.token_urlsafe(32)
    return str(request.session["csrf"])


def render_page(request: Request, template: str, status: int = 200, /, **context: object) -> HTMLResponse:
    text = (
        template_environment(language_of(request))
        .get_template(template)
        .render(
            account=request.scope.get("account"),
            path=request.scope["path"],
            here=own_address(request) if request.method == "GET" else "/",
            csrf=csrf_token(request),
            **context,
        )
    )
    return HTMLResponse(text, status, STATUS_HEADERS.get(status))


def refusal(request: Request, error: PageError) -> Response:
    message = translate(language_of(request), error.key, **error.values)
    if is_api(request):
        refused = Refusal(detail=message, code=error.key)
        return JSONResponse(refused.model_dump(), error.status, STATUS_HEADERS.get(error.status))
    return render_page(request, "error.html", error.status, message=message)
