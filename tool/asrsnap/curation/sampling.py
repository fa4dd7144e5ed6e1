"""Random samples that stay the same when items are added, and from one version of Python to the next."""

import hashlib
from collections.abc import Sequence
from itertools import zip_longest

from asrsnap.corpus.table import column_name
from asrsnap.curation.layouts.found import Found
from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted, suggestion


def seeded_order(name: str, seed: int) -> bytes:
    """A sort key that shuffles."""
    return hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()


def drawing_order(items: Sequence[Found], *, seed: int, balance: str | None) -> list[Found]:
    """Shuffled, with those that cannot be imported last. The values of the column `balance` take turns."""
    column = column_name(balance or "")
    columns = {name for item in items for name in item.cells}
    if column and column not in columns:
        raise AsrsnapError(f"--balance: there is no column {quoted(column)}. {suggestion(column, columns)}")
    groups: dict[str, list[Found]] = {}
    for item in sorted(items, key=lambda item: (bool(item.problem), seeded_order(item.id, seed))):
        groups.setdefault(item.cells.get(column, ""), []).append(item)
    return [item for turn in zip_longest(*groups.values()) for item in turn if item]
