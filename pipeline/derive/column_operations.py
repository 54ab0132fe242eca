"""Whole-column operations that the derived tables share."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domain.arrays import sorted_distinct

HASH_CHUNK = 200_000
FEW = 8  # times as many in an index as there are values to find

Texts: TypeAlias = "Sequence[str] | pd.Series | pd.Index | pa.Array"
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Hashes = NDArray[np.int64]


def rows_of(index: Texts, values: Texts) -> Rows:
    """Where each value first stands in an index of text, or -1."""
    if not (len(index) and len(values)):
        return np.full(len(values), -1)
    if len(values) * FEW < len(index):  # Arrow hashes the index, which costs more than searching it.
        index = _in_chunks(index)
        rows = np.flatnonzero(pc.is_in(index, value_set=_as_text(values)))
        return np.append(rows, -1)[_places(index.take(rows), values)]
    return _places(index, values)


def _places(index: Texts, values: Texts) -> Rows:
    found = pc.index_in(_in_chunks(values), value_set=_as_text(index))
    return np.asarray(found.fill_null(-1), dtype=np.intp)


def mask_of(count: int, *rows: Rows) -> Mask:
    """True at the rows. A row of -1 is passed over."""
    mask = np.zeros(count + 1, bool)
    for part in rows:
        mask[part] = True
    return mask[:-1]


def numbered(values: Texts) -> tuple[Rows, pd.Index]:
    """A number for each value, and the distinct values in the order in which they come."""
    encoded = _as_text(values).dictionary_encode()
    return np.asarray(encoded.indices, np.intp), pd.Index(pd.array(encoded.dictionary, dtype="str"))


def repeated(text: str, count: int) -> pd.api.extensions.ExtensionArray:
    return pd.array(pa.repeat(pa.scalar(text, pa.large_string()), count), dtype="str")


def sorted_rows(table: pd.DataFrame, ascending: Mapping[str, bool]) -> Rows:
    """The order of the rows by some columns. Unlike pandas, Arrow compares a later column only among ties."""
    keys = [(name, "ascending" if rises else "descending") for name, rises in ascending.items()]
    columns = pa.table({name: table[name] for name in ascending}).combine_chunks()
    return np.asarray(pc.sort_indices(columns, keys), np.intp)


def lists_by_group(groups: NDArray[np.intp], values: Texts, count: int, distinct: bool = True) -> pa.Array:
    """For each of `count` groups, the list of its values: sorted and distinct, or else just as they come."""
    text = _as_text(values)
    if distinct:
        encoded = text.dictionary_encode()
        order = np.asarray(pc.sort_indices(encoded.dictionary), np.intp)
        places, words = np.argsort(order)[np.asarray(encoded.indices)], encoded.dictionary.take(order)
        groups, places = np.divmod(sorted_distinct(groups * len(words) + places), max(len(words), 1))
        text = words.take(places)
    else:
        text = text.take(np.argsort(groups, kind="stable"))
    offsets = np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])
    return pa.LargeListArray.from_arrays(offsets, text)


def reachable(
    count: int, starts: NDArray[np.intp], ends: NDArray[np.intp], seeds: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Which of `count` nodes the seeds lead to along the edges, the seeds included."""
    reached = np.zeros(count, bool)
    reached[seeds] = True
    while len(new := ends[reached[starts] & ~reached[ends]]):
        reached[new] = True
    return reached


def components(count: int, starts: Rows, ends: Rows) -> Rows:
    """For each of `count` nodes, the first node that the edges connect it with."""
    firsts = np.arange(count)
    while (is_open := firsts[starts] != firsts[ends]).any():
        starts, ends = firsts[starts[is_open]], firsts[ends[is_open]]
        np.minimum.at(firsts, np.maximum(starts, ends), np.minimum(starts, ends))
        while ((further := firsts[firsts]) != firsts).any():
            firsts = further
    return firsts


def joined(lists: pa.Array, separator: str) -> pa.Array:
    return pc.binary_join(lists.cast(pa.large_list(pa.large_string())), pa.scalar(separator, pa.large_string()))


def row_hashes(columns: Mapping[str, object]) -> NDArray[np.int64]:
    """One 64-bit hash for each row, whatever the other rows hold."""
    table = pa.table(dict(columns))
    hashes: list[NDArray[Any]] = [np.empty(0, np.uint64)]
    # In chunks, because hashing makes a Python object of each text.
    for batch in table.to_batches(HASH_CHUNK):
        flat = pd.DataFrame({name: _hashable(batch[name]) for name in batch.column_names})
        hashes.append(pd.util.hash_pandas_object(flat, index=False).to_numpy())
    return np.concatenate(hashes).view(np.int64)


def key_hashes(label: str, keys: Texts) -> Hashes:
    texts = (f"{label} " + pd.Series(_as_text(keys), dtype="str")).to_numpy(object)
    return row_hashes({"key": pd.util.hash_array(texts, categorize=False)})


def mixed(numbers: Hashes) -> Hashes:
    """A hash of each number."""
    return np.asarray(pd.util.hash_array(numbers)).view(np.int64)


def _hashable(column: pa.Array) -> Any:
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = joined(column, "\x1f")
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        encoded = column.fill_null("").dictionary_encode()
        distinct = pd.util.hash_array(encoded.dictionary.to_numpy(zero_copy_only=False), categorize=False)
        return distinct[np.asarray(encoded.indices)]
    # With a null among them, NumPy would make floats or objects of all, and so change the other rows' hashes.
    if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        column = column.cast(pa.int64()).fill_null(np.iinfo(np.int64).min)
    return column.to_numpy(zero_copy_only=False)


def _in_chunks(values: Texts) -> pa.Array | pa.ChunkedArray:
    text = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, pa.large_string())
    return text.cast(pa.large_string())


def _as_text(values: Texts) -> pa.Array:
    text = _in_chunks(values)
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
