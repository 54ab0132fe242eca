from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from domain.concepts import built_in_layer
from domain.reasons import reason_from_json
from models.completion.combined_predictor import CombinedPredictor
from models.completion.lead_lists import all_leads, folded
from models.completion.training_run import complete
from models.completion_settings import CompletionSettings
from models.curated.curated_model import CuratedModel
from models.curated.curated_relations import CURATED_RELATIONS
from models.curated.curated_training import train_curated
from models.curated.evidence_graph import EvidenceGraph, link_matrix
from models.curated.kept_models import kept_relation
from models.curated.lead_selection import published_leads
from models.curated.pair_features import PairFeatures
from models.curated.training_pairs import examples_of_fold
from models.curated.tree_ensemble import TreeEnsemble
from models.single_threaded_lightgbm import lightgbm
from pipeline.steps.score import score_triples

TRIPLE = ["head", "relation", "tail"]
TREATS = CURATED_RELATIONS["TREATS"]
MINED = {"curated": False, "sources": ["miner"]}


def ends(graph, *ids):
    return [graph.numbers(pd.Series([one])) for one in ids]


def test_negatives_are_drawn_only_among_the_pairs_that_are_scored(world):
    others = [(world.drug(0, 0), "TREATS", f"Disease:{'x' * length}") for length in range(4, 300)]
    graph, task = EvidenceGraph(world.knowledge(world.facts() + others)), CURATED_RELATIONS["ASSOCIATED_WITH"]
    hidden = link_matrix(*ends(graph, world.disease(0, 0), "Gene:G0"), graph.count)
    visible = PairFeatures(graph, task).hiding(hidden, keep_neighbours=False)
    examples = examples_of_fold(visible, hidden, 4000, np.random.default_rng(0))
    assert CuratedModel(graph, [task.relation]).covers(task.relation, examples.subjects, examples.objects).all()
    # Each stands for those that were not drawn: 36 diseases, and the 11 genes that each lacks.
    assert (1 / examples.rates[~examples.is_fact]).sum() == pytest.approx(36 * 11, rel=0.05)


def test_a_hidden_fact_reaches_no_feature(world):
    facts, pair = world.facts(), (world.drug(0, 0), world.disease(0, 1))
    graph = EvidenceGraph(world.knowledge([*facts, (pair[0], "PALLIATES", pair[1])]))
    without = EvidenceGraph(world.knowledge([fact for fact in facts if (fact[0], fact[2]) != pair]))
    rows = ends(graph, *pair)
    hidden = PairFeatures(graph, TREATS).hiding(link_matrix(*rows, graph.count), keep_neighbours=False)
    np.testing.assert_allclose(hidden.table(*rows), PairFeatures(without, TREATS).table(*rows), rtol=0.01, atol=1e-6)


def test_stored_trees_score_as_lightgbm_does():
    table = np.random.default_rng(0).integers(-3, 9, (600, 4)).astype(np.float32) / 7
    examples = lightgbm.Dataset(table, table[:, 0] * table[:, 1] > table[:, 2])
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, examples, 10)
    np.testing.assert_allclose(TreeEnsemble.from_booster(booster).logits(table), booster.predict(table, raw_score=True))


@pytest.mark.slow
def test_trees_are_kept_until_a_twentieth_of_the_facts_has_changed(world, run, tmp_path, monkeypatch):
    run.model.save(tmp_path)
    facts = world.facts()
    for fewer, seed, is_kept in (3, 0, True), (40, 0, False), (0, 1, False):
        kept = kept_relation(tmp_path, EvidenceGraph(world.knowledge(facts[: len(facts) - fewer])), TREATS, seed)
        assert (kept is not None) == is_kept
        if kept:
            assert np.array_equal(kept.model.trees.values, run.model.relation_model("TREATS").trees.values)
            assert kept.features.known.nnz == run.model.features("TREATS").known.nnz - fewer
    same = world.knowledge(facts)
    renamed = replace(same, entities=same.entities.assign(names=same.entities["names"].to_numpy()[::-1]))
    assert kept_relation(tmp_path, EvidenceGraph(renamed), TREATS, 0) is None
    monkeypatch.setattr("models.curated.kept_models.code_digest", lambda: "of the next version")
    assert kept_relation(tmp_path, EvidenceGraph(same), TREATS, 0) is None


@pytest.mark.slow
def test_a_score_does_not_depend_on_the_pairs_beside_it(run):
    model = run.model
    subjects, objects = (np.flatnonzero(model.graph.roles[role])[:30] for role in ("therapy", "condition"))
    alone = [model.score("TREATS", subjects[[row]], objects[[row]]).scores[0] for row in range(30)]
    assert model.score("TREATS", subjects, objects).scores.tolist() == alone


def test_mined_facts_are_never_the_target(world):
    knowledge = world.knowledge([(*fact[:3], MINED) for fact in world.facts()])
    assert not train_curated(knowledge, 0).model.relations


@pytest.mark.slow
def test_it_finds_what_the_family_treats_and_says_why(world, run):
    metrics = next(one for one in run.metrics if one.relation == "TREATS")
    assert metrics.mrr > 0.8 > 2 * metrics.degree_mrr
    leads = published_leads(run.model, CompletionSettings()).query("relation == 'TREATS'").set_index(["head", "tail"])
    lead = leads.loc[world.drug(3, 0), world.disease(3, 0)]
    mechanism, analogy = list(map(reason_from_json, lead["reasons"]))[:2]
    assert (lead["basis"], mechanism.kind, analogy.kind) == ("curated", "mechanism", "shared_target")
    assert lead["evidence"][0].count("[labels]") == 2
    quoted = {
        (one.head, one.relation, one.tail)
        for text in leads["reasons"].explode()
        for one in reason_from_json(text).facts
    }
    assert quoted <= {fact[:3] for fact in world.facts()}


@pytest.mark.slow
def test_rejections_lower_the_scores_of_pairs_like_them(world):
    """Each family's drugs also bind the next family's gene, which makes for leads that reviewers reject."""
    facts = world.facts()
    facts += [(world.drug(family, 0), "TARGETS", f"Gene:G{(family + 1) % 12}") for family in range(12)]
    tempting = [
        (world.drug(family, 0), "TREATS", world.disease((family + 1) % 12, n)) for family in range(12) for n in range(3)
    ]
    scores = []
    for rejected in (), tempting[:-6]:
        model, asked = train_curated(world.knowledge(facts, rejected), 0).model, pd.DataFrame(tempting[-6:])
        scores.append(model.score("TREATS", *map(model.graph.numbers, (asked[0], asked[2]))).scores)
    assert scores[1].mean() < scores[0].mean()


@pytest.mark.slow
def test_the_focus_has_leads_however_few_the_places(world, run):
    name = world.disease(7, 0)
    settings = CompletionSettings(per_relation=1, focus=[name.partition(":")[2].upper()])
    assert published_leads(run.model, settings)["tail"].iloc[0] == name


@pytest.fixture(scope="module")
def completed(world, tmp_path_factory):
    """Family 0 is from the reference set alone. A text miner links genes, with verbs of either sign."""
    foreign = {*(world.drug(0, member) for member in range(8)), *(world.disease(0, number) for number in range(3))}
    random = np.random.default_rng(1)
    verbs = "ACTIVATES", "INHIBITS", "REGULATES", "ASSOCIATED_WITH"
    pairs = [(a, b) for a in range(40) for b in range(a) if a % 4 == b % 4 and random.random() < 0.6]
    mined = [(f"Gene:M{a}", str(random.choice(verbs)), f"Gene:M{b}", MINED) for a, b in pairs]
    knowledge, folder = world.knowledge([*world.facts(), *mined], foreign=foreign), tmp_path_factory.mktemp("model")
    complete(knowledge, CompletionSettings(epochs=5, dimension=8), folder, None)
    return knowledge, CombinedPredictor(folder, knowledge), pd.read_parquet(folder / "predictions.parquet")


@pytest.mark.slow
def test_a_triple_has_one_score_in_complete_predict_explain_and_score(completed):
    knowledge, predictor, published = completed
    sample = published.groupby("basis").head(3)
    assert set(sample["basis"]) == {"curated", "mined"}
    scored = score_triples(predictor.scores, knowledge, built_in_layer(), sample[TRIPLE])
    for row, by_score in zip(sample.itertuples(), scored, strict=True):
        explained = predictor.explain(row.head, row.relation, row.tail)
        listed = predictor.predict(row.head, None, 30)
        by_predict = listed["score"][(listed["head"] == row.tail) | (listed["tail"] == row.tail)].item()
        assert [explained.score, by_score["score"], by_predict] == pytest.approx([row.score] * 3, rel=1e-2)
        assert explained.basis == by_score["basis"] == row.basis and not explained.exclusions


@pytest.mark.slow
def test_only_the_users_entities_get_edges_and_unsure_signs_are_not_named(world, completed):
    knowledge, predictor, published = completed
    own = knowledge.entities["id"][knowledge.entities["own"]]
    assert (published["head"].isin(own) | published["tail"].isin(own)).all()
    assert predictor.predict(world.drug(0, 0), "TREATS", 1)["tail"][0] == world.disease(0, 0)
    mined = published[published["head"].str.startswith("Gene:M") & published["tail"].str.startswith("Gene:M")]
    assert (mined["relation"][mined["novel"]] == "ASSOCIATED_WITH").mean() > 0.9


@pytest.mark.slow
def test_score_keeps_every_row_in_order(world, completed):
    knowledge, predictor, _ = completed
    name, ill, known = (one.partition(":")[2] for one in (world.drug(2, 0), world.disease(2, 0), world.disease(2, 1)))
    rows = [(name, "treats", ill), ("nobody", "TREATS", ill), (ill.upper(), "treated_by", name), (name, "heals", ill)]
    rows += [(name, "TREATS", known), (ill, "TREATS", name)]
    found = score_triples(predictor.scores, knowledge, built_in_layer(), pd.DataFrame(rows, columns=TRIPLE))
    assert [tuple(row[column] for column in TRIPLE) for row in found] == rows
    assert [row["score"] for row in found] == [found[0]["score"], None, found[0]["score"], None, 1, 0]
    assert 0.01 < found[0]["score"] < 1 and found[3]["problem"] == "unknown relation"


@pytest.mark.slow
def test_drugs_with_the_same_targets_are_one_lead(world, completed):
    _, predictor, published = completed
    treatments = published[published["relation"] == "TREATS"]
    ill = treatments["tail"].value_counts().index[0]
    leads = folded(predictor.curated, ill, all_leads(predictor, ill, 5, "en"), 5).query("section == 'treatments'")
    assert len(leads) == 1 and len(leads["similar"].iloc[0]) == (treatments["tail"] == ill).sum() - 1 > 0
