"""The entities' side of one write: which of them have changed, and the nodes of those that the write visits."""

import numpy as np

from cypher.sync.nodes import Nodes, Written, element_ids, keys_with_copies, stored_keys
from cypher.sync.signatures import Scope, Signatures
from pipeline.derive.column_operations import Mask, mask_of, rows_of
from pipeline.derive.entity_signatures import entity_signatures
from pipeline.derive.merged_graph import MergedGraph


class EntityChanges:
    def __init__(self, graph: MergedGraph, input_digest: str, last_digest: str | None) -> None:
        """The digests are of the truth now, and of the one that the graph follows, if that is known."""
        self._database, self._entities = graph.truth.database, graph.entities
        self._ids = np.full(len(graph.entities), None, dtype=object)
        self._signatures, self.scope = None, Scope.nothing(len(graph.entities))
        if input_digest != last_digest:
            self._signatures = Signatures(self._database, entity_signatures(graph), input_digest, last_digest)
            self.scope = self._signatures.scope()
            # Annotations that were copied in a merge move back when their own entity returns, wherever they are.
            holders = rows_of(graph.entities.keys, keys_with_copies(self._database))
            self.scope.touched[holders[holders >= 0]] = True

    def find_nodes(self, visited: Mask) -> bool:
        """Look up the nodes of the entities that are visited, and should have one. False if one is missing."""
        rows = np.flatnonzero((visited | self.scope.touched) & ~self.scope.regrouped)
        self._ids[rows] = found = element_ids(self._database, "Entity", self._entities.keys[rows].tolist())
        return None not in found

    def write(self, nodes: Nodes) -> Written:
        """`nodes` are the touched entities. The result has a row for every entity, and no id for one not visited."""
        written, rows = nodes.write(self._database, self._keys_to_read()), np.flatnonzero(self.scope.touched)
        self._ids[rows] = written.ids
        return Written(self._ids, mask_of(len(self._ids), rows[written.created]), written.unwanted)

    def store_signatures(self) -> None:
        if self._signatures:
            self._signatures.store()

    def _keys_to_read(self) -> list[str] | None:
        """Those that the nodes of the touched entities, and of the ones that are gone, may have. None for all."""
        entities, (touched, _, gone) = self._entities, self.scope
        if gone is None:
            return None
        is_touched = touched[entities.entity_of_term]
        # The key of an entity that was merged away is one of these terms. That of an unloaded one is in no table.
        if np.isin(gone, entities.term_hashes[is_touched]).all():
            return list(entities.term_ids[is_touched].tolist())
        stored = np.array(stored_keys(self._database, "Entity"), dtype=object)
        keys: list[str] = stored[rows_of(entities.keys[~touched], stored.tolist()) < 0].tolist()
        return keys
