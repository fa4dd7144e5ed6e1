"""`asrsnap score`: a file of references and a file of transcripts, with no project."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from asrsnap.commands.shared import EXISTING, emit, format_option, say
from asrsnap.cores import map_on_cores
from asrsnap.corpus.transcripts import read_references, read_transcripts
from asrsnap.errors import AsrsnapError
from asrsnap.gate.ci_runs import read_runs
from asrsnap.languages import is_language, language_code
from asrsnap.records.counts import Counts, Share, counts_as_json
from asrsnap.records.normalizer import EDITION, NORMALIZER_NAMES, NormalizerName, NormalizerOptions
from asrsnap.records.run import Run
from asrsnap.records.transcript import Transcript
from asrsnap.report.layout import table
from asrsnap.scoring.align import occurrences
from asrsnap.scoring.measures import (
    NO_KEYWORDS,
    ClipFigures,
    FileScores,
    Score,
    clip_figures,
    comparable_tokens,
    keyword_recall,
    measure_tokens,
    total_score,
)
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.severity import severity
from asrsnap.scoring.tokens import Tokens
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
@click.option("--keyword", "keywords", multiple=True, help="Report recall of these.")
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
    form: str,
) -> None:
    """Score a file of transcripts, with no project.

    Both files are JSON Lines of {"id", "text"}, id<TAB>text, or a table with those columns.
    Either may also be a run record, or CI's artifact as a folder or a zip file.
    """

    if any("=" not in group for group in same):
        raise click.BadParameter("write it as A=B.", param_hint="--same")
    style = NormalizerOptions(
        name=normalizer,
        drop_fillers=drop_fillers,
        equivalences=tuple(tuple(group.split("=")) for group in same),
    )
    scores = score_files(
        reference, transcript, style=style, language=language_code(language), keywords=keywords, model=model
    )
    if scores.unknown_languages:
        names = listing([quoted(name) for name in scores.unknown_languages])
        say(f"note: a language is unknown, so its clips' number words and contractions count as errors:\n{names}")
    emit(as_json(scores) if form == "json" else as_terminal(scores))


class _Part(NamedTuple):
    """Some clips' texts, in columns: lists of strings reach another process far faster than records do."""

    clips: list[str]
    references: list[str]
    transcripts: list[str]
    languages: list[str]


class _PartScores(NamedTuple):
    whole: Score
    clips: dict[str, ClipFigures]


def score_files(
    reference_path: Path,
    transcript_path: Path,
    *,
    style: NormalizerOptions,
    language: str,
    keywords: Sequence[str],
    model: str | None,
) -> FileScores:
    """The scores of the transcripts, joined to the references by id.

    A reference's own language counts unless one is given for all. A keyword counts where a reference has it.
    """
    references = load_references(reference_path)
    transcripts = load_transcripts(transcript_path, model, needed=list(references))
    parts = list(_parts(references, transcripts, language))
    score_part = partial(_score_part, style=style, keywords=keywords)
    scored = map_on_cores(score_part, parts, most_cores=len(parts) // _PARTS_WORTH_A_PROCESS)

    with_empty_reference = [clip for clip, reference in references.items() if not reference.text.strip()]
    languages = {one for part in parts for one in part.languages}
    return FileScores(
        normalizer=style.name,
        whole=total_score([part.whole for part in scored]),
        clips={clip: figures for part in scored for clip, figures in part.clips.items()},
        language=_language_accuracy(references, transcripts, language),
        unscored=with_empty_reference + [clip for clip in transcripts if clip not in references],
        unknown_languages=sorted(one for one in languages if not is_language(one)),
    )


def _parts(
    references: Mapping[str, Transcript], transcripts: Mapping[str, Transcript], language: str
) -> Iterator[_Part]:
    every_clip = list(references)
    for start in range(0, len(every_clip), _CLIPS_PER_PART):
        clips = every_clip[start : start + _CLIPS_PER_PART]
        yield _Part(
            clips=clips,
            references=[references[clip].text for clip in clips],
            transcripts=[transcripts[clip].text for clip in clips],
            languages=[language or references[clip].language for clip in clips],
        )


def _score_part(part: _Part, *, style: NormalizerOptions, keywords: Sequence[str]) -> _PartScores:
    normalizers = {language: normalizer_for(style, language) for language in set(part.languages)}
    scores, clips = [], {}
    for clip, reference, transcript, language in zip(*part, strict=True):
        if not reference.strip():
            clips[clip] = clip_figures(Counts(), severity=0.0)
            continue
        normalizer = normalizers[language]
        wanted, written = comparable_tokens(reference, transcript, normalizer)
        recall = _recall_of_own_keywords(keywords, wanted, written, normalizer) if keywords else NO_KEYWORDS
        score = measure_tokens(wanted, written, recall)
        scores.append(score)
        clips[clip] = clip_figures(score.mixed, severity=severity(wanted, written, normalizer.lexicon.language))
    return _PartScores(total_score(scores), clips)


def _recall_of_own_keywords(
    keywords: Sequence[str], reference: Tokens, transcript: Tokens, normalizer: Normalizer
) -> Share:
    in_reference = [keyword for keyword in keywords if occurrences(normalizer.tokens(keyword), reference)]
    return keyword_recall(reference, transcript, in_reference, normalizer)


def _language_accuracy(
    references: Mapping[str, Transcript], transcripts: Mapping[str, Transcript], language: str
) -> Share:
    pairs = ((language or reference.language, transcripts[clip].language) for clip, reference in references.items())
    are_right = [spoken == detected for spoken, detected in pairs if spoken and detected]
    return Share(sum(are_right), len(are_right))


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


def as_json(scores: FileScores) -> str:
    whole = scores.whole
    document = {
        **counts_as_json(whole.mixed),
        "words": counts_as_json(whole.words),
        "characters": counts_as_json(whole.characters),
        "keyword_recall": whole.keywords.rate,
        "language_accuracy": scores.language.rate,
        "normalizer": {"name": scores.normalizer, "version": EDITION},
        "unscored": scores.unscored,
        "clips": scores.clips,
    }
    return json.dumps(document, ensure_ascii=False) + "\n"


def as_terminal(scores: FileScores) -> str:
    whole = scores.whole
    rows = [
        ["", "rate", "errors", "of", "sub", "del", "ins"],
        _counts_row("mixed error rate", whole.mixed),
        _counts_row("word error rate", whole.words),
        _counts_row("character error rate", whole.characters),
    ]
    if whole.keywords.of:
        rows.append(_share_row("keyword recall", whole.keywords))
    if scores.language.of:
        rows.append(_share_row("language accuracy", scores.language))
    return "\n".join([_heading(scores), *table(rows)]) + "\n"


def _heading(scores: FileScores) -> str:
    heading = f"{plural(len(scores.clips), 'clip')}, normalizer {scores.normalizer}"
    if scores.unscored:
        heading += f"; {len(scores.unscored):,} with no reference not scored"
    return heading


def _counts_row(name: str, counts: Counts) -> list[str]:
    rate = "n/a" if counts.rate is None else f"{counts.rate:.2%}"
    numbers = (counts.errors, counts.tokens, counts.substitutions, counts.deletions, counts.insertions)
    return [name, rate, *(f"{number:,}" for number in numbers)]


def _share_row(name: str, share: Share) -> list[str]:
    return [name, f"{share.rate:.2%}", f"{share.of - share.right:,}", f"{share.of:,}", "", "", ""]
