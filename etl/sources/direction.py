"""Statements whose word, taken at face value, would join types that its relation cannot."""

import numpy as np
import numpy.typing as npt
import pandas as pd

from etl.sources.inference import types_by_ending
from etl.sources.problems import listed
from etl.sources.vocabulary import Vocabulary, map_distinct

SHAPE = ["relation", "head_type", "tail_type"]
SIDES = ("head", "tail")


def mend(rows: pd.DataFrame, vocabulary: Vocabulary) -> tuple[pd.DataFrame, list[str]]:
    """Turn round "diabetes, treatment, metformin", and read "消渴方, 中药, 黄连" as an ingredient."""
    exact = rows.loc[~map_distinct(rows["relation"], vocabulary.is_loose, "bool"), ["word", *SIDES, *SHAPE]]
    typed = (exact["head_type"] != "") | (exact["tail_type"] != "")
    for side in SIDES:
        exact.loc[~typed, f"{side}_type"] = types_by_ending(exact[side][~typed], vocabulary.layer)
    straight, turned = fits(exact, vocabulary), fits(turn(exact, pd.Series(True, exact.index)), vocabulary)

    # Given types decide for their row. Endings are weaker: they decide for a word, if no row speaks against it.
    both_told = (exact["head_type"] != "") & (exact["tail_type"] != "")
    words = set(exact["word"][~typed & both_told & turned & ~straight].unique())
    words -= set(exact["word"][~typed & straight & ~turned].unique())
    backwards = (typed & turned & ~straight) | (~typed & exact["word"].isin(words))
    notes = []
    if backwards.any():
        notes.append(about(rows.loc[exact.index[backwards]], "fit only from tail to head, and are turned round"))
        rows = turn(rows, backwards.reindex(rows.index, fill_value=False))

    for (word, head_type), misfits in exact[~straight & ~backwards].groupby(["word", "head_type"]):
        # Such a word says what the tail is, and leaves the relation to the two types.
        tail_type = vocabulary.known_type(str(word))
        if tail_type and not vocabulary.relation_of(str(word))[1]:
            meant = vocabulary.relations_between(str(head_type), tail_type)
            if len(meant) == 1 and meant[0] != misfits["relation"].iloc[0]:
                rows.loc[misfits.index, "relation"] = meant[0]
                notes.append(about(rows.loc[misfits.index], f"have a {head_type} as head, and are read as {meant[0]}"))
    return rows, notes


def turn(rows: pd.DataFrame, which: "pd.Series[bool]") -> pd.DataFrame:
    if not which.any():
        return rows
    opposite = {"head": "tail", "tail": "head", "head_type": "tail_type", "tail_type": "head_type"}
    return rows.assign(**{column: rows[column].mask(which, rows[other]) for column, other in opposite.items()})


def fits(rows: pd.DataFrame, vocabulary: Vocabulary) -> npt.NDArray[np.bool_]:
    """Whether each row's relation, which must be a known one, allows its types."""
    shapes = rows.groupby(SHAPE, sort=False).ngroup()
    distinct = rows[SHAPE][~shapes.duplicated()].itertuples(index=False, name=None)
    return np.array([vocabulary.joins(*shape) for shape in distinct], bool)[shapes.to_numpy()]


def about(rows: pd.DataFrame, remark: str) -> str:
    return f"{len(rows):,} statements {remark}: {listed(rows['word'].unique())}, first at {rows['place'].iloc[0]}."
