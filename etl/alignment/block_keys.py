"""The keys that gather terms into blocks. `find_merges` gives the same for each block by itself as for all together.

Two terms are in one block if a chain of keys and identifiers leads from one to the other. So a rule of merging that
looks from one name to another needs that step here.
"""

from collections.abc import Iterator

import pandas as pd

from domain.statements import IDENTIFIED
from etl.alignment.definitions import define
from etl.alignment.glossary import read_glossary
from etl.alignment.lexicon import paused_garbage_collection, rows
from etl.alignment.narrower_names import broader_names
from etl.alignment.normal_forms import UNKNOWN_FAMILY, normal_form, rough_form

MENTION_COLUMNS = {"owner": "str", "name": "str", "family": "str", "may_narrow": "bool"}

Mention = tuple[str, str, str, bool]


def mentions_in(terms: pd.DataFrame, synonyms: pd.DataFrame | None) -> pd.DataFrame:
    """MENTION_COLUMNS. An owner joins the keys of its names, and is a term or a row of a list of synonyms."""
    own = terms[["name", "family"]].assign(owner=terms["term"], may_narrow=~terms["term"].str.startswith(IDENTIFIED))
    listed = pd.DataFrame(_listed_mentions(synonyms), columns=list(MENTION_COLUMNS))
    return pd.concat([listed.astype(MENTION_COLUMNS), own], ignore_index=True)


@paused_garbage_collection()
def keys_of(mentions: pd.DataFrame) -> list[set[str]]:
    """The forms of each name, of the parts of its bracket and of its broader names. Rough forms join the families."""
    keys = []
    for name, family, may_narrow in rows(mentions, "name", "family", "may_narrow"):
        definition = define(name, family)
        names = [name, definition.base, *definition.parts] if definition else [name]
        if may_narrow:
            names += [broader for own in names[:2] for broader in broader_names(own, family)]
        keys.append({form for one in names for form in (normal_form(one, family), rough_form(one))})
    return keys


def _listed_mentions(synonyms: pd.DataFrame | None) -> Iterator[Mention]:
    for entry in read_glossary():
        for name in (*entry.names, *entry.abbreviations, *entry.corresponds_to):
            yield f"glossary {entry.key}", name, entry.family, False
    # A side of a terminology's row may be a term's id, so each side is an owner.
    for a, b in () if synonyms is None else rows(synonyms, "a", "b"):
        for owner, name in (a, a), (a, b), (b, b):
            yield owner, name, UNKNOWN_FAMILY, False
