"""Names that define their own synonyms, as `中文(English，ABBR)` does, told from brackets that narrow the meaning."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from rapidfuzz import fuzz

from etl.alignment.glossary import Entry, entry_for
from etl.alignment.normal_forms import CONNECTIVES, GRADES, normal_form
from etl.alignment.spelling import HAN, has_han, plain_text
from etl.alignment.vetoes import Traits, is_abbreviation, lopsided, read_marks

BRACKETED = re.compile(rf"([^()]{{2,}}?) ?\(([^()]+)\) ?([{HAN}]*)")
SEPARATOR = re.compile(r"(?<!\d)[,;] ?|[,;] ?(?!\d)")
ALIAS = re.compile(r"(?:以下)?(?:简称|又称|亦称|也称|又名|也叫)为?:? ?(.+)")
TRADE_NAME = re.compile("商品名")
# Routes, release forms, sides, grades, scales and specimens, which look like abbreviations.
QUALIFYING_ABBREVIATION = re.compile(
    r"[IVX]+[a-c]?|[A-Z]|[AGNT]\d[a-c]?|ER|XR|XL|SR|CR|MR|DR\d|EC|PO|SC|IM|OD|OS|OU|NOS|NEC|CSF|USP|NYHA.*|Ig[AGME]"
    r"|U-?\d+|.*[+−<>≤≥=%/-]|\d[\d.]* ?\w?[gLlU]|.*/.*"
)
QUALIFYING_WORDS = re.compile(
    rf"(?:{'|'.join([*CONNECTIVES, *GRADES[1:], 'of', 'e g', 'eg', 'such', 'including', 'except'])})\b.*"
    r"|type \w+|\w+(?:al|ic|ed|ary|ous|ive|ing|ile|ent|ar|able|ly)"
    r"|human|mouse|rat|bovine|porcine|adult|child|children|serum|plasma|urine|blood|tablet|capsule|injection|other"
)
NARROWING = {"side", "course", "severity", "origin", "onset", "timing", "relation to meals", "sex", "malignancy"}
MISSPELT = 80  # rapidfuzz ratio from which two English names are taken for one


@dataclass(frozen=True)
class Definition:
    base: str  # the name without its bracket
    names: tuple[str, ...] = ()
    abbreviations: tuple[str, ...] = ()


def find_definitions(names: Iterable[str], family: str) -> dict[str, Definition]:
    """The names whose bracket only repeats them in other words."""
    found = {name: definition for name in names if (definition := _define(name, family))}
    translations: dict[str, set[str]] = {}
    for definition in found.values():
        if not entry_for(definition.base, family):
            english = {normal_form(name, family) for name in definition.names if not has_han(name)}
            translations.setdefault(normal_form(definition.base, family), set()).update(english)
    # A name with unlike translations is being narrowed by them: 胰岛素(glargine), 胰岛素(aspart).
    narrowed = {
        base
        for base, forms in translations.items()
        if any(fuzz.ratio(*two) < MISSPELT for two in combinations(forms, 2))
    }
    return {
        name: definition
        for name, definition in found.items()
        if not definition.names or normal_form(definition.base, family) not in narrowed
    }


def _define(name: str, family: str) -> Definition | None:
    if not ("(" in name or "（" in name) or not (bracketed := BRACKETED.fullmatch(plain_text(name))):
        return None
    base, inside, suffix = bracketed.groups()
    parts = [part for part in SEPARATOR.split(inside.strip()) if part and not TRADE_NAME.match(part)]
    if not has_han(base + suffix):
        return _define_in_english(base, parts, family)
    names: list[str] = []
    abbreviations: list[str] = []
    for part in parts:
        alias = ALIAS.fullmatch(part)
        text = alias[1] if alias else part
        if not alias and not _repeats(base, part, family):
            return None
        (abbreviations if is_abbreviation(text) else names).append(text)
    if suffix:
        # In 二肽基肽酶-4(DPP-4)抑制剂 the bracket names the enzyme, and not the drug.
        return Definition(base + suffix)
    return Definition(base, tuple(names), tuple(abbreviations))


def _define_in_english(base: str, parts: list[str], family: str) -> Definition | None:
    if len(parts) != 1 or is_abbreviation(base) == is_abbreviation(parts[0]):
        return None
    short, full = (base, parts[0]) if is_abbreviation(base) else (parts[0], base)
    entry = entry_for(full, family)
    if (entry and _lists(entry, short, family)) or (_abbreviates(short, full) and _agrees(full, short, family)):
        return Definition(full, abbreviations=(short,))
    return None


def _repeats(base: str, part: str, family: str) -> bool:
    """Whether Latin text in a bracket is the Chinese name again. Where the glossary knows the name, it decides."""
    entry = entry_for(base, family)
    if entry and _lists(entry, part, family):
        return True
    if has_han(part) or not any(map(str.isalpha, part)) or not _agrees(base, part, family):
        return False
    english = [name for name in entry.names if not has_han(name)] if entry else []
    if is_abbreviation(part):
        if english:
            return any(_abbreviates(part, name) for name in english)
        return sum(map(str.isupper, part)) <= len(base) + 1
    form = normal_form(part, family)
    if english:
        alike = any(fuzz.ratio(form, normal_form(name, family)) >= MISSPELT for name in english)
        return alike and not entry_for(part, family)
    if (named := entry_for(part, family)) and any(has_han(name) and name in base for name in named.names):
        return False  # 老年2型糖尿病(type 2 diabetes) translates only the end of the name
    return not QUALIFYING_WORDS.fullmatch(form) and not lopsided(base, part, family)


def _lists(entry: Entry, text: str, family: str) -> bool:
    return normal_form(text, family) in {normal_form(name, family) for name in entry.names + entry.abbreviations}


def _agrees(base: str, part: str, family: str) -> bool:
    """Whether the bracket adds no number or qualifier and contradicts nothing."""
    if is_abbreviation(part) and QUALIFYING_ABBREVIATION.fullmatch(part):
        return False
    ours, theirs = (dict(read_marks(text, family).marks) for text in (base, part))
    if set(ours.get("number", ())) != set(theirs.get("number", ())) or NARROWING & (theirs.keys() - ours.keys()):
        return False
    return not Traits.of([base], family).contradiction(Traits.of([part], family))


def _abbreviates(short: str, full: str) -> bool:
    """Whether the letters of the one occur in order in the other, from its first (Schwartz and Hearst, 2003)."""
    letters = [letter for letter in short.removesuffix("s").lower() if letter.isalnum()]
    initials = [word[0] for word in full.lower().split() if word[0].isalnum()]
    if len(letters) < 2 or not initials or initials[0] != letters[0]:
        return False
    remaining = iter(full.lower())
    # Almost any two letters occur in a long word, so the short form must also reach the end of the full one.
    whole = initials[-1] in letters[1:] if len(initials) > 1 else len(letters) > 2
    return whole and all(letter in remaining for letter in letters)
