"""Which entities are alike: by name, by neighbours, or by the queries that they answer."""

import re
import unicodedata
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from models.ranking.kernels import Floats, largest_of_product, matrix_of, scaled

NEAREST = 24
# A trait that more entities share says little about any two of them, and costs its count squared.
COMMONEST_TRAIT = 1000
WORDS = re.compile(r"[\u3400-\u9fff]+|\d+|[^\W\d_\u3400-\u9fff]+")
STEM = 5
LONGEST_PART = 12  # words or Chinese characters


def tokens(name: str) -> set[str]:
    """Chinese gives its characters and their pairs; other words give themselves and their two ends."""
    found: set[str] = set()
    for word in _words(name):
        if _is_chinese(word):
            found.update(word, (word[start : start + 2] for start in range(len(word) - 1)))
        else:
            found.update((word, word[:STEM], word[-STEM:]))
    return found


def containment(names: list[list[str]]) -> csr_array:
    """[part, whole]: whether a name of one entity stands within a name of another, in whole words or characters."""
    spellings = [(entity, _units(name)) for entity, own in enumerate(names) for name in own]
    bearers: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for entity, units in spellings:
        bearers[units].append(entity)
    pairs = [
        (part, whole)
        for whole, units in spellings
        for start in range(len(units))
        for stop in range(start + 1, min(start + LONGEST_PART, len(units)) + 1)
        for part in bearers.get(units[start:stop], ())
        if part != whole
    ]
    parts, wholes = np.array(pairs, np.int64).reshape(-1, 2).T
    return matrix_of(np.ones(len(parts)), parts, wholes, (len(names), len(names)))


def _units(name: str) -> tuple[str, ...]:
    return tuple(unit for word in _words(name) for unit in (word if _is_chinese(word) else [word]))


def _words(name: str) -> list[str]:
    return WORDS.findall(unicodedata.normalize("NFKC", name).casefold())


def _is_chinese(word: str) -> bool:
    return "\u3400" <= word[0] <= "\u9fff"


def nearest_by(traits: csr_array) -> csr_array:
    """Each row's nearest rows, the nearest first, by the squared cosine of their traits weighted for rarity."""
    weighted = scaled(traits, columns=_rarity(traits))
    unit = scaled(weighted, rows=1 / np.sqrt((weighted * weighted).sum(axis=1) + 1e-9))
    nearest = largest_of_product(unit, _holders(unit), np.arange(unit.shape[0]), NEAREST)
    nearest.data **= 2
    return nearest


class Names:
    """How much of one entity's name another's holds."""

    def __init__(self, names: list[list[str]]) -> None:
        by_entity = pd.Series([sorted(set().union(*map(tokens, spellings))) for spellings in names]).explode().dropna()
        columns, vocabulary = pd.factorize(by_entity)
        held = matrix_of(np.ones(len(columns)), by_entity.index.to_numpy(), columns, (len(names), len(vocabulary)))
        weighted = scaled(held, columns=_rarity(held))
        self.tokens = held
        self.shares = scaled(weighted, rows=1 / (weighted.sum(axis=1) + 1e-9))
        self.holders = _holders(held)
        self.share_holders = _holders(self.shares)
        self.nearest = nearest_by(held)


def _rarity(traits: csr_array) -> Floats:
    holders = np.bincount(traits.indices, minlength=traits.shape[1])
    return np.asarray(np.log1p(traits.shape[0] / (holders + 1)), np.float32)


def _holders(traits: csr_array) -> csr_array:
    """The transpose, without the commonest traits."""
    holders = traits.T.tocsr()
    holders = scaled(holders, rows=(np.diff(holders.indptr) <= COMMONEST_TRAIT).astype(np.float32)).copy()
    holders.eliminate_zeros()
    return holders
