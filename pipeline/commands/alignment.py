from typing import Annotated

import typer

from pipeline.commands.options import workspace
from pipeline.commands.review import Note, Who
from pipeline.output import JsonFlag, show

Name = Annotated[str, typer.Argument(help="Any name of an entity, or an id.")]


def align(as_json: JsonFlag = False) -> None:
    """Merge the names that are safe to merge, and queue the rest for review."""
    from pipeline.steps import align

    with workspace().writing() as truth:
        show(align.align(truth), as_json)


def merge(first: Name, second: Name, who: Who = None, note: Note = "", as_json: JsonFlag = False) -> None:
    """Merge any two entities."""
    from pipeline.review.decide import decide, merge_subject

    show(
        decide(workspace(), lambda items: [merge_subject(items, first, second).decided("accepted", who, note)]), as_json
    )


def unmerge(
    name: Name,
    other: Annotated[str | None, typer.Argument(help="The name to part it from. Unset: all the others.")] = None,
    source: Annotated[str | None, typer.Option(help="This source means something else by the very same name.")] = None,
    who: Who = None,
    note: Note = "",
    as_json: JsonFlag = False,
) -> None:
    """Undo a merge, and keep it from coming back."""
    from pipeline.review.decide import decide, split_subject, unmerge_subjects
    from pipeline.review.items import Items
    from pipeline.review.verdicts import Verdict

    def choose(items: Items) -> list[Verdict]:
        if source:
            return [split_subject(items, name, source).decided("accepted", who, note)]
        return [pair.decided("rejected", who, note) for pair in unmerge_subjects(items, name, other)]

    show(decide(workspace(), choose), as_json)


def why(name: Name, as_json: JsonFlag = False) -> None:
    """Show an entity's names, who gave each, and why they were merged."""
    from cypher.lookup import find_entity
    from pipeline.derive.merged import MergedGraph
    from pipeline.truth import Truth

    with workspace().reading() as database:
        entity, graph = find_entity(database, name), MergedGraph(Truth(database))
        terms = graph.terms[graph.terms["term"].isin(entity["terms"])][["name", "type", "source", "term"]]
        links = graph.links[graph.links["a"].isin(entity["terms"])][["a", "b", "reason"]]
    tables = {"names": terms.to_dict("records"), "merges": links.to_dict("records")}
    show({"id": entity["id"], "name": entity["name"], **tables}, as_json)
