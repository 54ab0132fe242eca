"""The examples that a curated relation learns from: its hidden facts, and a sample of the pairs that nobody states."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from models.curated.evidence_graph import as_links, holds, scaled
from models.curated.pair_features import PairFeatures
from models.graph import Flags, Floats, Ids

FOLDS = 10
MOST_FACTS_OF_FOLD = 2_500
# A denial or a rejection is a sure negative, and an unstated pair is not. It counts as this many drawn pairs.
WEIGHT_OF_RULED_OUT = 3
# To relieve or prevent a condition is nearly to treat it, and some sources say "treats" for all three.
WEIGHT_OF_AKIN = 0.1


class Examples(NamedTuple):
    subjects: Ids
    objects: Ids
    features: Floats  # [example, feature]
    is_fact: Flags
    weights: Floats  # 1 for the relation's own facts and for the drawn pairs
    rates: Floats  # how often this pair is drawn as a negative, over how often it is drawn as a fact

    def where(self, rows: Flags) -> "Examples":
        return Examples(*(column[rows] for column in self))  # type: ignore[arg-type]


def examples_of_fold(visible: PairFeatures, hidden: csr_array, negatives: int, random: np.random.Generator) -> Examples:
    """`hidden` are the pairs of the fold, which `visible` does not see."""
    graph, task, links = visible.graph, visible.task, visible.graph.link_sets
    # Draws among pairs that are never scored would leave too few to show how rare a fact is among the others.
    is_subject, is_object = graph.possible_subjects(task), graph.roles[task.object]
    stated = as_links(visible.known + hidden + sum(links[name] for name in task.implied))
    ruled_out = graph.ruled_out(task.relation, denied=True) + graph.ruled_out(task.relation, denied=False)
    ruled_out = ruled_out + sum(links[name] for name in task.opposed)
    own = as_links(hidden * links[task.links])

    def some_of(pairs: csr_array) -> Ids:
        fitting = scaled(as_links(pairs), is_subject, is_object)
        return random.permutation(np.column_stack(fitting.nonzero()))[:MOST_FACTS_OF_FOLD]

    facts, akin, denied = some_of(own), some_of(hidden - own), some_of(as_links(ruled_out) - stated)

    rows, columns, half = np.flatnonzero(is_subject), np.flatnonzero(is_object), negatives // 2
    even = np.column_stack([random.choice(rows, half), random.choice(columns, half)])
    shares = _shares_of_close_calls(scaled(visible.votes, is_subject), stated - hidden)
    unstated = np.concatenate([even, _systematic_sample(shares, half, random)])
    unstated = unstated[~holds(stated, *unstated.T)]

    subjects, objects = np.concatenate([facts, akin, denied, unstated]).astype(np.int64).T
    sizes = len(facts), len(akin), len(denied), len(unstated)
    rates = half / (len(rows) * len(columns)) + half * shares[subjects, objects].astype(np.float64)
    return Examples(
        subjects,
        objects,
        visible.table(subjects, objects),
        is_fact=np.repeat([True, True, False, False], sizes),
        weights=np.repeat([1, WEIGHT_OF_AKIN, WEIGHT_OF_RULED_OUT / FOLDS, 1], sizes),
        rates=rates * max(own.nnz, 1) / max(len(facts), 1),
    )


def _shares_of_close_calls(votes: csr_array, stated: csr_array) -> csr_array:
    """[subject, object], summing to 1. Half goes by the cube of the votes, to the rivals of the best leads."""
    shares = csr_array(votes - votes * stated)
    shares.eliminate_zeros()
    shares.sort_indices()
    cubes = shares.data.astype(np.float64) ** 3
    shares.data = (shares.data / shares.data.sum(dtype=np.float64) + cubes / cubes.sum()) / 2
    return shares


def _systematic_sample(shares: csr_array, count: int, random: np.random.Generator) -> Ids:
    """[count, 2]. Evenly spaced draws take each pair as nearly as often as its share asks, whatever the seed."""
    if not shares.nnz:
        return np.zeros((0, 2), np.int64)
    cells = np.searchsorted(np.cumsum(shares.data), (np.arange(count) + random.random()) / count)
    cells = cells.clip(max=shares.nnz - 1)
    return np.column_stack([np.searchsorted(shares.indptr, cells, "right") - 1, shares.indices[cells]])
