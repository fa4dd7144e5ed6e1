"""One model's verdict in a few plain sentences. None of them quotes speech."""

from collections import Counter
from collections.abc import Callable, Sequence

from asrsnap.judge.results import WHOLE, Check, ClipResult, Finding, Kind, ModelResult
from asrsnap.report.sections import Section
from asrsnap.wording import percent, plural

_RATE_RULES = ("error_rise", "error_fall")
_MOST_REASONS = 2
_CHANCE = 0.05  # a lead of one model over another that is likelier than this may be luck


def verdict(section: Section, slice_name: Callable[[str], str] = str) -> list[str]:
    """A line for each reason, the weightiest first. `slice_name` gives the name by which a slice may be called."""
    model = section.model
    if model.problems:
        unjudged = sum(len(clips) for clips in model.problems.values())
        return [f"{plural(unjudged, 'clip')} could not be judged."]
    unjudged_sets = [one.name for one in model.sets.values() if one.problem]
    if unjudged_sets:
        what = "The whole set" if WHOLE in unjudged_sets else plural(len(unjudged_sets), "slice")
        return [f"{what} could not be judged.", *_failing_clips(section)]
    if model.passed:
        return [f"{_tolerated(section)} {_error_rate(section)}".rstrip()]
    failures = [_failing_sets(model, slice_name), *_failing_clips(section)]
    rate = _error_rate(section)
    rate_is_the_news = section.has_two_models or _rate_failed(model)
    lines = [rate, *failures] if rate_is_the_news else [*failures, rate]
    return [line for line in lines if line]


def _tolerated(section: Section) -> str:
    model = section.model
    reworded = model.kinds.get(Kind.TOLERATED, 0)
    reformatted = model.kinds.get(Kind.FORMATTING, 0)
    clips = plural(len(model.clips), "clip")
    if reworded:
        return f"{reworded:,} of {clips} changed, within tolerance."
    if reformatted:
        return f"{reformatted:,} of {clips} changed, in formatting only."
    if model.differing:
        return "Only excused clips changed."
    if section.pending:
        return f"No transcript changed in {clips}."
    return f"Both sides have the same transcripts for {clips}."


def _rate_failed(model: ModelResult) -> bool:
    return any(finding.rule in _RATE_RULES for finding in model.sets[WHOLE].findings)


def _error_rate(section: Section) -> str:
    whole = section.model.sets[WHOLE]
    if section.has_two_models and whole.old.tokens:
        return _lead(section)
    if not whole.now.tokens:
        return ""
    old, new = percent(whole.old.rate), percent(whole.new.rate)
    if whole.improved:
        return f"Good news: the error rate fell from {old} to {new}."
    if _rate_failed(section.model):
        return f"The error rate rose from {old} to {new}."
    if old != new:
        return f"The error rate went from {old} to {new}."
    return f"The error rate is {percent(whole.now.rate)}."


def _lead(section: Section) -> str:
    """Which of two models makes fewer errors, and whether that could be chance."""
    whole, labels = section.model.sets[WHOLE], section.labels
    if not whole.rise:
        return f"{labels.old} and {labels.new} have the same error rate, {percent(whole.new.rate)}."
    ahead, behind = (labels.new, labels.old) if whole.rise < 0 else (labels.old, labels.new)
    lower, higher = sorted([whole.old.rate or 0, whole.new.rate or 0])
    rates = f"{ahead} makes fewer errors than {behind}, {percent(lower)} against {percent(higher)}"
    # The judge's test is one-sided, and here either model could have come first.
    p_value = min(1.0, 2 * (whole.p_value if whole.p_value is not None else 1.0))
    evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    if p_value > _CHANCE:
        return f"{rates}, but a lead this small could be chance ({evidence})."
    return f"{rates}, and that is not chance ({evidence})."


def _failing_sets(model: ModelResult, slice_name: Callable[[str], str]) -> str:
    whole = model.sets[WHOLE]
    if whole.findings:
        titles = [_brief(finding) for finding in whole.findings if finding.rule not in _RATE_RULES]
        return f"Over all clips, {'; '.join(dict.fromkeys(titles))}." if titles else ""
    failing = [one for one in model.sets.values() if one.findings]
    if not failing:
        return ""
    first = max(failing, key=lambda one: one.new.errors - one.old.errors)
    others = f" and {plural(len(failing) - 1, 'other')}" if len(failing) > 1 else ""
    return f"In the slice {slice_name(first.name)}{others}, {first.findings[0].title}."


def _brief(finding: Finding) -> str:
    return f"{finding.title} ({finding.measured}; allowed {finding.allowed})" if finding.limit else finding.title


def _failing_clips(section: Section) -> list[str]:
    model = section.model
    new, removed = model.kinds.get(Kind.NEW, 0), model.kinds.get(Kind.REMOVED, 0)
    failing = [clip for clip in model.differing if _reason(clip)]
    sentences = []
    if failing:
        fail = "fails" if len(failing) == 1 else "fail"
        verb = fail if section.pending else "changed beyond tolerance"
        sentences.append(f"{len(failing):,} of {plural(len(model.clips), 'clip')} {verb}: {_commonest(failing)}.")
    if new:
        yet = ", with no snapshot yet" if section.pending else ""
        sentences.append(f"{plural(new, 'clip')} {'is' if new == 1 else 'are'} new{yet}.")
    if removed:
        sentences.append(f"{plural(removed, 'clip')} {'was' if removed == 1 else 'were'} removed.")
    return sentences


def _reason(clip: ClipResult) -> str:
    """The first thing that is wrong with a clip, other than that it is new or gone."""
    return next((finding.title for finding in clip.findings if finding.rule not in (Check.NEW, Check.REMOVED)), "")


def _commonest(failing: Sequence[ClipResult]) -> str:
    reasons = Counter(map(_reason, failing)).most_common()
    if len(reasons) == 1:
        return reasons[0][0]
    named = [f"{title} ({count:,})" for title, count in reasons[:_MOST_REASONS]]
    others = sum(count for _, count in reasons[_MOST_REASONS:])
    if others:
        named.append(f"other reasons ({others:,})")
    return "; ".join(named)
