import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from domain.reasons import Exclusion
from models.curated.curated_model import CuratedModel
from models.curated.curated_relations import CURATED_RELATIONS
from models.curated.evidence_graph import EvidenceGraph
from models.curated.pair_kernels import heaviest_paths, row_products

BASE = [("Drug:glitazone", "TREATS", "Disease:acne"), ("Disease:heart failure", "CAUSES", "Disease:oedema")]
IN_CLASS = ("Drug:glitazone", "IS_A", "DrugClass:sensitisers")
WITH_CARE = {"strength": "with_care"}


def model_and_pair(world, facts, therapy="Drug:glitazone", condition="Disease:heart failure"):
    graph = EvidenceGraph(world.knowledge([*BASE, *facts]))
    return CuratedModel(graph, []), (graph.numbers(pd.Series([therapy])), graph.numbers(pd.Series([condition])))


def exclusions(world, facts, *ends):
    model, pair = model_and_pair(world, facts, *ends)
    task = CURATED_RELATIONS["TREATS"]
    found = model.rules.never(task, *pair) | model.rules.unless_requested(task, *pair)
    return {name for name, applies in found.items() if applies[0]}


@pytest.mark.parametrize(
    "facts",
    [
        [("Disease:heart failure", "ADVERSE_EVENT_OF", "Drug:glitazone")],
        [("Drug:glitazone", "CAUSES", "Disease:heart failure")],
        [IN_CLASS, ("DrugClass:sensitisers", "CONTRAINDICATED_IN", "Disease:heart failure")],
        [
            IN_CLASS,
            ("DrugClass:sensitisers", "IS_A", "DrugClass:orals"),
            ("DrugClass:orals", "IS_A", "DrugClass:hypoglycaemics"),
            ("DrugClass:hypoglycaemics", "CONTRAINDICATED_IN", "Disease:heart failure"),
        ],
        [("Drug:member", "IS_A", "Drug:glitazone"), ("Drug:member", "CONTRAINDICATED_IN", "Disease:heart failure")],
        [("Drug:glitazone", "CONTRAINDICATED_IN", "Disease:severe heart failure")],
        [("Disease:heart failure", "IS_A", "Disease:cardiopathy"), ("Drug:glitazone", "CAUSES", "Disease:cardiopathy")],
    ],
    ids=["adverse event", "cause", "class", "far class", "member", "narrower by name", "broader"],
)
def test_known_harm_rules_out_help_by_either_model(world, facts):
    assert exclusions(world, facts) == {Exclusion.KNOWN_HARM}
    model, _ = model_and_pair(world, facts)
    triple = pd.DataFrame({"head": ["Drug:glitazone"], "relation": "IMPROVES", "tail": "Disease:heart failure"})
    assert model.overrules(triple)[Exclusion.KNOWN_HARM].all()


@pytest.mark.parametrize(
    "facts",
    [
        [IN_CLASS, ("DrugClass:sensitisers", "CONTRAINDICATED_IN", "Disease:heart failure", WITH_CARE)],
        [("Drug:glitazone", "CAUSES", "Disease:heart failure", {"curated": False, "sources": ["miner"]})],
    ],
    ids=["use with care", "mined"],
)
def test_a_lesser_caution_goes_with_the_lead(world, facts):
    assert not exclusions(world, facts)
    model, pair = model_and_pair(world, facts)
    ((caution,),) = model.reason_finder.cautions(*pair)
    assert (caution.head, caution.relation, caution.tail) == facts[-1][:3]
    if caution.relation == "CONTRAINDICATED_IN":
        assert " needs care in " in model.graph.wording("en").fact(caution)
        assert "—慎用于→" in model.graph.wording("zh").fact(caution)


@pytest.mark.parametrize(
    ("harmful", "action", "more", "is_withheld"),
    [
        ("ab", "blocker", [], True),
        ("a", "blocker", [], False),
        ("ab", "opener", [], False),
        ("ab", "blocker", [("Drug:a", "TREATS", "Disease:heart failure")], False),
    ],
    ids=["two peers", "one peer", "opposite action", "a peer treats it"],
)
def test_what_several_peers_cause_is_no_lead(world, harmful, action, more, is_withheld):
    facts = [("Drug:glitazone", "TARGETS", "Gene:K", {"action": "blocker"}), *more]
    for peer in harmful:
        facts += [(f"Drug:{peer}", "TARGETS", "Gene:K", {"action": action})]
        facts += [("Disease:heart failure", "ADVERSE_EVENT_OF", f"Drug:{peer}")]
    assert (Exclusion.CLASS_EFFECT in exclusions(world, facts)) == is_withheld


@pytest.mark.parametrize(
    ("listed", "asked", "is_same"),
    [
        ("Blood phosphate increased", "Increased serum phosphorus", True),
        ("Blood phosphate increased", "Blood phosphate decreased", False),
        ("Severe hyperkalaemia", "Severe hyperkeratosis", False),
    ],
)
def test_an_event_in_other_words_is_no_news(world, listed, asked, is_same):
    events = [f"AdverseEvent:{name}" for name in (listed, asked)]
    facts = [(events[0], "ADVERSE_EVENT_OF", "Drug:glitazone"), (events[1], "ADVERSE_EVENT_OF", "Drug:other")]
    model, pair = model_and_pair(world, facts, "Drug:glitazone", events[1])
    assert model.rules.is_implied(CURATED_RELATIONS["ADVERSE_EVENT_OF"], *pair)[0] == is_same


@pytest.mark.parametrize(("drugs_with_spasm", "is_same"), [(20, True), (90, False)])
def test_a_rare_event_that_has_all_of_anothers_drugs_stands_for_it(world, drugs_with_spasm, is_same):
    counts = {"cramp": 10, "spasm": drugs_with_spasm, "nausea": 100}
    facts = [
        (f"AdverseEvent:{event}", "ADVERSE_EVENT_OF", f"Drug:d{n}") for event in counts for n in range(counts[event])
    ]
    model, pair = model_and_pair(world, facts, "AdverseEvent:cramp", "AdverseEvent:spasm")
    assert bool(model.rules.same_events[pair][0]) == is_same


def test_a_formula_has_the_harms_of_its_herbs(world):
    facts = [("Formula:汤", "HAS_INGREDIENT", "Herb:甘草"), ("Disease:oedema", "ADVERSE_EVENT_OF", "Herb:甘草")]
    assert exclusions(world, facts, "Formula:汤", "Disease:oedema") == {Exclusion.KNOWN_HARM}


def test_a_reagent_is_no_candidate_but_a_herbs_compound_is(world):
    facts = [("SmallMolecule:x", "BINDS", "Gene:G")]
    assert exclusions(world, facts, "SmallMolecule:x") == {Exclusion.NOT_A_MEDICINE}
    assert not exclusions(world, [*facts, ("Herb:黄连", "HAS_COMPOUND", "SmallMolecule:x")], "SmallMolecule:x")


def test_an_opener_is_no_lead_where_blockers_treat(world):
    facts = [
        ("Drug:other", "TREATS", "Disease:heart failure"),
        ("Drug:other", "TARGETS", "Gene:K", {"action": "blocker"}),
    ]
    for action, expected in ("opener", {Exclusion.OPPOSITE_ACTION}), ("inhibitor", set()):
        assert exclusions(world, [*facts, ("Drug:glitazone", "TARGETS", "Gene:K", {"action": action})]) == expected


@pytest.mark.parametrize(
    ("stated", "asked", "is_implied"),
    [
        ("2型糖尿病", "糖尿病", True),
        ("2型糖尿病", "1型糖尿病", True),
        ("糖尿病", "糖尿病肾病", False),
        ("肝炎", "非肝炎", False),
    ],
)
def test_what_is_stated_of_a_related_condition_is_no_news(world, stated, asked, is_implied):
    facts = [("Drug:glitazone", "TREATS", f"Disease:{stated}"), ("Drug:other", "TREATS", f"Disease:{asked}")]
    assert (Exclusion.STATED_OF_RELATED in exclusions(world, facts, "Drug:glitazone", f"Disease:{asked}")) == is_implied


@pytest.mark.parametrize(("event", "is_vague"), [("Disease:Eye disorder", True), ("Disease:Cataract", False)])
def test_a_heading_is_no_adverse_event(world, event, is_vague):
    model, pair = model_and_pair(world, [(event, "ADVERSE_EVENT_OF", "Drug:other")], "Drug:glitazone", event)
    found = model.rules.unless_requested(CURATED_RELATIONS["ADVERSE_EVENT_OF"], *pair)
    assert found[Exclusion.VAGUE_EVENT][0] == is_vague


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_the_kernels_agree_with_dense_products(seed):
    random = np.random.default_rng(seed)
    a, b, c, d = (random.random((4, 6, 6)) * (random.random((4, 6, 6)) < 0.4)).astype(np.float32)
    rows, columns = random.integers(6, size=(2, 15))
    sums, largest = row_products(csr_array(a), rows, csr_array(b), columns, np.argsort(rows))
    assert np.allclose(sums, (a @ b.T)[rows, columns]) and np.allclose(largest, (a[rows] * b[columns]).max(axis=1))
    paths, weights = heaviest_paths([csr_array(one) for one in (a, b, c, d)], rows, columns)
    assert np.allclose(weights, np.einsum("pi,ij,pk,kj->pijk", a[rows], b, c[columns], d).max(axis=(1, 2, 3)))
    start, i, j, k, end = paths[weights > 0].T
    assert np.allclose(weights[weights > 0], a[start, i] * b[i, j] * c[end, k] * d[k, j])
