import pandas as pd
import pytest

import textaug_kit as tk
from textaug_kit.datasets import as_table
from textaug_kit.datasets.annotations import with_texts

TEXT = "get me a quick train to Port Elwin, please"
TAGS = ["O"] * 6 + ["B-town", "I-town", "O", "O"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.xlsx", "a.parquet", None])
@pytest.mark.parametrize(
    "columns",
    [
        {"slots": " ".join(TAGS)},
        {"ner": TAGS},
        {"found": str(TAGS)},
        {"entities": [{"start": 24, "end": 34, "entity": "town", "value": "Port Elwin"}]},
        {"marks": [[24, 34, "town"]]},
        {"town": "Port Elwin", "from": 24, "to": 34},
    ],
)
def test_mentions_become_spans_that_follow_edits(tmp_path, name, columns):
    data = pd.DataFrame([{"text": TEXT, "intent": "book", **columns}])
    if name:
        tk.save(data, tmp_path / name)
        data = tk.load(tmp_path / name)
    assert as_table(data)["spans"].tolist() == [[(24, 34, "town")]]
    more = tk.augment(data, "deletion", n=3)
    assert set(columns) & set(more.columns) <= {"town"}
    assert [row.text[slice(*row.spans[0][:2])] for row in more.itertuples()] == ["Port Elwin"] * 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"slots": "O B-town"}, "slots of row 1 are not one tag for each"),
        ({"found": [{"start": 0, "end": 3, "text": "me", "label": "x"}]}, "where the text has"),
        ({"found": [[0, 99, "x"]]}, "do not fit"),
    ],
)
def test_annotations_that_do_not_fit_are_refused(columns, message):
    with pytest.raises(tk.InputError, match=message):
        as_table(pd.DataFrame([{"text": TEXT, **columns}]))


def test_other_annotations_are_made_to_fit_a_new_text():
    row = {
        "text": "I don't like it.",
        "tokens": ["I", "do", "n't", "like", "it", "."],
        "pos_ids": [1, 2, 3, 2, 1, 4],
        "chunks": [[0, 1, "NP"]],
        "note": "four words stand here",
        "keywords": ["like", "it"],
    }
    new, same = with_texts(pd.DataFrame([row, row]), ["I really don't like.", row["text"]]).iloc
    assert same.to_dict() == row
    assert new.to_dict() == row | {
        "text": "I really don't like.",
        "tokens": ["I", "really", "do", "n't", "like", "."],
        "pos_ids": [1, None, 2, 3, 2, 4],
        "chunks": None,
    }
