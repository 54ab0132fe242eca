"""A knowledge graph as integers, which is all that the models see."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from domain.arrays import sorted_distinct

Ids = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class RelationNumbering:
    """Of R relations, number r + R is the inverse of r: the same relation read from tail to head.

    With inverses, every query asks for a tail. A symmetric relation is its own inverse, so its r + R is unused.
    """

    symmetric: Flags  # [relation]

    @property
    def forward_count(self) -> int:
        return len(self.symmetric)

    @property
    def count(self) -> int:
        """Relations and their inverses together."""
        return 2 * self.forward_count

    @cached_property
    def inverse(self) -> Ids:
        """[relation or inverse]: the number of its inverse."""
        forward = np.arange(self.forward_count)
        return np.concatenate([np.where(self.symmetric, forward, forward + self.forward_count), forward])

    def forward(self, relations: Ids) -> Ids:
        """Each relation itself, or the one that it is the inverse of."""
        return relations % self.forward_count

    def inverted(self, triples: Ids) -> Ids:
        """[triple, 3]: the same facts, read from the other end."""
        return np.column_stack([triples[:, 2], self.inverse[triples[:, 1]], triples[:, 0]])

    def both_directions(self, triples: Ids) -> Ids:
        """[2 * triple, 3]: the triples, then each one inverted."""
        return np.concatenate([triples, self.inverted(triples)])

    def with_mirrors(self, triples: Ids) -> Ids:
        """The triples, and each symmetric one the other way round too."""
        return np.concatenate([triples, triples[self.symmetric[triples[:, 1]], ::-1]])

    def canonical(self, triples: Ids) -> Ids:
        """One form for each fact: a forward relation and, if that is symmetric, the lower entity first."""
        heads, relations, tails = triples.T
        forward = self.forward(relations)
        turned = np.where(self.symmetric[forward], heads > tails, relations != forward)
        return np.column_stack([np.where(turned, tails, heads), forward, np.where(turned, heads, tails)])


@dataclass(frozen=True, eq=False)
class Graph:
    """Entities, relations and types are numbered by their places in these lists."""

    entities: list[str]
    relations: list[str]
    type_names: list[str]
    types: NDArray[np.bool_]  # [entity, type]; an entity may have several types, or none
    triples: Ids  # [fact, (head, relation, tail)], distinct and sorted

    @classmethod
    def from_facts(cls, facts: pd.DataFrame, types: Mapping[str, Iterable[str]] | None = None) -> Self:
        """Number the columns `head`, `relation` and `tail`. The keys of `types` are the first entities, in order."""
        types = types or {}
        ends = pd.concat([facts["head"], facts["tail"]], ignore_index=True)
        places = numbers_in(list(types), ends)
        untyped, others = pd.factorize(ends[places < 0], sort=True)
        places[places < 0], entities = len(types) + untyped, [*types, *others.tolist()]
        # Many entities have the same types.
        numbers: dict[tuple[str, ...], int] = {}
        rows = [numbers.setdefault(tuple(names), len(numbers)) for names in types.values()]
        type_names = sorted({name for names in numbers for name in names})
        of_each = np.array([[name in names for name in type_names] for names in (*numbers, ())], bool)
        members = of_each[rows + [len(numbers)] * (len(entities) - len(rows))]
        codes, relations = pd.factorize(facts["relation"], sort=True)
        empty = cls(entities, relations.tolist(), type_names, members, np.empty((0, 3), np.int64))
        heads, tails = places.reshape(2, -1)
        return empty.with_triples(np.column_stack([heads, codes, tails]))

    def encode(self, facts: pd.DataFrame) -> Ids:
        """The facts as triples, row for row, with -1 for a name that the graph lacks."""
        columns = {"head": self._entity_index, "relation": pd.Index(self.relations), "tail": self._entity_index}
        return np.stack([numbers_in(names, facts[column]) for column, names in columns.items()], 1)

    @cached_property
    def _entity_index(self) -> pd.Index:
        return pd.Index(self.entities)

    def with_triples(self, triples: Ids) -> Self:
        """The same entities and relations with other facts, such as the training part of a split."""
        shape = (len(self.entities), len(self.relations), len(self.entities))
        keys = sorted_distinct(np.ravel_multi_index(tuple(triples.T), shape))
        return replace(self, triples=np.stack(np.unravel_index(keys, shape), 1, dtype=np.int64))

    @cached_property
    def numbering(self) -> RelationNumbering:
        """A graph treats no relation as symmetric: it holds such a fact both ways round."""
        return RelationNumbering(np.zeros(len(self.relations), bool))

    def both_directions(self, triples: Ids) -> Ids:
        """Rows of (subject, relation, answer): the triples, then each one inverted."""
        return self.numbering.both_directions(triples)

    def degrees(self) -> Ids:
        """[entity]: how many facts it takes part in."""
        return np.bincount(self.triples[:, [0, 2]].ravel(), minlength=len(self.entities))

    def neighbours(self) -> csr_array:
        """[entity, entity]: whether any fact joins the two, in either direction."""
        subjects, _, answers = self.both_directions(self.triples).T
        return csr_array((np.ones(len(subjects), bool), (subjects, answers)), shape=(len(self.entities),) * 2)

    def overlap(self) -> float:
        """The share of facts whose two entities are also joined under another relation."""
        heads, relations, tails = self.triples.T
        pairs = np.minimum(heads, tails) * len(self.entities) + np.maximum(heads, tails)
        pair_relations = np.unique(pairs * len(self.relations) + relations)
        distinct_pairs, relation_counts = np.unique(pair_relations // len(self.relations), return_counts=True)
        overlapping = relation_counts[distinct_pairs.searchsorted(pairs)] > 1
        return float(overlapping.sum() / max(len(pairs), 1))


class Answers:
    """The distinct (subject, relation) queries of some triples, ordered by relation, and the answers to each."""

    def __init__(self, graph: Graph, triples: Ids) -> None:
        subjects, relations, answers = graph.both_directions(triples).T
        self._entities = len(graph.entities)
        self._keys, queries = np.unique(relations * self._entities + subjects, return_inverse=True)
        self.relations, self.subjects = np.divmod(self._keys, self._entities)
        # The last row stays empty, for queries that have no answer.
        shape = (len(self._keys) + 1, self._entities)
        self.matrix = csr_array((np.ones(len(answers), bool), (queries, answers)), shape=shape)

    def __len__(self) -> int:
        return len(self._keys)

    def numbers(self, subjects: Ids, relations: Ids) -> Ids:
        """Each query's row in `matrix`."""
        keys = relations * self._entities + subjects
        first, last = self._keys.searchsorted(keys), self._keys.searchsorted(keys, side="right")
        return np.where(last > first, first, len(self))

    def of(self, subjects: Ids, relations: Ids) -> csr_array:
        """[query, entity]: whether the entity answers the query."""
        return self.matrix[self.numbers(subjects, relations)]


def numbers_in(vocabulary: list[str] | pd.Index, names: "list[str] | pd.Series[str]") -> Ids:
    """Each name's place in the vocabulary, or -1."""
    wanted, known = pa.array(names, pa.large_string()), pa.array(vocabulary, pa.large_string())
    if len(wanted) >= len(known):
        return np.array(pc.index_in(wanted, known).fill_null(-1), np.int64)
    # Arrow hashes its second argument, so the few names are hashed and the vocabulary is only looked up.
    hits = np.asarray(pc.index_in(known, wanted).fill_null(len(wanted)))
    places = np.full(len(wanted) + 1, -1)
    places[hits] = np.arange(len(known))
    return np.asarray(places[np.asarray(pc.index_in(wanted, wanted))])


def split(triples: Ids, seed: int = 0) -> tuple[Ids, Ids, Ids]:
    """Training, validation and test triples at random, 60/20/20 as in the Tuck-KGC paper."""
    shuffled = np.random.default_rng(seed).permutation(triples)
    training, validation, test = np.split(shuffled, [len(triples) * 3 // 5, len(triples) * 4 // 5])
    return training, validation, test
