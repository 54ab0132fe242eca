"""Patients' histories, in the one shape that every reader makes and every model takes."""

from dataclasses import dataclass

import pandas as pd

PATIENT_COLUMNS = {"patient": "str", "sex": "str", "birth_year": "Int64", "age_band": "str", "deceased": "bool"}
_WHEN = {"time": "datetime64[us]", "visit": "Int64", "order": "int64"}
EVENT_COLUMNS = {
    "patient": "str",
    "kind": "str",
    **_WHEN,
    **dict.fromkeys(("term", "system", "code", "name", "title", "value", "unit"), "str"),
    "number": "float64",
}
CONTEXT_COLUMNS = {"patient": "str", **_WHEN, "name": "str", "value": "str"}
KINDS = ("TESTED", "TOOK", "DIAGNOSED")


@dataclass(frozen=True)
class Records:
    """Three tables with the columns above. Absent text is "".

    `sex` is "female", "male" or "". Events are sorted by patient and `order`, the 1-based rank
    of the event's day (or `visit`, where there are no dates) in the patient's history. `value`
    and `unit` are as given; `number` is the value in a unit shared by all results of the test.
    `title` is the event's own `name`, or else one for its code.
    `context` holds what describes a visit without being an event, such as its length.
    """

    patients: pd.DataFrame
    events: pd.DataFrame
    context: pd.DataFrame
