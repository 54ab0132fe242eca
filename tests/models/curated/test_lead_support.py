import numpy as np
import pandas as pd
import pytest

from models.curated.curated_model import CuratedModel
from models.curated.curated_relations import CURATED_RELATIONS
from models.curated.evidence_graph import EvidenceGraph
from models.curated.lead_support import LEAST_SCORE, LEAST_SCORE_BY_LIKENESS, is_common
from models.curated.pair_features import PairFeatures

MINED = {"curated": False, "sources": ["miner"]}
USE = ("Drug:known", "TREATS", "Disease:gout")
REPORT = ("Drug:new", "IMPROVES", "Disease:gout", MINED)
MECHANISM = [("Drug:new", "TARGETS", "Gene:K"), ("Gene:K", "REGULATES", "Disease:gout", MINED)]


def weigh(world, facts, subject, object_, relation="TREATS"):
    """The least score that makes the pair a lead, its weight, and its reasons."""
    model = CuratedModel(EvidenceGraph(world.knowledge(facts)), [])
    features = PairFeatures(model.graph, CURATED_RELATIONS[relation])
    pair = [model.graph.numbers(pd.Series([end])) for end in (subject, object_)]
    (least,), (weight,) = model.support.grounds(features, *pair)
    return least, weight, model.reason_finder.reasons(features, *pair)[0]


def test_the_plainest_report_of_help_is_quoted_first(world):
    vague = ("Drug:new", "DISRUPTS", "Disease:gout", MINED)
    reasons = weigh(world, [USE, vague, REPORT], "Drug:new", "Disease:gout")[2]
    assert [fact.relation for fact in reasons[0].facts] == ["IMPROVES", "DISRUPTS"]


def studied_drugs(gene):
    return [
        fact
        for number in range(20)
        for fact in [(f"Drug:d{number}", "TARGETS", gene), (f"Drug:d{number}", "REGULATES", "Gene:Other", MINED)]
    ]


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (MECHANISM, np.inf),
        ([REPORT], LEAST_SCORE),
        ([REPORT, *MECHANISM, *studied_drugs("Gene:L")], 0),
        ([REPORT, *MECHANISM, *studied_drugs("Gene:K")], LEAST_SCORE),
        ([("Drug:new", "BINDS", "Gene:K"), ("Drug:known", "TARGETS", "Gene:K")], LEAST_SCORE_BY_LIKENESS),
    ],
    ids=["mined mechanism", "report", "both", "a mechanism that most drugs have", "binding"],
)
def test_the_more_grounds_the_lower_a_treatments_score_may_be(world, facts, expected):
    # Other targets make the two drugs unlike each other.
    unlike = [("Drug:known", "TARGETS", f"Gene:U{number}") for number in range(9)]
    assert weigh(world, [USE, *unlike, *facts], "Drug:new", "Disease:gout")[0] == expected


@pytest.mark.parametrize("therapy", ["Formula:生脉散", "Herb:麦冬"])
def test_what_tcm_uses_for_one_complication_is_a_lead_for_another(world, therapy):
    facts = [
        ("Formula:生脉散", "HAS_INGREDIENT", "Herb:麦冬"),
        ("Syndrome:气阴两虚证", "USES_FORMULA", "Formula:生脉散"),
        ("Disease:消渴内障", "HAS_SYNDROME", "Syndrome:气阴两虚证"),
        ("Disease:消渴内障", "CORRESPONDS_TO", "Disease:糖尿病视网膜病变"),
        *(("Drug:insulin", "TREATS", f"Disease:糖尿病{name}") for name in ("", "足", "酮症酸中毒")),
        *(("Drug:known", "TREATS", f"Disease:糖尿病{name}") for name in ("足", "视网膜病变")),
    ]
    own, other, unrelated = (
        weigh(world, facts, therapy, f"Disease:{name}") for name in ("糖尿病视网膜病变", "糖尿病足", "糖尿病酮症酸中毒")
    )
    assert own[1] > other[1] > unrelated[1] == 0 and (own[0], other[0], unrelated[0]) == (0, 0, np.inf)
    assert (own[2][0].kind, other[2][0].kind) == ("traditional_use", "other_complications")
    assert own[2][0].facts == other[2][0].facts and own[2][0].facts[-1].relation == "CORRESPONDS_TO"


def test_a_compound_speaks_for_its_chief_herb_once_two_facts_report_it(world):
    facts = [USE, *((f"Herb:{herb}", "HAS_COMPOUND", "SmallMolecule:berberine") for herb in ("黄连", "大枣"))]
    facts += [("Herb:大枣", "HAS_COMPOUND", "SmallMolecule:pectin")]
    reports = [("SmallMolecule:berberine", verb, "Disease:gout", MINED) for verb in ("IMPROVES", "PREVENTS")]
    for herb, count, expected in ("黄连", 2, 0), ("黄连", 1, np.inf), ("大枣", 2, np.inf):
        assert weigh(world, facts + reports[:count], f"Herb:{herb}", "Disease:gout")[0] == expected


@pytest.mark.parametrize(("peers", "expected"), [(2, LEAST_SCORE), (8, LEAST_SCORE_BY_LIKENESS)])
def test_an_event_of_one_peer_among_many_needs_a_higher_score(world, peers, expected):
    facts = [("Drug:new", "TARGETS", "Gene:K"), ("Disease:gout", "ADVERSE_EVENT_OF", "Drug:d0")]
    for drug in (f"Drug:d{number}" for number in range(peers)):
        facts += [(drug, "TARGETS", "Gene:K"), ("Disease:nausea", "ADVERSE_EVENT_OF", drug)]
    assert weigh(world, facts, "Drug:new", "Disease:gout", "ADVERSE_EVENT_OF")[0] == expected


def test_an_event_that_many_drugs_have_is_no_lead_at_any_score():
    assert is_common(np.array([0.9, 0.9, 0.002]), np.array([0.1, 0.001, 0.001])).tolist() == [True, False, True]
