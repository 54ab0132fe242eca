"""Correcting the scores of links so that they are probabilities, and measuring how near they come."""

import numpy as np
import pandas as pd
from scipy.special import expit

from domain.predictions import Calibration, CalibrationBin
from models.graph import Flags, Floats

# Most scores are small, so bins of equal width would put nearly all of them in one.
BIN_EDGES = np.array([0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7])
L2_PENALTY = 2.0


def reliability(scores: Floats, is_fact: Flags, weights: Floats | None = None) -> Calibration:
    """The mean score and the share of facts in each bin, and the expected calibration error: their mean gap.

    In a sample, `weights` says how many triples each row stands for.
    """
    if not len(scores):
        return Calibration(ece=None, bins=[])
    counts = np.ones(len(scores)) if weights is None else weights
    rows = pd.DataFrame({"score": scores * counts, "rate": is_fact * counts, "count": counts})
    sums = rows.groupby(np.digitize(scores, BIN_EDGES)).sum()
    bins = sums.div(sums["count"], axis="index").assign(count=np.ceil(sums["count"]))
    error = np.average((bins["score"] - bins["rate"]).abs(), weights=bins["count"])
    return Calibration(ece=float(error), bins=[CalibrationBin.model_validate(row) for row in bins.to_dict("records")])


def fit_corrections(inputs: Floats, is_fact: Flags, row_weights: Floats | None = None) -> Floats:
    """Logistic regression with the first input as an offset, which scikit-learn's does not take.

    Where there is little to go on, the weights stay near zero and the score stays as it was.
    """
    from scipy.optimize import minimize  # It is slow to import, and most nights fit nothing.

    offsets, corrections = inputs[:, 0].astype(np.float64), inputs[:, 1:].astype(np.float64)
    counts = np.ones(len(inputs)) if row_weights is None else row_weights

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits = offsets + corrections @ weights
        loss = counts @ (np.logaddexp(0, logits) - logits * is_fact) + L2_PENALTY * weights @ weights
        return float(loss), corrections.T @ (counts * (expit(logits) - is_fact)) + 2 * L2_PENALTY * weights

    return np.asarray(minimize(loss_and_gradient, np.zeros(corrections.shape[1]), jac=True).x, np.float32)
