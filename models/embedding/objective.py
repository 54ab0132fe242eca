"""The loss of a batch. Its gradient is formed in place of the logits, with no label matrix."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from models.embedding.batches import Batch, Batches
from models.embedding.scorers.base import Scorer
from models.graph import Graph

# With fewer entities than this, scoring them all is about as fast as sampling.
SAMPLE_ABOVE = {"cpu": 1000, "cuda": 50_000}


class KnownGradient(torch.autograd.Function):
    """Stands in for a loss whose gradient is at hand. Passing that to `backward` would import SymPy, which is slow."""

    @staticmethod
    def forward(context: Any, logits: Tensor, gradient: Tensor) -> Tensor:
        context.save_for_backward(gradient)
        return logits.new_zeros(())

    @staticmethod
    def backward(context: Any, *_: Tensor) -> tuple[Tensor, None]:
        return context.saved_tensors[0], None


class TakenRows(torch.autograd.Function):
    """Some rows of a table, and the table. The rows' gradient is added to the table's in place, not in a new table."""

    @staticmethod
    def forward(context: Any, table: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        context.rows = rows.flatten()
        return torch.nn.functional.embedding(rows, table), table.view_as(table)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        of_rows, of_table = gradients
        return of_table.index_add_(0, context.rows, of_rows.flatten(0, 1)), None


class Objective:
    """Softmax cross-entropy summed over a query's answers, or binary cross-entropy, against all entities or a sample.

    The sample is the batch's own answers and some entities drawn evenly. Each is weighted by 1 / (its
    probability of inclusion), which makes the softmax's denominator an unbiased estimate of the full one.
    """

    def __init__(self, graph: Graph, scorer: Scorer, batches: Batches) -> None:
        self.scorer, self.recipe = scorer, scorer.recipe
        device, entities = scorer.entities.device, len(scorer.entities)
        self.all_entities = torch.arange(entities, device=device)
        self.processes = batches.processes
        self.scale = batches.steps / batches.queries.matrix.nnz
        self.negatives = self.recipe.negatives if entities > SAMPLE_ABOVE[device.type] else 0
        scorer.sparse = self.negatives > 0 and self.recipe.row_wise and not scorer.reads_all_entities
        self.mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        expected_draws = graph.degrees() / (batches.steps * batches.processes) + self.negatives / entities
        inclusion_probabilities = -np.expm1(-expected_draws)
        self.importance_weights = torch.tensor(
            1 / inclusion_probabilities if self.negatives else np.ones(entities), device=device
        ).float()

    def backward(self, batch: Batch) -> None:
        """Add the batch's gradient to that of the scorer's weights."""
        # No name is left for the logits, so their memory is used again while it is still in the cache.
        self._loss(batch).backward()  # type: ignore[no-untyped-call]

    def _loss(self, batch: Batch) -> Tensor:
        candidates, columns = self._candidates(batch.answers)
        # A captured step must cast the weights afresh, so nothing is cached.
        with torch.autocast(columns.device.type, torch.bfloat16, cache_enabled=False) if self.mixed else nullcontext():
            subjects, candidate_vectors = self._vectors(batch.subjects, candidates)
            queries = self.scorer.queries(subjects, batch.relations)
            logits = self.scorer.match(queries, batch.relations, candidate_vectors)
        # Flattened after it is detached: autograd would copy the whole of a view that is written to.
        gradient = logits.detach().float().flatten(0, 1)
        cells = batch.rows * len(candidates) + columns
        if self.recipe.loss == "softmax":
            self._softmax_gradient(gradient, batch, cells, candidates)
        else:
            self._binary_gradient(gradient, batch, cells)
        loss: Tensor = KnownGradient.apply(logits, gradient.to(logits.dtype).view(logits.shape))
        if self.recipe.n3:
            loss = loss + self.scorer.cubed_norms(subjects, batch.relations).flatten() @ batch.counts * (
                self.recipe.n3 * self.scale
            )
        return loss

    def _candidates(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        """The entities to score, and each answer's place among them."""
        if not self.negatives:
            return self.all_entities, answers
        drawn = torch.randint(len(self.all_entities), (self.negatives,), device=answers.device)
        candidates, places = torch.unique(torch.cat([answers, drawn]), return_inverse=True)
        return candidates, places[: len(answers)]

    def _vectors(self, subjects: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
        """[block, query, dimension] and [candidate, dimension]"""
        if not self.negatives:
            taken: tuple[Tensor, Tensor] = TakenRows.apply(self.scorer.entity_vectors(), subjects)
            return taken
        vectors = self.scorer.entity_vectors(torch.cat([subjects.flatten(), candidates]))
        of_subjects, of_candidates = torch.split(vectors, [subjects.numel(), len(candidates)])
        return torch.unflatten(of_subjects, 0, subjects.shape), of_candidates

    def _softmax_gradient(self, logits: Tensor, batch: Batch, cells: Tensor, candidates: Tensor) -> None:
        smoothing, flat, importance_weights = (
            self.recipe.smoothing,
            logits.view(-1),
            self.importance_weights[candidates],
        )
        if self.negatives:
            # A query's own answers are always there, so their weight is 1.
            own = flat[cells]
            logits += importance_weights.log()
            flat[cells] = own
        columns = torch.searchsorted(candidates, batch.subjects).clamp(max=len(candidates) - 1)
        ruled_out = ((candidates[columns] == batch.subjects) & self.scorer.irreflexive[batch.relations, None]).view(
            -1, 1
        )
        columns = columns.view(-1, 1)
        logits.scatter_(1, columns, logits.gather(1, columns).masked_fill(ruled_out, -torch.inf))
        torch.softmax(logits, 1, out=logits)
        row_weights = batch.counts[:, None] * self.scale
        smoothed = row_weights * smoothing / (importance_weights.sum() - importance_weights[columns] * ruled_out)
        logits.mul_(row_weights).addcmul_(smoothed, importance_weights, value=-1)
        logits.scatter_(1, columns, logits.gather(1, columns).masked_fill(ruled_out, 0))
        flat.index_add_(0, cells, batch.weights, alpha=(smoothing - 1) * self.scale)

    def _binary_gradient(self, logits: Tensor, batch: Batch, cells: Tensor) -> None:
        # The published code adds 1 / entities to every label, not smoothing / entities, and averages all cells.
        logits.sigmoid_().sub_(1 / logits.shape[1] if self.recipe.smoothing else 0)
        logits.view(-1).index_add_(0, cells, batch.weights, alpha=self.recipe.smoothing - 1)
        logits.mul_(batch.counts.sign()[:, None] / (logits.numel() * self.processes))
