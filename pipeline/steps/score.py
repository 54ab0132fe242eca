"""Scores a table of triples with the live run's models."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from cypher.lookup import DOMINANCE
from domain.concepts import ConceptLayer
from domain.identifiers import to_curie
from domain.progress import log
from domain.statements import TRIPLE
from domain.tables import TableRow, table_rows
from domain.text import fold
from etl.files.grids import read_grid_tops, read_table
from etl.files.header import header_key
from etl.files.paths import File, find_file
from etl.knowledge.headers import meaning_of
from models.knowledge import Knowledge
from pipeline.steps.access import reading
from pipeline.steps.predict import LiveModel
from pipeline.workspace import Workspace


def score(workspace: Workspace, path: Path) -> list[TableRow]:
    file = find_file(path)
    headers = _headers_of_triples(file)
    given = read_table(file, headers)[headers].set_axis(TRIPLE, axis="columns")
    with reading(workspace) as database:
        live = LiveModel(workspace, database)
        rows = score_triples(live.scores, live.knowledge, live.sources.layer, given)
    for problem, count in Counter(row["problem"] for row in rows if row["problem"]).most_common():
        log.warning("%s of the rows have no score: %s", f"{count:,}", problem)
    return rows


def _headers_of_triples(file: File) -> list[str]:
    """Any words for head, relation and tail that `load triples` knows, but those very words first."""
    for row in (row for grid in read_grid_tops(file) for row in grid.cells.to_numpy().tolist()):
        names = list(map(header_key, row))
        of_role = {meaning_of(name): name for name in reversed(names)} | {one: one for one in names if one in TRIPLE}
        if of_role.keys() >= set(TRIPLE):
            return [of_role[role] for role in TRIPLE]
    return TRIPLE


def score_triples(
    scores: Callable[[pd.DataFrame], pd.DataFrame],
    knowledge: Knowledge,
    layer: ConceptLayer,
    given: pd.DataFrame,
    finder: "EntityFinder | None" = None,
) -> list[TableRow]:
    """A row for each row given, with the columns of `scores`, and in `problem` why there is no score."""
    given, index = given.reset_index(drop=True), finder or EntityFinder(knowledge)
    ids = pd.DataFrame("", given.index, TRIPLE, dtype=object)
    problems = pd.Series("unknown relation", given.index, dtype=object)
    for word, rows in given.groupby("relation"):
        if found := layer.relation_named(str(word)):
            name, is_reversed = found
            relation = layer.relations[name]
            heads, tails = (rows["tail"], rows["head"]) if is_reversed else (rows["head"], rows["tail"])
            ids.loc[rows.index, "head"] = index.ids(heads, set(layer.types_under(relation.domain)))
            ids.loc[rows.index, "tail"] = index.ids(tails, set(layer.types_under(relation.range)))
            ids.loc[rows.index, "relation"] = name
            problems[rows.index] = "no model covers this relation between these two"
    is_unnamed = (ids["relation"] != "") & ((ids["head"] == "") | (ids["tail"] == ""))
    problems[is_unnamed] = "unknown or ambiguous name"

    scored = scores(ids.astype("str"))
    is_missing = scored["score"].isna()
    table = pd.concat([given, scored.assign(problem=problems.where(is_missing))], axis="columns").astype(object)
    return table_rows(table.where(table.notna(), None))


class EntityFinder:
    """Finds many names at once among a run's entities, choosing between meanings as `cypher.lookup` does."""

    def __init__(self, knowledge: Knowledge) -> None:
        entities = knowledge.entities.set_index("id")
        self._types, self._names = entities["types"].to_dict(), entities["names"].to_dict()
        self._facts = pd.concat([knowledge.facts["head"], knowledge.facts["tail"]]).value_counts().to_dict()
        # An entity's id is one of its terms. After a merge it may be another, and review names an entity by any.
        self.id_of_term = {term: str(entity) for entity, terms in entities["terms"].items() for term in terms}
        self._named: dict[str, set[str]] = {}
        for entity, names, xrefs in zip(entities.index.tolist(), entities["names"], entities["xrefs"], strict=True):
            for name in (*names, *xrefs):
                self._named.setdefault(fold(name), set()).add(entity)

    def ids(self, names: "pd.Series[str]", types: set[str]) -> np.ndarray:
        """Empty for a name that is unknown, or that has several meanings of which none stands out."""
        codes, distinct = pd.factorize(names)
        return np.array([self._id(name, types) for name in distinct], object)[codes]

    def _id(self, name: str, types: set[str]) -> str:
        if name in self._types:
            return name
        if name in self.id_of_term:
            return self.id_of_term[name]
        found = list(self._named.get(fold(name)) or self._named.get(fold(to_curie(fold(name)) or name), set()))
        found = [entity for entity in found if types.intersection(self._types[entity])] or found
        found = [entity for entity in found if name in list(self._names[entity])] or found
        counts = sorted(((self._facts.get(entity, 0), entity) for entity in found), reverse=True)
        if len(counts) > 1 and counts[0][0] < DOMINANCE * max(1, counts[1][0]):
            return ""
        return counts[0][1] if counts else ""
