"""Making a transcript spell things as its reference does, wherever the two mean the same."""

from collections.abc import Iterable, Iterator

from rapidfuzz.distance import Levenshtein

from asrsnap.scoring.align import edits, matches
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numerals import has_digits, is_numeric
from asrsnap.scoring.quantities import Reading, read_quantities
from asrsnap.scoring.tokens import Tokens

_CONTEXT = 8  # tokens on each side of a difference; a number or phrase may reach that far into matching text


class Respeller:
    def __init__(self, lexicon: Lexicon | None, groups: Iterable[Iterable[Tokens]]) -> None:
        """With no lexicon, numbers are compared as written."""
        self._lexicon = lexicon
        self._phrases: dict[str, list[tuple[Tokens, str]]] = {}  # by first token
        self._telltales: set[str] = set()  # two spellings cannot differ unless one of these is in the difference
        for number, group in enumerate(groups):
            members = sorted({phrase for phrase in group if phrase}, key=len)
            for phrase in members:
                self._phrases.setdefault(phrase[0], []).append((phrase, f"phrase {number}"))
            alone = len(members) == 2 and len(members[0]) == 1 and members[0][0] not in members[1]
            self._telltales.update(*members[: 1 if alone else None])
        self._plain: set[str] = set()  # tokens seen not to be numbers

    def respell(self, reference: Tokens, transcript: Tokens) -> Tokens:
        """The transcript, with the reference's tokens in place of each stretch that only writes them another way."""
        # "it's" may stand near both "it is" and "it has", so a second pass prefers the other meaning.
        for second in (False, True):
            if reference == transcript:
                break
            parts: list[str] = []
            done = 0
            for theirs, ours in self._windows(reference, transcript):
                parts += transcript[done : ours.start] + self._respell_window(
                    reference[theirs], transcript[ours], second
                )
                done = ours.stop
            respelled = (*parts, *transcript[done:])
            if not done:
                break
            transcript = min(respelled, transcript, key=lambda tokens: Levenshtein.distance(reference, tokens))
        return transcript

    def _has_number(self, tokens: Tokens) -> bool:
        if not self._lexicon or self._plain.issuperset(tokens):
            return False
        unseen = set(tokens) - self._plain
        numbers = {token for token in unseen if is_numeric(token, self._lexicon)}
        self._plain |= unseen - numbers
        return bool(numbers)

    def _windows(self, reference: Tokens, transcript: Tokens) -> list[tuple[slice, slice]]:
        numbers = self._has_number(reference) and self._has_number(transcript)
        if not numbers and self._telltales.isdisjoint(reference) and self._telltales.isdisjoint(transcript):
            return []
        windows: list[tuple[slice, slice]] = []
        for old, new in edits(reference, transcript):
            theirs = slice(max(0, old.start - _CONTEXT), old.stop + _CONTEXT)
            ours = slice(max(0, new.start - _CONTEXT), new.stop + _CONTEXT)
            differing = reference[old.start : old.stop] + transcript[new.start : new.stop]
            near = reference[max(0, old.start - 2) : old.stop + 2] + transcript[max(0, new.start - 2) : new.stop + 2]
            if self._telltales.isdisjoint(differing) and not (numbers and self._has_number(near)):
                continue
            if windows and ours.start < windows[-1][1].stop:
                earlier = windows.pop()
                theirs, ours = slice(earlier[0].start, theirs.stop), slice(earlier[1].start, ours.stop)
            windows.append((theirs, ours))
        return windows

    def _readings(self, tokens: Tokens) -> Iterator[Reading]:
        if self._lexicon and self._has_number(tokens):
            yield from read_quantities(tokens, self._lexicon)
        for at, token in enumerate(tokens):
            for phrase, meaning in self._phrases.get(token, ()):
                if tokens[at : at + len(phrase)] == phrase:
                    yield Reading(at, at + len(phrase), meaning, exact=True)

    def _respell_window(self, reference: Tokens, transcript: Tokens, second: bool) -> Tokens:
        theirs, ours = list(self._readings(reference)), list(self._readings(transcript))
        firm = {r.meaning for r in theirs if r.exact or _is_notation(reference, r)}
        firm |= {r.meaning for r in ours if r.exact or _is_notation(transcript, r)}
        shared = firm & {r.meaning for r in theirs} & {r.meaning for r in ours}
        if not shared:
            return transcript
        their_pieces, our_pieces = _pieces(reference, theirs, shared, second), _pieces(transcript, ours, shared, second)
        spelling = [transcript[piece.start : piece.end] for piece in our_pieces]
        for at, ours_at in matches([p.meaning for p in their_pieces], [p.meaning for p in our_pieces]).items():
            their, our = their_pieces[at], our_pieces[ours_at]
            if (their.exact and our.exact) or _is_notation(reference, their) or _is_notation(transcript, our):
                spelling[ours_at] = reference[their.start : their.end]
        return tuple(token for piece in spelling for token in piece)


def _is_notation(tokens: Tokens, reading: Reading) -> bool:
    """Digits, or a unit's abbreviation: these stand for any words that can be read the same way."""
    span = tokens[reading.start : reading.end]
    return reading.meaning == f"unit {' '.join(span)}" or any(map(has_digits, span))


def _pieces(tokens: Tokens, readings: list[Reading], shared: set[str], second: bool) -> list[Reading]:
    """The tokens from left to right, with the longest stretch of a shared meaning taken as one piece."""
    by_meaning = sorted((r for r in readings if r.meaning in shared), key=lambda r: r.meaning, reverse=second)
    longest = {r.start: r for r in sorted(by_meaning, key=lambda r: (r.end, r.exact))}
    pieces, at = [], 0
    while at < len(tokens):
        pieces.append(longest.get(at) or Reading(at, at + 1, f" {tokens[at]}", exact=False))
        at = pieces[-1].end
    return pieces
