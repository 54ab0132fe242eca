"""The leads about one entity in three sections, with near-duplicates folded."""

from typing import Literal

import numpy as np
import pandas as pd

from domain.predictions import PREDICTIONS
from domain.reason_wording import Language
from domain.reasons import reason_from_json
from domain.statements import CONTRAINDICATION
from models.completion.combined_predictor import CombinedPredictor
from models.curated.curated_model import CuratedModel
from models.curated.curated_relations import ADVERSE_EVENT
from models.curated.evidence_graph import EvidenceGraph
from models.curated.lead_selection import FOCUS_LEADS, best_of_entity
from models.ranker.sparse_matrices import columns_of

Section = Literal["treatments", "targets", "cautions"]
SECTIONS: tuple[Section, ...] = "treatments", "targets", "cautions"
USES = "USES_HERB", "USES_FORMULA", "USES_ACUPOINT"
# Folding shortens a list, so it starts this many times as long.
WIDENING = 3
LEAST_RANKED_SCORE = 0.015


def all_leads(predictor: CombinedPredictor, entity_id: str, top: int, language: Language) -> pd.DataFrame:
    """Predictions with `section` and `priority`. The ranker fills only the sections that no curated model covers."""
    model, entity = predictor.curated, predictor.number(entity_id)
    best = [best_of_entity(model, relation, entity, WIDENING * top, on_request=False) for relation in model.relations]
    tables = [model.table(pairs, language).assign(priority=model.priorities(pairs)) for pairs in best if len(pairs)]
    tables = [table.assign(section=_sections(model.graph, table)) for table in tables]
    covered = {section for table in tables for section in table["section"]}
    if model.graph.roles["therapy"][entity]:  # That a text may name a drug and a gene together makes it no target.
        covered.add("targets")
    if covered != set(SECTIONS) and predictor.ranker.knows(entity_id):
        ranked = predictor.ranked(entity_id, None, WIDENING * top, language)
        ranked = ranked.assign(section=_sections(model.graph, ranked), priority=ranked["score"])
        tables.append(ranked[ranked["section"].isin(set(SECTIONS) - covered) & _has_grounds(ranked)])
    return pd.concat(tables or [PREDICTIONS.empty().assign(section="", priority=0.0)], ignore_index=True)


def folded(model: CuratedModel, entity_id: str, leads: pd.DataFrame, top: int) -> pd.DataFrame:
    """The best `top` of each section, and a few herbs and formulas. `similar` has the ids folded into each lead.

    Those are its salts, broader and narrower terms, and the drugs that do the very same to the same targets.
    """
    graph = model.graph
    others = graph.numbers(leads["tail"].where(leads["head"] == entity_id, leads["head"]))
    order = np.lexsort((-leads["priority"].to_numpy(), model.support.therapy_kinds[others]))
    leads, others = leads.iloc[order].reset_index(drop=True), others[order]
    targets = model.rules.harm.peers.actions
    similar: dict[int, list[str]] = {}
    lead_of: dict[tuple[str, int | frozenset[int]], int] = {}  # by section, and an entity or a set of targets
    for row, (section, relation, other) in enumerate(
        zip(leads["section"], leads["relation"], others.tolist(), strict=True)
    ):
        own_targets = frozenset(columns_of(targets, other).tolist())
        kin = (
            model.rules.same_events
            if relation == ADVERSE_EVENT and graph.roles["condition"][other]
            else model.rules.kin
        )
        keys = [(section, key) for key in (*columns_of(kin, other).tolist(), own_targets)]
        earlier = [lead_of[key] for key in keys if key in lead_of]
        if earlier:
            similar[min(earlier)].append(graph.ids[other])
            continue
        similar[row], lead_of[section, other] = [], row
        if own_targets:
            lead_of[section, own_targets] = row
    rows = list(similar)
    leads = leads.iloc[rows].assign(similar=pd.Series(similar, dtype=object))
    kinds = model.support.therapy_kinds[others[rows]]
    places = leads.groupby(["section", kinds]).cumcount()
    return leads[places < np.where(kinds > 0, min(top, FOCUS_LEADS), top)].reset_index(drop=True)


def _has_grounds(ranked: pd.DataFrame) -> "pd.Series[bool]":
    """The ranker's weakest answers are the entities that every text names."""
    quotes_fact = [any(reason_from_json(text).facts for text in own) for own in ranked["reasons"]]
    return (ranked["score"] >= LEAST_RANKED_SCORE) & np.array(quotes_fact, bool)


def _sections(graph: EvidenceGraph, table: pd.DataFrame) -> "pd.Series[str]":
    """Empty for a prediction that is none of the three, such as one between two diseases."""
    heads, tails, relations = graph.numbers(table["head"]), graph.numbers(table["tail"]), table["relation"]
    is_gene, is_therapy, is_condition = (graph.roles[role] for role in ("gene", "therapy", "condition"))
    is_clinical = is_therapy | is_condition
    helps = relations.isin(graph.with_effect("lowers")) & is_therapy[heads] & is_condition[tails]
    sections = np.array(["", "cautions", "treatments", "targets"])
    tests = [
        relations.isin([CONTRAINDICATION, ADVERSE_EVENT]),
        helps | relations.isin(USES),
        (is_gene[heads] & is_clinical[tails]) | (is_gene[tails] & is_clinical[heads]),
    ]
    return pd.Series(sections[np.select([np.asarray(test) for test in tests], [1, 2, 3])], table.index, dtype="str")
