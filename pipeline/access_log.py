"""Who was shown which patients, and when. It is a file of JSON lines that only grows, and holds no patient's id."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Lock
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, StringConstraints, ValidationError

from domain.errors import MellitusError
from domain.progress import log
from domain.storage_files import OWNER_ONLY_FILE
from pipeline.pseudonyms import PSEUDONYM_PATTERN

# A patient's own page; a list that has the patient; a search that found the patient's id.
ViewKind = Literal["record", "list", "search"]

_APPENDING = Lock()


class PatientAccess(BaseModel):
    time: AwareDatetime
    account: str
    address: str  # of the client
    view: ViewKind
    source: str
    patients: list[Annotated[str, StringConstraints(pattern=PSEUDONYM_PATTERN)]]


def log_access(path: Path, access: PatientAccess) -> None:
    """It is on the disk when this returns. What cannot be logged must not be shown."""
    try:
        _append(path, [access.model_dump_json().encode()])
    except OSError as error:
        raise MellitusError(f"No patient is shown, since {path} cannot be written: {error.strerror}.") from None


def restore_accesses(path: Path, saved: bytes) -> None:
    """Add the saved lines that the log lacks. None is taken away, so a restore cannot hide a view."""
    present = path.read_bytes().splitlines() if path.exists() else []
    if missing := Counter(saved.splitlines()) - Counter(present):
        _append(path, missing.elements())


def logged_accesses(path: Path) -> Iterator[PatientAccess]:
    """In the order of the file, where restored entries follow later ones."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield PatientAccess.model_validate_json(line)
            except ValidationError:
                log.warning("Line %d of %s is damaged, and is left out.", number, path)


def _append(path: Path, lines: Iterable[bytes]) -> None:
    with _APPENDING, open(path, "a+b", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY_FILE)) as file:
        # A crash may have left half a line, which must not take the next with it.
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        start = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(start + b"\n".join(lines) + b"\n")
        file.flush()
        os.fsync(file.fileno())
