"""How often the aligner finds links that it was not shown."""

import numpy as np

from models.alignment.aligner import Matches
from models.alignment.graph import Ids


def open_entities(links: Ids) -> tuple[Ids, Ids]:
    """Both ends of the links, each in its own order, so that a position gives no link away."""
    return np.sort(links[:, 0]), np.sort(links[:, 1])


def score_matches(matches: Matches, entities: Ids, links: Ids) -> dict[str, float]:
    """Rank each link's second end in its first end's row. Ties take their mean rank; off the shortlist is a miss."""
    rows = np.searchsorted(entities, links[:, 0])
    scores, right = matches.scores[rows], matches.candidates[rows] == links[:, 1:]
    own = (scores * right).sum(axis=1, keepdims=True)
    ranks = (scores > own).sum(axis=1) + ((scores == own).sum(axis=1) + 1) / 2
    ranks[~right.any(axis=1)] = np.inf
    return {
        "hits_at_1": float(np.mean(ranks <= 1)),
        "hits_at_10": float(np.mean(ranks <= 10)),
        "mrr": float(np.mean(1 / ranks)),
    }
