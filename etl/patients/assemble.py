"""From what a format's reader extracted to Records. Every format passes through here."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from domain.errors import InputError
from domain.records import CONTEXT, Records
from etl.patients.clinical_content import lack_content, with_void_results
from etl.patients.codes import CODE_AS_DECIMAL
from etl.patients.corrections.cancellations import cancellations_among
from etl.patients.corrections.demographics import statements_in
from etl.patients.corrections.reconcile import Statements, reconcile
from etl.patients.corrections.replacements import RECORD, VERSION, WITHDRAWAL, hashed_records
from etl.patients.corrections.versions import NEW, Stage, stages_of
from etl.patients.emr_options import EmrOptions
from etl.patients.event_items import describe_items
from etl.patients.extract import RAW_EVENT_COLUMNS, RAW_PATIENT_COLUMNS, Extract, Load
from etl.patients.frames import are_among, is_in, stack
from etl.patients.privacy.scrubbing import check_ids, without_identities
from etl.patients.units.result_numbers import with_assumed_units

TURNS_PER_FILE = 2**32


def assemble(extract: Extract, options: EmrOptions) -> Load:
    notes = list(extract.notes)
    rows = with_void_results(_versioned(extract.events, RAW_EVENT_COLUMNS))
    if count := int(((rows.patient == "") & ~rows.void).sum()):
        raise InputError(f"{count:,} of the events name no patient. Fill in or remove them.")
    described = _described(rows, stack(extract.identities, {"patient": "str", "text": "str"}), notes)
    patients = _versioned(extract.patients, RAW_PATIENT_COLUMNS)
    events = described[~described.void] if described.void.any() else described
    events = with_assumed_units(events, options.unit, patients)
    people = stack([patients, events[["patient"]].drop_duplicates()], {"patient": "str", "age_band": "str"})
    check_ids(pd.concat([people.patient, rows.patient[rows.void & (rows.patient != "")]]).drop_duplicates())
    said = Statements(
        events=events,
        context=_by_file(extract.context, {name: dtype for name, dtype in CONTEXT.dtypes.items() if name != "order"}),
        people=people,
        versions=_withdrawals(rows, events),
        cancellations=cancellations_among(described),
        demographics=statements_in(patients, notes),
    )
    records, removed = reconcile(said, options.correct, notes)
    notes += _counts(records, int((rows.void & (stages_of(rows.version) != Stage.ORDINARY)).sum()), len(removed))
    return Load.of(records, notes)


def _by_file(tables: list[pd.DataFrame], columns: Mapping[str, str]) -> pd.DataFrame:
    numbers = np.repeat(np.arange(len(tables)) + NEW, [len(table) for table in tables])
    return stack(tables, columns).assign(file=numbers)


def _versioned(tables: list[pd.DataFrame], columns: Mapping[str, str]) -> pd.DataFrame:
    rows = _by_file(tables, columns)
    return rows.assign(
        origin=rows.file * TURNS_PER_FILE + rows.turn.fillna(0).astype("int64"),
        version=rows.version.fillna(int(Stage.ORDINARY)).astype("int64"),
    )


def _described(rows: pd.DataFrame, identities: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The rows that name a test, a drug or a diagnosis, with their terms."""
    whole = {column: rows[column].str.replace(CODE_AS_DECIMAL, r"\1", regex=True) for column in ("code", "name")}
    rows = without_identities(rows.assign(**whole), identities, notes)
    named = (rows.code != "") | (rows.name != "") | (rows.own_code != "")
    if count := int((~named & ~rows.void).sum()):
        notes.append(f"{count:,} events have neither a code nor a name, and are left out.")
    rows = rows if named.all() else rows[named]
    rows = rows.assign(**describe_items(rows))
    empty = lack_content(rows)
    if count := int((empty & ~rows.void).sum()):
        notes.append(f"{count:,} rows have no clinical content, as spare tubes and line flushes, and are left out.")
    return rows[~empty] if empty.any() else rows


def _withdrawals(rows: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """The versions of records that have a void row and no event."""
    void = rows.loc[rows.void & (rows.record != ""), VERSION]
    row = [*RECORD, "origin"]
    partly_void = are_among(void[row], events.loc[is_in(events.record, void.record), row])
    withdrawn = void[~partly_void].assign(digest=WITHDRAWAL, current=True)
    # `forget` cannot find a row that names no patient, so such a row holds no id.
    ownerless = withdrawn.record[withdrawn.patient == ""]
    withdrawn.loc[ownerless.index, "record"] = hashed_records(ownerless)
    return withdrawn


def _counts(records: Records, void: int, removed: int) -> list[str]:
    events = records.events
    counts = {
        "entries are cancelled, in error or without a result yet, and are not events.": void,
        "events are cancelled or replaced by other rows of these files.": removed,
        "events have no date. They come first in their patients' histories, and beside dated ones weigh on no risk.": (
            events.time.isna() & events.visit.isna()
        ).sum(),
        "patients have no events in these files.": len(records.patients) - events.patient.nunique(),
    }
    return [f"{count:,} {text}" for text, count in counts.items() if count]
