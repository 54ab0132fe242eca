"""What completion learns from: a graph as four tables."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Knowledge:
    """The merged graph, and what may be predicted in it.

    entities:  id, name, mislinked, and the lists names, types, sources and terms. `terms` holds the ids of the source
               terms merged into the entity, which lets vectors and held-out facts follow merges, splits and reloads.
               A `mislinked` entity's facts are about something else: they are learned from, but never added to.
    facts:     head, relation, tail, sources. Distinct, with no self-loops; head and tail are entity ids.
    relations: relation, phrase, domain, range, symmetric, predicted, effect, as in the concept layer. An edge may be
               published only if its head has a type in `domain` and its tail one in `range`.
    rejected:  head, relation, tail. Triples that a person turned down, which are never published.
    """

    entities: pd.DataFrame
    facts: pd.DataFrame
    relations: pd.DataFrame
    rejected: pd.DataFrame
