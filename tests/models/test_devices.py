"""Devices, on small models that are built here. A GPU, if there is one, is compared to the CPU."""

import logging
import re
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import textaug_kit as tk
from textaug_kit.errors import ModelError
from textaug_kit.models import devices, generate, scoring
from textaug_kit.models.cache import model_key
from textaug_kit.models.encoder import Pooling, load_encoder
from textaug_kit.models.generate import Job, Search, decode_afresh
from textaug_kit.models.int8 import PROBES
from textaug_kit.models.loading import load
from textaug_kit.models.masked import Cloze, pretrained_filler, suggest
from textaug_kit.models.train_loop import seeded, train
from textaug_kit.models.tuned_generator import TunedGenerator

pytestmark = pytest.mark.gpu
WORDS = "rain sun wind snow fog hail cloud storm".split()
TEXTS = [" ".join(np.random.default_rng(seed).choice(WORDS, 1 + seed % 23)) for seed in range(40)]
DATA = pd.DataFrame(
    {"text": TEXTS, "label": ["wet" if "rain" in text else "dry" for text in TEXTS]}
)
JOBS = [Job([5, 6, 7][:length], 4) for length in (2, 3)]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The folder of a small model of each kind."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    # Or the check of an int8 conversion would read nothing but unknown words.
    tokens += sorted(set(re.findall(r"\w+", " ".join(PROBES).lower())) - set(tokens))
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = transformers.BertTokenizer(vocab=vocabulary, bos_token="[CLS]", eos_token="[SEP]")
    shape = {"vocab_size": len(tokens), "num_hidden_layers": 2, "num_attention_heads": 2}
    bert = partial(transformers.BertConfig, intermediate_size=32, hidden_size=32, **shape)
    with seeded(0):
        built = {
            "narrow": transformers.BertModel(bert()),
            "wide": transformers.BertModel(bert(hidden_size=768, num_hidden_layers=1)),
            "masked": transformers.BertForMaskedLM(bert()),
            "classifier": transformers.BertForSequenceClassification(bert()),
            "causal": transformers.GPT2LMHeadModel(
                transformers.GPT2Config(n_embd=32, bos_token_id=3, eos_token_id=3, **shape)
            ),
        }
    root = tmp_path_factory.mktemp("models")
    for kind, model in built.items():
        model.save_pretrained(root / kind)
        tokenizer.save_pretrained(root / kind)
    return {kind: str(root / kind) for kind in built}


@pytest.fixture
def fresh(models, tmp_path_factory):
    """A copy of a model, of which no cache holds anything."""
    return lambda kind: str(shutil.copytree(models[kind], tmp_path_factory.mktemp(kind) / "model"))


def best_fill_scores(name):
    clozes = [Cloze(text, [(0, 0)]) for text in TEXTS]
    found = suggest(pretrained_filler(name), clozes, hint=0.001)
    return [max((score for _, score in own), default=0) for (own,) in found]


USES = {
    "narrow": lambda name: tk.embed(TEXTS, name),
    "wide": lambda name: tk.embed(TEXTS, name),
    "masked": best_fill_scores,
    "classifier": lambda name: scoring.sentiment(TEXTS, name),
    "causal": lambda name: np.concatenate(
        [logs for _, logs in scoring.token_log_probabilities(TEXTS, name)]
    ),
}


@pytest.fixture
def gpu():
    if devices.runs_on_cpu():
        pytest.skip("there is no GPU")


@pytest.mark.parametrize("kind", USES)
def test_a_gpu_agrees_with_the_cpu(gpu, fresh, monkeypatch, kind):
    found = USES[kind](fresh(kind))
    monkeypatch.setenv("TEXTAUG_KIT_DEVICE", "cpu")
    assert found == pytest.approx(USES[kind](fresh(kind)), abs=0.02)


LEARNERS = ["embedding", "strong", "tuned", "finetune", "finetune_top", "cnn", "lstm"]
HOOKS = ["mixup", "tmix", "dropmix", "nonlinear_mixup", "doublemix", "virtual:model={masked}"]


@pytest.mark.parametrize(
    ("learner", "method"),
    [*((name, None) for name in LEARNERS), *(("finetune", name) for name in HOOKS)],
)
def test_a_model_from_this_device_predicts_alike_on_the_cpu(
    models, fresh, tmp_path, monkeypatch, learner, method
):
    if method:
        method = method.format(**models)
    model = tk.train(DATA, f"{learner}:{fresh('narrow')}", method, language="en")
    expected = model.predict_proba(TEXTS)
    model.save(tmp_path / "model")
    monkeypatch.setenv("TEXTAUG_KIT_DEVICE", "cpu")
    found = tk.load_model(tmp_path / "model").predict_proba(TEXTS)
    assert found == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("learner", ["strong", "finetune"])
def test_a_tagger_from_this_device_finds_the_same_on_the_cpu(fresh, tmp_path, monkeypatch, learner):
    spans = [[tk.Span(*at.span(), "wet") for at in re.finditer("rain", text)] for text in TEXTS]
    data = pd.DataFrame({"text": TEXTS, "spans": spans})
    model = tk.train(data, f"{learner}:{fresh('narrow')}", tune=False)
    mentions, confidences = model.predictor.answer(data)
    model.save(tmp_path / "model")
    monkeypatch.setenv("TEXTAUG_KIT_DEVICE", "cpu")
    on_cpu = tk.load_model(tmp_path / "model").predictor.answer(data)
    assert on_cpu[0] == mentions and on_cpu[1] == pytest.approx(confidences, abs=0.02)
    assert any(mentions) or np.std(confidences) > 0.02  # or any two would agree


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_generator_writes_on_this_device_what_transformers_writes(models):
    expected = generate.generate(*load(models["causal"], "AutoModelForCausalLM"), JOBS)
    assert decode_afresh(models["causal"], JOBS) == expected


class WithoutData(TorchDispatchMode):
    """Runs meta tensors as a GPU's: mixing them with the host's fails, and copies are counted."""

    def __init__(self):
        super().__init__()
        self.copies = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        if not any(tensor.is_meta for tensor in tensors):
            return operation(*args, **kwargs)
        name = operation.overloadpacket.__name__
        if name in ("_local_scalar_dense", "item", "is_nonzero"):
            return False
        if name in ("_to_copy", "to") and torch.device("cpu") in tree_leaves((args, kwargs))[1:]:
            self.copies.append(tuple(args[0].shape))
            value = torch.nan if args[0].is_floating_point() else 0
            return torch.full(args[0].shape, value, dtype=args[0].dtype)
        if not name.startswith(("index", "copy_")):  # CUDA takes indices from the host too.
            assert all(tensor.is_meta or tensor.ndim == 0 for tensor in tensors), name
        return operation(*args, **kwargs)


@pytest.mark.parametrize("kind", USES)
def test_work_stays_on_the_device_in_a_few_large_batches(fresh, monkeypatch, kind):
    monkeypatch.setenv("TEXTAUG_KIT_DEVICE", "meta")
    name = fresh(kind)
    with WithoutData() as mode:
        USES[kind](name)
    # Only results reach the host, never token states. The masked model has a batch a width.
    assert all(len(shape) == 2 for shape in mode.copies)
    assert 1 <= len(mode.copies) <= (2 * 7 if kind == "masked" else 1)


@pytest.mark.parametrize("precision", ["this device's", "bfloat16", "float32"])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_vector_does_not_depend_on_its_batch(fresh, monkeypatch, precision):
    if precision != "this device's":
        monkeypatch.setattr(devices, "may_use_ctranslate2", lambda: False)
        monkeypatch.setattr(devices, "has_bfloat16", lambda *_: precision == "bfloat16")
    if devices.runs_on_cpu():  # Emulated bfloat16 is slow.
        monkeypatch.setattr(devices, "batch_tokens", lambda work: 48)
    encoder = load_encoder(fresh("wide"))
    assert precision in (encoder.precision, "this device's")
    texts = TEXTS[:12]
    alone = np.vstack([encoder.encode([text], Pooling()) for text in texts])
    assert encoder.encode(texts, Pooling()) == pytest.approx(alone, abs=1e-6)


def test_caches_keep_precisions_apart(fresh, monkeypatch):
    monkeypatch.setattr(devices, "may_use_ctranslate2", lambda: False)
    monkeypatch.setattr(devices, "batch_tokens", lambda work: 8)
    name = fresh("wide")
    vectors = []
    keys = []
    for is_half in (True, False):
        monkeypatch.setattr(devices, "has_bfloat16", lambda *_, is_half=is_half: is_half)
        vectors.append(tk.embed("sun", name))
        keys.append(model_key(name))
    assert 1e-5 < np.abs(vectors[0] - vectors[1]).max() < 0.01 and keys[0] != keys[1]


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_chosen(monkeypatch, cuda, mps, expected):
    monkeypatch.delenv("TEXTAUG_KIT_DEVICE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert devices.device() == expected


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "cuda:x"])
def test_a_wrong_device_is_one_clear_error(models, monkeypatch, name):
    monkeypatch.setenv("TEXTAUG_KIT_DEVICE", name)
    with pytest.raises(ModelError, match=f"TEXTAUG_KIT_DEVICE is '{name}'"):
        tk.embed("sun", models["narrow"])


def test_the_device_is_named_once(fresh, caplog):
    devices.announce.cache_clear()
    caplog.set_level(logging.INFO, "textaug_kit")
    for _ in range(2):
        tk.embed("sun", fresh("narrow"))
    assert caplog.text.count(f"run on {devices.device()}") == 1


@pytest.mark.parametrize(
    ("place", "cuda", "expected"),
    [("cuda:1", "12.8", ("cuda", 1)), ("cuda", "13.0", None), ("mps", None, None)],
)
def test_ctranslate2_takes_a_gpu_only_beside_cuda_12(monkeypatch, place, cuda, expected):
    monkeypatch.setattr(devices, "may_use_ctranslate2", lambda: True)
    monkeypatch.setattr(devices, "device", lambda: place)
    monkeypatch.setattr("torch.version.cuda", cuda)
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 2)
    assert devices.ctranslate2_device() == expected


def test_a_generator_that_ctranslate2_cannot_place_says_so(fresh, monkeypatch, caplog):
    monkeypatch.setenv("TEXTAUG_KIT_DEVICE", "meta")
    assert generate.converted(fresh("causal")) is None
    assert "so transformers runs" in caplog.text


def test_a_tuned_generator_still_writes_if_ctranslate2_fails(models, monkeypatch):
    def fail(self):
        raise RuntimeError("Library libcublas.so.12 is not found")

    monkeypatch.setenv("TEXTAUG_KIT_DEVICE", "cpu")
    monkeypatch.setattr(generate.Converted, "start", fail)
    tuned = TunedGenerator(models["causal"], TEXTS[:4], ["sun"] * 4, 1, 1e-3, 0)
    with pytest.warns(UserWarning, match="CTranslate2 cannot run"):
        [replies] = tuned.write([Job(tuned.prompt("sun"), 3, Search(2, temperature=1.0))], 0)
    assert len(replies) == 2


@pytest.fixture
def little_memory(monkeypatch):
    """Makes BERT's and GPT-2's attention run out of memory beyond the given number of rows."""
    attend = torch.nn.functional.scaled_dot_product_attention

    def limit(rows):
        def attend_or_fail(query, *args, **kwargs):
            if len(query) > rows:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return attend(query, *args, **kwargs)

        monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attend_or_fail)

    return limit


@pytest.mark.parametrize("kind", ["narrow", "masked", "classifier", "causal"])
def test_batches_are_halved_when_memory_runs_out(fresh, little_memory, monkeypatch, kind):
    monkeypatch.setenv("TEXTAUG_KIT_BFLOAT16", "0")
    expected = USES[kind](fresh(kind))
    little_memory(3)
    with pytest.warns(UserWarning, match="halved"):
        assert USES[kind](fresh(kind)) == pytest.approx(expected, abs=1e-4)
        little_memory(0)
        with pytest.raises(ModelError, match="too little memory"):
            USES[kind](fresh(kind))


def test_training_in_halves_makes_the_same_updates(monkeypatch):
    monkeypatch.setenv("TEXTAUG_KIT_BFLOAT16", "0")
    inputs = torch.arange(14.0).reshape(7, 2)

    def weights(most_rows):
        with seeded(0):
            layer = torch.nn.Linear(2, 1)

        def loss_of(batch):
            if len(batch) > most_rows:
                raise RuntimeError("MPS backend out of memory")
            return (layer(inputs[batch]) - 1).square().mean()

        losses = train([(layer, 0.1)], [list(range(7))] * 5, loss_of, 0)
        return [*losses, *layer.weight[0].tolist()]

    with pytest.warns(UserWarning, match="halved"):
        assert weights(2) == pytest.approx(weights(7), rel=1e-3)


def test_a_full_device_first_releases_other_models_and_then_gives_way(models, monkeypatch):
    class Large(torch.nn.Linear):
        def to(self, place):
            if place != "cpu":
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return self

    monkeypatch.setenv("TEXTAUG_KIT_DEVICE", "meta")
    _, earlier = load(models["narrow"])
    with pytest.warns(UserWarning, match="runs on the CPU"):
        assert devices.to_device(Large(2, 2)).weight.device.type == "cpu"
    assert load(models["narrow"])[1] is not earlier


def test_bfloat16_can_be_switched_off(monkeypatch):
    monkeypatch.delenv("TEXTAUG_KIT_BFLOAT16", raising=False)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    assert devices.has_bfloat16("cuda:1")
    monkeypatch.setenv("TEXTAUG_KIT_BFLOAT16", "0")
    assert not devices.has_bfloat16("cuda:1")


@pytest.mark.parametrize(
    ("system", "machine", "allowed", "expected"),
    [
        ("Linux", "x86_64", "", True),
        ("Darwin", "arm64", "", True),
        ("Darwin", "x86_64", "", False),
        ("Windows", "AMD64", "", False),
        ("Windows", "AMD64", "TRUE", True),
    ],
)
def test_two_openmp_runtimes_never_meet_unasked(monkeypatch, system, machine, allowed, expected):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setenv("KMP_DUPLICATE_LIB_OK", allowed)
    assert devices.may_use_ctranslate2() is expected
