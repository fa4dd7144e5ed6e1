"""The list of layouts, and telling which of them a path has."""

from collections.abc import Callable

from asrsnap.curation.layouts.audio_files import read_audio_files
from asrsnap.curation.layouts.found import Listing, Source
from asrsnap.curation.layouts.kaldi import read_kaldi, read_librispeech
from asrsnap.curation.layouts.lhotse import read_lhotse
from asrsnap.curation.layouts.parquet import read_packed
from asrsnap.curation.layouts.tables import read_spontaneous, read_tables

# Each returns None for a source that is not its own. The first to answer wins, so the most particular come first.
LAYOUTS: tuple[Callable[[Source], Listing | None], ...] = (
    read_kaldi,
    read_lhotse,
    read_librispeech,
    read_spontaneous,
    read_tables,
    read_packed,
)


def read_layout(source: Source) -> Listing:
    """Whatever has none of the layouts is taken for plain audio files."""
    for read in LAYOUTS:
        listing = read(source)
        if listing is not None:
            return listing
    return read_audio_files(source)
