"""The workbook, in both languages."""

import csv
import re

import openpyxl
import pytest
import xlsxwriter

from domain.reasons import Doubt
from pipeline.review.item_words import item_words
from pipeline.review.merge_reasons import merge_reason
from pipeline.review.review_sheet import WIDTHS

FACTS = [
    ("二甲双胍", "Drug", "TREATS", "2型糖尿病", "Disease"),
    ("metformin", "Drug", "TREATS", "type 2 diabetes", "Disease"),
]
FACTS += [(f"drug {letter}", "Drug", "CAUSES", "gout", "Disease") for letter in "abcd"]


@pytest.fixture
def loaded(app):
    app("load", "triples", app.file("a.tsv", FACTS))
    app("merge", "二甲双胍", "metformin")
    app("merge", "2型糖尿病", "type 2 diabetes")
    return app


def exported(app, language):
    app("review", "export", f"{language}.xlsx", "--facts", "--about", "metformin", "--language", language)
    return list(openpyxl.load_workbook(f"{language}.xlsx").active.values)


def test_verdicts_are_read_from_every_sheet_as_people_type_them(loaded):
    words = {"Ｙｅｓ": "accepted", "拒絕": "rejected", "接受。": "accepted", "不确定": "unsure", "Known": "known"}
    with xlsxwriter.Workbook("a.xlsx") as workbook:
        workbook.add_worksheet("说明").write("A1", "请填写")
        for number, (item, word) in enumerate(zip(loaded("review", "list", "--facts"), words, strict=True)):
            sheet = workbook.add_worksheet()
            sheet.write_column("A1", ["编号" if number % 2 else "id", item["id"]])
            sheet.write_column("B1", ["结论" if number % 2 else "Verdict", word])
    assert [row["verdict"] for row in loaded("review", "import", "a.xlsx")["verdicts"]] == list(words.values())


def test_a_workbook_is_all_in_its_language_and_is_read_back(loaded):
    (_, english), (header, chinese) = exported(loaded, "en"), exported(loaded, "zh")
    assert english[1:4] == ("metformin", "TREATS", "type 2 diabetes")
    assert (header[:4], chinese[1:4], chinese[11]) == (
        ("编号", "主体", "关系", "客体"),
        ("二甲双胍", "治疗", "2型糖尿病"),
        "待审核",
    )
    assert chinese[10].startswith("二甲双胍 —治疗→ 2型糖尿病（")

    def saved(**cells):
        with (loaded.folder / "filled.csv").open("w", encoding="gbk", newline="") as file:
            csv.writer(file).writerows([["第一批"], header, (dict(zip(header, chinese, strict=True)) | cells).values()])
        return "filled.csv"

    assert "was edited" in loaded.refuses("review", "import", saved(结论="接受", 关系="导致"))
    # Without its id, a row is found by its two ends and its relation.
    (row,) = loaded("review", "import", saved(编号="", 正确关系="禁忌于", 审核人="王医生", 备注="肾功能不全"))[
        "verdicts"
    ]
    assert (row["relation"], row["right_relation"], row["who"]) == ("TREATS", "CONTRAINDICATED_IN", "王医生")


def test_an_endless_note_is_refused_and_every_wrong_row_is_counted(loaded):
    item = loaded("review", "list", "--facts")[0]["id"]
    rows = [(item, "accept", "x" * 40_000), *[(item, "perhaps so", "")] * 10]
    message = loaded.refuses("review", "import", loaded.file("filled.tsv", rows, ("id", "verdict", "note")))
    assert "too long" in message and "and 3 more" in message


def test_every_column_has_its_words():
    assert list(item_words("columns", "zh")) == list(WIDTHS)


@pytest.mark.parametrize(
    "reason",
    [
        "“甲. but” (a synonym of “乙”) and “丙” are 87% alike to the name encoder.",
        "DOID:1 has the exact synonym “甲”. The glossary gives “乙” for “丙”, but they differ in cold or heat.",
        "Both are called “甲”, but one is a herb and the other a substance.",
        "MTransE and label propagation match them. Both have facts with 3 entities, such as “甲”, “, but ”.",
    ],
)
def test_a_merge_reason_is_translated_and_its_names_are_not(reason):
    chinese = merge_reason(reason, "zh")
    assert re.findall("“.*?”", chinese) == re.findall("“.*?”", reason)
    assert not re.search(r"\b[a-z]+\b", re.sub("“.*?”", "", chinese), re.ASCII)
    assert merge_reason(reason, "en") == reason


def test_the_most_doubted_mined_facts_come_first_with_their_cause(app):
    mined = [
        ("drug b", "Drug", "CAUSES", "gout", "Disease"),
        ("gout", "Disease", "ENCODES", "drug c", "Drug"),
        ("drug a", "Drug", "CAUSES", "gout", "Disease"),
    ]
    app("load", "triples", app.file("curated.tsv", [("drug a", "Drug", "TREATS", "gout", "Disease")]))
    app("load", "triples", app.file("mined.tsv", mined), "--mined")
    causes = [item["evidence"][0] for item in app("review", "list", "--facts")]
    assert "a curated fact says TREATS" in causes[0] and "does not join such types" in causes[1]
    assert len(causes) == 4 and not any("Doubted" in cause for cause in causes[2:])
    assert set(item_words("doubts", "zh")) == set(Doubt)
