"""Named queries, and the values of their parameters.

A query's first line says what it answers, and each `// $name (kind = default) Help` line declares a parameter.
A `// If empty: ...` line says why there may be no rows.
"""

import difflib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cypher.database import Database
from cypher.lookup import EntityFinder, find_entity
from cypher.type_lists import with_type_lists
from domain.errors import InputError
from domain.progress import log

FOLDER = Path(__file__).with_name("queries")

DECLARATION = re.compile(
    r"^// \$(?P<name>\w+) \((?P<kind>text|integer|number|boolean|entity|entities|patient)"
    r"(?:: (?P<types>[\w ]+?))?(?: = (?P<default>[^)]*))?\) *(?P<help>.*)$",
    re.MULTILINE,
)
LIST_SEPARATORS = re.compile("[,，、;；]")
BOOLEANS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
LARGEST_INTEGER = 2**63 - 1
PATIENTS = """MATCH (p:Patient) WHERE (p.id = $id OR p.mellitus_key = $id) AND p.mellitus_key IS NOT NULL
RETURN p.mellitus_key AS key, p.source AS source ORDER BY source"""


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    types: str | None  # those preferred where an entity's name has several meanings
    default: str | None
    help: str

    @property
    def usage(self) -> str:
        return f"{self.name}={self.kind.upper()}" if self.default is None else f"[{self.name}={self.default}]"

    def value(self, database: Database, typed: str, find: EntityFinder) -> str | float | list[str]:
        if not typed.strip():
            raise InputError(f"The parameter {self.name} is empty. {self.help}")
        if self.kind == "text":
            return typed
        if self.kind == "boolean":
            return self._boolean(typed)
        if self.kind == "patient":
            return _find_patient(database, typed.strip())
        if self.kind in ("integer", "number"):
            return self._number(typed)
        types = (self.types or "").split()
        if self.kind == "entity":
            return find(database, typed, types).id
        listed = json_or_text(typed)
        names = map(str, listed) if isinstance(listed, list) else LIST_SEPARATORS.split(typed)
        return _find_entities(database, [name.strip() for name in names if name.strip()], types, find)

    def _boolean(self, typed: str) -> bool:
        if (answer := BOOLEANS.get(typed.strip().lower())) is None:
            raise InputError(f"The parameter {self.name} must be true or false, and '{typed}' is not.")
        return answer

    def _number(self, typed: str) -> float:
        try:
            number = int(typed) if self.kind == "integer" else float(typed)
        except ValueError:
            number = math.nan
        if not 0 <= number <= LARGEST_INTEGER:
            wanted = "a whole number" if self.kind == "integer" else "a number"
            raise InputError(f"The parameter {self.name} must be {wanted}, 0 or more, and '{typed}' is not.")
        return number


@dataclass(frozen=True)
class Query:
    text: str
    name: str | None = None  # in the cookbook

    @property
    def summary(self) -> str:
        return self.text.partition("\n")[0].removeprefix("// ")

    @property
    def if_empty(self) -> list[str]:
        return re.findall(r"^// If empty: (.*)$", self.text, re.MULTILINE)

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter(**line.groupdict()) for line in DECLARATION.finditer(self.text)]

    @property
    def usage(self) -> str:
        return " ".join(parameter.usage for parameter in self.parameters)

    def values(
        self, database: Database, typed: Mapping[str, str], find: EntityFinder = find_entity
    ) -> dict[str, object]:
        """A declared parameter is read as its kind, and any other as JSON or else as text."""
        declared = {parameter.name: parameter for parameter in self.parameters}
        undeclared = {name: json_or_text(text) for name, text in typed.items() if name not in declared}
        if self.name and undeclared:
            raise InputError(f"{self.name} has no parameter {', '.join(undeclared)}. It takes: {self.usage}")
        texts = {name: one.default for name, one in declared.items() if one.default is not None} | dict(typed)
        if missing := [one for name, one in declared.items() if name not in texts]:
            raise InputError(" ".join(f"Add --param {one.usage}. {one.help}" for one in missing))
        return undeclared | {name: one.value(database, texts[name], find) for name, one in declared.items()}

    def cypher(self, database: Database) -> str:
        """What is run. A user's own text is never rewritten."""
        return with_type_lists(database, self.text) if self.name else self.text

    def read_as_integers(self, typed: Mapping[str, str]) -> list[str]:
        """The undeclared parameters that became whole numbers, though they may have been meant as ids."""
        declared = {parameter.name for parameter in self.parameters}
        return [name for name, text in typed.items() if name not in declared and type(json_or_text(text)) is int]


def cookbook() -> dict[str, Query]:
    return {path.stem: Query(path.read_text("utf-8"), path.stem) for path in sorted(FOLDER.glob("*.cypher"))}


def find_query(typed: str) -> Query:
    """One word is a name in the cookbook, a path to a .cypher file is that file, and anything else is Cypher."""
    if re.fullmatch(r"[\w-]*", typed):
        queries, name = cookbook(), typed.lower().replace("_", "-")
        if name in queries:
            return queries[name]
        close = difflib.get_close_matches(name, queries)
        hint = f"Did you mean: {', '.join(close)}?" if close else f"There are: {', '.join(queries)}."
        raise InputError(f"No query is named '{typed}'. {hint}")
    if not re.fullmatch(r"[^\n(){}]+\.(cypher|cql|cyp)", typed):
        return Query(typed)
    try:
        return Query(Path(typed).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {typed}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{typed} is not UTF-8. Save it in that encoding.") from None


def json_or_text(typed: str) -> Any:
    """`5`, `true` and `["a"]` are JSON. `007`, `NaN` and an integer too large for Neo4j stay text."""

    def integer(digits: str) -> int | str:
        return int(digits) if abs(int(digits)) <= LARGEST_INTEGER else digits

    try:
        return json.loads(typed, parse_int=integer, parse_constant=str)
    except (ValueError, RecursionError):
        return typed


def _find_entities(database: Database, names: list[str], types: list[str], find: EntityFinder) -> list[str]:
    """One symptom that no source has should not spoil a list."""
    ids, faults = [], []
    for name in names:
        try:
            ids.append(find(database, name, types).id)
        except InputError as fault:
            faults.append(fault)
    if faults and not ids:
        raise faults[0]
    for skipped in faults:
        log.warning("Left out: %s", skipped)
    return ids


def _find_patient(database: Database, typed: str) -> str:
    """The messages leave out the id, which is patient data."""
    found = database.read(PATIENTS, id=typed)
    if not found:
        raise InputError("No patient has that id. Give it exactly as the records do, with any leading zeros.")
    if len(found) > 1:
        choices = " or ".join(f"{row['source']}/ID" for row in found)
        raise InputError(f"Several sources have a patient with that id. Give it as {choices}.")
    return str(found[0]["key"])
