"""For each entity, hashes of its `NodeInputs` and its statements. They cost far less than deriving from those."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cypher.sync.signatures import SIGNATURE
from domain.code_version import code_digest
from pipeline.derive.column_operations import Hashes, Rows, key_hashes, mixed, row_hashes
from pipeline.derive.merged_graph import MergedGraph


def entity_signatures(graph: MergedGraph) -> NDArray[np.void]:
    entities = graph.entities
    signatures = np.zeros(len(entities), SIGNATURE)
    signatures["node"] = entities.key_hashes
    grouping = np.repeat(key_hashes("code", [code_digest()]), len(entities))
    np.add.at(grouping, entities.entity_of_term, entities.term_hashes)
    content = np.zeros(len(entities) + 1, np.int64)  # The last place is that of -1.
    for rows, hashes in _content(graph):
        np.add.at(content, rows, hashes)
    signatures["grouping"], signatures["content"] = grouping, content[:-1]
    return signatures


def _content(graph: MergedGraph) -> Iterator[tuple[Rows, Hashes]]:
    entities, placed = graph.entities, graph.placed
    # The terms are hashed already.
    of_ids, of_terms = entities.term_hashes[entities.id_terms], entities.term_hashes[entities.term_of_row]
    given = entities.node_inputs
    given = given._replace(
        entities=given.entities.assign(id=of_ids), terms=given.terms.assign(term=of_terms[given.terms.index])
    )
    for table in given:
        places = table.groupby("entity", sort=False).cumcount()
        yield table["entity"].to_numpy(), row_hashes({**table.drop(columns="entity"), "place": places})

    # A statement's hash is of its terms and not its entities, so a merge leaves the neighbours alone.
    statements, term_hashes = _statement_hashes(graph), np.append(entities.term_hashes, 0)
    statements += (term_hashes * 3)[placed.head_terms]
    statements += term_hashes[placed.tail_terms]
    statements = mixed(statements)
    statements *= placed.kept
    yield placed.heads, statements
    yield placed.tails, statements


def _statement_hashes(graph: MergedGraph) -> Hashes:
    """Of each `placed` statement. Its source's digest and its row stand for a stored one, so no text is read."""
    sources, placed, stored = graph.sources.knowledge_sources, graph.placed, graph.placed.stored
    digests = key_hashes("source", [f"{source.name} {source.facts.digest}" for source in sources])
    limits = zip(digests, graph.sources.stored.outline.source_rows, strict=True)
    of_stored = [digest + np.arange(rows.stop - rows.start) for digest, rows in limits]
    others = graph.unstored_statements
    # Provenance lists the reviewers of a fact in order.
    triples = [np.delete(column, stored) for column in (placed.heads, placed.relations, placed.tails)]
    of_others = row_hashes({**others, "turn": others.groupby(triples).cumcount()})
    return np.concatenate([of_others[: stored.start], *of_stored, of_others[stored.start :]])
