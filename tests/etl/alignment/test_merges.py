from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etl.alignment.glossary import entry_for, read_glossary

DIABETES = ["2型糖尿病", "Ⅱ型糖尿病", "T2DM", "Diabetes Mellitus, Type 2", "2型糖尿病(type 2 diabetes mellitus，T2DM)"]


def test_languages_abbreviations_and_definitions_join_and_say_why(aligned):
    result = aligned([*DIABETES, "1型糖尿病", "糖尿病"])
    assert result.merged(*DIABETES)
    assert result.apart("2型糖尿病", "1型糖尿病", "糖尿病")
    reasons = result.merges.links["reason"]
    assert reasons.str.endswith(".").all()
    assert reasons.str.contains("glossary").any()
    assert reasons.str.contains("normal form").any()


def test_normal_forms_keep_the_glossary_concepts_apart():
    entries = read_glossary()
    assert len(entries) >= 600
    assert [entry.key for entry in entries if entry_for(entry.names[0], entry.family) != entry] == []


def test_no_terms_give_no_links(aligned):
    result = aligned([])
    assert list(result.merges.links) == ["a", "b", "reason"]
    assert result.merges.links.empty
    assert result.queue().empty


def test_a_tcm_disease_corresponds_and_does_not_merge(aligned):
    result = aligned(["消渴", "糖尿病", "diabetes mellitus"])
    assert result.apart("消渴", "糖尿病")
    ((a, b),) = result.merges.correspondences.values
    assert result.merged(a, "消渴")
    assert result.merged(b, "糖尿病")


def test_only_compatible_types_merge(aligned):
    terms = [("Leptin", "Drug"), ("leptin", "SmallMolecule"), ("LEPTIN", "Protein"), "Gout", ("gout", "Phenotype")]
    result = aligned(terms)
    assert result.merged("Leptin", "leptin")
    assert result.merged("Gout", "gout")
    assert result.apart("Leptin", "LEPTIN")


def test_an_untyped_name_joins_only_where_one_family_claims_it(aligned):
    typed = [("metformin", "Drug"), ("Fooptin", "Drug"), ("FOOPTIN", "Protein")]
    result = aligned([*typed, "二甲双胍", "fooptin"], "Thing")
    assert result.merged("二甲双胍", "metformin")
    assert result.apart("fooptin", "Fooptin", "FOOPTIN")
    assert "no type" in result.queued("fooptin", "FOOPTIN")


def test_bare_codes_never_merge_or_queue(aligned):
    codes = [("disease-0001", "sdkg"), ("disease-001", "sdkg"), ("250", "icd9cm"), ("250", "local")]
    result = aligned([(code, "Disease", f"{system}:{code}") for code, system in codes])
    assert result.merges.links.empty
    assert result.queue().empty


def test_a_code_joins_by_any_name_but_bridges_nothing(aligned):
    code = [("24 HR Metformin 500 MG", "Drug", "rxnorm:1"), ("metformin", "Drug", "rxnorm:1")]
    mixture = [("metformin", "Drug", "rxnorm:2"), ("glipizide", "Drug", "rxnorm:2")]
    result = aligned(["二甲双胍", "格列吡嗪", *code, *mixture], "Drug")
    assert result.merged("rxnorm:1", "二甲双胍")
    assert result.apart("rxnorm:2", "二甲双胍", "格列吡嗪")


@pytest.mark.parametrize(
    "names",
    [
        ("云杉热(spruce fever，SPF)", "云杉热", "Spruce Fever", "SPF"),
        ("云杉花粉热（SPF）", "云杉花粉热", "SPF"),
        ("云杉热(spruce fever，SPF)", "云杉热【SPF】", "SPF"),
        ("糖尿病性肾脏疾患(diabetic kidney disease，DKD)", "糖尿病肾病", "DKD"),
        ("spruce fever (SPF)", "spruce fever", "SPF"),
        ("SPF (spruce fever)", "spruce fever", "SPF"),
        ("云杉热(简称杉热)", "云杉热", "杉热"),
        ("云杉花粉素(SPN)缺乏", "云杉花粉素缺乏"),
    ],
)
def test_a_bracket_that_defines(aligned, names):
    assert aligned(names).merged(*names)


@pytest.mark.parametrize(
    ("base", "bracket", "kind"),
    [
        ("糖尿病", "T2DM", "Disease"),
        ("糖尿病", "type 2", "Disease"),
        ("糖尿病", "GDM", "Disease"),
        ("糖尿病", "DI", "Disease"),
        ("糖尿病", "妊娠期", "Disease"),
        ("肾病", "IgA", "Disease"),
        ("肝炎", "HBV", "Disease"),
        ("云杉热", "severe", "Disease"),
        ("云杉热", "left", "Disease"),
        ("云杉热", "in children", "Disease"),
        ("云杉热", "III", "Disease"),
        ("急性云杉热", "chronic spruce fever", "Disease"),
        ("老年2型糖尿病", "type 2 diabetes", "Disease"),
        ("Diabetes", "GDM", "Disease"),
        ("胰岛素", "glargine", "Drug"),
        ("云杉胺", "XR", "Drug"),
        ("云杉胺", "500mg", "Drug"),
        ("新型降糖药", "dapagliflozin", "Drug"),
        ("Metformin", "ER", "Drug"),
        ("视网膜病变", "ROP", "Disease"),
        ("Carcinoma", "CIN", "Disease"),
    ],
)
def test_a_bracket_that_narrows(aligned, base, bracket, kind):
    names = [f"{base}({bracket})", base, bracket]
    assert aligned(names, kind).apart(*names)


@pytest.mark.parametrize(
    ("base", "bracket", "kind"),
    [
        ("下肢缺血", "CLI", "Disease"),
        ("糖尿病急性并发症", "DKA", "Disease"),
        ("眼部疾病", "glaucoma", "Disease"),
        ("心脑血管疾病", "cardiovascular disease", "Disease"),
        ("甲状腺癌", "papillary thyroid carcinoma", "Disease"),
        ("Cardiomyopathy", "CAD", "Disease"),
        ("抗生素", "penicillin", "Drug"),
        ("自身抗体", "ICA", "TestItem"),
    ],
)
def test_a_bracket_that_may_hold_an_example_is_only_queued(aligned, base, bracket, kind):
    names = [f"{base}({bracket})", base, bracket]
    result = aligned(names, kind)
    assert result.apart(*names)
    assert "in the bracket" in result.queued(names[0], bracket)


@pytest.mark.parametrize("brackets", [("picein", "abietol"), ("SPA", "FPA")])
def test_unlike_brackets_after_one_name_narrow_it(aligned, brackets):
    names = [*(f"云杉花粉抗体({bracket})" for bracket in brackets), *brackets]
    assert aligned(names, "Drug").apart(*names)


def test_only_a_terminology_outweighs_a_glossary_meaning_that_no_source_spells_out(aligned):
    assert aligned(["帕金森病(PD)", "PD"]).apart("帕金森病(PD)", "PD")
    assert aligned(["帕金森病", "PD"], synonyms=[("PD", "帕金森病")]).merged("帕金森病", "PD")
    assert aligned(["帕金森病", "PD", "惊恐障碍"], synonyms=[("PD", "帕金森病")]).apart("帕金森病", "PD")


def test_a_few_capitals_without_a_type_are_only_queued(aligned):
    result = aligned(["DBP", "ACR", "尿白蛋白肌酐比值", "T2DM", "2型糖尿病", ("舒张压", "TestItem")], "Thing")
    assert result.apart("DBP", "舒张压", "ACR", "尿白蛋白肌酐比值")
    assert result.queued("DBP", "舒张压") and result.queued("ACR", "尿白蛋白肌酐比值")
    assert result.merged("T2DM", "2型糖尿病")


def test_an_abbreviation_never_joins_the_gene_of_that_symbol(aligned):
    genes = [(symbol, "Gene", f"sdkg:{symbol}") for symbol in ("CAD", "ACR", "SPF")]
    names = ["CAD", "冠心病", "ACR", "尿白蛋白肌酐比值", "SPF", "spruce fever (SPF)"]
    result = aligned([*names, *genes], "Thing")
    assert result.apart(*(f"thing:{name}" for name in names), *(gene[2] for gene in genes))
    assert "It may be the gene" in result.queued("thing:CAD", "sdkg:CAD")


def test_an_abbreviation_with_two_meanings_merges_with_neither(aligned):
    result = aligned(["糖尿病肾病(DN)", "糖尿病神经病变(DN)", "糖尿病肾病", "DN"])
    assert result.apart("DN", "糖尿病肾病(DN)", "糖尿病神经病变(DN)")
    assert result.merged("糖尿病肾病(DN)", "糖尿病肾病")
    assert "2 meanings" in result.queued("DN", "糖尿病肾病")


def test_a_meaning_in_another_family_counts(aligned):
    assert aligned(["云杉热(SPF)", "SPF", ("云杉粉(SPF)", "Drug")]).apart("SPF", "云杉热(SPF)")


def test_a_misspelling_is_no_second_meaning(aligned):
    result = aligned(["慢性肾脏病(CKD)", "慢性肾脏疗(CKD)", "CKD"])
    assert result.merged("CKD", "慢性肾脏病(CKD)")
    assert result.apart("CKD", "慢性肾脏疗(CKD)")


def test_a_terminology_merges_through_names_that_no_source_uses(aligned):
    result = aligned(["云杉热", "Spruce Fevers"], synonyms=[("云杉热", "Picea fever"), ("picea fever", "spruce fever")])
    assert result.merged("云杉热", "Spruce Fevers")
    assert "ours.tsv" in result.merges.links["reason"][0]


VETOED = [
    ("spruce fever type 1", "2型云杉热", "Disease"),
    ("spruce fever", "spruce fever 3", "Disease"),
    ("云杉热3期", "spruce fever stage IV", "Disease"),
    ("甲型云杉热", "spruce fever B", "Disease"),
    ("left spruce pain", "右侧云杉痛", "Disease"),
    ("left spruce pain", "云杉痛", "Disease"),
    ("non-allergic spruce fever", "过敏性云杉热", "Disease"),
    ("hyperpiceinemia", "hypopiceinemia", "Disease"),
    ("高云杉素血症", "hypopiceinemia", "Disease"),
    ("急性云杉热", "chronic spruce fever", "Disease"),
    ("胆阴虚证", "胆阳虚证", "Syndrome"),
    ("APOE deficiency", "APOB deficiency", "Disease"),
    ("insulin resistance", "type 2 diabetes mellitus", "Disease"),
    ("IL1A", "IL1B", "Gene"),
    ("D-piceine", "L-piceine", "Drug"),
    ("SGLT2 inhibitor", "dapagliflozin", "Drug"),
    ("云杉酶抑制剂", "piceagliptin", "Drug"),
]


@pytest.mark.parametrize(("a", "b", "kind"), VETOED)
def test_a_veto_holds_against_a_terminology_but_not_a_person(aligned, a, b, kind):
    result = aligned([a, b], kind, synonyms=[(a, b)])
    assert result.apart(a, b)
    assert ", but " in result.queued(a, b)
    assert aligned([a, b], kind, verdicts=[(a, b, True)]).merged(a, b)


@given(st.sampled_from(VETOED[:4] + VETOED[7:16]), st.permutations(["Picea", "Abies", "Larix"]), st.integers(1, 3))
def test_a_veto_holds_across_any_chain(aligned, vetoed, between, length):
    a, b, kind = vetoed
    chain = [a, *between[:length], b]
    assert aligned(chain, kind, synonyms=list(pairwise(chain))).apart(a, b)


def test_one_wrong_row_costs_only_itself(aligned):
    rows = [("成人消渴", "type 2 diabetes"), ("insulin resistance", "type 2 diabetes")]
    result = aligned(["成人消渴", "2型糖尿病", "胰岛素抵抗"], synonyms=rows)
    assert result.merged("成人消渴", "2型糖尿病")
    assert result.apart("胰岛素抵抗", "2型糖尿病")


def test_a_terminology_can_tell_names_apart(aligned):
    names = ["Spruce fevers", "spruce fever", "痛风", "gout"]
    result = aligned(names, synonyms=[(*names[:2], "different"), (*names[2:], "different")])
    assert result.apart(*names)
    assert result.queue().empty


def test_a_terminology_can_tell_namesakes_apart_by_id(aligned):
    terms = [("Gout", "Disease", f"sdkg:{number}") for number in range(2)]
    assert aligned(terms, synonyms=[("sdkg:0", "sdkg:1", "different")]).apart("sdkg:0", "sdkg:1")


def test_a_rejection_parts_identical_names(aligned):
    terms = [("Gout", "Disease", f"sdkg:{number}") for number in range(3)]
    result = aligned(terms, verdicts=[("sdkg:0", "sdkg:1", False), ("sdkg:0", "sdkg:2", False)])
    assert result.apart("sdkg:0", "sdkg:1")
    assert result.merged("sdkg:1", "sdkg:2")
    assert result.queue().empty


def test_an_accept_joins_whole_entities(aligned):
    names = ["1型糖尿病", "T1DM", "2型糖尿病", "T2DM"]
    result = aligned(names, verdicts=[("T1DM", "T2DM", True), ("T1DM", "condition:unloaded", True)])
    assert result.merged(*names)
    assert result.merges.links["reason"].str.contains("Accepted by wen at 2026-03-01").sum() == 1


def test_the_newer_verdict_wins(aligned):
    older = [("Picea", "Larix", False), ("Picea", "Abies", True), ("Abies", "Larix", True)]
    names = ["Picea", "Abies", "Larix"]
    assert aligned(names, verdicts=older).merged(*names)
    result = aligned(names, verdicts=older[1:] + older[:1])
    assert result.apart("Picea", "Larix")
    assert result.merged("Abies", "Larix")


POOL = [*DIABETES, "1型糖尿病", "DN", "糖尿病肾病(DN)", "Picea", "picea", "云杉热", "云杉热3期", "云杉热(SPF)", "SPF"]
pairs = st.sampled_from(list(combinations(POOL, 2)))


@given(st.lists(pairs, max_size=4), st.lists(pairs, max_size=4), st.lists(pairs, min_size=1, max_size=3))
def test_the_newest_rejections_hold_across_any_chain(aligned, synonyms, accepted, rejected):
    verdicts = [(*pair, True) for pair in accepted] + [(*pair, False) for pair in rejected]
    result = aligned(POOL, verdicts=verdicts, synonyms=synonyms)
    assert all(result.apart(*pair) for pair in rejected)


@given(st.lists(pairs, max_size=5), pairs)
def test_undoing_a_merge_restores_the_links(aligned, synonyms, pair):
    before = aligned(POOL, synonyms=synonyms)
    after = aligned(POOL, synonyms=synonyms, verdicts=[(*pair, True), (*pair, False)])
    assert after.apart(*pair)
    assert before.merged(*pair) or after.merges.links.equals(before.merges.links)


@settings(max_examples=15)
@given(st.permutations([*POOL, ("picea", "Thing")]), st.lists(pairs, max_size=5), pairs)
def test_the_order_of_rows_changes_nothing(aligned, terms, synonyms, rejected):
    verdicts = [(f"condition:{rejected[0]}", f"condition:{rejected[1]}", False)]
    one = aligned(terms, synonyms=synonyms, verdicts=verdicts)
    other = aligned(terms[::-1], synonyms=synonyms[::-1], verdicts=verdicts)
    assert one.merges.links.equals(other.merges.links)
    assert one.queue().equals(other.queue())
