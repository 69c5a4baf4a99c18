import pytest

import textaug_kit as tk
from textaug_kit.datasets import as_table

datasets = pytest.importorskip("datasets")


def dataset(columns, **classes):
    made = datasets.Dataset.from_dict(columns)
    for name, names in classes.items():
        feature = datasets.ClassLabel(names=names)
        made = made.cast_column(name, [feature] if isinstance(columns[name][0], list) else feature)
    return made


@pytest.fixture(params=["dataset", "iterable", "parquet"])
def table_of(request, tmp_path):
    def table_of(made):
        if request.param == "parquet":
            made.to_parquet(tmp_path / "a.parquet")
            return tk.load(tmp_path / "a.parquet")
        return as_table(made.to_iterable_dataset() if request.param == "iterable" else made)

    return table_of


def test_class_numbers_become_names(table_of):
    table = table_of(dataset({"sentence": [*"abc"], "label": [1, 0, -1]}, label=["bad", "good"]))
    assert table["label"].fillna("").tolist() == ["good", "bad", ""]
    table = table_of(dataset({"text": [*"ab"], "labels": [[1, 0], []]}, labels=["joy", "awe"]))
    assert table["label"].tolist() == [("awe", "joy"), ()]


def test_tokens_with_numbered_tags(table_of):
    columns = {"tokens": [["to", "Port", "Elwin"]], "ner_tags": [[0, 1, 2]]}
    table = table_of(dataset(columns, ner_tags=["O", "B-LOC", "I-LOC"]))
    assert table.to_dict("records") == [{"text": "to Port Elwin", "spans": [(3, 13, "LOC")]}]
    with pytest.raises(tk.InputError, match="Numbers need their names"):
        table_of(dataset(columns))


def test_the_passage_is_the_text(table_of):
    answers = [{"text": ["nine"], "answer_start": [3]}]
    table = table_of(dataset({"context": ["at nine"], "question": ["When?"], "answers": answers}))
    assert table.iloc[0].tolist() == ["at nine", "When?", [(3, 7)]]


def test_a_label_gets_only_its_own_classes_back():
    columns = {"text": ["a", "b"], "sentiment": [1, 0], "language": [2, 0]}
    like = dataset(columns, sentiment=["bad", "good"], language=["en", "de", "fr"])
    out = tk.to_dataset(as_table(like).drop(columns="language"), like=like)
    assert out.features["label"].names == ["bad", "good"] and list(out["label"]) == [1, 0]
    like = dataset({"text": ["a"], "labels": [[1, 0]]}, labels=["joy", "awe"])
    assert tk.to_dataset(as_table(like), like=like)[0]["label"] == [1, 0]
