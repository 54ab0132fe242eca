import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from domain.errors import TooLittleData
from domain.reasons import reason_from_json
from models.completion import model_training
from models.completion.encoded_knowledge import EncodedKnowledge
from models.completion.fact_split import TEST, VALIDATION
from models.completion.measurement import Measurement
from models.completion.model_folder import ModelFolder
from models.completion.predictor import Predictor
from models.completion.training_run import complete
from models.completion_settings import CompletionSettings
from models.embedding import device
from models.embedding.model import Embedding
from models.embedding.recipes import MODELS
from models.ranker import ranker_training
from models.ranker.feature_table import select_features


def published(folder):
    return pd.read_parquet(folder / "predictions.parquet")


def triples_of(table):
    return set(zip(table["head"], table["relation"], table["tail"], strict=True))


def learned(path):
    graph = Embedding.load(path).graph
    return {(graph.entities[h], graph.relations[r], graph.entities[t]) for h, r, t in graph.triples}


def test_it_finds_the_planted_rule(trained, facts):
    folder, metrics = trained
    assert metrics.mrr > 2 * metrics.frequency.mrr
    assert json.loads(json.dumps(metrics.model_dump(), allow_nan=False)) == metrics.model_dump()
    assert sum(row.count for row in metrics.by_relation) == metrics.held_out
    causes = {head: tail for head, relation, tail in facts if relation == "CAUSES"}
    implied = {(head, "TREATS", causes[tail]) for head, relation, tail in facts if relation == "TARGETS"}
    best = published(folder).query("relation == 'TREATS'").head(10)
    assert triples_of(best) <= implied - set(facts)


def test_only_possible_and_unknown_edges_are_published(trained, facts, knowledge_of):
    table, relations = published(trained[0]), knowledge_of(facts).relations.set_index("relation")
    joined = {frozenset((head, tail)) for head, _, tail in facts}
    assert len({(frozenset((head, tail)), relation) for head, relation, tail in triples_of(table)}) == len(table) > 50
    for row in table.itertuples():
        assert not {(row.head, row.relation, row.tail), (row.tail, row.relation, row.head)} & set(facts)
        assert row.head != row.tail
        assert row.head.split(":")[0] in relations["domain"][row.relation]
        assert row.tail.split(":")[0] in relations["range"][row.relation]
        assert row.novel == (frozenset((row.head, row.tail)) not in joined)
    assert table["score"].is_monotonic_decreasing and table["score"].between(0, 1).all()
    assert table["rank"].tolist() == list(range(1, len(table) + 1))
    assert "CALMS" in set(table["relation"])


def test_reasons_quote_real_facts_and_counts(trained, facts, knowledge_of):
    true = {*facts, *((tail, relation, head) for head, relation, tail in facts if relation == "INTERACTS_WITH")}
    wording, kinds = knowledge_of(facts).wording(), Counter()

    def neighbours(entity):
        return {end for head, _, tail in facts if entity in (head, tail) for end in (head, tail)} - {entity}

    for row in published(trained[0]).itertuples():
        reasons = [reason_from_json(text) for text in row.reasons]
        assert 1 <= len(reasons) <= 3 and list(row.evidence) == [wording.reason(reason) for reason in reasons]
        for reason in reasons:
            kinds[reason.kind] += 1
            assert reason.relation == row.relation
            assert {(fact.head, fact.relation, fact.tail) for fact in reason.facts} <= true
            if reason.kind == "same_pair" and row.relation in ("TREATS", "IMPROVES"):
                pairs = [(head, tail) for head, relation, tail in facts if relation == reason.facts[0].relation]
                both = sum((head, row.relation, tail) in true for head, tail in pairs)
                assert (reason.count, reason.total) == (both, len(pairs))
            if reason.kind == "similar_neighbours":
                own = neighbours(reason.entity)
                assert (reason.count, reason.total) == (len(own & neighbours(reason.similar)), len(own))
    assert min(kinds["same_pair"], kinds["path"], kinds["similar_neighbours"]) > 10


def test_metrics_come_from_unseen_facts_and_the_published_model_learns_all(trained, facts):
    folder, _ = trained
    assert not triples_of(pd.read_parquet(folder / "held_out.parquet")) & learned(
        ModelFolder(folder).training_embedding_file
    )
    assert set(facts) <= learned(ModelFolder(folder).embedding_file)


@pytest.mark.slow
def test_row_order_changes_nothing(trained, facts, knowledge_of, quick, tmp_path):
    knowledge = knowledge_of(facts[::-1])
    assert complete(replace(knowledge, entities=knowledge.entities[::-1]), quick, tmp_path, None) == trained[1]
    assert triples_of(published(tmp_path)) == triples_of(published(trained[0]))


def test_a_warm_night_follows_a_merge_and_drops_rejected_edges(trained, facts, knowledge_of, quick, tmp_path):
    folder, cold = trained
    before = published(folder)
    mirror = before.query("relation == 'INTERACTS_WITH'").iloc[0][["tail", "relation", "head"]]
    rejected = triples_of(before.head(3)) | {tuple(mirror), ("Drug:gone", "TREATS", "Disease:0")}
    knowledge = knowledge_of(facts, {"Drug:1": "Drug:2"}, rejected)
    warm = complete(knowledge, quick, tmp_path, folder)
    assert warm.warm and warm.mrr == pytest.approx(cold.mrr, abs=0.05)
    assert not triples_of(published(tmp_path)) & {*rejected, tuple(mirror[::-1])}
    seen = {
        (head.replace(":1", ":2") if head == "Drug:1" else head, *rest)
        for head, *rest in learned(ModelFolder(folder).training_embedding_file)
    }
    assert not triples_of(pd.read_parquet(tmp_path / "held_out.parquet")) & seen


@pytest.fixture
def large(monkeypatch):
    """The planted graph counts as one that is not measured every night."""
    monkeypatch.setattr("models.completion.measurement.ALWAYS_MEASURED_BELOW", 0)


def test_a_large_graph_is_measured_again_once_small_changes_add_up(
    large, trained, facts, knowledge_of, quick, tmp_path, monkeypatch
):
    # The new entity sorts first, so that every other entity's number moves.
    added = [("Disease:-0", "CAUSES", f"Disease:{number}") for number in range(round(0.022 * len(facts)))]
    (first, measured), seen = trained, learned(ModelFolder(trained[0]).training_embedding_file)
    vectors, previous = ModelFolder(first).read_affine_embedding().vectors, first
    for night in "1", "2":
        metrics, folder = complete(knowledge_of(facts + added), quick, tmp_path / night, previous), tmp_path / night
        assert metrics == measured.model_copy(update={"warm": True})
        assert triples_of(ModelFolder(folder).read_held_out()) == triples_of(ModelFolder(first).read_held_out())
        np.testing.assert_array_equal(ModelFolder(folder).read_affine_embedding().vectors[1:], vectors)
        previous = folder
    table = published(previous)
    assert "Disease:-0" in {*table["head"], *table["tail"]} and not triples_of(table) & set(added)
    best = table.iloc[0]
    explained = Predictor(previous, knowledge_of(facts + added)).explain(best["head"], best["relation"], best["tail"])
    assert explained.score == pytest.approx(best["score"], rel=1e-2)

    starts, train = [], model_training.train
    monkeypatch.setattr(model_training, "train", lambda *a, **named: starts.append(named["warm"]) or train(*a, **named))
    more = knowledge_of(facts + added + [("Disease:-1", *rest) for _, *rest in added])
    metrics = complete(more, quick, tmp_path / "3", previous)
    assert metrics.warm and metrics.held_out > measured.held_out
    assert learned(ModelFolder(tmp_path / "3").training_embedding_file) > seen
    ids = np.array([*starts[0].previous.graph.entities, "new"])[starts[0].entity_rows]
    assert ids.tolist() == ["new" if "-" in one else one for one in more.entities["id"]]


@pytest.mark.parametrize("change", ["nothing", "names", "types", "code", "settings"])
def test_metrics_do_not_stand_after_a_change_that_leaves_the_facts_alone(
    change, large, trained, facts, knowledge_of, quick, monkeypatch
):
    knowledge = knowledge_of(facts)
    if change in ("names", "types"):
        mixed_up = {change: knowledge.entities[change].to_numpy()[::-1]}
        knowledge = replace(knowledge, entities=knowledge.entities.assign(**mixed_up))
    elif change == "code":
        monkeypatch.setattr("models.completion.measurement.code_digest", lambda: "of the next version")
    settings = quick.model_copy(update={"per_pair": 2}) if change == "settings" else quick
    today = Measurement.of(EncodedKnowledge(knowledge), settings)
    assert ModelFolder(trained[0]).read_measurement().stands_for(today) == (change == "nothing")


def test_a_night_that_keeps_its_models_imports_no_library_for_training():
    code = "import sys, pipeline.steps.complete; print(*{'torch', 'lightgbm', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout.split() == []


def test_new_limits_keep_the_model_and_renew_the_calibration(trained, facts, knowledge_of, quick, tmp_path):
    metrics = complete(knowledge_of(facts), quick.model_copy(update={"max_predictions": 20}), tmp_path, trained[0])
    assert metrics.warm and len(published(tmp_path)) == 20
    assert 0 < sum(band.count for band in metrics.calibration.bins) <= 2 * 20


@pytest.mark.parametrize("fault", ["damaged", "other settings", "much changed", "another graph", "gpu", "recipe"])
def test_an_unsound_warm_start_becomes_a_cold_one(fault, facts, knowledge_of, tmp_path, monkeypatch):
    settings = CompletionSettings(model="distmult", epochs=1, dimension=4)
    complete(knowledge_of(facts[::2] if fault == "much changed" else facts), settings, tmp_path / "first", None)
    if fault == "damaged":
        (tmp_path / "first" / "split_facts.parquet").write_bytes(b"cut")
    elif fault == "other settings":
        settings = settings.model_copy(update={"dimension": 8})
    elif fault == "gpu":
        folder = ModelFolder(tmp_path / "first")
        folder.write_manifest(folder.manifest.model_copy(update={"device": "cuda"}))
    elif fault == "recipe":
        entry = MODELS["distmult"]
        monkeypatch.setitem(MODELS, "distmult", entry._replace(recipe=replace(entry.recipe, n3=0.5)))
    elif fault == "another graph":
        facts = [(f"{head}x", relation, f"{tail}x") for head, relation, tail in facts]
    assert not complete(knowledge_of(facts), settings, tmp_path / "second", tmp_path / "first").warm


@pytest.mark.slow
def test_an_interrupted_run_keeps_its_finished_embedding(trained, facts, knowledge_of, quick, tmp_path):
    left = shutil.copy(ModelFolder(trained[0]).training_embedding_file, ModelFolder(tmp_path).training_embedding_file)
    written = left.stat().st_mtime_ns
    assert complete(knowledge_of(facts), quick, tmp_path, None) == trained[1]
    assert left.stat().st_mtime_ns == written


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_any_single_embedding_publishes(model, facts, knowledge_of, tmp_path):
    metrics = complete(knowledge_of(facts), CompletionSettings(model=model, epochs=2), tmp_path, None)
    table = published(tmp_path)
    assert metrics.model == model and len(table) and not triples_of(table) & set(facts)
    assert set(table["relation"]) == {relation for _, relation, _ in facts}
    assert table["score"].between(0, 1).all() and table["evidence"].map(len).all()


@pytest.mark.parametrize(
    "fifty",
    [
        [(f"Drug:{number}", "TREATS", f"Disease:{number}") for number in range(50)],
        [(f"Drug:{number}", "TREATS", "Disease:0") for number in range(50)],
        [(f"Drug:{number // 5}", "TREATS", f"Disease:{number % 5}") for number in range(50)],
        [(f"Herb:{number // 5}", "TREATS", f"Gene:{number % 7}") for number in range(50)],
    ],
    ids=["pairs", "star", "nothing missing", "no possible edge"],
)
@pytest.mark.slow
def test_fifty_facts_work_and_fewer_are_refused(fifty, knowledge_of, quick, tmp_path):
    assert complete(knowledge_of(fifty), quick, tmp_path, None).held_out == 2
    assert not triples_of(published(tmp_path)) & set(fifty)
    with pytest.raises(TooLittleData, match="49 facts"):
        complete(knowledge_of(fifty[:49]), quick, tmp_path, None)


@pytest.mark.parametrize(
    "parts", [[TEST], pytest.param([TEST, VALIDATION], marks=pytest.mark.slow)], ids=["test", "test and validation"]
)
def test_changing_held_out_facts_changes_no_feature_or_weight(parts, facts, knowledge_of, quick, tmp_path, monkeypatch):
    seen_by_network, train_network = [], ranker_training.train_network

    def spy(inputs, targets, *others):
        seen_by_network.append([*inputs, targets])
        return train_network(inputs, targets, *others)

    monkeypatch.setattr(ranker_training, "train_network", spy)
    first, second = ModelFolder(tmp_path / "first"), ModelFolder(tmp_path / "second")
    before = complete(knowledge_of(facts), quick, first.path, None)

    # Every held-out fact of a drug gets another tail. The stored split is edited to match, so that it stays held out.
    history = first.read_split()
    terms = history.groups["term"]
    changed = set(facts)
    for row in history.facts[history.facts["part"].isin(parts)].itertuples():
        head, tail = terms[row.head], terms[row.tail]
        if head.startswith("Drug"):
            others = terms[terms.str.startswith(tail.partition(":")[0])]
            number = next(number for number, other in others.items() if (head, row.relation, other) not in changed)
            changed = changed - {(head, row.relation, tail)} | {(head, row.relation, terms[number])}
            history.facts.loc[row.Index, "tail"] = number
    first.write_split(history)
    first.write_manifest(first.manifest.model_copy(update={"device": None}))
    after = complete(knowledge_of(sorted(changed)), quick, second.path, first.path)

    assert not after.warm and len(changed - set(facts)) > 10 and after.mrr < before.mrr
    assert all(torch.equal(*pair) for pair in zip(*seen_by_network, strict=True))
    assert first.training_embedding_file.read_bytes() == second.training_embedding_file.read_bytes()
    rankers = first.read_ranker(), second.read_ranker()
    np.testing.assert_equal(rankers[0].weights, rankers[1].weights)
    # Fitting the blend is what the validation facts are for.
    assert np.array_equal(rankers[0].blend, rankers[1].blend) == (VALIDATION not in parts)


@pytest.mark.slow
def test_features_that_are_left_out_stay_out_of_the_stored_model(trained, facts, knowledge_of, quick, tmp_path):
    without = ["path_rules", "head_degree"]
    settings = CompletionSettings.model_validate(quick.model_dump() | {"without_features": without})
    assert not complete(knowledge_of(facts), settings, tmp_path, trained[0]).warm
    whole, fewer = ModelFolder(trained[0]), ModelFolder(tmp_path)
    assert (whole.manifest.features, fewer.manifest.features) == (select_features(), select_features(without))
    assert len(whole.read_ranker().weights["first"]) - len(fewer.read_ranker().weights["first"]) == 2 * 5
    best = published(tmp_path).iloc[0]
    explained = Predictor(tmp_path, knowledge_of(facts)).explain(best["head"], best["relation"], best["tail"])
    assert explained.score == pytest.approx(best["score"], rel=1e-2)


@pytest.mark.slow
def test_a_gpu_that_fills_up_gives_the_run_of_a_cpu(trained, facts, knowledge_of, quick, tmp_path, monkeypatch, caplog):
    train = model_training.train

    def train_unless_on_gpu(*arguments, device, **options):
        if device != "cpu":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return train(*arguments, device=device, **options)

    monkeypatch.setattr(device, "choose_device", lambda wanted: "cuda:0")
    monkeypatch.setattr(model_training, "train", train_unless_on_gpu)
    assert complete(knowledge_of(facts), quick, tmp_path, None) == trained[1]
    assert ModelFolder(tmp_path).manifest.device == "cpu" and "trained on the CPU" in caplog.text


def test_accepted_facts_alone_cannot_be_measured(facts, knowledge_of, quick, tmp_path):
    with pytest.raises(TooLittleData, match="accepted in review"):
        complete(knowledge_of(facts, accepted=facts[3:]), quick, tmp_path, None)
