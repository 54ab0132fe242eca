"""Each named query on a small graph whose answers are known."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cypher.cookbook import cookbook, json_or_text
from cypher.lookup import find_entity
from cypher.read_only import operators, read_only

FACTS = [
    ("二甲双胍", "Drug", "TREATS", "2型糖尿病", "Disease"),
    ("二甲双胍", "Drug", "CAUSES", "Lactic Acidosis", "Disease"),
    ("腹胀", "AdverseEvent", "ADVERSE_EVENT_OF", "二甲双胍", "Drug"),
    ("恶心", "AdverseEvent", "ADVERSE_EVENT_OF", "利拉鲁肽", "Drug"),
    ("阿卡波糖", "Drug", "REDUCES", "Lactic Acidosis", "Disease"),
    ("2型糖尿病", "Disease", "HAS_COMPLICATION", "糖尿病肾病", "Disease"),
    ("消渴", "Disease", "CORRESPONDS_TO", "2型糖尿病", "Disease"),
    ("消渴", "Disease", "HAS_SYNDROME", "肾阴亏虚证", "Syndrome"),
    ("肾阴亏虚证", "Syndrome", "HAS_SYMPTOM", "多尿", "Symptom"),
    ("肾阴亏虚证", "Syndrome", "HAS_SYMPTOM", "乏力", "Symptom"),
    ("肾阴亏虚证", "Syndrome", "USES_FORMULA", "六味地黄丸", "Formula"),
    ("六味地黄丸", "Formula", "HAS_INGREDIENT", "熟地黄", "Herb"),
    ("脾气虚证", "Syndrome", "HAS_SYMPTOM", "乏力", "Symptom"),
    ("脾气虚证", "Syndrome", "USES_HERB", "黄芪", "Herb"),
]
EVENTS = [
    ("007", "2021-06-01", "diagnosis", "2型糖尿病", "", ""),
    ("007", "2020-01-05", "test", "HbA1c", "7.5", "%"),
    ("007", "2022-03-01", "drug", "利拉鲁肽", "", ""),
    ("008", "2020-02-01", "drug", "二甲双胍", "", ""),
]
EVENT_COLUMNS = ("patient_id", "date", "kind", "name", "value", "unit")
PREDICTIONS = [
    ("利拉鲁肽", "TREATS", "2型糖尿病", 0.8, "tonight"),
    ("阿卡波糖", "TREATS", "2型糖尿病", 0.3, "earlier"),
    ("阿卡波糖", "CAUSES", "2型糖尿病", 0.1, "tonight"),
    ("熟地黄", "TREATS", "2型糖尿病", 0.2, "earlier"),
    ("恶心", "ADVERSE_EVENT_OF", "二甲双胍", 0.4, "earlier"),
    ("007", "HAS_COMPLICATION", "糖尿病肾病", 0.6, None),
    ("008", "HAS_COMPLICATION", "糖尿病肾病", 0.9, None),
]
PREDICT = """CREATE (:Run {mellitus_key: 'tonight', id: 'tonight', status: 'published', started: datetime()})
WITH 1 AS once UNWIND $rows AS row
MATCH (a:Entity|Patient WHERE row[0] IN [a.name, a.id]), (b:Entity {name: row[2]})
CREATE (a)-[:PREDICTED {relation: row[1], score: row[3], since: row[4], novel: true, evidence: ['why']}]->(b)"""


@pytest.fixture
def ask(app):
    app("load", "triples", app.file("facts.tsv", FACTS), "--source", "notes")
    app("load", "emr", app.file("events.tsv", EVENTS, EVENT_COLUMNS), "--source", "north")
    app.rows(PREDICT, rows=PREDICTIONS)

    def columns(name, wanted, **parameters):
        rows = app("query", name, *(f"--param={key}={value}" for key, value in parameters.items()))
        return [tuple(row[column] for column in wanted.split()) for row in rows]

    return columns


def test_queries_about_knowledge(ask):
    assert sorted(ask("find", "name", text="肾")) == [("糖尿病肾病",), ("肾阴亏虚证",)]
    assert ask("find", "name", text=" ＡＣＩＤ") == [("Lactic Acidosis",)]
    assert ask("find", "name", text="糖尿病", top=1) == [("2型糖尿病",)]
    assert ask("about", "status head relation tail score", entity="二甲双胍") == [
        ("known", "腹胀", "ADVERSE_EVENT_OF", "二甲双胍", None),
        ("known", "二甲双胍", "CAUSES", "Lactic Acidosis", None),
        ("known", "二甲双胍", "TREATS", "2型糖尿病", None),
        ("predicted", "恶心", "ADVERSE_EVENT_OF", "二甲双胍", 0.4),
    ]
    assert ask("about", "head total", entity="2型糖尿病", top=1)[-2:] == [("利拉鲁肽", 3), ("阿卡波糖", 1)]
    assert ask("about", "head", entity="糖尿病肾病") == [("2型糖尿病",)]
    assert ask("drug-candidates", "drug score", disease="2型糖尿病") == [("利拉鲁肽", 0.8), ("阿卡波糖", 0.3)]
    assert ask("syndromes", "syndrome matched formulas herbs", symptoms="多尿，乏力、盗汗") == [
        ("肾阴亏虚证", ["多尿", "乏力"], ["六味地黄丸"], ["熟地黄"]),
        ("脾气虚证", ["乏力"], [], ["黄芪"]),
    ]
    assert ask("herbs-and-drugs", "kind remedy meets_at through", condition="2型糖尿病") == [
        ("herb", "熟地黄", ["消渴"], ["肾阴亏虚证"]),
        ("drug", "二甲双胍", ["2型糖尿病"], []),
    ]
    known = [("known", "Lactic Acidosis"), ("known", "腹胀")]
    assert ask("adverse-events", "status event", drug="二甲双胍") == [*known, ("predicted", "恶心")]
    assert ask("adverse-events", "status event", drug="二甲双胍", min_score=0.5) == known
    assert ask("provenance", "head relation source place word quote", head="2型糖尿病", tail="二甲双胍") == [
        ("二甲双胍", "TREATS", "notes", "facts.tsv row 2", "TREATS", "")
    ]
    assert ask("new-predictions", "head relation") == [("利拉鲁肽", "TREATS"), ("阿卡波糖", "CAUSES")]


def test_each_relation_shows_its_best_new_pair(ask):
    rows = ask("best-by-relation", "relation score")
    assert len({relation for relation, _ in rows}) == len(rows) > 1
    assert [score for _, score in rows] == sorted((score for _, score in rows), reverse=True)


def test_paths_use_only_facts_and_good_predictions(ask):
    ends = {"from": "恶心", "to": "二甲双胍"}
    assert ask("paths", "score entities", **ends, min_score=0.5) == [
        (0.8, ["恶心", "利拉鲁肽", "2型糖尿病", "二甲双胍"])
    ]
    assert ask("paths", "steps", **ends) == [(["恶心 ADVERSE_EVENT_OF (predicted) 二甲双胍"],)]
    # Patient 007 took 利拉鲁肽 and has 2型糖尿病, which makes no path.
    assert ask("paths", "score", **ends, min_score=0.9) == []
    assert ask("paths", "score", **{"from": "恶心", "to": "恶心"}) == []
    assert ask("paths", "entities", **{"from": "黄芪", "to": "2型糖尿病"}) == [
        (["黄芪", "脾气虚证", "乏力", "肾阴亏虚证", "消渴", "2型糖尿病"],)
    ]


def test_queries_about_patients(app, ask):
    assert ask("patient-timeline", "time event name value", patient="007") == [
        ("2020-01-05T00:00:00", "TESTED", "HbA1c", "7.5"),
        ("2021-06-01T00:00:00", "DIAGNOSED", "2型糖尿病", None),
        ("2022-03-01T00:00:00", "TOOK", "利拉鲁肽", None),
    ]
    assert ask("patient-timeline", "event total", patient="007", top=2) == [("DIAGNOSED", 3), ("TOOK", 3)]
    assert ask("patient-risks", "complication score", patient="007") == [("糖尿病肾病", 0.6)]
    assert ask("patients-at-risk", "patient score", complication="糖尿病肾病") == [("008", 0.9), ("007", 0.6)]
    assert ask("patients-at-risk", "patient", complication="糖尿病肾病", top=1) == [("008",)]
    assert "enough cases" in app.run("query", "patients-at-risk", "--param", "complication=消渴").stderr
    assert "P-4711" not in app.refuses("query", "patient-risks", "--param", "patient=P-4711")

    app("load", "emr", app.file("south.tsv", EVENTS[:1], EVENT_COLUMNS), "--source", "south")
    assert "north/ID or south/ID" in app.refuses("query", "patient-timeline", "--param", "patient=007")
    assert ask("patient-timeline", "name", patient="south/007") == [("2型糖尿病",)]


def state(app, head, kind, tail, **properties):
    """Add a relationship, and any entity that is missing."""
    app.rows(
        """MERGE (a:Entity {name: $head}) MERGE (b:Entity {name: $tail})
        CREATE (a)-[r:$($kind) {sources: ['label'], provenance: ['label | row 2 | word']}]->(b)
        SET r.curated = true, r += $properties""",
        head=head,
        kind=kind,
        tail=tail,
        properties=properties,
    )


def test_a_denial_is_shown_as_one_and_is_never_a_fact(app, ask):
    facts = find_entity(app.database, "黄芪").facts
    state(app, "黄芪", "DENIED", "2型糖尿病", relation="TREATS")
    state(app, "利拉鲁肽", "DENIED", "2型糖尿病", relation="TREATS")
    state(app, "二甲双胍", "DENIED", "糖尿病肾病", relation="CAUSES")
    assert ask("about", "status relation", entity="黄芪") == [("known", "USES_HERB"), ("denied", "TREATS")]
    assert ask("provenance", "status relation", head="黄芪", tail="2型糖尿病") == [("denied", "TREATS")]
    assert len(ask("paths", "steps", **{"from": "黄芪", "to": "2型糖尿病"})[0][0]) == 5
    assert find_entity(app.database, "黄芪").facts == facts
    assert ask("drug-candidates", "drug", disease="2型糖尿病") == [("阿卡波糖",)]
    assert ("黄芪",) not in ask("herbs-and-drugs", "remedy", condition="2型糖尿病")
    assert ("糖尿病肾病",) not in ask("adverse-events", "event", drug="二甲双胍")


def test_what_is_contraindicated_is_listed_and_never_offered(app, ask):
    state(app, "2型糖尿病", "IS_A", "a broader disease")
    state(app, "利拉鲁肽", "IS_A", "a class")
    state(app, "a class", "CONTRAINDICATED_IN", "a broader disease", strength="with_care")
    state(app, "二甲双胍", "CONTRAINDICATED_IN", "2型糖尿病", strength="forbidden")
    state(app, "六味地黄丸", "CONTRAINDICATED_IN", "肾阴亏虚证", strength="advised_against")
    state(app, "黄芪", "CONTRAINDICATED_IN", "脾气虚证", strength="advised_against")
    assert ask("contraindications", "therapy condition strength", entity="2型糖尿病") == [
        ("二甲双胍", "2型糖尿病", "forbidden"),
        ("a class", "a broader disease", "with_care"),
    ]
    assert ask("contraindications", "therapy", entity="利拉鲁肽") == [("a class",)]
    assert ask("drug-candidates", "drug", disease="2型糖尿病") == [("阿卡波糖",)]
    assert ask("herbs-and-drugs", "remedy", condition="2型糖尿病") == []
    assert ask("syndromes", "formulas herbs", symptoms="乏力") == [([], []), ([], [])]
    assert ("CONTRAINDICATED_IN", "forbidden") in ask("about", "relation strength", entity="二甲双胍")
    assert ask("provenance", "strength", head="二甲双胍", tail="2型糖尿病") == [("forbidden",), (None,)]


def test_a_timeline_shows_what_qualifies_an_event(app, ask):
    app.rows("MATCH (:Patient {id: '007'})-[r:DIAGNOSED]->() SET r.certainty = 'doubted', r.outcomes = ['eye']")
    app.rows("MATCH (:Patient {id: '007'})-[r:TESTED]->() SET r.specimen = 'blood', r.number_unit = '%'")
    assert ask("patient-timeline", "number number_unit specimen certainty outcomes", patient="007")[:2] == [
        (7.5, "%", "blood", None, None),
        (None, None, None, "doubted", ["eye"]),
    ]


@pytest.mark.usefixtures("ask")
def test_each_file_runs_as_it_is_and_starts_from_an_index(app):
    state(app, "二甲双胍", "CONTRAINDICATED_IN", "Lactic Acidosis", strength="forbidden")
    for triple in [
        ("利拉鲁肽", "CONTRAINDICATED_IN", "2型糖尿病"),
        ("糖尿病肾病", "HAS_SYNDROME", "脾气虚证"),
        ("黄连", "TARGETS", "PRKAA1"),
        ("二甲双胍", "TARGETS", "PRKAA1"),
    ]:
        state(app, *triple)
    app.rows("MATCH (h {name: '黄连'}), (g {name: 'PRKAA1'}) SET h:Herb, h.search = '\\n黄连\\n', g:Gene")
    app.rows("MATCH (p:Patient {id: '008'}), (e {name: '腹胀'}) CREATE (p)-[:DIAGNOSED {order: 9}]->(e)")
    for name, query in cookbook().items():
        example = app.value("RETURN " + re.search(r"^// :param (.*)$", query.text, re.MULTILINE)[1])
        assert set(example) == {one.name for one in query.parameters} == set(re.findall(r"\$(\w+)", query.text))
        # Neo4j Browser sends the numbers of such a map as floats.
        values = {key: float(value) if type(value) is int else value for key, value in example.items()}
        values |= {"patient": "007", "to": "消渴"}
        for text in query.text, query.cypher(app.database):
            assert read_only(app.database, text, values).rows, name
            with app.database.session() as session:
                plan = session.run(f"EXPLAIN {text}", values).consume().plan
            starts = {step for step, _ in operators(plan) if step.endswith(("Scan", "Seek"))}
            assert starts and all("Index" in step or "RelationshipTypeScan" in step for step in starts), (name, starts)


@given(st.from_regex(r"0[0-9]+|[0-9]{20,30}|NaN|-?Infinity|[A-Z一-鿿][\w ]*", fullmatch=True))
def test_ids_and_names_stay_text(typed):
    assert json_or_text(typed) == typed
