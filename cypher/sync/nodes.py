"""Creating, updating and removing nodes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.database import Writer
from cypher.sync.section import EACH_ROW, ElementIds, Positions, Section, in_batches


class Written(NamedTuple):
    ids: ElementIds  # of each row
    created: NDArray[np.bool_]  # for each row
    unwanted: ElementIds  # the nodes to `remove` once nothing points to them


@dataclass(frozen=True)
class Nodes(Section):
    """Nodes labelled `name`. Each also gets a label for each of its `types`, where there is that property."""

    keys: pd.Index

    def write(self, writer: Writer) -> Written:
        """Create and update."""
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

        created = pd.isna(element_ids)
        in_batches(writer, f"Writing {self.name}", np.flatnonzero(created), create)
        in_batches(writer, f"Updating {self.name}", changed, update)
        return Written(element_ids, created, found_ids[~kept])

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
        in_batches(
            writer,
            f"Removing {self.name}",
            unwanted,
            lambda ids: writer.write(query, ids=ids.tolist(), emptied=emptied),
        )
