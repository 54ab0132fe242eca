"""Take patients out of the graph, the stored runs and the snapshots, and keep them out."""

import hashlib
import secrets
from collections.abc import Callable
from typing import Any

import pandas as pd

from etl.emr.terms import event_terms
from models.temporal.records import Records
from pipeline.derive.cohorts import RECORD_TABLES, stored_records
from pipeline.derive.merged import MergedGraph
from pipeline.snapshot import all_snapshots
from pipeline.steps.write_graph import write_graph
from pipeline.truth import Truth
from pipeline.workspace import Workspace
from support.errors import InputError

PatientTest = Callable[["pd.Series[str]"], "pd.Series[bool]"]


def forget(workspace: Workspace, patient: str, source: str | None) -> dict[str, Any]:
    with workspace.writing() as truth:
        holders = [
            name
            for name in truth.sources("emr")
            if source in (None, name) and (truth.table(f"source/{name}/patients")["patient"] == patient).any()
        ]
        if len(holders) > 1:
            raise InputError(f"That id is in {' and '.join(holders)}. Say which with --source.")
        if not holders:
            raise InputError("No loaded patient has that id. Check it, and --source.")
        entries = truth.document("forgotten", [])
        salt = entries[0]["salt"] if entries else secrets.token_hex(16)
        entry = {"source": holders[0], "salt": salt, "digest": _digest(salt, patient)}
        truth.put_document("forgotten", [*entries, entry])
        remove_forgotten(workspace, truth)
        write_graph(MergedGraph(truth))
    return {"forgotten": True, "source": holders[0]}


def remove_forgotten(workspace: Workspace, truth: Truth) -> None:
    for source in {entry["source"] for entry in truth.document("forgotten", [])} & truth.sources("emr").keys():
        counts = stage_records(truth, source, stored_records(truth, source))
        truth.put_document(f"source/{source}/about", truth.sources()[source] | {"counts": counts})
        purge_runs(workspace, truth, source, forgotten_test(truth, source))


def stage_records(truth: Truth, source: str, records: Records) -> dict[str, int]:
    """Stage a source's records, less the forgotten patients, whom its files may well still hold."""
    is_gone = forgotten_test(truth, source)
    tables = {part: getattr(records, part) for part in RECORD_TABLES}
    kept = Records(**{part: table[~is_gone(table["patient"])] for part, table in tables.items()})
    for part in RECORD_TABLES:
        truth.put_table(f"source/{source}/{part}", getattr(kept, part))
    truth.put_table(f"source/{source}/terms", event_terms(kept, truth.table(f"source/{source}/outcomes")))
    return {"patients": len(kept.patients), "events": len(kept.events)}


def purge_runs(workspace: Workspace, truth: Truth, source: str, is_gone: PatientTest = pd.Series.notna) -> None:
    """Remove some of a source's patients, or all of them, from what earlier runs have kept."""
    for name in truth.names("run/"):
        if name.endswith("/risks"):
            risks = truth.table(name)
            truth.put_table(name, risks[~((risks["source"] == source) & is_gone(risks["patient"]))])
    for snapshot in all_snapshots(workspace.snapshots):
        snapshot.remove_patients(source, is_gone)


def forgotten_test(truth: Truth, source: str) -> PatientTest:
    entries = [entry for entry in truth.document("forgotten", []) if entry["source"] == source]
    salts, digests = {entry["salt"] for entry in entries}, {entry["digest"] for entry in entries}
    return lambda ids: ids.isin([one for salt in salts for one in ids.unique() if _digest(salt, one) in digests])


def _digest(salt: str, patient: str) -> str:
    return hashlib.sha256(f"{salt}{patient}".encode()).hexdigest()
