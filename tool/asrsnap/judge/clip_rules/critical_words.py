"""Rules for the words that carry the most meaning for their size: numbers, negations and keywords."""

from collections import Counter
from collections.abc import Callable, Iterator

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.pair import Pair
from asrsnap.records.tolerance import Rules
from asrsnap.scoring.align import Edit
from asrsnap.scoring.critical import negation_places, number_places
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.measures import keyword_places
from asrsnap.scoring.tokens import Tokens
from asrsnap.wording import plural

_AROUND = 12  # tokens on each side of an edit that can be part of its number

Finder = Callable[[Tokens, Lexicon], dict[int, str]]  # the words of one kind in a text, by their places


def numbers(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """A number, or its sign, currency or unit, was right and has changed."""
    if not rules.numbers:
        return
    changes = sum(_spoils(pair, edit, number_places) for edit in pair.words.edits)
    if changes:
        yield Finding(Rule.NUMBERS, "a number changed", measured=plural(changes, "change"), allowed="0")


def negations(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """A negation was right and is gone, or came where there was none."""
    if not rules.negations:
        return
    changes = sum(_spoils(pair, edit, negation_places) for edit in pair.words.edits)
    if changes:
        yield Finding(Rule.NEGATIONS, "a negation changed", measured=plural(changes, "change"), allowed="0")


def keywords(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """A keyword was lost, or appeared where it was not said, or was regained. The noise floor excuses none."""
    if not rules.keywords or not pair.tokens.changed:
        return
    harms = [_keyword_harm(pair, keyword) for keyword in pair.clip.keywords]
    spoiled = sum(harm > 0 for harm in harms)
    regained = sum(harm < 0 for harm in harms)
    if spoiled:
        yield Finding(Rule.KEYWORDS, "a keyword changed", measured=plural(spoiled, "change"), allowed="0")
    elif regained:
        yield Finding(Rule.KEYWORDS, "a keyword was regained, which is good news", good_news=True)


def _spoils(pair: Pair, edit: Edit, find: Finder) -> bool:
    """Whether an edit takes away such a word that was right, or puts one in where the text was right without it."""
    words, lexicon = pair.words, pair.normalizer.lexicon
    removed = _found_within(words.old, edit.old, find, lexicon)
    added = _found_within(words.new, edit.new, find, lexicon)
    if list(removed.values()) == list(added.values()):
        return False
    if not removed:
        return all(map(words.was_right, edit.old)) and words.errors_added(edit) > 0
    were_right = Counter(word for place, word in removed.items() if words.was_right(place))
    if were_right.total() == len(removed):
        return words.errors_added(edit) >= 0
    return bool(were_right - Counter(added.values()))


def _found_within(tokens: Tokens, span: range, find: Finder, lexicon: Lexicon) -> dict[int, str]:
    if not span:
        return {}
    start = max(0, span.start - _AROUND)
    found = find(tokens[start : span.stop + _AROUND], lexicon)
    return {place: found[place - start] for place in span if place - start in found}


def _keyword_harm(pair: Pair, keyword: str) -> int:
    """How much further the keyword's count now is from the reference's. It is negative for a repair."""
    tokens = pair.normalizer.tokens(keyword)

    def count_in(text: Tokens) -> int:
        return len(keyword_places(tokens, text, pair.normalizer))

    wanted, old, new = count_in(pair.tokens.reference or ()), count_in(pair.tokens.old), count_in(pair.tokens.new)
    if not wanted:
        return abs(new - old)  # nothing shows which side is right, so any change counts
    return abs(new - wanted) - abs(old - wanted)
