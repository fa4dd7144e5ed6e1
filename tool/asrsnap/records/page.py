"""What the HTML report shows besides the comparison itself."""

from dataclasses import dataclass

from asrsnap.records.mistakes import Mistakes
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.sound import Sounds


@dataclass(frozen=True)
class PageExtras:
    sounds: Sounds
    mistakes: Mistakes
    style: NormalizerOptions  # by which texts are normalized for the search
