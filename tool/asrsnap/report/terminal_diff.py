"""`asrsnap diff` for a terminal."""

from dataclasses import astuple

from click import style

from asrsnap.judge.results import WHOLE, ClipResult, Comparison, ModelResult, SetResult
from asrsnap.report import phrases
from asrsnap.report.layout import indented, table
from asrsnap.report.sections import Section, sections_of
from asrsnap.report.terminal import bench_lines, clip_lines, set_lines, summary_lines
from asrsnap.report.tones import headline, worst_first
from asrsnap.wording import listing, percent, plural, printable, shortened

# Without --all:
_MOST_CLIPS = 10
_MOST_TOLERATED = 3  # clips of a model that passes
_MOST_SLICES = 8
_MOST_FAILING_SETS = 3
_MOST_SWAPS = 5
_MOST_MATRIX_ROWS = 30
_MOST_EDITS = 40
_LONGEST_NAME = 40

Block = list[str]  # lines with an empty one before them


def render(comparison: Comparison, *, everything: bool = False) -> str:
    sections = worst_first(sections_of(comparison))
    title = f"{headline(sections)} ({comparison.old_label} -> {comparison.new_label})"
    blocks = [[style(printable(title), bold=True), *map(printable, comparison.notes)]]
    for section in sections:
        blocks += _section(section, everything)
    blocks += [_matrix(comparison, everything), _edits(comparison, everything), *map(bench_lines, comparison.benches)]
    if phrases.anything_to_accept(sections):
        one_by_one = (
            "" if any(one.model.only_whole for one in sections if one.pending) else " (or one by one: asrsnap review)"
        )
        blocks.append([f"Accept everything with: {phrases.ACCEPT_ALL}{one_by_one}"])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _section(section: Section, everything: bool) -> list[Block]:
    model = section.model
    blocks = [
        summary_lines(section, suggest_refresh=section.pending, everything=everything),
        indented(_slices(section, everything)),
        indented(_swaps(model)),
    ]
    blocks += [set_lines(model.name, one, with_examples=False) for one in _shown_sets(model, everything)]
    shown = _shown_clips(model, everything)
    blocks += [clip_lines(model.name, clip, section.labels) for clip in shown]
    if len(shown) < len(model.notable):
        blocks.append([f"  and {plural(len(model.notable) - len(shown), 'more clip')} with a difference (--all)"])
    return blocks


def _shown_sets(model: ModelResult, everything: bool) -> list[SetResult]:
    """A slice that fails only by the rules that the whole set fails by has its row in the table, and no more."""
    failing = [one for one in phrases.by_interest(model) if one.findings]
    if everything:
        return failing
    known = {finding.rule for finding in model.sets[WHOLE].findings}
    telling = [one for one in failing if one.name == WHOLE or {finding.rule for finding in one.findings} - known]
    return telling[:_MOST_FAILING_SETS]


def _shown_clips(model: ModelResult, everything: bool) -> list[ClipResult]:
    if everything:
        return model.notable
    if model.passed:
        return [clip for clip in model.notable if clip.change][:_MOST_TOLERATED]
    return model.notable[:_MOST_CLIPS]


def _slices(section: Section, everything: bool) -> Block:
    if not any(clip.change for clip in section.model.differing):
        return []
    sets = phrases.by_interest(section.model)
    shown = sets if everything else sets[:_MOST_SLICES]
    rows = [["error rate of", "clips", *section.labels, "change", "95% interval", "tokens changed", ""]]
    for one in shown:
        rules = "; ".join(dict.fromkeys(finding.rule for finding in one.findings))
        rows.append([shortened(one.name, _LONGEST_NAME), *astuple(phrases.set_figures(one)), rules])
    return table(rows, text_columns=(0, 7)) + _more_slices(len(sets) - len(shown))


def _more_slices(count: int) -> Block:
    return [f"and {plural(count, 'more slice')} (--all)"] if count else []


def _swaps(model: ModelResult) -> Block:
    def words(text: str) -> str:
        return printable(shortened(text, _LONGEST_NAME)) or "(nothing)"

    swaps = phrases.common_swaps(model, _MOST_SWAPS)
    lines = [f"{words(old)} -> {words(new)}, {len(clips):,} clips" for old, new, clips in swaps]
    return ["Commonest changes", *indented(lines)] if lines else []


def _matrix(comparison: Comparison, everything: bool) -> Block:
    if not comparison.matrix:
        return []
    rows = [
        [shortened(name, _LONGEST_NAME), *(percent(cell.rate) + ("*" if cell.best else " ") for cell in row.values())]
        for name, row in comparison.matrix.items()
    ]
    shown = rows if everything else rows[:_MOST_MATRIX_ROWS]
    lines = table([["slice", *comparison.matrix[WHOLE]], *shown]) + _more_slices(len(rows) - len(shown))
    return [style("Error rate by model (* best, and not by chance)", bold=True), *indented(lines)]


def _edits(comparison: Comparison, everything: bool) -> Block:
    if not comparison.edits:
        return []
    lines = [printable(f"{one.topic}: {one.subject} {shortened(one.detail, 300)}".rstrip()) for one in comparison.edits]
    return [style("Edits to the gate itself", bold=True), listing(lines, len(lines) if everything else _MOST_EDITS)]
