"""The pages of patients, and the access log."""

import html
import logging
import re
import stat

import pandas as pd
import pytest
from hypothesis import example as hypothesis_example
from hypothesis import given
from hypothesis import strategies as st

from pipeline.web.patient_timeline import ShownResult
from pipeline.web.result_plot import BOTTOM, TOP, WIDTH, result_plot

HEADER = "patient", "date", "kind", "name", "value", "unit"
EVENTS = [
    ("QZ7701", "2020-01-01", "drug", "metformin", "500", "mg"),
    ("QZ7701", "2020-01-01", "test", "glucose", "7.0", "mmol/L"),
    ("QZ7701", "2020-06-01", "diagnosis", "acute renal failure", "", ""),
    ("QZ7701", "2020-06-01", "test", "glucose", "180", "mg/dL"),
    ("QZ7701", "2020-06-01", "diagnosis", "zebrafoot <b>itch", "", ""),
    ("QZ7701", "2021-01-01", "drug", "metformin", "500", "mg"),
    ("QZ7701", "2021-01-01", "test", "glucose", ">33.3", "mmol/L"),
    ("QZ7702", "2020-01-01", "drug", "metformin", "", ""),
    ("QZ7702", "2020-06-01", "diagnosis", "renal failure", "", ""),
    ("QZ7703", "2020-01-01", "drug", "metformin", "", ""),
    ("QZ7703", "2020-01-01", "diagnosis", "family history of renal failure", "", ""),
]
FACTS = [
    ("metformin", "Drug", "IS_A", "biguanides", "DrugClass"),
    ("biguanides", "DrugClass", "CONTRAINDICATED_IN", "renal failure", "Disease"),
    ("acute renal failure", "Disease", "IS_A", "renal failure", "Disease"),
]


@pytest.fixture
def clinic(app):
    app("load", "triples", app.file("facts.tsv", FACTS))
    app("load", "emr", app.file("clinic.tsv", EVENTS, HEADER), "--source", "clinic")
    app("align")
    return app


def pseudonym_of(client, patient, **more):
    return client.post("/api/patients/find", json={"id": patient, **more}).json()["pseudonym"]


def record(client, patient):
    return client.get("/api/patient", params={"pseudonym": pseudonym_of(client, patient)}).json()


def test_a_record_has_its_results_in_one_unit_and_the_conflicts_that_the_query_finds(clinic, workbench):
    client = workbench.client("clinician")
    records = {patient: record(client, patient) for patient in ("QZ7701", "QZ7702", "QZ7703")}
    (series,) = records["QZ7701"]["results"]["series"]
    assert (series["unit"], [one["label"] for one in series["results"]]) == ("mmol/L", ["7.0", "9.99", ">33.3"])
    assert [one["date"] for one in records["QZ7701"]["timeline"]["visits"]] == [
        "2021-01-01",
        "2020-06-01",
        "2020-01-01",
    ]
    assert {one["why"] for one in records["QZ7701"]["without_risk"]} == {"untrained"}

    shown = [
        (patient, one["fact"]["head"]["name"], one["concurrent"])
        for patient, own in records.items()
        for one in own["contraindications"]["taken"]
    ]
    queried = clinic("query", "patients-contraindicated")
    assert shown == [(row["patient"], row["therapy"], row["concurrent"]) for row in queried]
    assert shown == [("QZ7701", "biguanides", True), ("QZ7702", "biguanides", False)]

    page = client.get("/patients/record", params={"pseudonym": records["QZ7701"]["patient"]["pseudonym"]}).text
    assert "zebrafoot &lt;b&gt;itch" in page
    assert not re.search(r'(href|action)="[^"]*(QZ77|zebra)|<title>[^<]*QZ77', page)
    assert "No published run has learned" in client.get("/patients").text
    assert client.get("/patients?source=other").status_code == 404

    clinic("load", "emr", clinic.file("ward.tsv", EVENTS[:1], HEADER), "--source", "ward")
    workbench.refresh()
    assert client.post("/api/patients/find", json={"id": "QZ7701"}).json()["code"] == "patients.several"
    assert pseudonym_of(client, "QZ7701", source="ward") != records["QZ7701"]["patient"]["pseudonym"]


def test_each_view_is_logged_and_forgetting_takes_the_id_but_not_the_entry(clinic, workbench, caplog):
    assert clinic("access-log") == []
    li, wu = workbench.client("clinician", "Li"), workbench.client("clinician", "Wu")
    reviewer, log_file = workbench.client("reviewer"), clinic.workspace.access_log
    address = f"/patients/record?pseudonym={pseudonym_of(li, 'QZ7701')}"
    with log_file.open("a") as file:
        file.write('{"time": "20')  # as after a crash
    assert [client.get(address).status_code for client in (wu, reviewer)] == [200, 403]
    record(li, "QZ7702")

    def logged(*options):
        return [(row["account"], row["view"], row["patient"]) for row in clinic("access-log", *options)]

    assert logged("--patient", "QZ7701") == [("Li", "search", "QZ7701"), ("Wu", "record", "QZ7701")]
    assert logged("--account", "li", "--top", 1) == [("Li", "record", "QZ7702")]
    assert (len(logged("--since", "2001-01-01")), logged("--since", "2999-01-01")) == (4, [])

    clinic("forget", "QZ7701")
    assert wu.get(address).status_code == 404
    assert logged("--patient", "QZ7701") == [("Li", "search", None), ("Wu", "record", None)]
    files = [path for path in clinic.workspace.home.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"QZ77" in path.read_bytes()] == []
    assert {stat.S_IMODE(path.stat().st_mode) for path in (log_file, clinic.workspace.pseudonym_key)} == {0o600}

    # Nothing is shown that cannot be logged, and no refusal or failure repeats an id.
    address = f"/patients/record?pseudonym={pseudonym_of(li, 'QZ7702')}"
    log_file.unlink()
    log_file.mkdir()
    with caplog.at_level(logging.DEBUG, "mellitus"):
        refusals = [li.get(address), li.get("/api/patient?pseudonym=QZ7702")]
        refusals += [li.post("/api/patients/find", json={"id": id}) for id in ("QZ7799", ["QZ7702"], "QZ7702" * 999)]
    assert [one.status_code for one in refusals] == [503, 422, 404, 422, 422]
    assert "cannot be written" in caplog.text
    assert "QZ77" not in caplog.text + "".join(one.text for one in refusals)


@pytest.mark.slow
def test_a_clinician_goes_from_the_list_to_a_patient_by_keyboard_on_a_phone(chromium, example, workbench):
    client = workbench.client("clinician", "Li")
    ranking = client.get("/api/patients").json()
    queried = example("query", "patients-at-risk", "--param", f"complication={ranking['outcome']['entity']}")
    assert [one["risk"]["score"] for one in ranking["patients"]][:20] == [row["score"] for row in queried]
    first = ranking["patients"][0]["patient"]
    assert {row["patient"] for row in example("access-log")} == {one["patient"]["id"] for one in ranking["patients"]}
    view = record(client, first["id"])
    assert len(view["risks"]) + len(view["without_risk"]) == len(ranking["outcomes"])

    page = workbench.page("clinician", "Li", language="zh-CN", width=375)
    page.goto("/patients")
    page.get_by_label("患者编号").fill("nobody")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "没有该编号" in page.get_by_role("alert").inner_text()
    page.get_by_label("患者编号").fill(first["id"])
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert first["id"] in page.locator("h1").inner_text() and first["id"] not in page.url + page.title()
    assert "使预测风险升高" in page.locator("#risks").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    card, results = page.locator("#results .card").first, view["results"]["series"][0]["results"]
    assert results[-1]["value"] in card.locator("svg .value").all_text_contents()
    card.locator("summary").press("Enter")
    assert [cell.split()[0] for cell in card.locator("td.number").all_inner_texts()] == [
        one["value"] for one in results[::-1]
    ]
    page.go_back()
    page.go_back()
    assert page.locator(".ranking a").first.inner_text() == first["id"]
    assert "/patients" not in workbench.client("reviewer").get("/").text

    example("forget", first["id"])  # The list follows at once, before the workbench has read the new graph.
    assert first["id"] not in client.get("/api/patients").text


def test_codes_and_dose_words_read_in_chinese(app, request):
    events = [
        (patient, "2020-01-01", *event)
        for patient in ("QZ7701", "QZ7702")
        for event in (("diagnosis", "", "276", ""), ("diagnosis", "", "E930", ""), ("drug", "metformin", "", "Up"))
    ]
    file = app.file("codes.tsv", events, ("patient", "date", "kind", "name", "code", "value"))
    app("load", "emr", file, "--system", "ICD9")
    client = request.getfixturevalue("workbench").client("clinician", language="zh")
    page = client.get("/patients/record", params={"pseudonym": pseudonym_of(client, "QZ7701")}).text
    expected = "水、电解质或酸碱平衡紊乱", "外因，ICD9CM E930", "二甲双胍", "加量", "未作任何核对"
    assert [words for words in expected if words not in page] == []


def test_only_a_drug_has_a_dose_and_a_doubted_contraindication_says_why(app, request):
    events = [
        ("QZ7701", "2020-01-01", "drug", "metformin", "Up", ""),
        ("QZ7701", "2020-01-01", "test", "glucose", "Down", ""),
        ("QZ7701", "2020-01-01", "diagnosis", "gout", "", ""),
    ]
    app("load", "triples", app.file("facts.tsv", [("metformin", "Drug", "TREATS", "gout", "Disease")]))
    mined = [("metformin", "Drug", "CONTRAINDICATED_IN", "gout", "Disease")]
    app("load", "triples", app.file("mined.tsv", mined), "--mined")
    app("load", "emr", app.file("clinic.tsv", events, HEADER))
    client = request.getfixturevalue("workbench").client("clinician")
    page = client.get("/patients/record", params={"pseudonym": pseudonym_of(client, "QZ7701")}).text
    assert "dose up" in page and "<b>Down</b>" in page and "dose down" not in page
    (conflict,) = record(client, "QZ7701")["contraindications"]["taken"]
    assert conflict["fact"]["doubt"] in html.unescape(page)


def test_an_ontology_s_pages_do_not_tell_which_of_its_codes_patients_have(app, request):
    titles = {"E11": "Type 2 diabetes mellitus", "E11.630": "Type 2 diabetes mellitus with periodontal disease"}
    ontology = app.folder / "icd.obo"
    terms = (f"\n[Term]\nid: ICD10CM:{code}\nname: {title}\n" for code, title in titles.items())
    ontology.write_text("format-version: 1.2\n" + "".join(terms))
    app("load", "ontology", ontology, "--type", "Disease")
    stated = [("olanzapine", "Drug", "CONTRAINDICATED_IN", titles["E11"], "Disease")]
    app("load", "triples", app.file("facts.tsv", stated))
    events = [
        ("QZ7701", "2020-01-01", "diagnosis", titles["E11.630"], "ICD10CM", "E11.630"),
        ("QZ7701", "2020-01-01", "drug", "olanzapine", "", ""),
    ]
    app("load", "emr", app.file("clinic.tsv", events, ("patient", "date", "kind", "name", "system", "code")))
    app("align")
    workbench = request.getfixturevalue("workbench")
    viewer = workbench.client("viewer")
    assert viewer.get("/api/facts?id=ICD10CM:E11.630").json()["total"] == 0
    assert viewer.get("/api/entity?id=ICD10CM:E11").json()["narrower"] == []
    assert len(record(workbench.client("clinician"), "QZ7701")["contraindications"]["taken"]) == 1
    app("export", "out", "--format", "parquet")
    app("snapshot", "--out", "night", "--no-patients")
    for facts in "out/facts.parquet", "night/knowledge/facts.parquet":
        assert pd.read_parquet(facts)["relation"].tolist() == ["CONTRAINDICATED_IN"]


@hypothesis_example([(1, 0.0), (1, 0.0)])
@given(st.lists(st.tuples(st.integers(1, 9), st.none() | st.floats(-1e9, 1e9).map(lambda x: round(x, 9))), max_size=80))
def test_a_plot_keeps_every_point_inside_and_higher_values_higher(values):
    results = [
        ShownResult(visit=visit, time=None, value="x", unit=None, number=number, bound=None, label=str(number))
        for visit, number in sorted(values, key=lambda value: value[0])
    ]
    numbers, plot = [one.number for one in results if one.number is not None], result_plot(results)
    assert (plot is None) == (len(numbers) < 2)
    if plot:
        points = [tuple(map(float, point.split())) for point in re.split("[ML]", plot.line)[1:]]
        assert all(0 <= x <= WIDTH and TOP <= y <= BOTTOM for x, y in points)
        heights = [y for _, (_, y) in sorted(zip(numbers, points, strict=True))]
        assert heights == sorted(heights, reverse=True)


def test_a_restore_on_another_machine_brings_the_access_log_and_takes_no_entry_away(clinic, workbench):
    li, workspace = workbench.client("clinician", "Li"), clinic.workspace
    link = f"/patients/record?pseudonym={pseudonym_of(li, 'QZ7701')}"
    clinic("db", "backup", "saved.zip")
    # The other machine has made a key of its own, and has shown a patient under it.
    workspace.access_log.unlink()
    workspace.pseudonym_key.unlink()
    clinic("load", "emr", clinic.file("ward.tsv", EVENTS[:1], HEADER), "--source", "ward")
    wu = workbench.client("clinician", "Wu")
    pseudonym_of(wu, "QZ7702")
    assert wu.get(link).status_code == 404

    for _ in range(2):
        clinic("db", "restore", "saved.zip", "--force")
    workbench.refresh()
    assert li.get(link).status_code == 200
    logged = [(row["account"], row["view"], row["patient"]) for row in clinic("access-log")]
    assert logged == [("Li", "search", "QZ7701"), ("Wu", "search", "QZ7702"), ("Li", "record", "QZ7701")]
    assert [row["account"] for row in clinic("access-log", "--patient", "QZ7702")] == ["Wu"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (workspace.access_log, workspace.pseudonym_key)} == {0o600}


def test_a_backup_of_knowledge_alone_hands_on_no_key(small_graph, workbench):
    small_graph("db", "backup", "saved.zip")
    assert small_graph.workspace.pseudonym_key.read_bytes() not in (small_graph.folder / "saved.zip").read_bytes()
