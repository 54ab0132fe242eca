"""From similarities to matches, without ever holding all pairs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from models.alignment.graph import Ids, Vectors

SHORTLIST = 100
CELLS_AT_ONCE = 1 << 23
TEMPERATURE = 0.025
SINKHORN_STEPS = 30


@dataclass(frozen=True)
class Features:
    """The entities of one graph that await a match. The product of two rows is their similarity."""

    dense: Vectors
    exact: sparse.csr_array
    kinds: Ids  # only entities of one kind may match


def shortlists(first: Features, second: Features) -> tuple[Ids, Vectors]:
    """For each row of the first, the most similar rows of the second, and how similar. Both (rows, SHORTLIST)."""
    count = len(second.dense)
    width, step = min(SHORTLIST, count), max(1, CELLS_AT_ONCE // count)
    exact = second.exact.T.tocsr()
    columns = np.empty((len(first.dense), width), np.int64)
    similarities = np.empty(columns.shape, np.float32)
    for start in range(0, len(columns), step):
        rows = slice(start, start + step)
        block = first.dense[rows] @ second.dense.T
        block += (first.exact[rows] @ exact).toarray()
        block[first.kinds[rows, None] != second.kinds] = -1
        columns[rows] = np.argpartition(block, -width, axis=1)[:, -width:]
        similarities[rows] = np.take_along_axis(block, columns[rows], axis=1)
    return columns, similarities


def sinkhorn(columns: Ids, similarities: Vectors) -> Vectors:
    """Each row's shares of its candidates, where rows that want the same candidate must divide it."""
    shares = np.exp((similarities - similarities.max(axis=1, keepdims=True)).astype(np.float64) / TEMPERATURE)
    for _ in range(SINKHORN_STEPS):
        shares /= shares.sum(axis=1, keepdims=True)
        shares /= np.bincount(columns.ravel(), shares.ravel())[columns] + 1e-9
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), dtype=np.float32)
