"""The Medical Event Data Standard: Parquet shards of subject, time, code and value."""

from functools import partial

import pandas as pd
import pyarrow as pa

from domain.errors import InputError
from etl.files.parquet import read_columns
from etl.files.paths import File
from etl.patients.corrections.sameness import text_keys
from etl.patients.corrections.statuses import read_statuses
from etl.patients.dates import YEARS, time_keys
from etl.patients.extract import RAW_PATIENT_COLUMNS, Extract, Extractor
from etl.patients.formats.meds_codes import BIRTH, DEATH, Item, read_code
from etl.patients.formats.meds_columns import COLUMNS, HOLDS
from etl.patients.frames import first_filled, map_distinct_rows, stack
from etl.patients.people import ALIVE, DEAD, NO_DEATH, read_sexes
from etl.patients.shelf import IdRange, Shelf, ShelvedTable

SHARD_COLUMNS = {"subject_id", "time", "code"}
DESCRIBING = "description", "parent_codes"
Described = dict[str, tuple[str, str]]  # a code's description and standard parent


def read_meds(files: list[File], shelf: Shelf) -> Extractor:
    """One shard at a time is held whole."""
    unread: dict[str, None] = {}
    described: Described = {}
    shards, lacking = [], []
    for file in (file for file in files if file.suffix == ".parquet"):
        table = _read_parquet(file, unread)
        missing = SHARD_COLUMNS - set(table)
        if not missing:
            shards.append(shelf.put([(table, table.subject_id)]))
        elif len(missing) == 1:
            lacking.append(f"{file.label} has no column {missing.pop()}, which every shard of MEDS needs.")
        elif "code" in table:
            described.update(
                zip(table.code, zip(*(first_filled(table, name) for name in DESCRIBING), strict=True), strict=True)
            )
    if shards and lacking:
        raise InputError(lacking[0])
    notes = [f"Columns that are not read: {', '.join(unread)}."] if unread else []
    return Extractor(partial(_read_shards, shards, described), notes, is_empty=not any(one.row_count for one in shards))


def _read_shards(shards: list[ShelvedTable], described: Described, ids: IdRange) -> Extract:
    extract, count = Extract(), 0
    for rows in (shard.rows(ids) for shard in shards):
        if len(rows):
            _read_rows(rows, described, extract)
        else:  # Shards are told apart by their places in the lists.
            extract.events.append(pd.DataFrame())
            extract.patients.append(pd.DataFrame())
        count += len(rows) - len(extract.events[-1])
    if count:
        extract.notes.append(f"{count:,} rows are not tests, drugs or diagnoses, and are left out.")
    return extract


def _read_parquet(file: File, unread: dict[str, None]) -> pd.DataFrame:
    """The columns that are read. The names of the others are added to `unread`."""
    table, others = read_columns(file, COLUMNS)
    unread.update(dict.fromkeys(others))
    columns = {}
    for name in table.column_names:
        try:
            columns[name] = COLUMNS[name](table[name])
        except (pa.ArrowException, KeyError, TypeError):
            raise InputError(f"{file.label}: MEDS needs one column {name}, of {HOLDS.get(name, 'text')}.") from None
    rows: pd.DataFrame = pa.table(columns).to_pandas()
    if "time" in rows and not (rows.time.isna() | rows.time.dt.year.between(YEARS[0], YEARS[-1])).all():
        raise InputError(f"{file.label} has times outside the years {YEARS[0]} to {YEARS[-1]}. Check their unit.")
    return rows if "subject_id" in rows else rows.rename(columns={"patient_id": "subject_id"})  # early MEDS


def _read_rows(rows: pd.DataFrame, described: Described, extract: Extract) -> None:
    rows = rows.assign(patient=rows.subject_id, time=rows.time.dt.tz_localize(None).dt.floor("us"))
    statuses = read_statuses([rows.status] if "status" in rows else [], pd.Series(pd.NaT, rows.index))
    extract.patients.append(_people(rows, statuses))
    value = first_filled(rows, "numeric_value", "text_value")
    items = map_distinct_rows(
        # A row without a time describes the person, so only its code can make it an event.
        rows[["code"]].assign(valued=(value != "") & rows.time.notna()),
        lambda code, valued: read_code(code, valued, *described.get(code, ("", ""))),
        dict.fromkeys(Item._fields, "str"),
    )
    items["unit"] = items.unit.where(items.unit != "", first_filled(rows, "unit"))
    events = items.assign(patient=rows.patient, time=rows.time, value=value, own_system="MEDS").join(statuses)
    events = events[items.kind != ""]
    # The unit is left out of the key, so that a later shard can correct it.
    item = text_keys(first_filled(events, "own_code", "code", "name"))
    extract.events.append(events.assign(record=events.kind + "/" + item + "/" + time_keys(events.time)))


def _people(rows: pd.DataFrame, statuses: pd.DataFrame) -> pd.DataFrame:
    rows = rows.join(statuses)
    deaths = rows[rows.code.str.startswith(DEATH)]
    births = rows[rows.code.str.startswith(BIRTH) & ~rows.void]
    sexes = rows[rows.code.str.match(r"(?i)(?:mimic_iv_)?(?:gender|sex)(?:/|$)") & ~rows.void]
    words = first_filled(sexes, "text_value", "code").str.replace(r".*/", "", regex=True)
    # A shard that tells a life from its start, and has no death in it, says that there was none.
    from_the_start = pd.concat([births, sexes])
    living = from_the_start[~from_the_start.patient.isin(deaths.patient)]
    said = [
        births.assign(birth_year=births.time.dt.year),
        sexes.assign(sex=read_sexes(words)),
        deaths.assign(deceased=deaths.void.map({True: ALIVE, False: DEAD})),
        living.assign(deceased=NO_DEATH),
    ]
    return stack(said, RAW_PATIENT_COLUMNS)
