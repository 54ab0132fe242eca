"""A run's predictions as they apply to today's graph, which may have changed since the run."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domain.statements import CONTRAINDICATION, may_state_help
from domain.type_fit import TypeFit
from pipeline.derive.column_operations import Rows, mask_of, rows_of
from pipeline.derive.merged_graph import MergedGraph
from pipeline.truth.stored_run import StoredRun


def members_of(entities: pd.DataFrame) -> pd.DataFrame:
    """id, term: the terms of each entity of a snapshot."""
    return entities[["id", "terms"]].explode("terms").rename(columns={"terms": "term"}).astype("str")


def follow(graph: MergedGraph, members: pd.DataFrame, triples: pd.DataFrame) -> pd.DataFrame:
    """Triples over a run's entity ids as triples over today's rows, less those whose entity is gone or split."""
    members = members[rows_of(pd.concat([triples["head"], triples["tail"]]), members["id"]) >= 0]
    return _moved(*_rows_today(graph, members), triples)


def _rows_today(graph: MergedGraph, members: pd.DataFrame) -> tuple[pd.Index, NDArray[np.intp]]:
    """Ids, and the row of each. One more row follows, -1, for any other id."""
    known = set(members["term"]) if graph.sources.halves else set()
    new_halves = [
        members[members["term"] == whole].assign(term=half)
        for half, whole in graph.sources.halves.items()
        if half not in known
    ]
    members = pd.concat([members, *new_halves])
    today = members.assign(row=graph.entities.rows(members["term"]))
    today = today[today["row"] >= 0].drop_duplicates(["id", "row"])
    unsplit = today.drop_duplicates("id", keep=False)
    return pd.Index(unsplit["id"]), np.append(unsplit["row"].to_numpy(), -1)


def _moved(ids: pd.Index, rows: NDArray[np.intp], triples: pd.DataFrame) -> pd.DataFrame:
    moved = triples.assign(head=rows[rows_of(ids, triples["head"])], tail=rows[rows_of(ids, triples["tail"])])
    return moved[(moved["head"] >= 0) & (moved["tail"] >= 0)]


def open_predictions(graph: MergedGraph, run: StoredRun) -> pd.DataFrame:
    """The run's predictions over entity rows, best first, less any that is now known, ruled out or impossible."""
    return still_open(graph, follow(graph, run.members.read(), run.predictions.read()))


def still_open(graph: MergedGraph, found: pd.DataFrame) -> pd.DataFrame:
    found = found[(found["head"] != found["tail"]) & fits_types(graph, found)]
    found = found.sort_values("score", ascending=False, kind="stable")
    facts, codes = _facts_between(graph, found), pd.Index(graph.triple_codes(found))
    is_closed = codes.isin(graph.triple_codes(pd.concat([facts, graph.ruled_out])))
    found = found[~is_closed & ~codes.duplicated() & ~_conflicts_over_contraindication(graph, found, facts)]
    return found.assign(novel=~np.isin(_pair_codes(graph, found), _pair_codes(graph, facts)))


class KnownToday:
    """Tells which triples over a run's entity ids are facts now, and which are contraindicated."""

    def __init__(self, graph: MergedGraph, members: pd.DataFrame) -> None:
        self._graph, self._rows = graph, _rows_today(graph, members)
        self._facts = pd.Index(graph.triple_codes(graph.facts.triples)).unique()
        self._contraindications = graph.facts.triples[graph.facts.triples["relation"] == CONTRAINDICATION]

    def corrected(self, triples: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
        """A run's scores of the triples. A new fact scores 1, and a former one 0."""
        today = _moved(*self._rows, triples)
        is_fact = self._facts.get_indexer(pd.Index(self._graph.triple_codes(today))) >= 0
        known = triples.index.isin(today.index[is_fact])
        changed = known != scored["known"]
        contraindicated = today.index[_conflicts_over_contraindication(self._graph, today, self._contraindications)]
        return scored.assign(
            score=scored["score"].mask(changed, known.astype(float)),
            basis=scored["basis"].mask(changed),
            known=known,
            harmful=scored["harmful"] | triples.index.isin(contraindicated),
        )


def published_since(graph: MergedGraph, triples: pd.DataFrame, run: StoredRun) -> "pd.Series[str]":
    """The `since` of each of `triples` (over entity rows) that the run also predicts."""
    earlier = open_predictions(graph, run)
    positions = pd.Index(graph.triple_codes(earlier)).get_indexer(pd.Index(graph.triple_codes(triples)))
    return earlier["since"].iloc[positions[positions >= 0]].set_axis(triples.index[positions >= 0])


def fits_types(graph: MergedGraph, triples: pd.DataFrame) -> NDArray[np.bool_]:
    layer, relations = graph.layer, graph.layer.relations.values()
    domains = (layer.types_under(relation.domain) for relation in relations)
    ranges = (layer.types_under(relation.range) for relation in relations)
    numbers = rows_of(pd.Index(list(layer.relations)), triples["relation"])
    fit = TypeFit(graph.entities.types_of(_ends(triples)), domains, ranges)
    return (numbers >= 0) & fit.fits(triples["head"].to_numpy(), numbers, triples["tail"].to_numpy())


def _facts_between(graph: MergedGraph, triples: pd.DataFrame) -> pd.DataFrame:
    """The facts that join the two ends of any of the triples."""
    placed = graph.placed
    rows = np.flatnonzero(graph.statements_among(_ends(triples)) & ~placed.negated)
    near = pd.DataFrame({"head": placed.heads[rows], "tail": placed.tails[rows]})
    is_between = pd.Index(_pair_codes(graph, near)).isin(_pair_codes(graph, triples))
    return graph.merged(mask_of(len(placed.heads), rows[is_between])).triples


def _ends(triples: pd.DataFrame) -> Rows:
    return np.concatenate([triples["head"].to_numpy(np.intp), triples["tail"].to_numpy(np.intp)])


def _conflicts_over_contraindication(
    graph: MergedGraph, triples: pd.DataFrame, facts: pd.DataFrame
) -> NDArray[np.bool_]:
    """Help where a fact contraindicates it, or the converse. A fact that came after the run withdraws these at once."""
    pairs = _pair_codes(graph, triples)
    helping = [name for name, relation in graph.layer.relations.items() if may_state_help(name, relation.effect)]
    conflicts = np.zeros(len(triples), bool)
    for predicted, stated in (helping, [CONTRAINDICATION]), ([CONTRAINDICATION], helping):
        rows = triples["relation"].isin(predicted).to_numpy()
        conflicts[rows] = np.isin(pairs[rows], _pair_codes(graph, facts[facts["relation"].isin(stated)]))
    return conflicts


def _pair_codes(graph: MergedGraph, triples: pd.DataFrame) -> NDArray[np.int64]:
    heads, tails = triples["head"].to_numpy(), triples["tail"].to_numpy()
    return np.asarray(np.minimum(heads, tails) * len(graph.entities) + np.maximum(heads, tails), np.int64)
