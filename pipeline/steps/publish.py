"""Make a run's predictions the graph's :PREDICTED edges, all at once."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pandas as pd

from cypher.database import Database, Transaction, TransactionTooLarge
from cypher.runs import Run, change_status, delete_runs, list_runs, live_run, record_run
from pipeline.derive.merged import MergedGraph
from pipeline.derive.predictions import follow, members_of
from pipeline.failures import describe
from pipeline.nightly.journal import HeldBack, now
from pipeline.settings import PublishingSettings
from pipeline.snapshot import KNOWLEDGE_MODEL, Snapshot, all_snapshots
from pipeline.steps.forget import forgotten_test
from pipeline.steps.quality import why_worse
from pipeline.steps.write_graph import write_graph
from pipeline.truth import Truth
from pipeline.workspace import Workspace
from support.errors import InputError, MellitusError
from support.progress import log

RUN_NODES_KEPT = 1000


@contextmanager
def recorded(database: Database, run_id: str, **properties: Any) -> Iterator[None]:
    """Give a run its node, and note there why it ended, if not by publishing."""
    if not any(run["id"] == run_id and run["status"] in ("published", "superseded") for run in list_runs(database)):
        record_run(database, run_id, status="running", started=now(), reason=None, **properties)
    try:
        yield
    except BaseException as error:
        status = "held_back" if isinstance(error, HeldBack) else "failed"
        with suppress(MellitusError):
            change_status(database, "running", status, reason=describe(error), finished=now())
        raise


def publish(workspace: Workspace, truth: Truth, snapshot: Snapshot, force: bool = False) -> int:
    """Returns the number of :PREDICTED edges."""
    settings, manifest = workspace.settings.publishing, snapshot.manifest
    snapshot.verify()
    run = {"id": snapshot.id, "metrics": manifest["metrics"], "model": manifest["metrics"].get("model")}
    details = {name: run[name] for name in ("metrics", "model")} | {"settings": manifest["settings"]}
    record_run(truth.database, snapshot.id, snapshot=str(snapshot.folder), inputs=manifest["inputs"], **details)

    graph = MergedGraph(truth)
    _stage_knowledge(graph, snapshot)
    _stage_risks(truth, snapshot, settings)
    live = live_run(truth.database)
    if live and not force and (reason := why_worse(graph, live, run, settings.max_drop)):
        raise HeldBack(
            f"The new model is held back, and run {live['id']} stays live. {reason} "
            f"To publish it all the same: mellitus publish {snapshot.id} --force"
        )
    return make_live(graph, run, finished=now())


def make_live(graph: MergedGraph, run: Run, **properties: Any) -> int:
    def switch(transaction: Transaction, count: int) -> None:
        change_status(transaction, "published", "superseded")
        record_run(transaction, run["id"], status="published", reason=None, predictions=count, **properties)

    log.info("Publishing run %s", run["id"])
    try:
        return write_graph(graph, run, switch)
    except TransactionTooLarge as error:
        write_graph(graph)
        raise TransactionTooLarge(
            f"The run is too large for this server, so the earlier predictions stay. {error} Or lower "
            "`max_predictions` under [completion] or `max_patient_predictions` under [publishing]."
        ) from None


def rollback(truth: Truth, run_id: str | None) -> dict[str, Any]:
    runs = list_runs(truth.database)
    kept = [run for run in runs if run["status"] == "superseded" and truth.names(f"run/{run['id']}/")]
    live = live_run(truth.database)
    wanted = [run for run in kept if (run["id"] == run_id if run_id else live and run["started"] < live["started"])]
    if not wanted:
        choices = ", ".join(run["id"] for run in kept) or "none"
        raise InputError(f"There is no such earlier run to go back to. Runs that can be restored: {choices}.")
    return {"run": wanted[0]["id"], "predictions": make_live(MergedGraph(truth), wanted[0])}


def prune(workspace: Workspace, database: Database) -> None:
    """Keep the live run, the newest others that were published, and the newest snapshot, which may be retried."""
    keep_runs, runs, truth = workspace.settings.publishing.keep_runs, list_runs(database), Truth(database)
    kept = {run["id"] for run in runs if run["status"] == "published"}
    kept |= set([run["id"] for run in runs if run["status"] == "superseded"][:keep_runs])
    for run_id in {name.split("/")[1] for name in truth.names("run/")} - kept:
        truth.drop(f"run/{run_id}/")
    truth.commit(graph_follows=False)
    delete_runs(database, keep=[*kept, *(run["id"] for run in runs[:RUN_NODES_KEPT])])
    snapshots = [snapshot.id for snapshot in all_snapshots(workspace.snapshots)]
    # A snapshot that no run has used yet may be in training.
    waiting = [name for name in snapshots if name not in {run["id"] for run in runs}]
    for folder in workspace.snapshots.glob("*"):
        if folder.is_dir() and folder.name not in {*kept, *snapshots[:1], *waiting[:keep_runs]}:
            shutil.rmtree(folder)


def _stage_knowledge(graph: MergedGraph, snapshot: Snapshot) -> None:
    if "mrr" not in snapshot.manifest["metrics"]:
        return
    members = members_of(snapshot.table("knowledge/entities"))
    predictions = snapshot.table(f"{KNOWLEDGE_MODEL}/predictions")
    if 2 * len(follow(graph, members, predictions)) < len(predictions):
        raise InputError(
            f"Most entities of snapshot {snapshot.id} are no longer in the graph. Run `mellitus complete`."
        )
    graph.truth.put_table(f"run/{snapshot.id}/members", members)
    graph.truth.put_table(f"run/{snapshot.id}/predictions", predictions)
    graph.truth.put_table(f"run/{snapshot.id}/held_out", snapshot.table(f"{KNOWLEDGE_MODEL}/held_out"))


def _stage_risks(truth: Truth, snapshot: Snapshot, settings: PublishingSettings) -> None:
    parts = []
    for source, found in snapshot.manifest["metrics"].get("complications", {}).items():
        snapshot.remove_patients(source, forgotten_test(truth, source))
        number = snapshot.cohorts[source]
        terms = snapshot.table(f"patients/{number}/outcomes")[["outcome", "term"]].drop_duplicates("outcome")
        risks = snapshot.table(f"model/{number}/risks").merge(terms, on="outcome")
        if source in truth.sources("emr"):
            parts.append(risks.assign(source=source, model=found["model"]))
    if parts:
        risks = pd.concat(parts).sort_values("score", ascending=False, kind="stable")
        risks["rank"] = risks.groupby(["source", "patient"]).cumcount() + 1
        best = risks.sort_values("rank", kind="stable")[: settings.max_patient_predictions]
        truth.put_table(f"run/{snapshot.id}/risks", best)
