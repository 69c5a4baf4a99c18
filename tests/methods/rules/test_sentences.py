import textaug_kit as tk


def test_a_pause_does_not_split_a_sentence():
    made = tk.augment("Good ... for a sequel. I left.", "sentence_permutation", quiet=True)
    assert made["text"].tolist() == ["I left. Good ... for a sequel."]
