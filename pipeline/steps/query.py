"""Run a named query or a user's own Cypher, read-only."""

from cypher.consistent_read import consistent_read
from cypher.cookbook import cookbook, find_query
from cypher.read_only import QueryResult, read_only
from domain.progress import log
from pipeline.name_lookup import find_or_guess
from pipeline.steps.access import reading
from pipeline.workspace import Workspace


def named_queries() -> QueryResult:
    rows = [{"query": name, "parameters": one.usage, "answers": one.summary} for name, one in cookbook().items()]
    return QueryResult(["query", "parameters", "answers"], rows)


def query(workspace: Workspace, name_or_cypher: str, typed: dict[str, str]) -> QueryResult:
    """`typed` holds each parameter as the user wrote it."""
    wanted = find_query(name_or_cypher)
    with reading(workspace) as database:

        def run() -> QueryResult:
            return read_only(database, wanted.cypher(database), wanted.values(database, typed, find_or_guess))

        result = consistent_read(database, run)
    if not result.rows:
        for hint in wanted.if_empty:
            log.info(hint)
        for name in () if wanted.name else wanted.read_as_integers(typed):
            log.info("$%s was read as a number. For text, write --param '%s=\"VALUE\"'.", name, name)
    return result
