import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from cypher.database import Transaction, TransactionTooLarge
from pipeline.snapshot import all_snapshots

EDGES = """MATCH (a)-[p:PREDICTED]->(b) RETURN a.id AS head, b.id AS tail, properties(p) AS values
ORDER BY head, tail, p.relation"""
BEST = """MATCH (a:Entity)-[p:PREDICTED {novel: true}]->(b)
RETURN a.id AS head, p.relation AS relation, b.id AS tail, a.name AS name ORDER BY p.score DESC, head, tail LIMIT 2"""
BETWEEN = "MATCH ({id: $head})-[r]->({id: $tail}) WHERE $relation IN [type(r), r.relation] RETURN collect(type(r))"


def live_runs(app):
    return app.value("MATCH ()-[p:PREDICTED]->() RETURN collect(DISTINCT p.run)")


def test_published_edges_keep_the_promises(example):
    faults = {
        "known": "EXISTS { (a)-[r]->(b) WHERE type(r) = p.relation }",
        "dose": "p.relation = 'DOSE_OF'",
        "reflexive": "a = b",
        "impossible": """a:Entity AND NOT EXISTS {
            (a)-[:INSTANCE_OF]->()-[:RELATES {relation: p.relation}]->()<-[:INSTANCE_OF]-(b) }""",
        "novelty": "p.novel = EXISTS { (a)-[:!PREDICTED&!DENIED]-(b) }",
        "score": "NOT 0 <= p.score <= 1",
        "incomplete": "size(p.evidence) = 0 OR p.model IS NULL OR p.rank IS NULL",
    }
    counts = ", ".join(f"count(CASE WHEN {test} THEN 1 END) AS {name}" for name, test in faults.items())
    assert example.rows(f"MATCH (a)-[p:PREDICTED]->(b) RETURN {counts}") == [dict.fromkeys(faults, 0)]
    (run,) = example("runs")
    assert live_runs(example) == [run["id"]]
    assert run["predictions"] == len(example.rows(EDGES)) > 500
    assert run["metrics"]["mrr"] > 1.5 * run["metrics"]["frequency"]["mrr"]
    assert example.value("MATCH (a:Entity)-[:PREDICTED]->() UNWIND a.sources AS s RETURN count(DISTINCT s)") >= 3


def test_three_steps_travel_through_a_folder_then_roll_back(example, monkeypatch):
    (first,), before = live_runs(example), example.rows(EDGES)
    example("snapshot", "--out", "carried", "--no-patients")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("NEO4J_URI", "bolt://127.0.0.1:1")
        example("train", "carried", "--max-predictions", "300")
    published = example("publish", "carried")
    assert live_runs(example) == [published["run"]] != [first]
    assert 0 < example.value("MATCH (:Entity)-[p:PREDICTED]->() RETURN count(p)") <= 300
    assert example.value("MATCH (:Patient)-[p:PREDICTED]->() RETURN count(p)") > 0
    assert example("runs", first)["dropped"] > 0
    assert example("run") == {"changed": False, "run": published["run"]}
    assert example("rollback")["run"] == first
    assert example.rows(EDGES) == before
    assert [run["status"] for run in example("runs")] == ["superseded", "published"]
    assert "no such earlier run" in example.refuses("rollback")


def test_a_clearly_worse_model_is_held_back(example):
    before = example.rows(EDGES)
    assert "held back" in example.refuses("complete", "--model", "frequency", status=1)
    assert example.rows(EDGES) == before
    held = example("runs")[0]
    assert (held["status"], example.run("status").status) == ("held_back", 1)
    example("publish", held["id"], "--force")
    assert live_runs(example) == [held["id"]]
    assert example("status")["healthy"]


@pytest.mark.parametrize("name", ["model/knowledge/predictions.parquet", "knowledge/entities.parquet", "manifest.json"])
def test_a_damaged_snapshot_publishes_nothing(example, name):
    before, (snapshot,) = example.rows(EDGES), all_snapshots(example.workspace.snapshots)
    path = shutil.copytree(snapshot.folder, example.folder / "copy") / name
    path.write_bytes(path.read_bytes().replace(b"a", b"b", 3))
    assert "damaged" in example.refuses("publish", "copy")
    assert example.rows(EDGES) == before


def test_predictions_never_point_at_an_entity_that_has_been_split(example):
    query = "MATCH (e:Entity)-[p:PREDICTED]-() WHERE '二甲双胍' IN e.names RETURN count(p)"
    assert example.value(query) > 0
    example("unmerge", "二甲双胍")
    example("publish")
    assert example.value(query) == 0


def test_a_run_too_large_for_its_server_leaves_the_old_one(example, monkeypatch):
    before, write = example.rows(EDGES), Transaction.write

    def short_of_memory(self, query, /, **parameters):
        rows = write(self, query, **parameters)
        if "p_evidence" in parameters:
            raise TransactionTooLarge("Raise `heap`.")
        return rows

    monkeypatch.setattr(Transaction, "write", short_of_memory)
    assert "max_predictions" in example.refuses("complete", "--model", "frequency", "--force", status=1)
    assert example.rows(EDGES) == before
    assert example("runs")[0]["status"] == "failed"


def test_verdicts_on_predictions_outlive_runs_reloads_and_rollbacks(example):
    accepted, rejected = ({key: row[key] for key in ("head", "relation", "tail")} for row in example.rows(BEST))
    example("review", "accept", *accepted.values(), "--who", "Li")
    example("review", "reject", *rejected.values())
    for step in (["complete"], ["rollback"]):
        example(*step)
        assert example.value(BETWEEN, **accepted) == [accepted["relation"]]
        assert example.value(BETWEEN, **rejected) == []
    assert "accepted by Li" in example.value("MATCH ()-[r {sources: ['review']}]->() RETURN r.provenance[0]")
    example("review", "undo", *rejected.values())
    assert example.value(BETWEEN, **rejected) == ["PREDICTED"]
    for source in example("status")["sources"]:
        example("unload", source["name"])
    assert example.value("MATCH (:Entity)-[r]->(:Entity) RETURN r.sources") == ["review"]


def test_a_contraindication_withdraws_a_prediction_of_help_at_once(example):
    query = "MATCH (a:Entity)-[:PREDICTED {relation: 'TREATS'}]->(b) RETURN a.id AS head, b.id AS tail LIMIT 1"
    (pair,) = example.rows(query)
    triple = pair["head"], "TREATS", pair["tail"]
    asked = example.file("asked.tsv", [triple], ("头实体", "关系", "尾实体"))
    assert [row["harmful"] for row in example("score", asked)] == [False]
    example("review", "accept", pair["head"], "CONTRAINDICATED_IN", pair["tail"])
    assert example.value(BETWEEN, relation="TREATS", **pair) == []
    assert [row["harmful"] for row in example("score", asked)] == [True]
    assert example("explain", *triple)["exclusions"] == ["contraindicated"]


def test_predict_answers_in_full_for_an_entity_that_was_merged_since_the_run(example):
    example("merge", "黄连", "黄芩")
    assert [row["rank"] for row in example("predict", "黄连", "--top", "3")] == [1, 2, 3]


def test_explain_follows_the_verdicts_given_since_the_run(example):
    struck, lead = ("二甲双胍", "TREATS", "2型糖尿病"), example.rows(BEST)[0]
    accepted = lead["head"], lead["relation"], lead["tail"]
    example("review", "reject", *struck)
    example("review", "accept", *accepted)
    answers = [example("explain", *triple) for triple in (struck, accepted)]
    assert [(one["known"], one["remark"]) for one in answers] == [(False, "former_fact"), (True, "known_fact")]


def test_the_walk_shows_evidence_and_records_answers(example):
    first, second = example("review", "list", "--top", "2")
    result = example.run("review", typed="help\na\nr\nq\n")
    assert first["evidence"][0] in result.stdout
    assert "source:" in result.stdout
    assert [(row["id"], row["verdict"]) for row in example("review", "verdicts")] == [
        (first["id"], "accepted"),
        (second["id"], "rejected"),
    ]


def test_predict_and_explain_answer_by_any_name(example):
    by_chinese = example("predict", "二甲双胍", "--relation", "治疗", "--top", "3")
    assert by_chinese == example("predict", "METFORMIN", "--relation", "TREATS", "--top", "3")
    best = by_chinese[0]
    assert example("explain", best["head"], "treats", best["tail"])["score"] == pytest.approx(best["score"], abs=1e-4)
    assert example("explain", "二甲双胍", "TREATS", "2型糖尿病")["known"]
    assert "TREATS" in example.refuses("predict", "二甲双胍", "--relation", "TRAETS")


def test_old_snapshots_are_pruned_but_never_the_live_one(example):
    Path("mellitus.toml").write_text("[publishing]\nkeep_runs = 1\n[completion]\nmodel = 'frequency'\n")
    example("unload", "emr-event")
    runs = [example("complete", "--force")["run"] for _ in range(3)]
    assert [snapshot.id for snapshot in all_snapshots(example.workspace.snapshots)] == runs[:0:-1]
    assert runs[1] in example.refuses("rollback", runs[0])


def test_a_backup_restores_the_graph_the_verdicts_and_the_model(example):
    example("review", "accept", example("review", "list")[0]["id"])
    ask = [("runs",), ("review", "verdicts"), ("predict", "二甲双胍")]
    before = [example.picture(), *(example(*words) for words in ask)]
    example("db", "backup", "saved.zip")
    assert "--force" in example.refuses("db", "restore", "saved.zip")
    example.wipe()
    example("db", "restore", "saved.zip")
    assert [example.picture(), *(example(*words) for words in ask)] == before
    Path("cut.zip").write_bytes(Path("saved.zip").read_bytes()[:-500])
    assert "damaged" in example.refuses("db", "restore", "cut.zip", "--force")


def test_too_few_facts_are_named_as_the_cause(app):
    assert "empty" in app.refuses("complete")
    app("load", "triples", app.file("a.tsv", [("Alpha", "Drug", "treats", "Gout", "Disease")]))
    assert "too few" in app.refuses("complete")


def test_patients_get_risks_and_stay_out_of_the_knowledge_model(example):
    risks = example.rows("MATCH (:Patient)-[p:PREDICTED]->(:Entity) RETURN properties(p) AS p")
    assert {row["p"]["relation"] for row in risks} == {"HAS_COMPLICATION"}
    assert all(row["p"]["horizon"] and row["p"]["evidence"] for row in risks)
    assert example.value("MATCH (a:Patient)-[:PREDICTED]->(b)<-[:DIAGNOSED]-(a) RETURN count(*)") == 0
    assert example.value("MATCH (:Patient)-[:TOOK]->(:Drug)<-[:ADVERSE_EVENT_OF]-() RETURN count(*)") > 0
    (snapshot,) = all_snapshots(example.workspace.snapshots)
    assert "emr-event" not in set(snapshot.knowledge().entities["sources"].explode())


def test_a_forgotten_patient_is_gone_from_everything_and_stays_gone(example, example_backup):
    patient = example.value("MATCH (p:Patient)-[:PREDICTED]->() RETURN min(p.id)")
    assert patient not in json.dumps(example("forget", patient))
    for step in (
        ["load", "emr", example_backup.with_name("cohort.csv"), "--dates", "year-first"],
        ["db", "restore", example_backup, "--force"],
    ):
        tables = [pd.read_parquet(path) for path in example.workspace.snapshots.rglob("*.parquet")]
        assert not any((table["patient"] == patient).any() for table in tables if "patient" in table)
        example(*step)
        assert example.value("MATCH (p:Patient) WHERE p.id = $id RETURN count(p)", id=patient) == 0
    assert all_snapshots(example.workspace.snapshots)[0].verify()
    assert example("forget", patient)["forgotten"]
