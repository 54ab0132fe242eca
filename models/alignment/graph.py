"""One of the two graphs to align, as the sparse matrices that the methods share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Ids = NDArray[np.int64]
Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Graph:
    size: int  # entities are numbered from 0, and so are relations
    triples: Ids  # (facts, 3): head, relation, tail

    @classmethod
    def of(cls, size: int, heads: Ids, relations: Ids, tails: Ids) -> "Graph":
        """Each fact once and in order, so that the order of a file's rows changes nothing."""
        triples = np.column_stack([heads, relations, tails])[np.lexsort((tails, relations, heads))]
        return cls(size, triples[np.diff(triples, axis=0, prepend=-1).any(axis=1)])

    @cached_property
    def edges(self) -> Ids:
        """(3, 2 * facts): each fact from both ends. A relation read backwards gets the next odd number."""
        head, relation, tail = self.triples.T
        return np.hstack([[head, 2 * relation, tail], [tail, 2 * relation + 1, head]])

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        """(entities, entities): how many facts join the two."""
        return count_pairs(self.edges[0], self.edges[2], (self.size, self.size))

    @cached_property
    def degrees(self) -> Vectors:
        """How many facts each entity has, and at least 1."""
        return np.bincount(self.edges[0], minlength=self.size).clip(1).astype(np.float32)

    @cached_property
    def roles(self) -> sparse.csr_array:
        """(entities, 2 * relations): how often the entity is the relation's head, and its tail."""
        return count_pairs(self.edges[0], self.edges[1], (self.size, 2 * int(self.triples[:, 1].max(initial=0)) + 2))


def count_pairs(rows: Ids, columns: Ids, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def unit(vectors: Vectors) -> Vectors:
    """Scale each row to length 1, in place. A row of zeros stays."""
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + np.float32(1e-12)
    return vectors


def random_vectors(count: int, dimension: int, rng: np.random.Generator) -> Vectors:
    return unit(rng.standard_normal((count, dimension), dtype=np.float32))


def unit_rows(matrix: sparse.sparray) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1)) + 1e-12
    return sparse.csr_array(sparse.diags_array(1 / lengths) @ matrix, dtype=np.float32)
