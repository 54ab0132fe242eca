"""Why a triple is predicted or withheld, as records of facts and counts. Entities are ids of the run's snapshot.

Sentences (`domain.reason_wording`) and the report's pictures are made from these records.
"""

from enum import StrEnum
from functools import cache
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class QuotedFact(_Frozen):
    """A fact of the graph. One of a symmetric relation may be quoted either way round."""

    head: str
    relation: str
    tail: str
    sources: tuple[str, ...] = ()  # given in the reasons of the curated model
    strength: str = ""  # of a contraindication, if its sources give one


class _ReasonBase(_Frozen):
    relation: str  # the predicted one
    facts: tuple[QuotedFact, ...] = ()


class SamePairReason(_ReasonBase):
    """A fact of another relation joins the pair. `count` of that relation's `total` pairs have the predicted one."""

    kind: Literal["same_pair"] = "same_pair"
    count: int
    total: int


class PathReason(_ReasonBase):
    """The facts lead from one entity to the other. `count` of `total` sampled paths like it span the relation."""

    kind: Literal["path"] = "path"
    count: int
    total: int


ChainKind = Literal[
    "mechanism",
    "shared_pathway",
    "shared_target",
    "same_class",
    "similar_structure",
    "component",
    "target_of_therapy",
    "mined_statement",
    "shared_neighbour",
    "traditional_use",
    "other_complications",
]


class ChainReason(_ReasonBase):
    """The facts speak for the pair in the way that `kind` names. Most kinds lead from one entity to the other."""

    kind: ChainKind


class SimilarNeighboursReason(_ReasonBase):
    """The fact holds for `similar`, which shares `count` of the `total` neighbours of `entity`."""

    kind: Literal["similar_neighbours"] = "similar_neighbours"
    entity: str
    similar: str
    count: int
    total: int


class SimilarNameReason(_ReasonBase):
    """The fact holds for `similar`, whose name has this cosine similarity to that of `entity`."""

    kind: Literal["similar_name"] = "similar_name"
    entity: str
    similar: str
    similarity: float


class NestedNameReason(_ReasonBase):
    """The name of `whole` contains that of `part`, as in `count` of the relation's `total` facts."""

    kind: Literal["nested_name"] = "nested_name"
    part: str
    whole: str
    count: int
    total: int


class FrequencyReason(_ReasonBase):
    """`entity` is the head, or the tail, of `count` of the relation's `total` facts."""

    kind: Literal["frequent_head", "frequent_tail"]
    entity: str
    count: int
    total: int


class TypesOnlyReason(_ReasonBase):
    """Neither entity is in any of the relation's `total` facts."""

    kind: Literal["types_only"] = "types_only"
    total: int


Reason = Annotated[
    SamePairReason
    | PathReason
    | ChainReason
    | SimilarNeighboursReason
    | SimilarNameReason
    | NestedNameReason
    | FrequencyReason
    | TypesOnlyReason,
    Field(discriminator="kind"),
]


def reason_from_json(text: str) -> Reason:
    """Read one item of the `reasons` column, which `model_dump_json` wrote."""
    return _reason_reader().validate_json(text)


@cache
def _reason_reader() -> TypeAdapter[Reason]:
    return TypeAdapter(Reason)


class Remark(StrEnum):
    """Why a triple is not scored by the model."""

    KNOWN_FACT = "known_fact"
    FORMER_FACT = "former_fact"
    UNSEEN_RELATION = "unseen_relation"
    SELF_LOOP = "self_loop"
    WRONG_TYPES = "wrong_types"


class Exclusion(StrEnum):
    """Why a triple is not published, whatever its score."""

    REJECTED = "rejected"
    DENIED = "denied"
    REVERSE_KNOWN = "reverse_known"
    CONTRAINDICATED = "contraindicated"
    KNOWN_USE = "known_use"
    ON_REQUEST_ONLY = "on_request_only"
    MISLINKED = "mislinked"
    NESTED_NAMES = "nested_names"
    KNOWN_OF_NARROWER = "known_of_narrower"
    REDUNDANT = "redundant"
    OPPOSITE_EFFECT = "opposite_effect"
    MANY_FACTS = "many_facts"
    KNOWN_HARM = "known_harm"
    OPPOSITE_ACTION = "opposite_action"
    WEAK_EVIDENCE = "weak_evidence"
    HARM_LIKELIER = "harm_likelier"
    HELP_LIKELIER = "help_likelier"
    NOT_A_MEDICINE = "not_a_medicine"
    VAGUE_EVENT = "vague_event"
    CLASS_EFFECT = "class_effect"
    COMMON_EVENT = "common_event"
    LITTLE_KNOWN = "little_known"
    STATED_OF_RELATED = "stated_of_related"
    LEFT_TO_CURATED = "left_to_curated"
    UNSURE_VERB = "unsure_verb"


class Doubt(StrEnum):
    """A sign that a mined fact is wrong."""

    CONTRADICTED = "contradicted"
    MISREAD_WORD = "misread_word"
    WRONG_TYPES = "wrong_types"
    OUTVOTED = "outvoted"
    ISOLATED = "isolated"


class Explanation(_Frozen):
    """What the model says of one triple. `model_dump(mode="json")` is what `mellitus explain` prints."""

    score: float
    rank: int | None  # of the tail, among the best that could be predicted for the head
    known: bool
    novel: bool
    evidence: list[str]  # `remark` or `reasons`, in words
    withheld_because: list[str] = []  # `exclusions`, in words
    basis: str | None = None  # curated or mined, where the model scored it
    cautions: list[str] = []
    remark: Remark | None = None
    reasons: list[Reason] = []
    exclusions: list[Exclusion] = []
