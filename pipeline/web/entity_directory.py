"""Every entity's names and types, in memory. An entity is referred to by its row in the merged graph."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from domain.concepts import UNKNOWN_TYPE, ConceptLayer
from domain.text import has_chinese
from etl.alignment.glossary import entry_for
from etl.alignment.vetoes import is_abbreviation
from pipeline.derive.entity_nodes import OBSCURE_NAME
from pipeline.derive.merged_entities import MergedEntities
from pipeline.web.code_titles import chinese_title


class GivenName(NamedTuple):
    name: str
    term: str
    type: str
    source: str
    synonym: bool
    public: bool  # a knowledge source gives it, and not only patient records


class EntityDirectory:
    """Free text from one patient's record is left out altogether, and so is an entity that has no other name."""

    def __init__(self, entities: MergedEntities, layer: ConceptLayer) -> None:
        self._layer = layer
        terms = entities.terms[entities.terms["knowledge"] | ~entities.terms["private"]]
        self.ids: list[str] = entities.ids.tolist()
        self.public = np.isin(np.arange(len(entities)), entities.public_terms["entity"])
        self.listed = np.isin(np.arange(len(entities)), terms["entity"])
        columns = [terms[name].tolist() for name in ("name", "term", "type", "source", "synonym", "knowledge")]
        self.all_names = list(map(GivenName, *columns))
        self.row_of_name = terms["entity"].to_numpy()
        self._first_names = np.searchsorted(self.row_of_name, np.arange(len(entities) + 1)).tolist()
        self._row_of_term = dict(zip(columns[1], self.row_of_name.tolist(), strict=True))

        self._public_terms = {one.term for one in self.all_names if one.public}
        # What only patient records give. No sentence that quotes one of these is shown.
        recorded = set(entities.terms["name"][~entities.terms["knowledge"]].tolist())
        self.recorded_names = recorded - {one.name for one in self.all_names if one.public}

        identifiers = entities.identifiers[entities.identifiers["term"].isin(terms["term"])]
        is_public = identifiers["knowledge"] & identifiers["term"].isin(entities.public_terms["term"])
        self.identifiers = pd.DataFrame(
            {"row": entities.rows(identifiers["term"]), "xref": identifiers["xref"], "public": is_public}
        ).sort_values(["row", "xref"])
        self._xrefs: dict[int, list[str]] = {}
        shown = self.identifiers[self.identifiers["public"] | ~self.public[self.identifiers["row"]]]
        for row, xref in dict.fromkeys(zip(shown["row"].tolist(), shown["xref"].tolist(), strict=True)):
            self._xrefs.setdefault(row, []).append(xref)

    def row(self, term: str, recorded_too: bool = True) -> int | None:
        """An entity's id is one of its terms, so an old id still finds the entity after a merge."""
        return self._row_of_term.get(term) if recorded_too or term in self._public_terms else None

    def xrefs(self, row: int) -> list[str]:
        return self._xrefs.get(row, [])

    def names(self, row: int) -> list[GivenName]:
        """Best first. Those from patient records are given only for an entity that has no others."""
        names = self.all_names[self._first_names[row] : self._first_names[row + 1]]
        return [one for one in names if one.public] or names

    def types(self, row: int) -> list[str]:
        """That of most of its names first."""
        types = [name for name, _ in Counter(one.type for one in self.names(row)).most_common()]
        return [one for one in types if one != UNKNOWN_TYPE] or types

    def best_name(self, row: int, chinese: bool) -> str | None:
        """The sources' best name in a language, or else the glossary's, or else that of a code."""
        names = self.names(row)
        given = next((one for one in names if has_chinese(one.name) == chinese), None)
        if given and not (given.synonym or is_abbreviation(given.name) or re.fullmatch(OBSCURE_NAME, given.name)):
            return given.name
        entry = entry_for(names[0].name, self._layer.family(names[0].type))
        listed = next((name for name in entry.names if has_chinese(name) == chinese), None) if entry else None
        titles = (chinese_title(one.name) for one in names if chinese)
        return listed or (given.name if given else next(filter(None, titles), None))
