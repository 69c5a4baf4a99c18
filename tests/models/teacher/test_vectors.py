import numpy as np
import pytest

from textaug_kit.models.encoder import ENCODER, embed
from textaug_kit.models.runtime.memo import Memo
from textaug_kit.models.teacher import vectors as module


@pytest.mark.models
def test_half_precision_agrees_with_the_full_encoder():
    texts = ["The parcel is late.", "Thank you! " * 300]
    assert (module._encode(texts, ENCODER) * embed(texts)).sum(axis=1).min() > 0.999


def test_e5_gets_its_prefix_and_vectors_come_back_from_disk(monkeypatch):
    asked = []

    def encode(texts, name):
        asked.extend(texts)
        return np.array([[len(text), 0.5] for text in texts], dtype="<f2")

    monkeypatch.setattr(module, "_encode", encode)
    monkeypatch.setattr(module, "model_key", lambda name: [name])
    for model, length in [("made-up/e5-tiny", 10), ("made-up/e5-tiny", 10), ("made-up/other", 3)]:
        monkeypatch.setattr(module, "_VECTORS", Memo(10))
        assert module.teacher_vectors(["cat"], model).tolist() == [[length, 0.5]]
    assert asked == ["query: cat", "cat"]
