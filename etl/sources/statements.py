"""From statements in a source's own words to typed terms and facts."""

import numpy as np
import pandas as pd

from etl.sources.inference import infer_types, types_by_ending
from etl.sources.problems import listed
from etl.sources.source import Source
from etl.sources.vocabulary import Vocabulary, map_distinct

# A type is a source's word too, and "" where it gives none.
STATEMENT_COLUMNS = ["head", "head_type", "word", "tail", "tail_type", "place", "quote"]
SHAPE = ["relation", "head_type", "tail_type"]
SIDES = ("head", "tail")


def build_source(
    statements: pd.DataFrame, names: pd.DataFrame, vocabulary: Vocabulary, tradition: str | None, notes: list[str]
) -> Source:
    """`names` [name, type] are typed names, which need not be in any statement."""

    def as_type(words: "pd.Series[str]") -> "pd.Series[str]":
        return map_distinct(words, lambda word: word and vocabulary.type_of(word))

    names = names.assign(type=as_type(names["type"]))
    rows = relate(statements.reset_index(drop=True), vocabulary)
    rows = rows.assign(head_type=as_type(rows["head_type"]), tail_type=as_type(rows["tail_type"]))
    backwards = _backwards(rows, vocabulary)
    if backwards.any():
        notes = [*notes, _about(rows[backwards], "fit their relation only from tail to head, and are turned round")]
        rows = _turn(rows, backwards)

    ends = pd.concat(
        [
            pd.DataFrame({"name": rows[side], "type": rows[f"{side}_type"], "relation": rows["relation"], "side": n})
            for n, side in enumerate(SIDES)
        ],
        ignore_index=True,
    )
    untyped = ends["type"] == ""
    if untyped.any():
        declared = pd.concat([names, ends.loc[~untyped, ["name", "type"]]]).drop_duplicates()
        inferred = infer_types(ends if untyped.all() else ends[untyped], declared, vocabulary, tradition)
        ends["type"] = inferred if untyped.all() else ends["type"].mask(untyped, inferred)

    named = pd.concat([ends[["name", "type"]], names], ignore_index=True)
    named.insert(0, "term", map_distinct(named["type"], lambda kind: f"{vocabulary.family(kind)}:") + named["name"])
    for n, side in enumerate(SIDES):
        part = named.iloc[n * len(rows) : (n + 1) * len(rows)].set_axis(rows.index)
        rows[side], rows[f"{side}_type"] = part["term"], part["type"]
    terms = named.drop_duplicates(["name", "type"], ignore_index=True)
    notes = [*notes, *vocabulary.notes(), *_remarks(rows, terms, vocabulary)]
    return Source(terms, as_facts(rows), vocabulary.additions(rows[SHAPE].drop_duplicates()), notes)


def relate(statements: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """Add each word's relation, and put head and tail in its direction."""
    words = statements["word"]
    rows = statements.assign(relation=map_distinct(words, lambda word: vocabulary.relation_of(word)[0]))
    return _turn(rows, map_distinct(words, lambda word: vocabulary.relation_of(word)[1], "bool"))


def as_facts(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["head", "relation", "tail", "word", "place", "quote"]]


def _turn(rows: pd.DataFrame, which: "pd.Series[bool]") -> pd.DataFrame:
    if not which.any():
        return rows
    opposite = {"head": "tail", "tail": "head", "head_type": "tail_type", "tail_type": "head_type"}
    return rows.assign(**{column: rows[column].mask(which, rows[other]) for column, other in opposite.items()})


def _backwards(rows: pd.DataFrame, vocabulary: Vocabulary) -> "pd.Series[bool]":
    """Rows such as "diabetes, treatment, metformin". Given types decide for a row, name endings for a whole word."""
    exact = rows[~map_distinct(rows["relation"], vocabulary.is_loose, "bool")]
    typed = (exact["head_type"] != "") | (exact["tail_type"] != "")
    straight, turned = _fits(exact[typed], vocabulary)
    by_type = exact.index[typed][turned & ~straight]

    bare = exact[~typed]
    hints = {f"{side}_type": types_by_ending(bare[side], vocabulary.layer) for side in SIDES}
    straight, turned = _fits(bare.assign(**hints), vocabulary)
    words = set(bare["word"][turned & ~straight].unique()) - set(bare["word"][straight & ~turned].unique())
    return pd.Series(rows.index.isin(by_type.union(bare.index[bare["word"].isin(words)])), index=rows.index)


def _fits(rows: pd.DataFrame, vocabulary: Vocabulary) -> np.ndarray:
    """Whether each row's types fit its relation as they stand, and whether they do when turned round."""
    shapes = rows.groupby(SHAPE, sort=False).ngroup().to_numpy()
    distinct = rows[SHAPE].iloc[np.unique(shapes, return_index=True)[1]].itertuples(index=False, name=None)
    fits = [(vocabulary.joins(name, head, tail), vocabulary.joins(name, tail, head)) for name, head, tail in distinct]
    return np.array(fits, bool).reshape(-1, 2)[shapes].T


def _remarks(rows: pd.DataFrame, terms: pd.DataFrame, vocabulary: Vocabulary) -> list[str]:
    remarks = []
    unknown = terms["name"][terms["type"] == "Thing"]
    if len(unknown):
        remarks.append(f"Nothing tells the type of {len(unknown):,} names, so each is a Thing: {listed(unknown)}.")
    checked = rows[rows["relation"].isin(vocabulary.layer.relations) & (rows[SHAPE[1:]] != "Thing").all(axis="columns")]
    outside = checked[~_fits(checked, vocabulary)[0]]
    if len(outside):
        remarks.append(_about(outside, "join types outside their relation's domain or range, and are kept"))
    loops = rows[rows["head"] == rows["tail"]]
    if len(loops):
        remarks.append(_about(loops, "join a name to itself"))
    return remarks


def _about(rows: pd.DataFrame, remark: str) -> str:
    return f"{len(rows):,} statements {remark}: {listed(rows['word'].unique())}, first at {rows['place'].iloc[0]}."
