"""For a batch of queries: a shortlist of candidates, and what the graph says about each."""

from typing import NamedTuple

import numpy as np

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
)
from models.ranking.links import Links
from models.ranking.rules import Counts
from models.ranking.similarity import Names
from models.ranking.spreads import TINY, Spread, Spreads

SHORTLIST = 128
JOINED = 40  # places for entities that a fact already joins to the query's; they would crowd out the new pairs
POPULAR_VOTE = 0.5
SUGGESTED_VOTE = 0.1


class Shortlist(NamedTuple):
    votes: Floats  # [query, entity]: a rough score, zero for known answers and the query's own entity
    candidates: Ints  # [query, place]
    open: Flags  # [query, place]: false where there were too few candidates to fill the list
    features: Floats  # [query, place, feature]; the last is a rough probability
    context: Floats  # [query, feature]
    suggested: Floats  # [query, place]: the other model's probability


class Features:
    def __init__(self, links: Links, names: Names, counts: Counts | None = None) -> None:
        self.links, self.names, self.spreads = links, names, Spreads(links, names, counts)
        universe = links.universe
        kinds, kind_count = universe.kinds, universe.kind_count
        asked = links.relations * kind_count + kinds[links.heads]
        self.kind_pairs = matrix_of(np.ones(len(asked)), asked, kinds[links.tails], (links.kind_rates.size, kind_count))
        self.kind_sizes = np.bincount(kinds, minlength=kind_count).astype(np.float32) + TINY
        popular = links.answer_counts[links.query_at] + links.related_counts + links.kind_rates[:, kinds] * 0.3
        self.popular = (popular * (POPULAR_VOTE / (popular.sum(axis=1, keepdims=True) + TINY)))[universe.inverse]

    def shortlist(self, heads: Ints, relations: Ints, suggested: Floats | None) -> Shortlist:
        """`heads` is sorted. `suggested` [query, entity] is another model's probability, which joins the vote."""
        links, kinds = self.links, self.links.universe.kinds
        spreads, fit = self.spreads.of(heads, relations), self._kind_fit(heads, relations)
        prior = self._prior(heads, relations, spreads, fit)
        votes = prior if suggested is None else prior + suggested * SUGGESTED_VOTE
        candidates, is_open = self._choose(heads, votes)

        asked, backward = relations[:, None], links.universe.inverse[relations][:, None]
        listed_prior = np.take_along_axis(prior, candidates, axis=1)
        own = [
            np.take_along_axis(fit, kinds[candidates], axis=1),
            links.counts(candidates, backward),
            links.counts(candidates, asked),
            links.related_counts[backward, candidates],
            links.related_counts[asked, candidates],
            links.kind_rates[backward, kinds[candidates]],
            links.degrees[candidates],
            links.neighbour_counts[candidates],
            links.first_query[candidates + 1] - links.first_query[candidates],
            kinds[candidates] == kinds[heads, None],
            listed_prior,
        ]
        columns = np.empty((2 * len(spreads) + len(own), *candidates.shape), np.float32)
        columns[-len(own) :] = own
        slots = np.zeros(len(kinds), np.int32)
        for index, spread in enumerate(spreads):
            out = columns[2 * index : 2 * index + 2]
            product_at(parts(spread.start), spread.onward.parts, spread.rows, candidates, slots, out)
        columns *= is_open
        context = [
            links.counts(heads, relations),
            links.counts(heads, backward[:, 0]),
            links.related_counts[relations, heads],
            links.kind_rates[relations, kinds[heads]],
            links.degrees[heads],
            links.neighbour_counts[heads],
            (listed_prior * is_open).sum(axis=1),
        ]
        listed = listed_prior if suggested is None else np.take_along_axis(suggested, candidates, axis=1)
        return Shortlist(votes, candidates, is_open, columns.transpose(1, 2, 0), np.column_stack(context), listed)

    def _prior(self, heads: Ints, relations: Ints, spreads: list[Spread], fit: Floats) -> Floats:
        """[query, entity]: a mixture of the spreads, which needs no training."""
        prior: Floats = self.popular[relations]
        for start, onward, rows, vote, full_at in spreads:
            if vote:
                factors = vote / ((start @ onward.row_sums)[rows] + full_at)
                add_product(parts(start), onward.parts, rows, factors.astype(np.float32), prior)
        if fit.shape[1] > 1:
            prior *= np.take(np.minimum(fit, 1), self.links.universe.kinds, axis=1)
        prior += 1e-12
        prior[self.links.closed(heads, relations)] = 0
        prior /= prior.sum(axis=1, keepdims=True) + 1e-30
        return prior

    def _kind_fit(self, heads: Ints, relations: Ints) -> Floats:
        """[query, kind]: how much likelier than chance an answer is of that kind."""
        universe = self.links.universe
        counts = self.kind_pairs[relations * universe.kind_count + universe.kinds[heads]].toarray()
        usual = self.links.kind_rates[universe.inverse[relations]] * self.kind_sizes + TINY
        counts += 2 * usual / usual.sum(axis=1, keepdims=True)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True) * self.kind_sizes.sum() / self.kind_sizes)

    def _choose(self, heads: Ints, votes: Floats) -> tuple[Ints, Flags]:
        joined = self.links.pairs[heads]
        cells = joined.nonzero()
        joined.data, votes[cells] = votes[cells], 0
        # No vote is above 1 + SUGGESTED_VOTE, so these are sure of a place.
        votes[largest_of_product(joined, self.spreads.identity, heads, JOINED).nonzero()] = 2
        candidates, values = largest_columns(votes, SHORTLIST)
        votes[cells] = joined.data
        return candidates, values > 0
