"""What a run takes over from the run before: always the split, and the model where a warm start is sound."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from domain.errors import MellitusError
from domain.progress import log
from models.completion.encoded_knowledge import EncodedKnowledge
from models.completion.fact_split import FactSplit, split_facts
from models.completion.measurement import Measurement
from models.completion.model_folder import ModelFolder
from models.completion_settings import CompletionSettings
from models.graph import Ids
from models.ranker.blended_ranker import Ranker
from models.ranker.feature_table import select_features
from models.ranker.link_model import LinkModel

TRAINING_SETTINGS = "model", "preset", "epochs", "dimension"
MOST_CHANGED_SHARE = 0.25


@dataclass(frozen=True)
class PreviousRun:
    folder: ModelFolder
    ranker: Ranker | None
    link_model: LinkModel | None
    measurement: Measurement | None
    earlier_groups: Ids  # as in `FactSplit`
    changed_share: float  # of the facts, since the last cold start

    def has_settings(self, settings: CompletionSettings) -> bool:
        earlier = self.folder.manifest.settings
        return earlier.model_dump(exclude={"device"}) == settings.model_dump(exclude={"device"})

    def follow(self, rows: Ids) -> Ids:
        """From a row for each of that run's entities to one for each of today's, with -1 for a new one."""
        # Groups past that run's entities were gone by then.
        return np.append(rows, -1)[np.minimum(self.earlier_groups, len(rows))]


def continue_from(
    previous: Path | None, knowledge: EncodedKnowledge, settings: CompletionSettings
) -> tuple[FactSplit, PreviousRun | None]:
    new_split = split_facts(knowledge, settings.seed, None)
    if previous is None:
        return new_split, None
    folder = ModelFolder(previous)
    try:
        manifest, history, ranker = folder.manifest, folder.read_split(), folder.read_ranker()
        link_model, measurement = folder.read_link_model(), folder.read_measurement()
    except (MellitusError, OSError, ValueError) as error:
        log.warning("Starting cold, since the previous model cannot be read: %s", error)
        return new_split, None

    split = split_facts(knowledge, settings.seed, history)
    has_shrunk = 2 * split.sizes < new_split.sizes
    if has_shrunk.any() or manifest.settings.seed != settings.seed:
        return new_split, None

    changed_share = manifest.changed_share + split.changed_share
    if any(getattr(manifest.settings, name) != getattr(settings, name) for name in TRAINING_SETTINGS):
        cause = "the model's settings changed"
    elif manifest.tags != knowledge.tags:
        cause = "a relation, type or source came or went"
    elif manifest.features != select_features(settings.without_features, knowledge.metadata.has_names):
        cause = "the ranker's features changed"
    elif (link_model is not None) != knowledge.is_mined_verb.any():
        cause = "mined verbs came or went"
    elif changed_share > MOST_CHANGED_SHARE:
        cause = f"{changed_share:.0%} of the facts changed since the last cold start"
    else:
        return split, PreviousRun(folder, ranker, link_model, measurement, split.earlier_groups, changed_share)
    log.info("Starting cold, since %s", cause)
    return split, None
