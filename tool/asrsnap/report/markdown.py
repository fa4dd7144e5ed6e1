"""A pull request's comment: the verdicts first, and then as much detail as fits."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import quote

from asrsnap.judge.results import WHOLE, ClipResult, Comparison, ModelResult, SetResult
from asrsnap.records.bench import BenchResult
from asrsnap.records.provenance import SetupChange
from asrsnap.report import markup, phrases, ranking
from asrsnap.report.layout import Excerpt, Room, Stretch, excerpts, stretches
from asrsnap.report.markup import code, sentence
from asrsnap.report.summary import (
    Labels,
    ReportSection,
    Tone,
    headline,
    model_tone,
    sections_of,
    setup_of,
    verdict,
    worst_first,
)
from asrsnap.scoring.tokens import join
from asrsnap.wording import a_few, plural

MAX_BYTES = 64_000  # GitHub refuses a comment of over 65,536 characters
MARKER = "<!-- asrsnap -->"  # lets a workflow find its own comment

_ICONS = {Tone.GOOD: "✅", Tone.NEWS: "🔎", Tone.UNPROVEN: "❔", Tone.BAD: "❌", Tone.UNKNOWN: "⚠️"}
_LIST_LENGTHS = (400, 200, 100, 50, 25, 12, 6, 3, 1)
_LOOSENING_TOPICS = ("tolerance", "excuse", "known failure")  # of edits; their lists are the last to be cut
_FEW_EDITS = 10
_MOST_RANKED_SLICES = 40
_ROOM = Room(context=6, run=12, whole=80)
_OPEN_CLIPS = 5  # the others are folded away
_OPEN_SLICES = 8
_MOST_PROBLEMS = 5
_MOST_LISTED = 20  # known failures, excused clips, and those let through that need not all be listed
_LINES_PER_CLIP = 20
_MOST_PATTERNS = 5
_MOST_SWAPS = 10


def render(comparison: Comparison, *, counts_only: bool = False) -> str:
    """Lists are cut shorter until the comment fits. The verdicts always survive, and what was let through goes last."""
    sections = worst_first(sections_of(comparison))
    attempts = [Limits(most, counts_only) for most in _LIST_LENGTHS]
    attempts += [Limits(1, counts_only, most_let_through=most) for most in (800, *_LIST_LENGTHS)]
    for limits in attempts:
        text = markup.document(_comment(comparison, sections, limits))
        if len(text.encode()) <= MAX_BYTES:
            return text
    ending = "\n\n*Left out: the remaining models. The HTML report has them all.*\n"
    fitting = text.encode()[: MAX_BYTES - len(ending)].decode(errors="ignore")
    last_break = "\n### " if "\n### " in fitting else "\n"
    return fitting.rpartition(last_break)[0] + ending


@dataclass(frozen=True)
class Limits:
    most: int  # items in any one list
    counts_only: bool  # no transcript, reference, clip id or label's value
    most_let_through: int | None = None  # of the clips with a changed number or negation

    def at_most(self, usual: int) -> int:
        return min(usual, self.most)

    def slice_name(self, model: ModelResult, name: str) -> str:
        """A label may be a speaker's name, so with counts only, slices other than languages go by a number."""
        if not self.counts_only or name == WHOLE or name.startswith("language="):
            return name
        return f"{name.partition('=')[0]}-{list(model.sets).index(name)}"

    def setup_change(self, change: SetupChange) -> str:
        return change.subject if self.counts_only and change.may_be_private else str(change)


def _comment(comparison: Comparison, sections: list[ReportSection], limits: Limits) -> Iterator[str]:
    yield MARKER
    text, tone = headline(comparison)
    yield f"## {_icon(sections, tone)} asrsnap: {sentence(text)}"
    yield from ["", f"{code(comparison.old_label)} → {code(comparison.new_label)}", ""]
    yield from _ranking(comparison, limits)
    for section in sections:
        yield from _verdict(section, limits)
    yield from (f"- {sentence(note)}" for note in comparison.notes)
    if phrases.anything_to_accept(sections):
        yield from _what_to_do(comparison, limits)
    elif _ci_job() and not limits.counts_only:
        yield from ["", _where_the_report_is(comparison)]
    yield from _edits(comparison, limits)
    for section in sections:
        yield from _details(section, limits)
    for bench in comparison.benches:
        yield from _bench(bench)
    if limits.counts_only:
        yield from ["", "*Counts only: transcripts, references, clip ids and labels' values are left out.*"]


def _icon(sections: Sequence[ReportSection], tone: Tone) -> str:
    return "⚖️" if any(section.is_choice for section in sections) else _ICONS[tone]


def _what_to_do(comparison: Comparison, limits: Limits) -> Iterator[str]:
    """For a teammate who has a fresh clone, and may have neither the audio nor the model."""
    yield from ["", "**What to do**", ""]
    if not limits.counts_only:  # such a project uploads no report
        yield f"- **Look.** {_where_the_report_is(comparison)}"
    refresh = "`dvc pull`, `dvc repro`" if comparison.uses_dvc else "`asrsnap run`"
    yield f"- **Reproduce it.** Check out this branch, and run {refresh} and `pytest`."
    yield f"- **If it is intended,** then run {code(phrases.ACCEPT_ALL)} and commit the snapshots."
    is_whole = not any(model.is_partial for model in comparison.models.values())
    # `accept --from` needs a whole run, and a project that shows only counts does not upload its run.
    if is_whole and not limits.counts_only:
        run = os.environ.get("GITHUB_RUN_ID", "")
        fetch = f"run `gh run download {run} --name asrsnap --dir ../ci-run`"
        fetch = fetch if run.isdecimal() else "save the run that CI uploaded as `../ci-run`"
        yield f"- **To accept without the model or the audio,** {fetch}, and run `asrsnap accept --from ../ci-run`."


def _where_the_report_is(comparison: Comparison) -> str:
    if _ci_job():
        return f"The full report is `report.html`, among [the files of this CI run]({quote(_ci_job(), safe=':/%')})."
    if not comparison.uses_dvc:
        return "`asrsnap diff --output report.html` writes the full report."
    return "The full report is `.asrsnap/report.html`, which `dvc repro` writes."


def _ci_job() -> str:
    """The page of the job that is making this comment, under GitHub Actions, GitLab or Jenkins."""
    server, repository, run = (os.environ.get(f"GITHUB_{part}") for part in ("SERVER_URL", "REPOSITORY", "RUN_ID"))
    if server and repository and run:
        return f"{server}/{repository}/actions/runs/{run}"
    return os.environ.get("CI_JOB_URL") or os.environ.get("BUILD_URL", "")


def _verdict(section: ReportSection, limits: Limits) -> Iterator[str]:
    model = section.model
    first_reason, *reasons = verdict(section, slice_name=partial(limits.slice_name, model))
    yield f"- {_icon([section], model_tone(model))} {code(section.name)}{section.qualifier}: {sentence(first_reason)}"
    yield from (f"  - {sentence(reason)}" for reason in (*reasons, *phrases.metrics_lines(model)))
    setup = setup_of(model)
    if setup:
        changes = ", ".join(code(limits.setup_change(change)) for change in setup.changes)
        rest = f" and {plural(setup.more, 'other change')}" if setup.more else ""
        yield f"  - **{setup.title}:** {changes}{rest}"
    yield from (f"  - {sentence(remark)}" for remark in (*section.cautions, *model.notes))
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
        shown = [edit for edit in edits if edit.is_public or not limits.counts_only][:most]
        rest = f" ({len(edits) - len(shown):,} not listed)" if len(shown) < len(edits) else ""
        yield f"- **{topic}**: {plural(len(edits), 'edit')}{rest}"
        for edit in shown:
            detail = f" {code(edit.detail, 300)}" if edit.detail else ""
            yield f"  - {code(edit.subject)}{detail}"


def _ranking(comparison: Comparison, limits: Limits) -> Iterator[str]:
    ranked = comparison.ranking
    if not ranked or len(ranked[WHOLE]) > limits.most:
        return
    overall, (header, rows) = ranking.overall(ranked), ranking.by_slice(ranked)
    yield f"{sentence(ranking.choice(ranked))} {ranking.SHARED_RANKS}"
    yield from markup.table(overall.header, [[code(name), *cells] for name, *cells in overall.rows], range(1, 4))
    model = comparison.models[ranked[WHOLE][0].name]
    shown = [
        [code(limits.slice_name(model, name), 60), *map(code, cells)]
        for name, *cells in rows[: limits.at_most(_MOST_RANKED_SLICES)]
    ]
    if rows:
        table = markup.table(list(map(sentence, header)), shown)
        yield from markup.folded(ranking.BY_SLICE, table + _left_out(len(rows) - len(shown), "slice"))


def _bench(bench: BenchResult) -> Iterator[str]:
    icon = _ICONS[Tone.GOOD if bench.passed else Tone.BAD]
    yield f"\n### {icon} Speed of {code(bench.model)} on {code(bench.machine)}: {phrases.bench_outcome(bench)}\n"
    yield sentence(bench.remark)
    yield from (f"- {count:,} failed: {code(kind)}" for kind, count in bench.errors.items())
    rows = [row._replace(name=code(row.name)) for row in phrases.figure_rows(bench)]
    yield from markup.table(["Figure", sentence(bench.against), "Now", "Change", ""], rows, range(1, 4))


def _details(section: ReportSection, limits: Limits) -> Iterator[str]:
    model = section.model
    excused = [clip for clip in model.clips.values() if clip.excuse]
    if model.passed and not (model.differing or excused or model.known_failures):
        return
    yield from ["", f"### {code(section.name)}{section.qualifier}", ""]
    if section.is_choice:
        yield from _slices(section, limits)
        yield from () if limits.counts_only else (*_swaps(model, limits), *_clips(section, limits))
        return
    yield from [f"{phrases.tally(model).capitalize()}.", ""]
    if not limits.counts_only:
        yield from _listed_clips(model, excused, limits)
        yield from _let_through(section, limits)
    yield from _slices(section, limits)
    if not limits.counts_only:
        yield from _set_findings(model, limits)
        yield from _swaps(model, limits)
        yield from _clips(section, limits)
        yield from _figures(model, limits)


def _listed_clips(model: ModelResult, excused: Sequence[ClipResult], limits: Limits) -> Iterator[str]:
    most = limits.at_most(_MOST_LISTED)
    yield from (f"- {code(problem, 400)}" for problem in phrases.problems(model)[:_MOST_PROBLEMS])
    for clip in phrases.known_failures(model)[:most]:
        yield f"- {phrases.known_failure_status(clip).capitalize()}: {code(clip.id)}, {code(clip.known_failure or '')}"
    yield from _left_out(len(model.known_failures) - most, "known failure")
    yield from (f"- Excused: {code(clip.id)}, {code(clip.excuse or '')}" for clip in excused[:most])
    yield from _left_out(len(excused) - most, "excuse")


def _let_through(section: ReportSection, limits: Limits) -> Iterator[str]:
    weighty, others = phrases.let_through(section)
    shown = weighty[: limits.most_let_through] + others[: limits.at_most(_MOST_LISTED)]
    for waiver in dict.fromkeys(clip.waiver for clip in shown if clip.waiver):
        yield from ["", f"**Let through**, since {waiver.value}:", ""]
        yield from (_one_line(clip) for clip in shown if clip.waiver == waiver)
    yield from _left_out(len(weighty) + len(others) - len(shown), "let-through clip")


def _slices(section: ReportSection, limits: Limits) -> Iterator[str]:
    sets = phrases.by_interest(section.model)
    if not any(one.changed.count or one.findings for one in sets):
        return
    opened = 1 if section.model.passed else limits.at_most(_OPEN_SLICES)
    yield from _table(section, sets[:opened], limits)
    rest = sets[opened:]
    if rest:
        lines = _table(section, rest[: limits.most], limits) + _left_out(len(rest) - limits.most, "slice")
        yield from markup.folded(plural(len(rest), "more slice"), lines)


def _table(section: ReportSection, sets: Sequence[SetResult], limits: Limits) -> list[str]:
    rates = [f"Errors, {sentence(label)}" for label in section.labels]
    last = "Which is better" if section.is_choice else "Verdict"
    header = ["Slice", "Clips", *rates, "Change (points)", "Tokens changed", last]
    rows = []
    for one in sets:
        name = "**all clips**" if one.name == WHOLE else code(limits.slice_name(section.model, one.name), 60)
        row = phrases.set_figures(one)
        outcome = phrases.outcome_in(section, one)
        rows.append([name, row.clips, row.old, row.new, row.change, row.changed_tokens, sentence(outcome)])
    return markup.table(header, rows, range(1, 6))


def _set_findings(model: ModelResult, limits: Limits) -> Iterator[str]:
    """The whole set's findings, and those of a slice that name a pattern, each with its clips."""
    findings = [(one, finding) for one in phrases.by_interest(model) for finding in one.findings]
    told = {(), *(finding.causes for finding in model.sets[WHOLE].findings)}
    shown = [(one, finding) for one, finding in findings if one.name == WHOLE or finding.causes not in told]
    yield ""
    for one, finding in shown[: limits.at_most(_MOST_PATTERNS)]:
        yield f"- {code(one.name, 60)}: {sentence(phrases.explain(replace(finding, detail='')))}"
        if finding.causes:
            yield f"  - {phrases.changed_words(finding, code)}"
        behind = phrases.clips_behind(one, finding)
        if behind:
            yield f"  - in {a_few([code(clip.id, 100) for clip in behind])}"


def _swaps(model: ModelResult, limits: Limits) -> Iterator[str]:
    swaps = phrases.common_swaps(model, limits.at_most(_MOST_SWAPS))
    if swaps:
        yield from ["", "**Commonest changes**", ""]
        yield from (f"- {code(old, 60)} → {code(new, 60)}, {len(clips):,} clips" for old, new, clips in swaps)


def _clips(section: ReportSection, limits: Limits) -> Iterator[str]:
    model, labels = section.model, section.labels
    worth_opening = [clip for clip in model.notable if not model.passed or phrases.is_worth_showing(clip)]
    opened = worth_opening[: limits.at_most(_OPEN_CLIPS)]
    if opened:
        title = "Differences" if section.is_choice else "Tolerated changes" if model.passed else "Worst clips"
        yield from ["", f"**{title}** (~~{sentence(labels.old)}~~, **{sentence(labels.new)}**)", ""]
        yield from (line for clip in opened for line in _clip(clip, labels))
    opened_ids = {clip.id for clip in opened}
    others = [clip for clip in model.notable if clip.id not in opened_ids]
    if others:
        lines = [line for clip in others[: limits.most] for line in _clip(clip, labels)]
        noun = "more clip" if opened else "clip"
        yield from markup.folded(f"{plural(len(others), noun)} with a difference", lines)
        # A line is far shorter than an excerpt, so many more of the changed numbers fit.
        weighty = [clip for clip in others[limits.most :] if any(map(phrases.guards_meaning, clip.findings))]
        lines = [_one_line(clip) for clip in weighty[: _LINES_PER_CLIP * limits.most]]
        if lines:
            yield from markup.folded(f"{plural(len(lines), 'more clip')} in which a word that matters changed", lines)
        yield from _left_out(len(others) - limits.most - len(lines), "clip")


def _one_line(clip: ClipResult) -> str:
    return f"- {code(clip.id, 100)}: {phrases.findings_in_words(clip, code)}"


def _clip(clip: ClipResult, labels: Labels) -> Iterator[str]:
    findings, shown = phrases.main_findings(clip), excerpts(clip, _ROOM)
    why = f": {sentence(phrases.reasons(clip))}" if findings else ""
    yield f"- {code(clip.id, 100)} *{clip.kind}*{why}"
    for finding in phrases.to_spell_out(clip, shown):
        told = phrases.changed_words(finding, code) or sentence(phrases.evidence(finding))
        yield f"  - {sentence(finding.title)}: {told}"
    for excerpt in shown:
        yield from (f"  - {line}" for line in _marked(excerpt, clip))
    if not shown:
        yield from (f"  - {sentence(label)}: {code(text)}" for label, text in phrases.labelled_texts(clip, labels))
    yield from (f"  - {sentence(remark)}" for remark in phrases.clip_remarks(clip))


def _marked(excerpt: Excerpt, clip: ClipResult) -> Iterator[str]:
    if excerpt.as_written:
        yield "".join(_stretch(stretch, gap="") for stretch in stretches(excerpt.columns, "".join))
    else:
        yield " ".join(_stretch(stretch, gap=" ") for stretch in stretches(excerpt.columns))
        if clip.clip.text:
            yield f"reference: {code(join([column.reference for column in excerpt.columns if column.reference]), 400)}"
    if excerpt.hidden:
        yield phrases.more_changes(excerpt.hidden)


def _stretch(stretch: Stretch, *, gap: str) -> str:
    differs, old, new = stretch
    if differs:
        return gap.join(mark + code(text) + mark for mark, text in (("~~", old), ("**", new)) if text)
    if old.isspace():
        return " "
    # A code span drops the spaces at its ends.
    return " " * old[0].isspace() + code(old) + " " * old[-1].isspace()


def _figures(model: ModelResult, limits: Limits) -> list[str]:
    sets = [one for one in phrases.by_interest(model) if one.name == WHOLE or one.findings]
    shown = sets[: limits.at_most(_OPEN_SLICES)]
    lines = [f"- {code(one.name, 60)}: {code(line, 400)}" for one in shown for line in phrases.figures(one)]
    return markup.folded("Rules and statistics", lines) if lines else []


def _left_out(count: int, noun: str) -> list[str]:
    return ["", f"*Left out: {plural(count, noun)}. The HTML report has them all.*", ""] if count > 0 else []
