"""The hypotheses about one disease, drug or herb."""

from typing import TypedDict

import pandas as pd

from cypher.lookup import FoundEntity
from domain.reason_wording import Language
from domain.reasons import reason_from_json
from domain.statements import CONTRAINDICATION
from models.completion.lead_lists import USES, all_leads, folded
from models.curated.curated_relations import TREATMENT
from pipeline.name_lookup import find_or_guess
from pipeline.steps.access import reading
from pipeline.steps.predict import EvidenceStep, LiveModel
from pipeline.workspace import Workspace

STATED_RELATIONS = [TREATMENT, "PALLIATES", "PREVENTS", *USES, CONTRAINDICATION, "TARGETS"]
STATED = """MATCH (:Entity {id: $id})-[r]-(other:Entity)
WHERE type(r) IN $relations AND r.mellitus_digest IS NOT NULL AND NOT other.id IN $mislinked
RETURN type(r) AS relation, r.curated AS curated, collect(DISTINCT other.name) AS names"""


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


def leads(workspace: Workspace, name: str, top: int = 20, language: Language = "en") -> Leads:
    with reading(workspace) as database:
        return leads_of(LiveModel(workspace, database, language), name, top)


def leads_of(live: LiveModel, name: str, top: int) -> Leads:
    entity, model = find_or_guess(live.database, name), live.predictor.curated
    ids = live.ids_in_snapshot(entity)  # Several, if they have been merged since the run.
    tables = [
        folded(model, one, live.open_today(all_leads(live.predictor, one, top, live.language)), top) for one in ids
    ]
    found = pd.concat(tables).sort_index(kind="stable")
    names = live.knowledge.wording().names

    def section(wanted: str) -> list[Lead]:
        return [
            Lead(
                head=names[row["head"]],
                relation=row["relation"],
                tail=names[row["tail"]],
                score=row["score"],
                basis=row["basis"],
                novel=row["novel"],
                similar=row["similar"],
                evidence=row["evidence"],
                cautions=row["cautions"],
                steps=live.steps(map(reason_from_json, row["reasons"])),
            )
            for row in found[found["section"] == wanted].to_dict("records")
        ]

    return Leads(
        entity=entity.name,
        run=live.snapshot.id,
        treatments=section("treatments"),
        targets=section("targets"),
        cautions=section("cautions"),
        stated=_stated(live, entity),
    )


def _stated(live: LiveModel, entity: FoundEntity) -> list[Stated]:
    """Curated ones first. They are the graph's, since a load, a verdict or an upgrade may have come after the run."""
    entities = live.knowledge.entities
    mislinked = entities["id"][entities["mislinked"]].tolist()
    rows = live.database.read(STATED, id=entity.id, relations=STATED_RELATIONS, mislinked=mislinked)
    rows.sort(key=lambda row: (not row["curated"], STATED_RELATIONS.index(row["relation"])))
    return [
        Stated(relation=row["relation"], curated=row["curated"], names=sorted(row["names"], key=str.casefold))
        for row in rows
    ]
