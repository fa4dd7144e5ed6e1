"""What the HTML report shows besides the comparison itself."""

from dataclasses import dataclass

from asrsnap.records.mistakes import Mistakes
from asrsnap.records.sound import Sounds
from asrsnap.records.style import Style


@dataclass(frozen=True)
class PageExtras:
    sounds: Sounds
    mistakes: Mistakes
    style: Style  # by which texts are normalized for the search
