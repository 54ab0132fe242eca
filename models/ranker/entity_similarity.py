"""Which entities are similar: by name, by neighbours, or by the queries that they answer."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from domain.text import CHINESE_CHARACTERS, has_chinese
from models.graph import Floats
from models.ranker.sparse_kernels import largest_of_product
from models.ranker.sparse_matrices import matrix_of, scaled

NEAREST = 24
# An attribute that more entities share says little about any two of them, and costs its count squared.
MOST_HOLDERS = 1000
WORDS = re.compile(rf"[{CHINESE_CHARACTERS}]+|\d+|[^\W\d_{CHINESE_CHARACTERS}]+")
UNITS = re.compile(rf"[{CHINESE_CHARACTERS}]|\d+|[^\W\d_{CHINESE_CHARACTERS}]+")
AFFIX = 5  # letters at either end of a word
LONGEST_PART = 12  # words or Chinese characters


def tokens(name: str) -> set[str]:
    """Chinese gives its characters and their pairs; other words give themselves and their two ends."""
    found: set[str] = set()
    for word in _words(name):
        if has_chinese(word):
            found.update(word, (word[start : start + 2] for start in range(len(word) - 1)))
        else:
            found.update((word, word[:AFFIX], word[-AFFIX:]))
    return found


def name_containment(names: Iterable[list[str]]) -> csr_array:
    """[part, whole]: whether a name of one entity stands within a name of another, in whole words or characters."""
    names = list(names)
    spellings = [(entity, _units(name)) for entity, own in enumerate(names) for name in own]
    entities_named: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for entity, units in spellings:
        entities_named[units].append(entity)
    pairs = [
        (part, whole)
        for whole, units in spellings
        for start in range(len(units))
        for stop in range(start + 1, min(start + LONGEST_PART, len(units)) + 1)
        for part in entities_named.get(units[start:stop], ())
        if part != whole
    ]
    parts, wholes = np.array(pairs, np.int64).reshape(-1, 2).T
    return matrix_of(np.ones(len(parts)), parts, wholes, (len(names), len(names)))


def _units(name: str) -> tuple[str, ...]:
    return tuple(_words(name, UNITS))


def _words(name: str, pattern: re.Pattern[str] = WORDS) -> list[str]:
    return pattern.findall(unicodedata.normalize("NFKC", name).casefold())


def nearest_neighbours(attributes: csr_array) -> csr_array:
    """[entity, entity] from [entity, attribute]: the nearest neighbours, nearest first, by squared TF-IDF cosine."""
    weighted = scaled(attributes, columns=_inverse_frequency(attributes))
    unit = scaled(weighted, rows=1 / np.sqrt((weighted * weighted).sum(axis=1) + 1e-9))
    nearest = largest_of_product(unit, holders_of(unit), np.arange(unit.shape[0]), NEAREST)
    nearest.data **= 2
    return nearest


class NameIndex:
    """The tokens of the entities' names."""

    def __init__(self, names: Iterable[list[str]]) -> None:
        self._names = names

    @cached_property
    def tokens(self) -> csr_array:
        """[entity, token]: whether a name has the token."""
        token_lists = [sorted({token for name in own for token in tokens(name)}) for own in self._names]
        by_entity = pd.Series(token_lists).explode().dropna()
        columns, distinct = pd.factorize(by_entity)
        return matrix_of(np.ones(len(columns)), by_entity.index.to_numpy(), columns, (len(token_lists), len(distinct)))

    @cached_property
    def shares(self) -> csr_array:
        """[entity, token]: the token's share of the entity's total weight."""
        weighted = scaled(self.tokens, columns=_inverse_frequency(self.tokens))
        return scaled(weighted, rows=1 / (weighted.sum(axis=1) + 1e-9))

    @cached_property
    def nearest(self) -> csr_array:
        return nearest_neighbours(self.tokens)


def _inverse_frequency(attributes: csr_array) -> Floats:
    holders = np.bincount(attributes.indices, minlength=attributes.shape[1])
    return np.asarray(np.log1p(attributes.shape[0] / (holders + 1)), np.float32)


def holders_of(attributes: csr_array) -> csr_array:
    """The transpose, without the commonest attributes."""
    holders = attributes.T.tocsr()
    is_rare = np.diff(holders.indptr) <= MOST_HOLDERS
    holders = scaled(holders, rows=is_rare.astype(np.float32)).copy()
    holders.eliminate_zeros()
    return holders
