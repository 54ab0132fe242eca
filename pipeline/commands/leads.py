"""`leads` and `score`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline import steps
from pipeline.commands.options import EntityName, workspace
from pipeline.output import JsonFlag, as_text, show


def leads(
    name: EntityName,
    top: Annotated[
        int, typer.Option(min=1, max=200, help="How many in each section, besides a few herbs and formulas.")
    ] = 20,
    language: Annotated[
        Literal["en", "zh"] | None, typer.Option(help="Of the evidence, and of the names that exist in it.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the treatments, targets and cautions that may hold for a disease, drug or herb."""
    found = steps.leads.leads(workspace(), name, top, language)
    if as_json:
        show(found, as_json)
        return
    print(
        f"Leads for {as_text(found['entity'])}, from run {found['run']}. Hypotheses for research; not medical advice."
    )
    for title, section in (
        ("Treatments", found["treatments"]),
        ("Targets", found["targets"]),
        ("Cautions", found["cautions"]),
    ):
        print(f"\n{title}" if section else f"\n{title}: none that the graph supports")
        for place, lead in enumerate(section, 1):
            triple = as_text(f"{lead['head']} {lead['relation']} {lead['tail']}")
            print(f"{place:3}. {triple} (score {lead['score']:.2g}, learned from {lead['basis']} facts)")
            lines = [f"Also: {as_text(lead['similar'])}"] if lead["similar"] else []
            for line in (*lines, *lead["evidence"], *(f"Caution: {caution}" for caution in lead["cautions"])):
                print(f"     {as_text(line)}")
    if found["stated"]:
        print("\nAlready stated")
    for facts in found["stated"]:
        print(f"  {facts['relation']} ({'curated' if facts['curated'] else 'mined'}): {as_text(facts['names'])}")


def score(
    file: Annotated[Path, typer.Argument(help="A table with the columns head, relation and tail.")],
    as_json: JsonFlag = False,
) -> None:
    """Score each row of a table of triples."""
    show(steps.score.score(workspace(), file), as_json)
