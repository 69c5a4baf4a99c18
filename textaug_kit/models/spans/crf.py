"""A linear-chain conditional random field whose sentences carry weights.

python-crfsuite cannot weigh a sentence, and without weights a copy of a row would count twice.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textaug_kit.models.spans.sparse_fit import Features, minimise

_FORBIDDEN = -1e4


class Chains:
    """Sentences laid out step by step, longest first, so that one operation serves them all."""

    def __init__(self, lengths: Sequence[int]) -> None:
        sizes = np.asarray(lengths, dtype=int)
        starts = np.cumsum(sizes) - sizes
        sentence = np.repeat(np.arange(len(sizes)), sizes)
        place = np.arange(sizes.sum()) - starts[sentence]
        self.order = np.lexsort((sentence, -sizes[sentence], place))
        self.sentence = sentence[self.order]
        widths = np.bincount(place).tolist()
        edges = np.cumsum([0, *widths]).tolist()
        self.first = slice(0, widths[0] if widths else 0)
        # For each step after the first: its tokens, and the tokens just before them.
        self.steps = [
            (slice(edges[at], edges[at + 1]), slice(edges[at - 1], edges[at - 1] + widths[at]))
            for at in range(1, len(widths))
        ]
        before = [np.arange(earlier.start, earlier.stop) for _, earlier in self.steps]
        self.before = np.concatenate([np.zeros(0, dtype=int), *before])


def forbidden_moves(tags: Sequence[str]) -> np.ndarray:
    """A penalty for each move that BIO rules out. The last row is for the start of a sentence."""
    return np.array(
        [
            [_FORBIDDEN * (tag[0] == "I" and earlier[1:] != tag[1:]) for tag in tags]
            for earlier in [*tags, "O"]
        ]
    )


def best_paths(scores: np.ndarray, moves: np.ndarray, chains: Chains) -> np.ndarray:
    """Viterbi's best tag for each token, from `scores[token, tag]` and `moves[tag, next]`."""
    best, moves = scores[chains.order].astype(np.float32), moves.astype(np.float32)
    best[chains.first] += moves[-1]
    for now, earlier in chains.steps:
        reach = best[earlier, :1] + moves[0]
        for tag in range(1, best.shape[1]):
            np.maximum(reach, best[earlier, tag : tag + 1] + moves[tag], out=reach)
        best[now] += reach
    path = best.argmax(axis=1)
    for now, earlier in reversed(chains.steps):
        path[earlier] = (best[earlier] + moves[:-1].T[path[now]]).argmax(axis=1)
    return path[np.argsort(chains.order)]


def expectations(
    scores: np.ndarray, moves: np.ndarray, chains: Chains, weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The weighted log partition function, and its gradients by the scores and by the moves.

    Here `scores` and `weights` have a row for each token in the order of `chains`.
    """
    peak = scores.max(axis=1, keepdims=True)
    emit, step = np.exp(scores - peak), np.exp(moves[:-1])
    emit[chains.first] *= np.exp(moves[-1])
    forward, scale = emit.copy(), np.empty((len(emit), 1))
    ones = np.ones((emit.shape[1], 1))
    scale[chains.first] = forward[chains.first] @ ones
    forward[chains.first] /= scale[chains.first]
    for now, earlier in chains.steps:
        reach = forward[earlier] @ step * emit[now]
        scale[now] = reach @ ones
        forward[now] = reach / scale[now]
    emit /= scale
    backward = np.ones_like(emit)
    for now, earlier in reversed(chains.steps):
        backward[earlier] = emit[now] * backward[now] @ step.T
    backward *= weights[:, None]
    later = slice(chains.first.stop, None)
    pairs = forward[chains.before].T @ (emit[later] * backward[later]) * step
    tags = forward * backward
    total = float(weights @ (np.log(scale) + peak)[:, 0])
    return total, tags, np.vstack([pairs, tags[chains.first].sum(axis=0)])


@dataclass(frozen=True)
class Field:
    """`emissions` score each token's tags, and `moves` each tag after another."""

    emissions: np.ndarray
    moves: np.ndarray


def fit_field(
    features: Features,
    codes: np.ndarray,
    lengths: Sequence[int],
    weights: np.ndarray,
    tags: Sequence[str],
    c: float,
) -> Field:
    """Maximises the sentences' weighted likelihood under an L2 penalty of 1 / (2 `c`)."""
    chains, count = Chains(lengths), len(tags)
    features, codes = features.rows(chains.order), codes[chains.order]
    tokens, rules, shares = np.arange(len(codes)), forbidden_moves(tags), weights[chains.sentence]
    seen_moves = np.zeros_like(rules)
    earlier = np.concatenate([np.full(chains.first.stop, count), codes[chains.before]])
    np.add.at(seen_moves, (earlier, codes), shares)
    gold = np.zeros((len(codes), count))
    gold[tokens, codes] = shares
    seen = np.vstack([features.totals(gold), seen_moves])
    # As in CRFsuite, a feature has weights only for the tags that it was seen with, and here O.
    active = seen > 0
    active[:, 0] = active[features.sparse.shape[1] :] = True
    if count <= 20 and not features.vectors.size:
        active[:] = True
    places = np.flatnonzero(active)
    seen, full = seen.ravel()[places], np.zeros(seen.shape)

    def unpack(values: np.ndarray) -> Field:
        full.ravel()[places] = values
        return Field(full[: -count - 1], full[-count - 1 :] + rules)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        field = unpack(values)
        total, by_tag, by_move = expectations(
            features.scores(field.emissions), field.moves, chains, shares
        )
        expected = np.vstack([features.totals(by_tag), by_move]).ravel()[places]
        return total - seen @ values, expected - seen

    mass = np.concatenate([features.squares(shares), np.full(count + 1, shares.sum() / count)])
    return unpack(minimise(loss, mass[places // count], c))
