"""Search, entities, leads and pairs in the workbench."""

import csv
import io
import multiprocessing
import shutil
import time

import pytest
from playwright.sync_api import expect

from domain.concepts import built_in_layer
from etl.alignment.typeahead import TypeaheadIndex
from pipeline.web.excerpts import excerpt, marked
from pipeline.web.translations import all_sentences

MARKUP = "=<img src=x onerror=alert(1)>"


def names(client, text):
    return [one["name"] for one in client.get("/api/search", params={"q": text}).json()]


def test_initials_of_pinyin_have_no_tones():
    index = TypeaheadIndex(["沙格列汀", "SGLT2"])
    assert (index.qualities("sglt") > 0).tolist() == [True, True]
    assert (index.qualities("sglt2") > 0).tolist() == [False, True]
    assert (index.qualities("sha1 ge2") > 0).tolist() == [True, False]


def test_an_excerpt_has_whole_sentences_and_marks_stay_text():
    passage = "甲用于乙。丙不增加丁的风险；但须减量。甲无效。Nor 丙. The end."
    assert excerpt(passage, ["丙"], ["丁"]) == "…丙不增加丁的风险；但须减量。…"
    assert excerpt(passage, ["甲"], ["丁"]) == excerpt(passage, [], ["丁"]) == passage
    assert marked("<b> & a<b", ["a<b", "a"]) == "&lt;b&gt; &amp; <mark>a&lt;b</mark>"


def test_each_heading_is_of_a_relation():
    headings = [key.removeprefix("heading.") for key in all_sentences() if key.startswith("heading.")]
    assert {name.rpartition("_")[0] for name in headings} <= set(built_in_layer().relations)


def test_search_entities_and_paths(small_graph, workbench):
    client, chinese = workbench.client("viewer"), workbench.client("viewer", language="zh")
    for text in "metformin", "METF", "metfromin", "二甲", "erjiashuanggua", "ejsg", "substance:metformin":
        assert names(client, text)[0].lower() == "metformin", text
    for text in (
        "type 1 diabetes",
        "type I diabetes",
        "diabetes type 1",
        "1型糖尿病",
        "一型糖尿病",
        "T1DM",
        "type 1 diabtes",
    ):
        assert names(client, text) == ["type 1 diabetes"], text
    assert names(chinese, "metformin") == ["二甲双胍"]
    assert "Try fewer words" in client.get("/", params={"q": "zzzz"}).text

    entity = chinese.get("/api/entity", params={"id": "metformin"}).json()
    assert {one["name"] for one in entity["names"]} == {"metformin", "二甲双胍"}
    assert "术语表" in entity["merged_because"][0]["reason"]
    assert [(group["relation"], group["caution"]) for group in entity["groups"]] == [
        ("CONTRAINDICATED_IN", True),
        ("TREATS", False),
    ]
    assert entity["groups"][0]["heading"] == "禁用、慎用的情形"
    assert entity["groups"][0]["facts"][0]["statements"][0]["place"] == "small.tsv 第 4 行"
    (broader,) = client.get("/api/entity", params={"id": "type 1 diabetes"}).json()["broader"]
    assert broader["name"] == "diabetes mellitus"
    assert client.get("/api/entity", params={"id": "zzzz"}).json()["code"] == "search.unknown"

    (path,) = chinese.get("/api/pair", params={"a": "黄芪", "b": "renal failure"}).json()["paths"]
    assert [one["name"] for one in path["entities"][:3]] == ["黄芪", "2型糖尿病", "二甲双胍"]
    lead = client.get("/api/lead", params={"head": "metformin", "relation": "治疗", "tail": "renal failure"}).json()
    assert (lead["status"], [fact["relation"] for fact in lead["against"]]) == ("unscored", ["CONTRAINDICATED_IN"])
    assert "No model has been trained yet" in client.get("/leads", params={"id": "metformin"}).text
    assert set(client.get("/api/openapi.json").json()["paths"]) >= {"/api/search", "/api/score", "/api/verdicts"}

    # A change shows with no restart, and a name is text wherever it goes.
    mined = [
        ("insulin", "Drug", "CAUSES", "type 1 diabetes", "Disease"),
        ("gout", "Disease", "ENCODES", "insulin", "Drug"),
    ]
    small_graph("load", "triples", small_graph.file("mined.tsv", mined), "--mined")
    small_graph("load", "triples", small_graph.file("more.tsv", [(MARKUP, "Drug", "TREATS", "gout", "Disease")]))
    deadline = time.monotonic() + 60
    while not names(client, "onerror") and time.monotonic() < deadline:
        time.sleep(0.2)
    (drug,) = client.get("/api/search", params={"q": "onerror"}).json()
    facts = chinese.get("/api/facts", params={"id": "insulin"}).json()["facts"]
    doubts = {fact["relation"]: fact["doubt"] for fact in facts}
    assert doubts["TREATS"] is None and "人工整理的事实是“治疗”" in doubts["CAUSES"] and doubts["ENCODES"]
    assert client.get("/api/pair", params={"a": "gout", "b": "type 1 diabetes"}).json()["paths"] == []
    query = dict.fromkeys(("q", "id", "a", "head"), drug["id"]) | {"b": "gout", "relation": "TREATS", "tail": "gout"}
    for address in "/", "/entity", "/facts", "/leads", "/lead", "/pair":
        text = client.get(address, params=query).text
        assert "&lt;img" in text and "<img" not in text, address


def test_a_fact_names_every_source_however_often_one_states_it(app, request):
    header = "head", "head_type", "relation", "tail", "tail_type", "evidence"
    fact = "metformin", "Drug", "CONTRAINDICATED_IN", "renal failure", "Disease"
    app("load", "triples", app.file("many.tsv", [(*fact, f"Sentence {number}.") for number in range(30)], header))
    app("load", "triples", app.file("one.tsv", [fact]))
    (shown,) = request.getfixturevalue("workbench").client("viewer").get("/api/facts?id=metformin").json()["facts"]
    assert (shown["statement_count"], shown["sources"]) == (31, ["many", "one"])
    assert [one["sentence"] for one in shown["statements"][:2]] == ["Sentence 0.", "Sentence 1."]


def test_a_chinese_page_names_our_own_sources_in_chinese(small_graph, workbench):
    small_graph("review", "accept", "insulin", "TREATS", "type 2 diabetes")
    for address in "/entity", "/facts":
        text = workbench.client("viewer", language="zh").get(address, params={"id": "insulin"}).text
        assert ">人工审核" in text and ">review" not in text and ">small" in text


@pytest.mark.slow
def test_search_by_keyboard_with_an_input_method_and_after_back(chromium, small_graph, workbench):
    page = workbench.page("viewer", language="zh-CN", width=375)
    page.goto("/")
    method, field, options = page.context.new_cdp_session(page), page.locator("#q"), page.get_by_role("option")
    expect(field).to_be_focused()
    # An input method's unfinished pinyin is suggested for too, and its keys choose nothing.
    method.send("Input.imeSetComposition", {"text": "er'jia", "selectionStart": 6, "selectionEnd": 6})
    expect(options.first).to_contain_text("二甲双胍")
    field.dispatch_event("keydown", {"key": "ArrowDown", "isComposing": True})
    expect(page.get_by_role("option", selected=True)).to_have_count(0)
    method.send("Input.insertText", {"text": "黄芪"})
    expect(options.first).to_contain_text("黄芪")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("黄芪")
    page.go_back()
    expect(field).to_have_value("黄芪")
    expect(page.locator(".results")).to_contain_text("黄芪")

    page.goto("/pair")
    for text in "huangqi", "metformin":
        page.keyboard.type(text)
        expect(options.first).to_be_visible()
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    expect(page.locator(".drawing.tall")).to_contain_text("2型糖尿病")
    page.get_by_role("link", name="English").click()
    expect(page.locator(".drawing.tall")).to_contain_text("type 2 diabetes")

    # An answer that breaks off is no list of names.
    page.route("**/api/search?*", lambda route: route.fulfill(body='[{"na'))
    page.goto("/")
    page.locator("#q").fill("met")
    expect(page.locator("#q-options")).to_have_text(all_sentences()["common.offline"]["en"])


@pytest.mark.slow
def test_leads_are_listed_drawn_and_scored_as_the_commands_do(chromium, example, workbench):
    client = workbench.client("viewer")
    (lead,) = workbench.client("reviewer").get("/api/review/queue", params={"top": 1}).json()["items"]
    triple = {name: lead[name] for name in ("head", "relation", "tail")}
    detail = client.get("/api/lead", params=triple).json()
    (by_command,) = example("score", example.file("asked.tsv", [triple.values()], list(triple)))
    assert client.post("/api/score", json=[triple]).json() == [by_command]
    assert detail["score"] == pytest.approx(by_command["score"], abs=1e-3)
    assert detail["status"] == "lead" and detail["reasons"]

    listed = client.get("/api/leads", params={"id": lead["tail"]}).json()["leads"]
    least = sorted(one["score"] for one in listed)[len(listed) // 2]
    download = client.get("/leads.csv", params={"id": lead["tail"], "min_score": least, "lang": "zh"})
    rows = list(csv.DictReader(io.StringIO(download.content.decode("utf-8-sig"))))
    assert [row["头实体编号"] for row in rows] == [one["head"]["id"] for one in listed if one["score"] >= least]
    assert "No lead passes" in client.get("/leads", params={"id": lead["tail"], "min_score": 1}).text

    query = "&".join(f"{name}={value}" for name, value in triple.items())
    addresses = [f"{path}?id={lead['head']}" for path in ("/entity", "/facts", "/leads")]
    addresses += ["/", f"/pair?a={lead['head']}&b={lead['tail']}", "/review", "/api/docs", f"/lead?{query}"]
    for language, width in ("zh-CN", 1280), ("en", 360):
        page = workbench.page("reviewer", language=language, width=width)
        for address in addresses:
            assert page.goto(address).ok, address
            expect(page.locator("#working")).to_have_count(0, timeout=60_000)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        expect(page.locator(".drawing:visible .edge.predicted")).to_have_count(1)

    # A new run is followed with no restart.
    example("complete", "--force")
    workbench.refresh()
    assert client.get("/api/lead", params=triple).json()["run"] not in (detail["run"], None)


@pytest.mark.slow
def test_a_restored_model_is_served_and_is_loaded_before_anyone_asks_for_leads(example, request):
    example("db", "backup", "saved.zip")
    shutil.rmtree(example.workspace.snapshots)
    others = set(multiprocessing.active_children())
    workbench = request.getfixturevalue("workbench")
    assert workbench.client("viewer").post("/api/score", json=[]).json()["code"] == "leads.no_model"
    example("db", "restore", "saved.zip", "--force")
    assert workbench.client("viewer").post("/api/score", json=[]).json() == []
    (worker,) = set(multiprocessing.active_children()) - others
    workbench.server.workbench.lead_worker.close()
    assert not worker.is_alive()


@pytest.mark.slow
def test_a_score_against_a_contraindication_says_so_before_and_after_the_next_run(example, workbench):
    query = "MATCH (a:Entity)-[:PREDICTED {relation: 'TREATS'}]->(b) RETURN a.id AS a, b.id AS b LIMIT 1"
    (pair,) = example.rows(query)
    triple = {"head": pair["a"], "relation": "TREATS", "tail": pair["b"]}

    def shown():
        client = workbench.client("viewer")
        scores = {one["relation"]: one["harmful"] for one in client.get("/api/pair", params=pair).json()["scores"]}
        on_page = "Known harm" in client.get("/pair", params=pair).text
        scored, lead = (client.get(f"/api/{call}", params=triple).json() for call in ("score", "lead"))
        return scores["TREATS"], on_page, scored["harmful"], lead["status"]

    assert shown() == (False, False, False, "lead")
    example("review", "accept", pair["a"], "CONTRAINDICATED_IN", pair["b"])
    assert shown() == (True, True, True, "withheld")
    example("complete")
    assert shown() == (True, True, True, "withheld")
