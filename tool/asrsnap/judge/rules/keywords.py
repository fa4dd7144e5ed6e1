"""Rules for keywords."""

from collections.abc import Iterator

from asrsnap.judge.pair import Pair
from asrsnap.judge.results import Finding
from asrsnap.judge.rules.registry import clip_rule
from asrsnap.scoring.align import Edit
from asrsnap.scoring.keywords import keyword_places
from asrsnap.scoring.tokens import Tokens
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
