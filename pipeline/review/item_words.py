"""The words of item_words.toml, and a verdict as a line."""

import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path

from domain.reason_wording import Language
from pipeline.truth.verdicts import Verdict


@cache
def item_words(section: str, language: Language) -> dict[str, str]:
    stored = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {key: by_language[language] for key, by_language in stored[section].items()}


def item_sentence(language: Language, key: str, /, **fields: str) -> str:
    return item_words("sentences", language)[key].format_map(fields)


def vote_line(
    vote: Verdict, language: Language = "en", relation_word: Callable[[str], str] = str, every_note: bool = True
) -> str:
    if vote.right_relation:
        decision = item_sentence(language, "corrected", relation=relation_word(vote.right_relation))
    else:
        decision = item_words("decisions", language)[vote.decision]
    line = item_sentence(language, "vote", who=vote.who, decision=decision)
    is_noted = vote.note and (every_note or vote.note_is_shared)
    return item_sentence(language, "noted", vote=line, note=vote.note) if is_noted else line


def doubt_sentence(language: Language, doubt: str, against: str, relation_word: Callable[[str], str]) -> str | None:
    """`against` is the relation of the curated fact that contradicts the mined one."""
    return item_words("doubts", language)[doubt].format(relation=against and relation_word(against)) if doubt else None
