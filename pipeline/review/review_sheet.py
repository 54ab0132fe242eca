"""The workbook that a clinician fills in, and reading it back."""

import tomllib
from collections.abc import Iterable
from functools import cache
from itertools import product
from pathlib import Path
from typing import get_args

import pandas as pd
import xlsxwriter
from pydantic import TypeAdapter

from cypher.lookup import find_relation
from domain.concepts import word_key
from domain.errors import InputError
from domain.reason_wording import Language
from domain.statements import IS_A
from domain.storage_files import replacing
from domain.text import has_chinese
from etl.files.grids import read_grids
from etl.files.paths import find_file
from pipeline.review.answers import Answer
from pipeline.review.item_wording import ItemWording
from pipeline.review.item_words import item_sentence, item_words
from pipeline.review.review_items import ReviewItem, ReviewItems
from pipeline.review.source_sentences import SourceSentences
from pipeline.review.subjects import SAME_AS, SubjectAddress, Subjects, describe
from pipeline.truth.verdicts import Decision, Side, Subject, reviewer_key

WIDTHS = {"id": 15, "head": 28, "relation": 20, "tail": 28, "score": 8, "verdict": 14, "reviewer": 12, "note": 24}
WIDTHS |= {"right_relation": 20, "evidence": 70, "sentences": 70, "status": 14, "head_id": 24, "tail_id": 24}
WIDTHS |= {"head_terms": 24, "tail_terms": 24}
TERM_SEPARATOR = " ‖ "
PROBLEMS_SHOWN = 8
# A verdict stays in the log for good. A note may fill a cell of Excel.
MOST_CHARACTERS = {"verdict": 200, "reviewer": 200, "right_relation": 200, "note": 32_767}


def write_sheet(path: Path, items: Iterable[ReviewItem], wording: ItemWording, sentences: SourceSentences) -> int:
    if path.suffix.lower() != ".xlsx" or not path.parent.is_dir():
        raise InputError(f"Give a file name that ends in .xlsx, in a folder that exists, not {path}.")
    if path.exists():
        raise InputError(f"{path} exists, and may hold somebody's verdicts. Give a new name.")
    count, columns, language = 0, list(WIDTHS), wording.language
    with replacing(path) as draft, xlsxwriter.Workbook(str(draft)) as workbook:
        sheet = workbook.add_worksheet(item_sentence(language, "sheet"))
        wrapped = workbook.add_format({"text_wrap": True, "valign": "top"})
        sheet.write_row(
            0, 0, [item_words("columns", language)[name] for name in columns], workbook.add_format({"bold": True})
        )
        for count, item in enumerate(items, start=1):
            for name, text in _texts(item, wording, sentences).items():
                sheet.write_string(count, columns.index(name), text)  # Never as a formula or a link.
            if item.grounds.score is not None:
                sheet.write_number(count, columns.index("score"), round(item.grounds.score, 3))
        for column, width in enumerate(WIDTHS.values()):
            sheet.set_column(column, column, width, wrapped)
        # The menu is an offer: the other words for a verdict may be typed.
        offered = [_first_word(words, language) for words in _verdict_words().values()]
        menu = {"validate": "list", "source": offered, "show_error": False}
        sheet.data_validation(1, columns.index("verdict"), max(count, 1), columns.index("verdict"), menu)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, count, len(columns) - 1)
    return count


def read_sheet(path: Path, items: ReviewItems, who: str | None, settles: bool = False) -> list[Answer]:
    """The answers of the rows that have one. The ids of a row's two ends find it again after later runs and merges."""
    table = _read_rows(path)
    table = table[(table["verdict"] != "") | (table["right_relation"] != "")]
    listed = items.by_ids(table["id"].tolist())
    chinese = ItemWording(items.subjects, "zh")
    relation_of_word = {chinese.relation_word(name): name for name in items.graph.layer.relations}
    relation_of_word[item_sentence("zh", "SAME_AS")] = SAME_AS
    answers: dict[tuple[str, str], Answer] = {}
    problems = []
    for (label, number), (_, row) in zip(table.index, table.iterrows(), strict=True):
        try:
            if any(len(row[name]) > most for name, most in MOST_CHARACTERS.items()):
                raise InputError("Its verdict, reviewer, right_relation or note is too long.")
            subject = listed.get(row["id"])
            is_as_written = subject and row["relation"] == chinese.relation_of(subject)
            row["relation"] = "" if is_as_written else relation_of_word.get(row["relation"], row["relation"])
            subject, decision = _subject(row, subject, items.subjects), _decision(row, items.subjects)
            given = row["reviewer"] or who, row["note"], row["right_relation"]
            answer = Answer(subject, decision, *given, settles=settles, note_is_shared=True)
            if answers.setdefault((subject.id, reviewer_key(answer.name)), answer).decision != decision:
                raise InputError("An earlier row gives it another verdict by the same reviewer.")
        except InputError as error:
            problems.append(f"\n  {label} row {number}: {error}")
    if problems:
        more = f"\n  and {len(problems) - PROBLEMS_SHOWN:,} more" if len(problems) > PROBLEMS_SHOWN else ""
        raise InputError(f"Nothing was recorded. Correct these rows:{''.join(problems[:PROBLEMS_SHOWN])}{more}")
    return list(answers.values())


def decision_named(word: str) -> Decision:
    for decision, words in _verdict_words().items():
        if word_key(word).rstrip(".。!\ufe0f") in map(word_key, words):
            return decision
    choices = ", ".join(words[0] for words in _verdict_words().values())
    raise InputError(f"'{word}' is not a verdict. Write one of: {choices}.")


@cache
def _verdict_words() -> dict[Decision, list[str]]:
    words = tomllib.loads(Path(__file__).with_name("verdict_words.toml").read_text("utf-8"))
    return TypeAdapter(dict[Decision, list[str]]).validate_python(words)


def _first_word(words: list[str], language: Language) -> str:
    return next(word for word in words if has_chinese(word) == (language == "zh"))


def _read_rows(path: Path) -> pd.DataFrame:
    """Of every sheet whose header is in either language, under the English names of the columns."""
    grids, tables = read_grids(file := find_file(path)), {}
    for grid, language in product(grids, get_args(Language)):
        names = item_words("columns", language)
        if grid.row_with(required := (names["id"], names["verdict"])) is not None:
            table = grid.table(required).rename(columns={word: name for name, word in names.items()})
            tables[grid.label] = table.loc[:, ~table.columns.duplicated()].reindex(columns=list(WIDTHS), fill_value="")
    if not tables:
        cause = "needs a header with the columns id, verdict, or 编号, 结论" if grids else "is empty"
        raise InputError(f"{file.label} {cause}.")
    sheet: pd.DataFrame = pd.concat(tables)
    return sheet


def _texts(item: ReviewItem, wording: ItemWording, sentences: SourceSentences) -> dict[str, str]:
    subject = item.subject
    return {
        "id": subject.id,
        "head": wording.side_name(subject, subject.a),
        "relation": wording.relation_of(subject),
        "tail": wording.side_name(subject, subject.b),
        "evidence": "\n".join(wording.evidence(item)),
        "sentences": "\n".join(wording.sentences(subject, sentences)),
        "status": item_words("statuses", wording.language)[item.status],
        "head_id": item.subject.a.term,
        "tail_id": item.subject.b.term,
        "head_terms": TERM_SEPARATOR.join(item.subject.a.terms),
        "tail_terms": TERM_SEPARATOR.join(item.subject.b.terms),
    }


def _decision(row: "pd.Series[str]", subjects: Subjects) -> Decision:
    """Naming the right relation is a verdict by itself."""
    decision = decision_named(row["verdict"]) if row["verdict"] else "wrong_relation"
    if not row["right_relation"]:
        if decision == "wrong_relation":
            raise InputError("Write the right relation in the column right_relation.")
        return decision
    if decision not in ("rejected", "wrong_relation"):
        raise InputError("It has a right_relation, so its verdict should be 'wrong relation'.")
    find_relation(subjects.graph.layer, row["right_relation"])
    return "wrong_relation"


def _subject(row: "pd.Series[str]", listed: Subject | None, subjects: Subjects) -> Subject:
    relation, ends = row["relation"], (row["head_id"], row["tail_id"])
    if listed:
        subject = listed
    elif relation in (SAME_AS, IS_A) and all(map(subjects.is_loaded, ends)):
        subject = subjects.at(SubjectAddress(ends[0], relation, ends[1]))
    elif min(map(subjects.entity_of, ends)) < 0:
        raise InputError("Its id is unknown, and its two ends are not both in the graph.")
    else:
        subject = subjects.fact(subjects.entity_of(ends[0]), relation, subjects.entity_of(ends[1]))
    names = [name for name in (row["head"], row["tail"]) if name]
    names_fit = all(subjects.has_name(subject.a, name) or subjects.has_name(subject.b, name) for name in names)
    is_turned = subject.kind == "fact" and row["head"] and not subjects.has_name(subject.a, row["head"])
    if is_turned or not names_fit or relation not in ("", describe(subject)["relation"]):
        raise InputError(
            "Its head, relation or tail was edited. Put it back; a better relation goes in the column right_relation. "
            "If the spreadsheet turned a name into a date or a number, keep the file as xlsx or clear that cell."
        )
    a, b = _as_exported(subject.a, row["head_terms"], subjects), _as_exported(subject.b, row["tail_terms"], subjects)
    return subject if (a, b) == (subject.a, subject.b) else Subject(kind="fact", a=a, relation=subject.relation, b=b)


def _as_exported(side: Side, cell: str, subjects: Subjects) -> Side:
    """If the entity has been split since the export, the verdict is on all of it, and so goes back for review."""
    parted = {term for term in cell.split(TERM_SEPARATOR) if term and subjects.entity_of(term) >= 0} - set(side.terms)
    if not parted or not side.terms:
        return side
    return side.model_copy(update={"terms": tuple(sorted({*side.terms, *parted})), "named": ()})
