"""Merges by the names of terms that have an identifier: their labels, translations and exact synonyms.

Such a term may join several entities at once, and curated lists hold errors. So each weaker kind of name may do less.
"""

from collections.abc import Container, Iterable, Iterator
from enum import IntEnum
from itertools import product
from typing import NamedTuple

from domain.statements import CLASSIFICATIONS, IDENTIFIED
from domain.text import has_chinese
from etl.alignment.lexicon import Lexicon, Spelling
from etl.alignment.merge_tables import Link
from etl.alignment.partition import Partition
from etl.alignment.vetoes import QualifierProfile, is_abbreviation, narrowing_difference, one_sided_difference

Group = tuple[str, str]


class Role(IntEnum):
    PLAIN = 0  # the name of a term without an identifier
    LABEL = 1
    TRANSLATION = 2  # a label in another script than the term's first
    SYNONYM = 3


class Naming(NamedTuple):
    role: Role
    term: str
    spelling: Spelling


class IdentifiedNames:
    """`links` are the merges made. `held_back` are those that a name suggests, and a person must decide."""

    def __init__(
        self, lexicon: Lexicon, entities: Partition, plain: dict[str, Spelling], of_patients: Container[str]
    ) -> None:
        """`plain` has the name by which each term without an identifier merges."""
        self._lexicon, self._entities, self._of_patients = lexicon, entities, of_patients
        self.links: list[Link] = []
        self.held_back: list[Link] = []
        self._in_group: dict[Group, list[Naming]] = {}
        self._of_entity: dict[str, list[Naming]] = {}
        namings = [Naming(Role.PLAIN, term, spelling) for term, spelling in plain.items()]
        for naming in sorted([*namings, *self._labels()]):
            self._in_group.setdefault(lexicon.group(naming.spelling), []).append(naming)
            self._of_entity.setdefault(entities.find(naming.term), []).append(naming)

    def join_by_labels(self) -> None:
        """All labels come before any translation."""
        shared = [namings for _, namings in sorted(self._in_group.items()) if len(namings) > 1]
        for weakest in (Role.LABEL, Role.TRANSLATION):
            for namings in shared:
                if any(naming.role is weakest for naming in namings):
                    self._join_namesakes([naming for naming in namings if naming.role <= weakest])

    def join_by_synonyms(self, synonyms: Iterable[tuple[str, Spelling]]) -> None:
        """Patients' terms come last, so that loading patients changes no merge between knowledge sources."""
        claims: dict[Group, list[Naming]] = {}
        for term, spelling in sorted(set(synonyms)):
            if term in self._lexicon.labels and spelling.family in self._lexicon.graphs:
                group = self._lexicon.group(spelling)
                if group in self._in_group:
                    claims.setdefault(group, []).append(Naming(Role.SYNONYM, term, spelling))
        for of_patients in (False, True):
            turn = [group for group in sorted(claims) if self._is_patients(group) == of_patients]
            candidates = [pair for group in turn for pair in self._open_synonyms(claims[group], self._in_group[group])]
            suitors: dict[tuple[str, bool], set[str]] = {}
            for synonym, named in candidates:
                suitors.setdefault(self._script_of(synonym), set()).add(self._entities.find(named.term))
            rivalled = {synonym for synonym, _ in candidates if len(suitors[self._script_of(synonym)]) > 1}
            for synonym, named in candidates:
                cause = "its other synonyms name other entities" if synonym in rivalled else self._veto(named, synonym)
                self._settle(named, synonym, cause)

    def _labels(self) -> Iterator[Naming]:
        for term, label in self._lexicon.labels.items():
            for spelling in self._lexicon.spellings[term]:
                is_label = has_chinese(spelling.name) == has_chinese(label.name)
                yield Naming(Role.LABEL if is_label else Role.TRANSLATION, term, spelling)

    def _is_patients(self, group: Group) -> bool:
        return all(naming.term in self._of_patients for naming in self._in_group[group])

    def _script_of(self, naming: Naming) -> tuple[str, bool]:
        return self._entities.find(naming.term), has_chinese(naming.spelling.name)

    def _join_namesakes(self, namings: list[Naming]) -> None:
        """`namings` have one name, or synonyms by the glossary. Those of terms without an identifier come first."""
        if all(naming.term.removeprefix(IDENTIFIED).startswith(CLASSIFICATIONS) for naming in namings) and (
            namings[0].role is not Role.PLAIN
        ):
            return  # A classification repeats names such as "combinations" for different things.
        written = {naming.spelling.name.lower() for naming in namings if naming.role is Role.PLAIN}

        def rank(naming: Naming) -> tuple[Role, bool]:
            return naming.role, naming.spelling.name.lower() not in written

        best: dict[str, Naming] = {}
        for naming in sorted(namings, key=rank):
            best.setdefault(self._entities.find(naming.term), naming)
        first, *others = best.values()
        # Of two things with different identifiers, the name may mean either, unless the glossary knows its meaning.
        is_known = self._lexicon.graphs[first.spelling.family].entry(first.spelling.name) is not None
        ambiguous = {
            one
            for one, other in product(best.values(), repeat=2)
            if one.role is not Role.PLAIN and rank(one) == rank(other) and self._entities.differ(one.term, other.term)
        }
        for naming in others:
            is_ambiguous = not is_known and (first in ambiguous or naming in ambiguous)
            cause = "things with different identifiers have that name" if is_ambiguous else self._veto(first, naming)
            self._settle(first, naming, cause)

    def _open_synonyms(self, synonyms: list[Naming], bearers: list[Naming]) -> Iterator[tuple[Naming, Naming]]:
        """Each synonym with the bearer of that name, unless the name is not the synonym's alone to give."""
        named, find = bearers[0], self._entities.find
        owners = {find(synonym.term): synonym for synonym in synonyms}
        # Ontologies list the title of a disease's ICD code among its synonyms, even where the code holds more.
        if find(named.term) in owners or all(bearer.term.startswith(CLASSIFICATIONS) for bearer in bearers):
            return
        for synonym in owners.values():
            if any(bearer.role is not Role.PLAIN for bearer in bearers):
                self._settle(named, synonym, "that is another term's label")
            elif len(owners) > 1:
                self._settle(named, synonym, f"{len(owners)} terms have that synonym")
            else:
                yield synonym, named

    def _veto(self, named: Naming, joining: Naming) -> str | None:
        ours, theirs = (self._of_entity[self._entities.find(naming.term)] for naming in (named, joining))
        for naming, own, others in ((joining, theirs, ours), (named, ours, theirs)):
            if naming.role > Role.LABEL and (cause := self._weak_name_veto(naming, own, others)):
                return cause
        for a, b in product(*(sorted({n.spelling for n in side if n.role is Role.PLAIN}) for side in (ours, theirs))):
            if a.family == b.family and (cause := self._profile(a).veto(self._profile(b))):
                return f"“{a.name}” and “{b.name}” would be one although {cause}"
        return None

    def _weak_name_veto(self, naming: Naming, own: list[Naming], others: list[Naming]) -> str | None:
        """Why a translation or a synonym must not join its term's entity (`own`) to another."""
        label, name = self._lexicon.labels[naming.term], naming.spelling
        if self._lexicon.group(label) == self._lexicon.group(name):
            return None
        if cause := self._profile(label).veto(self._profile(name)) or one_sided_difference(
            label.name, name.name, name.family
        ):
            return cause
        if is_abbreviation(name.name):
            return "an abbreviation may have other meanings"
        if naming.role is Role.TRANSLATION:
            rival = _in_script(others, label.name, Role.LABEL)
            return f"“{rival}” and “{label.name}” would be one by a translation alone" if rival else None
        if cause := narrowing_difference(label.name, name.name, name.family):
            return cause
        ours, theirs = _in_script(own, name.name, Role.PLAIN), _in_script(others, name.name, Role.PLAIN)
        return f"it would join “{ours}” and “{theirs or name.name}”, which nothing else does" if ours else None

    def _profile(self, spelling: Spelling) -> QualifierProfile:
        return self._lexicon.graphs[spelling.family].profile(spelling.name)

    def _settle(self, named: Naming, joining: Naming, cause: str | None) -> None:
        """Merge, unless there is a cause not to."""
        a, b = self._entities.find(named.term), self._entities.find(joining.term)
        if a == b or self._entities.are_apart(a, b):
            return
        reason = self._reason(named, joining)
        if cause:
            self.held_back.append((named.term, joining.term, f"{reason}, but {cause}."))
        else:
            self._entities.join(a, b)
            self._of_entity[a] += self._of_entity.pop(b)
            self.links.append((named.term, joining.term, f"{reason}."))

    def _reason(self, named: Naming, joining: Naming) -> str:
        sentences = [_says(naming) for naming in (joining, named) if naming.role is not Role.PLAIN]
        graph, a, b = self._lexicon.graphs[named.spelling.family], named.spelling.name, joining.spelling.name
        if graph.form(a) != graph.form(b):
            sentences += next(reasons for form, reasons in graph.walk(graph.form(a)) if form == graph.form(b))
        elif a.lower() != b.lower():
            sentences.append(f"“{a}” has the same normal form")
        return ". ".join(dict.fromkeys(sentences)) or f"Both are named “{a}”"


def _says(naming: Naming) -> str:
    kind = "exact synonym" if naming.role is Role.SYNONYM else "label"
    return f"{naming.term.removeprefix(IDENTIFIED)} has the {kind} “{naming.spelling.name}”"


def _in_script(namings: list[Naming], name: str, weakest: Role) -> str | None:
    """A full name among `namings` that is Chinese if `name` is, and not otherwise."""
    names = (naming.spelling.name for naming in namings if naming.role <= weakest)
    return next((one for one in names if has_chinese(one) == has_chinese(name) and not is_abbreviation(one)), None)
