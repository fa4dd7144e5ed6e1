"""The phrases about a finding, a clip, a set and a speed check that every format shares, as plain text."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from asrsnap.judge.pair import Cause
from asrsnap.judge.results import WHOLE, Check, ClipResult, Finding, Kind, ModelResult, SetResult, Side
from asrsnap.judge.rules.registry import RULES
from asrsnap.judge.rules.speakers import causes_of
from asrsnap.records.bench import BenchResult, FigureResult, scale_of
from asrsnap.report.layout import Excerpt
from asrsnap.report.summary import Labels, ReportSection
from asrsnap.scoring.speakers import Handover
from asrsnap.wording import a_few, command, percent, plural, points, quoted, shortened

ACCEPT_ALL = "pytest --snapshot-update"
NO_UPDATE_HELPS = "No update clears a limit: fix the model, or change the limit in params.yaml."

_KEYWORD_RULES = ("keywords", "lost_keyword", "added_keyword")
_MOST_TITLES = 2
_MOST_CAUSES = 5
_FEW_TOKENS = 2
_LONGEST_CAUSE = 60  # characters
NOTICEABLE_RISE = 0.01  # of the error rate, in a set that passes
_SURELY = 0.01  # the gate's own significance, unless another is written
_SAME = 0.005  # a smaller change would be written as 0%

Quote = Callable[[str], str]  # how a format sets speech apart


def explain(finding: Finding) -> str:
    """A finding as a sentence for people."""
    return f"{finding.title}: {evidence(finding)}" if evidence(finding) else finding.title


def evidence(finding: Finding) -> str:
    """All of a finding but its title, for a line under a heading that has the title."""
    if finding.rule in (Check.AUDIO, Check.RESCORED):
        return f"now {finding.measured}; was {finding.allowed}"
    measured = f"{finding.detail} {finding.measured}".strip()
    return f"{measured}, where the gate allows {finding.allowed}" if finding.allowed else measured


def says_more_than_its_title(finding: Finding) -> bool:
    """Whether a clip's finding needs its measurement. Where words fired it, the words say it better."""
    return not finding.causes and bool(finding.measured or finding.detail)


def figures(result: ClipResult | SetResult) -> list[str]:
    """For a detail view: each rule by the name that params.yaml knows it by, and a set's statistics."""
    findings = [*result.findings, *result.waived] if isinstance(result, ClipResult) else result.findings
    lines = [f"{finding.rule}: {evidence(finding) or finding.title}" for finding in findings]
    if isinstance(result, SetResult) and result.interval and result.p_value is not None and result.rise:
        change = f"{points(result.rise)} points; 95% interval {set_figures(result).interval}"
        lines.append(f"change of the error rate: {change}; p = {result.p_value:.2g}, one-sided")
    return lines


def changed_words(finding: Finding, quote: Quote = quoted, most: int | None = _MOST_CAUSES) -> str:
    """The very words that fired a rule, such as `"15" became "50"`. With `most` of None, all of them."""

    def told(cause: Cause) -> str:
        old, new = (quote(shortened(words, _LONGEST_CAUSE)) for words in (cause.old, cause.new))
        if not cause.old:
            return f"{new} was added"
        return f"{old} became {new}" if cause.new else f"{old} was lost"

    return a_few(list(map(told, finding.causes)), most or len(finding.causes))


def main_findings(clip: ClipResult) -> list[Finding]:
    """One finding for each thing that went wrong. A loop breaks five rules, and the first of them says it all.

    A finding about single words is always kept, and does not speak for a longer edit that those words are in.
    """
    main: list[Finding] = []
    told: set[int] = set()
    for finding in (*clip.findings, *clip.waived):
        is_about_words = guards_meaning(finding)
        is_elsewhere = not finding.causes or any(told.isdisjoint(_reach(cause)) for cause in finding.causes)
        is_what_binds = not finding.excusable and all(earlier.excusable for earlier in main)
        if is_about_words or is_elsewhere or is_what_binds:
            main.append(finding)
            told.update(*(_reach(cause) for cause in finding.causes if _is_short(cause) or not is_about_words))
    return main


def _reach(cause: Cause) -> range:
    """Its place, which is not empty even where words were only added."""
    return range(cause.place.start, cause.place.stop + 1)


def _is_short(cause: Cause) -> bool:
    return max(len(cause.place), len(cause.new.split())) <= _FEW_TOKENS


def guards_meaning(finding: Finding) -> bool:
    """Whether its rule guards one kind of word, such as numbers, on which the sense hangs. No list cuts those."""
    return finding.rule in _KEYWORD_RULES or (finding.rule in RULES and RULES[finding.rule].words is not None)


def to_spell_out(clip: ClipResult, shown: list[Excerpt]) -> list[Finding]:
    """What needs a line above a clip's texts. A finding that the marks alone make plain needs none."""
    findings = main_findings(clip)
    is_plain = len(findings) == 1 and bool(shown) and shown[0].is_all_causes
    first_with = {one.causes: one for one in reversed(findings)}  # the same words are told once
    return [
        one
        for one in findings
        if says_more_than_its_title(one) or (one.causes and not is_plain and one is first_with[one.causes])
    ] + tolerated_handovers(clip)


def tolerated_handovers(clip: ClipResult) -> list[Finding]:
    """Words that went to another speaker and fired no rule, told as if they had, since the texts do not show them."""
    if not _handovers(clip) or any(finding.rule == "speakers" for finding in main_findings(clip)):
        return []
    return [Finding(RULES["speakers"].title, causes=causes_of(_handovers(clip)))]


def _handovers(clip: ClipResult) -> list[Handover]:
    return clip.speakers.grouping.handovers if clip.speakers else []


def is_worth_showing(clip: ClipResult) -> bool:
    """Of a clip that passes: whether its words or their speakers changed, or a rule fired."""
    return bool(clip.change or _handovers(clip)) or clip.is_let_through


def labelled_texts(clip: ClipResult, labels: Labels) -> list[tuple[str, str]]:
    """As written, for a clip that has nothing to mark."""
    sides = [(label, side.transcript.text) for label, side in zip(labels, (clip.old, clip.new), strict=True) if side]
    return [("reference", clip.clip.text), *sides] if clip.clip.text else sides


def reasons(clip: ClipResult) -> str:
    """Why a clip is listed, in a few words."""
    main = [finding for finding in main_findings(clip) if finding in clip.findings or not clip.findings]
    titles = list(dict.fromkeys(finding.title for finding in main))
    if len(titles) > _MOST_TITLES:
        titles[_MOST_TITLES:] = [f"and {len(titles) - _MOST_TITLES} more"]
    return "; ".join(titles) or str(clip.kind)


def more_changes(count: int) -> str:
    return f"{plural(count, 'more change')} in this clip {'is' if count == 1 else 'are'} not shown"


def findings_in_words(clip: ClipResult, quote: Quote = quoted) -> str:
    """A clip's findings on one line. However long the clip, every changed number is on it."""
    told = []
    for finding in main_findings(clip):
        words = changed_words(finding, quote, most=None if guards_meaning(finding) else _MOST_CAUSES)
        told.append(f"{finding.title} ({words})" if words else finding.title)
    return "; ".join(told)


def let_through(section: ReportSection) -> tuple[list[ClipResult], list[ClipResult]]:
    """The clips that were let through: those that every report lists in full, and the others."""
    weighty: list[ClipResult] = []
    others: list[ClipResult] = []
    for clip in [] if section.is_choice else section.model.let_through:
        (weighty if any(map(guards_meaning, clip.waived)) else others).append(clip)
    return weighty, others


def clip_remarks(clip: ClipResult) -> list[str]:
    """What else a reader should know of a clip: why a finding does not fail it, and what is known of it."""
    remarks = []
    if clip.excuse:
        remarks.append(f"excused: {clip.excuse}")
    elif clip.waived and clip.waiver:
        remarks.append(f"let through, since {clip.waiver.value}")
    if clip.known_failure:
        remarks.append(f"{known_failure_status(clip)}: {clip.known_failure}")
    if clip.fragile and clip.new:
        remarks.append(f"fragile: one token won by only {clip.new.telemetry.margin} logits")
    if clip.live and clip.live.move:
        remarks.append(f"its words come {abs(clip.live.move):.1f} s {'later' if clip.live.move > 0 else 'sooner'}")
    if clip.live and clip.live.more_taken_back:
        remarks.append(
            f"{plural(len(clip.live.new.taken_back), 'word')} taken back, was {len(clip.live.old.taken_back)}"
        )
    return remarks


def known_failure_status(clip: ClipResult) -> str:
    return "known failure that now passes" if clip.starts_to_pass else "known failure"


def known_failures(model: ModelResult) -> list[ClipResult]:
    """Those that have started to pass come first, so that a short list still has them."""
    return sorted(model.known_failures, key=lambda clip: not clip.starts_to_pass)


def problems(model: ModelResult) -> list[str]:
    """Why clips could not be judged, or else why sets could not. A set has the problem of any of its clips."""
    if model.problems:
        grouped = model.problems.items()
        return [f"{clips[0] if len(clips) == 1 else plural(len(clips), 'clip')}: {why}" for why, clips in grouped]
    first_set_with: dict[str, str] = {}
    for one in model.sets.values():
        if one.problem:
            first_set_with.setdefault(one.problem, one.name)
    return [f"{name}: {why}" for why, name in first_set_with.items()]


def tally(model: ModelResult) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in model.kinds.items()) or "no clips"


class SetFigures(NamedTuple):
    """A set's row in a table."""

    clips: str
    old: str
    new: str
    change: str  # in points
    interval: str
    changed_tokens: str


def set_figures(result: SetResult) -> SetFigures:
    span = result.interval
    return SetFigures(
        clips=_clips_covered(result),
        old=percent(result.old.rate),
        new=percent(result.rate),
        change="" if result.rise is None else points(result.rise) if result.rise else "0",
        interval=f"{points(span.low)} to {points(span.high)}" if span and any(span) else "",
        changed_tokens=percent(result.changed.rate),
    )


def _clips_covered(result: SetResult) -> str:
    """Such as "46", or "2 of 46" where the figures rest on only some of the set."""
    total = len(result.members)
    covered = result.rated or sum(not clip.problem for clip in result.members)
    return f"{total:,}" if covered == total else f"{covered:,} of {total:,}"


def metric_figures(result: SetResult) -> dict[str, str]:
    """By its title, each metric that has something to show: "90.0%", or "95.0% → 90.0%" if it moved."""
    figures = {}
    for metric, now in result.metrics.figures():
        old, new = result.old_metrics[metric.name].rate, result.new_metrics[metric.name].rate
        has_moved = old is not None and new is not None and percent(old) != percent(new)
        figures[metric.title] = f"{percent(old)} → {percent(new)}" if has_moved else percent(now.rate)
    return figures


def metrics_lines(model: ModelResult) -> list[str]:
    """One line with those figures of the whole set, or none."""
    figures = [f"{title} {figure}" for title, figure in metric_figures(model.sets[WHOLE]).items()]
    return [f"Other metrics: {'; '.join(figures)}."] if figures else []


def set_outcome(result: SetResult) -> str:
    """A set that got clearly worse is never said just to pass."""
    if result.findings:
        return "; ".join(dict.fromkeys(finding.title for finding in result.findings))
    if result.problem:
        return "not judged"
    if (result.rise or 0) < NOTICEABLE_RISE:
        return "passes" if all(clip.passed for clip in result.members) else "passes as a set"
    is_beyond_chance = result.p_value is not None and result.p_value <= _SURELY
    return "worse, but within tolerance" if is_beyond_chance else "worse, but too few clips show it"


def outcome_in(section: ReportSection, result: SetResult) -> str:
    """A set's outcome in a table of slices. In a choice between two models, that is which of them is better."""
    if not section.is_choice:
        return set_outcome(result)
    if result.rise is None:
        return "no references"
    if not result.rise:
        return "the same error rate"
    if section.leader(result):
        return f"{section.leader(result)} is better, and not by chance"
    return f"{section.labels.old if result.rise > 0 else section.labels.new} leads, but it could be chance"


def by_interest(model: ModelResult) -> list[SetResult]:
    """The whole set; then the slices that fail; and of either kind the worst first, and then those that gained most."""

    def rank(one: SetResult) -> tuple[bool, bool, float, int]:
        rise = one.rise or 0
        return one.passed, rise <= 0, -abs(rise), -len(one.members)

    whole = model.sets[WHOLE]
    return [whole, *sorted((one for one in model.sets.values() if _says_something_new(one, whole)), key=rank)]


def _says_something_new(one: SetResult, whole: SetResult) -> bool:
    """A slice that holds every clip does so only if it breaks a rule that the whole set keeps."""
    if len(one.members) < len(whole.members):
        return True
    broken_by_whole = {finding.rule for finding in whole.findings}
    return any(finding.rule not in broken_by_whole for finding in one.findings)


def clips_behind(result: SetResult, finding: Finding) -> list[ClipResult]:
    """The clips that make up a set's finding: those that it names, or else those that could have caused it.

    The worst come first. They go by errors and not by severity, for which the gate would have to load word lists.
    """
    if finding.clips:
        named = set(finding.clips)
        clips = [clip for clip in result.members if clip.id in named]
    elif finding.limit:
        clips = [clip for clip in result.members if clip.is_bound_by_limits and clip.new and _has_a_mistake(clip.new)]
    else:
        clips = [clip for clip in result.members if clip.change and not clip.excuse]
    return sorted(clips, key=lambda clip: (clip.passed, -clip.errors_added, -clip.change.tokens if clip.change else 0))


def _has_a_mistake(side: Side) -> bool:
    has_errors = bool(side.counts and side.counts.errors)
    return has_errors or any(one.errors for one in side.metrics.figures() if not one.metric.counts_errors)


class Swap(NamedTuple):
    """A change of words, and the ids of the clips that have it."""

    old: str
    new: str
    clips: list[str]


def common_swaps(model: ModelResult, most: int) -> list[Swap]:
    """The commonest changes that several clips have."""
    clips_with: dict[tuple[str, str], list[str]] = {}
    for clip in model.differing:
        for swap in dict.fromkeys(clip.change.swaps if clip.change else ()):
            clips_with.setdefault(swap, []).append(clip.id)
    swaps = [Swap(old, new, clips) for (old, new), clips in clips_with.items() if len(clips) > 1]
    return sorted(swaps, key=lambda swap: -len(swap.clips))[:most]


class Acceptance(NamedTuple):
    """The command that accepts a failure."""

    command: str
    why_everything: str = ""  # why it accepts every other failure too, if it does


def acceptance(model: str, result: ClipResult | SetResult, only_whole: str = "") -> Acceptance:
    if isinstance(result, SetResult):
        option, takes_transcripts = f"--asrsnap-set={model}/{result.name}", True
    elif result.kind == Kind.REMOVED:
        return Acceptance(ACCEPT_ALL, "only a whole update deletes a snapshot")
    else:
        option, takes_transcripts = f"--asrsnap-clip={model}/{result.id}", result.drifted
    if only_whole and takes_transcripts:
        return Acceptance(ACCEPT_ALL, only_whole)
    return Acceptance(command(*ACCEPT_ALL.split(), option))


def anything_to_accept(sections: Iterable[ReportSection]) -> bool:
    """Whether an update would clear any finding."""
    models = [section.model for section in sections if section.pending and not section.model.problems]
    return any(not finding.limit for model in models for finding in model.findings)


class FigureRow(NamedTuple):
    name: str
    baseline: str
    now: str
    change: str
    failure: str


def bench_outcome(bench: BenchResult) -> str:
    if bench.problem:
        return "cannot compare"
    if bench.accepted:
        return "accepted as the baseline"
    return {"pass": "no slower or larger", "fail": "worse", "unproven": "unproven"}[bench.verdict]


def figure_rows(bench: BenchResult) -> list[FigureRow]:
    return [
        FigureRow(
            name=figure.name,
            baseline=_value(figure.name, figure.baseline),
            now=_value(figure.name, figure.now),
            change=_change(figure),
            failure=figure.failure or ("unproven" if figure.is_unproven else ""),
        )
        for figure in bench.figures
    ]


def _value(name: str, value: float | None) -> str:
    if value is None:
        return ""
    if name.startswith("success_rate"):
        return percent(value)
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number} {scale_of(name).unit}".strip()


def _change(figure: FigureResult) -> str:
    worse_by = figure.worse_by
    if worse_by is None:
        return ""
    if abs(worse_by) < _SAME:
        return "same"
    if worse_by > 0:
        return f"{worse_by:.0%} worse"
    if scale_of(figure.name).higher_is_better:
        return f"{1 / (1 + worse_by) - 1:.0%} better"
    return f"{-worse_by:.0%} better"
