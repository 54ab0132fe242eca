"""Whether a new model is clearly worse than the published one."""

import math
from typing import Any

import pandas as pd

from pipeline.derive.columns import TRIPLE
from pipeline.derive.merged import MergedGraph
from pipeline.derive.predictions import follow_run, one_way

STANDARD_ERRORS = 3
FEWEST_SHARED_FACTS = 30


def why_worse(graph: MergedGraph, live: dict[str, Any], new: dict[str, Any], max_drop: float) -> str | None:
    """`live` and `new` hold a run's `id` and `metrics`. A loss counts if it is both large and beyond chance."""
    return _knowledge_loss(graph, live, new, max_drop) or _risk_loss(live["metrics"], new["metrics"], max_drop)


def _knowledge_loss(graph: MergedGraph, live: dict[str, Any], new: dict[str, Any], max_drop: float) -> str | None:
    if "mrr" not in live["metrics"] or "mrr" not in new["metrics"]:
        return None
    # A new source changes how hard the held-out facts are, so the fair test is on those that both runs held out.
    shared = _held_out(graph, live["id"]).merge(_held_out(graph, new["id"]), on=TRIPLE, suffixes=("_live", "_new"))
    if len(shared) >= FEWEST_SHARED_FACTS:
        before, after = shared["reciprocal_rank_live"], shared["reciprocal_rank_new"]
        old, now, error = before.mean(), after.mean(), (before - after).std() / math.sqrt(len(shared))
        rival = f"run {live['id']} on the {len(shared):,} facts that both held out"
    else:
        old, now, error = new["metrics"]["frequency"]["mrr"], new["metrics"]["mrr"], new["metrics"]["mrr_error"]
        rival = "mere counting"
    if None in (old, now, error) or old - now <= max(max_drop * old, STANDARD_ERRORS * error):
        return None
    return f"Its MRR is {now:.3f}, against {old:.3f} for {rival}."


def _held_out(graph: MergedGraph, run_id: str) -> pd.DataFrame:
    return one_way(graph, follow_run(graph, run_id, "held_out")).drop_duplicates(TRIPLE)


def _risk_loss(live: dict[str, Any], new: dict[str, Any], max_drop: float) -> str | None:
    for source, found in new.get("complications", {}).items():
        earlier = live.get("complications", {}).get(source, {}).get("outcomes", {})
        pairs = [
            (earlier[name]["auroc"], outcome["auroc"], outcome["cases"])
            for name, outcome in found["outcomes"].items()
            if outcome["auroc"] is not None and outcome["cases"] and earlier.get(name, {}).get("published")
        ]
        if pairs:
            old, now = (sum(pair[side] for pair in pairs) / len(pairs) for side in (0, 1))
            error = math.sqrt(sum(2 * auroc * (1 - auroc) / cases for _, auroc, cases in pairs)) / len(pairs)
            if old - now > max(max_drop * old, STANDARD_ERRORS * error):
                return f"Its AUROC on {source} is {now:.3f}, against {old:.3f}."
    return None
