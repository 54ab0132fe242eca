"""Cells that hold several names, or a word for none."""

import re

import pandas as pd

from etl.sources.options import TripleOptions
from etl.sources.problems import listed
from support.errors import InputError

# Parts the items of a JSON list once they are in a cell.
ITEM_BREAK = "\x1f"
SEPARATORS = "、，；;|\r\n"
BRACKETED = r"[(（\[【][^()（）\[\]【】]*[)）\]】]"
CHINESE = "[\u3400-\u9fff]"
LIST_MARK = f"[{SEPARATORS}{ITEM_BREAK}]|{CHINESE},"
MAX_PAIRS = 5_000_000
NOTHING = ("-", "--", "—", "——", "/", "无", "暂无")
MAYBE_NOTHING = ("null", "none", "na", "n/a", "nan", "nil")


def blank_out(cells: pd.DataFrame, options: TripleOptions) -> pd.DataFrame:
    """Empty the cells that hold a word of --empty."""
    words = [word.strip() for word in options.empty.split(",")] if options.empty else []
    return cells.mask(cells.isin(words), "") if words else cells


def blank_out_in_lists(cells: pd.DataFrame, label: str, options: TripleOptions) -> pd.DataFrame:
    """In a sheet of lists, dashes stand for nothing too. A "null" that keeps coming back may, or may be a name."""
    if options.empty is None:
        every = pd.concat([cells[column] for column in cells])
        counts = every[every.str.lower().isin(MAYBE_NOTHING)].value_counts()
        if len(counts) and counts.iloc[0] > 2:
            word = counts.index[0]
            raise InputError(
                f"{label}: {counts.iloc[0]:,} cells say {word!r}. "
                f"If that means an empty cell, give --empty {word}; if it is a name, give --empty ''."
            )
    return blank_out(cells.mask(cells.isin(NOTHING), ""), options)


def split_lists(cells: "pd.Series[str]", label: str, header: str, options: TripleOptions) -> "pd.Series[str]":
    """One name for each item of each cell, under its row's number."""
    if options.separators is not None:
        return split_items(cells, options.separators)
    # A comma parts Chinese names, but it is common inside English ones: "Diabetes Mellitus, Type 2".
    between = f"({CHINESE}[)）]?) *, *"
    marked = cells.str.replace(f"{between}({CHINESE})", r"\1，\2", regex=True)
    marked = marked.str.replace(f"{between}({CHINESE})", r"\1，\2", regex=True)
    items = split_items(marked, SEPARATORS).str.rstrip("。")
    filled = cells[cells != ""]
    commas = items.str.replace(BRACKETED, "", regex=True).str.count(r",\D")
    if items.index.is_unique and commas.sum() > 1 and (commas > 0).sum() > len(filled) / 3:
        raise InputError(
            f"{label}: cells under {header!r} hold commas, such as {listed(items[commas > 0].head(1))}. "
            "If they are lists, give --separators ','; if they are names, give --separators ''."
        )
    return items[items != ""]


def split_items(cells: "pd.Series[str]", separators: str) -> "pd.Series[str]":
    """Split at the separators, except inside brackets: 黄连（酒炒，后下） is one item."""
    marks = f"[{re.escape(separators + ITEM_BREAK)}]"
    filled = cells[cells != ""]
    several = filled.str.contains(marks)
    if not several.any():
        return filled
    item = re.compile(f"(?:{BRACKETED}|[^{marks[1:]})+")
    items = filled[several].map(item.findall).explode().dropna().astype("str").str.strip()
    return pd.concat([filled[~several], items[items != ""]]).sort_index(kind="stable")


def pair_up(heads: "pd.Series[str]", tails: "pd.Series[str]", label: str) -> pd.DataFrame:
    """Every head of a row with every tail of it."""
    count = (heads.index.value_counts() * tails.index.value_counts()).sum()
    if count > max(MAX_PAIRS, len(heads), len(tails)):
        raise InputError(f"{label}: the lists in its cells make {count:,.0f} facts, over the limit of {MAX_PAIRS:,}.")
    return heads.to_frame("head").join(tails.to_frame("tail"), how="inner")
