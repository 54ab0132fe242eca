"""Mined relations: the pair first, then the verb, with evidence that is not in doubt."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.reasons import Exclusion, reason_from_json
from models.completion import selection
from models.completion.combined_predictor import CombinedPredictor
from models.completion.predictor import Predictor
from models.completion.score_calibration import calibrate
from models.completion.training_run import complete
from models.completion.triple_scorer import calibrated_scores
from models.completion_settings import CompletionSettings
from models.ranker.link_features import RIDGE, VERB_SMOOTHING, LinkFeatures
from models.ranker.link_training import train_link_model

VERBS = {"ASSOCIATED_WITH": "neither", "ACTIVATES": "raises", "STIMULATES": "raises", "INCREASES": "raises"}
VERBS |= {"INHIBITS": "lowers", "SHOWS": "neither"}
QUICK = CompletionSettings(model="distmult", epochs=2, dimension=8)


def group(entity):
    return int(entity.partition(":")[2]) // 20


def mined_facts():
    """Six groups of genes that are mostly joined within their group, by any verb."""
    random = np.random.default_rng(0)
    pairs = [
        random.permutation([one, other])
        for one, other in combinations(range(120), 2)
        if random.random() < (0.45 if one // 20 == other // 20 else 0.005)
    ]
    verbs = [random.choice(list(VERBS), random.integers(1, 3), replace=False) for _ in pairs]
    return [
        (f"Gene:{head}", verb, f"Gene:{tail}") for (head, tail), own in zip(pairs, verbs, strict=True) for verb in own
    ]


AGREED = [("Gene:0", "STIMULATES", "Gene:100"), ("Gene:0", "INCREASES", "Gene:100")]
DISPUTED = [("Gene:1", "STIMULATES", "Gene:101"), ("Gene:101", "INCREASES", "Gene:1")]


@pytest.fixture(scope="module")
def knowledge(knowledge_of):
    built = knowledge_of(mined_facts() + AGREED + DISPUTED)
    relations = pd.DataFrame({"relation": list(VERBS), "effect": list(VERBS.values())})
    genes = [["Gene"]] * len(VERBS)
    relations = relations.assign(
        phrase=relations["relation"].str.lower(),
        domain=genes,
        range=genes,
        symmetric=relations["relation"] == "ASSOCIATED_WITH",
        predicted=np.where(relations["relation"] == "SHOWS", "asked", "always"),
    )
    is_doubted = built.facts["head"].str.endswith("7")
    facts = built.facts.assign(curated=False, doubted=is_doubted)
    return replace(built, entities=built.entities.assign(own=True), facts=facts, relations=relations)


@pytest.fixture(scope="module")
def folder(knowledge, tmp_path_factory):
    path = tmp_path_factory.mktemp("links")
    complete(knowledge, QUICK, path, None)
    return path


def new_pairs(folder):
    return pd.read_parquet(folder / "predictions.parquet").query("novel")


def test_new_pairs_lie_within_groups_and_have_no_guessed_verb(folder):
    best = new_pairs(folder).head(200)
    assert (best["head"].map(group) == best["tail"].map(group)).all() and len(best) == 200
    assert set(best["relation"]) == {"ASSOCIATED_WITH"}
    # Half of the joined pairs have one fact, so a ninth more facts would join about 5% of the others in a group.
    assert 0.02 < best["score"].mean() < 0.2


def test_evidence_quotes_no_doubted_fact_and_no_empty_verb(folder, knowledge):
    facts = knowledge.facts.query("not doubted and relation != 'SHOWS'")
    allowed = set(zip(facts["head"], facts["relation"], facts["tail"], strict=True))
    allowed |= {(tail, relation, head) for head, relation, tail in allowed if relation == "ASSOCIATED_WITH"}
    predictor = CombinedPredictor(folder, knowledge)
    tables = new_pairs(folder), *(predictor.predict(f"Gene:{gene}", "ACTIVATES", 40) for gene in (3, 7))
    reasons = [reason_from_json(text) for table in tables for own in table["reasons"] for text in own]
    assert {"shared_neighbour", "path", "same_pair", "similar_neighbours"} <= {reason.kind for reason in reasons}
    assert {(fact.head, fact.relation, fact.tail) for reason in reasons for fact in reason.facts} <= allowed


def test_a_link_has_one_score_from_either_end_and_in_any_thread(folder, knowledge):
    predictor, rows = CombinedPredictor(folder, knowledge), list(new_pairs(folder).head(8).itertuples())
    with ThreadPoolExecutor(8) as pool:
        explained = list(pool.map(lambda row: predictor.explain(row.tail, row.relation, row.head), rows))
    assert [one.score for one in explained] == pytest.approx([row.score for row in rows], rel=1e-4)
    assert [one.evidence for one in explained] == [list(row.evidence) for row in rows]
    assert predictor.predict(rows[0].head, None, 1)["score"][0] >= rows[0].score * 0.999


def test_a_sign_is_added_to_a_pair_only_where_its_facts_agree(folder, knowledge):
    predictor = CombinedPredictor(folder, knowledge)

    def is_unsure(head, tail):
        return Exclusion.UNSURE_VERB in predictor.explain(head, "ACTIVATES", tail).exclusions

    assert not is_unsure("Gene:0", "Gene:100")
    assert is_unsure("Gene:100", "Gene:0") and is_unsure("Gene:1", "Gene:101") and is_unsure("Gene:2", "Gene:119")


def test_a_warm_run_keeps_the_link_model(folder, knowledge, tmp_path):
    assert complete(replace(knowledge, facts=knowledge.facts[5:]), QUICK, tmp_path, folder).warm
    assert (tmp_path / "links.safetensors").read_bytes() == (folder / "links.safetensors").read_bytes()


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 7), st.just(0), st.integers(8, 11)), min_size=1, max_size=30))
def test_any_small_graph_gives_finite_odds_that_ignore_the_order_of_the_ends(rows):
    triples, kinds = np.array(rows), np.arange(13) % 2
    model, features = train_link_model(triples, kinds, seed=0), LinkFeatures(triples, kinds)
    ones, others = np.triu_indices(13, 1)
    logits = model.logits(features, ones, others)
    assert np.isfinite(logits).all() and np.allclose(logits, model.logits(features, others, ones))


def test_a_question_reads_the_stored_tables_and_they_change_no_answer(folder, knowledge, tmp_path, monkeypatch):
    without = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("tables.*"))
    fewer = replace(knowledge, facts=knowledge.facts[50:])
    computed = [CombinedPredictor(without, graph).predict("Gene:3", None, 30) for graph in (knowledge, fewer)]
    pd.testing.assert_frame_equal(CombinedPredictor(folder, fewer).predict("Gene:3", None, 30), computed[1])
    monkeypatch.delattr("models.ranker.entity_similarity.largest_of_product")
    monkeypatch.delattr("models.ranker.link_features._leading_eigenvectors")
    monkeypatch.delattr("models.completion.encoded_knowledge.name_containment")
    pd.testing.assert_frame_equal(CombinedPredictor(folder, knowledge).predict("Gene:3", None, 30), computed[0])


def test_the_queries_that_are_skipped_would_add_no_candidate(folder, knowledge, monkeypatch):
    scorer, skipping, asked = Predictor(folder, knowledge)._scorer, selection._may_have_answer, []
    found = selection.candidate_triples(scorer, QUICK)[0]
    monkeypatch.setattr(selection, "_may_have_answer", lambda *given: asked.append(skipping(*given)) or slice(None))
    np.testing.assert_array_equal(selection.candidate_triples(scorer, QUICK)[0], found)
    assert 0 < asked[0].mean() < 0.9 and not scorer.is_new_mined(found).all()


def test_calibrated_scores_add_up_to_the_held_out_facts_among_them(folder, knowledge):
    scorer = Predictor(folder, knowledge)._scorer
    triples, inputs = selection.candidate_triples(scorer, QUICK)
    is_fact = np.random.default_rng(1).random(len(triples)) < 0.2
    weights, calibration = calibrate(scorer, triples[is_fact], QUICK)
    scores = calibrated_scores(inputs, weights)
    rows = selection.select(scorer.knowledge, triples, scores, scorer.facts.count_joining(triples) == 0, QUICK)
    assert scores[rows].sum() == pytest.approx(is_fact[rows].sum(), rel=0.05)
    assert sum(band.count for band in calibration.bins) == pytest.approx(len(rows), rel=0.1)


def test_the_last_features_are_a_ridge_regression_and_the_fit_of_verbs():
    random = np.random.default_rng(0)
    triples = np.column_stack([random.integers(0, 6, 60), random.integers(0, 3, 60), random.integers(6, 12, 60)])
    features = LinkFeatures(triples, np.zeros(12, np.int64))
    best, other = features.order.argsort()[[0, 5]]
    *_, regressed, _, verb_fit = features.table(np.array([other]), np.array([best]))[0]

    weights = features.weights.toarray()
    rest = np.delete(weights, best, axis=1)
    slopes = np.linalg.solve(rest.T @ rest + RIDGE * np.eye(11), rest.T @ weights[:, best])
    assert regressed == pytest.approx(np.arcsinh(10 * rest[other] @ slopes), rel=1e-3)

    counts = np.zeros((12, 2, 3))  # [entity, end, verb]
    for head, verb, tail in triples:
        counts[[head, tail], [0, 1], verb] += 1
    usual = counts.sum(axis=0) / counts.sum()
    shares = (counts + VERB_SMOOTHING * usual) / (counts.sum(axis=(1, 2), keepdims=True) + VERB_SMOOTHING)
    assert verb_fit == pytest.approx(np.log((shares[best] * shares[other, ::-1] / usual).sum()), abs=0.01)
