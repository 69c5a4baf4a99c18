import random

import numpy as np
import pytest
import torch
import transformers

from textaug_kit.errors import ModelError
from textaug_kit.models.encoder import embed
from textaug_kit.models.loading import load
from textaug_kit.models.runtime.batching import text_batches

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "rain", "sun", "tail", "[", "]", "sep"]


@pytest.fixture
def folder(tmp_path):
    """A tiny BERT with no pooler, which takes 8 tokens at once."""
    config = transformers.BertConfig(
        vocab_size=len(WORDS),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        max_position_embeddings=8,
    )
    torch.manual_seed(0)
    transformers.BertModel(config, add_pooling_layer=False).save_pretrained(tmp_path)
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(tmp_path)
    return tmp_path


def test_a_model_loads_once_quietly_and_leaves_random_state_alone(folder, capfd):
    capfd.readouterr()
    before = torch.get_rng_state(), random.getstate(), transformers.logging.get_verbosity()
    _, model = load(folder)
    assert load(str(folder))[1] is model and not model.training
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1:] == (random.getstate(), transformers.logging.get_verbosity())
    assert capfd.readouterr() == ("", "")


def test_pickled_weights_are_refused(folder):
    torch.save(
        transformers.AutoModel.from_pretrained(folder).state_dict(), folder / "pytorch_model.bin"
    )
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="safetensors") as caught:
        load(folder)
    assert folder.name in str(caught.value) and "\n" not in str(caught.value)


def test_a_missing_tokeniser_is_refused(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(ModelError, match="tokeniser"):
        load(folder)


def test_an_untrained_head_is_refused(folder):
    with pytest.raises(ModelError, match="no trained weights"):
        load(folder, "AutoModelForSequenceClassification")


def test_windows_hold_every_token_and_a_marker_stays_text(folder):
    tokenizer, model = load(folder)
    seen = [[], [], []]
    for batch in text_batches(["rain " * 20 + "tail", "", "[SEP]"], tokenizer, model, budget=16):
        ids = batch.inputs["input_ids"]
        assert ids.numel() <= 16 and ids.shape[1] <= 8
        for owner, row, content in zip(batch.owners, ids, batch.content, strict=True):
            seen[owner] += [WORDS[token] for token in row[content]]
    assert [sorted(words) for words in seen] == [["rain"] * 20 + ["tail"], [], ["[", "]", "sep"]]


def test_vectors_are_unit_means_whatever_shares_the_batch(folder):
    tokenizer, model = load(folder)
    with torch.no_grad():
        inputs = tokenizer("sun", return_tensors="pt").to(model.device)
        alone = model(**inputs).last_hidden_state[0].mean(dim=0).cpu().numpy()
    vectors = embed(["sun", "rain " * 20 + "tail", "rain " * 20 + "sun", ""], str(folder))
    assert vectors.dtype == np.float32 and np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0] == pytest.approx(alone / np.linalg.norm(alone), abs=1e-6)
    assert not np.allclose(vectors[1], vectors[2])
    assert embed([], str(folder)).shape == (0, 8)
