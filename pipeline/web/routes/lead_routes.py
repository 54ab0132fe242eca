"""An entity's leads, and one lead."""

import asyncio
import io
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel, Field

from pipeline.csv_output import print_csv
from pipeline.web.entity_search import find_row
from pipeline.web.naming import ShownEntity
from pipeline.web.page_error import PageError
from pipeline.web.paging import page_place
from pipeline.web.routes.parameters import MAX_ID_CHARACTERS, EntityId, RelationWord
from pipeline.web.served_leads import OTHER_SECTION, OpenLead, ServedLeads
from pipeline.web.served_model import served_model
from pipeline.web.shown_leads import LeadDetail, ShownLead, lead_detail, lead_drawings, shown_lead, visible_leads
from pipeline.web.visit import AsViewer, Visit

router = APIRouter(tags=["leads"])

SECTIONS = ("treatments", "cautions", "targets", OTHER_SECTION)
LEADS_OF_A_PAGE = 30
CSV_COLUMNS = (
    *("section", "head", "relation", "tail", "score", "basis", "novel"),
    *("evidence", "cautions", "head_id", "tail_id"),
)


class LeadQuery(BaseModel):
    id: str = Field(max_length=MAX_ID_CHARACTERS, description="An id, an identifier or a whole name.")
    section: Literal["", "treatments", "cautions", "targets", "other"] = ""
    type: str = Field("", max_length=200, description="Of the other entity, such as Herb.")
    min_score: float = Field(0, ge=0, le=1)
    novel: bool = Field(False, description="Only pairs that no fact joins.")


class LeadPageQuery(LeadQuery):
    page: int = Field(1, ge=1)
    wait: bool = False  # for the whole list


class LeadList(BaseModel):
    entity: ShownEntity
    run: str | None
    leads: list[ShownLead]


@router.get("/api/leads")
async def leads(visit: AsViewer, query: Annotated[LeadQuery, Query()]) -> LeadList:
    """The hypotheses about a disease, drug or herb. The first call for an entity after a run takes a second or more."""
    row = find_row(visit.naming, query.id)
    found = _filtered(visit, row, await _whole_list(visit, row, wait=True) or [], query)
    found.sort(key=lambda lead: SECTIONS.index(lead.section))
    shown = [shown_lead(visit.naming, lead) for lead in found if query.section in ("", lead.section)]
    return LeadList(entity=visit.naming.entity_at(row), run=visit.graph.run and visit.graph.run.id, leads=shown)


@router.get("/leads.csv", include_in_schema=False)
async def download_leads(visit: AsViewer, query: Annotated[LeadQuery, Query()]) -> Response:
    found, text, yes_no = await leads(visit, query), io.StringIO(), (visit.t("leads.no"), visit.t("leads.yes"))
    columns = [visit.t(f"leads.column_{name}") for name in CSV_COLUMNS]
    rows = [
        (
            *(visit.t(f"leads.{lead.section}"), lead.head.name, lead.phrase, lead.tail.name, round(lead.score, 4)),
            *(visit.t(f"common.{lead.basis}") if lead.basis else "", yes_no[lead.novel]),
            *("\n".join(lead.evidence), yes_no[lead.has_cautions], lead.head.id, lead.tail.id),
        )
        for lead in found.leads
    ]
    print_csv(columns, (dict(zip(columns, row, strict=True)) for row in rows), text)
    name = quote(visit.t("leads.title", name=found.entity.name[:80]), safe="")
    headers = {"Content-Disposition": f"attachment; filename=leads.csv; filename*=UTF-8''{name}.csv"}
    # Excel reads UTF-8 only with a byte order mark.
    return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")


@router.get("/leads", include_in_schema=False)
async def leads_page(visit: AsViewer, query: Annotated[LeadPageQuery, Query()]) -> HTMLResponse:
    """Until the whole list has been worked out, the page has the published leads, and fetches the rest."""
    naming, row = visit.naming, find_row(visit.naming, query.id)
    whole = await _whole_list(visit, row, query.wait)
    unfiltered = visible_leads(naming, visit.graph.part(ServedLeads).published(row) if whole is None else whole)
    found = _filtered(visit, row, unfiltered, query)
    counts = {name: sum(lead.section == name for lead in found) for name in SECTIONS}
    section: str = query.section or next((name for name in SECTIONS if counts[name]), "")
    found = [lead for lead in found if whole is None or lead.section == section]
    page, pages, rows = page_place(len(found), query.page, LEADS_OF_A_PAGE)
    model = visit.graph.part(served_model)
    return visit.page(
        "leads.html",
        entity=naming.entity_at(row),
        leads=[shown_lead(naming, lead, 2) for lead in found[rows]],
        query=query,
        filters=query.model_dump(exclude_defaults=True, exclude={"section", "page", "wait"}),
        types=sorted({naming.entity_at(lead.head + lead.tail - row).types[0] for lead in unfiltered}),
        section=section,
        counts=counts,
        page=page,
        pages=pages,
        is_whole=whole is not None,
        why_empty=_why_empty(visit, bool(unfiltered), bool(model), bool(model and model.ids_of(visit.graph, row))),
    )


@router.get("/api/lead")
def lead(visit: AsViewer, head: EntityId, relation: RelationWord, tail: EntityId) -> LeadDetail:
    """Any triple's score and what that means, its evidence, and what speaks against it."""
    layer = visit.graph.layer
    if not (named := layer.relation_named(relation)):
        raise PageError(404, "lead.unknown_relation")
    relation, is_reversed = named
    head, tail = (tail, head) if is_reversed else (head, tail)
    head_row = find_row(visit.naming, head, layer.types_under(layer.relations[relation].domain))
    tail_row = find_row(visit.naming, tail, layer.types_under(layer.relations[relation].range))
    return lead_detail(visit.naming, head_row, relation, tail_row)


@router.get("/lead", include_in_schema=False)
def lead_page(visit: AsViewer, head: EntityId, relation: RelationWord, tail: EntityId) -> HTMLResponse:
    found = lead(visit, head, relation, tail)
    return visit.page("lead.html", lead=found, drawings=lead_drawings(visit.naming, found))


async def _whole_list(visit: Visit, row: int, wait: bool) -> list[OpenLead] | None:
    worker, model = visit.workbench.lead_worker, visit.graph.part(served_model)
    if model and wait:
        # Others may wait for the same list, so a reader who leaves does not cancel it.
        for entity_id in model.ids_of(visit.graph, row):
            await asyncio.shield(asyncio.wrap_future(worker.ask(model.folder, entity_id)))
    served: ServedLeads = visit.graph.part(ServedLeads)
    return await run_in_threadpool(served.whole_list, row, worker)


def _filtered(visit: Visit, row: int, found: list[OpenLead], query: LeadQuery) -> list[OpenLead]:
    return [
        lead
        for lead in visible_leads(visit.naming, found)
        if lead.score >= query.min_score
        and (lead.novel or not query.novel)
        and (not query.type or query.type in visit.naming.entity_at(lead.head + lead.tail - row).types)
    ]


def _why_empty(visit: Visit, has_leads: bool, has_model: bool, is_known: bool) -> str:
    if has_leads:
        return "filtered"
    if not has_model:
        return "no_model" if visit.graph.run else "no_run"
    return "unsupported" if is_known else "unknown"
