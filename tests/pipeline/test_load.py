import pytest

from cypher.sync.edges import Edges

TREATS = [(drug, "Drug", "treats", "Gout", "Disease") for drug in ("Alpha", "Beta", "Gamma", "Delta")]
FACTS = "MATCH (a:Entity)-[r]->(b:Entity) WHERE type(r) <> 'PREDICTED' "


def test_facts_keep_their_type_labels_and_origin(app):
    rows = [("低血糖", "ADE", "ADE_Drug", "胰岛素", "Drug"), ("空腹", "Reason", "Reason_Disease", "低血糖", "Disease")]
    assert app("load", "triples", app.file("a.tsv", rows))["added"] == 2
    assert set(app.value("MATCH (e:Entity {name: '低血糖'}) RETURN labels(e)")) == {"Entity", "AdverseEvent", "Disease"}
    assert app.value("MATCH (:Entity {name: '低血糖'})-[:INSTANCE_OF]->(c:Concept) RETURN count(c)") == 2
    assert app.rows("MATCH ()-[r:ADVERSE_EVENT_OF]->() RETURN r.sources AS sources, r.provenance AS provenance") == [
        {"sources": ["a"], "provenance": ["a | a.tsv row 2 | ADE_Drug"]}
    ]
    path = "(:Concept {name: 'Herb'})-[:SUBCLASS_OF*2]->(:Concept {name: 'TreatmentLayer'})"
    assert app.value(f"RETURN EXISTS {{ {path} }}")
    assert app.value("RETURN EXISTS { (:Concept {name: 'Herb'})-[:RELATES {relation: 'TREATS'}]->(:Concept) }")


def test_loading_twice_changes_nothing(app):
    path = app.file("a.tsv", TREATS)
    app("load", "triples", path)
    everything = "MATCH (n) RETURN elementId(n), properties(n) ORDER BY elementId(n)"
    before = app.rows(everything), app.picture()
    assert app("load", "triples", path)["changed"] is False
    assert (app.rows(everything), app.picture()) == before


def test_a_reload_touches_only_what_differs(app):
    app("load", "triples", app.file("a.tsv", TREATS))
    app.rows("MATCH (:Entity {name: 'Delta'})-[r:TREATS]->() SET r.mine = true")
    report = app("load", "triples", app.file("a.tsv", [*TREATS[1:], ("Omega", "Drug", "treats", "Gout", "Disease")]))
    assert [row["head"] for row in report["added_examples"] + report["removed_examples"]] == ["Omega", "Alpha"]
    assert app.value(FACTS + "AND r.mine RETURN r.provenance") == ["a | a.tsv row 4 | treats"]
    assert app.rows("MATCH (e:Entity {name: 'Alpha'}) RETURN e") == []


def test_unload_removes_what_only_that_source_supported(app):
    app("load", "triples", app.file("a.tsv", TREATS[:3]))
    alone = app.picture()
    app("load", "triples", app.file("b.tsv", TREATS[2:]))
    assert app.value(FACTS + "AND a.name = 'Gamma' RETURN r.sources") == ["a", "b"]
    assert app("unload", "b") == {"source": "b", "entities_removed": 1, "facts_removed": 1}
    assert app.picture() == alone
    assert "Loaded sources: a" in app.refuses("unload", "b")


def test_two_files_never_replace_each_other_by_default(app):
    app("load", "triples", app.file("one/a.tsv", TREATS))
    assert "--source" in app.refuses("load", "triples", app.file("two/a.tsv", TREATS[1:]))
    assert app("load", "triples", "two/a.tsv", "--source", "a")["removed"] == 1


def test_a_cut_off_export_is_stopped_and_a_dry_run_writes_nothing(app):
    app("load", "triples", app.file("a.tsv", TREATS))
    before = app.picture()
    assert "3 of the 4" in app.refuses("load", "triples", app.file("a.tsv", TREATS[:1]))
    assert app("load", "triples", "a.tsv", "--force", "--dry-run")["removed"] == 3
    assert app("unload", "a", "--dry-run")["facts_removed"] == 4
    assert app.picture() == before
    app("load", "triples", "a.tsv", "--force")
    assert app.value(FACTS + "RETURN count(r)") == 1


def test_bad_input_writes_nothing_at_all(app):
    assert "row 3" in app.refuses("load", "triples", app.file("a.tsv", [TREATS[0], ("", *TREATS[1][1:]), TREATS[2]]))
    assert "not a file" in app.refuses("load", "diakg", "absent")
    assert "--source" in app.refuses("load", "triples", app.file("review.tsv", TREATS), "--dry-run")
    assert app.value("MATCH (n) RETURN count(n)") == 0


def test_users_text_stays_text(app):
    name, word = "x`}) DETACH DELETE n //'\"$a", "a`b]->() DELETE r"
    report = app("load", "triples", app.file("a.tsv", [(name, "Odd`Type", word, "007", "Entity")]))
    assert report["notes"]
    assert app.rows(FACTS + "RETURN a.name, b.name") == [{"a.name": name, "b.name": "007"}]


def test_own_concepts_join_the_layer_and_leave_with_their_source(app):
    (app.folder / "own.toml").write_text(
        '[concepts.Food]\nzh = "食物"\n[relations.EATS]\naliases = ["宜食"]\n', "utf-8"
    )
    app("load", "triples", app.file("a.tsv", [("痛风", "疾病", "宜食", "樱桃", "食物")]), "--concepts", "own.toml")
    assert app.value("MATCH (:Disease)-[:EATS]->(:Food)-[:INSTANCE_OF]->(c) RETURN c.name_zh") == "食物"
    app("unload", "a")
    assert app.value("MATCH (c:Concept {name: 'Food'}) RETURN count(c)") == 0


def test_what_others_put_in_the_database_is_never_changed(app):
    app.rows(
        """CREATE (a:Entity:Drug {id: 'substance:Alpha', name: 'Alpha'})-[:TREATS]->(b:Entity {id: 'substance:Alpha'}),
        (a)-[:PREDICTED {score: 1}]->(b), (:Run {status: 'running'}), (:Concept {name: 'Drug'}), (:Patient {id: '1'})"""
    )
    theirs = """MATCH (n) WHERE n.mellitus_key IS NULL OPTIONAL MATCH (n)-[r]->()
    RETURN elementId(n) AS n, labels(n), properties(n), elementId(r) AS r, properties(r) ORDER BY n, r"""
    app("load", "triples", app.file("a.tsv", TREATS))
    app.rows("MATCH (e:Entity {name: 'Beta'}) CREATE (:Note)-[:ABOUT]->(e)")
    before = app.rows(theirs)
    app("align")
    app("unload", "a")
    assert app.rows(theirs) == before
    assert app.value("MATCH (:Note)-[:ABOUT]->(e) RETURN labels(e)") == ["Retired"]
    app("load", "triples", "a.tsv")
    assert app.value("MATCH (:Note)-[:ABOUT]->(:Entity&Drug&!Retired)-[:TREATS]->(d) RETURN d.name") == "Gout"


def test_facts_deleted_by_hand_come_back_at_the_next_write(app):
    app("load", "triples", app.file("a.tsv", TREATS))
    whole = app.picture()
    app.rows("MATCH (:Entity {name: 'Beta'})-[r:TREATS]->() DELETE r")
    app("align")
    assert app.picture() == whole


def test_an_interrupted_load_is_reported_and_finished(app):
    path = app.file("a.tsv", TREATS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Edges, "write", lambda *_: 1 / 0)
        assert app.run("load", "triples", path).status == 1
    assert "interrupted" in app.run("status").stdout
    app("load", "triples", path)
    assert app.value(FACTS + "RETURN count(r)") == 4
    assert app("status")["healthy"]


def test_a_store_of_a_newer_format_is_refused(app):
    app("load", "triples", app.file("a.tsv", TREATS))
    app.rows("MATCH (s:MellitusStore {mellitus_key: 'store'}) SET s.format = 99")
    for command in ("align", "status"):
        assert "Upgrade Mellitus" in app.refuses(command)


def test_a_night_with_one_bad_file_loads_none(app):
    app.file("good.tsv", [("Alpha", "Drug", "treats", "Gout", "Disease")])
    app.file("bad.tsv", [])
    sources = "".join(f'[[sources]]\nkind = "triples"\npath = "{name}.tsv"\n' for name in ("good", "bad"))
    (app.folder / "mellitus.toml").write_text(sources)
    assert "bad.tsv" in app.refuses("run")
    assert app.picture() == []
