"""Over mixed scripts, emoji and markup, no edit splits a grapheme cluster or a guarded phrase."""

from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textaug_kit as tk
from textaug_kit.protection import guard_text, guard_texts, tags
from textaug_kit.words import clusters

RULES = (
    "eda synonym insertion swap deletion aeda keyboard ocr misspelling homophone letter_shuffle "
    "case word_split tfidf_replacement"
).split()
GUARDED = [
    *("not", "no longer", "12 mg", "4 July 2031", "$3 billion", "21.5°F", "£ 30", "Ida Brandt"),
    *("👩🏾‍🚀", "☺️", "🇳🇴", "7️⃣", ";P", "example.dev/a_b", "/usr/local/bin", "~/my-notes"),
    *("`rm old file`", "[home page](index)", "{{ first name }}", "<a href='big house'>", "%2$d"),
    *("snake_case", "\u0301", "lowerCamel", "<% if big %>"),
]
PLAIN = (
    "the big happy film is quickly nai\u0308ve cafe\u0301s gr\u00f6\u00dfer хоро\u0301ший किताबें "
    "स्त्री جَمِيل 电池很差 天気は晴れ อาหารอร่อยน้ำ 한국어 می\u200cروم"
).split()
SPACES = [" ", " ", " ", "  ", "\n", ", ", ". ", "\u00a0"]
parts = st.lists(st.tuples(st.sampled_from(GUARDED + PLAIN), st.sampled_from(SPACES)), max_size=14)


@pytest.mark.parametrize("name", RULES)
@settings(max_examples=20)
@given(rows=st.lists(parts, min_size=5, max_size=5), strength=st.sampled_from([0.1, 0.5, 1]))
def test_clusters_and_phrases_stay_whole(name, rows, strength):
    opening = "this is what we have for you with them and "
    texts = [opening + "".join(word + space for word, space in row) for row in rows]
    made = tk.augment(texts, tk.method(name, strength=strength), n=3, language="en", quiet=True)
    for variant in made.itertuples():
        text, row = texts[variant.source_id], rows[variant.source_id]
        edges = {0, *accumulate(map(len, clusters(text)))}
        assert all(start in edges and end in edges for start, end, _ in variant.edits)
        assert all(word in variant.text for word, _ in row if word in GUARDED)


@pytest.mark.parametrize("name", ["keyboard", "ocr", "letter_shuffle", "word_split"])
def test_noise_leaves_each_mark_on_its_letter(name):
    text = "re\u0301sume\u0301s de\u0301ja\u0300vu"
    made = tk.augment(text, tk.method(name, strength=1), n=20, quiet=True)
    assert len(made)
    for variant in made.text:
        assert sorted(one for one in clusters(variant) if len(one) > 1) == sorted(
            one for one in clusters(text) if len(one) > 1
        )


def test_turkish_keeps_its_two_kinds_of_i():
    assert set(tk.augment("ılık", "case", n=9, language="tr").text) == {"ILIK", "Ilık"}
    assert set(tk.augment("iyi", "case", n=9, language="tr").text) == {"İYİ", "İyi"}


@pytest.mark.parametrize("name", ["eda", "insertion", "swap", "deletion", "aeda"])
def test_no_word_crosses_a_negation_or_leaves_its_clause(name):
    text = "big spots, sore throat but no rash on the small arm. Pain: yes. Sick: no."
    made = tk.augment(text, tk.method(name, strength=0.3), n=60, quiet=True)
    assert len(made) > 3
    for variant in made.text:
        before, after = variant.split(" but no ")
        assert "rash" not in before and not {"spots", "throat", "big"} & set(after.split())
        assert name == "eda" or after.startswith("rash")
        assert "yes" in after and "no." in after


@given(st.lists(st.text("aU.'&-_ 1,\nI`$", max_size=12) | st.sampled_from(GUARDED), min_size=1))
def test_a_text_is_read_alike_alone_and_among_others(texts):
    def reading(guard):
        return list(guard.words), guard.locked, guard.free, guard.movable_by_clause

    filler = "a " * tags.SHORTEST_FOR_ARRAYS
    together = guard_texts([*texts, filler])[:-1]
    assert list(map(reading, together)) == [reading(guard_text(text)) for text in texts]
