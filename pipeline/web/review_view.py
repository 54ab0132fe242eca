"""The review desk as one account sees it, in its language."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from domain.concepts import RESERVED_RELATIONS, UNKNOWN_TYPE
from domain.statements import IS_A
from pipeline.accounts import Account
from pipeline.derive.decisions import Tally
from pipeline.review.answers import Answer
from pipeline.review.item_wording import ItemWording
from pipeline.review.recording import LogRewritten
from pipeline.review.refused_verdict import RefusedVerdict
from pipeline.review.review_desk import QueueEntry, QueueFilter, ReviewDesk
from pipeline.review.source_sentences import SourceSentence, SourceSentences
from pipeline.review.subjects import SAME_AS, SPLIT_FROM, SubjectAddress
from pipeline.review.verdict_rows import vote_status
from pipeline.truth.stored_source import BRIDGE_SOURCE, GLOSSARY_SOURCE
from pipeline.truth.verdicts import Side, Subject, Verdict, reviewer_key
from pipeline.web.naming import EntityNaming
from pipeline.web.page_error import PageError
from pipeline.web.review_models import (
    ItemDetails,
    ItemPlace,
    ItemSide,
    ItemStanding,
    ItemStatement,
    ItemSummary,
    NewVerdict,
    ShownVerdict,
    SideDetails,
    SourceName,
)
from pipeline.web.served_graph import ServedGraph
from pipeline.web.stored_sentences import source_words, withheld_if_recorded
from pipeline.web.translations import LANGUAGES, translate

STATEMENTS_SHOWN, FACTS_SHOWN, NAMES_SHOWN = 4, 5, 8


class PreparedReview:
    """A part of the served graph."""

    def __init__(self, graph: ServedGraph) -> None:
        self.desk, self.sentences = ReviewDesk(graph.merged), SourceSentences(graph.merged)
        self.wordings = {language: ItemWording(self.desk.subjects, language) for language in LANGUAGES}
        layer, stored = graph.layer, graph.merged.sources.stored_statements
        self.hierarchy = stored.loc[(stored["relation"] == IS_A) & ~stored["negated"], ["head", "tail"]]
        # The relations that are for particular types come first.
        relations = sorted(layer.relations.items(), key=lambda item: UNKNOWN_TYPE in (*item[1].domain, *item[1].range))
        self.relation_ends = {
            name: (set(layer.types_under(relation.domain)), set(layer.types_under(relation.range)))
            for name, relation in relations
            if name not in RESERVED_RELATIONS
        }


class ReviewView:
    def __init__(self, naming: EntityNaming, account: Account) -> None:
        self._naming, self._who = naming, account.name
        self._is_current = False

    @cached_property
    def _prepared(self) -> PreparedReview:
        return self._naming.graph.part(PreparedReview)

    @contextmanager
    def desk(self) -> Iterator[ReviewDesk]:
        """Only the first use in a request asks Neo4j for new verdicts."""
        try:
            with self._prepared.desk.opened(catching_up=not self._is_current) as desk:
                self._is_current = True
                yield desk
        except LogRewritten:
            raise PageError(503, "review.rewritten") from None
        except RefusedVerdict as refused:
            reason = self._prepared.wordings[self._naming.language].refusal(refused)
            raise PageError(400, "review.refused", reason=reason) from None

    def wanted(self, about: int | None = None, relation: str | None = None) -> QueueFilter:
        return QueueFilter(self._who, self._naming.sees_records, about, relation)

    def entry(self, place: ItemPlace) -> QueueEntry:
        is_relation = place.relation in self._prepared.relation_ends or place.relation in (SAME_AS, SPLIT_FROM)
        with self.desk() as desk:
            entry = desk.entry(SubjectAddress(place.head, place.relation, place.tail)) if is_relation else None
        if not entry or place.head == place.tail or not self.wanted().allows(entry):
            raise PageError(404, "review.no_such_item")
        return entry

    def judge(self, given: NewVerdict, quorum: int) -> QueueEntry:
        entry, is_correction = self.entry(given), given.verdict == "wrong_relation"
        is_relation = self._naming.graph.layer.relation_named(given.right_relation)
        if is_correction and (given.right_relation == given.relation or not is_relation):
            raise PageError(422, "review.choose_relation")
        with self.desk() as desk:
            if given.settle and not self._standing(entry.item.address, desk.tally(entry)).can_be_settled:
                raise PageError(409, "review.nothing_to_settle")
            answer = Answer(
                desk.subject(entry),
                given.verdict,
                self._who,
                given.note,
                given.right_relation if is_correction else "",
                given.strength,
                given.settle,
                note_is_shared=not self._naming.sees_records,
            )
            desk.judge(answer, quorum)
        return entry

    def undo(self, number: int, quorum: int) -> QueueEntry:
        with self.desk() as desk:
            if not (verdict := self.own_verdict(number)):
                raise PageError(404, "review.not_your_verdict")
            entry = desk.entry_of(verdict.subject)
            desk.undo(verdict, quorum)
        return entry

    def own_verdict(self, number: int) -> Verdict | None:
        with self.desk() as desk:
            verdict = desk.verdict(number)
            is_own = verdict and verdict.reviewer == reviewer_key(self._who) and verdict.decision != "undone"
            return verdict if verdict and is_own and self.wanted().allows(desk.entry_of(verdict.subject)) else None

    def standing(self, head: str, relation: str, tail: str) -> ItemStanding:
        """Of any triple of entities, for the pages of leads and entities."""
        address = SubjectAddress(head, relation, tail)
        with self.desk() as desk:
            return self._standing(address, desk.subjects.tallies_by_key.get(desk.subjects.key_at(address)))

    def summary(self, entry: QueueEntry) -> ItemSummary:
        with self.desk() as desk:
            item, subject, tally = desk.item(entry), desk.subject(entry), desk.tally(entry)
        relation = item.address.relation
        is_fact = subject.kind == "fact"
        return ItemSummary(
            **dict(self._standing(item.address, tally)),
            id=subject.id,
            queue=entry.queue,
            status=item.status,
            sides=(self._side(subject, subject.a), self._side(subject, subject.b)),
            phrase=self._naming.relation(relation)
            if is_fact
            else translate(self._naming.language, f"review.{relation}", source=subject.source),
            score=item.grounds.score,
        )

    def details(self, entry: QueueEntry) -> ItemDetails:
        summary, wording = self.summary(entry), self._prepared.wordings[self._naming.language]
        item, (a, b) = entry.item, entry.entities
        joining = self._prepared.sentences.between(a, b, item.address.relation, STATEMENTS_SHOWN) if a != b else []
        return ItemDetails(
            **dict(summary),
            origin=item.grounds.origin,
            reasons=[withheld_if_recorded(self._naming, reason) for reason in wording.reasons(item)],
            doubt=item.doubt(self._naming.language, self._naming.relation),
            cautions=wording.cautions(item),
            statements=self._statements(joining),
            details=(self._details(summary.head, a, b, summary), self._details(summary.tail, b, a, summary)),
        )

    def other_relations(self, standing: ItemStanding) -> list[str]:
        """Those that can join the two entities, either way round."""
        head, tail = (
            set(one.types if (one := self._naming.entity(term)) else ()) for term in (standing.head, standing.tail)
        )
        return [
            name
            for name, (domain, range_) in self._prepared.relation_ends.items()
            if name != standing.relation and ((head & domain and tail & range_) or (tail & domain and head & range_))
        ]

    def _standing(self, address: SubjectAddress, tally: Tally | None) -> ItemStanding:
        if not tally:
            return ItemStanding(**address._asdict(), result=None, disputed=False, own=None, verdicts=[])
        own = tally.vote_of(reviewer_key(self._who))
        is_open = tally.result is None and not tally.is_disputed
        return ItemStanding(
            **address._asdict(),
            result=tally.result,
            disputed=tally.is_disputed,
            own=self._shown_verdict(own, tally) if own else None,
            verdicts=[self._shown_verdict(vote, tally) for vote in tally.votes if vote is own or not is_open],
        )

    def _side(self, subject: Subject, side: Side) -> ItemSide:
        entity = self._naming.entity(side.term)
        return ItemSide(name=entity.name if entity and subject.kind == "fact" else side.name, entity=entity)

    def _details(self, term: str, row: int, other: int, summary: ItemSummary) -> SideDetails:
        sources: dict[str, list[str]] = {}
        if row >= 0 and self._naming.visible[row]:
            given = [(one.name, one.source, one.type) for one in self._naming.graph.directory.names(row)]
            broader, type_name = [], self._naming.entity_at(row).type_name
        else:
            unused, hierarchy = self._naming.graph.merged.sources.unused_terms, self._prepared.hierarchy
            given = list(unused.loc[unused["term"] == term, ["name", "source", "type"]].itertuples(index=False))
            parents = hierarchy["tail"][hierarchy["head"] == term].unique()
            subjects = self._prepared.desk.subjects
            broader = [subjects.label(parent) for parent in parents if subjects.is_loaded(parent)]
            type_name = self._naming.type(given[0][2]) if given else ""
        for name, source, _ in given:
            if source not in sources.setdefault(name, []):
                sources[name].append(source)
        relation = IS_A if summary.queue == "merges" else summary.relation
        facts = self._prepared.sentences.about(row, relation, FACTS_SHOWN + 1, self._naming.visible)
        return SideDetails(
            type_name=type_name,
            names=[SourceName(name=name, sources=own) for name, own in list(sources.items())[:NAMES_SHOWN]],
            broader=broader,
            facts=self._statements([one for one in facts if other not in (one.head, one.tail)][:FACTS_SHOWN]),
        )

    def _statements(self, sentences: list[SourceSentence]) -> list[ItemStatement]:
        """A bridge starts at a name or a code from patient records."""
        return [self._statement(one) for one in sentences if one.source != BRIDGE_SOURCE or self._naming.sees_records]

    def _statement(self, said: SourceSentence) -> ItemStatement:
        ends = {"head": self._naming.entity_at(said.head), "tail": self._naming.entity_at(said.tail)}
        is_derived = said.source in (GLOSSARY_SOURCE, BRIDGE_SOURCE)
        kind = "denied" if said.denied else "derived" if is_derived else "mined" if said.mined else "curated"
        place, quote = source_words(self._naming, said.source, said.place, said.quote)
        return ItemStatement.model_validate(said._asdict() | ends | {"kind": kind, "place": place, "quote": quote})

    def _shown_verdict(self, vote: Verdict, tally: Tally) -> ShownVerdict:
        is_withheld = vote.note and not (vote.note_is_shared or self._naming.sees_records)
        return ShownVerdict(
            number=vote.number,
            who=vote.who,
            when=vote.when,
            verdict=vote.decision,
            right_relation=vote.right_relation or None,
            note=None if is_withheld else vote.note,
            status=vote_status(vote, tally),
        )
