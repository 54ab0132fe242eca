"""For each kind of source: read its files, and stage them in place of, or on top of, what it said before."""

from pkgutil import resolve_name
from typing import cast

import numpy as np
import pandas as pd
from pydantic import JsonValue

from domain.concepts import built_in_layer
from domain.errors import InputError
from domain.statements import STATEMENTS, TRIPLE
from domain.tables import TableRow, table_rows
from domain.text_columns import are_among
from etl.knowledge.knowledge_source import KnowledgeSource
from pipeline.derive.column_operations import row_hashes
from pipeline.fact_formats import FACT_FORMATS
from pipeline.settings import SourceSettings
from pipeline.steps.reload_difference import check_loss, compare_rows
from pipeline.steps.source_reading import LoadResult, LossGuard, SourceReading, StagedChange
from pipeline.truth.stored_source import PATIENT_KIND, TERMINOLOGY_KIND, StoredSource
from pipeline.truth.typed_store import Truth

EXAMPLES = 10


def read_source(source: SourceSettings) -> SourceReading:
    """Each kind imports only its own readers."""
    if source.kind == PATIENT_KIND:
        from pipeline.steps.stage_records import read_patients

        return read_patients(source)
    return _read_terminology(source) if source.kind == TERMINOLOGY_KIND else _read_knowledge(source)


def _read_knowledge(settings: SourceSettings) -> SourceReading:
    read, options = resolve_name(FACT_FORMATS[settings.kind].reader), settings.reader_options()
    said: KnowledgeSource = read(settings.path, built_in_layer(), *([options] if options else []))
    statements = STATEMENTS.check(said.facts)

    def stage(_: Truth, source: StoredSource, guard: LossGuard) -> StagedChange:
        compared = [*TRIPLE, "negated"]
        difference = compare_rows(source.facts.read()[compared], statements[compared])
        check_loss(difference, source, guard)
        denials = len(statements.loc[statements["negated"], TRIPLE].drop_duplicates())
        counts = {"names": said.terms["term"].nunique(), "facts": difference.after - denials}
        if denials:
            counts["denials"] = denials
        if statements["mined"].any():
            curated = statements.loc[~statements["negated"] & ~statements["mined"], TRIPLE]
            counts["mined"] = counts["facts"] - len(curated.drop_duplicates())
        details: LoadResult = {"added": len(difference.added), "removed": len(difference.removed), "notes": said.notes}
        if source.exists:
            details["renamed"] = _count_renamed(source, said.terms, guard)
            details["added_examples"] = _examples(difference.added, said.terms)
            details["removed_examples"] = _examples(difference.removed, source.terms.read())
        source.terms.write(said.terms)
        source.facts.write(statements)
        return StagedChange(counts, details, difference.loss)

    return SourceReading(stage, additions=cast(dict[str, JsonValue], said.additions), mapping=said.mapping)


def _read_terminology(settings: SourceSettings) -> SourceReading:
    from etl.alignment.terminology import read_terminology

    synonyms = read_terminology(settings.path)

    def stage(_: Truth, source: StoredSource, guard: LossGuard) -> StagedChange:
        difference = compare_rows(source.synonyms.read()[["a", "b"]], synonyms[["a", "b"]])
        check_loss(difference, source, guard)
        source.synonyms.write(synonyms)
        details: LoadResult = {"added": len(difference.added), "removed": len(difference.removed)}
        return StagedChange({"synonyms": difference.after}, details, difference.loss)

    return SourceReading(stage)


def _count_renamed(source: StoredSource, new: pd.DataFrame, guard: LossGuard) -> int:
    """How many terms stay but lose a name, as SDKG-11's do without their table of names."""
    old = source.terms.read()
    stay = old[are_among(old["term"], new["term"])]
    before, after = (row_hashes(dict(terms[["term", "name"]])) for terms in (stay, new))
    renamed = int((~np.isin(before, after)).sum())
    if 2 * renamed > len(stay) and guard is not LossGuard.NONE:
        raise InputError(f"This would replace {renamed:,} names of {source.name}. Give --names as before, or --force.")
    return renamed


def _examples(statements: pd.DataFrame, terms: pd.DataFrame) -> list[TableRow]:
    names, shown = terms.drop_duplicates("term").set_index("term")["name"], statements[:EXAMPLES]
    shown = shown.assign(head=shown["head"].map(names), tail=shown["tail"].map(names))
    return table_rows(shown if shown["negated"].any() else shown[TRIPLE])
