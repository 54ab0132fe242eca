"""Keeps names, addresses, phone and identity numbers out of what is stored."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import pandas as pd

from etl.emr.frames import map_distinct
from support.errors import InputError
from support.progress import log

# A column header, or the name of an observation, that asks who someone is.
PERSONAL = re.compile(
    r"\b(?:address|street|city|zip|zipcode|post(?:al)? ?code|latitude|longitude"
    r"|(?:tele|cell)?phone|tel|mobile|fax|e ?mail|contact|next of kin"
    r"|ssn|social security|passport|drivers?|licen[cs]e|mrn|identifier|(?:national|patient|member) id|id card"
    r"|(?:id|identity|record|account|policy|insurance|nhs|card) (?:number|no)"
    r"|dob|birth ?(?:date|place|day)|(?:date|place) of birth|surname|forename|name of"
    r"|(?:patient|pt|person|first|last|full|given|family|middle|maiden|your)(?: s)? ?name)\b|^name$"
    r"|姓名|名字|[住地]址|电话|手机|联系[人方]|身份证|证件|护照|邮[编箱政]|卡号|[社医]保号|出生[日地年]|籍贯|工作单位"
)
PERSONAL_LOINC = (
    "56799-0",
    "42077-8",
    "45392-8",
    "45394-4",
    "45396-9",
    "54125-0",
    "21112-8",
    "45401-7",
    "76458-9",
    "76435-7",
)
CONTACT = (
    r"[\w.+-]{1,64}@[\w-]+\.[\w.]+|\+\d[\d ()-]{8,}\d|(?<![\d.])(?:\(\d{2,4}\) ?|\d{3}[ .-])\d{2,4}[ .-]\d{4}(?!\d)"
    r"|(?<![\d.])0\d{2,3}-\d{7,8}|(?<![\d.,A-Z])\d{9,}[Xx]?"
)
ADDRESSED = (
    r"\b(?:Mrs?|Ms|Miss|Dr)\.? [A-Z][a-z][\w'-]*(?: [A-Z][a-z][\w'-]*)?|(?:姓名|联系人|[住地]址)\s*[:：]\s*[^\s,，;；]+"
    r"|\b\d+ (?:[A-Z][a-z]+ ){1,3}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Boulevard|Blvd)\b\.?"
    r"|[^\W\d]{2,12}[路街巷道]\d+号[\d栋幢号楼单元室-]*"
)
FREE_TEXT = re.compile(f"{CONTACT}|{ADDRESSED}")
NOT_A_RESULT = re.compile(
    rf"{CONTACT}|\d+[-/]\d+[-/]\d+|(?<!\d)\d{{3}}-\d{{4}}(?!\d)|(?:\d[ -]?){{10}}\d [^a-z]|^(?:\d+ ){{2,}}\d{{4}}"
)
SNOMED_ANSWER = re.compile(r".* \((?:finding|qualifier value|disorder)\)")
SNOMED_CODE = re.compile(r"(?i)(?:(?:snomed|sct|http://snomed)\D*)?[1-9]\d{2,14}[01]0\d")
# Graves' disease and white blood cells stay, whatever the patient is called.
CLINICAL_USE = r"(?!(?:'s?)?[ -](?:disease|syndrome|palsy|blood|cell|acting|density|back|term|foot|joint))"
NAME_AS_ID = (
    r"(?!(?i:patient|subject|case|person)|患者|病人|病例)(?:[A-Z][A-Za-z'.-]+(?:,? [A-Z][A-Za-z'.-]*)+|[一-鿿·]{2,4})"
)
SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏"
    "吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付方邹孟熊秦邱江尹薛段雷侯龙史陶黎贺顾毛郝龚邵万钱严"
)
PERSON = re.compile(rf"[A-Z][a-z'.-]+(?:,? [A-Z][A-Za-z'.-]*){{1,2}}|[{SURNAMES}]\w\w?")
NUMBER_AS_ID = r"\d{6}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d{3}-\d\d-\d{4}|\S+@\S+\.\w+"
LONGEST_NAME, LONGEST_VALUE, LONGEST_ID = 500, 80, 200


def is_personal(label: str) -> bool:
    return bool(PERSONAL.search(re.sub(r"[\W_]+", " ", label.casefold()).strip()))


def holds_people(names: pd.Series, patients: pd.Series, codes: pd.Series) -> bool:
    """Whether a column of names follows the patient rather than the event's code."""
    given = names != ""
    names, patients, codes = names[given], patients[given], codes[given]
    if names.empty:
        return False
    per_patient, per_code = (names.groupby(keys).nunique().mean() for keys in (patients, codes))
    if (codes != "").all():
        varied = codes.groupby(patients).nunique().mean()
        if per_patient < max(per_code, varied):
            return bool(per_patient < varied or per_patient < 1.1)
        return per_patient == 1 and all(PERSON.fullmatch(name) for name in names.unique())
    distinct = names.unique()
    return per_patient == 1 and len(distinct) == patients.nunique() > 2 and all(map(PERSON.fullmatch, distinct))


def check_ids(ids: pd.Series) -> None:
    shape = re.compile(f"{NAME_AS_ID}|{NUMBER_AS_ID}")
    if count := sum(len(text) > LONGEST_ID or bool(shape.fullmatch(text)) for text in ids.tolist()):
        raise InputError(
            f"{count:,} of the patient ids look like names, identity numbers or free text, which are never stored. "
            "Use a record or study number: --columns patient=HEADER chooses its column."
        )


def without_identities(events: pd.DataFrame, identities: pd.DataFrame) -> pd.DataFrame:
    """Drop observations of who someone is, strike identities out of names, and keep only values that are results."""
    named = map_distinct(events.name.where(events.name != "", events.code), is_personal, "bool")
    personal = (events.kind == "TESTED") & (named | events.code.isin(PERSONAL_LOINC))
    events = events[~personal]
    value = map_distinct(events.value, lambda text: text if _is_result(text) else "")
    value = value.mask(value.str.fullmatch(r"\d{8}") & (events.unit == ""), "")
    if withheld := int((value != events.value).sum() + personal.sum()):
        log.info("Left out %d values that were free text or could identify someone.", withheld)
    events = events.assign(value=value, unit=map_distinct(events.unit, _unit))
    name = _strike_known(events.patient, map_distinct(events.name, _strike), identities)
    code = map_distinct(events.code, lambda text: text if text.isdigit() else _strike(text))
    return events.assign(name=name, code=_strike_known(events.patient, code, identities))


def _is_result(text: str) -> bool:
    """No pattern finds every name in free text, so a value is kept only if each of its words is known."""
    if len(text) > LONGEST_VALUE or NOT_A_RESULT.search(text := unicodedata.normalize("NFKC", text).lower()):
        return False
    if SNOMED_ANSWER.fullmatch(text):
        return True
    return all(_result_words().fullmatch(word) for word in re.findall(r"[^\W\d_]+", text))


@cache
def _result_words() -> re.Pattern[str]:
    words = files("etl.emr").joinpath("result_words.txt").read_text("utf-8").partition("\n")[2].split()
    latin, chinese = ("|".join(word for word in words if (word >= "一") == han) for han in (False, True))
    return re.compile(f"(?:{chinese})*+(?:{latin})?(?:{chinese})*+")


def _unit(text: str) -> str:
    """单位 is both a unit and an employer."""
    personal = len(text) > LONGEST_VALUE or FREE_TEXT.search(text) or PERSON.fullmatch(text)
    return text if not personal and all(map(_is_result, re.findall("[一-鿿]+", text))) else ""


def _strike(text: str) -> str:
    return text if SNOMED_CODE.fullmatch(text) else FREE_TEXT.sub("", text[:LONGEST_NAME]).strip()


def _strike_known(patient: pd.Series, texts: pd.Series, identities: pd.DataFrame) -> pd.Series:
    """Remove a patient's own name, address and numbers, as the source gives them, from that patient's texts."""
    if identities.empty:
        return texts
    rows = pd.DataFrame({"patient": patient, "text": texts})
    pairs = rows.drop_duplicates()
    users = pairs.text.value_counts().to_dict()
    known: dict[str, list[str]] = {}
    for owner, text in zip(identities.patient.tolist(), identities.text.str.lower().tolist(), strict=True):
        words = [] if re.search(r"\d \w", text) else re.findall(r"[^\W\d_][\w'-]{2,}", text)
        known.setdefault(owner, []).extend(part for part in (text, *words) if len(part) >= (4 if part.isdigit() else 2))
    struck: dict[str, list[str]] = {}
    for owner, text in zip(pairs.patient.tolist(), pairs.text.tolist(), strict=True):
        lower = text.lower()
        if parts := [part for part in known.get(owner, ()) if part in lower]:
            found = "|".join(map(re.escape, sorted(parts, key=len, reverse=True)))
            clean = re.sub(rf"(?i)(?<![a-z\d])(?:{found})(?![a-z\d]){CLINICAL_USE}(?:'s)?", "", text)
            if clean != text:
                struck.setdefault(text, []).append(clean.strip(" ,:;-，：；"))
    # A text that is also in the record of someone with another name is not about a person.
    changes = {text: min(cleaned, key=len) for text, cleaned in struck.items() if len(cleaned) == users[text]}
    return map_distinct(texts, lambda text: changes.get(text, text))
