"""Made-up words of known topics, and an encoder that knows them."""

from random import Random

import numpy as np
import pandas as pd

import textaug_kit as tk
from textaug_kit.models.encoder import unit_rows
from textaug_kit.seeds import derive_seed

TOPICS = ("fruit", "tool", "bird")
STRANGE = "planet"  # a topic that is no class
_ALL = (*TOPICS, STRANGE)
_rng = Random(0)
# Random letters, so that character n-grams cannot read a word's topic.
TOPIC_OF = {"".join(_rng.choices("bcdfghjklmnpqrstvwz", k=6)): t for t in _ALL for _ in range(60)}
WORDS = [word for word, topic in TOPIC_OF.items() if topic in TOPICS]


def vectors(texts, model=None):
    """A word lies near its topic's axis, which TF-IDF cannot know of a word it has not seen."""

    def of(word):
        noise = np.random.default_rng(derive_seed(word)).normal(0, 0.05, 40)
        return noise + np.array([TOPIC_OF.get(word, word) == topic for topic in _ALL] + [0] * 36)

    sums = [sum(map(of, text.lower().split() or [""])) for text in texts]
    return unit_rows(np.array(sums, np.float32).reshape(-1, 40))


def rows(count, seed, topics=TOPICS):
    rng, labels = Random(seed), [topics[at % len(topics)] for at in range(count)]
    texts = [" ".join(rng.sample([w for w in TOPIC_OF if TOPIC_OF[w] == t], 2)) for t in labels]
    return pd.DataFrame({"text": texts, "label": labels})


TRAIN, POOL, TEST = rows(30, 0), rows(60, 1)["text"].tolist(), rows(90, 2)


def made(method, data=TRAIN, **options):
    return tk.augment(data, method, quiet=True, **{"language": "en", **options})


def topics_of(texts):
    return [TOPIC_OF.get(text.split()[0], text.split()[0]) for text in texts]


def is_right(table):
    return topics_of(table["text"]) == table["label"].tolist()


def origins(table):
    return set(table["method"].str.removeprefix("auto:"))
