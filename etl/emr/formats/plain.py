"""A plain table with a row for each event, and perhaps a table of patients beside it."""

import re

import pandas as pd

from etl.emr.codes import system_by_shape, system_named
from etl.emr.dates import MISSING, read_dates
from etl.emr.extract import Extract
from etl.emr.formats.headers import chosen_headers, find_roles, plain_header
from etl.emr.frames import first_filled, map_distinct, refuse_rows
from etl.emr.options import EmrOptions
from etl.emr.people import age_band, read_birth_years, read_sexes
from etl.emr.privacy import holds_people, is_personal
from etl.emr.values import settle_marks
from etl.files.grids import GRID_SUFFIXES, HEADER_SEARCH_ROWS, Grid, read_grids
from etl.files.paths import File
from support.errors import InputError
from support.progress import log

KINDS = {"test": "TESTED", "drug": "TOOK", "diagnosis": "DIAGNOSED"}
KIND_WORDS = {
    "TESTED": r"test(?:s|ed|ing)?|lab(?:s|oratory)?(?:test|result|event)?s?|measurements?|observations?|vitals?(?:signs?)?|exam(?:ination)?s?"
    r"|(?:实验室)?(?:检验|检查|化验|检测)(?:结果|项目|记录)?|(?:生命)?体征",
    "TOOK": r"took|drugs?|med(?:ication|icine)?s?|prescriptions?|rx|(?:用药|服药|药[品物]|处方|[中西]药)(?:记录)?",
    "DIAGNOSED": r"diagnos(?:is|es|ed)|diag|dx|conditions?|diseases?|problems?|complications?|symptoms?"
    r"|(?:出院|入院|门诊)?诊断(?:记录)?|疾病|并发症|症状",
    "other": r"procedures?|surgery|operations?|notes?|visits?|encounters?|admissions?|discharge|immuni[sz]ations?|allerg(?:y|ies)"
    r"|imaging|death|手术|操作|备注|就诊|入院|出院|过敏|影像|死亡",
}
VOID = re.compile(
    r"refuted|cancel|in.?error|^error$|erroneous|void|deleted|invalid|revoked|ruled.?out|not.?(?:done|given|taken)|draft"
    r"|取消|作废|撤销|删除|排除|错误|误录|无效|未执行|退药"
)
ITEM_ROLES = ("code", "name", *KINDS, *(f"{kind}_code" for kind in KINDS))
NOTHING = tuple(word for word in MISSING if word not in ("na", "无"))  # Na is sodium


def read_plain(files: list[File], options: EmrOptions) -> Extract:
    extract, chosen = Extract(), chosen_headers(options.columns)
    if options.system and not system_named(options.system):
        raise InputError("--system takes ICD9, ICD10, ICD10CM, ICD10CN, SNOMED, LOINC, RxNorm, ATC or NDC.")
    unused = set(chosen.values())
    for file in files:
        for number, grid in enumerate(grids := read_grids(file) if file.suffix in GRID_SUFFIXES else [], start=1):
            # A sheet, like a file, may be named after a patient.
            label = f"{file.label} sheet {number}" if len(grids) > 1 else file.label
            title = grid.label.removeprefix(file.label) or file.stem
            if found := _table(grid, label, chosen):
                rows, headers, identities = found
                unused -= set(headers.values())
                extract.add_identities(rows.patient, identities)
                _read_rows(rows, headers, label, title, options, extract)
    if unused:
        raise InputError(f"--columns names a header that no table has: {', '.join(sorted(unused))}.")
    return extract


def _table(
    grid: Grid, label: str, chosen: dict[str, str]
) -> tuple[pd.DataFrame, dict[str, str], list[pd.Series]] | None:
    """The rows under columns named by role, each role's header, and the columns that say who the patients are."""
    top = grid.cells.head(HEADER_SEARCH_ROWS)
    candidates = {number: find_roles(row, chosen) for number, row in zip(top.index, top.values.tolist(), strict=True)}
    number = max(candidates, key=lambda number: len(candidates[number]))
    roles, header = candidates[number], top.loc[number].str.casefold().tolist()
    if "patient" not in roles or len(roles) < 2:
        if len(roles) > 1 and roles.keys() & {"time", "visit"}:
            raise InputError(f"{label} has no column of patient ids. Name it with --columns patient=HEADER.")
        log.info("%s has no header with a patient column, and is left out.", label)
        return None
    body = grid.cells.loc[number + 1 :]
    rows = pd.DataFrame({role: body[position] for role, position in roles.items()})
    rows = rows.mask(rows.apply(lambda cells: cells.str.lower().isin(NOTHING)).assign(value=False)[list(rows)], "")
    # Repeated headers, page footers and totals are not records.
    rows = rows[((body != "").sum(axis="columns") > 1) & (rows.patient.str.lower() != header[roles["patient"]])]
    rows = rows[~rows.patient.str.fullmatch(r"(?i)(?:grand |sub)?totals?:?|[合总小]计[:：]?")]
    refuse_rows(rows.patient == "", label, "the patient id is missing.")
    rows["patient"] = rows.patient.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    refuse_rows(
        rows.patient.str.fullmatch(r"\d[.,]\d+E\+\d+"),
        label,
        "a spreadsheet has rounded the patient id. Export it as text.",
    )
    if (
        "name" in rows
        and plain_header(header[roles["name"]]) == "name"
        and "name" not in chosen
        and _names_people(rows)
    ):
        rows = rows.drop(columns="name")
    used = {roles[role] for role in rows}
    personal = [
        body[column][rows.index] for column, text in enumerate(header) if column not in used and is_personal(text)
    ]
    return rows, {role: header[roles[role]] for role in rows}, personal


def _names_people(rows: pd.DataFrame) -> bool:
    """Whether a column headed just "name" is the patient's name rather than the event's."""
    other = first_filled(rows, *(role for role in ITEM_ROLES if role != "name"))
    if not rows.columns.isin(["time", "visit"]).any() or rows.columns.isin(list(KINDS)).any():
        return True
    return holds_people(rows.name, rows.patient, other)


def _read_rows(
    rows: pd.DataFrame, headers: dict[str, str], label: str, title: str, options: EmrOptions, extract: Extract
) -> None:
    ages = map_distinct(first_filled(rows, "age"), age_band)
    born = read_birth_years(first_filled(rows, "birth"), label)
    sex = read_sexes(first_filled(rows, "sex"))
    extract.patients.append(pd.DataFrame({"patient": rows.patient, "sex": sex, "birth_year": born, "age_band": ages}))
    if not rows.columns.isin(ITEM_ROLES).any():
        if rows.columns.isin(["value", "kind"]).any() or not rows.columns.isin(["sex", "birth", "age"]).any():
            raise InputError(
                f"{label} needs a row for each event, and a column with the event's code or name. "
                "Name it with --columns code=HEADER or --columns name=HEADER."
            )
        return
    rows = rows[~map_distinct(first_filled(rows, "status"), lambda text: bool(VOID.search(text.lower())), "bool")]
    when = _when(rows, label, options).assign(patient=rows.patient)
    dated_ages = when.assign(name="age", value=ages[rows.index])
    extract.context.append(dated_ages[dated_ages.value != ""].drop_duplicates(["patient", "time", "visit"]))
    items = pd.concat(_items(rows, headers, label, title, options)).sort_index(kind="stable")
    items["value"] = settle_marks(
        items.value.mask(items.value.str.lower().isin(EMPTY_VALUES), ""), label, options.decimal
    )
    extract.events.append(items.join(when))


EMPTY_VALUES = ("null", "nan", "n/a", "na", "#n/a", "\\n", "?")


def _when(rows: pd.DataFrame, label: str, options: EmrOptions) -> pd.DataFrame:
    if "time" not in rows and "visit" not in rows:
        raise InputError(f"{label} has no date or visit number. Name one with --columns time=HEADER or visit=HEADER.")
    cells, visits = first_filled(rows, "time"), first_filled(rows, "visit")
    counted = cells.str.fullmatch(r"\d{0,4}").all() and not cells.str.fullmatch(r"(?:19|20)\d\d|").all()
    if counted or (cells == "").all():
        digits = first_filled(rows, "time", "visit").str.extract(r"^\D{0,12}(\d{1,18})(?:\.0)?\D{0,3}$")[0]
        refuse_rows(digits.isna(), label, "there is neither a date nor a whole visit number.")
        return pd.DataFrame({"time": pd.NaT, "visit": map_distinct(digits, int, "Int64")})
    clock = first_filled(rows, "clock")
    clocked = clock.str.match(r"\d\d?:\d\d") & (cells != "") & ~cells.str.contains(":")
    times = read_dates(cells.mask(clocked, cells + " " + clock), label, options.dates)
    same_visit = times.where(visits != "").groupby([rows.patient, visits]).transform("max")
    return pd.DataFrame({"time": times.fillna(same_visit), "visit": None})


def _items(
    rows: pd.DataFrame, headers: dict[str, str], label: str, title: str, options: EmrOptions
) -> list[pd.DataFrame]:
    """The events of the general columns, and of each kind's own columns: one row may hold a test and a diagnosis."""
    own = [word for word in KINDS if word in rows or f"{word}_code" in rows]
    if len(own) > 1 and "kind" not in rows:
        parts = [(pd.Series(KINDS[word], index=rows.index), [word], [f"{word}_code"]) for word in own]
    else:
        parts = [
            (_kinds(rows, own, label, title, options), ["name", *own], ["code", *(f"{word}_code" for word in own)])
        ]
    found = []
    for kind, names, codes in parts:
        items = pd.DataFrame({"kind": kind, "name": first_filled(rows, *names), "code": first_filled(rows, *codes)})
        dosed = (kind == "TOOK") & (first_filled(rows, "dose") != "")
        valued = (kind == "TESTED") | (len(parts) == 1) | ("test" not in own)
        items["value"] = first_filled(rows, "value").where(valued, "").mask(dosed, first_filled(rows, "dose"))
        items["unit"] = first_filled(rows, "unit").where(valued, "")
        items["unit"] = items.unit.mask(
            dosed & (first_filled(rows, "dose_unit") != ""), first_filled(rows, "dose_unit")
        )
        items["system"] = first_filled(rows, "system")
        for role in codes:
            system = system_named(re.sub("code|编码", "", plain_header(headers.get(role, ""))))
            items["system"] = items.system.mask((items.system == "") & (first_filled(rows, role) != ""), system)
        if options.system:
            fits = items.kind == SYSTEM_KINDS.get(system_named(options.system), "DIAGNOSED")
            items["system"] = items.system.mask((items.system == "") & fits, options.system)
        unnamed = (items.name == "") & (items.code == "")
        refuse_rows(unnamed & (kind == "TESTED") & (items.value != ""), label, "the result has no code or name.")
        found.append(items[kind.isin(KINDS.values()) & ~unnamed])
    return found


SYSTEM_KINDS = {"LOINC": "TESTED", "RXNORM": "TOOK", "ATC": "TOOK", "NDC": "TOOK"}


def _kinds(rows: pd.DataFrame, own: list[str], label: str, title: str, options: EmrOptions) -> pd.Series:
    """From the kind column, else --kind, the headers, the file's name or the shape of the code."""
    titled = {_kind(word) for word in re.findall(r"[^\W\d_]+", title)} & set(KINDS.values())
    usual = KINDS.get(options.kind or "".join(own), "") or (titled.pop() if len(titled) == 1 else "")
    kinds = map_distinct(first_filled(rows, "kind"), _kind).replace("", usual)
    item = first_filled(rows, *ITEM_ROLES)
    shaped = map_distinct(item, lambda code: next((kind for kind in KINDS.values() if system_by_shape(kind, code)), ""))
    kinds = kinds.where((kinds != "") | (first_filled(rows, "kind") != ""), shaped)
    refuse_rows(
        (kinds == "") & (item != ""),
        label,
        "the kind of event is not test, drug or diagnosis (检验, 用药, 诊断). Fix it, or give --kind or --columns kind=HEADER.",
    )
    if others := int((kinds == "other").sum()):
        log.info("%s: %d rows are not tests, drugs or diagnoses, and are left out.", label, others)
    return kinds


def _kind(word: str) -> str:
    return next((kind for kind, words in KIND_WORDS.items() if re.fullmatch(words, plain_header(word))), "")
