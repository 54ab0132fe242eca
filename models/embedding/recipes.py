"""How each model is sized and trained. Free of torch, so that settings and help can list the models."""

from dataclasses import dataclass, replace
from typing import Literal

from support.errors import InputError

Preset = Literal["default", "small", "large", "paper"]

IMAGE_ROWS = 8  # into which ConvE and InteractE fold a vector


@dataclass(frozen=True)
class Recipe:
    model: str
    dimension: int = 128  # real numbers to an entity
    relation_dimension: int = 16  # of the Tucker core
    channels: int = 2  # filters of a convolution, slices in NTN, bases in R-GCN
    initial_scale: float = 0.05
    relation_scale: float = 0.05
    # Where relations join the same pairs, each learns from the others' facts if all start near the identity map.
    likeness: float = 0.0  # the identity's weight at the start, per unit of `Graph.overlap`
    rule_out_subject: bool = True  # as its own answer, under relations where no fact has that
    input_dropout: float = 0.0
    core_dropout: float = 0.0
    output_dropout: float = 0.0
    n3: float = 0.0
    loss: Literal["softmax", "binary"] = "softmax"
    smoothing: float = 0.1
    negatives: int = 128  # drawn for each batch, beside the batch's own answers; 0 scores every entity
    epochs: int = 10
    min_steps: int = 300  # a small graph gets more epochs, to take this many steps
    batch_size: int = 256
    block_size: int = 16  # queries that share a relation, and so its matrix
    learning_rate: float = 0.01
    row_wise: bool = True  # the entities' own form of Adam, which sampling needs to be fast
    decay: bool = True  # warm up, then fall to zero
    patience: int = 4  # checks on validation without a gain before training stops


RECIPES = {
    recipe.model: recipe
    for recipe in [
        Recipe("tuck-kgc", initial_scale=0.02, likeness=1.3, input_dropout=0.4, output_dropout=0.5, learning_rate=0.02),
        Recipe("tucker", initial_scale=0.02, likeness=1.3, input_dropout=0.4, output_dropout=0.5, learning_rate=0.02),
        Recipe("transe", output_dropout=0.3),
        Recipe("transh", output_dropout=0.3),
        Recipe("transr", dimension=48, output_dropout=0.3),
        Recipe("distmult", n3=0.05, learning_rate=0.03),
        Recipe("simple", n3=0.025, learning_rate=0.03),
        Recipe("rotate", output_dropout=0.3, learning_rate=0.03),
        Recipe("rescal", dimension=64, input_dropout=0.4, output_dropout=0.4),
        Recipe("ntn", dimension=64, input_dropout=0.4, output_dropout=0.3),
        Recipe("conve", channels=4, input_dropout=0.3, output_dropout=0.3),
        Recipe("interacte", input_dropout=0.3, output_dropout=0.3),
        Recipe("r-gcn", dimension=64, input_dropout=0.4, output_dropout=0.3, batch_size=2048, learning_rate=0.03),
        Recipe("complex", n3=0.05, learning_rate=0.03),
        Recipe("frequency", dimension=1, epochs=0, min_steps=0),
    ]
}
MODELS = tuple(RECIPES)


def recipe_for(
    model: str, preset: Preset = "default", device: str = "cpu", epochs: int | None = None, dimension: int | None = None
) -> Recipe:
    """The tuned recipe of a model, with the user's own epochs and dimension where given."""
    if model not in RECIPES:
        raise InputError(f"There is no model called {model!r}. Choose one of: {', '.join(MODELS)}.")
    recipe = RECIPES[model]
    if model == "frequency":
        return recipe
    if epochs is not None:
        recipe = replace(recipe, epochs=epochs, min_steps=0)
    return recipe if dimension is None else replace(recipe, dimension=dimension)
