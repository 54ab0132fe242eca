"""What completion learns from: a graph as four tables."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from domain.arrays import sorted_distinct
from domain.concepts import built_in_layer
from domain.reason_wording import Language, ReasonWording
from domain.tables import Column, TableSchema

FEWEST_FACTS = 50  # to learn from

_TRIPLE = {
    "head": Column("str", "an entity's id"),
    "relation": Column("str", "a relation of the concept layer"),
    "tail": Column("str", "an entity's id"),
}
KNOWLEDGE_TABLES = {
    "entities": TableSchema(
        "entities",
        id=Column("str", "the entity's id"),
        name=Column("str", "the name that is shown"),
        names=Column("object", "all its names"),
        types=Column("object", "its types"),
        sources=Column("object", "the sources that name it"),
        terms=Column("object", "the source terms merged into it, by which it is followed through merges and reloads"),
        mislinked=Column("bool", "its facts are about something else: they are learned from, but never added to"),
        xrefs=Column("object", "its identifiers, as CURIEs", optional=True),
        ubiquitous=Column("bool", "a compound that many herbs hold, and so no mechanism of any", optional=True),
        own=Column("bool", "a source other than the reference set names it", optional=True),
    ),
    "facts": TableSchema(
        "facts",
        **_TRIPLE,
        sources=Column("object", "the sources that state it; 'review' if a person accepted it"),
        curated=Column("bool", "people wrote or checked a statement of it; otherwise it was mined", optional=True),
        doubted=Column("bool", "it was mined and is implausible: it is learned from, but never quoted", optional=True),
        action=Column("str", "what a drug does to its target, such as inhibitor", optional=True),
        strength=Column("str", "of a contraindication: forbidden, advised_against or with_care", optional=True),
    ),
    "relations": TableSchema(
        "relations",
        relation=Column("str", "the relationship type"),
        phrase=Column("str", "the English words between head and tail"),
        zh=Column("str", "its Chinese name; if empty, that of the built-in concept layer", optional=True),
        domain=Column("object", "the types that a predicted head may have"),
        range=Column("object", "the types that a predicted tail may have"),
        symmetric=Column("bool", "head and tail may change places"),
        predicted=Column("str", "always, loose, asked or never, as in the concept layer"),
        effect=Column("str", "raises, lowers, is raised or neither, as in the concept layer"),
    ),
    "rejected": TableSchema(
        "rejected",
        **_TRIPLE,
        denied=Column("bool", "a source denies it; otherwise a person rejected it", optional=True),
    ),
}


@dataclass(frozen=True)
class Knowledge:
    """The merged graph, and what may be predicted in it. `KNOWLEDGE_TABLES` declares the columns."""

    entities: pd.DataFrame
    facts: pd.DataFrame  # distinct, with no self-loops
    relations: pd.DataFrame
    rejected: pd.DataFrame  # triples that are never predicted

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**{name: _read_table(folder, schema) for name, schema in KNOWLEDGE_TABLES.items()})

    def tables(self) -> dict[str, pd.DataFrame]:
        """The four tables by name, checked against their schemas, to be stored."""
        return {name: schema.check(getattr(self, name)) for name, schema in KNOWLEDGE_TABLES.items()}

    @staticmethod
    def is_own(entities: pd.DataFrame) -> NDArray[np.bool_]:
        """Where no entity is marked, as in format 1 or with the reference set alone, all are the user's own."""
        marked = entities["own"].to_numpy(bool) if "own" in entities else np.zeros(len(entities), bool)
        return marked if marked.any() else ~marked

    def own_part(self) -> "Knowledge":
        """The user's own entities and what the user's own sources state, which is all that the ranker learns from."""
        return self._own_part or self

    @cached_property
    def _own_part(self) -> "Knowledge | None":
        """None if that is the whole."""
        entities = self.entities[self.is_own(self.entities)]
        if len(entities) == len(self.entities):
            return None
        facts, rejected = (
            table[table["head"].isin(entities["id"]) & table["tail"].isin(entities["id"])].reset_index(drop=True)
            for table in (self.facts, self.rejected)
        )
        # The reference set is the source that names the other entities.
        reference = set(self.entities["sources"].drop(entities.index).explode())
        is_own = np.array([not reference.issuperset(sources) for sources in facts["sources"]], bool)
        facts = facts[is_own].reset_index(drop=True)
        own = Knowledge(entities.reset_index(drop=True), facts, self.relations, rejected)
        return own if len(facts) >= FEWEST_FACTS else None

    @cached_property
    def entity_hashes(self) -> NDArray[np.int64]:
        """Of what the models read of an entity besides its facts."""
        lists = (pa.array(self.entities[name].to_numpy(), pa.list_(pa.string())) for name in ("names", "types"))
        names, types = (pc.binary_join(own, "\n").to_numpy(zero_copy_only=False) for own in lists)
        described = self.entities[["id", "mislinked"]].assign(names=names, types=types)
        return short_hashes(pd.util.hash_pandas_object(described, index=False, categorize=False).to_numpy())

    def wording(self, language: Language = "en") -> ReasonWording:
        """What puts reasons about this graph into words."""
        if language not in self._wordings:
            self._wordings[language] = self._new_wording(language)
        return self._wordings[language]

    @cached_property
    def _wordings(self) -> dict[Language, ReasonWording]:
        return {}

    def _new_wording(self, language: Language) -> ReasonWording:
        names = dict(zip(self.entities["id"].tolist(), self.entities["name"].tolist(), strict=True))
        phrases = dict(zip(self.relations["relation"], self.relations["phrase"], strict=True))
        if language == "zh":
            phrases |= {name: relation.zh for name, relation in built_in_layer().relations.items() if relation.zh}
            own = zip(self.relations["relation"], self.relations.get("zh", ()), strict=False)
            phrases |= {name: chinese for name, chinese in own if chinese}
        return ReasonWording(names, phrases, language)


def _read_table(folder: Path, schema: TableSchema) -> pd.DataFrame:
    """Rows with the same sources or types share one array, since making one for each takes most of the time."""
    with pq.ParquetFile(folder / f"{schema.name}.parquet") as file:
        table, shared = file.read(), {}
    for name in {"sources", "types"} & set(table.column_names):
        if table[name].type == pa.list_(pa.string()):
            rows, distinct = distinct_lists(table[name].combine_chunks())
            shared[name], table = distinct.to_numpy(zero_copy_only=False)[rows], table.drop_columns(name)
    return schema.check(table.to_pandas().assign(**shared))


def distinct_lists(lists: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """Each list's place among the distinct lists of texts, and those."""
    encoded = pc.binary_join(lists, "\0").dictionary_encode()
    places, examples = np.asarray(encoded.indices), np.zeros(len(encoded.dictionary), np.int64)
    examples[places] = np.arange(len(places))
    return places, lists.take(examples)


def short_hashes(hashes: NDArray[np.integer]) -> NDArray[np.int64]:
    """Sorted and distinct, and of 32 bits, which is enough to tell how much has changed."""
    return sorted_distinct(hashes.astype(np.uint32).astype(np.int64))


def changed_share(then: NDArray[np.int64], now: NDArray[np.int64]) -> float:
    """The hashes that came or went, as a share of those that there were."""
    return len(np.setxor1d(then, now, assume_unique=True)) / max(len(then), 1)
