"""References that are probably wrong, because different models make the very same mistake."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from asrsnap.judge.mistakes_by_clip import ScoredClip, Slip
from asrsnap.records.mistakes import DoubtfulReference
from asrsnap.scoring.tokens import join

_AROUND = 3  # tokens of the reference that are quoted on each side
# Two models that share most of their mistakes are one model in two forms, and their agreement shows nothing.
_ENOUGH_TO_TELL_TWINS = 20  # different mistakes
_TWINS_SHARE = 0.6


def doubtful_references(clips_by_model: Mapping[str, Sequence[ScoredClip]]) -> list[DoubtfulReference]:
    """The places where most models write the same other words, and none has the reference's. Longest first."""
    if len(clips_by_model) < 2:
        return []
    transcripts: dict[str, dict[str, ScoredClip]] = defaultdict(dict)  # by clip id, then model
    for model in _without_twins(clips_by_model):
        for clip in clips_by_model[model]:
            transcripts[clip.id][model] = clip
    doubts = [doubt for by_model in transcripts.values() for doubt in _doubts(by_model)]
    return sorted(doubts, key=lambda doubt: (-len(doubt.models), -len(doubt.reference + doubt.transcript), doubt.clip))


def _without_twins(clips_by_model: Mapping[str, Sequence[ScoredClip]]) -> list[str]:
    kept: dict[str, set[tuple[str, str]]] = {}
    for model, clips in clips_by_model.items():
        slips = {(slip.reference, slip.transcript) for clip in clips for slip in clip.slips}
        if not any(_are_twins(slips, others) for others in kept.values()):
            kept[model] = slips
    return list(kept)


def _are_twins(slips: set[tuple[str, str]], others: set[tuple[str, str]]) -> bool:
    in_either = len(slips | others)
    return in_either >= _ENOUGH_TO_TELL_TWINS and len(slips & others) > _TWINS_SHARE * in_either


def _doubts(by_model: Mapping[str, ScoredClip]) -> Iterator[DoubtfulReference]:
    # Empty ranges are all equal, so the start is part of the key: it tells one insertion's place from another's.
    makers: dict[tuple[int, Slip], list[str]] = defaultdict(list)
    for model, clip in by_model.items():
        for slip in clip.slips:
            makers[slip.place.start, slip].append(model)
    for (_, slip), models in makers.items():
        most_agree = len(models) >= 2 and 2 * len(models) > len(by_model)
        others = [clip for model, clip in by_model.items() if model not in models]
        if most_agree and all(_is_wrong_at(clip, slip.place) for clip in others):
            clip = by_model[models[0]]
            yield DoubtfulReference(
                clip=clip.id,
                reference=slip.reference,
                transcript=slip.transcript,
                before=join(clip.reference[max(0, slip.place.start - _AROUND) : slip.place.start]),
                after=join(clip.reference[slip.place.stop : slip.place.stop + _AROUND]),
                models=models,
            )


def _is_wrong_at(clip: ScoredClip, place: range) -> bool:
    if not place:
        return any(slip.place.start <= place.start <= slip.place.stop for slip in clip.slips)
    return any(slip.place.start < place.stop and place.start < slip.place.stop for slip in clip.slips)
