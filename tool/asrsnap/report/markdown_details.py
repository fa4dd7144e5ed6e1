"""One model's part of a pull request's comment: its slices, its findings and its clips."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from itertools import takewhile

from asrsnap.judge.results import WHOLE, ClipResult, ModelResult, SetResult
from asrsnap.report import markup, phrases
from asrsnap.report.excerpts import Room, Stretch, excerpt, stretches
from asrsnap.report.markdown_limits import Limits, left_out
from asrsnap.report.markup import code, sentence
from asrsnap.report.sections import Labels, Section
from asrsnap.scoring.tokens import join
from asrsnap.wording import plural

_ROOM = Room(context=6, run=12, whole=80)
_OPEN_CLIPS = 5  # the others are folded away
_OPEN_SLICES = 8
_MOST_PROBLEMS = 5
_MOST_LISTED = 20  # known failures, and excused clips
_MOST_PATTERNS = 5
_MOST_SWAPS = 10
_MOST_NAMED = 3  # clips behind a finding


def details(section: Section, limits: Limits) -> Iterator[str]:
    model = section.model
    excused = [clip for clip in model.clips.values() if clip.excuse]
    if model.passed and not (model.differing or excused or model.known_failures):
        return
    yield from ["", f"### {code(section.title)}", "", f"{phrases.tally(model).capitalize()}.", ""]
    if not limits.counts_only:
        yield from _listed_clips(model, excused, limits)
    yield from _slices(section, limits)
    if not limits.counts_only:
        yield from _set_findings(model, limits)
        yield from _swaps(model, limits)
        yield from _clips(section, limits)


def _listed_clips(model: ModelResult, excused: Sequence[ClipResult], limits: Limits) -> Iterator[str]:
    most = limits.at_most(_MOST_LISTED)
    yield from (f"- {code(problem, 400)}" for problem in phrases.problems(model)[:_MOST_PROBLEMS])
    for clip in phrases.known_failures(model)[:most]:
        yield f"- {phrases.known_failure_status(clip).capitalize()}: {code(clip.id)}, {code(clip.known_failure or '')}"
    yield from left_out(len(model.known_failures) - most, "known failure")
    yield from (f"- Excused: {code(clip.id)}, {code(clip.excuse or '')}" for clip in excused[:most])
    yield from left_out(len(excused) - most, "excuse")


def _slices(section: Section, limits: Limits) -> Iterator[str]:
    sets = phrases.by_interest(section.model)
    if not any(one.changed.right or one.findings for one in sets):
        return
    opened = 1 if section.model.passed else limits.at_most(_OPEN_SLICES)
    yield from _table(section, sets[:opened], limits)
    rest = sets[opened:]
    if rest:
        lines = _table(section, rest[: limits.most], limits) + left_out(len(rest) - limits.most, "slice")
        yield from markup.folded(plural(len(rest), "more slice"), lines)


def _table(section: Section, sets: Sequence[SetResult], limits: Limits) -> list[str]:
    rates = [f"Errors, {sentence(label)}" for label in section.labels]
    header = ["Slice", "Clips", *rates, "Change (points)", "95% interval", "Tokens changed", "Verdict"]
    rows = []
    for one in sets:
        name = "**all clips**" if one.name == WHOLE else code(limits.slice_name(section.model, one.name), 60)
        rows.append([name, *astuple(phrases.set_figures(one)), sentence(phrases.set_outcome(one))])
    return markup.table(header, rows, range(1, 7))


def _set_findings(model: ModelResult, limits: Limits) -> Iterator[str]:
    """The whole set's findings, and those of a slice that name a pattern, each with its clips."""
    findings = [(one, finding) for one in phrases.by_interest(model) for finding in one.findings]
    told = {"", *(finding.detail for finding in model.sets[WHOLE].findings)}
    shown = [(one, finding) for one, finding in findings if one.name == WHOLE or finding.detail not in told]
    yield ""
    for one, finding in shown[: limits.at_most(_MOST_PATTERNS)]:
        yield f"- {code(one.name, 60)}: {sentence(finding.title)}"
        if finding.measured or finding.detail:
            yield f"  - {code(phrases.evidence(finding), 400)}"
        behind = _worst_first(phrases.clips_behind(one, finding), model)
        if behind:
            rest = f" and {len(behind) - _MOST_NAMED:,} more" if len(behind) > _MOST_NAMED else ""
            yield f"  - in {', '.join(code(clip.id, 100) for clip in behind[:_MOST_NAMED])}{rest}"


def _worst_first(clips: list[ClipResult], model: ModelResult) -> list[ClipResult]:
    """By the model's own order, since ranking many clips again for each length of list would be slow."""
    places = {clip.id: at for at, clip in enumerate(model.notable)}
    return sorted(clips, key=lambda clip: places.get(clip.id, len(places)))


def _swaps(model: ModelResult, limits: Limits) -> Iterator[str]:
    swaps = phrases.common_swaps(model, limits.at_most(_MOST_SWAPS))
    if swaps:
        yield from ["", "**Commonest changes**", ""]
        yield from (f"- {code(old, 60)} → {code(new, 60)}, {len(clips):,} clips" for old, new, clips in swaps)


def _clips(section: Section, limits: Limits) -> Iterator[str]:
    model, labels = section.model, section.labels
    opened = model.notable[: limits.at_most(_OPEN_CLIPS)]
    if model.passed:
        opened = list(takewhile(lambda clip: clip.change, opened))
    if opened:
        title = "Tolerated changes" if model.passed else "Worst clips"
        yield from ["", f"**{title}** (~~{sentence(labels.old)}~~, **{sentence(labels.new)}**)", ""]
        yield from (line for clip in opened for line in _clip(clip, labels))
    others = model.notable[len(opened) :]
    if others:
        lines = [line for clip in others[: limits.most] for line in _clip(clip, labels)]
        noun = "more clip" if opened else "clip"
        yield from markup.folded(f"{plural(len(others), noun)} with a difference", lines)
        yield from left_out(len(others) - limits.most, "clip")


def _clip(clip: ClipResult, labels: Labels) -> Iterator[str]:
    why = f": {sentence(phrases.reasons(clip))}" if clip.findings or clip.waived else ""
    yield f"- {code(clip.id, 100)} *{clip.kind}*{why}"
    if clip.change:
        columns = excerpt(clip.change.columns, _ROOM)
        yield f"  - {' '.join(map(_stretch, stretches(columns)))}"
        if clip.clip.text:
            yield f"  - reference: {code(join([column.reference for column in columns if column.reference]), 400)}"
    else:
        if clip.clip.text:
            yield f"  - reference: {code(clip.clip.text)}"
        for label, side in ((labels.old, clip.old), (labels.new, clip.new)):
            if side:
                yield f"  - {sentence(label)}: {code(side.transcript.text)}"
    yield from (f"  - {sentence(remark)}" for remark in phrases.clip_remarks(clip))


def _stretch(stretch: Stretch) -> str:
    if not stretch.differs:
        return code(stretch.old)
    parts = []
    if stretch.old:
        parts.append(f"~~{code(stretch.old)}~~")
    if stretch.new:
        parts.append(f"**{code(stretch.new)}**")
    return " ".join(parts)
