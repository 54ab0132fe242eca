"""Creating, updating and removing relationships."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from cypher.database import Writer
from cypher.sync.nodes import Written
from cypher.sync.part import EACH_ROW, ElementIds, GraphPart, Positions, in_batches
from cypher.sync.signatures import Scope
from cypher.type_lists import with_type_lists

COLLECT_DIGESTS = "RETURN collect(elementId(r)) AS ids, collect(r.mellitus_digest) AS digests"

PATIENTS_AT_ONCE = 1000


@dataclass(frozen=True)
class Edges(GraphPart):
    """Relationships. `starts` and `ends` are rows of the graph's nodes."""

    starts: Positions
    types: pa.Array
    ends: Positions

    def write(self, writer: Writer, new: Positions, node_ids: ElementIds, stale: pd.DataFrame) -> ElementIds:
        """Write the `new` rows. A stale relationship of the same type and ends is updated in place, and returned."""
        reused = self._reusable(new, stale, node_ids)
        is_reused = ~pd.isna(reused)

        def update(places: Positions) -> None:
            query = f"{EACH_ROW} MATCH ()-[r]->() WHERE elementId(r) = $ids[i] SET r += {{{self.content}}}"
            writer.write(query, ids=reused[places].tolist(), **self.parameters(new[places]))

        def create(rows: Positions) -> None:
            # Each distinct end is looked up once a batch.
            nodes, ends = np.unique(np.concatenate([self.starts[rows], self.ends[rows]]), return_inverse=True)
            writer.write(
                f"""UNWIND $nodes AS id OPTIONAL MATCH (n) WHERE elementId(n) = id WITH collect([n]) AS nodes
                {EACH_ROW} WITH i, nodes[$starts[i]][0] AS a, nodes[$ends[i]][0] AS b
                CREATE (a)-[:$($types[i]) {{{self.content}}}]->(b)""",
                nodes=node_ids[nodes].tolist(),
                starts=ends[: len(rows)].tolist(),
                ends=ends[len(rows) :].tolist(),
                types=self.types.take(rows).to_pylist(),
                **self.parameters(rows),
            )

        in_batches(writer, f"Updating {self.name}", np.flatnonzero(is_reused), update)
        in_batches(writer, f"Writing {self.name}", new[~is_reused], create)
        return np.asarray(reused[is_reused])

    def _reusable(self, new: Positions, stale: pd.DataFrame, node_ids: ElementIds) -> ElementIds:
        if not len(new) or stale.empty:
            return np.full(len(new), None, dtype=object)
        types = self.types.take(new).to_pylist()
        wanted = {"start": node_ids[self.starts[new]], "type": types, "end": node_ids[self.ends[new]]}
        tables = pd.DataFrame(wanted, dtype="str"), stale
        left, right = (table.assign(repeat=table.groupby(list(wanted)).cumcount()) for table in tables)
        return left.merge(right, how="left")["id"].to_numpy(object)


class OutgoingEdges(NamedTuple):
    """All that start at some nodes, but the predicted ones."""

    starts: Positions
    edges: Edges


def outgoing_sums(parts: Sequence[Edges], node_count: int) -> NDArray[np.int64]:
    """For each node, the sum of the digests of the relationships that start at it."""
    sums = np.zeros(node_count, np.int64)
    for part in parts:
        np.add.at(sums, part.starts, part.digests)
    return sums


def write_edges(
    writer: Writer, parts: Sequence[Edges], nodes: Written, changed: NDArray[np.bool_] | None, predicted: bool
) -> None:
    """Set right the relationships that start at the `changed` nodes: either the :PREDICTED ones, or all others.

    With `changed` None, every relationship of ours is looked at, even one that starts at a user's node. Patients'
    events are not: they are too many to hold at once, and go through `write_events`.
    """
    if changed is None:
        ids, digests = _read_digests(writer, None, predicted)
        changed = np.ones(len(nodes.ids), bool)
    else:
        starts = np.concatenate([nodes.ids[changed & ~nodes.created], nodes.unwanted])
        ids, digests = _read_digests(writer, starts.tolist(), predicted)
    rows = [np.flatnonzero((changed | nodes.created)[part.starts]) for part in parts]
    _replace(writer, parts, rows, nodes.ids, ids, digests)


def write_entity_edges(
    writer: Writer, parts: Sequence[Edges], node_ids: ElementIds, entities: Written, scope: Scope
) -> None:
    """Set right the relationships in the scope that start at an entity, :PREDICTED aside. `parts` hold just those."""
    regrouped = [*entities.ids[scope.regrouped & ~entities.created], *entities.unwanted]
    touched = entities.ids[scope.touched & ~scope.regrouped].tolist()
    ours = "NOT r:PREDICTED AND r.mellitus_digest IS NOT NULL"
    query = f"""CALL () {{
        UNWIND $regrouped AS id MATCH (a) WHERE elementId(a) = id MATCH (a)-[r]->() WHERE {ours} RETURN r
        UNION ALL
        UNWIND $touched AS id MATCH (a) WHERE elementId(a) = id
        MATCH (a)-[r]->(b) WHERE (r:INSTANCE_OF OR elementId(b) IN $touched) AND {ours} RETURN r
        UNION ALL
        UNWIND $led_to AS id MATCH (b) WHERE elementId(b) = id
        MATCH (a)-[r:!TESTED&!TOOK&!DIAGNOSED]->(b)
        WHERE {ours} AND a:Entity AND NOT elementId(a) IN $led_to RETURN r
    }} {COLLECT_DIGESTS}"""
    led_to = [] if scope.regrouped.all() else regrouped
    (found,) = writer.read(with_type_lists(writer, query), regrouped=regrouped, touched=touched, led_to=led_to)
    ids, digests = np.array(found["ids"], dtype=object), pd.Index(found["digests"], dtype=np.int64)
    _replace(writer, parts, [np.arange(len(part.digests)) for part in parts], node_ids, ids, digests)


def write_events(writer: Writer, batches: Iterable[OutgoingEdges], nodes: Written, gone: ElementIds) -> None:
    """Set right the events of some patients, and remove those of the `gone` ones."""
    for starts, edges in batches:
        found = _read_digests(writer, nodes.ids[starts[~nodes.created[starts]]].tolist(), predicted=False)
        _replace(writer, [edges], [np.arange(len(edges.digests))], nodes.ids, *found)
    for start in range(0, len(gone), PATIENTS_AT_ONCE):
        ids, _ = _read_digests(writer, gone[start : start + PATIENTS_AT_ONCE].tolist(), predicted=False)
        _remove(writer, ids)


def _replace(
    writer: Writer,
    parts: Sequence[Edges],
    rows: list[Positions],
    node_ids: ElementIds,
    ids: ElementIds,
    digests: pd.Index,
) -> None:
    """Put some `rows` of each part in place of the relationships that have the `ids` and `digests`."""
    wanted = [pd.Index(part.digests[own]) for part, own in zip(parts, rows, strict=True)]
    stale_ids = ids[~digests.isin(np.concatenate(wanted)) | digests.duplicated()]
    stale = _described(writer, stale_ids)
    for part, own, own_digests in zip(parts, rows, wanted, strict=True):
        reused = part.write(writer, own[~own_digests.isin(digests)], node_ids, stale)
        stale_ids = stale_ids[~pd.Index(stale_ids).isin(reused)]
    _remove(writer, stale_ids)


def _remove(writer: Writer, stale_ids: ElementIds) -> None:
    def remove(ids: ElementIds) -> None:
        writer.write("UNWIND $ids AS id MATCH ()-[r]->() WHERE elementId(r) = id DELETE r", ids=ids.tolist())

    in_batches(writer, "Removing relationships", stale_ids, remove)


def _read_digests(writer: Writer, starts: list[str] | None, predicted: bool) -> tuple[ElementIds, pd.Index]:
    """The ids and digests of our relationships that start at some nodes, or anywhere."""
    if starts == []:
        return np.empty(0, dtype=object), pd.Index([], dtype=np.int64)
    each_start = "UNWIND $starts AS id MATCH (a) WHERE elementId(a) = id"
    if starts is None:
        each_start = "" if predicted else "MATCH (a) WHERE NOT (a:Patient AND a.mellitus_key IS NOT NULL)"
    (found,) = writer.read(
        f"""{each_start} MATCH (a)-[r]->() WHERE (type(r) = 'PREDICTED') = $predicted AND r.mellitus_digest IS NOT NULL
        {COLLECT_DIGESTS}""",
        starts=starts,
        predicted=predicted,
    )
    return np.array(found["ids"], dtype=object), pd.Index(found["digests"], dtype=np.int64)


def _described(writer: Writer, ids: ElementIds) -> pd.DataFrame:
    query = """UNWIND $ids AS id MATCH (a)-[r]->(b) WHERE elementId(r) = id RETURN collect(id) AS id,
    collect(elementId(a)) AS start, collect(type(r)) AS type, collect(elementId(b)) AS end"""
    return pd.DataFrame(writer.read(query, ids=ids.tolist())[0] if len(ids) else {}, dtype="str")
