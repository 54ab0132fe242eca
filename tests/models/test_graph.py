import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from models.graph import Answers, Graph, numbers_in, split

FACTS = st.lists(st.tuples(st.sampled_from("abcde糖"), st.sampled_from("rst"), st.sampled_from("abcde糖")), min_size=1)


def table(facts):
    return pd.DataFrame(facts, columns=["head", "relation", "tail"])


@given(FACTS)
def test_triples_are_the_distinct_facts_whatever_their_order(facts):
    graph = Graph.from_facts(table(facts))
    named = [(graph.entities[h], graph.relations[r], graph.entities[t]) for h, r, t in graph.triples]
    assert named == sorted(set(facts))
    assert np.array_equal(Graph.from_facts(table(facts[::-1])).triples, graph.triples)


def test_an_entity_has_several_types_or_none_and_may_be_isolated():
    graph = Graph.from_facts(
        table([("低血糖", "r", "x")]), {"低血糖": ["Disease", "AdverseEvent"], "lone": ["Disease"]}
    )
    assert graph.entities == ["低血糖", "lone", "x"]
    assert graph.type_names == ["AdverseEvent", "Disease"]
    assert graph.types.tolist() == [[True, True], [False, True], [False, False]]
    assert graph.degrees().tolist() == [1, 0, 1]
    assert graph.encode(table([("x", "unknown", "nobody")])).tolist() == [[2, -1, -1]]


@given(FACTS)
def test_answers_cover_both_directions_and_queries_with_none(facts):
    graph = Graph.from_facts(table(facts))
    count = len(graph.relations)
    subjects, relations = np.indices((len(graph.entities), 2 * count)).reshape(2, -1)
    rows, answers = Answers(graph, graph.triples).of(subjects, relations).nonzero()
    expected = {each for h, r, t in graph.triples for each in [(h, r, t), (t, r + count, h)]}
    assert set(zip(subjects[rows], relations[rows], answers, strict=True)) == expected


def test_overlap_counts_other_relations_and_not_the_same_one_reversed():
    graph = Graph.from_facts(table([("a", "r", "b"), ("b", "s", "a"), ("c", "r", "d"), ("d", "r", "c")]))
    assert graph.overlap() == 0.5


def test_split_is_seeded_and_loses_nothing():
    triples = np.arange(300).reshape(100, 3)
    parts = split(triples, seed=1)
    assert [len(part) for part in parts] == [60, 20, 20]
    assert sorted(np.concatenate(parts).tolist()) == triples.tolist()
    assert np.array_equal(parts[2], split(triples, seed=1)[2])
    assert not np.array_equal(parts[2], split(triples, seed=2)[2])


@given(st.lists(st.text("abc", max_size=2), unique=True), st.lists(st.text("abc", max_size=2)))
def test_names_are_numbered_alike_whichever_list_is_longer(vocabulary, names):
    expected = [vocabulary.index(name) if name in vocabulary else -1 for name in names]
    assert numbers_in(vocabulary, names).tolist() == expected
    assert numbers_in(pd.Index(vocabulary, dtype="str"), pd.Series(names, dtype="str")).tolist() == expected
