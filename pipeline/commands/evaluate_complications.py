"""`mellitus evaluate complications`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.output import JsonFlag, show
from support.errors import InputError

DEFAULT_MODULO = 5
SHOWN = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "ece": "calibration error",
}


def complications(
    path: Annotated[Path, typer.Argument(help="Patient records, in any format that `load emr` reads.")],
    options: dict[str, Any],
    outcomes: Annotated[Path | None, typer.Option(metavar="FILE", help="Replaces the default outcomes.")] = None,
    test_modulo: Annotated[
        int | None, typer.Option(min=2, help="Test on the patients whose id divides by this.", show_default="5")
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, max=100, help="Cross-validate by patient instead.")] = None,
    model: Annotated[str, typer.Option(help="blend, lstm, a rival such as trees or transr, or all.")] = "blend",
    units: Annotated[int, typer.Option(min=1, max=1024, help="Units in each relation's LSTM.")] = 128,
    horizon_days: Annotated[
        int | None, typer.Option(min=1, max=36_500, help="Look this far ahead, not to the next visit.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seeds the training and the folds.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Predict the complications of patients left out of training, and measure how well. Needs no database."""
    from etl.emr.options import EmrOptions
    from etl.emr.outcomes import label, read_outcomes
    from etl.emr.read import read_emr
    from models.temporal.settings import MODELS, RiskSettings

    model = model.lower()
    if model not in (*MODELS, "all"):
        raise InputError(f"There is no model called {model!r}. Choose one of: {', '.join(MODELS)}, all.")
    if folds and test_modulo:
        raise InputError("--folds and --test-modulo are two ways to choose the test patients. Give one.")
    rules = read_outcomes(outcomes)
    _, records = read_emr(path, EmrOptions(**options))

    from models.temporal.evaluation import evaluate

    names, models = list(rules["outcome"].unique()), list(MODELS) if model == "all" else [model]
    settings = RiskSettings(units=units, horizon_days=horizon_days, seed=seed)
    results = evaluate(
        records, label(records.events, rules), names, settings, models, test_modulo or DEFAULT_MODULO, folds
    )
    first = results[models[0]]
    if as_json:
        show(first | ({"models": results} if model == "all" else {}), as_json)
        return
    by_outcome = [
        {"outcome": name, "cases": figures["cases"], **_cells(figures)} for name, figures in first["outcomes"].items()
    ]
    by_model = [{"model": name, **_cells(figures, "macro_")} for name, figures in results.items()]
    heading = {key: first[key] for key in ("horizon", "test_patients", "test_points")}
    show(heading | {f"{models[0]}, with 95% intervals": by_outcome, "mean of the outcomes": by_model}, as_json)


def _cells(figures: dict[str, Any], prefix: str = "") -> dict[str, str]:
    return {
        title: "{:.3f} ({:.3f}-{:.3f})".format(figures[prefix + measure], *figures[f"{prefix}{measure}_interval"])
        for measure, title in SHOWN.items()
        if figures[prefix + measure] is not None
    }
