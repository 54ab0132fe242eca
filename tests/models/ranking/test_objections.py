from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from models.completion import complete
from models.predictor import Predictor
from models.ranking.links import Links
from models.ranking.objections import unasked
from models.ranking.vocabulary import Vocabulary

KNOWN = [
    ("Drug:a", "TREATS", "Disease:a"),
    ("Drug:b", "CAUSES", "Disease:b"),
    ("Disease:c", "CALMS", "Drug:c"),
    ("Drug:d", "TARGETS", "Gene:d"),
    ("Gene:d", "INTERACTS_WITH", "Gene:e"),
    ("Drug:d", "IMPROVES", "Disease:d"),
]
NAMES = {
    "Drug:d": ["胰岛素", "INS"],
    "Disease:a": ["胰岛素抵抗"],
    "Disease:b": ["Severe hyperinsulinemia"],
    "Disease:c": ["抵抗"],
    "Disease:d": ["Hyperinsulinemia"],
}


def marked(knowledge, mislinked=(), **relations):
    entities = knowledge.entities.assign(mislinked=knowledge.entities["id"].isin(mislinked))
    table = knowledge.relations.set_index("relation")
    for column, values in relations.items():
        table.update(pd.DataFrame({column: values}))
    return replace(knowledge, entities=entities, relations=table.reset_index())


@pytest.mark.parametrize(
    ("triple", "objection"),
    [
        (("Drug:d", "TREATS", "Disease:d"), None),
        (("Drug:a", "IMPROVES", "Disease:a"), "as much"),
        (("Drug:d", "IMPROVES", "Gene:d"), None),
        (("Drug:a", "CAUSES", "Disease:a"), "opposite"),
        (("Drug:b", "TREATS", "Disease:b"), "opposite"),
        (("Drug:c", "TREATS", "Disease:c"), "opposite"),
        (("Disease:a", "CALMS", "Drug:a"), "opposite"),
        (("Disease:a", "CAUSES", "Drug:a"), None),
        (("Disease:a", "INTERACTS_WITH", "Drug:a"), "as much"),
        (("Disease:a", "INTERACTS_WITH", "Drug:b"), None),
        (("Drug:a", "TARGETS", "Gene:d"), "on request"),
        (("Gene:e", "CAUSES", "Disease:c"), "misread"),
        (("Drug:d", "TREATS", "Disease:a"), "one name"),
        (("Drug:d", "TREATS", "Disease:b"), None),
        (("Drug:a", "TREATS", "Disease:c"), "narrower"),
        (("Drug:d", "IMPROVES", "Disease:b"), None),
    ],
)
def test_objections_hold_from_either_end(knowledge_of, triple, objection):
    effects = {"TREATS": "lowers", "IMPROVES": "lowers", "CAUSES": "raises", "CALMS": "is raised"}
    predicted = {"INTERACTS_WITH": "loose", "IMPROVES": "loose", "TARGETS": "asked"}
    knowledge = marked(knowledge_of(KNOWN), ["Gene:e"], effect=effects, predicted=predicted)
    knowledge.entities["names"] = [NAMES.get(each, [each]) for each in knowledge.entities["id"]]
    vocabulary = Vocabulary(knowledge)
    head, tail = vocabulary.entities["id"].searchsorted([triple[0], triple[2]])
    ways = vocabulary.universe.both_ways(np.array([[head, vocabulary.relations.index.get_loc(triple[1]), tail]]))
    found = unasked(vocabulary, Links(vocabulary.universe, vocabulary.triples), ways, 5)
    raised = [(objection in words, holds.all()) for words, holds in found.items() if holds.any()]
    assert raised == ([(True, True)] if objection else [])


def test_what_is_withheld_is_still_answered_on_request(knowledge_of, facts, quick, tmp_path, caplog):
    knowledge = marked(knowledge_of(facts), ["Gene:3"], predicted={"IMPROVES": "asked"})
    complete(knowledge, quick, tmp_path, None)
    published, predictor = pd.read_parquet(tmp_path / "predictions.parquet"), Predictor(tmp_path, knowledge)
    for table in published, predictor.predict("Drug:0", None, 50):
        assert "IMPROVES" not in set(table["relation"]) and "Gene:3" not in {*table["head"], *table["tail"]}
        assert not any("Gene 3 " in f"{reason} " for reasons in table["evidence"] for reason in reasons)
    (best,) = predictor.predict("Drug:0", "IMPROVES", 1).itertuples()
    explained = predictor.explain(best.head, best.relation, best.tail)
    assert explained["score"] > 0 and "on request" in explained["withheld_because"][0]
    assert len(predictor.predict("Gene:3", None, 5)) == 5 and "misread" in caplog.text
