"""Let a pattern pass over patients' events without reading them.

Neo4j reads every relationship of a node for `-[:!TOOK&!TESTED]-`, but only the wanted ones for `-[:TREATS|CAUSES]-`.
A common test has millions of events, and the types of facts depend on the sources.
"""

import re
from collections.abc import Iterable

from cypher.database import Writer

# Where Cypher allows no negation, as in a pattern of variable length, it stands in a comment.
NEGATION = re.compile(r"(?:/\*)?:(!\w+(?:&!\w+)+)(?:\*/)?")
TYPES = "CALL db.relationshipTypes() YIELD relationshipType RETURN collect(relationshipType) AS types"


def with_type_lists(database: Writer, query: str) -> str:
    """The query, with the types that the graph has in place of each negation of several types."""
    return _listed(query, database.read(TYPES)[0]["types"]) if NEGATION.search(query) else query


def _listed(query: str, types: Iterable[str]) -> str:
    def others(negation: re.Match[str]) -> str:
        wanted = sorted(set(types) - set(re.findall(r"\w+", negation[1])))
        # A user's type may be any text, which must not become Cypher.
        if wanted and all(re.fullmatch(r"[^`\\]+", name) for name in wanted):
            return ":" + "|".join(f"`{name}`" for name in wanted)
        return negation[0]

    return NEGATION.sub(others, query)
