"""A write visits only the entities that a change touches. After any history, the graph is one written from nothing."""

import errno
import random
from datetime import datetime
from itertools import count
from pathlib import Path

import pyarrow as pa
import pytest

from cypher.database import Transaction
from pipeline.derive.column_operations import row_hashes
from pipeline.derive.stored_tables import UBIQUITOUS_HERBS
from pipeline.steps.access import writing
from pipeline.steps.check import check_graph
from pipeline.truth.blobs import StoredDocument

DRUGS = ["Metformin", "metformin", "二甲双胍", "Insulin", "胰岛素", *(f"Drug {letter}" for letter in "ABCDE")]
DISEASES = ["2型糖尿病", "Type II Diabetes Mellitus", "消渴", *(f"Disease {letter}" for letter in "KLMNOPQ")]
ONTOLOGY = """format-version: 1.2

[Term]
id: DOID:1
name: type 2 diabetes mellitus
is_a: DOID:2

[Term]
id: DOID:2
name: Disease K
synonym: "Disease L" EXACT []
"""
SETTINGS = '[completion]\nmodel = "frequency"\nmin_score = 0\n'
SIGNATURES = "MATCH (s:MellitusStore {mellitus_key: 'signatures'})"
FACTS = """MATCH (a:Entity)-[r:TREATS|IS_A|CONTRAINDICATED_IN|PREDICTED]->(b:Entity)
RETURN a.id AS head, coalesce(r.relation, type(r)) AS relation, b.id AS tail ORDER BY head, relation, tail"""


class History:
    """Each public method is one step, drawn from what the graph holds. A command may be refused, and must not fail."""

    def __init__(self, app, seed):
        self.app, self.random, self.is_dying = app, random.Random(seed), False
        self.rows, self.judged, self.old_signatures, self.succeeded = {}, [], None, set()
        Path("mellitus.toml").write_text(SETTINGS)
        Path("reference/doid").mkdir(parents=True)
        Path("reference/doid/doid.obo").write_text(ONTOLOGY)
        for source in "abc":
            self._load(source, [self._row() for _ in range(12)])
        # Enough facts to train on, whatever is unloaded, so that every step has predictions to keep right.
        treated = [(drug, f"Illness {place + step}") for place, drug in enumerate(DRUGS) for step in range(10)]
        self._load("stays", [(drug, "Drug", "treats", illness, "Disease") for drug, illness in treated])
        self.align()
        assert app("complete")["predictions"]
        app("db", "backup", "first.zip")

    def load(self):
        source = self.random.choice("abcd")
        rows = self.rows.get(source, [])
        self._load(source, [*self.random.sample(rows, max(len(rows) - 2, 0)), self._row(), self._row()])

    def unload(self):
        self._run("unload", self.random.choice([*"abcd", "reference", "ward"]))

    def load_reference(self):
        self._run("load", "reference", "reference")

    def load_patients(self):
        events = [("drug", self.random.choice(DRUGS)), ("diagnosis", self.random.choice([*DISEASES, "kiln burn"]))]
        rows = [(f"P{self.random.randrange(4)}", "2021-03-05", *event) for event in events * 2]
        self._run("load", "emr", self.app.file("ward.tsv", rows, ("patient_id", "date", "kind", "name")), "--force")

    def forget(self):
        self._run("forget", self.app.value("MATCH (p:Patient) RETURN min(p.id)") or "P0")

    def align(self):
        self._run("align")

    def complete(self):
        self._run("complete", "--force")

    def accept(self):
        self._judge("accept", *self._entities("Drug", 1), "TREATS", *self._entities("Disease", 1))

    def reject(self):
        self._judge("reject", *self.random.choice(self.app.rows(FACTS)).values())

    def undo(self):
        if self.judged:
            who, fact = self.judged.pop(self.random.randrange(len(self.judged)))
            self._run("review", "undo", *fact, "--who", who)

    def merge(self):
        self._run("merge", *self._entities(self.random.choice(["Drug", "Disease"]), 2))

    def unmerge(self):
        if merged := self.app.value(
            "MATCH (e:Entity) WHERE size(e.terms) > 1 WITH e ORDER BY e.id RETURN collect(e.id)"
        ):
            self._run("unmerge", self.random.choice(merged))

    def split(self):
        shared = self.app.rows("MATCH (e:Entity) WHERE size(e.sources) > 1 RETURN e.name, e.sources ORDER BY e.id")
        name, sources = self.random.choice(shared).values()
        self._run("unmerge", name, "--source", self.random.choice(sources))

    def restore(self):
        self._run("db", "restore", "first.zip", "--force")

    def die_midway(self):
        """The disk fills at some write of a change, and the next writer finishes it."""
        write, writes, fatal = Transaction.write, count(), self.random.randrange(1, 14)

        def write_or_fail(transaction, query, /, **parameters):
            if "'lock'" not in query and next(writes) == fatal:
                raise OSError(errno.ENOSPC, "No space left on device")
            return write(transaction, query, **parameters)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Transaction, "write", write_or_fail)
            patch.setattr(self, "is_dying", True)
            self.random.choice([self.load, self.merge, self.reject, self.unmerge])()

    def spoil_signatures(self):
        """They are lost, or are those of an earlier write."""
        rows = self.app.rows(f"{SIGNATURES} WITH s, properties(s) AS values DELETE s RETURN values")
        if self.old_signatures:
            self.app.rows("CREATE (s:MellitusStore) SET s = $values", **self.old_signatures[0])
        self.old_signatures = rows

    def _row(self):
        drug, (disease, other) = self.random.choice(DRUGS), self.random.sample(DISEASES, 2)
        if (word := self.random.choice(["treats", "treats", "主治", "CONTRAINDICATED_IN", "IS_A"])) == "IS_A":
            return disease, "Disease", word, other, "Disease"
        return drug, "Drug", word, disease, "Disease"

    def _load(self, source, rows):
        self.rows[source] = rows
        self._run("load", "triples", self.app.file(f"{source}.tsv", rows), "--force")

    def _entities(self, label, how_many):
        return self.random.sample(sorted(self.app.value(f"MATCH (e:Entity:{label}) RETURN collect(e.id)")), how_many)

    def _judge(self, decision, *fact):
        self.judged.append((who := self.random.choice(["Li", "Wu"]), fact))
        self._run("review", decision, *fact, "--who", who)

    def _run(self, *words):
        result = self.app.run(*words)
        assert result.status in (0, 2) or self.is_dying, result.stderr
        if result.status == 0:
            self.succeeded.add(words[0])


STEPS = [name for name in vars(History) if not name.startswith("_")]
COMMON_STEPS = ["load", "accept", "reject", "merge", "merge", "unmerge", "die_midway", "spoil_signatures"]


@pytest.mark.slow
def test_after_any_history_the_graph_is_one_written_from_nothing(app):
    history, steps = History(app, seed=1), 2 * (STEPS + COMMON_STEPS)
    history.random.shuffle(steps)
    for number, step in enumerate(steps):
        getattr(history, step)()
        with writing(app.workspace) as truth:
            # Without these digests no merge, bridge or term in use is taken over from an earlier write.
            for digest in vars(truth.alignment).values():
                if isinstance(digest, StoredDocument):
                    digest.write("unknown")
            for table in truth.alignment.blocks, truth.alignment.block_keys:
                table.write(table.schema.empty())
            truth.blobs.release_memory()
            # This derives everything, and compares it with what Neo4j really holds.
            assert check_graph(truth, repair=False)["differences"] == [], steps[: number + 1]
    assert history.succeeded >= {"load", "unload", "review", "merge", "unmerge", "complete", "db"}
    lived = app.picture()
    app("db", "backup", "last.zip")
    app.wipe()
    app("db", "restore", "last.zip")
    assert app.picture() == lived


def noted_traffic(monkeypatch):
    """A list that gets the parameters and the answer of each later query."""
    write, seen = Transaction.write, []

    def write_and_note(transaction, query, /, **parameters):
        rows = write(transaction, query, **parameters)
        seen.append(str([parameters, rows]))
        return rows

    for method in "read", "write":
        monkeypatch.setattr(Transaction, method, write_and_note)
    return seen


def test_a_verdict_and_a_merge_leave_other_entities_unread(app, monkeypatch):
    rows = [(f"Drug {i}", "Drug", "treats", f"Disease {i + j}", "Disease") for i in range(40) for j in range(2)]
    app("load", "triples", app.file("facts.tsv", rows))
    far = app.rows("MATCH (e:Entity {name: 'Drug 30'}) RETURN elementId(e), e.mellitus_key")[0].values()
    seen = noted_traffic(monkeypatch)
    app("review", "reject", "Drug 1", "TREATS", "Disease 1")
    app("merge", "Drug 2", "Drug 3")
    assert not any(repr(value) in text for value in far for text in seen)
    assert app("db", "check")["intact"]


def test_an_append_reads_only_the_nodes_of_its_own_patients(app, monkeypatch):
    header = "patient_id", "sex", "date", "kind", "name"
    first_day = [(patient, "", "2021-03-05", "drug", "Metformin") for patient in ("P1", "P2", "P3")]
    app("load", "emr", app.file("first.tsv", first_day, header))
    absent = app.value("MATCH (p:Patient {id: 'P3'}) RETURN elementId(p)")
    seen = noted_traffic(monkeypatch)
    # One has the same event and now a sex, one a new event, and one is new.
    second_day = [("P1", "F", *first_day[0][2:]), *((one, "", "2021-03-06", "drug", "Insulin") for one in ("P2", "P4"))]
    app("load", "emr", app.file("second.tsv", second_day, header))
    assert not any(repr(absent) in text for text in seen)
    patients = app.value("MATCH (p:Patient) WITH p ORDER BY p.id RETURN collect([p.id, p.sex, COUNT { (p)-->() }])")
    assert patients == [["P1", "female", 1], ["P2", None, 2], ["P3", None, 1], ["P4", None, 1]]
    assert app("db", "check")["intact"]


def test_a_node_that_is_written_alone_has_the_digest_that_it_has_among_all(app):
    rows = [(f"Herb {i}", "Herb", "HAS_COMPOUND", name, "Compound") for i in range(UBIQUITOUS_HERBS) for name in "XY"]
    app("load", "triples", app.file("facts.tsv", rows))
    app("merge", "X", "Y")
    assert app.value("MATCH (e:Entity {ubiquitous: true}) RETURN collect(e.names)") == [["X", "Y"]]
    assert app("db", "check")["intact"]


@pytest.mark.parametrize("value", [True, False, 1970, 2**62 + 1, 0.5, "text", ["a", "b"], datetime(2021, 3, 5)])
def test_the_hash_of_a_row_is_the_same_beside_a_null(value):
    both = pa.array([value, None])
    alone = [row_hashes({"column": both[row : row + 1]})[0] for row in range(2)]
    assert row_hashes({"column": both}).tolist() == alone
    assert alone[0] != alone[1]
