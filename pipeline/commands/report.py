from pathlib import Path
from typing import Annotated

import typer

from pipeline.commands.options import workspace
from pipeline.output import JsonFlag, show
from support.errors import InputError

DEFAULT_NAME = "mellitus-report.html"


def report(
    out: Annotated[Path, typer.Option(help="The file to write, or a folder for it.")] = Path(DEFAULT_NAME),
    as_json: JsonFlag = False,
) -> None:
    """Write one HTML page on the graph and the live run. It works offline, and names no patient."""
    from pipeline.report.page import write_report

    path = out / DEFAULT_NAME if out.is_dir() else out
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it first.")
    write_report(workspace(), path)
    show({"report": str(path.resolve())}, as_json)
