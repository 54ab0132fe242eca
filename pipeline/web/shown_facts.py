"""Facts as a reader is shown them, with their sources and sentences."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from domain.reason_wording import Language
from domain.statements import CONTRAINDICATION, STRENGTHS
from models.curated.curated_relations import ADVERSE_EVENT
from pipeline.review.item_words import doubt_sentence
from pipeline.web.excerpts import excerpt, names_in
from pipeline.web.naming import EntityNaming, ShownTriple
from pipeline.web.served_facts import FACT_KINDS, FactKind, ServedFacts, SourceStatement
from pipeline.web.stored_sentences import source_words
from pipeline.web.translations import known_word, translate

CAUTION_RELATIONS = CONTRAINDICATION, ADVERSE_EVENT


class ShownStatement(BaseModel):
    source: str
    place: str
    word: str = Field(description="The source's own word for the relation.")
    sentence: str
    excerpt: str = Field(description="The part of `sentence` that names both ends.")
    mentions: list[str] = Field(description="Their names, as `sentence` spells them.")


class ShownFact(ShownTriple):
    kind: FactKind
    caution: bool = Field(description="Whether it states a contraindication or an adverse event.")
    doubt: str | None = Field(description="Why a mined fact is implausible, if it is.")
    strength: str | None
    action: str | None = Field(description="What a drug does to its target, in the reader's language.")
    sources: list[str]
    statement_count: int
    statements: list[ShownStatement] = Field(description="The first of them, the most trusted first.")


def shown_facts(naming: EntityNaming, facts: Iterable[int], statements: int = 3) -> list[ShownFact]:
    index, rows = naming.graph.part(ServedFacts), list(facts)
    shown = []
    for fact, said in zip(rows, index.statements(rows, statements), strict=True):
        relation, kind = index.relation_names[index.relations[fact]], FACT_KINDS[index.kinds[fact]]
        shown.append(
            ShownFact(
                head=naming.entity_at(int(index.heads[fact])),
                relation=relation,
                phrase=naming.relation(relation),
                tail=naming.entity_at(int(index.tails[fact])),
                kind=kind,
                caution=relation in CAUTION_RELATIONS and kind != "denied",
                doubt=doubt_sentence(naming.language, *index.doubts.get(fact, ("", "")), naming.relation),
                strength=(*STRENGTHS, None)[index.strengths[fact]],
                action=_actions_in(naming.language, index.distinct(fact, "action")),
                sources=index.distinct(fact, "source"),
                statement_count=int(index.statement_counts[fact]),
                statements=[_shown_statement(naming, fact, one) for one in said],
            )
        )
    return shown


def _actions_in(language: Language, actions: list[str]) -> str | None:
    words = (known_word(language, "action", one) for one in actions)
    return translate(language, "leads.comma").join(words) or None


def _shown_statement(naming: EntityNaming, fact: int, said: SourceStatement) -> ShownStatement:
    place, sentence = source_words(naming, said.source, said.place, said.quote)
    index, names = naming.graph.part(ServedFacts), naming.graph.directory.names
    rows = (index.heads[fact], index.tails[fact]) if sentence else ()
    ends = [names_in(sentence, (one.name for one in names(row))) for row in rows]
    return ShownStatement(
        source=said.source,
        place=place,
        word=said.word,
        sentence=sentence,
        excerpt=excerpt(sentence, *ends),
        mentions=[name for end in ends for name in end],
    )
