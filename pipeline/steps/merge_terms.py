"""Keep the stored merges in step with the truth.

`align` records the terms that it has seen. Their merges are worked out again whenever those terms, the verdicts, the
terminologies or the glossary change, so a merge never outlives its reason. Only the blocks of terms that a change
reaches are merged again.
"""

import numpy as np
import pandas as pd

from domain.code_version import code_digest
from domain.statements import IDENTIFIED
from domain.storage_files import value_digest
from pipeline.derive.column_operations import row_hashes, rows_of
from pipeline.derive.merged_graph import MergedGraph
from pipeline.derive.source_tables import SourceTables
from pipeline.derive.term_blocks import TermBlocks, judged_blocks
from pipeline.steps.terms_in_use import stage_terms_in_use
from pipeline.truth.stored_source import TERMINOLOGY_KIND
from pipeline.truth.typed_store import Truth

TERM_COLUMNS = ["term", "name", "type", "synonym", "knowledge"]


def derive_graph(truth: Truth) -> MergedGraph:
    """The graph after a change to the truth. Merges that the change makes or undoes are staged."""
    sources = SourceTables(truth)
    stage_merges(sources)
    return MergedGraph(sources)


def stage_merges(sources: SourceTables) -> None:
    stage_terms_in_use(sources)
    alignment, verdicts = sources.truth.alignment, sources.pair_verdicts
    if not alignment.seen.exists and not alignment.links.exists and verdicts.empty:
        return
    blocks = _new_blocks(sources)
    if blocks is None and alignment.verdicts.read().equals(verdicts):
        return
    before = judged_blocks(alignment.blocks.read(), alignment.verdicts.read())
    if blocks is not None:
        alignment.blocks.write(blocks)
    alignment.verdicts.write(verdicts)
    blocks = alignment.blocks.read()
    stands = pd.Index(judged_blocks(blocks, verdicts)).isin(before)

    from etl.alignment.safe_merges import find_merges  # Most changes leave the merges as they are.

    terms = _rows_about(sources, blocks["term"][~stands])
    merges = find_merges(terms, sources.layer, verdicts, sources.synonyms, _identifiers_of(sources, terms))
    standing = blocks["term"][stands]
    for stored, found in (
        (alignment.links, merges.links),
        (alignment.correspondences, merges.correspondences),
        (alignment.held_back, merges.held_back),
        (alignment.narrower, merges.narrower),
    ):
        kept = stored.read()[rows_of(standing, stored.read()["a"]) >= 0]
        stored.write(pd.concat([kept, found]).sort_values(stored.schema.names))


def _judged_unseen(sources: SourceTables) -> list[str]:
    """The terms that are merged although `align` has not seen them, since people have judged them."""
    verdicts = sources.pair_verdicts
    judged = pd.concat([verdicts["a"], verdicts["b"]])
    return sorted(set(judged[rows_of(sources.truth.alignment.seen.read()["term"], judged) < 0])) if len(judged) else []


def _new_blocks(sources: SourceTables) -> pd.DataFrame | None:
    """BLOCKS, or None if the stored ones stand."""
    alignment, unseen = sources.truth.alignment, _judged_unseen(sources)
    terminologies = [source.synonyms.digest for source in sources.truth.sources(TERMINOLOGY_KIND)]
    rules = value_digest([terminologies, code_digest()])
    tables = value_digest([_tables_digest(sources), unseen, rules])
    if alignment.blocks_tables.read() == tables:
        return None
    alignment.blocks_tables.write(tables)
    terms = _rows_about(sources, pd.concat([alignment.seen.read()["term"], pd.Series(unseen, dtype="str")]))
    families = {kind: sources.layer.family(kind) for kind in terms["type"].unique()}
    terms["family"] = terms["type"].map(families).astype("str")
    blocks = TermBlocks(terms, _identifiers_of(sources, terms), rules)
    if alignment.blocks_inputs.read() == blocks.digest:
        return None
    alignment.blocks_inputs.write(blocks.digest)
    table, keys = blocks.find(sources.synonyms, alignment.block_keys.read(), code_digest())
    alignment.block_keys.write(keys)
    return table


def _rows_about(sources: SourceTables, terms: "pd.Series[str]") -> pd.DataFrame:
    rows = sources.terms.loc[rows_of(terms, sources.terms["term"]) >= 0, TERM_COLUMNS]
    return rows.drop_duplicates(ignore_index=True)


def _identifiers_of(sources: SourceTables, terms: pd.DataFrame) -> pd.DataFrame:
    identifiers = sources.identifiers[["term", "xref"]]
    return identifiers[rows_of(terms["term"], identifiers["term"]) >= 0].drop_duplicates()


def _tables_digest(sources: SourceTables) -> str:
    """Of all that the seen terms' rows are read from. Most verdicts leave it as it is."""
    alignment, reviewed = sources.truth.alignment, sources.reviewed_terms[TERM_COLUMNS]
    # Mostly a source has the very row that an accepted fact adds. The order counts only among a term's labels.
    loaded = sources.terms.iloc[len(reviewed) :]
    loaded = loaded.loc[rows_of(reviewed["term"], loaded["term"]) >= 0, TERM_COLUMNS]
    is_same = np.isin(row_hashes(dict(reviewed)), row_hashes(dict(loaded)))
    added = reviewed[~is_same | reviewed["term"].str.startswith(IDENTIFIED)].to_json(orient="values")
    additions = [source.info.additions for source in sources.truth.sources()]
    return value_digest([sources.stored_digest, additions, alignment.seen.digest, alignment.in_use.digest, added])
