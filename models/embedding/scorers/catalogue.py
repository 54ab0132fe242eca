"""Every scorer, by the name that users give."""

from models.embedding.scorers.base import Scorer
from models.embedding.scorers.bilinear import RESCAL, ComplEx, DistMult, SimplE
from models.embedding.scorers.frequency import Frequency
from models.embedding.scorers.neural import NTN, RGCN, ConvE, InteractE
from models.embedding.scorers.translation import RotatE, TransE, TransH, TransR
from models.embedding.scorers.tucker import TuckER, TuckKGC

SCORERS: dict[str, type[Scorer]] = {
    "tuck-kgc": TuckKGC,
    "tucker": TuckER,
    "transe": TransE,
    "transh": TransH,
    "transr": TransR,
    "distmult": DistMult,
    "complex": ComplEx,
    "simple": SimplE,
    "rotate": RotatE,
    "rescal": RESCAL,
    "ntn": NTN,
    "conve": ConvE,
    "interacte": InteractE,
    "r-gcn": RGCN,
    "frequency": Frequency,
}
