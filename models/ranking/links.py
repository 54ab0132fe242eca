"""A graph's facts as the sparse matrices and counts that features are read from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from models.ranking.kernels import Flags, Floats, Ints, cells, matrix_of, scaled


@dataclass(frozen=True)
class Universe:
    """What stays the same whichever facts are hidden.

    Of R relations, r + R is r read from tail to head. A symmetric relation is its own inverse, so its r + R is unused.
    """

    names: list[list[str]]  # for each entity; empty where it has only an id
    kinds: Ints  # for each entity, the number of its combination of types
    kind_count: int
    symmetric: Flags  # for each relation

    @property
    def entity_count(self) -> int:
        return len(self.kinds)

    @property
    def relation_count(self) -> int:
        return len(self.symmetric)

    @cached_property
    def inverse(self) -> Ints:
        forward = np.arange(self.relation_count)
        return np.concatenate([np.where(self.symmetric, forward, forward + self.relation_count), forward])

    def both_ways(self, triples: Ints) -> Ints:
        backward = np.column_stack([triples[:, 2], self.inverse[triples[:, 1]], triples[:, 0]])
        return np.concatenate([triples, backward])

    def mirrored(self, triples: Ints) -> Ints:
        """The triples, and each symmetric one the other way round too."""
        return np.concatenate([triples, triples[self.symmetric[triples[:, 1]], ::-1]])

    def canonical(self, triples: Ints) -> Ints:
        """One spelling for each fact: a forward relation and, if that is symmetric, the lower entity first."""
        heads, relations, tails = triples.T
        forward = relations % self.relation_count
        turned = np.where(self.symmetric[forward], heads > tails, relations != forward)
        return np.column_stack([np.where(turned, tails, heads), forward, np.where(turned, heads, tails)])

    def keys(self, triples: Ints) -> Ints:
        """One number for each triple, in the order of head, relation and tail."""
        keys: Ints = (triples[:, 0] * len(self.inverse) + triples[:, 1]) * self.entity_count + triples[:, 2]
        return keys


class Links:
    """Every fact in both directions. A query is an entity and a relation; its answers are the other ends."""

    def __init__(self, universe: Universe, triples: Ints) -> None:
        self.universe = universe
        entities, relations = universe.entity_count, len(universe.inverse)
        edges = universe.both_ways(triples)
        self.keys, distinct = np.unique(universe.keys(edges), return_index=True)
        self.heads, self.relations, self.tails = edges[distinct].T.copy()
        ones = np.ones(len(distinct), np.float32)

        keys, queries = np.unique(self.heads * relations + self.relations, return_inverse=True)
        self.query_heads, self.query_relations = np.divmod(keys, relations)
        self.first_query = np.searchsorted(self.query_heads, np.arange(entities + 1))
        # One more row, an empty one, stands for all the queries that have no answer.
        self.answers = matrix_of(ones, queries, self.tails, (len(keys) + 1, entities))
        self.query_at = np.full((relations, entities), len(keys), np.int32)
        self.query_at[self.query_relations, self.query_heads] = np.arange(len(keys))
        self.answer_counts = np.diff(self.answers.indptr).astype(np.float32)

        self.pairs = matrix_of(ones, self.heads, self.tails, (entities, entities))
        self.degrees = np.bincount(self.heads, minlength=entities).astype(np.float32)
        self.neighbour_counts = np.diff(self.pairs.indptr).astype(np.float32)

    def counts(self, entities: Ints, relations: Ints) -> Floats:
        """How many answers each query has."""
        return np.take(self.answer_counts, self.query_at[relations, entities])

    def holds(self, triples: Ints) -> Flags:
        keys = self.universe.keys(triples)
        return self.keys.searchsorted(keys) < self.keys.searchsorted(keys, side="right")

    def joining(self, triples: Ints) -> Floats:
        """How many facts, of any relation, join the two ends of each triple."""
        return cells(self.pairs, triples[:, 0], triples[:, 2])

    def relations_joining(self, triples: Ints) -> csr_array:
        """[triple, relation]: those that lead from each triple's first entity to its last."""
        count = self.universe.entity_count
        wanted = triples[:, 0] * count + triples[:, 2]
        pairs = np.repeat(np.arange(count), np.diff(self.pairs.indptr)) * count + self.pairs.indices
        rows = np.minimum(pairs.searchsorted(wanted), len(pairs) - 1)
        return scaled(self.pair_relations[rows], rows=(pairs[rows] == wanted).astype(np.float32))

    def closed(self, heads: Ints, relations: Ints) -> tuple[Ints, Ints]:
        """The (query, entity) cells that cannot be predicted: known answers, and the query's own entity."""
        queries, answers = self.answers[self.query_at[relations, heads]].nonzero()
        return np.append(queries, np.arange(len(heads))), np.append(answers, heads)

    @cached_property
    def pair_relations(self) -> csr_array:
        """The relations that join each pair, with a row for each cell of `pairs`, in order."""
        _, pairs = np.unique(self.heads * self.universe.entity_count + self.tails, return_inverse=True)
        return matrix_of(np.ones(len(pairs)), pairs, self.relations, (self.pairs.nnz, len(self.universe.inverse)))

    @cached_property
    def together(self) -> Floats:
        """[a, b]: the number of pairs that both relations join."""
        return np.asarray((self.pair_relations.T @ self.pair_relations).toarray(), np.float32)

    @cached_property
    def related_counts(self) -> Floats:
        """[relation, entity]: how many answers the entity's other relations lead one to expect."""
        shape = self.universe.entity_count, len(self.universe.inverse)
        counts = matrix_of(self.answer_counts[:-1], self.query_heads, self.query_relations, shape)
        shares = scaled(counts, rows=1 / (self.degrees + 1))
        follows = (shares.T @ counts).toarray()
        np.fill_diagonal(follows, 0)
        follows /= follows.sum(axis=1, keepdims=True) + 1
        return np.ascontiguousarray((counts @ follows).T)

    @cached_property
    def kind_rates(self) -> Floats:
        """[relation, kind]: the mean number of answers of an entity of that kind."""
        kinds = self.universe.kinds
        shape = len(self.universe.inverse), self.universe.kind_count
        counts = matrix_of(np.ones(len(self.heads)), self.relations, kinds[self.heads], shape).toarray()
        overall = counts.sum(axis=1, keepdims=True) / len(kinds)
        return np.asarray((counts + overall) / (np.bincount(kinds, minlength=shape[1]) + 1), np.float32)
