"""Adds a new load to the stored records."""

import numpy as np
import pandas as pd

from etl.emr.codes import SYSTEM_NAMES
from etl.emr.history import arrange, without_doubles
from etl.emr.people import one_row_each
from models.temporal.records import Records

ITEM = ["kind", "system", "code"]


def append(old: Records, new: Records) -> Records:
    """Nothing stored is lost and nothing is doubled. Repeats within one load are true repeats, and stay."""
    patients = one_row_each([old.patients, new.patients])
    events = _share_names(pd.concat([old.events, new.events], ignore_index=True))
    events = without_doubles(events, np.repeat([0, 1], [len(old.events), len(new.events)]))
    context = pd.concat([old.context, new.context]).drop_duplicates(["patient", "time", "visit", "name"])
    return arrange(patients, events, context)


def _share_names(events: pd.DataFrame) -> pd.DataFrame:
    """A code that came without its dictionary takes the term and name that it has in the other load."""
    bare = (events.name == "") & ~events.system.isin(SYSTEM_NAMES)
    named = events.loc[(events.name != "") & (events.code != ""), [*ITEM, "term", "name"]]
    known = named.drop_duplicates([*ITEM, "term"]).drop_duplicates(ITEM, keep=False)
    found = events.loc[bare, ITEM].reset_index().merge(known, on=ITEM).set_index("index")
    events.loc[found.index, ["term", "name"]] = found[["term", "name"]]
    return events
