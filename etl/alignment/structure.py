"""Entities of two sources that stand in the same place among those that the sources share."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.alignment.aligner import Problem, align
from models.alignment.graph import Graph, Ids

LEAST_SEEDS = 30
MOST_SOURCE_PAIRS = 3
MOST_OPEN_ENTITIES = 10_000  # of each source, the best connected first; the search is quadratic in this
ROUNDS = 2
LEAST_SHARE = 0.3
LEAST_SHARED_NEIGHBOURS = 2


class Counterpart(NamedTuple):
    a: str
    b: str
    score: float
    shared_neighbours: list[str]


class SourceGraph(NamedTuple):
    entities: pd.Index
    graph: Graph

    @classmethod
    def of(cls, facts: pd.DataFrame) -> "SourceGraph":
        ends, entities = pd.factorize(pd.concat([facts["head"], facts["tail"]]), sort=True)
        heads, tails = np.split(ends, 2)
        return cls(entities, Graph.of(len(entities), heads, pd.factorize(facts["relation"], sort=True)[0], tails))

    def neighbours(self, number: int) -> set[str]:
        matrix = self.graph.neighbours
        return set(self.entities[matrix.indices[matrix.indptr[number] : matrix.indptr[number + 1]]])


def find_counterparts(facts: pd.DataFrame, families: Mapping[str, str]) -> Iterator[Counterpart]:
    """`facts` has head, relation, tail and source, between entities. Only entities in `families` are matched."""
    sources = [SourceGraph.of(table) for _, table in facts[facts["head"] != facts["tail"]].groupby("source")]
    overlaps = [(one.entities.intersection(other.entities), one, other) for one, other in combinations(sources, 2)]
    for shared, one, other in sorted(overlaps, key=lambda overlap: -len(overlap[0]))[:MOST_SOURCE_PAIRS]:
        if len(shared) >= LEAST_SEEDS:
            yield from _match(one, other, shared, families)


def _match(
    one: SourceGraph, other: SourceGraph, shared: pd.Index, families: Mapping[str, str]
) -> Iterator[Counterpart]:
    problem = pose(one, other, shared, families)
    if not all(map(len, problem.open)):
        return
    matches = align(problem, ROUNDS)
    for row, column in zip(*np.nonzero((matches.scores > LEAST_SHARE) & (matches.similarities > 0)), strict=True):
        a, b = problem.open[0][row], matches.candidates[row, column]
        common = sorted(one.neighbours(a) & other.neighbours(b))
        if len(common) >= LEAST_SHARED_NEIGHBOURS:
            score = float(matches.scores[row, column] * matches.similarities[row, column]) / 2
            yield Counterpart(one.entities[a], other.entities[b], score, common)


def pose(one: SourceGraph, other: SourceGraph, shared: pd.Index, families: Mapping[str, str]) -> Problem:
    """The shared entities are the seeds, and the others are open to a match within their family."""
    numbering = {family: number for number, family in enumerate(sorted(set(families.values())))}
    kinds = [np.array([numbering.get(families.get(e, ""), -1) for e in side.entities]) for side in (one, other)]
    seeds = np.column_stack([one.entities.get_indexer(shared), other.entities.get_indexer(shared)])

    def awaiting(side: int, graph: Graph) -> Ids:
        free = np.setdiff1d(np.flatnonzero(np.isin(kinds[side], kinds[1 - side]) & (kinds[side] >= 0)), seeds[:, side])
        return np.sort(free[np.argsort(-graph.degrees[free], kind="stable")[:MOST_OPEN_ENTITIES]])

    open_entities = awaiting(0, one.graph), awaiting(1, other.graph)
    return Problem((one.graph, other.graph), seeds, open_entities, kinds=(kinds[0], kinds[1]))
