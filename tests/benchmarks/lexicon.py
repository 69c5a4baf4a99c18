"""The lexicon's load time, speed, coverage and yield, on 1,000 rows of each file.

python tests/benchmarks/lexicon.py TRAIN.csv [TRAIN.csv ...]
"""

import sys
import time

import pandas as pd

from textaug_kit import augment
from textaug_kit.models.lexicon.relations import alternatives, is_word
from textaug_kit.words import find_words


def main(paths):
    start = time.process_time()
    is_word("kettle")
    print(f"load: {time.process_time() - start:.3f} s")
    for path in paths:
        table = pd.read_csv(path)[["text", "label"]].dropna()
        table = table.sample(min(len(table), 1000), random_state=0)
        texts = [(text, find_words(text)) for text in table["text"]]
        found = [alternatives(text, words) for text, words in texts]
        start = time.process_time()
        for text, words in texts:
            alternatives(text, words)
        seconds = time.process_time() - start
        word_count = sum(map(len, found))
        variants = len(augment(table, "synonym", n=4, quiet=True)) / len(table)
        print(
            f"{path}: {sum(map(any, found)) / len(found):.0%} of texts, "
            f"{sum(bool(options) for row in found for options in row) / word_count:.0%} of words, "
            f"{variants:.1f} of 4 variants, "
            f"{word_count / 20 / seconds:,.0f} twenty-word texts a second when warm"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
