from types import SimpleNamespace

import xlsxwriter

from pipeline.review.sheet import read_sheet
from pipeline.review.verdicts import Side, Verdict


def test_verdicts_are_read_from_every_sheet_as_people_type_them(tmp_path):
    asked = {name: Verdict("prediction", Side(name, name), "TREATS", Side("x", "x")) for name in "abc"}
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet("说明").write("A1", "请填写")
        for name, word in zip(asked, ("Ｙｅｓ", "拒絕", "接受。"), strict=True):
            sheet = workbook.add_worksheet(name)
            sheet.write_column("A1", ["id", name])
            sheet.write_column("B1", ["Verdict", word])
    verdicts = read_sheet(tmp_path / "a.xlsx", SimpleNamespace(by_ids=lambda _: asked), "Wang")
    assert [verdict.decision for verdict in verdicts] == ["accepted", "rejected", "accepted"]
