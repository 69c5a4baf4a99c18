import pytest

import textaug_kit as tk


def neighbours_of(text, words, tmp_path, **settings):
    path = tmp_path / "vectors.txt"
    path.write_text("".join(f"{word} 1 {at / 100}\n" for at, word in enumerate(words)), "utf-8")
    method = tk.method("embedding", vectors=path, **settings)
    return set(tk.augment(text, method, n=20, quiet=True).text)


def test_only_neighbours_that_suit_are_used(tmp_path):
    words = ["good", "bad", "better", "goodness", "not", "two", "42", "excellent"]
    assert neighbours_of("It is a good one.", words, tmp_path) == {"It is an excellent one."}


def test_inflection_and_capitals_are_kept(tmp_path):
    words = ["films", "film", "movie", "movies"]
    assert neighbours_of("Films are here", words, tmp_path) == {"Movies are here"}


def test_distant_words_are_left_out(tmp_path):
    assert not neighbours_of("the films", ["films", "movies"], tmp_path, min_similarity=1)


def test_german_vectors_work_and_an_is_no_article(tmp_path):
    found = neighbours_of("Wir gehen nachher an bord", ["bord", "bordes", "land"], tmp_path)
    assert found == {"Wir gehen nachher an land"}


@pytest.mark.models
def test_vectors_come_from_the_encoder_when_there_is_no_file():
    new = tk.augment("It was a wonderful film.", "embedding", n=20, quiet=True)
    assert "It was a wonderful movie." in set(new.text)
    assert not new.text.str.contains("films|terrible|awful").any()
