"""add, augment, synth and slices"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrsnap.cli.shared import EXISTING, FILE, Amount, Decorator, here, say, slice_option, tag_option
from asrsnap.errors import AsrsnapError
from asrsnap.wording import printable

if TYPE_CHECKING:
    from asrsnap.curation.editing import Additions

_seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Another seed gives another random choice."
)


@click.command()
@click.argument("path", type=EXISTING)
@click.option("--language", default="", help="The language of every clip.")
@tag_option
@click.option("--keyword", "keywords", multiple=True, help="A word that must not be lost, for the clips that say it.")
@click.option("--prefix", default="", help="Put in front of every id, such as calls/.")
@click.option("--channel", default="", help="0, 1, ..., left or right. By default they are mixed.")
@click.option("--text", type=FILE, help="A list of references, each after its audio's name or path.")
@click.option("--text-column", help="The column of a table that holds the references.")
@click.option("--sample", type=click.IntRange(1), help="Take only this many, at random.")
@click.option("--balance", metavar="COLUMN", help="Spread the sample evenly over this column's values.")
@_seed_option
def add(path: Path, **options: Any) -> None:
    """Import audio and references.

    PATH is audio (perhaps with .txt, .lab, .srt or .vtt files), a CSV, TSV, JSON Lines or Parquet table, or a
    corpus laid out as NeMo, Kaldi, Common Voice, audiofolder, LibriSpeech, LJSpeech, TIMIT or Lhotse.
    """
    from asrsnap.curation.import_options import ImportOptions
    from asrsnap.curation.importing import import_clips

    if options["balance"] and not options["sample"]:
        raise click.UsageError("--balance goes with --sample.")
    _print(import_clips(here().root, path, ImportOptions(**options), say))


def _amounts(name: str, *, within: tuple[float, float], metavar: str, help: str) -> Decorator:
    return click.option(name, multiple=True, type=Amount(*within), metavar=metavar, help=help)


@click.command()
@slice_option
@click.option("--sample", type=click.IntRange(1), help="Derive from only this many clips.")
@_amounts("--snr", within=(-30, 80), metavar="DB", help="Add noise at this signal-to-noise ratio.")
@click.option("--noise", multiple=True, metavar="white|FILE", help="The noise or music for --snr and --silence.")
@click.option("--telephone", is_flag=True, help="300 to 3400 Hz, through mu-law.")
@click.option("--codec", multiple=True, type=click.Choice(["opus", "mp3", "vorbis", "gsm"]))
@_amounts("--speed", within=(0.25, 4), metavar="FACTOR", help="Play faster or slower.")
@_amounts("--gain", within=(-60, 60), metavar="DB", help="Louder or quieter; past full scale it clips.")
@_amounts("--clipping", within=(0.0001, 0.5), metavar="SHARE", help="Flatten this share of the samples.")
@_amounts("--reverb", within=(0.05, 10), metavar="SECONDS", help="A room with this RT60.")
@_amounts("--pad", within=(0.01, 600), metavar="SECONDS", help="Silence before and after.")
@_amounts("--silence", within=(0.1, 600), metavar="SECONDS", help="A clip with no speech, and each --noise alone.")
@click.option("--join", type=click.IntRange(0, 10_000), default=0, metavar="N", help="Clips that join two languages.")
@_amounts("--long", within=(0.1, 180), metavar="MINUTES", help="One recording made of many clips.")
@tag_option
@_seed_option
def augment(**options: Any) -> None:
    """Derive harder clips from the ones you have.

    Each value makes one `condition`, and most options can be repeated: --snr 20 --snr 10 --telephone
    """
    from asrsnap.curation import augmenting
    from asrsnap.curation.variants import Recipe

    if options["noise"] and not (options["snr"] or options["silence"]):
        raise click.UsageError("--noise goes with --snr or --silence.")
    if not any(value for name, value in options.items() if name not in ("slices", "sample", "tags", "seed")):
        raise click.UsageError("name at least one effect, such as --snr 10.")
    _print(augmenting.augment(here().root, Recipe(**options)))


@click.command()
@click.argument("sentences", type=FILE)
@click.option("--voice", default="espeak", show_default=True, help="espeak, espeak:NAME or piper:NAME.")
@click.option("--language", default="", help="For sentences that do not give their own.")
@tag_option
def synth(sentences: Path, **options: Any) -> None:
    """Speak sentences into the corpus, with espeak-ng or Piper.

    SENTENCES has one to a line, or is a CSV with the columns of clips.csv, `voice`, and `say`.
    """
    from asrsnap.curation.synthesis import synthesize

    _print(synthesize(here().root, sentences, **options))


@click.command()
def slices() -> None:
    """List the slices, and how many clips each has."""
    from asrsnap.records.clip import slices_of
    from asrsnap.report.layout import table

    rows = [[printable(name), f"{len(clips):,}"] for name, clips in slices_of(here().clips).items()]
    for line in table(rows):
        click.echo(line)


def _print(additions: "Additions") -> None:
    from asrsnap.report.corpus import addition_lines

    for line in addition_lines(additions):
        click.echo(line)
    if not additions.added and not additions.present:
        raise AsrsnapError("There was nothing to add.")
