"""Downloads what the lessons need ahead of time, for a class or a machine that will be offline."""

from collections.abc import Iterator, Sequence

from textaug_kit.datasets import load
from textaug_kit.errors import InputError, ModelError
from textaug_kit.learners.catalogue import MULTILINGUAL_WORD_ENCODER
from textaug_kit.methods.generation import GENERATOR, SUMMARISER
from textaug_kit.methods.substitution import MULTILINGUAL_BERT, SEGMENTED_MODEL
from textaug_kit.models.chat import CHAT_MODEL
from textaug_kit.models.encoder import ENCODER, MULTILINGUAL_ENCODER, STRONG_ENCODER
from textaug_kit.models.loading import resolve
from textaug_kit.models.masked import MASKED_MODEL, MULTILINGUAL_MASKED_MODEL
from textaug_kit.models.scoring import (
    ENTAILMENT_MODEL,
    LANGUAGE_MODEL,
    SENTIMENT_MODEL,
    TOKEN_MODEL,
)
from textaug_kit.models.spans.features import PLAIN_ENCODER, WORD_ENCODER
from textaug_kit.models.translation import T5_BACK, T5_OUT, round_trip

# One model may have several jobs, and so appear more than once.
MODELS = (
    ENCODER,
    STRONG_ENCODER,
    WORD_ENCODER,
    PLAIN_ENCODER,
    MASKED_MODEL,
    SEGMENTED_MODEL,
    LANGUAGE_MODEL,
    SENTIMENT_MODEL,
    ENTAILMENT_MODEL,
    TOKEN_MODEL,
    T5_OUT,
    T5_BACK,
    CHAT_MODEL,
    GENERATOR,
    SUMMARISER,
    MULTILINGUAL_ENCODER,
    MULTILINGUAL_WORD_ENCODER,
    MULTILINGUAL_MASKED_MODEL,
    MULTILINGUAL_BERT,
)
PIVOTS = ("de", "fr")
BENCHMARK_SETS = ("trec", "sst2", "snips", "emotion")  # lesson 41's, and the suite "small"


def fetch_models(names: Sequence[str] = ()) -> Iterator[str]:
    """Fetches the named models, or else all the defaults, and says so as each arrives."""
    for name in dict.fromkeys(names or MODELS):
        if not resolve(name).verified:
            raise ModelError(f"Cannot reach the hub to check that the copy of {name} is complete.")
        yield f"Fetched {name}"
    if names:
        return
    for pivot in PIVOTS:
        there, back = round_trip("en", pivot)
        yield f"Ready to translate through {pivot}: {there.name} and {back.name}"


def fetch_sets() -> Iterator[str]:
    """Fetches lesson 41's public sets. The lesson runs without them, so a failure is no error."""
    for name in BENCHMARK_SETS:
        try:
            for split in ("train", "test"):
                load(name, split=split)
        except InputError as error:
            yield f"Could not fetch {name}, so lesson 41 will use the bundled samples. {error}"
        else:
            yield f"Fetched {name}"
