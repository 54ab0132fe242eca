"""Other libraries' training loops. Each calls `check` with its scores after every batch, until that raises."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import torch
from pykeen.models import ERModel
from pykeen.training import LCWATrainingLoop, TrainingCallback
from torchbiggraph.config import ConfigSchema
from torchbiggraph.edgelist import EdgeList
from torchbiggraph.entitylist import EntityList
from torchbiggraph.model import make_model
from torchbiggraph.row_adagrad import RowAdagrad
from torchbiggraph.train import Trainer
from torchbiggraph.types import Side
from torchkge.data_structures import KnowledgeGraph
from torchkge.models import ComplExModel
from torchkge.sampling import UniformNegativeSampler
from torchkge.utils import DataLoader, MarginLoss

from benchmarks.peers import factory
from models.filtered_ranks import ScoreFunction
from models.graph import Floats, Graph, Ids

Check = Callable[[ScoreFunction], None]


def biggraph(graph: Graph, check: Check, operator: str, **settings: Any) -> None:
    """What one worker of PyTorch-BigGraph does, without its files and checkpoints. `settings` are of its config.

    Negatives are drawn evenly. Those from the batch, its default, train frequent answers down and cost most of the MRR.
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "dynamic_rel_count.txt").write_text(str(len(graph.relations)))
        common = {
            "entities": {"all": {"num_partitions": 1}},
            "relations": [{"name": "all", "lhs": "all", "rhs": "all", "operator": operator}],
            "dynamic_relations": True,
            "global_emb": False,
            "dimension": 2,
            "comparator": "dot",
            "loss_fn": "softmax",
            "num_batch_negs": 0,
            "num_uniform_negs": 100,
            "entity_path": folder,
            "edge_paths": [folder],
            "checkpoint_path": folder,
        }
        # Its parser cannot read optional settings on today's Python.
        config = attrs.evolve(ConfigSchema.from_dict(common), relation_lr=0.1, **settings)
        model = make_model(config)
    vectors = torch.nn.Parameter(torch.randn(len(graph.entities), config.dimension) * config.init_scale)
    relation_optimiser = torch.optim.Adagrad(model.parameters(), config.relation_lr)
    trainer = Trainer(relation_optimiser, config.loss_fn, config.margin, config.relations)
    trainer.entity_optimizers["all", 0] = RowAdagrad([vectors], config.lr)
    for side in Side:
        model.set_embeddings("all", vectors, side)
    heads, relations, tails = torch.tensor(graph.triples).T
    edges = EdgeList(EntityList.from_tensor(heads), EntityList.from_tensor(tails), relations)

    def score(subjects: Ids, asked: Ids) -> Floats:
        entities = model.lhs_embs["emb_all"].get_all_entities()
        own, (reverse, relation) = entities[subjects], map(torch.tensor, divmod(asked, len(graph.relations)))
        moved = model.rhs_operators[0](own, relation).where(reverse[:, None] > 0, model.lhs_operators[0](own, relation))
        queries, candidates = (model.comparator.prepare(each)[None] for each in (moved, entities))
        return np.asarray(model.comparator(queries, queries, candidates, candidates[:, :1])[1][0])

    while True:
        for batch in torch.randperm(len(edges)).split(config.batch_size):
            trainer.process_one_batch(model, edges[batch])
            check(score)


def pykeen(graph: Graph, check: Check, dimension: int, learning_rate: float) -> None:
    """RESCAL against every entity, with inverse relations, cross-entropy, label smoothing and Adam."""
    triples = factory(graph.both_directions(graph.triples), len(graph.entities), graph.numbering.count)

    def near_zero(vectors: torch.Tensor) -> torch.Tensor:
        return torch.nn.init.normal_(vectors, std=0.05)

    def near_identity(matrices: torch.Tensor) -> torch.Tensor:
        return near_zero(matrices).add_(0.7 * torch.eye(dimension).view(matrices.shape[1:]))

    model = ERModel(
        triples_factory=triples,
        interaction="rescal",
        entity_representations_kwargs={"shape": dimension, "initializer": near_zero, "dropout": 0.3},
        relation_representations_kwargs={"shape": (dimension,) * 2, "initializer": near_identity, "dropout": 0.2},
        loss="crossentropy",
        random_seed=0,
    )

    def score(subjects: Ids, asked: Ids) -> Floats:
        scores = model.predict_t(torch.tensor(np.c_[subjects, asked]))
        model.train()
        return np.asarray(scores)

    class AfterBatch(TrainingCallback):
        def post_batch(self, *_: object, **__: object) -> None:
            check(score)

    optimiser = torch.optim.Adam(model.parameters(), learning_rate, fused=True)
    loop = LCWATrainingLoop(
        model=model, triples_factory=triples, optimizer=optimiser, automatic_memory_optimization=False
    )
    loop.train(triples, 1000, 256, label_smoothing=0.1, callbacks=AfterBatch(), use_tqdm=False, pin_memory=False)


def torchkge(graph: Graph, check: Check, dimension: int, weight_decay: float, learning_rate: float) -> None:
    """ComplEx in the loop of its tutorial, with inverse relations."""
    heads, relations, tails = torch.tensor(np.random.default_rng(0).permutation(graph.both_directions(graph.triples))).T
    facts = KnowledgeGraph(
        kg={"heads": heads, "tails": tails, "relations": relations},
        ent2ix={number: number for number in range(len(graph.entities))},
        rel2ix={number: number for number in range(graph.numbering.count)},
    )
    model = ComplExModel(dimension, facts.n_ent, facts.n_rel)
    optimiser = torch.optim.Adam(model.parameters(), learning_rate, weight_decay=weight_decay, fused=True)
    sampler, loss = UniformNegativeSampler(facts), MarginLoss(1.0)

    def score(subjects: Ids, asked: Ids) -> Floats:
        """As one product. Its own scoring gives the same, far more slowly."""
        parts = model.get_embeddings()
        entities, rotations = torch.complex(*parts[:2]), torch.complex(*parts[2:])
        return np.array((entities[subjects] * rotations[asked] @ entities.mH).real)

    while True:
        for heads, tails, relations in DataLoader(facts, batch_size=4096):
            optimiser.zero_grad()
            loss(*model(heads, tails, relations, *sampler.corrupt_batch(heads, tails, relations))).backward()
            optimiser.step()
            check(score)
