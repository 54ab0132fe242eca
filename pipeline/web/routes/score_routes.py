"""Scores for programs, as `mellitus score` gives them."""

from functools import partial
from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from domain.statements import TRIPLE
from pipeline.steps.score import score_triples
from pipeline.web.page_error import PageError
from pipeline.web.routes.parameters import MAX_ID_CHARACTERS, EntityId, RelationWord
from pipeline.web.served_model import scores_today, served_model
from pipeline.web.visit import AsViewer, Visit

router = APIRouter(tags=["leads"])

MAX_TRIPLES = 50_000


class NamedTriple(BaseModel):
    head: str = Field(max_length=MAX_ID_CHARACTERS)
    relation: str = Field(max_length=200)
    tail: str = Field(max_length=MAX_ID_CHARACTERS)


class ScoredTriple(NamedTriple):
    score: float | None = Field(description="1 for a fact. Null if `problem` says why not.")
    basis: str | None
    known: bool
    harmful: bool = Field(description="A known harm speaks against it, so it is no lead, whatever its score.")
    problem: str | None


@router.post("/api/score")
def score_many(
    visit: AsViewer, triples: Annotated[list[NamedTriple], Body(max_length=MAX_TRIPLES)]
) -> list[ScoredTriple]:
    """A row for each triple given, in order. Up to 50,000 in a call."""
    return _scored(visit, triples)


@router.get("/api/score")
def score_one(visit: AsViewer, head: EntityId, relation: RelationWord, tail: EntityId) -> ScoredTriple:
    """One triple's score."""
    return _scored(visit, [NamedTriple(head=head, relation=relation, tail=tail)])[0]


def _scored(visit: Visit, triples: list[NamedTriple]) -> list[ScoredTriple]:
    if not (model := visit.graph.part(served_model)):
        raise PageError(409, "leads.no_model" if visit.graph.run else "leads.no_run")
    given = pd.DataFrame([(one.head, one.relation, one.tail) for one in triples], columns=TRIPLE, dtype="str")
    scores = partial(scores_today, visit.graph)
    rows = score_triples(scores, model.knowledge, visit.graph.layer, given, model.finder) if triples else []
    return [ScoredTriple.model_validate(row) for row in rows]
