"""The ways to write one character or one word."""

import re
import unicodedata
from functools import cache, lru_cache

from opencc import OpenCC

HAN = r"\u3400-\u9fff\U00020000-\U0003134f"
has_han = re.compile(f"[{HAN}]").search

CHARACTERS = str.maketrans(
    dict.fromkeys("‐‑‒–—―", "-")
    | dict.fromkeys("‘’′ʼ`", "'")
    | dict.fromkeys('\u200b\u200c\u200d\u2060\ufeff\u00ad®™“”"', "")
    | {"【": "(", "】": ")", "〜": "~", "∼": "~", "⁄": "/", "。": ".", "≦": "≤", "≧": "≥", "⩽": "≤", "⩾": "≥"}
)
# NFKC alone would read 10³ as 103, and 1½ as 11/2.
RAISED_DIGITS = re.compile(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹⁻])")
ATTACHED_DIGITS = re.compile(r"(?<=[0-9])(?=[¼-¾⅐-⅞①-⑳₀-₉])")

GREEK_NAMES = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu sigma tau omega"
GREEK = dict(zip("αβγδεζηθικλμστω", GREEK_NAMES.split(), strict=True))
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")

# Element symbols of two letters, without those that are English words too (In, As, At, No, He, Be, Am).
ELEMENTS = (
    "Li|Ne|Na|Mg|Al|Si|Cl|Ar|Ca|Sc|Ti|Cr|Mn|Fe|Co|Ni|Cu|Zn|Ga|Ge|Se|Br|Kr|Rb|Sr|Zr|Nb|Mo|Tc|Ru|Rh|Pd|Ag|Cd|Sn|Sb|Te|"
    "Xe|Cs|Ba|La|Ce|Sm|Gd|Lu|Hf|Ta|Os|Ir|Pt|Au|Hg|Tl|Pb|Bi|Po|Rn|Ra"
)
# Words whose case is their meaning: Co and CO, CoCl and COCl, eGFR and EGFR, mM and mm, NO and no. The litre is l or L.
CASED_WORD = re.compile(rf"[BCFHIKNOPS]*(?:(?:{ELEMENTS})[BCFHIKNOPS]*)+|[a-z]{{1,3}}(?!L$)[A-Z]+|NO")

BRITISH = {
    "haem": "hem", "aemi": "emi", "anaes": "anes", "aesthe": "esthe", "paed": "ped", "faec": "fec", "gynaec": "gynec",
    "aetio": "etio", "oedem": "edem", "oesoph": "esoph", "oestr": "estr", "rrhoea": "rrhea", "pnoea": "pnea",
    "foet": "fet", "coeliac": "celiac", "tumour": "tumor", "colour": "color", "behaviour": "behavior",
    "goitre": "goiter", "fibre": "fiber", "sulph": "sulf", "leuco": "leuko", "alised": "alized", "isation": "ization",
}  # fmt: skip
# A few compounds are left alone, since their "oe" is two syllables: gastroesophageal, phytoestrogen.
BRITISH_PART = re.compile("|".join(rf"(?<![a-z]){part}" if part.startswith("oe") else part for part in BRITISH))

IRREGULAR_PLURALS = {
    "feet": "foot", "teeth": "tooth", "toes": "toe", "eyes": "eye", "ears": "ear", "legs": "leg", "arms": "arm",
    "lips": "lip", "hips": "hip", "ribs": "rib", "phalanges": "phalanx", "vertebrae": "vertebra", "nevi": "nevus",
    "calculi": "calculus", "emboli": "embolus", "thrombi": "thrombus", "tophi": "tophus", "testes": "testis",
    "metastases": "metastasis", "viruses": "virus", "sinuses": "sinus", "caries": "caries", "rabies": "rabies",
    "scabies": "scabies", "facies": "facies", "diabetes": "diabetes", "herpes": "herpes", "piles": "piles",
    "graves": "graves", "glasses": "glasses", "pancreas": "pancreas", "shingles": "shingles",
}  # fmt: skip
PLURAL_ENDINGS = (
    ("physes", "physis"), ("stoses", "stosis"), ("ies", "y"), ("sses", "ss"), ("xes", "x"),
    ("shes", "sh"), ("tches", "tch"), ("ss", "ss"), ("us", "us"), ("is", "is"), ("os", "os"), ("s", ""),
)  # fmt: skip


@cache
def _simplifier() -> OpenCC:
    return OpenCC("t2s")


@lru_cache(maxsize=1 << 18)
def plain_text(name: str) -> str:
    """One width, one script, one kind of dash and single spaces. Case and all else stay."""
    if not name.isascii():
        name = ATTACHED_DIGITS.sub(" ", RAISED_DIGITS.sub("^", name))
        name = unicodedata.normalize("NFKC", name.translate(CHARACTERS))
        if has_han(name):
            name = _simplifier().convert(name)
    return " ".join(name.translate(CHARACTERS).split())


@lru_cache(maxsize=1 << 16)
def fold_word(word: str) -> str:
    """Lower case where case means nothing, with American spelling and without accents."""
    if CASED_WORD.fullmatch(word):
        return word
    letters = (letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
    word = "".join(letters).lower()
    return GREEK.get(word) or BRITISH_PART.sub(lambda part: BRITISH[part[0]], word)


def singular(word: str) -> str:
    if word in IRREGULAR_PLURALS:
        return IRREGULAR_PLURALS[word]
    # Shorter words that end in s are mostly abbreviations: ARDS, PCOS, AIDS.
    if len(word) > 4 and word.endswith("s"):
        plural, ending = next(pair for pair in PLURAL_ENDINGS if word.endswith(pair[0]))
        return word.removesuffix(plural) + ending
    return word
