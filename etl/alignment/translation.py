"""A Chinese name read word for word in English. It is too rough to merge by, and good enough to propose."""

import re
from functools import cache

from etl.alignment.glossary import read_glossary
from etl.alignment.spelling import HAN, has_han, plain_text

# Model-compiled parts of clinical names, which the glossary lacks because they are no concepts by themselves.
PARTS = """
急性 acute, 慢性 chronic, 先天 congenital, 原发 primary, 继发 secondary, 遗传 hereditary, 家族 familial,
特发 idiopathic, 复发 recurrent, 反复 recurrent, 进行 progressive, 全身 generalized, 局灶 focal, 弥漫 diffuse,
多发 multiple, 良性 benign, 恶性 malignant, 严重 severe, 重度 severe, 中度 moderate, 轻度 mild, 新生儿 neonatal,
儿童 childhood, 胎儿 fetal, 老年 elderly, 男性 male, 女性 female, 左 left, 右 right, 双侧 bilateral, 单侧 unilateral,
周围 peripheral, 外周 peripheral, 中枢 central, 远端 distal, 近端 proximal, 型 type, 期 stage, 非 non,
自身免疫 autoimmune, 升高 increased, 增高 increased, 增加 increased, 增多 increased, 降低 decreased, 减少 decreased,
下降 decreased, 异常 abnormality, 形态 morphology, 水平 level, 浓度 level, 活性 activity, 功能 function,
功能障碍 dysfunction, 功能不全 insufficiency, 衰竭 failure, 缺乏 deficiency, 缺陷 defect, 受损 impaired,
障碍 disorder, 损伤 injury, 丧失 loss, 延迟 delayed, 发育不良 dysplasia, 发育不全 hypoplasia, 增生 hyperplasia,
肥大 hypertrophy, 肥厚 hypertrophy, 萎缩 atrophy, 变性 degeneration, 坏死 necrosis, 纤维化 fibrosis, 硬化 sclerosis,
钙化 calcification, 狭窄 stenosis, 闭塞 occlusion, 梗阻 obstruction, 扩张 dilatation, 破裂 rupture, 出血 hemorrhage,
缺血 ischemia, 梗死 infarction, 栓塞 embolism, 血栓形成 thrombosis, 感染 infection, 炎症 inflammation, 溃疡 ulcer,
囊肿 cyst, 息肉 polyp, 肿瘤 neoplasm, 癌 cancer, 腺癌 adenocarcinoma, 腺瘤 adenoma, 动脉瘤 aneurysm, 骨折 fracture,
畸形 malformation, 麻痹 paralysis, 疼痛 pain, 痛 pain, 无力 weakness, 增厚 thickening, 综合征 syndrome, 疾病 disease,
病变 disease, 病 disease, 脑 cerebral, 小脑 cerebellar, 颅内 intracranial, 脊髓 spinal cord, 神经 nerve,
感觉 sensory, 运动 motor, 眼 eye, 角膜 cornea, 视 optic, 听力 hearing, 心 heart, 心肌 myocardial, 心室 ventricular,
室 ventricular, 心房 atrial, 主动脉 aortic, 动脉 artery, 静脉 venous, 血管 vascular, 肺 lung, 呼吸 respiratory,
食管 esophagus, 胃 stomach, 肠 intestinal, 结肠 colon, 胃肠道 gastrointestinal, 肝 liver, 胆囊 gallbladder,
胆管 bile duct, 胰 pancreas, 脾 spleen, 肾 kidney, 膀胱 bladder, 尿 urine, 卵巢 ovary, 子宫 uterus, 睾丸 testicular,
前列腺 prostate, 乳腺 breast, 甲状腺 thyroid, 肾上腺 adrenal, 垂体 pituitary, 骨 bone, 关节 joint, 肌 muscle,
皮肤 skin, 足 foot, 血 blood, 血清 serum, 血浆 plasma, 细胞 cell, 线粒体 mitochondrial, 代谢 metabolic, 系统 system,
受体 receptor, 抑制剂 inhibitor, 激动剂 agonist, 拮抗剂 antagonist, 阻滞剂 blocker, 盐酸 hydrochloride, 钠 sodium,
钙 calcium, 钾 potassium
"""
SILENT = "性的症"
RUN = re.compile(f"[{HAN}]+")


@cache
def _dictionary() -> dict[str, str]:
    words = {name: entry.names[0] for entry in read_glossary() for name in entry.names if RUN.fullmatch(name)}
    parts = dict(part.split(maxsplit=1) for part in PARTS.strip().split(","))
    return words | parts | dict.fromkeys(SILENT, "")


def word_for_word(name: str) -> str | None:
    """None where some character is in no known word."""
    if not has_han(name):
        return None
    english = RUN.sub(lambda run: f" {_translate(run[0]) or run[0]} ", plain_text(name))
    return None if has_han(english) else " ".join(english.split())


def _translate(text: str) -> str | None:
    """Cut the text into the fewest known words."""
    words = _dictionary()
    best: dict[int, list[str]] = {0: []}
    for end in range(1, len(text) + 1):
        readings = [[*best[start], words[text[start:end]]] for start in best if text[start:end] in words]
        if readings:
            best[end] = min(readings, key=len)
    return " ".join(best[len(text)]) if len(text) in best else None
