"""The leads that are open in one state of the graph: those that the run published, and each entity's whole list."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from domain.predictions import PREDICTIONS
from domain.reasons import Reason, reason_from_json
from models.completion.lead_lists import folded
from pipeline.derive.open_predictions import follow, open_predictions, still_open
from pipeline.web.lead_worker import LEADS_OF_A_SECTION, LeadWorker
from pipeline.web.served_facts import RowsByEntity
from pipeline.web.served_graph import ServedGraph
from pipeline.web.served_model import ServedModel, served_model

OTHER_SECTION = "other"


class OpenLead(NamedTuple):
    head: int
    relation: str
    tail: int
    score: float
    basis: str
    novel: bool
    reasons: list[str]  # in JSON
    evidence: list[str]  # in English, which is all that a run of format 1 has
    cautions: list[str]
    section: str
    similar: list[int]  # the entities that it stands for too

    def reason_records(self) -> list[Reason]:
        return list(map(reason_from_json, self.reasons))


class ServedLeads:
    def __init__(self, graph: ServedGraph) -> None:
        self._graph, stored = graph, graph.merged.truth.run(graph.run.id) if graph.run else None
        table = open_predictions(graph.merged, stored) if stored and stored.predictions.exists else PREDICTIONS.empty()
        self.all_published = _open_leads(
            table.assign(section=OTHER_SECTION, similar=pd.Series([[]] * len(table), table.index, object))
        )
        heads, tails = (np.asarray(table[end], np.intp) for end in ("head", "tail"))
        self._of_entity = RowsByEntity(heads, tails, len(graph.directory.ids))
        self._lists: dict[int, list[OpenLead]] = {}

    def published(self, row: int) -> list[OpenLead]:
        """Best first."""
        return [self.all_published[lead] for lead in np.sort(self._of_entity[row]).tolist()]

    def listed(self, head: int, relation: str, tail: int) -> OpenLead | None:
        """If it is published, or in a list that has been worked out."""
        leads = (*self.published(head), *self._lists.get(head, ()), *self._lists.get(tail, ()))
        return next((lead for lead in leads if lead[:3] == (head, relation, tail)), None)

    def whole_list(self, row: int, worker: LeadWorker) -> list[OpenLead] | None:
        """What `mellitus leads` lists, and then the other published leads. None until the worker has done its part."""
        if row not in self._lists:
            model, leads = self._graph.part(served_model), []
            for entity_id in model.ids_of(self._graph, row) if model else []:
                if not model or (table := worker.ready(model.folder, entity_id)) is None:
                    return None
                leads += self._open_and_folded(model, entity_id, table)
            leads += self.published(row)
            distinct: dict[tuple[str, frozenset[int]], OpenLead] = {}
            for lead in leads:
                distinct.setdefault((lead.relation, frozenset((lead.head, lead.tail))), lead)
            self._lists[row] = list(distinct.values())
        return self._lists[row]

    def _open_and_folded(self, model: ServedModel, entity_id: str, table: pd.DataFrame) -> list[OpenLead]:
        merged = self._graph.merged
        today = still_open(merged, follow(merged, model.members, table))
        table = table.loc[today.index].assign(head_row=today["head"], tail_row=today["tail"], novel=today["novel"])
        row_of = {one: row for end in ("head", "tail") for one, row in zip(table[end], today[end], strict=True)}
        table = folded(model.predictor.curated, entity_id, table, LEADS_OF_A_SECTION)
        similar = [[row_of[one] for one in ids] for ids in table["similar"]]
        return _open_leads(
            table.assign(
                head=table["head_row"], tail=table["tail_row"], similar=pd.Series(similar, table.index, object)
            )
        )


def _open_leads(table: pd.DataFrame) -> list[OpenLead]:
    return list(map(OpenLead, *(table[column].tolist() for column in OpenLead._fields)))
