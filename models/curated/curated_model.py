"""The trained models of the curated relations over one graph: their scores, what they withhold, and their files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from domain.predictions import CURATED
from domain.reason_wording import Language
from domain.reasons import Exclusion, FrequencyReason, Reason
from domain.statements import ASSOCIATION, CONTRAINDICATION, may_state_help
from models.curated.curated_reasons import CuratedReasons
from models.curated.curated_relations import ADVERSE_EVENT, CURATED_RELATIONS, TREATMENT
from models.curated.evidence_graph import SUBSTANCES, EvidenceGraph, holds
from models.curated.lead_rules import LeadRules
from models.curated.lead_support import Grounds, LeadSupport, is_common, particularity
from models.curated.pair_features import PairFeatures
from models.curated.relation_file import TrainedRelation, read_relation, write_relation
from models.curated.relation_model import RelationModel
from models.graph import Flags, Floats, Ids


@dataclass(frozen=True)
class ScoredPairs:
    relation: str
    subjects: Ids
    objects: Ids
    scores: Floats

    def take(self, rows: Ids | Flags) -> "ScoredPairs":
        return ScoredPairs(self.relation, self.subjects[rows], self.objects[rows], self.scores[rows])

    def best_first(self) -> "ScoredPairs":
        return self.take(np.argsort(-self.scores, kind="stable"))

    def __len__(self) -> int:
        return len(self.scores)


class CuratedModel:
    """`relations` are those that had enough curated facts. With `folder`, each is read from there when first used."""

    def __init__(self, graph: EvidenceGraph, relations: list[str], folder: Path | None = None) -> None:
        self.graph, self.relations, self._folder = graph, relations, folder
        self.rules = LeadRules(graph)
        self.support = LeadSupport(graph, self.rules.harm.peers)
        self.reason_finder = CuratedReasons(graph, self.rules.harm, self.support)
        self.trained: dict[str, TrainedRelation] = {}

    def save(self, folder: Path) -> None:
        for trained in self.trained.values():
            write_relation(folder, trained)

    def relation_model(self, relation: str) -> RelationModel:
        return self._load(relation).model

    def features(self, relation: str) -> PairFeatures:
        return self._load(relation).features

    def score(self, relation: str, subjects: Ids, objects: Ids) -> ScoredPairs:
        features = self.features(relation)
        scores = self.relation_model(relation).probabilities(features, subjects, objects)
        return ScoredPairs(relation, subjects, objects, scores * (1 - features.rejected_share(subjects, objects)))

    def covers(self, relation: str, subjects: Ids, objects: Ids) -> Flags:
        """Whether these pairs are this model's to score."""
        if relation not in self.relations:
            return np.zeros(len(subjects), bool)
        task, graph = CURATED_RELATIONS[relation], self.graph
        fits = graph.possible_subjects(task)[subjects] & graph.roles[task.object][objects]
        return np.asarray(fits & (subjects != objects))

    def as_pairs(self, relation: str, heads: Ids, tails: Ids) -> tuple[Ids, Ids]:
        """The subjects and objects of triples."""
        turned = CURATED_RELATIONS[relation].turned | ((relation == ASSOCIATION) & self.graph.roles["gene"][heads])
        return np.where(turned, tails, heads), np.where(turned, heads, tails)

    def never(self, pairs: ScoredPairs) -> dict[Exclusion, Flags]:
        found = self.rules.never(CURATED_RELATIONS[pairs.relation], pairs.subjects, pairs.objects)
        if pairs.relation == TREATMENT:
            harms = [name for name in (ADVERSE_EVENT, CONTRAINDICATION) if name in self.relations]
            likeliest = np.max([np.zeros(len(pairs)), *(self._scores(name, pairs) for name in harms)], axis=0)
            found[Exclusion.HARM_LIKELIER] = likeliest > pairs.scores
        return found

    def unless_requested(self, pairs: ScoredPairs) -> dict[Exclusion, Flags]:
        found = self.rules.unless_requested(CURATED_RELATIONS[pairs.relation], pairs.subjects, pairs.objects)
        if pairs.relation in (ADVERSE_EVENT, CONTRAINDICATION) and TREATMENT in self.relations:
            found[Exclusion.HELP_LIKELIER] = self._scores(TREATMENT, pairs) >= pairs.scores
        return found | self.too_weak(pairs)

    def grounds(self, relation: str, subjects: Ids, objects: Ids) -> Grounds:
        return self.support.grounds(self.features(relation), subjects, objects)

    def too_weak(self, pairs: ScoredPairs) -> dict[Exclusion, Flags]:
        ends = pairs.subjects, pairs.objects
        found = {Exclusion.WEAK_EVIDENCE: pairs.scores < self.grounds(pairs.relation, *ends).least_scores}
        if pairs.relation == ADVERSE_EVENT:
            found[Exclusion.COMMON_EVENT] = is_common(pairs.scores, self.support.score_of_any_drug(*ends))
        return found

    def priorities(self, pairs: ScoredPairs) -> Floats:
        """What orders leads of one kind. It is the score, but for herbs, formulas and adverse events."""
        ends = pairs.subjects, pairs.objects
        if pairs.relation == ADVERSE_EVENT:
            return particularity(pairs.scores, self.support.score_of_any_drug(*ends))
        if pairs.relation == TREATMENT:
            return np.asarray(self.grounds(TREATMENT, *ends).weights + pairs.scores)
        return pairs.scores

    def overrules(self, triples: pd.DataFrame) -> dict[Exclusion, Flags]:
        """What keeps out the ranker's triples: known harm, and the pairs on which only curated facts are trusted."""
        graph, relations = self.graph, triples["relation"]
        heads, tails = graph.numbers(triples["head"]), graph.numbers(triples["tail"])
        is_condition = graph.roles["condition"]
        turned = is_condition[heads] & ~is_condition[tails]
        agents, conditions = np.where(turned, tails, heads), np.where(turned, heads, tails)
        effects = graph.source.relations.set_index("relation")["effect"]
        helping = [name for name, effect in effects.items() if may_state_help(str(name), effect)]
        is_clinical = is_condition[conditions] & ~is_condition[agents]
        may_help = is_clinical & relations.isin(helping).to_numpy()
        says_help = is_clinical & relations.isin(graph.with_effect("lowers")).to_numpy()

        is_left = relations.isin(set(self.relations) - {ASSOCIATION}).to_numpy()
        is_left = is_left | (
            (relations == ASSOCIATION).to_numpy() & self.covers(ASSOCIATION, *self.as_pairs(ASSOCIATION, heads, tails))
        )
        if TREATMENT in self.relations:
            is_drug = self._is_substance & graph.roles["therapy"]
            is_left |= (
                is_clinical
                & is_drug[agents]
                & (relations != CONTRAINDICATION).to_numpy()
                & (relations != ADVERSE_EVENT).to_numpy()
            )
            is_left |= says_help & graph.roles["therapy"][agents]
        return {
            Exclusion.KNOWN_HARM: may_help & self.rules.harm.rules_out(agents, conditions),
            Exclusion.NOT_A_MEDICINE: says_help & (self._is_substance & ~graph.roles["therapy"])[agents],
            Exclusion.LEFT_TO_CURATED: is_left,
            Exclusion.REDUNDANT: holds(self._unseen_by_ranker, heads, tails),
        }

    @cached_property
    def _is_substance(self) -> Flags:
        return self.graph.has_type(SUBSTANCES)

    @cached_property
    def _unseen_by_ranker(self) -> csr_array:
        """The pairs that a fact of the reference set alone joins."""
        graph, seen = self.graph, self.graph.source.own_part().facts
        if seen is graph.facts:
            return csr_array(graph.joining_facts.shape, dtype=np.float32)
        heads, tails = graph.numbers(seen["head"]), graph.numbers(seen["tail"])
        counts = csr_array((np.ones(len(seen), np.float32), (heads, tails)), graph.joining_facts.shape)
        return csr_array(graph.joining_facts - counts - counts.T)

    def reasons(self, pairs: ScoredPairs) -> list[list[Reason]]:
        if not len(pairs):
            return []
        return self.reason_finder.reasons(self.features(pairs.relation), pairs.subjects, pairs.objects)

    def table(self, pairs: ScoredPairs, language: Language = "en") -> pd.DataFrame:
        """The columns of `domain.predictions.PREDICTIONS` but `since`, for pairs that come best first."""
        wording = self.graph.wording(language)
        reasons = [
            own or [self._frequency(pairs.relation, one)]
            for own, one in zip(self.reasons(pairs), pairs.objects, strict=True)
        ]
        cautions: list[list[str]] = [[] for _ in reasons]
        if pairs.relation == TREATMENT:
            cautions = [
                list(map(wording.fact, own)) for own in self.reason_finder.cautions(pairs.subjects, pairs.objects)
            ]
        return triples_of(self.graph, pairs.relation, pairs.subjects, pairs.objects).assign(
            score=pairs.scores.astype(np.float64),
            rank=np.arange(1, len(pairs) + 1),
            novel=~holds(self.graph.joining_facts, pairs.subjects, pairs.objects),
            evidence=pd.Series([[wording.reason(reason) for reason in own] for own in reasons], dtype=object),
            reasons=pd.Series([[reason.model_dump_json() for reason in own] for own in reasons], dtype=object),
            basis=CURATED,
            cautions=pd.Series(cautions, dtype=object),
        )

    def _frequency(self, relation: str, entity: int) -> Reason:
        known = self.features(relation).known
        return FrequencyReason(
            kind="frequent_head" if CURATED_RELATIONS[relation].turned else "frequent_tail",
            relation=relation,
            entity=self.graph.ids[entity],
            count=int(np.count_nonzero(known.indices == entity)),
            total=known.nnz,
        )

    def _scores(self, relation: str, pairs: ScoredPairs) -> Floats:
        return self.score(relation, pairs.subjects, pairs.objects).scores

    def _load(self, relation: str) -> TrainedRelation:
        if relation not in self.trained and self._folder:
            self.trained[relation] = read_relation(self._folder, relation, self.graph)
        return self.trained[relation]


def triples_of(graph: EvidenceGraph, relation: str, subjects: Ids, objects: Ids) -> pd.DataFrame:
    heads, tails = (objects, subjects) if CURATED_RELATIONS[relation].turned else (subjects, objects)
    relations = pd.array([relation] * len(heads), dtype="str")
    return pd.DataFrame({"head": graph.ids[heads], "relation": relations, "tail": graph.ids[tails]})
