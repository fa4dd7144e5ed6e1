"""`asrsnap score`: references against one system's transcripts, or several systems ranked, with no project."""

import os
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from asrsnap.commands import saved_transcripts as saved
from asrsnap.commands.shared import EXISTING, emit, format_option, say
from asrsnap.cores import map_on_cores
from asrsnap.errors import AsrsnapError
from asrsnap.judge.changes import errors_by_passage
from asrsnap.judge.ranking import Ranking, rank
from asrsnap.judge.results import WHOLE
from asrsnap.judge.statistics import Passage
from asrsnap.languages import language_code
from asrsnap.records.clip import slices_of
from asrsnap.records.counts import Counts, counts_as_json
from asrsnap.records.normalizer import EDITION, NORMALIZER_NAMES, NormalizerName, NormalizerOptions
from asrsnap.records.transcript import Transcript, Turn
from asrsnap.report.layout import indented, table
from asrsnap.report.ranking import standings_as_json
from asrsnap.scoring.metrics import Attempt, Score, measure, measure_all, total_score
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.severity import severity
from asrsnap.wording import as_json_line, percent, plural, quoted

_CLIPS_PER_PART = 2500
_PARTS_WORTH_A_PROCESS = 4  # starting one takes about as long as scoring three parts


@click.command()
@click.argument("reference", metavar="REF", type=EXISTING)
@click.argument("paths", metavar="HYP...", type=EXISTING, nargs=-1, required=True)
@click.option("--model", help="The run to score, where HYP is an artifact with several.")
@saved.language_option
@click.option("--normalizer", type=click.Choice(NORMALIZER_NAMES), default="default", show_default=True)
@click.option("--drop-fillers", is_flag=True, help="Ignore uh and um.")
@click.option("--same", multiple=True, metavar="A=B", help="Count two spellings as equal.")
@click.option("--keyword", "keywords", multiple=True, help="Report recall and precision of these.")
@saved.keyword_file_option
@format_option("terminal", "json")
def score(
    *,
    reference: Path,
    paths: tuple[Path, ...],
    model: str | None,
    language: str,
    normalizer: NormalizerName,
    drop_fillers: bool,
    same: tuple[str, ...],
    keywords: tuple[str, ...],
    keyword_file: Path | None,
    form: str,
) -> None:
    """Score saved transcripts against references, or rank several systems.

    Each is a table, a list of ids and texts, subtitles, a plain transcript, or a folder with a file for each clip.
    It may also be a run record, or CI's artifact as a folder or a zip file.
    """
    if any("=" not in group for group in same):
        raise click.BadParameter("write it as A=B.", param_hint="--same")
    for keyword in keywords:
        if keyword.lower().endswith((".txt", ".csv", ".tsv")) or (Path(keyword).suffix and Path(keyword).is_file()):
            raise AsrsnapError(f"--keyword takes a word, and {quoted(keyword)} names a file. Use --keyword-file.")
    style = NormalizerOptions(
        keywords=saved.load_keywords(keyword_file),
        name=normalizer,
        drop_fillers=drop_fillers,
        equivalences=tuple(tuple(group.split("=")) for group in same),
    )
    references, language = saved.load_references(reference), language_code(language)
    systems = {}
    for name, path in _named(paths).items():
        transcripts = saved.load_transcripts(path, list(references), model=model)
        saved.require_ids(path, transcripts, needed=references)
        systems[name] = score_system(
            references, transcripts, style=style, language=language, keywords=keywords, to_rank=len(paths) > 1
        )
    first = next(iter(systems.values()))
    if (keywords or keyword_file) and not first.whole.keywords.of:
        say("note: no reference has any of the keywords.")
    if len(systems) == 1:
        emit(as_json_line(as_json(first) | {"clips": first.clips}) if form == "json" else as_terminal(first))
        return
    slices = slices_of(saved.clips_of_references(reference, references, language).values())
    ranking = rank({name: scores.passages for name, scores in systems.items()}, {WHOLE: list(references), **slices})
    if not ranking:
        raise AsrsnapError(f"{reference} has only empty references, so there is nothing to rank by.")
    emit(_ranking_as_json(ranking, systems) if form == "json" else _ranking_as_terminal(ranking, systems))


def _named(paths: tuple[Path, ...]) -> dict[str, Path]:
    """Each path by its name without the folders that they all share."""
    shared = os.path.commonpath([path.absolute().parent for path in paths])
    named = {path.absolute().relative_to(shared).as_posix(): path for path in paths}
    if len(named) < len(paths):
        raise click.BadParameter("the same one is given twice.", param_hint="HYP")
    return named


ClipFigures = dict[str, int | float | None]  # one clip's counts, rate and severity, by their names in JSON


class Scores(NamedTuple):
    normalizer: str
    whole: Score
    clips: dict[str, ClipFigures]
    unscored: list[str]  # ids with no reference
    passages: dict[str, list[Passage]]  # by id, if the system is to be ranked


# A clip's id, its reference and language, and its transcript's text, language and turns. A plain tuple reaches another
# process far faster than a record does.
_Row = tuple[str, str, str, str, str, tuple[Turn, ...] | None]


def score_system(
    references: Mapping[str, Transcript],
    transcripts: Mapping[str, Transcript],
    *,
    style: NormalizerOptions,
    language: str = "",
    keywords: tuple[str, ...] = (),
    to_rank: bool = False,
) -> Scores:
    """One system's scores, joined to the references by id. A reference's own language counts unless one is given."""
    rows: list[_Row] = []
    for clip, reference in references.items():
        heard = transcripts[clip]
        rows.append((clip, reference.text, language or reference.language, heard.text, heard.language, heard.turns))
    batches = [rows[start : start + _CLIPS_PER_PART] for start in range(0, len(rows), _CLIPS_PER_PART)]
    score_part = partial(_score_part, style=style, keywords=keywords, to_rank=to_rank)
    parts = map_on_cores(score_part, batches, most_cores=len(batches) // _PARTS_WORTH_A_PROCESS)
    with_empty_reference = [clip for part in parts for clip in part.unscored]
    return Scores(
        normalizer=style.name,
        whole=total_score([part.whole for part in parts]),
        clips={clip: figures for part in parts for clip, figures in part.clips.items()},
        unscored=with_empty_reference + [clip for clip in transcripts if clip not in references],
        passages={clip: some for part in parts for clip, some in part.passages.items()},
    )


def _score_part(rows: list[_Row], *, style: NormalizerOptions, keywords: tuple[str, ...], to_rank: bool) -> Scores:
    """Each step is done for every row before the next begins. That suits the processor's caches, and is quicker."""
    normalizer_of = cache(partial(normalizer_for, style))
    attempts = {}
    for clip, reference, language, text, detected, turns in rows:
        said, own = (reference, keywords) if reference.strip() else ("", ())
        attempts[clip] = Attempt(said, Transcript(text, detected, turns=turns), normalizer_of(language), own)
    scored = {clip: one for clip, one in attempts.items() if one.reference}
    scores = [measure(one) if one.reference else Score(metrics=measure_all(one)) for one in attempts.values()]
    harms = {clip: severity(one.wanted, one.written, one.normalizer.language) for clip, one in scored.items()}
    passages = {clip: errors_by_passage(one.wanted, one.written) for clip, one in scored.items() if to_rank}
    clips = {
        clip: counts_as_json(score.mixed) | {"severity": round(harms.get(clip, 0.0), 2)}
        for clip, score in zip(attempts, scores, strict=True)
    }
    unscored = [clip for clip in attempts if clip not in scored]
    return Scores(style.name, total_score(scores), clips, unscored, passages)


def as_json(scores: Scores) -> dict[str, Any]:
    whole = scores.whole
    return {
        **counts_as_json(whole.mixed),
        "words": counts_as_json(whole.words),
        "characters": counts_as_json(whole.characters),
        **whole.metrics.as_json(),
        "normalizer": {"name": scores.normalizer, "version": EDITION},
        "unscored": scores.unscored,
    }


def _ranking_as_json(ranking: Ranking, systems: Mapping[str, Scores]) -> str:
    sets = {name: standings_as_json(standings) for name, standings in ranking.items()}
    whole = [one | as_json(systems[one["name"]]) for one in sets.pop(WHOLE)]
    return as_json_line({"systems": whole, "slices": sets})


def _ranking_as_terminal(ranking: Ranking, systems: Mapping[str, Scores]) -> str:
    from asrsnap.report.terminal import ranking_blocks  # slow to import

    best_first = {one.name: systems[one.name] for one in ranking[WHOLE]}
    overall, *slices = ranking_blocks(ranking, everything=True)
    blocks = [[_heading(next(iter(best_first.values()))), *overall], *slices]
    metrics = {
        one.metric.name: one.metric.title for scores in systems.values() for one in scores.whole.metrics.figures()
    }
    if metrics:
        rows = [
            [name, *(percent(scores.whole.metrics[metric].rate) for metric in metrics)]
            for name, scores in best_first.items()
        ]
        blocks.append(["Other metrics", *indented(table([["", *metrics.values()], *rows]))])
    return "\n\n".join(map("\n".join, blocks)) + "\n"


def as_terminal(scores: Scores) -> str:
    whole = scores.whole
    rows = [
        ["", "rate", "errors", "of", "sub", "del", "ins"],
        _counts_row("mixed error rate", whole.mixed),
        _counts_row("word error rate", whole.words),
        _counts_row("character error rate", whole.characters),
    ]
    for one in whole.metrics.figures():
        rows.append([one.metric.title, f"{one.share.rate:.2%}", f"{one.errors:,}", f"{one.share.of:,}", "", "", ""])
    return "\n".join([_heading(scores), *table(rows)]) + "\n"


def _heading(scores: Scores) -> str:
    heading = f"{plural(len(scores.clips), 'clip')}, normalizer {scores.normalizer}"
    if scores.unscored:
        heading += f"; {len(scores.unscored):,} with no reference not scored"
    return heading


def _counts_row(name: str, counts: Counts) -> list[str]:
    rate = "n/a" if counts.rate is None else f"{counts.rate:.2%}"
    numbers = (counts.errors, counts.tokens, counts.substitutions, counts.deletions, counts.insertions)
    return [name, rate, *(f"{number:,}" for number in numbers)]
