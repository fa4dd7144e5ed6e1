"""The sentences that every format shares, as plain text."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from asrsnap.judge.changes import Column
from asrsnap.judge.clip_result import ClipResult, Kind
from asrsnap.judge.comparison import WHOLE, Comparison, ModelResult, SetResult
from asrsnap.judge.findings import Finding
from asrsnap.records.bench import BenchResult, FigureResult, scale_of
from asrsnap.scoring.tokens import join
from asrsnap.wording import command, percent, plural, points

ELLIPSIS = Column("…", "…", "…")
ACCEPT_ALL = "pytest --snapshot-update"
Tone = Literal["good", "bad", "news", "unknown"]


def tone(model: ModelResult) -> Tone:
    if model.problems:
        return "unknown"
    if model.passed:
        return "good"
    worse = any(not one.passed and not one.improved and (one.rise or 0) >= 0 for one in model.sets.values())
    if model.sets[WHOLE].improved or (not worse and not {Kind.REGRESSED, Kind.CHANGED} & model.kinds.keys()):
        return "bad" if model.over_a_limit else "news"
    return "bad"


def headline(comparison: Comparison) -> str:
    tones = {tone(model) for model in comparison.models.values()}
    if "unknown" in tones:
        return "Could not judge"
    if "bad" in tones:
        return "Meaningful drift"
    if "news" in tones:
        return "Changes to accept" if comparison.pending else "Changes to review"
    return "No meaningful drift"


def verdict(model: ModelResult) -> str:
    """One model's health in plain words."""
    whole, kinds = model.sets[WHOLE], model.kinds
    if model.problems:
        return f"{plural(sum(map(len, model.problems.values())), 'clip')} could not be judged."
    rates = f"from {percent(whole.old.rate)} to {percent(whole.new.rate)}"
    regressed = kinds.get(Kind.REGRESSED, 0)
    if whole.improved:
        return f"Good news: the error rate fell {rates}." + (
            f" But {plural(regressed, 'clip')} regressed." if regressed else ""
        )
    if model.passed:
        moved = sum(kinds.get(kind, 0) for kind in (Kind.TOLERATED, Kind.FORMATTING))
        text = f"{plural(moved, 'transcript')} changed within tolerance." if moved else "Nothing changed."
        text = text if moved or Kind.EXCUSED not in kinds else "Only excused clips changed."
        return text + (f" The error rate is {percent(whole.now.rate)}." if whole.now.tokens else "")
    sentences = []
    if any(finding.rule == "error_rise" for finding in whole.findings):
        sentences.append(f"The error rate rose {rates}.")
    elif whole.findings:
        sentences.append(f"Over all clips, {whole.findings[0].title}: {whole.findings[0].measured}".rstrip(": ") + ".")
    elif failed := [one for one in model.sets.values() if not one.passed]:
        more = f" ({plural(len(failed) - 1, 'more slice')} too)" if failed[1:] else ""
        sentences.append(f"In the slice {failed[0].name}, {failed[0].findings[0].title}{more}.")
    failing = [clip.kind for clip in model.notable if not clip.passed]
    if failing:
        named = [(kind if kind in _FAILING else "over a limit") for kind in failing]
        parts = [f"{named.count(kind):,} {kind}" for kind in dict.fromkeys(named)]
        state = "fails" if len(failing) == 1 else "fail"
        sentences.append(f"{len(failing):,} of {plural(len(model.clips), 'clip')} {state}: {', '.join(parts)}.")
    return " ".join(sentences)


_FAILING = set(Kind) - {Kind.SAME, Kind.FORMATTING, Kind.TOLERATED, Kind.EXCUSED}


def tally(model: ModelResult) -> str:
    return ", ".join(f"{many:,} {kind}" for kind, many in model.kinds.items()) or "no clips"


def cause(model: ModelResult) -> str:
    """How the records differ is a cause only if a transcript does too."""
    if not model.causes:
        return ""
    drifted = not model.passed and any(clip.change or clip.drifted for clip in model.notable if clip.old)
    return f"{'Likely cause' if drifted else 'Setup'}: {'; '.join(model.causes)}"


def explain(finding: Finding) -> str:
    if not finding.measured:
        return finding.title
    if finding.rule in ("audio", "rescored"):
        return f"{finding.title} (now {finding.measured}; was {finding.allowed})"
    return f"{finding.title} ({finding.rule}: {finding.measured}; allowed {finding.allowed})"


def reasons(clip: ClipResult) -> str:
    return "; ".join(finding.title for finding in clip.findings or clip.waived) or str(clip.kind)


def change_of(result: SetResult) -> tuple[str, str]:
    """The change in points, and its interval."""
    span = (
        f"{points(result.interval[0])} to {points(result.interval[1])}"
        if result.interval and any(result.interval)
        else ""
    )
    return "" if result.rise is None else points(result.rise) if result.rise else "0", span


def by_interest(model: ModelResult) -> list[SetResult]:
    """The whole set; then failing slices, and those that moved most. A twin of the whole says nothing new."""
    whole = model.sets[WHOLE]
    slices = [
        one for one in model.sets.values() if len(one.members) < len(whole.members) or (one.findings and whole.passed)
    ]
    return [
        whole,
        *sorted(slices, key=lambda one: (one.passed, -abs(one.new.errors - one.old.errors), -len(one.members))),
    ]


def excerpt(columns: Sequence[Column], around: int, most: int) -> list[Column]:
    """The differences with a little context, up to about `most` columns."""
    if len(columns) <= min(most, 4 * around):
        return list(columns)
    near = {
        at + step
        for at, column in enumerate(columns)
        if column.old != column.new
        for step in range(-around, around + 1)
    }
    kept: list[Column] = []
    for shown, group in groupby(enumerate(columns), key=lambda item: item[0] in near):
        kept += [column for _, column in group] if shown else [ELLIPSIS]
    return kept if len(kept) <= most else [*kept[:most], ELLIPSIS]


def runs(columns: Sequence[Column]) -> list[tuple[bool, str, str]]:
    """(differs, old, new) for each stretch that changed, or did not."""
    stretches = (
        (differs, list(group)) for differs, group in groupby(columns, key=lambda column: column.old != column.new)
    )
    return [
        (differs, join([one.old for one in group if one.old]), join([one.new for one in group if one.new]))
        for differs, group in stretches
    ]


def accept_clip(model: str, clip: ClipResult) -> str:
    if clip.kind == Kind.REMOVED:
        return ACCEPT_ALL
    return command(*ACCEPT_ALL.split(), f"--asrsnap-clip={model}/{clip.id}")


def accept_set(model: str, result: SetResult) -> str:
    return command(*ACCEPT_ALL.split(), f"--asrsnap-set={model}/{result.name}")


def figure(result: FigureResult, value: float | None) -> str:
    if value is None:
        return ""
    if result.name.startswith("success_rate"):
        return percent(value)
    return (
        f"{value:,.0f} {scale_of(result.name).unit}"
        if value >= 100
        else f"{value:.3g} {scale_of(result.name).unit}".strip()
    )


def bench_outcome(bench: BenchResult) -> str:
    if bench.problem:
        return "cannot compare"
    if bench.accepted:
        return "accepted as the baseline"
    return "no slower or larger" if bench.passed else "worse"


def figure_row(result: FigureResult) -> list[str]:
    worse = result.worse_by
    change = (
        ""
        if worse is None
        else "same"
        if abs(worse) < 0.005
        else f"{worse:.0%} worse"
        if worse > 0
        else f"{1 / (1 + worse) - 1 if scale_of(result.name).higher_is_better else -worse:.0%} better"
    )
    return [result.name, figure(result, result.baseline), figure(result, result.now), change, result.failure]
