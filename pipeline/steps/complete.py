"""Snapshot, train and publish in one go; and the nightly run, which loads and aligns first."""

from importlib.metadata import version
from typing import Any

from cypher.runs import list_runs, live_run
from cypher.store import is_stale
from models.settings import CompletionSettings
from pipeline.settings import SourceSettings
from pipeline.snapshot import Snapshot, all_snapshots, new_id
from pipeline.steps.load import default_name, load
from pipeline.truth import Truth
from pipeline.workspace import Workspace
from support.errors import InputError
from support.files import value_digest
from support.progress import log

HEADLINE = ("model", "warm", "held_out", "mrr", "hits_at_1", "hits_at_3", "hits_at_10")

Report = dict[str, Any]


def complete(workspace: Workspace, truth: Truth, completion: CompletionSettings, cold: bool, force: bool) -> Report:
    from pipeline.derive.merged import MergedGraph
    from pipeline.steps.export import export
    from pipeline.steps.prune import prune
    from pipeline.steps.publish import publish, recorded
    from pipeline.steps.train import train

    database, run_id = truth.database, new_id()
    prune(workspace, database)  # First too, because the disk may be what failed last time.
    earlier = all_snapshots(workspace.snapshots)
    live = live_run(database)
    with recorded(database, run_id, recipe=_recipe(workspace, truth, completion)):
        snapshot = export(MergedGraph(truth), workspace.snapshots / run_id, run_id)
        _take_over_checkpoint(earlier, snapshot)
        warm = [] if cold else [one for one in earlier if live and one.id == live["id"]]
        metrics = train(snapshot, completion, workspace.settings.risks, warm)
        count = publish(workspace, Truth(database), snapshot, force)
    prune(workspace, database)
    return {"run": run_id, "predictions": count, **summary(metrics)}


def run(workspace: Workspace, sources: list[SourceSettings]) -> Report:
    settings = workspace.settings
    names = [source.name or default_name(source) for source in sources if source.kind != "emr"]
    if repeated := sorted({str(name) for name in names if names.count(name) > 1}):
        raise InputError(f"Two sources in {workspace.settings_file} are named {repeated[0]}. Give each its own `name`.")
    loads = [load(workspace, source) for source in sources]
    loaded = [report["source"] for report in loads if report["changed"]]
    with workspace.reading() as database:
        last = next(iter(list_runs(database)), {})
        is_done = last.get("status") not in ("failed", "running") and not is_stale(database)
        if is_done and last.get("recipe") == _recipe(workspace, Truth(database), settings.completion):
            log.info("Nothing has changed since run %s", last["id"])
            return {"changed": False, "run": last["id"]}

    from pipeline.steps.align import align

    with workspace.writing() as truth:
        aligned = align(truth)
        completed = complete(workspace, truth, settings.completion, cold=False, force=False)
    return {
        "changed": True,
        "loaded": loaded,
        "entities": aligned["entities"],
        "queued": aligned["queued"],
        **completed,
    }


def summary(metrics: dict[str, Any]) -> Report:
    """The few figures that a command prints; `mellitus runs --json` has them all."""
    report = {name: metrics[name] for name in HEADLINE if name in metrics}
    if "mrr" in metrics:
        report |= {"new_pairs_mrr": metrics["new_pairs"]["mrr"], "frequency_mrr": metrics["frequency"]["mrr"]}
        report["calibration_error"] = metrics["calibration"]["ece"]
    risks = {source: found["macro_auroc"] for source, found in metrics.get("complications", {}).items()}
    return report | {"complications_auroc": risks, "notes": metrics.get("notes", [])}


def _recipe(workspace: Workspace, truth: Truth, completion: CompletionSettings) -> str:
    """Equal for two runs that would learn the same things in the same way."""
    settings = workspace.settings
    parts = (completion, settings.risks, settings.publishing)
    return value_digest([truth.inputs_digest(), [part.model_dump() for part in parts], version("mellitus")])


def _take_over_checkpoint(earlier: list[Snapshot], snapshot: Snapshot) -> None:
    for last in earlier[:1]:
        if not last.is_trained and last.manifest["inputs"] == snapshot.manifest["inputs"]:
            for model in last.folder.glob("model"):
                model.rename(snapshot.folder / "model")
