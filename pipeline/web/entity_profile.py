"""What is known of one entity: its names, its place in the hierarchy, and its facts in groups."""

from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from domain.statements import CONTRAINDICATION, IS_A
from pipeline.derive.column_operations import Rows
from pipeline.web.naming import EntityNaming, ShownEntity
from pipeline.web.paging import page_place
from pipeline.web.served_facts import DENIED, FACT_KINDS, FactKind, ServedFacts
from pipeline.web.served_graph import ServedGraph
from pipeline.web.shown_facts import CAUTION_RELATIONS, ShownFact, shown_facts
from pipeline.web.stored_sentences import in_readers_words
from pipeline.web.translations import all_sentences, translate

End = Literal["head", "tail"]
# A hub has thousands of facts. Groups beyond the first few only say how many they have.
FACTS_IN_ALL, FACTS_OF_A_GROUP, FACTS_OF_A_PAGE = 60, 5, 40
CONTRAINDICATIONS_SHOWN = 12
NAMES_SHOWN, RELATIVES_SHOWN, ANCESTORS_SHOWN = 100, 10, 4
# What a physician looks for first.
FIRST_RELATIONS = (
    *(CONTRAINDICATION, "TREATS", "PALLIATES", "HAS_SYNDROME", "USES_FORMULA", "USES_HERB", "HAS_INGREDIENT"),
    *("HAS_SYMPTOM", "HAS_COMPLICATION", "TARGETS"),
)


class ShownName(BaseModel):
    name: str
    sources: list[str]


class ShownMerge(BaseModel):
    a: str = Field(description="A term. A verdict on `a` SAME_AS `b` keeps or undoes the merge.")
    b: str
    reason: str


class FactGroup(BaseModel):
    kind: FactKind
    caution: bool
    relation: str
    phrase: str
    heading: str
    end: End = Field(description="Where the entity stands in these facts. In a symmetric relation, `head`.")
    total: int
    facts: list[ShownFact]


class EntityProfile(ShownEntity, frozen=True):
    xrefs: list[str]
    names: list[ShownName]
    merged_because: list[ShownMerge]
    ancestors: list[ShownEntity] = Field(description="One line of broader entities, the broadest first.")
    broader: list[ShownEntity]
    narrower: list[ShownEntity]
    narrower_count: int
    groups: list[FactGroup]


class FactFilter(NamedTuple):
    kind: FactKind | None
    relation: str | None
    end: End | None


class FactPage(BaseModel):
    entity: ShownEntity
    total: int
    page: int
    pages: int
    facts: list[ShownFact]


def merge_reasons(graph: ServedGraph) -> dict[int, list[tuple[str, str, str]]]:
    """By entity. Where a knowledge source names it, only the merges between such sources' terms."""
    directory, links, reasons = graph.directory, graph.merged.entities.links, defaultdict(list)
    for a, b, reason in zip(*(links[column].tolist() for column in ("a", "b", "reason")), strict=True):
        row = directory.row(a)
        if row is not None and all(directory.row(term, not directory.public[row]) == row for term in (a, b)):
            reasons[row].append((a, b, reason))
    return dict(reasons)


def entity_profile(naming: EntityNaming, row: int) -> EntityProfile:
    directory, sources = naming.graph.directory, defaultdict(list)
    for one in directory.names(row):
        sources[one.name].append(one.source)
    reasons = naming.graph.part(merge_reasons).get(row, [])[:NAMES_SHOWN]
    line, narrower = [row], _relatives(naming, row, "tail")
    while len(line) <= ANCESTORS_SHOWN and (above := _relatives(naming, line[-1], "head")):
        line.append(above[0])
    return EntityProfile(
        **dict(naming.entity_at(row)),
        xrefs=directory.xrefs(row),
        names=[ShownName(name=name, sources=sorted(set(own))) for name, own in sources.items()][:NAMES_SHOWN],
        merged_because=[ShownMerge(a=a, b=b, reason=in_readers_words(naming, reason)) for a, b, reason in reasons],
        ancestors=[naming.entity_at(one) for one in reversed(line[1:])],
        broader=[naming.entity_at(one) for one in _relatives(naming, row, "head")[:RELATIVES_SHOWN]],
        narrower=[naming.entity_at(one) for one in narrower[:RELATIVES_SHOWN]],
        narrower_count=len(narrower),
        groups=_groups(naming, row),
    )


def fact_page(naming: EntityNaming, row: int, wanted: FactFilter, page: int) -> FactPage:
    index = naming.graph.part(ServedFacts)
    facts = _best_first(index, row, _facts_of(naming, row, wanted))
    page, pages, rows = page_place(len(facts), page, FACTS_OF_A_PAGE)
    shown = shown_facts(naming, facts[rows].tolist(), statements=5)
    return FactPage(entity=naming.entity_at(row), total=len(facts), page=page, pages=pages, facts=shown)


def _facts_of(naming: EntityNaming, row: int, wanted: FactFilter) -> Rows:
    index = naming.graph.part(ServedFacts)
    facts = index.of_entity[row]
    if wanted.relation:
        facts = facts[index.has_relation(facts, wanted.relation)]
    if wanted.kind:
        facts = facts[index.kinds[facts] == FACT_KINDS.index(wanted.kind)]
    if wanted.end:
        facts = facts[_is_tail(index, row, facts) == (wanted.end == "tail")]
    return facts[naming.visible[index.other_ends(facts, row)]]


def _is_tail(index: ServedFacts, row: int, facts: Rows) -> np.ndarray:
    return np.asarray((index.heads[facts] != row) & ~index.is_symmetric[index.relations[facts]])


def _best_first(index: ServedFacts, row: int, facts: Rows) -> Rows:
    """The most trusted, then the strongest contraindications, the most often stated, and the best known entities."""
    degrees = index.degrees[index.other_ends(facts, row)]
    keys = -index.statement_counts[facts], index.strengths[facts], index.is_doubted[facts], index.kinds[facts]
    return facts[np.lexsort((-degrees, *keys))]


def _relatives(naming: EntityNaming, row: int, end: End) -> list[int]:
    index = naming.graph.part(ServedFacts)
    facts = _facts_of(naming, row, FactFilter(None, IS_A, end))
    others = index.other_ends(_best_first(index, row, facts[index.kinds[facts] != DENIED]), row)
    return list(others[others != row].tolist())


def _groups(naming: EntityNaming, row: int) -> list[FactGroup]:
    index = naming.graph.part(ServedFacts)
    facts = _facts_of(naming, row, FactFilter(None, None, None))
    facts = facts[~index.has_relation(facts, IS_A) | (index.kinds[facts] == DENIED)]
    is_tail = _is_tail(index, row, facts)
    codes = (index.relations[facts] * len(FACT_KINDS) + index.kinds[facts]) * 2 + is_tail
    order = np.argsort(codes, kind="stable")
    groups = []
    for members in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(facts) else []:
        first = facts[members[0]]
        relation, kind = index.relation_names[index.relations[first]], FACT_KINDS[index.kinds[first]]
        end: End = "tail" if is_tail[members[0]] else "head"
        group = FactGroup(
            kind=kind,
            caution=relation in CAUTION_RELATIONS and kind != "denied",
            relation=relation,
            phrase=naming.relation(relation),
            heading=_heading(naming, relation, end, kind),
            end=end,
            total=len(members),
            facts=[],
        )
        groups.append((group, facts[members]))
    groups.sort(key=lambda pair: _group_rank(pair[0]))

    chosen: list[tuple[FactGroup, int]] = []
    for group, members in groups:
        if len(chosen) < FACTS_IN_ALL:
            most = CONTRAINDICATIONS_SHOWN if group.relation == CONTRAINDICATION else FACTS_OF_A_GROUP
            chosen += [(group, fact) for fact in _best_first(index, row, members)[:most].tolist()]
    for (group, _), fact in zip(chosen, shown_facts(naming, [fact for _, fact in chosen], statements=1), strict=True):
        group.facts.append(fact)
    return [group for group, _ in groups]


def _heading(naming: EntityNaming, relation: str, end: End, kind: FactKind) -> str:
    usual = f"heading.{relation}_{end}"
    plain = translate(naming.language, f"entity.as_{end}", phrase=naming.relation(relation))
    if kind == "denied":
        return translate(naming.language, "entity.as_denied", heading=plain)
    return translate(naming.language, usual) if usual in all_sentences() else plain


def _group_rank(group: FactGroup) -> tuple[bool, bool, int, int, int]:
    place = (*FIRST_RELATIONS, group.relation).index(group.relation)
    return not group.caution, group.kind != "denied", FACT_KINDS.index(group.kind), place, -group.total
