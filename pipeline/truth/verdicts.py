"""People's verdicts: a log that only grows. pipeline/derive/decisions.py works out what they add up to."""

import hashlib
import json
import secrets
from collections.abc import Callable
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter

from cypher.database import Transaction
from cypher.verdict_inbox import (
    Inbox,
    InboxBatch,
    add_to_inbox,
    empty_inbox,
    read_inbox,
    remove_from_inbox,
    rewrite_inbox,
)
from pipeline.truth.blobs import Blobs, StoredDocument

VERDICTS = "verdicts"
Decision = Literal["accepted", "rejected", "unsure", "known", "wrong_relation", "undone"]
SubjectKind = Literal["fact", "merge", "split"]
# An id starts with a letter, so that spreadsheets keep it as text.
ID_LETTERS: dict[SubjectKind, str] = {"fact": "p", "merge": "m", "split": "s"}


class Side(BaseModel):
    """One end of a subject, as the reviewer saw it."""

    model_config = ConfigDict(frozen=True)

    term: str  # the term that bears `name`
    name: str
    types: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()  # all terms of the entity
    named: tuple[str, ...] = ()  # those that the reviewer named. If none, the whole entity was judged
    other_meanings: tuple[str, ...] = ()  # terms of other entities with the same name, which the verdict is not about

    @property
    def judged(self) -> tuple[str, ...]:
        return self.named or self.terms or (self.term,)


class Subject(BaseModel):
    """The fact `a relation b`; merging `a` with `b`; or splitting the `a` of one source off as `b`."""

    model_config = ConfigDict(frozen=True)

    kind: SubjectKind
    a: Side
    b: Side
    relation: str = ""  # of a fact
    source: str = ""  # of a split

    @cached_property
    def id(self) -> str:
        return subject_id(self.kind, self.a.term, self.relation or self.source, self.b.term)


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    number: int  # grows through the log
    subject: Subject
    decision: Decision
    who: str
    when: str
    note: str = ""
    note_is_shared: bool = False  # it was written where no patient is shown, so it is not for clinicians alone
    right_relation: str = ""  # with `wrong_relation`
    strength: str = ""  # of an accepted contraindication
    quorum: int = 1  # how many reviewers had to agree when it was given
    settles: bool = False  # it holds by itself, and earlier verdicts on its subject no longer count
    undoes: int | None = None  # with `undone`: the verdict that is taken back
    cause: int | None = None  # the verdict that this one came with, and is undone with

    @property
    def reviewer(self) -> str:
        return reviewer_key(self.who)


LOG_ADAPTER = TypeAdapter(list[Verdict])


class VerdictLog:
    """The stored document, followed by the verdicts that have been taken in from the inbox.

    Taking them in stages the longer document. So a reader sees what the next commit stores, digests included.
    """

    def __init__(self, blobs: Blobs, generation: str) -> None:
        self._database, self._document = blobs.database, StoredDocument(blobs, VERDICTS, LOG_ADAPTER)
        self.generation = generation
        self.has_uncommitted = False  # whether verdicts have been taken in, which the graph has yet to follow
        self._changes: list[Callable[[Verdict], Verdict]] = []
        self._is_replaced = False

    def all(self) -> list[Verdict]:
        """Oldest first."""
        return self._document.read() or []

    def active(self) -> list[Verdict]:
        """Those that have not been undone, oldest first."""
        undone = {verdict.undoes for verdict in self.all()} - {None}
        given = (verdict for verdict in self.all() if verdict.decision != "undone")
        return [verdict for verdict in given if verdict.number not in undone and verdict.cause not in undone]

    def next_number(self) -> int:
        return self.all()[-1].number + 1 if self.all() else 0

    def submit(self, verdicts: list[Verdict]) -> bool:
        """Store new verdicts at once, without the write lock. False if the log has changed since it was read."""
        batch = InboxBatch(verdicts[0].number, LOG_ADAPTER.dump_json(verdicts).decode())
        if is_added := add_to_inbox(self._database, self.generation, batch, verdicts[-1].number + 1):
            self._extend(verdicts)
        return is_added

    def take_in(self, inbox: Inbox) -> list[Verdict]:
        """Stage and return those of the inbox's verdicts that continue the log."""
        new: list[Verdict] = []
        for batch in inbox.batches:
            if batch.first == (new[-1].number + 1 if new else self.next_number()):
                new += map(self._changed, LOG_ADAPTER.validate_json(batch.data))
        self._extend(new)
        return new

    def catch_up(self) -> bool:
        """Take in the verdicts that have been given since the log was read. False if it has been rewritten."""
        inbox = read_inbox(self._database, since=self.next_number())
        if inbox.generation != self.generation:
            return False
        self.take_in(inbox)
        if self.next_number() < inbox.next_number:  # Another process has moved some into the document.
            stored = VerdictLog(Blobs(self._database), self.generation).all()
            self._extend([verdict for verdict in stored if verdict.number >= self.next_number()])
            self.take_in(inbox)
        return True

    def rewrite(self, change: Callable[[Verdict], Verdict], also_new: bool = True) -> bool:
        """Stage a change to each verdict, and return whether any differs.

        With `also_new`, it reaches those that are given before the commit, and later ones are checked anew.
        """
        if also_new:
            self._changes.append(change)
        changed = list(map(change, self.all()))
        if differs := changed != self.all():
            self._document.write(changed)
        return differs

    def replace(self, verdicts: list[Verdict]) -> None:
        self._document.write(verdicts)
        self.drop_inbox()

    def drop_inbox(self) -> None:
        """Stage this when another log takes the place of the one that the inbox continues."""
        self._is_replaced = True

    @property
    def changes_inbox(self) -> bool:
        return self.has_uncommitted or self._is_replaced or bool(self._changes)

    def commit_inbox(self, transaction: Transaction) -> str:
        """Call this in the transaction that commits the document. Returns the generation for `mark_committed`."""
        generation = secrets.token_hex(8) if self._is_replaced or self._changes else self.generation
        if self._is_replaced:
            empty_inbox(transaction, generation)
            return generation
        remove_from_inbox(transaction, before=self.next_number())
        if self._changes:
            rewrite_inbox(transaction, self._changed_batch, generation)
        return generation

    def mark_committed(self, generation: str) -> None:
        self.generation, self.has_uncommitted, self._changes, self._is_replaced = generation, False, [], False

    def _extend(self, verdicts: list[Verdict]) -> None:
        if verdicts:
            self._document.write([*self.all(), *verdicts])
            self.has_uncommitted = True

    def _changed(self, verdict: Verdict) -> Verdict:
        for change in self._changes:
            verdict = change(verdict)
        return verdict

    def _changed_batch(self, data: str) -> str:
        return LOG_ADAPTER.dump_json(list(map(self._changed, LOG_ADAPTER.validate_json(data)))).decode()


def reviewer_key(who: str) -> str:
    """The same for "Dr Wang" and "dr  wang"."""
    return " ".join(who.casefold().split())


def subject_id(kind: SubjectKind, a: str, qualifier: str, b: str) -> str:
    """A short id to type. `qualifier` is a fact's relation, or a split's source."""
    ends = sorted([a, b]) if kind == "merge" else [a, b]
    return ID_LETTERS[kind] + hashlib.sha256(json.dumps([qualifier, *ends]).encode()).hexdigest()[:11]
