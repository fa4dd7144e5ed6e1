"""How a result should feel at a glance: its colour, its icon, its place in the order, and the report's headline."""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto

from asrsnap.judge.results import WHOLE, Check, ClipResult, Kind, ModelResult, SetResult, Verdict
from asrsnap.report.sections import Section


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
    over_a_limit = any(finding.limit for finding in clip.findings)
    if over_a_limit or clip.kind == Kind.UNREADABLE:
        return Tone.BAD
    return Tone.BAD if clip.kind in _DRIFTED and not clip.good_news else Tone.NEWS


def set_tone(result: SetResult) -> Tone:
    if result.problem:
        return Tone.UNKNOWN
    if result.passed:
        return Tone.GOOD
    if any(finding.limit for finding in result.findings):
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


def overall_tone(sections: Iterable[Section]) -> Tone:
    return worst(model_tone(section.model) for section in sections)


def worst_first(sections: Iterable[Section]) -> list[Section]:
    """By tone, and then by how much the error rate rose."""

    def rank(section: Section) -> tuple[int, float]:
        tone = model_tone(section.model)
        rise = 0 if tone == Tone.GOOD else section.model.sets[WHOLE].rise or 0
        return list(Tone).index(tone), -rise

    return sorted(sections, key=rank)


def headline(sections: Sequence[Section]) -> str:
    is_partial_pass = overall_tone(sections) == Tone.GOOD and any(section.model.is_partial for section in sections)
    return f"{_outcome(sections)}, but only some clips were compared" if is_partial_pass else _outcome(sections)


def _outcome(sections: Sequence[Section]) -> str:
    gate_tone = overall_tone(section for section in sections if section.pending)
    if gate_tone != Tone.GOOD or all(section.pending for section in sections):
        return _GATE_HEADLINES[gate_tone]
    return _REVIEW_HEADLINES[overall_tone(sections)]
