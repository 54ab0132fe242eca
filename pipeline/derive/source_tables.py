"""All that the sources said, joined into tables over terms, with the splits and merges that people decided."""

from functools import cached_property
from itertools import product

import pandas as pd

from domain.concepts import ConceptLayer, built_in_layer
from domain.statements import REVIEW_SOURCE, TERMS
from domain.storage_files import value_digest
from etl.alignment.merge_tables import PAIR_VERDICTS
from pipeline.derive.column_operations import rows_of
from pipeline.derive.decisions import HOLDS_TRUE, Tally, tally_by
from pipeline.derive.placement import TermPlacer
from pipeline.derive.stored_tables import Splits, StoredTables, term_rows
from pipeline.truth.stored_source import KNOWLEDGE_KINDS, PATIENT_KIND, TERMINOLOGY_KIND
from pipeline.truth.typed_store import Truth
from pipeline.truth.verdicts import Side, Subject, SubjectKind, Verdict
from pipeline.truth.withheld_ids import WITHHELD_PREFIX, withheld_id


class SourceTables:
    """The `stored_` tables hold all that is loaded. The others leave out the terms on demand that are not in use."""

    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        self.cohorts = truth.sources(PATIENT_KIND)
        self.knowledge_sources = truth.sources(*KNOWLEDGE_KINDS)
        self._verdicts = truth.verdicts.active()

    def verdicts_on(self, kind: SubjectKind) -> list[Verdict]:
        return [verdict for verdict in self._verdicts if verdict.subject.kind == kind]

    @cached_property
    def layer(self) -> ConceptLayer:
        layer = built_in_layer()
        for source in self.knowledge_sources:
            layer = layer.extended(source.info.additions)
        # An accepted fact outlives the source that brought its relation or its types.
        types = {name for fact in self._affirmed for name in fact.a.types + fact.b.types}
        relations = {fact.relation for fact in self._affirmed}
        orphans = {"concepts": types - layer.concepts.keys(), "relations": relations - layer.relations.keys()}
        return layer.extended({part: {name: {} for name in sorted(names)} for part, names in orphans.items() if names})

    @cached_property
    def terms(self) -> pd.DataFrame:
        """The columns of `stored_terms`. A term on demand that only patients need does not count as `knowledge`."""
        terms = pd.concat([self.reviewed_terms, self._source_terms], ignore_index=True)
        # Two sources may hold one person, so text is public only if it is public in some source.
        if terms["private"].any():
            is_shared = rows_of(terms["term"][~terms["private"]], terms["term"]) >= 0
            terms["private"] &= ~is_shared
        return terms

    @cached_property
    def identifiers(self) -> pd.DataFrame:
        """term, xref and source, and `knowledge` as in `terms`."""
        return self._with_patients_needs(self._in_use(self.stored_identifiers))

    @cached_property
    def stored_digest(self) -> str:
        """Of all that `stored` holds."""
        sources = (*self.knowledge_sources, *self.cohorts)
        tables = [(source.name, source.info.kind, source.terms.digest, source.facts.digest) for source in sources]
        return value_digest([tables, sorted(self._splits)])

    @cached_property
    def stored(self) -> StoredTables:
        return self.truth.blobs.derived("sources", self.stored_digest, lambda: StoredTables(self.truth, self._splits))

    @property
    def stored_terms(self) -> pd.DataFrame:
        return self.stored.terms

    @cached_property
    def unused_terms(self) -> pd.DataFrame:
        """The rows of `stored_terms` that `terms` leaves out."""
        return self.stored_terms[rows_of(self.unused, self.stored_terms["term"]) >= 0]

    @property
    def stored_identifiers(self) -> pd.DataFrame:
        return self.stored.identifiers

    @property
    def stored_cross_references(self) -> pd.DataFrame:
        """Like `stored_identifiers`, but these do not say that two things are the same."""
        return self.stored.cross_references

    @property
    def stored_statements(self) -> pd.DataFrame:
        return self.stored.statements

    @property
    def on_demand(self) -> pd.Index:
        return self.stored.on_demand

    @cached_property
    def affirmed_terms(self) -> "pd.Series[str]":
        """The ends of accepted facts, which may be in no source any more."""
        return pd.Series([side.term for fact in self._affirmed for side in (fact.a, fact.b)], dtype="str")

    @cached_property
    def accepted_as_knowledge(self) -> list[str]:
        """The terms on demand that reviewers accepted something about, unless a patient's record brought them up."""
        subjects = [verdict.subject for verdict in self._verdicts if HOLDS_TRUE.get(verdict.decision)]
        if not subjects:
            return []
        judged = [term for one in subjects for side in (one.a, one.b) for term in (*side.terms, *side.judged)]
        terms = self.stored_terms[rows_of(judged, self.stored_terms["term"]) >= 0]
        terms = terms[~terms["on_demand"]]
        known = set(terms["term"][terms["knowledge"]].tolist())
        recorded = set(terms["term"][~terms["knowledge"]].tolist()) - known
        accepted: set[str] = set()
        for subject in subjects:
            sides = [{*side.terms, *side.judged} for side in (subject.a, subject.b)]
            if subject.kind != "fact" and recorded & (joined := sides[0] | sides[1]):
                # A merge with a knowledge source's term holds whatever the patients have.
                accepted.update((subject.a.term, subject.b.term) if known & joined else ())
            else:
                accepted.update(*(side for side in sides if not recorded & side))
        return sorted(term for term in accepted if term in self.on_demand)

    @cached_property
    def synonyms(self) -> pd.DataFrame | None:
        tables = [source.synonyms.read() for source in self.truth.sources(TERMINOLOGY_KIND)]
        return pd.concat(tables, ignore_index=True) if tables else None

    def with_splits(self, source: str, table: pd.DataFrame, *term_columns: str) -> pd.DataFrame:
        """A source's table, with a new id for each term that a person has split from the other sources' use of it."""
        return self.stored.with_splits(source, table, *term_columns)

    @cached_property
    def halves(self) -> dict[str, str]:
        """The original term of each that a split has made."""
        return {half: whole for (_, whole), half in self._splits.items()}

    @cached_property
    def placer(self) -> TermPlacer:
        return TermPlacer(self._source_terms, self.truth.verdicts.all(), self.halves)

    @cached_property
    def split_tallies(self) -> list[Tally]:
        return list(tally_by(self.verdicts_on("split"), lambda verdict: verdict.subject.id).values())

    @cached_property
    def merge_tallies(self) -> dict[frozenset[tuple[str, ...]], Tally]:
        """By the terms that each of the two sides may be today."""
        return tally_by(self.verdicts_on("merge"), lambda verdict: frozenset(self.merge_ends(verdict.subject)))

    def merge_ends(self, subject: Subject) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self._merge_end(subject.a), self._merge_end(subject.b)

    def _merge_end(self, side: Side) -> tuple[str, ...]:
        if side.term.startswith(WITHHELD_PREFIX):
            return (self._private_terms_by_hash.get(side.term, side.term),)
        return self.placer.place(side).terms or (side.term,)

    @cached_property
    def _private_terms_by_hash(self) -> dict[str, str]:
        terms = self.stored_terms
        return {withheld_id(term): term for term in terms["term"][terms["private"]].tolist()}

    @cached_property
    def pair_verdicts(self) -> pd.DataFrame:
        """The decisions as the aligner takes them, oldest first. A split is a rejection of its two halves."""
        rows: list[tuple[int, str, str, bool, str, str]] = []
        for tally in self.merge_tallies.values():
            # Two names stay apart while reviewers dispute their merge.
            if tally.result is None and not tally.is_disputed:
                continue
            pairs, accepted = list(product(*self.merge_ends(tally.subject))), tally.result is True
            if accepted and len(pairs) > 1:
                continue  # It is back for review.
            votes = tally.holding(accepted)
            who = ", ".join(vote.who for vote in votes)
            rows += [(votes[-1].number, a, b, accepted, who, votes[-1].when) for a, b in pairs if a != b]
        for tally in self.split_tallies:
            last = tally.verdicts[-1]
            for whole, half in self._split_terms(tally).items():
                rows.append((last.number, whole, half, False, last.who, last.when))
        return PAIR_VERDICTS.from_rows(row[1:] for row in sorted(rows))

    @cached_property
    def _source_terms(self) -> pd.DataFrame:
        return self._with_patients_needs(self._in_use(self.stored_terms))

    @cached_property
    def unused(self) -> pd.Index:
        """The terms on demand that have not joined the graph."""
        if not len(self.on_demand):
            return self.on_demand
        return self.on_demand[rows_of(pd.Index(self.truth.alignment.in_use.read()["term"]), self.on_demand) < 0]

    def _in_use(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[rows_of(self.unused, table["term"]) < 0].reset_index(drop=True) if len(self.unused) else table

    def _with_patients_needs(self, table: pd.DataFrame) -> pd.DataFrame:
        """Which rare codes are in use would tell what the patients have."""
        if not (len(self.on_demand) and self.cohorts):
            return table
        in_use = self.truth.alignment.in_use.read()
        for_patients = rows_of(pd.Index(in_use["term"][in_use["for_patients"]]), table["term"]) >= 0
        return table.assign(knowledge=table["knowledge"] & ~for_patients)

    @cached_property
    def _splits(self) -> Splits:
        return {
            (tally.subject.source, whole): half
            for tally in self.split_tallies
            for whole, half in self._split_terms(tally).items()
        }

    def _split_terms(self, tally: Tally) -> dict[str, str]:
        """The term that a split is about, or those of that name if its source has retyped it."""
        if not (tally.result or tally.is_disputed):
            return {}
        split = tally.subject
        terms = self.truth.source(split.source).terms.read()
        own = terms[terms["term"] == split.a.term]
        if own.empty:
            own = terms[(terms["name"] == split.a.name) & ~terms["term"].isin(split.a.other_meanings)]
        return {term: f"{term}@{split.source}" for term in own["term"]}

    @cached_property
    def _affirmed(self) -> list[Subject]:
        """The facts that some reviewer holds to be true."""
        tallies = tally_by(self.verdicts_on("fact"), lambda verdict: verdict.subject.id).values()
        return [vote.subject for tally in tallies for vote in tally.counted if HOLDS_TRUE.get(vote.decision)]

    @cached_property
    def reviewed_terms(self) -> pd.DataFrame:
        """The ends of accepted facts, which stay when no source has them any more."""
        rows = []
        for side in dict.fromkeys(side for fact in self._affirmed for side in (fact.a, fact.b)):
            today = self.placer.place(side).terms
            if not today or side.term in today:
                types = sorted(self.placer.types[side.term]) if today else side.types
                rows += [(side.term, side.name, kind) for kind in types]
        table = pd.DataFrame(rows, columns=["term", "name", "type"], dtype="str").drop_duplicates()
        reviewed = term_rows(TERMS.check(table), REVIEW_SOURCE, knowledge=True, own=True)
        if not rows:
            return reviewed
        # Accepting a fact makes neither a patient's name knowledge, nor a reference term the user's own.
        of_patients = self._source_terms.loc[~self._source_terms["knowledge"], "term"]
        terms = reviewed["term"]
        return reviewed.assign(knowledge=rows_of(of_patients, terms) < 0, own=~terms.isin(self.placer.types))
