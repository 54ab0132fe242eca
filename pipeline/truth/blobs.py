"""Tables and documents as named blobs in Neo4j. Changes are staged, and committed all at once."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from pydantic import TypeAdapter

from cypher.database import Database, Transaction
from cypher.store import PAGE_MARK, blob_digests, blob_names, read_blob, read_pages, write_blobs
from domain.tables import TableSchema

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    from numpy.typing import NDArray

Value = TypeVar("Value")
PAGE_NAME_LENGTH = 32
# Past this, Parquet stores a column's texts in full, and not as numbers. Its default holds only 40,000 terms.
DICTIONARY_BYTES = 1 << 28


class Blobs:
    """A blob may own pages: small blobs that are named by their content, and that it lists."""

    def __init__(self, database: Database, earlier: Blobs | None = None) -> None:
        self.database = database
        self._digests = blob_digests(database)
        self._staged: dict[str, bytes | None] = {}
        self._decoded: dict[str, object] = {}
        self._derived: dict[str, tuple[str, object]] = {}
        if earlier:
            self._derived = dict(earlier._derived)
            unchanged = (key for key in earlier._decoded if earlier._digests[key] == self._digests.get(key))
            self._decoded = {key: earlier._decoded[key] for key in unchanged}

    def __contains__(self, key: str) -> bool:
        return key in self._digests

    def digests(self, *prefixes: str) -> dict[str, str]:
        """The SHA-256 sum of each blob whose key has one of the prefixes."""
        return {key: digest for key, digest in sorted(self._digests.items()) if key.startswith(prefixes)}

    def content(self, key: str) -> bytes:
        return self._staged.get(key) or read_blob(self.database, key, self._digests[key])

    def decoded(self, key: str, decode: Callable[[bytes], Value]) -> Value:
        if key not in self._decoded:
            self._decoded[key] = decode(self.content(key))
        return cast(Value, self._decoded[key])

    def derived(self, name: str, inputs: str, derive: Callable[[], Value]) -> Value:
        """Keep a result in memory, also for later readings, as long as `inputs` is the digest of what it rests on."""
        if name not in self._derived or self._derived[name][0] != inputs:
            self._derived[name] = inputs, derive()
        return cast(Value, self._derived[name][1])

    def stage(self, key: str, content: bytes, decoded: object = None) -> None:
        if key.startswith(PAGE_MARK):  # as from a backup
            self._staged[key] = content
            return
        digest = hashlib.sha256(content).hexdigest()
        if self._digests.get(key) != digest:
            self._digests[key], self._staged[key] = digest, content
            self._decoded.pop(key, None)
        if decoded is not None:
            self._decoded[key] = decoded

    def drop(self, prefix: str) -> None:
        for key in self.digests(prefix):
            del self._digests[key]
            self._decoded.pop(key, None)
            self._staged[key] = None
        self._staged |= dict.fromkeys(self._page_keys(prefix))

    def pages(self, owner: str, names: Sequence[str]) -> list[bytes]:
        return list(self._page_contents([_page_key(owner, name) for name in names]).values())

    def stage_page(self, owner: str, content: bytes) -> str:
        """Returns the page's name."""
        name = hashlib.sha256(content).hexdigest()[:PAGE_NAME_LENGTH]
        self._staged[_page_key(owner, name)] = content
        return name

    def drop_pages(self, owner: str, names: Sequence[str]) -> None:
        self._staged |= dict.fromkeys(_page_key(owner, name) for name in names)

    def contents(self) -> dict[str, bytes]:
        """Every blob and page."""
        return {key: self.content(key) for key in self.digests("")} | self._page_contents(self._page_keys(""))

    def _page_keys(self, prefix: str) -> list[str]:
        keys = {*blob_names(self.database, PAGE_MARK + prefix), *self._staged}
        return sorted(key for key in keys if key.startswith(PAGE_MARK + prefix) and self._staged.get(key, True))

    def _page_contents(self, keys: Sequence[str]) -> dict[str, bytes]:
        stored = read_pages(self.database, [key for key in keys if not self._staged.get(key)])
        return {key: self._staged.get(key) or stored[key] for key in keys}

    def release_memory(self) -> None:
        self._decoded.clear()
        self._derived.clear()

    def commit(self, graph_follows: bool, also: Callable[[Transaction], None] | None) -> None:
        def write(transaction: Transaction) -> None:
            write_blobs(transaction, self._staged, graph_follows)
            if also:
                also(transaction)

        if self._staged or also:
            self.database.atomically(write)
            self._staged = {}


def _page_key(owner: str, name: str) -> str:
    return f"{PAGE_MARK}{owner}/{name}"


@dataclass(frozen=True)
class StoredTable:
    """Parquet. One that was never written reads as empty."""

    blobs: Blobs
    key: str
    schema: TableSchema

    @property
    def exists(self) -> bool:
        return self.key in self.blobs

    @property
    def digest(self) -> str | None:
        return self.blobs.digests(self.key).get(self.key)

    def read(self) -> pd.DataFrame:
        if not self.exists:
            return self.schema.empty()
        return self.blobs.decoded(self.key, lambda content: self.schema.check(_parquet(content).to_pandas()))

    def read_arrow(self, columns: list[str] | None = None) -> pa.Table:
        """Lists take a fraction of the time and memory that they do in pandas. It is read anew each time."""
        import pyarrow as pa  # `status` starts without it.

        wanted = columns or self.schema.names
        if self.exists and (table := _parquet(self.blobs.content(self.key), wanted)).column_names == wanted:
            return table
        return pa.Table.from_pandas(self.read()[wanted], preserve_index=False)

    def columns(self) -> StoredColumns:
        """The table as it is now, whatever is written later. It must exist."""
        return StoredColumns(self.blobs.content(self.key), self.schema)

    def write(self, table: pd.DataFrame) -> None:
        checked = self.schema.check(table).reset_index(drop=True)
        content = checked.to_parquet(index=False, compression="zstd", dictionary_pagesize_limit=DICTIONARY_BYTES)
        self.blobs.stage(self.key, content, checked)

    def drop(self) -> None:
        self.blobs.drop(self.key)


class StoredColumns:
    """Each column is decoded when first needed, and text only as far as its distinct values and their numbers."""

    def __init__(self, content: bytes, schema: TableSchema) -> None:
        self._content, self._schema = content, schema
        self._decoded: dict[str, pa.Array] = {}

    def __getitem__(self, name: str) -> pa.Array:
        if name not in self._decoded:
            is_text = self._schema.dtypes[name] == "str"
            self._decoded[name] = _parquet(self._content, [name], as_numbers=is_text)[name].combine_chunks()
        return self._decoded[name]

    def rows(self, wanted: NDArray[np.bool_]) -> pd.DataFrame:
        import pyarrow as pa  # `status` starts without it.

        columns = {name: self[name].filter(wanted) for name in self._schema.names}
        as_text = {
            name: column.dictionary.cast(pa.large_string()).take(column.indices)
            for name, column in columns.items()
            if pa.types.is_dictionary(column.type)
        }
        return self._schema.check(pa.table(columns | as_text).to_pandas())


@dataclass(frozen=True)
class StoredDocument(Generic[Value]):
    """JSON."""

    blobs: Blobs
    key: str
    adapter: TypeAdapter[Value]

    def read(self) -> Value | None:
        return self.blobs.decoded(self.key, self.adapter.validate_json) if self.key in self.blobs else None

    def write(self, value: Value) -> None:
        self.blobs.stage(self.key, self.adapter.dump_json(value, warnings="error"), value)


def _parquet(content: bytes, columns: list[str] | None = None, as_numbers: bool = False) -> pa.Table:
    import pyarrow as pa  # `status` starts without it.
    from pyarrow.parquet import ParquetFile

    return ParquetFile(pa.BufferReader(content), read_dictionary=columns if as_numbers else None).read(columns)
