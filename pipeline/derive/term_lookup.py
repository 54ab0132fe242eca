"""Single terms and entities of a graph.

A verdict needs a handful, and searches the tables for each. A list needs thousands, and indexes the tables once.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.derive.column_operations import Mask, Rows
from pipeline.derive.merged_graph import MergedGraph

SEARCHES_BEFORE_INDEXING = 16
SPELLING_COLUMNS = ["entity", "term", "name", "type", "source", "synonym", "knowledge"]

Key = TypeVar("Key")
Found = TypeVar("Found")
Spellings = tuple[pd.DataFrame, pa.Array]  # the terms of some entities, and a list of types for every entity


class Finder(Generic[Key, Found]):
    """Searches for each of the first few keys. For more, `index` makes a quicker way to find them."""

    def __init__(self, search: Callable[[Key], Found], index: Callable[[], Callable[[Key], Found]]) -> None:
        self._search, self._index = search, index
        self._searched: dict[Key, Found] = {}
        self._indexed: Callable[[Key], Found] | None = None

    def find(self, key: Key) -> Found:
        if key not in self._searched:
            if self._indexed or len(self._searched) >= SEARCHES_BEFORE_INDEXING:
                return self.indexed()(key)
            self._searched[key] = self._search(key)
        return self._searched[key]

    def indexed(self) -> Callable[[Key], Found]:
        self._indexed = self._indexed or self._index()
        return self._indexed


class TermLookup:
    """Private terms have an entity, and are left out of all else."""

    def __init__(self, graph: MergedGraph) -> None:
        self._entities, self._sources = graph.entities, graph.sources
        self._term_ids = _row_finder(graph.entities.term_ids)
        self._spellings = Finder(lambda entity: self._tables(np.array([entity])), self._index_spellings)

    def build_indexes(self) -> None:
        for finder in self._term_ids, self._by_name[0], self._unused_terms, self._spellings:
            finder.indexed()

    def entity_of(self, term: str) -> int:
        """-1 for a term that no source has."""
        rows = self._term_ids.find(term)
        return int(self._entities.entity_of_term[rows[0]]) if rows else -1

    def spellings(self, entity: int) -> pd.DataFrame:
        """The entity's rows of the `terms` of MergedEntities, best first."""
        terms, _ = self._spellings.find(entity)
        start, end = np.searchsorted(terms["entity"].to_numpy(), [entity, entity + 1])
        return terms.iloc[start:end]

    def types(self, entity: int) -> tuple[str, ...]:
        _, types = self._spellings.find(entity)
        return tuple(types[entity].as_py())

    def terms_named(self, name: str) -> list[str]:
        finder, terms, is_private = self._by_name
        return [terms[row].as_py() for row in finder.find(name) if not is_private[row]]

    def unused_label(self, term: str) -> tuple[str, str] | None:
        """The name and type of a term on demand that has not joined the graph."""
        rows, unused = self._unused_terms.find(term), self._sources.unused_terms
        return (unused["name"].array[rows[0]], unused["type"].array[rows[0]]) if rows else None

    def _index_spellings(self) -> Callable[[int], Spellings]:
        of_all = self._tables(np.arange(len(self._entities)))
        return lambda _: of_all

    def _tables(self, rows: Rows) -> Spellings:
        terms = self._entities.terms_of(rows)
        return terms.loc[~terms["private"], SPELLING_COLUMNS], self._entities.types_of(rows)

    @cached_property
    def _by_name(self) -> tuple[Finder[str, list[int]], pa.Array, Mask]:
        terms = self._entities.unordered_terms
        return _row_finder(terms["name"]), pa.array(terms["term"]), terms["private"].to_numpy()

    @cached_property
    def _unused_terms(self) -> Finder[str, list[int]]:
        return _row_finder(self._sources.unused_terms["term"])


def _row_finder(column: "pd.Series[str] | pd.Index") -> Finder[str, list[int]]:
    values = pa.array(column, pa.large_string())

    def index() -> Callable[[str], list[int]]:
        rows: dict[str, list[int]] = {}
        for row, value in enumerate(values.to_pylist()):
            rows.setdefault(value, []).append(row)
        return lambda value: rows.get(value, [])

    return Finder(lambda value: np.flatnonzero(pc.equal(values, value)).tolist(), index)
