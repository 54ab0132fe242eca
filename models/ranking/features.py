"""For a batch of queries: a shortlist of candidates, and what the graph says about each."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from models.ranking.kernels import (
    Flags,
    Floats,
    Ints,
    add_product,
    largest_columns,
    largest_of_product,
    matrix_of,
    parts,
    product_at,
    scaled,
    spans,
)
from models.ranking.links import Links
from models.ranking.rules import Rules
from models.ranking.similarity import Names, cosine_neighbours

JOINED = 40
SHORTLIST = 128
BEAM = 32
SUGGESTED_VOTE = 0.1
TINY = 1e-7


class Spread(NamedTuple):
    """Evidence that flows from a query to candidates: row rows[query] of left @ right."""

    left: csr_array
    right: csr_array
    rows: Ints
    vote: float = 0.0  # its weight in choosing the shortlist


class Shortlist(NamedTuple):
    votes: Floats  # [query, entity]: a rough score, zero for known answers and the query's own entity
    candidates: Ints  # [query, place]
    open: Flags  # [query, place]: false where there were too few candidates to fill the list
    features: Floats  # [query, place, feature]
    context: Floats  # [query, feature]
    suggested: Floats  # [query, place]: the other model's probability


class Features:
    def __init__(self, links: Links, names: Names) -> None:
        self.links, self.names, self.rules = links, names, Rules(links)
        universe = links.universe
        self.joins = links.pairs.sign()
        self.strengths = links.pairs.log1p()
        root = 1 / np.sqrt(self.strengths.sum(axis=1) + TINY)
        self.steps = scaled(self.strengths, root, root)
        self.rare_joins = scaled(self.joins, columns=1 / (links.neighbour_counts + TINY))
        alike = [cosine_neighbours(self.strengths), cosine_neighbours(links.answers.T.tocsr()), names.neighbours]
        self.alike = [(matrix * matrix, (matrix * matrix).T.tocsr()) for matrix in alike]
        self.identity = eye_array(universe.entity_count, dtype=np.float32, format="csr")

        together = links.together * (1 - np.eye(len(links.together), dtype=np.float32))
        self.implied = together / (np.diag(links.together) + 5)
        self.lift = np.log1p(self.implied * links.pairs.nnz / (np.diag(links.together)[:, None] + 1))

        ones = np.ones(len(links.heads))
        self.kind_count = universe.kind_count
        asked = links.relations * self.kind_count + universe.kinds[links.heads]
        self.by_kind = matrix_of(ones, asked, links.tails, (links.kind_rates.size, universe.entity_count))
        self.kind_pairs = matrix_of(ones, asked, universe.kinds[links.tails], (links.kind_rates.size, self.kind_count))
        self.kind_sizes = np.bincount(universe.kinds, minlength=self.kind_count).astype(np.float32) + TINY
        rates = links.kind_rates[:, universe.kinds]
        popular = links.answer_counts[links.query_at] + links.related_counts + rates * np.float32(0.3)
        self.popular = (popular / (popular.sum(axis=1, keepdims=True) + TINY))[universe.inverse]
        self._row_sums: dict[int, Floats] = {}

    def shortlist(self, heads: Ints, relations: Ints, suggested: Floats | None = None) -> Shortlist:
        """`heads` is sorted. `suggested` [query, entity] is another model's probability, which joins the vote."""
        links, kinds = self.links, self.links.universe.kinds
        spreads = self._spreads(heads, relations)
        fit = self._kind_fit(heads, relations)
        prior = self.popular[relations] * np.float32(0.5)
        for left, right, rows, vote in spreads:
            if vote:
                factors = abs(vote) / ((left @ self._sums(right))[rows] + (TINY if vote > 0 else 1))
                add_product(parts(left), parts(right), rows, factors.astype(np.float32), prior)
        if self.kind_count > 1:
            prior *= np.take(np.minimum(fit, 1), kinds, axis=1)
        prior += np.float32(1e-12)
        prior[links.closed(heads, relations)] = 0
        prior /= prior.sum(axis=1, keepdims=True) + np.float32(1e-30)
        votes = prior if suggested is None else prior + suggested * np.float32(SUGGESTED_VOTE)
        candidates, is_open = self._choose(heads, votes)

        slots = np.zeros(len(kinds), np.int32)
        columns = np.empty((2 * len(spreads) + 11, *candidates.shape), np.float32)
        for index, (left, right, rows, _) in enumerate(spreads):
            product_at(parts(left), parts(right), rows, candidates, slots, columns[2 * index : 2 * index + 2])
        asked, backward = relations[:, None], links.universe.inverse[relations][:, None]
        columns[2 * len(spreads) :] = [
            np.take_along_axis(fit, kinds[candidates], axis=1),
            links.counts(candidates, backward),
            links.counts(candidates, asked),
            links.related_counts[backward, candidates],
            links.related_counts[asked, candidates],
            links.kind_rates[backward, kinds[candidates]],
            links.degrees[candidates],
            links.neighbour_counts[candidates],
            np.diff(links.first_query)[candidates],
            kinds[candidates] == kinds[heads, None],
            np.take_along_axis(prior, candidates, axis=1),
        ]
        context = [
            links.counts(heads, relations),
            links.counts(heads, backward[:, 0]),
            links.related_counts[relations, heads],
            links.kind_rates[relations, kinds[heads]],
            links.degrees[heads],
            links.neighbour_counts[heads],
            np.take_along_axis(prior, candidates, axis=1).sum(axis=1),
        ]
        listed = np.take_along_axis(prior if suggested is None else suggested, candidates, axis=1)
        return Shortlist(votes, candidates, is_open, columns.transpose(1, 2, 0), np.column_stack(context), listed)

    def _spreads(self, heads: Ints, relations: Ints) -> list[Spread]:
        links, names, answers = self.links, self.names, self.links.answers
        entities, rows = np.unique(heads, return_inverse=True)
        each = np.arange(len(heads))
        one_each = eye_array(len(heads), dtype=np.float32, format="csr")

        def their_answers(others: csr_array, vote: float) -> Spread:
            """The same relation, asked of other entities."""
            others = others[rows]
            queries = links.query_at[np.repeat(relations, np.diff(others.indptr)), others.indices]
            left = csr_array((others.data, queries, others.indptr), shape=(len(heads), answers.shape[0]))
            return Spread(left, answers, each, vote)

        def other_relations(weights: Floats, vote: float) -> Spread:
            """Other relations, asked of the same entity."""
            queries, owners = spans(links.first_query[heads], links.first_query[heads + 1])
            values = weights[relations[owners], links.query_relations[queries]]
            return Spread(matrix_of(values, owners, queries, (len(heads), answers.shape[0])), answers, each, vote)

        known = answers[links.query_at[relations, heads]]
        first, strengths = self.steps[entities], self.strengths[entities]
        second = largest_of_product(first, self.steps, entities, BEAM)
        same_kind = relations * self.kind_count + links.universe.kinds[heads]
        spreads = [
            Spread(links.pairs[entities], self.identity, rows),
            other_relations(self.implied, 1.0),
            other_relations(self.lift, 0),
            Spread(self.joins[entities], self.joins, rows),
            Spread(self.rare_joins[entities], self.strengths, rows, 0.3),
            Spread(first, self.steps, rows),
            Spread(second, self.steps, rows, 0.3),
            their_answers(second, 0.3),
            their_answers(first, 0.1),
            Spread(scaled(known, columns=1 / np.sqrt(links.degrees + 1)), self.steps, each),
            Spread(self.by_kind[same_kind], self.identity, each),
            Spread(names.shares[entities], names.holders, rows, 0.1),
            Spread(names.tokens[entities], names.share_holders, rows, 0.1),
        ]
        for nearest, nearest_to in self.alike:
            spreads += [
                Spread(nearest[entities], self.identity, rows, 0.05),
                their_answers(nearest[entities], 0.3),
                Spread(nearest[entities], self.strengths, rows, 0.1),
                Spread(known, nearest_to, each, 0.2),
                Spread(strengths, nearest_to, rows),
            ]
        return spreads + [Spread(one_each, paths, each, -1.0) for paths in self.rules.apply(entities, rows, relations)]

    def _sums(self, matrix: csr_array) -> Floats:
        if matrix.shape[0] < self.links.universe.entity_count:
            return matrix @ np.ones(matrix.shape[1], np.float32)
        if id(matrix) not in self._row_sums:
            self._row_sums[id(matrix)] = matrix @ np.ones(matrix.shape[1], np.float32)
        return self._row_sums[id(matrix)]

    def _kind_fit(self, heads: Ints, relations: Ints) -> Floats:
        """[query, kind]: how much likelier than chance an answer is of that kind."""
        links = self.links
        counts = self.kind_pairs[relations * self.kind_count + links.universe.kinds[heads]].toarray()
        usual = links.kind_rates[links.universe.inverse[relations]] * self.kind_sizes + TINY
        counts += 2 * usual / usual.sum(axis=1, keepdims=True)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True) * self.kind_sizes.sum() / self.kind_sizes)

    def _choose(self, heads: Ints, votes: Floats) -> tuple[Ints, Flags]:
        """The best candidates, of which only so many may be joined to the query's entity already."""
        votes = votes.copy()
        joined = self.joins[heads]
        queries = np.repeat(np.arange(len(heads)), np.diff(joined.indptr))
        joined.data = votes[queries, joined.indices]
        votes[queries, joined.indices] = 0
        best = largest_of_product(joined, self.identity, heads, JOINED)
        votes[best.nonzero()] = 3
        candidates, values = largest_columns(votes, SHORTLIST)
        return candidates, values > 0
