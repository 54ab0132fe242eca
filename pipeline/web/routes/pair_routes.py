"""Any two entities: the facts and paths between them, and the model's scores."""

from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from domain.statements import TRIPLE
from pipeline.web.entity_search import find_row, search
from pipeline.web.naming import EntityNaming, ShownEntity, ShownTriple
from pipeline.web.page_error import PageError
from pipeline.web.path_drawing import DrawnStep, tall_drawing, wide_drawing
from pipeline.web.path_search import PathSearch, facts_along
from pipeline.web.routes.parameters import MAX_ID_CHARACTERS, EntityId
from pipeline.web.served_facts import CURATED, ServedFacts
from pipeline.web.served_graph import ServedGraph
from pipeline.web.served_model import scores_today, served_model
from pipeline.web.shown_facts import ShownFact, shown_facts
from pipeline.web.shown_leads import FACTS_BETWEEN, fact_step, ruled_out
from pipeline.web.visit import AsViewer

router = APIRouter(tags=["leads"])

PATHS_SHOWN = 6

Typed = Annotated[str, Query(max_length=MAX_ID_CHARACTERS)]


class PairScore(ShownTriple):
    score: float
    basis: str
    harmful: bool = Field(description="A known harm speaks against it, so it is no lead, whatever its score.")


class ShownPath(BaseModel):
    entities: list[ShownEntity]
    facts: list[ShownFact]


class EntityPair(BaseModel):
    a: ShownEntity
    b: ShownEntity
    facts: list[ShownFact] = Field(description="The most trusted of those that join the two.")
    paths: list[ShownPath] = Field(description="Those that pass the fewest hubs and mined facts come first.")
    scores: list[PairScore] = Field(description="Before any rule withholds them. /api/lead applies those.")


@router.get("/api/pair")
def pair(visit: AsViewer, a: EntityId, b: EntityId) -> EntityPair:
    """What joins two entities, and the model's score for each relation that could."""
    return _pair(visit.naming, find_row(visit.naming, a), find_row(visit.naming, b))


@router.get("/pair", include_in_schema=False)
def pair_page(visit: AsViewer, a: Typed = "", b: Typed = "") -> HTMLResponse:
    naming = visit.naming
    rows = {end: _row_if_known(naming, text.strip()) for end, text in (("a", a), ("b", b))}
    fields = {
        end: {
            "text": text if row is None else naming.entity_at(row).name,
            "id": "" if row is None else naming.entity_at(row).id,
            "suggestions": search(naming, text, 5) if row is None else [],
        }
        for (end, row), text in zip(rows.items(), (a, b), strict=True)
    }
    found = None if rows["a"] is None or rows["b"] is None else _pair(naming, rows["a"], rows["b"])
    lanes = [_lane(naming, path) for path in found.paths] if found else []
    drawings = [draw(found.a, lanes) for draw in (wide_drawing, tall_drawing)] if found and lanes else []
    return visit.page("pair.html", fields=fields, pair=found, drawings=drawings)


def scored_relations(graph: ServedGraph) -> dict[str, tuple[set[str], set[str]]]:
    """Those of the curated model, and those that are mostly curated, each with the types that it joins."""
    facts, model, layer = graph.part(ServedFacts), graph.part(served_model), graph.layer
    shares = pd.Series(facts.kinds == CURATED).groupby(facts.relations).mean()
    names = {facts.relation_names[number] for number in shares.index[shares > 0.5]}
    names = {name for name in names if layer.relations[name].predicted == "always"}
    names = (names & model.learned) | set(model.predictor.curated.relations) if model else set()
    ends = {name: (layer.relations[name].domain, layer.relations[name].range) for name in sorted(names)}
    return {
        name: (set(layer.types_under(heads)), set(layer.types_under(tails))) for name, (heads, tails) in ends.items()
    }


def _row_if_known(naming: EntityNaming, text: str) -> int | None:
    try:
        return find_row(naming, text)
    except PageError:
        return None


def _pair(naming: EntityNaming, a: int, b: int) -> EntityPair:
    facts = naming.graph.part(ServedFacts)
    paths = [
        ShownPath(entities=list(map(naming.entity_at, path)), facts=shown_facts(naming, facts_along(facts, path), 1))
        for path in naming.graph.part(PathSearch).paths(a, b, PATHS_SHOWN)
    ]
    return EntityPair(
        a=naming.entity_at(a),
        b=naming.entity_at(b),
        facts=shown_facts(naming, facts.between(a, b)[:FACTS_BETWEEN].tolist(), 1),
        paths=paths,
        scores=_scores(naming, a, b),
    )


def _scores(naming: EntityNaming, a: int, b: int) -> list[PairScore]:
    graph, model = naming.graph, naming.graph.part(served_model)
    ids = {row: model.ids_of(graph, row) if model else [] for row in (a, b)}
    triples = [
        (head, relation, tail)
        for relation, (domain, range_) in graph.part(scored_relations).items()
        for head, tail in [(a, b), (b, a)][: 1 if graph.layer.relations[relation].symmetric else 2]
        if domain.intersection(graph.directory.types(head))
        and range_.intersection(graph.directory.types(tail))
        and graph.part(ServedFacts).find(head, relation, tail) is None
        and (head, relation, tail) not in graph.part(ruled_out)
    ]
    if not (model and triples and a != b and all(ids.values())):
        return []
    asked = pd.DataFrame([(ids[head][0], name, ids[tail][0]) for head, name, tail in triples], columns=TRIPLE)
    scored = scores_today(graph, asked)
    found = [
        PairScore(
            head=naming.entity_at(head),
            relation=relation,
            phrase=naming.relation(relation),
            tail=naming.entity_at(tail),
            score=one["score"],
            basis=one["basis"],
            harmful=one["harmful"],
        )
        for (head, relation, tail), one in zip(triples, scored.to_dict("records"), strict=True)
        if isinstance(one["basis"], str)
    ]
    return sorted(found, key=lambda one: (one.harmful, -one.score))


def _lane(naming: EntityNaming, path: ShownPath) -> list[DrawnStep]:
    steps = (fact_step(naming, fact) for fact in path.facts)
    ends = path.entities[1:]
    return [
        step._replace(forward=step.forward and step.end == end, end=end) for step, end in zip(steps, ends, strict=True)
    ]
