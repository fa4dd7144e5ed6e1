"""Web and email addresses, written out as people say them: "example.org" is "example dot org"."""

import re
from collections.abc import Mapping

_NAME = r"[A-Za-z0-9][A-Za-z0-9-]*"
_COMMON_DOMAINS = "com|org|net|edu|gov|mil|int|info|biz|app|dev|cloud|online|shop|store|tech|xyz"
# A capital after the dot is more likely a sentence that lost its space: "done.It was late".
_TOP_DOMAIN = rf"(?:[a-z]{{2}}|{_COMMON_DOMAINS}|{_COMMON_DOMAINS.upper()})"
_SITE = rf"(?=[0-9-]*[A-Za-z]){_NAME}(?:\.{_NAME})*\.{_TOP_DOMAIN}"
_CERTAIN_HOST = rf"(?:[A-Za-z0-9][A-Za-z0-9._+-]*@|(?i:https?://|www\.)){_NAME}(?:\.{_NAME})+"
_PATH = r"(?:/[A-Za-z0-9_.-]*[A-Za-z0-9])*"
_ADDRESS = rf"(?<![A-Za-z0-9À-ž._+-])(?:{_CERTAIN_HOST}|{_SITE})(?![A-Za-z0-9À-ž'’]){_PATH}"


def spell_out_addresses(stretch: str, signs: Mapping[str, str]) -> str:
    """A stretch of text in which each of these signs is replaced by its word, wherever it is within an address."""
    if not signs or "." not in stretch[:-1]:
        return stretch
    spoken = str.maketrans({sign: f" {word} " for sign, word in signs.items()})
    return re.sub(_ADDRESS, lambda address: address[0].translate(spoken), stretch)
