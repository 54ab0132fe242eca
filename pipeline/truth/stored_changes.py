"""What one run changed. It is kept for longer than the run's predictions, and holds nothing that only patients gave."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from domain.reason_wording import Language
from domain.tables import Column, TableSchema
from pipeline.truth.blobs import Blobs, StoredDocument, StoredTable

CHANGE_RECORDS = "changes/"
ChangeKind = Literal[
    "facts_added", "facts_removed", "merged", "split", "verdicts", "leads_added", "leads_dropped", "leads_moved"
]

CHANGED_ENTITIES = TableSchema(
    "entities",
    id=Column("str", "the entity's id at the time"),
    name=Column("str", "the name that was shown"),
    names=Column("object", "all its names"),
    terms=Column("object", "its terms, by which it is recognised after later merges"),
)
CHANGES = TableSchema(
    "changes",
    kind=Column("str", "a ChangeKind. Within each, the most important change comes first"),
    head=Column("int64", "a row of the entities"),
    relation=Column("str", "empty for a merge or a split"),
    tail=Column("int64", "a row of the entities; the head again, where a change is about one entity"),
    cause=Column("str", "why a lead changed; a verdict's subject kind and decision; or a fact's strength, or `denial`"),
    names=Column("object", "a fact's sources, or the names that were merged, parted or judged", optional=True),
    curated=Column("bool", "of a fact: people wrote or checked it", optional=True),
    new_head=Column("bool", "of a fact that came: the earlier run had no such entity", optional=True),
    new_tail=Column("bool", "the same, of its tail", optional=True),
    who=Column("str", "who gave a verdict", optional=True),
    score_before=Column("float64", "of a lead", optional=True),
    score_after=Column("float64", "of a lead", optional=True),
    rank_before=Column("Int64", "of a lead", optional=True),
    rank_after=Column("Int64", "of a lead", optional=True),
    fact=Column("Int64", "the row of this table with the fact that explains a lead's change", optional=True),
)


class SourceChange(BaseModel):
    name: str
    change: Literal["added", "changed", "unloaded"]
    facts_added: int
    facts_removed: int


class LeadCounts(BaseModel):
    added: int = 0
    dropped: int = 0
    moved: int = 0


class ChangeSummary(BaseModel):
    run: str
    previous: str | None  # the run that it is compared with
    finished: datetime | None  # a run that is published once more gets a new record
    knows_facts: bool  # false if one of the two snapshots was gone
    leads: int | None  # how many the run has. None if its training did not end
    sources: list[SourceChange]
    settings: list[str]  # the names of those that differ
    within_noise: LeadCounts  # the changes that retraining alone makes, and that are not listed
    phrases: dict[Language, dict[str, str]]  # the words for each relation


SUMMARY_ADAPTER = TypeAdapter(ChangeSummary)


class StoredChanges:
    def __init__(self, blobs: Blobs, run_id: str) -> None:
        self.id, self._blobs = run_id, blobs
        self.summary = StoredDocument(blobs, f"{CHANGE_RECORDS}{run_id}/summary", SUMMARY_ADAPTER)
        self.entities, self.changes = (
            StoredTable(blobs, f"{CHANGE_RECORDS}{run_id}/{schema.name}", schema)
            for schema in (CHANGED_ENTITIES, CHANGES)
        )

    def drop(self) -> None:
        self._blobs.drop(f"{CHANGE_RECORDS}{self.id}/")
