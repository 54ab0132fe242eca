"""What stands for a patient in an address and in the access log: a keyed hash of the source and the id.

No table leads back from it. It is resolved by hashing the ids that are loaded, so `forget` has nothing to erase.
"""

import hashlib
import secrets
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from filelock import BaseFileLock, FileLock

from domain.errors import MellitusError
from domain.storage_files import make_private_folder, replacing
from pipeline.truth.stored_source import StoredSource

KEY_BYTES, PSEUDONYM_BYTES = 32, 8
PSEUDONYM_PATTERN = f"^[0-9a-f]{{{2 * PSEUDONYM_BYTES}}}$"


class Pseudonyms:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def of(self, source: str, patient: str) -> str:
        text = f"{source}\0{patient}".encode(errors="replace")
        return hashlib.blake2b(text, key=self._key, digest_size=PSEUDONYM_BYTES).hexdigest()


def read_pseudonyms(key_file: Path) -> list[Pseudonyms]:
    """By the key in use, and then by any that a restore has put out of use. Makes a key if there is none."""
    with _locked(key_file):
        if not key_file.exists():
            with replacing(key_file) as draft:
                draft.write_bytes(secrets.token_bytes(KEY_BYTES))
    content = key_file.read_bytes()
    if not content or len(content) % KEY_BYTES:
        raise MellitusError(f"{key_file} is damaged. Restore it, or delete it and lose the access log's ids.")
    return list(map(Pseudonyms, _keys_in(content)))


def restore_keys(key_file: Path, saved: bytes) -> None:
    """The saved key comes into use. The workspace's own stays behind it, for the entries that were logged under it."""
    with _locked(key_file):
        if keys := _keys_in(saved) + _keys_in(key_file.read_bytes() if key_file.exists() else b""):
            with replacing(key_file) as draft:
                draft.write_bytes(b"".join(dict.fromkeys(keys)))


def _keys_in(content: bytes) -> list[bytes]:
    return [content[end - KEY_BYTES : end] for end in range(KEY_BYTES, len(content) + 1, KEY_BYTES)]


def _locked(key_file: Path) -> BaseFileLock:
    make_private_folder(key_file.parent)
    return FileLock(key_file.with_suffix(".lock"), mode=0o600)


class LoadedPatients:
    """Finds the source and the id behind a pseudonym."""

    def __init__(self, pseudonyms: Pseudonyms, cohorts: Iterable[StoredSource]) -> None:
        self._ids = {cohort.name: cohort.patients.read()["patient"] for cohort in cohorts}
        self._numbers = {
            source: np.fromiter((int(pseudonyms.of(source, one), 16) for one in ids.tolist()), np.uint64, len(ids))
            for source, ids in self._ids.items()
        }
        self._orders = {source: numbers.argsort() for source, numbers in self._numbers.items()}
        self.counts = {source: len(ids) for source, ids in self._ids.items()}

    def behind(self, pseudonym: str) -> tuple[str, str] | None:
        number = np.uint64(int(pseudonym, 16))
        for source, numbers in self._numbers.items():
            order = self._orders[source]
            place = numbers.searchsorted(number, sorter=order)
            if place < len(order) and numbers[order[place]] == number:
                return source, self._ids[source].iloc[order[place]]
        return None
