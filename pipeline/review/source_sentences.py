"""What the sources say about the two ends of an item, for its reviewer."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeline.derive.column_operations import Rows
from pipeline.derive.merged_graph import MergedGraph

# A quotation of this length is a sentence, which says more than a citation or a bare row.
SENTENCE_CHARACTERS = 30


class SourceSentence(NamedTuple):
    head: int  # an entity's row
    relation: str
    tail: int
    source: str
    place: str
    quote: str
    mined: bool
    denied: bool


class SourceSentences:
    """Curated statements come before mined ones, and those with a sentence before those without."""

    def __init__(self, graph: MergedGraph) -> None:
        parts = graph.facts, graph.denials
        said = pd.concat([part.statements[["relation", "source", "place", "quote", "mined"]] for part in parts])
        self._heads = np.concatenate([part.heads for part in parts])
        self._tails = np.concatenate([part.tails for part in parts])
        self._mined, self._denied = said["mined"].to_numpy(), np.arange(len(said)) >= len(graph.facts.heads)
        self._texts = [said[column].array for column in ("source", "place", "quote")]
        self._relations, names = said["relation"].factorize()
        self._relation_names = list(map(str, names))
        lengths = said["quote"].str.len().clip(upper=SENTENCE_CHARACTERS).to_numpy()
        best_first = np.lexsort((-lengths, self._mined))
        ends = np.column_stack([self._heads[best_first], self._tails[best_first]]).ravel()
        by_entity = ends.argsort(kind="stable")
        self._positions = best_first[by_entity // 2]
        self._starts = np.searchsorted(ends[by_entity], np.arange(len(graph.entities) + 1))

    def between(self, a: int, b: int, relation: str, top: int) -> list[SourceSentence]:
        """Up to `top` denials, and as many statements. In each, `relation` and the others take turns."""
        own = self._about(a)
        joining = own[self._heads[own] + self._tails[own] - a == b]
        groups = joining[self._denied[joining]], joining[~self._denied[joining]]
        return [said for group in groups for said in self._read(self._varied(group, relation)[:top])]

    def about(self, row: int, relation: str, top: int, shown: np.ndarray | None = None) -> list[SourceSentence]:
        """One of each relation first, beginning with `relation`. `shown` marks the entities that may be named."""
        own = self._about(row)
        own = own[~self._denied[own]]
        if shown is not None:
            own = own[shown[self._heads[own]] & shown[self._tails[own]]]
        return self._read(self._varied(own, relation)[:top])

    def _about(self, row: int) -> Rows:
        return self._positions[self._starts[row] : self._starts[row + 1]] if row >= 0 else self._positions[:0]

    def _varied(self, positions: Rows, relation: str) -> Rows:
        relations = self._relations[positions]
        is_repeat = np.ones(len(positions), bool)
        is_repeat[np.unique(relations, return_index=True)[1]] = False
        wanted = self._relation_names.index(relation) if relation in self._relation_names else -1
        return positions[np.lexsort((relations != wanted, is_repeat))]

    def _read(self, positions: Rows) -> list[SourceSentence]:
        sentences = []
        for at in positions.tolist():
            source, place, quote = (column[at] for column in self._texts)
            head, relation, tail = int(self._heads[at]), self._relation_names[self._relations[at]], int(self._tails[at])
            marks = bool(self._mined[at]), bool(self._denied[at])
            sentences.append(SourceSentence(head, relation, tail, source, place, quote, *marks))
        return sentences
