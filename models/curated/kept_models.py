"""Keeps the last run's model of a relation while little has changed. That is quick, and keeps the leads steady."""

from pathlib import Path

import numpy as np

from domain.code_version import code_digest
from domain.errors import MellitusError
from models.curated.curated_relations import CuratedRelation
from models.curated.evidence_graph import EvidenceGraph
from models.curated.relation_file import FactKeys, TrainedRelation, read_relation
from models.knowledge import changed_share

# Of the relation's facts and verdicts, of all facts, or of the entities, since the model was fitted.
MOST_CHANGED_SHARE = 0.05


def kept_relation(previous: Path, graph: EvidenceGraph, task: CuratedRelation, seed: int) -> TrainedRelation | None:
    """The stored model over the features of today's graph, or None if it must be fitted again."""
    try:
        stored = read_relation(previous, task.relation, graph, is_same_graph=False)
    except MellitusError:  # That run did not learn the relation.
        return None
    shares = map(changed_share, stored.keys, fact_keys(graph, task))
    if max(shares) > MOST_CHANGED_SHARE or stored.record.code != code_digest():
        return None
    return stored if stored.record.seed == seed and stored.model.feature_names == stored.features.names else None


def fact_keys(graph: EvidenceGraph, task: CuratedRelation) -> FactKeys:
    ruled_out = graph.ruled_out(task.relation, denied=True) + graph.ruled_out(task.relation, denied=False)
    verdicts = (graph.link_sets[task.links] + 2 * ruled_out).tocoo()
    of_relation = graph.hashes(verdicts.row, verdicts.col, verdicts.data.astype(np.uint64))
    return FactKeys(graph.fact_hashes, of_relation, graph.source.entity_hashes)
