from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from models.ranking.features import JOINED, Features
from models.ranking.kernels import add_product, largest_columns, largest_of_product, parts, product_at, shared_columns
from models.ranking.links import Links, Universe
from models.ranking.rules import Rules
from models.ranking.similarity import Names, tokens

SEEDS = st.integers(0, 2**32)


def links_of(triples, entities, relations):
    universe = Universe([[]] * entities, np.zeros(entities, np.int64), 1, np.zeros(relations, bool))
    return Links(universe, np.array(triples))


def sparse(random, *shape):
    return (random.random(shape) * (random.random(shape) < 0.4)).astype(np.float32)


@given(SEEDS)
def test_kernels_agree_with_dense_products(seed):
    random = np.random.default_rng(seed)
    left, right = sparse(random, 4, 6), sparse(random, 6, 9)
    matrices, terms = (csr_array(left), csr_array(right)), left[:, :, None] * right
    rows, candidates = np.sort(random.integers(4, size=5)), random.integers(9, size=(5, 3))

    out, slots = np.empty((2, 5, 3), np.float32), np.zeros(9, np.int32)
    product_at(*map(parts, matrices), rows, candidates, slots, out)
    assert np.allclose(out, [each[rows[:, None], candidates] for each in (terms.sum(axis=1), terms.max(axis=1))])
    assert not slots.any()

    totals = np.ones((5, 9), np.float32)
    add_product(*map(parts, matrices), rows, np.full(5, 2, np.float32), totals)
    assert np.allclose(totals, 1 + 2 * (left @ right)[rows])

    others = left @ right * (1 - np.eye(4, 9, dtype=np.float32))
    expected = np.where(others >= np.sort(others)[:, [-3]], others, 0)
    assert np.allclose(largest_of_product(*matrices, np.arange(4), 3).toarray(), expected)
    columns, values = largest_columns(others, 3)
    assert np.array_equal(np.sort(values), np.sort(others)[:, -3:])
    assert np.array_equal(np.take_along_axis(others, columns, axis=1)[values > 0], values[values > 0])


@given(SEEDS)
def test_shared_columns_agree_with_dense_rows(seed):
    random = np.random.default_rng(seed)
    left, right = sparse(random, 4, 9), sparse(random, 5, 9)
    own, theirs = random.integers(4, size=6), random.integers(5, size=6)
    found = shared_columns(csr_array(left), own, csr_array(right), theirs)
    assert sorted(zip(*found, strict=True)) == sorted(zip(*(left[own] * right[theirs]).nonzero(), strict=True))


@given(SEEDS)
def test_two_step_rules_count_what_a_plain_search_counts(seed):
    random = np.random.default_rng(seed)
    triples = [(*sorted(random.choice(7, 2, replace=False)), random.integers(2)) for _ in range(12)]
    links = links_of([(head, relation, tail) for head, tail, relation in triples], 7, 2)
    rules, edges = Rules(links), set(zip(links.heads, links.relations, links.tails, strict=True))
    paths = [(a, c, (r + 1) * rules.base + s + 1) for a, r, b in edges for b2, s, c in edges if b == b2 and a != c]
    tries = Counter(shape for *_, shape in paths)
    hits = Counter((shape, relation) for a, c, shape in paths for relation in range(4) if (a, relation, c) in edges)
    for (shape, relation), count in hits.items():
        if count > 1:
            (rule,) = rules.numbers(np.array([shape]))
            assert (rules.hits[relation, rule], rules.tries[rule]) == (count, tries[shape])


def test_a_hubs_shortlist_keeps_room_for_new_pairs():
    links = links_of([(0, 0, other) for other in range(1, 300)] + [(0, 1, 1), (2, 1, 3), (0, 1, 4)], 600, 2)
    shortlist = Features(links, Names([[]] * 600)).shortlist(np.array([0]), np.array([1]), None)
    assert shortlist.open.all() and not {0, 1, 4} & set(shortlist.candidates[0])
    assert (shortlist.candidates < 300).sum() == JOINED
    assert np.isfinite(shortlist.features).all()


def test_names_match_across_case_width_and_script():
    assert tokens("ＩＬ-6") == tokens("il6")
    assert tokens("视网膜") < tokens("糖尿病视网膜病变")
    names = Names([["视网膜"], ["糖尿病视网膜病变"], ["nephropathy"], ["Diabetic Nephropathies"], []])
    assert [row.tolist() for row in names.nearest.nonzero()] == [[0, 1, 2, 3], [1, 0, 3, 2]]
