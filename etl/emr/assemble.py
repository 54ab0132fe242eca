"""From what a format's reader extracted to Records. Every format passes through here."""

import numpy as np

from etl.emr.extract import RAW_EVENT_COLUMNS, VERSION_COLUMNS, Extract, Load
from etl.emr.frames import stack
from etl.emr.history import arrange, without_doubles
from etl.emr.items import describe_items
from etl.emr.people import one_row_each
from etl.emr.privacy import check_ids, without_identities
from models.temporal.records import CONTEXT_COLUMNS
from support.errors import InputError
from support.progress import log


def assemble(extract: Extract) -> Load:
    events = stack(extract.events, RAW_EVENT_COLUMNS)
    part = np.repeat(np.arange(len(extract.events)), [len(table) for table in extract.events])
    if (events.patient == "").any():
        raise InputError(f"{(events.patient == '').sum():,} of the events name no patient. Fill in or remove them.")
    events = without_identities(events, stack(extract.identities, {"patient": "str", "text": "str"}))
    named = (events.code != "") | (events.name != "") | (events.own_code != "")
    if not named.all():
        log.info("%d events have neither a code nor a name, and are left out.", (~named).sum())
    events = events[named]
    events = events.assign(**describe_items(events))
    events = without_doubles(events, part[events.index])
    if undated := int((events.time.isna() & events.visit.isna()).sum()):
        log.info("%d events have no date, and count as earlier than the rest of their patients' histories.", undated)
    patients = one_row_each([*extract.patients, events[["patient"]].drop_duplicates()])
    check_ids(patients.patient)
    context = stack(extract.context, {name: dtype for name, dtype in CONTEXT_COLUMNS.items() if name != "order"})
    records = arrange(patients, events, context.drop_duplicates() if len(extract.context) > 1 else context)
    return Load(records.patients, records.events, records.context, stack(extract.withdrawn, VERSION_COLUMNS))
