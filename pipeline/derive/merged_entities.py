"""Entities: the groups of terms that the aligner's links join."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.derive.column_operations import (
    Hashes,
    Mask,
    Rows,
    Texts,
    components,
    mask_of,
    rows_of,
    sorted_rows,
)
from pipeline.derive.entity_nodes import NodeInputs, best_first, described_entities, node_properties, type_lists
from pipeline.derive.numbered_terms import NumberedTerms

# An entity lives in the node of its most used term, so a merge moves the fewer relationships.
KEY_PREFERENCE = {"knowledge": False, "private": True, "uses": False, "term": True}


class MergedEntities:
    """An entity is referred to by its row in `ids`, and a term by its row in `term_ids`.

    What costs time for each entity, such as its names, can be asked for some rows alone.
    """

    def __init__(self, terms: NumberedTerms, links: pd.DataFrame, glossary: pd.DataFrame) -> None:
        """The glossary's statements count, with the sources', towards which names are used most."""
        self._numbered, self.links, self._glossary = terms, links, glossary
        self.term_ids, self.term_of_row, self.identifiers = terms.ids, terms.of_row, terms.identifiers
        self.statement_terms = terms.of_statements
        self._linked, others = np.split(rows_of(self.term_ids, pd.concat([links["a"], links["b"]])), 2)
        firsts = components(len(self.term_ids), self._linked, others)
        is_first = firsts == np.arange(len(firsts))
        self.id_terms, self.entity_of_term = np.flatnonzero(is_first), (is_first.cumsum() - 1)[firsts]
        self.ids = self.term_ids[self.id_terms]

    def __len__(self) -> int:
        return len(self.ids)

    def rows(self, terms: Texts) -> Rows:
        """The entity of each term, or -1 for a term that no source has."""
        return np.append(self.entity_of_term, -1)[rows_of(self.term_ids, terms)]

    @cached_property
    def unordered_terms(self) -> pd.DataFrame:
        """The sources' terms with their `entity` and `uses`, in the sources' order."""
        by_glossary = rows_of(self.term_ids, pd.concat([self._glossary["head"], self._glossary["tail"]]))
        uses, terms = self._numbered.uses + self._numbered.counts(by_glossary), self._numbered.rows
        own = self.term_of_row[terms.index]
        return terms.assign(entity=self.entity_of_term[own], uses=uses[own])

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
            self.links[["reason"]].assign(entity=self.entity_of_term[self._linked]),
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
        return mask_of(len(self), self.rows(self._numbered.stored.ubiquitous_compounds))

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

    @property
    def term_hashes(self) -> Hashes:
        return self._numbered.hashes

    @cached_property
    def key_hashes(self) -> Hashes:
        return self.term_hashes[self._key_terms]

    @cached_property
    def _key_terms(self) -> Rows:
        return self._best_terms(lambda terms: terms.iloc[sorted_rows(terms, KEY_PREFERENCE)])

    def _best_terms(self, ordered: Callable[[pd.DataFrame], pd.DataFrame]) -> Rows:
        """For each entity, the term of its first row in some order. Most have one term, and so no choice."""
        terms, has_choice = self.unordered_terms, np.bincount(self.entity_of_term, minlength=len(self)) > 1
        best = ordered(terms.assign(row=terms.index)[has_choice[terms["entity"].to_numpy()]]).drop_duplicates("entity")
        places = np.empty(len(self), np.intp)
        places[self.entity_of_term] = np.arange(len(self.term_ids))
        places[best["entity"].to_numpy()] = self.term_of_row[best["row"]]
        return places
