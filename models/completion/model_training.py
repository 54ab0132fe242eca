"""Trains the embeddings, the ranker and the link model, and measures them on held-out facts."""

from pathlib import Path

import numpy as np
import torch

from domain.errors import MellitusError
from domain.predictions import Calibration, LinkMetrics
from domain.progress import log
from models.completion.encoded_knowledge import EncodedKnowledge
from models.completion.fact_split import TEST, TRAINING, VALIDATION, FactSplit
from models.completion.held_out_metrics import rank_held_out
from models.completion.learned_model import LearnedModel
from models.completion.link_scorer import LinkScorer, link_features
from models.completion.model_folder import ModelFolder
from models.completion.previous_run import PreviousRun
from models.completion.score_calibration import calibrate
from models.completion.triple_scorer import TripleScorer
from models.completion_settings import CompletionSettings
from models.embedding.model import Embedding
from models.embedding.trainer import train
from models.embedding.warm import WarmStart
from models.filtered_ranks import ScoreFunction
from models.graph import Floats, Ids
from models.leading_process import is_leader
from models.ranker.blended_ranker import Ranker
from models.ranker.fact_index import FactIndex
from models.ranker.feature_table import select_features
from models.ranker.link_model import LinkModel
from models.ranker.link_training import train_link_model
from models.ranker.ranker_training import train_ranker
from models.ranker.shortlist import FeatureExtractor


class ModelTraining:
    """The embeddings are trained when it is made, by every process under torchrun. `finish` is for the leading one."""

    def __init__(
        self,
        knowledge: EncodedKnowledge,
        split: FactSplit,
        previous: PreviousRun | None,
        settings: CompletionSettings,
        folder: ModelFolder,
        device: str,
    ) -> None:
        self.knowledge, self.settings, self.folder, self.device = knowledge, settings, folder, device
        self.training, self.validation, self.test = (
            knowledge.triples[split.parts == part] for part in (TRAINING, VALIDATION, TEST)
        )
        start = self._warm_start(previous) if previous else None
        self.warm = previous if start else None
        knowledge.use_kinds(self.warm.folder.manifest.kinds if self.warm else None)
        log.info("Learning from %d facts, %s", len(knowledge.triples), "warm" if start else "from the start")
        self.of_training = self._embedding(self.training, start, folder.training_embedding_file)
        onward = WarmStart(self.of_training, np.arange(len(knowledge.entities)))
        self.of_all_facts = self._embedding(knowledge.triples, onward, folder.embedding_file)

    def finish(self) -> LearnedModel:
        """What is measured, features and embedding, sees only the training facts."""
        knowledge, settings, warm = self.knowledge, self.settings, self.warm
        features = select_features(settings.without_features, knowledge.metadata.has_names)
        extractor = FeatureExtractor(FactIndex(knowledge.metadata, self.training), features)
        ranker, link_model = warm.ranker if warm else None, self._link_model()
        score: ScoreFunction = self.of_training.score
        published_score: ScoreFunction = self.of_all_facts.score
        if settings.model == "ranker":
            score, affine = self.of_training.affine_form().score, self.of_all_facts.affine_form()
            ranker = ranker or train_ranker(extractor, self.training, score, self.validation, settings.seed)
            self.folder.write_affine_embedding(affine)
            published_score = affine.score
        weights, calibration = self._calibrate(extractor, score, ranker, link_model)

        ranked_by = ranker.probabilities(extractor, score) if ranker else score
        results = rank_held_out(knowledge, ranked_by, self.of_training.graph, self.test, settings.seed)
        metrics = LinkMetrics(
            model=settings.model,
            warm=warm is not None,
            held_out=results.of_model.count,
            **results.of_model.model_dump(exclude={"count"}),
            frequency=results.of_frequency,
            by_relation=results.by_relation,
            calibration=calibration,
        )
        return LearnedModel(
            published_score,
            ranker,
            link_model,
            None,
            weights,
            torch.device(self.device).type,
            metrics,
            results.by_fact.assign(curated=False),
            warm.changed_share if warm else 0.0,
        )

    def _warm_start(self, previous: PreviousRun) -> WarmStart | None:
        try:
            embedding = Embedding.load(previous.folder.training_embedding_file)
        except (MellitusError, OSError, ValueError) as error:
            log.warning("Starting cold, since the previous model cannot be read: %s", error)
            return None
        manifest, recipe = previous.folder.manifest, self.settings.recipe(self.device)
        if manifest.device != torch.device(self.device).type or embedding.recipe != recipe:
            # The ranker's blend and the calibration were fitted to the other embedding.
            cause = "the previous model was trained on another device, by another recipe or by an earlier version"
        elif embedding.graph.relations != list(self.knowledge.relations.index):
            cause = "a relation came or went"
        else:
            measurement = previous.measurement
            rows = measurement.embedding_rows if measurement else np.arange(len(embedding.graph.entities))
            return WarmStart(embedding, previous.follow(rows))
        log.info("Starting cold, since %s", cause)
        return None

    def _embedding(self, triples: Ids, warm: WarmStart | None, path: Path) -> Embedding:
        """Train an embedding and save it, unless an interrupted run has left that very one."""
        graph, recipe = self.knowledge.graph(triples), self.settings.recipe(self.device)
        if path.exists():
            saved = Embedding.load(path)
            same_names = (saved.graph.entities, saved.graph.relations) == (graph.entities, graph.relations)
            if saved.recipe == recipe and same_names and np.array_equal(saved.graph.triples, graph.triples):
                return saved
        checkpoint = path.with_suffix(".checkpoint")
        embedding = train(graph, recipe, seed=self.settings.seed, device=self.device, warm=warm, checkpoint=checkpoint)
        if is_leader():
            embedding.save(path)
        return embedding

    def _link_model(self) -> LinkModel | None:
        knowledge = self.knowledge
        if self.warm or not knowledge.is_mined_verb.any():
            return self.warm.link_model if self.warm else None
        return train_link_model(knowledge.of_mined_verbs(self.training), knowledge.metadata.kinds, self.settings.seed)

    def _calibrate(
        self, extractor: FeatureExtractor, score: ScoreFunction, ranker: Ranker | None, link_model: LinkModel | None
    ) -> tuple[Floats, Calibration]:
        # Other limits publish other edges, and scores are calibrated among those that are published.
        if self.warm and self.warm.has_settings(self.settings):
            manifest = self.warm.folder.manifest
            return np.array(manifest.calibration_weights, np.float32), manifest.metrics.calibration
        log.info("Calibrating the scores")
        knowledge, links = self.knowledge, None
        if link_model:
            links = LinkScorer(knowledge, extractor.facts, link_model, link_features(knowledge, self.training))
        scorer = TripleScorer(knowledge, extractor, score, ranker, links)
        return calibrate(scorer, np.concatenate([self.validation, self.test]), self.settings)
