"""The access log, with the ids of the patients who are still loaded."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import TypedDict

from domain.errors import MellitusError
from domain.progress import log
from pipeline.access_log import PatientAccess, logged_accesses
from pipeline.accounts import account_key
from pipeline.pseudonyms import LoadedPatients, read_pseudonyms
from pipeline.steps.access import reading
from pipeline.truth.stored_source import PATIENT_KIND
from pipeline.truth.typed_store import Truth
from pipeline.workspace import Workspace


class AccessRow(TypedDict):
    time: str
    account: str
    address: str
    view: str
    source: str
    patient: str | None  # None once the patient is forgotten or unloaded
    pseudonym: str


def patient_accesses(
    workspace: Workspace, patient: str | None, account: str | None, since: datetime | None, top: int
) -> list[AccessRow]:
    """The latest `top`, oldest first, a row for each patient. `patient` also finds one who has been forgotten."""
    if not workspace.access_log.exists():
        log.info("The workbench has shown no patient yet.")
        return []
    if not workspace.pseudonym_key.exists():
        raise MellitusError(f"{workspace.pseudonym_key} is missing, and the log names no patient without it.")
    keys, start, total = read_pseudonyms(workspace.pseudonym_key), since and since.astimezone(), 0
    wanted = cache(lambda source: {key.of(source, (patient or "").strip()) for key in keys})

    def matches() -> Iterator[tuple[datetime, int, PatientAccess, str]]:
        nonlocal total
        for access in logged_accesses(workspace.access_log):
            is_of_account = account is None or account_key(account) == account_key(access.account)
            if is_of_account and (start is None or access.time >= start):
                for one in access.patients:
                    if patient is None or one in wanted(access.source):
                        total += 1
                        yield access.time, total, access, one

    found = heapq.nlargest(top, matches())[::-1]
    if total > top:
        log.info("Showing the latest %d of %d. --top sets that.", top, total)
    with reading(workspace) as database:
        loaded = [LoadedPatients(key, Truth(database).sources(PATIENT_KIND)) for key in keys]
    return [
        AccessRow(
            time=access.time.astimezone().isoformat(timespec="seconds"),
            account=access.account,
            address=access.address,
            view=access.view,
            source=access.source,
            patient=next((behind[1] for one in loaded if (behind := one.behind(pseudonym))), None),
            pseudonym=pseudonym,
        )
        for _, _, access, pseudonym in found
    ]
