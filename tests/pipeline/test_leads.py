import pandas as pd

from domain.predictions import LinkMetrics
from domain.text import has_chinese
from pipeline.steps.quality_gate import loss_of_links

BEST = """MATCH (a:Entity)-[p:PREDICTED {relation: 'TREATS'}]->(b)
RETURN a.id AS head, a.name AS drug, b.id AS tail, p.score AS score, p.basis AS basis ORDER BY p.score DESC LIMIT 1"""


def test_the_best_treatment_is_a_lead_with_its_sources_until_it_is_rejected(example, tmp_path):
    (best,) = example.rows(BEST)
    assert example.value("MATCH (:Entity)-[p:PREDICTED]->() RETURN collect(DISTINCT p.basis)").count("curated") == 1
    found = example("leads", best["tail"])
    lead = found["treatments"][0]
    assert (lead["head"], lead["basis"], round(lead["score"], 5)) == (best["drug"], "curated", round(best["score"], 5))
    assert lead["steps"] and all(step["provenance"] for step in lead["steps"])
    assert best["drug"] not in [name for one in found["stated"] if one["relation"] == "TREATS" for name in one["names"]]

    table = tmp_path / "pairs.csv"
    table.write_text(
        f"Head;Relation;Tail\nnobody;TREATS;{best['tail']}\n{best['head']};treats;{best['tail']}\n", "utf-16"
    )
    assert [row["score"] for row in example("score", str(table))] == [None, lead["score"]]

    example("review", "reject", best["head"], "TREATS", best["tail"])
    assert best["drug"] not in [lead["head"] for lead in example("leads", best["tail"])["treatments"]]

    example("review", "accept", best["head"], "TREATS", best["tail"])
    assert [(row["score"], row["known"]) for row in example("score", str(table))] == [(None, False), (1, True)]
    stated = example("leads", best["tail"])["stated"][0]
    assert (stated["relation"], stated["curated"]) == ("TREATS", True) and best["drug"] in stated["names"]

    example("review", "correct", best["head"], "TREATS", best["tail"], "--relation", "CONTRAINDICATED_IN")
    stated = example("leads", best["tail"])["stated"]
    assert [one["relation"] for one in stated if best["drug"] in one["names"]] == ["CONTRAINDICATED_IN"]


def test_leads_have_the_names_of_the_language_asked_for_and_only_therapies_treat(example):
    mined = [
        ("GCK", "Gene", "TREATS", "2型糖尿病", "Disease"),
        ("newgliptin", "Drug", "TREATS", "2型糖尿病", "Disease"),
    ]
    example("load", "triples", example.file("mined.tsv", mined), "--mined")
    english, chinese = (example("leads", "2型糖尿病", "--language", language) for language in ("en", "zh"))
    assert chinese["entity"] == "2型糖尿病" and not has_chinese(english["entity"])
    for found, metformin in (english, "metformin"), (chinese, "二甲双胍"):
        assert {lead["tail"] for lead in found["treatments"]} == {found["entity"]}
        assert metformin in map(str.lower, found["stated"][0]["names"])
    assert "2型糖尿病" not in str([lead["evidence"] for lead in english["treatments"]])
    assert {"GCK", "newgliptin"} & {name for one in english["stated"] for name in one["names"]} == {"newgliptin"}


def test_a_gain_of_the_ranker_hides_no_loss_on_a_curated_relation():
    ranks = {"mrr": 0.5, "mrr_error": 0.01, "hits_at_1": None, "hits_at_3": None, "hits_at_10": None, "count": 1000}
    calibration = {"ece": None, "bins": []}
    treats = {"relation": "TREATS", "facts": 400, "held_out": 40, "mrr": 0.3, "mrr_error": 0.02, "degree_mrr": 0.2}
    metrics = LinkMetrics.model_validate(
        ranks
        | {"model": "ranker", "warm": False, "held_out": 1000, "new_pairs": ranks, "by_relation": []}
        | {"frequency": ranks | {"new_pairs": ranks}, "calibration": calibration}
        | {"curated": [treats | {"calibration": calibration}]}
    )

    def loss(new_rank):
        rows = [("TREATS", False, 0.2, 0.5)] * 1000 + [("TREATS", True, 0.6, new_rank)] * 40
        shared = pd.DataFrame(rows, columns=["relation", "curated", "reciprocal_rank_live", "reciprocal_rank_new"])
        return loss_of_links(shared, "before", metrics, max_drop=0.1)

    assert "curated TREATS" in loss(0.3) and loss(0.59) is None
