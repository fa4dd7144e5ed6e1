"""Rules for keywords. A clip's own always bind; those of the list are weighed with the scatter."""

from collections.abc import Iterator
from itertools import chain

from asrsnap.judge.pair import Pair
from asrsnap.judge.results import Finding
from asrsnap.judge.rules.registry import clip_rule
from asrsnap.scoring.align import Edit
from asrsnap.scoring.keywords import is_among, keyword_list, keyword_places
from asrsnap.scoring.tokens import Occurrence, Tokens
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
        yield _finding(pair, _edits_of_keywords(pair, spoiled), changes=len(spoiled))
    elif regained:
        causes = pair.causes(_edits_of_keywords(pair, regained))
        yield Finding("a keyword was regained, which is good news", good_news=True, causes=causes)


def _finding(pair: Pair, edits: list[Edit], *, changes: int) -> Finding:
    return Finding(measured=plural(changes, "change"), allowed="0", causes=pair.causes(edits))


def _keyword_harm(pair: Pair, keyword: str) -> int:
    """How much further the keyword's count now is from the reference's. It is negative for a repair.

    A repair in one place does not make up for a loss in another.
    """
    tokens = pair.tokens
    texts = tokens.reference or (), tokens.old, tokens.new
    wanted, old, new = (keyword_places(keyword, text, pair.normalizer) for text in texts)
    if not wanted:
        return abs(len(new) - len(old))  # nothing shows which side is right, so any change counts
    lost = sum(all(map(tokens.was_right, place)) and any(map(tokens.is_lost, place)) for place in old)
    if lost and len(wanted) > 1 and len(new) < len(wanted):
        return lost
    return abs(len(new) - len(wanted)) - abs(len(old) - len(wanted))


def _edits_of_keywords(pair: Pair, some_keywords: list[str]) -> list[Edit]:
    def places_in(text: Tokens) -> set[int]:
        return {at for one in some_keywords for place in keyword_places(one, text, pair.normalizer) for at in place}

    in_old, in_new = places_in(pair.words.old), places_in(pair.words.new)
    return [edit for edit in pair.words.edits if in_old.intersection(edit.old) or in_new.intersection(edit.new)]


# Losing and adding are two rules, so that a run shows its direction even with no references.
@clip_rule("a listed keyword was lost", always=True, excusable=True)
def lost_keyword(pair: Pair, *, keywords: bool = True) -> Iterator[Finding]:
    words = pair.words

    def is_harm(place: range) -> bool:
        # A phrase is lost too when a word comes between its own.
        return all(map(words.was_right, place)) and (len(place) > 1 or words.is_lost(place.start))

    edits = [edit for edit, gone, _ in _listed_changes(pair) if any(map(is_harm, gone))]
    if keywords and edits:
        yield _finding(pair, edits, changes=len(edits))


@clip_rule("a listed keyword was written where it was not said", always=True, excusable=True)
def added_keyword(pair: Pair, *, keywords: bool = True) -> Iterator[Finding]:
    """This is the usual harm of biasing a model towards a list."""
    edits = [edit for edit, _, come in _listed_changes(pair) if not all(map(pair.words.is_right, chain(*come)))]
    if keywords and edits:
        yield _finding(pair, edits, changes=len(edits))


def _listed_changes(pair: Pair) -> Iterator[tuple[Edit, list[range], list[range]]]:
    """Each edit, with the places of the listed keywords that it takes away, and of those that it brings."""
    if not pair.normalizer.options.keywords or not pair.words.changed:
        return
    in_old, in_new = _listed_by_token(pair, pair.words.old), _listed_by_token(pair, pair.words.new)
    for edit in pair.words.edits:
        old, new = _touching(edit.old, in_old), _touching(edit.new, in_new)
        yield edit, _only_in(old, new), _only_in(new, old)


def _listed_by_token(pair: Pair, text: Tokens) -> dict[int, list[Occurrence]]:
    by_token: dict[int, list[Occurrence]] = {}
    for found in keyword_list(pair.normalizer).find(text):
        if not is_among(found.label, pair.clip.keywords, pair.normalizer):
            for at in range(found.start, found.end):
                by_token.setdefault(at, []).append(found)
    return by_token


def _touching(span: range, by_token: dict[int, list[Occurrence]]) -> list[Occurrence]:
    return [found for at in range(span.start - 1, span.stop + 1) for found in by_token.get(at, ())]


def _only_in(some: list[Occurrence], others: list[Occurrence]) -> list[range]:
    kept = {found.label for found in others}
    return [range(found.start, found.end) for found in some if found.label not in kept]
