"""What a model gets wrong: its transcripts against the references, summed over the clips."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from asrsnap.judge.mistakes_by_clip import ScoredClip
from asrsnap.judge.mistakes_shared import doubtful_references
from asrsnap.records.counts import total
from asrsnap.records.mistakes import Group, MissedKeyword, Mistake, Mistakes, ModelMistakes, Origin

_LENGTHS = (5, 10, 20, 40, 80, 200)  # the most reference tokens in each group but the last


def find_mistakes(clips_by_model: Mapping[str, Sequence[ScoredClip]], origins: Mapping[str, Origin]) -> Mistakes:
    models = {name: _model_mistakes(clips, origins.get(name)) for name, clips in clips_by_model.items()}
    return Mistakes(models, doubtful_references(clips_by_model))


def _model_mistakes(clips: Sequence[ScoredClip], origin: Origin | None) -> ModelMistakes:
    mistakes = _commonest(clips)
    return ModelMistakes(
        origin=origin,
        whole=_group("all clips", clips),
        confusions=[mistake for mistake in mistakes if mistake.reference and mistake.transcript],
        losses=[mistake for mistake in mistakes if not mistake.transcript],
        insertions=[mistake for mistake in mistakes if not mistake.reference],
        keywords=_missed_keywords(clips),
        slices=_worst_slices(clips),
        lengths=_by_length(clips),
    )


def _commonest(clips: Iterable[ScoredClip]) -> list[Mistake]:
    occurrences: dict[tuple[str, str], list[str]] = defaultdict(list)
    for clip in clips:
        for slip in clip.slips:
            occurrences[slip.reference, slip.transcript].append(clip.id)
    mistakes = [
        Mistake(reference=reference, transcript=transcript, count=len(ids), clips=list(dict.fromkeys(ids)))
        for (reference, transcript), ids in occurrences.items()
    ]
    return sorted(mistakes, key=lambda one: (-one.count, -len(one.clips), -_longest_word(one), one.reference))


def _longest_word(mistake: Mistake) -> int:
    """Of mistakes that are equally common, those in long words come first: they are mostly names and terms."""
    return max(map(len, (mistake.reference or mistake.transcript).split()))


def _missed_keywords(clips: Iterable[ScoredClip]) -> list[MissedKeyword]:
    expected: dict[str, int] = defaultdict(int)
    misses: dict[str, list[str]] = defaultdict(list)
    for clip in clips:
        for keyword, recall in clip.keyword_recalls().items():
            expected[keyword] += recall.of
            misses[keyword] += [clip.id] * (recall.of - recall.right)
    missed = [
        MissedKeyword(keyword=keyword, missed=len(ids), expected=expected[keyword], clips=list(dict.fromkeys(ids)))
        for keyword, ids in misses.items()
        if ids
    ]
    return sorted(missed, key=lambda one: (-one.missed, one.keyword))


def _worst_slices(clips: Sequence[ScoredClip]) -> list[Group]:
    members: dict[str, list[ScoredClip]] = defaultdict(list)
    for scored in clips:
        for name in scored.clip.slices:
            members[name].append(scored)
    # A slice of one clip is that clip, and a slice of them all is the whole set.
    groups = [_group(name, some) for name, some in members.items() if 1 < len(some) < len(clips)]
    with_a_rate = [group for group in groups if group.counts.tokens]
    return sorted(with_a_rate, key=lambda group: (-(group.counts.rate or 0), group.name))


def _by_length(clips: Iterable[ScoredClip]) -> list[Group]:
    members: dict[str, list[ScoredClip]] = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: clip.counts.tokens):
        members[_length_name(clip.counts.tokens)].append(clip)
    return [_group(name, some) for name, some in members.items()]


def _length_name(tokens: int) -> str:
    if not tokens:
        return "silence"
    fewest = 1
    for most in _LENGTHS:
        if tokens <= most:
            return f"{fewest} to {most} tokens"
        fewest = most + 1
    return f"over {_LENGTHS[-1]} tokens"


def _group(name: str, clips: Sequence[ScoredClip]) -> Group:
    return Group(name, len(clips), total(clip.counts for clip in clips))
