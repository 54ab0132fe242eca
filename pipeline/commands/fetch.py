"""mellitus fetch: downloads public data."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pipeline.output import JsonFlag, show


def sdkg(
    graph: Annotated[str, typer.Argument(help="diabetes, copd, liver_cancer or lung_cancer.")] = "diabetes",
    to: Annotated[Path, typer.Option(help="The folder to download into.")] = Path("data/sdkg"),
    mirror: Annotated[
        str | None,
        typer.Option(envvar="MELLITUS_DATA_MIRROR", help="A server that holds OWNER/REPOSITORY/COMMIT/PATH."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Download one graph of SDKG-11, pinned and checksummed, with its names where those can be had."""
    from etl.fetch import fetch_sdkg

    folder, names = fetch_sdkg(graph, to, mirror)
    load = ["mellitus", "load", "sdkg", str(folder), *(["--names", str(names)] if names else [])]
    show({"graph": graph, "folder": folder, "names": names, "load_with": shlex.join(load)}, as_json)
