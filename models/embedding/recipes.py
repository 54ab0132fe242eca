"""How each model is sized and trained. Free of torch, so that settings and help can list the models."""

from dataclasses import dataclass, replace
from typing import Literal

from support.errors import InputError

Preset = Literal["auto", "small", "large", "paper"]


@dataclass(frozen=True)
class Recipe:
    model: str
    dimension: int = 128  # real numbers to an entity
    relation_dimension: int = 16  # of the Tucker core; slices in NTN; bases in R-GCN
    initial_scale: float = 0.05
    input_dropout: float = 0.0
    core_dropout: float = 0.0
    output_dropout: float = 0.0
    n3: float = 0.0
    loss: Literal["softmax", "binary"] = "softmax"
    smoothing: float = 0.1
    negatives: int | None = 256  # drawn for each batch, beside the batch's own answers; None scores every entity
    epochs: int = 12
    min_steps: int = 300  # a small graph gets more epochs, to take this many steps
    batch_size: int = 512
    block_size: int = 16  # queries that share a relation, and so its matrix
    learning_rate: float = 0.01
    decay: bool = True  # warm up, then fall to zero
    patience: int = 4  # checks on validation without a gain before training stops


RECIPES = {
    recipe.model: recipe
    for recipe in [
        Recipe("tuck-kgc", input_dropout=0.4, output_dropout=0.5),
        Recipe("tucker", input_dropout=0.4, output_dropout=0.5),
        Recipe("complex", n3=0.05, learning_rate=0.03),
        Recipe("frequency", epochs=0, min_steps=0),
    ]
}
MODELS = tuple(RECIPES)


def recipe_for(
    model: str, preset: Preset = "auto", device: str = "cpu", epochs: int | None = None, dimension: int | None = None
) -> Recipe:
    """The tuned recipe of a model, with the user's own epochs and dimension where given."""
    if model not in RECIPES:
        raise InputError(f"There is no model called {model!r}. Choose one of: {', '.join(MODELS)}.")
    recipe = RECIPES[model]
    if epochs is not None:
        recipe = replace(recipe, epochs=epochs, min_steps=0)
    return recipe if dimension is None else replace(recipe, dimension=dimension)
