"""Carrying new ids into `tolerance.clips` in params.yaml.

Only the characters concerned are edited, so that the user's comments and layout stay and the diff is small.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode

from asrsnap.commands.rename.stored import NewIds, rekeyed
from asrsnap.errors import AsrsnapError
from asrsnap.files import encode_like, read_text
from asrsnap.settings import Settings, parse_settings
from asrsnap.transactions import Transaction
from asrsnap.wording import quoted

_PLAIN_KEY = re.compile(r"(?!(true|false|null)$)[a-z][\w/.-]*", re.IGNORECASE)


class _Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def carry_overrides(path: Path, files: Transaction, new_ids: NewIds) -> int:
    """Returns how many overrides were renamed or deleted."""
    text = read_text(path, path.name)
    before = _overrides(parse_settings(text))
    affected = [clip for level in before for clip in level if clip in new_ids]
    if not affected:
        return 0
    edited = _edited(text, new_ids)
    # Anchors and merge keys can tie one place to another, so the result is read back.
    is_right = False
    with suppress(AsrsnapError):
        is_right = _overrides(parse_settings(edited)) == [rekeyed(level, new_ids) for level in before]
    if not is_right:
        raise AsrsnapError(
            f"params.yaml has rules for {quoted(affected[0])} that cannot be edited safely, perhaps because of an "
            "anchor. Write them out in full, or take them out, and try again."
        )
    files.write(path, encode_like(path, edited))
    return len(affected)


def _overrides(settings: Settings) -> list[dict[str, Any]]:
    """The rules by clip: those for all models, and then each model's."""
    return [level.clips for level in [settings.tolerance, *settings.tolerance.models.values()]]


def _edited(text: str, new_ids: NewIds) -> str:
    tolerance = _value_at(YAML(typ="safe", pure=True).compose(text), "tolerance")
    models = _value_at(tolerance, "models")
    levels = [tolerance, *(value for _, value in _entries(models))]
    edits = {edit for level in levels for edit in _edits_in(level, text, new_ids)}
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def _edits_in(level: Any, text: str, new_ids: NewIds) -> Iterator[_Edit]:
    clips = _value_at(level, "clips")
    keys = [key for key, _ in _entries(clips)]
    removed = {key.value for key in keys if key.value in new_ids and new_ids[key.value] is None}
    if removed and len(removed) == len(keys):
        yield from _deletions(level, {"clips"}, text)
        return
    if removed:
        yield from _deletions(clips, removed, text)
    for key in keys:
        new = new_ids.get(key.value)
        if new:
            is_plain = not key.style and _PLAIN_KEY.fullmatch(new)
            yield _Edit(key.start_mark.index, key.end_mark.index, new if is_plain else quoted(new))


def _deletions(mapping: Any, names: Collection[str], text: str) -> Iterator[_Edit]:
    """In a block, an entry goes with its lines. Between braces, it goes with one comma."""
    entries = _entries(mapping)
    starts = [key.start_mark.index for key, _ in entries]
    ends = [_end_of(value, text) for _, value in entries]
    last_kept = max((index for index, (key, _) in enumerate(entries) if key.value not in names), default=-1)
    for index, (key, _) in enumerate(entries):
        if key.value not in names:
            continue
        if not mapping.flow_style:
            line_start = text.rfind("\n", 0, starts[index]) + 1
            next_line = text.find("\n", ends[index]) + 1 or len(text)
            yield _Edit(line_start, next_line)
        elif index < last_kept:
            yield _Edit(starts[index], starts[index + 1])
        else:
            yield _Edit(ends[index - 1] if index else starts[index], ends[index])


def _end_of(node: Any, text: str) -> int:
    """Where a value's last character is. The parser's own mark for a block lies past the comments that follow it."""
    while not isinstance(node, ScalarNode) and not node.flow_style:
        last = node.value[-1]
        node = last[1] if isinstance(node, MappingNode) else last
    end: int = node.end_mark.index
    while text[end - 1].isspace():
        end -= 1
    return end


def _entries(node: Any) -> list[tuple[Any, Any]]:
    """The nodes of a mapping's keys and values. Anything else has none."""
    return list(node.value) if isinstance(node, MappingNode) else []


def _value_at(node: Any, name: str) -> Any:
    return next((value for key, value in _entries(node) if key.value == name), None)
