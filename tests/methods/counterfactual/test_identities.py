import pandas as pd
import pytest

import textaug_kit as tk
from textaug_kit.models.linear import fit_linear


def variants(text, name="identity_swap", **options):
    return sorted(tk.augment(text, name, n=10, quiet=True, **options)["text"])


@pytest.mark.parametrize(
    "text, expected",
    [
        ("He told his wife that she'd won.", "She told her husband that he'd won."),
        ("I thanked her for her quick reply.", "I thanked him for his quick reply."),
        ("Tell her, and let her go.", "Tell him, and let him go."),
        ("It made her happy.", "It made him happy."),
        ("The bag is his, not hers.", "The bag is hers, not his."),
        ("An uncle and a NIECE", "An aunt and a NEPHEW"),
        ("My ex-wife's man-made lake", "My ex-husband's man-made lake"),
    ],
)
def test_a_swap_is_consistent_and_grammatical(text, expected):
    assert variants(text) == [expected]
    assert variants(expected) == [text]


def test_larger_groups_keep_people_apart_and_mend_articles():
    made = variants("A Muslim met other Muslims and a Hindu.")
    assert len(made) == 5 and "A Hindu met other Hindus and a Sikh." in made
    assert "A European shop" in variants("An Asian shop")


def test_a_colour_is_no_identity():
    assert variants("a black kettle") == [] and "white people" in variants("black people")


def test_one_protected_term_holds_its_attribute_back():
    assert variants("He saw Iron Man.", protect="Iron Man") == []


def test_own_terms_replace_the_list():
    own = "identity_swap:terms=young/elderly;New York/Leeds"
    assert variants("He is a young man from Leeds.", own) == ["He is an elderly man from New York."]


@pytest.mark.parametrize("terms", ["man", "man/man", "man/", ["man", "woman"], 3, []])
def test_bad_terms_are_refused(terms):
    with pytest.raises(tk.InputError, match="terms"):
        variants("a man", tk.method("identity_swap", terms=terms))


def test_a_mask_hides_every_term():
    assert variants("He is a Sikh.", "identity_mask") == ["[IDENTITY] is an [IDENTITY]."]


def test_swaps_close_the_gap_that_skewed_rows_open():
    things = "lamp desk chair sofa".split()
    rows = [(f"He broke the {thing}", "fault") for thing in things]
    rows += [(f"She bought the {thing}", "sale") for thing in things]
    table = pd.DataFrame(rows, columns=["text", "label"])
    models = map(fit_linear, [table, tk.combine(table, tk.augment(table, "identity_swap", n=1))])
    before, after = (tk.metrics.ctf_gap(["He has it"], m.predict_proba, m.classes) for m in models)
    assert before > 0.5 and after < 0.01


@pytest.mark.parametrize("name", ["identity_swap", "identity_mask"])
def test_pairs_are_refused(name):
    pair = pd.DataFrame({"text": ["A man naps."], "text_pair": "A man rests.", "label": "follows"})
    with pytest.raises(tk.InputError, match="not suit sentence pairs"):
        tk.augment(pair, name)
