"""Ordinary files that must not fool the verdict. With random labels, the right score is chance."""

import random

import pandas as pd
import pytest
from support import plan

import textaug_kit as tk
from textaug_kit.datasets.groups import UNIT, units_of
from textaug_kit.datasets.preparation import prepare
from textaug_kit.datasets.splits import validation_folds
from textaug_kit.experiment.execution import trial_data

SAMPLE = tk.load()[["text", "label"]]
RANDOM = SAMPLE[:60].assign(label=random.Random(0).choices("ab", k=60))


def augmented(table):
    return tk.combine(table, tk.augment(table, "eda", quiet=True))


def customers():
    rng = random.Random(1)
    names = ["".join(rng.choices("bcdfghjklmnp", k=7)) for _ in range(50)]
    labels, owners = rng.choices("ab", k=50), [at // 6 for at in range(300)]
    texts = [f"{text} Regards, {names[at]}" for text, at in zip(SAMPLE.text, owners, strict=False)]
    return pd.DataFrame(
        {"text": texts, "label": [labels[at] for at in owners], "Customer ID": owners}
    )


def baseline(table, **options):
    result = tk.compare(table, [], progress=False, **options)
    return result.verdicts.baseline_score.iloc[-1], " ".join(result.notes)


@pytest.mark.parametrize(
    "table",
    [
        augmented(RANDOM)[["text", "label"]],
        augmented(RANDOM)[["text", "label"]][60:],
        augmented(RANDOM).drop(columns="edits"),
        augmented(augmented(RANDOM)),
        pd.concat([RANDOM.assign(text=RANDOM.text + mark) for mark in ("", " !", "...", " ?")]),
    ],
    ids=["bare", "variants alone", "no edits", "twice", "punctuation"],
)
def test_near_copies_stay_on_one_side(table):
    assert baseline(table)[0] < 0.68


def test_near_copies_are_counted_with_and_without_a_test_table():
    bare = augmented(RANDOM)[["text", "label"]]
    assert tk.audit(bare).near_copies > 280 and "nearly repeat" in baseline(bare)[1]
    assert tk.audit(bare[60:], bare[:60]).near_overlap > 220 and tk.audit(RANDOM).near_copies == 0
    planned = plan(pd.concat([bare[60:], SAMPLE[60:99].assign(label="a")]), [], test=RANDOM)
    assert planned.data.training_rows < 45 and "near copies of a test text" in str(planned.notes)


def test_unlabelled_copies_of_test_texts_never_reach_a_method():
    pool = [*(RANDOM.text + "!"), "something else entirely"]
    assert (
        plan(
            SAMPLE[60:120].assign(label=[*"ab"] * 30), [], test=RANDOM, unlabelled=pool
        ).data.unlabelled
        == pool[-1:]
    )
    planned = plan(RANDOM, [], unlabelled=pool)
    split = trial_data(planned.trials[0], planned.data)
    assert len(split.unlabelled) == 49 and set(split.unlabelled).isdisjoint(
        split.tests[""].text + "!"
    )


def test_a_group_stays_together_unless_that_is_turned_off():
    score, notes = baseline(customers(), sizes=200)
    assert score < 0.68 and "same Customer ID" in notes and "--group none" in notes
    assert baseline(customers(), sizes=200, group=False)[0] > 0.85
    renamed = customers().rename(columns={"Customer ID": "who"})
    assert baseline(renamed, sizes=200, group="who")[0] == score


def test_the_interval_and_the_tuning_folds_count_groups():
    table = customers()
    result = tk.compare(table, [], sizes=200, progress=False)
    assert sum(len(run.units) for run in result.outcomes if run.row["method"] == "none") == 50
    assert pd.Series(validation_folds(table, 0)).groupby(table["Customer ID"]).nunique().eq(1).all()


def test_a_text_that_every_group_has_neither_fuses_them_nor_crosses_a_split():
    table = customers()
    table.loc[::6, "text"] = "Thanks!"
    planned = plan(table, [], sizes=150)
    assert planned.data.rows[UNIT].nunique() > 5
    assert not any("Thanks!" in set(table.text[trial.train]) for trial in planned.trials)


def test_groups_of_the_test_table_leave_the_training_and_unlabelled_rows():
    table = customers()
    train, test, pool = table[:200:2], table[1:60:2], table[1::2][25:40].drop(columns="label")
    planned = plan(train, [], test=test, unlabelled=pool)
    assert (planned.data.training_rows, len(planned.data.unlabelled)) == (70, 10)
    with pytest.raises(tk.InputError, match="group=False"):
        plan(table[::2], [], test=table[1::2])


def test_a_split_column_is_obeyed():
    table = SAMPLE[:100].assign(Split=["train"] * 70 + ["dev"] * 10 + ["TEST"] * 20)
    data = plan(table, []).data
    assert (
        data.rows.text.tolist() == [*table.text[:70], *table.text[80:]] and data.training_rows == 70
    )
    assert tk.train(table, "majority").card["data"]["rows"] == 70


def test_scores_are_refused_but_stars_are_classes(tmp_path):
    scores = SAMPLE[:200].assign(label=[1 + at % 41 / 10 for at in range(200)])
    tk.save(scores, file := tmp_path / "scores.csv")
    for table in (scores, tk.load(file)):
        with pytest.raises(tk.InputError, match="continuous scores.*pandas.cut"):
            plan(table, [])
    assert len(plan(tk.load(file, task="classification"), []).data.classes) == 41
    assert len(plan(scores.assign(label=(2 * scores.label).round() / 2), []).data.classes) == 9


@pytest.mark.parametrize("name", ["atis", "snips", "banking77"])
def test_formulaic_requests_keep_their_rows_and_sensible_folds(shared_data, name):
    train, test = (
        tk.load(shared_data / "clean" / name / f"{part}.csv") for part in ("train", "test")
    )
    units = pd.Series(units_of(train))
    assert units.value_counts().max() < 0.01 * len(train) and units.nunique() > 0.8 * len(train)
    assert plan(train, [], test=test).data.training_rows > 0.96 * len(train)


def letters(rng):
    return "".join(rng.choices("bcdfghjklmnp", k=8))


def templated(reference, copies):
    rng = random.Random(2)
    rows = RANDOM[RANDOM.text.str.len() > 30][:20]
    texts = [f"{text} {reference(rng)}" for text in rows.text for _ in range(copies)]
    return pd.DataFrame({"text": texts, "label": rows.label.repeat(copies).tolist()})


@pytest.mark.parametrize(
    "reference",
    [
        lambda rng: f"Ref {rng.randrange(10**6)}, case {rng.randrange(10**4)}",
        lambda rng: f"[INV-{rng.getrandbits(40):x}7] {rng.randint(1, 28)}/{rng.randint(1, 12)}",
        lambda rng: f"({rng.randrange(100)} items, £{rng.randrange(900)}.{rng.randrange(99)})",
        lambda rng: " ".join(f"https://x.example/{letters(rng)}" for _ in range(4)),
        lambda rng: f"@{letters(rng)} {letters(rng)}.{letters(rng)}@{letters(rng)}.example",
    ],
)
@pytest.mark.parametrize("copies", [3, 70])
def test_reference_numbers_do_not_make_a_text_new(reference, copies):
    units = pd.Series(units_of(templated(reference, copies)))
    assert units.value_counts().tolist() == [copies] * 20


def test_booking_codes_of_letters_alone_do_not_make_a_text_new():
    table = templated(lambda rng: f"your booking is now {letters(rng).upper()}", 70)
    assert pd.Series(units_of(table)).value_counts().tolist() == [70] * 20


def test_a_few_words_in_capitals_are_not_codes():
    texts = ["we found the hotel GREAT", "we found the hotel AWFUL", *SAMPLE.text[:100]]
    units = units_of(pd.DataFrame({"text": texts, "label": "a"}))
    assert units[0] != units[1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("the total is 80", "the total is -80"),
        ("3 stars", "5 stars"),
        ("see https://bank.example/login", "see https://prizes.example/win"),
        (
            "Senior C++ developer wanted for harbour logistics",
            "Senior C# developer wanted for harbour logistics",
        ),
        ("the courier left my wardrobe outside :)", "the courier left my wardrobe outside :("),
        (
            "We can repair your antique brass telescope",
            "We cannot repair your antique brass telescope",
        ),
        (
            "Ich kann das alte Fernrohr aus Messing gut reparieren",
            "Ich kann das alte Fernrohr aus Messing nicht gut reparieren",
        ),
    ],
)
def test_a_sign_or_a_negation_makes_a_text_new(one, other):
    train = pd.DataFrame({"text": [one, "hm"], "label": ["a", "b"]})
    test = pd.DataFrame({"text": [other], "label": ["b"]})
    assert plan(train, [], test=test).data.training_rows == 2


@pytest.mark.parametrize("name", ["split", "Usage"])
@pytest.mark.parametrize("held_out", ["heldout", "Test Set", "evaluation", "val_1"])
def test_only_rows_marked_for_training_are_trained_on(name, held_out):
    table = SAMPLE[:40].assign(**{name: ["Training set"] * 30 + [held_out] * 10})
    assert tk.train(table, "majority").card["data"]["rows"] == 30
    assert set(tk.compare(table, [], repeats=1, progress=False).predictions.test_row) == {
        *range(30, 40)
    }


def test_unknown_parts_are_counted_and_a_file_with_no_training_rows_is_refused():
    table = SAMPLE[:40].assign(split=["train"] * 30 + ["spare"] * 6 + [None] * 4)
    assert "holds out, not used: 10." in str(tk.train(table, "majority").card["notes"])
    table = table.assign(split=["dev"] * 30 + ["test"] * 10)
    with pytest.raises(tk.InputError, match="marks no row for training"):
        tk.train(table, "majority")
    assert tk.train(table.drop(columns="split"), "majority").card["data"]["rows"] == 40


def test_generated_rows_of_a_split_table_are_trained_on():
    table = SAMPLE[:40].assign(split=["train"] * 30 + ["test"] * 10)
    assert tk.train(tk.combine(table, SAMPLE[40:45]), "majority").card["data"]["rows"] == 35


def test_nothing_is_claimed_about_groups_that_the_test_table_does_not_name():
    table = customers()
    planned = plan(table[::2], [], test=table[1::2].drop(columns="Customer ID"))
    assert not planned.data.unseen_groups and "scores are for new" not in str(planned.notes)
    assert "may share values of Customer ID" in str(planned.notes)


def test_one_group_a_class_is_refused_before_any_run():
    table = SAMPLE[:60].assign(author=[*"abcdef"] * 10, label=[*"uvwxyz"] * 10)
    with pytest.raises(tk.InputError, match="each class are one author.*group=False"):
        plan(table, [])
    assert plan(table, [], group=False).trials


def test_a_class_that_lost_its_last_row_to_the_test_file_counts_as_absent():
    only = SAMPLE[100:101].assign(label="c")
    test = pd.concat([only, SAMPLE[101:104].assign(label="c"), SAMPLE[104:120].assign(label="a")])
    notes = prepare(pd.concat([RANDOM, only]), test=test).notes
    assert "Test rows of a class that the training data lacks, scored as errors: 4." in notes
