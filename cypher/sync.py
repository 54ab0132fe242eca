"""Make the nodes and relationships that Mellitus owns equal to tables, writing only what differs.

Our nodes carry `mellitus_key` and `mellitus_digest`, and our relationships `mellitus`, a pair of hashes of their
identity and their content. Nothing without those marks is changed.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from cypher.database import Writer
from support.progress import track

BATCH = 20_000

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Section:
    """One part of the graph as it should be. Row i of every field describes the same node or relationship."""

    name: str
    keys: pd.Index
    digests: NDArray[np.int64]
    properties: pa.Table

    @cached_property
    def digest(self) -> str:
        return f"{self.name}:{hashlib.sha256(np.sort(self.digests).tobytes()).hexdigest()[:24]}"

    def _assignments(self) -> str:
        return "".join(f", `{name}`: $`p_{name}`[i]" for name in self.properties.column_names)

    def _parameters(self, rows: Positions) -> dict[str, Any]:
        values = {f"p_{name}": self.properties[name].take(rows).to_pylist() for name in self.properties.column_names}
        return {"keys": self.keys[rows].tolist(), "digests": self.digests[rows].tolist(), **values}

    def _compare(self, found: dict[str, Any]) -> tuple[Positions, Positions, NDArray[Any], NDArray[Any]]:
        """Rows to create, rows to update, the element id of each row, and the element ids to delete."""
        element_ids = np.array(found["ids"], dtype=object)
        found_keys = pd.Index(found["keys"], dtype=self.keys.dtype)
        rows = self.keys.get_indexer(found_keys)
        kept = (rows >= 0) & ~found_keys.duplicated()
        row_ids = np.full(len(self.keys), None, dtype=object)
        row_ids[rows[kept]] = element_ids[kept]
        differs = self.digests[rows[kept]] != np.array(found["digests"], dtype=np.int64)[kept]
        return np.flatnonzero(pd.isna(row_ids)), rows[kept][differs], row_ids, element_ids[~kept]

    def _batches(self, items: NDArray[Any], verb: str) -> Iterator[NDArray[Any]]:
        return (items[start : start + BATCH] for start in track(range(0, len(items), BATCH), f"{verb} {self.name}"))


@dataclass(frozen=True)
class Nodes(Section):
    """Nodes labelled `name`. Each also gets a label for each of its `types`, where there is that property."""

    def write(self, writer: Writer) -> tuple[NDArray[Any], NDArray[Any]]:
        """Create and update. Returns each row's element id, and the nodes to `remove` once nothing points to them."""
        new, changed, element_ids, unwanted = self._compare(self._find(writer))
        content = f"{{mellitus_key: $keys[i], mellitus_digest: $digests[i]{self._assignments()}}}"
        types = ":$($p_types[i])" if "types" in self.properties.column_names else ""
        for rows in self._batches(new, "Writing"):
            element_ids[rows] = writer.write(
                f"""UNWIND range(0, size($keys) - 1) AS i CREATE (n:{self.name}{types} {content})
                RETURN collect(elementId(n)) AS ids""",
                **self._parameters(rows),
            )[0]["ids"]
        for rows in self._batches(changed, "Updating"):
            writer.write(
                f"""UNWIND range(0, size($keys) - 1) AS i MATCH (n) WHERE elementId(n) = $ids[i]
                REMOVE n:Retired:$(coalesce(n.types, [])), n.was SET n:{self.name}{types}, n += {content}""",
                ids=element_ids[rows].tolist(),
                **self._parameters(rows),
            )
        return element_ids, unwanted

    def remove(self, writer: Writer, unwanted: NDArray[Any]) -> None:
        """Delete nodes. One that somebody else's relationship holds on to is retired instead."""
        emptied = dict.fromkeys(self.properties.column_names)
        # A patient leaves no trace; another node keeps its name, and returns to life if its source does.
        emptied |= {"mellitus_key": None} if self.name == "Patient" else {"was": self.name, "mellitus_digest": 0}
        emptied.pop("name", None)
        for ids in self._batches(unwanted, "Removing"):
            writer.write(
                f"""UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id
                WITH n, EXISTS {{ (n)--() }} AS held
                FOREACH (_ IN CASE WHEN held THEN [1] ELSE [] END |
                    REMOVE n:{self.name}:$(coalesce(n.types, [])) SET n:Retired, n += $emptied)
                FOREACH (_ IN CASE WHEN held THEN [] ELSE [1] END | DELETE n)""",
                ids=ids.tolist(),
                emptied=emptied,
            )

    def _find(self, writer: Writer) -> dict[str, Any]:
        return writer.read(
            f"""MATCH (n:{self.name}|Retired) WHERE n.mellitus_key IS NOT NULL AND coalesce(n.was, $label) = $label
            RETURN collect(elementId(n)) AS ids, collect(n.mellitus_key) AS keys,
                collect(coalesce(n.mellitus_digest, 0)) AS digests""",
            label=self.name,
        )[0]


@dataclass(frozen=True)
class Edges(Section):
    """Relationships. `pattern` matches the section's own as `r`; `starts` and `ends` are rows of the graph's nodes."""

    pattern: str
    starts: Positions
    types: pa.Array
    ends: Positions

    def write(self, writer: Writer, node_ids: NDArray[Any]) -> None:
        found = writer.read(
            f"""MATCH {self.pattern} WHERE r.mellitus IS NOT NULL
            RETURN collect(elementId(r)) AS ids, collect(r.mellitus[0]) AS keys, collect(r.mellitus[1]) AS digests"""
        )[0]
        new, changed, element_ids, unwanted = self._compare(found)
        content = f"{{mellitus: [$keys[i], $digests[i]]{self._assignments()}}}"
        for ids in self._batches(unwanted, "Removing"):
            writer.write("UNWIND $ids AS id MATCH ()-[r]->() WHERE elementId(r) = id DELETE r", ids=ids.tolist())
        for rows in self._batches(changed, "Updating"):
            writer.write(
                f"""UNWIND range(0, size($keys) - 1) AS i MATCH ()-[r]->() WHERE elementId(r) = $ids[i]
                SET r += {content}""",
                ids=element_ids[rows].tolist(),
                **self._parameters(rows),
            )
        for rows in self._batches(new, "Writing"):
            # Each distinct end is looked up once a batch.
            nodes, ends = np.unique(np.concatenate([self.starts[rows], self.ends[rows]]), return_inverse=True)
            writer.write(
                f"""UNWIND $nodes AS id OPTIONAL MATCH (n) WHERE elementId(n) = id WITH collect([n]) AS nodes
                UNWIND range(0, size($keys) - 1) AS i WITH i, nodes[$starts[i]][0] AS a, nodes[$ends[i]][0] AS b
                CREATE (a)-[:$($types[i]) {content}]->(b)""",
                nodes=node_ids[nodes].tolist(),
                starts=ends[: len(rows)].tolist(),
                ends=ends[len(rows) :].tolist(),
                types=self.types.take(rows).to_pylist(),
                **self._parameters(rows),
            )
