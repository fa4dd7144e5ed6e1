"""`add --text`: a list of references, or cues, matched to the audio by id, by path or by bare name."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.audio.suffixes import without_audio_suffix
from asrsnap.commands.add.columns import ALIASES, KNOWN_COLUMNS, cells_of_record
from asrsnap.commands.add.listing import FoundClip, clips_of_cues, read_maybe_gzipped
from asrsnap.corpus.jsonlines import is_json, parse_objects
from asrsnap.corpus.manifest import without_empty
from asrsnap.corpus.subtitles import Cue, parse_cues
from asrsnap.corpus.table import find_header, parse_table, split_lines
from asrsnap.corpus.text_lists import Listed, parse_named
from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import canonical
from asrsnap.wording import quoted

References = Mapping[str, Listed | list[Cue]]  # by the name that their file gives
_Parts = tuple[str, ...]  # of a path, in folded case and without its suffix
_KEY_COLUMNS = (*ALIASES["id"], *ALIASES["audio"])


def read_references_to_add(path: Path) -> References:
    """STM names its recordings. Subtitles do not, so their file's name stands in."""
    text = read_maybe_gzipped(path)
    cues = parse_cues(text, str(path))
    if cues is None:
        return {canonical(entry.id): entry for entry in _entries(text, str(path))}
    if cues and cues[0].is_word:
        raise AsrsnapError(f"{path} is CTM, which times single words. Give the references as STM or as a list.")
    by_recording: dict[str, list[Cue]] = {}
    for cue in cues:
        if cue.text:
            by_recording.setdefault(canonical(cue.recording or path.stem), []).append(cue)
    return by_recording


def with_references(
    items: Sequence[FoundClip], references: References, path: Path, *, whole: bool = False
) -> list[FoundClip]:
    """Each item with its reference, or cut into its cues. A name that fits several is given to none."""
    match list(references.items()):
        case []:
            raise AsrsnapError(f"{path} lists no references.")
        case [(stem, [Cue(recording=""), *_] as cues)] if not any(_match(items, [stem])):
            # Subtitles go with the only recording, whatever its name. Among several, `talk.en.srt` goes with `talk`.
            references = {canonical(items[0].id) if len(items) == 1 else Path(stem).stem: cues}
    matches = _match(items, references)
    if items and not any(matches):
        raise AsrsnapError(
            f"{path} names none of the audio. Its first name is {quoted(next(iter(references)))}, "
            f"and the first clip is {quoted(items[0].id)}."
        )
    claims = Counter(name for names in matches for name in names)
    clips = []
    for item, names in zip(items, matches, strict=True):
        if len(names) > 1 or any(claims[name] > 1 and name != canonical(item.id) for name in names):
            clips.append(replace(item, problem=f"its name is not unique in {path.name}; list it with its folder"))
        elif not names or item.problem:
            clips.append(item)
        elif isinstance(reference := references[names[0]], Listed):
            cells = without_empty({"text": reference.text, "speaker": reference.speaker})
            clips.append(replace(item, cells=item.cells | cells))
        elif item.cells.get("start") or item.cells.get("end"):
            raise AsrsnapError(f"{path} has times, and {quoted(item.id)} is a segment already. Name the audio itself.")
        else:
            clips += clips_of_cues(item, reference, whole=whole or not item.audio)
    return clips


def _entries(text: str, place: str) -> list[Listed]:
    if is_json(text):
        records = parse_objects(text, place)
        return [_entry_of(line, cells_of_record(record, f"{place}, line {line}"), place) for line, record in records]
    header = find_header(split_lines(text), needs=ALIASES["text"], knows=KNOWN_COLUMNS)
    if header and not set(_KEY_COLUMNS).isdisjoint(header.columns):
        table = parse_table(text, place, needs=ALIASES["text"], knows=KNOWN_COLUMNS, literal_quotes=header.is_plain_tsv)
        return [_entry_of(row.line, row.cells, place) for row in table.rows]
    return parse_named(text, place)


def _entry_of(line: int, cells: dict[str, str], place: str) -> Listed:
    names = [cells[column] for column in _KEY_COLUMNS if cells.get(column)]
    if not names:
        raise AsrsnapError(f'{place}, line {line}: an entry has no "id" and no "audio".')
    texts = [cells[column] for column in ALIASES["text"] if cells.get(column)]
    return Listed(line, names[0], texts[0] if texts else "")


def _match(items: Sequence[FoundClip], keys: Collection[str]) -> list[list[str]]:
    """For each item, the keys that fit it best."""
    unused = set(keys) - {canonical(item.id) for item in items}
    by_whole: dict[_Parts, list[str]] = {}
    by_ending: dict[_Parts, list[str]] = {}
    for key in sorted(unused):
        parts = _parts_of(key)
        by_whole.setdefault(parts, []).append(key)
        for ending in _endings(parts):
            by_ending.setdefault(ending, []).append(key)

    def best_keys(item: FoundClip) -> list[str]:
        """A key fits if it is an ending of the audio's path, or ends with all of the item's id."""
        if canonical(item.id) in keys:
            return [canonical(item.id)]
        name = _parts_of(item.id)
        path = _parts_of(str(item.audio)) if isinstance(item.audio, Path) else ()
        for ending in _endings(path if path[-1:] == name[-1:] else name):
            found = by_whole.get(ending) or (by_ending.get(ending) if len(ending) >= len(name) else None)
            if found:
                return found[:2]  # more would say no more than that it is in doubt
        return by_whole.get(path[-1:], [])

    return list(map(best_keys, items))


def _parts_of(name: str) -> _Parts:
    path = without_audio_suffix(canonical(name)).casefold().replace("\\", "/")
    return tuple(part for part in path.split("/") if part not in ("", "."))


def _endings(parts: _Parts) -> list[_Parts]:
    """The longest first."""
    return [parts[start:] for start in range(len(parts))]
