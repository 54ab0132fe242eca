"""Models that move the head and measure how far it lands from the tail.

The score is minus the squared Euclidean distance, less the query's own squared length. That term is the same for all
of a query's candidates, so no rank changes, and what is left is one matrix product.
"""

import torch
from torch import Tensor, nn

from models.embedding.recipes import Recipe
from models.embedding.scorers.base import Scorer
from models.embedding.scorers.bilinear import complex_product
from models.graph import Graph


class DistanceScorer(Scorer):
    def queries(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return 2 * self.drop(self.move(subjects, relations), self.recipe.output_dropout)

    def move(self, subjects: Tensor, relations: Tensor) -> Tensor:
        """Where the subjects land, such that its product with a candidate is that with the candidate's projection."""
        raise NotImplementedError

    def match(self, queries: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        return (queries @ candidates.T).sub_(self.squared_lengths(relations, candidates))

    def squared_lengths(self, relations: Tensor, candidates: Tensor) -> Tensor:
        """[block, 1, candidate] or [candidate]: of the candidates as each block's relation projects them."""
        return candidates.square().sum(1)


class TransE(DistanceScorer):
    """Bordes et al. 2013: head + relation is near the tail."""

    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        super().__init__(graph, recipe)
        self.add_relation_weights("vector", recipe.dimension, scale=recipe.initial_scale)

    def move(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return subjects + self.relation_weights("vector", relations)[:, None]


class TransH(TransE):
    """Wang et al. 2014: TransE within a hyperplane of the relation's own."""

    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        super().__init__(graph, recipe)
        self.add_relation_weights("normal", recipe.dimension, scale=recipe.initial_scale)

    def move(self, subjects: Tensor, relations: Tensor) -> Tensor:
        moved, normals = super().move(subjects, relations), self._normals(relations)
        return moved - (moved * normals).sum(2, keepdim=True) * normals

    def squared_lengths(self, relations: Tensor, candidates: Tensor) -> Tensor:
        return super().squared_lengths(relations, candidates) - (self._normals(relations) @ candidates.T).square()

    def _normals(self, relations: Tensor) -> Tensor:
        return nn.functional.normalize(self.relation_weights("normal", relations))[:, None]


class TransR(TransE):
    """Lin et al. 2015: TransE after a linear map of the relation's own."""

    capturable = False

    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        super().__init__(graph, recipe)
        self.add_relation_weights(
            "matrix", recipe.dimension, recipe.dimension, scale=0, mean=torch.eye(recipe.dimension)
        )

    def move(self, subjects: Tensor, relations: Tensor) -> Tensor:
        matrices = self.relation_weights("matrix", relations)
        return super().move(subjects @ matrices, relations) @ matrices.mT

    def squared_lengths(self, relations: Tensor, candidates: Tensor) -> Tensor:
        distinct, places = torch.unique(relations, return_inverse=True)
        lengths = [(candidates @ matrix).square().sum(1) for matrix in self.relation_weights("matrix", distinct)]
        return torch.stack(lengths)[places, None]


class RotatE(DistanceScorer):
    """Sun et al. 2019: the relation turns each of the head's complex numbers."""

    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        super().__init__(graph, recipe)
        self.add_relation_weights("angle", recipe.dimension // 2, scale=recipe.relation_scale)

    def move(self, subjects: Tensor, relations: Tensor) -> Tensor:
        angles = self.relation_weights("angle", relations)[:, None]
        return complex_product(subjects, torch.cat([angles.cos(), angles.sin()], 2))
