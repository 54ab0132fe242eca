"""Names the terms of events and outcomes, so that alignment can join them to the knowledge graph."""

import re
from functools import cache
from pathlib import Path

import pandas as pd

from etl.emr.codes import SYSTEM_NAMES
from etl.emr.drugs import ingredient
from etl.files.grids import read_table
from etl.files.paths import find_file
from models.temporal.records import Records

CODE_NAMES = Path(__file__).with_name("code_names.csv")
TYPES = {"TESTED": "TestItem", "TOOK": "Drug", "DIAGNOSED": "Disease"}
SNOMED_TAG = r" \((?:disorder|finding|situation|procedure|observable entity|product|substance)\)$"


def event_terms(records: Records, outcomes: pd.DataFrame) -> pd.DataFrame:
    """One name and type for each term. A second name would merge whatever the two names mean."""
    uses = records.events.groupby(["term", "kind", "name"]).size().rename("count").reset_index()
    uses = uses.assign(named=uses.name != "").sort_values(["named", "count"], ascending=False, kind="stable")
    rows = [
        (term, _name(term, kind, name), TYPES[kind])
        for term, kind, name in uses.drop_duplicates("term")[["term", "kind", "name"]].itertuples(index=False)
    ]
    terms = pd.DataFrame(rows, columns=["term", "name", "type"], dtype="str")
    terms = pd.concat([terms, outcomes[["term", "name"]].assign(type=TYPES["DIAGNOSED"])])
    return terms.drop_duplicates("term").sort_values("term", ignore_index=True)


def _name(term: str, kind: str, given: str) -> str:
    system, _, code = term.partition(":")
    if system not in SYSTEM_NAMES:
        return code
    if compiled := _compiled_name(system, code):
        return compiled
    if not given:
        return f"{system} {code}"
    return ingredient(given) if kind == "TOOK" else re.sub(SNOMED_TAG, "", given)


def _compiled_name(system: str, code: str) -> str | None:
    if system in ("ICD10", "ICD10CN"):
        code = re.sub(r"\.x00$|(?<=\.\d)00$", "", code)  # the Chinese edition pads E11.9 to E11.900
    names = _code_names()
    return names.get(f"{system}:{code}") or (names.get(f"ICD10:{code}") if system.startswith("ICD10") else None)


@cache
def _code_names() -> dict[str, str]:
    rows = read_table(find_file(CODE_NAMES))
    return {
        f"{system.upper()}:{code}": name
        for system in rows.columns.drop("name")
        for name, codes in zip(rows.name, rows[system], strict=True)
        for code in codes.split()
    }
