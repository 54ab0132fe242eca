"""Typed path rules: how often a path with these relations, in this order, ends at an answer of that relation."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from models.ranking.kernels import Floats, Ints, SmallInts, compiled, matrix_of, spans
from models.ranking.links import Links

LONGEST = 6
LENGTH_BANDS = (2, 2), (3, 3), (4, 4), (5, LONGEST)
# A path is followed while a random walk would take it at least this often, which bounds the work for each entity.
LEAST_CHANCE = 1e-4
MOST_MINED_PATHS = 8_000_000
MOST_CELLS = 8_000_000
UNSEEN_FAILURES = 5
CHUNK = 128


class Paths(NamedTuple):
    """Paths from some entities, grouped by start. A shape is a path's relations, as the digits of one number."""

    starts: Ints  # where each entity's paths begin, and the last one's end
    shapes: Ints
    ends: SmallInts
    chances: Floats
    parents: SmallInts  # the same path without its last step


class Counts(NamedTuple):
    """The last column, which index -1 finds, is for the shapes that made no rule."""

    shapes: Ints
    tries: Floats  # [shape]: paths seen
    hits: Floats  # [relation, shape]: those whose ends the relation joins


class Rules:
    """The shapes that most often lead to an answer. They are mined, unless their `counts` are at hand."""

    def __init__(self, links: Links, counts: Counts | None = None) -> None:
        self.links = links
        self.base = len(links.universe.inverse) + 1
        self.longest = min(LONGEST, int(62 / np.log2(self.base)))
        self._graph = _without_echoes(links)
        self.counts = counts or self._mine()
        self.shapes, self.tries, self.hits = pd.Index(self.counts.shapes), self.counts.tries, self.counts.hits
        self.confidence = self.hits / (self.tries + UNSEEN_FAILURES)
        self.numbers(self.counts.shapes)  # pandas builds its table on first use, which threads must not do at once.

    def _mine(self) -> Counts:
        links = self.links
        shapes, cells = self._sample()
        numbers, found = pd.factorize(shapes)
        joined = cells >= 0
        reached = matrix_of(np.ones(joined.sum()), numbers[joined], cells[joined], (len(found), links.pairs.nnz))
        hits = reached @ links.pair_relations
        support = hits.max(axis=1).toarray()
        best = np.argsort(-support, kind="stable")[: min(MOST_CELLS // self.base, int((support >= 2).sum()))]
        tries = np.append(np.bincount(numbers)[best], 0).astype(np.float32)
        return Counts(found[best], tries, np.pad(hits[best].T.toarray(), ((0, 0), (0, 1))))

    def numbers(self, shapes: Ints) -> Ints:
        """Each shape's column in `confidence`, or -1."""
        return self.shapes.get_indexer(pd.Index(shapes))

    def lengths(self, shapes: Ints) -> Ints:
        return np.searchsorted(self.base ** np.arange(self.longest), shapes, side="right")

    def apply(self, entities: Ints, rows: Ints, relations: Ints) -> list[csr_array]:
        """For the queries (entities[rows], relations), a matrix with a cell for each path that fits a rule.

        There is one of confidences for each band of lengths of path, and a last one of confidences times chances.
        """
        paths = self.paths(entities)
        rules = self.numbers(paths.shapes)
        size = len(rows), self.links.universe.entity_count
        lengths = self.lengths(paths.shapes)
        wanted = [((lengths >= low) & (lengths <= high), False) for low, high in LENGTH_BANDS] + [(lengths > 0, True)]
        matrices = []
        for chosen, weighted in wanted:
            kept = np.flatnonzero(chosen & (rules >= 0))
            starts = np.searchsorted(kept, paths.starts)
            places, queries = spans(starts[rows], starts[rows + 1])
            places = kept[places]
            values = self.confidence[relations[queries], rules[places]] * (paths.chances[places] if weighted else 1)
            row_starts = np.append(0, np.cumsum(starts[rows + 1] - starts[rows])).astype(np.int32)
            matrices.append(csr_array((values, paths.ends[places], row_starts), shape=size))
        return matrices

    def _sample(self) -> tuple[Ints, Ints]:
        """The shape of each path from a sample of entities, and the cell of `pairs` that it spans, or -1."""
        pairs = self.links.pairs
        cells = csr_array((np.arange(1, pairs.nnz + 1, dtype=np.int32), pairs.indices, pairs.indptr), shape=pairs.shape)
        entities = np.random.default_rng(0).permutation(np.flatnonzero(self.links.degrees))
        shapes: list[Ints] = []
        spanned: list[Ints] = []
        for first in range(0, len(entities), CHUNK):
            chunk = entities[first : first + CHUNK]
            paths = self.paths(chunk)
            shapes.append(paths.shapes.copy())
            owners = np.repeat(np.arange(len(chunk)), np.diff(paths.starts))
            spanned.append(cells[chunk][owners, paths.ends] - 1)
            if sum(map(len, shapes)) > MOST_MINED_PATHS:
                break
        return np.concatenate(shapes), np.concatenate(spanned)

    def paths(self, entities: Ints) -> Paths:
        room = len(entities) * (LONGEST * int(1 / LEAST_CHANCE) + 1)
        starts = np.zeros(len(entities) + 1, np.int64)
        shapes, ends, parents = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room, np.int32)
        chances = np.empty(room, np.float32)
        first_longest_shape = self.base ** (self.longest - 1)
        _walk(*self._graph, self.base, first_longest_shape, entities, starts, shapes, ends, chances, parents)
        used = slice(starts[-1])
        return Paths(starts, shapes[used], ends[used], chances[used], parents[used])


def _without_echoes(links: Links) -> tuple[Ints, Ints, Ints, Ints]:
    """The queries and answers to walk along. Facts stated in both directions give one step, not two alike."""
    count = links.universe.relation_count
    forward = np.column_stack([links.heads, links.relations % count, links.tails])
    echoes = (links.relations >= count) & links.holds(forward)
    keys, first_answer = np.unique((links.heads * 2 * count + links.relations)[~echoes], return_index=True)
    heads, relations = np.divmod(keys, 2 * count)
    first_query = heads.searchsorted(np.arange(links.universe.entity_count + 1))
    return first_query, relations, np.append(first_answer, (~echoes).sum()), links.tails[~echoes]


@compiled
def _walk(
    first_query: Ints,
    query_relations: Ints,
    first_answer: Ints,
    answers: Ints,
    base: int,
    first_longest_shape: int,
    entities: Ints,
    starts: Ints,
    shapes: Ints,
    ends: SmallInts,
    chances: Floats,
    parents: SmallInts,
) -> None:
    """List each entity's paths breadth first, beginning with the empty one. None visits an entity twice."""
    count = 0
    for row in range(len(entities)):
        path = count
        shapes[count], ends[count], chances[count], parents[count] = 0, entities[row], 1, -1
        count += 1
        while path < count and shapes[path] < first_longest_shape:
            first, stop = first_query[ends[path]], first_query[ends[path] + 1]
            for query in range(first, stop if chances[path] >= LEAST_CHANCE * (stop - first) else first):
                chance = chances[path] / ((stop - first) * (first_answer[query + 1] - first_answer[query]))
                if chance < LEAST_CHANCE:
                    continue
                for cell in range(first_answer[query], first_answer[query + 1]):
                    earlier = path
                    while earlier >= 0 and ends[earlier] != answers[cell]:
                        earlier = parents[earlier]
                    if earlier < 0:
                        shapes[count] = shapes[path] * base + query_relations[query] + 1
                        ends[count], chances[count], parents[count] = answers[cell], chance, path
                        count += 1
            path += 1
        starts[row + 1] = count
