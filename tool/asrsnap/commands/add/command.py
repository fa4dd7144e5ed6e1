"""`asrsnap add`: from what a layout lists to clips in the corpus."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click
import regex

from asrsnap.audio.decoders import AudioError, open_stream
from asrsnap.audio.samples import cut_parts, decode
from asrsnap.audio.suffixes import suffix_for, without_audio_suffix
from asrsnap.commands.add.layouts import read_layout
from asrsnap.commands.add.listing import FoundClip, ImportSource, Listing, NoAudioListed
from asrsnap.commands.add.references import read_references_to_add, with_references
from asrsnap.commands.corpus_edits import CorpusEdit, editing, has_same_bytes, seeded_order, with_progress
from asrsnap.commands.shared import EXISTING, FILE, here, say, seed_option, tag_option, warn_of_exposure
from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import cells_of, clip_of, items_of, parse_channel, without_empty
from asrsnap.corpus.subtitles import IGNORED
from asrsnap.corpus.table import TableRow, column_name
from asrsnap.corpus.transcripts import read_saved
from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.project import Project
from asrsnap.records.clip import Clip, Part
from asrsnap.records.ids import canonical
from asrsnap.scoring.tokens import UNSPACED_SCRIPTS
from asrsnap.wording import plural, quoted, suggestion

# A letter or digit of a script that sets each word apart. Korean does not: its particles cling to the word before.
_SPACED = rf"[\w--[{UNSPACED_SCRIPTS}\p{{Hangul}}]]"

_AudioCheck = Callable[[Path | bytes, Part], None]


@click.command()
@click.argument("path", type=EXISTING, required=False)
@click.option("--language", default="", help="The language of every clip.")
@tag_option
@click.option("--keyword", "keywords", multiple=True, help="A word that must not be lost, for the clips that say it.")
@click.option("--prefix", default="", help="Put in front of every id, such as calls/.")
@click.option("--channel", default="", help="0, 1, ..., left or right. By default they are mixed.")
@click.option("--text", type=FILE, help="A list of references, each after its audio's name or path.")
@click.option("--whole", is_flag=True, help="Make one clip of a recording with subtitles or STM, not one of each cue.")
@click.option("--text-column", help="The column of a table that holds the references.")
@click.option("--sample", type=click.IntRange(1), help="Take only this many, at random.")
@click.option("--balance", metavar="COLUMN", help="Spread the sample evenly over this column's values.")
@seed_option
def add(path: Path | None, **options: Any) -> None:
    """Import audio and references.

    PATH is audio (perhaps with .txt, .lab, .srt or .vtt files), a CSV, TSV, JSON Lines or Parquet table, or a
    corpus laid out as NeMo, Kaldi, Common Voice, audiofolder, LibriSpeech, LJSpeech, TIMIT or Lhotse.

    In a project without audio, give --text alone, or with the transcripts as PATH.
    """
    if not path and not options["text"]:
        raise click.UsageError("Give a PATH to import, or references with --text.")
    if options["balance"] and not options["sample"]:
        raise click.UsageError("--balance goes with --sample.")
    import_clips(here().root, path, ImportOptions(**options))
    warn_of_exposure(path, options["text"])


@dataclass(frozen=True)
class ImportOptions:
    language: str = ""
    tags: Sequence[str] = ()
    keywords: Sequence[str] = ()
    channel: str = ""
    prefix: str = ""
    text: Path | None = None  # a list of references
    whole: bool = False
    text_column: str | None = None
    sample: int | None = None
    balance: str | None = None
    seed: int = 0


def import_clips(root: Path, path: Path | None, options: ImportOptions) -> None:
    language_code(options.language)
    parse_channel(options.channel)
    references = read_references_to_add(options.text) if options.text else None
    if path:
        is_timed = any(isinstance(one, list) for one in (references or {}).values())
        source = ImportSource.at(path, options.text_column, has_timed_references=is_timed, whole=options.whole)
        listing, top = _read_source(source, root, has_references=references is not None), source.folder
    else:
        ids = dict.fromkeys(map(without_audio_suffix, references or ()))
        listing, top = _without_audio("references", ids, root), root
    items = listing.items
    if options.text and references is not None:
        items = with_references(items, references, options.text, whole=options.whole)
    say("\n".join([f"Found {plural(len(items), 'clip')} ({listing.layout}).", *listing.notes]))
    if options.sample:
        items = _drawing_order(items, seed=options.seed, balance=options.balance)
    check_audio = _audio_checker(items, options)
    with editing(root) as edit:
        for item in with_progress(items, options.sample):
            # Clips already there count too, so that drawing the same sample again adds nothing.
            if len(edit.added) + edit.present == options.sample:
                break
            try:
                _take(edit, item, _clip_for(item, options), top=top, check_audio=check_audio)
            except AsrsnapError as error:
                edit.skip(item.id, error)
    for keyword in items_of(";".join(options.keywords)):
        if edit.added and not any(keyword in clip.keywords for clip in edit.added):
            say(f"No new clip's reference has the keyword {quoted(keyword)}, so none was given it.")


def _read_source(source: ImportSource, root: Path, *, has_references: bool) -> Listing:
    """With references, and in a project without audio, a source that has none is taken for transcripts."""
    if not has_references or _needs_audio(root):
        return read_layout(source)
    with suppress(NoAudioListed):
        if (listing := read_layout(source)).items:
            return listing
    return _without_audio("transcripts", read_saved(source.path, str(source.path)), root)


def _needs_audio(root: Path) -> bool:
    return any(model.engine != "file" for model in Project(root).settings.models.values())


def _without_audio(layout: str, ids: Iterable[str], root: Path) -> Listing:
    """Where a model listens, these can only give references to the clips that are there."""
    known = {clip.id for clip in Project(root).clips}
    problem = "it has no audio, and a model needs it; give the audio as PATH" if _needs_audio(root) else ""
    return Listing(layout, [FoundClip(clip, None, problem="" if clip in known else problem) for clip in ids])


def _clip_for(item: FoundClip, options: ImportOptions) -> Clip:
    """Raises AsrsnapError, with the reason, for an item that makes no clip."""
    reference = item.cells.get("text", "")
    if item.problem or IGNORED.search(reference):
        raise AsrsnapError(item.problem or "its reference says that it is not to be scored")
    require_unicode(item.id, "its name")
    # A keyword that is not said would count as lost in every run.
    keywords = [word for word in items_of(";".join(options.keywords)) if not reference or _says(reference, word)]
    given = {
        "id": options.prefix + item.id,
        "language": options.language,
        "channel": options.channel,
        "tags": ";".join([item.cells.get("tags", ""), *options.tags]),
        "keywords": ";".join([item.cells.get("keywords", ""), *keywords]),
    }
    return clip_of(TableRow(0, without_empty(item.cells) | without_empty(given)))


def _says(reference: str, keyword: str) -> bool:
    """Whether the keyword stands in the reference, in any case, and not inside a longer word."""
    words = r"\s*".join(map(regex.escape, keyword.split()))
    edge = rf"(?!(?<={_SPACED}){_SPACED})"
    return regex.search(edge + words + edge, reference, regex.IGNORECASE | regex.V1) is not None


def _take(edit: CorpusEdit, item: FoundClip, clip: Clip, *, top: Path, check_audio: _AudioCheck) -> None:
    source = item.audio() if callable(item.audio) else item.audio
    if existing := edit.existing(clip.id):
        _complete(edit, existing, clip, source)
    elif source is None:
        edit.add(clip, None)
    elif isinstance(source, Path) and edit.was_a_clip(source, clip):
        edit.present += 1
    else:
        check_audio(source, clip.part)
        edit.add(replace(clip, audio=_wished_name(clip.id, source, top)), source)


def _wished_name(clip: str, source: Path | bytes, top: Path) -> str:
    """Audio keeps its place below the folder that was imported. Its accents are composed, as git on a Mac does."""
    if isinstance(source, bytes):
        within = Path(without_audio_suffix(clip) + suffix_for(source))
    elif source.is_relative_to(top) and ".." not in source.parts:
        within = source.relative_to(top)
    else:
        within = Path(source.name)
    return canonical((top.name / within).as_posix())


def _audio_checker(items: Sequence[FoundClip], options: ImportOptions) -> _AudioCheck:
    """A function that raises AudioError if a part does not decode. All parts of a recording are tried in one pass."""
    by_recording: dict[object, list[FoundClip]] = {}
    for item in items:
        by_recording.setdefault(item.audio, []).append(item)

    @cache
    def errors_in(recording: Path) -> dict[Part, AudioError]:
        parts = set()
        for item in by_recording[recording]:
            with suppress(AsrsnapError):  # it is reported in its turn
                parts.add(_clip_for(item, options).part)
        with open_stream(recording) as stream:
            return {part: result for part, result in cut_parts(stream, parts) if isinstance(result, AudioError)}

    def check(source: Path | bytes, part: Part) -> None:
        if isinstance(source, bytes):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "audio").write_bytes(source)
                decode(Path(folder, "audio"), *part)
        elif part in errors_in(source):
            raise errors_in(source)[part]

    return check


def _complete(edit: CorpusEdit, existing: Clip, clip: Clip, source: Path | bytes | None) -> None:
    """For a clip that is added again, only its empty cells are filled in."""
    is_same_part = existing.part == clip.part
    is_same_audio = source is None or (is_same_part and has_same_bytes(edit.corpus / existing.audio, source))
    if existing.id != clip.id or not is_same_audio:
        raise AsrsnapError("another clip has this id; give a --prefix to keep both")
    edit.present += 1
    known = cells_of(existing)
    missing = {column: value for column, value in cells_of(clip).items() if column not in known}
    if missing:
        edit.completed[existing.id] = missing
    if clip.text and existing.text not in ("", clip.text):
        edit.skip(clip.id, "clips.csv has another reference for it, which was kept")
    if clip.language and existing.language not in ("", clip.language):
        edit.skip(clip.id, "clips.csv has another language for it, which was kept")


def _drawing_order(items: Sequence[FoundClip], *, seed: int, balance: str | None) -> list[FoundClip]:
    """Shuffled, with those that cannot be imported last. The values of the column `balance` take turns."""
    column = column_name(balance or "")
    columns = {name for item in items for name in item.cells}
    if column and column not in columns:
        raise AsrsnapError(f"--balance: there is no column {quoted(column)}. {suggestion(column, columns)}")
    groups: dict[str, list[FoundClip]] = {}
    for item in sorted(items, key=lambda item: (bool(item.problem), seeded_order(item.id, seed))):
        groups.setdefault(item.cells.get(column, ""), []).append(item)
    return [item for turn in zip_longest(*groups.values()) for item in turn if item]
