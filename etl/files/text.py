"""A file as text or JSON."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from etl.files.paths import File
from support.errors import InputError

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *JSON_LINES_SUFFIXES)
# One JSON value never holds this, since a comma would stand between.
SECOND_VALUE = re.compile(r"[\]}][ \t\r]*\n\s*[\[{]")
# GB 18030 holds all of GBK, and code page 950 all of Big5.
ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp950", "cp1252"]


def read_text(file: File) -> str:
    content = file.read()
    try:
        text = content.decode(file.encoding or "utf-8")
    except LookupError:
        raise InputError(f"--encoding {file.encoding} is unknown. Try utf-8, utf-16, gbk, big5 or cp1252.") from None
    except UnicodeError:
        from charset_normalizer import from_bytes

        match = None if file.encoding else from_bytes(content, cp_isolation=ENCODINGS).best()
        if match is None:
            raise InputError(f"{file.label} is not text in a known encoding. Name it with --encoding.") from None
        text = str(match)
    if "\0" in text:
        raise InputError(f"{file.label} is not text.")
    return text.removeprefix(codecs.BOM_UTF8.decode())


def read_json(file: File, numbers_as_text: bool = False) -> Any:
    return _parse(_decoder(numbers_as_text), read_text(file), file.label, first_line=1)


def read_json_lines(file: File, numbers_as_text: bool = False) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value."""
    return _parse_lines(_decoder(numbers_as_text), read_text(file), file.label)


def read_json_values(file: File) -> dict[int, Any]:
    """The lines of JSON Lines or the items of a JSON list, by number, whatever the suffix. Numbers stay text."""
    decoder, text = _decoder(numbers_as_text=True), read_text(file)
    if not text.strip() or SECOND_VALUE.search(text):
        return dict(_parse_lines(decoder, text, file.label))
    value = _parse(decoder, text, file.label, first_line=1)
    is_one_line = file.suffix in JSON_LINES_SUFFIXES and value and isinstance(value, list) and isinstance(value[0], str)
    return dict(enumerate(value if isinstance(value, list) and not is_one_line else [value], start=1))


def _parse_lines(decoder: json.JSONDecoder, text: str, label: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            yield number, _parse(decoder, line, label, number)


def _decoder(numbers_as_text: bool) -> json.JSONDecoder:
    return (
        json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str) if numbers_as_text else json.JSONDecoder()
    )


def _parse(decoder: json.JSONDecoder, text: str, label: str, first_line: int) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        place = f"{label} line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: the JSON is broken or cut off ({error.msg}). Export it again.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{label}: the JSON is nested too deeply or holds an endless number.") from None
