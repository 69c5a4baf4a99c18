import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textaug_kit as tk
from textaug_kit.datasets import as_table, match_labels, task_of

SETS = [("cost", "delay"), ("cost",), ("cost", "delay"), ("delay",), ()]


def labelled(*labels):
    return "text,label\n" + "".join(f'row {at},"{label}"\n' for at, label in enumerate(labels))


@pytest.mark.parametrize(
    "labels",
    [
        *([f"delay{mark}cost", "cost", f"Cost{mark}delay", "delay", ""] for mark in [*";|,", "; "]),
        ["cost;delay", "cost", "cost;delay;", "delay", ""],
        ['[""cost"", ""delay""]', '[""cost""]', "['delay', 'cost']", "('delay',)", "[]"],
        ["['cost' 'delay']", "['cost']", "{'cost', 'delay'}", "['delay']", ""],
        ['{""choices"": [""cost"", ""delay""]}', "cost", "['cost', 'delay']", "delay", ""],
    ],
)
def test_joined_and_listed_labels(write, labels):
    table = tk.load(write(labelled(*labels)))
    assert table["label"].tolist() == SETS and task_of(table) == "multilabel"


def test_a_column_for_each_label(write):
    path = write("id,body,delay,cost\n5,a,1,1\n6,b,0,1\n7,c,1,1.0\n8,d,1,\n9,e,0,0\n")
    for label in (None, ["cost", "Delay"], "cost,delay", [2, 3]):
        table = tk.load(path, label=label)
        assert table.to_dict("list") == {"text": [*"abcde"], "label": SETS, "id": [5, 6, 7, 8, 9]}
    assert tk.load(path, label="delay")["label"].dropna().tolist() == [*"10110"]
    with pytest.raises(tk.InputError, match="'id' is marked '5'"):
        tk.load(path, label=["id", "cost"])
    with pytest.raises(tk.InputError, match="'up' is marked 'n/a'"):
        tk.load(write("text,up,down\na,1,0\nb,0,1\nc,n/a,1\n"))
    assert "label" not in tk.load(write("text,likes,shares\na,1,0\nb,0,1\nc,2,1\n"))
    assert tk.load(write("text,up,down\na,1,0\nb,0,1\n"))["label"].tolist() == ["up", "down"]


@pytest.mark.parametrize(
    "labels",
    [
        ["Arts, Culture", "Sport"],
        ["bills|refund", "bills|invoice", "bills"],
        ["1", "1,5", "5", "2", "2,5"],
        ["fare", "flight", "fare+flight", "flight+fare"],
    ],
)
def test_a_separator_that_may_be_in_a_name_is_kept_with_a_note(write, labels):
    table = tk.load(write(labelled(*labels)))
    assert table["label"].tolist() == labels and 'task="multilabel"' in table.attrs["notes"][0]


def test_the_task_settles_a_doubt(write):
    path = write(labelled("Toys, Games", "Toys", "Games"))
    with pytest.raises(tk.InputError, match="'Toys, Games' may be several labels"):
        tk.load(path)
    assert tk.load(path, task="classification")["label"][0] == "Toys, Games"
    assert tk.load(path, task="multilabel")["label"][0] == ("Games", "Toys")
    assert tk.load(write(labelled("a b", "c")), task="multilabel")["label"][0] == ("a b",)
    with pytest.raises(tk.InputError, match="Row 1 has several"):
        tk.load(write([{"text": "a", "label": ["x", "y"]}], "a.jsonl"), task="classification")


def test_lists_and_sets_in_memory():
    labels = [["delay", "cost"], {"cost"}, ("delay", "cost", "cost"), "delay", None]
    assert as_table(pd.DataFrame({"text": "a", "labels": labels}))["label"].tolist() == SETS


def test_a_test_table_takes_the_training_tables_form():
    train = pd.DataFrame({"label": [("cost", "late, lost")]})
    for cells, sets in [
        (["COST", "late, lost", None], [("cost",), ("late, lost",), ()]),
        (["new;Cost"], [("cost", "new")]),
        ([("COST",)], [("cost",)]),
    ]:
        assert match_labels(pd.DataFrame({"label": cells}), train)["label"].tolist() == sets


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
@settings(max_examples=15)
@given(st.lists(st.sets(st.sampled_from(["a;b", "é, f", "007", '"'])), min_size=1, max_size=4))
def test_sets_read_back(tmp_path_factory, extension, sets):
    table = as_table(pd.DataFrame({"text": "some words", "label": sets, "id": 7}))
    tk.save(table, path := tmp_path_factory.getbasetemp() / f"sets.{extension}")
    pd.testing.assert_frame_equal(tk.load(path), table)


@pytest.mark.parametrize("name", ["a.ft", "a.yml", "seq.in"])
def test_sets_read_back_from_trainers_formats(tmp_path, name):
    table = pd.DataFrame({"text": ["a", "b"], "label": SETS[:2], "spans": [[], []]})
    tk.save(table, tmp_path / name)
    assert tk.load(tmp_path / name)["label"].tolist() == SETS[:2]
