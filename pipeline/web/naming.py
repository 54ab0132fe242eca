"""Entities, types and relations in one reader's language, as far as that reader may see them."""

import re

from pydantic import BaseModel, Field

from domain.reason_wording import Language
from pipeline.web.served_graph import ServedGraph

WORD_START = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")


class ShownEntity(BaseModel, frozen=True):
    id: str
    name: str  # in the reader's language, if it has a name in that
    other_name: str | None  # in the other language
    types: list[str]
    type_name: str  # the first of `types`, in the reader's language


class ShownTriple(BaseModel):
    head: ShownEntity
    relation: str
    phrase: str = Field(description="The relation in the reader's language.")
    tail: ShownEntity


class EntityNaming:
    """`sees_records` is for clinicians, who also see the codes and names that only patient records gave."""

    def __init__(self, graph: ServedGraph, language: Language, sees_records: bool = False) -> None:
        self.graph, self.language, self.sees_records = graph, language, sees_records
        self.visible = graph.directory.listed if sees_records else graph.directory.public
        self._shown = graph.part(_shown_entities)[language]

    def row(self, term: str) -> int | None:
        return self.graph.directory.row(term, recorded_too=self.sees_records)

    def entity(self, term: str) -> ShownEntity | None:
        """By its id or any of its terms. None if it is gone, or is not for this reader."""
        row = self.row(term)
        return None if row is None else self.entity_at(row)

    def entity_at(self, row: int) -> ShownEntity:
        if row not in self._shown:
            self._shown[row] = self._described(row)
        return self._shown[row]

    def _described(self, row: int) -> ShownEntity:
        directory, is_chinese = self.graph.directory, self.language == "zh"
        own, other = directory.best_name(row, is_chinese), directory.best_name(row, not is_chinese)
        types = directory.types(row)
        return ShownEntity(
            id=directory.ids[row],
            name=own or other or "",
            other_name=other if own else None,
            types=types,
            type_name=self.type(types[0]),
        )

    def type(self, name: str) -> str:
        concept = self.graph.layer.concepts.get(name)
        if concept and concept.zh and self.language == "zh":
            return concept.zh
        first, *rest = WORD_START.split(name)
        return " ".join([first, *map(str.lower, rest)])

    def relation(self, name: str) -> str:
        """The words that stand between head and tail."""
        relation = self.graph.layer.relations.get(name)
        words = relation and (relation.zh if self.language == "zh" else relation.phrase)
        return words or name.replace("_", " ").lower()


def _shown_entities(graph: ServedGraph) -> dict[Language, dict[int, ShownEntity]]:
    """Filled as entities are shown."""
    return {"en": {}, "zh": {}}
