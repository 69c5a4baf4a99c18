"""Faults that users of other libraries report, each with its right behaviour."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

import textaug_kit as tk

RULES = "eda synonym insertion swap deletion aeda keyboard ocr misspelling case word_split".split()
every_rule = pytest.mark.parametrize("name", RULES)


def variants(text, name, n=12, strength=0.5, **options):
    return tk.augment(text, tk.method(name, strength=strength), n=n, quiet=True, **options)


@every_rule
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Build 4.2.1 (beta) costs $9.99.", r"4\.2\.1.*\(.*\).*\$9\.99\.$"),
        ("Ready ? Go !", r"\? .*!$"),
        ("Items:\n\tbread\n\tmilk", r":\n\t.*\n\t"),
        ("[TITLE] red kettle [PRICE] 20", r"\[TITLE].*\[PRICE].*20"),
        ("The soup was not good.", r"\bnot\b"),
    ],
)
def test_layout_markers_and_negations_stay(name, text, kept):
    for variant in variants(text, name).text:
        assert re.search(kept, variant), variant


def test_double_spaces_stay():
    for variant in variants("warm  bread   today", "keyboard").text:
        assert re.findall(" +", variant) == ["  ", "   "]


@pytest.mark.parametrize("name", ["swap", "deletion", "aeda"])
def test_contractions_and_hyphenated_words_stay_whole(name):
    made = variants("We're well-known there.", name)
    assert len(made)
    for variant in made.text:
        assert set(re.findall(r"[\w'-]+", variant)) <= {"We're", "well-known", "there"}


def test_case_is_kept_and_copied():
    for variant in variants("The U.K. team met NASA on Friday in a big room.", "synonym").text:
        assert variant.startswith("The U.K. ") and "NASA on Friday" in variant
    assert variants("Lovely", "synonym").text.str.match("[A-Z][a-z]").all()
    assert variants("A BIG PROBLEM", "synonym").text.str.isupper().all()


def test_articles_are_mended():
    made = variants("It is a big house and an easy job.", "synonym", n=40).text
    assert made.str.contains("a simple|an enormous|an immense").any()
    assert not made.str.contains(r"\ba [aeio]|\ban [^aeiouh]").any()


def test_unknown_characters_stay():
    assert variants("The big sign says 猫 today", "synonym").text.str.contains("猫").all()


@every_rule
def test_nothing_to_edit_is_a_shortfall_and_no_crash(name, caplog):
    made = tk.augment(["", "?!", "4071 22", "I got a B", None], name, n=30)
    assert not made.source_id.isin([0, 1, 4]).any()
    assert made.attrs["summary"]["shortfall"] == 150 - len(made) > 0
    assert "Shortfall" in caplog.text


@pytest.mark.parametrize(
    "text", ["明日は雨です", "الجو جميل اليوم", "хорошая погода", "नमस्ते दुनिया"]
)
@pytest.mark.parametrize("name", ["keyboard", "ocr", "letter_shuffle", "word_split", "swap"])
def test_noise_stays_in_the_script(name, text):
    def scripts(words):
        return {unicodedata.name(letter).split()[0] for letter in words if letter != " "}

    for variant in variants(text, name).text:
        assert scripts(variant) == scripts(text)


def test_an_english_method_says_that_it_found_nothing():
    assert "no variant to offer for 1" in tk.summarise(variants("明日は雨です", "synonym"))


@every_rule
def test_the_tail_of_a_long_text_is_there(name):
    made = variants(
        "It is a big letter. " * 300 + "Final remark.",
        name,
        n=1,
        strength=0.1,
        protect=["Final remark"],
    )
    assert made.text.item().endswith("Final remark.")


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize(
    "shape", [list, tuple, np.array, lambda texts: pd.Series(texts, index=[7, 3])]
)
def test_one_return_shape(shape, n):
    made = tk.augment(shape(["red green blue", "cats chase mice"]), "swap", n=n)
    assert list(made.columns) == ["text", "source_id", "method", "edits", "weight"]
    assert made.source_id.tolist() == [0] * n + [1] * n


def test_variants_are_distinct_even_if_few():
    made = variants("Lovely", "synonym", n=5).text
    assert len(made) and made.is_unique and "Lovely" not in set(made)


def test_positions_are_drawn_among_words_with_candidates():
    for seed in range(10):
        assert len(variants("It is on the big one", "synonym", n=1, strength=0.1, seed=seed)) == 1


@every_rule
def test_protected_phrases_are_never_edited_or_split(name):
    for text, phrase in [("My credit card was blocked", "credit card"), ("Feed the cat.", "cat")]:
        assert all(phrase in variant for variant in variants(text, name, protect=[phrase]).text)


def test_no_absurd_synonym():
    made = variants("The batteries died after two days.", "synonym", n=30).text
    assert not made.str.contains("barrage|decease").any()


def test_no_method_brings_in_a_negation():
    assert "not" not in set(variants("now", "keyboard", n=100).text) | set(
        variants("nit", "keyboard", n=100).text
    )


@pytest.mark.parametrize("name", ["insertion", "aeda", "deletion", "sentence_permutation"])
def test_entities_and_answers_keep_their_place(name):
    text = "The small shop opens at nine. We flew to Port Elwin today."
    table = pd.DataFrame(
        {
            "text": [text],
            "spans": [[(41, 51, "place")]],
            "answers": [[(24, 28)]],
            "question": "When?",
        }
    )
    made = variants(table, name)
    assert len(made)
    for row in made.itertuples():
        assert row.text[row.spans[0].start : row.spans[0].end] == "Port Elwin"
        assert row.text[row.answers[0].start : row.answers[0].end] == "nine"


def test_training_size_is_shown_as_real_and_synthetic():
    made = tk.augment([f"the old road goes north {n}" for n in range(10)], "swap", n=4)
    assert "10 real and 40 synthetic" in tk.summarise(made)
