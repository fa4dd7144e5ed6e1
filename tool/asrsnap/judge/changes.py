"""How a clip's words differ, in the terms that the set rules count and the reports show."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrsnap.judge.pair import Alignment, Pair, growth, size_of
from asrsnap.judge.statistics import Passage
from asrsnap.scoring.align import Edit, as_written_words, columns
from asrsnap.scoring.normalizer import turns_in
from asrsnap.scoring.speakers import Regrouping, regrouping, turns_of_transcript
from asrsnap.scoring.tokens import Tokens, is_unspaced, join

PASSAGE_TOKENS = 100  # a long clip counts as several passages, or an hour would weigh as much as a word
_LONGEST_SCATTERED = 6  # tokens in one edit; what is past this is a ruined passage, which the clip rules judge
_FEWEST_LETTERS = 2  # that an end must lose to count as cut; one is a plural or a spelling


class Column(NamedTuple):
    old: str
    new: str
    reference: str = ""


class Fault(Enum):
    """The kinds of small edit that matter if they repeat."""

    WORD = auto()  # one word lost, swapped or added
    START_CUT = auto()
    END_CUT = auto()
    DOUBLED = auto()  # any word written twice


class Pattern(NamedTuple):
    fault: Fault
    old: str = ""  # for a word; empty if it was added
    new: str = ""  # empty if it was lost


class Sighting(NamedTuple):
    """A pattern at one place in a clip."""

    pattern: Pattern
    passage: int
    repaired: bool  # the old transcript had the fault, and the new one does not


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    tokens: int
    scattered: int  # the same count, less the excess of long edits
    seen: int  # those of the scattered that the noise floor has seen change in the same way
    changed_passages: frozenset[int]
    columns: tuple[Column, ...]
    swaps: tuple[tuple[str, str], ...]  # ("fifty", "fifteen")
    passages: tuple[Passage, ...]  # none with no reference
    sightings: frozenset[Sighting]


def describe_change(pair: Pair, *, errors_added: int) -> Change | None:
    """None if the tokens are the same. `errors_added` is the difference between the two transcripts' scores."""
    alignment, words = pair.tokens, pair.words
    if not alignment.changed:
        return None
    others = [alignment.new] if alignment.reference is None else [alignment.new, alignment.reference]
    return Change(
        tokens=alignment.changed,
        scattered=scattered_tokens(alignment.edits),
        seen=scattered_tokens(pair.seen_edits),
        changed_passages=passages_of((edit.old for edit in alignment.edits), tokens=len(alignment.old)),
        columns=tuple(Column(*column) for column in columns(alignment.old, *others)),
        swaps=tuple((join(alignment.removed(edit)), join(alignment.added(edit))) for edit in alignment.edits),
        passages=_passages(alignment, errors_added),
        sightings=frozenset(sighting for edit in words.edits for sighting in _sightings(words, edit)),
    )


class SpeakerChange(NamedTuple):
    grouping: Regrouping
    harm: int  # how many more tokens have the wrong speaker. Unless the reference says who spoke, the old one is right


def speaker_change(pair: Pair) -> SpeakerChange | None:
    """None unless both transcripts say who spoke, and their turns differ."""
    old, new = turns_of_transcript(pair.old), turns_of_transcript(pair.new)
    if not old or not new or old == new:
        return None
    grouping, said = regrouping(old, new, pair.normalizer), turns_in(pair.clip.text)
    if not said or not grouping.handovers:
        return SpeakerChange(grouping, harm=grouping.moved)
    wrong_before, wrong_now = (regrouping(said, turns, pair.normalizer).moved for turns in (old, new))
    return SpeakerChange(grouping, harm=min(wrong_now - wrong_before, grouping.moved))


def scattered_tokens(edits: Iterable[Edit]) -> int:
    """The changed tokens, counting only the first few of a long edit, so that one loop does not speak for a set."""
    return sum(min(_LONGEST_SCATTERED, size_of(edit)) for edit in edits)


def passage_lengths(tokens: int) -> list[int]:
    """The sizes of the passages of a text with this many tokens. The last takes what is left over."""
    whole_passages = max(0, tokens // PASSAGE_TOKENS - 1)
    return [PASSAGE_TOKENS] * whole_passages + [tokens - whole_passages * PASSAGE_TOKENS]


def passages_of(places: Iterable[range], *, tokens: int) -> frozenset[int]:
    """The numbers of the passages that these places touch, in a text with this many tokens."""
    last = max(0, tokens // PASSAGE_TOKENS - 1)
    return frozenset(min(at // PASSAGE_TOKENS, last) for place in places for at in place or [place.start])


def _passages(alignment: Alignment, errors_added: int) -> tuple[Passage, ...]:
    if alignment.reference is None:
        return ()
    lengths = passage_lengths(len(alignment.reference))
    if len(lengths) == 1:
        return (Passage(errors_added, lengths[0]),)
    old, new = (errors_by_passage(alignment.reference, side) for side in (alignment.old, alignment.new))
    return tuple(Passage(now.errors - then.errors, then.tokens) for then, now in zip(old, new, strict=True))


def errors_by_passage(reference: Tokens, transcript: Tokens) -> list[Passage]:
    """They add up to the transcript's score."""
    said, written = as_written_words(reference, transcript)
    lengths = passage_lengths(len(said))
    errors = [0] * len(lengths)
    for error in Levenshtein.editops(said, written):
        errors[min(error.src_pos // PASSAGE_TOKENS, len(lengths) - 1)] += 1
    return list(map(Passage, errors, lengths))


def _sightings(alignment: Alignment, edit: Edit) -> list[Sighting]:
    """The patterns that an edit makes, and those that the opposite edit would make."""
    passage = edit.old.start // PASSAGE_TOKENS
    errors_added = alignment.errors_added(edit)
    sightings = []
    if errors_added >= 0:
        sightings += [Sighting(pattern, passage, repaired=False) for pattern in _patterns(alignment, edit)]
    # With no reference either side may be the right one, so an edit speaks against its opposite too.
    if errors_added <= 0 or alignment.reference is None:
        backwards = Alignment(alignment.reference, old=alignment.new, new=alignment.old)
        opposite = Edit(old=edit.new, new=edit.old)
        sightings += [Sighting(pattern, passage, repaired=True) for pattern in _patterns(backwards, opposite)]
    return sightings


def _patterns(alignment: Alignment, edit: Edit) -> list[Pattern]:
    removed, added = alignment.removed(edit), alignment.added(edit)
    patterns = []
    for step in Levenshtein.editops(removed, added):
        old = "" if step.tag == "insert" else removed[step.src_pos]
        new = "" if step.tag == "delete" else added[step.dest_pos]
        patterns.append(Pattern(Fault.WORD, old, new))
    if _letters(removed) - _letters(added) >= _FEWEST_LETTERS or growth(edit) == -len(removed):
        if alignment.at_the_start(edit):
            patterns.append(Pattern(Fault.START_CUT))
        if alignment.at_the_end(edit):
            patterns.append(Pattern(Fault.END_CUT))
    neighbours = alignment.old[max(0, edit.old.start - 1) : edit.old.stop + 1]
    if not removed and len(added) == 1 and added[0] in neighbours:
        patterns.append(Pattern(Fault.DOUBLED))
    return patterns


def _letters(tokens: Tokens) -> int:
    """The length of some tokens, where a character of a script without spaces is worth a syllable."""
    return sum(_FEWEST_LETTERS if is_unspaced(token) else len(token) for token in tokens)
