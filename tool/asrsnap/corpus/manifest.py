"""clips.csv: from its rows to clips, and back."""

import math
import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from asrsnap.corpus.table import Table, TableRow, parse_table
from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.records.clip import Clip
from asrsnap.records.ids import canonical, collisions, id_problem, leaves_its_folder
from asrsnap.wording import listing, plural, quoted

COLUMNS = ("id", "audio", "text", "language", "tags", "keywords", "context", "start", "end", "channel")
# What other tools call the column of references.
TEXT_ALIASES = (
    "transcription", "transcript", "sentence", "reference", "normalized_text", "raw_text", "ref", "wrd", "ref_text",
    "reference_text", "ground_truth",
)  # fmt: skip
_NAMED_CHANNELS = {"left": 0, "right": 1}


def parse_manifest(text: str, place: str = "clips.csv") -> Table:
    table = parse_table(text, place, needs=("id", "audio"), knows=COLUMNS)
    aliases = [name for name in TEXT_ALIASES if name in table.columns]
    # Left as a label, such a column would quietly leave every clip without a reference.
    if aliases and "text" not in table.columns:
        raise AsrsnapError(f'{place}: references go in a column named "text". Rename {quoted(aliases[0])}.')
    return table


def clips_of(table: Table, place: str = "clips.csv") -> list[Clip]:
    """The table's clips. The error for a bad table lists all of its problems."""
    clips, problems = [], []
    for row in table.rows:
        try:
            clips.append(clip_of(row))
        except AsrsnapError as error:
            problems.append(f"{place}, line {row.line}: {error}")
    for collision in collisions(clip.id for clip in clips):
        clip, earlier = clips[collision.position], clips[collision.earlier_position]
        problem = f"id {quoted(clip.id)} {collision.why} (line {earlier.line}). Rename one."
        problems.append(f"{place}, line {clip.line}: {problem}")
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


def as_on_disk(folder: Path, written: str) -> str:
    """A path within the folder, with each name spelled as the disk has it.

    A Mac saves é as e and an accent, and people type it as one character. To Linux and Windows those are two names.
    """
    if written.isascii():
        return written
    names: list[str] = []
    for name in written.split("/"):
        spellings = [name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]
        names.append(next((one for one in spellings if os.path.lexists(folder / "/".join([*names, one]))), name))
    return "/".join(names)


def clip_of(row: TableRow) -> Clip:
    cells = row.cells
    name = row_id(cells)
    audio = cells.get("audio", "").replace("\\", "/")
    _check_names(name, audio)
    start, end = _seconds(cells, "start"), _seconds(cells, "end")
    if end is not None and end <= (start or 0):
        raise AsrsnapError(f"end {end:g} is not after start {start or 0:g}.")
    return Clip(
        id=name,
        audio=audio,
        text=cells.get("text", ""),
        language=language_code(cells.get("language", "")),
        tags=items_of(cells.get("tags", "")),
        keywords=items_of(cells.get("keywords", "")),
        context=cells.get("context", ""),
        start=start or None,
        end=end,
        channel=parse_channel(cells.get("channel", "")),
        labels={column: value for column, value in cells.items() if column not in COLUMNS},
        line=row.line,
    )


def cells_of(clip: Clip) -> dict[str, str]:
    """The clip as a row of clips.csv, without its empty cells."""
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
    return without_empty(cells)


def without_empty(cells: Mapping[str, str]) -> dict[str, str]:
    return {column: value for column, value in cells.items() if value}


def items_of(cell: str) -> tuple[str, ...]:
    """The tags or keywords in a cell, each once."""
    if not cell:
        return ()
    items = (item.strip() for item in cell.split(";"))
    return tuple(dict.fromkeys(item for item in items if item))


def parse_channel(written: str) -> int | None:
    if not written:
        return None
    if written.lower() in _NAMED_CHANNELS:
        return _NAMED_CHANNELS[written.lower()]
    digits = written.removesuffix(".0")  # pandas writes a column with gaps as floats
    if not digits.isdecimal() or len(digits) > 4:
        raise AsrsnapError(f"channel {quoted(written)} is not a number from 0, left or right.")
    return int(digits)


def parse_number(written: str) -> float:
    """It may have a decimal comma. NaN if it is no number."""
    try:
        return float(written.replace(",", "."))
    except ValueError:
        return math.nan


def _check_names(name: str, audio: str) -> None:
    if audio and leaves_its_folder(audio):
        raise AsrsnapError(f"audio {quoted(audio)} is outside corpus/. Import it with `asrsnap add`.")
    if not name:
        raise AsrsnapError("the row has neither an id nor audio. Fill in one, or delete the row.")
    problem = id_problem(name)
    if problem:
        raise AsrsnapError(problem)
    if name.isdecimal():
        stem = PurePosixPath(audio).stem
        if stem != name and stem.lstrip("0") == name:
            raise AsrsnapError(
                f"id {name} has audio {quoted(audio)}: a spreadsheet may have dropped its zeros. Write the id as "
                f"{stem} and format the column as text, or choose an id that is not a number."
            )


def _seconds(cells: Mapping[str, str], column: str) -> float | None:
    if column not in cells:
        return None
    seconds = parse_number(cells[column])
    if not 0 <= seconds < 10**9:
        raise AsrsnapError(f"{column} {quoted(cells[column])} is not a number of seconds, such as 12.5.")
    return seconds
