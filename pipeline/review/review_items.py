"""What there is to review: predictions, possible merges, sources' facts, and verdicts that are not yet decided."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product, takewhile
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from cypher.run_nodes import live_run
from domain.reason_wording import Language
from domain.statements import TRIPLE
from pipeline.derive.decisions import Tally
from pipeline.derive.doubted_facts import doubts_of
from pipeline.derive.judged_facts import Triple
from pipeline.derive.open_predictions import follow, still_open
from pipeline.review.item_words import doubt_sentence, item_sentence, vote_line
from pipeline.review.subjects import SAME_AS, SubjectAddress, SubjectRow, Subjects, TallyKey, describe
from pipeline.truth.verdicts import ID_LETTERS, Subject, subject_id

ItemStatus = Literal["open", "waiting", "disputed", "back for review"]
MOST_DOUBTED = 500  # in the workbench's queue. A large mined source has many times as many


class ItemRow(SubjectRow):
    score: float | None
    evidence: list[str]
    status: ItemStatus


class ItemGrounds(NamedTuple):
    """Who puts an item forward, and why."""

    origin: Literal["model", "aligner", "source", "reviewer"] = "reviewer"
    score: float | None = None
    lines: Sequence[str] = ()  # in English: the model's or the aligner's reasons, or the sources' statements
    reasons: Sequence[str] = ()  # the model's, as records in JSON
    cautions: Sequence[str] = ()
    doubt: str = ""  # the strongest `Doubt` about this mined fact
    doubted_by: str = ""  # the relation of a curated fact that contradicts this mined one


@dataclass
class ReviewItem:
    subjects: Subjects
    address: SubjectAddress
    grounds: ItemGrounds
    status: ItemStatus = "open"
    tally: Tally | None = None  # the verdicts that gave it its status

    @cached_property
    def subject(self) -> Subject:
        if self.tally and self.status != "back for review":
            return self.tally.subject
        return self.subjects.at(self.address)

    def remarks(
        self, language: Language = "en", relation_word: Callable[[str], str] = str, every_note: bool = True
    ) -> list[str]:
        """A second reviewer does not see the first one's verdict, so that their agreement means something."""
        lines = []
        if self.tally and self.status == "back for review":
            lines.append(item_sentence(language, "returned", a=self.tally.subject.a.name, b=self.tally.subject.b.name))
        if self.tally and self.status != "waiting":
            lines += [vote_line(vote, language, relation_word, every_note) for vote in self.tally.votes]
        return [*lines, doubt] if (doubt := self.doubt(language, relation_word)) else lines

    def doubt(self, language: Language, relation_word: Callable[[str], str]) -> str | None:
        return doubt_sentence(language, self.grounds.doubt, self.grounds.doubted_by, relation_word)

    def row(self) -> ItemRow:
        evidence = [*self.remarks(), *self.grounds.lines]
        return ItemRow(**describe(self.subject), score=self.grounds.score, status=self.status, evidence=evidence)


@dataclass(frozen=True)
class ItemFilter:
    relation: str | None = None
    about: int | None = None  # an entity's row
    novel: bool = False

    def apply(self, triples: pd.DataFrame) -> pd.DataFrame:
        if self.relation:
            triples = triples[triples["relation"] == self.relation]
        if self.about is not None:
            triples = triples[(triples["head"] == self.about) | (triples["tail"] == self.about)]
        return triples[triples["novel"]] if self.novel else triples

    def allows(self, triple: Triple) -> bool:
        return self.relation in (None, triple[1]) and self.about in (None, triple[0], triple[2]) and not self.novel


class ReviewItems:
    def __init__(self, subjects: Subjects) -> None:
        self.subjects, self.graph = subjects, subjects.graph

    def predictions(self, wanted: ItemFilter) -> Iterator[ReviewItem]:
        """What reviewers have begun to judge, and then the live predictions between entities, best first."""
        begun = {triple: item for triple, item in self._undecided_facts.items() if wanted.allows(triple)}
        yield from begun.values()
        for triple in _triples(wanted.apply(self._predictions)):
            if (key := self.graph.judged.key(*triple)) not in begun:
                yield ReviewItem(self.subjects, self._address(triple), self._predicted[key])

    def facts(self, wanted: ItemFilter, only_doubted: bool = False) -> Iterator[ReviewItem]:
        """The sources' own facts that have not been decided, each with its statements. The most doubted come first."""
        facts, doubted = self.graph.facts, self._doubted
        triples = wanted.apply(facts.triples.assign(novel=False))
        worst = triples.loc[pd.Index(np.fromiter(doubted, np.int64)).intersection(triples.index, sort=False)]
        triples = worst.iloc[:MOST_DOUBTED] if only_doubted else pd.concat([worst, triples.drop(worst.index)])
        provenance = None if only_doubted else facts.provenance()
        for row, head, relation, tail in triples[triples["head"] != triples["tail"]][TRIPLE].itertuples():
            tally = self.graph.judged.tallies.get(self.graph.judged.key(head, relation, tail))
            if not tally or tally.result is None:
                lines = () if provenance is None else provenance[row].as_py()
                grounds = doubted.get(row, ItemGrounds("source"))._replace(lines=lines)
                yield ReviewItem(self.subjects, self._address((head, relation, tail)), grounds)

    def merges(self, about: int | None = None) -> Iterator[ReviewItem]:
        """What reviewers have begun to judge, and then the merges and IS_A facts that the last `align` proposed."""
        sources = self.graph.sources
        rejected = (ends for ends, tally in sources.merge_tallies.items() if tally.result is False)
        listed = {self._ends(*(terms[0] for terms in ends)) for ends in rejected}
        for item in self._undecided_merges():
            entities = self.subjects.merge_entities(item.subject)
            if -1 not in entities and about in (None, *entities):
                listed.add(entities)
                yield item
        for address, grounds in self._proposed.items():
            ends = self._ends(address.head, address.tail)
            if len(ends) == 2 and ends not in listed and about in (None, *ends):
                listed.add(ends)
                tally = self.subjects.tallies_by_key.get(self.subjects.key_at(address))
                if address.relation == SAME_AS or not tally or tally.result is None or tally.is_disputed:
                    yield self.item(address, grounds, tally)

    def item(self, address: SubjectAddress, grounds: ItemGrounds, tally: Tally | None) -> ReviewItem:
        if tally and _is_undecided(tally):
            return ReviewItem(self.subjects, address, grounds, "disputed" if tally.is_disputed else "waiting", tally)
        return ReviewItem(self.subjects, address, grounds)

    @cached_property
    def grounds(self) -> dict[TallyKey, ItemGrounds]:
        """Of all that was predicted, proposed or doubted, also of what has been decided since."""
        worst = list(self._doubted)[:MOST_DOUBTED]
        found: dict[TallyKey, ItemGrounds] = {}
        for row, triple in zip(worst, _triples(self.graph.facts.triples.loc[worst]), strict=True):
            found[self.graph.judged.key(*triple)] = self._doubted[row]
        found.update(self._predicted.items())
        for address, grounds in reversed(self._proposed.items()):
            found[self.subjects.key_at(address)] = grounds
        return found

    def _address(self, triple: Triple) -> SubjectAddress:
        terms = self.graph.entities.naming_terms
        return SubjectAddress(terms[triple[0]], triple[1], terms[triple[2]])

    def _ends(self, *terms: str) -> frozenset[int | str]:
        """The entities of some terms. A term that is not in the graph stands for itself."""
        return frozenset(row if (row := self.subjects.entity_of(term)) >= 0 else term for term in terms)

    def disputed(self, wanted: ItemFilter) -> Iterator[ReviewItem]:
        facts = (item for triple, item in self._undecided_facts.items() if wanted.allows(triple))
        merges = (
            ()
            if wanted.relation
            else takewhile(lambda item: item.grounds.origin != "aligner", self.merges(wanted.about))
        )
        return (item for item in chain(facts, merges) if item.status == "disputed")

    @cached_property
    def returned_ids(self) -> set[str]:
        """The ids of the items that are back for review."""
        items = chain(self._undecided_facts.values(), self._undecided_merges())
        return {item.subject.id for item in items if item.status == "back for review"}

    def by_ids(self, ids: Iterable[str]) -> dict[str, Subject]:
        """The subjects that some ids stand for: of an item, of a verdict, or of a source's fact."""
        wanted = set(ids)
        found: dict[str, Subject] = {}
        undecided = (item.subject for item in chain(self._undecided_facts.values(), self._undecided_merges()))
        judged = (
            verdict.subject for tally in self.subjects.tallies_by_key.values() for verdict in reversed(tally.verdicts)
        )
        for subject in chain(undecided, judged):
            if subject.id in wanted:
                found.setdefault(subject.id, subject)

        if queued_ids := wanted - found.keys():
            found |= self._proposals_by_ids(queued_ids)
        # The sources' facts cost the most to look through, so they come last.
        for triples in self._judged_triples, lambda: self._predictions, lambda: self.graph.facts.triples:
            if fact_ids := {one for one in wanted - found.keys() if one.startswith(ID_LETTERS["fact"])}:
                found |= self._facts_by_ids(triples(), fact_ids)
        return found

    def _proposals_by_ids(self, ids: set[str]) -> dict[str, Subject]:
        def id_at(a: str, relation: str, b: str) -> str:
            if relation == SAME_AS:
                return subject_id("merge", a, "", b)
            return subject_id("fact", self.subjects.naming_term(a), relation, self.subjects.naming_term(b))

        return {one: self.subjects.at(address) for address in self._proposed if (one := id_at(*address)) in ids}

    def _facts_by_ids(self, triples: pd.DataFrame, ids: set[str]) -> dict[str, Subject]:
        terms, found = self.graph.entities.naming_terms, {}
        for head, relation, tail in _triples(triples):
            if (one := subject_id("fact", terms[head], relation, terms[tail])) in ids:
                found[one] = self.subjects.fact(head, relation, tail)
                if len(found) == len(ids):
                    break
        return found

    def _judged_triples(self) -> pd.DataFrame:
        """A fact that was judged by name is still known by the id that it had in a list."""
        triples = [one for triple in self.graph.judged.tallies for one in (triple, triple[::-1])]
        return pd.DataFrame(triples, columns=TRIPLE)

    @cached_property
    def _run_predictions(self) -> pd.DataFrame:
        """The live run's, over today's entities, also those that are facts or ruled out by now."""
        live = live_run(self.graph.truth.database)
        run = self.graph.truth.run(live.id if live else "")
        return follow(self.graph, run.members.read(), run.predictions.read())

    @cached_property
    def _predictions(self) -> pd.DataFrame:
        return still_open(self.graph, self._run_predictions)

    @cached_property
    def _predicted(self) -> dict[Triple, ItemGrounds]:
        table = self._run_predictions.sort_values("score", ascending=False, kind="stable")[::-1]  # The best is kept.
        columns = (table[column].tolist() for column in ("score", "evidence", "reasons", "cautions"))
        rows = zip(_triples(table), *columns, strict=True)
        return {self.graph.judged.key(*triple): ItemGrounds("model", *values) for triple, *values in rows}

    @cached_property
    def _proposed(self) -> dict[SubjectAddress, ItemGrounds]:
        """The aligner's queue, best first. A queue of format 1 has no priorities."""
        queue = self.graph.truth.alignment.queue.read()
        queue = queue.sort_values(["priority", "score"], ascending=False, kind="stable")
        rows = zip(*(queue[column].tolist() for column in ("a", "relation", "b", "score", "reasons")), strict=True)
        return {
            SubjectAddress(a, relation or SAME_AS, b): ItemGrounds("aligner", score, reasons)
            for a, relation, b, score, reasons in rows
            if self.subjects.is_loaded(a) and self.subjects.is_loaded(b)
        }

    @cached_property
    def _doubted(self) -> dict[int, ItemGrounds]:
        """By the fact's row, worst first."""
        doubts = doubts_of(self.graph)
        worst = doubts.causes
        rows = zip(worst.index.tolist(), worst, doubts.against.reindex(worst.index, fill_value=""), strict=True)
        return {row: ItemGrounds("source", doubt=cause, doubted_by=against) for row, cause, against in rows}

    @cached_property
    def _undecided_facts(self) -> dict[Triple, ReviewItem]:
        judged, items = self.graph.judged, {}
        for triples, tally in judged.returned.items():
            for triple in judged.still_open(triples, tally):
                items[triple] = self._returned(self._address(triple), tally)
        for triple, tally in judged.tallies.items():
            if _is_undecided(tally):
                grounds = self._predicted.get(triple, ItemGrounds())
                items[triple] = self.item(self._address(triple), grounds, tally)
        return items

    def _undecided_merges(self) -> Iterator[ReviewItem]:
        sources = self.graph.sources
        for tally in sources.merge_tallies.values():
            pairs = list(product(*sources.merge_ends(tally.subject)))
            if tally.result and len(pairs) > 1:
                for a, b in pairs:
                    is_judged = frozenset([(a,), (b,)]) in sources.merge_tallies
                    if not is_judged and a != b and min(map(self.subjects.entity_of, (a, b))) >= 0:
                        yield self._returned(SubjectAddress(a, SAME_AS, b), tally)
            elif _is_undecided(tally):
                yield self.item(SubjectAddress.of(tally.subject), ItemGrounds(), tally)
        for tally in filter(_is_undecided, sources.split_tallies):
            yield self.item(SubjectAddress.of(tally.subject), ItemGrounds(), tally)

    def _returned(self, address: SubjectAddress, tally: Tally) -> ReviewItem:
        return ReviewItem(self.subjects, address, ItemGrounds(), "back for review", tally)


def _triples(table: pd.DataFrame) -> Iterator[Triple]:
    return zip(table["head"].tolist(), table["relation"].tolist(), table["tail"].tolist(), strict=True)


def _is_undecided(tally: Tally) -> bool:
    return tally.is_disputed or (tally.result is None and bool(tally.holding(True) or tally.holding(False)))
