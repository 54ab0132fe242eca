"""How soon the default passes each peer's best validation MRR on SDKG-11 diabetes.

python -m benchmarks.time_to_accuracy --data DATA

It needs `pip install torchkge torchbiggraph opt_einsum 'setuptools<81'`. All train on one thread and are timed by
processor time, without imports and evaluation. One evaluator ranks the same validation facts for all.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
import torch._dynamo  # torch's optimisers import it on first use, which would count against a peer
from threadpoolctl import threadpool_limits

from benchmarks.peer_training import Check, biggraph, pykeen, torchkge
from benchmarks.peers import diabetes_and_device
from etl.knowledge.splits import Splits
from models.completion.link_evaluation import ranker_over
from models.completion_settings import CompletionSettings
from models.embedding.batches import Batch
from models.embedding.model import Embedding
from models.embedding.trainer import Training
from models.filtered_ranks import ScoreFunction, rank
from models.graph import Floats, Ids

RANKED = 3000
FIRST_SECONDS, GROWTH = 0.25, 1.2  # of the time from one ranking to the next
PATIENCE = 2  # A peer stops after this many times the time of its best,
LEAST_SECONDS, MOST_SECONDS = 5, 100  # but within these bounds.
NEARLY = 0.98  # A peer has reached its best once it is this near, so that a long flat tail does not count against it.

# Each library's strongest settings, and BigGraph's quickest, of those tried on these validation facts.
PEERS = {
    "PyTorch-BigGraph ComplEx": partial(
        biggraph, operator="complex_diagonal", dimension=128, lr=0.015, batch_size=2000
    ),
    "PyTorch-BigGraph DistMult": partial(biggraph, operator="diagonal", dimension=48, lr=0.03, batch_size=5000),
    "TorchKGE ComplEx": partial(torchkge, dimension=32, weight_decay=0.1, learning_rate=0.01),
    "PyKEEN RESCAL": partial(pykeen, dimension=48, learning_rate=0.01),
}


class Point(NamedTuple):
    seconds: float
    mrr: float


class NoMoreGain(Exception):
    pass


def curve(train: Callable[[Check], None], splits: Splits, stop: bool) -> list[Point]:
    """The clock stands still while facts are ranked."""
    ranked = np.random.default_rng(0).permutation(splits.validation)[:RANKED]
    points: list[Point] = []
    torch.manual_seed(0)
    origin = time.process_time()

    def check(score: ScoreFunction) -> None:
        nonlocal origin
        seconds = time.process_time() - origin
        if seconds < (points[-1].seconds * GROWTH if points else FIRST_SECONDS):
            return
        with torch.no_grad():
            points.append(Point(seconds, rank(score, splits.graph, ranked, splits.validation).metrics().mrr))
        best = max(points, key=lambda point: point.mrr)
        if stop and seconds > np.clip(PATIENCE * best.seconds, LEAST_SECONDS, MOST_SECONDS):
            raise NoMoreGain
        origin = time.process_time() - seconds

    with suppress(NoMoreGain):
        train(check)
    return points


def default(splits: Splits, check: Check) -> None:
    """Its embedding through the usual schedule, and then the ranker on top."""
    settings = CompletionSettings()
    training = Training(splits.graph, settings.recipe("cpu"))
    take_step = training.take_step

    def score(subjects: Ids, relations: Ids) -> Floats:
        scores = Embedding(splits.graph, training.scorer).score(subjects, relations)
        training.scorer.train()
        return scores

    def step_and_check(batch: Batch) -> None:
        take_step(batch)
        check(score)

    training.take_step = step_and_check
    for _ in range(training.epochs):
        training.run_epoch()
    unranked = np.random.default_rng(0).permutation(splits.validation)[RANKED:]
    check(ranker_over(Embedding(splits.graph, training.scorer), unranked, splits.names, settings))


def show(name: str, points: list[Point]) -> None:
    print(f"{name}:", ", ".join(f"{point.mrr:.3f} at {point.seconds:.1f} s" for point in points), flush=True)


def main() -> None:
    splits, _ = diabetes_and_device(__doc__)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        ours = curve(partial(default, splits), splits, stop=False)
        show("Mellitus", ours)
        rows = []
        for name, peer in PEERS.items():
            points = curve(partial(peer, splits.graph), splits, stop=True)
            show(name, points)
            best = max(point.mrr for point in points)
            theirs = next(point.seconds for point in points if point.mrr >= NEARLY * best)
            passed = next((point.seconds for point in ours if point.mrr > best), np.inf)
            rows.append((name, best, theirs, passed, passed / theirs))
    table = pd.DataFrame(rows, columns=["Peer", "Its best MRR", "Its seconds", "Seconds to pass it", "Share"])
    print(table.to_markdown(index=False, floatfmt=["", ".3f", ".1f", ".1f", ".2f"]))


if __name__ == "__main__":
    main()
