"""A record of changes as short lists in the reader's language."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from cypher.database import Database
from cypher.entity_labels import labels_in
from domain.reason_wording import Language
from domain.text import CHINESE_CHARACTER
from pipeline.comparison.change_wording import change_words
from pipeline.steps.record_changes import ChangeRecord
from pipeline.truth.stored_changes import ChangeKind

KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)
NAMES_SHOWN = 6
# The fact of these causes is the lead itself.
SELF_EXPLAINED = ("stated", "accepted", "former_fact")
ChangeRows = NDArray[np.intp]
# The name under which a reader knows an entity, by its id. None for one that has left the graph.
NameReader = Callable[[str], str | None]


class Change(BaseModel):
    kind: ChangeKind
    head: str
    head_id: str
    relation: str  # empty for a merge or a split
    phrase: str  # the relation, in words
    tail: str
    tail_id: str
    text: str  # the change's subject, in words
    cause: str  # of a lead, why it changed; of a fact, its strength or `denial`; of a verdict, its subject and decision
    why: str  # in words
    names: list[str]  # a fact's sources, or the names that were merged, parted or judged
    curated: bool  # of a fact: people wrote or checked it
    score_before: float | None
    score_after: float | None
    rank_before: int | None
    rank_after: int | None


class ChangeList(BaseModel):
    count: int = 0
    items: list[Change] = []  # the first few


class _StoredChange(NamedTuple):
    kind: ChangeKind
    head: int
    relation: str
    tail: int
    cause: str
    names: list[str]
    curated: bool
    new_head: bool
    new_tail: bool
    who: str
    score_before: float | None
    score_after: float | None
    rank_before: int | None
    rank_after: int | None
    fact: int | None


class ChangeIndex:
    """Finds the rows of a kind or of an entity quickly, so it is worth keeping between requests."""

    def __init__(self, record: ChangeRecord) -> None:
        self.summary, changes = record.summary, record.changes
        self._changes = pa.Table.from_pandas(changes, preserve_index=False).combine_chunks()
        self._entities = pa.Table.from_pandas(record.entities[["id", "name", "names"]]).combine_chunks()
        kinds = pd.Index(KINDS).get_indexer(pd.Index(changes["kind"]))
        self._kinds, self._heads, self._tails = kinds, changes["head"].to_numpy(), changes["tail"].to_numpy()
        self.of_kind = {kind: np.flatnonzero(kinds == place) for place, kind in enumerate(KINDS)}
        self._entities_of_term: dict[str, list[int]] = {}
        for row, terms in enumerate(record.entities["terms"]):
            for term in terms:
                self._entities_of_term.setdefault(term, []).append(row)

    def touching(self, terms: Collection[str]) -> ChangeRows:
        """The changes that have the entity at either end. The kinds take turns, so that a short list shows each."""
        entities = list({row for term in terms for row in self._entities_of_term.get(term, ())})
        if not entities:
            return np.empty(0, np.intp)
        rows = np.flatnonzero(np.isin(self._heads, entities) | np.isin(self._tails, entities))
        kinds, turns = self._kinds[rows], np.zeros(len(rows), np.intp)
        for kind in np.unique(kinds):
            turns[kinds == kind] = np.arange(np.count_nonzero(kinds == kind))
        return rows[np.lexsort([kinds, turns])]

    def lists(
        self,
        database: Database,
        chosen: list[ChangeRows],
        top: int,
        language: Language | None,
        known_name: NameReader | None = None,
    ) -> list[ChangeList]:
        """One for each set of rows. Without `language`, sentences are in English and entities bear their own names."""
        shown = [rows[:top].tolist() for rows in chosen]
        changes = self._read(row for rows in shown for row in rows)
        changes |= self._read(one.fact for one in changes.values() if one.fact is not None)
        ends = sorted({end for one in changes.values() for end in (one.head, one.tail)})
        entities = self._entities.take(pa.array(ends, pa.int64())).to_pylist()
        labels = labels_in(database, [one["id"] for one in entities], language) if language and not known_name else {}
        ids = {row: one["id"] for row, one in zip(ends, entities, strict=True)}
        names = {
            row: _name_in(language, one["name"], one["names"], labels.get(one["id"])) if language else one["name"]
            for row, one in zip(ends, entities, strict=True)
        }
        if known_name:
            names = {row: known_name(ids[row]) or name for row, name in names.items()}
        language = language or "en"
        wording = _ChangeWording(language, ids, names, self.summary.phrases[language], changes)
        return [
            ChangeList(count=len(all_rows), items=sorted(map(wording.change, rows), key=lambda c: KINDS.index(c.kind)))
            for all_rows, rows in zip(chosen, shown, strict=True)
        ]

    def _read(self, rows: Iterable[int]) -> dict[int, _StoredChange]:
        distinct = sorted(set(rows))
        values = self._changes.take(pa.array(distinct, pa.int64())).to_pylist()
        return {row: _StoredChange(**one) for row, one in zip(distinct, values, strict=True)}


def _name_in(language: Language, name: str, public_names: list[str], label: str | None) -> str:
    """The graph's label may be a patient's words, so it is taken only if a source of facts gives it too."""
    candidates = [name, *([label] if label and label in public_names else []), *public_names]
    return next((one for one in candidates if bool(CHINESE_CHARACTER.search(one)) == (language == "zh")), name)


class _ChangeWording(NamedTuple):
    language: Language
    ids: dict[int, str]
    names: dict[int, str]
    phrases: dict[str, str]
    changes: dict[int, _StoredChange]

    def change(self, row: int) -> Change:
        one = self.changes[row]
        named = {"head": self.names[one.head], "phrase": self._phrase(one), "tail": self.names[one.tail]}
        ids = {"head_id": self.ids[one.head], "tail_id": self.ids[one.tail]}
        return Change.model_validate(one._asdict() | named | ids | {"text": self._text(one), "why": self._why(one)})

    def _phrase(self, one: _StoredChange) -> str:
        return self.phrases.get(one.relation, one.relation)

    def _text(self, one: _StoredChange) -> str:
        head, tail = self.names[one.head], self.names[one.tail]
        if one.relation:
            return self._line("triple", head=head, relation=self._phrase(one), tail=tail)
        if one.kind == "verdicts":
            return self._line(f"{one.cause.split()[0]}_verdict", a=one.names[0], b=one.names[1])
        return head

    def _why(self, one: _StoredChange) -> str:
        if one.kind == "verdicts":
            return self._line("verdict", decision=self._words("decision", one.cause.split()[1]), who=one.who)
        if one.kind in ("merged", "split"):
            return self._line(one.kind, names=self._listed(one.names))
        if one.kind in ("facts_added", "facts_removed"):
            qualifier = [self._words("qualifier", one.cause)] if one.cause else []
            sources = [self._line("sources", names=self._listed(one.names))] if one.names else []
            # It may be another name of a known entity, on which the fact has no effect until the two are merged.
            new = [self.names[end] for end, is_new in ((one.head, one.new_head), (one.tail, one.new_tail)) if is_new]
            newcomers = [self._line("newcomers", names=self._listed(new))] if new else []
            return self._line("between").join(qualifier + sources + newcomers)
        cause = self._words("cause", one.cause)
        if one.fact is None:
            return cause
        fact = self.changes[one.fact]
        if one.cause in SELF_EXPLAINED:
            return f"{cause} [{self._listed(fact.names)}]"
        return self._line("with_fact", cause=cause, fact=f"{self._text(fact)} [{self._listed(fact.names)}]")

    def _listed(self, names: list[str]) -> str:
        more = [self._words("heading", "more", count=len(names) - NAMES_SHOWN)] if len(names) > NAMES_SHOWN else []
        return self._line("between").join(names[:NAMES_SHOWN] + more)

    def _line(self, key: str, **fields: object) -> str:
        return self._words("line", key, **fields)

    def _words(self, section: str, key: str, **fields: object) -> str:
        return change_words(self.language, section, key, **fields)
