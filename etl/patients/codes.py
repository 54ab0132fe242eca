"""Code systems, and one spelling for each code."""

import re
import unicodedata

SYSTEM_NAMES = {
    "ICD9CM": r"(?:icd0?)?9(?:cm)?|2168401113883(?:6103|62|642)",
    "ICD10CM": r"icd10cm|2168401113883690",
    "ICD10CN": r"icd10(?:cn|china|chinese|zh|.*[国医].*)|chineseicd10|(?:国家?临床?|医保|国标)版?.*",
    "ICD10": r"(?:icd)?10(?:who|gm|am|ca|de|nl)?|216840111388363|2161561001123311\d?",
    "SNOMED": r"sct|snomed(?:ct)?|2168401113883696",
    "LOINC": r"loinc(?:org)?|216840111388361",
    "RXNORM": r"rxnorm|rxcui|2168401113883688",
    "ATC": r"atc|2168401113883673",
    "NDC": r"ndc|2168401113883669",
}
SYSTEM_KINDS = (
    dict.fromkeys(SYSTEM_NAMES, "DIAGNOSED") | {"LOINC": "TESTED"} | dict.fromkeys(("RXNORM", "ATC", "NDC"), "TOOK")
)
ICD10 = r"[A-Z]\d[0-9A-Z]"
CHINESE_MARKS = r"x\d\d|[+*†]"
SHAPES = {
    "DIAGNOSED": {
        "ICD9CM": r"\d{1,3}\.\d\d?|V\d\d(?:\.?\d\d?)?|E[089]\d\d\.\d",
        "ICD10": rf"(?i)[A-Z]\d\d(?:\.[0-9A-Z]{{1,8}}|\d[0-9A-Z]{{0,3}})?[+*†]?(?:\s*{ICD10}(?:\.\w+)?\*?)?",
        "SNOMED": r"[1-9]\d{2,14}[01]0\d",
    },
    "TESTED": {"LOINC": r"\d{3,6}-\d"},
    "TOOK": {"ATC": r"[A-Z]\d\d[A-Z]{2}\d\d"},
}
NO_DISEASE = {"ICD9CM": ("E", "V"), "ICD10": ("V", "W", "X", "Y", "Z")}
BARE_ICD9 = r"\d{1,5}"
# pandas saves a column of numbers with gaps as decimals. With fewer digits, it may be an ICD-9 code.
CODE_AS_DECIMAL = r"^(\d{4,})\.0$"


def system_named(text: str) -> str:
    """The standard system that a name or a FHIR address stands for, or ""."""
    # An address may go on to an edition or a version.
    address = re.sub(r"(?<=/sct)/\d.*|(?<=icd-9-cm)/diagnosis|\|.*", "", text.casefold().rstrip("/"))
    last = address.rpartition("/")[2].removeprefix("urn:oid:").removeprefix("mimic-diagnosis-")
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", last))
    return next((system for system, names in SYSTEM_NAMES.items() if re.fullmatch(names, plain)), "")


def system_by_shape(kind: str, code: str) -> str:
    code = re.sub(CODE_AS_DECIMAL, r"\1", code)
    return next((system for system, shape in SHAPES[kind].items() if re.fullmatch(shape, code)), "")


def standard_code(system: str, code: str) -> tuple[str, str]:
    """ICD codes get back the dot and the leading zeros that exports and spreadsheets drop."""
    code = re.sub(r"\s", "", unicodedata.normalize("NFKC", code))
    if system == "ICD9CM":
        code = code.upper().replace(",", ".")
        width = 4 if code.startswith("E") else 3
        category, detail = code.split(".", 1) if "." in code else (code[:width], code[width:])
        return system, f"{category.zfill(3)}.{detail}".rstrip(".")
    if system.startswith("ICD10"):
        if system == "ICD10" and re.search(rf"\.\w\d\d(?:{CHINESE_MARKS})|\.x\d\d", code):
            system = "ICD10CN"
        halves = [half.upper().replace(".", "") for half in re.split(r"[+†]", code) if half]
        code = "+".join(f"{half[:3]}.{half[3:]}".rstrip(".").replace(".*", "*") for half in halves)
        return system, re.sub(r"(?<=[\d.])X", "x", code) if system == "ICD10CN" else code
    return system, code.removesuffix(".0")


def same_family(first: str, second: str) -> bool:
    """Plain ICD-10 fits each national edition, but the editions do not fit each other."""
    return first == second or ("ICD10" in (first, second) and first[:5] == second[:5])


def is_disease_code(curie: str) -> bool:
    """Whether it is an ICD code of a condition, and not of an external cause, a history or a contact with care."""
    system, _, code = curie.partition(":")
    return system.startswith("ICD") and not code.startswith(NO_DISEASE["ICD9CM" if system == "ICD9CM" else "ICD10"])


def broader_codes(curie: str) -> list[str]:
    """The ICD codes above one, nearest first. The editions of ICD-10 share their categories, but not all below."""
    system, _, code = curie.partition(":")
    found = []
    for half in code.replace("*", "").split("+"):
        category = half.partition(".")[0]
        prefixes = dict.fromkeys(half[:end].rstrip(".") for end in range(len(half), len(category) - 1, -1))
        # The Chinese edition only adds digits to the WHO's codes.
        systems = (system, "ICD10") if system == "ICD10CN" else (system,)
        found += [f"{one}:{prefix}" for prefix in prefixes for one in systems]
        if system != "ICD9CM":
            found += [f"{edition}:{category}" for edition in ("ICD10", "ICD10CM")]
    return [one for one in dict.fromkeys(found) if one != curie]
