"""Fit the models of a snapshot. This needs no database."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from domain.errors import TooLittleData
from domain.progress import log
from domain.records import joined_records
from domain.risks import RiskMetrics
from domain.run_metrics import RunMetrics
from models.completion.training_run import complete
from models.completion_settings import CompletionSettings
from models.leading_process import is_leader
from models.risk.risk_settings import RiskSettings
from pipeline.settings import overridden
from pipeline.snapshot import DamagedSnapshot, Snapshot, all_snapshots, choose_snapshot
from pipeline.steps.run_summary import RunSummary, summarise
from pipeline.workspace import Workspace


class TrainResult(RunSummary):
    snapshot: str
    folder: str


def train(workspace: Workspace, name: str | None, options: Mapping[str, object], cold: bool) -> TrainResult | None:
    """`options` override the settings of completion. None under torchrun, in every process but the leading one."""
    completion = overridden(workspace.settings.completion, options)
    snapshot = choose_snapshot(workspace.snapshots, name, trained=False)
    earlier = [] if cold else all_snapshots(workspace.snapshots)
    with TemporaryDirectory() as empty:
        if snapshot.is_trained and is_leader():  # It may be live, so it stays as it is.
            snapshot = snapshot.verify().copy_into(workspace.snapshots, untrained=True)
        elif snapshot.is_trained:  # The others write nothing, and like the leader must find no finished embedding.
            snapshot.link_model = Path(empty)
        metrics = train_snapshot(snapshot, completion, workspace.settings.risks, earlier)
    return TrainResult(snapshot=snapshot.id, folder=str(snapshot.folder), **summarise(metrics)) if is_leader() else None


def train_snapshot(
    snapshot: Snapshot, completion: CompletionSettings, risks: RiskSettings, earlier: list[Snapshot]
) -> RunMetrics:
    """Train, starting warm from the first of `earlier` that is trained and sound."""
    snapshot.verify()
    previous, metrics = _first_sound(earlier), RunMetrics()
    try:
        warm = previous.link_model if previous and previous.metrics.links else None
        metrics.links = complete(snapshot.knowledge(), completion, _made(snapshot.link_model), warm)
    except TooLittleData as error:
        metrics.notes.append(str(error))
    if not is_leader():
        return metrics
    for source in snapshot.manifest.cohorts:
        try:
            metrics.complications[source] = found = _train_risks(snapshot, source, risks, previous)
        except TooLittleData as error:
            metrics.notes.append(f"{source}: {error}")
            continue
        withheld = {name: outcome for name, outcome in found.outcomes.items() if not outcome.published}
        metrics.notes += [f"{source}: {name} is not published: {one.reason}" for name, one in withheld.items()]
    if not (metrics.links or metrics.complications):
        raise TooLittleData(" ".join(metrics.notes))
    snapshot.seal_models(metrics, {"completion": completion.model_dump(mode="json"), "risks": risks.model_dump()})
    return metrics


def _train_risks(snapshot: Snapshot, source: str, settings: RiskSettings, previous: Snapshot | None) -> RiskMetrics:
    # A graph without patients is trained without importing the risk models and the readers' rules.
    from etl.patients.format_1 import upgrade_records
    from etl.patients.outcomes.outcome_labels import label
    from models.risk.labelled_cohort import LabelledCohort
    from models.risk.prediction import predict_risks

    log.info("Learning the complications of %s", source)
    parts, rules = snapshot.cohort(source)
    if snapshot.manifest.format == 1:
        records, rules, _ = upgrade_records(joined_records(parts()), rules)
        parts = [records].__iter__
    warm = previous.risk_model(source) if previous and source in previous.metrics.complications else None
    cohort = LabelledCohort(parts, partial(label, rules=rules), rules["outcome"].unique().tolist())
    return predict_risks(cohort, settings, _made(snapshot.risk_model(source)), warm)


def _first_sound(snapshots: list[Snapshot]) -> Snapshot | None:
    for snapshot in snapshots:
        with suppress(DamagedSnapshot):
            if snapshot.is_trained:
                return snapshot.verify()
    return None


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder
