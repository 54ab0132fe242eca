"""A backup is a zip of the truth, the history of runs, the live snapshot, the access log and users' additions."""

import hashlib
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import TypedDict

from pydantic import BaseModel

from cypher.additions import Additions, read_additions, write_additions
from cypher.blanking import blank_entities
from cypher.database import Transaction
from cypher.run_nodes import Run, delete_runs, list_runs, live_run, save_run, supersede_live_run
from cypher.schema import FORMAT, check_format
from domain.errors import InputError
from domain.progress import log
from domain.storage_files import make_private_folder, replacing
from pipeline.access_log import restore_accesses
from pipeline.pseudonyms import restore_keys
from pipeline.snapshot import MANIFEST, DamagedSnapshot, Snapshot, delete_snapshots, new_id
from pipeline.steps.access import writing
from pipeline.steps.forget import remove_forgotten
from pipeline.steps.forgotten_ids import read_forgotten_list, save_forgotten, saved_forgotten
from pipeline.steps.merge_terms import derive_graph
from pipeline.steps.upgrade import stage_upgrade
from pipeline.steps.write_graph import write_graph
from pipeline.truth.forgotten import ForgottenPatient, forgotten_among
from pipeline.truth.stored_source import PATIENT_KIND
from pipeline.truth.typed_store import Truth
from pipeline.workspace import Workspace

INDEX = "backup.json"
KEYS, ACCESSES = "audit/pseudonym.key", "audit/access_log.jsonl"
UNREADABLE = (
    *(FileNotFoundError, IsADirectoryError, zipfile.BadZipFile, zlib.error, EOFError),
    *(KeyError, ValueError, TypeError, RecursionError),
)


class BackupFormat(BaseModel):
    format: int


class BackupIndex(BackupFormat):
    blobs: dict[str, str]  # each key of the truth with its SHA-256 sum, in the order of the zip's blobs/N
    runs: list[Run]
    additions: Additions


class BackupResult(TypedDict):
    backup: str
    sources: list[str]
    runs: int
    model: bool


class RestoreResult(TypedDict):
    restored: str
    sources: list[str]
    predictions: int


def backup(workspace: Workspace, path: Path) -> BackupResult:
    with writing(workspace, recover=False) as truth, replacing(path) as draft:
        truth.verdicts.catch_up()
        runs, contents, snapshot = list_runs(truth.database, True), truth.contents(), _live_snapshot(workspace, truth)
        # Another server may hold other people's data, and has backups of its own.
        additions = read_additions(truth.database, only_annotations=workspace.address is not None)
        if path.exists() and not (contents or any(additions.values())):
            raise InputError(f"The graph is empty, so {path} is not replaced. Check MELLITUS_HOME and NEO4J_URI.")
        index = BackupIndex(format=FORMAT, blobs=_digests(contents), runs=runs, additions=additions)
        with zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(INDEX, index.model_dump_json(exclude_unset=True))
            for number, content in enumerate(contents.values()):
                archive.writestr(f"blobs/{number}", content)
            # A backup of knowledge alone may be handed on, and whoever restores it must not come to share our key.
            if truth.sources(PATIENT_KIND) or workspace.access_log.exists():
                for name, file in (KEYS, workspace.pseudonym_key), (ACCESSES, workspace.access_log):
                    if file.exists():
                        archive.write(file, name)
            if snapshot:
                for name in (MANIFEST, *snapshot.manifest.files):
                    archive.write(snapshot.folder / name, f"snapshot/{name}")
        save_forgotten(workspace, truth)
        if workspace.accounts.exists():
            log.info("Accounts are not in a backup. To keep them, copy %s too.", workspace.accounts)
        sources = [source.name for source in truth.sources()]
        return BackupResult(backup=str(path), sources=sources, runs=len(runs), model=bool(snapshot))


def restore(workspace: Workspace, path: Path, force: bool, forgotten_file: Path | None = None) -> RestoreResult:
    """Patients stay forgotten if the backup, the graph, the workspace or `forgotten_file` lists them."""
    listed = [*saved_forgotten(workspace), *(_forgotten_in(forgotten_file) if forgotten_file else [])]
    with writing(workspace, recover=False) as truth:
        if (truth.sources() or truth.verdicts.all()) and not force:
            raise InputError("The graph is not empty. To replace it with the backup, give --force.")
        # Named like a snapshot, so that what a kill leaves of it is cleared away like one.
        scratch = workspace.snapshots / new_id()
        make_private_folder(scratch)
        try:
            index, contents = _unpack(path, scratch)
            kept = [Snapshot.open(held).verify().copy_into(workspace.snapshots).id for held in scratch.glob("snapshot")]
            if (scratch / KEYS).is_file():
                restore_keys(workspace.pseudonym_key, (scratch / KEYS).read_bytes())
            if (scratch / ACCESSES).is_file():
                restore_accesses(workspace.access_log, (scratch / ACCESSES).read_bytes())
        finally:
            shutil.rmtree(scratch)

        def replace_runs(transaction: Transaction) -> None:
            delete_runs(transaction, keep=[])
            supersede_live_run(transaction)  # One that a user's relationship has kept.
            for run in index.runs:
                save_run(transaction, run)
            blank_entities(transaction, erased)

        def put_back_additions(transaction: Transaction) -> None:
            write_additions(transaction, index.additions)
            blank_entities(transaction, erased)

        forgotten, is_new = [*truth.forgotten.all(), *listed], not truth.sources()
        truth.replace_contents(contents)
        truth.forgotten.add(forgotten)
        if index.format < FORMAT:
            stage_upgrade(truth)
        if is_new and not (forgotten or forgotten_file) and truth.sources(PATIENT_KIND):
            log.warning("Any patient forgotten since this backup was made is back. --forgotten FILE keeps them out.")
        save_forgotten(workspace, truth)
        erased = remove_forgotten(workspace, truth)
        graph = derive_graph(truth)
        truth.commit(also=replace_runs)
        delete_snapshots(workspace.snapshots, keep=kept)
        count = write_graph(graph, repair=True)
        if any(index.additions.values()):
            truth.database.atomically(put_back_additions)
        if is_new and not workspace.accounts.exists():
            log.info("Accounts are not in a backup. Copy any accounts.json to %s, or add them anew.", workspace.home)
        return RestoreResult(restored=str(path), sources=[source.name for source in truth.sources()], predictions=count)


def _forgotten_in(path: Path) -> list[ForgottenPatient]:
    return forgotten_among(_unpack(path, None)[1]) if zipfile.is_zipfile(path) else read_forgotten_list(path)


def _live_snapshot(workspace: Workspace, truth: Truth) -> Snapshot | None:
    live = live_run(truth.database)
    try:
        return Snapshot.open(workspace.snapshots / live.id).verify() if live else None
    except DamagedSnapshot as error:
        log.warning("The backup has the predictions but not their model: %s", error)
        return None


def _unpack(path: Path, folder: Path | None) -> tuple[BackupIndex, dict[str, bytes]]:
    """The snapshot, the access log and its key go into `folder`, if there is one."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Backups are not compressed, so one that would grow is not ours.
            if sum(member.file_size for member in archive.infolist()) > path.stat().st_size:
                raise zipfile.BadZipFile
            check_format(BackupFormat.model_validate_json(archive.read(INDEX)).format, f"The backup {path}")
            index = BackupIndex.model_validate_json(archive.read(INDEX))
            if folder:
                archive.extractall(
                    folder, [one for one in archive.namelist() if one.startswith(("snapshot/", "audit/"))]
                )
            contents = {key: archive.read(f"blobs/{number}") for number, key in enumerate(index.blobs)}
            if _digests(contents) != index.blobs:
                raise zipfile.BadZipFile
            return index, contents
    except UNREADABLE:
        raise InputError(f"{path} is missing, damaged, or not made by `mellitus db backup`.") from None


def _digests(contents: dict[str, bytes]) -> dict[str, str]:
    return {key: hashlib.sha256(content).hexdigest() for key, content in contents.items()}
