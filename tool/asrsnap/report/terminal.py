"""For a terminal: a failure that reads like a review comment, and a summary."""

from collections.abc import Iterator

from click import style

from asrsnap.judge.clip_result import ClipResult, Kind
from asrsnap.judge.comparison import WHOLE, Comparison, Edit, ModelResult, SetResult
from asrsnap.records.bench import BenchResult
from asrsnap.report import phrases
from asrsnap.report.layout import aligned, table
from asrsnap.wording import listing, percent, plural, printable, quoted, shortened

_COLOURS = {"good": "green", "bad": "red", "news": "yellow", "unknown": "red"}
_NO_UPDATE_HELPS = "No update clears a limit: fix the model, or change the limit in params.yaml."
_MOST_CLIPS = 20
_MOST_SLICES = 12


def clip_lines(model: str, clip: ClipResult, labels: tuple[str, str] = ("snapshot", "now")) -> list[str]:
    lines = [
        printable(
            f"{model} / {clip.id}: {'good news, but ' if clip.kind == Kind.IMPROVED else ''}{phrases.reasons(clip)}"
        )
    ]
    if clip.change:
        rows = ({"reference": "reference"} if clip.clip.text else {}) | {"old": labels[0], "new": labels[1]}
        lines += [f"  {line}".rstrip() for line in aligned(phrases.excerpt(clip.change.columns, 8, 300), rows)]
    else:
        texts = {"reference": clip.clip.text} if clip.clip.text else {}
        texts |= {label: side.transcript.text for label, side in zip(labels, (clip.old, clip.new), strict=True) if side}
        lines += [
            f"  {row}"
            for row in table([[label, quoted(shortened(text, 300))] for label, text in texts.items()], (0, 1))
        ]
    lines += [
        f"  {printable(phrases.explain(finding))}" for finding in (*clip.findings, *clip.waived) if finding.measured
    ]
    if clip.kind == Kind.AUDIO:
        lines.append("  If you did not change it, run `dvc pull` and `dvc repro` instead of accepting.")
    if clip.excuse:
        lines.append(f"  excused: {printable(clip.excuse)}")
    if clip.fragile and clip.new:
        lines.append(f"  fragile: one token won by only {clip.new.telemetry.margin} logits")
    return lines


def clip_failure(model: str, clip: ClipResult) -> str:
    lines = clip_lines(model, clip)
    if any(not finding.limit for finding in clip.findings):
        lines.append(f"Accept with: {phrases.accept_clip(model, clip)}")
    return "\n".join(lines + [_NO_UPDATE_HELPS] * any(finding.limit for finding in clip.findings))


def set_lines(model: str, result: SetResult, examples: int = 3) -> list[str]:
    lines = [printable(f"{model} / {result.name} ({plural(len(result.members), 'clip')}): {result.findings[0].title}")]
    lines += [f"  {phrases.explain(finding)}" for finding in result.findings if finding.measured]
    changed = sorted(
        (clip for clip in result.members if clip.change and not clip.excuse), key=lambda c: -c.errors_added
    )
    if result.improved:
        changed = [clip for clip in changed if clip.errors_added > 0]
        lines.append(f"  Accept it to lock in the gain. {plural(len(changed), 'clip')} got worse.")
    for clip in changed[:examples]:
        lines += [f"  {line}".rstrip() for line in clip_lines(model, clip)]
    if examples and len(changed) > examples:
        lines.append(f"  and {len(changed) - examples:,} more: see `asrsnap diff --all`")
    return lines


def set_failure(model: str, result: SetResult) -> str:
    lines = set_lines(model, result, 3 if result.name == WHOLE else 1)
    if any(not finding.limit for finding in result.findings):
        lines.append(f"Accept with: {phrases.accept_set(model, result)}")
    return "\n".join(lines + [_NO_UPDATE_HELPS] * any(finding.limit for finding in result.findings))


def model_summary(model: ModelResult, *, pending: bool) -> list[str]:
    lines = [style(f"{model.name}: {printable(phrases.verdict(model))}", fg=_COLOURS[phrases.tone(model)], bold=True)]
    details = [phrases.tally(model), *filter(None, [phrases.cause(model)]), *model.notes]
    if pending and model.causes and model.passed and not model.notes:
        details.append("It passes under this setup. To record that: pytest --snapshot-update --asrsnap-refresh")
    problems = [why if len(clips) > 1 else f"{clips[0]}: {why}" for why, clips in model.problems.items()]
    excused = [f"excused: {clip.id} ({clip.excuse})" for clip in model.clips.values() if clip.excuse]
    if fragile := sum(clip.fragile for clip in model.clips.values()):
        details.append(f"{plural(fragile, 'fragile clip')}: a near tie that other hardware may tip")
    lines += [f"  {printable(line)}" for line in details]
    return lines + [listing(list(map(printable, some))) for some in (problems, excused) if some]


def render(comparison: Comparison, *, everything: bool = False) -> str:
    lines = [
        style(printable(f"{phrases.headline(comparison)}: {comparison.old_label} -> {comparison.new_label}"), bold=True)
    ]
    lines += map(printable, comparison.notes)
    for model in comparison.models.values():
        lines += [
            "",
            *model_summary(model, pending=comparison.pending),
            *_details(model, comparison.pending, everything),
        ]
    if comparison.matrix:
        lines += [
            "",
            style("Error rate by model (* best, and not by chance)", bold=True),
            *_matrix(comparison, everything),
        ]
    if comparison.edits:
        lines += ["", style("Edits to the gate itself", bold=True), _edits(comparison.edits, everything)]
    for bench in comparison.benches:
        lines += ["", *bench_lines(bench)]
    if comparison.pending and comparison.judged and not comparison.passed:
        lines += ["", f"Accept with: {phrases.ACCEPT_ALL} (or one by one: asrsnap review)"]
    return "\n".join(lines) + "\n"


def _details(model: ModelResult, pending: bool, everything: bool) -> Iterator[str]:
    if any(clip.change for clip in model.notable):
        sets = phrases.by_interest(model)
        rows = [["slice", "clips", "before", "after", "change", "95% interval", "tokens changed", ""]]
        for one in sets[: None if everything else _MOST_SLICES]:
            rates = [percent(one.old.rate), percent(one.new.rate), *phrases.change_of(one), percent(one.changed.rate)]
            rows.append(
                [shortened(one.name, 40), f"{len(one.members):,}", *rates, "; ".join(f.rule for f in one.findings)]
            )
        yield from ["", *(f"  {line}" for line in table(rows, (0, 7)))]
        if len(rows) <= len(sets):
            yield f"  and {len(sets) - len(rows) + 1:,} more slices (--all)"
    if common := [(swap, many) for swap, many in model.swaps[:8] if many > 1]:
        yield "\n  Commonest changes"
        for (old, new), many in common:
            yield printable(
                f"    {shortened(old, 40) or '(nothing)'} -> {shortened(new, 40) or '(nothing)'}, {many:,} clips"
            )
    for failed in [one for one in phrases.by_interest(model) if one.findings][: None if everything else 3]:
        yield from ["", *set_lines(model.name, failed, examples=0)]
    shown = (
        model.notable
        if everything
        else [clip for clip in model.notable if clip.findings or not model.passed][:_MOST_CLIPS]
    )
    for clip in shown:
        yield from ["", *clip_lines(model.name, clip, ("snapshot", "now") if pending else ("before", "after"))]
    if len(shown) < len(model.notable):
        yield f"\n  {plural(len(model.notable) - len(shown), 'clip')} with a difference not shown (--all)"


def _matrix(comparison: Comparison, everything: bool) -> list[str]:
    rows = [
        [shortened(name, 40), *(percent(cell.rate) + ("*" if cell.best else " ") for cell in cells.values())]
        for name, cells in comparison.matrix.items()
    ]
    more = [] if everything or len(rows) <= 30 else [f"and {len(rows) - 30:,} more slices (--all)"]
    return [f"  {line}" for line in table([["slice", *comparison.matrix[WHOLE]], *rows[: 30 if more else None]]) + more]


def _edits(edits: list[Edit], everything: bool) -> str:
    lines = [printable(f"{edit.topic}: {edit.subject} {shortened(edit.detail, 300)}".rstrip()) for edit in edits]
    return listing(lines, len(lines) if everything else 40)


def bench_lines(bench: BenchResult) -> list[str]:
    outcome = phrases.bench_outcome(bench)
    lines = [
        style(
            printable(f"{bench.model} on {bench.machine}: {outcome}"), fg="green" if bench.passed else "red", bold=True
        )
    ]
    rows = [["figure", bench.against, "now", "", ""], *map(phrases.figure_row, bench.figures)]
    lines += [f"  {line}" for line in table(rows, (0, 4))]
    lines += [printable(f"  failed requests: {many:,} of {kind}") for kind, many in bench.errors.items()]
    return lines + ([f"  {printable(bench.problem)}"] if bench.problem else [])
