"""Works out an entity's leads in a process of its own. That takes a second or more, and would stall other requests."""

import os
import signal
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache, partial
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Lock, Thread
from typing import TypeVar

import pandas as pd

from models.completion.combined_predictor import CombinedPredictor
from models.completion.lead_lists import all_leads
from pipeline.snapshot import Snapshot
from pipeline.web.page_error import PageError

LEADS_OF_A_SECTION = 20
LISTS_KEPT, MOST_WAITING = 1000, 40

Result = TypeVar("Result")


class LeadWorker:
    """The process starts with the first run that is served. A list is worked out once for each run."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._lists: OrderedDict[tuple[Path, str], Future[pd.DataFrame]] = OrderedDict()
        self._lock = Lock()
        self._prepared: Path | None = None
        # The process ends when this end is closed, as it also is if the server is killed.
        self._workers_end, self._own_end = Pipe(duplex=False)

    def prepare(self, snapshot: Path) -> None:
        """Have the model loaded in the background, or else the first reader after each run would wait for that."""
        with self._lock:
            if snapshot != self._prepared:
                self._prepared = snapshot
                self._submit(partial(_load_every_part, snapshot))

    def ask(self, snapshot: Path, entity_id: str) -> Future[pd.DataFrame]:
        with self._lock:
            known = self._lists.pop((snapshot, entity_id), None)
            if known is None or _has_failed(known):
                if sum(not one.done() for one in self._lists.values()) >= MOST_WAITING:
                    raise PageError(429, "leads.busy")
                known = self._submit(partial(_work_out, snapshot, entity_id))
            self._lists[snapshot, entity_id] = known
            if len(self._lists) > LISTS_KEPT:
                self._lists.popitem(last=False)
            return known

    def ready(self, snapshot: Path, entity_id: str) -> pd.DataFrame | None:
        known = self._lists.get((snapshot, entity_id))
        return known.result() if known and known.done() and not _has_failed(known) else None

    def close(self) -> None:
        self._own_end.close()
        if self._pool:
            self._pool.shutdown()

    def _submit(self, work: Callable[[], Result]) -> Future[Result]:
        self._pool = self._pool or ProcessPoolExecutor(1, get_context("spawn"), _start_worker, (self._workers_end,))
        try:
            return self._pool.submit(work)
        except BrokenProcessPool:  # It was killed, as for want of memory.
            self._pool = None
            return self._submit(work)


def _has_failed(work: Future[pd.DataFrame]) -> bool:
    return work.done() and (work.cancelled() or work.exception() is not None)


def _start_worker(server: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too, which ends this.
    Thread(target=_end_with, args=(server,), daemon=True).start()


def _end_with(server: Connection) -> None:
    wait([server])
    os._exit(0)


def _load_every_part(snapshot: Path) -> None:
    """The curated models and the ranker are each loaded by their first question."""
    predictor = _predictor(snapshot)
    for entity_id in Snapshot.open(snapshot).predictions().drop_duplicates("basis")["tail"]:
        _work_out(snapshot, entity_id)
        if predictor.ranker.knows(entity_id):
            predictor.ranked(entity_id, None, 1, "en")


def _work_out(snapshot: Path, entity_id: str) -> pd.DataFrame:
    return all_leads(_predictor(snapshot), entity_id, LEADS_OF_A_SECTION, "en")


@lru_cache(maxsize=1)
def _predictor(folder: Path) -> CombinedPredictor:
    snapshot = Snapshot.open(folder)
    return CombinedPredictor(snapshot.link_model, snapshot.knowledge())
