"""New texts for a label, from a chat model that is shown a few of the label's texts."""

from random import Random
from typing import Any

from textaug_kit.errors import check_positive
from textaug_kit.methods.base import Context, Maker
from textaug_kit.methods.generation.accept import label_name, sifted, texts_by_label
from textaug_kit.methods.generation.requests import (
    generator,
    pick_examples,
    room_for,
    writer,
)
from textaug_kit.methods.rewrites.match_style import as_prose, wording
from textaug_kit.models.chat.local import Prompt, Reply, chat_model

SUMMARISER = "google/flan-t5-base"


@generator(
    paper="our own",
    needs=("labels", "model"),
)
def few_shot(
    context: Context,
    model: str | None = None,
    endpoint: str | None = None,
    concurrency: int = 4,
    examples: int = 3,
    temperature: float = 0.9,
    confidence: float = 0.7,
    weight: float = 0.25,
) -> Maker:
    """Asks a chat model for new texts, given a label's name and a few of its examples."""
    check_positive(examples=examples)
    chat, groups = chat_model(model, endpoint, concurrency), texts_by_label(context, "few_shot")
    context.log.ran(chat.name)

    def prompt(label: Any, n: int, rng: Random) -> Prompt:
        shown = pick_examples(groups[label], examples, rng)
        first = f'Write a text of the class "{label_name(label)}".'
        again = "Write another, with new details."
        return Prompt(
            again,
            system="Reply with the text alone.",
            examples=[(again if at else first, text) for at, text in enumerate(shown)],
            n=n,
            max_tokens=room_for(shown),
            one_line=True,
        )

    def run(prompts: list[Prompt], seed: int) -> list[list[Reply]]:
        return chat.reply(prompts, seed=seed, temperature=temperature)

    return sifted(context, "few_shot", writer(prompt, run), confidence, weight)


@generator(
    paper="after Jo et al. 2022 (DAGAM)",
    needs=("English", "labels", "model"),
    differs="An instruction model summarises, and no character noise is added afterwards.",
)
def summarising(
    context: Context,
    model: str = SUMMARISER,
    endpoint: str | None = None,
    concurrency: int = 4,
    examples: int = 3,
    temperature: float = 0.9,
    confidence: float = 0.7,
    weight: float = 0.25,
) -> Maker:
    """Summarises a few texts of one label into a new one."""
    check_positive(examples=examples)
    named = None if endpoint and model == SUMMARISER else model
    chat, groups = chat_model(named, endpoint, concurrency), texts_by_label(context, "summarising")
    context.log.ran(chat.name)

    def prompt(label: Any, n: int, rng: Random) -> Prompt:
        shown = [as_prose(text) for text in pick_examples(groups[label], examples, rng)]
        joined = " ".join(text + "." * text[-1].isalnum() for text in shown)
        request = f"{joined}\n\nSummarize the text above in one sentence."
        return Prompt(request, n=n, max_tokens=room_for(shown), one_line=True)

    def run(prompts: list[Prompt], seed: int) -> list[list[Reply]]:
        replies = chat.reply(prompts, seed=seed, temperature=temperature)
        kept = [
            [reply for reply in options if wording(reply.text) not in wording(asked.text)]
            for asked, options in zip(prompts, replies, strict=True)
        ]
        if quoted := sum(map(len, replies)) - sum(map(len, kept)):
            context.log.rejected["only quoted its examples"] += quoted
        return kept

    return sifted(context, "summarising", writer(prompt, run), confidence, weight)
