"""Formats made of tables with fixed columns. A table is known by its header, whatever a nightly job calls the file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from etl.files.grids import GRID_SUFFIXES, Grid, read_grid_tops, read_table_pieces
from etl.files.header import header_key
from etl.files.paths import File
from etl.patients.corrections.statuses import read_statuses
from etl.patients.dates import read_dates
from etl.patients.frames import first_filled, stack
from etl.patients.people import read_ids
from etl.patients.shelf import EVERYONE, Shelf, ShelvedTable

NULLS = ("NULL", "null", "\\N", "NA", "NaN", "nan")  # as databases, R and pandas write them
PATIENT_COLUMNS = ("patient", "patient_nbr", "subject_id", "person_id", "id")
ID_COLUMNS = (*PATIENT_COLUMNS, "encounter_id", "itemid")
WHOLE_NUMBERS = r"_id$|^anchor_|^icd_version$|^seq_num$"
# No format has these, but an export may add them to any table in order to cancel or correct its rows.
STATUS, UPDATED = "status", "updated_at"
MOST_FILES_LISTED = 30
# These come with a download. To report them as unread would send the user looking for lost records.
ABOUT_THE_DATA = ("readme", "license", "licence", "changelog", "sha256sums")


@dataclass(frozen=True)
class Table:
    name: str
    columns: str  # those that it must have, with spaces between
    optional: str = ""  # those that are read if it has them
    unless: str = ""  # words in the header or the file's name that mark a table like it


class Tables:
    """The tables among some files. It keeps track of what has been read, so that the rest can be reported."""

    def __init__(self, files: list[File]) -> None:
        self._tops = [(file, _top_rows(read_grid_tops(file))) for file in files if file.suffix in GRID_SUFFIXES]
        self._headers: dict[str, tuple[str, list[str]]] = {}  # by file: its table's name and columns
        self._read: dict[str, set[str]] = {}
        self._shelved: dict[Table, list[tuple[ShelvedTable, str]]] = {}
        self._whole: dict[Table, pd.DataFrame] = {}
        self.ids = EVERYONE  # the patients whose rows `each` gives

    def files(self, table: Table) -> list[File]:
        columns, unless = set(table.columns.split()), set(table.unless.split())
        return [
            file
            for file, rows in self._tops
            if any(columns <= row and not unless & (row | set(re.findall("[a-z]+", file.stem))) for row in rows)
        ]

    def shelve(self, tables: Iterable[Table], shelf: Shelf) -> int:
        """Read the tables about patients, for `each`. Returns how many rows they have."""
        count = 0
        for table in tables:
            patient = next(name for name in PATIENT_COLUMNS if name in table.columns.split())
            self._shelved[table] = [
                (shelf.put((rows, rows[patient]) for rows in self._pieces(table, file)), file.label)
                for file in self._labelled(table)
            ]
            count += sum(shelved.row_count for shelved, _ in self._shelved[table])
        return count

    def each(self, table: Table) -> Iterator[tuple[pd.DataFrame, str]]:
        """The declared columns of each file that holds the table, and what messages call it."""
        return ((shelved.rows(self.ids), label) for shelved, label in self._shelved[table])

    def whole(self, table: Table) -> pd.DataFrame:
        """The required columns of all the table's files, as for a dictionary. Empty if there is none."""
        if table not in self._whole:
            required = table.columns.split()
            pieces = (rows[required] for file in self._labelled(table) for rows in self._pieces(table, file))
            self._whole[table] = stack(pieces, dict.fromkeys(required, "str"))
        return self._whole[table].copy(deep=False)

    def _labelled(self, table: Table) -> list[File]:
        return [replace(file, label=f"{table.name} table, {file.label}") for file in self.files(table)]

    def _pieces(self, table: Table, file: File) -> Iterator[pd.DataFrame]:
        required = table.columns.split()
        declared = {*required, *table.optional.split(), STATUS, UPDATED}
        for rows in read_table_pieces(file, required):
            self._headers[file.name] = table.name, list(rows.columns)
            self._read.setdefault(file.name, set()).update(declared)
            rows = rows[[name for name in rows.columns if name in declared]]
            rows = rows[rows[required[0]].str.lower() != required[0]]  # joined exports repeat their header
            rows = rows.assign(**{name: rows[name].mask(rows[name].isin(NULLS), "") for name in rows.columns})
            # pandas writes 12.0 wherever a column of whole numbers has a gap.
            rows = rows.assign(
                **{name: rows[name].str.removesuffix(".0") for name in rows.filter(regex=WHOLE_NUMBERS).columns}
            )
            yield rows.assign(**{name: read_ids(rows[name], file.label) for name in ID_COLUMNS if name in required})

    def notes(self) -> list[str]:
        """The columns and the files that have not been read."""
        unread: dict[str, dict[str, None]] = {}
        for file_name, (table, columns) in self._headers.items():
            unread.setdefault(table, {}).update((name, None) for name in columns if name not in self._read[file_name])
        notes = [
            f"Columns of the {table} table that are not read: {', '.join(names)}."
            for table, names in unread.items()
            if names
        ]
        numbers = [
            re.sub(r"^file (\d+) of.*", r"\1", file.label)
            for file, _ in self._tops
            if file.name not in self._read and file.stem not in ABOUT_THE_DATA
        ]
        if numbers:
            listed = ", ".join(numbers[:MOST_FILES_LISTED]) + ("…" if len(numbers) > MOST_FILES_LISTED else "")
            notes.append(f"Files that are not read: {len(numbers):,}. Their places in name order: {listed}.")
        return notes


def row_statuses(rows: pd.DataFrame, label: str, dates: str | None, *own_columns: pd.Series) -> pd.DataFrame:
    """The raw event columns `void`, `certainty` and `version`, from the format's own status columns and added ones."""
    updated = read_dates(rows[UPDATED], label, dates) if UPDATED in rows else pd.Series(pd.NaT, rows.index)
    return read_statuses([*own_columns, rows[STATUS]] if STATUS in rows else list(own_columns), updated)


def record_ids(table: Table, rows: pd.DataFrame, own_id: str, *natural_key: pd.Series) -> pd.Series:
    """Each row's own id or, where the table has none, the cells that tell its rows apart."""
    ids = first_filled(rows, own_id)
    if natural_key and (ids == "").any():
        joined = natural_key[0].astype("str").fillna("")
        for cells in natural_key[1:]:
            joined = joined + "/" + cells.astype("str").fillna("")
        ids = ids.mask(ids == "", joined)
    return (f"{table.name}/" + ids).where(ids != "", "")


def _top_rows(grids: list[Grid]) -> list[set[str]]:
    return [set(map(header_key, row)) for grid in grids[:1] for row in grid.cells.to_numpy().tolist()]
