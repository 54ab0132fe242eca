"""The statements that lead from what records hold to what knowledge sources know, where the two are not the same."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import pandas as pd

from domain.concepts import ConceptLayer
from domain.statements import IDENTIFIED, IS_A, STATEMENTS
from domain.text_columns import are_among
from etl.alignment.glossary import entry_for
from etl.alignment.lexicon import rows
from etl.alignment.merge_tables import NAME_KEYS
from etl.alignment.name_bridges import CATCH_ALL, analyte, broader_conditions, ingredients, is_kind_of
from etl.alignment.name_index import name_key, name_keys
from etl.alignment.vetoes import is_abbreviation
from etl.patients.code_names import compiled_name
from etl.patients.codes import broader_codes, is_disease_code
from etl.patients.drugs import ingredient

MEASURES = "MEASURES"
CONDITION, SUBSTANCE, TEST, PROTEIN = "condition", "substance", "test", "protein"
COMPILED = "model-compiled"


class Bridge(NamedTuple):
    head: str
    relation: str
    tail: str
    word: str
    place: str  # never a record's own words, which may be private
    mined: bool = True


class BridgeInputs(NamedTuple):
    terms: pd.DataFrame  # term, name, type, synonym, knowledge, own and on_demand
    offered: pd.DataFrame  # NAME_KEYS of the sources with terms on demand, which take seconds to work out
    identifiers: pd.DataFrame  # term, xref
    cross_references: pd.DataFrame  # term, xref


def find_bridges(inputs: BridgeInputs, layer: ConceptLayer) -> pd.DataFrame:
    """STATEMENTS. Some join a term to what it will be merged with, and so never become facts."""
    terms = inputs.terms.assign(family=inputs.terms["type"].map(cache(layer.family)))
    labels = terms[~terms["synonym"] & ~terms["on_demand"]]
    recorded, tests = labels[~labels["knowledge"]], labels[labels["family"] == TEST]
    families = {*recorded["family"].unique(), *((SUBSTANCE, PROTEIN) if len(tests) else ())} - {TEST}
    finder = BridgeFinder(inputs._replace(terms=terms), families, layer)
    bridges = [bridge for term, name in rows(tests, "term", "name") for bridge in finder.of_test(term, name)]
    for term, name, family in rows(recorded, "term", "name", "family"):
        if family == SUBSTANCE:
            bridges += finder.of_product(term, name)
        elif family == CONDITION and is_disease_code(term):
            bridges += [*finder.of_title(term, name), *finder.of_code(term, name)]
        elif family == CONDITION and term.startswith("SNOMED:"):
            bridges += finder.of_title(term, name)
    table = pd.DataFrame(sorted(set(bridges)), columns=list(Bridge._fields)).assign(quote="")
    return STATEMENTS.check(table)


class BridgeFinder:
    def __init__(self, inputs: BridgeInputs, families: set[str], layer: ConceptLayer) -> None:
        terms = inputs.terms
        known = terms[terms["knowledge"] & terms["family"].isin(families)]
        loaded = known[~known["on_demand"]].sort_values(["own", "term"], ascending=[False, True])
        self._loaded = set(loaded["term"].tolist())
        offered = inputs.offered[are_among(inputs.offered["term"], known["term"])]
        offered = offered.assign(waits=~are_among(offered["term"], loaded["term"])).sort_values(["waits", "term"])
        keys = pd.concat(
            [name_keys(loaded[loaded["own"] | ~are_among(loaded["term"], offered["term"])], layer), offered]
        ).drop_duplicates(NAME_KEYS.names)
        # A label comes before a synonym, and a synonym of several terms names none.
        synonyms = keys[keys["synonym"]].drop_duplicates("key", keep=False)
        best = pd.concat([keys[~keys["synonym"]], synonyms]).drop_duplicates("key")
        self._named: dict[str, str] = dict(zip(best["key"].tolist(), best["term"].tolist(), strict=True))
        self._identified, self._cited_by = (
            _terms_by_code(table[are_among(table["term"], terms["term"])])
            for table in (inputs.identifiers, inputs.cross_references)
        )
        citing = pd.Series([term for cited in self._cited_by.values() for term in cited], dtype="str")
        self._names: dict[str, list[str]] = {}
        for term, name in rows(terms[are_among(terms["term"], citing) & ~terms["synonym"]], "term", "name"):
            self._names.setdefault(term, []).append(name)

    def of_title(self, term: str, title: str) -> Iterator[Bridge]:
        for name in broader_conditions(title, partial(self._is_known, CONDITION)):
            yield Bridge(term, IS_A, self._term(CONDITION, name), "its title names", COMPILED)

    def of_code(self, term: str, title: str) -> Iterator[Bridge]:
        system, _, code = term.partition(":")
        # A compiled name is looser than the code. E11.36 is under type 2 diabetes, but diabetic cataract is not.
        is_loosely_named = title == compiled_name(system, code)
        for curie in [term] if is_loosely_named else [term, *broader_codes(term)]:
            word = f"{term} is under {curie}" if curie != term else f"{term} is coded"
            if (name := compiled_name(*curie.split(":", 1))) and self._is_known(CONDITION, name):
                yield Bridge(term, IS_A, self._term(CONDITION, name), word, COMPILED)
            if curie != term:
                for other in self._identified.get(curie, ()):
                    yield Bridge(term, IS_A, other, word, "code tree", mined=not other.startswith(IDENTIFIED))
            # A rare disease cites the code that it is filed under, so a cross-reference needs the title to agree.
            for other in self._cited_by.get(curie, ()):
                if any(is_kind_of(title, name) and not is_abbreviation(name) for name in self._names[other]):
                    yield Bridge(term, IS_A, other, f"{word}, which it cites", "cross-reference and title")

    def of_product(self, term: str, product: str) -> Iterator[Bridge]:
        is_known = partial(self._is_known, SUBSTANCE)
        names = [product] if is_known(product) else ingredients(ingredient(_without_amounts(product)), is_known)
        for name in names:
            yield Bridge(term, IS_A, self._term(SUBSTANCE, name), "is a product with", COMPILED)

    def of_test(self, term: str, test: str) -> Iterator[Bridge]:
        """A test brings no term on demand into the graph."""
        entry = entry_for(test, TEST)
        for family in (SUBSTANCE, PROTEIN):

            def is_loaded(name: str, family: str = family) -> bool:
                return self._is_known(family, name) and self._term(family, name) in self._loaded

            names = (analyte(name, is_loaded) for name in (entry.names if entry else [test]))
            if name := next(filter(None, names), None):
                yield Bridge(term, MEASURES, self._term(family, name), "is named after", COMPILED)
                return

    def _is_known(self, family: str, name: str) -> bool:
        is_vague = CATCH_ALL.fullmatch(name) or is_abbreviation(name.title() if name.islower() else name)
        return not is_vague and name_key(name, family) in self._named

    def _term(self, family: str, name: str) -> str:
        return self._named[name_key(name, family)]


def _terms_by_code(table: pd.DataFrame) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for term, xref in rows(table[table["xref"].str.startswith("ICD")], "term", "xref"):
        found.setdefault(xref, []).append(term)
    return found


def _without_amounts(product: str) -> str:
    """Two strengths make `ingredient` keep a combination's whole name."""
    return re.sub(r"[\d.]+\s*(?:mg|mcg|g)?(?:\s*[/-]\s*[\d.]+\s*(?:mg|mcg|g)?)+", " ", product, flags=re.IGNORECASE)
