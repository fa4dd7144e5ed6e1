"""`asrsnap score`: a file of references and a file of transcripts, with no project."""

import json
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import click

from asrsnap.commands.shared import EXISTING, FILE, emit, format_option, say
from asrsnap.cores import map_on_cores
from asrsnap.corpus.transcripts import read_references, read_transcripts
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.gate.ci_runs import read_runs
from asrsnap.languages import is_language, language_code
from asrsnap.records.counts import Counts, counts_as_json
from asrsnap.records.normalizer import EDITION, NORMALIZER_NAMES, NormalizerName, NormalizerOptions
from asrsnap.records.run import Run
from asrsnap.records.transcript import Transcript, Turn
from asrsnap.report.layout import table
from asrsnap.scoring.keywords import parse_keywords
from asrsnap.scoring.measures import Score, measure, total_score
from asrsnap.scoring.metrics import Attempt, measure_all
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.severity import severity
from asrsnap.wording import listing, plural, printable, quoted, suggestion

_CLIPS_PER_PART = 2500
_PARTS_WORTH_A_PROCESS = 4  # starting one takes about as long as scoring three parts


@click.command()
@click.argument("reference", metavar="REF", type=EXISTING)
@click.argument("transcript", metavar="HYP", type=EXISTING)
@click.option("--model", help="The run to score, where HYP is an artifact with several.")
@click.option("--language", default="", help="A code or an English name.")
@click.option("--normalizer", type=click.Choice(NORMALIZER_NAMES), default="default", show_default=True)
@click.option("--drop-fillers", is_flag=True, help="Ignore uh and um.")
@click.option("--same", multiple=True, metavar="A=B", help="Count two spellings as equal.")
@click.option("--keyword", "keywords", multiple=True, help="Report recall and precision of these.")
@click.option("--keyword-file", type=FILE, help="The same for a list, with one on each line.")
@format_option("terminal", "json")
def score(
    *,
    reference: Path,
    transcript: Path,
    model: str | None,
    language: str,
    normalizer: NormalizerName,
    drop_fillers: bool,
    same: tuple[str, ...],
    keywords: tuple[str, ...],
    keyword_file: Path | None,
    form: str,
) -> None:
    """Score a file of transcripts, with no project.

    Both files are JSON Lines of {"id", "text"}, id<TAB>text, or a table with those columns.
    Either may also be a run record, or CI's artifact as a folder or a zip file.
    """

    if any("=" not in group for group in same):
        raise click.BadParameter("write it as A=B.", param_hint="--same")
    for keyword in keywords:
        if keyword.lower().endswith((".txt", ".csv", ".tsv")) or (Path(keyword).suffix and Path(keyword).is_file()):
            raise AsrsnapError(f"--keyword takes a word, and {quoted(keyword)} names a file. Use --keyword-file.")
    style = NormalizerOptions(
        keywords=parse_keywords(read_text(keyword_file), str(keyword_file)) if keyword_file else frozenset(),
        name=normalizer,
        drop_fillers=drop_fillers,
        equivalences=tuple(tuple(group.split("=")) for group in same),
    )
    references = load_references(reference)
    transcripts = load_transcripts(transcript, model, needed=list(references))
    scores = score_system(references, transcripts, style=style, language=language_code(language), keywords=keywords)
    if scores.unknown_languages:
        names = listing([quoted(name) for name in scores.unknown_languages])
        say(f"note: a language is unknown, so its clips' number words and contractions count as errors:\n{names}")
    if (keywords or keyword_file) and not scores.whole.keywords.of:
        say("note: no reference has any of the keywords.")
    emit(as_json(scores) if form == "json" else as_terminal(scores))


ClipFigures = dict[str, int | float | None]  # one clip's counts, rate and severity, by their names in JSON


class SystemScores(NamedTuple):
    normalizer: str
    whole: Score
    clips: dict[str, ClipFigures]
    unscored: list[str]  # ids with no reference
    unknown_languages: list[str]  # that references were said to be in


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
) -> SystemScores:
    """One system's scores, joined to the references by id. A reference's own language counts unless one is given."""
    rows: list[_Row] = []
    for clip, reference in references.items():
        heard = transcripts[clip]
        rows.append((clip, reference.text, language or reference.language, heard.text, heard.language, heard.turns))
    parts = [rows[start : start + _CLIPS_PER_PART] for start in range(0, len(rows), _CLIPS_PER_PART)]
    score_part = partial(_score_part, style=style, keywords=keywords)
    scored = map_on_cores(score_part, parts, most_cores=len(parts) // _PARTS_WORTH_A_PROCESS)

    with_empty_reference = [clip for clip, reference in references.items() if not reference.text.strip()]
    languages = {language or reference.language for reference in references.values()}
    return SystemScores(
        normalizer=style.name,
        whole=total_score([whole for whole, _ in scored]),
        clips={clip: figures for _, clips in scored for clip, figures in clips.items()},
        unscored=with_empty_reference + [clip for clip in transcripts if clip not in references],
        unknown_languages=sorted(one for one in languages if not is_language(one)),
    )


def _score_part(
    rows: list[_Row], *, style: NormalizerOptions, keywords: tuple[str, ...]
) -> tuple[Score, dict[str, ClipFigures]]:
    normalizer_of = cache(partial(normalizer_for, style))
    scores, clips = [], {}
    for clip, reference, language, text, detected, turns in rows:
        transcript, normalizer = Transcript(text, detected, turns=turns), normalizer_of(language)
        if reference.strip():
            attempt = Attempt(reference, transcript, normalizer, keywords)
            score, harm = measure(attempt), severity(attempt.wanted, attempt.written, normalizer.lexicon.language)
        else:
            score, harm = Score(metrics=measure_all(Attempt("", transcript, normalizer))), 0.0
        scores.append(score)
        clips[clip] = counts_as_json(score.mixed) | {"severity": round(harm, 2)}
    return total_score(scores), clips


def load_references(path: Path) -> dict[str, Transcript]:
    """The references by id. A run may stand in for them, to show how far another is from it."""
    if _holds_runs(path):
        references = _transcripts_of(_one_run(path, model=None, fix="Give the record of one."), path)
    else:
        references = read_references(path, str(path))
    if not references:
        raise AsrsnapError(f"{path} has no references.")
    return references


def load_transcripts(path: Path, model: str | None, *, needed: list[str]) -> dict[str, Transcript]:
    """The transcripts by id, with one for each needed id. `model` chooses among the runs of an artifact."""
    if _holds_runs(path):
        transcripts = _transcripts_of(_one_run(path, model, fix="Choose one with --model."), path)
        fix = "Run the model on these clips too, or take them out of the references."
    elif model:
        raise AsrsnapError(f"--model chooses among runs, and {path} is a file of transcripts. Leave it out.")
    else:
        transcripts = read_transcripts(path, str(path), needed)
        fix = "If nothing was recognized, list the id with empty text."
    missing = [printable(clip) for clip in needed if clip not in transcripts]
    if missing:
        raise AsrsnapError(f"{path} has no transcript for {plural(len(missing), 'id')}:\n{listing(missing)}\n{fix}")
    return transcripts


def _holds_runs(path: Path) -> bool:
    if path.is_dir() or path.suffix == ".zip":
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        first_line = file.readline()
    return b'"format"' in first_line and b'"provenance"' in first_line


def _one_run(path: Path, model: str | None, *, fix: str) -> Run:
    runs = read_runs([path])
    if model and model not in runs:
        raise AsrsnapError(f"{path} has no run of {quoted(model)}. {suggestion(model, runs)}")
    if not model and len(runs) > 1:
        raise AsrsnapError(f"{path} holds the runs of several models: {printable(', '.join(runs))}. {fix}")
    return runs[model or next(iter(runs))]


def _transcripts_of(run: Run, path: Path) -> dict[str, Transcript]:
    """A run's transcripts. Of a clip that was run several times, the first counts."""
    if run.failures:
        reasons = [printable(f"{clip}: {error}") for clip, error in run.failures.items()]
        raise AsrsnapError(
            f"{path}: the run failed on {plural(len(reasons), 'clip')}:\n{listing(reasons)}\nRun it again."
        )
    return {clip: entry.recognitions[0].transcript for clip, entry in run.entries.items()}


def as_json(scores: SystemScores) -> str:
    whole = scores.whole
    document = {
        **counts_as_json(whole.mixed),
        "words": counts_as_json(whole.words),
        "characters": counts_as_json(whole.characters),
        **whole.metrics.as_json(),
        "normalizer": {"name": scores.normalizer, "version": EDITION},
        "unscored": scores.unscored,
        "clips": scores.clips,
    }
    return json.dumps(document, ensure_ascii=False) + "\n"


def as_terminal(scores: SystemScores) -> str:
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


def _heading(scores: SystemScores) -> str:
    heading = f"{plural(len(scores.clips), 'clip')}, normalizer {scores.normalizer}"
    if scores.unscored:
        heading += f"; {len(scores.unscored):,} with no reference not scored"
    return heading


def _counts_row(name: str, counts: Counts) -> list[str]:
    rate = "n/a" if counts.rate is None else f"{counts.rate:.2%}"
    numbers = (counts.errors, counts.tokens, counts.substitutions, counts.deletions, counts.insertions)
    return [name, rate, *(f"{number:,}" for number in numbers)]
