"""Cautions: what a reader should know beside the verdict, though it decides nothing."""

from collections import Counter
from collections.abc import Iterator

from asrsnap.judge.noise_floor import current_floor
from asrsnap.judge.results import WHOLE, Kind, ModelResult, SetResult
from asrsnap.judge.rules.registry import Evidence
from asrsnap.judge.rules.sets import allowance_of
from asrsnap.judge.sides import NewSide
from asrsnap.judge.statistics import clips_to_narrow, more_clips
from asrsnap.judge.tolerances import Rules
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.scoring.speakers import turns_of_transcript
from asrsnap.wording import plural

_CLOSE = (2 / 3, 3 / 2)  # of the allowance for changed tokens
_FEW_FAILING_CLIPS = 0.02  # of all; so few, in a set that passes, may well be the model's noise


def cautions(result: ModelResult, *, old: SnapshotSet, new: NewSide, rules: Rules, outdated: int) -> list[str]:
    """`outdated` is the number of snapshots that another release scored otherwise."""
    found: list[str] = []
    if not result.problems:
        found += _about_waived_clips(result)
        found += _about_the_pass(result, rules) if result.passed else ()
        found += _about_the_floor(result, old=old, new=new, rules=rules)
    if outdated:
        scored = f"Another release of asrsnap stored other scores for {plural(outdated, 'clip')}."
        found.append(f"{scored} That fails nothing, and `asrsnap accept --rescore` refreshes them.")
    paired = [(clip.old, clip.new) for clip in result.clips.values() if clip.old and clip.new and not clip.drifted]
    unlabelled = sum(bool(now.transcript.turns) and not turns_of_transcript(then.transcript) for then, now in paired)
    if unlabelled:
        lacking = f"The old side has no speakers for {plural(unlabelled, 'clip')}, so they were not compared."
        found.append(f"{lacking} To record them: pytest --snapshot-update --asrsnap-refresh" if old.files else lacking)
    return found


def record_command(model: str) -> str:
    return f"asrsnap stability {model} --record"  # a model's name never needs quoting


def coverage(result: SetResult) -> str:
    """What must follow a set's error rate, if it is not that of all its clips."""
    total = len(result.members)
    if result.rated == total:
        return ""
    with_references = sum(bool(clip.clip.text) for clip in result.members)
    which = "with a reference" if result.rated == with_references else "that could be scored and compared"
    return f", in the {result.rated:,} of {plural(total, 'clip')} {which}"


def _about_the_pass(result: ModelResult, rules: Rules) -> Iterator[str]:
    whole = result.sets[WHOLE]
    if whole.members and all(clip.excuse for clip in whole.members):
        yield "Every clip is excused, so no drift could fail."
    unreferenced = [clip for clip in whole.members if clip.is_paired and clip.change and not clip.clip.text]
    if rules.is_no_worse and unreferenced:
        yield f"The words changed in {plural(len(unreferenced), 'clip')} with no reference, which may well be worse."
    if not whole.changed.count or whole.rise is None:
        return
    span = whole.interval
    if span and span.low > 0:
        yield f"The error rate rose by {100 * whole.rise:.1f} points. That is within tolerance, but it is not chance."
    elif not span:
        yield "One clip is too few to tell whether the error rate rose."
    elif rules.error_rise is not None and span.high > rules.error_rise:
        at_worst = f"the error rate may have risen by up to {100 * span.high:.1f} points"
        # The interval has to clear the margin or zero, and clears the further of the two first.
        distance = max(rules.error_rise - whole.rise, whole.rise)
        more = more_clips(clips_to_narrow(whole.rated, reach=span.high - whole.rise, to=distance), clips=whole.rated)
        yield f"The suite is too small to tell: {at_worst}. {more.capitalize()} like these would tell."


def _about_waived_clips(result: ModelResult) -> Iterator[str]:
    """Without this, a changed number that was let through would be just one more tolerated clip."""
    for waiver in dict.fromkeys(clip.waiver for clip in result.let_through if clip.waiver):
        titles = Counter(clip.waived[0].title for clip in result.let_through if clip.waiver == waiver)
        what = "; ".join(f"{title} ({plural(count, 'clip')})" for title, count in titles.most_common())
        yield f"Let through: {what}. Why: {waiver.value}."


def _about_the_floor(result: ModelResult, *, old: SnapshotSet, new: NewSide, rules: Rules) -> Iterator[str]:
    floor, record = current_floor(old), record_command(result.name)
    if old.floor and not floor:
        yield f"The noise floor is of an earlier model and so out of date; the defaults apply. Run `{record}`."
    elif not new.takes_audio or rules.is_no_worse:
        return
    elif not floor:
        if _is_close(result, rules):
            yield f"This verdict is close. To measure the model's own noise, run `{record}` on the accepted setup."
    elif rules.log_prob_shift is not None:
        recorded = [clip for clip in result.clips.values() if clip.is_paired and clip.id in floor.clips]
        expected = [clip for clip in recorded if floor.clips[clip.id].log_probs]
        if expected and all(clip.log_prob_shift is None for clip in expected):
            clips = plural(len(expected), "clip")
            yield f"The log-probabilities recorded for {clips} were not compared, since this run has none like them."


def _is_close(result: ModelResult, rules: Rules) -> bool:
    whole = result.sets[WHOLE]
    if rules.changed_tokens is None or "changed_tokens" in rules.model_fields_set:
        return False
    allowance = allowance_of(Evidence(measured=whole, rules=rules), rules.changed_tokens)
    if _CLOSE[0] <= allowance.used <= _CLOSE[1]:
        return True
    failing = sum(result.kinds.get(kind, 0) for kind in (Kind.REGRESSED, Kind.CHANGED))
    # A live clip may be tolerated for its timing alone, of which the noise floor knows nothing.
    has_tolerated_noise = sum(clip.kind == Kind.TOLERATED and bool(clip.change) for clip in result.differing) > failing
    return whole.passed and has_tolerated_noise and 0 < failing <= max(1, _FEW_FAILING_CLIPS * len(whole.members))
