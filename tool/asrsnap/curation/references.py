"""`add --text`: a list of references, matched to the audio by id, by path or by bare name."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.suffixes import without_audio_suffix
from asrsnap.corpus.table import find_header, parse_table, split_lines
from asrsnap.corpus.text_lists import Line, filled_lines, is_trn, parse_tabbed, parse_trn, unquoted
from asrsnap.curation.layouts.columns import ALIASES, KNOWN_COLUMNS, cells_of_record
from asrsnap.curation.layouts.found import Found, read_maybe_gzipped
from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import canonical
from asrsnap.wording import quoted

_Parts = tuple[str, ...]  # of a path, in folded case and without its suffix
_KEY_COLUMNS = (*ALIASES["id"], *ALIASES["audio"])


def with_listed_references(items: Sequence[Found], path: Path) -> list[Found]:
    """The items, each with the reference that the list has for it."""
    references = read_reference_list(path)
    keys = _match(items, references)
    if not references:
        raise AsrsnapError(f"{path} lists no references.")
    if items and not any(keys):
        raise AsrsnapError(
            f"{path} names none of the audio. Its first name is {quoted(next(iter(references)))}, "
            f"and the first clip is {quoted(items[0].id)}."
        )
    claims = Counter(key for found in keys for key in found)
    matched = []
    for item, found in zip(items, keys, strict=True):
        is_in_doubt = len(found) > 1 or any(claims[key] > 1 and key != item.id for key in found)
        if is_in_doubt:
            item = replace(item, audio=None, problem=f"its name is not unique in {path.name}; list it with its folder")
        elif found and references[found[0]]:
            item = replace(item, cells=item.cells | {"text": references[found[0]]})
        matched.append(item)
    return matched


def read_reference_list(path: Path) -> dict[str, str]:
    """Texts by the name that the list gives."""
    return {canonical(name): text for name, text in _pairs(read_maybe_gzipped(path), str(path))}


def _pairs(text: str, place: str) -> list[tuple[str, str]]:
    if re.match(r"\s*(\[\s*)?\{", text):
        return [_pair_of(cells_of_record(record), place) for _, record in parse_objects(text, place)]
    lines = split_lines(text)
    header = find_header(lines, needs=ALIASES["text"], knows=KNOWN_COLUMNS)
    if header and not set(_KEY_COLUMNS).isdisjoint(header.columns):
        table = parse_table(text, place, needs=ALIASES["text"], knows=KNOWN_COLUMNS, literal_quotes=header.is_plain_tsv)
        return [_pair_of(row.cells, place) for row in table.rows]
    filled = [line for line in filled_lines(lines) if not line.text.lstrip().startswith((";", "#"))]
    if is_trn(filled, place.removesuffix(".gz")):
        return [(entry.id, entry.text) for entry in parse_trn(filled, place)]
    return [_split(line, place) for line in filled]


def _pair_of(cells: dict[str, str], place: str) -> tuple[str, str]:
    names = [cells[column] for column in _KEY_COLUMNS if cells.get(column)]
    if not names:
        raise AsrsnapError(f'{place}: an entry has no "id" and no "audio".')
    texts = [cells[column] for column in ALIASES["text"] if cells.get(column)]
    return names[0], texts[0] if texts else ""


def _split(line: Line, place: str) -> tuple[str, str]:
    """A name and a text, with a tab, a bar, a comma, a semicolon, a colon or just a space between them."""
    written = line.text.strip()
    if "\t" in written and ": " not in written.partition("\t")[0]:
        [entry] = parse_tabbed([Line(line.number, re.sub(r"\t+", "\t", written))], place)
        return entry.id, entry.text.strip()
    delimited = re.fullmatch(r"([^\s,;|]+)([,;|])\s*(.*)", written)
    if delimited:
        name, delimiter, text = delimited.groups()
        if delimiter == "|":
            text = text.rstrip("|").rpartition("|")[2]  # as in LJSpeech, where the last has numbers spelled out
        return unquoted(name), unquoted(text)
    name, *rest = re.split(r":\s+|:$|\s+", written, maxsplit=1)
    return name, "".join(rest).strip()


def _match(items: Sequence[Found], keys: Collection[str]) -> list[list[str]]:
    """For each item, the keys that fit it best."""
    unused = set(keys) - {item.id for item in items}
    by_whole: dict[_Parts, list[str]] = {}
    by_ending: dict[_Parts, list[str]] = {}
    for key in sorted(unused):
        parts = _parts_of(key)
        by_whole.setdefault(parts, []).append(key)
        for ending in _endings(parts):
            by_ending.setdefault(ending, []).append(key)

    def best_keys(item: Found) -> list[str]:
        """A key fits if it is an ending of the audio's path, or ends with all of the item's id."""
        if item.id in keys:
            return [item.id]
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
