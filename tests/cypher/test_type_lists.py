"""A negation of relationship types gives the same rows as a list, and the list reads no event."""

import pytest

from cypher.type_lists import with_type_lists

HUB = """CREATE (hub:Entity {id: 'hub'})-[:TREATS]->(:Entity), (hub)<-[:`我的 关系`]-(:Entity)
WITH hub UNWIND range(1, 500) AS number CREATE (hub)<-[:TOOK]-(:Patient)"""
NEIGHBOURS = "MATCH (:Entity {id: 'hub'})-[edge:!TOOK&!TESTED]-() RETURN type(edge) AS type ORDER BY type"


def records_read(database, query):
    def hits(step):
        return step["dbHits"] + sum(map(hits, step.get("children", [])))

    with database.session() as session:
        return hits(session.run(f"PROFILE {query}").consume().profile)


def test_the_list_reads_no_event(app):
    app.database.write(HUB)
    listed = with_type_lists(app.database, NEIGHBOURS)
    assert app.database.read(listed) == app.database.read(NEIGHBOURS) == [{"type": "TREATS"}, {"type": "我的 关系"}]
    assert records_read(app.database, listed) < 50 < records_read(app.database, NEIGHBOURS)


def test_a_negation_in_a_comment_takes_effect(app):
    app.database.write(HUB)
    query = "MATCH (:Entity {id: 'hub'})-[/*:!TOOK&!TESTED*/ *..2]-(other) RETURN count(other) AS reached"
    assert app.database.read(with_type_lists(app.database, query)) == [{"reached": 2}]


@pytest.mark.parametrize("name", ["A`]-() RETURN 1 AS type //", r"A\u0060"])
def test_a_users_type_stays_text(app, name):
    app.database.write(HUB)
    app.database.write("MATCH (hub {id: 'hub'}) CREATE (hub)-[:$($name)]->()", name=name)
    rows = app.database.read(with_type_lists(app.database, NEIGHBOURS))
    assert [row["type"] for row in rows] == [name, "TREATS", "我的 关系"]
