"""Keeps all that the last run's ranker learned while little has changed. Its features still come from tonight's graph.

Such a night needs no torch, whose import takes as long as a third of the work.
"""

import shutil

import numpy as np

from domain.errors import MellitusError
from domain.progress import log
from domain.storage_files import replacing
from models.completion.encoded_knowledge import EncodedKnowledge
from models.completion.learned_model import LearnedModel
from models.completion.measurement import Measurement
from models.completion.model_folder import ModelFolder
from models.completion.previous_run import PreviousRun
from models.embedding.affine import AffineEmbedding
from models.graph import Ids
from models.leading_process import is_leader


def kept_ranker(
    previous: PreviousRun, knowledge: EncodedKnowledge, today: Measurement, test: Ids, folder: ModelFolder
) -> LearnedModel | None:
    """None if it must be trained and measured again. Its measurement goes with it, so that small changes add up."""
    earlier, measurement = previous.folder, previous.measurement
    if not (previous.ranker and measurement and measurement.stands_for(today)):
        return None
    try:
        stored, counts, held_out = earlier.read_affine_embedding(), earlier.read_rule_counts(), earlier.read_held_out()
    except (MellitusError, OSError, ValueError) as error:
        log.warning("The previous ranker cannot be kept: %s", error)
        return None
    log.info("Few facts have changed, so the ranker and its accuracy are those of an earlier run")
    # A new entity takes the mean vector, which speaks neither for it nor against it.
    vectors = np.vstack([stored.vectors, stored.vectors.mean(axis=0)])[previous.follow(np.arange(len(stored.vectors)))]
    embedding = AffineEmbedding(vectors, stored.matrices, stored.offsets)
    if is_leader():
        for source in earlier.embedding_file, earlier.training_embedding_file:
            with replacing(folder.path / source.name) as draft:
                shutil.copyfile(source, draft)
        folder.write_affine_embedding(embedding)
        folder.write_measurement(measurement._replace(embedding_rows=previous.follow(measurement.embedding_rows)))
    return LearnedModel(
        embedding.score,
        previous.ranker,
        previous.link_model,
        counts,
        np.array(earlier.manifest.calibration_weights, np.float32),
        earlier.manifest.device,
        earlier.manifest.metrics.model_copy(update={"warm": True}),
        held_out[~held_out["curated"]].merge(knowledge.decode(test)),
        previous.changed_share,
    )
