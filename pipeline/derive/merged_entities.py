"""Entities: the groups of terms that the aligner's links join."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from domain.statements import IDENTIFIED
from pipeline.derive.column_operations import (
    Hashes,
    Mask,
    Rows,
    Texts,
    components,
    key_hashes,
    mask_of,
    numbered,
    rows_of,
    sorted_rows,
)
from pipeline.derive.entity_nodes import NodeInputs, best_first, described_entities, node_properties, type_lists
from pipeline.derive.source_tables import SourceTables

# An entity takes the id of its first term in this order, so loading patients or an ontology changes no id.
ID_PREFERENCE = {"knowledge": False, "private": True, "own": False, "identified": True, "term": True}
# An entity lives in the node of its most used term, so a merge moves the fewer relationships.
KEY_PREFERENCE = {"knowledge": False, "private": True, "uses": False, "term": True}


class MergedEntities:
    """An entity is referred to by its row in `ids`, and a term by its row in `term_ids`.

    What costs time for each entity, such as its names, can be asked for some rows alone.
    """

    def __init__(self, sources: SourceTables, links: pd.DataFrame, glossary: pd.DataFrame) -> None:
        """The glossary's statements count, with the sources', towards which names are used most."""
        # This may outlast the `sources`, so it keeps nothing that would read the truth later.
        self.identifiers, self._stored = sources.identifiers, sources.stored
        self.links, self._glossary = links, glossary
        self._terms = sources.terms.assign(identified=sources.terms["term"].str.startswith(IDENTIFIED))
        order = sorted_rows(self._terms, ID_PREFERENCE)
        self.term_of_row = np.empty(len(order), np.intp)  # for each row of the sources' `terms`
        self.term_of_row[order], self.term_ids = numbered(self._terms["term"].iloc[order])
        firsts = components(len(self.term_ids), *(rows_of(self.term_ids, links[end]) for end in "ab"))
        is_first = firsts == np.arange(len(firsts))
        self.id_terms, self.entity_of_term = np.flatnonzero(is_first), (is_first.cumsum() - 1)[firsts]
        self.ids = self.term_ids[self.id_terms]
        self.statement_terms = self._statement_terms(sources.unused)

    def __len__(self) -> int:
        return len(self.ids)

    def rows(self, terms: Texts) -> Rows:
        """The entity of each term, or -1 for a term that no source has."""
        return np.append(self.entity_of_term, -1)[rows_of(self.term_ids, terms)]

    def _statement_terms(self, unused: pd.Index) -> tuple[Rows, Rows]:
        """The head and the tail of each stored statement. Both are -1 if either is not in use."""
        stored = self._stored
        places = rows_of(self.term_ids, stored.terms["term"])
        places[rows_of(unused, stored.terms["term"]) >= 0] = -1
        heads, tails = places[stored.outline.heads], places[stored.outline.tails]
        if len(unused):
            is_unused = (heads < 0) | (tails < 0)
            heads[is_unused] = tails[is_unused] = -1
        return heads, tails

    @cached_property
    def unordered_terms(self) -> pd.DataFrame:
        """The sources' terms with their `entity` and `uses`, in the sources' order."""
        by_glossary = (rows_of(self.term_ids, self._glossary[end]) for end in ("head", "tail"))
        counts = (
            np.bincount(ends + 1, minlength=len(self.term_ids) + 1)[1:]
            for ends in (*self.statement_terms, *by_glossary)
        )
        uses = np.sum(list(counts), axis=0)
        terms = self._terms.assign(entity=self.entity_of_term[self.term_of_row], uses=uses[self.term_of_row])
        return _without_misleading_synonyms(terms)

    @cached_property
    def terms(self) -> pd.DataFrame:
        """`unordered_terms` by entity, each entity's best name first."""
        return best_first(self.unordered_terms)

    def terms_of(self, rows: Rows) -> pd.DataFrame:
        """The part of `terms` that is about some entities."""
        return self.terms if self._are_all(rows) else best_first(self._unordered_terms_of(rows))

    def types_of(self, rows: Rows) -> pa.Array:
        """A list for each entity, which is empty unless the entity is among the rows."""
        terms = self._unordered_terms_of(rows)
        return type_lists(terms["entity"].to_numpy(), terms["type"], len(self))

    @cached_property
    def table(self) -> pa.Table:
        """The properties of each (:Entity)."""
        return node_properties(self.node_inputs)

    def table_of(self, rows: Rows) -> pa.Table:
        """Some rows of `table`. They are distinct, and in rising order."""
        return self.table if self._are_all(rows) else node_properties(self.node_inputs.of(mask_of(len(self), rows)))

    def _are_all(self, rows: Rows) -> bool:
        return len(rows) == len(self) and bool(mask_of(len(self), rows).all())

    def _unordered_terms_of(self, rows: Rows) -> pd.DataFrame:
        terms = self.unordered_terms
        return terms[mask_of(len(self), rows)[terms["entity"].to_numpy()]]

    @cached_property
    def node_inputs(self) -> NodeInputs:
        return NodeInputs(
            pd.DataFrame({"entity": np.arange(len(self)), "id": self.ids, "ubiquitous": self.ubiquitous}),
            self.unordered_terms,
            self.identifiers[["xref"]].assign(entity=self.rows(self.identifiers["term"])),
            self.links[["reason"]].assign(entity=self.rows(self.links["a"])),
        )

    @cached_property
    def public_terms(self) -> pd.DataFrame:
        """The rows of `terms` that may leave the hospital: none that only patient records gave or need."""
        return self.terms[self.terms["knowledge"]]

    def describe_public(self) -> pd.DataFrame:
        """The entities as `public_terms` and the knowledge sources' identifiers of those terms tell them."""
        is_public = self.identifiers["knowledge"] & (rows_of(self.public_terms["term"], self.identifiers["term"]) >= 0)
        terms, identifiers = self.public_terms, self.node_inputs.identifiers[is_public]
        described: pd.DataFrame = described_entities(self.ids[terms["entity"].unique()], terms, identifiers).to_pandas()
        return described

    @cached_property
    def ubiquitous(self) -> Mask:
        """Whether each entity is a compound that many herbs hold, and so is no mechanism of any."""
        return mask_of(len(self), self.rows(self._stored.ubiquitous_compounds))

    @cached_property
    def names(self) -> list[str]:
        return self.terms.drop_duplicates("entity")["name"].tolist()

    @cached_property
    def naming_terms(self) -> list[str]:
        """The term whose name each entity bears."""
        return self.term_ids[self._best_terms(best_first)].tolist()

    @cached_property
    def keys(self) -> pd.Index:
        """The term that is the key of each entity's node."""
        return self.term_ids[self._key_terms]

    @cached_property
    def term_hashes(self) -> Hashes:
        return key_hashes("Entity", self.term_ids)

    @cached_property
    def key_hashes(self) -> Hashes:
        return self.term_hashes[self._key_terms]

    @cached_property
    def _key_terms(self) -> Rows:
        return self._best_terms(lambda terms: terms.iloc[sorted_rows(terms, KEY_PREFERENCE)])

    def _best_terms(self, ordered: Callable[[pd.DataFrame], pd.DataFrame]) -> Rows:
        """For each entity, the term of its first row in some order. Most have one term, and so no choice."""
        terms, has_choice = self.unordered_terms, np.bincount(self.entity_of_term, minlength=len(self)) > 1
        best = ordered(terms[has_choice[terms["entity"].to_numpy()]]).drop_duplicates("entity")
        places = np.empty(len(self), np.intp)
        places[self.entity_of_term] = np.arange(len(self.term_ids))
        places[best["entity"].to_numpy()] = rows_of(self.term_ids, best["term"])
        return places


def _without_misleading_synonyms(terms: pd.DataFrame) -> pd.DataFrame:
    """A name that is one entity's own does not also name another, for which an ontology lists it as a synonym."""
    if not terms["synonym"].any():
        return terms
    folded, is_synonym = terms["name"].str.lower(), terms["synonym"].to_numpy()
    is_taken = rows_of(pd.Index(folded[~is_synonym]), folded) >= 0
    has_label = rows_of(pd.Index(terms["term"][~is_synonym]), terms["term"]) >= 0
    return terms[~(is_synonym & is_taken & has_label)]
