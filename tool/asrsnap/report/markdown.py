"""A pull request's comment: the verdicts first, and then as much detail as fits."""

from collections.abc import Iterator
from functools import partial

from asrsnap.judge.results import WHOLE, Comparison, ModelResult
from asrsnap.records.bench import BenchResult
from asrsnap.report import markup, phrases, speed
from asrsnap.report.markdown_details import details
from asrsnap.report.markdown_limits import Limits, left_out
from asrsnap.report.markup import code, sentence
from asrsnap.report.sections import Section, sections_of
from asrsnap.report.setups import setup_of
from asrsnap.report.tones import Tone, headline, model_tone, overall_tone, worst_first
from asrsnap.report.verdicts import verdict
from asrsnap.wording import percent, plural

MAX_BYTES = 64_000  # GitHub refuses a comment of over 65,536 characters
MARKER = "<!-- asrsnap -->"  # lets a workflow find its own comment

_ICONS = {Tone.GOOD: "✅", Tone.NEWS: "🔎", Tone.UNPROVEN: "❔", Tone.BAD: "❌", Tone.UNKNOWN: "⚠️"}
_LIST_LENGTHS = (400, 200, 100, 50, 25, 12, 6, 3, 1)
_LOOSENING_TOPICS = ("tolerance", "excuse", "known failure")  # of edits; their lists are the last to be cut
_FEW_EDITS = 10
_MOST_MATRIX_ROWS = 40


def render(comparison: Comparison, *, counts_only: bool = False) -> str:
    """Lists are cut shorter until the comment fits, so the verdicts always survive."""
    sections = worst_first(sections_of(comparison))
    for most in _LIST_LENGTHS:
        text = markup.document(_comment(comparison, sections, Limits(most, counts_only)))
        if len(text.encode()) <= MAX_BYTES:
            return text
    ending = "\n\n*Left out: the remaining models. The HTML report has them all.*\n"
    fitting = text.encode()[: MAX_BYTES - len(ending)].decode(errors="ignore")
    last_break = "\n### " if "\n### " in fitting else "\n"
    return fitting.rpartition(last_break)[0] + ending


def _comment(comparison: Comparison, sections: list[Section], limits: Limits) -> Iterator[str]:
    yield MARKER
    yield f"## {_ICONS[overall_tone(sections)]} asrsnap: {headline(sections)}"
    yield from ["", f"{code(comparison.old_label)} → {code(comparison.new_label)}", ""]
    for section in sections:
        yield from _verdict(section, limits)
    yield from (f"- {sentence(note)}" for note in comparison.notes)
    if phrases.anything_to_accept(sections):
        yield from ["", f"If this is intended, accept it all with {code(phrases.ACCEPT_ALL)}."]
    yield from _edits(comparison, limits)
    for section in sections:
        yield from details(section, limits)
    yield from _matrix(comparison, limits)
    for bench in comparison.benches:
        yield from _bench(bench)
    if limits.counts_only:
        yield from ["", "*Counts only: transcripts, references, clip ids and labels' values are left out.*"]


def _verdict(section: Section, limits: Limits) -> Iterator[str]:
    model = section.model
    first_reason, *reasons = verdict(section, slice_name=partial(limits.slice_name, model))
    yield f"- {_ICONS[model_tone(model)]} {code(section.title)}: {sentence(first_reason)}"
    yield from (f"  - {sentence(reason)}" for reason in reasons)
    setup = setup_of(model)
    if setup:
        changes = ", ".join(code(limits.setup_change(change)) for change in setup.changes)
        rest = f" and {plural(setup.more, 'other change')}" if setup.more else ""
        yield f"  - **{setup.title}:** {changes}{rest}"
    yield from (f"  - {sentence(remark)}" for remark in (*model.cautions, *model.notes))
    if model.known_failures:
        yield f"  - {_known_failures(model)}"


def _known_failures(model: ModelResult) -> str:
    known = plural(len(model.known_failures), "known failure")
    passing = sum(clip.starts_to_pass for clip in model.known_failures)
    if not passing:
        return f"{known}."
    return f"{known}, of which **{passing:,} now {'passes' if passing == 1 else 'pass'}**."


def _edits(comparison: Comparison, limits: Limits) -> Iterator[str]:
    if comparison.edits:
        yield from ["", "### Edits to the gate itself", ""]
    for topic in dict.fromkeys(edit.topic for edit in comparison.edits):
        edits = [edit for edit in comparison.edits if edit.topic == topic]
        most = max(_FEW_EDITS, limits.most // 8) if topic in _LOOSENING_TOPICS else limits.at_most(_FEW_EDITS)
        shown = [edit for edit in edits if limits.may_show(edit)][:most]
        rest = f" ({len(edits) - len(shown):,} not listed)" if len(shown) < len(edits) else ""
        yield f"- **{topic}**: {plural(len(edits), 'edit')}{rest}"
        for edit in shown:
            detail = f" {code(edit.detail, 300)}" if edit.detail else ""
            yield f"  - {code(edit.subject)}{detail}"


def _matrix(comparison: Comparison, limits: Limits) -> list[str]:
    matrix = comparison.matrix
    if not matrix:
        return []
    names = list(matrix[WHOLE])
    rows = []
    for name in list(matrix)[: limits.at_most(_MOST_MATRIX_ROWS)]:
        rates = [f"**{percent(cell.rate)}** ★" if cell.best else percent(cell.rate) for cell in matrix[name].values()]
        rows.append([code(limits.slice_name(comparison.models[names[0]], name), 60), *rates])
    table = markup.table(["Slice", *map(code, names)], rows, range(1, len(names) + 1))
    lines = ["★ best, and not by chance.", *table, *left_out(len(matrix) - len(rows), "slice")]
    return markup.folded("Error rate by model", lines)


def _bench(bench: BenchResult) -> Iterator[str]:
    icon = _ICONS[Tone.GOOD if bench.passed else Tone.BAD]
    yield from ["", f"### {icon} Speed of {code(bench.model)} on {code(bench.machine)}: {speed.outcome(bench)}", ""]
    yield sentence(bench.problem)
    yield from (f"- {count:,} failed: {code(kind)}" for kind, count in bench.errors.items())
    rows = [row._replace(name=code(row.name)) for row in speed.figure_rows(bench)]
    yield from markup.table(["Figure", sentence(bench.against), "Now", "Change", ""], rows, range(1, 4))
