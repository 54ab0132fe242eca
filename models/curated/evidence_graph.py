"""The graph as named link sets: sparse matrices [entity, entity] of ones, each from the facts of a few relations."""

import tomllib
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, eye_array

from domain.statements import ASSOCIATION, CONTRAINDICATION, IS_A
from models.curated.curated_relations import ADVERSE_EVENT, TREATMENT, CuratedRelation, Role
from models.curated.name_structure import name_parts, nested_pairs, numbered_types
from models.graph import Flags, Floats, Ids, numbers_in
from models.knowledge import Knowledge, short_hashes

SUBSTANCES = "Drug", "DrugClass", "SmallMolecule"
CONDITIONS = "Disease", "Symptom", "Phenotype", "Syndrome", "AdverseEvent"
OTHER_THERAPIES = "Herb", "Formula", "Treatment", "Operation", "Acupoint"
SIGNS = "HAS_SYMPTOM", "SITE_OF", "INDICATOR_OF", "TEST_FOR", "MECHANISM_OF", "HAS_SYNDROME"
WORDS: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("pharmacology.toml").read_text("utf-8"))


def link_matrix(rows: Ids, columns: Ids, count: int) -> csr_array:
    return as_links(count_matrix(rows, columns, count))


def count_matrix(rows: Ids, columns: Ids, count: int) -> csr_array:
    """With 32-bit indices, which the compiled loops take without a copy."""
    places = rows.astype(np.int32), columns.astype(np.int32)
    return csr_array((np.ones(len(rows), np.float32), places), shape=(count, count))


def as_links(matrix: csr_array) -> csr_array:
    """Ones where the matrix is above zero."""
    return csr_array(matrix > 0, dtype=np.float32)


def scaled(matrix: csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> csr_array:
    """Each cell times a factor for its row and one for its column."""
    result = csr_array(matrix, dtype=np.float32, copy=True)
    if rows is not None:
        result.data *= np.repeat(rows, np.diff(result.indptr))
    if columns is not None:
        result.data *= columns[result.indices]
    result.eliminate_zeros()
    return result


def cells(matrix: csr_array, rows: Ids, columns: Ids) -> Floats:
    return np.asarray(matrix[rows, columns]) if len(rows) else np.zeros(0, np.float32)


def holds(links: csr_array, rows: Ids, columns: Ids) -> Flags:
    return cells(links, rows, columns) > 0


class EvidenceGraph:
    """Entities are numbered in the order of their ids. A link set runs from therapy to condition to gene."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.source = knowledge
        self.entities = knowledge.entities.sort_values("id", ignore_index=True)
        self.ids, self.count = pd.Index(self.entities["id"]), len(self.entities)
        self.facts = facts = knowledge.facts
        self.heads, self.tails = self.numbers(facts["head"]), self.numbers(facts["tail"])
        self._relation_codes, self._relations = pd.factorize(facts["relation"])
        self.curated: Flags = facts["curated"].to_numpy(bool) if "curated" in facts else np.zeros(len(facts), bool)
        self.own: Flags = knowledge.is_own(self.entities)
        self.mislinked: Flags = self.entities["mislinked"].to_numpy(bool)
        self._types = pa.array(self.entities["types"].to_numpy(), pa.list_(pa.string()))
        # A question about one entity asks for the same of these many times.
        self.of_relation, self.ruled_out = cache(self._of_relation), cache(self._ruled_out)
        self.wording = cache(knowledge.wording)
        self.identity = csr_array(eye_array(self.count, dtype=np.float32))

        self.is_herb_compound = self.of(["HAS_COMPOUND"]).sum(axis=0) > 0
        treating = self.of([TREATMENT], self.curated).sum(axis=1) > 0
        is_molecule = self.has_type(["SmallMolecule", "Protein"]) & (self.is_herb_compound | treating)
        self.roles: dict[Role, Flags] = {
            "therapy": self.has_type(["Drug", "DrugClass", *OTHER_THERAPIES]) | is_molecule,
            "condition": self.has_type(CONDITIONS),
            "gene": self.has_type(["Gene", "Protein"]),
        }

    def numbers(self, ids: "pd.Series[str]") -> Ids:
        """-1 for an id that is not in the graph."""
        return numbers_in(self.ids, ids)

    def hashes(self, heads: Ids, tails: Ids, kinds: np.ndarray) -> Ids:
        """Sorted and distinct. They come from the entities' ids, which outlast a run, as their numbers do not."""
        mixed = pd.util.hash_array(self._id_hashes[heads] ^ kinds) ^ self._id_hashes[tails]
        return short_hashes(mixed)

    @cached_property
    def fact_hashes(self) -> Ids:
        return self.hashes(self.heads, self.tails, pd.util.hash_array(self._relations.to_numpy())[self._relation_codes])

    @cached_property
    def _id_hashes(self) -> np.ndarray:
        return pd.util.hash_array(self.ids.to_numpy())

    def has_type(self, types: Collection[str]) -> Flags:
        is_wanted = pc.is_in(self._types.flatten(), pa.array(list(types)))
        return np.bincount(pc.list_parent_indices(self._types).filter(is_wanted), minlength=self.count) > 0

    def has_relation(self, relations: Collection[str]) -> Flags:
        """[fact]"""
        return np.asarray(self._relations.isin(relations)[self._relation_codes])

    def of(self, relations: Collection[str], among: Flags | None = None) -> csr_array:
        """From head to tail, the facts of these relations."""
        rows = self.has_relation(relations) if among is None else self.has_relation(relations) & among
        return link_matrix(self.heads[rows], self.tails[rows], self.count)

    def _of_relation(self, relation: str) -> csr_array:
        """Its facts, in both directions."""
        facts = self.of([relation])
        return as_links(facts + facts.T)

    def possible_subjects(self, task: CuratedRelation) -> Flags:
        """[entity]. Where no gene of a disease is curated, a model of disease genes knows too little."""
        if task.relation == ASSOCIATION:
            return np.asarray(np.diff(self.link_sets[task.links].indptr) > 0)
        return self.roles[task.subject]

    def with_effect(self, effect: str) -> list[str]:
        relations = self.source.relations
        return relations["relation"][relations["effect"] == effect].tolist()

    @cached_property
    def mined(self) -> Flags:
        """[fact]: a text miner states it, whether or not people do too, and nothing casts doubt on it."""
        sources = pa.array(self.facts["sources"].to_numpy(), pa.list_(pa.string()))
        rows = np.asarray(pc.list_parent_indices(sources))
        source_codes = np.asarray(sources.flatten().dictionary_encode().indices, np.int64)
        # A fact does not say which of its sources mined it. A source mines all its facts of a kind, or none.
        kinds = 2 * self._relation_codes + self.roles["condition"][self.heads]
        keys = source_codes * 2 * len(self._relations) + kinds[rows]
        by_miner = np.bincount(rows, np.isin(keys, keys[~self.curated[rows]]), len(self.facts)) > 0
        if "doubted" in self.facts:
            by_miner &= ~self.facts["doubted"].to_numpy(bool)
        return np.asarray(by_miner & ~self.mislinked[self.heads] & ~self.mislinked[self.tails])

    @cached_property
    def broader(self) -> csr_array:
        """[narrower, broader], one step: by IS_A, HAS_SUBTYPE, or a name that ends with the other's."""
        by_name = self.nested_names(SUBSTANCES, at_end=True) + self.nested_names(CONDITIONS, at_end=True)
        return as_links(self.of([IS_A]) + self.of(["HAS_SUBTYPE"]).T + by_name)

    @cached_property
    def forms(self) -> csr_array:
        """[form, drug]: a salt or a preparation, whose name begins with the drug's."""
        return self.nested_names(["Drug"], at_end=False)

    @cached_property
    def direct_parts(self) -> csr_array:
        """A formula's herbs and a herb's compounds, but not those that most herbs hold, such as glucose."""
        is_ubiquitous = self.entities.get("ubiquitous", pd.Series(False, self.entities.index)).to_numpy(bool)
        return scaled(self.of(["HAS_COMPOUND", "HAS_INGREDIENT"]), columns=~is_ubiquitous)

    @cached_property
    def other_types(self) -> csr_array:
        """Conditions that are numbered types of one disease."""
        pairs = list(numbered_types(self.names_of(self.roles["condition"])))
        ones, others = np.array(pairs, np.int64).reshape(-1, 2).T
        return link_matrix(ones, others, self.count)

    @cached_property
    def joining_facts(self) -> csr_array:
        """How many facts join two entities, in either direction."""
        counts = count_matrix(self.heads, self.tails, self.count)
        return csr_array(counts + counts.T)

    def nested_names(self, types: Collection[str], at_end: bool) -> csr_array:
        """[longer, shorter]"""
        pairs = list(nested_pairs(self.names_of(self.has_type(types) & ~self.mislinked), at_end))
        longer, shorter = np.array(pairs, np.int64).reshape(-1, 2).T
        return link_matrix(longer, shorter, self.count)

    @cached_property
    def link_sets(self) -> dict[str, csr_array]:
        curated, mined = self.curated, self.mined
        therapies, conditions, genes = (self.roles[role] for role in ("therapy", "condition", "gene"))

        def both_ways(links: csr_array) -> csr_array:
            return as_links(links + links.T)

        parts = self.direct_parts
        lineage = as_links(self.identity + self.broader)
        return {
            "treats": scaled(self.of([TREATMENT], curated), therapies, conditions),
            "other_uses": self.of(["PALLIATES", "PREVENTS"], curated),
            "contraindicated": scaled(self.of([CONTRAINDICATION], curated), therapies, conditions),
            "adverse": scaled(self.of([ADVERSE_EVENT], curated).T, therapies, conditions),
            "targets": scaled(self.of(["TARGETS"], curated), therapies, genes),
            "activates": self.of(["TARGETS"], curated & self._has_action(WORDS["activating"])),
            "blocks": self.of(["TARGETS"], curated & self._has_action(WORDS["blocking"])),
            "binds": scaled(self.of(["TARGETS", "BINDS"], curated), therapies, genes),
            "disease_genes": scaled(both_ways(self.of([ASSOCIATION], curated)), conditions, genes),
            "in_pathway": self.of(["IN_PATHWAY"]),
            "interacts": both_ways(self.of(["INTERACTS_WITH"])),
            "resembles": self._with_self(both_ways(self.of(["RESEMBLES"]))),
            "signs": scaled(both_ways(self.of(SIGNS)), conditions),
            "parts": as_links(parts + parts @ parts),
            "broader": self.broader,
            "lineage": as_links(lineage @ lineage),
            "mined": both_ways(link_matrix(self.heads[mined], self.tails[mined], self.count)),
            "mined_lowers": self.of(self.with_effect("lowers"), mined),
            "mined_raises": self.of(self.with_effect("raises"), mined),
        }

    @cached_property
    def mined_counts(self) -> dict[str, csr_array]:
        """How many mined facts join two entities, and how many say that the first lowers or raises the second."""

        def counts(rows: Flags) -> csr_array:
            return count_matrix(self.heads[self.mined & rows], self.tails[self.mined & rows], self.count)

        statements = counts(self.mined)
        return {
            "mined_statements": csr_array(statements + statements.T),
            "reports_of_help": counts(self.has_relation(self.with_effect("lowers"))),
            "reports_of_harm": counts(self.has_relation(self.with_effect("raises"))),
        }

    @cached_property
    def has_chains(self) -> bool:
        """False for a graph that is only a list of uses, with no target, class, component or mined fact."""
        return any(self.link_sets[name].nnz for name in ("binds", "broader", "parts", "mined"))

    @cached_property
    def name_parts(self) -> csr_array:
        """[entity, part of a name]"""
        names = self.names_of(np.any(list(self.roles.values()), axis=0))
        found = [(entity, part) for entity, own in names.items() for part in sorted(name_parts(own))]
        columns, parts = pd.factorize(pd.Series([part for _, part in found], dtype="str"))
        rows = np.array([entity for entity, _ in found], np.int64)
        return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(self.count, len(parts) + 1))

    def _ruled_out(self, relation: str, denied: bool) -> csr_array:
        """In both directions, the triples of the relation that a source denies, or else that a reviewer rejected."""
        rejected = self.source.rejected
        rejected = rejected[(rejected["relation"] == relation) & (rejected.get("denied", False) == denied)]
        heads, tails = self.numbers(rejected["head"]), self.numbers(rejected["tail"])
        known = (heads >= 0) & (tails >= 0)
        links = link_matrix(heads[known], tails[known], self.count)
        return as_links(links + links.T)

    @cached_property
    def handles_drugs(self) -> Flags:
        """[entity]: a gene that carries or breaks down drugs. To share it says nothing of what two drugs do."""
        return self.entities["name"].str.fullmatch("|".join(WORDS["drug_handling_genes"])).to_numpy(bool)

    def _has_action(self, words: list[str]) -> Flags:
        if "action" not in self.facts:
            return np.zeros(len(self.facts), bool)
        return self.facts["action"].isin(words).to_numpy()

    def _with_self(self, links: csr_array) -> csr_array:
        return as_links(links + scaled(self.identity, links.sum(axis=1) > 0))

    def names_of(self, wanted: Flags) -> dict[int, list[str]]:
        """SDKG-11 loaded without its names has ids in their place, and similar ids mean nothing."""
        rows = np.flatnonzero(wanted)
        names, terms = (self.entities[column].to_numpy()[rows] for column in ("names", "terms"))
        return {
            row: [name for name in own if f"sdkg:{name}" not in list(own_terms)]
            for row, own, own_terms in zip(rows.tolist(), names, terms, strict=True)
        }
