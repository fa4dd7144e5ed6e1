"""The tokens that carry the most meaning for their size, and the fillers, which carry none."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.dates import DATE
from asrsnap.scoring.numbers.quantities import UNIT, read_quantities, split_ending
from asrsnap.scoring.numbers.values import find_numerals, value_of
from asrsnap.scoring.spelling import splitter_for
from asrsnap.scoring.tokens import BeforeHyphen, Phrases, Tied, Tokens, as_written

_DOMAIN = re.compile("com|org|net|edu|gov|info|app|dev|[a-z]{2}")


def number_places(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    """The places of numbers with their signs, currencies and units, and what stands at each.

    That is a number word's value, so that two inflections of it are the same. A lone "un" or 一 is no number.
    """
    tokens = _bare(tokens)
    places = _quantity_places(tokens, lexicon) | _places(lexicon.amounts, tokens)
    found = {at: value_of((tokens[at],), lexicon) or tokens[at] for at in sorted(places)}
    for measure in sorted(_measures(lexicon).find(tokens)):
        if measure.start - 1 in found:
            found |= dict.fromkeys(range(measure.start, measure.end), measure.label)
    if lexicon.number_endings:
        found = _numbers_with_endings(tokens, lexicon) | found
    return dict(sorted(found.items()))


def negation_places(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    """The places of negations, and the token at each."""
    tokens = _bare(tokens)
    places = _places(lexicon.negations, tokens) - _places(lexicon.not_negations, tokens)
    return {at: tokens[at] for at in sorted(places)}


def detail_places(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    return address_places(tokens, lexicon) | code_places(tokens, lexicon) | day_places(tokens, lexicon)


def address_places(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    """The places of e-mail and web addresses, written or spoken: words that signs join, with a domain among them."""
    dot = lexicon.address_signs["."]
    if dot not in tokens:
        return {}
    signs = {"@", "at", *lexicon.address_signs.values()}
    kinds = "".join("." if token == dot else "-" if token in signs else "w" for token in tokens)
    places: list[int] = []
    for chain in re.finditer(r"w(?:[.-]+w)+", kinds):
        span = range(*chain.span())
        after_dots = {tokens[at] for at in span if at > span.start and tokens[at - 1] == dot}
        has_a_domain = any(map(_DOMAIN.fullmatch, after_dots))
        if has_a_domain or (after_dots and {"@", "www"} & set(tokens[span.start : span.stop])):
            places += span
    return {at: tokens[at] for at in places if tokens[at] not in signs}


def code_places(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    """The places of the letters in codes such as "AB-1234-XK" and "k x four". Their digits count as numbers."""
    numbers = number_places(tokens, lexicon)
    places: list[int] = []
    for is_code, group in groupby(range(len(tokens)), lambda at: at in numbers or _may_be_in_a_code(tokens, at)):
        span = list(group)
        letters = [at for at in span if at not in numbers]
        is_written = any(isinstance(tokens[at], Tied) for at in span)
        if is_code and len(letters) < len(span) and (is_written or any(at + 1 in letters for at in letters)):
            places += letters
    return {at: tokens[at] for at in places}


def _may_be_in_a_code(tokens: Tokens, at: int) -> bool:
    """A lone letter, or a few that cling to their neighbour. "Day" in "5-day" is a word."""
    token, previous = tokens[at], tokens[at - 1] if at else ""
    if not token.isascii() or not token.isalpha():
        return False
    if isinstance(previous, BeforeHyphen):
        return len(token) <= 2 or not set(token) & set("aeiouy")
    return len(token) == 1 or (len(token) <= 4 and (isinstance(token, Tied) or isinstance(previous, Tied)))


def day_places(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    """The places of months and weekdays. A common word such as "may" needs a sign that it is a date."""
    tokens = _bare(tokens)
    found: dict[int, str] = {}
    for name in _day_names(lexicon).find(tokens):
        if name.label in lexicon.homographs:
            beside = tokens[max(0, name.start - 1) : name.end + 1]
            if not number_places(beside, lexicon) and beside[0] not in lexicon.before_months:
                continue
        found |= dict.fromkeys(range(name.start, name.end), name.label)
    return found


@cache
def _day_names(lexicon: Lexicon) -> Phrases:
    """Months and weekdays, as the Unicode CLDR has them. Short forms are words only where a script has no spaces."""
    from babel import Locale, localedata

    language = lexicon.language or "en"
    if not localedata.exists(language):
        return Phrases([])
    locale, split = Locale.parse(language), splitter_for(lexicon).split
    names = set()
    for calendar in (locale.months, locale.days):
        for context in ("format", "stand-alone"):
            names |= set(calendar[context]["wide"].values())
    names |= {name for name in locale.days["format"]["abbreviated"].values() if len(as_written(name)) > 1}
    return Phrases((split(name), name.lower()) for name in names if split(name))


def filler_places(tokens: Tokens, lexicon: Lexicon) -> set[int]:
    """The places of "uh" and its kin. In Japanese and Thai, one filler is several tokens."""
    return _places(lexicon.fillers, _bare(tokens))


def _bare(tokens: Tokens) -> Tokens:
    """Tokens without the case and punctuation that the `none` normalizer leaves on."""
    return tuple(token.lower().strip(',.;:!?"') or token for token in tokens)


def _quantity_places(tokens: Tokens, lexicon: Lexicon) -> set[int]:
    numerals, measures = find_numerals(tokens, lexicon), _measures(lexicon)
    if not numerals:
        return set()
    ends = {numeral.end for numeral in numerals.values()}
    certain: set[int] = set()
    for start, numeral in numerals.items():
        is_alone = not (start in ends or numeral.end in numerals or measures.starting_at(tokens, numeral.end))
        if not (is_alone and "".join(tokens[start : numeral.end]) in lexicon.homographs):
            certain.update(range(start, numeral.end))
    certain -= _places(lexicon.not_numbers, tokens)

    places = set(certain)
    for reading in read_quantities(tokens, lexicon):
        span = range(reading.start, reading.end)
        if reading.meaning.startswith(UNIT):
            places.update(span, [reading.start - 1])  # before a unit, even "un" is a number
        elif not certain.isdisjoint(span) and not reading.meaning.startswith(DATE):  # its "the" is no number
            places.update(span)
    return places


def _numbers_with_endings(tokens: Tokens, lexicon: Lexicon) -> dict[int, str]:
    """Number words that a counter or a case clings to: Korean 삼십분, Turkish "beşte"."""
    found = {}
    for at, token in enumerate(tokens):
        for word, ending in split_ending(token, lexicon):
            if word not in lexicon.homographs and re.fullmatch(lexicon.number_endings, ending):
                found[at] = value_of((word,), lexicon)
    ordinary = _places(lexicon.not_numbers, tokens) if found else set()
    return {at: value for at, value in found.items() if at not in ordinary}


def _places(entries: Sequence[str], tokens: Tokens) -> set[int]:
    """The places of a lexicon's phrases, and of its single words in which * stands for any letters."""
    phrases, wildcards = _searchable(*entries)
    places = phrases.places(tokens)
    return places | {at for at, token in enumerate(tokens) if wildcards.fullmatch(token)} if wildcards else places


@cache
def _searchable(*entries: str) -> tuple[Phrases, re.Pattern[str] | None]:
    wildcards = "|".join(re.escape(entry).replace(r"\*", ".*") for entry in entries if "*" in entry)
    return Phrases.of(entry for entry in entries if "*" not in entry), re.compile(wildcards) if wildcards else None


@cache
def _measures(lexicon: Lexicon) -> Phrases:
    return Phrases((as_written(form), forms[0]) for forms in lexicon.measures for form in forms)
