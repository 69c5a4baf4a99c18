from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from textaug_kit.models.spans.crf import Chains, best_paths, expectations


@settings(max_examples=25)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=4), st.integers(0, 99))
def test_the_recursions_agree_with_listing_every_path(lengths, seed):
    rng = np.random.default_rng(seed)
    scores, moves = rng.normal(size=(sum(lengths), 3)), rng.normal(size=(4, 3))
    weights = rng.uniform(0.1, 2, len(lengths))
    total, by_tag, by_move, best, start = 0, np.zeros_like(scores), np.zeros_like(moves), [], 0
    for length, weight in zip(lengths, weights, strict=True):
        tokens, start = np.arange(start, start + length), start + length
        paths = list(product(range(3), repeat=length)) if length else []
        values = [scores[tokens, p].sum() + moves[(3, *p[:-1]), p].sum() for p in paths]
        if paths:
            total += weight * (normaliser := logsumexp(values))
            best += paths[np.argmax(values)]
        for path, value in zip(paths, values, strict=True):
            by_tag[tokens, path] += (chance := weight * np.exp(value - normaliser))
            np.add.at(by_move, ((3, *path[:-1]), path), chance)
    chains = Chains(lengths)
    found = expectations(scores[chains.order], moves, chains, weights[chains.sentence])
    for ours, expected in zip(found, (total, by_tag[chains.order], by_move), strict=True):
        assert np.allclose(ours, expected)
    assert best_paths(scores, moves, chains).tolist() == best
