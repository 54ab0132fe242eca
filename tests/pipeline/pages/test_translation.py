import re
from string import Formatter

from markupsafe import Markup

from domain.statements import STRENGTHS
from etl.exchange.biolink import biolink
from pipeline.web.translations import WORDS, all_sentences, translate

PIPELINE = WORDS.parents[1]


def fields(sentence):
    return {name for _, name, _, _ in Formatter().parse(sentence) if name}


def test_both_languages_have_every_sentence_with_the_same_fields():
    sentences = all_sentences()
    assert [key for key, forms in sentences.items() if set(forms) - {"en_one"} != {"en", "zh"}] == []
    assert [key for key, forms in sentences.items() if fields(forms["en"]) != fields(forms["zh"])] == []


def test_every_key_that_is_used_exists():
    texts = [path.read_text("utf-8") for pattern in ("*.html", "*.py") for path in PIPELINE.rglob(pattern)]
    used = {key for text in texts for key in re.findall(r"""(?:\bt\(|PageError\(\d+, )['"](\w+\.\w+)['"][,)]""", text)}
    assert used
    assert used - set(all_sentences()) == set()


def test_a_strength_has_one_chinese_name():
    for strength in STRENGTHS:
        assert translate("zh", f"review.{strength}") == translate("zh", f"entity.{strength}")


def test_each_action_of_biolink_has_its_words():
    assert {translate("en", f"action.{one.replace(' ', '_')}") for one in biolink().mechanisms.values()} == set(
        biolink().mechanisms.values()
    )


def test_text_beside_markup_is_escaped():
    assert translate("en", "common.page_of", page=Markup("<b>1</b>"), pages="<i>") == "Page <b>1</b> of &lt;i&gt;"
