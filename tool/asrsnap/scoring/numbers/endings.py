"""Number words that a counter or a case clings to: Korean 삼십분 is "30분", and Turkish "beşte" is "5'te"."""

from collections.abc import Iterator
from functools import lru_cache

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.values import may_be_in_a_number, value_of, value_of_word
from asrsnap.scoring.readings import Reading
from asrsnap.scoring.tokens import Tokens

_LONGEST_WORD = 40  # letters
_MOST_WORDS_BEFORE = 8  # in the same number


@lru_cache(maxsize=2**16)
def split_ending(token: str, lexicon: Lexicon) -> tuple[tuple[str, str], ...]:
    """Each way to cut a token into a number word and an ending, in a language where endings cling."""
    if not lexicon.number_endings or not token.isalpha() or len(token) > _LONGEST_WORD:
        return ()
    return tuple((token[:cut], token[cut:]) for cut in range(1, len(token)) if value_of_word(token[:cut], lexicon))


def with_ending(value: str, ending: str) -> str:
    """The meaning of a number and the ending or word after it."""
    return f"{value}+{ending}"


def ending_readings(tokens: Tokens, lexicon: Lexicon) -> Iterator[Reading]:
    """The readings of the numbers whose last word has an ending."""
    for last, token in enumerate(tokens):
        for word, ending in split_ending(token, lexicon):
            for start in range(last, max(-1, last - _MOST_WORDS_BEFORE - 1), -1):
                if start < last and not may_be_in_a_number(tokens[start], lexicon):
                    break
                value = value_of((*tokens[start:last], word), lexicon)
                if value:
                    yield Reading(start, last + 1, with_ending(value, ending))
