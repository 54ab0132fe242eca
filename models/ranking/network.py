"""The small network that turns a shortlist's features into logits. It runs on numpy's arrays and on torch's."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from models.ranking.features import Shortlist
from models.ranking.kernels import Floats, Ints

CLOSED = -1e4
ABSENT = -40

Array = Any
Weights = Mapping[str, Array]


class Operations(NamedTuple):
    """The few that the two libraries spell differently. The first two work in place."""

    relu: Callable[[Array], Array]
    at_least: Callable[[Array, Array], Array]
    column_stack: Callable[[list[Array]], Array]


NUMPY = Operations(
    lambda values: np.maximum(values, 0, out=values),
    lambda values, floor: np.maximum(values, floor, out=values),
    np.column_stack,
)


class Inputs(NamedTuple):
    """Shortlists as the network reads them. Features are logarithms, and one below ABSENT was zero."""

    features: Array  # [query, place, feature]
    context: Array  # [query, feature]
    prior: Array  # [query, place]: the shortlist's own estimate, or CLOSED. An untrained network falls back on it
    relations: Array  # [query]
    head_kinds: Array  # [query]
    kinds: Array  # [query, place]


def inputs_of(shortlist: Shortlist, heads: Ints, relations: Ints, kinds: Ints) -> Inputs:
    features = _logarithm(shortlist.features)
    context = np.column_stack([_logarithm(shortlist.context), features.max(axis=1)])
    prior = np.where(shortlist.open, np.maximum(features[:, :, -1], -15), np.float32(CLOSED))
    return Inputs(features, context, prior, relations, kinds[heads], kinds[shortlist.candidates])


def _logarithm(values: Floats) -> Floats:
    return np.log(np.maximum(values, math.exp(ABSENT - 1), out=values), out=values)


def logits_of(weights: Weights, inputs: Inputs, operations: Operations = NUMPY) -> Array:
    """[query, place + 1]. The last is for an answer that is not on the shortlist. The inputs are overwritten."""
    relu, at_least, column_stack = operations

    def scaled(name: str, values: Array) -> Array:
        """What is absent or faint is raised to a floor."""
        values = at_least(values, weights[f"{name}.floor"])
        values -= weights[f"{name}.mean"]
        values *= weights[f"{name}.scale"]
        return values

    def layer(name: str, values: Array) -> Array:
        values = values @ weights[f"{name}.weight"]
        values += weights[f"{name}.bias"]
        return values

    features = scaled("features", inputs.features)
    query = layer("query", scaled("context", inputs.context))
    query = relu(query + weights["relations"][inputs.relations] + weights["head_kinds"][inputs.head_kinds])
    # The query decides how the candidates' features are weighed.
    hidden = features @ weights["first"]
    hidden += layer("shift", query)[:, None]
    hidden = relu(layer("second", relu(hidden)))
    logits = (layer("last", query)[:, None] + 0.05) @ hidden.mT + 0.3 * layer("direct", query)[:, None] @ features.mT
    of_kinds = layer("kinds", query)[np.arange(len(query))[:, None], inputs.kinds]
    return column_stack([logits[:, 0] + of_kinds + inputs.prior, layer("unlisted", query) - 1])
