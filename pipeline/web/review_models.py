"""What the review pages show, and what their API takes and gives."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator

from pipeline.review.review_desk import QueueName
from pipeline.review.review_items import ItemStatus
from pipeline.review.verdict_rows import VerdictStatus
from pipeline.web.naming import ShownEntity
from pipeline.web.served_facts import FactKind

NOTE_CHARACTERS = 2000
GivenDecision = Literal["accepted", "rejected", "unsure", "known", "wrong_relation"]


class ItemPlace(BaseModel):
    head: str = Field(description="An entity's id or, for a merge, a term")
    relation: str = Field(description="A relation's name, or SAME_AS for a merge")
    tail: str


class NewVerdict(ItemPlace):
    """Its reviewer is the account that sends it."""

    verdict: GivenDecision
    note: str = Field("", max_length=NOTE_CHARACTERS)
    right_relation: str = Field("", max_length=200, description="With wrong_relation")
    strength: Literal["", "forbidden", "advised_against", "with_care"] = Field("", description="Of a contraindication")
    settle: bool = Field(False, description="Decide it alone, where it is disputed or others have decided it")

    @field_validator("note", mode="before")
    @classmethod
    def _as_typed(cls, note: object) -> object:
        """A browser counts a line break as one character, and sends it as two."""
        return note.replace("\r\n", "\n").strip() if isinstance(note, str) else note


class ShownVerdict(BaseModel):
    number: int
    who: str
    when: str
    verdict: str
    right_relation: str | None
    note: str | None = Field(description="Null if it is only for clinicians")
    status: VerdictStatus


class ItemStanding(ItemPlace):
    """The verdicts on an item. Until it is decided or disputed, a reviewer is shown only their own."""

    result: bool | None = Field(description="Whether it is decided to be true or false")
    disputed: bool
    own: ShownVerdict | None
    verdicts: list[ShownVerdict]

    @property
    def can_be_settled(self) -> bool:
        """Or else one reviewer could pass over the quorum."""
        return self.disputed or (self.result is not None and any(one != self.own for one in self.verdicts))


class ItemStatement(BaseModel):
    head: ShownEntity
    relation: str
    tail: ShownEntity
    source: str
    place: str
    quote: str
    kind: FactKind


class SourceName(BaseModel):
    name: str
    sources: list[str]


class ItemSide(BaseModel):
    name: str
    entity: ShownEntity | None = Field(description="None for a reference term that has not joined the graph")


class SideDetails(BaseModel):
    type_name: str
    names: list[SourceName]
    broader: list[str] = Field(description="For a term that has not joined the graph, what it is a kind of")
    facts: list[ItemStatement] = Field(description="A sample")


class ItemSummary(ItemStanding):
    id: str = Field(description="As `mellitus review` names it")
    queue: QueueName
    status: ItemStatus
    sides: tuple[ItemSide, ItemSide]
    phrase: str = Field(description="The relation in the reader's words")
    score: float | None


class ItemDetails(ItemSummary):
    origin: Literal["model", "aligner", "source", "reviewer"]
    doubt: str | None = Field(description="Why this mined fact is likely wrong")
    reasons: list[str]
    cautions: list[str]
    statements: list[ItemStatement] = Field(description="What sources say of the two together")
    details: tuple[SideDetails, SideDetails]


class ReviewQueue(BaseModel):
    judged: int = Field(description="By this account")
    left: int
    items: list[ItemDetails]


class ItemList(BaseModel):
    total: int
    items: list[ItemSummary]
