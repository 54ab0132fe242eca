"""Which facts are held out. A fact keeps its part from night to night, through merges, splits and reloads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from models.ranking.kernels import Ints
from models.ranking.vocabulary import Vocabulary

# Where facts of two parts become one fact, the lower part wins: what was trained on is never tested.
TRAINING, VALIDATION, TEST = range(3)
PART_SHARE = 0.05
UNPLACED = 3


@dataclass(frozen=True)
class Ledger:
    """The part of every fact so far, those since unloaded too. Its ends are groups of terms, which outlive ids."""

    groups: pd.DataFrame  # group, term. The first groups are the entities of the run that wrote it, in order
    facts: pd.DataFrame  # head, relation, tail, part, present

    def save(self, folder: Path) -> None:
        self.groups.to_parquet(folder / "split_terms.parquet")
        self.facts.to_parquet(folder / "split_facts.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(pd.read_parquet(folder / "split_terms.parquet"), pd.read_parquet(folder / "split_facts.parquet"))


@dataclass(frozen=True)
class Split:
    parts: Ints  # for each of the vocabulary's triples
    ledger: Ledger
    earlier_groups: Ints  # for each entity, the earlier ledger's group that shares most terms with it, or -1
    changed: float  # facts that came or went, as a share of the present ones


def split_facts(vocabulary: Vocabulary, seed: int, earlier: Ledger | None) -> Split:
    """Place what the earlier ledger does not know so that validation and test each have their share."""
    terms = vocabulary.entities["terms"].explode().dropna()
    groups = pd.DataFrame({"group": terms.index, "term": terms.astype("str").array})
    triples = vocabulary.triples
    parts = np.full(len(triples), UNPLACED)
    facts = vocabulary.decode(triples).assign(head=triples[:, 0], tail=triples[:, 2])
    earlier = earlier or Ledger(groups[:0], facts[:0].assign(part=0, present=False))

    shared = earlier.groups.merge(groups, on="term", suffixes=("_then", "_now"))
    shared = shared.groupby(["group_then", "group_now"], as_index=False).size()
    rows, found = _found_again(earlier.facts, shared, vocabulary)
    np.minimum.at(parts, found, earlier.facts["part"].to_numpy()[rows])
    earlier_groups = np.full(len(vocabulary.entities), -1)
    closest = shared.sort_values("size", ascending=False, kind="stable").drop_duplicates("group_now")
    earlier_groups[closest["group_now"]] = closest["group_then"]

    new = np.flatnonzero(parts == UNPLACED)
    new = new[lots(vocabulary, triples[new], seed).argsort()]
    parts[new] = TRAINING
    for part in TEST, VALIDATION:
        # Deleted facts are made up for slowly, so that a night's new facts are not all held out.
        short = max(round(PART_SHARE * len(triples)) - int((parts == part).sum()), 0)
        taken, new = np.split(new, [min(short, round(2 * PART_SHARE * len(new)))])
        parts[taken] = part

    # A fact is kept as it was until all its terms are back: the absent ones may return as entities of their own.
    partial = earlier.groups["group"][~earlier.groups["term"].isin(groups["term"])]
    lost = earlier.facts["head"].isin(partial) | earlier.facts["tail"].isin(partial)
    again = np.isin(np.arange(len(earlier.facts)), rows)
    gone = earlier.facts[lost | ~again].assign(present=False)
    was_present = earlier.facts["present"].to_numpy()
    changed = len(triples) - len(np.unique(found[was_present[rows]])) + (was_present & ~again).sum()
    gone_groups = earlier.groups[earlier.groups["group"].isin(pd.concat([gone["head"], gone["tail"]]))]
    offset = len(vocabulary.entities)
    ledger = Ledger(
        pd.concat([groups, gone_groups.assign(group=gone_groups["group"] + offset)], ignore_index=True),
        pd.concat(
            [
                facts.assign(part=parts, present=True),
                gone.assign(head=gone["head"] + offset, tail=gone["tail"] + offset),
            ],
            ignore_index=True,
        ),
    )
    return Split(parts, ledger, earlier_groups, float(changed / len(triples)))


def lots(vocabulary: Vocabulary, triples: Ints, seed: int) -> Ints:
    """A random number for each fact, which depends on nothing but its ids and the seed."""
    hashes = pd.util.hash_pandas_object(vocabulary.decode(triples), index=False, hash_key=f"{seed:016}")
    return np.asarray(hashes // 2, np.int64)


def _found_again(facts: pd.DataFrame, shared: pd.DataFrame, vocabulary: Vocabulary) -> tuple[Ints, Ints]:
    """Pairs of an earlier fact's row and a present fact's, where each end has a term in common."""
    moved = facts.assign(
        row=np.arange(len(facts)), relation=vocabulary.relations.index.get_indexer(pd.Index(facts["relation"]))
    )
    moved = moved[moved["relation"] >= 0]
    for end in "head", "tail":
        moves = pd.DataFrame({end: shared["group_then"], f"new_{end}": shared["group_now"]})
        moved = moved.merge(moves, on=end)
    universe = vocabulary.universe
    keys = universe.keys(universe.canonical(moved[["new_head", "relation", "new_tail"]].to_numpy(np.int64)))
    found = pd.Index(universe.keys(vocabulary.triples)).get_indexer(pd.Index(keys))
    return moved["row"].to_numpy()[found >= 0], found[found >= 0]
