"""Questions to a trained run. The curated model answers for the pairs that it covers, and the ranker for the rest."""

from functools import cache, cached_property
from operator import call
from pathlib import Path

import numpy as np
import pandas as pd

from domain.errors import InputError
from domain.predictions import CURATED, PREDICTIONS
from domain.reason_wording import Language
from domain.reasons import Exclusion, Explanation, Remark, reason_from_json
from domain.statements import CONTRAINDICATION, may_state_help
from models.completion.exclusions import is_excluded
from models.completion.merged_predictions import best_first
from models.completion.model_folder import ModelFolder
from models.completion.predictor import Predictor
from models.curated.curated_model import CuratedModel, ScoredPairs
from models.curated.evidence_graph import EvidenceGraph, holds
from models.curated.lead_selection import best_of_entity, open_pairs, pairs_of
from models.graph import Flags, Ids
from models.knowledge import Knowledge
from models.ranker.query_batches import in_threads

# The curated model overrules some of the ranker's answers, so more are asked for than are shown.
WIDENING = 3


class CombinedPredictor:
    def __init__(self, folder: Path, knowledge: Knowledge) -> None:
        self._folder, self._knowledge, self._manifest = folder, knowledge, ModelFolder(folder).manifest
        self._graph = EvidenceGraph(knowledge)
        self._directed = cache(lambda relation: self._graph.of([relation]))
        self.curated = CuratedModel(self._graph, [one.relation for one in self._manifest.metrics.curated], folder)

    @cached_property
    def ranker(self) -> Predictor:
        return Predictor(self._folder, self._knowledge)

    def predict(self, entity_id: str, relation: str | None, top: int, language: Language = "en") -> pd.DataFrame:
        """As `Predictor.predict`. If nothing is worth publishing, those with weaker evidence are listed."""
        found = self._predict(entity_id, relation, top, language, on_request=relation is not None)
        if found.empty and relation is None:
            return self._predict(entity_id, relation, top, language, on_request=True)
        return found

    def _predict(
        self, entity_id: str, relation: str | None, top: int, language: Language, on_request: bool
    ) -> pd.DataFrame:
        entity, model = self.number(entity_id), self.curated

        def by_curated_model() -> list[pd.DataFrame]:
            names = [name for name in model.relations if relation in (None, name)]
            return [model.table(best_of_entity(model, name, entity, top, on_request), language) for name in names]

        def by_ranker() -> list[pd.DataFrame]:
            return [self.ranked(entity_id, relation, top, language)] if self.ranker.knows(entity_id) else []

        # Each first indexes the graph in its own way, which is most of a single question's time.
        tables = [table for own in in_threads(call, [by_curated_model, by_ranker]) for table in own]
        found = best_first(pd.concat(tables, ignore_index=True) if tables else PREDICTIONS.empty())
        others = found["tail"].where(found["head"] == entity_id, found["head"])
        return best_first(found[others.groupby(others).cumcount() < self._manifest.settings.per_pair][:top])

    def ranked(self, entity_id: str, relation: str | None, top: int, language: Language) -> pd.DataFrame:
        """The ranker's answers that the curated model lets stand."""
        found = self.ranker.predict(entity_id, relation, WIDENING * top, language)
        overruled = self.curated.overrules(found)
        if relation is not None:
            found = found.assign(novel=found["novel"] & ~overruled[Exclusion.REDUNDANT])
            return found[~(overruled[Exclusion.KNOWN_HARM] | self._is_covered(found) | self._is_known(found))][:top]
        return found[~is_excluded(overruled)][:top]

    def explain(
        self, head: str, relation: str, tail: str, language: Language = "en", with_rank: bool = True
    ) -> Explanation:
        """A curated pair's rank takes longer than all the rest, since each of its rivals has to be scored."""
        triple = pd.DataFrame({"head": [head], "relation": [relation], "tail": [tail]})
        ends = np.array([self.number(head)]), np.array([self.number(tail)])
        wording, novel = self._graph.wording(language), not holds(self._graph.joining_facts, *ends)[0]
        limit = self._manifest.settings.max_known_per_pair
        if self._is_known(triple)[0]:
            evidence = [wording.remark(Remark.KNOWN_FACT, relation)]
            return Explanation(score=1, rank=None, known=True, novel=False, evidence=evidence, remark=Remark.KNOWN_FACT)
        if not self._is_covered(triple)[0]:
            found = self._by_ranker(head, relation, tail, language)
            overruled = [] if found.remark else _applying(self.curated.overrules(triple))
            exclusions = list(dict.fromkeys([*found.exclusions, *overruled]))
            in_words = [wording.exclusion(each, limit) for each in exclusions]
            return found.model_copy(update={"exclusions": exclusions, "withheld_because": in_words, "novel": novel})

        model = self.curated
        pair = model.score(relation, *model.as_pairs(relation, *ends))
        checked = model.never(pair) | model.unless_requested(pair)
        checked[Exclusion.MANY_FACTS] = self._graph.joining_facts[ends] > limit
        row = model.table(pair, language).iloc[0]
        return Explanation(
            score=row["score"],
            rank=self._rank(pair, ends[0]) if with_rank else None,
            known=False,
            novel=novel,
            evidence=row["evidence"],
            withheld_because=[wording.exclusion(each, limit) for each in _applying(checked)],
            basis=CURATED,
            cautions=row["cautions"],
            reasons=list(map(reason_from_json, row["reasons"])),
            exclusions=_applying(checked),
        )

    def scores(self, triples: pd.DataFrame) -> pd.DataFrame:
        """`score`, `basis`, `known` and `harmful` for each row of ids. The score is null where no model can say."""
        graph, model = self._graph, self.curated
        heads, tails = graph.numbers(triples["head"]), graph.numbers(triples["tail"])
        known, covered = self._is_known(triples), self._is_covered(triples)
        scores, bases = np.where(known, 1, np.nan), np.full(len(triples), None)
        for relation in model.relations:
            rows = covered & ~known & (triples["relation"] == relation).to_numpy()
            if rows.any():
                scores[rows] = model.score(relation, *model.as_pairs(relation, heads[rows], tails[rows])).scores
                bases[rows] = CURATED
        is_named = (heads >= 0) & (tails >= 0)
        rest, harmful = ~covered & ~known & is_named, np.zeros(len(triples), bool)
        if rest.any():
            by_ranker = self.ranker.scores(triples[rest])
            scores[rest], bases[rest] = by_ranker["score"], by_ranker["basis"]
        harmful[is_named] = self._is_harmful(triples[is_named])
        return pd.DataFrame({"score": scores, "basis": bases, "known": known, "harmful": harmful}, index=triples.index)

    def _is_harmful(self, triples: pd.DataFrame) -> Flags:
        graph, effects = self._graph, self._knowledge.relations.set_index("relation")["effect"]
        helping = [name for name, effect in effects.items() if may_state_help(str(name), effect)]
        ends = graph.numbers(triples["head"]), graph.numbers(triples["tail"])
        stated = triples["relation"].isin(helping).to_numpy() & holds(graph.of_relation(CONTRAINDICATION), *ends)
        return np.asarray(stated | self.curated.overrules(triples)[Exclusion.KNOWN_HARM])

    def _by_ranker(self, head: str, relation: str, tail: str, language: Language) -> Explanation:
        for entity in head, tail:
            if not self.ranker.knows(entity):
                raise InputError(
                    f"Only the reference set names {self._knowledge.wording().names[entity]}, so only these are "
                    f"predicted for it, where the types fit: {', '.join(self.curated.relations)}."
                )
        return self.ranker.explain(head, relation, tail, language)

    def _rank(self, pair: ScoredPairs, head: Ids) -> int:
        """Among all that could be predicted for the head."""
        rivals = open_pairs(self.curated, pair.relation, *pairs_of(self.curated, pair.relation, head), on_request=True)
        rivals = rivals.take(rivals.scores > pair.scores[0])
        return 1 + int((~is_excluded(self.curated.never(rivals))).sum())

    def _is_known(self, triples: pd.DataFrame) -> Flags:
        graph, known = self._graph, np.zeros(len(triples), bool)
        heads, tails = graph.numbers(triples["head"]), graph.numbers(triples["tail"])
        symmetric = set(self._knowledge.relations["relation"][self._knowledge.relations["symmetric"]])
        for relation, rows in triples.groupby("relation").indices.items():
            facts = graph.of_relation(relation) if relation in symmetric else self._directed(str(relation))
            known[rows] = holds(facts, heads[rows], tails[rows])
        return known & (heads >= 0) & (tails >= 0)

    def _is_covered(self, triples: pd.DataFrame) -> Flags:
        model, covered = self.curated, np.zeros(len(triples), bool)
        heads, tails = self._graph.numbers(triples["head"]), self._graph.numbers(triples["tail"])
        for relation in model.relations:
            rows = (triples["relation"] == relation).to_numpy() & (heads >= 0) & (tails >= 0)
            covered[rows] = model.covers(relation, *model.as_pairs(relation, heads[rows], tails[rows]))
        return covered

    def number(self, entity_id: str) -> int:
        if (number := int(self._graph.numbers(pd.Series([entity_id]))[0])) < 0:
            raise InputError(f"The model does not know {entity_id!r}. If it was loaded since, run `mellitus complete`.")
        return number


def _applying(exclusions: dict[Exclusion, Flags]) -> list[Exclusion]:
    return [exclusion for exclusion, applies in exclusions.items() if applies[0]]
