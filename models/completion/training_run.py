"""One run of completion: train and measure a model or keep the last one, and choose what to publish."""

from pathlib import Path

import pandas as pd

from domain.errors import TooLittleData
from domain.predictions import LinkMetrics
from domain.progress import log
from models.completion.encoded_knowledge import EncodedKnowledge
from models.completion.exclusions import is_excluded
from models.completion.fact_split import TEST
from models.completion.graph_tables import GraphTables
from models.completion.kept_ranker import kept_ranker
from models.completion.learned_model import LearnedModel
from models.completion.link_scorer import LinkScorer, link_features
from models.completion.measurement import Measurement
from models.completion.merged_predictions import merged_predictions
from models.completion.model_folder import ModelFolder
from models.completion.model_manifest import FORMAT, ModelManifest
from models.completion.prediction_table import prediction_table
from models.completion.previous_run import continue_from
from models.completion.reason_finder import ReasonFinder
from models.completion.selection import candidate_triples, select
from models.completion.triple_scorer import TripleScorer, calibrated_scores
from models.completion_settings import CompletionSettings
from models.curated.curated_model import CuratedModel
from models.curated.curated_training import CuratedRun, train_curated
from models.curated.lead_selection import published_leads
from models.knowledge import FEWEST_FACTS, Knowledge
from models.leading_process import is_leader
from models.ranker.fact_index import FactIndex
from models.ranker.feature_table import select_features
from models.ranker.shortlist import FeatureExtractor


def complete(
    knowledge: Knowledge, settings: CompletionSettings, folder: Path, previous: Path | None
) -> LinkMetrics | None:
    """Write a model and its predictions to `folder`, and return the held-out metrics.

    Under torchrun only the leading process does so. The others help to train the embedding, and return None.
    """
    if len(knowledge.facts) < FEWEST_FACTS:
        raise TooLittleData(
            f"The graph has {len(knowledge.facts)} facts, too few to learn from: completion needs at least "
            f"{FEWEST_FACTS}. Load more sources."
        )
    run = _TrainingRun(knowledge, settings, folder, previous)
    if kept := run.kept_model():
        return run.write(kept, run.curated()) if is_leader() else None
    from models.embedding.device import run_on_device  # It imports torch.

    return run_on_device(settings.device, run.train)


class _TrainingRun:
    def __init__(self, knowledge: Knowledge, settings: CompletionSettings, folder: Path, previous: Path | None) -> None:
        self.whole_graph, self.knowledge = knowledge, EncodedKnowledge(knowledge.own_part())
        self.settings, self.folder, self.previous_folder = settings, ModelFolder(folder), previous
        self.split, self.previous = continue_from(previous, self.knowledge, settings)
        if not self.split.sizes.all():
            raise TooLittleData(
                "Nearly all facts were accepted in review, and those are never held out. Load a source."
            )
        self.features = select_features(settings.without_features, self.knowledge.metadata.has_names)
        self.measurement = Measurement.of(self.knowledge, settings)
        folder.mkdir(parents=True, exist_ok=True)

    def kept_model(self) -> LearnedModel | None:
        if not self.previous:
            return None
        test = self.knowledge.triples[self.split.parts == TEST]
        if kept := kept_ranker(self.previous, self.knowledge, self.measurement, test, self.folder):
            self.knowledge.use_kinds(self.previous.folder.manifest.kinds)
        return kept

    def train(self, device: str) -> LinkMetrics | None:
        from models.completion.model_training import ModelTraining  # It imports torch.

        training = ModelTraining(self.knowledge, self.split, self.previous, self.settings, self.folder, device)
        if not is_leader():
            return None
        curated = self.curated()
        self.folder.write_measurement(self.measurement)
        return self.write(training.finish(), curated)

    def curated(self) -> CuratedRun:
        curated = train_curated(self.whole_graph, self.settings.seed, self.previous_folder)
        curated.model.save(self.folder.path)
        self.knowledge.leave_to_curated(curated.model.relations)
        return curated

    def write(self, model: LearnedModel, curated: CuratedRun) -> LinkMetrics:
        knowledge, folder = self.knowledge, self.folder
        if model.ranker:
            folder.write_ranker(model.ranker)
        if model.link_model:
            folder.write_link_model(model.link_model)
        folder.write_held_out(pd.concat([model.held_out, *curated.held_out], ignore_index=True))
        self._write_predictions(model, curated.model)
        folder.write_split(self.split.history)
        manifest = ModelManifest(
            format=FORMAT,
            settings=self.settings,
            device=model.device,
            graph_digest=knowledge.digest,
            kinds=knowledge.kinds,
            tags=knowledge.tags,
            features=self.features,
            calibration_weights=model.calibration_weights.tolist(),
            changed_share=model.changed_share,
            metrics=model.metrics.model_copy(update={"curated": curated.metrics}),
        )
        folder.write_manifest(manifest)
        return manifest.metrics

    def _write_predictions(self, model: LearnedModel, curated: CuratedModel) -> None:
        """Predict from all facts. The rules and the tables are stored so that a question need not work them out."""
        log.info("Choosing what to publish")
        knowledge, links = self.knowledge, None
        facts = FactIndex(knowledge.metadata, knowledge.triples)
        extractor = FeatureExtractor(facts, self.features, model.rule_counts)
        self.folder.write_rule_counts(extractor.propagator.rules.counts)
        if model.link_model:
            links = LinkScorer(knowledge, facts, model.link_model, link_features(knowledge, knowledge.triples))
        GraphTables(knowledge, facts, links.features if links else None).write(self.folder.tables_file)
        scorer = TripleScorer(knowledge, extractor, model.score, model.ranker, links)
        triples, inputs = candidate_triples(scorer, self.settings)
        kept = ~is_excluded(curated.overrules(knowledge.decode(knowledge.as_published(triples))))
        triples, scores = triples[kept], calibrated_scores(inputs[kept], model.calibration_weights)
        rows = select(knowledge, triples, scores, facts.count_joining(triples) == 0, self.settings)
        predictions = prediction_table(
            scorer, ReasonFinder(scorer), knowledge.source.wording(), triples[rows], scores[rows]
        )
        if curated.relations:
            predictions = merged_predictions(published_leads(curated, self.settings), predictions, self.settings)
        if predictions.empty:
            log.warning(
                "No missing fact is worth publishing. `mellitus predict NAME --relation R` lists what is withheld."
            )
        self.folder.write_predictions(predictions)
