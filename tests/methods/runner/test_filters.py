import pandas as pd
import pytest

import textaug_kit as tk
from textaug_kit.edits import diff_edits
from textaug_kit.methods import Method
from textaug_kit.methods.base import Candidate, NewRow

DATA = pd.DataFrame(
    {
        "text": ["Please play some jazz music.", "Will it rain in the morning?"],
        "label": ["music", "weather"],
    }
)
GOOD = "Please play a jazz song."
CASES = [
    pytest.param(*case, marks=[] if "near_duplicates" in case[0] else pytest.mark.models)
    for case in [
        ({"near_duplicates": 0.9}, "please play some jazz music!", "near-duplicate"),
        ({"similarity": 0.6}, "The invoice was overdue.", "not similar enough"),
        ({"label_agreement": True}, "Is it going to rain?", "the judge doubts its label"),
        ({"label_agreement": 0.6}, "Is it going to rain?", "the judge doubts its label"),
        ({"fluency": 3}, "jazz Please some. music play", "not fluent enough"),
    ]
]


def offering(*texts):
    def propose(sources):
        return [
            [Candidate(diff_edits(source.text, text)) for text in texts if source.label == "music"]
            for source in sources
        ]

    return Method("offer", lambda context: propose, kind="rewrite")


def generating(*texts):
    rows = [NewRow(text, changes={"label": "music"}, weight=0.3) for text in texts]
    return Method("make", lambda context: lambda wanted: rows, kind="generate")


@pytest.mark.parametrize("wrapped", [offering, generating])
@pytest.mark.parametrize("limits, bad, reason", CASES)
def test_a_bad_text_is_counted_and_the_next_takes_its_place(wrapped, limits, bad, reason):
    new = tk.augment(DATA, tk.filtered(wrapped(bad, GOOD), **limits), n=1, quiet=True)
    assert new.text.tolist() == [GOOD]
    assert new.attrs["summary"]["rejected"] == {reason: 1}


def test_variants_are_held_against_each_other():
    method = tk.filtered(offering(GOOD, GOOD.upper(), "Put jazz on."), near_duplicates=0.9)
    assert tk.augment(DATA, method, n=2, quiet=True).text.tolist() == [GOOD, "Put jazz on."]


def test_the_wrapped_methods_settings_still_apply():
    method = tk.filtered(tk.method("deletion", strength=0.6), near_duplicates=1)
    assert len(tk.augment(DATA.head(1), method, n=1).text[0].split()) == 2
    assert tk.augment(DATA, method.with_settings(strength=0), quiet=True).empty


@pytest.mark.parametrize(
    "limits", [{}, {"similarity": 80}, {"similarity": True}, {"fluency": "high"}, {"fluency": -1}]
)
def test_bad_limits_are_refused(limits):
    with pytest.raises(tk.InputError):
        tk.filtered("swap", **limits)


def test_the_judge_needs_labels():
    with pytest.raises(tk.InputError, match="label column"):
        tk.augment("some text", tk.filtered("swap", label_agreement=True))
