import csv
import io
import json
import subprocess
import sys

import pytest
from rich.cells import cell_len

WRITES = (
    "CREATE (:Mine)",
    "MATCH (n:Absent) DETACH DELETE n",
    "CYPHER 5 /* RETURN */ merge (n:Mine) RETURN n",
    "UNWIND [1] AS x CALL (x) { CREATE (:Mine) } IN TRANSACTIONS",
    "CALL dbms.components() YIELD name CREATE (:Mine)",
    "CREATE INDEX FOR (n:Mine) ON (n.name)",
    "DROP INDEX mellitus_entity_id",
    "CREATE USER somebody SET PASSWORD 'not a secret'",
    "TERMINATE TRANSACTION 'neo4j-transaction-999999'",
    "SHOW TRANSACTIONS YIELD transactionId AS id WHERE false TERMINATE TRANSACTIONS id YIELD message RETURN message",
    "CALL db.createLabel('Mine')",
    "CALL db.stats.clear('QUERIES')",
    "CALL db.clearQueryCaches()",
    "RETURN [x IN [1] | COLLECT { CALL db.stats.clear('QUERIES') YIELD success RETURN success }]",
)
READS = (
    "RETURN 'CREATE (n) CALL db.stats.clear()' AS delete // SET",
    "CYPHER 5 RETURN 1;",
    "CYPHER runtime=slotted RETURN 1",
    "CALL dbms.components()",
    "SHOW INDEXES",
    "show databases",
)


def test_only_reads(app):
    for cypher in WRITES:
        assert "only reads" in app.refuses("query", cypher), cypher
    assert app.value("RETURN COUNT { (:Mine) }") == 0
    for cypher in READS:
        assert app("query", cypher), cypher


def test_every_kind_of_value_is_json(app):
    app.rows("CREATE (:Mine {data: $data})-[:KNOWS {mellitus_digest: 1, at: date('2020-01-02')}]->()", data=b"\xff")
    cypher = """MATCH path = (a:Mine)-[r]->(b) RETURN a, r, b, path, [0.0 / 0, 1.0 / 0] AS odd,
        {t: datetime('2020-01-02T03:04:05Z'), d: duration('P1DT2H'), p: point({x: 1, y: 2})} AS nested"""
    (row,) = json.loads(app.run("query", cypher, "--json").stdout, parse_constant=pytest.fail)
    assert (row["a"]["_labels"], row["a"]["data"]) == (["Mine"], "/w==")
    assert row["r"] == {"_type": "KNOWS", "_start": row["a"]["_id"], "_end": row["b"]["_id"], "at": "2020-01-02"}
    assert row["path"] == {"nodes": [row["a"], row["b"]], "relationships": [row["r"]]}
    assert row["odd"] == [None, None]
    point = {"srid": 7203, "coordinates": [1, 2]}
    assert row["nested"] == {"t": "2020-01-02T03:04:05+00:00", "d": "P1DT2H", "p": point}


def test_csv_keeps_text_as_text(app):
    printed = app.run("query", "RETURN '=1+1' AS a, -1 AS b, ['肾, 心'] AS c, null AS d", "--csv").stdout
    assert list(csv.reader(io.StringIO(printed))) == [list("abcd"), ["'=1+1", "-1", '["肾, 心"]', ""]]
    assert app.run("query", "UNWIND [] AS x RETURN x", "--csv").stdout.split() == ["x"]


def test_tables_line_up_with_chinese(app):
    lines = app.run("query", "UNWIND ['糖尿病肾病', '[b]DKD'] AS name RETURN name, '|' AS end").stdout.splitlines()
    assert "[b]DKD" in lines[-1]
    assert len({cell_len(line.partition("|")[0]) for line in lines[-2:]}) == 1


def test_parameters_of_your_own_query(app):
    given = ("a=007", "b=5", 'c="5"', 'd=["x"]', "e=a=b")
    assert app("query", "RETURN [$a, $b, $c, $d, $e] AS all", *(f"-p{one}" for one in given)) == [
        {"all": ["007", 5, "5", ["x"], "a=b"]}
    ]
    assert "read as a number" in app.run("query", "MATCH (p:Patient {id: $id}) RETURN p", "-p", "id=12").stderr
    (app.folder / "我的 query.cypher").write_text("// Mine.\r\n// $n (text = 12) Any.\r\nRETURN $n AS n;", "utf-8-sig")
    assert app("query", "我的 query.cypher") == [{"n": "12"}]


def test_mistakes_are_explained(app):
    facts = [("metformin", "Drug", "TREATS", "ACE", "Disease"), ("ACE", "Gene", "ENCODES", "ACE", "Protein")]
    app("load", "triples", app.file("facts.tsv", facts))
    for words, message in {
        ("RETURN 1 +",): "(line 1, column 11)",
        ("RETURN $wanted",): "wanted",
        ("drug-candidate",): "Did you mean: drug-candidates",
        ("absent.cypher",): "Cannot read absent.cypher",
        ("about",): "--param entity=",
        ("about", "-p", "entity"): "NAME=VALUE",
        ("about", "-p", "entity= "): "is empty",
        ("about", "-p", "name=x"): "It takes: entity=",
        ("about", "-p", "entity=metformn"): "Did you mean: metformin",
        ("about", "-p", "entity=ace"): "gene:ACE",
        ("find", "-p", "text=a", "-p", "top=-1"): "a whole number",
        ("find", "-p", "text=a", "-p", "text=b"): "twice",
        ("find", "--json", "--csv"): "either",
    }.items():
        assert message in app.refuses("query", *words), words
    assert "metformin" not in app.refuses("query", "MATCH (n:Drug) RETURN date(n.name)")


def test_lists_the_cookbook_and_imports_nothing_heavy(app):
    assert {row["query"]: row["parameters"] for row in app("query")}["find"] == "text=TEXT [top=20]"
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", "query", "find", "-p", "text=肾"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "neo4j" in imported
    assert not any(f" {heavy}." in imported for heavy in ("torch", "pandas", "numpy", "pyarrow"))
