"""The columns of MEDS, from the types in which pandas and others save them."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc


def _without_nan(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_nan(cells), None, cells) if pa.types.is_floating(cells.type) else cells


def _text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.fill_null(_without_nan(cells).cast(pa.string()), "")


def _id(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A long one that was saved as a decimal would be spelled with an exponent, and so become another patient."""
    return _text(_without_nan(cells).cast(pa.int64()) if pa.types.is_floating(cells.type) else cells)


def _time(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_date(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.timestamp("us"))
    if not pa.types.is_timestamp(cells.type):
        raise TypeError(cells.type)
    return cells


def _first_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_nested(cells.type):
        return _text(cells)
    lists = cells.cast(pa.list_(pa.string())).to_pylist()
    return pa.chunked_array([[next(filter(None, texts or ()), "") for texts in lists]], pa.string())


COLUMNS: dict[str, Callable[[pa.ChunkedArray], pa.ChunkedArray]] = {
    **dict.fromkeys(("subject_id", "patient_id"), _id),
    **dict.fromkeys(("code", "numeric_value", "text_value", "unit", "status", "description"), _text),
    "time": _time,
    "parent_codes": _first_text,
}
HOLDS = {
    "subject_id": "whole numbers",
    "time": "timestamps",
    "numeric_value": "numbers",
    "parent_codes": "lists of codes",
}
