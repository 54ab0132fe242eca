"""What a model was last measured on, which tells a later run whether its metrics still stand."""

from typing import NamedTuple, Self

import numpy as np

from domain.code_version import code_digest
from domain.storage_files import value_digest
from models.completion.encoded_knowledge import EncodedKnowledge
from models.completion.fact_split import random_keys
from models.completion_settings import CompletionSettings
from models.graph import Ids
from models.knowledge import changed_share, short_hashes

# The same model's accuracy hardly moves with so few changes.
MOST_UNMEASURED_SHARE = 0.03
ALWAYS_MEASURED_BELOW = 10_000  # facts, where it takes no time


class Measurement(NamedTuple):
    setup: str  # a digest of the code, the settings and the relations
    fact_hashes: Ids
    entity_hashes: Ids
    embedding_rows: Ids  # [entity of the run that stores it]: its row in the embeddings, or -1 if it came later

    @classmethod
    def of(cls, knowledge: EncodedKnowledge, settings: CompletionSettings) -> Self:
        relations = knowledge.relations.index.tolist(), knowledge.is_mined_verb.tolist()
        return cls(
            value_digest([code_digest(), settings.model_dump(exclude={"device"}), relations]),
            short_hashes(random_keys(knowledge, knowledge.triples, seed=0)),
            knowledge.source.entity_hashes,
            np.arange(len(knowledge.entities)),
        )

    def stands_for(self, today: "Measurement") -> bool:
        if len(today.fact_hashes) < ALWAYS_MEASURED_BELOW or today.setup != self.setup:
            return False
        pairs = (self.fact_hashes, today.fact_hashes), (self.entity_hashes, today.entity_hashes)
        return all(changed_share(*pair) <= MOST_UNMEASURED_SHARE for pair in pairs)
