"""Cutting a text into the default normalizer's tokens."""

import re
from functools import cache, cached_property

import regex

from asrsnap.scoring.addresses import spell_out_addresses
from asrsnap.scoring.folding import fold
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.memo import Memo
from asrsnap.scoring.tokens import UNSPACED, BeforeHyphen, Tied, Tokens, compiled, is_unspaced, simplified
from asrsnap.scoring.words import standard_words

_LONGEST_REMEMBERED = 40  # characters; longer stretches without a space rarely come twice
_LETTER = rf"[\p{{L}}--{UNSPACED}]"
_WORD = rf"{_LETTER}[{_LETTER}\p{{M}}]*"
_SIGN = r"[[\p{Sc}\p{Sm}\p{So}\p{No}\p{Nl}%‰&@#§]--[<>|~]]"
_COMPARISON = r"^[<>]$|[<>](?=[\d=])(?<![a-z].)"  # and not the edge of a tag
_SPACED_APOSTROPHE = re.compile(r"['’](?:(?= )|(?<= .)|(?<= [nN].))")


@cache
def splitter_for(lexicon: Lexicon) -> "Splitter":
    return Splitter(lexicon)


class Splitter:
    """Cuts one language's texts. It works on one stretch between spaces at a time, and remembers each."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._letters = str.maketrans(dict(lexicon.letters))
        self._remembered = Memo(self._split_stretch)

    def split(self, text: str) -> Tokens:
        if self._lexicon.clitics and ("'" in text or "’" in text) and _SPACED_APOSTROPHE.search(text):
            text = self._loose_clitic.sub(lambda clitic: clitic[0].replace(" ", ""), text)
        stretches = text.split()
        are_short = text.isascii() or max(map(len, stretches), default=0) <= _LONGEST_REMEMBERED
        split_stretch = self._remembered.__getitem__ if are_short else self._split_stretch
        tokens: list[str] = []
        for its_tokens in map(split_stretch, stretches):
            tokens += its_tokens
        return tuple(tokens)

    def _split_stretch(self, stretch: str) -> Tokens:
        word = stretch.rstrip(".,?!")
        if word.isascii() and word.isalpha():  # by far the commonest stretch, and it needs no pattern
            return standard_words(fold(word, self._letters), self._lexicon)
        stretch = spell_out_addresses(stretch, self._lexicon.address_signs)
        if self._lexicon.simplify:
            stretch = simplified(fold(stretch, self._letters))
        stretch = fold(stretch, self._letters)
        tokens: list[str] = []
        done = 0
        for found in self._token.finditer(stretch):
            if tokens and self._lexicon.ties_tokens:
                tokens[-1] = _tied(tokens[-1], gap=stretch[done : found.start()], following=found[0])
            tokens += standard_words(found[0], self._lexicon)
            done = found.end()
        return tuple(tokens)

    @cached_property
    def _token(self) -> regex.Pattern[str]:
        word = _WORD if self._lexicon.elides else rf"{_WORD}(?:'{_WORD})*"
        return compiled("|".join([word, rf"{UNSPACED}\p{{M}}*", _number(self._lexicon), _SIGN, _COMPARISON]))

    @cached_property
    def _loose_clitic(self) -> re.Pattern[str]:
        """The end of "it 's", "don' t" or "do n't", but not a letter in quotation marks."""
        endings = "|".join(self._lexicon.clitics)
        return re.compile(rf"(?<=\w)(?: n['’]t| ?['’] ?(?:{endings}))(?![\w'’-])", re.IGNORECASE)


def _tied(token: str, *, gap: str, following: str) -> str:
    """A token, marked if it was written as one word with the one that follows."""
    if is_unspaced(token) or is_unspaced(following) or gap not in ("", "-"):
        return token
    return BeforeHyphen(token) if gap else Tied(token)


def _number(lexicon: Lexicon) -> str:
    """The pattern of a number in digits: -5, .5, 1,500.25, 10:30, 1/2 or 21st."""
    minus = rf"(?:(?<![{_LETTER}\p{{M}}\d%-])-)?"
    start = r"(?:\d+|(?<![\w.])(?=\.\d))"
    # Where a comma cannot be the decimal mark, it is within a number only if it groups thousands or lakhs.
    grouping_comma = r",\d{3}(?!\d)|,\d\d(?=,\d{3}|,\d\d,\d{3})"
    comma = grouping_comma if lexicon.decimal_comma is False else r",\d+"
    suffixes = "|".join(lexicon.suffixes) or "(?!)"
    suffix = rf"(?:(?:{suffixes})(?![{_LETTER}\p{{M}}']))?"
    return rf"{minus}{start}(?:[.:/]\d+|{comma})*{suffix}"
