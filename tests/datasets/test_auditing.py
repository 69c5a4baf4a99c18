import math

import pandas as pd

from textaug_kit.datasets import audit, fingerprint
from textaug_kit.edits import Edit


def table(*rows):
    return pd.DataFrame(rows, columns=["text", "label"])


def test_worked_audit():
    train = table(
        ("Good tea", "yes"),
        ("good  tea", "no"),
        ("the parcel came two days late", "yes"),
        ("", "yes"),
        (" ", None),
    )
    test = table(("GOOD TEA", "yes"), ("the parcel came two whole days late", "late"), ("", "no"))
    found = audit(train, test)
    assert list(found.class_counts.items()) == [("yes", 3), ("no", 1)]
    assert found.conflicts.to_dict("records") == [{"text": "Good tea", "labels": ["yes", "no"]}]
    assert (found.rows, found.blank_texts, found.blank_labels, found.repeats) == (5, 2, 1, 1)
    assert (found.test_rows, found.test_overlap, found.near_overlap) == (3, 2, 1)
    assert (found.one_row_classes, found.test_only_classes, found.imbalance) == (
        ["no"],
        ["late"],
        3,
    )
    assert len(found.findings()) == 9
    assert "2 training rows are in the test data too." in found.findings()


def test_clean_unlabelled_and_empty_data_have_no_findings():
    assert audit(table(("a", 0), ("b", 0), ("c", 1), ("d", 1)), table(("e", 1))).findings() == []
    assert audit(["a", "b"]).findings() == audit([], ["a"]).findings() == []
    assert math.isnan(audit(["a"]).imbalance)


def test_records_reveal_a_shared_source_but_equal_ids_do_not():
    def variant(text, edit):
        return pd.DataFrame({"text": [text], "source_id": [0], "edits": [[edit]]})

    train = variant("large red bus", Edit(0, 3, "large"))
    assert audit(train, variant("big red coach", Edit(8, 11, "coach"))).near_overlap == 1
    assert audit(train, variant("one old coach", Edit(8, 11, "coach"))).near_overlap == 0


def test_fingerprint_follows_texts_labels_and_spans():
    data = table(("ab", 1), ("c", 2))
    assert fingerprint(data) == fingerprint(table(("ab", "1"), ("c", "2")).assign(other=0))
    others = [
        table(("a", 1), ("bc", 2)),
        data.assign(label=1),
        data.assign(spans=[[(0, 1, "x")], []]),
    ]
    assert len({fingerprint(each) for each in [data, *others]}) == 4
