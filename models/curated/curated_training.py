"""Learns each relation by telling its curated facts, hidden a tenth at a time, from pairs that no source states."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from domain.code_version import code_digest
from domain.predictions import CuratedMetrics
from domain.progress import log
from domain.statements import REVIEW_SOURCE, TRIPLE
from models.curated.curated_model import CuratedModel, triples_of
from models.curated.curated_relations import CURATED_RELATIONS, CuratedRelation
from models.curated.evidence_graph import EvidenceGraph, holds, link_matrix
from models.curated.kept_models import fact_keys, kept_relation
from models.curated.pair_features import PairFeatures
from models.curated.relation_file import TrainedRelation, TrainingRecord
from models.curated.relation_model import RelationModel
from models.curated.training_pairs import FOLDS, Examples, examples_of_fold
from models.graph import Floats, Ids
from models.knowledge import Knowledge
from models.ranker.query_batches import in_threads
from models.reliability import fit_corrections, reliability

TEST_FOLD = 0
FEWEST_CURATED_FACTS = 50
ENOUGH_FACTS = 9_000  # no more folds are made once the model has this many facts
NEGATIVES_OF_FOLD, NEGATIVES_OF_TEST = 8_000, 40_000
FULL_SAMPLE_FROM = 1_500  # facts. With fewer, fewer negatives are drawn in proportion
MOST_RANKED, MOST_RIVALS = 300, 200


class CuratedRun(NamedTuple):
    model: CuratedModel
    metrics: list[CuratedMetrics]
    held_out: list[pd.DataFrame]  # domain.predictions.HELD_OUT, for each relation


def train_curated(knowledge: Knowledge, seed: int, previous: Path | None = None) -> CuratedRun:
    """`previous` is the folder of the last run's models."""
    graph = EvidenceGraph(knowledge)
    tasks = [task for task in CURATED_RELATIONS.values() if graph.link_sets[task.links].nnz >= FEWEST_CURATED_FACTS]
    if tasks:
        _ = graph.name_parts, graph.mined_counts, graph.fact_hashes  # Here, or each thread would compute them.

    def kept_or_trained(task: CuratedRelation) -> TrainedRelation | None:
        if previous and (kept := kept_relation(previous, graph, task, seed)):
            return kept
        log.info("Learning %s from curated facts", task.relation)
        return train_relation(graph, task, seed)

    trained = {one.features.task.relation: one for one in in_threads(kept_or_trained, tasks) if one}
    model = CuratedModel(graph, list(trained))
    model.trained = trained
    records = [one.record for one in trained.values()]
    held_out = [
        pd.DataFrame(one.held_out, columns=[*TRIPLE, "reciprocal_rank"]).assign(curated=True) for one in records
    ]
    return CuratedRun(model, [one.metrics for one in records], held_out)


def train_relation(graph: EvidenceGraph, task: CuratedRelation, seed: int) -> TrainedRelation | None:
    """None if the relation has too few curated facts. The measured model never sees the test fold."""
    from models.curated.model_fitting import fit_model  # Most nights keep the models, and LightGBM is slow to import.

    everything, count = PairFeatures(graph, task), graph.link_sets[task.links].nnz
    pairs = everything.known + sum(graph.link_sets[name] for name in task.akin)
    subjects, objects = (ends.astype(np.int64) for ends in pairs.nonzero())
    folds = _folds(graph, task, subjects, objects, seed)
    hidden = [link_matrix(subjects[folds == fold], objects[folds == fold], graph.count) for fold in range(FOLDS)]
    if count < FEWEST_CURATED_FACTS or not (hidden[TEST_FOLD] * everything.known).nnz:
        return None
    random, share = np.random.default_rng(seed), min(count / FULL_SAMPLE_FROM, 1)
    training = everything.hiding(hidden[TEST_FOLD], keep_neighbours=False)
    parts: list[Examples] = []
    for fold in range(FOLDS):
        if fold != TEST_FOLD and hidden[fold].nnz and sum(part.is_fact.sum() for part in parts) < ENOUGH_FACTS:
            visible = training.hiding(hidden[fold], keep_neighbours=True)
            parts.append(examples_of_fold(visible, hidden[fold], round(share * NEGATIVES_OF_FOLD), random))
    test = examples_of_fold(training, hidden[TEST_FOLD], round(share * NEGATIVES_OF_TEST), random)
    if test.is_fact.all() or not parts:
        return None

    model, sampled = fit_model(parts, training.names, seed), test.where(test.weights == 1)
    logits = model.logits(sampled.features)
    shift, slope = _calibrate(logits, sampled)
    held_out = _rank_held_out(model, training, sampled.where(sampled.is_fact), everything.known, random)
    metrics = _measure(task, count, logits, sampled, held_out, random)

    if count < ENOUGH_FACTS:  # With few facts, the test fold is worth learning from.
        parts = [part.where(~holds(hidden[TEST_FOLD], part.subjects, part.objects)) for part in parts]
        model = fit_model([*parts, test], training.names, seed)
    _ = everything.all_neighbours  # They are stored with the model, so that a question need not find them again.
    triples = triples_of(graph, task.relation, *held_out[["subject", "object"]].to_numpy().T)
    rows = triples.assign(reciprocal_rank=held_out["reciprocal_rank"]).to_numpy().tolist()
    record = TrainingRecord(seed=seed, code=code_digest(), metrics=metrics, held_out=rows)
    return TrainedRelation(replace(model, shift=shift, slope=slope), everything, record, fact_keys(graph, task))


def _folds(graph: EvidenceGraph, task: CuratedRelation, subjects: Ids, objects: Ids, seed: int) -> Ids:
    """By the ids alone, so a fact keeps its fold from run to run. One that a reviewer accepted is never tested."""
    ends = pd.DataFrame({"subject": graph.ids[subjects], "object": graph.ids[objects]})
    keys = pd.util.hash_pandas_object(ends, index=False, hash_key=f"{seed:016}").to_numpy()
    folds = (keys % FOLDS).astype(np.int64)
    rows = np.flatnonzero(graph.has_relation([task.relation]))
    rows = rows[np.array([REVIEW_SOURCE in list(own) for own in graph.facts["sources"].to_numpy()[rows]], bool)]
    accepted = link_matrix(graph.heads[rows], graph.tails[rows], graph.count)
    return np.where(holds(accepted + accepted.T, subjects, objects) & (folds == TEST_FOLD), FOLDS - 1, folds)


def _calibrate(logits: Floats, examples: Examples) -> tuple[float, float]:
    """Platt scaling: the shift and the slope of the log odds."""
    inputs = np.column_stack([logits - np.log(examples.rates), np.ones(len(logits)), logits])
    shift, extra_slope = fit_corrections(inputs, examples.is_fact).tolist()
    return shift, max(1 + extra_slope, 0.1)


def _rank_held_out(
    model: RelationModel, training: PairFeatures, facts: Examples, known: csr_array, random: np.random.Generator
) -> pd.DataFrame:
    """Each fact's object among the objects that have a fact, less its subject's other known ones. Ties share a rank.

    Where there are many, a sample of the objects stands for all.
    """
    graph = training.graph
    ends = pd.DataFrame({"subject": graph.ids[facts.subjects], "object": graph.ids[facts.objects]})
    chosen = pd.util.hash_pandas_object(ends, index=False).to_numpy().argsort()[:MOST_RANKED]
    subjects, objects = facts.subjects[chosen], facts.objects[chosen]
    rivals = random.permutation(np.unique(known.indices))[:MOST_RIVALS].astype(np.int64)
    pairs = np.repeat(subjects, len(rivals)), np.tile(rivals, len(subjects))
    is_open = ~holds(known, *pairs).reshape(len(subjects), -1)
    degrees = training.known.sum(axis=0)

    def reciprocal_ranks(own: Floats, of_rivals: Floats) -> Floats:
        ahead = (of_rivals > own[:, None]) + 0.5 * (of_rivals == own[:, None])
        return np.asarray(1 / (1 + (ahead * is_open).sum(axis=1)))

    by_model = model.logits(training.table(*pairs)).reshape(is_open.shape)
    return pd.DataFrame(
        {
            "subject": subjects,
            "object": objects,
            "reciprocal_rank": reciprocal_ranks(model.logits(facts.features[chosen]), by_model),
            "by_degree": reciprocal_ranks(degrees[objects], degrees[rivals][None]),
        }
    )


def _measure(
    task: CuratedRelation, count: int, logits: Floats, test: Examples, ranks: pd.DataFrame, random: np.random.Generator
) -> CuratedMetrics:
    """The calibration error is that of each half of the test pairs, under the scaling that fits the other half."""
    in_first = random.random(len(logits)) < 0.5
    scores = np.empty(len(logits))
    for half in in_first, ~in_first:
        shift, slope = _calibrate(logits[~half], test.where(~half))
        scores[half] = expit(shift + slope * logits[half])
    # A drawn pair stands for all the pairs that were not drawn.
    weights = np.where(test.is_fact, 1, 1 / test.rates)
    is_lead = scores >= 0.01
    return CuratedMetrics(
        relation=task.relation,
        facts=count,
        held_out=len(ranks),
        mrr=float(ranks["reciprocal_rank"].mean()),
        mrr_error=float(np.std(ranks["reciprocal_rank"].to_numpy()) / np.sqrt(len(ranks))),
        degree_mrr=float(ranks["by_degree"].mean()),
        calibration=reliability(scores[is_lead], test.is_fact[is_lead], weights[is_lead]),
    )
