"""A workspace, a snapshot and a backup that the released commit makes are opened by today's code."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.version import Version

from pipeline.steps.access import reading
from pipeline.truth.typed_store import Truth
from tests.conftest import App

pytestmark = pytest.mark.slow

RELEASE = "6a80bb3"  # format 1
# Runs the commands of a JSON list in one process, and prints the JSON of each.
DRIVER = """
import contextlib, json, sys
from pipeline.cli import main
for words in json.loads(sys.argv[1]):
    sys.argv[1:] = [*words, "--json"]
    try:
        main()
    except SystemExit as end:
        assert not end.code, words
"""
SENTENCE = "卟啉病患者禁用二甲双胍。"
MENTIONS = [("T0", "二甲双胍", "Drug"), ("T1", "卟啉病", "Disease")]
GLUCOSE = ["5.6", "7.2", "38.5", "11.4", "6.1", "9.0"]
FACTS = """MATCH (a:Entity)-[r]->(b:Entity) WHERE type(r) <> 'PREDICTED' AND r.sources <> ['diakg']
AND NOT 'diakg' IN r.sources AND NOT 'cautions' IN r.sources RETURN a.id, type(r), b.id, r.sources"""
PREDICTED = "MATCH (a)-[p:PREDICTED]->(b) RETURN a.id, p.relation, b.id, p.score, p.evidence, p.since"
ENTITIES = "MATCH (e:Entity) WHERE NOT 'labs' IN e.sources RETURN e.id, e.names, e.sources, e.mine"
VERDICT_KEYS = ("id", "head", "relation", "tail", "verdict", "who", "when", "note")


def rows(app, query):
    return sorted(json.dumps(list(row.values()), ensure_ascii=False) for row in app.rows(query))


def write_inputs(folder):
    entities = [{"entity_id": key, "entity": name, "entity_type": kind} for key, name, kind in MENTIONS]
    link = {"relation_type": "Drug_Disease", "head_entity_id": "T0", "tail_entity_id": "T1"}
    document = {"paragraphs": [{"sentences": [{"sentence": SENTENCE, "entities": entities, "relations": [link]}]}]}
    (folder / "cautions.json").write_text(json.dumps(document), "utf-8")
    results = [f"G1,2024-01-0{day},glucose,{value}" for day, value in enumerate(GLUCOSE, start=1)]
    (folder / "labs.csv").write_text("\n".join(["patient_id,date,test,value", *results, "G2,2024-01-01,glucose,6"]))
    own = [("甲药", "禁忌", "怪病"), ("甲药", "慎用", "痛风"), ("甲药", "DENIED", "乙病")]
    (folder / "own.csv").write_text("\n".join(map(",".join, [("head", "relation", "tail"), *own])), "utf-8")


@pytest.fixture(scope="module")
def released(address, tmp_path_factory):
    """What the release left: its workspace, the store as Cypher rows, and what it answered."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"the commit {RELEASE} is not in this checkout")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "code", filter="data")
    example = folder / "code" / "pipeline" / "example"
    write_inputs(folder)

    def release(*commands, program=DRIVER):
        arguments = [sys.executable, "-P", "-c", program, json.dumps([list(map(str, words)) for words in commands])]
        environment = os.environ | {"PYTHONPATH": str(folder / "code")}
        done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    with pytest.MonkeyPatch.context() as monkeypatch, closing((app := App(address, folder, monkeypatch)).database):
        cohort = "from pathlib import Path; from pipeline.cohort import *; write_cohort(Path('cohort.csv'), 300, 0)"
        *_, predicted, explained, verdicts, runs, _ = release(
            ("load", "diakg", example / "diakg"),
            ("load", "diakg", "cautions.json", "--source", "cautions"),
            ("load", "sdkg", example / "sdkg", "--names", example / "sdkg_names.tsv"),
            ("load", "tcm", example / "tcm.tsv"),
            ("load", "triples", "own.csv"),
            ("load", "emr", "cohort.csv"),
            ("load", "emr", "labs.csv", "--source", "labs"),
            ("forget", "G2"),
            ("align",),
            ("unmerge", "阿卡波糖", "--who", "Li"),
            ("merge", "甲药", "黄连", "--who", "Li", "--note", "a trial"),
            ("review", "reject", "黄芪", "TREATS", "2型糖尿病", "--who", "Li"),
            ("review", "accept", "黄芪", "TREATS", "2型糖尿病", "--who", "Wang"),
            ("review", "accept", "葛根", "TREATS", "2型糖尿病", "--who", "Li"),
            ("review", "undo", "葛根", "TREATS", "2型糖尿病"),
            ("complete",),
            ("snapshot", "--out", "untrained"),
            ("predict", "达格列净", "--top", "5"),
            ("explain", "达格列净", "TREATS", "肥胖"),
            ("review", "verdicts"),
            ("runs",),
            ("db", "backup", "released.zip"),
            program=f"{cohort}\n{DRIVER}",
        )
        app.rows("MATCH (e:Entity {name: '黄芪'}) SET e.mine = 'kept'")
        state = {query: rows(app, query) for query in (FACTS, PREDICTED, ENTITIES)}
        treats = app.value("MATCH ()-[r {sources: ['cautions']}]->() RETURN type(r)")
        assert (treats, app.value("MATCH (s:MellitusStore {mellitus_key: 'store'}) RETURN s.format")) == ("TREATS", 1)
        # The next fixture wipes the server, so the store is opened in place here, by a command that only reads.
        upgrade = app.run("query", "RETURN 1")
        in_place = SimpleNamespace(
            log=upgrade.stderr,
            state={query: rows(app, query) for query in state},
            picture=app.picture(),
            predicted=app("predict", "达格列净", "--top", "5"),
            explained=app("explain", "达格列净", "TREATS", "肥胖"),
            leads=app("leads", "2型糖尿病"),
            verdicts=app("review", "verdicts"),
            runs=app("runs"),
            status=app("status"),
            report=Path(app("report")["report"]).read_text("utf-8"),
        )
        with pytest.raises(AssertionError, match="Upgrade Mellitus"):
            release(("status",))
    before = SimpleNamespace(state=state, predicted=predicted, explained=explained, verdicts=verdicts, runs=runs)
    return SimpleNamespace(folder=folder, before=before, after=in_place)


@pytest.fixture
def restored(released, app):
    app("db", "restore", released.folder / "released.zip")
    return app


def test_a_workspace_opens_whole(released):
    before, after = released.before, released.after
    assert "Upgrading" in after.log
    assert after.state[ENTITIES] == before.state[ENTITIES]
    old, new = ({row for row in one.state[FACTS] if '["own"]' not in row} for one in (before, after))
    # Only what Mellitus derives itself is added.
    assert old <= new and all(row.endswith(('["glossary"]]', '["bridge"]]')) for row in new - old)
    # A prediction goes only if the corrected facts settle it.
    assert set(after.state[PREDICTED]) <= set(before.state[PREDICTED])
    assert len(after.state[PREDICTED]) > 0.99 * len(before.state[PREDICTED]) > 1000
    in_force = [{key: row[key] for key in VERDICT_KEYS} for row in after.verdicts if row["status"] == "in force"]
    assert in_force == before.verdicts
    assert [row["who"] for row in after.verdicts if row["status"] == "outvoted"] == ["Li"]
    assert [(run["id"], run["metrics"]["mrr"]) for run in after.runs] == [
        (run["id"], run["metrics"]["mrr"]) for run in before.runs
    ]
    assert after.status["healthy"]
    assert {row["source"] for row in after.status["to_reload"]} >= {"own", "tcm"}
    assert before.runs[0]["id"] in after.report


def test_the_released_model_gives_its_own_answers(released):
    before, after = released.before, released.after
    assert [row["tail"] for row in after.predicted] == [row["tail"] for row in before.predicted]
    assert [row["score"] for row in after.predicted] == pytest.approx([row["score"] for row in before.predicted], 1e-3)
    assert after.explained["score"] == pytest.approx(before.explained["score"], 1e-3)


def test_leads_of_the_released_run_tell_curated_facts_from_mined(released):
    stated = released.after.leads["stated"]
    treats = {one["curated"]: one["names"] for one in stated if one["relation"] == "TREATS"}
    assert "黄芪" in treats[True] and "黄芪" not in treats.get(False, [])


def test_the_version_is_later_than_the_released_one(released):
    """Otherwise pip keeps the release when it is given the new wheel."""
    folders = released.folder / "code", Path(__file__).parents[2]
    old, new = (tomllib.loads((one / "pyproject.toml").read_text("utf-8"))["project"]["version"] for one in folders)
    assert Version(new) > Version(old)


def test_a_backup_restores_to_the_same_graph(released, restored):
    restored.rows("MATCH (e:Entity {name: '黄芪'}) SET e.mine = 'kept'")
    assert restored.picture() == released.after.picture
    assert restored("review", "verdicts") == released.after.verdicts
    assert restored("predict", "达格列净", "--top", "5") == released.after.predicted


def test_what_was_misread_is_put_right(restored, released):
    caution = "MATCH ()-[r {sources: ['cautions']}]->() RETURN [type(r), r.strength]"
    assert restored.value(caution) == ["CONTRAINDICATED_IN", "forbidden"]
    own = restored.rows("MATCH ()-[r {sources: ['own']}]->(b) RETURN type(r) AS type, r.strength AS strength")
    assert {tuple(row.values()) for row in own} == {
        ("CONTRAINDICATED_IN", "forbidden"),
        ("CONTRAINDICATED_IN", "with_care"),
        ("DENIED_", None),
    }
    by_source = "MATCH ()-[r {sources: [$source]}]->() RETURN collect(DISTINCT r.curated)"
    assert [restored.value(by_source, source=name) for name in ("sdkg-sdkg", "diakg")] == [[False], [True]]
    glucose = "MATCH ({id: 'G1'})-[t:TESTED]->() WITH t ORDER BY t.order RETURN collect(t.number)"
    assert restored.value(glucose) == list(map(float, GLUCOSE))
    assert restored.value("MATCH ()-[d:DIAGNOSED]->() WHERE 'eye' IN d.outcomes RETURN count(d)") > 0
    restored("load", "emr", released.folder / "labs.csv", "--source", "labs")
    assert restored.value("MATCH (p:Patient {source: 'labs'}) RETURN collect(p.id)") == ["G1"]
    assert restored.value(glucose) == list(map(float, GLUCOSE))


def test_the_stored_sentences_give_the_facts_of_a_fresh_load(restored, released):
    with reading(restored.workspace) as database:
        migrated = Truth(database).source("diakg").facts.read()
    loaded = restored("load", "diakg", released.folder / "code" / "pipeline" / "example" / "diakg")
    assert (loaded["changed"], loaded["added"], loaded["removed"]) == (True, 0, 0)
    assert len(migrated) >= loaded["facts"]


def test_its_snapshots_are_trained_and_published_and_the_next_night_runs(restored, released):
    (first,) = released.before.runs
    shutil.copytree(released.folder / "untrained", "untrained")
    restored("train", "untrained", "--model", "frequency")
    restored("publish", "untrained", "--force")
    shutil.copytree(released.folder / "home" / "snapshots" / first["id"], "trained")
    assert restored("publish", "trained", "--force")["predictions"] > 1000
    assert restored("run")["mrr"] > 0.9 * first["metrics"]["mrr"]


def test_changes_tells_of_the_released_run(restored):
    report = restored("changes")
    assert (report["outcome"], report["previous"]) == ("published", None)
    assert {"diakg", "tcm"} <= {source["name"] for source in report["sources"]}
