"""The (:Run) nodes: the history of completion. The one whose status is `published` owns the :PREDICTED edges."""

import json
from typing import Any

from cypher.database import Writer

Run = dict[str, Any]

OUR_RUNS = "MATCH (run:Run) WHERE run.mellitus_key IS NOT NULL"
# Properties cannot be maps, so these are kept as JSON text.
JSON_PROPERTIES = ("settings", "metrics")


def list_runs(database: Writer, in_full: bool = False) -> list[Run]:
    """Newest first. Their settings and metrics, which add up over the years, come only `in_full`."""
    return _runs(database, "", left_out=() if in_full else JSON_PROPERTIES)


def live_run(database: Writer) -> Run | None:
    return next(iter(_runs(database, "AND run.status = 'published'", left_out=())), None)


def record_run(database: Writer, run_id: str, **properties: Any) -> None:
    encoded = {name: json.dumps(value) if name in JSON_PROPERTIES else value for name, value in properties.items()}
    database.write("MERGE (run:Run {mellitus_key: $id}) SET run.id = $id, run += $values", id=run_id, values=encoded)


def change_status(database: Writer, old: str, new: str, **properties: Any) -> None:
    database.write(
        f"{OUR_RUNS} AND run.status = $old SET run += $values", old=old, values={"status": new, **properties}
    )


def delete_runs(database: Writer, keep: list[str]) -> None:
    database.write(f"{OUR_RUNS} AND NOT run.id IN $keep AND NOT EXISTS {{ (run)--() }} DELETE run", keep=keep)


def _runs(database: Writer, condition: str, left_out: tuple[str, ...]) -> list[Run]:
    emptied = ", ".join(f"{name}: null" for name in ("mellitus_key", *left_out))
    rows = database.read(
        f"{OUR_RUNS} {condition} WITH run ORDER BY run.started DESC, run.id DESC RETURN run {{.*, {emptied}}} AS run"
    )
    return [{name: _decoded(name, value) for name, value in row["run"].items() if value is not None} for row in rows]


def _decoded(name: str, value: Any) -> Any:
    if name in JSON_PROPERTIES:
        return json.loads(value)
    return value.to_native() if hasattr(value, "to_native") else value
