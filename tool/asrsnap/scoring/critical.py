"""The tokens that carry the most meaning for their size: numbers and negations."""

from collections.abc import Iterable

from asrsnap.scoring.align import occurrences
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numerals import find_numerals
from asrsnap.scoring.quantities import read_quantities
from asrsnap.scoring.tokens import Tokens, as_written


def number_places(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    """Numbers with their signs, currencies and units, and the word at each place. A lone "un" or 一 is none."""
    tokens = _bare(tokens)
    found = {at: tokens[at] for at in _numerals(tokens, lexicon) | _places(lexicon.amounts, tokens)}
    forms = ((as_written(form), group[0]) for group in lexicon.measures for form in group) if found else ()
    spans = [(span, word) for form, word in forms for span in occurrences(form, tokens)]
    for span, word in sorted(spans, key=lambda one: (one[0].start, len(one[0]))):
        if span.start - 1 in found:
            found |= dict.fromkeys(span, word)
    return found


def _numerals(tokens: Tokens, lexicon: Lexicon) -> set[int]:
    numerals = find_numerals(tokens, lexicon)
    if not numerals:
        return set()
    firm = {at for start, numeral in numerals.items() for at in range(start, numeral.end)}
    firm -= _places(lexicon.not_numbers, tokens)
    found = set(firm)
    for reading in read_quantities(tokens, lexicon):
        span = range(reading.start, reading.end)
        if reading.meaning.startswith("unit"):
            found.update(span, [reading.start - 1])
        elif not firm.isdisjoint(span):
            found.update(span)
    return found


def negation_places(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    tokens = _bare(tokens)
    return {at: tokens[at] for at in _places(lexicon.negations, tokens) - _places(lexicon.not_negations, tokens)}


def _bare(tokens: Tokens) -> Tokens:
    """The `none` normalizer leaves case and punctuation on."""
    return tuple(token.lower().strip(',.;:!?"') or token for token in tokens)


def _places(phrases: Iterable[str], tokens: Tokens) -> set[int]:
    places: set[int] = set()
    for phrase in phrases:
        if phrase.endswith("*"):
            places.update(at for at, token in enumerate(tokens) if token.startswith(phrase[:-1]))
        else:
            places.update(*occurrences(as_written(phrase), tokens))
    return places
