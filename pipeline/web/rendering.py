"""Templates, and what they may use with no request: `t`, `language`, `url` and `offline`."""

import hashlib
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from domain.reason_wording import Language
from pipeline.web.excerpts import marked
from pipeline.web.translations import LANGUAGES, known_word, translate

TEMPLATES = Path(__file__).with_name("templates")
STATIC = Path(__file__).with_name("static")


@cache
def template_environment(language: Language, offline: bool = False, more_templates: Path | None = None) -> Environment:
    """An `offline` page is a file, so the shared macros make no links to the server."""
    environment = Environment(
        loader=FileSystemLoader([more_templates, TEMPLATES] if more_templates else TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        t=partial(translate, language), language=language, offline=offline, url=url, static_url=static_url
    )
    environment.filters.update(score=format_score, number="{:,}".format, marked=marked)
    environment.filters.update(source=partial(known_word, language, "source"))
    return environment


def compile_templates() -> None:
    """Or else the first reader of each page would wait for it."""
    for environment in map(template_environment, LANGUAGES):
        for name in environment.list_templates():
            environment.get_template(name)


def url(path: str, /, **query: object) -> str:
    """An address in the workbench. Empty values are left out."""
    given = {name: value for name, value in query.items() if value is not None and value != ""}
    return f"{path}?{urlencode(given, doseq=True, safe=':', quote_via=quote)}" if given else path


@cache
def static_url(name: str) -> str:
    """It changes with the file, so that browsers may keep the file."""
    return url(f"/static/{name}", v=hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10])


def format_score(score: float) -> str:
    """Never 0 or 1, which would read as a certainty."""
    if score < 0.001:
        return "<0.001"
    return f"{min(score, 0.99):.2f}" if score >= 0.095 else f"{score:.3f}"
