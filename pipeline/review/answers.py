"""From reviewers' answers to the verdicts that the log gains."""

import getpass
from dataclasses import dataclass

from cypher.lookup import find_relation
from domain.clock import now
from domain.concepts import RESERVED_RELATIONS
from domain.errors import InputError
from domain.statements import CONTRAINDICATION
from pipeline.derive.decisions import HOLDS_TRUE, Tally
from pipeline.review.refused_verdict import RefusedVerdict
from pipeline.review.subjects import Subjects
from pipeline.truth.verdicts import Decision, Side, Subject, Verdict, reviewer_key


@dataclass(frozen=True)
class Answer:
    subject: Subject
    decision: Decision
    who: str | None = None  # if None, the login name
    note: str = ""
    right_relation: str = ""  # any word for it, with `wrong_relation`
    strength: str = ""
    settles: bool = False
    note_is_shared: bool = False

    @property
    def name(self) -> str:
        return self.who or getpass.getuser()


class VerdictMaker:
    """Collects the new verdicts in `verdicts`. Nothing is stored until the caller appends them to the log."""

    def __init__(self, subjects: Subjects, quorum: int) -> None:
        self._subjects, self._quorum = subjects, quorum
        self._layer, self._log = subjects.graph.layer, subjects.graph.truth.verdicts
        self._first_number = self._log.next_number()
        self.verdicts: list[Verdict] = []

    def add(self, answer: Answer) -> None:
        """An answer that repeats the reviewer's own verdict adds nothing, so that keeps its first time."""
        if answer.decision == "undone":
            self._undo(answer)
        elif answer.subject.kind == "fact":
            self._judge_fact(answer)
        elif answer.decision in ("known", "wrong_relation"):
            raise RefusedVerdict("two_names", answer.subject)
        else:
            self._judge_names(answer)

    def _judge_fact(self, answer: Answer) -> None:
        subject = answer.subject
        corrected = self._corrected(answer) if answer.decision == "wrong_relation" else None
        right_relation = corrected.relation if corrected else ""
        if HOLDS_TRUE.get(answer.decision) and self._fits_only_reversed(subject):
            raise RefusedVerdict("reversed", subject)
        own = self._own_vote(answer, subject)
        if own and self._repeats(answer, own) and (own.right_relation, own.subject.id) == (right_relation, subject.id):
            return
        verdict = self._append(answer, subject, answer.decision, right_relation=right_relation)
        if corrected:
            self._append(answer, corrected, "accepted", cause=verdict.number)

    def _judge_names(self, answer: Answer) -> None:
        """A verdict on two entities also counts on the other pairs of their names that have verdicts."""
        related = self._other_pairs(answer)
        reviewer = reviewer_key(answer.name)
        by_others = any(vote.reviewer != reviewer for tally in related for vote in tally.counted)
        subjects = [tally.subject for tally in related]
        # A new pair would outweigh what the others said of the old ones.
        if not by_others or answer.settles or self._subjects.tally(answer.subject):
            subjects.insert(0, answer.subject)
        own = self._own_vote(answer, subjects[0])
        if own and self._repeats(answer, own) and not self._is_overruled(own):
            return
        verdict = self._append(answer, subjects[0], answer.decision)
        for subject in subjects[1:]:
            self._append(answer, subject, answer.decision, cause=verdict.number)

    def _undo(self, answer: Answer) -> None:
        """Takes back the reviewer's last verdict on the subject. For someone who never judged it, anyone's last."""
        tally, reviewer = self._subjects.tally(answer.subject), reviewer_key(answer.name)
        taken_back = {verdict.undoes for verdict in self.verdicts}
        active = [verdict for verdict in self._log.active() if verdict.number not in taken_back]
        on_these_names = [verdict for verdict in active if verdict.subject.id == answer.subject.id]
        on_the_entities = [one for one in (tally.verdicts if tally else []) if one.number not in taken_back]
        earlier = on_the_entities + on_these_names  # The last is preferred.
        own = [verdict for verdict in earlier if verdict.reviewer == reviewer]
        ids = {verdict.subject.id for verdict in earlier}
        given = (verdict for verdict in self._log.all() if verdict.decision != "undone")
        if not own and any(verdict.reviewer == reviewer and verdict.subject.id in ids for verdict in given):
            raise InputError(
                f"You have no verdict left on {answer.subject.id}. To take back another reviewer's, name them in --who."
            )
        for verdict in (own or earlier)[-1:]:
            self._append(answer, verdict.subject, "undone", undoes=verdict.number)

    def _append(
        self,
        answer: Answer,
        subject: Subject,
        decision: Decision,
        right_relation: str = "",
        undoes: int | None = None,
        cause: int | None = None,
    ) -> Verdict:
        is_contraindication = subject.relation == CONTRAINDICATION and HOLDS_TRUE.get(decision)
        verdict = Verdict(
            number=self._first_number + len(self.verdicts),
            subject=subject,
            decision=decision,
            who=answer.name,
            when=now().isoformat(timespec="seconds"),
            note=answer.note,
            note_is_shared=answer.note_is_shared,
            right_relation=right_relation,
            strength=answer.strength if is_contraindication else "",
            quorum=self._quorum,
            settles=answer.settles and decision in HOLDS_TRUE,
            undoes=undoes,
            cause=cause,
        )
        self.verdicts.append(verdict)
        return verdict

    def _own_vote(self, answer: Answer, subject: Subject) -> Verdict | None:
        tally = self._subjects.tally(subject)
        own = [vote for vote in tally.counted if vote.reviewer == reviewer_key(answer.name)] if tally else []
        # After a merge a reviewer may have several, and a new verdict replaces them all.
        return own[0] if len(own) == 1 else None

    def _repeats(self, answer: Answer, own: Verdict) -> bool:
        tally = self._subjects.tally(own.subject)
        settles_anew = answer.settles and tally is not None and tally.result is not HOLDS_TRUE.get(answer.decision)
        adds_nothing = answer.strength in ("", own.strength) and answer.note in ("", own.note)
        return own.decision == answer.decision and adds_nothing and not settles_anew

    def _is_overruled(self, vote: Verdict) -> bool:
        """Whether a merge was decided, and a newer verdict on other names has had the opposite effect."""
        tally = self._subjects.tally(vote.subject)
        if vote.subject.kind != "merge" or tally is None or tally.result is not HOLDS_TRUE.get(vote.decision):
            return False
        if vote.number >= self._subjects.first_new_number:
            return False  # The entities have yet to follow it.
        ends = self._subjects.merge_entities(vote.subject)
        return tally.result is not None and -1 not in ends and (len(ends) == 1) != tally.result

    def _other_pairs(self, answer: Answer) -> list[Tally]:
        if answer.subject.kind != "merge" or answer.decision == "unsure":
            return []
        entities, own = self._subjects.merge_entities(answer.subject), self._subjects.tally(answer.subject)
        if len(entities) < 2 or -1 in entities:
            return []
        return [
            tally
            for tally in self._subjects.tallies_on("merge")
            if tally is not own
            and tally.result in (None, not HOLDS_TRUE[answer.decision])
            and self._subjects.merge_entities(tally.subject) == entities
        ]

    def _corrected(self, answer: Answer) -> Subject:
        """The same pair under the right relation, the way round that its types or the word ask for."""
        if not answer.right_relation:
            raise RefusedVerdict("no_relation", answer.subject)
        relation, is_reversed = find_relation(self._layer, answer.right_relation)
        a, b = (answer.subject.b, answer.subject.a) if is_reversed else (answer.subject.a, answer.subject.b)
        if self._ends_that_fit(b, relation, a) > self._ends_that_fit(a, relation, b):
            a, b = b, a
        corrected = Subject(kind="fact", a=a, relation=relation, b=b)
        if corrected.id == answer.subject.id:
            raise RefusedVerdict("same_relation", answer.subject)
        if relation in RESERVED_RELATIONS:
            raise RefusedVerdict("reserved_relation", answer.subject)
        return corrected

    def _fits_only_reversed(self, fact: Subject) -> bool:
        definition = self._layer.relations.get(fact.relation)
        if definition is None or definition.symmetric:
            return False
        as_given = self._ends_that_fit(fact.a, fact.relation, fact.b)
        return as_given < self._ends_that_fit(fact.b, fact.relation, fact.a) == 2

    def _ends_that_fit(self, head: Side, relation: str, tail: Side) -> int:
        definition = self._layer.relations[relation]
        ends = (head, definition.domain), (tail, definition.range)
        return sum(not set(side.types).isdisjoint(self._layer.types_under(allowed)) for side, allowed in ends)
