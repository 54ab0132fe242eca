"""The small network that turns a shortlist's features into probabilities, and its fitting."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from models.ranking.features import Shortlist
from models.ranking.kernels import Floats, Ints
from support.progress import track

WIDTH = 64
BATCH = 64
EPOCHS = 4
FEWEST_STEPS = 30
RATE = 0.005
CLOSED = -1e4
ABSENT = -40


class Inputs(NamedTuple):
    """Shortlists as the network reads them. Features are logarithms, and one below ABSENT was zero."""

    features: Tensor  # [query, place, feature]
    context: Tensor  # [query, feature]
    open: Tensor  # [query, place]
    relations: Tensor  # [query]
    head_kinds: Tensor  # [query]
    kinds: Tensor  # [query, place]


def inputs_of(shortlist: Shortlist, heads: Ints, relations: Ints, kinds: Ints) -> Inputs:
    features = _logarithm(shortlist.features)
    context = torch.cat([_logarithm(shortlist.context), features.amax(dim=1)], dim=1)
    rest = shortlist.open, relations, kinds[heads], kinds[shortlist.candidates]
    return Inputs(features.contiguous(), context, *map(torch.from_numpy, rest))


def _logarithm(values: Floats) -> Tensor:
    return torch.from_numpy(values).clamp_(min=math.exp(ABSENT - 1)).log_().half()


class Scaling(nn.Module):
    """Raise what is absent or faint to a floor, then centre and scale."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.floor, self.mean, self.scale = (nn.Buffer(torch.zeros(count)) for _ in range(3))

    def fit(self, sample: Tensor) -> None:
        sample = sample.float()
        present = torch.where(sample > ABSENT, sample, torch.nan)
        self.floor.copy_(present.nanquantile(0.05, dim=0).nan_to_num(0) - 1)
        raised = torch.maximum(sample, self.floor)
        self.mean.copy_(raised.mean(dim=0))
        self.scale.copy_(1 / (raised.std(dim=0) + 0.5))

    def forward(self, values: Tensor) -> Tensor:
        return values.float().clamp_(min=self.floor).sub_(self.mean).mul_(self.scale)


class Network(nn.Module):
    def __init__(self, features: int, context: int, relations: int, kinds: int) -> None:
        super().__init__()
        self.sizes = features, context, relations, kinds
        self.scale_features, self.scale_context = Scaling(features), Scaling(context)
        self.context = nn.Linear(context, WIDTH)
        self.relations, self.head_kinds = nn.Embedding(relations, WIDTH), nn.Embedding(kinds, WIDTH)
        self.shifts = nn.Linear(WIDTH, WIDTH + WIDTH // 2 + features + kinds + 1)
        self.first = nn.Linear(features, WIDTH, bias=False)
        self.second = nn.Linear(WIDTH, WIDTH // 2)
        for table in self.relations, self.head_kinds, self.shifts:
            nn.init.normal_(table.weight, std=0.02)

    def forward(self, inputs: Inputs) -> Tensor:
        """[query, place + 1]: logits. The last is for an answer that is not on the shortlist."""
        features = self.scale_features(inputs.features)
        query = self.context(self.scale_context(inputs.context))
        query = (query + self.relations(inputs.relations) + self.head_kinds(inputs.head_kinds)).relu()
        # The query decides how the candidates' features are weighed.
        bias, weights, direct, kinds, outside = self.shifts(query).split(
            [WIDTH, WIDTH // 2, self.sizes[0], self.sizes[3], 1], dim=1
        )
        hidden = self.second(self.first(features).add_(bias[:, None]).relu_()).relu_()
        logits = ((weights[:, None] + 0.05) @ hidden.mT + 0.3 * direct[:, None] @ features.mT)[:, 0]
        # The last feature is the shortlist's own estimate, which is what an untrained network falls back on.
        logits = logits + kinds.gather(1, inputs.kinds) + inputs.features[:, :, -1].clamp(min=-15)
        return torch.cat([logits.masked_fill(~inputs.open, CLOSED), outside - 1], dim=1)


def fit_network(inputs: Inputs, answers: Tensor, relations: int, kinds: int, seed: int) -> Network:
    """`answers` [query, place + 1] counts the hidden answers at each place."""
    torch.manual_seed(seed)
    network = Network(inputs.features.shape[2], inputs.context.shape[1], relations, kinds)
    sample = torch.randperm(len(answers))[:300]
    network.scale_features.fit(inputs.features[sample].flatten(0, 1))
    network.scale_context.fit(inputs.context[sample])
    epochs = max(EPOCHS, math.ceil(FEWEST_STEPS * BATCH / max(len(answers), BATCH)))
    batches = [batch for _ in range(epochs) for batch in torch.split(torch.randperm(len(answers)), BATCH)]
    weights: list[Tensor] = list(network.parameters())
    means, squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
    steps = [torch.zeros(()) for _ in weights]
    for step, batch in enumerate(track(batches, "Fitting the ranker")):
        logits = network(Inputs(*(part[batch] for part in inputs)))
        gradients = torch.autograd.grad(-(logits.log_softmax(dim=1) * answers[batch]).sum() / BATCH, weights)
        done = (step + 0.5) / len(batches)
        # The function, since the class imports torch's compiler, which takes seconds.
        adamw(
            weights, list(gradients), means, squares, [], steps, lr=RATE * min(done / 0.05, 1 - done),
            beta1=0.9, beta2=0.99, eps=1e-8, weight_decay=0.05, fused=True, amsgrad=False, maximize=False,
        )  # fmt: skip
    return network.requires_grad_(False)
