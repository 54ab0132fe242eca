"""The tables that alignment returns."""

from domain.tables import Column, TableSchema

Link = tuple[str, str, str]  # a row of MERGE_LINKS

MERGE_LINKS = TableSchema(
    "merge links",
    a=Column("str", "a term"),
    b=Column("str", "a term of the same entity"),
    reason=Column("str", "why they are one, in sentences"),
)
CORRESPONDENCES = TableSchema(
    "correspondences",
    a=Column("str", "a TCM term"),
    b=Column("str", "the Western term that it corresponds to, which is no synonym"),
)
NARROWER = TableSchema(
    "narrower",
    a=Column("str", "a term"),
    b=Column("str", "a term whose name is surely broader"),
    reason=Column("str", "why, in a sentence"),
)
HELD_BACK = TableSchema(
    "held back",
    a=Column("str", "a term"),
    b=Column("str", "a term whose label or exact synonym says that it is the same"),
    reason=Column("str", "what it says, and why that is not enough to merge them"),
)
NAME_KEYS = TableSchema(
    "name keys",
    term=Column("str", "a term"),
    key=Column("str", "the family and normal form of one of its names"),
    synonym=Column("bool", "the name is an exact synonym, or may be matched by one"),
)
PAIR_VERDICTS = TableSchema(
    "pair verdicts",
    a=Column("str", "a term"),
    b=Column("str", "another term"),
    accepted=Column("bool", "whether people hold the two to be one"),
    who=Column("str", "those people"),
    when=Column("str", "the time of the last one's verdict"),
)
BLOCKS = TableSchema(
    "blocks",
    term=Column("str", "a term that may be merged"),
    block=Column("int64", "a hash of the terms whose merges may depend on this one"),
)
BLOCK_KEYS = TableSchema(
    "block keys",
    mention=Column("int64", "a hash of a name, with its family"),
    key=Column("int64", "a hash of one of its keys"),
)
MERGE_QUEUE = TableSchema(
    "merge queue",
    a=Column("str", "a term"),
    b=Column("str", "a term of another entity, which may be the same thing or a broader one"),
    score=Column("float64", "the probability that it is"),
    reasons=Column("object", "a sentence for each piece of evidence"),
    relation=Column("str", "IS_A if `b` is proposed as broader, and empty for a merge", optional=True),
    priority=Column("float64", "the probability, weighed by what the proposal would connect", optional=True),
)
