"""The migration of a store or a backup from format 1."""

from typing import Literal

import pandas as pd
from pydantic import BaseModel, TypeAdapter

from domain.concepts import RESERVED_RELATIONS, UNKNOWN_TYPE, built_in_layer
from domain.records import CONTEXT, EVENTS, PATIENTS, Records
from domain.statements import CONTRAINDICATION, TERMS
from etl.knowledge.diakg import reread_statements
from etl.knowledge.format_1 import reread_words
from etl.patients.event_items import FAMILIES
from etl.patients.format_1 import upgrade_records
from etl.patients.privacy.personal_ids import count_personal_ids
from etl.patients.privacy.private_terms import CODED_TERMS
from etl.patients.privacy.rescrubbing import scrubbed_again
from etl.patients.privacy.striking import strike_name
from pipeline.truth.stored_cohort import StoredCohort
from pipeline.truth.stored_source import KNOWLEDGE_KINDS, PATIENT_KIND, UNSTATED_STRENGTH, StoredSource
from pipeline.truth.typed_store import Truth
from pipeline.truth.verdicts import VERDICTS, Decision, Side, Subject, Verdict
from pipeline.truth.withheld_terms import withhold_terms

TABLE_KINDS = ("triples", "tcm")
TABLE_REASON = "Rows that deny a fact may be stored as facts, and columns may have been misread."
PERSONAL_IDS_REASON = "Some patient ids look like names, phone numbers or identity numbers. Use record numbers."


class Format1Verdict(BaseModel):
    kind: Literal["merge", "prediction", "split"]
    a: Side
    relation: str  # of a split, this is the source
    b: Side
    decision: Decision
    who: str
    when: str
    note: str = ""
    cause: str = ""  # the id of a subject


def upgrade_truth(truth: Truth) -> None:
    """Stage the whole change. Columns that are new in format 2 are optional, so tables that lack them read as is."""
    for source in truth.sources(*KNOWLEDGE_KINDS):
        _upgrade_facts(source)
    former_terms = [source.terms.read().assign(private=True) for source in truth.sources(PATIENT_KIND)]
    for source in truth.sources(PATIENT_KIND):
        _upgrade_patients(source)
    _upgrade_verdicts(truth)
    withhold_terms(truth, pd.concat([*former_terms, _terms_of_gone_patients(truth)], ignore_index=True))
    # The aligner's results rest on the terms, and are worked out again.
    truth.alignment.blocks_inputs.write("")
    truth.alignment.queue_inputs.write("")


def _upgrade_facts(source: StoredSource) -> None:
    facts = source.facts.read()
    if source.info.kind == "diakg":
        facts = reread_statements(facts, source.terms.read())
    if source.info.kind == "sdkg":
        facts = facts.assign(mined=True)
        source.update_info(counts=source.info.counts | {"mined": source.info.counts["facts"]})
    if source.info.kind in TABLE_KINDS:
        source.update_info(reasons_to_reload=[TABLE_REASON])
    facts = _upgrade_own_relations(source, facts)
    unstated = (facts["relation"] == CONTRAINDICATION) & (facts["strength"] == "")
    source.facts.write(facts.assign(strength=facts["strength"].mask(unstated, UNSTATED_STRENGTH)))


def _upgrade_own_relations(source: StoredSource, facts: pd.DataFrame) -> pd.DataFrame:
    """A relation that a source brought may be a caution or a denial, or have a name that format 2 reserves."""
    relations = source.info.additions.get("relations")
    if not isinstance(relations, dict):
        return facts
    reread = reread_words(facts, relations.keys() - built_in_layer().relations.keys())
    replaced = set(facts["relation"].unique()) - set(reread["relation"].unique())
    new_names = {name: f"{name}_" for name in relations.keys() & RESERVED_RELATIONS}
    renamed = {new_names.get(name, name): definition for name, definition in relations.items() if name not in replaced}
    source.update_info(additions=source.info.additions | {"relations": renamed})
    return reread.assign(relation=reread["relation"].replace(new_names))


def _upgrade_patients(source: StoredSource) -> None:
    tables = {schema.name: source.table(schema) for schema in (PATIENTS, EVENTS, CONTEXT)}
    stored = Records(**{name: table.read() for name, table in tables.items()})
    upgraded = upgrade_records(scrubbed_again(stored), source.outcome_rules.read())
    records = upgraded.records
    for table in tables.values():
        table.drop()
    source.outcome_rules.write(upgraded.rules)
    StoredCohort(source).replace([(records.patients["patient"].tolist(), records)])
    reasons = upgraded.reasons_to_reload
    if count_personal_ids(records.patients["patient"].tolist()):
        reasons = [*reasons, PERSONAL_IDS_REASON]
    counts = source.info.counts | {"events": len(records.events)}
    # A file may be named after a patient, and today's readers would read it again in any case.
    source.update_info(counts=counts, reasons_to_reload=reasons, files={})


def _terms_of_gone_patients(truth: Truth) -> pd.DataFrame:
    """Format 1 left the terms of forgotten and unloaded patients in the alignment and the verdicts.

    It does not say which source a term came from. A name that a verdict holds and no source has is taken for a
    patient's if it has an identifier in it, or if it was merged or split and some patient has been forgotten.
    """
    present = {term for source in truth.sources() for term in source.terms.read()["term"].tolist()}
    queue, families = truth.alignment.queue.read(), tuple(f"{family}:" for family in FAMILIES.values())
    judged: set[str] = set()
    names: dict[str, str] = {}
    for verdict in truth.verdicts.all():
        for side in (verdict.subject.a, verdict.subject.b):
            own = {term: term.partition(":")[2] for term in side.terms} | {side.term: side.name}
            judged |= own.keys()
            may_be_forgotten = verdict.subject.kind != "fact" and bool(truth.forgotten.all())
            for term, name in own.items():
                is_suspect = (may_be_forgotten and term.startswith((*families, *CODED_TERMS))) or strike_name(
                    name
                ) != name
                if is_suspect and term.rpartition("@")[0] not in present:
                    names[term] = name
    aligned = {*truth.alignment.seen.read()["term"].tolist(), *queue["a"].tolist(), *queue["b"].tolist()}
    names |= {term: term.partition(":")[2] for term in aligned - judged}
    gone = pd.DataFrame(
        [pair for pair in names.items() if pair[0] not in present], columns=["term", "name"], dtype="str"
    )
    return TERMS.check(gone.assign(type=UNKNOWN_TYPE, private=True))


def _upgrade_verdicts(truth: Truth) -> None:
    """In format 1 the last verdict on a subject held by itself, and an undo took back the last, whoever gave it."""
    if VERDICTS not in truth.blobs:
        return
    entries = TypeAdapter(list[Format1Verdict]).validate_json(truth.blobs.content(VERDICTS))
    terms_named = _terms_by_name(truth, {side.name for entry in entries for side in (entry.a, entry.b)})
    subjects = [_subject(entry, terms_named) for entry in entries]
    not_undone: dict[str, list[int]] = {}
    verdicts = []
    for number, (entry, subject) in enumerate(zip(entries, subjects, strict=True)):
        earlier = not_undone.setdefault(subject.id, [])
        undoes = earlier.pop() if entry.decision == "undone" and earlier else None
        if entry.decision != "undone":
            earlier.append(number)
        # A consequence was logged just before its cause.
        causes = (later for later in range(number, len(entries)) if subjects[later].id == entry.cause)
        cause = next(causes, None) if entry.cause else None
        given = entry.model_dump(include={"decision", "who", "when", "note"})
        verdicts.append(Verdict(number=number, subject=subject, settles=True, undoes=undoes, cause=cause, **given))
    truth.verdicts.replace(verdicts)


def _terms_by_name(truth: Truth, names: set[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {name: set() for name in names}
    for source in truth.sources():
        terms = source.terms.read()
        for term, name in terms.loc[terms["name"].isin(names), ["term", "name"]].itertuples(index=False):
            found[name].add(term)
    return found


def _subject(entry: Format1Verdict, terms_named: dict[str, set[str]]) -> Subject:
    def with_other_meanings(side: Side) -> Side:
        namesakes = terms_named[side.name]
        # If no judged term is left, its name has been retyped, and the verdict is to follow it.
        others = namesakes - set(side.judged) if namesakes & set(side.judged) else set()
        return side.model_copy(update={"other_meanings": tuple(sorted(others))})

    a, b = with_other_meanings(entry.a), with_other_meanings(entry.b)
    if entry.kind == "prediction":
        return Subject(kind="fact", a=a, b=b, relation=entry.relation)
    return Subject(kind=entry.kind, a=a, b=b, source=entry.relation)
