import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etl.alignment.normal_forms import normal_form, rough_form

SAME = {
    "condition": [
        ("TYPE 2 DIABETES MELLITUS", "Diabetes Mellitus, Type 2", "Type II Diabetes Mellitus"),
        ("diabetes mellitus type two", "Diabetes mellitus (type 2)", "type-2 diabetes mellitus (disorder)"),
        ("2型糖尿病", "Ⅱ型糖尿病", "２ 型糖尿病", "二型糖尿病", "第二型糖尿病", "糖尿病2型", "糖尿病（II型）"),
        ("糖尿病腎病變", "糖尿病肾病变", "糖尿病\u200b肾病变"),
        ("Leukemia, Myeloid, Acute", "acute myeloid leukaemia"),
        ("Diabetic Neuropathies", "diabetic neuropathy"),
        ("Cancer of the stomach", "GASTRIC CANCER", "Stomach cancers"),
        ("Alzheimer's disease", "ALZHEIMER DISEASE"),
        ("Guillain-Barré syndrome", "Guillain Barre syndrome"),
        ("non-alcoholic steatohepatitis", "nonalcoholic steatohepatitis"),
        ("Phenotype Of Gout", "gout", "Gout"),
        ("CKD 3-5期", "CKD3～5期", "CKD3至5期"),
        ("糖尿病性外周神经损伤", "糖尿病周围神经损伤"),
        ("严重的肾脏功能受损", "严重肾功能损害", "严重肾机能损伤"),
        ("Short 3rd toe", "short third toe"),
        ("Diabetes mellitus, type 1, with ketoacidosis", "Type 1 diabetes mellitus with ketoacidosis"),
    ],
    "syndrome": [("氣陰兩虛證", "气阴两虚", "气阴两虚证", "氣陰兩虛症", "气阴两虚型")],
    "test": [("TG水平", "TG"), ("尿酸浓度", "尿酸")],
    "substance": [
        ("β-carotene", "Beta carotene"),
        ("磺脲类药物", "磺脲类"),
        ("DPP-IV inhibitors", "DPP4 inhibitor"),
        ("ARBs", "ARB"),
        ("抗心律失常药物", "抗心律失常药"),
        ("Metformin HCl", "metformin hydrochloride"),
        ("zinc atom", "Zinc"),
    ],
    "dose": [("100 mg/d", "100mg／d"), ("5 mL", "5ml")],
    "gene": [("IL-6", "IL6", "ＩＬ６")],
}
DIFFERENT = {
    "condition": [
        ("Type I Diabetes Mellitus", "Type II Diabetes Mellitus"),
        ("1-2 toe syndactyly", "12 toe syndactyly", "1.2 toe syndactyly", "1,2 toe syndactyly"),
        ("Trisomy X", "Trisomy 10"),
        ("Complement factor I deficiency", "Complement factor 1 deficiency"),
        ("Vitamin D deficiency", "Vitamin 500 deficiency"),
        ("Cone-rod dystrophy", "Rod-cone dystrophy"),
        ("Left-to-right shunt", "Right-to-left shunt"),
        ("Absence of seizures", "Absence seizures"),
        ("Diabetes due to pancreatitis", "Pancreatitis due to diabetes"),
        ("Type 2 diabetes with nephropathy", "Diabetes with nephropathy, type 2"),
        ("Type 1 diabetes with stage 2 CKD", "Type 2 diabetes with stage 1 CKD"),
        ("CO poisoning", "Co poisoning"),
        ("NO production", "No production"),
        ("COLD", "cold"),
        ("AIDS", "AID"),
        ("PCOS", "PCO"),
        ("ER+ breast cancer", "ER- breast cancer", "ER breast cancer"),
        ("HER2-乳腺癌", "HER2乳腺癌", "HER2+乳腺癌"),
        ("anti-E antibody", "anti-e antibody"),
        ("肾性高血压", "高血压性肾"),
        ("1分钟评分10分", "10分钟评分1分"),
        ("甲型肝炎", "乙型肝炎"),
        ("抑郁", "抑郁症"),
        ("心脏病", "心病"),
        ("糖尿病性功能障碍", "糖尿病功能障碍"),
    ],
    "syndrome": [("肾阴虚证", "肾阳虚证"), ("气虚血瘀证", "血虚气瘀证"), ("热证", "热")],
    "substance": [
        ("D-alanine", "L-alanine", "alanine", "β-alanine"),
        ("(+)-rosiglitazone", "(−)-rosiglitazone", "rosiglitazone"),
        ("NAD+", "NAD", "NAD-"),
        ("isoflavone", "isoflavones"),
        ("phenyl acetate", "phenylacetate"),
        ("N-butylaniline", "n-butylaniline"),
        ("CoCl2", "COCl2"),
        ("Ala-Gly", "Gly-Ala"),
        ("oxygen", "oxygen atom"),
        ("烟酸", "烟酸类"),
        ("iron(2+)", "iron(3+)", "iron"),
    ],
    "protein": [("Apolipoprotein(a)", "Apolipoprotein A"), ("Troponin I", "Troponin 1"), ("C4a", "C4A")],
    "test": [("eGFR", "EGFR"), ("Mg", "mg", "MG"), ("TG水平", "Tg")],
    "testvalue": [
        ("<7%", ">7%", "≤7%", "7%", "0.7%", ".7%", "7"),
        ("< -2.5", "< 2.5"),
        ("10³", "103"),
        ("1½", "11/2"),
        ("5 mM", "5 mm", "5 M", "5 m"),
        ("-1--2", "-1-2"),
        ("1.73m-2", "1.73m2"),
    ],
    "gene": [("APC", "APCS"), ("Ins", "INS"), ("MT-TP", "MTTP"), ("NKX2-1", "NKX21")],
    "mirna": [("hsa-mir-21", "hsa-miR-21")],
    "thing": [("GAPDH", "GAPDHS"), ("TP53", "Tp53"), ("isoflavone", "isoflavones"), ("hsa-mir-21", "hsa-miR-21")],
}


def cases(table):
    return [pytest.param(family, names, id=names[0]) for family in table for names in table[family]]


@pytest.mark.parametrize(("family", "names"), cases(SAME))
def test_spellings_of_one_name_share_a_form(family, names):
    assert len({normal_form(name, family) for name in names}) == 1
    assert len(set(map(rough_form, names))) == 1


@pytest.mark.parametrize(("family", "names"), cases(DIFFERENT))
def test_different_things_keep_different_forms(family, names):
    assert len({normal_form(name, family) for name in names}) == len(names)


PIECES = (
    "type Type stage II I IV x 2 10 1.5 3rd of the with non anti E N Co CO eGFR kidney Renal ulcers ARBs GAPDHS mir "
    "atom Wilson's α 糖尿病 腎 型 期 二 第 证 类 药 物 的 性 病 水平 HCl 至 ( ) , - + / . ³ Ⅱ"
)
names = st.lists(st.sampled_from([*PIECES.split(), " ", " ", ", "]), max_size=8).flatmap(
    lambda pieces: st.sampled_from(["".join(pieces), " ".join(pieces)])
)
families = st.sampled_from(sorted(DIFFERENT))


@settings(max_examples=500)
@given(names | st.text(max_size=12), families)
def test_a_form_is_its_own_form(name, family):
    form = normal_form(name, family)
    assert normal_form(form, family) == form


@given(
    st.sampled_from(["type {} foo", "{}型某病", "Foo {}", "IL{}", "<{}%"]),
    st.sets(st.integers(0, 200), min_size=2),
    families,
)
def test_numbers_always_count(template, numbers, family):
    assert len({normal_form(template.format(number), family) for number in numbers}) == len(numbers)
