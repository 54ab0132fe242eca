"""Starting from an earlier model's weights, on a graph that has since changed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from models.embedding.model import Embedding
from models.embedding.recipes import Recipe
from models.embedding.scorers.base import Scorer
from models.graph import Graph, Ids


@dataclass(frozen=True)
class WarmStart:
    previous: Embedding
    entity_rows: Ids  # for each entity of the new graph, its number in the previous one, or -1
    share: float = 0.17  # of a cold start's epochs
    rate: float = 0.3  # of a cold start's learning rate

    def suits(self, recipe: Recipe) -> bool:
        """Whether the earlier weights have the shapes that the recipe needs."""
        sizes = ("model", "dimension", "relation_dimension", "channels")
        return all(getattr(recipe, size) == getattr(self.previous.recipe, size) for size in sizes)

    @torch.no_grad()
    def fill(self, scorer: Scorer, graph: Graph) -> None:
        """Copy the earlier weights. Relations and types are matched by name, and what is new keeps its fresh weights."""
        old = self.previous.graph
        forward = _rows(old.relations, graph.relations)
        relation_rows = np.concatenate([forward, np.where(forward < 0, -1, forward + len(old.relations))])
        rows_by_table = {
            "entities": self.entity_rows,
            "by_relation": relation_rows,
            "types": _rows(old.type_names, graph.type_names),
        }
        earlier = self.previous.scorer.state_dict()
        for name, weights in scorer.state_dict().items():
            rows = rows_by_table.get(name.partition(".")[0])
            if rows is None:
                weights.copy_(earlier[name])
            else:
                weights[torch.tensor(rows >= 0)] = earlier[name][torch.tensor(rows[rows >= 0])].to(weights.device)


def _rows(old: list[str], new: list[str]) -> Ids:
    return pd.Index(old).get_indexer(pd.Index(new)).astype(np.int64)
