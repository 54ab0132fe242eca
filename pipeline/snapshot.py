"""A snapshot: one folder that holds what a run learns from and, once trained, what it learned.

manifest.json                  format, id, and the SHA-256 sum of every finished file
knowledge/*.parquet            entities, facts, relations, rejected
patients/N/*.parquet           the records and the outcome rules: one folder for each source of patient records
model/knowledge/, model/N/     the link predictor and the risk models, with their predictions
"""

from __future__ import annotations

import json
import secrets
import shutil
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel, Field

from cypher.schema import FORMAT, check_format
from domain.errors import InputError, MellitusError
from domain.outcome_schema import OUTCOME_RULES
from domain.predictions import HELD_OUT, PREDICTIONS
from domain.records import RECORD_SCHEMAS, RecordParts, Records
from domain.risks import RISKS
from domain.run_metrics import RecordedSettings, RunMetrics
from domain.storage_files import (
    file_digest,
    make_private_folder,
    replacing,
    restrict_to_owner,
    value_digest,
    write_json,
)
from domain.tables import TableSchema

if TYPE_CHECKING:
    import pandas as pd

    from models.knowledge import Knowledge

MANIFEST = "manifest.json"
ID_PATTERN = "[0-9]" * 8 + "-*-*"
MODELS = "model"


class DamagedSnapshot(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is missing or damaged. Copy the snapshot again, or run `mellitus complete`.")


class Manifest(BaseModel):
    format: int = FORMAT
    id: str = Field(pattern=r"^[0-9A-Za-z-]+$")
    inputs: str  # the truth's digest
    cohorts: list[str]  # the sources of patient records, in the order of their folders
    files: dict[str, str] = {}
    metrics: RunMetrics | None = None  # once it is trained
    settings: RecordedSettings | None = None


class Cohort(NamedTuple):
    parts: RecordParts
    outcome_rules: pd.DataFrame


def new_id() -> str:
    """Ids sort by time."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + secrets.token_hex(2)


class Snapshot:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest, self.id = folder, manifest, manifest.id
        self.graph_folder, self.link_model = folder / "knowledge", folder / MODELS / "knowledge"

    @classmethod
    def create(
        cls, folder: Path, snapshot_id: str, inputs: str, knowledge: Knowledge, cohorts: Mapping[str, Cohort]
    ) -> Snapshot:
        make_private_folder(folder)
        snapshot = cls(folder, Manifest(id=snapshot_id, inputs=inputs, cohorts=list(cohorts)))
        for name, table in knowledge.tables().items():
            _write_table(snapshot.graph_folder / f"{name}.parquet", table)
        for source, cohort in cohorts.items():
            _write_table(
                _table_path(snapshot._patients(source), OUTCOME_RULES), OUTCOME_RULES.check(cohort.outcome_rules)
            )
            snapshot._write_records(source, cohort.parts(), written=restrict_to_owner)
        snapshot._seal(folder)
        return snapshot

    @classmethod
    def open(cls, folder: Path) -> Snapshot:
        with suppress(OSError, ValueError, KeyError, TypeError):
            values = json.loads((folder / MANIFEST).read_bytes())
            check_format(values["format"], f"The snapshot {folder}")
            if values.pop("digest") == value_digest(values):
                return cls(folder, Manifest.model_validate(values))
        raise DamagedSnapshot(folder / MANIFEST)

    @property
    def is_trained(self) -> bool:
        return self.manifest.metrics is not None

    @property
    def metrics(self) -> RunMetrics:
        return self.manifest.metrics or RunMetrics()

    def risk_model(self, source: str) -> Path:
        return self.folder / MODELS / str(self.manifest.cohorts.index(source))

    def knowledge(self) -> Knowledge:
        from models.knowledge import Knowledge  # `status` and `run` look at a snapshot without pandas.

        return Knowledge.read(self.graph_folder)

    def predictions(self) -> pd.DataFrame:
        return _read(self.link_model, PREDICTIONS)

    def held_out(self) -> pd.DataFrame:
        return _read(self.link_model, HELD_OUT)

    def cohort(self, source: str) -> Cohort:
        """Format 1 has fewer tables of records."""
        from domain.record_files import read_parts  # `status` and `run` look at a snapshot without pandas.

        folder = self._patients(source)
        paths = {schema: _table_path(folder, schema) for schema in RECORD_SCHEMAS if self._has(folder, schema)}
        return Cohort(partial(read_parts, paths), self.outcome_rules(source))

    def outcome_rules(self, source: str) -> pd.DataFrame:
        return _read(self._patients(source), OUTCOME_RULES)

    def risks(self, source: str) -> pd.DataFrame:
        return _read(self.risk_model(source), RISKS)

    def verify(self, *folders: Path) -> Snapshot:
        """All files, or those in `folders`."""
        for name, digest in self.manifest.files.items():
            path = self.folder / name
            if (not folders or path.parent in folders) and (not path.is_file() or file_digest(path) != digest):
                raise DamagedSnapshot(path)
        return self

    def seal_models(self, metrics: RunMetrics, settings: RecordedSettings) -> None:
        self.manifest.metrics, self.manifest.settings, self.manifest.format = metrics, settings, FORMAT
        self._seal(self.folder / MODELS)

    def take_over_checkpoints(self, interrupted: Snapshot) -> None:
        if not interrupted.is_trained and (interrupted.folder / MODELS).exists():
            (interrupted.folder / MODELS).rename(self.folder / MODELS)

    def copy_into(self, snapshots: Path, untrained: bool = False) -> Snapshot:
        """Copy into a workspace: as it is, or without its models and under a new id."""
        manifest = self.manifest.model_copy()
        if untrained:
            manifest.files = {name: one for name, one in manifest.files.items() if not name.startswith(f"{MODELS}/")}
            manifest.id, manifest.metrics, manifest.settings = new_id(), None, None
        copy = Snapshot(snapshots / manifest.id, manifest)
        make_private_folder(copy.folder)
        for name in manifest.files:
            make_private_folder((copy.folder / name).parent)
            shutil.copyfile(self.folder / name, copy.folder / name)
            restrict_to_owner(copy.folder / name)
        copy._write_manifest()
        return copy

    def remove_patients(self, source: str, is_gone: Callable[[pd.Series[str]], pd.Series[bool]]) -> None:
        if source not in self.manifest.cohorts:
            return
        try:
            self.verify()
        except DamagedSnapshot:
            shutil.rmtree(self.folder)  # It is of no use, and may still hold the patient.
            return
        # `status` and `run` look at a snapshot without pandas.
        from domain.record_files import patients_in
        from etl.patients.privacy.removal import without_patients
        from models.risk.forgetting import forget_in_model

        parts, folder, model = self.cohort(source).parts, self._patients(source), self.risk_model(source)
        paths = [_table_path(folder, schema) for schema in RECORD_SCHEMAS if self._has(folder, schema)]
        if not any(is_gone(patients_in(path)).any() for path in paths):
            return
        if not self.is_trained:
            shutil.rmtree(self.folder / MODELS, ignore_errors=True)
        # The records go last, so that after a kill they still show that there is work to do.
        if forget_in_model(model, (part.only(lambda ids: ~is_gone(ids)) for part in parts())):
            files = self.manifest.files
            self.manifest.files = {name: digest for name, digest in files.items() if (self.folder / name).exists()}
            self._write_manifest()
        if self._has(model, RISKS):
            risks = _read(model, RISKS)
            self._replace_table(model, RISKS, risks[~is_gone(risks["patient"])])
        self._write_records(source, (without_patients(part, is_gone) for part in parts()), written=self._seal)
        self._delete_unlisted_files(model, folder)

    def _write_records(self, source: str, parts: Iterable[Records], written: Callable[[Path], None]) -> None:
        from domain.record_files import write_parts  # `status` and `run` look at a snapshot without pandas.

        write_parts({schema: _table_path(self._patients(source), schema) for schema in RECORD_SCHEMAS}, parts, written)

    def _replace_table(self, folder: Path, schema: TableSchema, table: pd.DataFrame) -> None:
        _write_table(_table_path(folder, schema), table)
        self._seal(_table_path(folder, schema))

    def _delete_unlisted_files(self, *folders: Path) -> None:
        """Such as the drafts that a killed process left."""
        for path in [path for folder in folders for path in folder.rglob("*") if path.is_file()]:
            if path.relative_to(self.folder).as_posix() not in self.manifest.files:
                path.unlink()

    def _patients(self, source: str) -> Path:
        return self.folder / "patients" / str(self.manifest.cohorts.index(source))

    def _has(self, folder: Path, schema: TableSchema) -> bool:
        return _table_path(folder, schema).relative_to(self.folder).as_posix() in self.manifest.files

    def _seal(self, part: Path) -> None:
        """Record the files at or under `part` as finished."""
        contents = [part, *part.rglob("*")]
        for path in (self.folder, *contents):
            restrict_to_owner(path)
        paths = [path for path in contents if path.is_file()]
        digests = {path.relative_to(self.folder).as_posix(): file_digest(path) for path in paths}
        self.manifest.files = self.manifest.files | digests
        self._write_manifest()

    def _write_manifest(self) -> None:
        values = self.manifest.model_dump(mode="json")
        write_json(self.folder / MANIFEST, values | {"digest": value_digest(values)})


def all_snapshots(snapshots: Path) -> list[Snapshot]:
    """Those of a workspace that have a sound manifest, newest first."""
    found = []
    for folder in sorted(snapshots.glob("*"), reverse=True):
        with suppress(MellitusError):
            found.append(Snapshot.open(folder))
    return found


def delete_snapshots(snapshots: Path, keep: Container[str]) -> None:
    """Delete all of a workspace's but those with certain ids, unfinished and damaged ones too."""
    for folder in snapshots.glob(ID_PATTERN):
        if folder.is_dir() and folder.name not in keep:
            shutil.rmtree(folder)


def choose_snapshot(snapshots: Path, name: str | None, trained: bool) -> Snapshot:
    """The one with that id or in that folder; or else the workspace's newest, or newest `trained` one."""
    if name is not None:
        return Snapshot.open(Path(name) if Path(name).is_dir() else snapshots / name)
    for snapshot in all_snapshots(snapshots):
        if snapshot.is_trained or not trained:
            return snapshot
    wanted, command = ("trained snapshot", "train") if trained else ("snapshot", "snapshot")
    raise InputError(f"There is no {wanted} in {snapshots}. Run `mellitus {command}` or `mellitus complete` first.")


def _table_path(folder: Path, schema: TableSchema) -> Path:
    return folder / f"{schema.name}.parquet"


def _read(folder: Path, schema: TableSchema) -> pd.DataFrame:
    return schema.read_parquet(_table_path(folder, schema))


def _write_table(path: Path, table: pd.DataFrame) -> None:
    make_private_folder(path.parent)
    with replacing(path) as draft:
        table.to_parquet(draft, index=False, compression="zstd")
