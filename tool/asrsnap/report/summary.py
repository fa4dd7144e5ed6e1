"""What a report says first: its sections, each one's tone and verdict, and what changed in the setup."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from asrsnap.judge.cautions import coverage
from asrsnap.judge.results import WHOLE, Check, ClipResult, Comparison, Finding, Kind, ModelResult, SetResult, Verdict
from asrsnap.judge.statistics import CHANCE
from asrsnap.records.bench import BenchResult
from asrsnap.records.provenance import SetupChange
from asrsnap.wording import percent, plural

_RATE_RULES = ("error_rise", "error_fall")
_MOST_REASONS = 2
_MOST_SETUP_CHANGES = 4
_FRESH_RUN = ", latest run compared with the snapshots"


class Labels(NamedTuple):
    old: str
    new: str


SNAPSHOT_AND_RUN = Labels("snapshot", "now")
OLD_AND_NEW = Labels("old", "new")


@dataclass(frozen=True)
class ReportSection:
    name: str
    model: ModelResult
    labels: Labels
    pending: bool = False  # the snapshots against the run: this is what the gate judges, and what an update accepts
    is_choice: bool = False  # between two models, so that nothing passes or fails
    qualifier: str = ""  # follows the name, to tell a model's second section from its first

    @property
    def title(self) -> str:
        return self.name + self.qualifier

    @property
    def cautions(self) -> list[str]:
        """They qualify a verdict, and a choice has none."""
        return [] if self.is_choice else self.model.cautions

    def leader(self, one: SetResult) -> str:
        """The side that makes fewer errors in this set, if chance does not explain its lead.

        The judge's test is one-sided. Here either side could have led, and in any slice.
        """
        tries = 2 if one.name == WHOLE else 2 * self._slice_count
        if not one.rise or one.p_value is None or tries * one.p_value > CHANCE:
            return ""
        return self.labels.old if one.rise > 0 else self.labels.new

    @cached_property
    def _slice_count(self) -> int:
        clips = len(self.model.sets[WHOLE].members)
        return max(1, sum(len(one.members) < clips for one in self.model.sets.values()))


def pending_section(model: ModelResult) -> ReportSection:
    return ReportSection(model.name, model, SNAPSHOT_AND_RUN, pending=True)


def sections_of(comparison: Comparison) -> list[ReportSection]:
    """Each model of the comparison, and then each whose fresh run shows something that the snapshots do not."""
    if comparison.pending:
        return [pending_section(model) for model in comparison.models.values()]
    sections = []
    for name, model in comparison.models.items():
        labels = Labels(*model.two_models or OLD_AND_NEW)
        sections.append(ReportSection(name, model, labels, is_choice=comparison.is_choice and model.judged))
    for name, model in comparison.fresh_run.models.items() if comparison.fresh_run else ():
        if model.differing or model.causes or model.cautions or not model.passed:
            sections.append(ReportSection(name, model, SNAPSHOT_AND_RUN, pending=True, qualifier=_FRESH_RUN))
    return sections


class Tone(StrEnum):
    """From worst to best. Only GOOD passes."""

    UNKNOWN = auto()  # could not be judged
    BAD = auto()
    UNPROVEN = auto()
    NEWS = auto()  # a gain, or a change to the suite, that is still to be accepted
    GOOD = auto()


_DRIFTED = (Kind.REGRESSED, Kind.CHANGED)
_GATE_HEADLINES = {
    Tone.UNKNOWN: "Could not judge",
    Tone.BAD: "The gate fails",
    Tone.UNPROVEN: "The gate fails: not yet shown to be no worse",
    Tone.NEWS: "The gate fails until these changes are accepted",
    Tone.GOOD: "The gate passes",
}
_REVIEW_HEADLINES = {
    Tone.UNKNOWN: "Could not judge",
    Tone.BAD: "Meaningful drift",
    Tone.UNPROVEN: "Not yet shown to be no worse",
    Tone.NEWS: "Changes to review",
    Tone.GOOD: "No meaningful drift",
}


def clip_tone(clip: ClipResult) -> Tone:
    if clip.problem:
        return Tone.UNKNOWN
    if clip.passed:
        return Tone.GOOD
    if clip.over_a_limit or clip.kind == Kind.UNREADABLE:
        return Tone.BAD
    return Tone.BAD if clip.kind in _DRIFTED and not clip.good_news else Tone.NEWS


def set_tone(result: SetResult) -> Tone:
    if result.problem:
        return Tone.UNKNOWN
    if result.passed:
        return Tone.GOOD
    if result.over_a_limit:
        return Tone.BAD
    if all(finding.rule == Check.UNPROVEN for finding in result.findings):
        return Tone.UNPROVEN
    errors_fell = (result.rise or 0) < 0
    return Tone.NEWS if result.improved or errors_fell else Tone.BAD


def model_tone(model: ModelResult) -> Tone:
    if not model.judged:
        return Tone.UNKNOWN
    if model.passed:
        return Tone.GOOD
    if model.verdict == Verdict.UNPROVEN:
        return Tone.UNPROVEN
    if model.over_a_limit:
        return Tone.BAD
    if model.sets[WHOLE].improved:
        return Tone.NEWS  # a better model is worse on some clips too
    return worst([*map(set_tone, model.sets.values()), *map(clip_tone, model.differing)])


def worst(tones: Iterable[Tone]) -> Tone:
    return min(tones, key=list(Tone).index, default=Tone.GOOD)


def overall_tone(sections: Iterable[ReportSection]) -> Tone:
    return worst(model_tone(section.model) for section in sections)


def worst_first(sections: Iterable[ReportSection]) -> list[ReportSection]:
    """By tone, and then by how much the error rate rose."""

    def rank(section: ReportSection) -> tuple[int, float]:
        tone = model_tone(section.model)
        rise = 0 if tone == Tone.GOOD else section.model.sets[WHOLE].rise or 0
        return list(Tone).index(tone), -rise

    return sorted(sections, key=rank)


class Headline(NamedTuple):
    text: str
    tone: Tone


def headline(comparison: Comparison) -> Headline:
    """The verdict on the transcripts, and then whatever qualifies it. Every format opens with this.

    Speed takes the green from a pass and does not fail it. Its figures are an accepted baseline's, or those of the last
    `asrsnap bench`, which may have timed other code.
    """
    sections = sections_of(comparison)
    tone = overall_tone(sections)
    speed_caveats = list(dict.fromkeys(_speed(bench) for bench in comparison.benches if not bench.passed))
    caveats = list(speed_caveats)
    if tone == Tone.GOOD and any(section.model.is_partial for section in sections):
        caveats.append("only some clips were compared")
    text = _outcome(sections)
    if caveats:
        conjunction = "but" if tone == Tone.GOOD else "and"
        text += f", {conjunction} " + " and ".join(caveats)
    return Headline(text, worst([tone, Tone.NEWS]) if speed_caveats else tone)


def _speed(bench: BenchResult) -> str:
    if bench.problem:
        return "speed could not be compared"
    return "speed is unproven" if bench.verdict == "unproven" else "speed or memory is worse"


def _outcome(sections: Sequence[ReportSection]) -> str:
    if sections and sections[0].is_choice:
        return "A choice between {} and {}".format(*sections[0].labels)
    are_all_new = all(section.pending and list(section.model.kinds) == [Kind.NEW] for section in sections)
    if are_all_new and overall_tone(sections) == Tone.NEWS:
        return "Nothing has been accepted yet"
    gate_tone = overall_tone(section for section in sections if section.pending)
    if gate_tone != Tone.GOOD or all(section.pending for section in sections):
        return _GATE_HEADLINES[gate_tone]
    return _REVIEW_HEADLINES[overall_tone(sections)]


def verdict(section: ReportSection, slice_name: Callable[[str], str] = str) -> list[str]:
    """A line for each reason, the weightiest first. `slice_name` gives the name by which a slice may be called."""
    model = section.model
    if model.problems:
        unjudged = sum(len(clips) for clips in model.problems.values())
        return [f"{plural(unjudged, 'clip')} could not be judged."]
    unjudged_sets = [one.name for one in model.sets.values() if one.problem]
    if unjudged_sets:
        what = "The whole set" if WHOLE in unjudged_sets else plural(len(unjudged_sets), "slice")
        return [f"{what} could not be judged.", *_failing_clips(section)]
    if section.is_choice and model.sets[WHOLE].changed.count:
        return [line for line in (_error_rate(section), _differences(section)) if line]
    if model.passed:
        lines = [f"{_tolerated(section)} {_error_rate(section)}".rstrip(), _worse_and_better(model)]
        return [line for line in lines if line]
    failures = [_failing_sets(model, slice_name), *_failing_clips(section)]
    rate = _error_rate(section)
    rate_is_the_news = model.two_models or _rate_failed(model)
    lines = [rate, *failures] if rate_is_the_news else [*failures, rate]
    return [line for line in (*lines, _worse_and_better(model)) if line]


def _differences(section: ReportSection) -> str:
    added = [clip.errors_added for clip in section.model.differing if clip.change]
    old, new = sum(errors > 0 for errors in added), sum(errors < 0 for errors in added)
    differ = f"The words differ in {len(added):,} of {plural(len(section.model.clips), 'clip')}."
    better = f"{section.labels.old} is better in {old:,}, and {section.labels.new} in {new:,}."
    return f"{differ} {better}" if old or new else differ


def _worse_and_better(model: ModelResult) -> str:
    """A rate that holds still may hide many clips that moved each way."""
    added = [clip.errors_added for clip in model.differing if clip.is_paired]
    worse, better = sum(errors > 0 for errors in added), sum(errors < 0 for errors in added)
    if worse + better < 2:
        return ""
    if not worse:
        return f"{better:,} clips got better, and none got worse."
    return f"{plural(worse, 'clip')} got worse, and {format(better, ',') if better else 'none'} got better."


def _tolerated(section: ReportSection) -> str:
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


def _error_rate(section: ReportSection) -> str:
    whole = section.model.sets[WHOLE]
    if section.model.two_models and whole.old.tokens:
        return _lead(section)
    if not whole.now.tokens:
        return ""
    old, new = percent(whole.old.rate), percent(whole.rate)
    if whole.improved:
        return f"Good news: the error rate fell from {old} to {new}{coverage(whole)}."
    if _rate_failed(section.model):
        return f"The error rate rose from {old} to {new}{coverage(whole)}."
    if whole.old.tokens and old != new:
        return f"The error rate went from {old} to {new}{coverage(whole)}."
    return f"The error rate is {new}{coverage(whole)}."


def _lead(section: ReportSection) -> str:
    """Which of two models makes fewer errors, and whether that could be chance."""
    whole, labels = section.model.sets[WHOLE], section.labels
    if not whole.rise:
        return f"{labels.old} and {labels.new} have the same error rate, {percent(whole.new.rate)}{coverage(whole)}."
    ahead, behind = (labels.new, labels.old) if whole.rise < 0 else (labels.old, labels.new)
    lower, higher = sorted([whole.old.rate or 0, whole.new.rate or 0])
    rates = f"{ahead} makes fewer errors than {behind}, {percent(lower)} against {percent(higher)}{coverage(whole)}"
    chance = "and that is not chance" if section.leader(whole) else "but a lead this small could be chance"
    return f"{rates}, {chance}."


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
    figures = f" ({finding.measured}, where the gate allows {finding.allowed})" if finding.limit else ""
    return finding.title + figures


def _failing_clips(section: ReportSection) -> list[str]:
    model = section.model
    new, removed = model.kinds.get(Kind.NEW, 0), model.kinds.get(Kind.REMOVED, 0)
    failing = [clip for clip in model.differing if _reason(clip)]
    better = [clip for clip in failing if clip.kind == Kind.IMPROVED]
    others = [clip for clip in failing if clip.kind != Kind.IMPROVED]
    sentences = []
    for clips, although in ((others, ""), (better, "got better, but ")):
        if clips:
            fail = "fails" if len(clips) == 1 else "fail"
            verb = although + (fail if section.pending else "changed beyond tolerance")
            sentences.append(f"{len(clips):,} of {plural(len(model.clips), 'clip')} {verb}: {_commonest(clips)}.")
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


@dataclass(frozen=True)
class Setup:
    """How the two sides' records differ."""

    title: str
    changes: list[SetupChange]  # those that matter most
    more: int  # how many others there are

    def __str__(self) -> str:
        rest = f"; and {plural(self.more, 'other change')}" if self.more else ""
        return f"{self.title}: {'; '.join(map(str, self.changes))}{rest}"


def setup_of(model: ModelResult, *, everything: bool = False) -> Setup | None:
    """A changed setup is called a cause only if a transcript changed too."""
    if not model.causes:
        return None
    drifted = not model.passed and any(clip.old and (clip.change or clip.drifted) for clip in model.differing)
    shown = model.causes if everything else model.causes[:_MOST_SETUP_CHANGES]
    title = "The two differ in" if model.two_models else "Likely cause" if drifted else "The setup changed"
    return Setup(title, shown, len(model.causes) - len(shown))
