"""A graph's facts as the sparse matrices and counts that features are read from."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from domain.arrays import is_among, sorted_distinct
from models.graph import Flags, Floats, Ids
from models.ranker.entity_similarity import nearest_neighbours
from models.ranker.graph_metadata import GraphMetadata
from models.ranker.sparse_kernels import SmallInts
from models.ranker.sparse_matrices import matrix_of, scaled, values_at


class FactIndex:
    """Every fact in both directions. A query is a head and a relation or its inverse; its answers are the tails."""

    def __init__(self, metadata: GraphMetadata, triples: Ids) -> None:
        self.metadata, self.numbering, self.entity_count = metadata, metadata.numbering, metadata.entity_count
        entity_count, relation_count = self.entity_count, self.numbering.count
        self._keys = sorted_distinct(metadata.keys(self.numbering.both_directions(triples)))
        query_of_edge, self.tails = np.divmod(self._keys, entity_count)  # [edge]
        self.heads, self.relations = np.divmod(query_of_edge, relation_count)
        ones = np.ones(len(self._keys), np.float32)

        starts_query = np.diff(query_of_edge, prepend=-1) > 0
        query_keys, queries = query_of_edge[starts_query], np.cumsum(starts_query) - 1
        query_count = len(query_keys)
        self.query_heads, self.query_relations = np.divmod(query_keys, relation_count)  # [query]
        self.first_query = np.searchsorted(self.query_heads, np.arange(entity_count + 1))  # [entity + 1]
        # [query + 1, entity]. The last row is empty, and stands for all the queries that have no answer.
        self.answers = matrix_of(ones, queries, self.tails, (query_count + 1, entity_count))
        self.answer_counts = np.diff(self.answers.indptr).astype(np.float32)

        # [entity, entity]: how many facts join the two.
        self.pairs = matrix_of(ones, self.heads, self.tails, (entity_count, entity_count))
        self.degrees = np.bincount(self.heads, minlength=entity_count).astype(np.float32)
        self.neighbour_counts = np.diff(self.pairs.indptr).astype(np.float32)

    def count_answers(self, heads: Ids, relations: Ids) -> Floats:
        return np.take(self.answer_counts, self.query_at[relations, heads])

    def holds(self, triples: Ids) -> Flags:
        """[triple]: whether it is a fact."""
        return is_among(self.metadata.keys(triples), self._keys)

    def count_joining(self, triples: Ids) -> Floats:
        """[triple]: how many facts, of any relation, join its two ends."""
        return values_at(self.pairs, triples[:, 0], triples[:, 2])

    def relations_joining(self, triples: Ids) -> csr_array:
        """[triple, relation]: those that lead from its head to its tail."""
        wanted = triples[:, 0] * self.entity_count + triples[:, 2]
        rows = self._pair_keys.searchsorted(wanted)
        joined = np.flatnonzero(self._pair_keys[rows] == wanted)
        return matrix_of(np.ones(len(joined)), joined, rows[joined], (len(rows), self.pairs.nnz)) @ self.pair_relations

    def filtered_cells(self, heads: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """The (query, entity) cells that cannot be predicted: known answers, and the query's own head."""
        queries, answers = self.answers[self.query_at[relations, heads]].nonzero()
        return np.append(queries, np.arange(len(heads))), np.append(answers, heads)

    def kind_queries(self, heads: Ids, relations: Ids) -> Ids:
        """A number for each query, shared by those with the same relation and the same kind of head."""
        numbers: Ids = relations * self.metadata.kind_count + self.metadata.kinds[heads]
        return numbers

    @cached_property
    def query_at(self) -> SmallInts:
        """[relation, entity]: the query's row in `answers`."""
        rows = np.full((self.numbering.count, self.entity_count), len(self.query_heads), np.int32)
        rows[self.query_relations, self.query_heads] = np.arange(len(self.query_heads))
        return rows

    @cached_property
    def _pair_keys(self) -> Ids:
        """A number for each value of `pairs`, rising, and then one that is larger than any pair's."""
        pair_heads = np.repeat(np.arange(self.entity_count), np.diff(self.pairs.indptr))
        return np.append(pair_heads * self.entity_count + self.pairs.indices, self.entity_count**2)

    @cached_property
    def pair_relations(self) -> csr_array:
        """[pair, relation]: those that join each pair, with a row for each value of `pairs`, in order."""
        pairs = self._pair_keys.searchsorted(self.heads * self.entity_count + self.tails)
        return matrix_of(np.ones(len(pairs)), pairs, self.relations, (self.pairs.nnz, self.numbering.count))

    @cached_property
    def similar_by_neighbours(self) -> csr_array:
        return nearest_neighbours(self.pairs.log1p())

    @cached_property
    def similar_by_queries(self) -> csr_array:
        """[entity, entity]: those that answer the same queries."""
        return nearest_neighbours(self.answers.T.tocsr())

    @cached_property
    def cooccurrence(self) -> Floats:
        """[relation, relation]: the number of ordered pairs that both join."""
        return np.asarray((self.pair_relations.T @ self.pair_relations).toarray(), np.float32)

    @cached_property
    def expected_counts(self) -> Floats:
        """[relation, entity]: how many answers the entity's other relations lead one to expect."""
        shape = self.entity_count, self.numbering.count
        counts = matrix_of(self.answer_counts[:-1], self.query_heads, self.query_relations, shape)
        shares = scaled(counts, rows=1 / (self.degrees + 1))
        transitions = (shares.T @ counts).toarray()  # [relation, other relation of the same entities]
        np.fill_diagonal(transitions, 0)
        transitions /= transitions.sum(axis=1, keepdims=True) + 1
        return np.ascontiguousarray((counts @ transitions).T)

    @cached_property
    def kind_rates(self) -> Floats:
        """[relation, kind]: the mean number of answers of a head of that kind, smoothed toward that of all heads."""
        kinds, kind_count = self.metadata.kinds, self.metadata.kind_count
        shape = self.numbering.count, kind_count
        counts = matrix_of(np.ones(len(self.heads)), self.relations, kinds[self.heads], shape).toarray()
        overall = counts.sum(axis=1, keepdims=True) / len(kinds)
        return np.asarray((counts + overall) / (np.bincount(kinds, minlength=kind_count) + 1), np.float32)
