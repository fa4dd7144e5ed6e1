"""model.json: the format of a model's snapshots, and what produced them."""

import json
import re
from dataclasses import asdict

from pydantic import TypeAdapter

from asrsnap.errors import AsrsnapError
from asrsnap.files import parse_stored_json
from asrsnap.records.provenance import Provenance

FORMAT = 1
UPGRADE = "Upgrade asrsnap; nothing was changed."
_FORMAT_LINE = re.compile(rb'(?m)^(?:  |\{ ?)"format": ?(\d+)')


def render_record(provenance: Provenance) -> str:
    record = {"format": FORMAT, **asdict(provenance)}
    return json.dumps(record, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def parse_record(data: bytes, place: str) -> Provenance | None:
    """None if the record is damaged, so that an update may replace it. One of another format is an error."""
    # The format is searched for before parsing, since a newer record must be respected even in a merge conflict.
    newest = max(map(int, _FORMAT_LINE.findall(data)), default=FORMAT)
    if newest > FORMAT:
        raise AsrsnapError(f"{place} is of a newer format ({newest}; this asrsnap reads {FORMAT}). {UPGRADE}")
    try:
        record = parse_stored_json(data)
        if record["format"] != FORMAT:
            raise AsrsnapError(f"{place} is of format {record['format']}; this asrsnap reads {FORMAT}. {UPGRADE}")
        return TypeAdapter(Provenance).validate_python(record)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
