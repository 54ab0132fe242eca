"""Bring Neo4j's graph in line with the truth."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.database import Transaction
from cypher.run_nodes import Run, live_run
from cypher.store import LastWritten, last_written, mark_changing, mark_current
from cypher.sync.edges import outgoing_sums, write_edges, write_entity_edges, write_events
from cypher.sync.edits import find_edits, invalidate
from cypher.sync.nodes import Written
from pipeline.derive.column_operations import mask_of
from pipeline.derive.graph_sections import GraphSections
from pipeline.derive.merged_graph import MergedGraph
from pipeline.steps.entity_changes import EntityChanges

# For each node: the hash of its key; the sum of the digests of what is stated of a concept or a patient; and that of
# the predictions that start at it. Only where a sum has changed are the relationships, and a patient's node, read.
SUMS = np.dtype([("node", "<i8"), ("stated", "<i8"), ("predicted", "<i8")])


def write_graph(
    graph: MergedGraph,
    run: Run | None = None,
    with_predictions: Callable[[Transaction, int], None] | None = None,
    repair: bool = False,
) -> int:
    """Commit what is staged, and write what differs. If this is cut short, the next writer finishes it.

    The predictions are those of `run`, or else of the live run. They change in one transaction, which
    `with_predictions` shares. Returns how many there are.

    What differs is known from digests. `repair` compares the real content too, and so undoes edits made in Cypher.
    """
    database, input_digest = graph.truth.database, graph.inputs_digest()
    last = LastWritten(None, b"") if repair else last_written(database)
    is_changed, is_known = input_digest != last.input_digest, last.input_digest is not None
    entities = EntityChanges(graph, input_digest, last.input_digest)
    sections = GraphSections(graph, entities.scope)
    of_entities, of_concepts = (sections.entity_edges(), [sections.concept_edges()]) if is_changed else ([], [])
    predictions = sections.predictions(run or live_run(database))
    before, is_any_gone = _last_sums(last.sums, sections.node_hashes)
    after = before.copy()
    after["node"], after["predicted"] = sections.node_hashes, outgoing_sums([predictions], len(after))
    if is_changed:
        after["stated"] = outgoing_sums(of_concepts, len(after)) + sections.patient_digests()
    changed_stated, changed_predictions = (
        (before[sums] != after[sums]) | (not is_known) for sums in ("stated", "predicted")
    )
    # A regrouped entity may take over the node of another, with that one's predictions.
    changed_predictions[: len(graph.entities)] |= entities.scope.regrouped

    visited = [ends for part in of_entities for ends in (part.starts, part.ends)]
    visited += sections.event_ends() if is_changed else []
    visited += [np.flatnonzero(changed_predictions), predictions.ends[changed_predictions[predictions.starts]]]
    if not entities.find_nodes(mask_of(len(after), *visited)[: len(graph.entities)]):
        mark_changing(database)  # An edit has taken a node's key or label, so the digests are not to be trusted.
        return write_graph(graph, run, with_predictions)

    graph.truth.commit()
    mark_changing(database)
    if repair:
        invalidate(
            database,
            find_edits(database, sections.nodes, [*of_concepts, *of_entities, predictions], sections.event_edges()),
        )
    entity_nodes, concept_nodes, patient_nodes = sections.nodes
    changed_patients = np.flatnonzero((changed_stated | changed_predictions)[sections.first_patient :])
    written = [entities.write(entity_nodes), concept_nodes.write(database)]
    # A hash does not tell which node is gone, so then all are read.
    is_partial = is_known and not is_any_gone
    written += [patient_nodes.write_rows(database, changed_patients) if is_partial else patient_nodes.write(database)]
    all_nodes = _joined(written)
    if is_changed:
        is_concept = np.repeat([False, True, False], [len(own.ids) for own in written])
        if repair:
            write_edges(database, [*of_concepts, *of_entities], _joined(written[:2]), None, predicted=False)
        else:
            write_entity_edges(database, of_entities, all_nodes.ids, written[0], entities.scope)
            concepts = all_nodes._replace(unwanted=written[1].unwanted)
            write_edges(database, of_concepts, concepts, changed_stated & is_concept, predicted=False)
        write_events(database, sections.event_edges(changed_stated | all_nodes.created), all_nodes, written[2].unwanted)

    def replace_predictions(transaction: Transaction) -> None:
        write_edges(transaction, [predictions], all_nodes, None if repair else changed_predictions, predicted=True)
        if with_predictions:
            with_predictions(transaction, len(predictions.digests))

    database.atomically(replace_predictions)
    for nodes, own in zip(sections.nodes, written, strict=True):
        nodes.remove(database, own.unwanted)
    entities.store_signatures()
    mark_current(database, input_digest, after[(after["stated"] != 0) | (after["predicted"] != 0)].tobytes())
    return len(predictions.digests)


def _joined(written: list[Written]) -> Written:
    return Written(*map(np.concatenate, zip(*written, strict=True)))


def _last_sums(packed: bytes, node_hashes: NDArray[np.int64]) -> tuple[NDArray[np.void], bool]:
    """Each node's SUMS as of the last write, and whether a concept or a patient has gone. Zeros are not stored."""
    last = np.frombuffer(packed, SUMS)
    places = pd.Index(last["node"]).get_indexer(pd.Index(node_hashes))
    sums = np.asarray(np.append(last, np.zeros(1, SUMS)).take(places))
    return sums, bool(np.count_nonzero(sums["stated"]) < np.count_nonzero(last["stated"]))
