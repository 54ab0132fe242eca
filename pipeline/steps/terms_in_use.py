"""Which of the terms that are loaded on demand join the graph.

One does if a term that is not on demand has its identifier or name, or if a reviewer accepted something about it. It
brings along the terms with its identifier or label, what is broader than it, and what it is made of.
"""

from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domain.code_version import code_digest
from domain.statements import IDENTIFIED
from domain.storage_files import value_digest
from pipeline.derive.column_operations import reachable, rows_of
from pipeline.derive.decisions import HOLDS_TRUE
from pipeline.derive.source_tables import SourceTables
from pipeline.steps.stage_bridges import stage_bridges
from pipeline.truth.stored_source import TERMINOLOGY_KIND

LEADING_RELATIONS = ("IS_A", "HAS_INGREDIENT", "HAS_COMPOUND")


class OnDemandCounts(TypedDict, total=False):
    on_demand: int
    on_demand_in_use: int


def on_demand_counts(sources: SourceTables) -> OnDemandCounts:
    """Empty if no source has such terms."""
    if not len(sources.on_demand):
        return {}
    return {"on_demand": len(sources.on_demand), "on_demand_in_use": len(sources.truth.alignment.in_use.read())}


def stage_terms_in_use(sources: SourceTables) -> None:
    """The bridges are staged too, since they may lead to terms on demand."""
    truth, alignment = sources.truth, sources.truth.alignment
    if not len(sources.on_demand):
        if alignment.in_use.exists:
            alignment.drop_on_demand()
        stage_bridges(sources)
        return
    _stage_name_keys(sources)
    stage_bridges(sources)
    accepted = _accepted_terms(sources)
    bridges = alignment.bridges.digest
    tables = [(source.name, source.terms.digest, source.facts.digest) for source in truth.sources()]
    verdicts = sorted(sources.halves), accepted, sources.accepted_as_knowledge
    inputs = value_digest([tables, _terminologies(sources), verdicts, bridges, code_digest()])
    if alignment.in_use_inputs.read() != inputs:
        alignment.in_use.write(_terms_in_use(sources, accepted))
        alignment.in_use_inputs.write(inputs)


def _accepted_terms(sources: SourceTables) -> list[str]:
    """The terms on demand that a reviewer has merged, or accepted a fact about."""
    subjects = [verdict.subject for verdict in sources.truth.verdicts.active() if HOLDS_TRUE.get(verdict.decision)]
    terms = {term for subject in subjects for side in (subject.a, subject.b) for term in side.judged}
    return sorted(term for term in terms if term in sources.on_demand)


def _terminologies(sources: SourceTables) -> list[str | None]:
    return [source.synonyms.digest for source in sources.truth.sources(TERMINOLOGY_KIND)]


def _stage_name_keys(sources: SourceTables) -> None:
    """The normal forms of an ontology's names take seconds, so they are kept until that source changes."""
    alignment, terms = sources.truth.alignment, sources.stored_terms
    offering = terms.loc[terms["on_demand"], "source"].unique()
    halves = sorted(half for half in sources.halves if half.endswith(tuple(f"@{name}" for name in offering)))
    inputs = value_digest([[sources.truth.source(name).terms.digest for name in offering], halves, code_digest()])
    if alignment.offered_inputs.read() != inputs:
        from etl.alignment.name_index import name_keys  # Most changes need no normal forms.

        alignment.offered.write(name_keys(terms[terms["source"].isin(offering)], sources.layer))
        alignment.offered_inputs.write(inputs)
    tables = [source.terms.digest for source in sources.truth.sources()]
    inputs = value_digest([tables, _terminologies(sources), sorted(sources.halves), code_digest()])
    if alignment.sought_inputs.read() != inputs:
        from etl.alignment.name_index import sought_keys

        is_offered = rows_of(sources.on_demand, terms["term"]) >= 0
        offered_types = terms["type"][is_offered].unique()
        # An ontology's own terms seek only their labels, whose keys are among those on offer.
        is_offered |= (terms["source"].isin(offering) & terms["term"].str.startswith(IDENTIFIED)).to_numpy()
        alignment.sought.write(sought_keys(terms[~is_offered], sources.layer, sources.synonyms, offered_types))
        alignment.sought_inputs.write(inputs)


def _terms_in_use(sources: SourceTables, accepted: list[str]) -> pd.DataFrame:
    steps = _steps(sources)
    terms = sources.stored_terms[~sources.stored_terms["on_demand"]]
    nodes = pd.Index(pd.concat([pd.Series(sources.on_demand), terms["term"], steps["from"], steps["to"]]).unique())
    starts, ends = rows_of(nodes, steps["from"]), rows_of(nodes, steps["to"])

    def reached_from(seeds: list[str]) -> NDArray[np.bool_]:
        return reachable(len(nodes), starts, ends, rows_of(nodes, seeds))[: len(sources.on_demand)]

    in_use = reached_from([*terms["term"], *accepted])
    for_knowledge = reached_from([*terms.loc[terms["knowledge"], "term"], *sources.accepted_as_knowledge])
    table = pd.DataFrame({"term": sources.on_demand[in_use], "for_patients": ~for_knowledge[in_use]})
    return table.sort_values("term")


def _steps(sources: SourceTables) -> pd.DataFrame:
    """from, to: each way in which one term needs another. A name or an identifier is a node between the two."""
    alignment, identifiers, said = sources.truth.alignment, sources.stored_identifiers, sources.stored_statements
    offered, sought = alignment.offered.read(), alignment.sought.read()
    labels, synonyms = offered[~offered["synonym"]], offered[offered["synonym"]]
    by_any_name = sought[sought["synonym"]]
    leading = pd.concat(
        table.loc[table["relation"].isin(LEADING_RELATIONS) & ~table["negated"], ["head", "tail"]]
        for table in (said, alignment.bridges.read())
    )
    halves = pd.Series(sources.halves, dtype="str")
    pairs = [
        (sought["term"], "label " + sought["key"]),
        (labels["term"], "label " + labels["key"]),
        ("label " + labels["key"], labels["term"]),
        (by_any_name["term"], "synonym " + by_any_name["key"]),
        ("synonym " + synonyms["key"], synonyms["term"]),
        (identifiers["term"], "xref " + identifiers["xref"]),
        ("xref " + identifiers["xref"], identifiers["term"]),
        (leading["head"], leading["tail"]),
        (halves, halves.index.to_series().astype("str")),
    ]
    return pd.concat(pd.DataFrame({"from": starts.array, "to": ends.array}) for starts, ends in pairs)
