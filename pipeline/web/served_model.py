"""The live run's model, in memory."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from domain.errors import MellitusError
from domain.progress import log
from domain.reasons import Explanation, QuotedFact
from domain.statements import TRIPLE
from models.completion.combined_predictor import CombinedPredictor
from models.curated.curated_relations import TREATMENT
from pipeline.derive.open_predictions import KnownToday, members_of
from pipeline.failures import describe
from pipeline.snapshot import Snapshot
from pipeline.steps.score import EntityFinder
from pipeline.web.served_graph import ServedGraph

EXPLANATIONS_KEPT = 2000


class ServedModel:
    """Entities are ids of the run's snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.folder, self.knowledge = snapshot.folder, snapshot.knowledge()
        self.predictor = CombinedPredictor(snapshot.link_model, self.knowledge)
        self.members, self.finder = members_of(self.knowledge.entities), EntityFinder(self.knowledge)
        self.learned = set(self.knowledge.facts["relation"].unique())
        self.explain = lru_cache(EXPLANATIONS_KEPT)(self._explain)
        self._load_every_part(snapshot)

    def ids_of(self, graph: ServedGraph, row: int) -> list[str]:
        """Several, if they have been merged since the run. None, if the entity is newer."""
        terms, ids = (one.term for one in graph.directory.names(row)), self.finder.id_of_term
        return list(dict.fromkeys(ids[term] for term in terms if term in ids))

    def cautions(self, head: str, relation: str, tail: str) -> list[QuotedFact]:
        if relation != TREATMENT or relation not in self.predictor.curated.relations:
            return []
        therapy, condition = (np.array([self.predictor.number(end)]) for end in (head, tail))
        return self.predictor.curated.reason_finder.cautions(therapy, condition)[0]

    def _explain(self, head: str, relation: str, tail: str) -> Explanation:
        return self.predictor.explain(head, relation, tail, with_rank=False)

    def _load_every_part(self, snapshot: Snapshot) -> None:
        """Each is loaded on first use, which no request should wait for."""
        published = snapshot.predictions()
        examples = pd.concat([published.drop_duplicates("relation").head(3), published.drop_duplicates("basis")])
        for relation in self.predictor.curated.relations:
            self.predictor.curated.relation_model(relation)
        for triple in examples[TRIPLE].itertuples(index=False):
            with suppress(MellitusError):
                self.explain(*triple)
        self.predictor.scores(published.drop_duplicates("relation")[TRIPLE])


def served_model(graph: ServedGraph) -> ServedModel | None:
    """None before the first run, or if its snapshot is not in this workspace. Published leads are shown even then."""
    try:
        return _read_model(graph.workspace.snapshots / graph.run.id) if graph.run else None
    except MellitusError as error:  # This is not kept, since a restore may bring the snapshot.
        log.warning("The model cannot be asked until the next run. %s", describe(error))
        return None


def known_today(graph: ServedGraph) -> KnownToday | None:
    model = graph.part(served_model)
    return KnownToday(graph.merged, model.members) if model else None


def scores_today(graph: ServedGraph, triples: pd.DataFrame) -> pd.DataFrame:
    """Of triples over the run's ids, as they stand after the verdicts and loads that came since."""
    model, known = graph.part(served_model), graph.part(known_today)
    assert model and known
    return known.corrected(triples, model.predictor.scores(triples))


@lru_cache(maxsize=1)
def _read_model(folder: Path) -> ServedModel | None:
    snapshot = Snapshot.open(folder).verify()
    return ServedModel(snapshot) if snapshot.metrics.links else None
