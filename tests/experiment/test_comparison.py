import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from support import plan

import textaug_kit as tk
from textaug_kit.datasets.groups import UNIT
from textaug_kit.datasets.splits import stratified_sample

SAMPLE = tk.load()
TRAIN, TEST = SAMPLE[:600], SAMPLE[600:]


def compare(data=TRAIN, methods=("swap",), **options):
    defaults = {"test": TEST, "sizes": [60], "repeats": 3, "progress": False}
    return tk.compare(data, methods, **defaults | options)


def verdict(result, method):
    return result.verdicts.set_index("method").loc[method]


def test_the_baseline_and_the_control_always_run_and_copying_changes_nothing():
    result = compare()
    assert result.runs.groupby("method").size().to_dict() == {"none": 3, "duplicate": 3, "swap": 3}
    assert verdict(result, "duplicate")[["gain", "low", "high", "p_value"]].tolist() == [0, 0, 0, 1]
    scores = result.runs.groupby("method").micro_f1.mean()
    assert verdict(result, "swap").gain == pytest.approx(scores["swap"] - scores["none"])
    assert result.runs.query("method == 'duplicate'").synthetic_rows.eq(240).all()


@pytest.mark.models
def test_the_embedding_learner_beats_tfidf_on_few_rows_and_ignores_copies():
    result = compare(methods=[], learner="embedding", repeats=2)
    assert abs(verdict(result, "duplicate").gain) < 0.005
    assert result.runs.micro_f1.min() > compare(methods=[], repeats=2).runs.micro_f1.max()


def test_a_method_that_destroys_the_text_hurts():
    words = " ".join(TRAIN.text).split()

    def salad(text):
        return " ".join(random.choices(words, k=len(text.split())))

    assert verdict(compare(methods=[salad], sizes=[150], repeats=5), "salad").verdict == "hurts"


def test_a_method_that_brings_real_information_helps():
    label_of = dict(zip(TRAIN.text, TRAIN.label, strict=True))
    texts_of = TRAIN.groupby("label").text.agg(list)

    def oracle(text):
        return random.choice(texts_of[label_of[text]])

    assert verdict(compare(methods=[oracle], repeats=5), "oracle").verdict == "helps"


def test_a_few_test_rows_that_do_not_move_rule_no_gain_out():
    found = verdict(compare(methods=["aeda"], test=TEST[:12], repeats=2), "aeda")
    assert found.gain == 0 and found.high > 0.2


def test_a_failing_or_idle_method_costs_no_other_its_verdict():
    def broken(text):
        raise RuntimeError("out of ink")

    result = compare(methods=[broken, "swap", tk.method("ocr", strength=0)], repeats=2)
    assert (
        verdict(result, "broken").verdict == "failed"
        and "out of ink" in verdict(result, "broken").note
    )
    assert np.isfinite(verdict(result, "swap").gain)
    assert verdict(result, "ocr:strength=0")[["gain", "verdict"]].tolist() == [0, "not tested"]


def test_no_test_text_is_trained_on_even_as_a_variant(trained_on):
    leaky = pd.concat(
        [TRAIN[:50], TEST[:20].assign(text=TEST.text[:20].str.upper(), spans=[[]] * 20)]
    )
    result = compare(
        leaky, [lambda text: TEST.text.iloc[0]], learner="spy", sizes=None, resume=False
    )
    assert any("test file holds their text: 20" in note for note in result.notes)
    assert all(set(table.text) == set(TRAIN.text[:50]) for table in trained_on)


def test_a_test_pair_is_removed_from_training_either_way_round():
    pairs = pd.DataFrame({"text": [*"abc"], "text_pair": [*"xyz"], "label": [0, 1, 0]})
    test = pd.DataFrame({"text": ["z"], "text_pair": ["c"], "label": [0]})
    assert plan(pairs, [], test=test).data.training_rows == 2


def test_folds_keep_a_pair_with_its_reverse_and_with_rows_of_the_same_text():
    rows = [(f"first {n}", f"second {n} {k}", k) for n in range(20) for k in (0, 1)]
    rows += [(second.upper(), first, label) for first, second, label in rows]
    planned = plan(pd.DataFrame(rows, columns=["text", "text_pair", "label"]), [])
    families = planned.data.rows.text.str.split().str[1]
    assert len(set(planned.data.rows[UNIT])) == 20 and len(planned.trials) == 5
    assert all(set(families[t.train]).isdisjoint(families[t.tests[""]]) for t in planned.trials)


def test_folds_keep_identical_texts_together_and_test_every_row_once():
    planned = plan(pd.concat([TRAIN[:100]] * 3), "swap")
    texts = planned.data.rows.text
    assert all(set(texts[t.train]).isdisjoint(texts[t.tests[""]]) for t in planned.trials)
    whole = [trial for trial in planned.trials if trial.size == 240]
    assert sorted(np.concatenate([trial.tests[""] for trial in whole])) == list(range(300))


def test_variants_made_before_the_split_are_set_aside():
    more = tk.augment(TRAIN[:100], "swap", quiet=True)
    assert len(plan(tk.combine(TRAIN[:100], more), "swap").data.rows) == 100
    with pytest.raises(tk.InputError, match="only augmented rows"):
        plan(more, "swap")


def test_every_arm_trains_on_the_same_samples(trained_on):
    compare(learner="spy", repeats=2, resume=False)
    samples = [tuple(table.text[:60]) for table in trained_on]
    assert len(samples) == 6 and len(set(samples)) == 2


@given(st.lists(st.sampled_from("aaaaabbcd"), min_size=2, max_size=60), st.data())
def test_samples_follow_the_class_shares(labels, data):
    size = data.draw(st.integers(1, len(labels)))
    rows = stratified_sample(labels, size, seed=size)
    assert len(set(rows)) == size
    for label in set(labels):
        drawn = sum(labels[row] == label for row in rows)
        assert abs(drawn - size * labels.count(label) / len(labels)) < 1


def test_an_absent_class_is_reported_and_still_counts():
    result = compare(
        TRAIN[TRAIN.label != "feedback"].pipe(
            lambda t: pd.concat([t, TRAIN[TRAIN.label == "feedback"][:1]])
        ),
        [],
        sizes=[20],
    )
    assert (
        result.runs.absent_classes.str.contains("feedback").all()
        and result.runs.f1_feedback.eq(0).all()
    )
    assert result.runs.macro_f1.tolist() == pytest.approx(
        result.runs.filter(regex="^f1_").mean(axis=1).tolist()
    )
    assert any("lack a class" in note for note in result.notes)


def test_the_whole_set_is_repeated_under_other_seeds_and_large_sizes_are_dropped():
    planned = plan(TRAIN[:80], "swap", test=TEST, sizes=[80, 500])
    assert {trial.size for trial in planned.trials} == {80}
    assert len({trial.seed for trial in planned.trials}) == 5
    assert any("dropped" in note and "500" in note for note in planned.notes)


def test_one_repeat_is_too_few_to_tell_and_its_bounds_are_those_that_are_possible():
    found = verdict(compare(repeats=1), "swap")
    assert found.verdict == "too few repeats to tell"
    assert (found.low, found.high) == (-found.baseline_score, 1 - found.baseline_score)


def test_several_test_tables_share_the_trained_models(trained_on):
    noisy = TEST.assign(text=TEST.text.str[:12], spans=[[]] * len(TEST))
    result = compare(test={"clean": TEST, "cut": noisy}, learner="spy")
    assert len(trained_on) == 9 and len(result.runs) == 18
    scores = result.verdicts.groupby("test").baseline_score.mean()
    assert scores["clean"] > scores["cut"] + 0.1
    assert set(result.per_class.test) == {"clean", "cut"} and "cut" in result.to_markdown()


def test_default_sizes_end_at_the_whole_training_set_or_the_cap():
    assert {trial.size for trial in plan(TRAIN, "swap", test=TEST).trials} == {100, 600}
    capped = plan(TRAIN, "swap", test=TEST, max_size=300)
    assert max(trial.size for trial in capped.trials) == 300 and "300 of 600" in capped.notes[0]


def test_the_whole_set_run_trains_on_the_file_that_augment_writes(trained_on):
    compare(TRAIN[:80], ["eda"], learner="spy", sizes=None, repeats=1, seed=3, resume=False)
    written = tk.combine(TRAIN[:80], tk.augment(TRAIN[:80], "eda", seed=3, quiet=True))
    assert trained_on[-1][["text", "weight"]].equals(written[["text", "weight"]])


def test_rebalancing_is_judged_against_class_weights_by_macro_f1():
    result = compare(rebalance=True, sizes=[100], repeats=2)
    assert set(result.verdicts.method) == {"none", "oversampling", "undersampling", "swap"}
    scores = result.runs.groupby("method").macro_f1.mean()
    assert verdict(result, "swap").gain == pytest.approx(scores["swap"] - scores["class_weights"])
    assert scores["none"] < scores["class_weights"]
    assert scores["oversampling"] == pytest.approx(scores["class_weights"], abs=0.03)
    assert result.runs.query("method == 'undersampling'").real_rows.max() < 50


def test_any_pipeline_serves_as_a_learner():
    weighted = compare(learner=make_pipeline(TfidfVectorizer(), MultinomialNB()), repeats=2)
    assert abs(verdict(weighted, "duplicate").gain) < 0.03 and weighted.runs.micro_f1.min() > 0.3
    unweighted = compare(
        learner=make_pipeline(TfidfVectorizer(), KNeighborsClassifier()), repeats=2
    )
    assert any("no row weights" in note for note in unweighted.notes)


def test_two_settings_of_one_method_get_two_names():
    arms = plan(
        TRAIN, ["swap", tk.method("swap", strength=0.5), "swap", "none", str.upper, bytes.upper]
    ).arms
    assert [arm.name for arm in arms] == [
        "none",
        "duplicate",
        "swap",
        "swap:strength=0.5",
        "upper",
        "upper 2",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": TRAIN.assign(label="same")}, "only one class"),
        ({"data": TRAIN[["text"]]}, r"needs a label column\.$"),
        ({"data": TRAIN.assign(label=range(600)), "test": None}, "does not hold classes"),
        ({"data": TEST}, "also in the test file"),
        ({"data": TRAIN[:6], "test": None}, "too few"),
        ({"test": TEST.assign(label="x")}, "match none"),
        ({"methods": ["edda"]}, "Did you mean 'eda'"),
        ({"learner": "svm"}, "Unknown learner"),
        ({"headline": "auc"}, "Unknown headline"),
        ({"group": "nobody"}, "Unknown group column"),
        ({"sizes": [0]}, "size"),
        ({"repeats": 0}, "repeats"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(tk.InputError, match=message):
        compare(**options)


def test_a_test_table_that_was_not_given_is_named():
    result = compare(test={"clean": TEST, "typos": TEST[:50]}, methods=[], repeats=1)
    with pytest.raises(tk.InputError, match="Did you mean 'typos'"):
        result.on("typo")


def test_the_plain_interval_does_not_widen_with_more_methods_or_a_smaller_alpha():
    def swap(methods, **options):
        return verdict(compare(methods=methods, **options), "swap")

    alone = swap(["swap"])
    strict = swap(["swap"], alpha=0.01)
    assert (alone.low, alone.high) == (alone.plain_low, alone.plain_high)
    assert strict.low < alone.low == strict.plain_low
    crowded = swap(["swap", str.upper, lambda text: text[:20]])
    assert crowded.low < crowded.plain_low == alone.low


def test_a_runs_sample_and_variants_are_those_that_it_trained_on(trained_on):
    result = compare(learner="spy", repeats=2)
    rows = pd.concat([result.sample(60, 1), result.variants("swap", 60, 1)])
    assert rows.text.tolist() == trained_on[-1].text.tolist()
    assert TRAIN.text[rows.data_row[:60]].tolist() == rows.text[:60].tolist()
