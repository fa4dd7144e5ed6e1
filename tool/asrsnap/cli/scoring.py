"""score"""

from pathlib import Path

import click

from asrsnap.cli.shared import EXISTING, emit, format_option, say
from asrsnap.records.normalizer import NORMALIZER_NAMES, NormalizerName, NormalizerOptions
from asrsnap.wording import listing, quoted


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
    from asrsnap.gate.file_scoring import score_files
    from asrsnap.languages import language_code
    from asrsnap.report.scores import as_json, as_terminal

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
