"""add, augment, synth and slices"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrsnap.cli.shared import EXISTING, FILE, Decorator, here, say, slice_option, tag_option
from asrsnap.errors import AsrsnapError
from asrsnap.wording import listing, plural, printable

if TYPE_CHECKING:
    from asrsnap.curation.editing import CorpusEdit

_seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)


def _grow(steps: Callable[["CorpusEdit"], Iterator[None]], total: int | None = None) -> None:
    from tqdm import tqdm

    from asrsnap.curation.editing import editing

    project = here()
    with editing(project.root, project.state / "corpus.lock") as edit:
        for _ in tqdm(steps(edit), total=total, unit="clip", disable=None, leave=False):
            pass
    bare = sum(not clip.text for clip in edit.added)
    details = [f"{bare:,} with no reference" if bare else "", f"{edit.present:,} already there" if edit.present else ""]
    details.append(f"{len(edit.completed):,} of those had empty cells filled in" if edit.completed else "")
    click.echo(f"Added {'; '.join(filter(None, [plural(len(edit.added), 'clip'), *details]))}.")
    for why, clips in list(edit.skipped.items())[:30]:
        some = ", ".join(clips[:5]) + (f" and {len(clips) - 5:,} more" if clips[5:] else "")
        click.echo(printable(f"Skipped {len(clips):,} ({some}): {why}."))
    if rest := sum(map(len, list(edit.skipped.values())[30:])):
        click.echo(f"Skipped {rest:,} more, for other reasons.")
    if edit.strays:
        click.echo(
            f"corpus.dvc now also tracks audio that no clip uses:\n{listing(list(map(printable, edit.strays)))}\n"
            "If another branch left it, delete it and run `dvc add corpus` before you push."
        )
    if not edit.added and not edit.present:
        raise AsrsnapError("There was nothing to add.")
    if edit.added or edit.completed:
        click.echo("Next: dvc repro && pytest --snapshot-update")


@click.command()
@click.argument("path", type=EXISTING)
@click.option("--language", default="", help="The language of every clip.")
@tag_option
@click.option("--prefix", default="", help="Put in front of every id, such as calls/.")
@click.option("--channel", default="", help="0, 1, ..., left or right. By default they are mixed.")
@click.option("--text", type=FILE, help="References by id: `id<TAB>text`, `id: text` or JSON Lines.")
@click.option("--text-column", help="The column of a table that holds the references.")
@click.option("--sample", type=click.IntRange(1), help="Take only this many, at random.")
@click.option("--balance", metavar="COLUMN", help="Spread the sample evenly over this column's values.")
@_seed_option
def add(path: Path, text: Path | None, text_column: str | None, **batch: Any) -> None:
    """Import audio and references.

    PATH is audio (with or without .txt or .lab files), a CSV, TSV or JSON Lines table, or a corpus laid out
    as NeMo, Kaldi, Common Voice, audiofolder, LibriSpeech, LJSpeech or Lhotse.
    """
    from asrsnap.curation.importing import Batch, import_items
    from asrsnap.curation.layouts.detect import read_layout
    from asrsnap.curation.layouts.folders import read_references
    from asrsnap.languages import language_code

    if batch["balance"] and not batch["sample"]:
        raise click.UsageError("--balance goes with --sample.")
    language_code(batch["language"])
    # A file may be a link into a store with meaningless names, so only its folder is resolved.
    top = path.resolve() if path.is_dir() else path.parent.resolve()
    found = read_layout(top if path.is_dir() else top / path.name, text_column)
    for line in [f"Found {plural(len(found.items), 'clip')} ({found.layout}).", *found.notes]:
        say(line)
    chosen = Batch(references=read_references(text) if text else None, **batch)
    _grow(lambda edit: import_items(edit, found.items, top, chosen), chosen.sample or len(found.items))


def _amounts(name: str, low: float, high: float, metavar: str, help: str) -> Decorator:
    return click.option(name, multiple=True, type=click.FloatRange(low, high), metavar=metavar, help=help)


@click.command()
@slice_option
@click.option("--sample", type=click.IntRange(1), help="Derive from only this many clips.")
@_amounts("--snr", -30, 80, "DB", "Add noise at this signal-to-noise ratio.")
@click.option("--noise", multiple=True, metavar="white|FILE", help="The noise or music for --snr and --silence.")
@click.option("--telephone", is_flag=True, help="300 to 3400 Hz, through mu-law.")
@click.option("--codec", multiple=True, type=click.Choice(["opus", "mp3", "vorbis", "gsm"]))
@_amounts("--speed", 0.25, 4, "FACTOR", "Play faster or slower.")
@_amounts("--gain", -60, 60, "DB", "Louder or quieter; past full scale it clips.")
@_amounts("--clipping", 0.0001, 0.5, "SHARE", "Flatten this share of the samples.")
@_amounts("--reverb", 0.05, 10, "SECONDS", "A room with this RT60.")
@_amounts("--pad", 0.01, 600, "SECONDS", "Silence before and after.")
@_amounts("--silence", 0.1, 600, "SECONDS", "A clip with no speech, and one of each --noise alone.")
@click.option("--join", type=click.IntRange(0, 10_000), default=0, metavar="N", help="Clips that join two languages.")
@_amounts("--long", 0.1, 180, "MINUTES", "One recording made of many clips.")
@tag_option
@_seed_option
def augment(slices: tuple[str, ...], sample: int | None, **wanted: Any) -> None:
    """Derive harder clips from the ones you have.

    Each value makes one `condition`, and most options can be repeated: --snr 20 --snr 10 --telephone
    """
    from asrsnap.curation import augmenting
    from asrsnap.curation.importing import seeded_order
    from asrsnap.records.clip import select

    if wanted["noise"] and not (wanted["snr"] or wanted["silence"]):
        raise click.UsageError("--noise goes with --snr or --silence.")
    if not any(value for name, value in wanted.items() if name not in ("tags", "seed")):
        raise click.UsageError("name at least one effect, such as --snr 10.")
    originals = [c for c in select(here().clips, slices) if c.audio and not c.audio.startswith(f"{augmenting.FOLDER}/")]
    sources = (
        sorted(originals, key=lambda clip: seeded_order(clip.id, wanted["seed"]))[:sample] if sample else originals
    )
    _grow(lambda edit: augmenting.augment(edit, sources, augmenting.Recipe(**wanted)))


@click.command()
@click.argument("sentences", type=FILE)
@click.option("--voice", default="espeak", show_default=True, help="espeak, espeak:NAME or piper:NAME.")
@click.option("--language", default="", help="For sentences that do not give their own.")
@tag_option
def synth(sentences: Path, **how: Any) -> None:
    """Speak sentences into the corpus, with espeak-ng or Piper.

    SENTENCES has one to a line, or is a CSV with the columns of clips.csv, `voice`, and `say`.
    """
    from asrsnap.curation.synthesis import read_sentences, synthesize

    rows = read_sentences(sentences)
    _grow(lambda edit: synthesize(edit, rows, **how), len(rows))


@click.command()
def slices() -> None:
    """List the slices, and how many clips each has."""
    from asrsnap.records.clip import slices_of
    from asrsnap.report.layout import table

    for line in table([[name, f"{len(clips):,}"] for name, clips in slices_of(here().clips).items()]):
        click.echo(line)
