"""The nodes and relationships that users made themselves, to and from JSON. Nothing can derive them again."""

from typing import Any

from cypher.database import Row, Writer
from cypher.driver import neo4j

OUR_LABELS = ["Entity", "Patient", "Concept", "Run"]
# A retired node is there only for the user's relationships.
THEIRS = "(n.mellitus_key IS NULL OR n:Retired)"
THEIR_EDGES = "MATCH (a)-[r]->(b) WHERE r.mellitus_digest IS NULL"
OLD_AND_NEW = "RETURN row.id AS old, elementId(n) AS new"
MAKERS = ("date", "time", "localtime", "datetime", "localdatetime", "duration", "point")

Additions = dict[str, list[Row]]


def has_additions(database: Writer) -> bool:
    query = f"RETURN EXISTS {{ MATCH (n) WHERE {THEIRS} }} OR EXISTS {{ {THEIR_EDGES} }} AS found"
    return bool(database.read(query)[0]["found"])


def read_additions(database: Writer) -> Additions:
    """Nodes of ours at which their relationships end are listed by label and key, with no properties."""
    edges = database.read(
        f"{THEIR_EDGES} RETURN elementId(a) AS start, type(r) AS type, elementId(b) AS end, properties(r) AS properties"
    )
    nodes = database.read(
        f"""CALL () {{ MATCH (n) WHERE {THEIRS} RETURN n UNION MATCH (n) WHERE elementId(n) IN $ends RETURN n }}
        RETURN elementId(n) AS id, labels(n) AS labels, CASE WHEN {THEIRS} THEN properties(n) END AS properties,
            n.mellitus_key AS key, [label IN $ours WHERE label IN labels(n) OR label = n.was][0] AS label""",
        ends=list({edge[end] for edge in edges for end in ("start", "end")}),
        ours=OUR_LABELS,
    )
    for row in (*nodes, *edges):
        row["properties"] = row["properties"] and {name: _as_json(value) for name, value in row["properties"].items()}
    return {"nodes": nodes, "relationships": edges}


def write_additions(transaction: Writer, additions: Additions) -> None:
    """A relationship to a node of ours that is gone, such as a forgotten patient, is left out."""

    def decoded(row: Row) -> Row:
        return row | {"properties": {name: _from_json(transaction, value) for name, value in row["properties"].items()}}

    ids: dict[str, str] = {}
    for label in OUR_LABELS:
        query = f"UNWIND $rows AS row MATCH (n:{label} {{mellitus_key: row.key}}) {OLD_AND_NEW}"
        rows = [{"id": node["id"], "key": node["key"]} for node in additions["nodes"] if node["label"] == label]
        ids |= {row["old"]: row["new"] for row in transaction.read(query, rows=rows)}
    created = transaction.write(
        f"UNWIND $rows AS row CREATE (n:$(row.labels)) SET n = row.properties {OLD_AND_NEW}",
        rows=[decoded(node) for node in additions["nodes"] if node["id"] not in ids and node["properties"] is not None],
    )
    ids |= {row["old"]: row["new"] for row in created}
    transaction.write(
        """UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row.start MATCH (b) WHERE elementId(b) = row.end
        CREATE (a)-[r:$(row.type)]->(b) SET r = row.properties""",
        rows=[
            decoded(edge) | {"start": ids[edge["start"]], "end": ids[edge["end"]]}
            for edge in additions["relationships"]
            if edge["start"] in ids and edge["end"] in ids
        ],
    )


def _as_json(value: Any) -> Any:
    """What JSON lacks becomes {Cypher function: its argument}. No property can be a map, so that is unambiguous."""
    match value:
        case list():
            return [_as_json(item) for item in value]
        case bytes() | bytearray():
            return {"bytes": value.hex()}
        case neo4j.spatial.Point():
            return {"point": {"srid": value.srid, **dict(zip("xyz", value, strict=False))}}
        case neo4j.time.Date() | neo4j.time.Duration():
            return {type(value).__name__.lower(): value.iso_format()}
        case neo4j.time.DateTime() | neo4j.time.Time():
            maker, zone = type(value).__name__.lower(), getattr(value.tzinfo, "zone", None)
            named = f"[{zone}]" if zone and maker == "datetime" else ""
            return {maker if value.tzinfo else f"local{maker}": value.iso_format() + named}
    return value


def _from_json(database: Writer, value: Any) -> Any:
    match value:
        case list():
            return [_from_json(database, item) for item in value]
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case dict():
            (maker,) = value.keys() & MAKERS
            return database.read(f"RETURN {maker}($argument) AS value", argument=value[maker])[0]["value"]
    return value
