import math

import pytest

from textaug_kit import metrics


@pytest.mark.parametrize(
    "text", ["这个包裹昨天已经送到了", "荷物は昨日もう届きました", "พัสดุมาถึงแล้วเมื่อวานนี้ตอนเย็น"]
)
def test_an_unspaced_text_has_words(text):
    assert metrics.bleu_scores([text], [text])[0, 3] == pytest.approx(1)
    assert metrics.self_bleu([text, text]) == pytest.approx(1)


def test_one_changed_word_of_four_counts_as_one():
    assert metrics.wer("我们喜欢安静房间", "我们喜欢漂亮房间") == 0.25
    assert metrics.novelty("我们喜欢安静房间", "我们喜欢漂亮房间") == pytest.approx(1 - 3 / 5)


@pytest.mark.parametrize("metric", [metrics.spellwords, metrics.spellchars, metrics.rwords])
def test_english_metrics_are_undefined_elsewhere(metric):
    value = metric(["Das Paket ist noch nicht da.", "Wo ist meine Rechnung?"])
    assert math.isnan(value) and "German" in value.reason
