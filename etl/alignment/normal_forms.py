"""A name's normal form. Two names of one family with the same form are merged, so every rule here keeps the meaning."""

import re
from enum import IntEnum, auto
from functools import cache, lru_cache
from itertools import pairwise

from etl.alignment.spelling import HAN, ORDINALS, fold_word, has_han, plain_text, singular

UNKNOWN_FAMILY = "thing"


class Style(IntEnum):
    """Which rules hold for the names of a family."""

    WORDS = auto()
    CONDITION = auto()
    SYNDROME = auto()
    MOLECULE = auto()
    SYMBOL = auto()
    TEST = auto()
    QUANTITY = auto()
    UNKNOWN = auto()


STYLES = {
    "condition": Style.CONDITION,
    "syndrome": Style.SYNDROME,
    "substance": Style.MOLECULE,
    "protein": Style.MOLECULE,
    "test": Style.TEST,
    "gene": Style.SYMBOL,
    "mirna": Style.SYMBOL,
    **dict.fromkeys(("testvalue", "dose", "frequency", "duration"), Style.QUANTITY),
    UNKNOWN_FAMILY: Style.UNKNOWN,
}

LETTERS = "A-Za-zÀ-ÖØ-öø-ɏ"
TOKEN = re.compile(rf"[{LETTERS}]+|(?:(?<![\w.])\.)?\d+(?:\.\d+)*|[{HAN}]+|[^\s._-]")
SHORT_WORD = re.compile(r"([A-Z]{3,4})s|[A-Za-z]{1,4}")
SYMBOL = re.compile(r"[A-Za-z][A-Za-z0-9.@-]*")
COMPLEMENT = re.compile(r"C\d[A-Za-z]")  # C4a is a fragment, and C4A an isotype
SYMBOL_HYPHEN = re.compile(r"(?<=[A-Za-z])-(?=\d)")
# What a vocabulary adds to a name: SDKG-11's prefix, SNOMED CT's tag and ChEBI's marks. Oxygen is O2, and no atom.
PACKAGING = re.compile(
    r"^phenotype of |(?<=\S) \((?:disorder|finding|procedure|substance|product|anhydrous)\)$"
    r"|(?<=[a-z]{3})(?<!gen)(?<!ine) atom$",
    re.IGNORECASE,
)
LEVEL = re.compile(r"(?<=\w) ?(?:水平|浓度)$")
# Each rule is tried only on a name that holds one of its signs.
REWRITES = tuple(
    (frozenset(signs), re.compile(pattern, re.IGNORECASE), replacement)
    for signs, pattern, replacement in (
        ("'", r"(?<=[a-z]{3})'s\b|(?<=[a-z]{2}s)'(?= )", ""),
        ("(", r"(?<=[a-z]) \(([a-z]{4,})\)$", r" \1"),
        ("(", r"\(((?:type|stage) \w{1,4}|[\dIV一二三四五]+[a-e]?[型期])\)$", r" \1"),
        ("第", r"第 ?(?=[\dIV]+ ?[型期])", ""),
        ("123456789", r"(?<![\d.])([1-9])(?:st|nd|rd|th)\b", lambda digit: ORDINALS[int(digit[1]) - 1]),
        # A hyphen is dropped unless it makes a range (1-2) or a sign: (-), ER- cancer, HER2-乳腺癌, < -2.5.
        ("-", r"^(-[\d.]+) ?- ?(?=-\d)", r"\1~"),
        ("-至", r"(?<=\d) ?(?:-+|至) ?(?=\d)", "~"),
        (
            "-",
            rf"(?<=\S)-(?=$|[)/,+]| \D)|(?<=[a-z][a-z\d])-(?=[{HAN}])|(?<![\w)\]'])-(?=\.?\d)|-(?=\d+(?:\.\d|%))",
            "−",
        ),
    )
)
EXPONENT_SIGN = re.compile(r"-(?=\d)")
INVERTING_COMMA = re.compile(r"(?:(?<=[A-Za-z]{2})|(?<= \w)|(?<= \w\w)), (?!\d+-)|(?<=[a-z]{3}),(?=[A-Za-z]{3})")

CONNECTIVES = frozenset({"with", "without", "and", "or", "due", "in", "on", "to", "by", "for", "from", "after", "not"})
HAN_CONNECTIVE = re.compile("[伴并和及与或致的、,/(]")
PREFIXES = frozenset({"non", "anti", "pre", "post", "co", "hyper", "hypo", "intra", "micro", "macro", "pseudo", "sub"})
GRADES = ("type", "stage", "grade", "class", "phase")
HAN_GRADES = "型期级度"
ROMAN_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii")
ROMAN = {numeral: str(value) for value, numeral in enumerate(ROMAN_NUMERALS, 1)}
ROMAN_WORD = re.compile(rf"({'|'.join(ROMAN)})([a-e]?)")
NUMBER_WORDS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
HAN_NUMERAL = re.compile(rf"(?<![一二三四五六七八九十百])第?([一二三四五六七八九])(?=[{HAN_GRADES}])")
GRADE_IN_CLAUSE = re.compile(rf"(.+) ((?:{'|'.join(GRADES)}) (?:[a-z] )?(?:\d+|[a-z])(?: [a-z])?)((?: [a-z]{{2,}})*)")
TRAILING_HAN_GRADE = re.compile(rf"(\D*[{HAN}a-z]) (\d+(?: [a-z])? [{HAN_GRADES}])")
SPACE_IN_HAN = re.compile(rf"(?<=[{HAN}]) (?=[{HAN}])")

# A chemical's plural names a class (isoflavones) and its singular one member, so only roles lose their plural.
ROLES = re.compile(r"(?:inhibitor|agonist|blocker|agent|drug|analog|analogue|sensitizer|receptor|protein|ic|ant)s$")
CHEMICAL_CLASS = re.compile(r"(?:\w{4}(?:[aeio]ne|ide|ate|ole?|in|an|oid)|acid|urea|ether)s$")
# n-butyl is not N-butyl, and anti-e is not anti-E.
LOCANTS, ANTIGENS = frozenset("NOPS"), frozenset("CEKS")
CONDITION_WORDS = {
    "elevated": "increased", "raised": "increased", "reduced": "decreased", "concentration": "level",
    "gastric": "stomach", "renal": "kidney", "hepatic": "liver", "pulmonary": "lung", "cutaneous": "skin",
    "pancreatic": "pancreas", "retinal": "retina", "corneal": "cornea", "uterine": "uterus", "ovarian": "ovary",
    "prostatic": "prostate", "colonic": "colon", "esophageal": "esophagus", "anomaly": "abnormality",
}  # fmt: skip
# Chinese words that are equal wherever they stand. 心脏 is left alone, since 心病 is no heart disease.
HAN_WORDS = {
    "外周": "周围", "肾脏": "肾", "肝脏": "肝", "机能": "功能", "功能受损": "功能损害", "功能损伤": "功能损害",
    "增高": "升高", "减低": "降低", "综合症": "综合征", "阻断剂": "阻滞剂", "混合型": "混合性", "稳定型": "稳定性",
    "增殖型": "增殖性", "增生型": "增生性", "依赖型": "依赖性",
}  # fmt: skip
HAN_WORD = re.compile("|".join(HAN_WORDS))
# In 糖尿病性功能障碍, 性 means "sexual".
HAN_PARTICLE = re.compile(rf"(?<=[{HAN}]{{2}})的(?=[{HAN}]{{2}})|(?<=\w病)性(?=[{HAN}]{{2}})(?!功能|欲|腺|早熟)")
HAN_ENDINGS = {
    Style.CONDITION: re.compile(r"(?<=\w\w)证$"),
    Style.SYNDROME: re.compile(r"(?<=\w\w)(?:证候|[证症型])+$"),
    Style.MOLECULE: re.compile(r"(?<=[类剂])药物?$|(?<=\w\w药)物$"),
    Style.UNKNOWN: re.compile(r"(?<=\w\w)证$"),
}
NOT_ROUGH = re.compile(r"[\W证候症型药物]")


@cache
def style_of(family: str) -> Style:
    return STYLES.get(family, Style.WORDS)


def normal_form(name: str, family: str) -> str:
    """The name as tokens with spaces between them. The form of a form is itself."""
    return _normal_form(name, style_of(family))


@lru_cache(maxsize=1 << 19)
def rough_form(name: str) -> str:
    """Equal for two names that have one normal form in any family, and for some others."""
    words = _normal_form(LEVEL.sub("", plain_text(name)), Style.CONDITION).lower().split()
    letters = "".join(_usual_word(singular(word), Style.MOLECULE) for word in words)
    return NOT_ROUGH.sub("", letters)


@lru_cache(maxsize=1 << 19)
def _normal_form(name: str, style: Style) -> str:
    form = _rewrite(plain_text(name), style)
    # One rule can open the way for another. Most names are settled by lower case alone.
    while form != name and form != name.lower():
        name, form = form, _rewrite(form, style)
    return form


def _rewrite(text: str, style: Style) -> str:
    text = PACKAGING.sub("", text)
    if style is Style.TEST:
        text = LEVEL.sub("", text)
    if _is_symbol(text, style):
        return SYMBOL_HYPHEN.sub("", text)
    if SHORT_WORD.fullmatch(text):
        return _short_word(text)
    if not text.replace(" ", "").isalpha():
        for sign, pattern, replacement in REWRITES:
            if not sign.isdisjoint(text):
                text = pattern.sub(replacement, text)
    if style is Style.QUANTITY:
        text = EXPONENT_SIGN.sub("−", text)
    if has_han(text):
        return _rewrite_chinese(text, style)
    clauses = _clauses(_words(_uninvert(text), style))
    if len(clauses) == 1:
        clauses = [_without_of(clauses[0])]
    return " ".join(_grade_first(" ".join(clause)) for clause in clauses)


def _is_symbol(text: str, style: Style) -> bool:
    """Whether case, hyphens and a last S count, as in Ins and INS, MT-TP and MTTP, or GAPDH and GAPDHS."""
    if style is Style.MOLECULE:
        return bool(COMPLEMENT.fullmatch(text))
    if style not in (Style.SYMBOL, Style.UNKNOWN) or not SYMBOL.fullmatch(text):
        return False
    if style is Style.SYMBOL:
        return not (text.islower() and text.isalpha())
    word = text.lower()
    return "mir-" in word or (text.isupper() and len(text) < 9 and (not text.isalpha() or singular(word) != word))


def _short_word(word: str) -> str:
    """An abbreviation is not the word with the same letters (ALL, COLD, NO), but may have a plural (ARBs)."""
    if word[:-1].isupper() and word.endswith("s") and len(word) > 3:
        return word[:-1]
    if word[1:].islower() or word.islower():
        return singular(fold_word(word))
    return word.upper() if len(word) > 3 and word[0].isupper() else word


def _rewrite_chinese(text: str, style: Style) -> str:
    text = HAN_NUMERAL.sub(lambda numeral: f" {'一二三四五六七八九'.index(numeral[1]) + 1}", text)
    form = " ".join(_words(text, style))
    if not HAN_CONNECTIVE.search(form) and (graded := TRAILING_HAN_GRADE.fullmatch(form)):
        form = f"{graded[2]} {graded[1]}"
    form = SPACE_IN_HAN.sub("", form)
    form = HAN_WORD.sub(lambda word: HAN_WORDS[word[0]], HAN_PARTICLE.sub("", form))
    return HAN_ENDINGS[style].sub("", form) if style in HAN_ENDINGS else form


def _uninvert(text: str) -> str:
    """Undo an index's order: "Leukemia, Myeloid, Acute". Numbers and clauses such as "with ..." stay behind."""
    if "," not in text or "(" in text:
        return text
    head, *rest = INVERTING_COMMA.split(text)
    behind: list[str] = []
    for part in rest:
        first = part.partition(" ")[0].lower()
        in_clause = any(word in CONNECTIVES for word in " ".join(behind).lower().split())
        if in_clause or first in CONNECTIVES or first in GRADES or first in ROMAN or len(first) < 3:
            behind.append(part)
        else:
            head = f"{part} {head}"
    return " ".join([head, *behind])


def _words(text: str, style: Style) -> list[str]:
    words: list[str] = []
    for written, following in pairwise([*TOKEN.findall(text), ""]):
        token, previous = fold_word(written), words[-1] if words else ""
        is_locant = written in LOCANTS and style in (Style.MOLECULE, Style.UNKNOWN) and following.isalpha()
        is_molar = written == "M" and style is Style.QUANTITY
        if is_locant or is_molar or (written in ANTIGENS and previous == "anti"):
            words.append(written)
        elif number := _as_number(token, previous, following):
            words += number
        elif previous in PREFIXES and len(token) > 2 and token.isascii() and token.isalpha():
            words[-1] += token
        elif token != "the":
            words.append(token)
    return [_usual_word(word, style) for word in words]


def _as_number(token: str, previous: str, following: str) -> list[str]:
    """I, V and X are letters too (troponin I, trisomy X), and IV is a route, so they need a word such as "type"."""
    if previous in GRADES and token in NUMBER_WORDS:
        return [NUMBER_WORDS[token]]
    if not (roman := ROMAN_WORD.fullmatch(token)):
        return []
    numeral, letter = roman.groups()
    if numeral == "x":
        is_number = previous == "factor" and not letter
    elif previous in GRADES or following.startswith(tuple(HAN_GRADES)):
        is_number = True
    else:
        is_number = len(numeral) > 1 and bool(previous) and (numeral not in ("iv", "vi", "xi") or not letter)
    return [ROMAN[numeral], *letter] if is_number else []


@lru_cache(maxsize=1 << 16)
def _usual_word(word: str, style: Style) -> str:
    if style in (Style.MOLECULE, Style.SYMBOL):
        # International nonproprietary names respell these: indometacin, cefalexin, gentamicin.
        word = word.replace("methac", "metac").replace("methas", "metas").replace("cepha", "cefa")
        word = "hydrochloride" if word in ("HCl", "hcl") else word
        return word[:-1] if ROLES.search(word) else word.replace("mycin", "micin")
    if style is Style.UNKNOWN and CHEMICAL_CLASS.search(word):
        return word
    word = singular(word)
    return CONDITION_WORDS.get(word, word) if style is Style.CONDITION else word


def _clauses(words: list[str]) -> list[list[str]]:
    """Cut the words at each connective, since nothing may move across one."""
    clauses: list[list[str]] = [[]]
    for word in words:
        if word in CONNECTIVES or word in ",/;:(":
            clauses += [[word], []]
        else:
            clauses[-1].append(word)
    return [clause for clause in clauses if clause]


def _without_of(words: list[str]) -> list[str]:
    """Read "cancer of the stomach" as "stomach cancer"."""
    if words.count("of") != 1 or "of" in (words[0], words[-1]):
        return words
    place = words.index("of")
    return words[place + 1 :] + words[:place]


def _grade_first(clause: str) -> str:
    graded = GRADE_IN_CLAUSE.fullmatch(clause)
    if not graded or any(word in GRADES for word in f"{graded[1]} {graded[3]}".split()):
        return clause
    return f"{graded[2]} {graded[1]}{graded[3]}"
