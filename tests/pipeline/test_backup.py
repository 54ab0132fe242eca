from pathlib import Path

import pytest

from cypher.server.managed import ManagedServer

OWN = """MATCH (drug:Entity {name: 'Alpha'}), (gout:Entity {name: 'Gout'}), (old:Entity {name: 'Old'})
CREATE (note:Note:`我的 笔记` {
    text: "it's `mine`", numbers: [1.5, 2.0], none: [], large: 9007199254740993, raw: $raw, days: [date('2020-02-29')],
    zoned: datetime('2026-10-25T01:30:00.123456789+00:00[Europe/London]'), offset: datetime('2020-01-01T08:00+08:00'),
    utc: datetime('2020-01-01T08:00Z'), naive: localdatetime('2020-01-01T08:00'), time: time('08:00+08:00'),
    utc_time: time('08:00Z'), clock: localtime('08:00'), long: duration('P1M-2DT3.5S'),
    place: point({longitude: 1, latitude: 2}), spot: point({x: 1, y: 2, z: 3})
})-[:ABOUT {on: date('2021-01-01')}]->(drug), (note)-[:ABOUT]->(old), (note)-[:`IS BLANK`]->(),
(gout)-[:MINE]->(drug)"""


@pytest.fixture
def managed(app, monkeypatch):
    """The test server stands in for the managed one."""
    monkeypatch.delenv("NEO4J_URI")
    monkeypatch.setattr(ManagedServer, "connect", lambda *_: type(app.database)(app.database.address))
    return app


def own(app):
    return app.rows(
        """MATCH (a)-[r]->(b) WHERE r.mellitus_digest IS NULL
        RETURN properties(a) AS a, toStringOrNull(a.zoned) AS zone, a:Note:`我的 笔记` AS note, type(r) AS type,
            properties(r) AS r, b.name AS name, b:Retired AS retired ORDER BY type, name"""
    )


def test_what_users_added_to_the_managed_graph_is_restored_once(managed):
    rows = [("Alpha", "Drug", "treats", "Gout", "Disease"), ("Old", "Drug", "treats", "Gout", "Disease")]
    managed("load", "triples", managed.file("a.tsv", rows))
    managed.rows(OWN, raw=b"\0\xff")
    managed("load", "triples", managed.file("a.tsv", rows[:1]))
    before = own(managed)
    assert [row["retired"] for row in before] == [False, True, False, False]
    managed("db", "backup", "saved.zip")
    managed.wipe()
    for _ in range(2):
        managed("db", "restore", "saved.zip", "--force")
        assert own(managed) == before


def test_other_data_on_your_own_server_stays_out_of_a_backup(app):
    app.rows("CREATE (:Payroll {name: 'not ours to copy'})")
    app("db", "backup", "saved.zip")
    assert b"not ours" not in Path("saved.zip").read_bytes()


def test_annotations_on_your_own_server_are_saved_and_put_back_beside_your_nodes(app):
    app("load", "triples", app.file("a.tsv", [("Alpha", "Drug", "treats", "Gout", "Disease")]))
    app.rows("MATCH (e:Entity {name: 'Alpha'}) SET e.stocked = true, e:Formulary")
    app("db", "backup", "saved.zip")
    app.wipe()
    app.rows("CREATE (:Payroll)")
    app("db", "restore", "saved.zip")
    assert app.rows("MATCH (e:Formulary) RETURN e.name AS name, e.stocked AS stocked") == [
        {"name": "Alpha", "stocked": True}
    ]


def test_an_empty_graph_does_not_replace_a_backup(app):
    Path("saved.zip").write_text("last night's")
    assert "empty" in app.refuses("db", "backup", "saved.zip")
    assert Path("saved.zip").read_text() == "last night's"


def test_backup_and_restore_say_that_accounts_are_left_out(app):
    app("users", "add", "wang")
    assert "accounts.json" in app.run("db", "backup", "saved.zip").stderr
    app.workspace.accounts.unlink()
    assert "accounts.json" in app.run("db", "restore", "saved.zip").stderr
