"""What gets mistaken for what: the tables behind the noise methods."""

import re

_KEYBOARDS = (
    ("qwertyuiop", "asdfghjkl", "zxcvbnm"),
    ("йцукенгшщзхъ", "фывапролджэ", "ячсмитьбю"),
)


def _neighbouring_keys() -> dict[str, tuple[str, ...]]:
    keys = {}
    for rows in _KEYBOARDS:
        # Each row sits half a key to the right of the one above.
        places = {key: (x + y / 2, y) for y, row in enumerate(rows) for x, key in enumerate(row)}
        for key, (x, y) in places.items():
            near = [k for k, (u, v) in places.items() if abs(u - x) <= 1 >= abs(v - y) and k != key]
            keys[key] = tuple(near)
            keys[key.upper()] = tuple(map(str.upper, near))
    return keys


def _within_groups(groups: str) -> dict[str, tuple[str, ...]]:
    """Maps each member of "a/b c/d/e" to the others of its groups."""
    table: dict[str, tuple[str, ...]] = {}
    for members in (group.split("/") for group in groups.split()):
        for member in members:
            table[member] = (*table.get(member, ()), *(m for m in members if m != member))
    return table


NEIGHBOURING_KEYS = _neighbouring_keys()

LOOK_ALIKES = _within_groups(
    "m/rn d/cl w/vv h/b h/li n/ri u/v c/e a/o o/0 l/1/I i/l t/f g/q g/9 s/5 "
    "O/0 O/Q D/O B/8 S/5 Z/2 G/6 E/F U/V"
)

HOMOPHONES = _within_groups(
    """
    accept/except ad/add affect/effect aisle/isle allowed/aloud bare/bear base/bass be/bee
    berry/bury billed/build blew/blue board/bored brake/break bread/bred buy/by/bye
    capital/capitol cell/sell cent/scent/sent cereal/serial cheap/cheep check/cheque chord/cord
    cite/sight/site coarse/course complement/compliment council/counsel days/daze dear/deer
    dew/due die/dye fair/fare feat/feet find/fined flew/flu flour/flower for/fore forth/fourth
    grate/great groan/grown guessed/guest hair/hare heal/heel hear/here heard/herd hi/high
    higher/hire him/hymn hole/whole hour/our idle/idol in/inn it's/its knew/new knight/night
    knows/nose lead/led lessen/lesson loan/lone made/maid mail/male main/mane meat/meet
    missed/mist morning/mourning or/oar packed/pact pain/pane pair/pear passed/past
    patience/patients pause/paws peace/piece peak/peek plain/plane please/pleas pole/poll
    poor/pour praise/prays principal/principle rain/reign raise/rays read/red real/reel
    right/write ring/wring road/rode role/roll root/route sail/sale scene/seen sea/see seam/seem
    sew/so side/sighed sole/soul some/sum son/sun stair/stare stationary/stationery steal/steel
    suite/sweet tacks/tax tail/tale team/teem their/there/they're threw/through thyme/time
    tide/tied to/too toe/tow vain/vein waist/waste wait/weight war/wore way/weigh weak/week
    wear/where weather/whether which/witch who's/whose wood/would you're/your
    """
)

SPELLING_SLIPS = [
    (re.compile(rule), slip)
    for rule, slip in {
        r"(?<=\w)([bcdfglmnprst])\1": r"\1",
        r"(?<=[aeiou])([lmnprst])(?=[aeiou]\w)": r"\1\1",
        r"(?<=\w)ie(?=\w)": "ei",
        r"(?<=\w)ei(?=\w)": "ie",
        r"(?<=\w\w)ent(?=s?$)": "ant",
        r"(?<=\w\w)ant(?=s?$)": "ent",
        r"(?<=\w\w)ence$": "ance",
        r"(?<=\w\w)ance$": "ence",
        r"(?<=\w\w)able$": "ible",
        r"(?<=\w\w)ible$": "able",
        r"(?<=\w\w)ary$": "ery",
        r"(?<=\w\w)ery$": "ary",
        r"(?<=\w{3})or(?=s?$)": "er",
        r"ful$": "full",
        r"ely$": "ley",
        r"ite(?=ly$)": "ate",
        r"(?<=\w)ous$": "us",
        r"tion": "sion",
        r"ph": "f",
        r"^wh(?=[aei])": "w",
        r"(?<=\w)ea(?=\w)": "ee",
        r"(?<=\w)ck": "k",
        r"ght": "gth",
        r"(?<=\w)sc(?=[ei])": "s",
    }.items()
]
