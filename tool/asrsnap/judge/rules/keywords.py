"""Rules for keywords. A clip's own always bind; those of the list are weighed with the scatter."""

from collections.abc import Callable, Iterator

from asrsnap.judge.pair import Pair
from asrsnap.judge.results import Finding
from asrsnap.judge.rules.registry import clip_rule
from asrsnap.scoring.align import Edit
from asrsnap.scoring.keywords import is_among, keyword_list, keyword_places
from asrsnap.scoring.tokens import Found, Tokens
from asrsnap.wording import plural


@clip_rule("a keyword changed")
def keywords(pair: Pair) -> Iterator[Finding]:
    """One of the clip's own keywords was lost, or appeared where it was not said, or was regained."""
    if not pair.tokens.changed:
        return
    harms = {keyword: _keyword_harm(pair, keyword) for keyword in pair.clip.keywords}
    spoiled = [keyword for keyword, harm in harms.items() if harm > 0]
    regained = [keyword for keyword, harm in harms.items() if harm < 0]
    if spoiled:
        causes = pair.causes(_edits_of_keywords(pair, spoiled))
        yield Finding(measured=plural(len(spoiled), "change"), allowed="0", causes=causes)
    elif regained:
        causes = pair.causes(_edits_of_keywords(pair, regained))
        yield Finding("a keyword was regained, which is good news", good_news=True, causes=causes)


def _places_of(pair: Pair, keyword: str, text: Tokens) -> list[range]:
    return keyword_places(keyword, text, pair.normalizer)


def _keyword_harm(pair: Pair, keyword: str) -> int:
    """How much further the keyword's count now is from the reference's. It is negative for a repair.

    A repair in one place does not make up for a loss in another.
    """
    tokens = pair.tokens
    wanted, old, new = (_places_of(pair, keyword, text) for text in (tokens.reference or (), tokens.old, tokens.new))
    if not wanted:
        return abs(len(new) - len(old))  # nothing shows which side is right, so any change counts
    lost = sum(all(map(tokens.was_right, place)) and any(map(tokens.is_lost, place)) for place in old)
    if lost and len(wanted) > 1 and len(new) < len(wanted):
        return lost
    return abs(len(new) - len(wanted)) - abs(len(old) - len(wanted))


def _edits_of_keywords(pair: Pair, some_keywords: list[str]) -> list[Edit]:
    def places_in(text: Tokens) -> set[int]:
        return {at for keyword in some_keywords for place in _places_of(pair, keyword, text) for at in place}

    in_old, in_new = places_in(pair.words.old), places_in(pair.words.new)
    return [edit for edit in pair.words.edits if in_old.intersection(edit.old) or in_new.intersection(edit.new)]


# Losing and adding are two rules, so that a run shows its direction even with no references.
@clip_rule("a listed keyword was lost", always=True, excusable=True)
def lost_keyword(pair: Pair, *, keywords: bool = True) -> Iterator[Finding]:
    words = pair.words

    def is_harm(old: list[Found], new: list[Found]) -> bool:
        were_right = [place for place in _only_in(old, new) if all(map(words.was_right, place))]
        return any(len(place) > 1 or words.is_lost(place.start) for place in were_right)  # a phrase can be broken up

    if keywords:
        yield from _harmful_edits(pair, is_harm)


@clip_rule("a listed keyword was written where it was not said", always=True, excusable=True)
def added_keyword(pair: Pair, *, keywords: bool = True) -> Iterator[Finding]:
    """This is the usual harm of biasing a model towards a list."""

    def is_harm(old: list[Found], new: list[Found]) -> bool:
        return not all(pair.words.is_right(at) for place in _only_in(new, old) for at in place)

    if keywords:
        yield from _harmful_edits(pair, is_harm)


def _harmful_edits(pair: Pair, is_harm: Callable[[list[Found], list[Found]], bool]) -> Iterator[Finding]:
    """`is_harm` is given the listed keywords that one edit touches, in the old transcript and in the new."""
    if not pair.normalizer.options.keywords or not pair.words.changed:
        return
    old, new = _listed_by_token(pair, pair.words.old), _listed_by_token(pair, pair.words.new)

    def touching(span: range, by_token: dict[int, list[Found]]) -> list[Found]:
        return [found for at in range(span.start - 1, span.stop + 1) for found in by_token.get(at, ())]

    harmful = [edit for edit in pair.words.edits if is_harm(touching(edit.old, old), touching(edit.new, new))]
    if harmful:
        yield Finding(measured=plural(len(harmful), "change"), allowed="0", causes=pair.causes(harmful))


def _listed_by_token(pair: Pair, text: Tokens) -> dict[int, list[Found]]:
    by_token: dict[int, list[Found]] = {}
    for found in keyword_list(pair.normalizer).find(text):
        if not is_among(found.label, pair.clip.keywords, pair.normalizer):
            for at in range(found.start, found.end):
                by_token.setdefault(at, []).append(found)
    return by_token


def _only_in(some: list[Found], others: list[Found]) -> list[range]:
    kept = {found.label for found in others}
    return [range(found.start, found.end) for found in some if found.label not in kept]
