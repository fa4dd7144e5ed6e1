"""Who said what. Labels are arbitrary, so two texts' speakers are first matched in the way that suits them best."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrsnap.errors import AsrsnapError
from asrsnap.records.counts import Share
from asrsnap.records.transcript import Transcript, Turn
from asrsnap.scoring.align import count, matches
from asrsnap.scoring.normalizer import Normalizer, reference_tokens, transcript_tokens, turns_in
from asrsnap.scoring.tokens import Tokens, join

MAX_SPEAKERS = 1000  # in one clip


def turns_of_transcript(transcript: Transcript) -> Sequence[Turn]:
    """Those that its engine gave, or else those that its text marks."""
    return transcript.turns or turns_in(transcript.text)


def speaker_errors(reference: str, transcript: Transcript, normalizer: Normalizer) -> Share | None:
    """cpWER: the errors when each speaker's words are joined, under the best match of labels.

    A transcript with no labels is one speaker's. It is left out if the reference has only one too.
    """
    said = turns_in(reference)
    if not said:
        return None
    wanted = _by_speaker(said, lambda text: reference_tokens(text, normalizer))
    heard = turns_of_transcript(transcript)
    if not heard and len(wanted) < 2:
        return None
    heard = heard or [Turn("", transcript.text)]
    written = _by_speaker(heard, lambda text: transcript_tokens(text, normalizer, reference))

    def errors_saved(one: str, other: str) -> int:
        return len(wanted[one]) + len(written[other]) - Levenshtein.distance(wanted[one], written[other])

    partners = _best_match(wanted, written, errors_saved)
    pairs = [(tokens, written.pop(partners[name]) if name in partners else ()) for name, tokens in wanted.items()]
    pairs += [((), tokens) for tokens in written.values()]
    counts = [count(own, normalizer.respell(own, other)) for own, other in pairs]
    return Share(sum(one.errors for one in counts), sum(one.tokens for one in counts))


def _by_speaker(turns: Sequence[Turn], tokens_of: Callable[[str], Tokens]) -> dict[str, Tokens]:
    tokens: dict[str, list[str]] = {}
    for turn in turns:
        tokens.setdefault(turn.speaker, []).extend(tokens_of(turn.text))
    return {speaker: tuple(own) for speaker, own in tokens.items() if own}


def _best_match(
    one_side: Collection[str], other_side: Collection[str], gain: Callable[[str, str], int]
) -> dict[str, str]:
    """A partner for as many labels as can have one, so that the gains add up to the most."""
    labels, others = list(one_side), list(other_side)
    most = max(len(labels), len(others))
    if most > MAX_SPEAKERS:
        raise AsrsnapError(f"a text with {most:,} speakers is over the limit of {MAX_SPEAKERS:,}. Split the clip.")
    if most < 2 or not labels or not others:
        return dict(zip(labels, others, strict=False))
    from scipy.optimize import linear_sum_assignment  # slow to import

    rows, columns = linear_sum_assignment([[gain(one, other) for other in others] for one in labels], maximize=True)
    return {labels[row]: others[column] for row, column in zip(rows, columns, strict=True)}


class Handover(NamedTuple):
    """Words in a row that have gone from one speaker to another."""

    place: range  # among the old tokens
    words: str
    old: str  # the speakers, both by their old labels where they have one
    new: str


class Regrouping(NamedTuple):
    """How two sets of turns differ over the words that both have."""

    tokens: int
    handovers: list[Handover]
    more_speakers: int  # negative if people were merged

    @property
    def moved(self) -> int:
        return sum(len(one.place) for one in self.handovers)


def regrouping(old: Sequence[Turn], new: Sequence[Turn], normalizer: Normalizer) -> Regrouping:
    (tokens, speakers), (new_tokens, new_speakers) = _labelled(old, normalizer), _labelled(new, normalizer)
    labels = {at: (speakers[at], new_speakers[new_at]) for at, new_at in matches(tokens, new_tokens).items()}
    together = Counter(labels.values())
    before, after = (dict.fromkeys(pair[side] for pair in together) for side in (0, 1))
    partners = _best_match(before, after, lambda one, other: together[one, other])
    old_labels = {new_label: label for label, new_label in partners.items()}
    handovers = []
    for pair, same in groupby(range(len(tokens)), key=labels.get):
        if pair and partners.get(pair[0]) != pair[1]:
            places = list(same)
            words = join([tokens[at] for at in places])
            speaker = old_labels.get(pair[1], "another speaker" if pair[1] in before else pair[1])
            handovers.append(Handover(range(places[0], places[-1] + 1), words, pair[0], speaker))
    return Regrouping(len(labels), handovers, more_speakers=len(after) - len(before))


def _labelled(turns: Sequence[Turn], normalizer: Normalizer) -> tuple[list[str], list[str]]:
    """Every token, and the speaker of each."""
    tokens: list[str] = []
    speakers: list[str] = []
    for turn in turns:
        tokens += reference_tokens(turn.text, normalizer)
        speakers += [turn.speaker] * (len(tokens) - len(speakers))
    return tokens, speakers
