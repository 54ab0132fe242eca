"""Leads as a reader is shown them: the score, the evidence, and what speaks against each."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from domain.errors import InputError
from domain.reason_wording import Language, ReasonWording
from domain.reasons import Exclusion, QuotedFact, Reason, SimilarNameReason, SimilarNeighboursReason
from domain.statements import CONTRAINDICATION, may_state_help
from pipeline.web.naming import EntityNaming, ShownEntity, ShownTriple
from pipeline.web.path_drawing import Drawing, DrawnStep, tall_drawing, wide_drawing
from pipeline.web.served_facts import DENIED, ServedFacts
from pipeline.web.served_graph import ServedGraph
from pipeline.web.served_leads import OpenLead, ServedLeads
from pipeline.web.served_model import served_model
from pipeline.web.shown_facts import CAUTION_RELATIONS, ShownFact, shown_facts
from pipeline.web.translations import translate

FACTS_BETWEEN = 12


class ShownLead(ShownTriple):
    score: float
    basis: str = Field(description="curated or mined: the kind of fact that the score was learned from.")
    novel: bool = Field(description="No fact joins the two.")
    section: str = Field(description="treatments, targets, cautions or other.")
    similar: list[str] = Field(description="Near-duplicates that it stands for.")
    evidence: list[str]
    has_cautions: bool


class ShownReason(BaseModel):
    sentence: str
    facts: list[ShownFact]
    alike: tuple[ShownEntity, ShownEntity] | None = Field(description="Two entities whose likeness it rests on.")


class LeadDetail(ShownTriple):
    status: Literal["lead", "withheld", "ruled_out", "fact", "unscored"]
    score: float | None = None
    basis: str | None = None
    meaning: str = Field(description="What the status and the score mean, in a sentence.")
    reasons: list[ShownReason] = Field([])
    withheld_because: list[str] = Field([])
    against: list[ShownFact] = Field([])
    between: list[ShownFact] = Field([], description="The other facts that join the two.")
    run: str | None


def shown_lead(naming: EntityNaming, lead: OpenLead, reasons: int = 3) -> ShownLead:
    standing = [reason for reason in lead.reason_records() if _facts_today(naming, reason) is not None]
    stored = list(lead.evidence[:reasons])
    return ShownLead(
        head=naming.entity_at(lead.head),
        relation=lead.relation,
        phrase=naming.relation(lead.relation),
        tail=naming.entity_at(lead.tail),
        score=lead.score,
        basis=lead.basis,
        novel=lead.novel,
        section=lead.section,
        similar=[naming.entity_at(row).name for row in lead.similar if naming.visible[row]],
        evidence=[_sentence(naming, reason) for reason in standing[:reasons]] if len(lead.reasons) else stored,
        has_cautions=len(lead.cautions) > 0,
    )


def visible_leads(naming: EntityNaming, leads: Iterable[OpenLead]) -> list[OpenLead]:
    return [lead for lead in leads if naming.visible[lead.head] and naming.visible[lead.tail]]


def shown_reasons(naming: EntityNaming, reasons: Iterable[Reason]) -> list[ShownReason]:
    """Those whose facts are all still in the graph."""
    shown = []
    for reason in reasons:
        if (facts := _facts_today(naming, reason)) is not None:
            is_likeness = isinstance(reason, SimilarNameReason | SimilarNeighboursReason)
            alike = tuple(map(naming.entity, _named_in(reason))) if is_likeness else None
            shown.append(ShownReason(sentence=_sentence(naming, reason), facts=shown_facts(naming, facts), alike=alike))
    return shown


def lead_detail(naming: EntityNaming, head: int, relation: str, tail: int) -> LeadDetail:
    """Any triple. The model is asked only about one that no list holds."""
    graph, facts = naming.graph, naming.graph.part(ServedFacts)
    detail = LeadDetail(
        head=naming.entity_at(head),
        relation=relation,
        phrase=naming.relation(relation),
        tail=naming.entity_at(tail),
        status="unscored",
        meaning="",
        run=graph.run.id if graph.run else None,
    )
    between, stated = facts.between(head, tail).tolist(), facts.find(head, relation, tail)
    against = [fact for fact in between if _contradicts(graph, fact, relation)]
    if stated is not None:
        detail.status, between = "fact", [stated, *(fact for fact in between if fact != stated)]
    else:
        cautions = _add_score(naming, detail, head, tail)
        against += [fact for quoted in cautions if (fact := _fact_today(naming, quoted)) is not None]
        if (head, relation, tail) in graph.part(ruled_out):
            detail.status = "ruled_out"
    detail.against = shown_facts(naming, dict.fromkeys(against))
    detail.between = shown_facts(naming, [fact for fact in between if fact not in against][:FACTS_BETWEEN])
    if detail.score is None:
        detail.meaning = translate(naming.language, f"lead.means_{detail.status}")
    else:
        detail.meaning = score_meaning(naming.language, detail.score, detail.basis)
    return detail


def score_meaning(language: Language, score: float, basis: str | None) -> str:
    out_of = 100 if score >= 0.095 else 1000
    count = min(round(score * out_of), out_of - 1)
    sources = translate(language, "lead.curated_sources" if basis == "curated" else "lead.any_sources")
    key = "lead.means_score" if count else "lead.means_tiny_score"
    return translate(language, key, count=count, out_of=f"{out_of:,}", sources=sources)


def ruled_out(graph: ServedGraph) -> set[tuple[int, str, int]]:
    """The triples that reviewers rejected or sources deny."""
    table = graph.merged.ruled_out
    triples = set(zip(table["head"].tolist(), table["relation"].tolist(), table["tail"].tolist(), strict=True))
    symmetric = {name for name, relation in graph.layer.relations.items() if relation.symmetric}
    return triples | {(tail, relation, head) for head, relation, tail in triples if relation in symmetric}


def lead_drawings(naming: EntityNaming, lead: LeadDetail) -> list[Drawing]:
    """The prediction beside its reasons, wide and tall. Empty if no reason is a way from head to tail."""
    lanes = [lane for reason in lead.reasons if (lane := reason_lane(naming, lead.head, lead.tail, reason))]
    predicted = [DrawnStep(lead.phrase, "predicted", True, lead.tail)]
    return [draw(lead.head, [predicted, *lanes]) for draw in (wide_drawing, tall_drawing) if lanes]


def reason_lane(naming: EntityNaming, start: ShownEntity, goal: ShownEntity, reason: ShownReason) -> list[DrawnStep]:
    """The reason as a way from start to goal. Empty if it is none, as a mere count is."""
    edges = [(fact.head, fact.tail, fact_step(naming, fact)) for fact in reason.facts]
    if reason.alike:
        edges.append((*reason.alike, DrawnStep(translate(naming.language, "lead.alike"), "similar", None, start)))
    lane, here = [], start
    while edge := next((edge for edge in edges if here in edge[:2]), None):
        edges.remove(edge)
        head, tail, step = edge
        is_forward, here = here == head, tail if here == head else head
        lane.append(step._replace(forward=step.forward and is_forward, end=here))
    return lane if here == goal else []


def fact_step(naming: EntityNaming, fact: ShownFact) -> DrawnStep:
    """From its head to its tail."""
    is_symmetric = naming.graph.layer.relations[fact.relation].symmetric
    return DrawnStep(fact.phrase, "caution" if fact.caution else fact.kind, None if is_symmetric else True, fact.tail)


def _add_score(naming: EntityNaming, detail: LeadDetail, head: int, tail: int) -> list[QuotedFact]:
    """Returns the facts that call for care with it."""
    graph, relation = naming.graph, detail.relation
    model, listed = graph.part(served_model), graph.part(ServedLeads).listed(head, relation, tail)
    heads, tails = (model.ids_of(graph, row) if model else [] for row in (head, tail))
    if listed:
        detail.status, detail.score, detail.basis = "lead", listed.score, listed.basis
        detail.reasons = shown_reasons(naming, listed.reason_records())
    if not (model and heads and tails and relation in model.learned):
        return []
    if not listed and graph.layer.relations[relation].predicted != "never":
        try:
            found = model.explain(heads[0], relation, tails[0])
        except InputError:  # No model covers the two.
            return []
        if found.remark is None:
            exclusions = found.exclusions or _contraindicated_today(graph, head, relation, tail)
            detail.status = "withheld" if exclusions else "lead"
            detail.score, detail.basis, detail.reasons = found.score, found.basis, shown_reasons(naming, found.reasons)
            detail.withheld_because = [_exclusion(naming, one) for one in exclusions]
    return model.cautions(heads[0], relation, tails[0])


def _contraindicated_today(graph: ServedGraph, head: int, relation: str, tail: int) -> list[Exclusion]:
    """The model does not know a fact that came after its run."""
    stated = (graph.part(ServedFacts).find(a, CONTRAINDICATION, b) is not None for a, b in ((head, tail), (tail, head)))
    may_help = may_state_help(relation, graph.layer.relations[relation].effect)
    return [Exclusion.CONTRAINDICATED] if may_help and any(stated) else []


def _contradicts(graph: ServedGraph, fact: int, predicted: str) -> bool:
    """A denial of it, or a harm where it is a help, or the converse."""
    facts, relations = graph.part(ServedFacts), graph.layer.relations
    stated: str = facts.relation_names[facts.relations[fact]]
    if facts.kinds[fact] == DENIED:
        return stated == predicted
    return any(
        relations[helping].effect == "lowers" and not may_state_help(harming, relations[harming].effect)
        for helping, harming in ((predicted, stated), (stated, predicted))
    ) or (stated in CAUTION_RELATIONS and predicted.startswith("USES_"))


def _fact_today(naming: EntityNaming, fact: QuotedFact) -> int | None:
    head, tail = naming.row(fact.head), naming.row(fact.tail)
    return None if head is None or tail is None else naming.graph.part(ServedFacts).find(head, fact.relation, tail)


def _facts_today(naming: EntityNaming, reason: Reason) -> list[int] | None:
    """None if one of its facts or entities is gone, or is not for this reader."""
    facts = [fact for quoted in reason.facts if (fact := _fact_today(naming, quoted)) is not None]
    is_whole = len(facts) == len(reason.facts) and all(naming.row(one) is not None for one in _named_in(reason))
    return facts if is_whole else None


def _named_in(reason: Reason) -> list[str]:
    return [getattr(reason, field) for field in ("entity", "similar", "part", "whole") if hasattr(reason, field)]


def _sentence(naming: EntityNaming, reason: Reason) -> str:
    ids = [*_named_in(reason), *(end for fact in reason.facts for end in (fact.head, fact.tail))]
    names = {one: entity.name for one in ids if (entity := naming.entity(one))}
    phrases = {one: naming.relation(one) for one in (reason.relation, *(fact.relation for fact in reason.facts))}
    return ReasonWording(names, phrases, naming.language).reason(reason)


def _exclusion(naming: EntityNaming, exclusion: Exclusion) -> str:
    limit = naming.graph.workspace.settings.completion.max_known_per_pair
    return ReasonWording({}, {}, naming.language).exclusion(exclusion, limit)
