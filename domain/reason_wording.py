"""Puts the records of `domain.reasons` into English or Chinese. The sentences are in reason_wording.toml."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

from domain.reasons import Exclusion, QuotedFact, Reason, Remark
from domain.statements import STRENGTHS

Language = Literal["en", "zh"]
ENTITY_FIELDS = frozenset({"entity", "similar", "part", "whole"})


class ReasonWording:
    """`names` has the name of each entity id, and `phrases` the words for each relation, in that language."""

    def __init__(self, names: Mapping[str, str], phrases: Mapping[str, str], language: Language = "en") -> None:
        self.names, self.phrases = names, phrases
        self._templates = _sentences(language)
        self._lesser_phrases = lesser_phrases(language)

    def reason(self, reason: Reason) -> str:
        fields = {key: self.names[value] if key in ENTITY_FIELDS else value for key, value in vars(reason).items()}
        fields["relation"] = self.phrases[reason.relation]
        fields["facts"] = self._templates["between_facts"].join(map(self.fact, reason.facts))
        return self._templates[reason.kind].format_map(fields)

    def remark(self, remark: Remark, relation: str) -> str:
        return self._templates[remark].format(relation=relation)

    def exclusion(self, exclusion: Exclusion, max_known_per_pair: int) -> str:
        return self._templates[exclusion].format(max_known_per_pair=max_known_per_pair)

    def fact(self, fact: QuotedFact) -> str:
        head, tail = self.names[fact.head], self.names[fact.tail]
        phrase = self._lesser_phrases.get(fact.strength) or self.phrases[fact.relation]
        words = self._templates["fact"].format(head=head, relation=phrase, tail=tail)
        return f"{words} [{', '.join(fact.sources)}]" if fact.sources else words


def lesser_phrases(language: Language) -> dict[str, str]:
    """By strength, for the contraindications that do not forbid."""
    return {strength: _sentences(language)[strength] for strength in STRENGTHS[1:]}


@cache
def _sentences(language: Language) -> dict[str, str]:
    sentences = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {key: by_language[language] for key, by_language in sentences.items()}
