"""The application: its routes, and what stands around them."""

import secrets
from collections.abc import Callable
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from domain.errors import InputError, MellitusError
from domain.progress import log
from pipeline.settings import WorkbenchSettings
from pipeline.web.entity_profile import merge_reasons
from pipeline.web.entity_search import SearchIndex
from pipeline.web.gate import Gate, check_csrf
from pipeline.web.page_error import PageError
from pipeline.web.path_search import PathSearch
from pipeline.web.patient_contraindications import ContraindicationIndex
from pipeline.web.rendering import STATIC
from pipeline.web.responses import Refusal, refusal
from pipeline.web.review_view import PreparedReview
from pipeline.web.routes import (
    api_page,
    entity_routes,
    lead_routes,
    morning_routes,
    pair_routes,
    patient_routes,
    review_routes,
    score_routes,
    search_routes,
    sign_in,
)
from pipeline.web.served_facts import ServedFacts
from pipeline.web.served_graph import ServedGraph
from pipeline.web.served_leads import ServedLeads
from pipeline.web.served_model import known_today, served_model
from pipeline.web.served_patients import ServedPatients
from pipeline.web.shown_leads import ruled_out
from pipeline.web.workbench import Workbench

ROUTERS = [
    sign_in.router,
    search_routes.router,
    morning_routes.router,
    review_routes.router,
    entity_routes.router,
    lead_routes.router,
    pair_routes.router,
    score_routes.router,
    patient_routes.router,
    api_page.router,
]
# The parts of each new state of the graph that are made before it is served: see `ServedGraph.part`.
PREPARED: list[Callable[[ServedGraph], object]] = [
    PreparedReview,
    ServedFacts,
    SearchIndex,
    PathSearch,
    merge_reasons,
    ruled_out,
    ServedLeads,
    served_model,
    known_today,
    pair_routes.scored_relations,
    search_routes.starting_points,
    ServedPatients,
    ContraindicationIndex,
]
MAX_BODY_BYTES = 20_000_000
HTTP_ERRORS = {404: "error.not_found", 405: "error.not_found", 413: "error.too_large"}


def create_app(workbench: Workbench, settings: WorkbenchSettings) -> FastAPI:
    app = FastAPI(
        title="Mellitus",
        version=version("mellitus"),
        openapi_url=None,  # FastAPI's own pages load scripts from another host.
        dependencies=[Depends(check_csrf)],
        responses={status: {"model": Refusal} for status in ("4XX", "5XX")},
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        # Traces would carry addresses, which may name a patient.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.workbench = workbench
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in PageError, MellitusError, HTTPException, RequestValidationError:
        app.add_exception_handler(kind, _refuse)
    # The last to be added is the first that a request meets.
    app.add_middleware(Gate, sessions=workbench.sessions)
    app.add_middleware(
        SessionMiddleware,
        secret_key=secrets.token_hex(32),
        session_cookie=f"mellitus_session_{settings.port}",  # Browsers share cookies between the ports of a host.
        max_age=None,
        https_only=settings.is_encrypted,
    )
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=settings.host_names, www_redirect=False)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return refusal(request, _as_page_error(error))


def _as_page_error(error: Exception) -> PageError:
    if isinstance(error, PageError):
        return error
    if isinstance(error, RequestValidationError):
        # The values are not repeated, only where they were given.
        places = dict.fromkeys(".".join(map(str, cause["loc"][1:] or cause["loc"])) for cause in error.errors()[:5])
        return PageError(422, "error.invalid", places=", ".join(places))
    if isinstance(error, HTTPException):
        return PageError(error.status_code, HTTP_ERRORS.get(error.status_code, "error.unreadable"))
    if isinstance(error, InputError):
        return PageError(400, "error.refused", reason=str(error))
    log.warning("A request failed. %s", error)
    return PageError(503, "error.unavailable")
