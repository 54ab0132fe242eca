"""Recognises the format of patient records, and reads them."""

from pathlib import Path

from etl.emr.assemble import assemble
from etl.emr.extract import Extract
from etl.emr.formats import uci
from etl.emr.formats.tables import Tables
from etl.emr.options import EmrOptions
from etl.files.paths import File, find_files
from models.temporal.records import Records
from support.errors import InputError


def read_emr(path: Path, options: EmrOptions) -> tuple[str, Records]:
    """The format's name, and the records."""
    name, extract = _extract(find_files(path, options.encoding, private=True), options)
    return name, assemble(extract)


def _extract(files: list[File], options: EmrOptions) -> tuple[str, Extract]:
    tables = Tables(files)
    if tables.files(uci.STAYS):
        return "UCI Diabetes-130", uci.read_uci(tables, options)
    raise InputError("These are not patient records in a known format.")
