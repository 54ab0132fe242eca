"""Names that are spelled alike, found in time linear in their number."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from rapidfuzz import fuzz, process

from etl.alignment.normal_forms import Style, style_of
from etl.alignment.spelling import HAN, has_han
from models.alignment.grams import character_grams
from models.alignment.graph import Ids

BLOCKS_A_NAME = 8
WINDOW = 6
PAIRS_A_NAME = 4
PAIRS_AT_ONCE = 100_000
LEAST_RATIO, LEAST_CHINESE_RATIO = 70, 66

# Words that seldom change what a name stands for.
FILLER = re.compile(
    r"\b(?:of|in|disease|disorder|syndrome|level|circulating|serum|plasma|blood|morphology|morphological|human|zwitterion)\b"
    r"|病变|水平|浓度|[的性症病脏(),]"
)
# These only say what kind of thing a name is. In another family they change it: 肾毒性药物, 手术创伤.
KIND_WORDS = {
    "condition": re.compile("(?<!性)疾病$"),
    "substance": re.compile("(?:药物?|制剂)$"),
    "test": re.compile("^[检监]测|(?:检查|检测|测定)$"),
    "therapy": re.compile("(?:治疗|疗法|术)(?<!手术)$"),
}
ADJECTIVES = {"abnormal": "abnormality", "high": "increased", "low": "decreased", "tumor": "neoplasm"}
UNIT = re.compile(rf"[{HAN}]|[^\s{HAN}]+")
DIGITS = re.compile(r"\d+")


class Lookalike(NamedTuple):
    a: int
    b: int
    score: float
    how: str


def find_lookalikes(forms: Sequence[str], owners: Ids, family: str) -> Iterator[Lookalike]:
    """Pairs of normal forms with different owners, a few for each form. In a chemical name, order and letters count."""
    chemical = style_of(family) is Style.MOLECULE
    if family in KIND_WORDS:
        forms = [KIND_WORDS[family].sub("", form) or form for form in forms]
    cores = np.array([_core(form, chemical) for form in forms], dtype=object)
    numbers = pd.factorize(np.array([" ".join(sorted(DIGITS.findall(core))) or None for core in cores], object))[0]
    a, b = _blocked_pairs(cores)
    # Numbered siblings are vetoed later on, and would crowd the likely pairs out.
    possible = (owners[a] != owners[b]) & ((numbers[a] == numbers[b]) | (numbers[a] < 0) | (numbers[b] < 0))
    a, b = a[possible], b[possible]
    if not len(a):
        return
    batches = (slice(start, start + PAIRS_AT_ONCE) for start in range(0, len(a), PAIRS_AT_ONCE))
    ratios = np.concatenate([process.cpdist(cores[a[batch]], cores[b[batch]], scorer=fuzz.ratio) for batch in batches])
    least = np.array([LEAST_CHINESE_RATIO if has_han(core) else LEAST_RATIO for core in cores])
    order = np.argsort(-ratios, kind="stable")
    order = order[ratios[order] >= least[a[order]]]
    a, b, ratios = a[order], b[order], ratios[order]
    places = _places_in_groups(np.column_stack([a, b]).ravel()).reshape(-1, 2)
    best = places.max(axis=1) < PAIRS_A_NAME
    for one, other, ratio in zip(a[best].tolist(), b[best].tolist(), ratios[best].tolist(), strict=True):
        yield Lookalike(one, other, *_judge(cores[one], cores[other], ratio / 100, chemical))


def _core(form: str, chemical: bool) -> str:
    words = FILLER.sub("", form.lower()).split() or form.split()
    if has_han(form):
        return "".join(words)
    return " ".join(words if chemical else sorted(ADJECTIVES.get(word, word) for word in words))


def _blocked_pairs(cores: np.ndarray) -> tuple[Ids, Ids]:
    """Each name goes into the blocks of its rarest shared runs of characters, and meets its neighbours there."""
    alphabetical = np.argsort(cores, kind="stable")
    names, grams = character_grams(cores[alphabetical].tolist()).tocoo().coords
    frequency = np.bincount(grams)[grams]
    order = np.lexsort((grams, frequency))
    order = order[frequency[order] > 1]
    order = order[_places_in_groups(names[order]) < BLOCKS_A_NAME]
    order = order[np.lexsort((names[order], grams[order]))]
    names, grams = names[order].astype(np.int64), grams[order]
    keys = [(names[:-gap] * len(cores) + names[gap:])[grams[:-gap] == grams[gap:]] for gap in range(1, WINDOW + 1)]
    a, b = np.divmod(np.sort(pd.unique(np.concatenate(keys))), len(cores))
    return alphabetical[a], alphabetical[b]


def _places_in_groups(groups: Ids) -> Ids:
    """For each item, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return places


def _judge(a: str, b: str, ratio: float, chemical: bool) -> tuple[float, str]:
    """A respelled word is a better sign than an added one, and that is better than one word for another."""
    if a == b:
        return 0.9, "are the same but for case, word order or filler words"
    units = set(UNIT.findall(a)), set(UNIT.findall(b))
    extra = " ".join(sorted(units[0] - units[1])), " ".join(sorted(units[1] - units[0]))
    if not any(extra):
        trust = 0.8
    elif not all(extra):
        trust = 0.45
    else:
        trust = 0.3 + 0.55 * (fuzz.ratio(*extra) / 100) ** 3
    return trust * ratio ** (4 if chemical else 2), f"are {ratio:.0%} alike in spelling"
