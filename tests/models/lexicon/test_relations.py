import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textaug_kit.errors import InputError
from textaug_kit.models.lexicon import relations as lexicon
from textaug_kit.models.lexicon.articles import article_for
from textaug_kit.models.lexicon.entries import DATA_FOLDER, RELATIONS, look_up
from textaug_kit.words import STOP_WORDS, find_words


def options(text, word, relation="synonym"):
    words = find_words(text)
    return lexicon.alternatives(text, words, relation)[[w.text for w in words].index(word)]


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("It is on the big one", "big", "large"),
        ("Lovely", "Lovely", "beautiful"),
        ("two shops closed", "shops", "stores"),
        ("the kids laughed", "kids", "children"),
        ("she purchases bread", "purchases", "buys"),
        ("we purchased bread", "purchased", "bought"),
        ("they started late", "started", "began"),
        ("they have started late", "started", "begun"),
        ("we are buying bread", "buying", "purchasing"),
        ("a larger room", "larger", "bigger"),
        ("the cheapest seat", "cheapest", "most affordable"),
        ("I need help", "help", "assistance"),
        ("we help people", "help", "assist"),
        ("Book a table", "Book", "reserve"),
        ("It rained. Big drops fell.", "Big", "large"),
        ("THE SHOP IS VERY BIG", "BIG", "large"),
        ("the doctor left", "doctor", "physician"),
        ("both cities grew", "cities", "towns"),
        ("both flights were full", "flights", "plane trips"),
        ("she was withdrawing cash", "withdrawing", "taking out"),
        ("an ecstatic crowd", "ecstatic", "joyous"),
    ],
)
def test_synonyms_keep_part_of_speech_and_inflection(text, word, expected):
    assert expected in options(text, word)


def test_the_past_and_the_participle_are_not_confused():
    assert "begun" not in options("they started late", "started")
    assert "began" not in options("they have started late", "started")


@pytest.mark.parametrize(
    "text",
    [
        *["a big", "a lovely", "a quick", "we buy", "a movie", "so happy", "a film", "so cheap"],
        *["we help", "a problem", "a small", "the shop"],
    ],
)
def test_everyday_words_have_several_synonyms(text):
    assert len(options(text, text.split()[1])) >= 2


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("The batteries died after two days.", "batteries"),
        ("The batteries died after two days.", "died"),
        ("The batteries died after two days.", "two"),
        ("I read the book", "book"),
        ("We met Mr. Small there", "Small"),
        ("We met at the Happy cafe", "Happy"),
        ("Happy Valley is far", "Happy"),
        ("the SAD lamp", "SAD"),
        ("a fast food place", "fast"),
        ("a short story", "story"),
        ("we found out", "found"),
        ("they fixed the old barn up", "fixed"),
        ("book me a table", "book"),
        ("we found it dull", "found"),
        ("I can't help but smile", "help"),
        ("a money order", "money"),
        ("the film critic", "film"),
        ("a last resort for the bill", "bill"),
        ("a blorptastic day", "blorptastic"),
    ],
)
def test_nothing_is_offered_where_a_change_would_misread(text, word):
    assert options(text, word) == ()


@pytest.mark.parametrize(
    ("word", "synonym", "holds", "fails"),
    [
        ("find", "get", "find me a table", "they find me dull"),
        ("need", "have", "we need to leave", "we need a map"),
        ("like", "love", "I would like a map", "it looks like a map"),
        ("turned", "switched", "he turned off the tap", "he turned the page"),
        ("turned", "switched", "he turned on the tap", "he turned. On we went"),
        ("play", "put on", "please play a waltz", "please play it"),
        ("little", "bit", "a little nervous", "a little dog"),
    ],
)
def test_some_synonyms_hold_only_beside_certain_words(word, synonym, holds, fails):
    assert synonym in options(holds, word)
    assert synonym not in options(fails, word)


def test_a_verb_with_two_objects_gets_only_verbs_that_take_two():
    assert options("find me a table", "find") == ("get",)


def test_a_replacement_takes_the_same_preposition():
    assert "believe" in options("I think he left", "think")
    assert "believe" not in options("I think about rain", "think")


@pytest.mark.parametrize(
    ("relation", "text", "word", "expected"),
    [
        ("hypernym", "both dinners were cold", "dinners", "meals"),
        ("hyponym", "the meals were cold", "meals", "dinners"),
        ("antonym", "the soup was colder", "colder", "hotter"),
        ("antonym", "she loves rain", "loves", "hates"),
    ],
)
def test_other_relations(relation, text, word, expected):
    assert expected in options(text, word, relation)


def test_an_unknown_relation_is_refused():
    with pytest.raises(InputError, match="meronym.*synonym"):
        lexicon.alternatives("", [], "meronym")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("book a flight", ["verb", None, "noun"]),
        ("play the song", ["verb", None, "noun"]),
        ("show me the show", ["verb", None, None, "noun"]),
        ("we did not watch the long play", [None, None, None, "verb", None, "adjective", "noun"]),
        ("I want to park quickly", [None, "verb", None, "verb", "adverb"]),
        ("猫 4071", [None, None]),
    ],
)
def test_parts_of_speech(text, expected):
    assert lexicon.parts_of_speech(text, find_words(text)) == expected


def test_facts_about_single_words():
    assert lexicon.word_classes("written") >= {("verb", "participle")}
    assert lexicon.word_classes("mice") == {("noun", "plural")}
    assert "good" in lexicon.lemmas("better")
    assert lexicon.is_word("the") and lexicon.is_word("Kettles")
    assert not lexicon.is_word("ketle")
    assert {"sold", "selling"} <= lexicon.antonyms("buy")
    assert {"sad", "unhappy"} <= lexicon.antonyms("happy")
    assert "great" in lexicon.antonyms("terrible")
    assert lexicon.antonyms("kettle") == frozenset()


def test_no_entry_offers_a_negation_a_number_or_an_obscenity():
    lines = gzip.decompress((DATA_FOLDER / "entries.tsv.gz").read_bytes()).decode().split("\n")
    offered = {
        word
        for line in lines
        for reading in look_up.__wrapped__(line.partition("\t")[0]).readings
        for words in map(reading.related, RELATIONS)
        for word in words
    }
    assert len(offered) > 5000
    assert offered.isdisjoint({"not", "never", "no", "none", "two", "dozen", "shit", "raped"})
    assert all(word.islower() and word.replace(" ", "").isalpha() for word in offered)


PIECES = ["the", "big", "Shop", "not", "to", "started", "me", "up", "I", ".", "\n", "İ", "it’s"]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map(" ".join), st.sampled_from(RELATIONS))
def test_any_text_gets_distinct_new_words_and_keeps_its_stop_words(text, relation):
    words = find_words(text)
    assert len(lexicon.parts_of_speech(text, words)) == len(words)
    for word, found in zip(words, lexicon.alternatives(text, words, relation), strict=True):
        assert word.text.lower() not in found
        assert len(set(found)) == len(found)
        assert not (found and word.text.lower() in STOP_WORDS)


@pytest.mark.parametrize(
    "phrase",
    [
        *["an hour", "an honest", "a house", "a university", "an unimportant", "an unusual"],
        *["a European", "a one-off", "an onerous", "a useful", "an usher", "an MRI", "a USB"],
        *["a NASA", "a SMALL", "an x-ray", "an élan", "an 80", "an 11", "a 110", "a 猫", "a "],
    ],
)
def test_article_follows_the_first_sound(phrase):
    article, word = phrase.split(" ")
    assert article_for(word) == article
