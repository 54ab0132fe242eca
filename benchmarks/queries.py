"""The named queries on the graph of the current workspace, which should be loaded, aligned and completed.

MELLITUS_HOME=WORKSPACE python -m benchmarks.queries
"""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

from cypher.cookbook import Query, cookbook
from cypher.database import Database, Row
from cypher.read_only import read_only
from pipeline.steps.access import reading
from pipeline.workspace import Workspace

REPEATS = 7
HUBS = "MATCH (e:{}) RETURN e.id AS id ORDER BY COUNT {{ (e){}() }} DESC, id LIMIT 3"
# Beside many patients, the hubs of facts are not those of all relationships.
FACTS, RELATIONSHIPS = "-[:!TESTED&!TOOK&!DIAGNOSED&!PREDICTED]-", "--"
MOST_AT_RISK = (
    "MATCH (e:Entity)<-[:PREDICTED]-(:Patient) RETURN e.id AS id, count(*) AS risks ORDER BY risks DESC LIMIT 1"
)


def example_values(database: Database, query: Query) -> dict[str, object]:
    """Those on the file's `:param` line."""
    (literal,) = re.findall(r"^// :param (.*)$", query.text, re.MULTILINE)
    return dict(database.read(f"RETURN {literal} AS values")[0]["values"])


def hardest_values(database: Database, counted: str) -> dict[str, object]:
    """The nodes with the most of the `counted` relationships, and the commonest letter."""

    def ids(query: str) -> list[str]:
        return [row["id"] for row in database.read(query)] or [""]

    disease, drug, symptom, herb = (ids(HUBS.format(kind, counted)) for kind in ("Disease", "Drug", "Symptom", "Herb"))
    patient = ids(HUBS.format("Patient", RELATIONSHIPS))
    values: dict[str, object] = dict.fromkeys(("entity", "disease", "condition", "from", "head"), disease[0])
    values |= dict.fromkeys(("drug", "to", "tail"), drug[0])
    values["remedy"] = herb[0]
    return values | {"complication": ids(MOST_AT_RISK)[0], "patient": patient[0], "symptoms": symptom, "text": "e"}


def rows_of(database: Database, query: Query, values: dict[str, object]) -> list[Row]:
    return read_only(database, query.cypher(database), values).rows


def milliseconds(action: Callable[[], object]) -> str:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return f"{1000 * statistics.median(times):.0f}"


def main() -> None:
    print("| Query | Example: rows | ms | Most facts: rows | ms | Most relationships: rows | ms |\n|---|" + "--:|" * 6)
    with reading(Workspace.from_environment()) as database:
        by_facts, hardest = (hardest_values(database, counted) for counted in (FACTS, RELATIONSHIPS))
        for name, query in cookbook().items():
            example, cells = example_values(database, query) | {"patient": hardest["patient"]}, [f"`{name}`"]
            for values in example, example | by_facts, example | hardest:
                run = partial(rows_of, database, query, values)
                cells += [f"{len(run()):,}", milliseconds(run)]
            print(f"| {' | '.join(cells)} |", flush=True)
    command = [sys.executable, "-m", "pipeline", "query", "about", "--param", "entity=二甲双胍"]
    whole = milliseconds(partial(subprocess.run, command, capture_output=True, check=True))
    print(f"\nThe whole command `mellitus query about --param entity=二甲双胍` takes {whole} ms.")


if __name__ == "__main__":
    main()
