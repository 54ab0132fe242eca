"""What each column of a plain table holds, going by its English or Chinese header."""

import re
import unicodedata

from support.errors import InputError

# Each role's headers, best first, without spaces or punctuation.
HEADERS = {
    "patient": "(?:patient|pat|pt|subject|person|study|member)(?:id|no|nbr|num|number|code|key)|pid mrn|medicalrecord(?:no|number) "
    "(?:患者|病人|受试者|研究)(?:id|编号|编码|号|标识|主索引) 病[案历例]号|档案号 patient|subject|person|患者|病人 住院号|门诊号|就诊卡号 id|编号",
    "time": "(?:event|visit|encounter|service|record|recorded|chart|observation)?(?:date|datetime|timestamp)(?:time)?"
    "|(?:事件|就诊|记录|发生|随访)?日期(?:时间)? (?:event|visit|chart)?time|when|(?:事件|就诊|记录|发生|随访)?时间 "
    "(?:test|lab|result|collection|diagnosis|prescription|order|start|discharge)(?:date|time)|dateof(?:visit|service|event)"
    "|(?:检验|检查|检测|化验|采样|报告|诊断|确诊|用药|开药|处方|开始|医嘱|出院)(?:日期|时间) admissiondate|入院(?:日期|时间)",
    "clock": "time|timeofday|时间",
    "visit": "(?:visit|encounter)(?:order|no|num|number|seq|sequence|index)?|就诊(?:次序|顺序|序号|次数?)|访视(?:序?号|次数)?|随访次数|住院次数 "
    "order|seq|sequence|顺序|次序 (?:visit|encounter)id",
    "kind": "(?:event|record)?kind|(?:event|record)type|relation|(?:事件|记录)(?:类型|类别|种类) type|category|domain|类型|类别|种类|分类|项目类[型别]",
    "system": "(?:code|coding)?system|codetype|vocabulary|icdversion|编码(?:系统|体系|类型|标准)",
    "code": "(?:event|item|concept)?code|(?:项目|事件)?(?:编码|代码)",
    "name": "(?:event|item|concept)(?:name)?|codeorname|codename|(?:项目|事件)(?:名称?)?|名称|(?:编码|代码)或?名称 description|display|label|term|描述|内容 name",
    "value": "(?:result|test|lab)?value|(?:test|lab)?result|(?:检验|检查|检测|化验)?结果值?|数?值|取值|测量值",
    "unit": "(?:result|value)?units?|uom|(?:结果)?单位",
    "dose": "dose|dosage|剂量|用量|单次剂量",
    "dose_unit": "dos(?:e|age)units?|剂量单位",
    "status": "(?:verification|result|order|event|record)?status|(?:医嘱|记录|结果|诊断)?状态",
    "test": "(?:test|lab|labtest)(?:name|item)?|analyte|(?:检验|检查|检测|化验)(?:项目(?:名称)?|名称)|指标(?:名称)?",
    "test_code": "(?:test|lab)code|loinc(?:code)?|(?:检验|检查)(?:项目)?(?:编码|代码)",
    "drug": "(?:drug|medication|medicine)(?:name)?|药[品物](?:名称?|通用名)?|用药",
    "drug_code": "(?:drug|medication)code|(?:rxnorm|rxcui|atc|ndc)(?:code)?|药[品物](?:编码|代码)",
    "diagnosis": "(?:diagnosis|condition|disease|dx)(?:name)?|(?:主要|出院|临床)?诊断(?:名称)?|疾病(?:名称)?",
    "diagnosis_code": r"(?:diagnosis|diag|condition|dx)code|(?:icd\d*(?:cm)?|snomed(?:ct)?)(?:code|编码)?|(?:诊断|疾病)(?:编码|代码)",
    "sex": "(?:patient)?(?:sex|gender)|(?:患者)?性别",
    "birth": "birthyear|yearofbirth|yob|出生年份? birth(?:date|day)|dateofbirth|dob|born|出生(?:日期|年月日?)|生日",
    "age": "age(?:band|group|range)?|年龄[段组]?",
}


def find_roles(headers: list[str], chosen: dict[str, str]) -> dict[str, int]:
    """The position of each role's column. `chosen` holds the user's own headers by role."""
    exact = [header.casefold() for header in headers]
    roles = {role: exact.index(header) for role, header in chosen.items() if header in exact}
    plain = [plain_header(header) for header in headers]
    for role, choices in HEADERS.items():
        fitting = (
            position
            for choice in choices.split()
            for position, header in enumerate(plain)
            if position not in roles.values() and re.fullmatch(choice, header)
        )
        if role not in roles and (position := next(fitting, None)) is not None:
            roles[role] = position
    return roles


def plain_header(header: str) -> str:
    """Without a note in brackets, as in "Date (dd/mm/yyyy)"."""
    return re.sub(r"\(.*\)|[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


def chosen_headers(columns: list[str]) -> dict[str, str]:
    pairs = [column.partition("=") for column in columns]
    if any(role.strip() not in HEADERS or not header.strip() for role, _, header in pairs):
        raise InputError(f"--columns takes ROLE=HEADER, where ROLE is one of {', '.join(HEADERS)}.")
    return {role.strip(): header.strip().casefold() for role, _, header in pairs}
