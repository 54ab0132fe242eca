"""The files of a model snapshot, and the model that they make."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from models.embedding.model import Embedding
from models.ranking.features import Features
from models.ranking.proposals import Proposer
from models.ranking.ranker import Ranker, embedding_chances
from models.ranking.vocabulary import Vocabulary
from support.errors import MellitusError

FORMAT = 1
DESCRIPTION = "model.json"
RANKER = "ranker.safetensors"
EMBEDDING = "embedding.safetensors"
# It never saw the held-out facts, so it is the only one that a later run may start from.
TRAINING_EMBEDDING = "training_embedding.safetensors"


@dataclass(frozen=True)
class Description:
    settings: dict[str, Any]
    kinds: list[list[str]]
    tags: list[str]
    calibration: list[float]
    changed: float  # the share of facts that changed, summed over the runs since the last cold start
    metrics: dict[str, Any]

    def save(self, folder: Path) -> None:
        (folder / DESCRIPTION).write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            fields = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
            if (found := fields.pop("format")) != FORMAT:
                raise MellitusError(f"The model in {folder} has format {found}, and this Mellitus reads {FORMAT}.")
            return cls(**fields)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise MellitusError(f"The model in {folder} is missing or damaged ({error}). Train again.") from error


def proposer_of(vocabulary: Vocabulary, features: Features, embedding: Embedding, ranker: Ranker | None) -> Proposer:
    chances = ranker.chances(features, embedding) if ranker else embedding_chances(embedding, features.links)
    return Proposer(vocabulary, features.links, chances)
