"""How alike entities are, given their profiles: rows of the things that each is linked to."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array, hstack

from models.curated.evidence_graph import as_links, scaled
from models.curated.pair_kernels import row_dots
from models.graph import Flags, Floats, Ids
from models.ranker.sparse_kernels import largest_of_product

NEIGHBOURS = 25
RANK, POWER_STEPS, RIDGE = 192, 2, 30


class EntityVectors:
    """[entity, RANK], where only the `entities` are not zero. They are a small part of a large graph."""

    def __init__(self, entities: Ids, values: Floats, count: int) -> None:
        self._padded = np.vstack([values, np.zeros((1, values.shape[1]), np.float32)], dtype=np.float32)
        self.entities, self.values = entities, self._padded[:-1]
        self._rows = np.full(count, len(entities))
        self._rows[entities] = np.arange(len(entities))

    def summed_over(self, links: csr_array) -> "EntityVectors":
        """links @ self"""
        linked = np.flatnonzero(np.diff(links.indptr))
        return EntityVectors(linked, links[linked][:, self.entities] @ self.values, len(self._rows))

    def smoothing(self, other: "EntityVectors") -> "EntityVectors":
        """self @ self.T @ other"""
        overlap = self._padded[self._rows[other.entities]].T @ other.values
        return EntityVectors(self.entities, self.values @ overlap, len(self._rows))

    def dots(self, entities: Ids, other: "EntityVectors", others: Ids) -> Floats:
        """[pair]"""
        return row_dots(self._padded, self._rows[entities], other._padded, other._rows[others])


def nearest_rows(profiles: csr_array, candidates: Flags) -> csr_array:
    """[entity, entity]: squared cosines to the most similar candidates."""
    unit = _unit_rows(profiles)
    nearest = largest_of_product(unit, csr_array(scaled(unit, candidates).T), np.arange(len(candidates)), NEIGHBOURS)
    nearest.data **= 2
    return nearest


def ridge_vectors(profiles: Sequence[csr_array]) -> EntityVectors:
    """Vectors V, such that V @ V.T @ Y is the kernel ridge regression of any Y on all the profiles.

    Unlike the nearest neighbours, that gives every pair a score, so it also orders the unlikely ones.
    """
    unit = csr_array(hstack([_unit_rows(one) for one in profiles]))
    rows = np.flatnonzero(np.diff(unit.indptr))
    unit = unit[rows][:, np.unique(unit.indices)]
    # The kernel's largest eigenvectors, by subspace iteration (Halko et al. 2011).
    basis = np.random.default_rng(0).standard_normal((len(rows), min(RANK, len(rows))), np.float32)
    for _ in range(POWER_STEPS):
        basis, _ = qr(unit @ (unit.T @ basis), mode="economic", check_finite=False)  # NumPy's doubles the precision.
    values, rotation = np.linalg.eigh(basis.T @ (unit @ (unit.T @ basis)))
    values = np.maximum(values, 0)
    return EntityVectors(rows, basis @ rotation * np.sqrt(values / (values + RIDGE)), profiles[0].shape[0])


def _unit_rows(profiles: csr_array) -> csr_array:
    """Columns are weighted by their inverse document frequency."""
    profiles = as_links(profiles)
    described = np.count_nonzero(np.diff(profiles.indptr))
    weighted = scaled(profiles, columns=np.log((described + 1) / np.maximum(profiles.sum(axis=0), 1)))
    return scaled(weighted, 1 / np.sqrt(weighted.power(2).sum(axis=1) + 1e-12))
