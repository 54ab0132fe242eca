"""The one trainer."""

import math
from pathlib import Path

import numpy as np
import torch

from models.embedding.batches import Batches
from models.embedding.model import Embedding
from models.embedding.objective import Objective
from models.embedding.optimiser import Adam
from models.embedding.recipes import Recipe
from models.embedding.scorers.catalogue import SCORERS
from models.embedding.warm import WarmStart
from models.graph import Graph, Ids
from support.errors import TooLittleData
from support.progress import track

WARM_UP = 0.1


def train(
    graph: Graph,
    recipe: Recipe,
    *,
    seed: int = 0,
    device: str = "cpu",
    validation: Ids | None = None,
    warm: WarmStart | None = None,
    checkpoint: Path | None = None,
) -> Embedding:
    if not len(graph.triples):
        raise TooLittleData("There are no facts to learn from. Load a source first.")
    torch.manual_seed(seed)
    scorer = SCORERS[recipe.model](graph, recipe).to(device)
    batches = Batches(graph, recipe)
    epochs = max(recipe.epochs, math.ceil(recipe.min_steps / batches.steps))
    if warm and warm.suits(recipe):
        warm.fill(scorer, graph)
        epochs = math.ceil(epochs * warm.share)
    objective, optimiser = Objective(scorer, batches), Adam(scorer)
    for epoch in track(range(epochs), f"Training {recipe.model}"):
        for step, batch in enumerate(batches.epoch(np.random.default_rng([seed, epoch]), torch.device(device))):
            done = (epoch + (step + 0.5) / batches.steps) / epochs
            optimiser.rate.fill_(recipe.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP)))
            objective.backward(batch)
            optimiser.step()
    return Embedding(graph, scorer)
