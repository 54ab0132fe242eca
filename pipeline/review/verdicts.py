"""People's verdicts: a log that only grows. The last entry on a subject is the one that stands."""

import getpass
import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, Self

from pipeline.truth import Truth

Kind = Literal["merge", "prediction", "split"]
Decision = Literal["accepted", "rejected", "undone"]

REVIEW_SOURCE = "review"


@dataclass(frozen=True)
class Side:
    """An entity as the reviewer saw it. `term` bears the name that was shown."""

    term: str
    name: str
    types: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Verdict:
    """On merging `a` with `b`; on the fact `a relation b`; or on splitting source `relation`'s `a` off as `b`."""

    kind: Kind
    a: Side
    relation: str
    b: Side
    decision: Decision = "undone"
    who: str = ""
    when: str = ""
    note: str = ""

    @property
    def id(self) -> str:
        return subject_id(self.kind, self.a.term, self.relation, self.b.term)

    def decided(self, decision: Decision, who: str | None, note: str = "") -> Self:
        when = datetime.now(UTC).isoformat(timespec="seconds")
        return replace(self, decision=decision, who=who or getpass.getuser(), when=when, note=note)


def subject_id(kind: Kind, a: str, relation: str, b: str) -> str:
    """A short id to type. It starts with a letter, so that spreadsheets keep it as text."""
    ends = sorted([a, b]) if kind == "merge" else [a, b]
    return kind[0] + hashlib.sha256(json.dumps([relation, *ends]).encode()).hexdigest()[:11]


def history(truth: Truth) -> list[Verdict]:
    entries = truth.document("verdicts", [])
    return [Verdict(**entry | {"a": Side(**entry["a"]), "b": Side(**entry["b"])}) for entry in entries]


def standing(truth: Truth) -> list[Verdict]:
    """Oldest first."""
    last: dict[str, Verdict] = {}
    for verdict in history(truth):
        last.pop(verdict.id, None)
        last[verdict.id] = verdict
    return [verdict for verdict in last.values() if verdict.decision != "undone"]


def record(truth: Truth, verdicts: Iterable[Verdict]) -> None:
    truth.put_document("verdicts", [*truth.document("verdicts", []), *map(asdict, verdicts)])
