import random
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import textaug_kit as tk
from textaug_kit import report
from textaug_kit.cli import main
from textaug_kit.experiment.execution import Outcome
from textaug_kit.learners import catalogue
from textaug_kit.learners.catalogue import as_learner
from textaug_kit.learners.training import Training
from textaug_kit.methods import CATALOGUE, Method, NewRow
from textaug_kit.report import findings as running
from textaug_kit.report import plan_study
from textaug_kit.report import study as planning
from textaug_kit.report.diagnostics import confusions, doubtful_labels, harder_splits
from textaug_kit.report.findings import clearly_beats, score_of

SAMPLE = tk.load()[["text", "label"]]
EVEN = SAMPLE[SAMPLE.label.isin(["billing", "delivery", "returns"])].groupby("label").head(80)
WORDS = sorted(set(" ".join(SAMPLE.text).split()))
SHUFFLED = EVEN.sample(frac=1, random_state=0)


@pytest.fixture
def plan(tmp_path):
    def plan(table, test=None, **settings):
        tk.save(table, tmp_path / "train.jsonl")
        if test is not None:
            tk.save(test, settings.setdefault("test", str(tmp_path / "test.jsonl")))
        usual = {"quick": True, "methods": "swap", "repeats": 2, "jobs": 1}
        return plan_study(data=str(tmp_path / "train.jsonl"), **usual | settings)

    return plan


@pytest.fixture
def findings(plan, monkeypatch):
    monkeypatch.setattr(running, "score", lambda *_, **__: pd.DataFrame({"metric": []}))
    return lambda *tables, **settings: report.run_study(plan(*tables, **settings), progress=False)


def advice(found):
    return " ".join(report.advice_in_words(found))


def html(view):
    return BeautifulSoup(str(view), "html.parser")


def commands(view):
    blocks = (code.text.replace("\\\n", "") for code in html(view).select("pre code"))
    return [shlex.split(block)[1:] for block in blocks]


def arm_names(study):
    return [arm.name for arm in study.methods[-1].arms[2:]]


def test_a_study_reads_parameters_as_plain_papermill_passes_them():
    study = plan_study(methods="[eda, swap]", sizes=50, rebalance="false", quick="true")
    assert arm_names(study) == ["eda", "swap"]
    assert {trial.size for trial in study.methods[0].trials} == {50}
    assert study.settings.quick is True and study.settings.rebalance is False


def test_methods_are_read_as_everywhere_else(plan):
    listed = 'policy_search:operations=["swap","deletion"],swap:strength=0.3,keyboard'
    arms = plan(EVEN, methods=listed, strength=0.2).methods[0].arms[2:]
    assert arms[0].method.settings["operations"] == ["swap", "deletion"]
    assert [arm.method.strength for arm in arms[1:]] == [0.3, 0.2]
    result = tk.compare(EVEN, "eda,swap", sizes=10, repeats=1, progress=False)
    assert [*result.methods][1:] == arm_names(plan(EVEN, methods="eda,swap")) == ["eda", "swap"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"text": "words"}, "words"),
        ({"methods": "eda,synonim"}, "synonim"),
        ({"methods": "eda:power=2"}, "power"),
        ({"methods": "auto", "strength": 0.2}, "does not apply"),
        ({"sizes": "many"}, "many"),
        ({"learner": "svm"}, "svm"),
        ({"ratings": "nowhere.csv"}, "nowhere.csv"),
        ({"rows": "nowhere.csv"}, "nowhere.csv"),
        ({"rebalance": True, "n": 2}, "does not apply"),
        ({"tuned": True}, "not with quick"),
        ({"repeats": 0}, "repeats"),
        ({"speed": 3}, "speed"),
    ],
)
def test_planning_refuses_a_wrong_setting(plan, settings, cause):
    with pytest.raises(tk.InputError, match=cause):
        plan(EVEN, **settings)


def test_default_methods_that_cannot_matter_are_left_out(plan):
    assert arm_names(plan(EVEN, methods=None)) == ["eda", "synonym", "keyboard"]
    quick = plan(SAMPLE, methods=None, language="de")
    assert "synonym" not in [arm.name for arm in [*quick.methods[0].arms, *quick.levelling.arms]]
    full = {"methods": None, "quick": False, "learner": "tfidf"}
    assert arm_names(plan(EVEN, **full)) == ["eda", "synonym", "keyboard", "auto"]
    german = plan(EVEN, language="de", **full)
    assert "synonym" not in arm_names(german) and "English" in german.left_out["synonym"]


def test_a_few_rows_with_a_large_test_file_get_few_repeats(plan):
    texts = [" ".join(random.Random(row).choices(WORDS, k=9)) for row in range(3_000)]
    test = pd.DataFrame({"text": texts, "label": "billing"})
    study = plan(SHUFFLED[:90], test, quick=False, methods=None, repeats=None)
    assert [len(one.trials) for one in study.methods] == [5, 5]
    assert len(study.tuned.trials) == 1


def test_a_method_that_made_no_rows_says_why(findings):
    found = findings(EVEN[::4], methods="synonym", language="de")
    assert "only on English" in advice(found) and "only on English" in report.show_methods(found)
    assert not html(report.show_methods(found))(["img", "table"])


def test_auto_with_nothing_to_add_says_what_to_give_it(findings, monkeypatch):
    idle = Method("auto", lambda context: lambda wanted: [], kind="generate", decides_amount=True)
    monkeypatch.setitem(CATALOGUE, "auto", idle)
    assert "--unlabelled" in advice(findings(EVEN[::4], methods="auto"))


def runs(right):
    parts = (right - right.mean()) / np.sqrt(len(right) * (len(right) - 1))
    return [Outcome({"micro_f1": right.mean()}, np.arange(len(right)), parts)]


def test_only_a_clear_lead_beats_the_simpler_model():
    simple = runs(np.arange(200) < 120)
    assert not clearly_beats(runs(np.roll(np.arange(200) < 124, 9)), simple, "micro_f1")
    assert clearly_beats(runs(np.arange(200) < 150), simple, "micro_f1")


def test_the_stated_score_holds_for_the_luckiest_of_equal_candidates():
    rng = np.random.default_rng(0)
    covered = {1: 0, 8: 0}
    for _ in range(200):
        luckiest = runs(max(rng.random((8, 300)) < 0.7, key=np.mean))
        for candidates in covered:
            stated = score_of(luckiest, "micro_f1", candidates)
            covered[candidates] += stated.low <= 0.7 <= stated.high
    assert covered[8] >= 188 and covered[1] < 180


def test_random_labels_get_no_command_and_a_model_that_warns(findings, tmp_path, capsys):
    found = findings(SAMPLE[:80].assign(label=random.Random(0).choices("ab", k=80)))
    assert report.advice_in_words(found)[0] == "Do not rely on a model yet."
    assert "textaug-kit" not in report.show_advice(found, "out") + report.show_methods(found)
    report.save_findings(found, tmp_path)
    files = [str(tmp_path / name) for name in ("model", "train.jsonl")]
    assert main(["predict", *files, "--out", str(tmp_path / "out.csv")]) == 0
    assert "Do not rely on a model yet." in capsys.readouterr().err


def test_a_method_that_helps_is_recommended_saved_ticked_and_shown(findings, monkeypatch):
    secret = SHUFFLED[24:130].to_numpy()

    def build(context):  # Its rows show how many real ones it was given.
        mark = f" [{len(context.training)}]"
        rows = [NewRow(text + mark, changes={"label": label}, weight=1.0) for text, label in secret]
        return lambda wanted: rows

    oracle = Method("oracle", build, kind="generate", decides_amount=True)
    monkeypatch.setitem(CATALOGUE, "oracle", oracle)
    test = SHUFFLED[130:]
    found = findings(SHUFFLED[:24], test, methods="swap,oracle", repeats=3, sizes="12,24")
    assert "with the rows that oracle adds" in report.advice_in_words(found)[0]
    assert "--method oracle" in report.show_advice(found)
    (augment,) = commands(report.show_methods(found))
    assert augment[0] == "augment" and augment[-1] == "augmented_oracle_for_tfidf.csv"
    score = np.mean(found.model.predict(test) == test.label)
    assert score == pytest.approx(found.score.value, abs=0.02)
    assert "beyond the measured curve" in report.show_label_value(found)

    (ticked,) = [row for row in html(report.show_learners(found))("tr") if "✓" in row.text]
    assert "tfidf with oracle" in ticked.text and f"{100 * found.score.value:.1f}" in ticked.text
    assert len(found.own_rows) == found.model.card["data"]["new_rows"]
    shown = html(report.show_new_texts(found)).table.tbody("tr")
    assert len(shown) == 9 and all(row.text.endswith("[24]") for row in shown)


def test_the_examples_and_the_scorecard_are_the_recommended_learners(findings, monkeypatch):
    def build(context):
        return lambda wanted: [NewRow(f"for {context.learner}", changes={"label": "billing"})]

    def stronger(table, training):  # It has also seen the held-out rows.
        return as_learner("tfidf").train(EVEN, replace(training, tune=False))

    monkeypatch.setitem(CATALOGUE, "sign", Method("sign", build, kind="generate"))
    monkeypatch.setattr(catalogue, "LEARNERS", list(catalogue.LEARNERS))
    tk.register_learner(tk.Learner("stronger", "", stronger))
    monkeypatch.setattr(planning, "STRONG", "stronger")
    monkeypatch.setattr(planning, "FULL", replace(planning.FULL, tuned_characters=0))
    found = findings(EVEN[::6], methods="sign", quick=False, repeats=5)
    assert found.choice.learner == "stronger" and set(found.examples.text) == {"for stronger"}
    assert "For the fast word-count model, which is not the" in report.show_methods(found)
    assert "sign for the learner stronger." in report.show_new_texts(found)


def test_ready_rows_that_help_are_in_the_model_and_its_command(findings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tk.save(SHUFFLED[24:130], "written.csv")
    found = findings(SHUFFLED[:24], SHUFFLED[130:], rows="written.csv", repeats=3)
    assert "with the rows that written adds" in advice(found)
    (train,) = commands(report.show_advice(found))
    assert "--rows" in train and main(train) == 0
    again = tk.load_model("model")
    np.testing.assert_allclose(again.predict_proba(SAMPLE), found.model.predict_proba(SAMPLE))


def test_imbalanced_data_leads_with_macro_f1_and_its_rare_class(findings):
    table = pd.concat([EVEN[EVEN.label != "billing"], EVEN[EVEN.label == "billing"][:12]])
    found = findings(table, sizes=60)
    words = advice(found)
    assert "macro-F1" in words and "rarest class, “billing”" in words
    assert "threshold" in set(found.balancing[0].verdicts.method)
    balancing = html(report.show_balancing(found))
    assert "Class weights are compared with “none” and “threshold”." in balancing.text
    assert all(
        table.find_previous("p").text.startswith("Each line") for table in balancing("table")
    )
    models = html(report.show_learners(found)).text
    assert "Macro-F1 is the mean" in models and "tfidf, the fast word-count model:" in models
    assert "encoder" not in models and "dash" not in models
    assert "(tried on 60 rows)" in words or "Too few" in words


def test_balancing_has_enough_repeats_for_a_verdict_on_a_large_file(monkeypatch):
    monkeypatch.setattr(planning, "ENOUGH_TEST_ROWS", 100)
    study = plan_study(quick=True)
    assert sum(trial.size == study.size for trial in study.models.trials) == 1
    assert len(study.balancing["tfidf"].trials) == 5


def test_classes_with_no_training_rows_are_set_apart(findings):
    unknown = SAMPLE[~SAMPLE.label.isin(EVEN.label)][:30]
    found = findings(SHUFFLED[:60], pd.concat([SHUFFLED[60:120], unknown]))
    page = html(report.show_failures(found))
    assert {row.td.text for row in page.table.tbody("tr")} == set(EVEN.label)
    assert f"{unknown.label.nunique()} classes with no rows to train on" in page.summary.text
    assert not any(f"“{name}” taken" in page.text for name in unknown.label)
    truth = found.tested[found.tested.label == "billing"]
    assert found.classes.recall["billing"] == (truth.prediction == "billing").mean()
    assert found.classes.trained["billing"] == (SHUFFLED[:60].label == "billing").sum()


def test_rows_that_a_test_file_repeats_are_said_to_be_left_out(findings):
    assert "left out" in report.show_learners(findings(SHUFFLED[:40], SHUFFLED[35:80]))
    assert "left out" not in report.show_learners(findings(SHUFFLED[:40]))


def test_several_labels_end_in_a_saved_model_and_print_as_words(findings, tmp_path):
    labels = [(label, "long") if len(text) > 70 else (label,) for text, label in EVEN.to_numpy()]
    found = findings(EVEN.assign(label=labels)[::2], sizes=40)
    report.save_findings(found, tmp_path)
    assert isinstance(tk.load_model(tmp_path / "model").predict("my bill")[0], tuple)
    page = html(report.show_failures(found) + report.show_new_texts(found)).text
    assert "missed" in page and "('" not in page + (tmp_path / "mistakes.csv").read_text()


def test_entity_data_speaks_of_mentions(findings):
    found = findings(tk.load("sample-entities")[:60], sizes=20, n=1)
    view = report.show_failures(found)
    assert "test mentions" in view and "<mark" in view and "class" not in view.striptags()
    hits = sum(len({*row.spans} & {*row.prediction}) for row in found.tested.itertuples())
    recall = hits / found.tested.spans.map(len).sum()
    assert f"It finds {recall:.0%} of the true mentions" in advice(found)
    assert "class" not in advice(found)


def test_mistakes_on_worked_examples():
    tested = pd.DataFrame({"text": [*"vwxyz"], "label": [*"aaabb"], "prediction": [*"abbba"]})
    commonest = confusions(tested, "classification").iloc[0]
    assert commonest[["truth", "prediction", "count"]].tolist() == ["a", "b", 2]
    spans = {"spans": [[tk.Span(9, 14, "town")]], "prediction": [[tk.Span(0, 4, "town")]]}
    mistakes = confusions(pd.DataFrame({"text": ["Mark saw Leeds"], **spans}), "entities")
    assert mistakes.span[mistakes.prediction.isna()].item() == (9, 14)
    assert mistakes.span[mistakes.truth.isna()].item() == (0, 4)


def test_flipped_labels_are_the_most_doubted():
    rows = EVEN.reset_index(drop=True)
    flipped = rows.index[rows.label == "billing"][:5]
    rows.loc[flipped, "label"] = "delivery"
    assert len(flipped.intersection(doubtful_labels(rows, as_learner("tfidf"), 0).index[:8])) >= 3


def test_large_data_is_sampled_and_the_page_says_so(findings, monkeypatch):
    small = replace(planning.QUICK, rows=100, work=1_000)
    monkeypatch.setattr(planning, "QUICK", small)
    found = findings(EVEN, sizes=20)
    assert found.study.size == pytest.approx(80, abs=5)
    assert "a random 100 of your 240 rows" in advice(found)
    assert "a random 100 of them" in report.show_learners(found)
    assert "A random 100 of your training rows were checked" in report.show_failures(found)
    assert EVEN.text.iloc[found.tested["_row"]].tolist() == found.tested.text.tolist()


def signed_texts(writers=30, each=5):
    """Random words, whose label follows only from the writer's signature."""
    rng = random.Random(0)
    words = sorted({word for text in SAMPLE.text for word in text.split() if word.isalpha()})
    rows = []
    for writer in range(writers):
        signature = "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=9))
        label = rng.choice(["keep", "drop"])
        rows += [(" ".join([*rng.sample(words, 4), signature]), label, writer) for _ in range(each)]
    return pd.DataFrame(rows, columns=["text", "label", "branch"])


def test_the_first_screen_gives_the_score_on_new_values_of_any_column(findings):
    table = signed_texts()
    found = findings(table.assign(desk=np.arange(len(table)) % 7), sizes=20)
    splits = found.splits.set_index("column")
    assert splits.falls.to_dict() == {"branch": True, "desk": False}
    usual, harder = splits.loc["branch", ["usual", "harder"]]
    assert usual > 0.9 and harder < 0.7
    sentence = report.advice_in_words(found)[2]
    assert all(part in sentence for part in (f"{100 * usual:.0f}", f"{100 * harder:.0f}", "branch"))
    assert "new values of desk" in report.show_learners(found)


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: f"{day:%Y-%m-%dT%H:%M}",
        lambda day: f"{day:%d/%m/%Y}",
        lambda day: f"{day:%m/%d/%Y}",
        lambda day: f"{day:%d %B %Y}",
        lambda day: int(day.timestamp()),
    ],
)
def test_a_column_of_dates_is_tested_on_its_latest_rows(plan, spell):
    table = signed_texts(writers=40)
    days = pd.Timestamp("2023-11-03") + pd.to_timedelta(3 * table.pop("branch"), "D")
    table = table.assign(seen=days.map(spell)).sample(frac=1, random_state=0)
    (row,) = harder_splits(plan(table)).itertuples()
    assert row.is_dates and row.falls and row.usual > 0.9 and row.harder < 0.75


def test_columns_that_reveal_no_leak_raise_no_alarm(plan):
    rng = np.random.default_rng(0)
    rows = SAMPLE[:300]
    table = rows.assign(
        code=rows.label.str.upper(),
        shop=rng.integers(0, 30, len(rows)),
        price=rng.integers(0, 50, len(rows)) / 4,
        serial=np.arange(len(rows)),
        day=[f"2024-05-{day:02}" for day in rng.integers(1, 29, len(rows))],
    )
    splits = harder_splits(plan(table))
    assert set(splits.column) == {"shop", "day"} and not splits.falls.any()


def test_a_test_file_of_new_values_needs_no_second_score(plan):
    table = signed_texts()
    assert harder_splits(plan(table[:120], table[120:])).empty
    assert harder_splits(plan(table[table.index % 5 > 0], table[::5])).falls.all()


def test_new_groups_are_claimed_only_where_that_was_checked(findings):
    table = SHUFFLED.assign(author=np.arange(len(EVEN)) % 5)
    found = findings(table, sizes=40)
    assert found.score.low > 0.6 and "author that the model has not seen" in advice(found)
    words = advice(findings(table[:60], SHUFFLED[60:100]))
    assert "has not seen" not in words and "does not give every row's author" in words


def test_a_class_that_most_folds_lack_still_counts_in_macro_f1():
    table = SAMPLE[:72].assign(label=["common"] * 70 + ["rare"] * 2)
    result = tk.compare(table, [], learner="majority", headline="macro_f1", progress=False)
    assert result.verdicts.baseline_score.item() == pytest.approx(70 / 142, abs=0.01)


def test_a_report_on_an_augmented_file_saves_the_model_that_it_tested(findings):
    table = tk.combine(EVEN[::4], tk.augment(EVEN[::4], "keyboard", quiet=True))
    found = findings(table)
    assert found.model.card["data"]["rows"] == 60 and "--method none" in report.show_advice(found)
    assert tk.train(table, "tfidf", "swap", n=1).card["data"]["new_rows"] <= 60
    with pytest.raises(tk.InputError, match="only augmented rows"):
        tk.train(table[60:], "tfidf")


def test_tuned_is_tried_where_there_is_time_or_on_request(plan, monkeypatch):
    full = {"quick": False, "repeats": None}
    study = plan(EVEN, **full)
    assert [trial.size for trial in study.tuned.trials] == [study.size] * 5
    monkeypatch.setattr(planning, "FULL", replace(planning.FULL, tuned_characters=40_000))
    assert 0 < len(plan(EVEN, **full).tuned.trials) < 5
    monkeypatch.setattr(planning, "FULL", replace(planning.FULL, tuned_characters=1_000))
    assert plan(EVEN, **full).tuned is None and plan(EVEN, tuned=True, **full).tuned


def stand_in_for_encoders(monkeypatch, knows_the_answers):
    def fit(table, training):
        return as_learner("tfidf").train(EVEN if knows_the_answers else table, Training(tune=False))

    others = [entry for entry in catalogue.LEARNERS if entry.name != "tuned"]
    monkeypatch.setattr(catalogue, "LEARNERS", [*others, tk.Learner("tuned", "", fit)])
    for module in (planning, running):
        monkeypatch.setattr(module, "STRONG", "tfidf")


@pytest.mark.parametrize("knows_the_answers", [True, False])
def test_tuned_is_recommended_only_on_evidence(findings, monkeypatch, knows_the_answers):
    stand_in_for_encoders(monkeypatch, knows_the_answers)
    found = findings(SHUFFLED[:20], SHUFFLED[100:], quick=False)
    assert found.model.card["learner"] == ("tuned" if knows_the_answers else "tfidf")
    assert "tuned" in report.show_learners(found) and "textaug-kit" not in report.show_learners(
        found
    )
    assert "Going from" in report.show_label_value(found)
    untried = replace(found, study=replace(found.study, tuned=None))
    assert "--tuned" in commands(report.show_learners(untried))[0]


def test_tuned_is_set_against_the_best_method_that_it_beat(findings, monkeypatch, tmp_path):
    stand_in_for_encoders(monkeypatch, knows_the_answers=True)
    tk.save(SHUFFLED[24:100], tmp_path / "written.csv")
    settings = {"quick": False, "rows": str(tmp_path / "written.csv"), "repeats": 3}
    found = findings(SHUFFLED[:24], SHUFFLED[100:], **settings)
    beaten = found.at_full_size.query("method == 'written'").score.item()
    assert found.choice.learner == "tuned"
    assert f"{100 * beaten:.0f} for the fast word-count model with written" in advice(found)
    assert "tfidf with written" in report.show_learners(found)


def test_the_first_screen_says_when_tuned_was_tested_on_fewer_rows(findings, monkeypatch):
    stand_in_for_encoders(monkeypatch, knows_the_answers=True)
    monkeypatch.setattr(planning, "FULL", replace(planning.FULL, tuned_characters=15_000))
    found = findings(EVEN[::4], quick=False, repeats=5)
    tested = sum(len(trial.tests[""]) for trial in found.study.tuned.trials)
    assert tested < 60 and f"tuned model was tested on only {tested} rows" in advice(found)
    assert "--tuned" in commands(report.show_learners(found))[0]


def test_an_encoder_always_gets_some_comparison():
    study = plan_study(quick=True, learner="embedding", sizes=700, n=40)
    assert arm_names(study) == ["eda"]
