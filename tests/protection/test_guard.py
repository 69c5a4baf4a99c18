import pytest

from textaug_kit.protection import (
    count_negations,
    guard_text,
    meaning_change,
    phrase_pattern,
    protected_ranges,
)


def protected(text, *phrases, language="en"):
    ranges = protected_ranges(text, language, phrase_pattern(phrases))
    return [text[start:end] for start, end in ranges]


def marked(text, language="en"):
    """The text with its guarded parts in ⟦ and ⟧."""
    for start, end in reversed(protected_ranges(text, language)):
        text = f"{text[:start]}⟦{text[start:end]}⟧{text[end:]}"
    return text


@pytest.mark.parametrize(
    "expected",
    [
        "I ⟦don’t⟧, ⟦WON'T⟧ and ⟦didnt⟧",
        "they ⟦wo n't⟧ and i ⟦didn t⟧ and i ⟦can t⟧",
        "a ⟦no-frills⟧ note about ⟦nothing⟧",
        "we ⟦couldn't've⟧ known; tests were ⟦negative for⟧ flu, tea ⟦w/o⟧ milk",
        "they ⟦no longer⟧ ring and ⟦seldom⟧ write",
        "on the ⟦twentieth or twenty-first⟧",
        "it runs ⟦4.2.1⟧ and costs ⟦$9.99⟧, or ⟦20% less⟧ at ⟦6:30⟧.",
        "drive ⟦60 miles per hour⟧ for ⟦two and a half hours⟧ on ⟦friday⟧",
        "due on ⟦June 9, 2031⟧ or ring ⟦+44 161 496 0000⟧ now",
        "See ⟦www.example.com/a?b=c⟧, or (⟦example.dev⟧).",
        "Mail ⟦a.b+c@example.co.uk⟧ or ⟦@shop_help⟧ ⟦#late⟧",
        "⟦[TITLE]⟧ ⟦{name}⟧ ⟦{{ user name }}⟧ ⟦<br/>⟧ ⟦%s⟧ ⟦$HOME⟧ ⟦&amp;⟧ ⟦[see the map](a.png)⟧",
        r"open ⟦C:\Users\me\a.txt⟧ or ⟦~/.profile⟧ with ⟦--dry-run⟧ and ⟦getName⟧",
        "set ⟦total = add(one thing, another)⟧ and run ⟦`make all now`⟧ again",
        "try\n\n⟦    print the value\n⟧\nor ⟦<code>drop the table</code>⟧ then",
        "so good ⟦👍🏽⟧ ⟦:-P⟧ ⟦xD⟧ see ⟦ℹ️⟧ here",
        "ask ⟦Dr. Ida Brandt⟧ at the ⟦Bank of Elwin⟧. Then go",
        "⟦it 's⟧ a `` good '' film -- well ... mostly",
        "within ⟦5-10 working days⟧ of ⟦Sept. 4⟧, ask ⟦al-Hadi⟧",
        "a plain sentence (with an aside), “quoted” and naïve—really",
        "How To Make The Best Of A Rainy Weekend",
    ],
)
def test_what_is_protected(expected):
    assert marked(expected.replace("⟦", "").replace("⟧", "")) == expected


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("de", "Der Hund frisst ⟦nicht mehr⟧ als ⟦dreiundzwanzig Gramm⟧ bei ⟦Ida Brandt⟧"),
        ("fr", "il ⟦n'a jamais⟧ payé les ⟦quatre-vingts euros⟧ du ⟦3 mai⟧"),
        ("es", "⟦ya no⟧ quiero las ⟦doscientas cajas⟧ del ⟦5 de marzo de 2031⟧"),
        ("it", "⟦non⟧ voglio ⟦ventitré scatole⟧ ⟦senza⟧ tappo"),
        ("pt", "⟦não⟧ quero as ⟦duzentas caixas⟧ ⟦nem⟧ o saco"),
        ("nl", "ik wil ⟦geen⟧ doos van ⟦vijfentwintig kilo⟧"),
        ("pl", "⟦nigdy nie⟧ kupię tych ⟦pięciu pudełek⟧"),
        ("ru", "я ⟦ещё не⟧ получил эти ⟦пятнадцать коробок⟧"),
        ("tr", "kutu ⟦gelmedi⟧ ve ⟦yirmi beş lira⟧ ⟦EDİLMEDİ⟧"),
        ("hi", "मुझे ⟦पच्चीस किलो⟧ चावल ⟦नहीं⟧ चाहिए"),
        ("ar", "طلبت ⟦ثلاثة صناديق⟧ ⟦ولم⟧ تصل"),
        ("zh", "箱子⟦没有⟧送到，非常慢，等⟦三天⟧。"),
        ("ja", "箱が届か⟦ない⟧。⟦三個⟧、注文"),
        ("sv", "lådan kom ⟦inte⟧ fram"),
    ],
)
def test_each_language_has_its_negations_and_numbers(language, expected):
    assert marked(expected.replace("⟦", "").replace("⟧", ""), language) == expected


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("de", "fünfzig dreißig sechzehn einhundertvier zweitausend zwanzigsten"),
        ("it", "tredici trenta trentuno settantotto duemila"),
        ("nl", "zestien veertig achtenzeventig eenentwintig tweehonderd"),
        ("pl", "dwanaście trzydzieści pięćdziesiąt tysięcy"),
        ("ru", "двенадцать тридцати пятьдесят восемьсот тысячи"),
        ("tr", "altıncı dördüncü onbeş"),
        ("ar", "عشرون مئة وخمسين ثلاثمائة"),
    ],
)
def test_number_words_are_known_by_their_parts(language, words):
    assert [word for word in words.split() if not protected(word, language=language)] == []


def test_phrases_match_whole_words_in_any_case_spacing_and_encoding():
    assert protected("credit  card; cat. category", "Credit Card", "cat") == ["credit  card", "cat"]
    assert protected("明日は雨です", "雨") == ["雨"]
    assert protected("new york city", "new york", "york city") == ["new york city"]
    assert protected("the chef’s purée", "chef's pure\u0301e") == ["chef’s purée"]
    assert protected("a pure\u0301e, pure", "purée") == ["pure\u0301e"]


def test_words_move_within_their_clause_and_never_from_beside_a_negation():
    guard = guard_text("red spots, sore throat but no rash on either arm")
    clauses = [[guard.words.texts[at] for at in one] for one in guard.movable_by_clause]
    assert clauses == [
        ["red", "spots"],
        ["sore", "throat"],
        ["on", "either", "arm"],
    ]


def test_a_negation_of_several_words_counts_once():
    assert [count_negations(text) for text in ("no longer", "wo n't", "no, no")] == [1, 1, 2]


@pytest.mark.parametrize(
    ("source", "text", "reason"),
    [
        ("Not 5 [A] [B]", "[A] 5, not [B]", None),
        ("we flew to Elwin for two days", "Elwin hosted us for two days", None),
        ("flight 281 leaves soon", "flight 281 departs soon", None),
        ("it 's big and does n't fit", "It is big and doesn't fit.", None),
        ("it never came", "it has not come", "changed a negation"),
        ("no, no", "no", "changed a negation"),
        ("it works", "it rarely works", "changed a negation"),
        ("[A] [B]", "[B] [A]", "lost protected text"),
        ("a quadrillion ants", "a million ants", "lost protected text"),
        ("2 g in 40 ml", "2 ml in 40 g", "lost protected text"),
        ("we met Ida", "we met Ada", "lost protected text"),
        ("5 kg", "15 kg", "lost protected text"),
        ("see /etc/hosts 👍", "see /etc/hosts", "lost protected text"),
        ("my credit card", "my card", "lost protected text"),
        ("some ants", "40 ants", "added a number"),
        ("some ants", "forty ants", "added a number"),
    ],
)
def test_a_rewrite_must_keep_the_meaning(source, text, reason):
    assert meaning_change(source, text, "en", phrase_pattern(["credit card"])) == reason
