from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.embedding.batches import Batches
from models.embedding.capture import FixedBatch
from models.embedding.objective import TakenRows
from models.embedding.recipes import MODELS, Recipe, recipe_for
from models.embedding.trainer import Training

CPU = torch.device("cpu")
PLAIN = Recipe("distmult", dimension=8, initial_scale=0.7, relation_scale=1, batch_size=1024)


def first_batch(training):
    return next(training.batches.epoch(np.random.default_rng(0), CPU))


def gradient(training, batch):
    training.scorer.zero_grad()
    training.objective.backward(batch)
    return torch.cat([weights.grad.to_dense() for weights in training.scorer.parameters()])


@given(st.integers(1, 300), st.integers(2, 20), st.integers(1, 3), st.integers(0, 100))
def test_an_epoch_holds_every_fact_once_in_each_direction(clubs, batch_size, block_size, processes, seed):
    graph = clubs[0]
    batches = Batches(graph, replace(PLAIN, batch_size=batch_size, block_size=block_size), processes)
    seen = Counter()
    for process in range(processes):
        for batch in batches.epoch(np.random.default_rng(seed), CPU, process):
            subjects, relations = batch.subjects.flatten()[batch.rows], batch.relations[batch.rows // block_size]
            seen.update(zip(subjects.tolist(), relations.tolist(), batch.answers.tolist(), strict=True))
            assert batch.counts.tolist() == batch.rows.bincount(minlength=len(batch.counts)).tolist()
    assert seen == Counter(map(tuple, graph.both_directions(graph.triples).tolist()))


@pytest.mark.parametrize("loss", ["softmax", "binary"])
def test_the_gradient_is_that_of_the_plain_loss(clubs, loss):
    training = Training(clubs[0], replace(PLAIN, loss=loss, n3=0.05 * (loss == "softmax")))
    batch = first_batch(training)
    entities, relations = training.scorer.parameters()
    subjects, asked = batch.subjects.flatten(), batch.relations.repeat_interleave(PLAIN.block_size)
    logits = (entities[subjects] * relations[asked]) @ entities.T
    if loss == "softmax":
        others = torch.arange(48) != subjects[batch.rows, None]
        places = batch.answers - (batch.answers > subjects[batch.rows]).long()
        plain = torch.nn.functional.cross_entropy(logits[batch.rows][others].view(-1, 47), places, label_smoothing=0.1)
        factors = entities[subjects[batch.rows]], relations[asked[batch.rows]], entities[batch.answers]
        plain = plain + 0.05 * sum(factor.abs().pow(3).sum(1).mean() for factor in factors)
    else:
        labels = torch.zeros_like(logits).index_put((batch.rows, batch.answers), torch.tensor(0.9)) + 1 / 48
        plain = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, batch.counts.sign()[:, None])
    expected = torch.cat(torch.autograd.grad(plain, [entities, relations]))
    torch.testing.assert_close(gradient(training, batch), expected, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("negatives", [0, 2000], ids=["every entity", "a sample that holds them all"])
def test_tuck_kgcs_steps_are_those_of_the_plain_formulas(clubs, sampled, negatives):
    types = np.random.default_rng(0).random((48, 3)) < 0.4  # none, one or several
    graph = replace(clubs[0], type_names=["a", "b", "c"], types=types)
    recipe = replace(PLAIN, model="tuck-kgc", relation_dimension=3, rule_out_subject=False, negatives=negatives)
    training = Training(graph, recipe)
    scorer, batch, moments = training.scorer, first_batch(training), 0
    shares = torch.tensor(types / types.sum(1, keepdims=True).clip(min=1)).float()
    torch.nn.init.normal_(scorer.types, std=0.3)
    for step in 1, 2, 3:
        vectors = scorer.entities * (1 + shares @ scorer.types)
        logits = scorer.queries(vectors[batch.subjects], batch.relations).flatten(0, 1) @ vectors.T
        plain = torch.nn.functional.cross_entropy(logits[batch.rows], batch.answers, label_smoothing=0.1)
        expected = torch.autograd.grad(plain, list(scorer.parameters()))
        training.objective.backward(batch)
        found = [weights.grad.to_dense() for weights in scorer.parameters()]
        torch.testing.assert_close(found, list(expected), atol=1e-6, rtol=1e-4)
        moments = 0.999 * moments + 0.001 * expected[0].square().mean(1, keepdim=True)
        moved = scorer.entities - 0.1 * expected[0] / (moments / (1 - 0.999**step)).sqrt()
        training.optimiser.step(0.1)
        torch.testing.assert_close(scorer.entities, moved, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model", [model for model in MODELS if model != "frequency"])
def test_adding_the_subjects_gradient_in_place_gives_what_autograd_does(clubs, monkeypatch, model):
    def gradients():
        training = Training(clubs[0], recipe_for(model, dimension=16))
        training.objective.backward(first_batch(training))
        return [weights.grad for weights in training.scorer.parameters()]

    in_place = gradients()
    monkeypatch.setattr(TakenRows, "apply", lambda table, rows: (table[rows], table))
    torch.testing.assert_close(in_place, gradients())


def test_sampled_gradients_follow_the_full_one_and_do_not_punish_a_hub_for_being_drawn_often(clubs, sampled):
    hub = clubs[0].with_triples(np.concatenate([clubs[0].triples[::8], [[e, 1, 0] for e in range(1, 48)]]))
    recipe = replace(PLAIN, batch_size=4, block_size=2, initial_scale=0.1)
    trainings = [Training(hub, replace(recipe, negatives=negatives)) for negatives in (0, 16, 16)]
    trainings[2].objective.importance_weights.fill_(1)

    def total(training):
        epochs = (training.batches.epoch(np.random.default_rng(epoch), CPU) for epoch in range(10))
        return sum(gradient(training, batch) for batches in epochs for batch in batches)

    full, weighed, unweighed = map(total, trainings)
    assert 0 < (weighed - full).norm() < 0.15 * full.norm()
    assert (weighed - full)[0].norm() < 0.6 * (unweighed - full)[0].norm()


@pytest.mark.parametrize("loss", ["softmax", "binary"])
def test_padding_a_batch_for_capture_changes_no_gradient(clubs, loss):
    training = Training(clubs[0], replace(PLAIN, batch_size=64, loss=loss))
    batches = sorted(training.batches.epoch(np.random.default_rng(0), CPU), key=lambda batch: -len(batch.answers))
    fixed = FixedBatch(batches[0])
    for batch in batches:
        fixed.fill(batch)
        torch.testing.assert_close(gradient(training, fixed.batch), gradient(training, batch))
