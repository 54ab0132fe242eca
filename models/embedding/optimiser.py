"""Adam for an embedding: torch's for the shared weights, and a row-wise form for the entities."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.embedding.scorers.base import Scorer
from models.fused_adam import EPSILON, FusedAdam, gradient_of

BETAS = 0.9, 0.999


class RowWiseAdam(FusedAdam):
    """A step touches only the entities that it used. Each has one second moment and no momentum.

    torch has no such optimiser: `SparseAdam` keeps two moments for every weight, and has one rate for all rows.
    """

    row_second_moments: Tensor

    def __init__(self, scorer: Scorer) -> None:
        tables: list[Tensor] = [scorer.entities] if scorer.recipe.row_wise else []
        super().__init__([each for each in scorer.parameters() if not (tables and each is scorer.entities)], BETAS)
        self.tables = tables
        self.shared_factor, self.row_factors = 1.0, torch.ones(len(scorer.entities), device=scorer.entities.device)
        self.register_buffer("row_second_moments", torch.zeros_like(self.row_factors))

    def scale_rates(self, shared_factor: float, row_factors: NDArray[np.float64]) -> None:
        """Move the shared weights, and each entity, at these shares of the learning rate."""
        self.shared_factor = shared_factor
        self.row_factors.copy_(torch.from_numpy(row_factors))

    @torch.no_grad()
    def step(self, learning_rate: Tensor | float) -> None:
        super().step(learning_rate * self.shared_factor)
        for table in self.tables:
            self._step_rows(table, gradient_of(table), learning_rate)
            table.grad = None

    def _step_rows(self, table: Tensor, gradient: Tensor, learning_rate: Tensor | float) -> None:
        """A row moves at once as far as momentum would carry it over the later steps."""
        if gradient.is_sparse:
            gradient = gradient.coalesce()
            rows, values = gradient.indices()[0], gradient.values()
            # Only with no `alpha` are all rows added in one loop.
            table.index_add_(0, rows, values.mul_(self._row_rates(rows, values, -learning_rate)))
        else:
            table.addcmul_(gradient, self._row_rates(slice(None), gradient, -learning_rate))

    def _row_rates(self, rows: Tensor | slice, gradients: Tensor, learning_rate: Tensor | float) -> Tensor:
        """[row, 1]: each row's rate, once its second moment has taken in this gradient."""
        decay = BETAS[1]
        norms = torch.linalg.vector_norm(gradients, dim=1)
        moments = self.row_second_moments.mul_(decay)[rows].addcmul(
            norms, norms, value=(1 - decay) / gradients.shape[1]
        )
        self.row_second_moments[rows] = moments
        bias_correction = 1 - decay ** self.steps[0]
        rates: Tensor = learning_rate * self.row_factors[rows] / moments.div_(bias_correction).sqrt_().add_(EPSILON)
        return rates[:, None]
