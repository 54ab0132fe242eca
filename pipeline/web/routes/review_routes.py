"""Review: the three queues, one item, the disagreements and one's own verdicts, as pages and as JSON."""

from collections import Counter
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Form, Query
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from pipeline.review.review_desk import QueueEntry, QueueFilter, QueueName
from pipeline.web.entity_search import find_row
from pipeline.web.page_error import PageError
from pipeline.web.paging import page_place
from pipeline.web.rendering import url
from pipeline.web.review_models import ItemDetails, ItemList, ItemPlace, ItemSummary, NewVerdict, ReviewQueue
from pipeline.web.routes.sign_in import LOCAL_ADDRESS
from pipeline.web.visit import AsReviewer, Visit

router = APIRouter(tags=["review"])

ROWS_IN_A_PAGE = 25
ListName = Literal["disagreements", "mine"]
About = Annotated[str, Query(max_length=1000, description="Only those about this entity: its id, or any of its names")]
Relation = Annotated[str, Query(max_length=200, description="Only those of this relation, such as TREATS")]
Skip = Annotated[int, Query(ge=0, description="How many to pass over")]
Top = Annotated[int, Query(ge=1, le=100)]


class VerdictForm(NewVerdict):
    next: str = ""


@router.get("/api/review/queue")
def queue_of_items(
    visit: AsReviewer,
    of: QueueName = "leads",
    about: About = "",
    relation: Relation = "",
    skip: Skip = 0,
    top: Top = 10,
) -> ReviewQueue:
    """What waits for this account's verdict, best first."""
    with visit.review.desk() as desk:
        waiting, judged = desk.queue(of, _wanted(visit, about, relation))
    items = list(map(visit.review.details, waiting[skip : skip + top]))
    return ReviewQueue(judged=judged, left=len(waiting), items=items)


@router.get("/api/review/item")
def one_item(visit: AsReviewer, place: Annotated[ItemPlace, Query()]) -> ItemDetails:
    """Any fact, lead or pair of names, with its evidence and its verdicts."""
    return visit.review.details(visit.review.entry(place))


@router.get("/api/review/disagreements")
def disagreements(visit: AsReviewer, skip: Skip = 0, top: Top = ROWS_IN_A_PAGE) -> ItemList:
    """The items on which reviewers are split."""
    with visit.review.desk() as desk:
        return _part_of(visit, desk.disputes(visit.review.wanted()), skip, top)


@router.get("/api/verdicts")
def own_verdicts(visit: AsReviewer, skip: Skip = 0, top: Top = ROWS_IN_A_PAGE) -> ItemList:
    """The items that this account has judged, the latest first."""
    with visit.review.desk() as desk:
        votes = sorted(desk.own_votes(visit.review.wanted()), key=lambda pair: -pair[1].number)
    return _part_of(visit, [entry for entry, _ in votes], skip, top)


@router.post("/api/verdicts")
def give_verdict(visit: AsReviewer, verdict: NewVerdict) -> ItemSummary:
    """It is stored before the answer, also during a run. Sending it twice is as sending it once."""
    return visit.review.summary(visit.review.judge(verdict, visit.workspace.settings.review.quorum))


@router.delete("/api/verdicts/{number}")
def undo_verdict(visit: AsReviewer, number: int) -> ItemSummary:
    """Take back this account's verdict, unless that has been done or it has been replaced."""
    return visit.review.summary(visit.review.undo(number, visit.workspace.settings.review.quorum))


@router.get("/review", include_in_schema=False)
def queue_page(
    visit: AsReviewer,
    of: QueueName = "leads",
    about: About = "",
    relation: Relation = "",
    skip: Skip = 0,
    last: int | None = None,
) -> HTMLResponse:
    try:
        wanted, problem = _wanted(visit, about, relation), ""
    except PageError:
        wanted, problem = None, visit.t("review.no_such_entity", name=about)
    entity = visit.naming.entity_at(wanted.about) if wanted and wanted.about is not None else None
    about = entity.id if entity else about
    with visit.review.desk() as desk:
        waiting, judged = desk.queue(of, wanted) if wanted else ([], 0)
        of_any_relation = desk.queue(of, wanted._replace(relation=None)).waiting if wanted and relation else waiting
    relations = Counter(entry.item.address.relation for entry in of_any_relation)
    return _page(
        visit,
        "review_queue.html",
        of,
        last,
        item=visit.review.details(waiting[skip]) if skip < len(waiting) else None,
        judged=judged,
        left=len(waiting),
        skip=skip,
        about=about,
        entity=entity,
        relation=relation,
        relations=[] if of == "merges" else relations.most_common(),
        problem=problem,
        has_run=visit.graph.run is not None,
    )


@router.get("/review/item", include_in_schema=False)
def item_page(
    visit: AsReviewer, head: str, relation: str, tail: str, next: str = "", last: int | None = None
) -> HTMLResponse:
    item = one_item(visit, ItemPlace(head=head, relation=relation, tail=tail))
    return _page(visit, "review_item.html", "", last, item=item, next=_local(next))


@router.get("/review/disagreements", include_in_schema=False)
def disagreements_page(visit: AsReviewer, page: Annotated[int, Query(ge=1)] = 1, last: int | None = None) -> Response:
    return _list_page(visit, "disagreements", disagreements(visit, (page - 1) * ROWS_IN_A_PAGE), page, last)


@router.get("/review/mine", include_in_schema=False)
def own_verdicts_page(visit: AsReviewer, page: Annotated[int, Query(ge=1)] = 1, last: int | None = None) -> Response:
    return _list_page(visit, "mine", own_verdicts(visit, (page - 1) * ROWS_IN_A_PAGE), page, last)


@router.post("/review/verdict", include_in_schema=False)
def verdict_form(visit: AsReviewer, form: Annotated[VerdictForm, Form()]) -> Response:
    item = give_verdict(visit, form)
    address = urlsplit(_local(form.next) or _item_address(item))
    query: dict[str, object] = dict(parse_qsl(address.query))
    if address.path.startswith("/review") and address.path != "/review/item":
        query["last"] = item.own.number if item.own else None
    return RedirectResponse(url(address.path, **query), 303)


@router.post("/review/undo", include_in_schema=False)
def undo_form(visit: AsReviewer, number: Annotated[int, Form()], next: Annotated[str, Form()] = "") -> Response:
    """From a queue, this shows the item again, and a new verdict on it leads back to the queue."""
    item, address = undo_verdict(visit, number), _local(next)
    if not address or urlsplit(address).path == "/review":
        address = _item_address(item, address)
    return RedirectResponse(address, 303)


def _wanted(visit: Visit, about: str, relation: str = "") -> QueueFilter:
    row = find_row(visit.naming, about.strip()) if about.strip() else None
    return visit.review.wanted(row, relation or None)


def _part_of(visit: Visit, entries: list[QueueEntry], skip: int, top: int) -> ItemList:
    return ItemList(total=len(entries), items=list(map(visit.review.summary, entries[skip : skip + top])))


def _list_page(visit: Visit, name: ListName, listed: ItemList, page: int, last: int | None) -> Response:
    pages = page_place(listed.total, page, ROWS_IN_A_PAGE).pages
    if page > pages:
        return RedirectResponse(url(f"/review/{name}", page=pages, last=last), 303)
    return _page(visit, "review_list.html", name, last, items=listed.items, page=page, pages=pages)


def _page(visit: Visit, template: str, tab: str, last: int | None, /, **context: object) -> HTMLResponse:
    """`last` is the number of the verdict just given. It is offered for undoing for as long as it stands."""
    with visit.review.desk() as desk:
        disputes = len(desk.disputes(visit.review.wanted()))
        verdict = None if last is None else visit.review.own_verdict(last)
        judged = visit.review.summary(desk.entry_of(verdict.subject)) if verdict else None
    stands = judged and judged.own and judged.own.number == last
    return visit.page(template, tab=tab, disputes=disputes, last=judged if stands else None, **context)


def _item_address(item: ItemSummary, next: str = "") -> str:
    return url("/review/item", head=item.head, relation=item.relation, tail=item.tail, next=next)


def _local(address: str) -> str:
    return address if LOCAL_ADDRESS.fullmatch(address) else ""
