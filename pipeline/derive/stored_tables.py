"""All that is loaded, in use or not. No verdict but a split changes it, so it outlasts the derivation that read it."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domain.statements import STATEMENTS, TERMS
from pipeline.derive.column_operations import Mask, Rows, Texts, repeated, rows_of
from pipeline.truth.stored_source import KNOWLEDGE_KINDS, PATIENT_KIND, REFERENCE_KIND, StoredSource
from pipeline.truth.typed_store import Truth

IDENTIFIER_COLUMNS = {"term": "str", "xref": "str", "source": "str", "knowledge": "bool"}
# In how many herbs a compound must be, to count as ubiquitous.
UBIQUITOUS_HERBS = 100
# pandas is slow with lists, so these become tables of their own.
LIST_COLUMNS = ["xrefs", "related_xrefs"]

Splits = Mapping[tuple[str, str], str]  # the new id of each source's term


class StatementOutline(NamedTuple):
    """The statements of all sources as numbers, in the order of `StoredTables.statements`."""

    heads: Rows  # of `StoredTables.terms`
    tails: Rows
    relations: Rows  # of `relation_names`
    relation_names: pd.Index
    negated: Mask
    mined: Mask
    source_rows: list[slice]  # for each knowledge source


class StoredTables:
    def __init__(self, truth: Truth, splits: Splits) -> None:
        """All is read here and now, since the truth may change while this is kept."""
        self._splits = splits
        knowledge, cohorts = truth.sources(*KNOWLEDGE_KINDS), truth.sources(PATIENT_KIND)
        self._terms_by_source = [self._read_terms(source) for source in (*knowledge, *cohorts)]
        self._facts = {source.name: source.facts.columns() for source in knowledge}

    @cached_property
    def terms(self) -> pd.DataFrame:
        """TERMS' columns less LIST_COLUMNS, `source`, `knowledge` and `own`.

        `knowledge` says that the source holds facts rather than patients, and `own` that it is no reference.
        """
        parts = [
            term_rows(terms, source, knowledge=kind != PATIENT_KIND, own=kind != REFERENCE_KIND)
            for source, kind, terms, _ in self._terms_by_source
        ]
        return pd.concat(parts or [term_rows(TERMS.empty(), "", knowledge=True, own=True)], ignore_index=True)

    @cached_property
    def identifiers(self) -> pd.DataFrame:
        return self._listed("xrefs")

    @cached_property
    def cross_references(self) -> pd.DataFrame:
        return self._listed("related_xrefs")

    @cached_property
    def on_demand(self) -> pd.Index:
        """The terms that no source has but on demand."""
        terms, is_on_demand = self.terms["term"], self.terms["on_demand"]
        offered = pd.Index(terms[is_on_demand].unique())
        only_offered: pd.Index = offered[rows_of(terms[~is_on_demand], offered) < 0] if len(offered) else offered
        return only_offered

    @cached_property
    def ubiquitous_compounds(self) -> "pd.Series[str]":
        """The compounds that so many herbs hold that they explain none. Herbs that are not in use count too."""
        said = self.outline
        holds = np.flatnonzero(said.relations == rows_of(said.relation_names, ["HAS_COMPOUND"])[0])
        holds = holds[~said.negated[holds]]
        pairs = pd.DataFrame({"herb": said.heads[holds], "compound": said.tails[holds]}).drop_duplicates()
        herbs = pairs["compound"].value_counts()
        return self.terms["term"].iloc[herbs.index[herbs >= UBIQUITOUS_HERBS]]

    @cached_property
    def outline(self) -> StatementOutline:
        facts = self._facts
        words = {word for columns in facts.values() for word in columns["relation"].dictionary.to_pylist()}
        names = pd.Index(sorted(words), dtype="str")

        def places_in(index: Texts, *columns: str) -> list[Rows]:
            """For each column, where each statement's value stands. Only the distinct values are looked up."""
            parts = [(source, own[column]) for column in columns for source, own in facts.items()]
            distinct = [self._split(source, part.dictionary) for source, part in parts]
            limits = np.cumsum([*map(len, distinct)], dtype=int)
            places = np.split(rows_of(index, pa.chunked_array(distinct, pa.large_string())), limits)
            of_parts = [own.take(np.asarray(part.indices)) for own, (_, part) in zip(places, parts, strict=False)]
            return np.split(np.concatenate([np.empty(0, np.intp), *of_parts]), len(columns))

        (heads, tails), (relations,) = places_in(self.terms["term"], "head", "tail"), places_in(names, "relation")
        negated, mined = (
            np.asarray(pa.chunked_array([own[flag] for own in facts.values()], pa.bool_()), bool)
            for flag in ("negated", "mined")
        )
        limits = np.cumsum([0, *(len(own["negated"]) for own in facts.values())]).tolist()
        return StatementOutline(heads, tails, relations, names, negated, mined, list(map(slice, limits, limits[1:])))

    @cached_property
    def statements(self) -> pd.DataFrame:
        """STATEMENTS' columns and `source`."""
        return self.statements_at(np.ones(len(self.outline.heads), bool))

    def statements_at(self, wanted: NDArray[np.bool_]) -> pd.DataFrame:
        """Some rows of `statements`. The text of a source that has none of them is not decoded."""
        parts = [
            with_source(self.with_splits(source, columns.rows(wanted[rows]), "head", "tail"), source)
            for (source, columns), rows in zip(self._facts.items(), self.outline.source_rows, strict=True)
            if wanted[rows].any()
        ]
        return pd.concat(parts or [with_source(STATEMENTS.empty(), "")], ignore_index=True)

    def _split(self, source: str, texts: pa.Array) -> pa.Array:
        table = pd.DataFrame({"term": pd.array(texts.cast(pa.large_string()), dtype="str")})
        return pa.array(self.with_splits(source, table, "term")["term"], pa.large_string())

    def with_splits(self, source: str, table: pd.DataFrame, *term_columns: str) -> pd.DataFrame:
        halves = {whole: half for (owner, whole), half in self._splits.items() if owner == source}
        return table.replace(dict.fromkeys(term_columns, halves)) if halves else table

    def _read_terms(self, source: StoredSource) -> tuple[str, str, pd.DataFrame, pa.Table]:
        """The source's name and kind, its plain columns, and its LIST_COLUMNS."""
        table = source.terms.read_arrow()
        plain = table.drop_columns(LIST_COLUMNS).to_pandas() if len(table) else TERMS.empty()
        return source.name, source.info.kind, self.with_splits(source.name, plain, "term"), table.select(LIST_COLUMNS)

    def _listed(self, column: str) -> pd.DataFrame:
        """A synonym's row only repeats the list of the label's, and is left out."""
        parts = [pd.DataFrame(columns=list(IDENTIFIER_COLUMNS)).astype(IDENTIFIER_COLUMNS)]
        for source, kind, terms, lists in self._terms_by_source:
            if not len(terms):
                continue
            listed = lists[column].combine_chunks()
            rows = np.asarray(pc.list_parent_indices(listed))
            xrefs = pd.array(listed.flatten().cast(pa.large_string()), dtype="str")
            table = pd.DataFrame({"term": terms["term"].array[rows], "xref": xrefs})
            table = with_source(table[~terms["synonym"].to_numpy()[rows]], source)
            parts.append(table.assign(knowledge=kind != PATIENT_KIND))
        return pd.concat(parts).drop_duplicates(ignore_index=True)


def term_rows(terms: pd.DataFrame, source: str, knowledge: bool, own: bool) -> pd.DataFrame:
    table = with_source(terms.drop(columns=LIST_COLUMNS, errors="ignore"), source)
    return table.assign(knowledge=knowledge, own=~table["on_demand"] & own)


def with_source(table: pd.DataFrame, source: str) -> pd.DataFrame:
    return table.assign(source=repeated(source, len(table)))
