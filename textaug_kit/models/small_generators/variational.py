"""A class-conditional variational autoencoder, with the GRU generator as its decoder."""

import torch
from torch import Tensor, nn

from textaug_kit.models.small_generators.corpus import Corpus
from textaug_kit.models.small_generators.recurrent import (
    LEARNING_RATE,
    WIDTH,
    Generator,
    as_batch,
    in_text,
    repeatable,
    update,
)

LATENT = 32


class Autoencoder(Generator):
    """Writes from a latent point as well as the class: from the prior, or `near` a real text."""

    def __init__(self, corpus: Corpus) -> None:
        super().__init__(corpus)
        self.near = False
        self.codes = torch.tensor(corpus.codes)
        self.encoder = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.posterior = nn.Linear(WIDTH, 2 * LATENT)
        self.latent = nn.Linear(LATENT, WIDTH, bias=False)

    def encode(self, rows: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """A condition drawn near each row, and the KL divergence of its Gaussian from the prior."""
        outputs, _ = self.encoder(self.tokens(rows) + self.classes(codes)[:, None])
        kept = in_text(rows)[..., None]
        mean, log_variance = self.posterior((outputs * kept).sum(1) / kept.sum(1)).chunk(2, dim=1)
        point = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=1) / 2
        return self.classes(codes) + self.latent(point), divergence

    def condition(self, codes: Tensor) -> Tensor:
        if not self.near:
            return self.classes(codes) + self.latent(torch.randn(len(codes), LATENT))
        # The corpus is in order of class, so a class's rows lie between two bounds.
        first, last = (torch.searchsorted(self.codes, codes + more) for more in (0, 1))
        chosen = first + torch.randint(2**31, codes.shape) % (last - first)
        return self.encode(*as_batch(self.corpus, chosen.tolist()))[0]

    def final_divergence(self) -> float:
        """The mean KL, in nats a text, over the last tenth of the updates."""
        last = self.history[-(len(self.history) // 10 or 1) :]
        return sum(step["kl"] for step in last) / len(last)


def train_autoencoder(
    corpus: Corpus, epochs: float, word_dropout: float, kl_weight: float, seed: int = 0
) -> Autoencoder:
    """The KL term's weight rises from 0 to `kl_weight` over the first half of the updates.

    The history holds the reconstruction `loss` in nats a token, and `kl` in nats a text.
    """
    with repeatable(seed):
        model, steps = Autoencoder(corpus), corpus.steps(epochs)
        optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
        for step, batch in enumerate(corpus.batches(steps, seed)):
            rows, codes = as_batch(corpus, batch)
            condition, divergence = model.encode(rows, codes)
            tokens, weight = in_text(rows).sum(), kl_weight * min(1, 2 * step / steps)
            loss = model.surprise(rows, condition, word_dropout).sum() / tokens
            update(optimiser, loss + weight * divergence.sum() / tokens)
            model.history.append({"loss": loss.item(), "kl": divergence.mean().item()})
    return model
