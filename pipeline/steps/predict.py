"""Questions to the live run's model, in today's names."""

from collections.abc import Iterable
from functools import cached_property
from typing import TypedDict

import pandas as pd

from cypher.database import Database
from cypher.lookup import FoundEntity, find_relation, find_triple
from cypher.run_nodes import live_run
from domain.errors import InputError
from domain.reason_wording import Language
from domain.reasons import Exclusion, Explanation, Reason, Remark
from domain.statements import CONTRAINDICATION, may_state_help
from domain.tables import TableRow, table_rows
from models.completion.combined_predictor import CombinedPredictor
from pipeline.derive.merged_graph import MergedGraph
from pipeline.derive.open_predictions import KnownToday, follow, members_of, still_open
from pipeline.derive.source_tables import SourceTables
from pipeline.name_lookup import find_or_guess
from pipeline.snapshot import Snapshot, choose_snapshot
from pipeline.steps.access import reading
from pipeline.truth.typed_store import Truth
from pipeline.workspace import Workspace

SHOWN_COLUMNS = ["head", "relation", "tail", "score", "rank", "novel", "basis", "evidence", "cautions"]
# Predictions may have been accepted, rejected or merged away since the run, so more are asked for than are shown.
WIDENING = 4

IS_FACT = """MATCH (a:Entity {id: $head})-[r]-(:Entity {id: $tail})
WHERE type(r) = $relation AND r.mellitus_digest IS NOT NULL AND ($symmetric OR startNode(r) = a) RETURN 1 LIMIT 1"""
QUOTED_FACTS = """UNWIND $facts AS fact
MATCH (a:Entity {id: fact.head})-[r]-(:Entity {id: fact.tail}) WHERE type(r) = fact.relation
WITH DISTINCT r, startNode(r) AS head, endNode(r) AS tail
RETURN head.name AS head, type(r) AS relation, tail.name AS tail, r.curated AS curated,
    coalesce(head.xrefs, []) AS head_xrefs, coalesce(tail.xrefs, []) AS tail_xrefs, r.provenance[..3] AS provenance"""


class EvidenceStep(TypedDict):
    head: str
    relation: str
    tail: str
    curated: bool
    head_xrefs: list[str]
    tail_xrefs: list[str]
    provenance: list[str]  # source, place and sentence of up to three statements


def predict(workspace: Workspace, name: str, word: str | None, top: int, language: Language) -> list[TableRow]:
    with reading(workspace) as database:
        return table_rows(LiveModel(workspace, database, language).predict(name, word, top)[SHOWN_COLUMNS])


def explain(workspace: Workspace, head: str, word: str, tail: str, language: Language) -> TableRow:
    with reading(workspace) as database:
        return LiveModel(workspace, database, language).explain(head, word, tail)


class LiveModel:
    def __init__(self, workspace: Workspace, database: Database, language: Language = "en") -> None:
        self.language: Language = language
        live = live_run(database)
        self.database, self.sources = database, SourceTables(Truth(database))
        folder = workspace.snapshots
        self.snapshot = Snapshot.open(folder / live.id) if live else choose_snapshot(folder, None, trained=True)
        if not self.snapshot.verify(self.snapshot.graph_folder, self.snapshot.link_model).metrics.links:
            raise InputError("The last run had too few facts to learn from. Load more, and run `mellitus complete`.")
        self.knowledge = self.snapshot.knowledge()
        self.members = members_of(self.knowledge.entities)
        self.predictor = CombinedPredictor(self.snapshot.link_model, self.knowledge)

    def predict(self, name: str, word: str | None, top: int) -> pd.DataFrame:
        layer = self.sources.layer
        relation = self._learned(find_relation(layer, word)[0]) if word else None
        ends = layer.relations[relation].domain + layer.relations[relation].range if relation else ()
        ids = self.ids_in_snapshot(find_or_guess(self.database, name, layer.types_under(ends)))
        if self._is_unchanged:
            found, names = (
                self.predictor.predict(ids[0], relation, top, self.language),
                self.knowledge.entities.set_index("id")["name"],
            )
        else:
            found, names = (
                self._predict_for_todays_graph(ids, relation, top),
                pd.Series(self.graph.entities.names),
            )
        return found.assign(head=found["head"].map(names), tail=found["tail"].map(names))

    def explain(self, head_name: str, word: str, tail_name: str) -> TableRow:
        head, relation, tail = find_triple(self.database, self.sources.layer, head_name, word, tail_name, find_or_guess)
        triple = self.ids_in_snapshot(head)[0], self._learned(relation), self.ids_in_snapshot(tail)[0]
        asked = {"head": head.name, "relation": relation, "tail": tail.name}
        explanation = self.predictor.explain(*triple, self.language)
        is_fact = self._is_fact_today(head, relation, tail)
        if is_fact != explanation.known:  # A verdict or a load came after the run.
            remark = Remark.KNOWN_FACT if is_fact else Remark.FORMER_FACT
            evidence = [self.knowledge.wording(self.language).remark(remark, relation)]
            explanation = Explanation(
                score=float(is_fact), rank=None, known=is_fact, novel=False, evidence=evidence, remark=remark
            )
        elif not (explanation.remark or explanation.exclusions) and self._is_contraindicated(head, relation, tail):
            why, wording = Exclusion.CONTRAINDICATED, self.knowledge.wording(self.language)
            withheld = {"exclusions": [why], "withheld_because": [wording.exclusion(why, 0)]}
            explanation = explanation.model_copy(update=withheld)
        steps = self.steps(explanation.reasons)
        return {**asked, **explanation.model_dump(mode="json"), "steps": steps, "run": self.snapshot.id}

    def steps(self, reasons: Iterable[Reason]) -> list[EvidenceStep]:
        """The facts that the reasons quote, each with its entities' identifiers and with what its sources say."""
        facts = [fact.model_dump(exclude={"sources"}) for reason in reasons for fact in reason.facts]
        return [EvidenceStep(**row) for row in self.database.read(QUOTED_FACTS, facts=facts)]  # type: ignore[typeddict-item]

    def open_today(self, found: pd.DataFrame) -> pd.DataFrame:
        """The predictions that nothing since the run has settled, still over the run's ids."""
        if self._is_unchanged:
            return found
        return found.loc[still_open(self.graph, follow(self.graph, self.members, found)).index]

    def scores(self, triples: pd.DataFrame) -> pd.DataFrame:
        """As `CombinedPredictor.scores`, but what is known follows the verdicts and loads that came after the run."""
        scored = self.predictor.scores(triples)
        return scored if self._is_unchanged else KnownToday(self.graph, self.members).corrected(triples, scored)

    @cached_property
    def _is_unchanged(self) -> bool:
        return self.sources.truth.inputs_digest() == self.snapshot.manifest.inputs

    def _is_fact_today(self, head: FoundEntity, relation: str, tail: FoundEntity) -> bool:
        symmetric = self.sources.layer.relations[relation].symmetric
        return bool(self.database.read(IS_FACT, head=head.id, relation=relation, tail=tail.id, symmetric=symmetric))

    def _is_contraindicated(self, head: FoundEntity, relation: str, tail: FoundEntity) -> bool:
        """Today, by a fact that may have come after the run."""
        asked = {"head": head.id, "relation": CONTRAINDICATION, "tail": tail.id, "symmetric": True}
        may_help = may_state_help(relation, self.sources.layer.relations[relation].effect)
        return may_help and bool(self.database.read(IS_FACT, **asked))

    def _predict_for_todays_graph(self, ids: list[str], relation: str | None, top: int) -> pd.DataFrame:
        """An entity that has been merged since the run was several to the model."""
        count = WIDENING * top
        while True:
            answers = [self.predictor.predict(one, relation, count, self.language) for one in ids]
            found = still_open(self.graph, follow(self.graph, self.members, pd.concat(answers, ignore_index=True)))
            if len(found) >= top or max(map(len, answers)) < count:
                return found[:top].assign(rank=range(1, min(top, len(found)) + 1))
            count *= WIDENING

    @cached_property
    def graph(self) -> MergedGraph:
        return MergedGraph(self.sources)

    def _learned(self, relation: str) -> str:
        if self.sources.layer.relations[relation].predicted == "never":
            raise InputError(f"{relation} is never predicted. `mellitus query about` shows what the sources say.")
        if not (self.knowledge.facts["relation"] == relation).any():
            raise InputError(f"The model has seen no {relation} fact. Load some, and run `mellitus complete`.")
        return relation

    def ids_in_snapshot(self, entity: FoundEntity) -> list[str]:
        ids = self.members["id"][self.members["term"].isin(entity.terms)]
        if ids.empty:
            raise InputError(
                f"The model does not know {entity.name}: it is new since the last `mellitus complete`, or only "
                "patient records have it."
            )
        return sorted(set(ids))
