"""What tells two names apart, however alike they look and whoever says that they are the same."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from etl.alignment.normal_forms import GRADES, HAN_GRADES, Style, normal_form, style_of
from etl.alignment.spelling import GREEK, ORDINALS, has_han, plain_text

# For each kind of difference, its poles. A pole lists whole English words, `stems*` and Chinese text.
POLES = {
    "side": ("left 左侧 左", "right 右侧 右", "bilateral 双侧", "unilateral 单侧"),
    "direction": (
        "hyper* increased elevated high excess excessive 升高 增高 增多 增加 亢进 过多 高",
        "hypo* decreased reduced low 降低 减低 减少 减退 低下 下降 过少 低",
    ),
    "course": ("acute 急性 急", "subacute 亚急性", "chronic 慢性 慢"),
    "severity": ("mild 轻度 轻型", "moderate 中度", "severe 重度 重型 严重"),
    "origin": ("primary 原发性 原发", "secondary 继发性 继发"),
    "onset": ("congenital 先天性", "acquired 获得性 后天性"),
    "timing": ("early 早期 早发", "late 晚期 迟发 晚发"),
    "relation to meals": ("fasting 空腹", "postprandial 餐后", "preprandial 餐前"),
    "duration": ("transient 暂时性 短暂性 一过性", "permanent persistent 永久性 持续性"),
    "length": ("long prolonged 长效 延长", "short shortened 短效 缩短"),
    "size": ("macro* large 大血管 大量", "micro* small 微血管 微量"),
    "speed": ("tachy* 过速 脉数", "brady* 过缓 脉迟"),
    "height": ("upper superior 上肢 上消", "lower inferior 下肢 下消", "中消"),
    "position": ("proximal 近端 近节", "distal 远端 末节 远节", "中节"),
    "face": ("anterior 前壁 前叶", "posterior 后壁 后叶"),
    "depth": ("internal inner 内侧", "external outer 外侧"),
    "reach": ("central 中枢", "peripheral 周围 外周"),
    "vessel": ("artery arterial 动脉", "vein venous 静脉"),
    "phase of the heartbeat": ("systolic 收缩", "diastolic 舒张"),
    "sex": ("male 男性", "female 女性"),
    "inheritance": ("dominant 显性", "recessive 隐性"),
    "malignancy": ("benign 良性", "malignant 恶性"),
    "result": ("positive + 阳性", "negative − 阴性"),
    "bound": ("< ≤ 低于 小于 以下", "> ≥ 高于 大于 超过 以上"),
    "action": (
        "agonist activator 激动剂 激活剂",
        "antagonist inhibitor blocker 拮抗剂 抑制剂 阻滞剂 阻断剂",
    ),
    "isomer": ("cis", "trans"),
    "yin or yang": ("yin 阴", "yang 阳"),
    "deficiency or excess": ("虚", "实"),
    "cold or heat": ("寒", "热"),
    "preparation": ("生品 raw", "熟 炙 炒 prepared"),
    "negation": ("non* no not without 非 无 不伴 不 未 失",),
    "class": ("类似物 类 analog analogue derivative",),
}
POLE_OF = {
    word: (kind, str(number)) for kind in POLES for number, pole in enumerate(POLES[kind]) for word in pole.split()
}
STEMS = "|".join(word[:-1] for word in POLE_OF if word.endswith("*"))
HAN_POLES = "|".join(sorted(filter(has_han, POLE_OF), key=len, reverse=True))
HAN_NUMBERS = "一二三四五六七八九十"
HAN_LETTERS = dict(zip("甲乙丙丁戊", "abcde", strict=True))
# Longer Chinese words come first, so that 阳性 is a result and not yang. 第 and a grade make a numeral a number.
PIECE = re.compile(
    rf"(?P<pole>{HAN_POLES})|第(?P<han_number>[{HAN_NUMBERS}])|(?P<han_letter>[{''.join(HAN_LETTERS)}])型"
    rf"|(?P<number>\.?\d[\d.]*)(?: [{HAN_GRADES}])?|\b(?P<stem>{STEMS})(?!thalam|phys|n[eu]\b)|[A-Za-z]+|\S"
)
CAPITALS = re.compile(r"(?<![A-Za-z])(?![IVX]+(?![A-Za-z]))[A-Z]{2,}(?![a-z])")
ABBREVIATION = re.compile(r"(?!.*[A-Za-z]{7})(?!.*[a-z]{4})(?=.*[A-Za-zα-ω])[^\s\u3000-\U0003134f]{1,12}(?: \w{1,3})?")
GENE_SYMBOL = re.compile(r"(?![A-Za-z][a-z]{4,}$)[A-Za-z0-9.@-]+")
GREEK_WORDS = frozenset(GREEK.values())
SILENT = {*GRADES, "~", "(", ")", ","}

DENIES = re.compile(r"\b(?:non|no\b|not\b|without\b)|非|不伴")
MAY_DENY = re.compile(r"\b(?:non|no|not|without|a|un|in|ir|dis|lack|loss)|less\b|free\b|[非无不未缺失]")
CLASS_NAME = re.compile(
    r"(?:类|类似物|[抑制抗动滞断]剂|药物?|\b(?:inhibitor|\w*agonist|blocker|agent|drug|analog\w*))$"
)
MAY_BE_CLASS = re.compile(r"(?:[类剂药物]|s|or|er|ist|ic|ant|ive|ogue)$")

Mark = tuple[str, tuple[str, ...]]


class Reading(NamedTuple):
    stem: str  # the name without its marks
    marks: frozenset[Mark]  # each kind of difference that the name speaks of, with its values in order


def is_abbreviation(name: str) -> bool:
    text = plain_text(name)
    return bool(ABBREVIATION.fullmatch(text)) and (len(text) < 3 or not text.istitle() or not text.isalpha())


def may_be_gene(name: str, family: str) -> bool:
    """Most runs of two or three capitals are also a gene's symbol: ACR, DBP, CAD."""
    return style_of(family) is Style.UNKNOWN and len(name) <= 3 and name.isalpha() and name.isupper()


@lru_cache(maxsize=1 << 13)
def read_marks(name: str, family: str) -> Reading:
    text, form = plain_text(name), normal_form(name, family)
    if style_of(family) is Style.SYMBOL and GENE_SYMBOL.fullmatch(text):
        return Reading(form, frozenset({("gene symbol", (form.upper(),))}))
    abbreviated = is_abbreviation(text)
    stem: list[str] = []
    values: dict[str, tuple[str, ...]] = {}
    for piece in PIECE.finditer(form):
        mark = _mark(piece)
        if mark and (mark[0] == "number" or not abbreviated or not piece[0].isalpha()):
            values[mark[0]] = (*values.get(mark[0], ()), mark[1])
        elif piece[0] not in SILENT:
            stem.append(piece[0])
    if not abbreviated and not (text.isupper() and not has_han(text)) and (symbols := CAPITALS.findall(text)):
        values["symbol"] = tuple(symbols)
    return Reading("".join(stem), frozenset(values.items()))


def _mark(piece: re.Match[str]) -> tuple[str, str] | None:
    word = piece[0]
    if piece["number"]:
        return "number", piece["number"]
    if piece["han_number"]:
        return "number", str(HAN_NUMBERS.index(piece["han_number"]) + 1)
    if word in ORDINALS:
        return "number", str(ORDINALS.index(word) + 1)
    if word in HAN_NUMBERS:
        return "numeral", word
    if piece["han_letter"]:
        return "letter", HAN_LETTERS[piece["han_letter"]]
    if word in GREEK_WORDS:
        return "Greek letter", word
    if len(word) == 1 and word.isascii() and word.isalpha():
        # A leading D-, L-, (R)- or N- is chemistry, and not the letter of vitamin C or hepatitis B.
        return ("configuration" if word.lower() in "dlrsnop" and piece.start() < 3 else "letter"), word.lower()
    return POLE_OF.get(f"{word}*" if piece["stem"] else word)


@dataclass(slots=True)
class Traits:
    """All that the names of a group say, so that a veto between two names holds between their groups."""

    concepts: set[str] = field(default_factory=set)  # glossary rows
    values: dict[str, set[tuple[str, ...]]] = field(default_factory=dict)
    stems: dict[str, set[frozenset[Mark]]] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Iterable[str], family: str) -> "Traits":
        traits = cls()
        for name in names:
            stem, marks = read_marks(name, family)
            traits.stems.setdefault(stem, set()).add(marks)
            for kind, values in marks:
                traits.values.setdefault(kind, set()).add(tuple(sorted(set(values))))
        return traits

    def absorb(self, other: "Traits") -> "Traits":
        self.concepts |= other.concepts
        for kind, values in other.values.items():
            self.values.setdefault(kind, set()).update(values)
        for stem, marks in other.stems.items():
            self.stems.setdefault(stem, set()).update(marks)
        return self

    def contradiction(self, other: "Traits") -> str | None:
        """Why the two are surely different: both speak of one thing and disagree, as type 1 and type 2 do."""
        if self.concepts and other.concepts and self.concepts.isdisjoint(other.concepts):
            return "the glossary has them as different concepts"
        shared = self.values.keys() & other.values.keys()
        kinds = [kind for kind in shared if self.values[kind].isdisjoint(other.values[kind])]
        return f"they differ in {min(kinds)}" if kinds else None

    def veto(self, other: "Traits", tolerated: Container[str] = ()) -> str | None:
        """A contradiction, or else a mark that is all the difference, as between a disease and its type 3."""
        if cause := self.contradiction(other):
            return cause
        kinds = [
            kind
            for stem in self.stems.keys() & other.stems.keys()
            if self.stems[stem].isdisjoint(other.stems[stem])
            for mine in self.stems[stem]
            for theirs in other.stems[stem]
            for kind, _ in mine ^ theirs
            if kind not in tolerated
        ]
        return f"they differ in {min(kinds)}" if kinds else None


def lopsided(a: str, b: str, family: str) -> str | None:
    """Why two names in different words cannot be synonyms: only one has a side, a negation or a class's ending."""
    if is_abbreviation(a) or is_abbreviation(b):
        return None
    for one, other in ((a, b), (b, a)):
        form, other_form = normal_form(one, family), normal_form(other, family)
        if "side" in dict(read_marks(one, family).marks).keys() - dict(read_marks(other, family).marks).keys():
            return "they differ in side"
        if DENIES.search(form) and not MAY_DENY.search(other_form) and style_of(family) is not Style.MOLECULE:
            return "they differ in negation"
        if CLASS_NAME.search(form) and not (CLASS_NAME.search(other_form) or MAY_BE_CLASS.search(other_form)):
            return "one is a class and the other may be a member"
    return None
