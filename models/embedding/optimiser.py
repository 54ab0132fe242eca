"""Adam, by torch's fused kernel. Building `torch.optim.Adam` would import the compiler, which takes seconds."""

import torch
from torch import nn
from torch.optim.adam import adam


class Adam(nn.Module):
    """Its state is held as buffers, so `state_dict` saves it, and a captured step can read the learning rate."""

    def __init__(self, scorer: nn.Module) -> None:
        super().__init__()
        self.weights = [weights for weights in scorer.parameters() if weights.numel()]
        self.rate = torch.zeros((), device=self.weights[0].device)
        self.means = [torch.zeros_like(weights) for weights in self.weights]
        self.squares = [torch.zeros_like(weights) for weights in self.weights]
        self.steps = [torch.zeros_like(self.rate) for _ in self.weights]
        for number, state in enumerate(self.means + self.squares + self.steps):
            self.register_buffer(str(number), state)

    @torch.no_grad()
    def step(self) -> None:
        gradients = [weights.grad for weights in self.weights]
        adam(
            self.weights, gradients, self.means, self.squares, [], self.steps, fused=True, lr=self.rate,
            beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip
        for weights in self.weights:
            weights.grad = None
