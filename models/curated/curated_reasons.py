"""The reasons for a curated model's prediction, mechanisms first, and the cautions that go with a treatment."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from domain.reasons import ChainReason, QuotedFact, Reason, SimilarNeighboursReason
from domain.statements import ASSOCIATION, CONTRAINDICATION, IS_A
from models.curated.curated_relations import ADVERSE_EVENT, CURATED_RELATIONS, TREATMENT, CuratedRelation, Side
from models.curated.evidence_chains import CHAINS, TRADITIONAL_USES, Chain
from models.curated.evidence_graph import EvidenceGraph, holds
from models.curated.known_harm import KnownHarm
from models.curated.lead_support import LeadSupport
from models.curated.pair_features import PairFeatures
from models.curated.pair_kernels import heaviest_paths
from models.graph import Ids
from models.ranker.sparse_matrices import columns_of

MOST_REASONS, MOST_CAUTIONS = 3, 2
LEAST_SHARED_NEIGHBOURS, LEAST_SHARE_OF_NEIGHBOURS = 2, 0.25  # for likeness to be quoted beside a chain
MOST_QUOTED = 3  # of facts that say the same
# The relations of the facts behind each link set that is not mined, those that say most first.
RELATIONS_OF = {
    "treats": [TREATMENT],
    "contraindicated": [CONTRAINDICATION],
    "adverse": [ADVERSE_EVENT],
    "targets": ["TARGETS"],
    "acts_on": ["TARGETS", "BINDS"],
    "disease_genes": [ASSOCIATION],
    "small_pathway": ["IN_PATHWAY"],
    "is_a": [IS_A],
    "type_of": [IS_A],
    "resembles": ["RESEMBLES"],
    "herbs": ["HAS_INGREDIENT"],
    "compounds": ["HAS_COMPOUND"],
    "chief_compounds": ["HAS_COMPOUND"],
    "uses": ["USES_HERB", "USES_FORMULA"],
    "has_syndrome": ["HAS_SYNDROME"],
    "corresponds": ["CORRESPONDS_TO"],
}
EFFECT_OF = {"mined_lowers": "lowers", "reported_help": "lowers", "mined_raises": "raises"}
# These are quoted first, since a drug that "disrupts" or "inhibits" a disease can be read as doing harm.
PLAIN_HELP = [TREATMENT, "IMPROVES", "PREVENTS", "PROTECTS_AGAINST", "REVERSES"]


class CuratedReasons:
    def __init__(self, graph: EvidenceGraph, harm: KnownHarm, support: LeadSupport) -> None:
        self._graph, self._harm, self._support = graph, harm, support
        self._ids: list[str] = graph.ids.tolist()
        self._sorted_facts: dict[str, tuple[Ids, Ids]] = {}

    def reasons(self, features: PairFeatures, subjects: Ids, objects: Ids) -> list[list[Reason]]:
        """Up to three for each pair. A pair that nothing but degrees speaks for has none."""
        task = features.task
        found: list[list[Reason]] = [[] for _ in subjects]
        for group in CHAINS[task.relation]:
            for row, reason in self._first_chains(group, task, subjects, objects):
                found[row].append(reason)
        if task.relation == TREATMENT:
            of_others = dict(self._traditional_for_others(subjects, objects))
            for row, reason in (of_others | dict(self._other_complications(subjects, objects))).items():
                found[row].append(reason)
        for row, alike in self._similar_entities(features, subjects, objects):
            is_close = alike.count >= max(LEAST_SHARED_NEIGHBOURS, LEAST_SHARE_OF_NEIGHBOURS * alike.total)
            if (is_close or not found[row]) and all(alike.facts[0] not in other.facts for other in found[row]):
                found[row].append(alike)
        return [reasons[:MOST_REASONS] for reasons in found]

    def cautions(self, therapies: Ids, conditions: Ids) -> list[list[QuotedFact]]:
        """For each treatment: contraindications of it or its class in a related condition, and mined harms."""
        harm, found = self._harm, []
        said_to_harm = holds(self._graph.link_sets["mined_raises"], therapies, conditions)
        for row, (therapy, condition) in enumerate(zip(therapies.tolist(), conditions.tolist(), strict=True)):
            related = set(columns_of(harm.related_conditions, condition).tolist())
            facts = [
                self._quote("contraindicated", kind, other)
                for kind in columns_of(harm.stands_for, therapy).tolist()
                for other in columns_of(harm.contraindicated, kind).tolist()
                if other in related
            ]
            if said_to_harm[row]:
                facts.append(self._quote("mined_raises", therapy, condition))
            found.append(facts[:MOST_CAUTIONS])
        return found

    def _first_chains(
        self, chains: tuple[Chain, ...], task: CuratedRelation, subjects: Ids, objects: Ids
    ) -> Iterator[tuple[int, ChainReason]]:
        """For each pair that any of the chains joins, the first that does."""
        rows = np.arange(len(subjects))
        for chain in chains:
            joined = self._support.chains.best_paths(chain, task, subjects[rows], objects[rows])
            for place, path in joined.items():
                facts = self._quotes(*path[0]) if len(path) == 1 else [self._quote(*link) for link in path]
                yield int(rows[place]), ChainReason(kind=chain.kind, relation=task.relation, facts=tuple(facts))
            rows = np.delete(rows, list(joined))

    def _traditional_for_others(self, therapies: Ids, conditions: Ids) -> Iterator[tuple[int, ChainReason]]:
        support, identity = self._support, self._graph.identity
        steps = support.traditional_uses, identity, support.complications.siblings, identity
        paths, weights = heaviest_paths(steps, therapies, conditions)
        rows = np.flatnonzero(weights)
        uses = self._first_chains(TRADITIONAL_USES, CURATED_RELATIONS[TREATMENT], therapies[rows], paths[rows, 1])
        for place, reason in uses:
            yield int(rows[place]), reason.model_copy(update={"kind": "other_complications"})

    def _other_complications(self, therapies: Ids, conditions: Ids) -> Iterator[tuple[int, ChainReason]]:
        complications = self._support.complications
        for row in np.flatnonzero(complications.others_treated(therapies, conditions)).tolist():
            others = complications.examples(therapies[row], conditions[row])[:MOST_QUOTED]
            facts = tuple(self._quote("treats", therapies[row], other) for other in others)
            yield row, ChainReason(kind="other_complications", relation=TREATMENT, facts=facts)

    def _similar_entities(
        self, features: PairFeatures, subjects: Ids, objects: Ids
    ) -> Iterator[tuple[int, SimilarNeighboursReason]]:
        """The most similar subject that has the object, and the most similar object that the subject has."""
        task, identity = features.task, self._graph.identity
        sides: list[tuple[Side, Ids, Ids, csr_array]] = [
            ("subject", subjects, objects, features.known_of_object),
            ("object", objects, subjects, features.known),
        ]
        for side, starts, ends, links in sides:
            steps = features.all_neighbours[side], identity, links, identity
            paths, weights = heaviest_paths(steps, starts, ends)
            for row in np.flatnonzero(weights).tolist():
                entity, similar, _, _, end = paths[row].tolist()
                own, theirs = (
                    columns_of(self._graph.joining_facts, entity),
                    columns_of(self._graph.joining_facts, similar),
                )
                if shared := len(np.intersect1d(own, theirs, assume_unique=True)):
                    reason = SimilarNeighboursReason(
                        relation=task.relation,
                        facts=(self._quote(task.links, similar, end),),
                        entity=self._ids[entity],
                        similar=self._ids[similar],
                        count=shared,
                        total=len(own),
                    )
                    yield row, reason

    def _quote(self, link_set: str, one: int, other: int) -> QuotedFact:
        return self._quotes(link_set, one, other)[0]

    def _quotes(self, link_set: str, one: int, other: int) -> list[QuotedFact]:
        """The facts behind a link, with their sources. For one with an effect, only those from `one` to `other`."""
        graph = self._graph
        if link_set not in self._sorted_facts:
            rows = self._rows_behind(link_set)
            rows = rows[np.argsort(self._pair_keys[rows], kind="stable")]
            self._sorted_facts[link_set] = self._pair_keys[rows], rows
        keys, rows = self._sorted_facts[link_set]
        key = int(min(one, other)) * graph.count + int(max(one, other))
        rows = rows[keys.searchsorted(key) : keys.searchsorted(key, "right")]
        if link_set in EFFECT_OF:
            rows = rows[graph.heads[rows] == one]
        relations, sources = graph.facts["relation"].array, graph.facts["sources"].array
        strengths = graph.facts["strength"].array if "strength" in graph.facts else None
        return [
            QuotedFact(
                head=self._ids[graph.heads[row]],
                relation=relations[row],
                tail=self._ids[graph.tails[row]],
                sources=tuple(sources[row]),
                strength="" if strengths is None or pd.isna(strengths[row]) else strengths[row],
            )
            for row in rows[:MOST_QUOTED].tolist()
        ]

    def _rows_behind(self, link_set: str) -> Ids:
        """The facts that a link set is made of, those that say most first."""
        graph = self._graph
        if link_set in EFFECT_OF:
            rows = np.flatnonzero(graph.mined & graph.has_relation(graph.with_effect(EFFECT_OF[link_set])))
            return rows[np.argsort(~graph.has_relation(PLAIN_HELP)[rows], kind="stable")]
        if link_set == "mined":
            rows = np.flatnonzero(graph.mined)
            return rows[np.argsort(~graph.has_relation([ASSOCIATION])[rows], kind="stable")]
        rows = np.concatenate([np.flatnonzero(graph.has_relation([relation])) for relation in RELATIONS_OF[link_set]])
        return rows[np.argsort(~graph.curated[rows], kind="stable")]

    @cached_property
    def _pair_keys(self) -> Ids:
        graph = self._graph
        return np.asarray(np.minimum(graph.heads, graph.tails) * graph.count + np.maximum(graph.heads, graph.tails))
