"""The rules that hold for every method in the catalogue."""

import json
import os
import random
import re
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textaug_kit as tk
from textaug_kit.datasets.tasks import TASKS
from textaug_kit.methods import CATALOGUE

SMALL = {
    name: chosen
    for file in sorted((Path(__file__).parent / "small_settings").glob("*.json"))
    for name, chosen in json.loads(file.read_text()).items()
}
# Each row: text with {entity|type} marks, label, and what must survive besides the entities.
ROWS = [
    ("I do not like the big {red kettle|product} that you sent to {Leeds|place}.", "bad", ["not"]),
    ("The {lamp|product} is lovely, and it cost $9.99. My wife is happy.", "good", ["$9.99"]),
    ("My credit card was charged twice for a small {desk|product}.", "bad", ["credit card"]),
    ("Quick delivery to {York|place}, see https://example.com/a for a film.", "good", ["https://example.com/a"]),
    ("[TITLE] A cheap {chair|product} that broke. [PRICE] 20", "bad", ["[TITLE]", "[PRICE]", "20"]),
    ("Thanks @helpdesk,  she said the {sofa|product} is very comfortable.", "good", ["@helpdesk"]),
    ("The parcel never arrived in {Bath|place}.\nWrite to me at a@example.com soon.", "bad",
     ["never", "a@example.com"]),
    ("The sign on the {shelf|product} says 猫 and I love the good colour.", "good", []),
]  # fmt: skip
UNLABELLED = [
    "The table arrived broken and late.",
    "I love my new mirror.",
    "A lovely, quick service.",
]
# The methods that may make no row from these eight, and what their summary must then say.
MAY_MAKE_NO_ROWS = {
    "auto": "chose nothing",  # No recipe need beat the baseline on so few rows.
    "question_paraphrase": "Candidates rejected",  # The small models garble the one question.
}
PROTECT = ["credit card"]
MODEL_PIECES = re.compile(
    r"##|\[MASK]|\[UNK]|\[SEP]|</?s>|<mask>|<unk>|<pad>|<\|\w+\|>|<extra_id|▁|Ġ"
)
NEEDS_SPACY = pytest.mark.skipif(not find_spec("en_core_web_sm"), reason="spaCy is absent")
MARK = re.compile(r"\{(.+?)\|(\w+)\}")


def table_for(method):
    rows = []
    for marked, label, _ in ROWS:
        text = MARK.sub(r"\1", marked)
        spans = [
            tk.Span(text.index(m), text.index(m) + len(m), kind) for m, kind in MARK.findall(marked)
        ]
        rows.append({"text": text, "label": label, "spans": spans, "shop": len(rows)})
    table = pd.DataFrame(rows)
    if method.tasks == ("pairs",):
        return table.assign(text_pair=table["text"].to_numpy()[::-1])
    if "classification" in method.tasks:
        return table
    if "entities" in method.tasks:
        return table.drop(columns="label")
    answers = [[tk.Answer(*spans[0][:2])] for spans in table["spans"]]
    return table[["text", "shop"]].assign(
        question="What did the customer write about?", answers=answers
    )


def run(name, seed=0, **more):
    method = tk.method(name, **SMALL.get(name, {}) | more)
    table = table_for(method)
    return tk.augment(
        table, method, n=2, seed=seed, protect=PROTECT, unlabelled=UNLABELLED, quiet=True
    )


first_run = cache(run)


def each(keep=lambda method: True):
    return pytest.mark.parametrize(
        "name",
        [
            pytest.param(
                name,
                marks=[
                    pytest.mark.xdist_group(name),
                    *[pytest.mark.models] * ("model" in method.needs),
                    *[NEEDS_SPACY] * ("spaCy" in method.needs),
                ],
            )
            for name, method in CATALOGUE.items()
            if keep(method)
        ],
    )


def makes_text(method):
    return method.kind != "train"


def is_rule(method):
    return method.kind == "edit" and not {"model", "spaCy", "training"} & set(method.needs)


@each()
def test_entry_is_complete(name):
    method = CATALOGUE[name]
    assert method.family and method.paper and method.summary.endswith(".")
    assert set(method.tasks) <= set(TASKS)
    assert method.kind not in ("edit", "rewrite") or "strength" in method.defaults


@each(makes_text)
def test_rows_are_well_formed(name):
    method, made = CATALOGUE[name], first_run(name)
    table = table_for(method)
    assert len(made) or (name in MAY_MAKE_NO_ROWS and MAY_MAKE_NO_ROWS[name] in tk.summarise(made))
    assert {*table.columns, "source_id", "method", "edits", "weight"} <= set(made.columns)
    assert made["weight"].between(0, 1, inclusive="right").all()
    assert not made["text"].str.contains(MODEL_PIECES).any()
    assert "label" not in made or set(made["label"]) <= set(table["label"])
    assert all(edits == [] for edits in made.loc[made["source_id"].isna(), "edits"])
    for source_id, variants in made.groupby("source_id"):
        source = table.iloc[source_id]
        assert len(variants) <= 2 and (variants["shop"] == source["shop"]).all()
        for variant in variants.itertuples():
            assert tk.apply_edits(source["text"], variant.edits) == variant.text
        if "label" in made and "label" not in method.changes:
            assert (variants["label"] == source["label"]).all()
        if name != "duplicate":
            columns = [column for column in ("text", "question", "text_pair") if column in table]
            assert not pd.concat([table.iloc[[source_id]], variants]).duplicated(columns).any()


@each(makes_text)
def test_protected_text_and_spans_survive(name):
    method, made = CATALOGUE[name], first_run(name)
    table = table_for(method)
    for variant in made[made["source_id"].notna()].itertuples():
        source = table.iloc[variant.source_id]
        if not {"label", "soft_label"} & set(method.changes):
            assert all(part in variant.text for part in ROWS[variant.source_id][2])
        for column in {"spans", "answers"} & set(table.columns):
            mentions = [variant.text[mark[0] : mark[1]] for mark in getattr(variant, column)]
            assert all(mention and mention == mention.strip() for mention in mentions)
            if column not in method.changes:
                assert sorted(mentions) == sorted(
                    source["text"][m[0] : m[1]] for m in source[column]
                )


@each(makes_text)
def test_the_seed_alone_decides(name, tmp_path, monkeypatch, cache_of_its_own):
    expected = first_run(name)
    monkeypatch.setenv("TEXTAUG_KIT_CACHE", str(tmp_path))
    for kept in cache_of_its_own.glob("*"):
        if not kept.name.startswith("outputs"):  # Converted models stay; finished outputs go.
            (tmp_path / kept.name).symlink_to(kept)
    generators = [random.getstate, lambda: np.random.get_state()[1].tolist()]
    random.seed(1234)
    np.random.seed(1234)
    if "model" in CATALOGUE[name].needs:
        import torch

        torch.manual_seed(1234)
        generators.append(lambda: torch.get_rng_state().tolist())
    before = [state() for state in generators]
    assert run(name)["text"].tolist() == expected["text"].tolist()
    assert [state() for state in generators] == before


@each(lambda method: "strength" in method.defaults and makes_text(method))
def test_strength_zero_changes_nothing(name):
    made = run(name, strength=0)
    assert set(made["text"]) <= set(table_for(CATALOGUE[name])["text"])
    assert name == "duplicate" or made.empty


@each(lambda method: method.kind == "train")
def test_augment_refuses_training_time_methods_by_name(name):
    with pytest.raises(tk.InputError, match=name):
        run(name)


def rule_outputs():
    return {name: run(name)["text"].tolist() for name, m in CATALOGUE.items() if is_rule(m)}


def test_another_process_and_hash_seed_agree():
    code = f"import runpy, json; print(json.dumps(runpy.run_path({__file__!r})['rule_outputs']()))"
    environment = os.environ | {"PYTHONHASHSEED": "4321"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, check=True
    )
    assert json.loads(done.stdout) == rule_outputs()


GUARDED = [
    "not",
    "can't",
    "4.2.1",
    "$9.99",
    "@sam",
    "a@example.com",
    "[TITLE]",
    "{name}",
    "credit card",
]
PLAIN = (
    "big happy film a An there buy quickly We're half-way U.K. 猫 café الجو ? (help) end.".split()
)
texts = st.lists(
    st.tuples(
        st.sampled_from(GUARDED + PLAIN), st.sampled_from([" ", " ", "  ", "\n", "\t", ", ", ". "])
    ),
    max_size=12,
)


@each(lambda method: is_rule(method) and not method.changes and "classification" in method.tasks)
@settings(max_examples=15)
@given(parts=texts, noise=st.text(max_size=12), strength=st.floats(0, 1), seed=st.integers(0, 99))
def test_any_text_keeps_its_edits_true_and_its_meaning(name, parts, noise, strength, seed):
    text = "".join(word + space for word, space in parts)
    table = pd.DataFrame({"text": [text, noise], "label": ["a", "b"]})
    method = tk.method(name, **SMALL.get(name, {}) | {"strength": strength})
    made = tk.augment(table, method, n=3, seed=seed, protect=PROTECT, quiet=True)
    for variant in made.itertuples():
        assert tk.apply_edits(table["text"][variant.source_id], variant.edits) == variant.text
    for variant in made[made["source_id"] == 0].itertuples():
        for guarded in GUARDED:
            assert variant.text.count(guarded) >= sum(word == guarded for word, _ in parts)
