"""The ways in which evidence flows from a query to candidates. Each is a product of two sparse matrices."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from models.ranking.kernels import Floats, Ints, Parts, largest_of_product, matrix_of, parts, scaled, spans
from models.ranking.links import Links
from models.ranking.rules import Counts, Rules
from models.ranking.similarity import Names, nearest_by

BEAM = 32  # entities that a walk goes on from, and alike queries that are heard
TINY = 1e-7


class Onward(NamedTuple):
    """A spread's second matrix, whose columns are entities."""

    parts: Parts
    row_sums: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> Self:
        return cls(parts(matrix), matrix @ np.ones(matrix.shape[1], np.float32))


class Spread(NamedTuple):
    """What a query gives to each entity is row rows[query] of start @ onward."""

    start: csr_array
    onward: Onward
    rows: Ints
    vote: float = 0.0  # its weight in choosing the shortlist
    full_at: float = TINY  # a spread that sums to less than this casts only part of its vote


class Spreads:
    def __init__(self, links: Links, names: Names, counts: Counts | None) -> None:
        self.links, self.names, self.rules = links, names, Rules(links, counts)
        universe, answered = links.universe, links.answers.T.tocsr()
        self.joins, self.strengths = links.pairs.sign(), links.pairs.log1p()
        root = 1 / np.sqrt(self.strengths.sum(axis=1) + TINY)
        self.steps = scaled(self.strengths, root, root)
        self.by_neighbours, self.by_answers = nearest_by(self.strengths), nearest_by(answered)
        self.query_scale = 1 / np.sqrt(links.answer_counts + 2)
        self.answered = scaled(answered, 1 / np.sqrt(links.degrees + 1), self.query_scale)
        # [a, b]: how often a pair that b joins is joined by a too.
        self.implied = links.together * (1 - np.eye(len(links.together))) / (np.diag(links.together) + 5)
        asked = links.relations * universe.kind_count + universe.kinds[links.heads]
        self.by_kind = matrix_of(np.ones(len(asked)), asked, links.tails, (links.kind_rates.size, len(universe.kinds)))
        self.identity = eye_array(universe.entity_count, dtype=np.float32, format="csr")
        onward = {
            "themselves": self.identity,
            "answers": links.answers,
            "neighbours": self.joins,
            "strong neighbours": self.strengths,
            "a walk's next step": self.steps,
            "alike by neighbours": self.by_neighbours.T.tocsr(),
            "alike by answers": self.by_answers.T.tocsr(),
            "alike by name": names.nearest.T.tocsr(),
            "names that hold the token": names.holders,
            "names, by the token's share": names.share_holders,
        }
        self.to = {name: Onward.of(matrix) for name, matrix in onward.items()}

    def of(self, heads: Ints, relations: Ints) -> list[Spread]:
        """`heads` is sorted. A spread that ignores the relation has one row for all the queries of an entity."""
        links, names, to = self.links, self.names, self.to
        entities, rows = np.unique(heads, return_inverse=True)
        each, size = np.arange(len(heads)), (len(heads), links.answers.shape[0])

        def their_answers(others: csr_array, vote: float) -> Spread:
            """The query's relation, asked of other entities."""
            others = others[rows]
            queries = links.query_at[np.repeat(relations, np.diff(others.indptr)), others.indices]
            return Spread(csr_array((others.data, queries, others.indptr), shape=size), to["answers"], each, vote)

        asked = links.query_at[relations, heads].astype(np.int64)
        known, strengths, alike = links.answers[asked], self.strengths[entities], self.by_answers[entities]
        alike_queries = largest_of_product(scaled(known, rows=self.query_scale[asked]), self.answered, asked, BEAM)
        first = self.steps[entities]
        second = largest_of_product(first, self.steps, entities, BEAM)
        third = largest_of_product(second, self.steps, entities, BEAM)
        own_queries, owners = spans(links.first_query[heads], links.first_query[heads + 1])
        implied = self.implied[relations[owners], links.query_relations[own_queries]]
        same_kind = relations * links.universe.kind_count + links.universe.kinds[heads]
        spreads = [
            Spread(links.pairs[entities], to["themselves"], rows),
            Spread(matrix_of(implied, owners, own_queries, size), to["answers"], each, 1.0),
            Spread(self.joins[entities], to["neighbours"], rows),
            Spread(first, to["a walk's next step"], rows, 0.3),
            Spread(second, to["a walk's next step"], rows, 0.3),
            Spread(third, to["a walk's next step"], rows),
            their_answers(first, 0.1),
            their_answers(second, 0.3),
            their_answers(third, 0),
            Spread(scaled(known, columns=1 / np.sqrt(links.degrees + 1)), to["a walk's next step"], each),
            Spread(alike_queries.power(2), to["answers"], each, 0.3),
            Spread(self.by_kind[same_kind], to["themselves"], each),
            Spread(strengths, to["alike by neighbours"], rows, 0.1),
            Spread(known, to["alike by neighbours"], each, 0.2),
            Spread(alike, to["themselves"], rows, 0.05),
            their_answers(alike, 0.4),
            Spread(known, to["alike by answers"], each, 0.3),
        ]
        if names.tokens.nnz:
            namesakes = names.nearest[entities]
            spreads += [
                Spread(namesakes, to["themselves"], rows, 0.05),
                their_answers(namesakes, 0.4),
                Spread(namesakes, to["strong neighbours"], rows, 0.1),
                Spread(known, to["alike by name"], each, 0.3),
                Spread(strengths, to["alike by name"], rows),
                Spread(names.shares[entities], to["names that hold the token"], rows, 0.1),
                Spread(names.tokens[entities], to["names, by the token's share"], rows, 0.1),
            ]
        by_rules = self.rules.apply(entities, rows, relations)
        return spreads + [Spread(paths, to["themselves"], each, 1.0, full_at=1.0) for paths in by_rules]
