"""The table of predictions."""

import numpy as np
import pandas as pd

from models.ranking.evidence import Evidence
from models.ranking.kernels import Floats, Ints
from models.ranking.proposals import Proposer


def predictions_table(proposer: Proposer, evidence: Evidence, triples: Ints, scores: Floats) -> pd.DataFrame:
    """head, relation, tail, score, rank, novel and evidence, for triples that come best first."""
    vocabulary = proposer.vocabulary
    return vocabulary.decode(vocabulary.as_published(triples)).assign(
        score=scores.astype(np.float64),
        rank=np.arange(1, len(triples) + 1),
        novel=proposer.links.joining(triples) == 0,
        evidence=pd.Series(evidence.of(triples), dtype=object),
    )
