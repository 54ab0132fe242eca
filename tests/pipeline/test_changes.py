"""`changes` over a series of nights."""

import json

import pytest

from pipeline.steps.access import reading
from pipeline.truth.typed_store import Truth

BEST = """MATCH (a:Entity)-[p:PREDICTED]->(b) RETURN a.name AS head, a.types[0] AS head_type, p.relation AS relation,
    b.name AS tail, b.types[0] AS tail_type ORDER BY p.score DESC LIMIT 2"""
LISTS = "facts_added", "facts_removed", "merged", "split", "verdicts", "leads_added", "leads_dropped", "leads_moved"
PRIVATE = "zebrafoot itch"
QUICK = "complete", "--model", "frequency", "--force"


def triples(listed):
    return [(one["relation"], one["cause"]) for one in listed["items"]]


def total(report):
    return sum(report[name]["count"] for name in LISTS)


def test_an_empty_graph_says_what_to_do(app):
    assert app("changes")["outcome"] == "no_run"
    assert "mellitus run" in app.run("changes", "--language", "zh").stdout
    assert "unknown" in app.refuses("changes", "20200101-000000-0000000")


def test_a_new_fact_says_which_of_its_names_matched_nothing(example):
    rows = [(drug, "Drug", "CONTRAINDICATED_IN", "糖尿病足", "Disease") for drug in ("某某替尼", "二甲双胍")]
    example("load", "triples", example.file("news.tsv", rows))
    example(*QUICK)
    assert sorted(one["why"].partition("source: news")[2] for one in example("changes")["facts_added"]["items"]) == [
        "",
        "; matches no earlier entity: 某某替尼",
    ]


def test_a_night_of_one_fact_then_a_rollback_a_quiet_night_and_a_worse_model(example):
    first = example("changes")
    assert (first["outcome"], first["previous"], total(first)) == ("published", None, 0)
    assert sum(source["facts_added"] for source in first["sources"]) > 500

    stated, rejected = example.rows(BEST)
    example("load", "triples", example.file("news.tsv", [stated.values()]))
    example("review", "reject", rejected["head"], rejected["relation"], rejected["tail"], "--who", "Li")
    night = example("run")["run"]
    report = example("changes", "--watch", stated["head"], "--top", 100)
    assert [(one["name"], one["change"], one["facts_added"]) for one in report["sources"]] == [("news", "added", 1)]
    assert [one["names"] for one in report["facts_added"]["items"]] == [["news"]]
    assert triples(report["verdicts"]) == [(rejected["relation"], "fact rejected")]
    assert {(stated["relation"], "stated"), (rejected["relation"], "rejected")} <= set(triples(report["leads_dropped"]))
    assert total(report) < report["within_noise"]["moved"] / 5
    assert {"facts_added", "leads_dropped"} <= {one["kind"] for one in report["watched"][0]["items"]}
    printed = example.run("changes", "--language", "zh").stdout
    assert printed.index("新增的事实") < printed.index("撤下的线索")
    compared = example("runs", first["run"])
    assert (compared["facts_added"], compared["moved"]) == (1, report["leads_moved"]["count"])
    assert example("runs", night, first["run"])["facts_removed"] == 1

    example("rollback")
    assert [example("changes")[key] for key in ("outcome", "live_run")] == ["rolled_back", first["run"]]
    example("run")
    assert [example("changes")[key] for key in ("outcome", "run", "last_run")] == ["unchanged", None, night]

    example.refuses("complete", "--model", "frequency", status=1)
    held = example("changes")
    assert (held["outcome"], held["previous"], held["facts_added"]["count"]) == ("held_back", first["run"], 1)


@pytest.mark.slow
def test_failed_nights_patients_pruning_and_restore(app, monkeypatch):
    facts = [(f"drug{n % 12}", "Drug", "TREATS", f"illness{n * n % 31}", "Disease") for n in range(140)]
    app("load", "triples", app.file("facts.tsv", facts))
    first = app(*QUICK)["run"]
    visits = [
        ("RX7301", "2024-01-05", PRIVATE),
        ("RX7302", "2024-01-05", "rare rash"),
        ("RX7303", "2024-02-05", "rare rash"),
    ]
    app("load", "emr", app.file("visits.tsv", visits, ("patient_id", "date", "diagnosis")))
    app("review", "accept", "drug1", "TREATS", "rare rash", "--note", "seen in RX7302")
    app("load", "triples", app.file("news.tsv", [("drug1", "Drug", "CONTRAINDICATED_IN", "gout", "Disease")]))
    with monkeypatch.context() as broken:
        broken.setattr("pipeline.steps.complete.train_snapshot", lambda *_: 1 / 0)
        assert app.run(*QUICK).status == 1
    failed = app("changes")
    assert (failed["outcome"], failed["facts_added"]["count"], total(failed)) == ("failed", 1, 1)
    (app.folder / "mellitus.toml").write_text('[[sources]]\nkind = "triples"\npath = "absent.tsv"\n')
    app.refuses("run")
    assert app("changes")["outcome"] == "not_started"

    app(*QUICK)
    with reading(app.workspace) as database:
        records = Truth(database).change_records()
        stored = [
            f"{one.summary.read()} {one.entities.read().to_csv()} {one.changes.read().to_csv()}" for one in records
        ]
    everything = json.dumps([stored, app("changes", "--top", 1000), app("runs", first, "--top", 1000)])
    assert len(stored) == 3
    assert [word for word in ("gout", "RX73", PRIVATE, "rare rash") if word in everything] == ["gout"]

    night = app("changes")
    (app.folder / "mellitus.toml").write_text("[publishing]\nkeep_runs = 1\n")
    fewer = app(*QUICK, "--max-predictions", 3)["run"]
    assert app("changes")["settings"] == ["max_predictions"]
    app(*QUICK)
    assert not (app.workspace.snapshots / night["run"]).exists()
    app("db", "backup", "saved.zip")
    app("db", "restore", "saved.zip", "--force")
    assert [app("changes", night["run"])[name] for name in LISTS] == [night[name] for name in LISTS]
    assert "pruned" in app.refuses("runs", first)
    # Only the live run's snapshot is restored.
    compared = app("runs", app("changes")["run"], fewer)
    assert (compared["facts_added"], compared["added"]) == (None, 0)
    assert compared["dropped"] + compared["within_noise"]["dropped"] > 0
