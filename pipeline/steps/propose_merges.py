"""Keep the queue of possible merges and IS_A facts in step with the truth. Nothing in the graph rests on it."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from domain.statements import IS_A, TRIPLE
from domain.storage_files import value_digest
from pipeline.derive.column_operations import row_hashes, rows_of
from pipeline.derive.merged_graph import MergedGraph
from pipeline.derive.source_tables import SourceTables
from pipeline.truth.stored_source import BRIDGE_SOURCE
from pipeline.truth.verdicts import VERDICTS

if TYPE_CHECKING:
    from etl.alignment.alignment_input import AlignmentInput


def stage_queue(graph: MergedGraph, encoder_file: Path) -> None:
    """On most nights only patients' events are new, and the queue stands."""
    alignment, sources = graph.truth.alignment, graph.sources
    sums = [int(row_hashes(dict(table)).sum()) for table in (_statements(graph)[TRIPLE], sources.stored_terms)]
    inputs = value_digest([alignment.blocks_inputs.read(), sums, graph.truth.blobs.digests(VERDICTS)])
    if alignment.queue_inputs.read() != inputs:
        from etl.alignment.merge_queue import propose  # The aligner takes half a second to import.

        alignment.queue.write(propose(alignment_input(graph), encoder_file))
        alignment.queue_inputs.write(inputs)


def alignment_input(graph: MergedGraph) -> "AlignmentInput":
    """Private terms stay out of it."""
    from etl.alignment.alignment_input import JUDGED_IS_A, QUEUE_TERMS, AlignmentInput
    from etl.alignment.safe_merges import Merges

    alignment, sources = graph.truth.alignment, graph.sources
    terms = QUEUE_TERMS.check(_queue_terms(sources))
    known = pd.Index(terms["term"].unique())
    links, correspondences, held_back = (
        pairs[(rows_of(known, pairs["a"]) >= 0) & (rows_of(known, pairs["b"]) >= 0)]
        for pairs in (alignment.links.read(), alignment.correspondences.read(), alignment.held_back.read())
    )
    said = sources.stored.outline
    hierarchy = sources.stored.statements_at((said.relations == rows_of(said.relation_names, [IS_A])) & ~said.negated)
    unused_hierarchy = hierarchy[graph.entities.rows(hierarchy["head"]) < 0]
    facts = pd.concat([table[[*TRIPLE, "source"]] for table in (_statements(graph), unused_hierarchy)])
    judged = [
        (tally.subject.a.term, tally.subject.b.term, tally.result)
        for (_, relation, _), tally in graph.judged.tallies.items()
        if relation == IS_A and tally.result is not None
    ]
    merges = Merges(links, correspondences, held_back)
    verdicts, judged_is_a = sources.pair_verdicts, JUDGED_IS_A.from_rows(judged)
    return AlignmentInput(terms, facts, merges, graph.layer, verdicts, sources.synonyms, judged_is_a)


def _statements(graph: MergedGraph) -> pd.DataFrame:
    """Bridges are left out, since some rest on private terms."""
    statements = graph.facts.statements
    return statements[statements["source"] != BRIDGE_SOURCE]


def _queue_terms(sources: SourceTables) -> pd.DataFrame:
    parts = [sources.terms[~sources.terms["private"]].assign(unused=False), sources.unused_terms.assign(unused=True)]
    terms = pd.concat(parts, ignore_index=True)
    of_patients = terms["source"].isin([source.name for source in sources.cohorts])
    columns = ["term", "name", "type", "source", "synonym", "unused"]
    return terms[columns].assign(reference=~terms["own"], of_patients=of_patients)
