"""What one FHIR R4 resource says of an event: whether it happened, when, and with what result."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from etl.emr.codes import SYSTEM_NAMES, system_named

Resource = dict[str, Any]
Result = tuple[str, str, str, str, str]  # system, code, name, value, unit

EVENT_KINDS = {
    "Condition": "DIAGNOSED",
    "Observation": "TESTED",
    **dict.fromkeys(
        ("MedicationRequest", "MedicationStatement", "MedicationAdministration", "MedicationDispense"), "TOOK"
    ),
}
VOID_STATUSES = {
    "entered-in-error",
    "cancelled",
    "registered",
    "draft",
    "intended",
    "not-taken",
    "not-done",
    "declined",
    "preparation",
}
VOID_VERIFICATIONS = {"refuted", "entered-in-error", "differential"}
NOT_ORDERS = {"proposal", "option"}
DATE_FIELDS = ("effectiveDateTime", "effectiveInstant", "authoredOn", "whenHandedOver")
LATER_FIELDS = ("issued", "dateAsserted", "whenPrepared", "onsetDateTime")
_system = cache(system_named)


def is_void(resource: Resource) -> bool:
    verification = resource.get("verificationStatus", {})
    verdicts = {coding.get("code") for coding in verification.get("coding", [])} | {
        verification.get("text", "").lower()
    }
    return bool(
        resource.get("status") in VOID_STATUSES
        or verdicts & VOID_VERIFICATIONS
        or resource.get("intent") in NOT_ORDERS
        or resource.get("doNotPerform")
    )


def dates(resource: Resource) -> tuple[str, bool]:
    """When the event could be known, and whether its encounter counts if that is later.

    A condition takes the day that it was recorded, since its onset may be years before anyone knew.
    """
    if recorded := resource.get("recordedDate"):
        return recorded, False
    period = resource.get("effectivePeriod") or resource.get("onsetPeriod") or {}
    given = (*map(resource.get, DATE_FIELDS), period.get("start"), period.get("end"), *map(resource.get, LATER_FIELDS))
    date = next(filter(None, given), "")
    return date, not date or resource["resourceType"] == "Condition"


def concept(codeable: Resource, kind: str) -> tuple[str, str, str]:
    """System, code and name. A standard code comes before a local one, and its display before free text."""
    codings = [coding for coding in codeable.get("coding", []) if coding.get("code")] or codeable.get("coding") or [{}]
    ranks = ["LOINC", *SYSTEM_NAMES, ""] if kind == "TESTED" else ["RXNORM", *SYSTEM_NAMES, ""]
    best = min(codings, key=lambda coding: ranks.index(_system(coding.get("system", ""))))
    names = (best.get("display"), codeable.get("text"), *(coding.get("display") for coding in codings))
    return best.get("system", ""), best.get("code", ""), next(filter(None, names), "")


def results(resource: Resource) -> Iterator[Result]:
    """A panel such as blood pressure gives one for each component."""
    kind = EVENT_KINDS[resource["resourceType"]]
    if kind == "DIAGNOSED":
        yield *concept(resource.get("code", {}), kind), "", ""
    elif kind == "TOOK":
        yield *_drug(resource), *_quantity(_dose(resource))
    else:
        for part in (resource, *resource.get("component", [])):
            if value := _value(part):
                yield *concept(part["code"], kind), *value


def _drug(resource: Resource) -> tuple[str, str, str]:
    reference = resource.get("medicationReference", {})
    contained = {f"#{inner.get('id')}": inner.get("code") for inner in resource.get("contained", [])}
    codeable = resource.get("medicationCodeableConcept") or contained.get(reference.get("reference", ""))
    return concept(codeable, "TOOK") if codeable else ("", "", reference.get("display", ""))


def _dose(resource: Resource) -> Resource:
    dosage = resource.get("dosageInstruction") or resource.get("dosage") or [{}]
    dose: Resource = (
        dosage.get("dose", {})
        if isinstance(dosage, dict)
        else (dosage[0].get("doseAndRate") or [{}])[0].get("doseQuantity", {})
    )
    return dose


def _quantity(quantity: Resource) -> tuple[str, str]:
    if "value" not in quantity:
        return "", ""
    ucum = quantity.get("code") if quantity.get("system", "").endswith("unitsofmeasure.org") else None
    return quantity.get("comparator", "") + quantity["value"], ucum or quantity.get("unit") or quantity.get("code", "")


def _value(part: Resource) -> tuple[str, str] | None:
    if "valueQuantity" in part:
        return _quantity(part["valueQuantity"])
    if "valueCodeableConcept" in part:
        return concept(part["valueCodeableConcept"], "TESTED")[2], ""
    for name, first, mark, second in (
        ("valueRange", "low", "-", "high"),
        ("valueRatio", "numerator", ":", "denominator"),
    ):
        if name in part:
            (one, unit), (other, _) = (_quantity(part[name].get(end, {})) for end in (first, second))
            return (f"{one}{mark}{other}" if one and other else f">={one}" if one else f"<={other}"), unit
    for name in ("valueString", "valueInteger", "valueBoolean"):
        if name in part:
            return str(part[name]), ""
    return None
