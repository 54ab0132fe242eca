"""Statements over terms, grouped into triples over entities."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domain.statements import STRENGTHS
from pipeline.derive.column_operations import Rows, joined, lists_by_group


class MergedFacts:
    """`triples` has head, relation and tail, a row for each fact. The other members follow its rows."""

    def __init__(
        self, heads: Rows, relations: Rows, tails: Rows, names: pd.Index, read: Callable[[], pd.DataFrame]
    ) -> None:
        """For each statement: its two entities, and its relation's row in the sorted `names`. `read` gives the rest."""
        self.heads, self.tails, self._read = heads, tails, read
        codes = (heads * (tails.max(initial=0) + 1) + tails) * len(names) + relations
        _, first, self._triple_of_statement = np.unique(codes, return_index=True, return_inverse=True)
        self.triples = pd.DataFrame({"head": heads[first], "relation": names[relations[first]], "tail": tails[first]})

    @cached_property
    def statements(self) -> pd.DataFrame:
        """STATEMENTS' columns and `source`."""
        return self._read()

    def __len__(self) -> int:
        return len(self.triples)

    @cached_property
    def sources(self) -> pa.Array:
        return lists_by_group(self._triple_of_statement, self.statements["source"], len(self))

    @cached_property
    def curated(self) -> NDArray[np.bool_]:
        """Whether people wrote or checked any statement of each triple."""
        return np.bincount(self._triple_of_statement, ~self.statements["mined"].to_numpy(), len(self)) > 0

    def action(self) -> pa.Array:
        """What a drug does to its target. Where statements differ, all that they say. Null if none says."""
        is_given = (self.statements["action"] != "").to_numpy()
        actions = lists_by_group(self._triple_of_statement[is_given], self.statements["action"][is_given], len(self))
        return pc.if_else(pc.greater(pc.list_value_length(actions), 0), joined(actions, ", "), None)

    def provenance(self) -> pa.Array:
        """For each triple, a line for each statement of it."""
        said = self.statements
        lines = said["source"] + " | " + said["place"] + " | " + said["word"]
        lines = lines + (" | " + said["quote"]).where(said["quote"] != "", "")
        return lists_by_group(self._triple_of_statement, lines, len(self), distinct=False)

    def strength(self) -> pa.Array:
        """The strongest that any statement of a contraindication gives. Null for other facts."""
        strongest = strongest_of(self._triple_of_statement, self.statements["strength"], len(self))
        return pa.array([*STRENGTHS, None], pa.large_string()).take(strongest)


def strongest_of(groups: Rows, strengths: "pd.Series[str]", count: int) -> Rows:
    """For each group of statements, its strongest one's place in STRENGTHS. With none, the place after the last."""
    strongest = np.full(count, len(STRENGTHS))
    for place, strength in reversed(list(enumerate(STRENGTHS))):
        strongest[groups[(strengths == strength).to_numpy()]] = place
    return strongest
