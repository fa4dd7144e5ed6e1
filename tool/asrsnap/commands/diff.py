"""`asrsnap diff`: any two sides, in any format."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click

from asrsnap.commands import saved_transcripts as saved
from asrsnap.commands.ci_log import publish
from asrsnap.commands.shared import (
    COULD_NOT_JUDGE,
    EXISTING,
    GATE_FAILED,
    NumberRange,
    emit,
    format_option,
    here,
    output_option,
    slice_option,
)
from asrsnap.corpus.transcripts import output_files, unread_files
from asrsnap.errors import AsrsnapError
from asrsnap.files import find_root
from asrsnap.judge.model import judge_transcripts
from asrsnap.judge.results import Comparison
from asrsnap.judge.rules.words import Preset
from asrsnap.languages import language_code
from asrsnap.private import hides_speech, is_private
from asrsnap.records.clip import Clip, select
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.report import json, markdown, terminal
from asrsnap.settings import environment_notes, overrides
from asrsnap.wording import a_few, plural, printable, quoted


class SavedOptions(NamedTuple):
    """The options that only two files or folders of transcripts take."""

    references: Path | None
    language: str
    keyword_file: Path | None
    timestamps: bool


@click.command()
@click.argument("sides", nargs=-1, metavar="[OLD [NEW]]")
@format_option("terminal", "markdown", "html", "json")
@output_option
@click.option("--model", "models", multiple=True, help="Only these models.")
@slice_option
@click.option(
    "--preset",
    type=click.Choice(["default", "strict", "no-worse"]),
    help="Judge by this preset. no-worse suits a port: the words may differ, if they are no worse.",
)
@click.option("--exit-code", is_flag=True, help="Exit 1 if the gate would fail. As in pytest, speed does not count.")
@click.option("--all", "everything", is_flag=True, help="Terminal: list every clip and slice.")
@click.option("--counts-only", is_flag=True, help="Markdown: leave out all speech.")
@click.option(
    "--audio-mb",
    type=NumberRange(0, 500),
    default=20,
    envvar="ASRSNAP_AUDIO_MB",
    show_default=True,
    help="HTML: the audio budget.",
)
@click.option("--no-audio", is_flag=True, help="HTML: leave the audio out.")
@click.option("--references", type=EXISTING, help="Two files or folders: what was said in their clips.")
@saved.language_option
@saved.keyword_file_option
@click.option("--timestamps", is_flag=True, help="Two files or folders: judge their word times too.")
def diff(
    *,
    sides: tuple[str, ...],
    form: str,
    output: Path | None,
    models: tuple[str, ...],
    slices: tuple[str, ...],
    preset: Preset | None,
    exit_code: bool,
    everything: bool,
    counts_only: bool,
    audio_mb: float,
    no_audio: bool,
    **saved_options: Any,
) -> None:
    """Compare snapshots, runs, revisions, models, or saved transcripts.

    \b
      asrsnap diff                       the snapshots with the run
      asrsnap diff main...               the merge base's snapshots with the working tree's
      asrsnap diff v1.0 v2.0             two revisions; needs no audio, model or run
      asrsnap diff run:small run:large   two models
      asrsnap diff old/ new/ --references said.csv
                                         what any recognizer saved; needs no project

    A side is `run`, `snapshots`, a git revision, another project's folder or a saved run (a run record, or CI's
    artifact as a folder or zip), and may end in :MODEL.
    """
    if len(sides) > 2:
        raise click.UsageError("give at most two sides; --model chooses models.")
    if counts_only and form != "markdown":
        raise click.UsageError("--counts-only goes with --format markdown.")
    root = find_root(Path.cwd())
    if root:
        counts_only |= is_private(root)  # Markdown is made to be posted
        form = "markdown" if hides_speech(root) else form
    project = None
    made_from: Iterable[Path]
    if any(saved_options.values()) or _are_saved_transcripts(sides, root):
        if len(sides) < 2 or models:
            raise click.UsageError("to compare saved transcripts, give two files or folders and no --model.")
        old, new = (Path(str(EXISTING.convert(side, None, None))) for side in sides)
        options = SavedOptions(**saved_options)
        comparison = _compare_saved(old, new, options, slices=slices, preset=preset)
        made_from = _files_read([old, new, options.references, options.keyword_file])
    else:
        from asrsnap.gate.compare import compare  # slow to import

        project = here()
        comparison = compare(project, sides, models, slices, preset=preset)
        made_from = filter(Path.is_file, map(Path, sides))  # a side may be a run record or a zip file
    if exit_code:
        comparison = replace(comparison, is_choice=False)

    if form == "html":
        from asrsnap.report.html import page  # slow to import

        audio_bytes = 0 if no_audio else int(audio_mb * 2**20)
        text = page.render(comparison, page.gather_extras(comparison, project, audio_bytes=audio_bytes))
    elif form == "terminal":
        text = terminal.render_comparison(comparison, everything=everything)
        text = click.unstyle(text) if output else text
    elif form == "markdown":
        text = markdown.render(comparison, counts_only=counts_only)
    else:
        text = json.render(comparison)
    if form == "markdown" and counts_only and not output:
        publish(text.removesuffix("\n"))
    else:
        emit(text, output, made_from=made_from)
    if not comparison.judged:
        sys.exit(COULD_NOT_JUDGE)
    if exit_code and not comparison.passed:
        sys.exit(COULD_NOT_JUDGE if comparison.rests_on_damage else GATE_FAILED)


def _files_read(given: list[Path | None]) -> Iterator[Path]:
    """Each file that was given, and the files that are read in each folder."""
    for path in filter(None, given):
        yield from output_files(path) if path.is_dir() else [path]


def _are_saved_transcripts(sides: tuple[str, ...], root: Path | None) -> bool:
    """Within a project, its own meanings of a name come first."""
    if len(sides) != 2 or not root:
        return len(sides) == 2
    if not all(os.path.lexists(side) and not saved.holds_runs(Path(side)) for side in sides):
        return False
    from asrsnap.gate.sides import names_a_side

    return not any(names_a_side(here(), side) for side in sides)


def _compare_saved(
    old_path: Path, new_path: Path, options: SavedOptions, *, slices: tuple[str, ...], preset: Preset | None
) -> Comparison:
    """Every clip that has a transcript is judged, with a reference or without."""
    style = NormalizerOptions(keywords=saved.load_keywords(options.keyword_file))
    references = saved.load_references(options.references) if options.references else {}
    old = saved.load_transcripts(old_path, list(references), with_others=True)
    new = saved.load_transcripts(new_path, list(references | old), with_others=True)
    if not old:
        raise AsrsnapError(f"{old_path} has no transcripts.")
    saved.require_ids(new_path, new, needed=old)
    saved.require_ids(old_path, old, needed=new)
    if references and references.keys().isdisjoint(old):
        examples = f"{quoted(next(iter(references)))}, and the transcripts' like {quoted(next(iter(old)))}"
        raise AsrsnapError(f"{options.references} has no reference for any transcript. Its ids are like {examples}.")
    if not options.timestamps:
        old, new = ({clip: replace(one, words=None) for clip, one in side.items()} for side in (old, new))

    language = language_code(options.language)
    known = saved.clips_of_references(options.references, references, language) if options.references else {}
    clips = select([known.get(clip) or Clip(clip, language=language) for clip in old], slices)
    result = judge_transcripts(new_path.resolve().name, clips, old=old, new=new, style=style, rules=overrides(preset))
    notes = environment_notes()
    if unused := references.keys() - old.keys():
        notes.append(f"Neither side has a transcript for {plural(len(unused), 'reference')}.")
    if unread := [printable(str(file)) for side in (old_path, new_path) for file in unread_files(side)]:
        notes.append(f"Not compared, for a suffix that asrsnap does not read: {a_few(unread)}.")
    result = replace(result, is_partial=bool(unused) or len(clips) < len(old))
    return Comparison(str(old_path), str(new_path), {result.name: result}, style, notes=notes)
