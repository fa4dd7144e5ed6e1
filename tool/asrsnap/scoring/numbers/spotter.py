"""A quick test of whether a text has any number at all."""

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.endings import split_ending
from asrsnap.scoring.numbers.values import may_be_in_a_number
from asrsnap.scoring.tokens import Tokens

_MOST_REMEMBERED = 2**18  # tokens


class NumberSpotter:
    """Remembers the tokens that it has seen, so that most texts cost two operations on sets."""

    def __init__(self, lexicon: Lexicon | None) -> None:
        """With no lexicon, nothing is a number."""
        self._lexicon = lexicon
        self._plain: set[str] = set()
        self._numbers: set[str] = set()

    def any_in(self, tokens: Tokens) -> bool:
        if not self._lexicon or self._plain.issuperset(tokens):
            return False
        if not self._numbers.isdisjoint(tokens):
            return True
        unseen = set(tokens) - self._plain
        numbers = {
            token for token in unseen if may_be_in_a_number(token, self._lexicon) or split_ending(token, self._lexicon)
        }
        if len(self._plain) + len(self._numbers) < _MOST_REMEMBERED:
            self._plain |= unseen - numbers
            self._numbers |= numbers
        return bool(numbers)
