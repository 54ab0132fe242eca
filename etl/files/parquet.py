"""Columns of a Parquet file from elsewhere. What they would take in memory is checked before it is spent."""

from collections import Counter
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from domain.errors import InputError
from etl.files.limits import CELL_BYTES, check_expansion, check_size
from etl.files.paths import File

# Arrow cannot read these as a dictionary, so the size of their texts is not known beforehand.
DELTA_TEXT = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


def read_columns(file: File, wanted: Collection[str]) -> tuple[pa.Table, list[str]]:
    """Those of the `wanted` columns that it has, and the names of the others."""
    content = file.read()
    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
        chunks = [one for one in chunks if one.path_in_schema.partition(".")[0] in wanted]
        if any(DELTA_TEXT.intersection(one.encodings) for one in chunks):
            raise InputError(f"{file.label} has text in a delta encoding, which is not read. Save it as Parquet V1.")
        widths = {column.path: max(column.length, CELL_BYTES) for column in metadata.schema}
        sizes: Counter[str] = Counter()
        for one in chunks:
            sizes[one.path_in_schema] += max(one.total_uncompressed_size, one.num_values * widths[one.path_in_schema])
        check_size(f"{file.label}, unpacked,", sizes.total())
        # Sorted or empty columns shrink without limit, so several together are no sign of a bomb.
        check_expansion(file.label, len(content), max(sizes.values(), default=0))

        texts = {one.path_in_schema for one in chunks if one.physical_type == "BYTE_ARRAY"}
        parquet = pq.ParquetFile(pa.BufferReader(content), metadata=metadata, read_dictionary=list(texts))
        names = parquet.schema_arrow.names
        table = parquet.read([name for name in names if name in wanted])
        # A text is stored once however many rows hold it, so the sizes above do not bound it.
        size = sum(_text_bytes(chunk) for column in table.columns for chunk in column.chunks)
        check_size(f"{file.label}, unpacked,", size)
        check_expansion(file.label, len(content), size)
        table.validate(full=True)
        return table, [name for name in names if name not in wanted]
    except (pa.ArrowException, KeyError, OSError, UnicodeDecodeError):
        raise InputError(f"{file.label} is cut off, damaged or not a Parquet file. Export it again.") from None


def _text_bytes(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    return _text_bytes(cells.values) if hasattr(cells, "values") else 0
