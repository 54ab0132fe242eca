"""The files of a trained link predictor. Reading them needs no torch."""

import json
from functools import cached_property
from pathlib import Path

import pandas as pd

from domain.errors import MellitusError
from domain.predictions import HELD_OUT, PREDICTIONS
from domain.storage_files import write_json
from models.array_files import read_arrays, write_arrays
from models.completion import format_1
from models.completion.fact_split import SPLIT_FACTS, SPLIT_TERMS, SplitHistory
from models.completion.measurement import Measurement
from models.completion.model_manifest import FORMAT, ModelManifest
from models.embedding.affine import AffineEmbedding
from models.ranker.blended_ranker import Ranker
from models.ranker.link_model import LinkModel
from models.ranker.path_rules import RuleCounts


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.embedding_file = path / "embedding.safetensors"
        self.tables_file = path / "tables.safetensors"
        # It never saw the held-out facts, so it is the only one that a later run may start from.
        self.training_embedding_file = path / "training_embedding.safetensors"

    @cached_property
    def manifest(self) -> ModelManifest:
        try:
            text = (self.path / "model.json").read_text("utf-8")
            found = json.loads(text)["format"]
            if found not in range(1, FORMAT + 1):
                raise MellitusError(
                    f"The model in {self.path} has format {found}, and this Mellitus reads up to {FORMAT}. Upgrade it."
                )
            return format_1.read_manifest(text) if found == 1 else ModelManifest.model_validate_json(text)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise MellitusError(f"The model in {self.path} is missing or damaged ({error}). Train again.") from error

    def write_manifest(self, manifest: ModelManifest) -> None:
        write_json(self.path / "model.json", manifest.model_dump(mode="json"))

    def read_ranker(self) -> Ranker | None:
        """None if the model is an embedding alone."""
        if self.manifest.settings.model != "ranker":
            return None
        weights, _ = read_arrays(self.path / "ranker.safetensors")
        blend = weights.pop("blend")
        return Ranker(weights, blend)

    def write_ranker(self, ranker: Ranker) -> None:
        write_arrays(self.path / "ranker.safetensors", {**ranker.weights, "blend": ranker.blend}, {})

    def read_link_model(self) -> LinkModel | None:
        """None if the graph has no mined verbs, and in format 1."""
        path = self.path / "links.safetensors"
        return LinkModel(**read_arrays(path)[0]) if path.exists() else None

    def write_link_model(self, model: LinkModel) -> None:
        write_arrays(self.path / "links.safetensors", vars(model), {})

    def read_rule_counts(self) -> RuleCounts:
        arrays, _ = read_arrays(self.path / "rules.safetensors")
        names = format_1.RULE_ARRAYS if self.manifest.format == 1 else RuleCounts._fields
        return RuleCounts(*(arrays[name] for name in names))

    def write_rule_counts(self, counts: RuleCounts) -> None:
        write_arrays(self.path / "rules.safetensors", counts._asdict(), {})

    def read_affine_embedding(self) -> AffineEmbedding:
        arrays, _ = read_arrays(self.path / "affine.safetensors")
        return AffineEmbedding(**arrays)

    def write_affine_embedding(self, embedding: AffineEmbedding) -> None:
        write_arrays(self.path / "affine.safetensors", vars(embedding), {})

    def read_measurement(self) -> Measurement | None:
        """None in format 1."""
        if not (path := self.path / "measurement.safetensors").exists():
            return None
        arrays, description = read_arrays(path)
        return Measurement(setup=str(description["setup"]), **arrays)

    def write_measurement(self, measurement: Measurement) -> None:
        arrays = measurement._asdict()
        description = {"setup": arrays.pop("setup")}
        write_arrays(self.path / "measurement.safetensors", arrays, description)

    def read_split(self) -> SplitHistory:
        terms, facts = (pd.read_parquet(self.path / f"{table.name}.parquet") for table in (SPLIT_TERMS, SPLIT_FACTS))
        return SplitHistory(terms, facts)

    def write_split(self, history: SplitHistory) -> None:
        for schema, table in (SPLIT_TERMS, history.groups), (SPLIT_FACTS, history.facts):
            schema.check(table).to_parquet(self.path / f"{schema.name}.parquet")

    def read_predicted_triples(self) -> pd.DataFrame:
        return pd.read_parquet(self.path / "predictions.parquet", columns=["head", "relation", "tail"])

    def write_predictions(self, predictions: pd.DataFrame) -> None:
        # Which run first published an edge is not the model's to say.
        PREDICTIONS.check(predictions).drop(columns="since").to_parquet(self.path / "predictions.parquet")

    def read_held_out(self) -> pd.DataFrame:
        return HELD_OUT.read_parquet(self.path / "held_out.parquet")

    def write_held_out(self, held_out: pd.DataFrame) -> None:
        HELD_OUT.check(held_out).to_parquet(self.path / "held_out.parquet")
