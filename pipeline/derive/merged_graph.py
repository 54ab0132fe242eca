"""The graph of entities and facts: the sources' terms and statements, after merging and review."""

from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domain.code_version import code_digest
from domain.statements import IS_A, STATEMENTS
from domain.storage_files import value_digest
from domain.text_columns import are_among
from pipeline.derive.bridge_statements import bridge_statements
from pipeline.derive.column_operations import Mask, Rows, mask_of, rows_of
from pipeline.derive.hierarchy import closes_cycle
from pipeline.derive.judged_facts import JudgedFacts
from pipeline.derive.merged_entities import MergedEntities
from pipeline.derive.merged_facts import MergedFacts
from pipeline.derive.numbered_terms import NumberedTerms
from pipeline.derive.source_tables import SourceTables
from pipeline.derive.stored_tables import with_source
from pipeline.truth.stored_source import BRIDGE_SOURCE, GLOSSARY_SOURCE

# Where IS_A statements contradict each other: what a reviewer's counts for, a curated source's, and any other.
REVIEWER_TRUST, CURATED_TRUST, MINED_TRUST = 1_000_000, 1_000, 1

Value = TypeVar("Value", bound=np.generic)


class PlacedStatements(NamedTuple):
    """Every statement as numbers: reviewers' and bridges, then the stored ones, then the glossary's."""

    heads: Rows  # entities, or -1 if either term is not in use
    relations: Rows  # of `relation_names`, which are sorted
    tails: Rows
    head_terms: Rows
    tail_terms: Rows
    relation_names: pd.Index
    negated: Mask
    kept: Mask  # in use, and neither struck nor otherwise left out
    stored: slice


class MergedGraph:
    """Each part is worked out when first asked for.

    The merges are those that the truth holds. After a change to the truth, `derive_graph` brings them up to date.
    """

    def __init__(self, sources: SourceTables) -> None:
        self.sources, self.truth, self.layer = sources, sources.truth, sources.layer
        self._glossary = self._glossary_statements()
        links, reviewed = self.truth.alignment.links, sources.reviewed_terms.to_json(orient="values")
        # Most verdicts on facts leave the entities as they were.
        of_terms = value_digest([sources.stored_digest, reviewed, self.truth.alignment.in_use.digest])
        terms = self.truth.blobs.derived("terms", of_terms, lambda: NumberedTerms(sources))
        inputs = value_digest([of_terms, self._alignment_digests()])
        self.entities = self.truth.blobs.derived(
            "entities", inputs, lambda: MergedEntities(terms, links.read(), self._glossary)
        )

    def inputs_digest(self) -> str:
        """Of all that the nodes and relationships are derived from, predictions aside."""
        return value_digest([self.truth.inputs_digest(), self._alignment_digests(), code_digest()])

    @cached_property
    def judged(self) -> JudgedFacts:
        return JudgedFacts(self.sources, self.entities)

    @cached_property
    def facts(self) -> MergedFacts:
        """What sources state and reviewers accepted, less what reviewers struck."""
        return self.merged(~self.placed.negated)

    @cached_property
    def public_facts(self) -> MergedFacts:
        """Those that tell nothing of patients, as long as both their entities are public."""
        hidden = np.flatnonzero(self.rest_on_records(self._added))
        return (
            self.merged(~self.placed.negated & ~mask_of(len(self.placed.kept), hidden)) if len(hidden) else self.facts
        )

    def rest_on_records(self, statements: pd.DataFrame) -> Mask:
        """The bridges of patients' terms. Among an ontology's codes, they would show which ones patients have."""
        is_public = are_among(statements["head"], self.entities.public_terms["term"])
        return np.asarray((statements["source"] == BRIDGE_SOURCE) & ~is_public)

    @cached_property
    def denials(self) -> MergedFacts:
        """What sources deny, unless reviewers accepted it."""
        return self.merged(self.placed.negated)

    @cached_property
    def ruled_out(self) -> pd.DataFrame:
        """head, relation and tail of the triples that reviewers rejected or sources deny. None is ever predicted."""
        triples = pd.concat([self.judged.triples_held(False), self.denials.triples])
        return triples.drop_duplicates(ignore_index=True)

    def statements_among(self, rows: Rows) -> Mask:
        """Which of the `placed` statements have both ends among some entities."""
        return self._among(self.placed.heads, self.placed.tails, rows)

    def merged(self, wanted: Mask) -> MergedFacts:
        """The triples of some of the `placed` statements, as far as those are kept."""
        placed, chosen = self.placed, wanted & self.placed.kept

        def read() -> pd.DataFrame:
            stored = self.sources.stored.statements_at(chosen[placed.stored])
            before, after = chosen[: placed.stored.start], chosen[placed.stored.stop :]
            return pd.concat([self._added[before], stored, self._glossary[after]], ignore_index=True)

        rows = np.flatnonzero(chosen)
        return MergedFacts(placed.heads[rows], placed.relations[rows], placed.tails[rows], placed.relation_names, read)

    @cached_property
    def unstored_statements(self) -> pd.DataFrame:
        """The `placed` statements before and after the stored ones."""
        return pd.concat([self._added, self._glossary], ignore_index=True)

    @cached_property
    def placed(self) -> PlacedStatements:
        outline, others, entities = self.sources.stored.outline, self.unstored_statements, self.entities
        stored = slice(len(self._added), len(self._added) + len(outline.heads))

        def with_others(of_stored: NDArray[Value], of_others: NDArray[Value]) -> NDArray[Value]:
            return np.concatenate([of_others[: stored.start], of_stored, of_others[stored.start :]])

        head_terms, tail_terms = (
            with_others(terms, rows_of(entities.term_ids, others[end]))
            for end, terms in zip(("head", "tail"), entities.statement_terms, strict=True)
        )
        entity_of_term = np.append(entities.entity_of_term, -1)
        heads, tails = entity_of_term[head_terms], entity_of_term[tail_terms]
        names = pd.Index(sorted({*outline.relation_names, *others["relation"].unique()}), dtype="str")
        relations = with_others(
            rows_of(names, outline.relation_names)[outline.relations], rows_of(names, others["relation"])
        )
        negated = with_others(outline.negated, others["negated"].to_numpy())
        # A statement between two names of one entity says nothing, and returns if the merge is undone.
        kept = (heads >= 0) & ((heads != tails) | (head_terms == tail_terms))
        for is_true in False, True:
            if len(struck := self.judged.triples_held(is_true)):
                ends = struck[["head", "tail"]].to_numpy().ravel()
                rows = np.flatnonzero(self._among(heads, tails, ends) & (negated == is_true))
                near = pd.DataFrame({"head": heads[rows], "relation": names[relations[rows]], "tail": tails[rows]})
                kept[rows[np.isin(self.triple_codes(near), self.triple_codes(struck))]] = False
        if len(hierarchy := np.flatnonzero((relations == rows_of(names, [IS_A])[0]) & kept & ~negated)):
            is_reviewed = hierarchy < len(self.judged.statements)
            is_mined = with_others(outline.mined, others["mined"].to_numpy())[hierarchy]
            trust = np.select([is_reviewed, ~is_mined], [REVIEWER_TRUST, CURATED_TRUST], MINED_TRUST)
            kept[hierarchy] = ~closes_cycle(heads[hierarchy], tails[hierarchy], trust)
        return PlacedStatements(heads, relations, tails, head_terms, tail_terms, names, negated, kept, stored)

    def triple_codes(self, triples: pd.DataFrame) -> NDArray[np.int64]:
        """A number for each triple over entity rows, the same for a symmetric one's mirror."""
        triples = self.one_way(triples)
        relations = rows_of(pd.Index(list(self.layer.relations)), triples["relation"])
        count = len(self.entities)
        return np.asarray((relations * count + triples["head"].to_numpy()) * count + triples["tail"].to_numpy())

    def one_way(self, triples: pd.DataFrame) -> pd.DataFrame:
        """The triples, with those of a symmetric relation turned so that equal ones look the same."""
        symmetric = [name for name, relation in self.layer.relations.items() if relation.symmetric]
        heads, tails = triples["head"], triples["tail"]
        turned = triples["relation"].isin(symmetric) & (heads > tails)
        return triples.assign(head=np.where(turned, tails, heads), tail=np.where(turned, heads, tails))

    def _alignment_digests(self) -> list[str | None]:
        alignment = self.truth.alignment
        staged = alignment.links, alignment.correspondences, alignment.narrower, alignment.in_use, alignment.bridges
        return [table.digest for table in staged]

    def _among(self, heads: Rows, tails: Rows, rows: Rows) -> Mask:
        is_among = mask_of(len(self.entities) + 1, rows)  # The last place is that of -1.
        return is_among[heads] & is_among[tails]

    @cached_property
    def _added(self) -> pd.DataFrame:
        """Reviewers' statements, then the bridges."""
        return pd.concat([self.judged.statements, bridge_statements(self.sources, self.entities)], ignore_index=True)

    def _glossary_statements(self) -> pd.DataFrame:
        """What follows from the glossary and from the lists of qualifiers."""
        alignment = self.truth.alignment
        corresponding = alignment.correspondences.read().assign(
            relation="CORRESPONDS_TO", word="corresponds to", quote=""
        )
        narrower = (
            alignment.narrower.read().rename(columns={"reason": "quote"}).assign(relation=IS_A, word="narrower name")
        )
        said = pd.concat([corresponding, narrower], ignore_index=True).rename(columns={"a": "head", "b": "tail"})
        said = STATEMENTS.check(said.assign(place="model-compiled", mined=True)).sort_values(["head", "tail"])
        return with_source(said, GLOSSARY_SOURCE)
