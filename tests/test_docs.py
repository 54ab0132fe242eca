import re
from pathlib import Path

from pipeline.cli import COMMANDS
from scripts.schema_page import page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_schema_page_follows_the_concept_layer():
    assert (ROOT / "docs" / "schema.md").read_text("utf-8") == page()


def test_every_command_is_listed():
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert [name for name in COMMANDS if f"`{name}`" not in text] == []


def test_links_lead_somewhere():
    links = [(path, link) for path in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8"))]
    assert links
    assert [(path.name, link) for path, link in links if not (path.parent / link).exists()] == []
