"""What the pages of patients need beside the graph in Neo4j, which alone says what is shown of whom."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cypher.patient_reads import read_patient, read_risks
from domain.risk_reasons import RiskReason
from domain.risks import OutcomeMetrics
from pipeline.pseudonyms import LoadedPatients, read_pseudonyms
from pipeline.web.served_graph import ServedGraph

RISK_COLUMNS = ["source", "patient", "outcome", "score", "reasons"]


class ServedOutcome(NamedTuple):
    key: str  # such as eye
    name: str  # as its rules give it
    row: int | None  # of its entity
    metrics: OutcomeMetrics | None  # None if the live run has not learned from the source


class ServedPatients:
    def __init__(self, graph: ServedGraph) -> None:
        cohorts = graph.merged.sources.cohorts
        self.pseudonyms = read_pseudonyms(graph.workspace.pseudonym_key)[0]
        self.loaded = LoadedPatients(self.pseudonyms, cohorts)
        learned = graph.run.metrics.complications if graph.run and graph.run.metrics else {}
        self.outcomes: dict[str, list[ServedOutcome]] = {}
        for cohort in cohorts:
            rules = cohort.outcome_rules.read().drop_duplicates("outcome")[["outcome", "name", "term"]]
            metrics = learned[cohort.name].outcomes if cohort.name in learned else {}
            self.outcomes[cohort.name] = [
                ServedOutcome(key, name, graph.directory.row(term), metrics.get(key))
                for key, name, term in rules.to_numpy()
            ]
        # The graph has the reasons in English only. These records can be put into either language.
        stored = graph.merged.truth.run(graph.run.id).risks if graph.run else None
        self._risks = stored.read_arrow(RISK_COLUMNS) if stored and stored.exists else None
        self._ranked: dict[tuple[str, str], pa.Array] = {}
        if self._risks is not None and self._risks.num_rows:
            ranked = self._risks.drop_columns("reasons").sort_by([("score", "descending"), ("patient", "ascending")])
            lists = ranked.group_by(["source", "outcome"], use_threads=False).aggregate([("patient", "list")])
            keys = zip(lists["source"].to_pylist(), lists["outcome"].to_pylist(), strict=True)
            self._ranked = {key: own.values for key, own in zip(keys, lists["patient_list"], strict=True)}
        if cohorts:  # Neo4j plans a query when it first sees it, which no reader should wait for.
            read_patient(graph.merged.truth.database, "", "")
            read_risks(graph.merged.truth.database, "", [""], "")

    def most_at_risk(self, source: str, outcome: str, skip: int, top: int) -> list[str]:
        """By the run. Sorting an outcome's risks in Neo4j would take most of the time that a page has."""
        ranked = self._ranked.get((source, outcome))
        return [] if ranked is None else list(ranked[skip : skip + top].to_pylist())

    def reasons(self, source: str, patients: list[str]) -> dict[tuple[str, str], list[RiskReason]]:
        """By patient and outcome."""
        if self._risks is None or not self._risks.num_rows:
            return {}
        rows = self._risks.filter(pc.is_in(self._risks["patient"], pa.array(patients, pa.string()))).to_pylist()
        return {
            (row["patient"], row["outcome"]): list(map(RiskReason.from_json, row["reasons"] or []))
            for row in rows
            if row["source"] == source
        }
