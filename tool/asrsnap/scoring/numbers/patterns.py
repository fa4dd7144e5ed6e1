"""Wordings with numbers in them, such as times, prices and fractions.

A lexicon's `patterns` map a wording to a meaning, as in "half past {h}" = "{h}:30". In a wording, `a|b` is either
word, and an underscore is a space within such a choice. The slots are listed in `_SLOTS`. A meaning may also use
{g}, the hour before {h}, and {money}, the sum of {n} and {c}.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from itertools import product

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.amounts import PLAIN_AMOUNT, Amounts, plain
from asrsnap.scoring.readings import Reading
from asrsnap.scoring.tokens import as_written

_SLOTS = {
    "{n}": PLAIN_AMOUNT,  # any amount
    "{i}": re.compile(r"\d+"),  # a whole number
    "{j}": re.compile(r"\d+"),  # another
    "{d}": re.compile(r"\d"),  # one digit
    "{h}": re.compile(r"[01]?\d|2[0-4]"),  # an hour
    "{m}": re.compile(r"[0-5]?\d"),  # minutes
    "{mm}": re.compile(r"\d\d"),  # two digits
    "{t}": re.compile(r"\d?\d[:.][0-5]\d"),  # a time in digits
    "{hmm}": re.compile(r"1?\d[0-5]\d"),  # the same with nothing between: 715
    "{c}": re.compile(r"\d?\d"),  # cents
}


@dataclass
class _Branch:
    """The rest of all the wordings that begin alike."""

    words: dict[str, "_Branch"] = field(default_factory=dict)
    slots: dict[str, "_Branch"] = field(default_factory=dict)
    meanings: list[str] = field(default_factory=list)  # of the wordings that end here
    has_word: bool = False  # there is a word on the way here, and not only slots

    def grow(self, part: str) -> "_Branch":
        if part in _SLOTS:
            return self.slots.setdefault(part, _Branch(has_word=self.has_word))
        return self.words.setdefault(part, _Branch(has_word=True))


def pattern_readings(amounts: Amounts) -> Iterator[Reading]:
    """The reading of each stretch of a text that fits one of its language's wordings."""
    root = _wordings(amounts.lexicon)
    for start, token in enumerate(amounts.tokens):
        if start in amounts.inside or not (start in amounts.by_start or token in root.words):
            continue
        for end, branch, slots in _follow(root, amounts, start, slots={}):
            # With no word to hold them together, only spoken numbers join up: "3 25" is not 3.25.
            if branch.has_word or _is_spoken(amounts, start, end):
                yield from (Reading(start, end, _fill(meaning, slots)) for meaning in branch.meanings)


def pattern_words(lexicon: Lexicon) -> set[str]:
    """Every word that is in one of a language's wordings."""
    words: set[str] = set()
    pending = [_wordings(lexicon)]
    while pending:
        branch = pending.pop()
        words.update(branch.words)
        pending += [*branch.words.values(), *branch.slots.values()]
    return words


def _follow(
    branch: _Branch, amounts: Amounts, at: int, *, slots: dict[str, str]
) -> Iterator[tuple[int, _Branch, dict[str, str]]]:
    """For each wording that fits from here on: where it ends, its last branch, and the values in its slots."""
    if branch.meanings and at not in amounts.inside:
        yield at, branch, slots
    if at < len(amounts.tokens) and amounts.tokens[at] in branch.words:
        yield from _follow(branch.words[amounts.tokens[at]], amounts, at + 1, slots=slots)
    for amount in amounts.by_start.get(at, ()):
        for slot, rest in branch.slots.items():
            if _SLOTS[slot].fullmatch(amount.value):
                yield from _follow(rest, amounts, amount.end, slots=slots | {slot.strip("{}"): amount.value})


def _is_spoken(amounts: Amounts, start: int, end: int) -> bool:
    return all(amounts.numerals[at].spoken for at in range(start, end) if at in amounts.numerals)


@cache
def _wordings(lexicon: Lexicon) -> _Branch:
    root = _Branch()
    for wording, meaning in ({"{n} %": "{n} %"} | dict(lexicon.patterns) | _prices(lexicon)).items():
        for choice in product(*(part.split("|") for part in wording.split())):
            branch = root
            for part in as_written(" ".join(choice).replace("_", " ")):
                branch = branch.grow(part)
            branch.meanings.append(meaning)
    return root


def _prices(lexicon: Lexicon) -> dict[str, str]:
    """The wordings of "$5", "five dollars", "five dollars and fifty cents" and "fifty cents"."""
    wordings = {}
    cents, joiner = "|".join(lexicon.cents), "|".join(lexicon.joiners)
    changes = ["{c}", f"{{c}} {cents}", f"{joiner} {{c}} {cents}", f"{joiner} {{c}}"] if cents else []
    for sign, names in lexicon.currencies.items():
        name = "|".join([sign, *names])
        for wording in [f"{sign} {{n}}", f"{{n}} {name}", *(f"{{n}} {name} {change}" for change in changes)]:
            wordings[wording] = f"{{money}} {sign}"
    if cents:
        first_currency = next(iter(lexicon.currencies))
        wordings[f"{{c}} {cents}"] = f"{{money}} {first_currency}"
    return wordings


def _fill(meaning: str, slots: dict[str, str]) -> str:
    values = dict(slots)
    if "h" in slots:
        hour = int(slots["h"])
        values |= {"h": str(hour), "g": str(hour - 1 or 12)}
    if "m" in slots:
        values["m"] = slots["m"].zfill(2)
    if "t" in slots:
        values["t"] = slots["t"].replace(".", ":")
    if "hmm" in slots:
        values["hmm"] = f"{slots['hmm'][:-2]}:{slots['hmm'][-2:]}"
    if "money" in meaning:
        amount, cents = Decimal(slots.get("n", 0)), Decimal(slots.get("c", 0))
        values["money"] = plain(amount + (cents / 100).copy_sign(amount))
    return meaning.format_map(values)
