"""Making scores probabilities, among the kind of triples that get published, and measuring how well that went."""

import numpy as np

from domain.predictions import Calibration
from models.completion.selection import candidate_triples, select
from models.completion.triple_scorer import TripleScorer, calibrated_scores
from models.completion_settings import DEFAULT_MIN_SCORE, CompletionSettings
from models.graph import Flags, Floats, Ids
from models.ranker.fact_index import FactIndex
from models.reliability import fit_corrections, reliability


def calibrate(scorer: TripleScorer, held_out: Ids, settings: CompletionSettings) -> tuple[Floats, Calibration]:
    """Select predictions from the training facts alone, and see which of them are held-out facts.

    The weights are fitted on all these triples. The error is that of each half, under the weights that fit the other.
    """
    triples, inputs = candidate_triples(scorer, settings)
    facts = FactIndex(scorer.facts.metadata, held_out)
    is_fact = np.where(scorer.is_link(triples), facts.count_joining(triples) > 0, facts.holds(triples))
    novel = scorer.facts.count_joining(triples) == 0

    def selected(weights: Floats, limits: CompletionSettings, among: Flags) -> Ids:
        rows = select(scorer.knowledge, triples, calibrated_scores(inputs, weights), novel, limits)
        return rows[among[rows]]

    def fitted(among: Flags) -> Floats:
        weights: Floats = np.zeros(inputs.shape[1] - 1, np.float32)
        # The first fit changes what is selected, so there is a second on that selection.
        for min_score in 0.0, (settings.min_score or DEFAULT_MIN_SCORE) / 2:
            if len(rows := selected(weights, settings.model_copy(update={"min_score": min_score}), among)):
                weights = fit_corrections(inputs[rows], is_fact[rows])
        return weights

    in_first = np.random.default_rng(settings.seed).random(len(triples)) < 0.5
    scores, outcomes = [], []
    for half in in_first, ~in_first:
        weights = fitted(~half)
        rows = selected(weights, settings, half)
        scores.append(calibrated_scores(inputs[rows], weights))
        outcomes.append(is_fact[rows])
    return fitted(np.ones(len(triples), bool)), reliability(np.concatenate(scores), np.concatenate(outcomes))
