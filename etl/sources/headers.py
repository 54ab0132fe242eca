"""What the words of a header mean, in English and Chinese."""

import re
from collections.abc import Mapping

from cypher.concepts import word_key

SKIP = "-"
_NODE = "(?:entity|node|实体|节点|结点)"
_HEAD = (
    f"(?:head|h|subject|subj|s|from|start|src|头|首|主语|主体|起点|起始|源){_NODE}?|source{_NODE}|(?:{_NODE}|e)[1a一]"
)
_TAIL = f"(?:tail|t|object|obj|o|to|end|dst|target|尾|宾语|客体|终点|目标){_NODE}?|(?:{_NODE}|e)[2b二]"
_TYPE = "(?:type|label|category|class|kind|类型|类别|标签)"
_NAME = "(?:name|text|名称|名)"
# The first pattern that fits a header gives its meaning.
PATTERNS = {
    "head": f"(?:{_HEAD}){_NAME}?|(?:source|x){_NAME}|{_NAME}1",
    "tail": f"(?:{_TAIL}){_NAME}?|y{_NAME}|{_NAME}2|属性值",
    "head_type": f"(?:{_HEAD}|source|x){_TYPE}|{_TYPE}1",
    "tail_type": f"(?:{_TAIL}|y){_TYPE}|{_TYPE}2",
    "relation": f"(?:relation|relationship|rel|r|predicate|p|edge|verb|关系|谓语|谓词|属性)(?:{_TYPE}|{_NAME})?",
    "head_id": f"(?:{_HEAD}|source)id",
    "tail_id": f"(?:{_TAIL})id",
    "name": f"{_NODE}{_NAME}?|{_NAME}",
    "type": f"{_NODE}?{_TYPE}",
    "id": f"{_NODE}?id|编号",
    "quote": "quote|sources?|sentence|evidence|references?|citation|pmid|doi|"
    "来源|出处|原文|依据|证据|句子|文献|参考文献",
    SKIP: r"#|no|index|row|unnamed\d*|notes?|comments?|remarks?|序号|备注|说明|注|",
}
TRADITIONAL = str.maketrans(
    "頭實體節點結語賓謂詞關係類標籤稱屬來處據證獻參編號備註說終別",
    "头实体节点结语宾谓词关系类标签称属来处据证献参编号备注说终别",
)
PATIENT_HEADER = re.compile(
    "patient(?:id|name|nbr|no|number)?|personid|mrn|(?:患者|病人)(?:id|编号|姓名)?|姓名|住院号|门诊号|病历号|病案号|身份证号?"
)
ROLES = ("head", "head_type", "relation", "tail", "tail_type")


def plain(header: str) -> str:
    """The header without a remark in brackets or the marks around it."""
    return re.sub(r"(?<=\w)\s*[(（][^()（）]*[)）]$", "", header).strip("*:：. ")


def meaning_of(header: str) -> str | None:
    """One of PATTERNS' keys, or None for a word such as the name of a type."""
    key = re.sub(r"[:./]", "", word_key(plain(header))).translate(TRADITIONAL)
    return next((meaning for meaning, pattern in PATTERNS.items() if re.fullmatch(pattern, key)), None)


def meanings_of(header: Mapping[int, str]) -> dict[int, str | None]:
    """The meaning of each column. Words such as "source" and "type" depend on the other columns."""
    meanings = {column: meaning_of(word) for column, word in header.items()}

    def settle(columns: list[int], role: str) -> None:
        if columns and role not in meanings.values():
            meanings[columns[0]] = role

    def having(meaning: str) -> list[int]:
        return [column for column in meanings if meanings[column] == meaning]

    settle(having("head_id"), "head")
    settle(having("tail_id"), "tail")
    if having("tail") or having("relation"):
        settle([column for column, word in header.items() if word_key(word) == "source"] * len(having("tail")), "head")
        settle(having("name"), "head")
        settle(having("name") or [column for column in header if word_key(header[column]) in ("value", "值")], "tail")
        if len(having("type")) == 2:
            settle(having("type"), "head_type")
            settle(having("type"), "tail_type")
        settle(having("type"), "relation")
    return meanings
