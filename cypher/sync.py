"""Make the nodes and relationships that Mellitus owns equal to tables, writing only what differs.

Each of ours carries `mellitus_digest`, a hash of its content, and a node also `mellitus_key`. Nothing else is changed.
"""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from cypher.database import Writer
from support.progress import track

SMALLEST_BATCH, LARGEST_BATCH = 1000, 10_000
EACH_ROW = "UNWIND range(0, size($digests) - 1) AS i"

Positions = NDArray[np.intp]
ElementIds = NDArray[Any]


@dataclass(frozen=True)
class Section:
    """One part of the graph as it should be. Row i of every field describes the same node or relationship."""

    name: str
    digests: NDArray[np.int64]
    properties: pa.Table

    @cached_property
    def digest(self) -> str:
        return f"{self.name}:{hashlib.sha256(np.sort(self.digests).tobytes()).hexdigest()[:24]}"

    @property
    def _content(self) -> str:
        return "mellitus_digest: $digests[i]" + "".join(f", `{p}`: $p_{p}[i]" for p in self.properties.column_names)

    def _parameters(self, rows: Positions) -> dict[str, Any]:
        values = {f"p_{name}": self.properties[name].take(rows).to_pylist() for name in self.properties.column_names}
        return {"digests": self.digests[rows].tolist(), **values}

    def _in_batches(self, writer: Writer, verb: str, items: NDArray[Any], send: Callable[[Any], object]) -> None:
        """One batch is packed and run while another commits, where the writer allows it."""
        size = min(max(len(items) // 8 + 1, SMALLEST_BATCH), LARGEST_BATCH)
        pool = ThreadPoolExecutor(writer.parallel_writes)
        try:
            sent = [pool.submit(send, items[start : start + size]) for start in range(0, len(items), size)]
            for batch in track(sent, f"{verb} {self.name}"):
                batch.result()
        finally:
            pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Nodes(Section):
    """Nodes labelled `name`. Each also gets a label for each of its `types`, where there is that property."""

    keys: pd.Index

    def write(self, writer: Writer) -> tuple[ElementIds, ElementIds]:
        """Create and update. Returns each row's element id, and the nodes to `remove` once nothing points to them."""
        found = writer.read(
            f"""MATCH (n:{self.name}|Retired) WHERE n.mellitus_key IS NOT NULL AND coalesce(n.was, $label) = $label
            RETURN collect(elementId(n)) AS ids, collect(n.mellitus_key) AS keys,
                collect(coalesce(n.mellitus_digest, 0)) AS digests, collect(coalesce(n.id, '')) AS public_ids""",
            label=self.name,
        )[0]
        found_ids = np.array(found["ids"], dtype=object)
        rows = self.keys.get_indexer(pd.Index(found["keys"], dtype=self.keys.dtype))
        if self.name == "Entity":
            # One whose key has changed but whose id has not keeps its node, and what users have linked to that.
            by_id = pd.Index(self.properties["id"].to_pylist()).get_indexer(pd.Index(found["public_ids"]))
            rows = np.where((rows < 0) & ~np.isin(by_id, rows), by_id, rows)
        kept = rows >= 0
        element_ids = np.full(len(self.keys), None, dtype=object)
        element_ids[rows[kept]] = found_ids[kept]
        changed = rows[kept][self.digests[rows[kept]] != np.array(found["digests"], dtype=np.int64)[kept]]
        content = f"{{mellitus_key: $keys[i], {self._content}}}"
        labels = self.name + (":$($p_types[i])" if "types" in self.properties.column_names else "")

        def create(rows: Positions) -> None:
            query = f"{EACH_ROW} CREATE (n:{labels} {content})"
            query += " RETURN collect(elementId(n)) AS ids"
            element_ids[rows] = writer.write(query, keys=self.keys[rows].tolist(), **self._parameters(rows))[0]["ids"]

        def update(rows: Positions) -> None:
            query = f"""{EACH_ROW} MATCH (n) WHERE elementId(n) = $ids[i]
            REMOVE n:Retired:$(coalesce(n.types, [])), n.was SET n:{labels}, n += {content}"""
            writer.write(query, ids=element_ids[rows].tolist(), keys=self.keys[rows].tolist(), **self._parameters(rows))

        self._in_batches(writer, "Writing", np.flatnonzero(pd.isna(element_ids)), create)
        self._in_batches(writer, "Updating", changed, update)
        return element_ids, found_ids[~kept]

    def remove(self, writer: Writer, unwanted: ElementIds) -> None:
        """Delete nodes. One that somebody else's relationship holds on to is retired instead."""
        emptied: dict[str, Any] = {name: None for name in self.properties.column_names if name != "name"}
        # A patient leaves no trace; another node keeps its name, and returns to life if its source does.
        emptied |= {"mellitus_digest": None} | (
            {"mellitus_key": None} if self.name == "Patient" else {"was": self.name}
        )
        query = f"""UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id WITH n, EXISTS {{ (n)--() }} AS held
        FOREACH (_ IN CASE WHEN held THEN [1] ELSE [] END |
            REMOVE n:{self.name}:$(coalesce(n.types, [])) SET n:Retired, n += $emptied)
        FOREACH (_ IN CASE WHEN held THEN [] ELSE [1] END | DELETE n)"""
        self._in_batches(
            writer, "Removing", unwanted, lambda ids: writer.write(query, ids=ids.tolist(), emptied=emptied)
        )


@dataclass(frozen=True)
class Edges(Section):
    """Relationships. `pattern` matches the section's own as `r`; `starts` and `ends` are rows of the graph's nodes."""

    pattern: str
    starts: Positions
    types: pa.Array
    ends: Positions

    def write(self, writer: Writer, node_ids: ElementIds) -> None:
        new, stale = self._differences(writer)
        reused = self._reusable(writer, new, stale, node_ids)
        is_reused = ~pd.isna(reused)

        def remove(ids: ElementIds) -> None:
            writer.write("UNWIND $ids AS id MATCH ()-[r]->() WHERE elementId(r) = id DELETE r", ids=ids.tolist())

        def update(places: Positions) -> None:
            query = f"{EACH_ROW} MATCH ()-[r]->() WHERE elementId(r) = $ids[i] SET r += {{{self._content}}}"
            writer.write(query, ids=reused[places].tolist(), **self._parameters(new[places]))

        def create(rows: Positions) -> None:
            # Each distinct end is looked up once a batch.
            nodes, ends = np.unique(np.concatenate([self.starts[rows], self.ends[rows]]), return_inverse=True)
            writer.write(
                f"""UNWIND $nodes AS id OPTIONAL MATCH (n) WHERE elementId(n) = id WITH collect([n]) AS nodes
                {EACH_ROW} WITH i, nodes[$starts[i]][0] AS a, nodes[$ends[i]][0] AS b
                CREATE (a)-[:$($types[i]) {{{self._content}}}]->(b)""",
                nodes=node_ids[nodes].tolist(),
                starts=ends[: len(rows)].tolist(),
                ends=ends[len(rows) :].tolist(),
                types=self.types.take(rows).to_pylist(),
                **self._parameters(rows),
            )

        self._in_batches(writer, "Removing", stale[~pd.Index(stale).isin(reused[is_reused])], remove)
        self._in_batches(writer, "Updating", np.flatnonzero(is_reused), update)
        self._in_batches(writer, "Writing", new[~is_reused], create)

    def _differences(self, writer: Writer) -> tuple[Positions, ElementIds]:
        """The rows that Neo4j lacks, and the relationships that it should not have."""
        found = writer.read(
            f"""MATCH {self.pattern} WHERE r.mellitus_digest IS NOT NULL
            RETURN collect(elementId(r)) AS ids, collect(r.mellitus_digest) AS digests"""
        )[0]
        digests = pd.Index(found["digests"], dtype=np.int64)
        is_stale = ~digests.isin(self.digests) | digests.duplicated()
        return np.flatnonzero(~pd.Index(self.digests).isin(digests)), np.array(found["ids"], dtype=object)[is_stale]

    def _reusable(self, writer: Writer, new: Positions, stale: ElementIds, node_ids: ElementIds) -> ElementIds:
        """For each new row, a stale relationship of its type between its nodes, if there is one, to update in place."""
        if not len(new) or not len(stale):
            return np.full(len(new), None, dtype=object)
        found = writer.read(
            """UNWIND $ids AS id MATCH (a)-[r]->(b) WHERE elementId(r) = id RETURN collect(id) AS id,
            collect(elementId(a)) AS start, collect(type(r)) AS type, collect(elementId(b)) AS end""",
            ids=stale.tolist(),
        )[0]
        types = self.types.take(new).to_pylist()
        wanted = {"start": node_ids[self.starts[new]], "type": types, "end": node_ids[self.ends[new]]}
        tables = [pd.DataFrame(columns, dtype="str") for columns in (wanted, found)]
        left, right = (table.assign(repeat=table.groupby(list(wanted)).cumcount()) for table in tables)
        return left.merge(right, how="left")["id"].to_numpy(object)
