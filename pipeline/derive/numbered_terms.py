"""The terms in use, each with a number. No merge changes these, so they are kept from one derivation to the next."""

from functools import cached_property

import numpy as np
import pandas as pd

from domain.statements import IDENTIFIED
from pipeline.derive.column_operations import Hashes, Rows, key_hashes, numbered, rows_of, sorted_rows
from pipeline.derive.source_tables import SourceTables

# An entity takes the id of its first term in this order, so loading patients or an ontology changes no id.
ID_PREFERENCE = {"knowledge": False, "private": True, "own": False, "identified": True, "term": True}


class NumberedTerms:
    def __init__(self, sources: SourceTables) -> None:
        # This may outlast the `sources`, so it keeps nothing that would read the truth later.
        self.identifiers, self.stored = sources.identifiers, sources.stored
        self._terms = sources.terms.assign(identified=sources.terms["term"].str.startswith(IDENTIFIED))
        order = sorted_rows(self._terms, ID_PREFERENCE)
        self.of_row = np.empty(len(order), np.intp)  # for each row of the sources' `terms`
        self.of_row[order], self.ids = numbered(self._terms["term"].iloc[order])
        self.of_statements = self._statement_terms(sources.unused)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The sources' `terms` that may name an entity, under their own index."""
        return _without_misleading_synonyms(self._terms)

    @cached_property
    def hashes(self) -> Hashes:
        return key_hashes("Entity", self.ids)

    @cached_property
    def uses(self) -> Rows:
        """How many of the stored statements' ends each term is."""
        heads, tails = self.of_statements
        return self.counts(heads) + self.counts(tails)

    def counts(self, terms: Rows) -> Rows:
        """How often each term is among some, in which -1 is none."""
        return np.bincount(terms + 1, minlength=len(self.ids) + 1)[1:]

    def _statement_terms(self, unused: pd.Index) -> tuple[Rows, Rows]:
        """The head and the tail of each stored statement. Both are -1 if either is not in use."""
        stored = self.stored
        places = rows_of(self.ids, stored.terms["term"])
        places[rows_of(unused, stored.terms["term"]) >= 0] = -1
        heads, tails = places[stored.outline.heads], places[stored.outline.tails]
        if len(unused):
            is_unused = (heads < 0) | (tails < 0)
            heads[is_unused] = tails[is_unused] = -1
        return heads, tails


def _without_misleading_synonyms(terms: pd.DataFrame) -> pd.DataFrame:
    """A name that is one entity's own does not also name another, for which an ontology lists it as a synonym."""
    if not terms["synonym"].any():
        return terms
    folded, is_synonym = terms["name"].str.lower(), terms["synonym"].to_numpy()
    is_taken = rows_of(pd.Index(folded[~is_synonym]), folded) >= 0
    has_label = rows_of(pd.Index(terms["term"][~is_synonym]), terms["term"]) >= 0
    return terms[~(is_synonym & is_taken & has_label)]
