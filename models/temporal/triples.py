"""Embeds the triples (patient, relation, term) with one of the link predictors' scorers.

A patient has no vector of its own: it is pooled from a visit's tokens. So the embedding holds nothing about any one
patient, and a new patient needs no training. Part of a visit is hidden, and the scorer learns to find it, and the
events of another visit by the same patient. Patients with a single visit teach it too.
"""

import numpy as np
import torch
from torch import Tensor

from models.embedding.recipes import Recipe
from models.embedding.scorers.base import Scorer
from models.embedding.scorers.catalogue import SCORERS
from models.graph import Graph, Ids
from models.temporal.descent import descend, pool, shuffled_batches
from models.temporal.inputs import Inputs, spans, sum_rows
from models.temporal.observations import RELATIONS, VISIT

DIMENSION = 48
EPOCHS = 4
HIDDEN_SHARE = 0.35
HEAD_SCALE = 0.5
# The scorer's last relation is HAS_COMPLICATION, in the place of VISIT, which has no tails.
HAS_COMPLICATION = VISIT


def _new_scorer(model: str, tokens: int) -> Scorer:
    names = [str(token) for token in range(tokens)]
    graph = Graph(names, list(RELATIONS), [], np.zeros((tokens, 0), bool), np.empty((0, 3), np.int64))
    return SCORERS[model](graph, Recipe(model, dimension=DIMENSION, channels=2, initial_scale=0.035))


def score(scorer: Scorer, heads: Tensor, relation: int, tails: Tensor) -> Tensor:
    """[head, dimension], [tail, dimension] -> [head, tail]"""
    relations = torch.tensor([relation])
    return scorer.match(scorer.queries(HEAD_SCALE * heads[None], relations), relations, tails)[0]


def embed_triples(model: str, inputs: Inputs, patients: Ids, random: np.random.Generator) -> Scorer:
    timelines, starts = inputs.timelines, inputs.observation_starts
    scorer = _new_scorer(model, len(inputs.vocabulary))
    tails = {relation: found for relation in range(VISIT) if len((found := inputs.tails(relation))[0])}
    shares = torch.tensor(inputs.vocabulary["share"].to_numpy(np.float32))

    def loss(visits: Ids) -> Tensor:
        observations, rows = spans(starts, visits)
        hidden = random.random(len(rows)) < HIDDEN_SHARE
        both = sum_rows(inputs.by_observation[observations], rows + len(visits) * hidden, 2 * len(visits))
        owners = timelines.owners[visits]
        others = timelines.firsts[owners] + random.integers(timelines.lengths[owners])
        answers = both[len(visits) :] + inputs.by_visit[others].multiply((others != visits)[:, None])
        heads = pool(both[: len(visits)], scorer.entities)
        total = torch.zeros(())
        for relation, (tokens, groups) in tails.items():
            logits = score(scorer, heads, relation, pool(groups, scorer.entities)) + shares[tokens].log()
            total = total - (logits.log_softmax(1) * torch.from_numpy(answers[:, tokens].toarray())).sum()
        return total / len(visits)

    if tails:
        descend(scorer, loss, shuffled_batches(timelines.visits_of(patients), 512, EPOCHS, random), 0.011, 0.1)
    return scorer.eval()
