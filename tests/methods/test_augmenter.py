import pickle
import random
import subprocess
import sys

import pandas as pd
import pytest

import textaug_kit as tk

TEXT = "the old road does not go north past 12 farms and green hills"
DATA = tk.load().head(60)


def test_each_call_is_fresh_and_the_seed_repeats_the_series():
    state = random.getstate()
    noisy = tk.augmenter("keyboard", seed=3)
    series = [noisy(TEXT) for _ in range(20)]
    assert len(set(series)) > 15 and TEXT not in series and random.getstate() == state
    assert tk.augmenter("keyboard", seed=3)(pd.Series([TEXT] * 20)) == series
    assert tk.augmenter("keyboard", seed=4)([TEXT] * 20) != series


@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_p_is_the_share_of_texts_that_change(p):
    texts = tk.augmenter("swap", p=p)([TEXT] * 1500)
    assert sum(text != TEXT for text in texts) / 1500 == pytest.approx(
        p, abs=0.04 if 0 < p < 1 else 0
    )


@pytest.mark.parametrize("method", ["eda", "swap+ocr", "eda:paper=true", "duplicate", str.upper])
def test_every_text_gets_one_text_back(method):
    texts = ["", " ", "42", TEXT, "👍"]
    given = texts.copy()
    made = tk.augmenter(method)(given)
    assert made[:3] == texts[:3] and len(made) == 5 and given == texts
    assert tk.augmenter(method)([]) == []


def test_guards_hold_unless_they_are_lifted():
    guarded = tk.augmenter("deletion:strength=0.5", protect="green hills")([TEXT] * 30)
    assert all(part in text for text in guarded for part in ("not", "12 farms", "green hills"))
    lifted = tk.augmenter("deletion:strength=0.5:protect=false")([TEXT] * 30)
    assert not all("not" in text for text in lifted)


def test_a_text_is_guarded_in_its_own_language():
    text = "Das Paket ist leider nicht bei uns angekommen"
    made = tk.augmenter("deletion:strength=0.5")([text] * 20)
    assert text not in made and all("nicht" in variant for variant in made)
    assert tk.augmenter("deletion", language="en")(text) == text


def test_a_stray_foreign_text_is_named_once_and_stops_no_other(caplog):
    german = "Das Paket ist leider nicht bei uns angekommen"
    made = tk.augmenter("synonym")([german, "She bought it", german])
    assert made[::2] == [german, german] and made[1] != "She bought it"
    assert caplog.messages == [
        "A text seems to be in German, in which 'synonym' does less or nothing."
    ]


@pytest.mark.parametrize("method", ["keyboard", "tfidf_replacement", "keyword_replacement"])
def test_a_pickled_copy_goes_on_where_the_original_was(method):
    noisy = tk.augmenter(method, data=DATA)
    assert noisy(DATA.text) != DATA.text.tolist()
    copy = pickle.loads(pickle.dumps(noisy))
    assert copy(DATA.text) == noisy(DATA.text)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tk.augmenter("tfidf_replacement"), "pass data="),
        (lambda: tk.augmenter("keyword_replacement"), "pass data="),
        (lambda: tk.augmenter("span_mix", data=DATA), "use augment"),
        (lambda: tk.augmenter("gru", data=DATA), "use augment"),
        (lambda: tk.augmenter("swap:n=2"), "n does not apply"),
        (lambda: tk.augmenter("swap", p=50), "probability"),
        (lambda: tk.augmenter("swap")(["a b", None]), "not None"),
        (lambda: tk.augmenter("swap")({"sentence": "a b"}), "no 'text' column"),
        (lambda: tk.augmenter("swap")({"text": "a b", "spans": []}), "cannot move spans"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(tk.InputError, match=message):
        call()


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
@pytest.mark.parametrize("persistent", [False, True])
def test_a_data_loader_with_two_workers_is_fresh_each_epoch_and_repeatable(persistent):
    import torch

    def two_epochs():
        loader = torch.utils.data.DataLoader(
            [TEXT] * 16,
            batch_size=4,
            num_workers=2,
            collate_fn=tk.augmenter("keyboard:strength=0.3"),
            generator=torch.Generator().manual_seed(0),
            persistent_workers=persistent,
        )
        return [text for _ in range(2) for batch in loader for text in batch]

    texts = two_epochs()
    assert len(set(texts)) == 32 and two_epochs() == texts


def test_datasets_map_has_the_same_fingerprint_in_another_process():
    pytest.importorskip("datasets")
    code = (
        "import datasets, textaug_kit as tk\n"
        "rows = tk.load().head(20)[['text', 'label']]\n"
        "dataset = datasets.Dataset.from_dict(rows.to_dict('list'))\n"
        "results = []\n"
        "for seed in (0, 1):\n"
        "    noisy = tk.augmenter('tfidf_replacement', seed=seed, data=rows)\n"
        "    mapped = dataset.map(noisy, batched=True)\n"
        "    results.append([mapped._fingerprint, list(mapped['text']), list(mapped['label'])])\n"
    )
    here = {}
    exec(code, here)
    first, second = here["results"]
    assert first[0] != second[0] and first[1] != second[1]
    assert first[2] == here["rows"].label.tolist()
    there = subprocess.run(
        [sys.executable, "-c", code + "print(ascii(results))"], capture_output=True, check=True
    )
    assert there.stdout.decode().strip() == ascii(here["results"])
