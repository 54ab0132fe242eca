"""What a run predicts with, whether it was trained tonight or kept."""

from typing import NamedTuple

import pandas as pd

from domain.predictions import LinkMetrics
from models.filtered_ranks import ScoreFunction
from models.graph import Floats
from models.ranker.blended_ranker import Ranker
from models.ranker.link_model import LinkModel
from models.ranker.path_rules import RuleCounts


class LearnedModel(NamedTuple):
    score: ScoreFunction  # the embedding's
    ranker: Ranker | None
    link_model: LinkModel | None
    rule_counts: RuleCounts | None  # None if they are yet to be mined
    calibration_weights: Floats
    device: str | None  # as in `ModelManifest`
    metrics: LinkMetrics  # but for the curated model's
    held_out: pd.DataFrame  # domain.predictions.HELD_OUT
    changed_share: float  # of the facts, since the last cold start
