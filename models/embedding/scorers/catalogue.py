"""Every scorer, by the name that users give."""

from models.embedding.scorers.base import Scorer
from models.embedding.scorers.bilinear import ComplEx
from models.embedding.scorers.frequency import Frequency
from models.embedding.scorers.tucker import TuckER, TuckKGC

SCORERS: dict[str, type[Scorer]] = {
    "tuck-kgc": TuckKGC,
    "tucker": TuckER,
    "complex": ComplEx,
    "frequency": Frequency,
}
