"""A file as grids of text, and a grid as a table under its header."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from etl.files.delimited import split_cells
from etl.files.paths import File
from etl.files.text import read_text
from etl.files.workbooks import WORKBOOK_SUFFIXES, read_sheets
from support.errors import InputError

GRID_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOK_SUFFIXES)
HEADER_SEARCH_ROWS = 30
# Every kind of space, and the invisible marks that come with pasted text and joined files.
BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\u2060\ufeff"


@dataclass(frozen=True)
class Grid:
    label: str  # the file, and the sheet where there are several
    cells: pd.DataFrame  # trimmed text, "" where empty; columns count from 0; indexed by row number; no empty rows

    def table(self, required: Collection[str] = ()) -> pd.DataFrame:
        """The rows under the header, which is the first row with all the `required` names or else the fullest."""
        top = self.cells.head(HEADER_SEARCH_ROWS)
        wanted = {name.casefold() for name in required}
        rows = {number: [cell.casefold() for cell in row] for number, row in zip(top.index, top.values, strict=True)}
        fitting = [number for number, row in rows.items() if wanted <= set(row)]
        if not fitting:
            raise InputError(f"{self.label} needs a header with the columns {', '.join(required)}.")
        number = fitting[0] if wanted else self.first_full_row()
        header = rows[number]
        named = [column for column, name in enumerate(header) if name]
        body = self.cells.loc[number + 1 :, named]
        if len({header[column] for column in named}) < len(named):
            raise InputError(f"{self.label} row {number}: two columns have the same name. Rename one.")
        return body.set_axis([header[column] for column in named], axis="columns")

    def first_full_row(self) -> int:
        """The first row that is not a title: it fills more than half as many cells as the fullest near the top."""
        filled = (self.cells.head(HEADER_SEARCH_ROWS) != "").sum(axis="columns")
        return int(filled.index[filled > filled.max() / 2][0])


def read_grids(file: File, delimiter: str | None = None, sheet: str | None = None) -> list[Grid]:
    """One grid for a text file, or one for each visible sheet of a workbook. Empty ones are left out."""
    if file.suffix in WORKBOOK_SUFFIXES:
        sheets = read_sheets(file, sheet)
    else:
        text = read_text(file)
        sheets = {"": split_cells(text, file.label, delimiter)} if text else {}
    filled = {name: trimmed for name, cells in sheets.items() if not (trimmed := tidy(cells)).empty}
    return [Grid(f"{file.label} [{name}]" if len(filled) > 1 else file.label, cells) for name, cells in filled.items()]


def read_table(file: File, required: Collection[str] = (), delimiter: str | None = None) -> pd.DataFrame:
    """The file's first grid under its header. Column names are in lower case, and the index is the row number."""
    grids = read_grids(file, delimiter)
    if not grids:
        raise InputError(f"{file.label} is empty.")
    return grids[0].table(required)


def tidy(cells: pd.DataFrame) -> pd.DataFrame:
    """Trim the cells and drop the empty rows."""
    trimmed = pd.DataFrame({column: cells[column].str.strip(BLANKS) for column in cells})
    filled = (trimmed != "").any(axis="columns")
    return trimmed if filled.all() else trimmed[filled]
