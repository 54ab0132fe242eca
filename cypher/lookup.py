"""From a name that a person typed, in any of its spellings, to one entity."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cypher.database import Database
from domain.errors import InputError
from domain.identifiers import to_curie
from domain.progress import log
from domain.text import fold

if TYPE_CHECKING:
    from domain.concepts import ConceptLayer

SUGGESTIONS = 5
# Sources mislabel a name now and then. A meaning with this many times the facts of the others is the one meant.
DOMINANCE = 10

# Neo4j keeps these two counts, whereas it would read each event to count the facts directly.
FOUND = """RETURN e.id AS id, e.name AS name, e.names AS names, e.types AS types, e.terms AS terms,
    COUNT { (e)--() } - COUNT { (e)-[:PREDICTED|DENIED|INSTANCE_OF|TESTED|TOOK|DIAGNOSED]-() } AS facts
ORDER BY facts DESC, id"""
MATCHES = f"""MATCH (e:Entity) WHERE (e.id = $name OR e.search CONTAINS $folded OR e.search CONTAINS $curie)
    AND e.mellitus_key IS NOT NULL {FOUND}"""
BY_ID = f"MATCH (e:Entity) WHERE e.id IN $ids AND e.mellitus_key IS NOT NULL {FOUND}"
# A name that only one patient's record holds is never suggested.
ALL_NAMES = """MATCH (e:Entity) WHERE e.mellitus_key IS NOT NULL
    AND (size(e.sources) > 1 OR COUNT { MATCH (e)<-[:TESTED|TOOK|DIAGNOSED]-(p) WITH DISTINCT p LIMIT 2 RETURN p } <> 1)
UNWIND e.names AS name RETURN collect(e.id) AS ids, collect(name) AS names"""


class UnknownNameError(InputError):
    """No entity has the name."""


@dataclass(frozen=True)
class FoundEntity:
    id: str
    name: str
    names: list[str]
    types: list[str]
    terms: list[str]
    facts: int  # how many it takes part in


# `find_entity`, or a function of pipeline/name_lookup.py that also searches for a name that no entity has.
EntityFinder = Callable[[Database, str, Sequence[str]], FoundEntity]


def find_entity(database: Database, name: str, types: Sequence[str] = ()) -> FoundEntity:
    """Where the name has several meanings, those of `types` are preferred."""
    # An identifier may be written in another way than the graph has it, as MSH:D003924 or DB00331.
    folded, curie = (f"\n{fold(text)}\n" for text in (name, to_curie(fold(name)) or name))
    found = [FoundEntity(**row) for row in database.read(MATCHES, name=name, folded=folded, curie=curie)]
    if not found:
        raise UnknownNameError(f"No entity is named '{name}'.")
    found = [entity for entity in found if entity.id == name] or found
    found = [entity for entity in found if set(types) & set(entity.types)] or found
    found = [entity for entity in found if name in entity.names] or found
    if len(found) > 1:
        choices = "; ".join(f"{entity.id} ({', '.join(entity.types)}, {entity.facts} facts)" for entity in found)
        if found[0].facts < DOMINANCE * max(1, found[1].facts):
            raise InputError(f"'{name}' names several entities. Give one of these ids: {choices}.")
        log.info("Taking the first of: %s", choices)
    return found[0]


def searchable_names(database: Database) -> tuple[list[str], list[str]]:
    """Every name, and the id of its entity: the ids first."""
    row = database.read(ALL_NAMES)[0]
    return row["ids"], row["names"]


def entities_by_id(database: Database, ids: Sequence[str]) -> list[FoundEntity]:
    return [FoundEntity(**row) for row in database.read(BY_ID, ids=ids)]


def find_relation(layer: "ConceptLayer", word: str) -> tuple[str, bool]:
    """The relation that a word means, and whether the word runs from tail to head."""
    if found := layer.relation_named(word):
        return found
    close = difflib.get_close_matches(word.upper(), layer.relations, SUGGESTIONS)
    hint = f"Did you mean: {', '.join(close)}?" if close else "docs/reference/schema.md lists them."
    raise InputError(f"No relation is named '{word}'. {hint}")


def find_triple(
    database: Database, layer: "ConceptLayer", head: str, word: str, tail: str, find: EntityFinder = find_entity
) -> tuple[FoundEntity, str, FoundEntity]:
    name, is_reversed = find_relation(layer, word)
    head, tail = (tail, head) if is_reversed else (head, tail)
    domain, range_ = (layer.types_under(end) for end in (layer.relations[name].domain, layer.relations[name].range))
    return find(database, head, domain), name, find(database, tail, range_)
