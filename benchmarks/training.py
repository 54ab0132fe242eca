"""Training speed on SDKG-11 diabetes, beside PyKEEN, a plain Tucker model and the matrix products alone.

python -m benchmarks.training --data DATA [--device cpu]
"""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from pykeen.training import LCWATrainingLoop, TrainingCallback
from torch import nn

from benchmarks.peers import diabetes_and_device, factory, pykeen_model
from models.embedding.recipes import Recipe, recipe_for
from models.embedding.trainer import Training
from models.graph import Answers, Graph

BATCH = 256


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(work: Callable[[], object], repeats: int) -> float:
    """For one call, after one that is not timed."""
    work()
    started = now()
    for _ in range(repeats):
        work()
    return (now() - started) / repeats


def mellitus(graph: Graph, recipe: Recipe, device: str) -> float:
    training = Training(graph, recipe, device=device)
    return len(training.batches.queries) / seconds(training.run_epoch, 1)


def pykeen(graph: Graph, name: str, batches: int, device: str) -> float:
    """Its 1-N loop on a random sample of the same queries. Setting up and the first batch are not timed."""
    queries = Answers(graph, graph.triples)
    facts = graph.both_directions(graph.triples)
    sample = np.random.default_rng(0).permutation(len(queries))[: BATCH * (batches + 1)]
    facts = facts[np.isin(queries.numbers(facts[:, 0], facts[:, 1]), sample)]
    triples = factory(facts, len(graph.entities), 2 * len(graph.relations))
    ends = []

    class Clock(TrainingCallback):
        def post_batch(self, *_: object, **__: object) -> None:
            ends.append(now())

    loop = LCWATrainingLoop(
        model=pykeen_model(name, triples, device), triples_factory=triples, automatic_memory_optimization=False
    )
    loop.train(triples, num_epochs=1, batch_size=BATCH, callbacks=Clock(), use_tqdm=False, pin_memory=False)
    return BATCH * batches / (ends[-1] - ends[-1 - batches])


def products(graph: Graph, device: str) -> float:
    """Only the three products with every entity's vector: the logits and their two gradients."""
    queries, entities = torch.randn(1024, 128, device=device), torch.randn(len(graph.entities), 128, device=device)
    logits = queries @ entities.T
    return 1024 / seconds(lambda: (torch.mm(queries, entities.T, out=logits) @ entities, logits.T @ queries), 10)


def plain_tucker(graph: Graph, recipe: Recipe, device: str) -> float:
    """The usual way: a matrix for each row, dropout on it, and dense labels."""
    width, rows, count = recipe.dimension, recipe.batch_size, len(graph.entities)
    entities, relations = nn.Embedding(count, width), nn.Embedding(2 * len(graph.relations), width)
    core = nn.Sequential(nn.Linear(width, width * width, bias=False), nn.Dropout(recipe.core_dropout))
    before, after = (
        nn.Sequential(nn.BatchNorm1d(width), nn.Dropout(share))
        for share in (recipe.input_dropout, recipe.output_dropout)
    )
    optimiser = torch.optim.Adam(nn.ModuleList([entities, relations, core, before, after]).to(device).parameters())
    subjects, asked, answers = torch.tensor(np.random.default_rng(0).permutation(graph.triples)[:rows].T, device=device)

    def step() -> None:
        queries = after((before(entities(subjects))[:, None] @ core(relations(asked)).view(rows, width, width))[:, 0])
        labels = nn.functional.one_hot(answers, count) * (1 - recipe.smoothing) + 1 / count
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(queries @ entities.weight.T, labels).backward()
        optimiser.step()

    return rows / seconds(step, 2)


def main() -> None:
    splits, device = diabetes_and_device(__doc__)
    graph = splits.graph
    tucker, complex_, paper = recipe_for("tuck-kgc"), recipe_for("complex"), recipe_for("tuck-kgc", "paper")
    # An epoch at the paper's size takes minutes, so it is timed on one relation's facts.
    few = graph.with_triples(graph.triples[graph.triples[:, 1] == np.bincount(graph.triples[:, 1]).argmax()][:2500])

    def every_entity(recipe: Recipe) -> float:
        return mellitus(graph, replace(recipe, negatives=0), device)

    tucker_peer, complex_peer = pykeen(graph, "TuckER", 2, device), pykeen(graph, "ComplEx", 20, device)
    full_tucker = every_entity(tucker)
    rows = [
        ("Tuck-KGC 128 x 16 x 128, every entity", full_tucker, "PyKEEN TuckER", tucker_peer),
        ("the same", full_tucker, "the matrix products alone", products(graph, device)),
        ("Tuck-KGC, default", mellitus(graph, tucker, device), "PyKEEN TuckER", tucker_peer),
        ("ComplEx 128 reals, every entity", every_entity(complex_), "PyKEEN ComplEx", complex_peer),
        ("ComplEx, default", mellitus(graph, complex_, device), "PyKEEN ComplEx", complex_peer),
        ("Tuck-KGC, paper", mellitus(few, paper, device), "a matrix for each row", plain_tucker(graph, paper, device)),
    ]
    table = pd.DataFrame(rows, columns=["Mellitus", "Queries/s", "Beside", "Its queries/s"])
    table["Ratio"] = table["Queries/s"] / table["Its queries/s"]
    print(table.to_markdown(index=False, floatfmt=["", ",.0f", "", ",.0f", ".2f"]))


if __name__ == "__main__":
    main()
