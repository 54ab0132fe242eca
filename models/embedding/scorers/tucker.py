"""Tucker decomposition: one core tensor, from which each relation mixes its own matrix."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from models.embedding.recipes import Recipe
from models.embedding.scorers.base import Scorer
from models.graph import Graph


class TuckER(Scorer):
    """Balažević, Allen and Hospedales 2019: core ×₁ head ×₂ relation ×₃ tail."""

    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        super().__init__(graph, recipe)
        self.add_relation_weights(
            "vector", recipe.relation_dimension, scale=(2 / (self.relation_count + recipe.relation_dimension)) ** 0.5
        )
        self.core = nn.Parameter(torch.empty(recipe.relation_dimension, recipe.dimension**2).uniform_(-1, 1))
        if recipe.likeness:
            with torch.no_grad():
                self.core[0] = torch.eye(recipe.dimension).flatten() * recipe.dimension**0.5
                self.by_relation["vector"][:, 0] += recipe.likeness * graph.overlap()
        self.input_norm = nn.BatchNorm1d(recipe.dimension)
        self.output_norm = nn.BatchNorm1d(recipe.dimension)

    def queries(self, subjects: Tensor, relations: Tensor) -> Tensor:
        recipe = self.recipe
        inputs = self.drop(self.input_norm(subjects.flatten(0, 1)), recipe.input_dropout).view_as(subjects)
        matrices = (self.relation_weights("vector", relations) @ self.core).view(len(relations), recipe.dimension, -1)
        outputs = inputs @ matrices
        if self.training and recipe.core_dropout:
            # Dropout on each row's own copy of the matrix would add noise of this variance to the product.
            variance = inputs.square() @ matrices.square() * (recipe.core_dropout / (1 - recipe.core_dropout))
            outputs = outputs + torch.randn_like(outputs) * (variance + 1e-12).sqrt()
        return self.drop(self.output_norm(outputs.flatten(0, 1)), recipe.output_dropout).view_as(subjects)


class ScaledRows(torch.autograd.Function):
    """vectors * factors[groups], with one new table each way, where autograd would make two."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, factors: Tensor, groups: Tensor) -> Tensor:
        context.save_for_backward(vectors, factors, groups)
        return factors.index_select(0, groups).mul_(vectors)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (gradient,), (vectors, factors, groups) = gradients, context.saved_tensors
        table = gradient * vectors
        of_factors = torch.zeros_like(factors).index_add_(0, groups, table)
        return torch.index_select(factors, 0, groups, out=table).mul_(gradient), of_factors, None


class TuckKGC(TuckER):
    """TuckER with head and tail each multiplied, element by element, by the mean vector of their types."""

    type_set_of: Tensor  # [entity]
    type_shares: Tensor  # [set of types, type]

    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        super().__init__(graph, recipe)
        # Entities have few distinct sets of types, so each set's mean is taken once.
        _, firsts, numbers = np.unique(np.packbits(graph.types, 1), axis=0, return_index=True, return_inverse=True)
        type_sets = torch.tensor(graph.types[firsts])
        self.register_buffer("type_set_of", torch.tensor(numbers).flatten(), persistent=False)
        self.register_buffer("type_shares", type_sets / type_sets.sum(1, keepdim=True).clamp(min=1), persistent=False)
        # A type's vector is one plus its row, so an entity with no type is left as it is.
        self.types = nn.Parameter(torch.zeros(len(graph.type_names), recipe.dimension))

    def entity_vectors(self, entities: Tensor | None = None) -> Tensor:
        type_sets = self.type_set_of if entities is None else self.type_set_of[entities]
        # In bfloat16, adding the 1 would round small rows away.
        factors = (self.type_shares @ self.types).float().add_(1)
        vectors: Tensor = ScaledRows.apply(super().entity_vectors(entities), factors, type_sets)
        return vectors
