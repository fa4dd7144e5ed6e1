"""clips.csv"""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from asrsnap.corpus.table import Row, Table, parse_table
from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.records.clip import Clip
from asrsnap.records.ids import canonical, collisions, id_problem, leaves_its_folder
from asrsnap.wording import listing, plural, quoted

COLUMNS = ("id", "audio", "text", "language", "tags", "keywords", "context", "start", "end", "channel")
TEXT_ALIASES = ("transcription", "transcript", "sentence", "reference", "normalized_text", "raw_text", "ref", "wrd")
_CHANNELS = {"left": 0, "right": 1}


def parse_manifest(text: str, place: str = "clips.csv") -> Table:
    table = parse_table(text, place, needs=("id", "audio"), knows=COLUMNS)
    # Left as a label, such a column would quietly leave every clip without a reference.
    if "text" not in table.columns and (aliases := [name for name in TEXT_ALIASES if name in table.columns]):
        raise AsrsnapError(f'{place}: references go in a column named "text". Rename {quoted(aliases[0])}.')
    return table


def clips_of(table: Table, place: str = "clips.csv") -> list[Clip]:
    clips, problems = [], []
    for row in table.rows:
        try:
            clips.append(clip_of(row))
        except AsrsnapError as error:
            problems.append(f"{place}, line {row.line}: {error}")
    for at, first, why in collisions(clip.id for clip in clips):
        clip = clips[at]
        problems.append(
            f"{place}, line {clip.line}: id {quoted(clip.id)} {why} (line {clips[first].line}). Rename one."
        )
    if len(problems) > 1:
        raise AsrsnapError(f"{place} has {plural(len(problems), 'problem')}:\n{listing(problems)}")
    if problems:
        raise AsrsnapError(problems[0])
    return clips


def row_id(cells: Mapping[str, str]) -> str:
    """The id, or else the audio's path without its suffix."""
    if "id" in cells or "audio" not in cells:
        return canonical(cells.get("id", ""))
    path = PurePosixPath(cells["audio"].replace("\\", "/"))
    return canonical(str(path).removesuffix(path.suffix))


def clip_of(row: Row) -> Clip:
    cells = row.cells
    name, audio = row_id(cells), cells.get("audio", "").replace("\\", "/")
    if audio and leaves_its_folder(audio):
        raise AsrsnapError(f"audio {quoted(audio)} is outside corpus/. Import it with `asrsnap add`.")
    if not name:
        raise AsrsnapError("the row has neither an id nor audio. Fill in one, or delete the row.")
    if problem := id_problem(name):
        raise AsrsnapError(problem)
    if name.isdecimal() and (stem := PurePosixPath(audio).stem) != name and stem.lstrip("0") == name:
        raise AsrsnapError(
            f"id {name} has audio {quoted(audio)}: a spreadsheet may have dropped its zeros. Write the id as {stem} "
            "and format the column as text, or choose an id that is not a number."
        )
    start, end = _seconds(cells, "start"), _seconds(cells, "end")
    if end is not None and end <= (start or 0):
        raise AsrsnapError(f"end {end:g} is not after start {start or 0:g}.")
    return Clip(
        id=name,
        audio=audio,
        text=cells.get("text", ""),
        language=language_code(cells.get("language", "")),
        tags=_items(cells.get("tags")),
        keywords=_items(cells.get("keywords")),
        context=cells.get("context", ""),
        start=start or None,
        end=end,
        channel=parse_channel(cells["channel"]) if "channel" in cells else None,
        labels={column: value for column, value in cells.items() if column not in COLUMNS},
        line=row.line,
    )


def cells_of(clip: Clip) -> dict[str, str]:
    numbers = {"start": clip.start, "end": clip.end, "channel": clip.channel}
    cells = {
        "id": clip.id,
        "audio": clip.audio,
        "text": clip.text,
        "language": clip.language,
        "tags": ";".join(clip.tags),
        "keywords": ";".join(clip.keywords),
        "context": clip.context,
        **{name: f"{number:.10g}" for name, number in numbers.items() if number is not None},
        **clip.labels,
    }
    return {column: value for column, value in cells.items() if value}


def with_clips(table: Table, clips: list[Clip]) -> Table:
    rows = [*table.rows, *(Row(0, cells_of(clip)) for clip in clips)]
    columns = list(dict.fromkeys([*table.columns, *(column for row in rows for column in row.cells if column)]))
    return replace(table, columns=columns, rows=rows)


def parse_channel(written: str) -> int:
    if written.lower() in _CHANNELS:
        return _CHANNELS[written.lower()]
    if not written.removesuffix(".0").isdecimal():
        raise AsrsnapError(f"channel {quoted(written)} is not a number from 0, left or right.")
    return int(float(written))


def _items(cell: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, cell.split(";"))))) if cell else ()


def _seconds(cells: Mapping[str, str], column: str) -> float | None:
    if column not in cells:
        return None
    try:
        seconds = float(cells[column].replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise AsrsnapError(f"{column} {quoted(cells[column])} is not a number of seconds, such as 12.5.")
    return seconds
