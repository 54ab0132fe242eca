"""Names that define their own synonyms, as `中文(English，ABBR)` does, told from brackets that narrow the meaning."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from domain.text import CHINESE_CHARACTERS, has_chinese
from etl.alignment.glossary import Entry, entries_by_abbreviation, entry_for
from etl.alignment.normal_forms import CONNECTIVES, GRADES, normal_form
from etl.alignment.spelling import plain_text
from etl.alignment.vetoes import QualifierProfile, is_abbreviation, one_sided_difference, read_qualifiers
from etl.alignment.word_lists import WordLists

WORDS = WordLists("brackets")
BRACKETED = re.compile(rf"([^()]{{2,}}?) ?\(([^()]+)\) ?([{CHINESE_CHARACTERS}]*)")
SEPARATOR = re.compile(r"(?<!\d)[,;] ?|[,;] ?(?!\d)")
ALIAS = re.compile(rf"(?:以下)?{WORDS.pattern('alias_words')}为?:? ?(.+)")
TRADE_NAME = re.compile(WORDS.pattern("trade_name_words"))
# Beside the listed ones: stages, grades, scales, strengths and signs, such as IIIa, G3, NYHA II, U-100 and 5 mg.
QUALIFYING_ABBREVIATION = re.compile(
    WORDS.pattern("qualifying_abbreviations")
    + r"|[IVX]+[a-c]?|[A-Z]|[AGNT]\d[a-c]?|DR\d|NYHA.*|U-?\d+|.*[+−<>≤≥=%/-]|\d[\d.]* ?\w?[gLlU]|.*/.*"
)
QUALIFYING_STARTS = "|".join(
    [*CONNECTIVES, *(grade for grade in GRADES if grade != "type"), WORDS.pattern("example_words")]
)
QUALIFYING_WORDS = re.compile(
    rf"(?:{QUALIFYING_STARTS})\b.*|type \w+|\w+{WORDS.pattern('adjective_endings')}|{WORDS.pattern('qualifying_words')}"
)
NARROWING = set(WORDS.words("narrowing_kinds"))
MISSPELLING_RATIO = 80  # rapidfuzz ratio from which two English names are taken for one
REWORDING_RATIO = 70  # and two Chinese ones, when their English name is the same
SHORTEST_SPECIFIC_NAME = 4  # shorter Chinese names are mostly kinds, and their bracket a member: 转氨酶(ALT)
LETTERS_PER_INITIAL = 4  # in a word that is abbreviated by itself: hydroxychloroquine (HCQ)


@dataclass(frozen=True)
class BracketDefinition:
    base: str  # the name without its bracket
    names: tuple[str, ...] = ()
    abbreviations: tuple[str, ...] = ()
    sure: bool = True  # or else the bracket may as well name a kind or an example of the base

    @property
    def parts(self) -> tuple[str, ...]:
        return self.names + self.abbreviations


def find_definitions(names: Iterable[str], family: str) -> dict[str, BracketDefinition]:
    """The names whose bracket seems only to repeat them in other words."""
    found = {name: definition for name in names if (definition := define(name, family))}
    by_base: dict[str, list[str]] = {}
    for name, definition in found.items():
        if has_chinese(definition.base) and not entry_for(definition.base, family):
            by_base.setdefault(normal_form(definition.base, family), []).append(name)
    for namesakes in by_base.values():
        agreed = not _disagree([found[name] for name in namesakes], family)
        proven = {part for name in namesakes if found[name].sure for part in found[name].parts}
        found |= {
            name: replace(found[name], sure=agreed and proven.issuperset(found[name].parts)) for name in namesakes
        }
    return found


def _disagree(definitions: list[BracketDefinition], family: str) -> bool:
    """Unlike brackets after one name narrow it: 胰岛自身抗体(ICA), 胰岛自身抗体(IAA)."""
    english = {normal_form(name, family) for one in definitions for name in one.names if not has_chinese(name)}
    short = {frozenset(_letters(name) for name in one.abbreviations) for one in definitions if one.abbreviations}
    return any(fuzz.ratio(*two) < MISSPELLING_RATIO for two in combinations(english, 2)) or any(
        one.isdisjoint(other) for one, other in combinations(short, 2)
    )


def define(name: str, family: str) -> BracketDefinition | None:
    if not any(map(name.__contains__, "(（【")) or not (bracketed := BRACKETED.fullmatch(plain_text(name))):
        return None
    base, inside, suffix = bracketed.groups()
    parts = [part for part in SEPARATOR.split(inside.strip()) if part and not TRADE_NAME.match(part)]
    if not has_chinese(base + suffix):
        return _define_in_english(base, parts, family)
    aliases = [alias[1] for part in parts if (alias := ALIAS.fullmatch(part))]
    others = [part for part in parts if not ALIAS.fullmatch(part)]
    if not all(_may_repeat(base, part, family) for part in others):
        return None
    sure = entry_for(base, family) is not None or _is_translated(base, others, family)
    if suffix:
        # In 二肽基肽酶-4(DPP-4)抑制剂 the bracket names the enzyme, and not the drug.
        entry = entry_for(base + suffix, family)
        return (
            BracketDefinition(base + suffix) if sure or (entry and _lists(entry, others[-1] + suffix, family)) else None
        )
    abbreviations = tuple(filter(is_abbreviation, aliases + others))
    return BracketDefinition(
        base, tuple(text for text in aliases + others if text not in abbreviations), abbreviations, sure
    )


def _define_in_english(base: str, parts: list[str], family: str) -> BracketDefinition | None:
    if len(parts) != 1 or is_abbreviation(base) == is_abbreviation(parts[0]):
        return None
    short, full = (base, parts[0]) if is_abbreviation(base) else (parts[0], base)
    entry = entry_for(full, family)
    if entry and _lists(entry, short, family):
        return BracketDefinition(full, abbreviations=(short,))
    if _abbreviates(short, full) and _agrees(full, short, family):
        return BracketDefinition(full, abbreviations=(short,), sure=" " in full or not _entries_named([short], family))
    return None


def _may_repeat(base: str, part: str, family: str) -> bool:
    """Whether Latin text in a bracket can be the Chinese name again. Where the glossary knows the name, it decides."""
    entry = entry_for(base, family)
    if entry and _lists(entry, part, family):
        return True
    if has_chinese(part) or not any(map(str.isalpha, part)) or not _agrees(base, part, family):
        return False
    english = [name for name in entry.names if not has_chinese(name)] if entry else []
    if is_abbreviation(part):
        return not english or any(_abbreviates(part, name) for name in english)
    form = normal_form(part, family)
    if english:
        alike = any(fuzz.ratio(form, normal_form(name, family)) >= MISSPELLING_RATIO for name in english)
        return alike and not entry_for(part, family)
    return not QUALIFYING_WORDS.fullmatch(form) and not one_sided_difference(base, part, family)


def _is_translated(base: str, parts: list[str], family: str) -> bool:
    """Whether something shows that the bracket says no more and no less than a name that the glossary lacks."""
    short = [part for part in parts if is_abbreviation(part)]
    english = [part for part in parts if part not in short]
    if len(english) > 1 or len(short) > 1:
        return False
    if entries := _entries_named(english, family):
        return _rewords(base, [name for entry in entries for name in entry.names])
    # Chinese takes about two characters for a word, so a shorter name lacks one: 肝癌(HCC), 自身抗体(ICA).
    most_words = (len(base) + 1) // 2
    if english and sum(len(word) > 3 for word in english[0].split()) > most_words:
        return False
    if english and short and _abbreviates(short[0], english[0]):
        return True
    if short and (sum(map(str.isupper, short[0])) > most_words or _entries_named(short, family)):
        return False
    return not parts or len(base) >= SHORTEST_SPECIFIC_NAME


def _rewords(base: str, known: list[str]) -> bool:
    """Whether a name is like a known one, but not by only adding or dropping characters, as 老年2型糖尿病 does."""
    alike = [name for name in known if fuzz.ratio(base, name) >= REWORDING_RATIO]
    return bool(alike) and all(Indel.distance(base, name) > abs(len(base) - len(name)) for name in alike)


def _entries_named(texts: list[str], family: str) -> list[Entry]:
    named = [entry for text in texts if (entry := entry_for(text, family))]
    return named + [e for text in texts for e in entries_by_abbreviation(family).get(normal_form(text, family), ())]


def _lists(entry: Entry, text: str, family: str) -> bool:
    return entry in _entries_named([text], family)


def _agrees(base: str, part: str, family: str) -> bool:
    """Whether the bracket adds no number or qualifier and contradicts nothing."""
    if is_abbreviation(part) and QUALIFYING_ABBREVIATION.fullmatch(part):
        return False
    ours, theirs = (dict(read_qualifiers(text, family).qualifiers) for text in (base, part))
    if set(ours.get("number", ())) != set(theirs.get("number", ())) or NARROWING & (theirs.keys() - ours.keys()):
        return False
    return not QualifierProfile.of([base], family).contradiction(QualifierProfile.of([part], family))


def _abbreviates(short: str, full: str) -> bool:
    """Whether the letters of the one occur in order in the other, from its first (Schwartz and Hearst, 2003)."""
    letters = _letters(short)
    initials = [word[0] for word in full.lower().split() if word[0].isalnum()]
    if len(letters) < 2 or not initials or initials[0] != letters[0]:
        return False
    remaining = iter(full.lower())
    # Almost any few letters occur in a word, so the short form must reach the last word, or the only one be long.
    whole = initials[-1] in letters[1:] if len(initials) > 1 else 2 < len(letters) <= len(full) / LETTERS_PER_INITIAL
    return whole and all(letter in remaining for letter in letters)


def _letters(abbreviation: str) -> str:
    return "".join(filter(str.isalnum, abbreviation.removesuffix("s").lower()))
