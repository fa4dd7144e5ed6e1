"""What a model gets wrong, as `asrsnap errors` and the HTML report tell it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

from asrsnap.judge.results import Kind, ModelResult, Side
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.counts import Counts, total
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.scoring.align import edits
from asrsnap.scoring.keywords import KeywordCount
from asrsnap.scoring.metrics import Attempt, Shares, total_shares
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.tokens import Tokens, is_unspaced, join

_MOST_PAIRED = 3  # words; in a longer stretch, the words in the same place have little to do with each other

_LENGTHS = (5, 10, 20, 40, 80, 200)  # the most reference tokens in each group but the last

_AROUND = 3  # tokens of the reference that are quoted on each side
# Two models that share most of their mistakes are one model in two forms, and their agreement shows nothing.
_ENOUGH_TO_TELL_TWINS = 20  # different mistakes
_TWINS_SHARE = 0.6


@dataclass(frozen=True)
class Mistake:
    """Words of the reference, and what the model wrote in their place. Both are normalized."""

    reference: str  # empty for an insertion
    transcript: str  # empty for a loss
    count: int
    clips: list[str]


@dataclass(frozen=True)
class MissedKeyword:
    keyword: str
    missed: int
    expected: int
    clips: list[str]


@dataclass(frozen=True)
class Group:
    """The errors of some clips: a slice, or the clips of about one length."""

    name: str
    clips: int
    counts: Counts


@dataclass(frozen=True)
class ModelMistakes:
    origin: str | None  # "run" or "snapshots"; None in a report, which names its own sides
    whole: Group
    metrics: Shares
    confusions: list[Mistake]  # this and the next four have the commonest first
    losses: list[Mistake]
    insertions: list[Mistake]
    keywords: list[MissedKeyword]
    unsaid_keywords: list[Mistake]
    slices: list[Group]  # highest error rate first
    lengths: list[Group]  # shortest first


@dataclass(frozen=True)
class DoubtfulReference:
    """Words of a reference where several models agree on something else."""

    clip: str
    reference: str
    transcript: str
    before: str  # a few words of the reference on either side, to find the place by
    after: str
    models: list[str]


@dataclass(frozen=True)
class Mistakes:
    models: dict[str, ModelMistakes]
    doubtful_references: list[DoubtfulReference]


@dataclass(frozen=True)
class Slip:
    """One place where a transcript is wrong."""

    place: range  # among the reference's tokens; empty for an insertion
    reference: str
    transcript: str


@dataclass(frozen=True)
class ScoredClip:
    """A clip that has a reference, with one model's transcript of it."""

    clip: Clip
    side: Side
    counts: Counts
    normalizer: Normalizer

    @property
    def id(self) -> str:
        return self.clip.id

    @cached_property
    def attempt(self) -> Attempt:
        return Attempt(self.clip.text, self.side.transcript, self.normalizer, self.clip.keywords)

    @property
    def keywords(self) -> list[KeywordCount]:
        has_any = "keyword_recall" in self.side.metrics or "keyword_precision" in self.side.metrics
        return self.attempt.keywords if has_any else []

    @cached_property
    def slips(self) -> list[Slip]:
        """Each wrong stretch. "The porter" as "a potter" is two slips, so that each is counted with its like."""
        if not self.counts.errors:
            return []
        slips = []
        reference, transcript = self.attempt.wanted, self.attempt.written
        for edit in edits(reference, transcript):
            lost = reference[edit.old.start : edit.old.stop]
            written = transcript[edit.new.start : edit.new.stop]
            if _is_word_for_word(lost, written):
                for at, word, other in zip(edit.old, lost, written, strict=True):
                    slips.append(Slip(range(at, at + 1), word, other))
            else:
                slips.append(Slip(edit.old, join(lost), join(written)))
        return slips


def _is_word_for_word(lost: Tokens, written: Tokens) -> bool:
    """Characters of a script with no spaces stay together, since they are more likely one word than several."""
    return len(lost) == len(written) <= _MOST_PAIRED and not any(map(is_unspaced, lost))


def scored_clips(model: ModelResult, style: NormalizerOptions, *, from_old_side: bool = False) -> list[ScoredClip]:
    """The clips of a comparison's new side, or of its old one, that have a reference and a transcript."""
    scored = []
    for result in model.clips.values():
        side = result.old if from_old_side else result.new
        if side and side.counts and result.kind != Kind.REMOVED:
            normalizer = normalizer_for(style, result.clip.language)
            scored.append(ScoredClip(result.clip, side, side.counts, normalizer))
    return scored


def find_mistakes(clips_by_model: Mapping[str, Sequence[ScoredClip]], origins: Mapping[str, str]) -> Mistakes:
    models = {name: _model_mistakes(clips, origins.get(name)) for name, clips in clips_by_model.items()}
    return Mistakes(models, doubtful_references(clips_by_model))


def _model_mistakes(clips: Sequence[ScoredClip], origin: str | None) -> ModelMistakes:
    mistakes = _commonest((slip.reference, slip.transcript, clip.id) for clip in clips for slip in clip.slips)
    counts = [(count, clip.id) for clip in clips for count in clip.keywords]
    unsaid = [("", count.keyword, clip) for count, clip in counts for _ in range(count.written - count.said)]
    return ModelMistakes(
        origin=origin,
        whole=_group("all clips", clips),
        metrics=total_shares(clip.side.metrics for clip in clips),
        confusions=[mistake for mistake in mistakes if mistake.reference and mistake.transcript],
        losses=[mistake for mistake in mistakes if not mistake.transcript],
        insertions=[mistake for mistake in mistakes if not mistake.reference],
        keywords=_missed_keywords(counts),
        unsaid_keywords=_commonest(unsaid),
        slices=_worst_slices(clips),
        lengths=_by_length(clips),
    )


def _commonest(occurrences: Iterable[tuple[str, str, str]]) -> list[Mistake]:
    """From the reference's words, the transcript's and the clip's id, for each time that some stood for others."""
    clips: dict[tuple[str, str], list[str]] = defaultdict(list)
    for reference, transcript, clip in occurrences:
        clips[reference, transcript].append(clip)
    mistakes = [
        Mistake(reference=reference, transcript=transcript, count=len(ids), clips=list(dict.fromkeys(ids)))
        for (reference, transcript), ids in clips.items()
    ]
    return sorted(mistakes, key=lambda one: (-one.count, -len(one.clips), -_longest_word(one), one.reference))


def _longest_word(mistake: Mistake) -> int:
    """Of mistakes that are equally common, those in long words come first: they are mostly names and terms."""
    return max(map(len, (mistake.reference or mistake.transcript).split()))


def _missed_keywords(counts: Iterable[tuple[KeywordCount, str]]) -> list[MissedKeyword]:
    """From each count of a keyword in a clip, with the clip's id."""
    expected: dict[str, int] = defaultdict(int)
    misses: dict[str, list[str]] = defaultdict(list)
    for count, clip in counts:
        expected[count.keyword] += count.said
        misses[count.keyword] += [clip] * (count.said - count.right)
    missed = [
        MissedKeyword(keyword=keyword, missed=len(ids), expected=expected[keyword], clips=list(dict.fromkeys(ids)))
        for keyword, ids in misses.items()
        if ids
    ]
    return sorted(missed, key=lambda one: (-one.missed, one.keyword))


def _worst_slices(clips: Sequence[ScoredClip]) -> list[Group]:
    by_id = {scored.id: scored for scored in clips}
    members = {name: [by_id[clip] for clip in ids] for name, ids in slices_of(one.clip for one in clips).items()}
    # A slice of one clip is that clip, and a slice of them all is the whole set.
    groups = [_group(name, some) for name, some in members.items() if 1 < len(some) < len(clips)]
    with_a_rate = [group for group in groups if group.counts.tokens]
    return sorted(with_a_rate, key=lambda group: (-(group.counts.rate or 0), group.name))


def _by_length(clips: Iterable[ScoredClip]) -> list[Group]:
    shortest_first = sorted(clips, key=lambda clip: clip.counts.tokens)
    by_name = groupby(shortest_first, key=lambda clip: _length_name(clip.counts.tokens))
    return [_group(name, list(some)) for name, some in by_name]


def _length_name(tokens: int) -> str:
    if not tokens:
        return "silence"
    for under, most in pairwise((0, *_LENGTHS)):
        if tokens <= most:
            return f"{under + 1} to {most} tokens"
    return f"over {_LENGTHS[-1]} tokens"


def _group(name: str, clips: Sequence[ScoredClip]) -> Group:
    return Group(name, len(clips), total(clip.counts for clip in clips))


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
                before=join(clip.attempt.wanted[max(0, slip.place.start - _AROUND) : slip.place.start]),
                after=join(clip.attempt.wanted[slip.place.stop : slip.place.stop + _AROUND]),
                models=models,
            )


def _is_wrong_at(clip: ScoredClip, place: range) -> bool:
    if not place:
        return any(slip.place.start <= place.start <= slip.place.stop for slip in clip.slips)
    return any(slip.place.start < place.stop and place.start < slip.place.stop for slip in clip.slips)
