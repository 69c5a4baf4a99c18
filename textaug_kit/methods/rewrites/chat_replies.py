"""Finds the text that was asked for in a chat model's reply."""

import regex

_THINKING = regex.compile(r"<think>.*?(?:</think>|\Z)", regex.S)
_TASK_WORD = r"(?:paraphras|rewrit|rephras|reword)\w*|version|text|sentence|example|summary"
# A colon alone marks no preamble: "6:30" and "Note: it is shut" are part of the text.
_PREAMBLE = regex.compile(
    rf"""\A(?:
        (?:sure|certainly|of\ course|okay|absolutely)[!.,](?=\s*(?:\n|\Z|here\b))
      | (?:here\b|this\ is|another\ way|one\ way)[^:\n]{{0,80}}(?:{_TASK_WORD}|say)[^:\n]{{0,60}}:
      | \**(?:(?:the|a|new|my)\ )?(?:(?:{_TASK_WORD})\ ?){{1,2}}(?:is|\d)?\**:\**
      | \**(?:output|answer|assistant|in\ other\ words)\**:\**
      | (?:[-*•]|\d[.)])\s
    )\s*""",
    regex.I | regex.X,
)
_QUOTED = regex.compile(r"""\A(?:"([^"]*)"|“([^“”]*)”|'(.*)'|\*\*(.*)\*\*|`(.*)`)\.?\Z""")
_ABOUT_THE_TASK = regex.compile(
    r"\b(?:(?:paraphras|rewrit|rephras|reword)\w*|as an AI|language model|I(?: am|['’]m) sorry, but"
    r"|I can(?:not|['’]t) (?:assist|comply|fulfil+)|(?:other|different) words)\b"
    r"|<\|\w+\|>|</s>|<extra_id_\d+>|\ufffd",
    regex.I,
)


def extract(reply: str, source: str = "") -> str:
    """The reply's first line of substance, without a preamble, a bullet or quotes around it.

    Whatever `source` itself opens with is text, not a preamble.

    >>> extract('Sure! Here is a paraphrase:\\n\\n"We meet at 6:30."\\nI hope that helps.')
    'We meet at 6:30.'
    """
    text = _THINKING.sub("", reply).strip()
    own = _PREAMBLE.match(source)
    while (found := _PREAMBLE.match(text)) and not (own and own[0].lower() == found[0].lower()):
        text = text[found.end() :]
    text = text.partition("\n")[0].strip()
    if (quoted := _QUOTED.match(text)) and not _QUOTED.match(source):
        text = quoted[quoted.lastindex or 0].strip()
    return text


def is_about_the_task(text: str, source: str = "") -> bool:
    """Whether the text echoes its instructions, refuses, or holds a piece of the model's own.

    >>> is_about_the_task("Rewrite this text"), is_about_the_task("Rewrite it", "rewrite that")
    (True, False)
    """
    return any(found.lower() not in source.lower() for found in _ABOUT_THE_TASK.findall(text))
