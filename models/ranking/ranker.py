"""The default model: a network over graph features, blended with an embedding's score."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from models.embedding.model import Embedding
from models.embedding.storage import read_tensors, write_tensors
from models.ranking.features import Features, Shortlist
from models.ranking.kernels import Floats, Ints, batches
from models.ranking.links import Links
from models.ranking.network import Inputs, Network, fit_network, inputs_of
from support.progress import track

Chances = Callable[[Ints, Ints], Floats]
"""(entities, relations) -> [query, entity]: if the query has one more answer, the probability of each entity."""

FOLDS = 10
TRAINING_QUERIES = 30_000
BLENDING_QUERIES = 3_000
NETWORK_ALONE = np.array([1.0, 0.0, 0.0, 0.0])


def embedding_chances(embedding: Embedding, links: Links) -> Chances:
    def chances(heads: Ints, relations: Ints) -> Floats:
        logits = embedding.score(heads, relations)
        closed = links.closed(heads, relations)
        logits[closed] = -1e30
        # The floor keeps clear of denormal numbers, which are many times slower.
        logits = np.maximum(logits - logits.max(axis=1, keepdims=True), -40, out=logits)
        found = torch.from_numpy(logits).softmax(dim=1).numpy()
        found[closed] = 0
        return found

    return chances


@dataclass(frozen=True)
class Ranker:
    network: Network
    blend: Tensor  # the weight of each of `_ingredients`

    @classmethod
    def fit(cls, features: Features, embedding: Embedding, validation: Ints, seed: int) -> Self:
        """The network learns to find training facts that are hidden from its features, a tenth at a time.

        The embedding has seen those, so its weight is fitted on the validation facts.
        """
        links, random = features.links, np.random.default_rng(seed)
        universe = links.universe
        triples = np.unique(universe.canonical(embedding.graph.triples), axis=0)
        folds = random.permutation(len(triples)) % FOLDS
        examples: list[tuple[Inputs, Tensor]] = []
        for fold in track(range(min(FOLDS, len(triples))), "Hiding facts for the ranker to find"):
            wanted = TRAINING_QUERIES - sum(len(answers) for _, answers in examples)
            if wanted > TRAINING_QUERIES // FOLDS:
                rest = Features(Links(universe, triples[folds != fold]), features.names)
                hidden = _examples(rest, triples[folds == fold], wanted, random, None)
                examples += [(inputs, answers) for inputs, answers, _ in hidden]
        inputs = Inputs(*map(torch.cat, zip(*(inputs for inputs, _ in examples), strict=True)))
        answers = torch.cat([answers for _, answers in examples])
        del examples
        network = fit_network(inputs, answers, len(universe.inverse), universe.kind_count, seed)

        held_out = _examples(features, validation, BLENDING_QUERIES, random, embedding_chances(embedding, links))
        rows = [(_ingredients(network, inputs, shortlist), answers) for inputs, answers, shortlist in held_out]
        return cls(network, _fit_blend(*map(torch.cat, zip(*rows, strict=True))))

    def chances(self, features: Features, embedding: Embedding) -> Chances:
        suggest = embedding_chances(embedding, features.links)

        def sorted_chances(heads: Ints, relations: Ints) -> Floats:
            shortlist, inputs = _shortlist(features, heads, relations, suggest)
            listed = (_ingredients(self.network, inputs, shortlist) @ self.blend).softmax(dim=1).numpy()
            queries, places = shortlist.open.nonzero()
            cells = queries, shortlist.candidates[queries, places]
            # Entities that missed the shortlist share what is left in proportion to their votes.
            found = shortlist.votes
            found[cells] = 0
            found *= listed[:, -1:] / (found.sum(axis=1, keepdims=True) + np.float32(1e-20))
            found[cells] = listed[queries, places]
            return found

        def chances(heads: Ints, relations: Ints) -> Floats:
            inverse = features.links.universe.inverse
            order = heads.argsort(kind="stable")
            found = np.empty((len(heads), features.links.universe.entity_count), np.float32)
            for batch in batches(*found.shape):
                found[order[batch]] = sorted_chances(heads[order[batch]], inverse[inverse[relations[order[batch]]]])
            return found

        return chances

    def save(self, path: Path) -> None:
        write_tensors(path, self.network.state_dict() | {"blend": self.blend}, {"sizes": self.network.sizes})

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, description = read_tensors(path)
        network, blend = Network(*description["sizes"]), tensors.pop("blend")
        network.load_state_dict(tensors)
        return cls(network.requires_grad_(False), blend)


def _shortlist(features: Features, heads: Ints, relations: Ints, suggest: Chances | None) -> tuple[Shortlist, Inputs]:
    shortlist = features.shortlist(heads, relations, suggest(heads, relations) if suggest else None)
    return shortlist, inputs_of(shortlist, heads, relations, features.links.universe.kinds)


def _examples(
    features: Features, hidden: Ints, most: int, random: np.random.Generator, suggest: Chances | None
) -> Iterator[tuple[Inputs, Tensor, Shortlist]]:
    """Batches of the hidden facts' queries, with the count of answers at each place and, last, off the shortlist."""
    sought = Links(features.links.universe, hidden)
    queries = np.sort(random.permutation(len(sought.query_heads))[:most])
    for batch in batches(len(queries), sought.universe.entity_count):
        asked = queries[batch]
        shortlist, inputs = _shortlist(features, sought.query_heads[asked], sought.query_relations[asked], suggest)
        listed = np.take_along_axis(sought.answers[asked].toarray(), shortlist.candidates, axis=1) * shortlist.open
        answers = np.column_stack([listed, sought.answer_counts[asked] - listed.sum(axis=1)])
        # A hub's query has hundreds of answers; at full weight a few such queries would steer every step.
        yield inputs, torch.from_numpy(answers / np.sqrt(sought.answer_counts[asked, None])), shortlist


def _ingredients(network: Network, inputs: Inputs, shortlist: Shortlist) -> Tensor:
    """[query, place + 1, ingredient]: the network's log probability, the embedding's, its root, and being unlisted."""
    logits = network(inputs)
    listed = torch.from_numpy(shortlist.suggested * shortlist.open)
    suggested = torch.cat([listed, (1 - listed.sum(dim=1, keepdim=True)).relu()], dim=1)
    unlisted = torch.zeros_like(logits)
    unlisted[:, -1] = 1
    return torch.stack([logits.log_softmax(dim=1), (suggested + 1e-6).log(), suggested.sqrt(), unlisted], dim=2)


def _fit_blend(ingredients: Tensor, answers: Tensor) -> Tensor:
    def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
        blend = torch.tensor(values, requires_grad=True)
        surprise = -((ingredients @ blend).log_softmax(dim=1) * answers).sum()
        # With little to go on, the blend stays near the network alone.
        loss = surprise + 10 * (blend - torch.from_numpy(NETWORK_ALONE)).square().sum()
        return loss.item(), torch.autograd.grad(loss, blend)[0].numpy()

    ingredients = ingredients.double()
    bounds = [(0.1, None), (0, None), (None, None), (None, None)]
    return torch.tensor(minimize(loss_and_gradient, NETWORK_ALONE, jac=True, bounds=bounds).x, dtype=torch.float32)
