"""Operations on arrays that several packages share."""

import numpy as np
from numpy.typing import NDArray


def sorted_distinct(keys: NDArray[np.intp]) -> NDArray[np.intp]:
    """For keys of 0 or more. np.unique hashes them first, which is much slower where most are distinct."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def is_among(keys: NDArray[np.intp], sorted_keys: NDArray[np.intp]) -> NDArray[np.bool_]:
    """np.isin would first sort or hash both."""
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return np.asarray(sorted_keys.take(sorted_keys.searchsorted(keys), mode="clip") == keys)


def spans(starts: NDArray[np.int64], stops: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every position in the ranges starts[i]:stops[i], one range after another, and the i of each position."""
    sizes = stops - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    offsets = stops - np.cumsum(sizes)
    return np.arange(len(owners)) + offsets[owners], owners


def batches(sizes: NDArray[np.integer], size: int) -> list[NDArray[np.intp]]:
    """The positions in `sizes`, cut into runs that each add up to about `size`. There is always one run."""
    numbers = (sizes.cumsum() - sizes) // size
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(numbers)) + 1)
