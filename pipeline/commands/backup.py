"""`db backup` and `db restore`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from pipeline import steps
from pipeline.commands.options import file_to_write, workspace
from pipeline.output import JsonFlag, show


def backup(
    file: Annotated[Path | None, typer.Argument(help="Unset: a dated zip in the current folder.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Save the graph, the verdicts, the published model and the access log in one file."""
    path = file_to_write(file or Path(), f"mellitus-{datetime.now():%Y%m%d-%H%M%S}.zip")
    show(steps.backup.backup(workspace(), path), as_json)


def restore(
    file: Path,
    force: Annotated[bool, typer.Option("--force", help="Replace a graph that is not empty.")] = False,
    forgotten: Annotated[
        Path | None, typer.Option(help="Patients to leave out: a workspace's forgotten.json, or a later backup.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Put a backup in place of what Mellitus holds."""
    show(steps.backup.restore(workspace(), file, force, forgotten), as_json)
