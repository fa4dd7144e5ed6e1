"""Common Voice Spontaneous Speech: `ss-corpus-XX.tsv` beside the folder `audios`."""

from asrsnap.curation.layouts.columns import clip_in_row, read_columns
from asrsnap.curation.layouts.found import Found, Listing, Source
from asrsnap.curation.layouts.tables import parse_rows
from asrsnap.files import read_text

_PREFIX = "ss-corpus-"  # the language's code follows
# The other columns hold the question that was answered, votes and measurements. Clips are named after their files.
_WANTED = ("audio_file", "transcription", "client_id", "age", "gender", "accents", "variant", "split")


def read_spontaneous(source: Source) -> Listing | None:
    tables = [path for path in source.files if path.name.startswith(_PREFIX) and path.suffix == ".tsv"]
    if not tables:
        return None
    items: list[Found] = []
    for path in tables:
        rows = parse_rows(read_text(path), path)
        if not source.text_column:
            rows = [{name: cell for name, cell in row.items() if name in _WANTED} for row in rows]
        # The table's own `language` is a name, which for a small language nobody may know.
        rows = [row | {"language": path.stem.removeprefix(_PREFIX)} for row in rows]
        columns = read_columns(rows, source.text_column, path)
        items += [clip_in_row(row, columns, folder=path.parent, top=path.parent) for row in rows]
    return Listing("Common Voice Spontaneous", items)
