"""Every scorer, by the name that users give."""

from pkgutil import resolve_name

from models.embedding.recipes import MODELS
from models.embedding.scorers.base import Scorer

SCORERS: dict[str, type[Scorer]] = {
    name: resolve_name(f"{__package__}.{model.scorer}") for name, model in MODELS.items()
}
