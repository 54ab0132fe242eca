"""The workbench's sentences in both languages. The key `search.title` is `title` in words/search.toml."""

import tomllib
from functools import cache
from pathlib import Path

from markupsafe import Markup, escape

from domain.reason_wording import Language

LANGUAGES: tuple[Language, ...] = ("en", "zh")
WORDS = Path(__file__).with_name("words")


@cache
def all_sentences() -> dict[str, dict[str, str]]:
    """For each key: `en` and `zh`, and `en_one` if English has another form where `count` is 1."""
    return {
        f"{path.stem}.{key}": forms
        for path in sorted(WORDS.glob("*.toml"))
        for key, forms in tomllib.loads(path.read_text("utf-8")).items()
    }


def translate(language: Language, key: str, /, **values: object) -> str:
    """Plain text, unless a value is markup, such as a link. Then the rest is escaped, and the result is markup."""
    forms = all_sentences()[key]
    sentence = forms.get(f"{language}_one", forms[language]) if values.get("count") == 1 else forms[language]
    if any(isinstance(value, Markup) for value in values.values()):
        return escape(sentence).format(**values)
    return sentence.format(**values)


def known_word(language: Language, group: str, word: str) -> str:
    """A word of the data in the reader's language, if words/GROUP.toml has it, and otherwise as it is."""
    return all_sentences().get(f"{group}.{word.replace(' ', '_')}", {}).get(language, word)
