import pytest
from hypothesis import given
from hypothesis import strategies as st

from textaug_kit.words import find_sentences, find_words, space_words, split_words


@pytest.mark.parametrize(
    "sentences",
    [
        ["The U.K. team paid $3.50.", '"Why?"', "Dr. Li left."],
        ["Elwin Ltd. will pay under Art. 9 by Jan. 4.", "I said No.", "She left."],
        ["it is good .", "it is bad ."],
        ["Wir kommen am 3. Mai.", "Gut."],
        ["बारिश हुई।", "हम घर रहे।"],
        ["هل وصلت؟", "نعم."],
        ["他说：「好。」", "然后走了！", "对吗"],
    ],
)
def test_sentences_end_at_stops_but_not_at_abbreviations(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in find_sentences(text)] == sentences


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("我喜欢app商店。", ["我", "喜欢", "app", "商店"]),
        ("👨‍👩‍👧天気は晴れ", ["天気", "は", "晴れ"]),
        ("อาหารอร่อย", ["อาหาร", "อร่อย"]),
        ("so ❤️ nai\u0308ve", ["so", "nai\u0308ve"]),
    ],
)
def test_words_of_any_script(text, words):
    found = find_words(text)
    assert [text[start:end] for start, end, _ in found] == found.texts == words


def test_spaces_are_added_only_round_unspaced_words():
    assert space_words("我喜欢  app") == "我 喜欢 app" and space_words("a  é") == "a  é"


@given(st.text("ab.'-_ 1é\u0301猫犬𠮷のกั❤\ufe0f\u200d\ud800"))
def test_the_pieces_make_up_the_text(text):
    assert "".join(split_words(text)) == text
