"""The workspace's note of its last run and its schedule. It is a file, so that it works when the database does not."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pipeline.failures import describe
from support.errors import MellitusError
from support.files import write_json


class HeldBack(MellitusError):
    """The new model is clearly worse than the published one."""


def now() -> datetime:
    return datetime.now(UTC)


def read_note(home: Path, name: str) -> dict[str, Any]:
    with suppress(FileNotFoundError):
        return dict(json.loads((home / f"{name}.json").read_text("utf-8")))
    return {}


def write_note(home: Path, name: str, **note: Any) -> None:
    write_json(home / f"{name}.json", note)


@contextmanager
def attempt(home: Path) -> Iterator[None]:
    """Note that a run has begun, and then how it ended."""
    note = {"started": now().isoformat(), "succeeded": read_note(home, "last_run").get("succeeded")}
    write_note(home, "last_run", **note, outcome="running", process=os.getpid())
    try:
        yield
    except BaseException as error:
        outcome = "held_back" if isinstance(error, HeldBack) else "failed"
        with suppress(OSError):
            write_note(home, "last_run", **note, outcome=outcome, reason=describe(error))
        raise
    write_note(home, "last_run", started=note["started"], succeeded=now().isoformat(), outcome="done")
