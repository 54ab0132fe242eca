"""Adam, in a form that touches only the entities that a step used."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.adam import adam

from models.embedding.scorers.base import Scorer

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8


class Adam(nn.Module):
    """Calls torch's fused kernel directly, since building `torch.optim.Adam` imports the compiler, which takes seconds.

    Its state is held as buffers, so that `state_dict` saves it and a captured step reads the current rate.
    """

    row_squares: Tensor

    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.tables: list[Tensor] = [scorer.entities] if scorer.recipe.row_wise else []
        self.dense: list[Tensor] = [
            weights for weights in scorer.parameters() if not (self.tables and weights is scorer.entities)
        ]
        self.rate = torch.zeros((), device=scorer.entities.device)
        self.pace, self.row_paces = 1.0, self.rate.new_ones(len(scorer.entities))
        self.means = [torch.zeros_like(weights) for weights in self.dense]
        self.squares = [torch.zeros_like(weights) for weights in self.dense]
        self.steps = [torch.zeros_like(self.rate) for _ in self.dense]
        for number, state in enumerate(self.means + self.squares + self.steps):
            self.register_buffer(str(number), state)
        self.register_buffer("row_squares", torch.zeros_like(self.row_paces))

    def slow_down(self, pace: float, row_paces: NDArray[np.float64]) -> None:
        """Move the shared weights, and each entity, at these shares of the rate."""
        self.pace = pace
        self.row_paces.copy_(torch.from_numpy(row_paces))

    @torch.no_grad()
    def step(self) -> None:
        adam(
            self.dense, [gradient_of(weights) for weights in self.dense], self.means, self.squares, [], self.steps,
            lr=self.rate * self.pace, beta1=MEAN_DECAY, beta2=SQUARE_DECAY, eps=EPSILON, weight_decay=0.0,
            fused=True, capturable=self.rate.is_cuda, amsgrad=False, maximize=False,
        )  # fmt: skip
        for table in self.tables:
            self._step_rows(table, gradient_of(table))
        for weights in self.dense + self.tables:
            weights.grad = None

    def _step_rows(self, table: Tensor, gradient: Tensor) -> None:
        """A row moves at once as far as momentum would carry it over later steps, and has one second moment."""
        if gradient.is_sparse:
            gradient = gradient.coalesce()
            rows, values = gradient.indices()[0], gradient.values()
        else:
            rows, values = torch.arange(len(table), device=table.device), gradient
        self.row_squares.mul_(SQUARE_DECAY).index_add_(0, rows, values.square().mean(1), alpha=1 - SQUARE_DECAY)
        spread = (self.row_squares[rows] / (1 - SQUARE_DECAY ** self.steps[0])).sqrt() + EPSILON
        table.index_add_(0, rows, values.mul_((-self.rate * self.row_paces[rows] / spread)[:, None]))


def gradient_of(weights: Tensor) -> Tensor:
    assert weights.grad is not None, "every weight of a scorer takes part in its score"
    return weights.grad
