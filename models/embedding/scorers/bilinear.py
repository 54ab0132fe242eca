"""Models whose score is linear in the head and in the tail."""

import torch
from torch import Tensor

from models.embedding.recipes import Recipe
from models.embedding.scorers.base import Scorer
from models.graph import Graph


def complex_product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply vectors that hold their real parts first and their imaginary parts second."""
    (left_real, left_imaginary), (right_real, right_imaginary) = left.chunk(2, -1), right.chunk(2, -1)
    real = left_real * right_real - left_imaginary * right_imaginary
    return torch.cat([real, left_real * right_imaginary + left_imaginary * right_real], -1)


class DistMult(Scorer):
    """Yang et al. 2015: the sum of head × relation × tail."""

    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        super().__init__(graph, recipe)
        self.add_relation_weights(
            "vector",
            recipe.dimension,
            scale=recipe.relation_scale,
            mean=self.unit() * recipe.likeness * graph.overlap(),
        )

    def queries(self, subjects: Tensor, relations: Tensor) -> Tensor:
        vectors = self.relation_weights("vector", relations)[:, None]
        return self.drop(self.combine(subjects, vectors), self.recipe.output_dropout)

    def unit(self) -> Tensor:
        """The relation that changes nothing."""
        return torch.ones(self.recipe.dimension)

    def combine(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return subjects * relations


class ComplEx(DistMult):
    """Trouillon et al. 2016: DistMult in complex numbers, with the N3 penalty of Lacroix et al. 2018."""

    def unit(self) -> Tensor:
        return torch.tensor([1.0, 0.0]).repeat_interleave(self.recipe.dimension // 2)

    def combine(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return complex_product(subjects, relations)

    def cubed(self, vectors: Tensor) -> Tensor:
        real, imaginary = vectors.chunk(2, -1)
        squared = real.square() + imaginary.square() + 1e-12
        return (squared * squared.sqrt()).sum(-1)


class SimplE(DistMult):
    """Kazemi and Poole 2018: an entity has a head half and a tail half, and each meets the other's opposite."""

    def combine(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return (subjects * relations).roll(self.recipe.dimension // 2, -1) / 2


class RESCAL(Scorer):
    """Nickel, Tresp and Kriegel 2011: a full matrix for each relation."""

    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        super().__init__(graph, recipe)
        alike = torch.eye(recipe.dimension) * recipe.likeness * graph.overlap()
        self.add_relation_weights("matrix", *alike.shape, scale=recipe.relation_scale, mean=alike)

    def queries(self, subjects: Tensor, relations: Tensor) -> Tensor:
        outputs = self.drop(subjects, self.recipe.input_dropout) @ self.relation_weights("matrix", relations)
        return self.drop(outputs, self.recipe.output_dropout)
