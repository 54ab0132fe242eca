from typing import Annotated

import typer

from pipeline.commands.alignment import Name
from pipeline.commands.options import workspace
from pipeline.output import JsonFlag, show


def predict(
    name: Name,
    relation: Annotated[str | None, typer.Option(help="Only this relation, by its type or any word for it.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many, best first.")] = 20,
    as_json: JsonFlag = False,
) -> None:
    """Ask the model for an entity's likely missing facts, in both directions."""
    from pipeline.steps.ask import Oracle

    here = workspace()
    with here.reading() as database:
        show(Oracle(here, database).predict(name, relation, top), as_json)


def explain(head: Name, relation: str, tail: Name, as_json: JsonFlag = False) -> None:
    """Score any triple, and show its evidence."""
    from pipeline.steps.ask import Oracle

    here = workspace()
    with here.reading() as database:
        show(Oracle(here, database).explain(head, relation, tail), as_json)
