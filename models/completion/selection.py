"""Choosing what to publish."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from models.completion.encoded_knowledge import EncodedKnowledge
from models.completion.exclusions import is_excluded, withheld_unless_requested
from models.completion.triple_scorer import TripleScorer
from models.completion_settings import DEFAULT_MIN_SCORE, CompletionSettings
from models.graph import Flags, Floats, Ids

FEWEST_QUERIES = 2_000
QUERIES_PER_RELATION = 10
QUERIES_PER_KIND = 50
ANSWERS_PER_QUERY = 8
# Where links stand for the new pairs of mined verbs, the ranker is asked this share of its queries.
QUERY_SHARE_BESIDE_LINKS = 0.3
LINKS_PER_PLACE = 3  # many are withheld, or find no room at a hub
LINK_PLACES = 4
RESERVED_SHARE = 0.25
BEST_FEW = 5


def candidate_triples(scorer: TripleScorer, settings: CompletionSettings) -> tuple[Ids, Floats]:
    """The triples that may be published, and their calibration inputs."""
    knowledge = scorer.knowledge
    query_count = min(max(settings.max_predictions // 2, FEWEST_QUERIES), 2 * len(knowledge.triples))
    if scorer.links:
        query_count = int(query_count * QUERY_SHARE_BESIDE_LINKS)
    heads, relations = scorer.promising_queries(query_count, QUERIES_PER_RELATION, QUERIES_PER_KIND)
    asked = _may_have_answer(scorer, heads, relations, settings)
    triples, probabilities = scorer.best_answers(heads[asked], relations[asked], ANSWERS_PER_QUERY, scored_here=True)
    if scorer.links:
        others = ~scorer.is_new_mined(triples)
        links = scorer.links.best(LINKS_PER_PLACE * max(min(settings.per_relation, settings.max_predictions), 500))
        links = scorer.from_scoring_end(scorer.with_sure_verbs(links))
        links = links[scorer.may_predict(links)]
        triples = np.concatenate([triples[others], links])
        probabilities = np.concatenate([probabilities[others], scorer.probabilities(links)])
    kept = ~_is_withheld(scorer, triples, settings)
    return triples[kept], scorer.calibration_inputs(triples[kept], probabilities[kept])


def _may_have_answer(scorer: TripleScorer, heads: Ids, relations: Ids, settings: CompletionSettings) -> Flags:
    """[query]. Beside links, a mined verb is published only for a joined pair, and most queries have none left."""
    facts = scorer.facts
    found = ~(scorer.knowledge.is_mined_verb[facts.numbering.forward(relations)] & scorer.pairs_first)
    rows, tails = facts.pairs[heads].nonzero()
    triples = np.column_stack([heads[rows], relations[rows], tails])
    is_wanted = ~found[rows] & scorer.is_scored_from_head(triples)
    rows, triples = rows[is_wanted], triples[is_wanted]
    found[rows[~facts.holds(triples) & scorer.may_predict(triples) & ~_is_withheld(scorer, triples, settings)]] = True
    return np.asarray(found)


def _is_withheld(scorer: TripleScorer, triples: Ids, settings: CompletionSettings) -> Flags:
    withheld = withheld_unless_requested(scorer.knowledge, scorer.facts, triples, settings.max_known_per_pair)
    return is_excluded(withheld | scorer.unsure_signs(triples))


def select(
    knowledge: EncodedKnowledge, triples: Ids, scores: Floats, novel: Flags, settings: CompletionSettings
) -> Ids:
    """The rows to publish, best first.

    Within the limits, places go first to the best of each source and relation in turn, then to novel pairs until
    they have their share, then to the best of the rest.
    """
    ranks = _ranks_in_source_and_relation(knowledge, triples, scores)
    if settings.min_score is None:
        ranks = ranks[(scores[ranks.index] >= DEFAULT_MIN_SCORE) | (ranks < BEST_FEW)]
    else:
        ranks = ranks[scores[ranks.index] >= settings.min_score]
    best_first = ranks.index.unique().to_numpy()

    selection = _Selection(knowledge, triples, settings)
    group_count = int((ranks == 0).sum())
    reserved = max(round(RESERVED_SHARE * min(settings.max_predictions, len(best_first))), group_count)
    selection.take(ranks.sort_values(kind="stable").index.to_numpy(), reserved)
    novel_places = round(settings.novel_share * settings.max_predictions) - int(novel[selection.rows].sum())
    selection.take(best_first[novel[best_first]], novel_places)
    selection.take(best_first, settings.max_predictions)
    return best_first[np.isin(best_first, selection.rows)]


def _ranks_in_source_and_relation(knowledge: EncodedKnowledge, triples: Ids, scores: Floats) -> "pd.Series[int]":
    """From 0, best first, indexed by the triple's row. A triple has a rank in each source of its head."""
    order = np.argsort(-scores, kind="stable")
    relations = knowledge.numbering.forward(triples[order, 1])
    sources = knowledge.entities["sources"].to_numpy()[triples[order, 0]]
    table = pd.DataFrame({"relation": relations, "source": sources}, index=order).explode("source")
    return table.groupby(["source", "relation"], dropna=False).cumcount()


class _Selection:
    """The rows that are chosen so far, and how much of each limit they use."""

    def __init__(self, knowledge: EncodedKnowledge, triples: Ids, settings: CompletionSettings) -> None:
        self.rows: list[int] = []
        self._settings = settings
        self._triples: list[list[int]] = knowledge.numbering.canonical(triples).tolist()
        # Or a hub's places would all go to its commonest relation, and none to the drugs that may treat it.
        self._per_entity_and_relation = max(settings.per_entity // 5, BEST_FEW)
        # [relation, relation]: one pair is not given both. Nor is it given one relation twice.
        contradicts = np.outer(knowledge.is_contraindication, knowledge.may_state_help)
        self._conflicts = contradicts | contradicts.T | np.eye(len(contradicts), dtype=bool)
        # The verb for any link stands for dozens of relations, so it gets more of an entity's places.
        self._link = knowledge.link if knowledge.is_mined_verb.any() else -1
        self._of_entity: Counter[int] = Counter()
        self._of_relation: Counter[int] = Counter()
        self._of_entity_and_relation: Counter[tuple[int, int]] = Counter()
        self._relations_of_pair: defaultdict[tuple[int, int], list[int]] = defaultdict(list)

    def take(self, rows: Ids, most: int) -> None:
        """Add at most `most` of the rows, in their order, skipping those that a limit forbids."""
        target = min(len(self.rows) + most, self._settings.max_predictions)
        for row in rows.tolist():
            if len(self.rows) >= target:
                return
            head, relation, tail = self._triples[row]
            pair = min(head, tail), max(head, tail)
            if self._has_room(pair, relation):
                self.rows.append(row)
                self._of_entity.update(pair)
                self._of_relation[relation] += 1
                self._of_entity_and_relation.update((entity, relation) for entity in pair)
                self._relations_of_pair[pair].append(relation)

    def _has_room(self, pair: tuple[int, int], relation: int) -> bool:
        chosen_relations = self._relations_of_pair.get(pair, [])
        most_of_relation = self._per_entity_and_relation * (LINK_PLACES if relation == self._link else 1)
        return (
            self._of_relation[relation] < self._settings.per_relation
            and len(chosen_relations) < self._settings.per_pair
            and all(self._of_entity[entity] < self._settings.per_entity for entity in pair)
            and all(self._of_entity_and_relation[entity, relation] < most_of_relation for entity in pair)
            and not any(self._conflicts[relation, other] for other in chosen_relations)
        )
