import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textaug_kit as tk
from textaug_kit.methods.base import Source
from textaug_kit.methods.coda import decoding as coda_decoding
from textaug_kit.methods.coda.checks import KnownWords, check
from textaug_kit.methods.coda.constraints import Brief, Keyword, held_in, pieces_of
from textaug_kit.methods.coda.decoding import (
    Requirement,
    Rules,
    TextSampler,
    rules_for,
    spell,
    vocabulary,
)
from textaug_kit.methods.coda.method import _assemble, coda_drafts, constraint_rates
from textaug_kit.models.chat import Prompt, Reply, chat_model
from textaug_kit.models.loading import load_tokenizer, own_copy

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MARK = re.compile(r"\{(.+?)\|(\w+)\}")
TRIP = "We met {Ann|person} {Bob|person} in {New York|place} and {York|place}"
INTENTS = pd.DataFrame(
    [
        ("play some loud jazz music", "PlayMusic"),
        ("play some quiet piano songs", "PlayMusic"),
        ("put on the new album", "PlayMusic"),
        ("will it rain in the hills tomorrow", "weather"),
        ("give me the forecast for the coast", "weather"),
    ],
    columns=["text", "label"],
)


def marked(text, **fields):
    spans = []
    while found := MARK.search(text):
        spans.append(tk.Span(found.start(), found.start() + len(found[1]), found[2]))
        text = text[: found.start()] + found[1] + text[found.end() :]
    return Source(text, spans=spans, **fields)


def checked(source, reply, others=(), **constraints):
    [piece] = pieces_of(source, 1)
    brief = Brief(piece, held_in(piece), **{"length": (1, 50)} | constraints)
    return check(brief, Reply(reply), KnownWords([source, *others]))


def broken(draft):
    return {name for name, met in draft.met.items() if not met}


def mentions(text, spans):
    return [(text[start:end], kind) for start, end, kind in sorted(spans)]


def test_adjacent_nested_and_final_mentions_are_found_past_a_colon():
    draft = checked(marked(TRIP), "Here is a text: Note: Bob Ann left York for new york.")
    assert draft.text == "Note: Bob Ann left York for New York" and not broken(draft)
    assert mentions(draft.text, draft.spans) == [
        ("Bob", "person"),
        ("Ann", "person"),
        ("York", "place"),
        ("New York", "place"),
    ]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("Ann and Bob saw New York", "mentions"),
        ("Ann and Bob saw York, New York and Paris", "no new names"),
        ("Ann and Bob saw New York and York United", "no new names"),
        ("Ann and Bob took a kettle to New York and York", "no new names"),
        ("Ann and Bob never saw New York or York", "protected"),
        ("Ann and Bob saw New York and York with the", "whole"),
        ("We met Ann, Bob in New York and York.", "new"),
    ],
)
def test_a_faulty_reply_breaks_the_right_constraint(reply, fault):
    assert broken(checked(marked(TRIP), reply, [marked("my {kettle|product}")])) == {fault}


@pytest.mark.parametrize(
    ("reply", "faults"),
    [
        ("wake the children at 6:30", set()),
        ("wake the kids at 6:30", set()),
        ("wake the kids at 6:45", {"protected"}),
        ("call the kids at 6:30", {"keywords"}),
        ("wake the dog at 6:30", {"alternatives"}),
        ("wake the kids at 6:30 sharp", {"banned words"}),
        ("wake those kids at 6:30", {"concepts"}),
        ("wake the kids at 6:30 for school", {"length"}),
        ("6:30 kids should really wake", {"syntax"}),
    ],
)
def test_each_constraint_is_checked_on_its_own(reply, faults):
    draft = checked(
        Source("wake my children at 6:30"),
        reply,
        length=(5, 6),
        keywords=[Keyword(("wake",), 0), Keyword(("children", "kids"), 8)],
        banned=["sharp"],
        concepts=[("rising", "wake those")],
        syntax=["VERB", "DET", "NOUN", "ADP", "NOUN"],
    )
    assert broken(draft) == faults


def test_a_spare_copy_of_a_mention_is_not_left_untagged():
    assert "mentions" in broken(
        checked(marked(TRIP), "Ann and Bob saw York and New York, said Ann")
    )


def test_a_mention_may_own_something():
    assert not broken(checked(marked(TRIP), "Ann's friend Bob saw York and New York"))


def test_an_answer_is_placed_within_its_own_sentence():
    text = "The mill is old. It stands in Leeds. Many visit."
    source = Source(text, question="Where is it?", answers=[tk.Answer(30, 35)])
    draft = checked(source, "Leeds has a mill. It stands in Leeds.")
    assert draft.answers == [tk.Answer(31, 36)] and not broken(draft)
    assert "answer" in broken(checked(source, "The mill stands near Leeds."))


@given(st.permutations(["Ann", "Bob", "New York", "York", "saw", "then"]), st.booleans())
def test_spans_are_true_in_any_order_and_beside_an_untouched_line(words, first):
    source = marked("\n".join([TRIP, "{Cy|person} left"][:: 1 if first else -1]))
    piece = pieces_of(source, 1)[0 if first else 1]
    draft = check(
        Brief(piece, held_in(piece), (1, 50)), Reply(" ".join(words)), KnownWords([source])
    )
    [(edits, changes, *_)] = _assemble(source, [(piece, [draft])])
    found = mentions(tk.apply_edits(source.text, edits), changes["spans"])
    assert sorted(found) == sorted(mentions(source.text, source.spans))


@pytest.mark.parametrize(
    "setting", [{"syntax": "yes"}, {"rounds": 0}, {"confidence": 2}, {"prompt": "long"}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(tk.InputError, match=next(iter(setting))):
        tk.augment(INTENTS, tk.method("coda", **setting))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = body["messages"][-1]["content"]
        text = next(self.server.script) if asked.startswith("Write a text") else "a tune"
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTAUG_KIT_CACHE", str(tmp_path))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def settings(*replies):
            server.script = iter(replies)
            url = f"http://127.0.0.1:{server.server_port}/v1"
            return {"model": "mock", "endpoint": url, "concurrency": 1}

        yield settings
        server.shutdown()


@pytest.mark.models
def test_a_failed_reply_is_asked_for_again_and_counted(scripted):
    source = marked("{Ann|person} is in {York|place}")
    table = pd.DataFrame({"text": [source.text], "spans": [source.spans]})
    settings = scripted("Ann went home", 'Sure! Here is a text: "York welcomed Ann."')
    made = tk.augment(table, tk.method("coda", **settings), n=1, quiet=True)
    assert made[["text", "source_id", "weight"]].to_numpy().tolist() == [
        ["York welcomed Ann", 0, 0.5]
    ]
    assert made["spans"][0] == [tk.Span(0, 4, "place"), tk.Span(14, 17, "person")]
    assert made.attrs["summary"]["rejected"] == {"lost or repeated a mention": 1}
    assert "mentions 50%" in tk.summarise(made)


@pytest.mark.models
def test_prompts_state_every_constraint_and_two_in_five_are_a_neighbours(scripted):
    rain = "will it rain or snow in the hills tomorrow"
    drafts = coda_drafts(INTENTS, 5, rows=1, rounds=1, **scripted("jazz music", *[rain] * 4))
    assert drafts["kind"].tolist() == ["own"] * 3 + ["neighbour"] * 2
    for part in ['"play music"', "jazz", "5 to 10 words", "VERB DET", 'a tune ("play some")']:
        assert part in drafts["prompt"][0]
    assert "about a tune" in drafts["prompt"][3] and "piano" in drafts["prompt"][3]
    assert {text for _, text in drafts["brief"][0].examples} == set(INTENTS["text"][1:3])
    rates = constraint_rates(drafts).set_index("constraint")["rate"]
    assert rates["label"] == 0.2 and rates["all required"] == 0


@pytest.mark.models
@pytest.mark.parametrize("seed", range(3))
def test_steering_holds_even_when_the_scores_are_noise(seed):
    needs = [
        Requirement(["New York"], exact=True),
        Requirement(["6:30"], exact=True),
        Requirement(["tram", "bus"]),
    ]
    sampler = TextSampler(SMALL, Rules(needs, 8, 14, ["zebra"], one_sentence=True), 0.5, seed)
    pieces, kinds = vocabulary(SMALL)
    rng = np.random.default_rng(seed)
    while not sampler.finished and len(sampler.tokens) < 80:
        scores = rng.normal(size=len(pieces))
        scores[kinds["opens"]] += 2
        scores[[pieces.index(" zebra"), *kinds["ends"]]] += 9
        sampler.write(scores)
    assert sampler.finished and 8 <= len(sampler.text.split()) <= 14
    assert "New York" in sampler.text and "6:30" in sampler.text and "zebra" not in sampler.text
    assert re.search(r"\b(tram|bus)\b", sampler.text, re.I)


@pytest.mark.models
def test_steering_bars_whole_words_and_never_the_end_of_one():
    source = Source("the soup is hot")
    [piece] = pieces_of(source, 1)
    brief = Brief(piece, [], (4, 8), banned=["flabbergasted"])
    sampler = TextSampler(SMALL, rules_for(brief, KnownWords([source]), False), 0.5, 0)
    pieces, _ = vocabulary(SMALL)

    def write(*favoured):
        scores = np.zeros(len(pieces))
        for rank, token in enumerate(favoured):
            scores[token] = 90 - 20 * rank
        sampler.write(scores)

    write(pieces.index("It"))
    write(*map(pieces.index, [" not", " didn", " was"]))
    for token in spell(SMALL, " flabbergasted"):
        write(token, pieces.index("x"))
    assert sampler.text == "It was flabbergasted"
    assert "banned words" in broken(check(brief, Reply(sampler.text), KnownWords([source])))


@pytest.mark.models
def test_steering_leaves_no_way_to_respell_a_barred_ending():
    source = Source("the parcel is late")
    [piece] = pieces_of(source, 1)
    brief = Brief(piece, [], (4, 8), keywords=[Keyword(("parcel",), 4)])
    sampler = TextSampler(SMALL, rules_for(brief, KnownWords([source]), False), 0.5, 0)
    pieces, _ = vocabulary(SMALL)
    for favoured in (["My"], [" parcel"], ["'d", " won", "\\", " is"]):
        scores = np.zeros(len(pieces))
        scores[[*map(pieces.index, favoured)]] = 120 - 20 * np.arange(len(favoured))
        sampler.write(scores)
    assert sampler.text == "My parcel is"


@pytest.mark.parametrize(
    ("reply", "faults"),
    [
        ("the soup is nawt very cold", {"spelling"}),
        ("the gnudi won'r be hot", {"spelling"}),
        ("the gnudi's sauce is piping hot", set()),
    ],
)
def test_a_steered_draft_may_not_dodge_a_ban_by_a_misspelling(reply, faults):
    source = Source("the gnudi is hot")
    [piece] = pieces_of(source, 1)
    draft = check(Brief(piece, [], (1, 50)), Reply(reply), KnownWords([source]), steered=True)
    assert broken(draft) == faults


def test_contractions_are_no_misspellings():
    assert not KnownWords([]).misspelt("can't won’t didn't shouldn't it's we'll o'clock")


@pytest.mark.models
def test_unsteered_decoding_agrees_with_transformers(monkeypatch):
    import torch

    monkeypatch.setenv("TEXTAUG_KIT_BFLOAT16", "0")
    monkeypatch.setattr(coda_decoding, "_model", coda_decoding._model.__wrapped__)
    chat, model, tokenizer = chat_model(SMALL), own_copy(SMALL), load_tokenizer(SMALL)
    prompts = [
        Prompt("Hi", "Be brief.", max_tokens=3),
        Prompt("Name a red fruit.", "Be brief.", max_tokens=5),
    ]
    replies = coda_decoding.Writer(chat, 1e-6).reply(prompts)
    for prompt, [reply] in zip(prompts, replies, strict=True):
        ids = torch.tensor([chat.job(prompt, 0).prompt])
        whole = model.generate(ids, max_new_tokens=prompt.max_tokens, do_sample=False)
        assert reply.text == tokenizer.decode(whole[0, ids.shape[1] :], skip_special_tokens=True)
