"""A model's mistakes as tables of plain text, which the terminal, Markdown and HTML then lay out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from asrsnap.judge.mistakes import DoubtfulReference, Group, MissedKeyword, Mistake, Mistakes, ModelMistakes
from asrsnap.wording import a_few, percent, plural, shortened

_EXAMPLES = 2  # clips named in a row
_LONGEST_QUOTE = 120


@dataclass(frozen=True)
class MistakeTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    number_columns: tuple[int, ...]
    clips: list[list[str]] = field(default_factory=list)  # the ids behind each row, whose last cell names a few
    subjects: Sequence[Mistake | MissedKeyword | DoubtfulReference] = ()  # what each of those rows is about


def overview(model: ModelMistakes) -> str:
    counts = model.whole.counts
    where = plural(model.whole.clips, "clip")
    if model.origin:
        where += f" of the {model.origin}"
    if not model.whole.clips:
        return "There is no fresh run and no snapshot."
    if not counts.errors:
        return f"No errors in {where}."
    kinds = f"{counts.substitutions:,} confused, {counts.deletions:,} lost, {counts.insertions:,} inserted"
    return f"The error rate is {percent(counts.rate)} in {where}. Of {plural(counts.tokens, 'token')}: {kinds}."


def model_tables(model: ModelMistakes, most: int) -> list[MistakeTable]:
    """Those that have anything to say, each with at most `most` rows."""
    tables = [
        _metrics_table(model),
        _mistakes_table("Commonest confusions", model.confusions, most),
        _mistakes_table("Commonest losses", model.losses, most),
        _mistakes_table("Commonest insertions", model.insertions, most),
        _keywords_table(model, most),
        _mistakes_table("Keywords written but not said", model.unsaid_keywords, most),
    ]
    if model.whole.counts.errors:
        tables.append(_groups_table(_title("Worst slices", model.slices, most), "slice", model.slices[:most]))
    if model.whole.counts.errors and len(model.lengths) > 1:
        tables.append(_groups_table("By the reference's length", "length", model.lengths))
    return [table for table in tables if table.rows]


def doubts_table(mistakes: Mistakes, most: int) -> MistakeTable:
    doubts = mistakes.doubtful_references[:most]
    return MistakeTable(
        title=_title("References to check, since the models agree against them", mistakes.doubtful_references, most),
        header=["reference", "transcripts", "models", "clip"],
        rows=[[_in_place(one), _quote(one.transcript), str(len(one.models)), one.clip] for one in doubts],
        number_columns=(2,),
        clips=[[doubt.clip] for doubt in doubts],
        subjects=doubts,
    )


def _in_place(doubt: DoubtfulReference) -> str:
    return f"{doubt.before} [{shortened(doubt.reference, _LONGEST_QUOTE)}] {doubt.after}".strip()


def _mistakes_table(title: str, mistakes: Sequence[Mistake], most: int) -> MistakeTable:
    shown = mistakes[:most]
    sides = [side for side in ("reference", "transcript") if any(getattr(mistake, side) for mistake in shown)]
    rows = [
        [f"{mistake.count:,}", *(_quote(getattr(mistake, side)) for side in sides), a_few(mistake.clips, _EXAMPLES)]
        for mistake in shown
    ]
    return MistakeTable(
        title=_title(title, mistakes, most),
        header=["times", *sides, "clips"],
        rows=rows,
        number_columns=(0,),
        clips=[mistake.clips for mistake in shown],
        subjects=shown,
    )


def _metrics_table(model: ModelMistakes) -> MistakeTable:
    rows = [
        [one.metric.title, percent(one.share.rate), f"{one.errors:,}", f"{one.share.of:,}"]
        for one in model.metrics.figures()
    ]
    return MistakeTable("Other metrics", ["metric", "rate", "errors", "of"], rows, number_columns=(1, 2, 3))


def _keywords_table(model: ModelMistakes, most: int) -> MistakeTable:
    shown = model.keywords[:most]
    return MistakeTable(
        title=_title("Keywords missed", model.keywords, most),
        header=["missed", "keyword", "clips"],
        rows=[[f"{one.missed:,} of {one.expected:,}", one.keyword, a_few(one.clips, _EXAMPLES)] for one in shown],
        number_columns=(0,),
        clips=[keyword.clips for keyword in shown],
        subjects=shown,
    )


def _groups_table(title: str, noun: str, groups: Sequence[Group]) -> MistakeTable:
    rows = [[one.name, f"{one.clips:,}", f"{one.counts.errors:,}", percent(one.counts.rate)] for one in groups]
    return MistakeTable(title, [noun, "clips", "errors", "error rate"], rows, number_columns=(1, 2, 3))


def _title(title: str, everything: Sequence[object], most: int) -> str:
    return f"{title} ({most:,} of {len(everything):,})" if len(everything) > most else title


def _quote(words: str) -> str:
    return shortened(words, _LONGEST_QUOTE) or "(nothing)"
