import numpy as np
import pandas as pd
import pytest
from scipy import stats

import textaug_kit as tk
from textaug_kit.benchmarking import across, results, suite

SAMPLE = tk.load()[["text", "label"]]
SETS = {
    "a$b_c": (SAMPLE[:200], SAMPLE[200:350]),
    "second": (SAMPLE[350:550], SAMPLE[550:700]),
    "folds": SAMPLE[700:],
}
SETTINGS = {"sizes": [30], "repeats": 3, "progress": False}
METHODS = [tk.grid("swap", strength=[0.1, 0.5]), tk.method("keyboard", n=2)]


@pytest.fixture(scope="module")
def bench():
    return tk.benchmark(SETS, METHODS, learners=["tfidf", "majority"], metrics=["wer"], **SETTINGS)


def test_each_set_gets_the_comparison_that_compare_makes(bench):
    train, test = SETS["second"]
    alone = tk.compare(train, [*METHODS[0], METHODS[1]], test=test, **SETTINGS)
    own = bench.verdicts.query("set == 'second' and learner == 'tfidf'").reset_index(drop=True)
    pd.testing.assert_frame_equal(own.drop(columns=["set", "learner"]), alone.verdicts)
    assert own.method.tolist()[1:] == ["swap:strength=0.1", "swap:strength=0.5", "keyboard:n=2"]
    assert own.synthetic_rows.iloc[-1] == 60


def test_the_overall_gain_is_the_mean_of_the_sets(bench):
    means = bench.verdicts.groupby(["method", "learner"]).gain.mean()
    overall = bench.overall.set_index(["method", "learner"])
    assert overall.gain.to_dict() == pytest.approx(means.to_dict())
    assert (overall.low <= overall.plain_low).all() and (overall.sets == 3).all()


def test_one_learner_is_judged_over_another_on_the_same_samples(bench):
    over = bench.over("majority")
    scores = bench.runs.groupby(["learner", "set", "method"]).micro_f1.mean()
    expected = scores["tfidf"] - scores["majority"].xs("none", level="method")
    assert over.verdicts.set_index(["set", "method"]).gain.to_dict() == pytest.approx(
        expected.to_dict()
    )
    assert set(over.verdicts.baseline) == {"majority"} and set(over.overall.learner) == {"tfidf"}
    assert set(over.verdicts.query("method == 'none'").verdict) == {"helps"}
    samples = [bench.comparisons["folds", name].sample(30, 2) for name in ("tfidf", "majority")]
    pd.testing.assert_frame_equal(*samples)
    assert "majority (score)" in over.to_markdown()
    with pytest.raises(tk.InputError, match="tfidf"):
        bench.over("strong")


def test_the_interval_across_sets_is_a_t_interval_with_a_floor():
    gains = [0.01, 0.04, 0.02, 0.05]
    expected = stats.ttest_1samp(gains, 0).confidence_interval()
    assert across.estimate_across(gains, [0.001] * 4).bounds() == pytest.approx(expected)
    assert across.estimate_across([0.02] * 4, [0.02] * 4).standard_error == pytest.approx(0.01)


@pytest.mark.parametrize("sets", [2, 4, 8])
@pytest.mark.parametrize("spread", [0, 0.03])
def test_the_interval_across_sets_covers_a_known_mean(sets, spread):
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(400):
        errors = rng.uniform(0.003, 0.02, sets)
        gains = 0.01 + rng.normal(0, spread, sets) + rng.normal(0, errors)
        low, high = across.estimate_across(gains, errors).bounds()
        covered += low <= 0.01 <= high
    assert covered / 400 >= 0.923, "two and a half standard errors below 95%"


def test_predictions_give_each_runs_score(bench):
    predictions = bench.predictions
    accuracy = (predictions.label == predictions.prediction).groupby(predictions.run).mean()
    assert accuracy.tolist() == pytest.approx(bench.runs.micro_f1.tolist())
    own = predictions.query("set == 'folds'")
    assert own.label.tolist() == SETS["folds"].label.iloc[own.test_row].tolist()


def test_metrics_are_those_of_each_runs_own_variants(bench):
    result = bench.comparisons["second", "tfidf"]
    variants = result.variants("keyboard:n=2", 30, repeat=1)
    card = tk.score(variants, result.sample(30, 1), metrics=["wer"])
    own = bench.metrics.query("set == 'second' and method == 'keyboard:n=2' and repeat == 1")
    assert own.value.tolist() == pytest.approx([card.value.iloc[-1]] * 2)
    assert set(bench.correlations.metric) == {"wer"}


def test_a_metric_that_ranks_the_gains_is_found_and_noise_is_not():
    rng = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product([[*"abcdef"], [*"mnopqrs"]], names=["set", "method"])
    verdicts = cells.to_frame(index=False).assign(learner="x", size=9, gain=rng.normal(size=42))
    # Each set has a level of its own, which must play no part.
    level = 10 * pd.factorize(verdicts["set"])[0]
    values = {"true": level - verdicts.gain, "noise": level + rng.normal(size=42)}
    metrics = pd.concat(
        verdicts.assign(metric=name, value=value, uses_test_rows=False)
        for name, value in values.items()
    )
    found = across.metric_correlations(metrics, verdicts, 0.05).set_index("metric")
    assert found.correlation["true"] == pytest.approx(-1)
    assert found.verdict.tolist() == ["lower goes with gain", "no detectable relation"]


def test_few_sets_can_show_a_strong_relation_among_many_metrics():
    rng = np.random.default_rng(1)
    cells = pd.MultiIndex.from_product([[*"abcd"], [*"mnopqr"]], names=["set", "method"])
    verdicts = cells.to_frame(index=False).assign(learner="x", size=9, gain=rng.normal(size=24))
    values = {"true": verdicts.gain} | {f"noise {at}": rng.normal(size=24) for at in range(60)}
    metrics = pd.concat(
        verdicts.assign(metric=name, value=value, uses_test_rows=False).drop(columns="gain")
        for name, value in values.items()
    )
    found = across.metric_correlations(metrics, verdicts, 0.05)
    assert found.query("verdict != 'no detectable relation'").metric.tolist() == ["true"]
    noise = found[1:]
    assert ((noise.plain_low > 0) | (noise.plain_high < 0)).mean() <= 0.05


def test_the_table_is_in_points_with_baselines_and_names_stay_text(bench):
    table = bench.table()
    assert table.columns.tolist() == ["learner", "size", "method", *SETS, "all sets"]
    score = bench.runs.query("set == 'second' and learner == 'tfidf' and method == 'none'")
    assert table["second"][0] == f"{100 * score.micro_f1.mean():.1f}"
    assert r"a\$b\_c" in bench.to_latex() and r"$\pm$" in bench.to_latex()
    assert r"a\$b\_c" in bench.to_markdown() and "Holm" in bench.to_markdown()


def test_the_table_and_the_plot_explain_themselves(bench):
    assert bench.table().method[0] == "no augmentation (score)"
    assert "micro-F1" in bench.caption[0] and "plain copies" in " ".join(bench.caption)
    latex = bench.to_latex()
    assert "{tabular}{lrlrrrr}" in latex and "& $-$" in latex and "& -" not in latex
    last = bench.overall.iloc[-1]
    assert (
        repr(bench)
        .splitlines()[-1]
        .startswith(f"keyboard:n=2, with majority at size 30: {last.verdict}")
    )
    caption = bench.plot().get_supxlabel()
    assert "micro-F1" in caption and "95%" in caption and "grey" in caption


def test_the_notes_give_a_single_sample_and_a_limit_on_test_rows():
    sets = {"second": SETS["second"]}
    notes = str(tk.benchmark(sets, ["swap"], sizes=20, repeats=1, test_rows=40, progress=False))
    assert "from 1 training sample." in notes and "limited to 40 rows" in notes


def test_a_saved_benchmark_holds_no_text_and_runs_again_from_its_record(bench, tmp_path):
    bench.save(tmp_path)
    written = "".join(file.read_text("utf-8") for file in tmp_path.glob("*.[cymt]*"))
    assert not any(text in written for text in SAMPLE.text[:350] if len(text) > 20)
    assert (tmp_path / "forest.png").stat().st_size > 10_000
    with pytest.raises(tk.InputError, match="pass the tables again"):
        tk.benchmark(tmp_path / "benchmark.yaml")
    again = tk.benchmark(SETS, suite=tmp_path / "benchmark.yaml", metrics=[], progress=False)
    pd.testing.assert_frame_equal(again.verdicts, bench.verdicts)
    assert not any("record" in note for note in again.notes)
    changed = {"folds": SAMPLE[701:]}
    other = tk.benchmark(changed, [], suite=tmp_path / "benchmark.yaml", progress=False)
    assert "folds: The data differs from that of the record." in other.notes


def test_the_record_keeps_the_columns_that_ready_made_rows_were_read_from(tmp_path):
    rows = SAMPLE[900:].rename(columns={"text": "reply", "label": "guess"})
    rows.assign(text="a prompt", label="delivery").to_csv(tmp_path / "llm.csv", index=False)
    method = tk.from_rows(tmp_path / "llm.csv", text="reply", label="guess")
    sets = {"one": SETS["second"]}
    first = tk.benchmark(sets, [method], **SETTINGS)
    first.save(tmp_path / "out")
    again = tk.benchmark(sets, suite=tmp_path / "out" / "benchmark.yaml", progress=False)
    pd.testing.assert_frame_equal(again.verdicts, first.verdicts)


def test_saving_replaces_no_file_of_the_users(bench, tmp_path):
    (tmp_path / "benchmark.yaml").write_text("sets: [trec]\n")
    with pytest.raises(tk.InputError, match="would replace"):
        bench.save(tmp_path)


def test_a_file_names_sets_plugins_grids_noise_and_rows_a_class(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(tk.methods.catalogue, "CATALOGUE", dict(tk.methods.CATALOGUE))
    tk.save(SAMPLE[:200], tmp_path / "train.csv")
    tk.save(SAMPLE[200:400], tmp_path / "test.csv")
    (tmp_path / "mine.py").write_text(
        "import textaug_kit as tk\n"
        "@tk.register\n"
        "def shout(context, marks=1):\n"
        "    return tk.methods.text_by_text(lambda text, rng: text + ' now' * marks)\n"
    )
    (tmp_path / "run.yaml").write_text(
        "plugins: mine.py\n"
        "sets: {one: {data: train.csv, test: test.csv}}\n"
        "methods: [{name: shout, marks: [1, 2]}]\n"
        "noise: {typos: 'keyboard:strength=0.9'}\n"
        "sizes: [3]\nper_class: true\nrepeats: 2\ntest_rows: 100\nunlabelled_rows: 50\n"
    )
    bench = tk.benchmark(tmp_path / "run.yaml")
    assert capsys.readouterr().out.startswith("8 runs")
    result = bench.comparisons["one", "tfidf"]
    assert set(result.sample(3).label.value_counts()) == {3}
    assert result.settings["unlabelled_texts"] > 40 and set(bench.runs.test_rows) == {100}
    clean, noisy = (result.on(name).test_rows(3) for name in ("test", "typos"))
    assert (clean.text != noisy.text).mean() > 0.9 and clean.label.equals(noisy.label)
    assert set(bench.overall.verdict) == {"too few sets to tell"}
    bench.save(tmp_path / "out")
    again = tk.benchmark(tmp_path / "out" / "benchmark.yaml", progress=False)
    pd.testing.assert_frame_equal(again.verdicts, bench.verdicts)


def test_saving_again_leaves_no_metrics_of_the_earlier_benchmark(bench, tmp_path):
    bench.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "correlations.csv")) > 0
    tk.benchmark({"one": SETS["second"]}, [], **SETTINGS).save(tmp_path)
    assert pd.read_csv(tmp_path / "correlations.csv").empty
    assert pd.read_csv(tmp_path / "metrics.csv").empty


def test_a_method_is_left_out_of_a_set_whose_task_it_does_not_suit():
    sets = {"classes": SAMPLE[:60], "spans": tk.load("sample-entities")[:60]}
    found = tk.benchmark(sets, ["token_replacement"], sizes=10, repeats=1, progress=False)
    assert found.verdicts.query("method == 'token_replacement'")["set"].tolist() == ["spans"]
    assert "classes: Left out token_replacement, which does not suit this task." in found.notes


def test_a_file_that_builds_on_a_suite_gets_its_stored_results(tmp_path, monkeypatch):
    suites = tmp_path / "suites"
    (tmp_path / "tiny").mkdir()  # A folder of the suite's name does not hide it.
    tk.save(SAMPLE[:100], suites / "rows.csv")
    (suites / "tiny.yaml").write_text("sets: [rows.csv]\nmethods: [swap]\nsizes: 20\nrepeats: 2")
    monkeypatch.setattr(suite, "SUITES", suites)
    monkeypatch.setattr(results, "SUITES", suites)
    own = tk.benchmark("tiny", progress=False)
    stored = own.verdicts.assign(data_hash=own.record["record"]["data_hashes"]["rows"])
    stored.to_csv(suites / "tiny.csv", index=False)
    (tmp_path / "mine.yaml").write_text("suite: tiny\nmethods: [deletion]")
    mine = tk.benchmark(tmp_path / "mine.yaml", progress=False)
    assert mine.table().method.tolist()[-2:] == ["deletion", "swap (stored)"]
    assert tk.benchmark(tmp_path / "mine.yaml", alpha=0.1, progress=False).stored.empty


@pytest.mark.parametrize(
    ("sets", "options", "message"),
    [
        ({}, {}, "at least one data set"),
        ([SAMPLE], {}, "Give each table a name"),
        ({"x": {"train": SAMPLE}}, {}, "Unknown setting of the set x"),
        ({"x": SAMPLE, "y": SAMPLE[["text"]]}, {}, "The set 'y'.*label column"),
        ({"x": SAMPLE}, {"metrics": ["novelyt"]}, "Did you mean 'novelty'"),
        ({"x": SAMPLE}, {"metrics": ["confusion_matrix"]}, "not one number"),
        ({"x": SAMPLE}, {"metrics": "all", "repeats": 0}, "repeats must be"),
        ({"x": SAMPLE}, {"alpha": 5}, "alpha"),
        ({"x": SAMPLE}, {"suite": "smal"}, "Did you mean 'small'"),
    ],
)
def test_bad_input_is_refused_before_any_run(sets, options, message, capsys):
    with pytest.raises(tk.InputError, match=message):
        tk.benchmark(sets, ["swap"], **options)
    assert capsys.readouterr().out == ""


def test_the_small_suite_shows_stored_results_that_todays_code_gives(shared_data, monkeypatch):
    monkeypatch.setenv("TEXTAUG_KIT_DATA", str(shared_data / "original"))
    options = {"suite": "small", "learners": ["tfidf"], "progress": False}
    bench = tk.benchmark(["trec"], ["aeda"], **options)
    assert bench.stored.method.tolist() == ["eda", "eda:paper=true", "keyboard"]
    assert bench.stored.baseline_score.iloc[0] == pytest.approx(
        bench.verdicts.baseline_score[0], abs=0.01
    )
    assert "eda (stored)" in bench.to_markdown()
    assert tk.benchmark(["trec"], [], repeats=2, **options).stored.empty
