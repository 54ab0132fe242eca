"""All that differs between two runs, as the tables that are stored."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from domain.concepts import built_in_layer
from domain.predictions import PREDICTIONS
from domain.reason_wording import Language
from domain.statements import TRIPLE
from pipeline.comparison.fact_changes import only_in, statements_of
from pipeline.comparison.lead_causes import CauseFinder
from pipeline.comparison.lead_changes import lead_changes
from pipeline.comparison.matched_entities import MatchedEntities
from pipeline.comparison.run_contents import RunContents
from pipeline.truth.stored_changes import CHANGED_ENTITIES, CHANGES, LeadCounts
from pipeline.truth.verdicts import Verdict

# Another value of these is only another training.
NOISE_SETTINGS = ("seed", "device")


class RunDifference(NamedTuple):
    entities: pd.DataFrame  # CHANGED_ENTITIES
    changes: pd.DataFrame  # CHANGES
    added_by_source: Counter[str]
    removed_by_source: Counter[str]
    settings: list[str]
    within_noise: LeadCounts
    phrases: dict[Language, dict[str, str]]


def compare_runs(before: RunContents, after: RunContents, verdicts: Sequence[Verdict] = ()) -> RunDifference:
    """`verdicts` were given between the two. Of the first run, facts are only counted, and leads not compared."""
    relations = _relations(before, after)
    entities = MatchedEntities(before.entities, after.entities, relations.index[relations["symmetric"]].tolist())
    settings, within_noise, finder = _changed_settings(before, after), LeadCounts(), None
    parts = [entities.merges().assign(kind="merged"), entities.splits().assign(kind="split")]
    parts.append(_verdict_rows(entities, verdicts))
    by_source: list[Counter[str]] = [Counter(), Counter()]
    if before.knowledge and after.knowledge:
        earlier, later = (
            statements_of(before.knowledge, entities, False),
            statements_of(after.knowledge, entities, True),
        )
        added, removed = only_in(later, earlier), only_in(earlier, later)
        by_source = [Counter(name for names in facts["names"] for name in names) for facts in (added, removed)]
        if len(before.entities):
            facts = pd.concat(
                [added.assign(kind="facts_added"), removed.assign(kind="facts_removed")], ignore_index=True
            )
            is_new = entities.earlier_sizes == 0
            facts = facts.assign(new_head=is_new[facts["head_group"]], new_tail=is_new[facts["tail_group"]])
            finder = CauseFinder(entities, before.knowledge, after.knowledge, facts)
            parts.insert(0, facts)  # First, since leads refer to their rows.
    if len(before.entities) and after.predictions is not None:
        earlier = PREDICTIONS.empty() if before.predictions is None else before.predictions
        leads, within_noise = lead_changes(entities, earlier, after.predictions, finder, bool(settings))
        parts.append(leads)

    changes = _as_changes(parts)
    used, rows = np.unique(changes[["head", "tail"]].to_numpy().ravel(), return_inverse=True)
    changes = changes.assign(head=rows[0::2], tail=rows[1::2])
    relations = relations[relations.index.isin(changes["relation"].unique())]
    phrases: dict[Language, dict[str, str]] = {"en": dict(relations["phrase"]), "zh": dict(relations["zh"])}
    table = CHANGED_ENTITIES.check(entities.table.iloc[used].reset_index(drop=True))
    return RunDifference(table, changes, by_source[0], by_source[1], settings, within_noise, phrases)


def _relations(before: RunContents, after: RunContents) -> pd.DataFrame:
    """phrase, zh and symmetric, by relation."""
    built_in = built_in_layer().relations
    rows = {name: (one.phrase or name, one.zh or name, one.symmetric) for name, one in built_in.items()}
    for knowledge in filter(None, (before.knowledge, after.knowledge)):
        for name, phrase, zh, symmetric in knowledge.relations[["relation", "phrase", "zh", "symmetric"]].to_numpy():
            rows.setdefault(name, (phrase, zh or phrase, symmetric))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["phrase", "zh", "symmetric"])


def _changed_settings(before: RunContents, after: RunContents) -> list[str]:
    earlier, later = (run.settings.get("completion", {}) for run in (before, after))
    return [name for name in later if name not in NOISE_SETTINGS and earlier.get(name, later[name]) != later[name]]


def _verdict_rows(entities: MatchedEntities, verdicts: Sequence[Verdict]) -> pd.DataFrame:
    """Newest first, without their notes. One on a name that only patient records have is left out."""
    given = [verdict for verdict in reversed(verdicts) if verdict.cause is None]
    heads = entities.rows_of_terms([one.subject.a.term for one in given])
    tails = entities.rows_of_terms([one.subject.b.term for one in given])
    rows = []
    for verdict, head, tail in zip(given, heads, tails, strict=True):
        if min(head, tail) >= 0:
            subject = verdict.subject
            names = [entities.public_name(head, subject.a.name), entities.public_name(tail, subject.b.name)]
            rows.append((head, subject.relation, tail, f"{subject.kind} {verdict.decision}", names, verdict.who))
    return pd.DataFrame(rows, columns=[*TRIPLE, "cause", "names", "who"]).assign(kind="verdicts")


def _as_changes(parts: list[pd.DataFrame]) -> pd.DataFrame:
    tables = [CHANGES.empty()]
    for part in parts:
        part = part.assign(**{name: "" for name in ("relation", "cause") if name not in part}).filter(CHANGES.names)
        tables.append(CHANGES.check(part.astype({name: CHANGES.dtypes[name] for name in part.columns})))
    return pd.concat(tables, ignore_index=True)
