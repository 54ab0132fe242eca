"""The named features of (subject, object) pairs for one curated relation, computed from the facts that are visible."""

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import matmul
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from models.curated.curated_relations import PROFILES, CuratedRelation, Role, Side, Steps
from models.curated.evidence_graph import EvidenceGraph, as_links, cells, scaled
from models.curated.pair_kernels import row_products, row_sums_of_products
from models.curated.similarity import NEIGHBOURS, EntityVectors, nearest_rows, ridge_vectors
from models.graph import Floats, Ids
from models.ranker.sparse_kernels import largest_of_product

DAMPING = 0.4  # the power of the degrees that a path is divided by, as in Rephetio (Himmelstein et al. 2017)
MINED_VOTE = 0.3
MOST_REJECTED_SHARE = 0.9
MOST_VOTES = 200  # of each subject, from either side
SMOOTHING = 0.2  # added to the neighbours' weights, so that a share of distant neighbours counts for little
# For a subject's targets or class: the share of the subjects with that very one that have the object.
GROUPS: dict[Role, tuple[str, ...]] = {
    "therapy": ("targets", "activates", "blocks", "binds", "broader"),
    "condition": ("broader",),
    "gene": (),
}
# A score may fall as these grow. It never falls as any other feature grows, so more evidence is never worse.
UNCONSTRAINED = "degree", "type", "pair", "similar_subjects_with"
SIDES: tuple[Side, Side] = "subject", "object"


class RowProduct(NamedTuple):
    """A feature: the sum of the products of a subject's row and an object's row."""

    name: str
    of_subject: csr_array
    of_object: csr_array
    shorter: Side = "subject"  # whose rows have the fewer cells
    divisors: Floats | None = None  # of the sum, by the entity of the shorter row
    name_of_largest: str = ""  # if the largest product is a feature too


class Likeness(NamedTuple):
    """What is slow to compute, and so is stored with a model."""

    neighbours: dict[str, csr_array]  # by side and way
    vectors: dict[Side, EntityVectors]


class PairFeatures:
    """What `likeness` lacks is computed and added to it."""

    def __init__(self, graph: EvidenceGraph, task: CuratedRelation, likeness: Likeness | None = None) -> None:
        self.graph, self.task, self.likeness = graph, task, likeness or Likeness({}, {})
        self._links = graph.link_sets | graph.mined_counts
        self._walks: dict[Steps, csr_array] = {}
        self._changed = {task.links, *task.implied}
        self._parent: PairFeatures | None = None

    @property
    def known(self) -> csr_array:
        """[subject, object]: the relation's visible facts."""
        return self._links[self.task.links]

    @cached_property
    def known_of_object(self) -> csr_array:
        return csr_array(self.known.T)

    def hiding(self, hidden: csr_array, keep_neighbours: bool) -> "PairFeatures":
        """The features as if those pairs were unknown. What no such fact goes into is shared.

        A neighbour must have a fact. Without `keep_neighbours`, a hidden one does not count even for that.
        """
        fewer = PairFeatures(self.graph, self.task)
        fewer._links = self._links | {name: as_links(self._links[name] - hidden) for name in self._changed}
        fewer._parent = self if keep_neighbours else None
        if self.task.smoothed:
            fewer.likeness.vectors.update({side: self._vectors(side) for side in SIDES})
        return fewer

    @cached_property
    def names(self) -> list[str]:
        products = [name for one in self._products for name in (one.name, one.name_of_largest) if name]
        return [*products, *self._regressions, *self._of_one_end]

    def table(self, subjects: Ids, objects: Ids) -> Floats:
        """[pair, feature], in the order of `names`."""
        table = np.empty((len(self.names), len(subjects)), np.float32)
        ends = np.ascontiguousarray(subjects), np.ascontiguousarray(objects)
        for row, values in enumerate(self._columns(*ends)):
            table[row] = values
        return table.T

    @cached_property
    def votes(self) -> csr_array:
        """[subject, object]: a rough score that needs no training, from similar entities and from mined facts."""
        roles, everyone = self.graph.roles, np.arange(self.graph.count)
        mined = scaled(self._links["mined"], roles[self.task.subject] * MINED_VOTE, roles[self.task.object])
        of_subjects = largest_of_product(self.all_neighbours["subject"], self.known, everyone, MOST_VOTES)
        of_objects = largest_of_product(self.known, csr_array(self.all_neighbours["object"].T), everyone, MOST_VOTES)
        return csr_array(of_subjects + of_objects + mined)

    def rejected_share(self, subjects: Ids, objects: Ids) -> Floats:
        """The share of the pairs most like each that reviewers rejected. A few rejections would never move a model."""
        return cells(self._rejected_shares, subjects, objects).clip(max=MOST_REJECTED_SHARE)

    def share_of_similar(self, subjects: Ids, objects: Ids) -> Floats:
        """The share of the similar subjects that have the object, or of the similar objects, whichever is larger."""
        neighbours = self.all_neighbours
        of_subjects = row_sums_of_products(neighbours["subject"], subjects, self.known_of_object, objects)
        return np.maximum(of_subjects, row_sums_of_products(self.known, subjects, neighbours["object"], objects))

    @cached_property
    def _rejected_shares(self) -> csr_array:
        rejected, roles = self.graph.ruled_out(self.task.relation, denied=False), self.graph.roles
        rejected = scaled(rejected, roles[self.task.subject], roles[self.task.object])
        # Either way round, since an entity with no fact is nobody's neighbour.
        of_subjects, of_objects = (one.maximum(one.T) for one in self.all_neighbours.values())
        return csr_array(of_subjects @ rejected + rejected @ of_objects)

    def nearest(self, side: Side, way: str) -> csr_array:
        """[entity, entity]: squared cosines to the most similar entities among those that have a visible fact."""
        name, steps = f"{side}.{way}", PROFILES[self.task.role(side)][way]
        if self._parent and not self._depends_on_facts(steps):
            return self._parent.nearest(side, way)
        if name not in self.likeness.neighbours:
            has_fact = self.known.sum(axis=1 if side == "subject" else 0) > 0
            self.likeness.neighbours[name] = nearest_rows(self._profiles(side, steps), has_fact)
        return self.likeness.neighbours[name]

    @cached_property
    def all_neighbours(self) -> dict[Side, csr_array]:
        """By side, the neighbours in all ways together, with weights that sum to less than 1."""
        found = {}
        for side in SIDES:
            summed = csr_array(sum(self.nearest(side, way) for way in PROFILES[self.task.role(side)]))
            best = largest_of_product(summed, self.graph.identity, np.arange(self.graph.count), NEIGHBOURS)
            found[side] = scaled(best, 1 / (best.sum(axis=1) + SMOOTHING))
        return found

    def _columns(self, subjects: Ids, objects: Ids) -> Iterator[Floats]:
        ends, by_subject, by_object = {"subject": subjects, "object": objects}, subjects.argsort(), objects.argsort()
        for one in self._products:
            if one.shorter == "subject":
                total, largest = row_products(one.of_object, objects, one.of_subject, subjects, by_object)
            else:
                total, largest = row_products(one.of_subject, subjects, one.of_object, objects, by_subject)
            yield total if one.divisors is None else total / one.divisors[ends[one.shorter]]
            if one.name_of_largest:
                yield largest
        for of_subject, of_object in self._regressions.values():
            yield of_subject.dots(subjects, of_object, objects)
        for side, values in self._of_one_end.values():
            yield values[ends[side]]

    @cached_property
    def _products(self) -> list[RowProduct]:
        task, known, known_of_object = self.task, self.known, self.known_of_object
        found = []
        for side in SIDES:
            for way in PROFILES[task.role(side)]:
                nearest, name = self.nearest(side, way), f"similar_{side}s.{way}"
                rows = (nearest, known_of_object) if side == "subject" else (known, nearest)
                weights = nearest.sum(axis=1) + SMOOTHING
                found.append(RowProduct(f"{name}.share", *rows, side, weights, f"{name}.nearest"))
        of_subjects, of_objects = self.all_neighbours["subject"], self.all_neighbours["object"]
        found += [
            RowProduct("similar_subjects.all", of_subjects, known_of_object),
            RowProduct("similar_objects.all", known, of_objects, "object"),
            RowProduct("similar_both", csr_array(of_subjects @ known), of_objects, "object"),
        ]
        for name in GROUPS[task.subject]:
            groups = self._step(name)
            members = (known.sum(axis=1) > 0) @ groups
            shares, counts = scaled(known_of_object @ groups, columns=1 / (members + 2)), groups.sum(axis=1)
            found.append(
                RowProduct(f"group.{name}.mean", groups, shares, "subject", counts.clip(1), f"group.{name}.best")
            )
        found += [
            RowProduct("hierarchy.broader_object", known, self._step("broader"), "object"),
            RowProduct("hierarchy.narrower_object", known, self._step("~broader"), "object"),
            RowProduct("hierarchy.broader_subject", self._step("broader"), known_of_object),
        ]
        for name, path in task.paths.items():
            found.append(RowProduct(f"path.{name}", self._walk(path.from_subject), self._walk(path.from_object)))
        for name in task.beside:
            if name not in task.implied:  # Those are hidden with the fact.
                found.append(RowProduct(f"pair.{name}", self._step(name), self.graph.identity, "object"))
            found.append(RowProduct(f"similar_subjects_with.{name}", of_subjects, self._step(f"~{name}")))
        return found

    @cached_property
    def _regressions(self) -> dict[str, tuple[EntityVectors, EntityVectors]]:
        """By feature, vectors of the subjects and of the objects, whose dot product it is."""
        found = {}
        for name in self.task.smoothed:
            subjects, objects, links = self._vectors("subject"), self._vectors("object"), self._step(name)
            of_objects = subjects.summed_over(self._step(f"~{name}"))
            found[f"regression.{name}.subjects"] = subjects, of_objects
            found[f"regression.{name}.objects"] = objects.summed_over(links), objects
            found[f"regression.{name}.both"] = subjects, objects.smoothing(of_objects)
        return found

    @cached_property
    def _of_one_end(self) -> dict[str, tuple[Side, Floats]]:
        # Hiding facts lowers every degree, which this makes up for.
        visible_share = max(self.known.nnz, 1) / max(self.graph.link_sets[self.task.links].nnz, 1)
        mined = self._step("mined").sum(axis=1)
        return {
            "degree.subject": ("subject", self.known.sum(axis=1)),
            "degree.object": ("object", self.known.sum(axis=0) / visible_share),
            "degree.subject.mined": ("subject", mined),
            "degree.object.mined": ("object", mined),
            "type.drug": ("subject", self.graph.has_type(["Drug"]).astype(np.float32)),
        }

    def _vectors(self, side: Side) -> EntityVectors:
        if side not in self.likeness.vectors:
            ways = [steps for steps in PROFILES[self.task.role(side)].values() if not self._depends_on_facts(steps)]
            self.likeness.vectors[side] = ridge_vectors([self._profiles(side, steps) for steps in ways])
        return self.likeness.vectors[side]

    def _profiles(self, side: Side, steps: Steps) -> csr_array:
        first, *others = map(self._step, steps)
        return csr_array(reduce(matmul, others, scaled(first, self.graph.roles[self.task.role(side)])))

    def _step(self, name: str) -> csr_array:
        if name == "name_parts":
            return self.graph.name_parts
        return csr_array(self._links[name[1:]].T) if name.startswith("~") else self._links[name]

    def _walk(self, steps: Steps) -> csr_array:
        if self._parent and not self._depends_on_facts(steps):
            return self._parent._walk(steps)
        if steps not in self._walks:
            self._walks[steps] = csr_array(reduce(matmul, (degree_weighted(self._step(name)) for name in steps)))
        return self._walks[steps]

    def _depends_on_facts(self, steps: Steps) -> bool:
        return any(name.lstrip("~") in self._changed for name in steps)


def degree_weighted(links: csr_array) -> csr_array:
    return scaled(links, *(np.maximum(links.sum(axis=axis), 1) ** -DAMPING for axis in (1, 0)))
