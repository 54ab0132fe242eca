"""Every fact and denial with its statements, in memory, by entity."""

from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from domain.statements import IS_A
from pipeline.derive.column_operations import Rows, mask_of, numbered
from pipeline.derive.doubted_facts import doubts_of
from pipeline.derive.merged_facts import strongest_of
from pipeline.truth.stored_source import BRIDGE_SOURCE, GLOSSARY_SOURCE
from pipeline.web.served_graph import ServedGraph

FactKind = Literal["curated", "derived", "mined", "denied"]
FACT_KINDS: tuple[FactKind, ...] = get_args(FactKind)
CURATED, DERIVED, MINED, DENIED = range(len(FACT_KINDS))


class SourceStatement(NamedTuple):
    source: str
    place: str
    word: str
    quote: str


class RowsByEntity:
    """The rows of a table of triples in which each entity takes part."""

    def __init__(self, heads: Rows, tails: Rows, entities: int) -> None:
        rows, is_loop = np.arange(len(heads)), heads == tails
        ends, rows = np.concatenate([heads, tails[~is_loop]]), np.concatenate([rows, rows[~is_loop]])
        order = np.argsort(ends, kind="stable")
        self._rows, self._starts = rows[order], np.searchsorted(ends[order], np.arange(entities + 1))

    def __getitem__(self, entity: int) -> Rows:
        return self._rows[self._starts[entity] : self._starts[entity + 1]]


class ServedFacts:
    """A fact is referred to by its row in `heads`, `relations`, `tails` and `kinds`."""

    def __init__(self, graph: ServedGraph) -> None:
        merged, count = graph.merged, len(graph.directory.ids)
        parts = merged.facts, merged.denials
        columns = [*SourceStatement._fields, "head", "relation", "mined", "strength", "action"]
        said = pd.concat([part.statements[columns] for part in parts])
        heads, tails = np.concatenate([part.heads for part in parts]), np.concatenate([part.tails for part in parts])
        is_denial = np.arange(len(said)) >= len(merged.facts.heads)
        hidden: NDArray[np.bool_] = merged.rest_on_records(said) & graph.directory.public[heads]
        is_kind = hidden & (said["relation"] == IS_A).to_numpy()
        self.hidden_kinds: list[tuple[int, int]] = list(
            zip(heads[is_kind].tolist(), tails[is_kind].tolist(), strict=True)
        )
        said, heads, tails, is_denial = said[~hidden], heads[~hidden], tails[~hidden], is_denial[~hidden]
        is_derived = said["source"].isin([GLOSSARY_SOURCE, BRIDGE_SOURCE]).to_numpy()
        kinds = np.select([is_denial, ~said["mined"].to_numpy(), is_derived], [DENIED, CURATED, DERIVED], MINED)
        relations, names = pd.factorize(said["relation"])
        self.relation_names: list[str] = names.tolist()
        self.is_symmetric = np.array([graph.layer.relations[name].symmetric for name in self.relation_names], bool)

        # A fact's statements stand together: the most trusted first, and of those the ones with a sentence.
        is_turned = self.is_symmetric[relations] & (heads > tails)
        pairs = np.where(is_turned, tails * count + heads, heads * count + tails)
        codes = (pairs * len(names) + relations) * 2 + is_denial
        self._order = np.lexsort(((said["quote"] == "").to_numpy(), kinds, codes))
        starts = np.flatnonzero(np.diff(codes[self._order], prepend=-1))
        self._starts, first = np.append(starts, len(said)), self._order[starts]
        self._statements = pa.Table.from_pandas(said[list(SourceStatement._fields)], preserve_index=False)
        self._statements = self._statements.combine_chunks()
        self._labels = {column: numbered(said[column]) for column in ("source", "action")}

        self.heads: Rows = heads[first]
        self.tails: Rows = tails[first]
        self.relations, self.kinds, self.statement_counts = relations[first], kinds[first], np.diff(self._starts)
        self.strengths = strongest_of(np.searchsorted(codes[first], codes), said["strength"], len(first))
        self.of_entity = RowsByEntity(self.heads, self.tails, count)
        is_public = graph.directory.public[self.heads] & graph.directory.public[self.tails]
        self.degrees = np.bincount(np.concatenate([self.heads[is_public], self.tails[is_public]]), minlength=count)

        # For each doubted fact: the strongest `Doubt`, and the relation of the curated fact against it, if any.
        found = doubts_of(merged)
        triples = merged.facts.triples.loc[found.causes.index]
        against = found.against.reindex(triples.index, fill_value="")
        own = pd.DataFrame({"head": self.heads, "relation": names[self.relations], "tail": self.tails})
        mined = np.flatnonzero(self.kinds == MINED)
        doubts = dict(zip(merged.triple_codes(triples).tolist(), zip(found.causes, against, strict=True), strict=True))
        facts = zip(mined.tolist(), merged.triple_codes(own.iloc[mined]).tolist(), strict=True)
        self.doubts: dict[int, tuple[str, str]] = {fact: doubts[code] for fact, code in facts if code in doubts}
        self.is_doubted = mask_of(len(own), np.fromiter(self.doubts, np.intp))

    def other_ends(self, facts: Rows, entity: int) -> Rows:
        return self.heads[facts] + self.tails[facts] - entity

    def has_relation(self, facts: Rows, *names: str) -> NDArray[np.bool_]:
        return np.array([name in names for name in self.relation_names], bool)[self.relations[facts]]

    def between(self, a: int, b: int) -> Rows:
        """Either way round, the most trusted first."""
        a, b = sorted((a, b), key=lambda entity: len(self.of_entity[entity]))
        facts = self.of_entity[a]
        facts = facts[self.other_ends(facts, a) == b]
        return np.asarray(facts[np.lexsort((-self.statement_counts[facts], self.is_doubted[facts], self.kinds[facts]))])

    def find(self, head: int, relation: str, tail: int) -> int | None:
        """The fact, if it is stated and no denial."""
        facts = self.between(head, tail)
        fits = self.has_relation(facts, relation) & (self.kinds[facts] != DENIED)
        fits &= (self.heads[facts] == head) | self.is_symmetric[self.relations[facts]]
        return int(facts[fits][0]) if fits.any() else None

    def distinct(self, fact: int, column: Literal["source", "action"]) -> list[str]:
        """What any of its statements gives, the most trusted first."""
        numbers, values = self._labels[column]
        return [values[number] for number in dict.fromkeys(numbers[self._rows_of(fact)].tolist()) if values[number]]

    def statements(self, facts: list[int], most: int) -> list[list[SourceStatement]]:
        """The first statements of each fact."""
        own_rows = [self._rows_of(fact)[:most] for fact in facts]
        taken = self._statements.take(np.concatenate([np.zeros(0, np.intp), *own_rows]))
        rows = map(SourceStatement, *(column.to_pylist() for column in taken.columns))
        return [[next(rows) for _ in own] for own in own_rows]

    def _rows_of(self, fact: int) -> Rows:
        return self._order[self._starts[fact] : self._starts[fact + 1]]
