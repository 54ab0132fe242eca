"""The terms that `align` has seen, and the aligner's last results with a digest of the inputs that gave them."""

from pydantic import TypeAdapter

from domain.statements import STATEMENTS
from domain.tables import Column, TableSchema
from etl.alignment.merge_tables import (
    BLOCK_KEYS,
    BLOCKS,
    CORRESPONDENCES,
    HELD_BACK,
    MERGE_LINKS,
    MERGE_QUEUE,
    NAME_KEYS,
    NARROWER,
    PAIR_VERDICTS,
)
from pipeline.truth.blobs import Blobs, StoredDocument, StoredTable

SEEN = TableSchema("seen", term=Column("str", "a term that may be merged by itself"))
IN_USE = TableSchema(
    "in use",
    term=Column("str", "a term that is loaded on demand, and has joined the graph"),
    for_patients=Column("bool", "only patient records need it, so it stays out of what is shared without them"),
)
ON_DEMAND = "alignment/on_demand/"
DIGEST_ADAPTER = TypeAdapter(str)


class StoredAlignment:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self.seen = StoredTable(blobs, "alignment/seen", SEEN)
        self.links = StoredTable(blobs, "alignment/links", MERGE_LINKS)
        self.correspondences = StoredTable(blobs, "alignment/correspondences", CORRESPONDENCES)
        self.held_back = StoredTable(blobs, "alignment/held_back", HELD_BACK)
        self.narrower = StoredTable(blobs, "alignment/narrower", NARROWER)
        # What the four tables above were found from. Only a block that differs from these is merged again.
        self.blocks = StoredTable(blobs, "alignment/blocks", BLOCKS)
        self.verdicts = StoredTable(blobs, "alignment/verdicts", PAIR_VERDICTS)
        self.block_keys = StoredTable(blobs, "alignment/keys", BLOCK_KEYS)
        self.bridges = StoredTable(blobs, "alignment/bridges", STATEMENTS)
        self.bridges_inputs = StoredDocument(blobs, "alignment/bridges_inputs", DIGEST_ADAPTER)
        self.queue = StoredTable(blobs, "alignment/queue", MERGE_QUEUE)
        self.blocks_inputs = StoredDocument(blobs, "alignment/inputs", DIGEST_ADAPTER)
        # Digests of the stored tables that gave the blocks and the bridges. They spare costlier ones of the content.
        self.blocks_tables = StoredDocument(blobs, "alignment/blocks_tables", DIGEST_ADAPTER)
        self.bridges_tables = StoredDocument(blobs, "alignment/bridges_tables", DIGEST_ADAPTER)
        self.queue_inputs = StoredDocument(blobs, "alignment/queue_inputs", DIGEST_ADAPTER)
        # The names of the sources with terms on demand, those of all others, and the terms on demand that have joined.
        self.offered = StoredTable(blobs, f"{ON_DEMAND}offered", NAME_KEYS)
        self.sought = StoredTable(blobs, f"{ON_DEMAND}sought", NAME_KEYS)
        self.in_use = StoredTable(blobs, f"{ON_DEMAND}in_use", IN_USE)
        self.offered_inputs = StoredDocument(blobs, f"{ON_DEMAND}offered_inputs", DIGEST_ADAPTER)
        self.sought_inputs = StoredDocument(blobs, f"{ON_DEMAND}sought_inputs", DIGEST_ADAPTER)
        self.in_use_inputs = StoredDocument(blobs, f"{ON_DEMAND}in_use_inputs", DIGEST_ADAPTER)

    def drop_on_demand(self) -> None:
        self._blobs.drop(ON_DEMAND)
