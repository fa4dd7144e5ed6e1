"""For a terminal: a failure that reads like a review comment, a model's summary, and a whole comparison."""

import sys

from click import style

from asrsnap.judge.cautions import coverage
from asrsnap.judge.ranking import Ranking
from asrsnap.judge.results import WHOLE, ClipResult, Comparison, Finding, Kind, ModelResult, SetResult
from asrsnap.records.bench import BenchResult
from asrsnap.report import phrases, ranking
from asrsnap.report.layout import Excerpt, Room, aligned, excerpts, indented, table
from asrsnap.report.summary import (
    SNAPSHOT_AND_RUN,
    Labels,
    ReportSection,
    Tone,
    headline,
    model_tone,
    pending_section,
    sections_of,
    setup_of,
    verdict,
    worst_first,
)
from asrsnap.wording import a_few, listing, plural, printable, quoted, shortened

# Without --all:
_MOST_CLIPS = 10
_MOST_TOLERATED = 3  # clips of a model that passes
_MOST_NEW = 3
_MOST_LET_THROUGH = 10  # besides those with a changed number, negation or name, which are all listed
_MOST_SLICES = 8
_MOST_FAILING_SETS = 3
_MOST_SWAPS = 5
_MOST_EDITS = 40
_LONGEST_NAME = 40

Block = list[str]  # lines with an empty one before them

_COLOURS = {Tone.GOOD: "green", Tone.NEWS: "yellow", Tone.UNPROVEN: "yellow", Tone.BAD: "red", Tone.UNKNOWN: "red"}
_ROOM = Room(context=6, run=8, whole=48)
_ROOM_FOR_ALL = _ROOM._replace(whole=sys.maxsize)
_LONGEST_TEXT = 300
_MOST_EXAMPLES = 3  # clips of one set


def clip_lines(
    model: str,
    clip: ClipResult,
    labels: Labels = SNAPSHOT_AND_RUN,
    *,
    of_set: Finding | None = None,
    everything: bool = False,
) -> list[str]:
    """A heading that says why the clip is listed, the words behind that, its texts, and whatever else there is."""
    findings = phrases.main_findings(clip)
    shown = excerpts(clip, _ROOM_FOR_ALL if everything else _ROOM, of_set, every_change=everything)
    reasons, spelled_out = phrases.reasons(clip), phrases.to_spell_out(clip, shown)
    if len(findings) == 1 and phrases.says_more_than_its_title(findings[0]):
        reasons = phrases.explain(spelled_out.pop(0))
    explained = [f"{one.title}: {phrases.changed_words(one) or phrases.evidence(one)}" for one in spelled_out]
    if clip.kind == Kind.IMPROVED and not clip.good_news:
        reasons = f"fewer errors, but {reasons}"
    texts = [line for one in shown for line in _marked(one, clip, labels)] or _unmarked(clip, labels)
    remarks = phrases.clip_remarks(clip) + (phrases.figures(clip) if everything else [])
    if clip.kind == Kind.AUDIO:
        remarks.append("If you did not change it, run `dvc pull` and `dvc repro` instead of accepting.")
    return [printable(f"{model} / {clip.id}: {reasons}"), *indented(map(printable, [*explained, *texts, *remarks]))]


def _marked(excerpt: Excerpt, clip: ClipResult, labels: Labels) -> list[str]:
    with_reference = {"reference": "reference"} if clip.clip.text and not excerpt.as_written else {}
    lines = aligned(excerpt.columns, with_reference | labels._asdict(), as_written=excerpt.as_written)
    return [*lines, f"{phrases.more_changes(excerpt.hidden)}: see `asrsnap diff --all`"] if excerpt.hidden else lines


def _unmarked(clip: ClipResult, labels: Labels) -> list[str]:
    """For a clip that has only one side, or the same text on both."""
    texts = phrases.labelled_texts(clip, labels)
    return table([[label, quoted(shortened(text, _LONGEST_TEXT))] for label, text in texts], text_columns=(0, 1))


def set_lines(model: str, result: SetResult, *, with_examples: bool = True, everything: bool = False) -> list[str]:
    """A failing set's findings, and the clips behind the most telling of them."""
    heading = f"{model} / {result.name} ({plural(len(result.members), 'clip')}): {phrases.set_outcome(result)}"
    explained = [phrases.explain(finding) for finding in result.findings if phrases.evidence(finding)]
    body = phrases.figures(result) if everything else explained
    if result.rated and coverage(result):
        body.append(f"errors are counted{coverage(result).removeprefix(',')}")
    if result.improved:
        worse = sum(clip.errors_added > 0 for clip in result.members if not clip.excuse)
        body.append(f"Accept it to lock in the gain. {plural(worse, 'clip')} got worse.")
    lines = [printable(heading), *indented(map(printable, body))]
    if result.improved:
        return lines
    finding = max(result.findings, key=lambda one: bool(one.causes))
    behind = phrases.clips_behind(result, finding)
    return lines + indented(_examples(model, behind, finding) if with_examples else _names(behind))


def _examples(model: str, clips: list[ClipResult], finding: Finding) -> list[str]:
    """A clip that fails by itself has a failure of its own, so these are the worst of those that do not."""
    examples = [clip for clip in clips if clip.passed][:_MOST_EXAMPLES]
    if not examples:
        return _names(clips)
    lines = [line for clip in examples for line in clip_lines(model, clip, of_set=finding)]
    if len(clips) > len(examples):
        lines.append(f"and {len(clips) - len(examples):,} more: see `asrsnap diff --all`")
    return lines


def _names(clips: list[ClipResult]) -> list[str]:
    return [printable(f"worst clips: {a_few([clip.id for clip in clips], _MOST_EXAMPLES)}")] if clips else []


def failure(model: str, result: ClipResult | SetResult, only_whole: str = "") -> str:
    """A failing test's message. Slices overlap, and many fail together, so only the whole set shows examples."""
    if isinstance(result, ClipResult):
        lines = clip_lines(model, result)
    else:
        lines = set_lines(model, result, with_examples=result.name == WHOLE)
    accept = phrases.acceptance(model, result, only_whole)
    if result.needs_accepting and accept.why_everything:
        lines.append(f"It cannot be accepted alone: {accept.why_everything}.")
        lines.append(f"Accept everything with: {accept.command}")
    elif result.needs_accepting:
        lines.append(f"Accept with: {accept.command}")
    if result.over_a_limit:
        lines.append(phrases.NO_UPDATE_HELPS)
    return "\n".join(lines)


def model_summary(model: ModelResult, *, pending: bool) -> list[str]:
    """The gate's last word on a model. With `pending`, it also says how to record a changed setup."""
    return _summary(pending_section(model), suggest_refresh=pending)


def _summary(section: ReportSection, *, suggest_refresh: bool, everything: bool = False) -> list[str]:
    model = section.model
    first_reason, *remarks = verdict(section)
    if model.differing or everything:
        remarks += phrases.metrics_lines(model)
    if len(model.kinds) > 1 and not section.is_choice:
        remarks.append(phrases.tally(model))
    setup = setup_of(model, everything=everything)
    if setup:
        remarks.append(str(setup))
    if setup and suggest_refresh and model.passed and not model.notes:
        remarks.append("It passes under this setup. To record that: pytest --snapshot-update --asrsnap-refresh")
    remarks += [*section.cautions, *_let_through(section, everything), *model.notes]
    fragile = sum(clip.fragile for clip in model.clips.values())
    if fragile:
        remarks.append(f"{plural(fragile, 'fragile clip')}: a near tie that other hardware may tip")
    colour = None if section.is_choice else _COLOURS[model_tone(model)]
    heading = style(printable(f"{section.title}: {first_reason}"), fg=colour, bold=True)
    return [heading, *indented(map(printable, remarks)), *_listed_clips(model, everything=everything)]


def _let_through(section: ReportSection, everything: bool) -> list[str]:
    weighty, others = phrases.let_through(section)
    shown = weighty + (others if everything else others[:_MOST_LET_THROUGH])
    lines = [f"let through in {clip.id}: {phrases.findings_in_words(clip)}" for clip in shown]
    rest = len(weighty) + len(others) - len(shown)
    return [*lines, f"let through in {plural(rest, 'more clip')}: see `asrsnap diff --all`"] if rest else lines


def _listed_clips(model: ModelResult, *, everything: bool) -> list[str]:
    """The clips that every summary names: those that could not be judged, the known failures and the excused."""
    problems = phrases.problems(model)
    known = [
        f"{phrases.known_failure_status(clip)}: {clip.id} ({clip.known_failure})"
        for clip in phrases.known_failures(model)
    ]
    excused = [f"excused: {clip.id} ({clip.excuse})" for clip in model.clips.values() if clip.excuse]
    lists = [list(map(printable, lines)) for lines in (problems, known, excused) if lines]
    return [listing(lines, len(lines)) if everything else listing(lines) for lines in lists]


def bench_lines(bench: BenchResult) -> list[str]:
    heading = printable(f"{bench.model} on {bench.machine}: {phrases.bench_outcome(bench)}")
    body = table([["figure", bench.against, "now", "", ""], *phrases.figure_rows(bench)], text_columns=(0, 4))
    body += [printable(f"failed requests: {count:,} of {kind}") for kind, count in bench.errors.items()]
    if bench.remark:
        body.append(printable(bench.remark))
    return [style(heading, fg="green" if bench.passed else "red", bold=True), *indented(body)]


def render_comparison(comparison: Comparison, *, everything: bool = False) -> str:
    sections = worst_first(sections_of(comparison))
    title = f"{headline(comparison).text} ({comparison.old_label} -> {comparison.new_label})"
    blocks = [[style(printable(title), bold=True), *map(printable, comparison.notes)]]
    blocks += ranking_blocks(comparison.ranking, everything=everything)
    for section in sections:
        blocks += _section(section, everything)
    blocks += [_edits(comparison, everything), *map(bench_lines, comparison.benches)]
    if phrases.anything_to_accept(sections):
        only_whole = any(section.model.only_whole for section in sections if section.pending)
        one_by_one = "" if only_whole else " (or one by one: asrsnap review)"
        blocks.append([f"Accept everything with: {phrases.ACCEPT_ALL}{one_by_one}"])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _section(section: ReportSection, everything: bool) -> list[Block]:
    model = section.model
    blocks = [
        _summary(section, suggest_refresh=section.pending, everything=everything),
        indented(_slices(section, everything)),
        indented(_swaps(model)),
    ]
    for one in [] if section.is_choice else _shown_sets(model, everything):
        blocks.append(set_lines(model.name, one, with_examples=False, everything=everything))
    shown = _shown_clips(model, everything)
    blocks += [clip_lines(model.name, clip, section.labels, everything=everything) for clip in shown]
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
        return list(filter(phrases.is_worth_showing, model.notable))[:_MOST_TOLERATED]
    return model.notable[: _MOST_NEW if list(model.kinds) == [Kind.NEW] else _MOST_CLIPS]


def _slices(section: ReportSection, everything: bool) -> Block:
    if not any(clip.change for clip in section.model.differing):
        return []
    sets = phrases.by_interest(section.model)
    shown = sets if everything else sets[:_MOST_SLICES]
    interval_title = "95% interval" if everything else ""  # an empty column is left out
    rows = [["error rate of", "clips", *section.labels, "change", interval_title, "tokens changed", ""]]
    for one in shown:
        row = phrases.set_figures(one)
        interval = row.interval if everything else ""
        outcome = "fails" if one.findings and not section.is_choice else phrases.outcome_in(section, one)
        name = shortened(one.name, _LONGEST_NAME)
        rows.append([name, row.clips, row.old, row.new, row.change, interval, row.changed_tokens, outcome])
    return table(rows, text_columns=(0, 7)) + _more_slices(len(sets) - len(shown))


def _more_slices(count: int) -> Block:
    return [f"and {plural(count, 'more slice')} (--all)"] if count else []


def _swaps(model: ModelResult) -> Block:
    def words(text: str) -> str:
        return printable(shortened(text, _LONGEST_NAME)) or "(nothing)"

    swaps = phrases.common_swaps(model, _MOST_SWAPS)
    lines = [f"{words(old)} -> {words(new)}, {len(clips):,} clips" for old, new, clips in swaps]
    return ["Commonest changes", *indented(lines)] if lines else []


def ranking_blocks(ranked: Ranking, *, everything: bool) -> list[Block]:
    if not ranked:
        return []
    overall, (header, rows) = ranking.overall(ranked), ranking.by_slice(ranked)
    title = style(printable(ranking.choice(ranked)), bold=True)
    blocks = [[title, *indented([*table([overall.header, *overall.rows]), ranking.SHARED_RANKS])]]
    shown = [[shortened(name, _LONGEST_NAME), *cells] for name, *cells in rows[: None if everything else _MOST_SLICES]]
    if rows:
        lines = table([header, *shown], text_columns=range(len(header))) + _more_slices(len(rows) - len(shown))
        blocks.append([ranking.BY_SLICE, *indented(lines)])
    return blocks


def _edits(comparison: Comparison, everything: bool) -> Block:
    if not comparison.edits:
        return []
    lines = [printable(f"{one.topic}: {one.subject} {shortened(one.detail, 300)}".rstrip()) for one in comparison.edits]
    return [style("Edits to the gate itself", bold=True), listing(lines, len(lines) if everything else _MOST_EDITS)]
