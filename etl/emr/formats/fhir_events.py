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
WITHDRAWN = {"entered-in-error", "cancelled", "not-taken", "not-done", "declined", "refuted"}
NOT_YET = {"registered", "draft", "intended", "preparation", "differential"}
NOT_HANDED_OVER = {"in-progress", "on-hold", "stopped"}
# A resource's statuses in the order in which they follow each other. Any other is at ORDINARY.
STAGES = dict.fromkeys((*NOT_YET, "preliminary"), 0) | {"amended": 2, "corrected": 2} | dict.fromkeys(WITHDRAWN, 3)
ORDINARY = 1
NOT_ORDERS = {"proposal", "option"}
DATE_FIELDS = ("effectiveDateTime", "effectiveInstant", "authoredOn", "whenHandedOver")
LATER_FIELDS = ("issued", "dateAsserted", "whenPrepared", "onsetDateTime")
# What is not a result to store, though the test was done.
OTHER_VALUES = {"valueDateTime", "valueTime", "valuePeriod", "valueSampledData"}
_system = cache(system_named)


def is_void(resource: Resource) -> bool:
    statuses = _statuses(resource)
    waiting = resource["resourceType"] == "MedicationDispense" and "whenHandedOver" not in resource
    return bool(
        statuses & (WITHDRAWN | NOT_YET)
        or (waiting and statuses & NOT_HANDED_OVER)
        or resource.get("intent") in NOT_ORDERS
        or resource.get("doNotPerform")
        # FHIR forbids reading past an unknown modifier, which may negate the resource.
        or resource.get("modifierExtension")
    )


def stage(resource: Resource) -> int:
    return max((STAGES[status] for status in _statuses(resource) & STAGES.keys()), default=ORDINARY)


def _statuses(resource: Resource) -> set[str]:
    verification = resource.get("verificationStatus", {})
    verdicts = (coding.get("code", "") for coding in verification.get("coding", []))
    return {resource.get("status", ""), verification.get("text", "").lower(), *verdicts}


def dates(resource: Resource) -> tuple[str, bool]:
    """When the event could be known, and whether its encounter counts if that is later.

    A condition takes the day that it was recorded, since its onset may be years before anyone knew.
    """
    if recorded := resource.get("recordedDate"):
        return recorded, False
    timing = resource.get("effectiveTiming", {})
    bounds = timing.get("repeat", {}).get("boundsPeriod", {})
    period = resource.get("effectivePeriod") or resource.get("onsetPeriod") or bounds
    spans = (*timing.get("event", []), period.get("start"), period.get("end"))
    given = (*map(resource.get, DATE_FIELDS), *spans, *map(resource.get, LATER_FIELDS))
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
        yield *_drug(resource), *_dose(resource)
    else:
        for part in (resource, *resource.get("component", [])):
            if value := _value(part):
                yield *concept(part["code"], kind), *value


def medication(resource: Resource) -> tuple[str, str, str]:
    """A Medication by its code, or else by its active ingredients."""
    active = [part for part in resource.get("ingredient", []) if part.get("isActive", True)]
    ingredients = [concept(part["itemCodeableConcept"], "TOOK") for part in active if "itemCodeableConcept" in part]
    if any(coded := concept(resource.get("code", {}), "TOOK")) or not ingredients:
        return coded
    return ingredients[0] if len(ingredients) == 1 else ("", "", " + ".join(name for _, _, name in ingredients))


def _drug(resource: Resource) -> tuple[str, str, str]:
    if "medicationCodeableConcept" in resource:
        return concept(resource["medicationCodeableConcept"], "TOOK")
    reference = resource.get("medicationReference", {})
    contained = {f"#{inner.get('id')}": inner for inner in resource.get("contained", [])}
    drug = medication(contained.get(reference.get("reference", ""), {}))
    return drug if any(drug) else ("", "", reference.get("display", ""))


def _dose(resource: Resource) -> tuple[str, str]:
    dosage = resource.get("dosageInstruction") or resource.get("dosage") or [{}]
    if isinstance(dosage, dict):  # a MedicationAdministration has just one
        return _quantity(dosage.get("dose", {}))
    dose = (dosage[0].get("doseAndRate") or [{}])[0]
    return _range(dose["doseRange"]) if "doseRange" in dose else _quantity(dose.get("doseQuantity", {}))


def _quantity(quantity: Resource) -> tuple[str, str]:
    if "value" not in quantity:
        return "", ""
    ucum = quantity.get("code") if quantity.get("system", "").endswith("unitsofmeasure.org") else None
    return quantity.get("comparator", "") + quantity["value"], ucum or quantity.get("unit") or quantity.get("code", "")


def _value(part: Resource) -> tuple[str, str] | None:
    if "valueQuantity" in part:
        return _quantity(part["valueQuantity"])
    if "valueRange" in part:
        return _range(part["valueRange"])
    if "valueRatio" in part:
        (one, unit), (other, per) = (_quantity(part["valueRatio"].get(end, {})) for end in ("numerator", "denominator"))
        unit = f"{unit}/{per}" if unit and per else unit
        return (one if other == "1" and per else f"{one}:{other}"), unit
    for name in ("valueString", "valueInteger", "valueBoolean"):
        if name in part:
            return str(part[name]), ""
    # A panel's interpretation sums up its components.
    answer = part.get("valueCodeableConcept") or ("component" not in part and (part.get("interpretation") or [{}])[0])
    if answer:
        _, code, name = concept(answer, "TESTED")
        return name or code, ""
    return ("", "") if OTHER_VALUES & part.keys() else None


def _range(ends: Resource) -> tuple[str, str]:
    (low, unit), (high, high_unit) = (_quantity(ends.get(end, {})) for end in ("low", "high"))
    return (f"{low}-{high}" if low and high else f">={low}" if low else high and f"<={high}"), unit or high_unit
