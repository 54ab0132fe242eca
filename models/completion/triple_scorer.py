"""From a model's answers to queries, to scores of triples that can be compared across queries."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from domain.progress import track
from domain.reasons import Exclusion
from models.completion.encoded_knowledge import EncodedKnowledge
from models.completion.exclusions import Exclusions, is_excluded, never_predicted
from models.completion.link_scorer import LinkScorer
from models.filtered_ranks import ScoreFunction
from models.graph import Flags, Floats, Ids
from models.ranker.blended_ranker import Ranker, embedding_probabilities
from models.ranker.fact_index import FactIndex
from models.ranker.query_batches import pool_batches
from models.ranker.shortlist import FeatureExtractor
from models.ranker.sparse_kernels import largest_columns

HIDDEN_PER_KNOWN = 1 / 9  # a tenth of the facts are held out
SMOOTHING = 10
SURE_MAJORITY = 2


class TripleScorer:
    """A triple's relation may be an inverse here. Without a ranker, the embedding's `score` is the whole model.

    Each triple has one score, whichever way it was found: that of the query from its end with fewer facts. That end
    has the fewer answers to share its probability among. Links have their own model, `links`, where the graph has
    mined verbs.
    """

    def __init__(
        self,
        knowledge: EncodedKnowledge,
        extractor: FeatureExtractor,
        score: ScoreFunction,
        ranker: Ranker | None,
        links: LinkScorer | None,
    ) -> None:
        self.links, self.pairs_first = links, links is not None
        self.knowledge, self.extractor, self.facts = knowledge, extractor, extractor.facts
        by_embedding = embedding_probabilities(score, self.facts)
        self.answer_probabilities = ranker.probabilities(extractor, score) if ranker else by_embedding
        self._degree_rank = self.facts.degrees.argsort(kind="stable").argsort().astype(np.int32)

    @cached_property
    def missing_answers(self) -> Floats:
        """[relation, entity]: how many answers the query is expected to lack, by Good-Turing estimation.

        The queries with k known answers lack about as many as the queries with k + 1 have.
        """
        facts = self.facts
        missing = np.empty(facts.expected_counts.shape, np.float32)
        for relation, row in enumerate(missing):
            queries = np.flatnonzero(facts.query_relations == relation)
            heads, known = facts.query_heads[queries], facts.answer_counts[queries].astype(np.int64)
            queries_with = np.append(np.bincount(known, minlength=1), 0)  # [k], for k from 1
            # The queries with no answer share their estimate by what the head's other facts and its kind suggest.
            by_kind = np.minimum(facts.kind_rates[relation], 1) / 3
            weights = facts.expected_counts[relation] + by_kind.take(facts.metadata.kinds) + 1e-9
            weights[heads] = 0
            np.minimum(weights * np.float32((queries_with[1] + 0.5) / max(weights.sum(), 1e-9)), 3, out=row)
            good_turing = (known + 1) * queries_with[known + 1] + SMOOTHING * known
            row[heads] = good_turing / (queries_with[known] + SMOOTHING)
        missing *= HIDDEN_PER_KNOWN
        return missing

    @cached_property
    def quotable(self) -> FactIndex:
        """Those of the facts that evidence may quote."""
        edges = np.column_stack([self.facts.heads, self.facts.relations, self.facts.tails])
        forward = edges[edges[:, 1] < self.facts.numbering.forward_count]
        return FactIndex(self.facts.metadata, self.knowledge.quotable(forward))

    def is_link(self, triples: Ids) -> Flags:
        """ASSOCIATED_WITH between entities that no fact joins, which stands for any mined verb."""
        is_association: Flags = self.facts.numbering.forward(triples[:, 1]) == self.knowledge.link
        return self.is_new_mined(triples) & is_association

    def is_new_mined(self, triples: Ids) -> Flags:
        is_mined = self.knowledge.is_mined_verb[self.facts.numbering.forward(triples[:, 1])] & self.pairs_first
        return np.asarray(is_mined & (self.facts.count_joining(triples) == 0))

    def with_sure_verbs(self, links: Ids) -> Ids:
        """The same pairs, each with the verb that would be published."""
        return self.links.with_sure_verbs(links) if self.links else links

    def may_predict(self, triples: Ids) -> Flags:
        is_ruled_out = is_excluded(never_predicted(self.knowledge, self.facts, triples))
        return self.knowledge.fits_types(triples) & ~is_ruled_out

    def unsure_signs(self, triples: Ids) -> Exclusions:
        """A mined verb with a sign is added to a known pair only where its quotable facts agree on that sign and that
        direction, by a majority of two. A text miner often gets either wrong."""
        numbering, signs = self.facts.numbering, self.knowledge.signs
        forward = numbering.forward(triples[:, 1])
        is_signed = self.knowledge.is_mined_verb[forward] & (signs[forward] != 0) & self.pairs_first
        rows = np.flatnonzero(is_signed & (self.facts.count_joining(triples) > 0))
        votes = self.quotable.relations_joining(numbering.canonical(triples[rows]))  # [triple, relation]
        is_forward = np.arange(numbering.count) < numbering.forward_count
        for_rise, for_fall = (votes @ np.where(is_forward & (signs == sign), 1, -np.abs(signs)) for sign in (1, -1))
        is_unsure = np.zeros(len(triples), bool)
        is_unsure[rows] = np.where(signs[forward[rows]] > 0, for_rise, for_fall) < SURE_MAJORITY
        return {Exclusion.UNSURE_VERB: is_unsure}

    def promising_queries(self, count: int, per_relation: int, per_kind: int) -> tuple[Ids, Ids]:
        """The heads and relations of the queries that lack most answers: overall, of each relation and of each kind."""
        missing = self.missing_answers * self.knowledge.may_publish
        chosen = _is_among_largest(missing, count)
        for relation, row in enumerate(missing):
            chosen[relation] |= _is_among_largest(row, per_relation)
        for kind in range(self.facts.metadata.kind_count):
            members = self.facts.metadata.kinds == kind
            chosen[:, members] |= _is_among_largest(missing[:, members], per_kind)
        heads, relations = chosen.T.nonzero()
        return heads, relations

    def best_answers(self, heads: Ids, relations: Ids, keep: int, scored_here: bool) -> tuple[Ids, Floats]:
        """Each query's best triples that may be predicted, and their probabilities.

        It keeps `keep` new pairs and as many joined ones. `scored_here` keeps to those that are scored from the head.
        """
        knowledge, facts = self.knowledge, self.facts
        triples, probabilities = [np.empty((0, 3), np.int64)], [np.empty(0, np.float32)]
        for batch in track(pool_batches(len(heads), facts.entity_count), "Predicting"):
            batch_heads, batch_relations = heads[batch], relations[batch]
            allowed = knowledge.may_query[facts.numbering.inverse[batch_relations]] & ~knowledge.mislinked
            if scored_here:
                allowed &= self._degree_rank > self._degree_rank[batch_heads, None]
            of_new_pairs = self.answer_probabilities(batch_heads, batch_relations)
            of_new_pairs *= allowed
            of_joined_pairs = np.zeros(of_new_pairs.shape, np.float32)
            joined = facts.pairs[batch_heads].nonzero()
            of_joined_pairs[joined] = of_new_pairs[joined]
            of_new_pairs[joined] = 0
            for table in of_new_pairs, of_joined_pairs:
                tails, values = largest_columns(table, keep)
                rows, places = values.nonzero()
                triples.append(np.column_stack([batch_heads[rows], batch_relations[rows], tails[rows, places]]))
                probabilities.append(values[rows, places])
        found = np.concatenate(triples)
        kept = self.may_predict(found)
        return found[kept], np.concatenate(probabilities)[kept]

    def from_scoring_end(self, triples: Ids) -> Ids:
        """The same triples, each with the end that has fewer facts as its head."""
        return np.where(self.is_scored_from_head(triples)[:, None], triples, self.facts.numbering.inverted(triples))

    def is_scored_from_head(self, triples: Ids) -> Flags:
        return np.asarray(self._degree_rank[triples[:, 0]] <= self._degree_rank[triples[:, 2]])

    def probabilities(self, triples: Ids) -> Floats:
        """[triple]: the tail's probability as the next answer of the head's query; or the odds of a link."""
        found, is_link = np.empty(len(triples), np.float32), self.is_link(triples)
        if self.links:
            found[is_link] = np.exp(self.links.logits(triples[is_link]))
        rows = np.flatnonzero(~is_link)
        queries, query_of = np.unique(triples[rows, :2], axis=0, return_inverse=True)
        for batch in pool_batches(len(queries), self.facts.entity_count):
            here = (query_of >= batch.start) & (query_of < batch.stop)
            answers = self.answer_probabilities(*queries[batch].T)
            found[rows[here]] = answers[query_of[here] - batch.start, triples[rows[here], 2]]
        return found

    def calibration_inputs(self, triples: Ids, probabilities: Floats) -> Floats:
        """[triple, 1 + weight]: the logarithm of the uncalibrated score, then what calibration corrects it by."""
        facts = self.facts
        heads, relations, tails = triples.T
        log_probability = np.log(probabilities + 1e-12)
        is_link = self.is_link(triples)
        log_missing = np.where(is_link, 0, np.log(self.missing_answers[relations, heads] + 1e-12))
        log_score = log_probability + log_missing
        known_answers, joining = facts.count_answers(heads, relations), facts.count_joining(triples)
        # Stored weights follow this order. The constants bring each input near zero.
        corrections = [
            log_probability + 2,
            log_missing + 2,
            np.maximum(log_score + 2.5, 0),  # another slope for high scores
            (log_score + 3) * (joining == 0),  # and for new pairs
            np.ones(len(triples)),
            known_answers == 0,
            joining == 0,
            facts.degrees[heads] == 0,
            np.log1p(known_answers),
            np.log1p(joining),
            np.log1p(facts.degrees[heads]),
            np.log1p(facts.degrees[tails]),
            np.log1p(facts.expected_counts[relations, heads]),
        ]
        # Links get only a shift and a slope, which keep their order.
        of_verbs, of_links = np.array(corrections) * ~is_link, [is_link, (log_score + 3) * is_link]
        return np.column_stack([log_score, *of_verbs, *of_links]).astype(np.float32)


def calibrated_scores(inputs: Floats, weights: Floats) -> Floats:
    """[triple], from `TripleScorer.calibration_inputs`. Format 1 has weights for the first inputs only."""
    return np.asarray(expit(inputs[:, 0] + inputs[:, 1 : 1 + len(weights)] @ weights))


def _is_among_largest(values: Floats, count: int) -> Flags:
    """Of the same shape as `values`, which are zero or more. A zero is never chosen."""
    flat = values.ravel()
    largest = np.flatnonzero(flat)
    if count < len(largest):
        largest = largest[np.argpartition(-flat[largest], count)[:count]]
    chosen = np.zeros(len(flat), bool)
    chosen[largest] = True
    return chosen.reshape(values.shape)
