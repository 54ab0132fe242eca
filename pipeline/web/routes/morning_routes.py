"""This morning: what the last night changed, and the watch list."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Query
from fastapi.responses import HTMLResponse, Response

from cypher.run_nodes import list_runs
from domain.errors import InputError
from pipeline.comparison.change_wording import change_words
from pipeline.steps.change_lists import KINDS, ChangeList
from pipeline.steps.changes import RECENT_RUNS, NightReport, night_report, run_and_previous
from pipeline.truth.stored_changes import ChangeKind
from pipeline.web.naming import EntityNaming
from pipeline.web.page_error import PageError
from pipeline.web.paging import page_place
from pipeline.web.routes.parameters import MAX_ID_CHARACTERS, EntityId, PageNumber
from pipeline.web.routes.sign_in import local_redirect
from pipeline.web.visit import AsViewer, Visit
from pipeline.web.watch_list import WatchEntry

router = APIRouter(tags=["changes"])

CHANGES_OF_A_LIST, CHANGES_OF_A_PAGE = 5, 50

RunId = Annotated[str, Query(max_length=100, description="A run's id.")]
ChangedEntity = Annotated[str, Query(max_length=MAX_ID_CHARACTERS, description="In place of `kind`: an entity's id.")]


class ChangePage(ChangeList):
    page: int
    pages: int


@router.get("/api/changes")
def night(visit: AsViewer, run: RunId = "", top: Annotated[int, Query(ge=0, le=100)] = 10) -> NightReport:
    """What a run changed, or else the last night: as `mellitus changes`, with this account's watch list."""
    read = partial(visit.workbench.nights.read, visit.workspace, visit.database)
    watched, known_name = visit.watch_list.entities(), partial(_public_name, visit.naming)
    try:
        report = night_report(
            visit.workspace, visit.database, read, run or None, watched, top, visit.language, known_name
        )
    except InputError:
        raise PageError(404, "morning.unknown_run") from None
    _keep_review_blind(visit, report.verdicts, *report.watched)
    return report


@router.get("/api/changes/list")
def listed_changes(
    visit: AsViewer, run: RunId, kind: ChangeKind = "leads_added", id: ChangedEntity = "", page: PageNumber = 1
) -> ChangePage:
    """All of a run's changes of one kind, or all that touch one entity, a page at a time."""
    try:
        compared = run_and_previous(visit.database, run)
    except InputError:
        raise PageError(404, "morning.unknown_run") from None
    is_over = compared[0].status != "running"
    if not (is_over and (index := visit.workbench.nights.read(visit.workspace, visit.database, *compared))):
        raise PageError(404, "morning.not_known")
    rows = index.touching(visit.watch_list.entity(id).terms) if id else index.of_kind[kind]
    page, pages, chosen = page_place(len(rows), page, CHANGES_OF_A_PAGE)
    known_name = partial(_public_name, visit.naming)
    (listed,) = index.lists(visit.database, [rows[chosen]], CHANGES_OF_A_PAGE, visit.language, known_name)
    _keep_review_blind(visit, listed)
    return ChangePage(count=len(rows), items=listed.items, page=page, pages=pages)


@router.get("/api/watched")
async def watched_entities(visit: AsViewer) -> list[WatchEntry]:
    """This account's watch list."""
    return visit.watch_list.entries()


@router.put("/api/watched")
def watch(visit: AsViewer, id: EntityId) -> list[WatchEntry]:
    """Put an entity on this account's watch list."""
    visit.watch_list.add(id)
    return visit.watch_list.entries()


@router.delete("/api/watched")
def unwatch(visit: AsViewer, id: Annotated[str, Query(max_length=MAX_ID_CHARACTERS)]) -> list[WatchEntry]:
    """Take an entity off this account's watch list, by its id."""
    visit.watch_list.remove(id)
    return visit.watch_list.entries()


@router.post("/watch", include_in_schema=False)
def watch_form(
    visit: AsViewer,
    id: Annotated[str, Form(max_length=MAX_ID_CHARACTERS)],
    on: Annotated[bool, Form()] = True,
    next: Annotated[str, Form()] = "/morning",
) -> Response:
    (watch if on else unwatch)(visit, id)
    return local_redirect(next)


@router.get("/morning", include_in_schema=False)
def morning_page(visit: AsViewer, run: RunId = "") -> HTMLResponse:
    report = night(visit, run, CHANGES_OF_A_LIST)
    return visit.page(
        "morning.html",
        report=report,
        lists={kind: getattr(report, kind) for kind in KINDS},
        is_last_night=not run,
        runs=list_runs(visit.database, most=RECENT_RUNS),
        words=partial(change_words, visit.language),
    )


@router.get("/morning/list", include_in_schema=False)
def list_page(
    visit: AsViewer, run: RunId, kind: ChangeKind = "leads_added", id: ChangedEntity = "", page: PageNumber = 1
) -> HTMLResponse:
    words = partial(change_words, visit.language)
    return visit.page(
        "morning_list.html",
        listed=listed_changes(visit, run, kind, id, page),
        heading=words("heading", "watched", name=visit.watch_list.entity(id).name) if id else words("heading", kind),
        query={"run": run, "id": id} if id else {"run": run, "kind": kind},
        words=words,
    )


def _public_name(naming: EntityNaming, id: str) -> str | None:
    row = naming.graph.directory.row(id, recorded_too=False)
    return None if row is None else naming.entity_at(row).name


def _keep_review_blind(visit: Visit, *lists: ChangeList) -> None:
    """Where an item needs several reviewers, none of them learns here what another said of it."""
    if visit.workspace.settings.review.quorum > 1:
        for change in (one for listed in lists for one in listed.items if one.kind == "verdicts"):
            change.cause, change.why = change.cause.split()[0], visit.t("morning.blind")
