import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from models.ranking.held_out import TEST, TRAINING, VALIDATION, split_facts
from models.ranking.vocabulary import Vocabulary

DRUGS = st.sampled_from([f"Drug:{number}" for number in range(60)])
NIGHTS = st.tuples(st.dictionaries(DRUGS, DRUGS.map("{}+".format), max_size=30), st.sets(DRUGS, max_size=30))


def parts_by_fact(knowledge, ledger=None):
    vocabulary = Vocabulary(knowledge)
    split = split_facts(vocabulary, 0, ledger)
    return dict(zip(map(tuple, vocabulary.decode(vocabulary.triples).values), split.parts, strict=True)), split


def test_each_held_out_part_is_a_twentieth(knowledge_of, facts):
    parts, _ = parts_by_fact(knowledge_of(facts))
    assert np.bincount(list(parts.values()))[[VALIDATION, TEST]].tolist() == [round(len(facts) / 20)] * 2


def test_the_seed_decides_the_split(knowledge_of, facts):
    first, other = (split_facts(Vocabulary(knowledge_of(facts)), seed, None).parts for seed in (0, 1))
    assert ((first == TEST) & (other == TEST)).sum() < (first == TEST).sum() / 2


def test_a_symmetric_fact_stated_both_ways_is_one_fact(knowledge_of, facts):
    mirrors = [fact[::-1] for fact in facts if fact[1] == "INTERACTS_WITH"]
    assert parts_by_fact(knowledge_of(facts + mirrors))[0] == parts_by_fact(knowledge_of(facts))[0]


def test_parts_and_vectors_follow_a_change_of_ids(knowledge_of, facts):
    before, first = parts_by_fact(knowledge_of(facts))
    renamed = {f"Drug:{number}": f"Drug:new{59 - number}" for number in range(60)}
    after, second = parts_by_fact(knowledge_of(facts, renamed), first.ledger)
    assert after == {(renamed.get(head, head), *rest): part for (head, *rest), part in before.items()}
    assert second.changed == 0
    terms = [split.ledger.groups.set_index("group")["term"] for split in (first, second)]
    assert terms[0][second.earlier_groups].tolist() == terms[1].tolist()


def test_unloaded_facts_come_back_to_their_parts(knowledge_of, facts):
    before, first = parts_by_fact(knowledge_of(facts))
    _, second = parts_by_fact(knowledge_of(facts[:200]), first.ledger)
    after, third = parts_by_fact(knowledge_of(facts), second.ledger)
    assert after == before
    assert third.changed == (len(facts) - 200) / len(facts)


@settings(max_examples=10)
@given(nights=st.lists(NIGHTS, min_size=2, max_size=4))
def test_what_was_once_trained_on_is_never_held_out(knowledge_of, facts, nights):
    trained, ledger = set(), None
    for merged, unloaded in nights:
        stated = [fact for fact in facts if fact[0] not in unloaded]
        parts, split = parts_by_fact(knowledge_of(stated, merged), ledger)
        ledger = split.ledger
        for fact in (fact for fact in stated if fact[0].startswith("Drug")):
            if parts[merged.get(fact[0], fact[0]), *fact[1:]] == TRAINING:
                trained.add(fact)
            else:
                assert fact not in trained
