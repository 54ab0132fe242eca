from pipeline.output import show


def test_columns_line_up_in_both_scripts(capsys):
    show([{"name": "二甲双胍", "score": 0.25}, {"name": "ACE", "score": None}], as_json=False)
    assert capsys.readouterr().out.splitlines() == ["name       score", "-" * 16, "二甲双胍   0.25", "ACE"]


def test_a_cell_of_several_lines_keeps_to_its_column(capsys):
    show([{"id": 1, "quote": "first\nsecond"}], as_json=False)
    first, second = capsys.readouterr().out.splitlines()[-2:]
    assert first.index("first") == second.index("second") > 0


def test_a_long_list_gets_a_line_for_each_item(capsys):
    show({"notes": ["a" * 60, "b" * 60]}, as_json=False)
    assert capsys.readouterr().out.splitlines() == ["notes:", "  " + "a" * 60, "  " + "b" * 60]
