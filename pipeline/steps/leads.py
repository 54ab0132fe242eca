"""The hypotheses about one disease, drug or herb."""

from typing import TypedDict

import pandas as pd

from cypher.lookup import FoundEntity
from domain.reason_wording import Language
from domain.reasons import reason_from_json
from domain.statements import CONTRAINDICATION
from models.completion.lead_lists import USES, all_leads, folded
from models.curated.curated_relations import TREATMENT
from models.curated.evidence_graph import OTHER_THERAPIES, SUBSTANCES
from pipeline.name_lookup import find_or_guess
from pipeline.review.item_wording import ItemWording
from pipeline.review.subjects import Subjects
from pipeline.steps.access import reading
from pipeline.steps.predict import EvidenceStep, LiveModel
from pipeline.workspace import Workspace

STATED_RELATIONS = [TREATMENT, "PALLIATES", "PREVENTS", *USES, CONTRAINDICATION, "TARGETS"]
STATED = f"""MATCH (:Entity {{id: $id}})-[r:{"|".join(STATED_RELATIONS)}]-(other:Entity)
WHERE r.mellitus_digest IS NOT NULL AND NOT other.id IN $mislinked
    AND (r.curated OR any(type IN labels(startNode(r)) WHERE type IN $therapies))
RETURN type(r) AS relation, r.curated AS curated, collect(DISTINCT [other.id, other.name]) AS others"""


class Lead(TypedDict):
    head: str
    relation: str
    tail: str
    score: float
    basis: str
    novel: bool
    similar: list[str]  # near-duplicates that it stands for
    evidence: list[str]
    cautions: list[str]
    steps: list[EvidenceStep]  # the facts that `evidence` quotes


class Stated(TypedDict):
    relation: str
    curated: bool
    names: list[str]


class Leads(TypedDict):
    entity: str
    run: str
    treatments: list[Lead]
    targets: list[Lead]
    cautions: list[Lead]
    stated: list[Stated]


def leads(workspace: Workspace, name: str, top: int = 20, language: Language | None = None) -> Leads:
    """With no `language`, the words are English and each entity has its usual name."""
    with reading(workspace) as database:
        live = LiveModel(workspace, database)
        return _leads(live, name, top, ItemWording(Subjects(live.graph), language) if language else None)


def _leads(live: LiveModel, name: str, top: int, wording: ItemWording | None) -> Leads:
    entity, model = find_or_guess(live.database, name), live.predictor.curated
    ids = live.ids_in_snapshot(entity)  # Several, if they have been merged since the run.
    tables = [
        folded(model, one, live.open_today(all_leads(live.predictor, one, top, live.language)), top) for one in ids
    ]
    found = pd.concat(tables).sort_index(kind="stable")
    name_of = wording.name if wording else live.knowledge.wording().names.__getitem__

    def section(wanted: str) -> list[Lead]:
        return [
            Lead(
                head=name_of(row["head"]),
                relation=row["relation"],
                tail=name_of(row["tail"]),
                score=row["score"],
                basis=row["basis"],
                novel=row["novel"],
                similar=list(map(name_of, row["similar"])),
                evidence=list(map(wording.reason, row["reasons"])) if wording else row["evidence"],
                cautions=list(map(wording.caution, row["cautions"])) if wording else row["cautions"],
                steps=live.steps(map(reason_from_json, row["reasons"])),
            )
            for row in found[found["section"] == wanted].to_dict("records")
        ]

    return Leads(
        entity=wording.name(entity.id) if wording else entity.name,
        run=live.snapshot.id,
        treatments=section("treatments"),
        targets=section("targets"),
        cautions=section("cautions"),
        stated=_stated(live, entity, wording),
    )


def _stated(live: LiveModel, entity: FoundEntity, wording: ItemWording | None) -> list[Stated]:
    """Curated ones first. They are the graph's, since a load, a verdict or an upgrade may have come after the run."""
    entities = live.knowledge.entities
    mislinked = entities["id"][entities["mislinked"]].tolist()
    # A miner also has genes and diseases treat and prevent.
    therapies = live.sources.layer.types_under(SUBSTANCES + OTHER_THERAPIES)
    rows = live.database.read(STATED, id=entity.id, mislinked=mislinked, therapies=sorted(therapies))
    rows.sort(key=lambda row: (not row["curated"], STATED_RELATIONS.index(row["relation"])))
    return [
        Stated(
            relation=row["relation"],
            curated=row["curated"],
            names=sorted({wording.name(one) if wording else name for one, name in row["others"]}, key=str.casefold),
        )
        for row in rows
    ]
