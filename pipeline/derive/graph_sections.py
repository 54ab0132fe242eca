"""The nodes and relationships that Neo4j should hold."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from cypher.run_nodes import Run
from cypher.sync.edges import Edges, OutgoingEdges
from cypher.sync.nodes import Nodes
from cypher.sync.signatures import Scope
from pipeline.derive.cohorts import CohortInGraph, all_patients, patient_keys
from pipeline.derive.column_operations import Rows, Texts, key_hashes, row_hashes, rows_of
from pipeline.derive.merged_facts import MergedFacts
from pipeline.derive.merged_graph import MergedGraph
from pipeline.derive.open_predictions import open_predictions

RISK_RELATION = "HAS_COMPLICATION"
PATIENT_PROPERTIES = ["id", "source", "sex", "birth_year", "age_band", "deceased"]
EVENT_PROPERTIES = ["time", "order", "name", "code", "system", "certainty"]
EVENT_PROPERTIES += ["value", "unit", "number", "number_unit", "specimen"]
PREDICTED_PROPERTIES = {
    "relation": pa.large_string(),
    "score": pa.float64(),
    "rank": pa.int64(),
    "novel": pa.bool_(),
    "evidence": pa.list_(pa.string()),
    "basis": pa.large_string(),
    "cautions": pa.list_(pa.string()),
    "model": pa.large_string(),
    "run": pa.large_string(),
    "since": pa.large_string(),
    "horizon": pa.large_string(),
}


class GraphSections:
    """Relationships refer to nodes by row: entities first, then concepts, then patients.

    With a `scope`, the entities' nodes and `entity_edges` are only those in it. The rows are still those of all.
    """

    def __init__(self, graph: MergedGraph, scope: Scope | None = None) -> None:
        self.graph, self._scope = graph, scope or Scope.everything(len(graph.entities))
        self._touched, keys = np.flatnonzero(self._scope.touched), graph.entities.keys
        self.nodes = [
            _nodes("Entity", keys[self._touched], graph.entities.table_of(self._touched)),
            self._concepts(),
            self._patients(),
        ]
        self._concept_keys, self._patient_keys = self.nodes[1].keys, self.nodes[2].keys
        self.first_patient = len(graph.entities) + len(self._concept_keys)
        of_others = (key_hashes(one.name, one.keys) for one in self.nodes[1:])
        self.node_hashes = np.concatenate([graph.entities.key_hashes, *of_others])

    def edges(self) -> list[Edges]:
        """All but the predictions and the patients' events."""
        return [self.concept_edges(), *self.entity_edges()]

    def entity_edges(self) -> list[Edges]:
        """Those that start at an entity."""
        placed = self.graph.placed
        # Each end counts 1 if it is touched, and 2 if it is regrouped too.
        weights = np.append(self._scope.touched.astype(np.int8) + self._scope.regrouped, np.int8(0))
        in_scope = weights[placed.heads] + weights[placed.tails] >= 2
        facts, denials = self.graph.merged(in_scope & ~placed.negated), self.graph.merged(in_scope & placed.negated)
        denied = {"relation": _text(denials.triples["relation"])}
        qualifiers = {"strength": facts.strength(), "action": facts.action()}
        return [
            self._instances(),
            self._statement_edges("facts", facts, facts.triples["relation"], qualifiers),
            self._statement_edges("denials", denials, ["DENIED"] * len(denials), denied),
        ]

    def patient_digests(self) -> NDArray[np.int64]:
        """For each node, a number that changes whenever it or its events do; 0 if it is no patient. Reads no event."""
        digests = np.append(np.zeros(self.first_patient, np.int64), self.nodes[2].digests)
        for cohort in self._cohorts:
            digests[cohort.rows] += cohort.digests(self.node_hashes)
        return digests

    def event_edges(self, are_wanted: NDArray[np.bool_] | None = None) -> Iterator[OutgoingEdges]:
        """Those of the patients among the wanted nodes, or of all, some patients at a time."""
        for cohort in self._cohorts:
            for rows, events in cohort.events(
                np.ones(len(self.node_hashes), bool) if are_wanted is None else are_wanted
            ):
                yield OutgoingEdges(rows, self._event_edges(events))

    def event_ends(self) -> list[Rows]:
        """The entities that events lead to."""
        return [cohort.ends for cohort in self._cohorts]

    def predictions(self, run: Run | None) -> Edges:
        parts = [pd.DataFrame({"head": np.empty(0, int), "tail": np.empty(0, int)})]
        if run:
            stored = self.graph.truth.run(run.id)
            if stored.predictions.exists:
                links = open_predictions(self.graph, stored)
                given = {name: links[name].where(links[name].map(len) > 0) for name in ("basis", "cautions")}
                parts.append(links.assign(model=run.model, run=run.id, **given))
            if stored.risks.exists:
                parts.append(self._open_risks(stored.risks.read()).assign(run=run.id))
        table = pd.concat(parts, ignore_index=True).reindex(columns=["head", "tail", *PREDICTED_PROPERTIES])
        properties = {
            name: pa.array(table[name].astype(object), kind, from_pandas=True)
            for name, kind in PREDICTED_PROPERTIES.items()
        }
        types = ["PREDICTED"] * len(table)
        return self._edges("predictions", table["head"], types, table["tail"], properties)

    def _open_risks(self, risks: pd.DataFrame) -> pd.DataFrame:
        """A run's risks over node rows, unless the patient is gone, is dead or now has the outcome."""
        patients, outcomes = rows_of(self._patient_keys, patient_keys(risks)), self.graph.entities.rows(risks["term"])
        risks = risks.assign(head=patients + self.first_patient, tail=outcomes, relation=RISK_RELATION, novel=True)
        is_dead = np.asarray(self.nodes[2].properties["deceased"])
        is_open: NDArray[np.bool_] = (patients >= 0) & (outcomes >= 0) & ~np.append(is_dead, True)[patients]
        risks = risks[is_open]
        if risks.empty:
            return risks
        diagnoses = pd.concat(cohort.diagnoses(np.unique(risks["tail"])) for cohort in self._cohorts)
        recorded = diagnoses.loc[diagnoses["outcomes"].map(len) > 0, ["start", "outcomes"]].explode("outcomes")
        has_outcome = pd.MultiIndex.from_frame(risks[["head", "outcome"]]).isin(pd.MultiIndex.from_frame(recorded))
        # A diagnosis may reach the outcome's entity by a name that only alignment knows.
        width = len(self.graph.entities)
        has_entity = np.isin(risks["head"] * width + risks["tail"], diagnoses["start"] * width + diagnoses["end"])
        still_open: pd.DataFrame = risks.iloc[np.flatnonzero(~has_outcome & ~has_entity)]
        return still_open.drop_duplicates(["head", "tail"])

    @cached_property
    def _cohorts(self) -> list[CohortInGraph]:
        cohorts, first_row = [], self.first_patient
        for source in self.graph.sources.cohorts:
            cohorts.append(CohortInGraph(self.graph, source, first_row))
            first_row += len(cohorts[-1].rows)
        return cohorts

    def _concepts(self) -> Nodes:
        layer = self.graph.layer
        rows = [
            {"name": name, "name_zh": c.zh or name, "tradition": c.tradition, "tier": len(layer.lineage(name))}
            for name, c in layer.concepts.items()
        ]
        return _nodes("Concept", pd.Index(list(layer.concepts)), pa.Table.from_pylist(rows))

    def _patients(self) -> Nodes:
        patients = all_patients(self.graph.sources)
        properties = _blanks_as_nulls(patients.rename(columns={"patient": "id"})[PATIENT_PROPERTIES])
        return _nodes("Patient", pd.Index(patient_keys(patients)), pa.table(properties))

    def _concept_rows(self, names: Texts) -> Rows:
        return len(self.graph.entities) + rows_of(self._concept_keys, names)

    def concept_edges(self) -> Edges:
        layer = self.graph.layer
        rows: list[tuple[str, str, str, str | None, str | None]] = [
            (name, "SUBCLASS_OF", concept.parent, None, None)
            for name, concept in layer.concepts.items()
            if concept.parent
        ]
        rows += [
            (head, "RELATES", tail, name, relation.zh or name)
            for name, relation in layer.relations.items()
            for head in layer.types_under(relation.domain)
            for tail in layer.types_under(relation.range)
        ]
        heads, types, tails, names, chinese = map(_text, zip(*rows, strict=True))
        starts, ends = map(self._concept_rows, (heads, tails))
        properties = {"relation": names, "relation_zh": chinese}
        return self._edges("the concept layer", starts, types, ends, properties)

    def _instances(self) -> Edges:
        types = self.nodes[0].properties["types"].combine_chunks()
        starts, ends = self._touched[np.asarray(pc.list_parent_indices(types))], self._concept_rows(types.flatten())
        return self._edges("types", starts, ["INSTANCE_OF"] * len(ends), ends, {})

    def _event_edges(self, events: pd.DataFrame) -> Edges:
        properties = _blanks_as_nulls(events[EVENT_PROPERTIES])
        outcomes = pa.array(events["outcomes"].tolist(), pa.list_(pa.string()))
        properties["outcomes"] = pc.if_else(pa.array(events["kind"] == "DIAGNOSED", pa.bool_()), outcomes, None)
        return self._edges("events", events["start"], events["kind"], events["end"], properties)

    def _statement_edges(self, name: str, facts: MergedFacts, types: Texts, properties: dict[str, pa.Array]) -> Edges:
        properties = properties | {"sources": facts.sources, "provenance": facts.provenance()}
        properties["curated"] = pa.array(facts.curated)
        return self._edges(name, facts.triples["head"], types, facts.triples["tail"], properties)

    def _edges(
        self, name: str, starts: ArrayLike, types: Texts, ends: ArrayLike, properties: dict[str, pa.Array]
    ) -> Edges:
        starts, types, ends = np.asarray(starts, np.intp), _text(types), np.asarray(ends, np.intp)
        content = row_hashes(
            {"start": self.node_hashes[starts], "type": types, "end": self.node_hashes[ends], **properties}
        )
        # True repeats, such as two doses at once, are told apart by their count.
        digests = content + pd.Series(content).groupby(content, sort=False).cumcount().to_numpy()
        return Edges(name, digests, pa.table(properties), starts, types, ends)


def _nodes(label: str, keys: pd.Index, properties: pa.Table) -> Nodes:
    columns = dict(zip(properties.column_names, properties.columns, strict=True))
    return Nodes(label, row_hashes({"key": _text(keys), **columns}), properties, keys)


def _text(values: Texts) -> pa.Array:
    return values if isinstance(values, pa.ChunkedArray) else pa.array(values, pa.large_string())


def _blanks_as_nulls(table: pd.DataFrame) -> dict[str, pa.Array]:
    return {
        str(name): pa.array(column.mask(column == "") if column.dtype == "str" else column, from_pandas=True)
        for name, column in table.items()
    }
