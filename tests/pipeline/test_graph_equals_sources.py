"""After any history, the graph is what a fresh load of the final files and the same verdicts gives."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from pipeline.truth import Truth

DRUGS = ["Metformin", "metformin", "二甲双胍", "Insulin", "甲药", "乙药"]
DISEASES = [
    "2型糖尿病",
    "Type II Diabetes Mellitus",
    "Type 1 Diabetes Mellitus",
    "消渴",
    "糖尿病",
    "怪病(Odd Disease，ODX)",
    "ODX",
]
drugs, diseases = st.sampled_from(DRUGS), st.sampled_from(DISEASES)
facts = st.tuples(drugs, st.just("Drug"), st.sampled_from(["treats", "主治", "soothes"]), diseases, st.just("Disease"))
files = st.lists(facts, min_size=3, max_size=8)
sources = st.sampled_from("abc")
pairs = st.tuples(drugs, drugs) | st.tuples(diseases, diseases)


def test_any_history_ends_in_the_graph_of_a_fresh_load(app):
    class History(RuleBasedStateMachine):
        @initialize(first=files, second=files)
        def begin(self, first, second):
            app.wipe()
            self.loaded = set()
            self.load("a", first)
            self.load("b", second)
            app("align")

        @rule(source=sources, rows=files)
        def load(self, source, rows):
            app("load", "triples", app.file(f"{source}.tsv", rows), "--force")
            self.loaded.add(source)

        @precondition(lambda self: len(self.loaded) > 1)
        @rule(data=st.data())
        def unload(self, data):
            source = data.draw(st.sampled_from(sorted(self.loaded)))
            app("unload", source)
            self.loaded.remove(source)

        @rule()
        def align(self):
            app("align")

        @rule(verb=st.sampled_from(["merge", "unmerge"]), pair=pairs)
        def judge_merge(self, verb, pair):
            assert app.run(verb, *pair).status in (0, 2)

        @rule(name=drugs, source=sources)
        def split(self, name, source):
            assert app.run("unmerge", name, "--source", source).status in (0, 2)

        @rule(verb=st.sampled_from(["accept", "reject", "undo"]), drug=drugs, disease=diseases)
        def judge_fact(self, verb, drug, disease):
            assert app.run("review", verb, drug, "TREATS", disease).status in (0, 2)

        def teardown(self):
            if not hasattr(self, "loaded"):
                return
            app("align")
            lived, verdicts = app.picture(), Truth(app.database).document("verdicts", [])
            app.wipe()
            for source in sorted(self.loaded, reverse=True):
                app("load", "triples", f"{source}.tsv")
            with app.workspace.writing() as truth:
                truth.put_document("verdicts", verdicts)
                truth.commit()
            app("align")
            assert app.picture() == lived

    run_state_machine_as_test(History, settings=settings(max_examples=5, stateful_step_count=12))
