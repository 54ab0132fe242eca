"""Knowledge as numbers: its entities, relations and facts, and which triples may be predicted."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from domain.arrays import is_among
from domain.statements import ASSOCIATION, CONTRAINDICATION, IS_A, REVIEW_SOURCE, may_state_help
from domain.storage_files import value_digest
from domain.type_fit import TypeFit
from models.graph import Flags, Graph, Ids, RelationNumbering
from models.knowledge import Knowledge, distinct_lists
from models.ranker.entity_similarity import name_containment
from models.ranker.graph_metadata import commonest_kinds, metadata_of


class EncodedKnowledge:
    """Entities are numbered in the order of their ids, so nothing depends on the order of rows.

    Only the relations that some fact has are numbered. `kinds` are those of a trained ranker, if there is one.
    """

    def __init__(self, knowledge: Knowledge, kinds: list[list[str]] | None = None) -> None:
        self.source = knowledge
        self.entities = entities = knowledge.entities.sort_values("id", ignore_index=True)
        types, sources = _shared_lists(entities["types"]), _shared_lists(entities["sources"])
        self._graph = Graph.from_facts(knowledge.facts, dict(zip(entities["id"].tolist(), types, strict=True)))
        self.types = self._graph.types  # [entity, type]
        self.mislinked: Flags = entities["mislinked"].to_numpy(bool)
        self.relations = knowledge.relations.set_index("relation").loc[self._graph.relations]
        self.numbering = RelationNumbering(self.relations["symmetric"].to_numpy(bool))
        # [fact, 3], each in its canonical form.
        self.triples = self._graph.with_triples(self.numbering.canonical(self._graph.triples)).triples

        self._names = _RealNames(entities)
        self._tags = list(map(cache(_tags_of), types, sources))
        self.use_kinds(kinds)

        self._type_fit = TypeFit(types, self.relations["domain"], self.relations["range"])
        # [relation or inverse, entity]: whether the entity's types let it be the head of that query.
        self.may_query = self._possible_queries()
        is_published = np.tile(self.relations["predicted"] != "asked", 2)
        self.may_publish = self.may_query & is_published[:, None] & ~self.mislinked

        # [relation]
        self.is_contraindication: Flags = np.asarray(self.relations.index == CONTRAINDICATION)
        self.may_state_help: Flags = np.array(list(map(may_state_help, self.relations.index, self.relations["effect"])))

        # [relation or inverse]: 1 where one end raises the other, -1 where it lowers it, and otherwise 0.
        effects = self.relations["effect"].to_numpy(object)
        self.signs: Ids = np.tile(np.isin(effects, ["raises", "is raised"]).astype(int) - (effects == "lowers"), 2)

        curated = knowledge.facts.get("curated", pd.Series(False, knowledge.facts.index))
        curated_share = curated.groupby(knowledge.facts["relation"]).mean()[self.relations.index].to_numpy()
        self.is_curated: Flags = curated_share == 1
        # The verbs of a text miner, which mostly say only that two things are linked. `link` is the verb for that.
        self.link = int(self.relations.index.get_indexer(pd.Index([ASSOCIATION]))[0])
        # Format 1 marks neither the user's own entities nor curated facts, so it does not say which verbs are mined.
        is_marked = "own" in entities and bool(entities["own"].any())
        self.is_mined_verb: Flags = (curated_share < 0.5) & (self.link >= 0 and is_marked)
        if self.is_mined_verb.any():
            self.is_mined_verb[self.link] = True

    def use_kinds(self, kinds: list[list[str]] | None) -> None:
        """A trained ranker knows kinds by their numbers, so they must stay as they were when it was trained."""
        self.kinds = kinds or commonest_kinds(self._tags)
        self.metadata = metadata_of(self._names, self._tags, self.kinds, self.numbering)

    def leave_to_curated(self, relations: Iterable[str]) -> None:
        """The curated model publishes these. It leaves the ranker the verb for any link."""
        self.may_publish[np.tile(self.relations.index.isin(set(relations) - {ASSOCIATION}), 2)] = False

    @property
    def digest(self) -> str:
        """Of the numbering of entities and relations."""
        return value_digest([self._graph.entities, self._graph.relations])

    @cached_property
    def tags(self) -> list[str]:
        """The types, sources and symmetric relations. A ranker that was trained with others does not apply."""
        symmetric = self.relations.index[self.numbering.symmetric]
        return sorted({tag for own in self._tags for tag in own}) + [f"symmetric {name}" for name in symmetric]

    @cached_property
    def name_containment(self) -> csr_array:
        """[part, whole]: whether a name of one entity stands within a name of the other."""
        return name_containment(self._names)

    def of_mined_verbs(self, triples: Ids) -> Ids:
        return triples[self.is_mined_verb[triples[:, 1]]]

    def quotable(self, triples: Ids) -> Ids:
        return triples[~is_among(self.metadata.keys(triples), np.sort(self.unquotable_keys))]

    @cached_property
    def unquotable_keys(self) -> Ids:
        """Evidence quotes no fact that is doubted, or whose mined verb says nothing, as "shows"."""
        facts, is_empty = self.source.facts, self.is_mined_verb & (self.relations["predicted"] == "asked")
        has_empty_verb = facts["relation"].isin(set(self.relations.index[is_empty]) - {IS_A})
        is_mined = ~facts["curated"] if "curated" in facts else True
        return self._keys_of(facts[facts.get("doubted", False) | (is_mined & has_empty_verb)])

    def graph(self, triples: Ids) -> Graph:
        """For an embedding to learn from."""
        return self._graph.with_triples(self.numbering.with_mirrors(triples))

    def as_published(self, triples: Ids) -> Ids:
        """Forward relations, and a symmetric one the way round that its domain and range allow."""
        triples = self.numbering.canonical(triples)
        turned = self.numbering.symmetric[triples[:, 1]] & ~self._type_fit.fits(*triples.T)
        return np.where(turned[:, None], triples[:, ::-1], triples)

    def fits_types(self, triples: Ids) -> Flags:
        return self._type_fit.fits(*self.as_published(triples).T)

    def is_accepted(self, triples: Ids) -> Flags:
        """Whether a person accepted it."""
        sources = pa.array(self.source.facts["sources"].to_numpy(), pa.list_(pa.string()))
        rows = pc.list_parent_indices(sources).filter(pc.equal(sources.flatten(), REVIEW_SOURCE))
        return self._is_among(triples, self.source.facts.iloc[np.asarray(rows)])

    def is_rejected(self, triples: Ids, by_source: bool) -> Flags:
        """Whether a source denies it or, without `by_source`, whether a person rejected it."""
        rejected = self.source.rejected
        denied = rejected["denied"].to_numpy(bool) if "denied" in rejected else np.zeros(len(rejected), bool)
        return self._is_among(triples, rejected[denied == by_source])

    def encode(self, facts: pd.DataFrame) -> Ids:
        """[fact, 3], with -1 for an entity or relation that is not numbered."""
        return self._graph.encode(facts)

    def decode(self, triples: Ids) -> pd.DataFrame:
        """head, relation and tail, for triples of forward relations."""
        ids, names = self.entities["id"].array, self.relations.index.array
        heads, relations, tails = triples.T
        return pd.DataFrame({"head": ids[heads], "relation": names[relations], "tail": ids[tails]})

    def _is_among(self, triples: Ids, table: pd.DataFrame) -> Flags:
        if table.empty:
            return np.zeros(len(triples), bool)
        return np.isin(self.metadata.keys(triples), self._keys_of(table))

    def _keys_of(self, table: pd.DataFrame) -> Ids:
        listed = self.encode(table)
        return self.metadata.keys(self.numbering.both_directions(listed[(listed >= 0).all(axis=1)]))

    def _possible_queries(self) -> Flags:
        heads, tails = self._type_fit.possible_heads(), self._type_fit.possible_tails()
        symmetric = self.numbering.symmetric[:, None]
        return np.concatenate([heads | (tails & symmetric), tails & ~symmetric])


class _RealNames:
    """Each entity's names, listed only when they are asked for: a question reads stored tables instead.

    SDKG-11 loaded without its names has ids in their place, and similar ids mean nothing.
    """

    def __init__(self, entities: pd.DataFrame) -> None:
        self._entities = entities

    def __iter__(self) -> Iterator[list[str]]:
        for names, terms in zip(self._entities["names"], self._entities["terms"], strict=True):
            own_terms = set(terms)
            yield [name for name in names if f"sdkg:{name}" not in own_terms]


def _shared_lists(lists: "pd.Series[str]") -> list[tuple[str, ...]]:
    """Equal lists become one tuple, since there are few distinct ones among many entities."""
    places, distinct = distinct_lists(pa.array(lists.to_numpy(), pa.list_(pa.string())))
    tuples = [tuple(own) for own in distinct.to_pylist()]
    return [tuples[place] for place in places.tolist()]


def _tags_of(types: tuple[str, ...], sources: tuple[str, ...]) -> tuple[str, ...]:
    return *types, *(f"source {name}" for name in sources)
