"""What a verdict can be about, found from names and terms, and the verdicts that it has."""

from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypedDict

import pandas as pd

from cypher.lookup import FoundEntity, find_triple
from domain.concepts import RESERVED_RELATIONS
from domain.errors import InputError
from domain.reason_wording import Language
from domain.text import fold, has_chinese
from pipeline.derive.decisions import Tally, tally_by
from pipeline.derive.judged_facts import Triple
from pipeline.derive.merged_graph import MergedGraph
from pipeline.derive.placement import name_in
from pipeline.derive.term_lookup import TermLookup
from pipeline.name_lookup import find_exactly
from pipeline.review.refused_verdict import RefusedVerdict
from pipeline.truth.verdicts import Side, Subject, SubjectKind
from pipeline.truth.withheld_ids import WITHHELD_NAME

SAME_AS, SPLIT_FROM = "SAME_AS", "SPLIT_FROM"


class SubjectRow(TypedDict):
    id: str
    head: str
    relation: str
    tail: str


class SubjectAddress(NamedTuple):
    """Two terms and a relation, SAME_AS or SPLIT_FROM. It finds a subject again after later runs and merges."""

    head: str
    relation: str
    tail: str

    @classmethod
    def of(cls, subject: Subject) -> "SubjectAddress":
        relations = {"fact": subject.relation, "merge": SAME_AS, "split": SPLIT_FROM}
        return cls(subject.a.term, relations[subject.kind], subject.b.term)


# A fact's triple; the terms on each side of a merge; or the address of a split, or of a fact between unused terms.
TallyKey = Triple | frozenset[tuple[str, ...]] | SubjectAddress


def describe(subject: Subject) -> SubjectRow:
    relations = {"fact": subject.relation, "merge": SAME_AS, "split": f"means something else in {subject.source}"}
    return SubjectRow(id=subject.id, head=subject.a.name, relation=relations[subject.kind], tail=subject.b.name)


class Subjects:
    def __init__(self, graph: MergedGraph) -> None:
        self.graph = graph
        self._lookup = TermLookup(graph)
        self.first_new_number = graph.truth.verdicts.next_number()  # the entities do not reflect later verdicts
        self._counted = len(graph.truth.verdicts.all())  # how many of the log's verdicts are in the tallies

    def fact(self, head: int, relation: str, tail: int) -> Subject:
        """Whether a fact holds between two entities, each taken as a whole."""
        return self._fact(self._whole(head), relation, self._whole(tail))

    def named_fact(self, head: str, word: str, tail: str) -> Subject:
        """Whether a fact holds between two names. The verdict stays with those names if their entities are split."""
        head_entity, relation, tail_entity = find_triple(
            self.graph.truth.database, self.graph.layer, head, word, tail, find_exactly
        )
        is_reversed = (self.graph.layer.relation_named(word) or ("", False))[1]
        head, tail = (tail, head) if is_reversed else (head, tail)
        return self._fact(self._named(head_entity, head), relation, self._named(tail_entity, tail))

    def pair(self, a: str, b: str) -> Subject:
        """Whether two terms are one thing."""
        return Subject(kind="merge", a=self._single(a), b=self._single(b))

    def at(self, address: SubjectAddress) -> Subject:
        """Either term may be one that is loaded on demand and not yet in use. A split must have been judged."""
        a, relation, b = address
        if relation == SAME_AS:
            return self.pair(a, b)
        if relation == SPLIT_FROM:
            return self.tallies_by_key[self.key_at(address)].subject
        head, tail = (self._whole(row) if (row := self.entity_of(term)) >= 0 else self._unused(term) for term in (a, b))
        return self._fact(head, relation, tail)

    def entity_name(self, row: int, language: Language | None) -> str:
        """Its best name in the language, if it has one. Names from patient records come only where it has no other."""
        spellings = self._lookup.spellings(row)
        names, are_public = spellings["name"].tolist(), spellings["knowledge"].tolist()
        public = (name for name, is_public in zip(names, are_public, strict=True) if is_public)
        in_language = (name for name in public if language and has_chinese(name) == (language == "zh"))
        return str(next(chain(in_language, names), WITHHELD_NAME))

    def terms_of(self, row: int) -> pd.DataFrame:
        """The rows of the entities' `terms` that are not private, best name first."""
        return self._lookup.spellings(row)

    def terms_with_name(self, name: str) -> list[str]:
        return self._lookup.terms_named(name)

    def is_loaded(self, term: str) -> bool:
        return self.entity_of(term) >= 0 or self._lookup.unused_label(term) is not None

    def named_pair(self, first: str, second: str) -> Subject:
        a, b = (self._terms_named(name)[0] for name in (first, second))
        if a == b:
            raise InputError(f"'{first}' and '{second}' are one name already.")
        return self.pair(a, b)

    def pairs_to_part(self, name: str, other: str | None) -> list[Subject]:
        """The pairs to reject, to part a name from one other name of its entity, or from all the others."""
        own = self._terms_named(name)
        candidates = self._terms_named(other) if other else self._whole(self.entity_of(own[0])).terms
        others = [term for term in candidates if term not in own]
        if not others:
            raise InputError(
                f"'{name}' is not merged with another name. If a source means something else by it, give --source."
            )
        return [self.pair(a, b) for a in own for b in others]

    def split(self, name: str, source: str) -> Subject:
        terms = self._terms_named(name)
        own = self._lookup.spellings(self.entity_of(terms[0]))
        own = own[own["term"].isin(terms)]
        shared = set(own["term"][own["source"] == source]) & set(own["term"][own["source"] != source])
        if not shared:
            raise InputError(
                f"The source {source} does not share '{name}' with another. `mellitus why` shows who has it."
            )
        whole = self._single(min(shared))
        return Subject(kind="split", a=whole, b=Side(term=f"{whole.term}@{source}", name=whole.name), source=source)

    def tally(self, subject: Subject) -> Tally | None:
        return self.tallies_by_key.get(self.key(subject))

    def key(self, subject: Subject) -> TallyKey:
        """What the subjects have in common whose verdicts are counted together."""
        return self._key_of_subject.get(subject) or self.key_at(SubjectAddress.of(subject))

    def key_at(self, address: SubjectAddress) -> TallyKey:
        a, relation, b = address
        if relation == SAME_AS:
            return frozenset([(a,), (b,)])
        head, tail = self.entity_of(a), self.entity_of(b)
        if relation == SPLIT_FROM or head == tail:
            return address
        if min(head, tail) < 0:
            return SubjectAddress(self.naming_term(a), relation, self.naming_term(b))
        return self.graph.judged.key(head, relation, tail)

    @cached_property
    def tallies_by_key(self) -> dict[TallyKey, Tally]:
        """All but those that are back for review."""
        judged, sources = self.graph.judged, self.graph.sources
        unplaced = [*judged.unplaced, *sources.verdicts_on("split")]
        others = tally_by(unplaced, lambda verdict: self.key_at(SubjectAddress.of(verdict.subject)))
        return dict(chain(judged.tallies.items(), sources.merge_tallies.items(), others.items()))

    def tallies_on(self, kind: SubjectKind) -> list[Tally]:
        return [tally for tally in self.tallies_by_key.values() if tally.subject.kind == kind]

    def count_new_verdicts(self) -> None:
        """Add what the log has gained to the tallies, without deriving the graph. The entities stay as they are."""
        tallies, verdicts = self.tallies_by_key, self.graph.truth.verdicts.all()[self._counted :]
        self._counted += len(verdicts)
        for verdict in verdicts:
            if verdict.undoes is not None:
                self._take_back(verdict.undoes)
            elif verdict.cause is None or verdict.subject.kind != "fact" or self._is_decided_correction(verdict.cause):
                key = self._key_of_subject[verdict.subject] = self.key(verdict.subject)
                tallies[key] = Tally([*(tallies[key].verdicts if key in tallies else []), verdict])

    def _take_back(self, number: int) -> None:
        for key, tally in list(self.tallies_by_key.items()):
            kept = [verdict for verdict in tally.verdicts if number not in (verdict.number, verdict.cause)]
            if not kept:
                del self.tallies_by_key[key]
            elif len(kept) < len(tally.verdicts):
                self.tallies_by_key[key] = Tally(kept)

    def _is_decided_correction(self, number: int) -> bool:
        return any(vote.number == number for tally in self.tallies_by_key.values() for vote in tally.corrections)

    def entity_of(self, term: str) -> int:
        """-1 for a term that no source has."""
        return self._lookup.entity_of(term)

    def naming_term(self, term: str) -> str:
        """The term whose name the term's entity bears."""
        row = self.entity_of(term)
        return self.graph.entities.naming_terms[row] if row >= 0 else term

    def label(self, term: str) -> str:
        return self._single(term).name

    def prepare(self) -> None:
        """Build the indexes now, so that no reviewer waits for them."""
        self._lookup.build_indexes()
        _ = self._key_of_subject, self.graph.entities.table

    def merge_entities(self, subject: Subject) -> frozenset[int]:
        return frozenset(self.entity_of(terms[0]) for terms in self.graph.sources.merge_ends(subject))

    def has_name(self, side: Side, name: str) -> bool:
        row = self.entity_of(side.term)
        return name == side.name or (row >= 0 and name in self.graph.entities.table["names"][row].as_py())

    def _fact(self, head: Side, relation: str, tail: Side) -> Subject:
        if relation not in self.graph.layer.relations or relation in RESERVED_RELATIONS:
            raise InputError(f"No relation is named {relation}. docs/reference/schema.md lists them.")
        subject = Subject(kind="fact", a=head, relation=relation, b=tail)
        if head.terms == tail.terms:
            raise RefusedVerdict("one_entity", subject)
        return subject

    def _whole(self, row: int) -> Side:
        spellings = self._lookup.spellings(row)
        if spellings.empty:
            raise _private_name()
        terms, name, types = spellings["term"].tolist(), spellings["name"].array[0], self._lookup.types(row)
        own = tuple(sorted(set(terms)))
        return Side(term=terms[0], name=name, types=types, terms=own, other_meanings=self._other_meanings(name, own))

    def _named(self, entity: FoundEntity, typed: str) -> Side:
        """An id stands for the whole entity."""
        whole, spellings = self._whole(self.entity_of(entity.id)), self._spellings(entity, typed)
        if spellings.empty:
            return whole
        term, name = spellings.iloc[0][["term", "name"]]
        others = {*whole.other_meanings, *self._other_meanings(name, whole.terms)}
        named = tuple(sorted(set(spellings["term"])))
        return whole.model_copy(
            update={"term": term, "name": name, "named": named, "other_meanings": tuple(sorted(others))}
        )

    def _single(self, term: str) -> Side:
        spellings = self._lookup.spellings(self.entity_of(term))
        names = (name for one, name in zip(spellings["term"], spellings["name"], strict=True) if one == term)
        if (name := next(names, None)) is None:
            return self._unused(term)
        return Side(term=term, name=name, other_meanings=self._other_meanings(name, (term,)))

    def _unused(self, term: str) -> Side:
        if not (label := self._lookup.unused_label(term)):
            raise _private_name()
        name, kind = label
        return Side(term=term, name=name, types=(kind,), terms=(term,), other_meanings=self._other_meanings(name, ()))

    def _other_meanings(self, name: str, own: tuple[str, ...]) -> tuple[str, ...]:
        names = {name, *map(name_in, own)}
        return tuple(sorted({term for one in names for term in self._lookup.terms_named(one)} - set(own)))

    def _terms_named(self, name: str) -> list[str]:
        """The terms that a name or a term's id stands for."""
        if self.entity_of(name) >= 0:
            return [name]
        spellings = self._spellings(find_exactly(self.graph.truth.database, name), name)
        if spellings.empty:
            raise _private_name()
        return sorted(set(spellings["term"]))

    def _spellings(self, entity: FoundEntity, typed: str) -> pd.DataFrame:
        spellings = self._lookup.spellings(self.entity_of(entity.id))
        exact = spellings[spellings["name"] == typed]
        return exact if len(exact) else spellings[spellings["name"].map(fold) == fold(typed)]

    @cached_property
    def _key_of_subject(self) -> dict[Subject, TallyKey]:
        return {verdict.subject: key for key, tally in self.tallies_by_key.items() for verdict in tally.verdicts}


def _private_name() -> InputError:
    return InputError(
        "That name is free text from one patient's record, and verdicts never hold patient data. "
        "Give the event a code or a standard name in its file."
    )
