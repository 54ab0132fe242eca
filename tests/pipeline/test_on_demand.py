"""Ontologies whose terms join the graph only when needed, and the hierarchy that they bring."""

from graphlib import TopologicalSorter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.derive.hierarchy import closes_cycle
from pipeline.snapshot import Snapshot
from pipeline.truth.typed_store import Truth

ONTOLOGY = [
    ("DOID:4", "disease", ""),
    ("DOID:10", "organ trouble", "is_a: DOID:4"),
    ("DOID:11", "grey fever", 'is_a: DOID:10\nalt_id: DOID:91\nsynonym: "ashen ague" EXACT []'),
    ("DOID:12", "blue fever", 'is_a: DOID:10\nsynonym: "Pale Palsy" EXACT []'),
    ("DOID:13", "green wasting", "is_a: DOID:4\nxref: ICD10CM:A99.1"),
    ("DOID:14", "pale palsy", "is_a: DOID:4"),
]
FACTS = [("zorbin", "Drug", "TREATS", "Grey Fever", "Disease"), ("zorbin", "Drug", "TREATS", "Pale Palsy", "Disease")]
NAMES = "MATCH (e:Entity) WITH e ORDER BY e.name RETURN collect(e.name)"


@pytest.fixture
def loads(app):
    stanzas = (f"[Term]\nid: {curie}\nname: {name}\n{more}\n" for curie, name, more in ONTOLOGY)
    (app.folder / "reference/doid").mkdir(parents=True)
    (app.folder / "reference/doid/doid.obo").write_text("format-version: 1.2\n\n" + "\n".join(stanzas))
    events = [("1", "2020-01-01", "diagnosis", "Green wasting of the left leg", "ICD10CM", "A99.12")]
    return {
        "reference": ("load", "reference", "reference"),
        "facts": ("load", "triples", app.file("facts.tsv", FACTS)),
        "patients": (
            "load",
            "emr",
            app.file("e.tsv", events, ("patient_id", "date", "kind", "name", "system", "code")),
        ),
    }


def test_a_term_joins_when_needed_and_changes_no_name_or_id(app, loads):
    app(*loads["facts"])
    assert app(*loads["reference"])["on_demand_in_use"] == 3
    assert app("align")["on_demand"] == 5
    assert app.value(NAMES) == ["Grey Fever", "Pale Palsy", "organ trouble", "zorbin"]
    for name in ("doid:11", "DOID:91", "Ashen Ague"):
        found = app("why", name)
        assert (found["id"], found["xrefs"]) == ("condition:Grey Fever", ["DOID:11", "DOID:91"])
    assert app.rows("MATCH (a)-[r:IS_A]->(b) RETURN a.name, b.name, r.curated") == [
        {"a.name": "Grey Fever", "b.name": "organ trouble", "r.curated": True}
    ]

    app("review", "accept", "zorbin", "TREATS", "organ trouble")
    app("unload", "facts")
    assert app.value(NAMES) == ["organ trouble", "zorbin"]


def test_a_term_that_is_split_off_is_offered_under_its_new_id(app, loads):
    app(*loads["facts"])
    for source in "first", "second":
        app(*loads["reference"], "--source", source)
    app("unmerge", "organ trouble", "--source", "second")
    offered = set(Truth(app.database).alignment.offered.read()["term"])
    assert offered >= {"id:DOID:10", "id:DOID:10@second"}


def test_what_only_patients_need_stays_out_of_the_knowledge(app, loads):
    for words in loads.values():
        app(*words)
    app("align")
    assert app.value("MATCH (:Patient)-[:DIAGNOSED]->()-[:IS_A]->(e) RETURN e.name") == "green wasting"
    app("snapshot", "--out", "shared")
    knowledge = Snapshot.open(app.folder / "shared").knowledge()
    own = dict(zip(knowledge.entities["name"], knowledge.entities["own"], strict=True))
    assert own == {"Grey Fever": True, "Pale Palsy": True, "organ trouble": False, "zorbin": True}
    assert knowledge.facts["curated"].all()


@pytest.mark.slow
def test_the_order_of_loads_and_alignments_does_not_matter(app, loads):
    pictures = []
    for order in permutations(loads.values()):
        app.wipe()
        for words in order:
            app(*words)
            app("align")
        pictures.append(app.picture())
    assert all(picture == pictures[0] for picture in pictures)


def test_a_merge_leaves_no_loop_and_the_curated_side_of_a_cycle_stays(app):
    curated = [("甲病", "Disease", "IS_A", "乙病", "Disease"), ("糖尿病", "Disease", "IS_A", "diabetes", "Disease")]
    app("load", "triples", app.file("a.tsv", [("乙病", "Disease", "IS_A", "甲病", "Disease")]), "--mined")
    app("load", "triples", app.file("b.tsv", curated))
    app("align")
    assert app.value("MATCH (a)-[:IS_A]->(b) RETURN collect([a.name, b.name])") == [["甲病", "乙病"]]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(1, 3)), min_size=1))
def test_what_is_left_has_no_cycle_and_no_edge_was_left_out_needlessly(edges):
    narrower, broader, trust = np.array(edges).T
    left_out = closes_cycle(narrower, broader, trust)
    parents = {node: set(broader[~left_out & (narrower == node)]) for node in range(6)}
    above = {}
    for node in TopologicalSorter(parents).static_order():
        above[node] = {node}.union(*(above[parent] for parent in parents[node]))
    assert all(child in above[parent] for child, parent in zip(narrower[left_out], broader[left_out], strict=True))
