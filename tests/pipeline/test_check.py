"""`db check` against edits made in Cypher, and users' own additions beside them."""

import pytest

FACTS = [
    ("Alpha", "Drug", "TREATS", "Gout", "Disease"),
    ("Beta", "Drug", "TREATS", "Gout", "Disease"),
    ("Beta", "Drug", "TREATS", "Asthma", "Disease"),
]
# The id is long, so that no element id in a report holds it by chance.
EVENTS = [
    ("P-471190823", "2020-01-05", "test", "HbA1c", "7.5", "%"),
    ("P-471190823", "2021-06-01", "drug", "Alpha", "", ""),
]
ALPHA = "MATCH (a:Entity {name: 'Alpha'})-[r:TREATS]->(b {name: 'Gout'}), (c:Entity {name: 'Asthma'}) "
EDITS = {
    "SET a.name = 'Omega'": {"Entity changed"},
    "SET a.types = 5, a.id = 7, a.search = null": {"Entity changed"},
    "REMOVE a:Drug SET a:Disease": {"Entity changed"},
    "REMOVE a:Entity": {"Entity changed"},
    "SET a:Patient:Retired": {"Entity changed"},
    "REMOVE a.mellitus_key": {"Entity changed"},
    "SET a.mellitus_digest = 'text'": {"Entity changed"},
    "CREATE (copy:Entity:Drug) SET copy = a {.*, mellitus_key: 'new'}": {"Entity extra"},
    "SET r.sources = ['a journal']": {"facts changed"},
    "DELETE r": {"facts missing"},
    "CREATE (a)-[s:TREATS]->(c) SET s = properties(r)": {"relationships extra"},
    "CREATE (a)-[s:TREATS]->(b) SET s = properties(r)": {"relationships extra"},
    "CREATE (a)-[s:TREATS]->(c) SET s = properties(r) DELETE r": {"facts missing", "relationships extra"},
    "CREATE (a)-[s:CAUSES]->(b) SET s = properties(r) DELETE r": {"facts missing", "relationships extra"},
    "CREATE (:Mine)-[s:PREDICTED]->(b) SET s = properties(r)": {"relationships extra"},
    "DETACH DELETE c": {"Entity missing", "types missing", "facts missing"},
    "MATCH (p:Patient)-[t:TESTED]->() SET p.sex = 'male', t.time = 'never'": {"Patient changed", "events changed"},
}


@pytest.fixture
def loaded(app):
    app("load", "triples", app.file("facts.tsv", FACTS))
    app("load", "emr", app.file("events.tsv", EVENTS, ("patient_id", "date", "kind", "name", "value", "unit")))
    return app


def found(report):
    return {f"{row['part']} {row['change']}" for row in report["differences"]}


@pytest.mark.slow
def test_every_kind_of_edit_is_found_and_repaired(loaded):
    whole = loaded.picture()
    for edit, differences in EDITS.items():
        loaded.rows(ALPHA + edit)
        report = loaded("db", "check", "--repair")
        assert found(report) == differences, edit
        assert "471190823" not in str(report)
        assert loaded.picture() == whole, edit
        assert loaded("db", "check")["intact"], edit


def test_a_check_changes_nothing_and_a_repair_keeps_what_is_yours(loaded):
    loaded.rows(ALPHA + "SET a:Mine, a.note = 'mine', r.note = 'mine' CREATE (a)-[:TREATS]->(c), (:Note)-[:ABOUT]->(a)")
    report, whole = loaded("db", "check"), loaded.picture()
    assert (report["intact"], report["your_relationships"]) == (True, 1)

    loaded.rows(ALPHA + "SET a.name = 'Omega', r.provenance = []")
    edited, result = loaded.picture(), loaded.run("db", "check")
    assert result.status == 1
    assert "Alpha TREATS Gout" in result.stdout and "--repair" in result.stderr
    assert loaded.picture() == edited
    loaded("db", "check", "--repair")
    assert loaded.picture() == whole


def test_a_damaged_table_is_named_and_nothing_is_derived_from_it(loaded):
    loaded.rows("MATCH (t:MellitusTable) WHERE t.mellitus_key ENDS WITH 'facts/facts' SET t.data = $data", data=b"x")
    assert "db restore" in loaded.refuses("db", "check", "--repair", status=1)


def test_restore_repairs_edits(loaded):
    whole = loaded.picture()
    loaded("db", "backup", "saved.zip")
    loaded.rows(ALPHA + "SET a.name = 'Omega' CREATE (a)-[s:TREATS]->(c) SET s = properties(r) DELETE r")
    loaded("db", "restore", "saved.zip", "--force")
    assert loaded.picture() == whole


def test_your_properties_outlast_a_merge_a_backup_and_an_unmerge(loaded):
    loaded.rows(
        "MATCH (n:Drug|Patient) SET n:Mine, n.note = coalesce(n.name, 'a patient'), n.seen = date('2020-01-02')"
    )
    apart = loaded.picture()
    loaded("merge", "Alpha", "Beta")
    loaded("db", "backup", "saved.zip")
    loaded.wipe()
    loaded("db", "restore", "saved.zip")
    loaded("unmerge", "Alpha")
    assert loaded.picture() == apart
