"""Bound what old runs keep in the database and on the disk."""

from cypher.database import Database
from cypher.runs import delete_runs, list_runs
from pipeline.snapshot import all_snapshots, delete_snapshots
from pipeline.truth import Truth
from pipeline.workspace import Workspace

RUN_NODES_KEPT = 1000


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
    delete_snapshots(workspace.snapshots, keep={*kept, *snapshots[:1], *waiting[:keep_runs]})
