"""The properties of entities' nodes: a pure function of tables that are hashed whole, to tell which nodes changed."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domain.concepts import UNKNOWN_TYPE
from domain.statements import IDENTIFIED
from domain.text import CHINESE_CHARACTER, fold
from pipeline.derive.column_operations import Mask, Rows, joined, lists_by_group, mask_of, sorted_rows

# An indexed text may hold 32 kB, and a character takes up to four bytes.
SEARCH_CHARACTERS = 8000
# An abbreviation, or SDKG-11's way to tell a phenotype from a disease. An entity bears one only for want of another.
OBSCURE_NAME = r"[A-Za-z0-9-]{0,4}[A-Z][A-Z0-9]|Phenotype Of .+"
# What makes one name of an entity better than another: each column, and whether less is better.
NAME_PREFERENCE = {
    "knowledge": False,
    "private": True,
    "synonym": True,
    "nameless": True,
    "obscure": True,
    "own": False,
    "uses": False,
    "position": True,
    "name": True,
    "term": True,
}


class NodeInputs(NamedTuple):
    """Each table has `entity`. A node rests on its own rows alone, and on their order."""

    entities: pd.DataFrame  # id and ubiquitous: a row for each, in rising order
    terms: pd.DataFrame
    identifiers: pd.DataFrame  # xref
    links: pd.DataFrame  # reason

    def of(self, are_wanted: Mask) -> "NodeInputs":
        return NodeInputs(*(table[are_wanted[table["entity"].to_numpy()]] for table in self))


def node_properties(given: NodeInputs) -> pa.Table:
    rows, terms = given.entities["entity"].to_numpy(), best_first(given.terms)
    table = described_entities(pd.Index(given.entities["id"]), terms, given.identifiers)
    labels = terms[~terms["synonym"]]
    is_chinese = labels["name"].str.contains(CHINESE_CHARACTER.pattern)
    for column, own in ("name_zh", labels[is_chinese]), ("name_en", labels[~is_chinese]):
        best = own.drop_duplicates("entity").set_index("entity")["name"].reindex(rows)
        table = table.append_column(column, pa.array(best, pa.large_string()))
    reasons = lists_by_group(np.searchsorted(rows, given.links["entity"]), given.links["reason"], len(rows))
    is_merged, is_ubiquitous = pc.greater(pc.list_value_length(reasons), 0), given.entities["ubiquitous"].to_numpy()
    table = table.append_column("merged_because", pc.if_else(is_merged, reasons, None))
    table = table.append_column("ubiquitous", pa.array(is_ubiquitous, mask=~is_ubiquitous))
    names = joined(table["names"].combine_chunks(), "\n").to_pylist()
    xrefs = joined(table["xrefs"].combine_chunks(), "\n").to_pylist()
    texts = (f"{ids}\n{text}" if ids else text for ids, text in zip(xrefs, names, strict=True))
    search = [f"\n{fold(text)[:SEARCH_CHARACTERS]}\n" for text in texts]
    return table.append_column("search", pa.array(search, pa.large_string()))


def described_entities(ids: pd.Index, terms: pd.DataFrame, identifiers: pd.DataFrame) -> pa.Table:
    """id, name, names, types, sources, terms and xrefs of the entities of some terms, which come `best_first`."""
    present, groups = np.unique(terms["entity"].to_numpy(), return_inverse=True)
    return pa.table(
        {
            "id": pa.array(ids, pa.large_string()),
            "name": pa.array(terms.drop_duplicates("entity")["name"], pa.large_string()),
            "names": lists_by_group(groups, terms["name"], len(ids)),
            "types": type_lists(groups, terms["type"], len(ids)),
            "sources": lists_by_group(groups, terms["source"], len(ids)),
            "terms": lists_by_group(groups, terms["term"], len(ids)),
            "xrefs": lists_by_group(np.searchsorted(present, identifiers["entity"]), identifiers["xref"], len(ids)),
        }
    )


def best_first(terms: pd.DataFrame) -> pd.DataFrame:
    terms = terms.assign(
        nameless=_are_bare_codes(terms),
        # A term with an identifier has its label before its translations.
        position=np.where(terms["identified"], terms.index, -1),
        obscure=terms["name"].str.fullmatch(OBSCURE_NAME),
    )
    return terms.iloc[sorted_rows(terms, {"entity": True} | NAME_PREFERENCE)].reset_index(drop=True)


def type_lists(groups: Rows, types: "pd.Series[str]", count: int) -> pa.Array:
    """The unknown type is left out where a group has another."""
    is_typed = (types != UNKNOWN_TYPE).to_numpy()
    gives_type = is_typed | ~mask_of(count, groups[is_typed])[groups]
    return lists_by_group(groups[gives_type], types[gives_type], count)


def _are_bare_codes(terms: pd.DataFrame) -> "pd.Series[bool]":
    """Whether a name only repeats the term's code: drug-00321, DOID:9352 or ICD10CM E11.22."""
    term, name = terms["term"], terms["name"]
    return (term == "sdkg:" + name) | (term == IDENTIFIED + name) | (term.str.replace(":", " ") == name)
