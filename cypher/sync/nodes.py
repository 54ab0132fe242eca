"""Creating, updating and removing nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cypher.annotations import COPIES, IS_ANNOTATED, our_properties, record_our_properties
from cypher.database import Writer
from cypher.sync.merged_annotations import copy_annotations, keep_under_old_keys
from cypher.sync.part import EACH_ROW, ElementIds, GraphPart, Positions, fill_unmatched, in_batches, positions_in


class Written(NamedTuple):
    ids: ElementIds  # of each row
    created: NDArray[np.bool_]  # for each row
    unwanted: ElementIds  # the nodes to `remove` once nothing points to them


class StoredNodes(NamedTuple):
    """The nodes with one label that Neo4j has now, retired ones too."""

    ids: ElementIds
    keys: list[str]
    digests: NDArray[np.int64]
    with_copies: list[str]  # the ids of those that have annotations copied from another


@dataclass(frozen=True)
class Nodes(GraphPart):
    """Nodes labelled `name`. Each also gets a label for each of its `types`, where there is that property."""

    keys: pd.Index

    @property
    def has_types(self) -> bool:
        return "types" in self.properties.column_names

    def write(self, writer: Writer, among: list[str] | None = None) -> Written:
        """Create and update. With `among`, these are only part of the label's nodes: those that have such a key now."""
        stored = self._read(writer, among)
        rows = positions_in(self.keys, stored.keys)
        has_leftovers = self.name == "Entity" and bool((rows < 0).any())
        if has_leftovers:
            rows = self._follow_entities(writer, stored, rows)
        kept = rows >= 0
        element_ids = np.full(len(self.keys), None, dtype=object)
        element_ids[rows[kept]] = stored.ids[kept]
        changed = rows[kept][self.digests[rows[kept]] != stored.digests[kept]]
        created = pd.isna(element_ids)
        content = f"{{mellitus_key: $keys[i], {self.content}}}"
        labels = self.name + (":$($p_types[i])" if self.has_types else "")

        def create(rows: Positions) -> None:
            query = f"{EACH_ROW} CREATE (n:{labels} {content}) RETURN collect(elementId(n)) AS ids"
            element_ids[rows] = writer.write(query, keys=self.keys[rows].tolist(), **self.parameters(rows))[0]["ids"]

        def update(rows: Positions) -> None:
            query = f"""{EACH_ROW} MATCH (n) WHERE elementId(n) = $ids[i]
            REMOVE n:Retired{self._old_type_labels}, n.was SET n:{labels}, n += {content}"""
            writer.write(query, ids=element_ids[rows].tolist(), keys=self.keys[rows].tolist(), **self.parameters(rows))

        if created.any() or len(changed):
            record_our_properties(writer, self.name, self.properties.column_names)
        in_batches(writer, f"Writing {self.name}", np.flatnonzero(created), create)
        if has_leftovers or stored.with_copies:
            self._carry_annotations(writer, stored, rows, element_ids)
        in_batches(writer, f"Updating {self.name}", changed, update)
        return Written(element_ids, created, stored.ids[~kept])

    def write_rows(self, writer: Writer, rows: Positions) -> Written:
        """Create and update some rows, and read no other node. The others get no id."""
        part = Nodes(self.name, self.digests[rows], self.properties.take(rows), self.keys[rows])
        written = part.write(writer, among=part.keys.tolist())
        ids, created = np.full(len(self.keys), None, dtype=object), np.zeros(len(self.keys), bool)
        ids[rows], created[rows] = written.ids, written.created
        return Written(ids, created, written.unwanted)

    def remove(self, writer: Writer, unwanted: ElementIds) -> None:
        """Delete nodes. One that has a user's relationship or annotation is retired instead.

        A retired node keeps its name and key, and returns if its source does. A patient leaves no such trace, and its
        annotations go with it.
        """
        if not len(unwanted):
            return
        ours = our_properties(writer, self.name)
        emptied = {name: None for name in [*ours, "mellitus_digest"] if name != "name"} | {"was": self.name}
        if self.name == "Patient":
            is_needed, retire = "EXISTS { (n)--() }", "n = {}"
        else:
            is_needed, retire = f"EXISTS {{ (n)--() }} OR {IS_ANNOTATED}", "n += $emptied"
        query = f"""UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id WITH n, {is_needed} AS needed
        FOREACH (_ IN CASE WHEN needed THEN [1] ELSE [] END |
            REMOVE n:{self.name}{self._old_type_labels} SET n:Retired, {retire})
        FOREACH (_ IN CASE WHEN needed THEN [] ELSE [1] END | DELETE n)"""

        def remove_batch(ids: ElementIds) -> None:
            writer.write(query, ids=ids.tolist(), emptied=emptied, label=self.name, ours=ours)

        in_batches(writer, f"Removing {self.name}", unwanted, remove_batch)

    @property
    def _old_type_labels(self) -> str:
        return ":$(coalesce(n.types, []))" if self.has_types else ""

    def _read(self, writer: Writer, among: list[str] | None) -> StoredNodes:
        condition = "IS NOT NULL" if among is None else "IN $among"
        (found,) = writer.read(
            f"""CALL () {{
                MATCH (n:{self.name}) WHERE n.mellitus_key {condition} RETURN n
                UNION ALL
                MATCH (n:Retired&!{self.name} {{was: $label}}) WHERE n.mellitus_key IS NOT NULL RETURN n
            }}
            RETURN collect(elementId(n)) AS ids, collect(n.mellitus_key) AS keys,
                collect(coalesce(n.mellitus_digest, 0)) AS digests,
                collect(CASE WHEN n.{COPIES} IS NOT NULL THEN elementId(n) END) AS with_copies""",
            among=among,
            label=self.name,
        )
        ids, digests = np.array(found["ids"], dtype=object), np.array(found["digests"], dtype=np.int64)
        return StoredNodes(ids, found["keys"], digests, found["with_copies"])

    def _follow_entities(self, writer: Writer, stored: StoredNodes, rows: Positions) -> Positions:
        """An entity whose key has changed keeps its node, and so all that users have put on it or linked to it.

        The node goes to the new entity that has its key among its terms; or else its id; or else, as after a change of
        type, its name.
        """
        # Two nodes have one key if a user has copied a retired node.
        rows = fill_unmatched(np.full(len(rows), -1), rows)
        rows = fill_unmatched(rows, self._rows_with_terms(stored.keys))
        leftovers = np.flatnonzero(rows < 0)
        new_rows = np.setdiff1d(np.arange(len(self.keys)), rows)
        if not len(leftovers) or not len(new_rows):
            return rows
        (found,) = writer.read(
            """UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id
            RETURN collect(coalesce(toStringOrNull(n.id), '')) AS id,
                collect(CASE WHEN n:Retired THEN '' ELSE coalesce(toStringOrNull(n.name), '') END) AS name""",
            ids=stored.ids[leftovers].tolist(),
        )
        is_absorbed = self._rows_with_terms(stored.keys) >= 0
        for column in "id", "name":
            places = positions_in(self.properties[column].take(new_rows), found[column])
            candidates = np.full(len(rows), -1)
            candidates[leftovers] = np.where(places >= 0, new_rows[places], -1)
            rows = fill_unmatched(rows, np.where(is_absorbed, -1, candidates))
        return rows

    def _carry_annotations(self, writer: Writer, stored: StoredNodes, rows: Positions, ids: ElementIds) -> None:
        """`rows` says where each stored node goes, and `ids` which node each row has."""
        owners = self._rows_with_terms(stored.keys)
        absorbed = (rows < 0) & (owners >= 0)
        absorbed_by = dict(zip(stored.ids[absorbed], ids[owners[absorbed]], strict=True))
        gone = set(stored.ids[(rows < 0) & (owners < 0)])
        id_of_key = dict(zip(stored.keys, stored.ids, strict=True))
        copy_annotations(writer, absorbed_by, gone, stored.with_copies, id_of_key)
        rekeyed = (rows >= 0) & (rows == owners) & (positions_in(self.keys, stored.keys) < 0)
        if rekeyed.any():
            keep_under_old_keys(writer, dict(zip(stored.ids[rekeyed], self.keys[rows[rekeyed]], strict=True)))

    def _rows_with_terms(self, terms: list[str]) -> Positions:
        """The row of the entity that has each term, or -1."""
        lists: pa.Array = self.properties["terms"].combine_chunks()
        owners = np.append(np.asarray(pc.list_parent_indices(lists)), -1)
        return np.asarray(owners[positions_in(lists.flatten(), terms)], np.intp)


def element_ids(writer: Writer, label: str, keys: list[str]) -> list[str | None]:
    """Of the node with each key, or None."""
    if not keys:
        return []
    (found,) = writer.read(
        f"""MATCH (n:{label}) WHERE n.mellitus_key IN $keys
        RETURN collect(n.mellitus_key) AS keys, collect(elementId(n)) AS ids""",
        keys=keys,
    )
    return list(map(dict(zip(found["keys"], found["ids"], strict=True)).get, keys))


def stored_keys(writer: Writer, label: str) -> list[str]:
    query = f"MATCH (n:{label}) WHERE n.mellitus_key IS NOT NULL RETURN collect(n.mellitus_key) AS keys"
    return list(writer.read(query)[0]["keys"])


def keys_with_copies(writer: Writer) -> list[str]:
    """Of the entities with annotations that were copied from a retired node."""
    (found,) = writer.read(
        f"""MATCH (:Retired) WITH 1 AS once LIMIT 1
        MATCH (n:Entity) WHERE n.{COPIES} IS NOT NULL RETURN collect(n.mellitus_key) AS keys"""
    )
    return list(found["keys"])
