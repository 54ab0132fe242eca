"""FHIR R4 as JSON: bundles, single resources, and the NDJSON of a bulk export."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

import pandas as pd

from etl.emr.dates import parse_date
from etl.emr.extract import Extract
from etl.emr.formats.fhir_events import EVENT_KINDS, Resource, Result, concept, dates, is_void, results
from etl.emr.people import read_sexes
from etl.files.paths import File
from etl.files.text import JSON_LINES_SUFFIXES, JSON_SUFFIXES, read_json, read_json_lines
from support.errors import InputError
from support.progress import log, track

BY_IDENTIFIER = "Patient?identifier="


@dataclass(slots=True)
class _Event:
    updated: datetime
    patient: str
    kind: str
    time: datetime | None
    results: list[Result]
    # References that are still to be followed.
    encounter: str
    medication: str


@dataclass
class _Export:
    patients: list[tuple[str, str, int | None]] = field(default_factory=list)
    identities: list[tuple[str, str]] = field(default_factory=list)
    identified: dict[str, str] = field(default_factory=dict)
    events: dict[object, _Event] = field(default_factory=dict)
    starts: dict[str, datetime | None] = field(default_factory=dict)
    medications: dict[str, tuple[str, str, str]] = field(default_factory=dict)

    def add(self, entries: list[tuple[str, Resource]]) -> None:
        """Keep what one document says. Its own resources come first, since each bundle may use the same addresses."""
        ids = {url: resource.get("id") or _id(url, {}) for url, resource in entries if url}
        for url, resource in entries:
            kind, own = _texts(resource["resourceType"], resource.get("id") or ids.get(url, ""))
            if kind == "Patient" and own:
                self._add_patient(resource, own)
            elif kind == "Encounter" and own:
                self.starts[own] = _time(resource.get("period", {}).get("start", ""))
            elif kind == "Medication" and own:
                self.medications[own] = _texts(*concept(resource.get("code", {}), "TOOK"))
        for _, resource in entries:
            if resource["resourceType"] in EVENT_KINDS and _is_about_a_patient(resource):
                event = self.follow(_event(resource, ids))
                key = (resource["resourceType"], resource["id"], event.patient) if "id" in resource else object()
                if event.updated >= self.events.get(key, event).updated:
                    self.events[key] = event

    def follow(self, event: _Event) -> _Event:
        event.patient = self.identified.get(event.patient, event.patient)
        if event.encounter in self.starts:
            event.time = max(filter(None, (event.time, self.starts[event.encounter])), default=None)
            event.encounter = ""
        if event.medication in self.medications:
            event.results = [(*self.medications[event.medication], *result[3:]) for result in event.results]
            event.medication = ""
        return event

    def _add_patient(self, patient: Resource, own: str) -> None:
        born = _time(patient.get("birthDate", ""))
        self.patients.append((own, _texts(patient.get("gender", ""))[0], born.year if born else None))
        self.identities += [_texts(own, text) for text in _identities(patient) if text]
        self.identified |= {_search(number): own for number in patient.get("identifier", []) if "value" in number}


def read_fhir(files: list[File]) -> Extract:
    export = _Export()
    for file in track([file for file in files if file.suffix in JSON_SUFFIXES], "FHIR files"):
        lines = file.suffix in JSON_LINES_SUFFIXES
        # Numbers stay text, since 7.20 says more than 7.2.
        documents = read_json_lines(file, numbers_as_text=True) if lines else [(1, read_json(file, True))]
        for line, document in documents:
            try:
                export.add(list(_entries(document)))
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
                place = f"{file.label} line {line}" if lines else file.label
                raise InputError(f"{place}: a resource or a date is not as FHIR R4 lays it out.") from None
    return _extract(export)


def _extract(export: _Export) -> Extract:
    events = [export.follow(event) for event in export.events.values() if event.results]
    if count := sum(bool(event.medication) and not any(event.results[0][:3]) for event in events):
        raise InputError(f"{count:,} of the drugs refer to a Medication that is not in the files. Export those too.")
    if count := sum(event.patient.startswith((BY_IDENTIFIER, "#")) for event in events):
        raise InputError(
            f"{count:,} of the events refer to a Patient by something other than its id. Export those too."
        )
    if count := len(export.events) - len(events):
        log.info("%d resources are refuted, cancelled, in error or without a result, and are left out.", count)
    rows = [(event.patient, event.kind, event.time, *result) for event in events for result in event.results]
    patients = pd.DataFrame(export.patients, columns=["patient", "sex", "birth_year"])
    return Extract(
        events=[pd.DataFrame(rows, columns=["patient", "kind", "time", "system", "code", "name", "value", "unit"])],
        patients=[patients.assign(sex=read_sexes(patients.sex))],
        identities=[pd.DataFrame(export.identities, columns=["patient", "text"])],
    )


def _entries(document: Any, url: str = "") -> Iterator[tuple[str, Resource]]:
    if isinstance(document, list):
        for item in document:
            yield from _entries(item)
    elif isinstance(document, dict) and document.get("resourceType") == "Bundle":
        for entry in document.get("entry", []):
            yield from _entries(entry.get("resource"), entry.get("fullUrl", ""))
    elif isinstance(document, dict) and "resourceType" in document:
        yield url, document


def _is_about_a_patient(resource: Resource) -> bool:
    subject = resource.get("subject", {})
    named = {subject.get("type"), *subject.get("reference", "").split("/")[-2:-1]}
    return not named & {"Group", "Device", "Location"}


def _event(resource: Resource, ids: dict[str, str]) -> _Event:
    subject = resource.get("subject", {})
    date, needs_encounter = dates(resource)
    encounter = resource.get("encounter") or resource.get("context") or {}
    return _Event(
        updated=_time(resource.get("meta", {}).get("lastUpdated", "")) or datetime.min,
        patient=_id(subject["reference"], ids) if "reference" in subject else _search(subject["identifier"]),
        kind=EVENT_KINDS[resource["resourceType"]],
        time=_time(date),
        results=[] if is_void(resource) else [_texts(*result) for result in results(resource)],
        encounter=_id(encounter.get("reference", ""), ids) if needs_encounter else "",
        medication=_id(resource.get("medicationReference", {}).get("reference", ""), ids),
    )


def _id(reference: str, ids: dict[str, str]) -> str:
    """The id in Patient/7, https://host/Patient/7/_history/2 or urn:uuid:7. A search is left whole."""
    if reference.startswith(BY_IDENTIFIER):
        return reference
    return ids.get(reference) or reference.partition("/_history")[0].rpartition("/")[2].rpartition(":")[2]


def _search(identifier: Resource) -> str:
    """An identifier may be an identity number, so it only serves to find the patient's id."""
    return f"{BY_IDENTIFIER}{identifier.get('system', '')}|{identifier['value']}"


def _identities(patient: Resource) -> Iterator[str]:
    for name in patient.get("name", []):
        given, family = name.get("given", []), name.get("family", "")
        yield from (name.get("text", ""), " ".join([*given, family]).strip(), family + "".join(given))
    for address in patient.get("address", []):
        yield from (address.get("text", ""), *address.get("line", []))
    for number in (*patient.get("telecom", []), *patient.get("identifier", [])):
        yield number.get("value", "")


@lru_cache(maxsize=4096)
def _time(text: str) -> datetime | None:
    if (time := parse_date(text, "year-first")) is None and text:
        raise ValueError
    return time


def _texts(*values: Any) -> Any:
    if not all(isinstance(value, str) for value in values):
        raise TypeError
    return values
