"""Bring Neo4j's graph in line with the truth."""

from collections.abc import Callable

import numpy as np

from cypher.database import Transaction
from cypher.runs import Run, live_run
from cypher.store import mark_changing, mark_current, trusted_sections
from pipeline.derive.merged import MergedGraph
from pipeline.derive.sections import Sections


def write_graph(
    graph: MergedGraph, run: Run | None = None, with_predictions: Callable[[Transaction, int], None] | None = None
) -> int:
    """Commit what is staged, and write what differs. If this is cut short, the next writer finishes it.

    The predictions are those of `run`, or else of the live run. They change in one transaction, which
    `with_predictions` shares. Returns how many there are.
    """
    database = graph.truth.database
    sections = Sections(graph)
    trusted, grounds = trusted_sections(database), graph.grounds()
    edges = [] if grounds in trusted else sections.edges()
    predictions = sections.predictions(run or live_run(database))
    graph.truth.commit()
    mark_changing(database)

    written = [nodes.write(database) for nodes in sections.nodes]
    node_ids = np.concatenate([element_ids for element_ids, _ in written])
    for section in edges:
        if section.digest not in trusted:
            section.write(database, node_ids)

    def replace_predictions(transaction: Transaction) -> None:
        if predictions.digest not in trusted:
            predictions.write(transaction, node_ids)
        if with_predictions:
            with_predictions(transaction, len(predictions.digests))

    database.atomically(replace_predictions)
    for nodes, (_, unwanted) in zip(sections.nodes, written, strict=True):
        nodes.remove(database, unwanted)
    # The digest of the predictions comes last, so the others can stand as they are.
    settled = [grounds, *(section.digest for section in edges)] if edges else trusted[:-1]
    mark_current(database, [*settled, predictions.digest])
    return len(predictions.digests)
