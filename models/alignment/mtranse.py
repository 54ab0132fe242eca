"""MTransE (Chen et al. 2017): a TransE space for each graph, and a linear transform from one to the other."""

from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from models.alignment.adjacency import Adjacency
from models.alignment.unit_vectors import Vectors, normalise_rows, random_vectors
from models.graph import Ids

DIMENSION = 384
EPOCHS = 5
STEP = 0.7
SEED_STEP = 0.2  # the seeds move slowly, since they hold the two spaces together
FREE_START = 0.01  # how long the other entities' first vectors are, against the seeds'
HUB_DISCOUNT = 0.3  # a fact weighs its other end's degree to the minus this


def embed(graphs: tuple[Adjacency, Adjacency], seeds: Ids, rng: np.random.Generator) -> tuple[Vectors, Vectors]:
    """Unit vectors for the entities of both graphs, those of the first carried into the second's space.

    As in the paper, the loss is the sum of |h + r - t|² over each graph's facts and of |M a - b|² over the seeds,
    with no negative samples. Each epoch solves for the relations and for an orthogonal M exactly, and takes one
    full-batch gradient step for the entities, which is two sparse products.
    """
    start = random_vectors(len(seeds), DIMENSION, rng)
    spaces = [_Space(graph, seeds[:, side], start, rng) for side, graph in enumerate(graphs)]
    first, second = spaces
    transform = np.eye(DIMENSION, dtype=np.float32)
    for _ in range(EPOCHS):
        for space in spaces:
            space.descend()
        transform = _rotation(first.vectors[first.seeds], second.vectors[second.seeds])
        midpoints = normalise_rows(first.vectors[first.seeds] @ transform + second.vectors[second.seeds])
        first.vectors[first.seeds], second.vectors[second.seeds] = midpoints @ transform.T, midpoints
    return first.vectors @ transform, second.vectors


def _rotation(first: Vectors, second: Vectors) -> Vectors:
    """The orthogonal matrix that takes the rows of the first closest to those of the second (Procrustes)."""
    # These are thousands of small steps, and on a busy machine threads wait for each other at every one.
    with _thread_pools().limit(limits=1):
        left, _, right = np.linalg.svd(first.T @ second)
    return np.asarray(left @ right)


_thread_pools = cache(ThreadpoolController)


class _Space:
    def __init__(self, graph: Adjacency, seeds: Ids, start: Vectors, rng: np.random.Generator) -> None:
        self.graph, self.seeds = graph, seeds
        self.vectors = FREE_START * random_vectors(graph.entity_count, DIMENSION, rng)
        self.vectors[seeds] = start
        self.steps = np.full((graph.entity_count, 1), STEP, np.float32)
        self.steps[seeds] = SEED_STEP
        entity, relation, other = graph.edges
        weights = graph.degrees[other] ** -HUB_DISCOUNT
        weights /= np.bincount(entity, weights)[entity]
        self.others = sparse.csr_array((weights, (entity, other)), shape=graph.neighbours.shape)
        self.relations = sparse.csr_array((weights, (entity, relation)), shape=graph.head_counts.shape)
        self.tail_less_head = (graph.tail_counts - graph.head_counts).T

    def descend(self) -> None:
        # The best translation leads from a relation's mean head to its mean tail.
        fact_counts = np.maximum(self.graph.head_counts.sum(axis=0), 1)[:, None]
        translations = self.tail_less_head @ self.vectors / fact_counts
        targets = self.others @ self.vectors - self.relations @ translations
        self.vectors = normalise_rows(self.vectors + self.steps * (targets - self.vectors))
