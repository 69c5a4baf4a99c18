"""Models saved in format version 1 must open in every later release, and predict the same."""

import json
from pathlib import Path

import pandas as pd
import pytest

import textaug_kit as tk

FOLDERS = sorted(Path(__file__).with_name("models").iterdir())


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_saved_model_predicts_what_it_did(folder):
    stored = json.loads((folder / "expected.json").read_bytes())
    said = tk.load_model(folder).answer(pd.DataFrame(stored["inputs"]))
    assert json.loads(json.dumps(said.prediction.tolist())) == stored["prediction"]
    assert said.confidence.tolist() == pytest.approx(stored["confidence"], abs=1e-4)
