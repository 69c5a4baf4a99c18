"""Pseudo-labels, class words, silver pairs and `auto`, over an encoder whose vectors are known."""

from random import Random

import numpy as np
import pandas as pd
import pytest

import textaug_kit as tk
from textaug_kit.experiment.learners import new_rows
from textaug_kit.experiment.planning import plan
from textaug_kit.experiment.runs import context_for, split_for
from textaug_kit.methods.augmenting import make_context
from textaug_kit.methods.auto import class_words as vocabulary
from textaug_kit.methods.auto import recipes
from textaug_kit.methods.auto import search as auto
from textaug_kit.methods.auto import teacher_rows as teaching
from textaug_kit.methods.runner.validation import held_out_parts
from textaug_kit.models import teacher
from textaug_kit.models.vectors import WordVectors
from textaug_kit.seeds import derive_seed

TOPICS = ("fruit", "tool", "bird")
WORDS = [f"{topic}{a}{b}" for topic in TOPICS for a in "abcdefghij" for b in "klmnop"]


def vectors(texts, model=None):
    """A word lies near its topic's axis, which TF-IDF cannot know of a word it has not seen."""

    def of(word):
        noise = np.random.default_rng(derive_seed(word)).normal(0, 0.1, 12)
        return noise + np.array([word.startswith(topic) for topic in TOPICS] + [0] * 9)

    return teacher.unit_rows(np.array([sum(map(of, text.split() or [""])) for text in texts]))


@pytest.fixture(autouse=True)
def known_encoder(monkeypatch):
    monkeypatch.setattr(teacher, "embed", vectors)
    monkeypatch.setattr(auto, "embed", vectors)
    known = WordVectors([*WORDS, "the", "shits"], vectors([*WORDS, "fruit", "tool"]))
    monkeypatch.setattr(vocabulary, "encoder_vectors", lambda _: known)
    vocabulary._vocabulary.cache_clear()
    teaching.fit_once.cache_clear()
    yield
    vocabulary._vocabulary.cache_clear()


def rows(count, seed, topics=TOPICS):
    rng, labels = Random(seed), [topics[at % len(topics)] for at in range(count)]
    texts = [" ".join(rng.sample([w for w in WORDS if w.startswith(t)], 2)) for t in labels]
    return pd.DataFrame({"text": texts, "label": labels})


TRAIN, POOL, TEST = rows(30, 0), rows(60, 1)["text"].tolist(), rows(90, 2)


def made(method, data=TRAIN, **options):
    return tk.augment(data, method, quiet=True, **options)


def is_right(table):
    return all(map(str.startswith, table["text"], table["label"]))


def test_left_out_predictions_are_those_of_refitting():
    from sklearn.linear_model import Ridge

    x, y = np.split(np.random.default_rng(0).normal(size=(8, 7)), [5], axis=1)
    _, left_out = teacher._ridge(x @ x.T + 0.3 * np.eye(8))(y)
    for row in range(8):
        others = Ridge(0.3, fit_intercept=False).fit(np.delete(x, row, 0), np.delete(y, row, 0))
        assert left_out[row] == pytest.approx(others.predict(x[[row]])[0])


def test_the_shift_gives_the_class_shares():
    logits, shares = np.random.default_rng(0).normal(size=(500, 3)), np.array([0.6, 0.3, 0.1])
    shifted = teacher._softmax(logits + teacher._shift_to(shares, logits))
    assert shifted.mean(axis=0) == pytest.approx(shares, abs=1e-3)


def test_misleading_class_names_get_no_weight():
    wrong = dict(zip(TOPICS, (*TOPICS[1:], TOPICS[0]), strict=True)).get
    assert teacher.fit_teacher(TRAIN["text"], TRAIN["label"], name_of=wrong).name_weight == 0
    assert teacher.fit_teacher(TRAIN["text"], TRAIN["label"], name_of=str).name_weight > 0


def test_pseudo_labels_are_right_and_have_no_source():
    more = made("pseudo_label", unlabelled=[*POOL, POOL[0].upper(), " ", TRAIN["text"][0]])
    assert sorted(more["text"]) == sorted(set(POOL) - set(TRAIN["text"])) and is_right(more)
    assert more["source_id"].isna().all() and more["weight"].between(0.1, 0.3).all()
    assert f"repeated or labelled: {len(POOL) + 3 - len(more)}." in tk.summarise(more)


def test_keep_takes_the_surest_of_each_class():
    whole, half = (made(f"pseudo_label:keep={keep}", unlabelled=POOL) for keep in (1, 0.5))
    for label, group in whole.groupby("label"):
        surest = group.nlargest(-(-len(group) // 2), "weight")
        assert set(half.loc[half["label"] == label, "text"]) == set(surest["text"])


def test_a_pool_of_one_class_is_not_forced_into_the_others():
    assert is_right(made("pseudo_label", unlabelled=rows(60, 3, ["bird"])["text"]))


@pytest.mark.parametrize("name", ["pseudo_label", "class_words"])
def test_rebalancing_fills_only_the_short_class(name):
    uneven = TRAIN.drop(TRAIN.index[TRAIN["label"] == "bird"][:6])
    more = tk.rebalance(uneven, name, unlabelled=POOL, quiet=True)
    assert more["label"].tolist() == ["bird"] * 6 and is_right(more)


def test_class_words_are_of_their_class_and_fit_to_print():
    more = made("class_words")
    assert set(more["text"]) == {*WORDS, *TOPICS} and is_right(more)
    assert len(made("class_words:words=30")) == 30 + len(TOPICS)


def test_whole_numbers_stay_whole_and_are_no_names():
    more = made("class_words", TRAIN.assign(label=TRAIN["label"].map(TOPICS.index)))
    assert set(more["text"]) == set(WORDS) and more["label"].dtype.kind == "i"


def test_compare_shows_the_gain_and_the_teachers_own_score():
    options = {"test": TEST, "unlabelled": POOL, "progress": False, "resume": False}
    verdicts = tk.compare(TRAIN, ["auto"], **options).verdicts.set_index("method")
    assert verdicts.loc["auto", "verdict"] == "helps"
    assert verdicts.loc["auto", "teacher_score"] == 1
    assert np.isnan(verdicts.loc["duplicate", "teacher_score"])


def test_auto_writes_what_compare_trains_on():
    planned = plan(TRAIN, ["auto"], test=rows(6, 9), unlabelled=POOL, repeats=1)
    split = split_for(planned.trials[0], planned.data)
    trained_on = new_rows(
        planned.arms[-1].method, context_for(split, planned.design), planned.design
    )
    written, columns = made("auto", unlabelled=POOL), ["text", "label", "weight"]
    assert "it chose pseudo_label and class_words" in tk.summarise(written)
    assert written[columns].to_numpy().tolist() == trained_on.rows[columns].to_numpy().tolist()


def test_the_plan_names_the_learner_that_auto_chooses_for():
    planned = plan(TRAIN, ["auto", "swap"], learner="embedding")
    assert [repr(arm.method) for arm in planned.arms[-2:]] == ["auto:learner=embedding", "swap"]


def test_auto_picks_nothing_when_the_labels_are_noise():
    noise = rows(60, 0).assign(label=Random(0).choices("xy", [3, 1], k=60))
    more = made("auto", noise)
    assert more.empty and "it chose nothing" in tk.summarise(more)


def test_auto_drops_a_usual_step_that_hurts(monkeypatch):
    honest = vocabulary.telling_words
    monkeypatch.setattr(vocabulary, "telling_words", lambda *given: honest(*given)[::-1])
    assert "class_words" not in recipes.describe(auto.choose(make_context(rows(90, 0), 0)).recipe)


def test_no_teacher_sees_the_rows_that_judge_it(monkeypatch):
    seen, fit = [], teaching.fit_teacher

    def spy(texts, labels, unlabelled, **options):
        seen.append({*texts, *unlabelled})
        return fit(texts, labels, unlabelled, **options)

    monkeypatch.setattr(teaching, "fit_teacher", spy)
    made("auto", unlabelled=[*POOL, *TRAIN["text"]])
    held_out = [set(part["text"]) for _, part in held_out_parts(TRAIN, 0)]
    assert len(seen) == len(held_out) + 1 and seen[-1] >= set(TRAIN["text"])
    assert all(map(set.isdisjoint, held_out, seen))


def test_a_budget_that_bites_says_so():
    assert "budget ran out" in tk.summarise(made("auto:budget=1e-9"))
    checks = iter([True, False])
    choice = auto.choose(make_context(TRAIN, 0), in_time=lambda: next(checks))
    assert any(choice.recipe) and "budget ran out" in choice.notes[-1]


def test_auto_rebalances_and_copes_with_one_row_classes():
    uneven = pd.concat([rows(40, 0, TOPICS[:2]), rows(8, 0, ["bird"])])
    more = tk.rebalance(uneven, "auto", unlabelled=POOL, quiet=True)
    assert more["label"].tolist() == ["bird"] * 12 and is_right(more)
    assert "too few rows" in tk.summarise(made("auto", TRAIN[:3]))


def pairs(count, seed):
    first = rows(count, seed)
    second = rows(count, seed + 1).sample(frac=1, random_state=seed).reset_index(drop=True)
    same = np.where(first["label"] == second["label"], "same", "other")
    return first.assign(text_pair=second["text"], label=same)


def test_silver_pairs_are_new_and_rightly_labelled():
    gold = pairs(60, 0)
    more = made("silver_pairs", gold, n=3)
    assert len(more) > 150 and set(more["text_pair"]) <= set(gold["text_pair"])
    assert not pd.concat([gold, more]).duplicated(["text", "text_pair"]).any()
    same = more["text"].str[:4] == more["text_pair"].str[:4]
    assert (same == (more["label"] == "same")).mean() > 0.95


def test_no_silver_pair_is_a_test_pair_either_way_round():
    gold = pairs(30, 0)
    silver = made("silver_pairs", gold)[["text", "text_pair", "label"]][:10]
    test = silver.rename(columns={"text": "text_pair", "text_pair": "text"})
    planned = plan(gold, ["silver_pairs"], test=test, repeats=1)
    split = split_for(planned.trials[0], planned.data)
    more = new_rows(planned.arms[-1].method, context_for(split, planned.design), planned.design)
    assert more.summary["rejected"]["is a test pair"] > 0
    assert more.rows.merge(silver, on=["text", "text_pair"]).empty


def test_the_learner_reads_both_texts_of_a_pair():
    first = rows(300, 0)["text"]
    second = first.where(first.index % 2 == 0, rows(300, 1)["text"])
    data = pd.DataFrame({"text": first, "text_pair": second, "label": first == second})
    result = tk.compare(data, ["silver_pairs", "auto"], repeats=1, progress=False, resume=False)
    assert (result.verdicts["score"] > 0.9).all()


@pytest.mark.parametrize(
    ("method", "data", "words"),
    [
        ("pseudo_label:keep=0", TRAIN, "keep is a share"),
        ("pseudo_label:rounds=1.5", TRAIN, "rounds must be a whole number"),
        ("pseudo_label", TRAIN.assign(label="one"), "two classes"),
        ("pseudo_label", pairs(9, 0), "not suit sentence pairs"),
        ("silver_pairs", TRAIN, "takes sentence pairs"),
        ("class_words:words=lots", TRAIN, "words must be a whole number"),
        ("auto:learner=forest", TRAIN, "Unknown learner"),
        ("auto:budget=0", TRAIN, "budget is a number"),
    ],
)
def test_bad_input_is_named(method, data, words):
    with pytest.raises(tk.InputError, match=words):
        made(method, data, unlabelled=POOL)
