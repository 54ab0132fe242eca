"""One trained relation, and the file that holds it."""

from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from domain.predictions import CuratedMetrics
from models.array_files import Arrays, read_arrays, write_arrays
from models.curated.curated_relations import CURATED_RELATIONS
from models.curated.evidence_graph import EvidenceGraph
from models.curated.pair_features import SIDES, Likeness, PairFeatures
from models.curated.relation_model import AdditiveModel, RelationModel
from models.curated.similarity import EntityVectors
from models.curated.tree_ensemble import TreeEnsemble
from models.graph import Ids

CSR_PARTS = "data", "indices", "indptr"


class TrainingRecord(BaseModel):
    seed: int
    code: str = ""  # a digest. Other code may give a feature other values
    metrics: CuratedMetrics
    held_out: list[tuple[str, str, str, float]]  # head, relation, tail and reciprocal rank


class FactKeys(NamedTuple):
    """Hashes of what a model was fitted on, to tell later how much has changed."""

    of_graph: Ids
    of_relation: Ids  # its curated facts, denials and rejections
    of_entities: Ids


class TrainedRelation(NamedTuple):
    model: RelationModel
    features: PairFeatures  # of all facts
    record: TrainingRecord
    keys: FactKeys


def write_relation(folder: Path, trained: TrainedRelation) -> None:
    neighbours, vectors = trained.features.likeness
    arrays = {f"keys/{name}": keys.astype(np.uint32) for name, keys in trained.keys._asdict().items()}
    for name, matrix in neighbours.items():
        arrays |= {f"neighbours/{name}/{part}": getattr(matrix, part) for part in CSR_PARTS}
    for side, own in vectors.items():
        arrays |= {f"vectors/{side}/rows": own.entities, f"vectors/{side}/values": own.values}
    model = dict(vars(trained.model))
    for part in "trees", "additive":
        arrays |= {f"{part}/{name}": values for name, values in model.pop(part)._asdict().items()}
    description = {"model": model, "record": trained.record.model_dump(mode="json")}
    write_arrays(_file(folder, trained.record.metrics.relation), arrays, description)


def read_relation(folder: Path, relation: str, graph: EvidenceGraph, is_same_graph: bool = True) -> TrainedRelation:
    """For another graph than the stored one's, the features are computed anew."""
    arrays, description = read_arrays(_file(folder, relation))
    trees = TreeEnsemble(*(arrays[f"trees/{name}"] for name in TreeEnsemble._fields))
    additive = AdditiveModel(*(arrays[f"additive/{name}"] for name in AdditiveModel._fields))
    return TrainedRelation(
        RelationModel(trees=trees, additive=additive, **cast(dict[str, Any], description["model"])),
        PairFeatures(graph, CURATED_RELATIONS[relation], _likeness(arrays, graph.count) if is_same_graph else None),
        TrainingRecord.model_validate(description["record"]),
        FactKeys(*(arrays.get(f"keys/{name}", np.zeros(0)) for name in FactKeys._fields)),
    )


def _likeness(arrays: Arrays, count: int) -> Likeness:
    found = Likeness({}, {})
    for name in {key.split("/")[1] for key in arrays if key.startswith("neighbours/")}:
        parts = tuple(arrays[f"neighbours/{name}/{part}"] for part in CSR_PARTS)
        found.neighbours[name] = csr_array(parts, (count, count))
    for side in SIDES:
        if (values := arrays.get(f"vectors/{side}/values")) is not None:
            found.vectors[side] = EntityVectors(arrays[f"vectors/{side}/rows"], values, count)
    return found


def _file(folder: Path, relation: str) -> Path:
    return folder / f"curated_{relation.lower()}.safetensors"
