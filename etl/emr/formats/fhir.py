"""FHIR R4 as JSON: bundles, single resources, and the NDJSON of a bulk export."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from etl.emr.dates import read_dates
from etl.emr.extract import Extract
from etl.emr.formats.fhir_events import EVENT_KINDS, Resource, concept, dates, is_void, results
from etl.emr.people import read_birth_years, read_sexes
from etl.files.paths import File
from etl.files.text import JSON_LINES_SUFFIXES, JSON_SUFFIXES, read_json, read_json_lines
from support.errors import InputError
from support.progress import log, track

EVENT_FIELDS = ["patient", "kind", "date", "encounter", "medication", "system", "code", "name", "value", "unit"]


@dataclass
class _Export:
    """What is kept of the resources. References are followed once every file has been read."""

    patients: list[tuple[str, str, str]] = field(default_factory=list)
    identities: list[tuple[str, str]] = field(default_factory=list)
    events: dict[object, tuple[str, list[tuple[str, ...]]]] = field(default_factory=dict)  # last update, and rows
    starts: dict[str, str] = field(default_factory=dict)
    medications: dict[str, tuple[str, str, str]] = field(default_factory=dict)
    ids: dict[str, str] = field(default_factory=dict)  # by fullUrl, or by "system|value" of a patient's identifier


def read_fhir(files: list[File]) -> Extract:
    export = _Export()
    for file in track([file for file in files if file.suffix in JSON_SUFFIXES], "FHIR files"):
        # Numbers stay text, since 7.20 says more than 7.2.
        lines = file.suffix in JSON_LINES_SUFFIXES
        for line, document in read_json_lines(file, True) if lines else [(1, read_json(file, True))]:
            try:
                for url, resource in _resources(document):
                    _keep(resource, url, export)
            except (AttributeError, KeyError, IndexError, TypeError, RecursionError):
                place = f"{file.label} line {line}" if lines else file.label
                raise InputError(f"{place}: a resource is not laid out as FHIR R4 says. Export it as R4.") from None
    return _resolve(export)


def _resources(document: Any, url: str = "") -> Iterator[tuple[str, Resource]]:
    if isinstance(document, list):
        for item in document:
            yield from _resources(item)
    elif isinstance(document, dict) and document.get("resourceType") == "Bundle":
        for entry in document.get("entry", []):
            yield from _resources(entry.get("resource"), entry.get("fullUrl", ""))
    elif isinstance(document, dict) and "resourceType" in document:
        yield url, document


def _keep(resource: Resource, url: str, export: _Export) -> None:
    kind, own = resource["resourceType"], resource.get("id") or _last_part(url)
    if url and kind in ("Patient", "Encounter", "Medication"):
        export.ids[url] = own
    if kind == "Patient" and own:
        export.patients.append(_texts(own, resource.get("gender", ""), resource.get("birthDate", "")))
        export.identities += [_texts(own, text) for text in _identities(resource) if text and text != own]
        export.ids |= {_identifier(identifier): own for identifier in resource.get("identifier", [])}
    elif kind == "Encounter":
        export.starts[own] = _texts(resource.get("period", {}).get("start", ""))[0]
    elif kind == "Medication":
        export.medications[own] = concept(resource.get("code", {}), "TOOK")
    elif kind in EVENT_KINDS:
        rows = [] if is_void(resource) else _rows(resource)
        key = (kind, own, _reference(resource.get("subject", {}))) if own else object()
        updated = resource.get("meta", {}).get("lastUpdated", "")
        if updated >= export.events.get(key, ("",))[0]:
            export.events[key] = updated, rows


def _texts(*values: Any) -> Any:
    if not all(isinstance(value, str) for value in values):
        raise TypeError
    return values


def _identities(patient: Resource) -> Iterator[str]:
    for name in patient.get("name", []):
        given, family = name.get("given", []), name.get("family", "")
        yield from (name.get("text", ""), " ".join([*given, family]).strip(), family + "".join(given))
    for address in patient.get("address", []):
        yield from (address.get("text", ""), *address.get("line", []))
    for number in (*patient.get("telecom", []), *patient.get("identifier", [])):
        yield number.get("value", "")


def _rows(resource: Resource) -> list[tuple[str, ...]]:
    subject = resource.get("subject", {})
    patient, kind = _reference(subject), EVENT_KINDS[resource["resourceType"]]
    if subject.get("type", "Patient") != "Patient" or any(
        f"{other}/" in patient for other in ("Group", "Device", "Location")
    ):
        return []
    date, needs_encounter = dates(resource)
    encounter = _reference(resource.get("encounter") or resource.get("context") or {}) if needs_encounter else ""
    medication = resource.get("medicationReference", {}).get("reference", "")
    return [_texts(patient, kind, date, encounter, medication, *result) for result in results(resource)]


def _reference(reference: Resource) -> str:
    text: str = reference.get("reference") or _identifier(reference.get("identifier", {}))
    return text


def _identifier(identifier: Resource) -> str:
    """As a conditional reference writes it."""
    return f"Patient?identifier={identifier.get('system', '')}|{identifier['value']}" if "value" in identifier else ""


def _last_part(reference: str) -> str:
    """The id in Patient/7, https://host/Patient/7/_history/2 or urn:uuid:7. An identifier may be an identity number."""
    return "" if "?" in reference else reference.partition("/_history")[0].rpartition("/")[2].rpartition(":")[2]


def _resolve(export: _Export) -> Extract:
    def follow(references: pd.Series) -> list[str]:
        return [export.ids.get(reference) or _last_part(reference) for reference in references.tolist()]

    events = pd.DataFrame(
        [row for _, rows in export.events.values() for row in rows], columns=EVENT_FIELDS, dtype="str"
    )
    events["patient"] = follow(events.patient)
    linked = events[(events.medication != "") & (events.code == "")]
    named = {
        row: export.medications[own]
        for row, own in zip(linked.index, follow(linked.medication), strict=True)
        if own in export.medications
    }
    events.update(
        pd.DataFrame(list(named.values()), index=list(named), columns=["system", "code", "name"], dtype="str")
    )
    if unnamed := int(((events.medication != "") & (events.code == "") & (events.name == "")).sum()):
        raise InputError(f"{unnamed:,} of the drugs refer to a Medication that is not in the files. Export those too.")
    starts = pd.Series([export.starts.get(own, "") for own in follow(events.encounter)], dtype="str")
    times = [read_dates(cells, "The FHIR events, taken in file order,", None) for cells in (events.date, starts)]
    events["time"] = pd.concat(times, axis="columns").max(axis="columns")
    patients = pd.DataFrame(export.patients, columns=["patient", "sex", "born"], dtype="str")
    patients = patients.assign(
        sex=read_sexes(patients.sex),
        birth_year=read_birth_years(patients.born, "The FHIR patients, taken in file order,"),
    )
    if void := sum(not rows for _, rows in export.events.values()):
        log.info("%d resources are refuted, cancelled, in error or without a result, and are left out.", void)
    return Extract([events], [patients], identities=[pd.DataFrame(export.identities, columns=["patient", "text"])])
