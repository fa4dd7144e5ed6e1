"""`asrsnap add`: from what a layout lists to clips in the corpus."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click
import regex

from asrsnap.audio.decoders import AudioError, open_stream
from asrsnap.audio.samples import cut_parts, decode
from asrsnap.audio.suffixes import suffix_for, without_audio_suffix
from asrsnap.commands.add.layouts import read_layout
from asrsnap.commands.add.listing import Found, Listing, NoAudioListed, Source
from asrsnap.commands.add.references import cut_into_cues, named_in, read_cues, with_listed_references
from asrsnap.commands.corpus_edits import (
    Additions,
    CorpusEdit,
    editing,
    has_same_bytes,
    print_additions,
    seeded_order,
    with_progress,
)
from asrsnap.commands.shared import EXISTING, FILE, here, say, seed_option, tag_option, warn_of_exposure
from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import cells_of, clip_of, items_of, parse_channel, without_empty
from asrsnap.corpus.subtitles import IGNORED
from asrsnap.corpus.table import Row, column_name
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
    root = here().root
    print_additions(import_clips(root, path, ImportOptions(**options), say))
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


def clip_for(item: Found, options: ImportOptions) -> Clip:
    reference = item.cells.get("text", "")
    # A keyword that is not said would count as lost in every run.
    keywords = [word for word in items_of(";".join(options.keywords)) if not reference or _says(reference, word)]
    given = {
        "id": options.prefix + item.id,
        "language": options.language,
        "channel": options.channel,
        "tags": ";".join([item.cells.get("tags", ""), *options.tags]),
        "keywords": ";".join([item.cells.get("keywords", ""), *keywords]),
    }
    return clip_of(Row(0, without_empty(item.cells) | without_empty(given)))


def _says(reference: str, keyword: str) -> bool:
    """Whether the keyword stands in the reference, in any case, and not inside a longer word."""
    words = r"\s*".join(map(regex.escape, keyword.split()))
    edge = rf"(?!(?<={_SPACED}){_SPACED})"
    return regex.search(edge + words + edge, reference, regex.IGNORECASE | regex.V1) is not None


def import_clips(root: Path, path: Path | None, options: ImportOptions, say: Callable[[str], None]) -> Additions:
    language_code(options.language)
    parse_channel(options.channel)
    cues = read_cues(options.text) if options.text else None
    source = Source.at(path or root, options.text_column, has_timed_references=cues is not None, whole=options.whole)
    if options.text and not path:
        listing = _without_audio("references", named_in(options.text, cues), root)
    else:
        listing = _read_source(source, options, root)
    items = listing.items
    if options.text and cues is not None:
        whole = options.whole or not any(item.audio for item in items)
        items = cut_into_cues(items, cues, options.text, whole=whole)
    elif options.text:
        items = with_listed_references(items, options.text)
    for line in [f"Found {plural(len(items), 'clip')} ({listing.layout}).", *listing.notes]:
        say(line)
    if options.sample:
        items = drawing_order(items, seed=options.seed, balance=options.balance)
    with editing(root) as edit:
        importer = _Importer(edit, items, source.folder, options)
        for item in with_progress(items, options.sample):
            # Clips already there count too, so that drawing the same sample again adds nothing.
            if len(edit.result.added) + edit.result.present == options.sample:
                break
            importer.take(item)
    for keyword in items_of(";".join(options.keywords)):
        if edit.result.added and not any(keyword in clip.keywords for clip in edit.result.added):
            say(f"No new clip's reference has the keyword {quoted(keyword)}, so none was given it.")
    return edit.result


def _read_source(source: Source, options: ImportOptions, root: Path) -> Listing:
    """With references, and in a project without audio, a source that has none is taken for transcripts."""
    may_be_transcripts = options.text is not None and not _needs_audio(root)
    try:
        listing = read_layout(source)
        if listing.items or not may_be_transcripts:
            return listing
    except NoAudioListed:
        if not may_be_transcripts:
            raise
    return _without_audio("transcripts", read_saved(source.path, str(source.path)), root)


def _needs_audio(root: Path) -> bool:
    return any(model.engine != "file" for model in Project(root).settings.models.values())


def _without_audio(layout: str, ids: Iterable[str], root: Path) -> Listing:
    """Where a model listens, these can only give references to the clips that are there."""
    known = {clip.id for clip in Project(root).clips}
    problem = "it has no audio, and a model needs it; give the audio as PATH" if _needs_audio(root) else ""
    return Listing(layout, [Found(clip, None, problem="" if clip in known else problem) for clip in ids])


class _Importer:
    def __init__(self, edit: CorpusEdit, items: Sequence[Found], top: Path, options: ImportOptions) -> None:
        self._edit = edit
        self._top = top
        self._options = options
        self._errors: dict[tuple[Path, Part], AudioError] = {}
        self._unchecked: dict[Path, list[Found]] = {}  # by recording
        for item in items:
            if isinstance(item.audio, Path):
                self._unchecked.setdefault(item.audio, []).append(item)

    def take(self, item: Found) -> None:
        """Add the item, or note why not."""
        try:
            self._take(item)
        except AudioError as error:
            self._edit.skip(item.id, f"its audio {error}")
        except AsrsnapError as error:
            self._edit.skip(item.id, str(error).rstrip("."))

    def _take(self, item: Found) -> None:
        if item.problem:
            raise AsrsnapError(item.problem)
        if IGNORED.search(item.cells.get("text", "")):
            raise AsrsnapError("its reference says that it is not to be scored")
        require_unicode(item.id, "its name")
        clip = clip_for(item, self._options)
        source = item.audio() if callable(item.audio) else item.audio
        existing = self._edit.existing(clip.id)
        if existing:
            _complete(self._edit, existing, clip, source)
        elif source is None:
            self._edit.add(clip, None)
        elif isinstance(source, Path) and self._edit.was_a_clip(source, clip):
            self._edit.result.present += 1
        else:
            self._check_audio(source, clip.part)
            self._edit.add(replace(clip, audio=self._wished_name(clip.id, source)), source)

    def _wished_name(self, clip: str, source: Path | bytes) -> str:
        """Audio keeps its place below the folder that was imported. Its accents are composed, as git on a Mac does."""
        if isinstance(source, bytes):
            within = Path(without_audio_suffix(clip) + suffix_for(source))
        elif source.is_relative_to(self._top) and ".." not in source.parts:
            within = source.relative_to(self._top)
        else:
            within = Path(source.name)
        return canonical((self._top.name / within).as_posix())

    def _check_audio(self, source: Path | bytes, part: Part) -> None:
        """Raises AudioError if the part does not decode. All parts of a recording are tried in one pass."""
        if isinstance(source, bytes):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "audio").write_bytes(source)
                decode(Path(folder, "audio"), *part)
            return
        parts = set()
        for item in self._unchecked.pop(source, []):
            with suppress(AsrsnapError):  # it is reported in its turn
                parts.add(clip_for(item, self._options).part)
        if parts:
            self._errors |= {(source, part): error for part, error in _errors_in(source, parts).items()}
        if (source, part) in self._errors:
            raise self._errors[source, part]


def _errors_in(recording: Path, parts: set[Part]) -> dict[Part, AudioError]:
    try:
        with open_stream(recording) as stream:
            return {part: result for part, result in cut_parts(stream, parts) if isinstance(result, AudioError)}
    except AudioError as error:
        return dict.fromkeys(parts, error)


def _complete(edit: CorpusEdit, existing: Clip, clip: Clip, source: Path | bytes | None) -> None:
    """For a clip that is added again, only its empty cells are filled in."""
    is_same_part = existing.part == clip.part
    is_same_audio = source is None or (is_same_part and has_same_bytes(edit.corpus / existing.audio, source))
    if existing.id != clip.id or not is_same_audio:
        raise AsrsnapError("another clip has this id; give a --prefix to keep both")
    edit.result.present += 1
    known = cells_of(existing)
    missing = {column: value for column, value in cells_of(clip).items() if column not in known}
    if missing:
        edit.result.completed[existing.id] = missing
    if clip.text and existing.text not in ("", clip.text):
        edit.skip(clip.id, "clips.csv has another reference for it, which was kept")
    if clip.language and existing.language not in ("", clip.language):
        edit.skip(clip.id, "clips.csv has another language for it, which was kept")


def drawing_order(items: Sequence[Found], *, seed: int, balance: str | None) -> list[Found]:
    """Shuffled, with those that cannot be imported last. The values of the column `balance` take turns."""
    column = column_name(balance or "")
    columns = {name for item in items for name in item.cells}
    if column and column not in columns:
        raise AsrsnapError(f"--balance: there is no column {quoted(column)}. {suggestion(column, columns)}")
    groups: dict[str, list[Found]] = {}
    for item in sorted(items, key=lambda item: (bool(item.problem), seeded_order(item.id, seed))):
        groups.setdefault(item.cells.get(column, ""), []).append(item)
    return [item for turn in zip_longest(*groups.values()) for item in turn if item]
