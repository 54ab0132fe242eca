"""Training batches: a row for each distinct query, in blocks that share a relation, with sparse answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.embedding.recipes import Recipe
from models.graph import Answers, Graph


class Batch(NamedTuple):
    subjects: Tensor  # [block, query]
    relations: Tensor  # [block]
    counts: Tensor  # [row]: how many answers the row's query has; 0 in rows that only fill a block
    rows: Tensor  # [answer]: the row that it answers
    answers: Tensor  # [answer]
    weights: Tensor  # [answer]: 1, or 0 where it only pads the batch to a fixed shape


class Batches:
    """Deals each epoch's queries into steps, and each step among the processes that train together."""

    def __init__(self, graph: Graph, recipe: Recipe, processes: int = 1) -> None:
        self.queries = Answers(graph, graph.triples)
        self.block_size, self.processes = recipe.block_size, processes
        sizes = np.bincount(self.queries.relations)
        slots = -(-sizes // self.block_size) * self.block_size
        # Each relation's queries fill whole blocks, going round again where they run out.
        relations = np.repeat(np.arange(len(sizes)), slots)
        places = np.arange(slots.sum()) - (slots.cumsum() - slots)[relations]
        self._places = ((sizes.cumsum() - sizes)[relations] + places % sizes[relations]).reshape(-1, self.block_size)
        self._filled = (places < sizes[relations]).reshape(-1, self.block_size)
        self.steps = -(-self._places.size // recipe.batch_size)
        self.blocks = -(-len(self._places) // (self.steps * processes))

    def epoch(self, random: np.random.Generator, device: torch.device, process: int = 0) -> Iterator[Batch]:
        """One process's batches. The whole epoch moves to the device at once."""
        queries = self.queries
        shuffled = np.argsort(queries.relations + random.random(len(queries)) / 2)
        blocks, fillers = random.permutation(len(self._places)), self.blocks * self.processes * self.steps
        # Dealt like cards, so that a step has the same blocks however many processes share it.
        dealt = np.arange(fillers).reshape(-1, self.steps).T[:, process :: self.processes]
        chosen = blocks[dealt % len(blocks)]
        numbers = shuffled[self._places[chosen]]
        filled = self._filled[chosen] & (dealt < len(blocks))[..., None]
        answers = queries.matrix[np.where(filled, numbers, len(queries)).ravel()]
        size = self.blocks * self.block_size
        counts = np.diff(answers.indptr)
        rows = np.repeat(np.arange(len(counts)) % size, counts)
        subjects, relations, rows_there, answers_there = (
            torch.as_tensor(array, dtype=torch.int64, device=device)
            for array in (queries.subjects[numbers], queries.relations[numbers[..., 0]], rows, answers.indices)
        )
        counts_there = torch.as_tensor(counts, dtype=torch.float32, device=device).view(self.steps, size)
        weights = torch.ones(len(rows), device=device)
        ends = answers.indptr[::size].tolist()
        for step in range(self.steps):
            own = slice(ends[step], ends[step + 1])
            yield Batch(
                subjects[step], relations[step], counts_there[step], rows_there[own], answers_there[own], weights[own]
            )
