"""Review in the workbench."""

import html
import re
import time
import zipfile

import pytest

from cypher.verdict_inbox import has_new_verdicts
from pipeline.web.review_models import NOTE_CHARACTERS
from pipeline.web.routes.lead_routes import SECTIONS
from tests.pipeline.test_verdict_inbox import lock_held, log

FACT = {"head": "substance:insulin", "relation": "TREATS", "tail": "condition:type 1 diabetes"}


def queue(client, of="leads", **query):
    return client.get("/api/review/queue", params={"of": of, **query}).json()


def judge(client, item, verdict, **more):
    place = {name: item[name] for name in ("head", "relation", "tail")}
    answer = client.post("/api/verdicts", json={**place, "verdict": verdict, **more})
    assert answer.status_code == 200, answer.text
    return answer.json()


def test_two_reviewers_judge_dispute_settle_and_undo_during_a_run(small_graph, workbench):
    li, wu = workbench.client("reviewer", "Li"), workbench.client("reviewer", "Wu", "zh")
    with lock_held(small_graph):
        first = judge(li, FACT, "rejected", who="Wu", note="<b>no</b>")
        assert (first["own"]["who"], first["own"]["status"], first["result"]) == ("Li", "in force", False)
        assert judge(li, FACT, "rejected", note="<b>no</b>") == first
        assert judge(wu, FACT, "accepted")["disputed"]
        page = wu.get("/review/disagreements").text
        assert "&lt;b&gt;no&lt;/b&gt;" in page and "已拒绝" in page
        settling = judge(wu, FACT, "accepted", settle=True)
        assert (settling["result"], li.get("/api/review/disagreements").json()["total"]) == (True, 0)
        assert li.delete("/api/verdicts/2").status_code == 404
        for _ in range(2):
            assert wu.delete("/api/verdicts/2").json()["own"]["number"] == 1
        for wrong in {"relation": "LIKES"}, {"tail": "nothing"}, {"relation": "SPLIT_FROM"}:
            assert li.post("/api/verdicts", json=FACT | wrong | {"verdict": "accepted"}).status_code == 404
        assert li.post("/api/verdicts", json=FACT | {"verdict": "wrong_relation"}).status_code == 422
        pair = {"head": "substance:insulin", "relation": "SAME_AS", "tail": "substance:metformin"}
        assert judge(li, pair, "accepted") == judge(li, pair, "accepted")
        assert [row["status"] for row in small_graph("review", "verdicts")] == ["disputed", "disputed", "in force"]
        assert [decision for *_, decision in log(small_graph)] == ["rejected", *["accepted"] * 2, "undone", "accepted"]
        for address in "/review", "/review?of=merges", "/review?of=facts&about=nothing", "/review?about=insulin":
            assert wu.get(address).status_code == 200


def test_a_note_that_the_field_allows_is_kept_and_a_denial_is_judged_beside_its_source(small_graph, workbench):
    denial = [("insulin", "Drug", "TREATS", "gout", "Disease", "true")]
    header = "head", "head_type", "relation", "tail", "tail_type", "negated"
    small_graph("load", "triples", small_graph.file("denials.tsv", denial, header))
    li = workbench.client("reviewer", "Li")
    # A browser counts a line break as one character, and sends two.
    lines = ["x" * 99] * (NOTE_CHARACTERS // 100)
    assert li.post("/review/verdict", data=FACT | {"verdict": "unsure", "note": "\r\n".join(lines)}).status_code == 303
    assert li.get("/api/verdicts").json()["items"][0]["own"]["note"] == "\n".join(lines)

    (address,) = re.findall(r'<a class="note" href="(.*?)"', li.get("/facts?id=gout").text)
    page = li.get(html.unescape(address)).text
    assert "denials.tsv" in page and "verdict-form" in page and 'class="is-denied"' in page
    (said,) = li.get("/api/review/item", params=FACT | {"tail": "condition:gout"}).json()["statements"]
    assert (said["kind"], said["relation"]) == ("denied", "TREATS")


def test_a_refused_verdict_is_explained_in_the_readers_language(small_graph, workbench):
    wu = workbench.client("reviewer", "Wu", "zh")
    turned = {"head": "condition:type 2 diabetes", "relation": "TREATS", "tail": "substance:metformin"}
    refused = [
        turned | {"verdict": "accepted"},
        {"head": "substance:insulin", "relation": "SAME_AS", "tail": "substance:metformin", "verdict": "known"},
        {"head": "substance:二甲双胍", "relation": "TREATS", "tail": "substance:metformin", "verdict": "accepted"},
        FACT | {"verdict": "accepted", "settle": True},
        *(FACT | {"verdict": "wrong_relation", "right_relation": word} for word in ("治疗", "TOOK", "LIKES", "")),
    ]
    reasons = [wu.post("/api/verdicts", json=one).json()["detail"] for one in refused]
    assert [one for one in reasons if re.search("[A-Za-z]", one)] == []
    assert "二甲双胍 —治疗→ 2型糖尿病" in reasons[0]
    assert "方向应为" in wu.post("/review/verdict", data=refused[0]).text
    assert log(small_graph) == []


def test_the_note_of_one_who_can_read_records_is_only_for_clinicians(small_graph, workbench):
    li, wu = workbench.client("reviewer", "Li"), workbench.client("clinician", "Wu")
    judge(wu, FACT, "accepted", note="as in bed 12")
    judge(wu, FACT | {"tail": "condition:renal failure"}, "accepted", note="as in bed 13")
    small_graph("review", "unsure", "insulin", "TREATS", "type 1 diabetes", "--who", "Admin", "--note", "in bed 14")
    judge(li, FACT, "rejected", note="no trial")
    small_graph("users", "role", "Wu", "reviewer")

    def notes(client):
        return [one["note"] for one in client.get("/api/review/item", params=FACT).json()["verdicts"]]

    assert notes(workbench.client("reviewer", "Zhao")) == notes(wu) == [None, None, "no trial"]
    assert notes(workbench.client("clinician")) == ["as in bed 12", "in bed 14", "no trial"]
    pages = [li.get(path, params=FACT).text for path in ("/review/disagreements", "/review/item", "/lead")]
    assert all("only to clinicians" in page and "in bed" not in page for page in pages)
    small_graph("review", "export", "batch.xlsx")
    with zipfile.ZipFile("batch.xlsx") as workbook:
        cells = workbook.read("xl/sharedStrings.xml").decode()
    assert "no trial" in cells and "in bed" not in cells


@pytest.mark.slow
def test_a_second_reviewer_is_blind_and_patients_names_are_for_clinicians(app, request):
    (app.folder / "mellitus.toml").write_text("[review]\nquorum = 2\n")
    events = [(patient, "2020-01-01", "diagnosis", "type 1 diabetess") for patient in ("VX1", "VX2", "VX3")]
    app("load", "emr", app.file("clinic.tsv", events, ("patient", "date", "kind", "name")))
    request.getfixturevalue("small_graph")
    workbench = request.getfixturevalue("workbench")
    li, wu = workbench.client("reviewer", "Li"), workbench.client("clinician", "Wu")
    assert judge(li, FACT, "rejected", note="my reason")["own"]["status"] == "waiting"
    (item,) = queue(wu, "facts")["items"]
    assert (item["status"], item["verdicts"], queue(li, "facts")["left"]) == ("waiting", [], 0)
    assert "my reason" not in wu.get("/review?of=facts").text
    assert len(judge(wu, item, "rejected")["verdicts"]) == 2

    of_patients = next(item for item in queue(wu, "merges")["items"] if "diabetess" in str(item))
    assert "diabetess" not in str(queue(li, "merges"))
    assert li.get("/api/review/item", params={name: of_patients[name] for name in FACT}).status_code == 404


@pytest.mark.slow
def test_a_queue_keeps_to_one_relation_and_the_list_of_leads_shows_the_verdicts(chromium, example, workbench):
    page, client = workbench.page("reviewer", "Li"), workbench.client("reviewer", "Li")
    treatments = queue(client, relation="TREATS")
    first, second = treatments["items"][:2]
    page.goto("/review")
    page.locator(".relations summary").click()
    with page.expect_navigation():
        page.get_by_role("link", name=f"treats {treatments['left']}", exact=True).click()
    with page.expect_navigation():
        page.keyboard.press("u")
    assert page.locator("h1 .entity").all_inner_texts() == [side["name"] for side in second["sides"]]
    assert "relation=TREATS" in page.url

    asked = {"id": first["tail"], "wait": 1}
    assert client.get("/leads", params=asked).text.count('class="verdict unsure"') == 1
    assert 'class="verdict unsure"' not in workbench.client("reviewer", "Wu").get("/leads", params=asked).text
    sections = [lead["section"] for lead in client.get("/api/leads", params=asked).json()["leads"]]
    assert sections == sorted(sections, key=SECTIONS.index)


@pytest.mark.slow
def test_leads_are_judged_by_key_and_the_graph_follows(chromium, example, workbench):
    page, client = workbench.page("reviewer", "Li"), workbench.client("reviewer", "Li")
    first, second, third = queue(client, top=3)["items"]

    def press(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    def title():
        return page.locator("h1 .entity").all_inner_texts()

    def names(item):
        return [side["name"] for side in item["sides"]]

    page.goto("/review")
    page.keyboard.type("nare sure")
    page.keyboard.press("Escape")
    for event in "isComposing: true", "keyCode: 229", "repeat: true", "ctrlKey: true":
        page.evaluate(
            f"document.body.dispatchEvent(new KeyboardEvent('keydown', {{key: 'a', bubbles: true, {event}}}))"
        )
    assert log(example) == []
    press("r")
    assert (title(), client.get("/api/verdicts").json()["items"][0]["own"]["note"]) == (names(second), "are sure")
    press("z")
    assert title() == names(first)
    press("a")
    press("s")
    assert title() == names(third)
    page.go_back()
    assert [decision for *_, decision in log(example)] == ["rejected", "undone", "accepted"]

    plain = chromium.new_context(base_url=workbench.url, java_script_enabled=False, locale="zh-CN")
    plain.add_cookies(page.context.cookies())
    without_script = plain.new_page()
    without_script.goto("/review")
    without_script.get_by_role("button", name="拒绝").click()
    assert "已拒绝" in without_script.get_by_role("status").inner_text()
    plain.close()

    deadline = time.monotonic() + 120
    while has_new_verdicts(example.database) and time.monotonic() < deadline:
        time.sleep(0.5)
    assert not has_new_verdicts(example.database)
    assert example("db", "check")["intact"]
    workbench.refresh()
    assert queue(client)["judged"] == 2
    # A lead that the graph has dropped comes back with its evidence.
    client.delete(f"/api/verdicts/{log(example)[-1][0]}")
    assert queue(client, top=1)["items"] == [second]
