"""The nodes and relationships that Neo4j should hold."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cypher.runs import Run
from cypher.sync.edges import Edges
from cypher.sync.nodes import Nodes
from pipeline.derive.cohorts import all_events, all_patients, patient_keys
from pipeline.derive.columns import row_hashes, rows_of
from pipeline.derive.merged import MergedGraph
from pipeline.derive.predictions import open_predictions, open_risks

RISK_RELATION = "HAS_COMPLICATION"
PREDICTED_PROPERTIES = {
    "relation": pa.large_string(),
    "score": pa.float64(),
    "rank": pa.int64(),
    "novel": pa.bool_(),
    "evidence": pa.list_(pa.string()),
    "model": pa.large_string(),
    "run": pa.large_string(),
    "since": pa.large_string(),
    "horizon": pa.large_string(),
}


class Sections:
    """Relationships refer to nodes by row: entities first, then concepts, then patients."""

    def __init__(self, graph: MergedGraph) -> None:
        self.graph = graph
        # An entity lives in the node of its most used term, so a merge moves the fewer relationships.
        self.nodes = [
            _nodes("Entity", pd.Index(graph.most_used_terms, dtype="str"), graph.entities),
            self._concepts(),
            self._patients(),
        ]
        self._concept_keys, self._patient_keys = self.nodes[1].keys, self.nodes[2].keys
        self._first_patient = len(graph.ids) + len(self._concept_keys)
        self.node_hashes = np.concatenate(
            [row_hashes({"key": _text(f"{nodes.name} " + nodes.keys)}) for nodes in self.nodes]
        )

    def edges(self) -> list[Edges]:
        facts = self.graph.triples
        properties = {"sources": self.graph.fact_sources(), "provenance": self.graph.fact_provenance()}
        return [
            self._concept_edges(),
            self._instances(),
            self._edges("facts", facts["head"], facts["relation"], facts["tail"], properties),
            self._event_edges(),
        ]

    def predictions(self, run: Run | None) -> Edges:
        parts = [pd.DataFrame({"head": np.empty(0, int), "tail": np.empty(0, int)})]
        if run and f"run/{run['id']}/predictions" in self.graph.truth:
            parts.append(open_predictions(self.graph, run["id"]).assign(model=run["model"], run=run["id"]))
        if run and f"run/{run['id']}/risks" in self.graph.truth:
            risks = open_risks(self.graph, run["id"], self._patient_keys)
            heads, width = risks["head"].to_numpy() + self._first_patient, len(self.graph.ids)
            # An event may reach the outcome's entity by a name that only alignment knows.
            is_new = ~np.isin(heads * width + risks["tail"], self._events["start"] * width + self._events["end"])
            parts.append(risks.assign(head=heads, relation=RISK_RELATION, novel=True, run=run["id"])[is_new])
        table = pd.concat(parts, ignore_index=True).reindex(columns=["head", "tail", *PREDICTED_PROPERTIES])
        properties = {
            name: pa.array(table[name].astype(object), kind, from_pandas=True)
            for name, kind in PREDICTED_PROPERTIES.items()
        }
        types = ["PREDICTED"] * len(table)
        return self._edges("predictions", table["head"], types, table["tail"], properties)

    @cached_property
    def _events(self) -> pd.DataFrame:
        events = all_events(self.graph.statements)
        starts = self._first_patient + rows_of(self._patient_keys, patient_keys(events))
        return events.assign(start=starts, end=self.graph.entity_rows(events["term"]))

    def _concepts(self) -> Nodes:
        layer = self.graph.layer
        rows = [
            {"name": name, "name_zh": c.zh or name, "tradition": c.tradition, "tier": len(layer.lineage(name))}
            for name, c in layer.concepts.items()
        ]
        return _nodes("Concept", pd.Index(list(layer.concepts)), pa.Table.from_pylist(rows))

    def _patients(self) -> Nodes:
        patients = all_patients(self.graph.statements)
        properties = _blanks_as_nulls(patients.rename(columns={"patient": "id"}))
        return _nodes("Patient", pd.Index(patient_keys(patients)), pa.table(properties))

    def _concept_rows(self, names: Any) -> Any:
        return len(self.graph.ids) + rows_of(self._concept_keys, names)

    def _concept_edges(self) -> Edges:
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
        types = self.graph.entities["types"].combine_chunks()
        starts, ends = pc.list_parent_indices(types), self._concept_rows(types.flatten())
        return self._edges("types", starts, ["INSTANCE_OF"] * len(ends), ends, {})

    def _event_edges(self) -> Edges:
        events = self._events
        properties = _blanks_as_nulls(events[["time", "order", "value", "unit", "number", "name", "code", "system"]])
        return self._edges("events", events["start"], events["kind"], events["end"], properties)

    def _edges(self, name: str, starts: Any, types: Any, ends: Any, properties: dict[str, Any]) -> Edges:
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


def _text(values: Any) -> Any:
    return values if isinstance(values, pa.ChunkedArray) else pa.array(values, pa.large_string())


def _blanks_as_nulls(table: pd.DataFrame) -> dict[str, Any]:
    return {
        str(name): pa.array(column.mask(column == "") if column.dtype == "str" else column, from_pandas=True)
        for name, column in table.items()
    }
