"""Blocks of terms merge apart as they do together, and a change merges only its own blocks again."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from domain.concepts import built_in_layer
from domain.statements import SYNONYMS
from etl.alignment import safe_merges
from etl.alignment.merge_tables import BLOCK_KEYS, PAIR_VERDICTS
from etl.alignment.safe_merges import find_merges
from pipeline.derive.column_operations import components
from pipeline.derive.term_blocks import TermBlocks, judged_blocks

LAYER = built_in_layer()
# Each line holds names that bear on one another by one rule.
NAMES = """
    Disease:Grey Fever | Disease:grey fevers | Thing:Grey fever | Drug:Grey Fever
    Disease:2型糖尿病 | Disease:Type II Diabetes Mellitus | Disease:T2DM | Thing:T2DM
    Disease:糖尿病 | Disease:消渴
    Disease:心力衰竭 | Disease:重度心衰 | Disease:severe heart failure
    Disease:怪异病症(Odd Disease，ODX) | Disease:ODX | Disease:Odd Disease
    Drug:Oral Dexamin (ODX) | Thing:ODX | Gene:ODX
    Disease:CAD | Gene:CAD | Thing:CAD | Disease:冠心病
    Disease:胰岛自身抗体(ICA) | Disease:胰岛自身抗体(IAA) | Disease:胰岛自身抗体
    Disease:ashen ague | Disease:blue palsy | Disease:far trouble | Disease:kiln burn | Disease:oven burn
"""
PLAIN = [name.strip().split(":") for line in NAMES.strip().splitlines() for name in line.split("|")]
ROWS = [(f"{LAYER.family(kind)}:{name}", name, kind, False, "") for kind, name in PLAIN] + [
    ("id:DOID:1", "pale palsy", "Disease", False, "DOID:1"),
    ("id:DOID:1", "ashen ague", "Disease", True, "DOID:1"),
    ("id:DOID:2", "green wasting", "Disease", False, "DOID:2"),
    ("sdkg:disease-1", "verdant decline", "Disease", False, "DOID:2"),
]
CLAIMS = [("blue palsy", "far trouble"), ("id:DOID:2", "kiln burn"), ("oven burn", "unloaded"), ("unloaded", "ODX")]
TERMS = sorted({row[0] for row in ROWS})


def assert_each_block_merges_alone(rows, claims, judged):
    terms = pd.DataFrame(rows, columns=["term", "name", "type", "synonym", "xref"])
    identifiers, terms = terms.loc[terms["xref"] != "", ["term", "xref"]], terms.drop(columns="xref")
    synonyms = SYNONYMS.from_rows((a, b, "same", "ours.tsv") for a, b in claims)
    verdicts = PAIR_VERDICTS.from_rows((*pair, accepted, "wen", "today") for pair, accepted in judged)
    with_families = terms.assign(family=terms["type"].map(LAYER.family))
    blocks, _ = TermBlocks(with_families, identifiers, "").find(synonyms, BLOCK_KEYS.empty(), "")

    def found(among):
        merges = find_merges(terms[terms["term"].isin(among)], LAYER, verdicts, synonyms, identifiers)
        return {(name, *row) for name, table in vars(merges).items() for row in table.to_numpy().tolist()}

    apart = [found(block) for _, block in blocks["term"].groupby(judged_blocks(blocks, verdicts))]
    assert set().union(*apart) == found(terms["term"])
    return apart


def test_names_that_bear_on_one_another_are_in_one_block():
    apart = assert_each_block_merges_alone(ROWS, CLAIMS, [])
    assert len(apart) >= 7
    assert {row[0] for rows in apart for row in rows} >= {"links", "correspondences", "narrower"}


@settings(max_examples=8)
@given(
    st.sets(st.sampled_from(TERMS), max_size=12),
    st.lists(st.tuples(st.permutations(TERMS).map(lambda terms: terms[:2]), st.booleans()), max_size=5),
)
def test_so_they_are_whatever_is_left_out_and_judged(left_out, judged):
    assert_each_block_merges_alone([row for row in ROWS if row[0] not in left_out], CLAIMS, judged)


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_each_node_gets_the_first_of_its_component(edges):
    starts, ends = np.array(edges, np.intp).reshape(-1, 2).T
    _, labels = connected_components(coo_array((np.ones(len(edges)), (starts, ends)), (30, 30)), directed=False)
    assert components(30, starts, ends).tolist() == [labels.tolist().index(label) for label in labels]


def test_a_merge_and_a_load_compare_only_the_names_that_they_reach(app, monkeypatch):
    rows = [(drug, "Drug", "treats", "Grey Fever", "Disease") for drug in ("Zorbin", "zorbin", "Quillon", "Metformin")]
    app("load", "triples", app.file("a.tsv", rows))
    app("align")
    compared = []

    def find_and_note(terms, *others):
        compared.append(set(terms["name"]))
        return find_merges(terms, *others)

    monkeypatch.setattr(safe_merges, "find_merges", find_and_note)
    app("merge", "Quillon", "zorbin")
    app("load", "triples", app.file("b.tsv", [("二甲双胍", "Drug", "treats", "Grey Fever", "Disease")]))
    app("align")
    assert compared == [{"Quillon", "Zorbin", "zorbin"}, {"Metformin", "二甲双胍"}]
    assert app.value("MATCH (e:Drug) WITH e ORDER BY e.id RETURN collect(size(e.terms))") == [2, 3]
