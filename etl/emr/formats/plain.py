"""A plain table with a row for each event, and perhaps a table of patients beside it."""

import re

import pandas as pd

from etl.emr.dates import read_dates
from etl.emr.extract import Extract
from etl.emr.formats.plain_columns import ITEM_ROLES, Sheet, chosen_headers, find_sheet
from etl.emr.formats.plain_items import read_items
from etl.emr.frames import map_distinct, refuse_rows
from etl.emr.options import EmrOptions
from etl.emr.people import age_band, read_birth_years, read_sexes
from etl.files.grids import GRID_SUFFIXES, read_grids
from etl.files.paths import File
from support.errors import InputError

VOID = re.compile(
    r"refuted|cancel|in.?error|^error$|erroneous|void|deleted|invalid|revoked|ruled.?out|not.?(?:done|given|taken)"
    r"|draft|取消|作废|撤销|删除|排除|错误|误录|无效|未执行|退药",
    re.IGNORECASE,
)


def read_plain(files: list[File], options: EmrOptions) -> Extract:
    extract, chosen = Extract(), chosen_headers(options.columns)
    unused = set(chosen.values())
    for file in files:
        grids = read_grids(file) if file.suffix in GRID_SUFFIXES else []
        for number, grid in enumerate(grids, start=1):
            # A sheet, like a file, may be named after a patient.
            label = f"{file.label} sheet {number}" if len(grids) > 1 else file.label
            title = grid.label.removeprefix(file.label) or file.stem
            if sheet := find_sheet(grid.cells, label, title, chosen):
                unused -= set(sheet.headers.values())
                _read_sheet(sheet, options, extract)
    if unused:
        raise InputError(f"--columns names a header that no table has: {', '.join(sorted(unused))}.")
    return extract


def _read_sheet(sheet: Sheet, options: EmrOptions, extract: Extract) -> None:
    patient, ages = sheet.cells("patient"), map_distinct(sheet.cells("age"), age_band)
    sex, born = read_sexes(sheet.cells("sex")), read_birth_years(sheet.cells("birth"), sheet.label)
    extract.patients.append(pd.DataFrame({"patient": patient, "sex": sex, "birth_year": born, "age_band": ages}))
    extract.add_identities(patient, sheet.personal)
    if not sheet.has(*ITEM_ROLES):
        if sheet.has("time", "visit", "kind", "value"):
            raise InputError(
                f"{sheet.label} needs a row for each event, and a column with the event's code or name. "
                "Name it with --columns code=HEADER or --columns name=HEADER."
            )
        return
    sheet = sheet.only(~map_distinct(sheet.cells("status"), lambda text: bool(VOID.search(text)), "bool"))
    when = _when(sheet, options).assign(patient=sheet.cells("patient"))
    extract.events.append(read_items(sheet, options).join(when))
    aged = when.assign(name="age", value=ages[when.index])
    extract.context.append(aged[aged.value != ""].drop_duplicates(["patient", "time", "visit"]))


def _when(sheet: Sheet, options: EmrOptions) -> pd.DataFrame:
    """Dates if there are any. Small whole numbers are visit numbers, even in a column headed "time"."""
    if not sheet.has("time", "visit"):
        raise InputError(
            f"{sheet.label} has no date or visit number. Name one with --columns time=HEADER or --columns visit=HEADER."
        )
    days, visits, clock = sheet.cells("time"), sheet.cells("visit"), sheet.cells("clock")
    years = days.str.fullmatch(r"(?:19|20)\d\d|").all() and (days != "").any()
    if days.str.fullmatch(r"\d{0,4}").all() and not years:
        digits = sheet.cells("time", "visit").str.extract(r"^\D{0,12}(\d{1,18})(?:\.0)?\D{0,3}$")[0]
        refuse_rows(digits.isna(), sheet.label, "there is neither a date nor a whole visit number.")
        return pd.DataFrame({"time": pd.NaT, "visit": map_distinct(digits, int, "Int64")})
    clocked = clock.str.match(r"\d\d?:\d\d") & (days != "") & ~days.str.contains(":")
    times = read_dates(days.mask(clocked, days + " " + clock), sheet.label, options.dates)
    same_visit = times.where(visits != "").groupby([sheet.cells("patient"), visits]).transform("max")
    return pd.DataFrame({"time": times.fillna(same_visit), "visit": None})
