"""`add --text`: a list of references, or cues, matched to the audio by id, by path or by bare name."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.audio.suffixes import without_audio_suffix
from asrsnap.commands.add.columns import ALIASES, KNOWN_COLUMNS, cells_of_record
from asrsnap.commands.add.listing import Found, clips_of_cues, read_maybe_gzipped
from asrsnap.corpus.jsonlines import is_json, parse_objects
from asrsnap.corpus.manifest import without_empty
from asrsnap.corpus.subtitles import Cue, parse_cues
from asrsnap.corpus.table import find_header, parse_table, split_lines
from asrsnap.corpus.text_lists import Listed, parse_named
from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import canonical
from asrsnap.wording import quoted

_Parts = tuple[str, ...]  # of a path, in folded case and without its suffix
_KEY_COLUMNS = (*ALIASES["id"], *ALIASES["audio"])


def with_listed_references(items: Sequence[Found], path: Path) -> list[Found]:
    """The items, each with the reference that the list has for it."""
    entries = read_reference_list(path)
    matched = []
    for item, name in _with_names(items, entries, path):
        if name:
            cells = without_empty({"text": entries[name].text, "speaker": entries[name].speaker})
            item = replace(item, cells=item.cells | cells)
        matched.append(item)
    return matched


def read_cues(path: Path) -> list[Cue] | None:
    """None for a list that has no times."""
    cues = parse_cues(read_maybe_gzipped(path), str(path))
    if cues and cues[0].is_word:
        raise AsrsnapError(f"{path} is CTM, which times single words. Give the references as STM or as a list.")
    return cues


def cut_into_cues(items: Sequence[Found], cues: list[Cue], path: Path, *, whole: bool) -> list[Found]:
    """The clips that the cues make of the items. STM names its recordings, and subtitles do not."""
    own_name = _recording_named_like(path, items)
    by_recording: dict[str, list[Cue]] = {}
    for cue in cues:
        if cue.text:
            by_recording.setdefault(canonical(cue.recording or own_name), []).append(cue)
    clips = []
    for item, name in _with_names(items, by_recording, path):
        if name and (item.cells.get("start") or item.cells.get("end")):
            raise AsrsnapError(f"{path} has times, and {quoted(item.id)} is a segment already. Name the audio itself.")
        clips += clips_of_cues(item, by_recording[name], whole=whole) if name and not item.problem else [item]
    return clips


def _recording_named_like(subtitles: Path, items: Sequence[Found]) -> str:
    """The only recording, whatever its name. Among several, `talk.srt` and `talk.en.srt` go with `talk`."""
    if len(items) == 1:
        return items[0].id
    stem = canonical(subtitles.stem)
    return stem if any(_match(items, [stem])) else Path(stem).stem


def named_in(path: Path, cues: list[Cue] | None) -> list[str]:
    """The ids that a file of references gives by itself."""
    names = read_reference_list(path) if cues is None else [cue.recording or path.stem for cue in cues]
    return list(dict.fromkeys(canonical(without_audio_suffix(name)) for name in names))


def read_reference_list(path: Path) -> dict[str, Listed]:
    """By the name that the list gives."""
    return {canonical(entry.id): entry for entry in _entries(read_maybe_gzipped(path), str(path))}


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


def _with_names(items: Sequence[Found], names: Collection[str], path: Path) -> Iterator[tuple[Found, str | None]]:
    """Each item with its name in the list. A name that fits several is given to none, since it may be wrong for any."""
    if not names:
        raise AsrsnapError(f"{path} lists no references.")
    keys = _match(items, names)
    if items and not any(keys):
        raise AsrsnapError(
            f"{path} names none of the audio. Its first name is {quoted(next(iter(names)))}, "
            f"and the first clip is {quoted(items[0].id)}."
        )
    claims = Counter(key for found in keys for key in found)
    for item, found in zip(items, keys, strict=True):
        is_in_doubt = len(found) > 1 or any(claims[key] > 1 and key != canonical(item.id) for key in found)
        if is_in_doubt:
            problem = f"its name is not unique in {path.name}; list it with its folder"
            yield replace(item, audio=None, problem=problem), None
        else:
            yield item, found[0] if found else None


def _match(items: Sequence[Found], keys: Collection[str]) -> list[list[str]]:
    """For each item, the keys that fit it best."""
    unused = set(keys) - {canonical(item.id) for item in items}
    by_whole: dict[_Parts, list[str]] = {}
    by_ending: dict[_Parts, list[str]] = {}
    for key in sorted(unused):
        parts = _parts_of(key)
        by_whole.setdefault(parts, []).append(key)
        for ending in _endings(parts):
            by_ending.setdefault(ending, []).append(key)

    def best_keys(item: Found) -> list[str]:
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
