"""An item's names and evidence in one language, for the workbook, the walk and the workbench."""

import re
from collections.abc import Callable

from domain.reason_wording import Language, ReasonWording, lesser_phrases
from domain.reasons import QuotedFact, reason_from_json
from domain.statements import CONTRAINDICATION, REVIEW_SOURCE
from pipeline.review.item_words import item_sentence
from pipeline.review.merge_reasons import merge_reason
from pipeline.review.refused_verdict import RefusedVerdict
from pipeline.review.review_items import ReviewItem
from pipeline.review.source_sentences import SourceSentence, SourceSentences
from pipeline.review.subjects import Subjects
from pipeline.truth.verdicts import Side, Subject


class _NamesOnDemand(dict[str, str]):
    def __init__(self, name_of: Callable[[str], str]) -> None:
        self._name_of = name_of

    def __missing__(self, term: str) -> str:
        return self._name_of(term)


class ItemWording:
    """With no `language`, the words are English and each entity has its usual name."""

    def __init__(self, subjects: Subjects, language: Language | None) -> None:
        self._subjects, self._names_language, self.language = subjects, language, language or "en"
        relations = subjects.graph.layer.relations
        english = {name: one.phrase or name.replace("_", " ").lower() for name, one in relations.items()}
        chinese = {name: one.zh or name for name, one in relations.items()}
        self._phrases = chinese if language == "zh" else english
        self._wording = ReasonWording(_NamesOnDemand(self.name), self._phrases, self.language)
        harms = [name for name, one in relations.items() if name == CONTRAINDICATION or one.effect == "raises"]
        self._harm_of_phrase = {english[name]: (name, "") for name in harms}
        self._harm_of_phrase |= {phrase: (CONTRAINDICATION, one) for one, phrase in lesser_phrases("en").items()}
        phrases = "|".join(map(re.escape, self._harm_of_phrase))
        self._caution = re.compile(rf"(.+?) ({phrases}) (.+?)(?: \[([^][]*)\])?")

    def side_name(self, subject: Subject, side: Side) -> str:
        """A merge is about the very names, so those are not translated."""
        is_translated = subject.kind == "fact" and self._names_language and self._subjects.entity_of(side.term) >= 0
        return self.name(side.term) if is_translated else side.name

    def relation_word(self, relation: str) -> str:
        """A word that names the relation in a workbook or a command."""
        return self._phrases.get(relation, relation) if self.language == "zh" else relation

    def relation_of(self, subject: Subject) -> str:
        if subject.kind == "fact":
            return self.relation_word(subject.relation)
        return item_sentence(self.language, "SAME_AS" if subject.kind == "merge" else "split", source=subject.source)

    def refusal(self, refused: RefusedVerdict) -> str:
        subject = refused.subject
        head, tail = (self.side_name(subject, side) for side in (subject.a, subject.b))
        return refused.sentence(self.language, head, self._phrases.get(subject.relation, ""), tail)

    def evidence(self, item: ReviewItem) -> list[str]:
        """For a workbook, which goes to people who may not see patients."""
        cautions = (item_sentence(self.language, "caution", fact=fact) for fact in self.cautions(item))
        return [*item.remarks(self.language, self.relation_word, every_note=False), *self.reasons(item), *cautions]

    def reasons(self, item: ReviewItem) -> list[str]:
        if item.grounds.origin == "aligner":
            return [merge_reason(reason, self.language) for reason in item.grounds.lines]
        if self._names_language and len(item.grounds.reasons):
            return list(map(self.reason, item.grounds.reasons))
        return list(item.grounds.lines)

    def reason(self, record: str) -> str:
        return self._wording.reason(reason_from_json(record))

    def cautions(self, item: ReviewItem) -> list[str]:
        return [self.caution(line) if self._names_language else line for line in item.grounds.cautions]

    def sentences(self, subject: Subject, said: SourceSentences) -> list[str]:
        """A denial and a statement that join the two, if any, and one about each, of the same relation if possible."""
        a, b = (self._subjects.entity_of(side.term) for side in (subject.a, subject.b))
        about_each = (one for row in (a, b) for one in said.about(row, subject.relation, 1))
        return [self._line(one) for one in dict.fromkeys([*said.between(a, b, subject.relation, 1), *about_each])]

    def _line(self, said: SourceSentence) -> str:
        head, tail = (self._subjects.entity_name(row, self._names_language) for row in (said.head, said.tail))
        names = {"head": head, "relation": self.relation_word(said.relation), "tail": tail}
        line = item_sentence(self.language, "statement", **names, source=said.source, place=said.place)
        line = item_sentence(self.language, "denied", statement=line) if said.denied else line
        # An accepted fact's sentence is a reviewer's note, which may speak of a patient.
        is_quoted = said.quote and said.source != REVIEW_SOURCE
        return item_sentence(self.language, "quoted", statement=line, quote=said.quote) if is_quoted else line

    def name(self, term: str) -> str:
        row = self._subjects.entity_of(term)
        return self._subjects.entity_name(row, self._names_language) if row >= 0 else term.partition(":")[2]

    def caution(self, line: str) -> str:
        """A run stores a caution as an English line: two names, the relation's phrase between them, and sources."""
        if not (found := self._caution.fullmatch(line)):
            return line
        heads, tails = self._subjects.terms_with_name(found[1]), self._subjects.terms_with_name(found[3])
        if not (heads and tails):
            return line
        (relation, strength), sources = self._harm_of_phrase[found[2]], (found[4],) if found[4] else ()
        fact = QuotedFact(head=heads[0], relation=relation, tail=tails[0], sources=sources, strength=strength)
        return self._wording.fact(fact)
