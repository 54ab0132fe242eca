"""Names as weighted runs of characters."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from models.alignment.graph import count_pairs, unit_rows

NOT_A_LETTER = re.compile(r"[\W_]+")
CODE_POINTS = 0x110000
FIRST_IDEOGRAPH = 0x3400


def character_grams(names: Sequence[str]) -> sparse.csr_array:
    """Unit TF-IDF rows over runs of three letters, and over runs of one and two Chinese characters."""
    padded = [f" {NOT_A_LETTER.sub(' ', name.casefold()).strip()} " for name in names]
    owners = np.repeat(np.arange(len(padded)), [len(name) for name in padded])
    codes = np.frombuffer("".join([*padded, "  "]).encode("utf-32-le"), np.uint32).astype(np.int64)
    first, second, third = codes[:-2], codes[1:-1], codes[2:]
    ideograph = first >= FIRST_IDEOGRAPH
    within_name = ~ideograph & (owners == np.append(owners, [-1, -1])[2:])
    pairs = first * CODE_POINTS + second
    grams = np.concatenate([first[ideograph], pairs[ideograph], (pairs * CODE_POINTS + third)[within_name]])
    owners = np.concatenate([owners[ideograph], owners[ideograph], owners[within_name]])
    distinct, columns = np.unique(grams, return_inverse=True)
    present = count_pairs(owners, columns, (len(padded), len(distinct))).sign()
    return unit_rows(present * np.log1p(len(padded) / present.sum(axis=0)))
