"""Following what a live function yields, within limits. Time is the audio that it had taken."""

from asrsnap.corpus.audio import RATE
from asrsnap.engines.live import Display
from asrsnap.engines.protocol import ClipError
from asrsnap.records.live import Timeline
from asrsnap.scoring.normalizer import MAX_CHARACTERS

# A clip may have this many changes of text, and as many words taken back, and more for each second of its audio.
MAX_CHANGES = 5000
MAX_CHANGES_PER_SECOND = 100


class LiveText:
    """Each text is looked at as it comes and then let go, since all those of a long clip would fill the memory."""

    def __init__(self, duration: float) -> None:
        self._duration = duration
        self._display = Display()
        self._changes = 0
        self._limit = MAX_CHANGES + int(MAX_CHANGES_PER_SECOND * duration)

    def show(self, update: tuple[int, str]) -> None:
        samples_taken, text = update
        if len(text) > MAX_CHARACTERS:
            raise ClipError(f"its transcript has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
        self._display.show(samples_taken / RATE, text)
        self._changes += 1
        if max(self._changes, len(self._display.taken_back)) > self._limit:
            raise ClipError(
                f"the live function went over this clip's limit of {self._limit:,} changes of text or words taken "
                "back. Check that it ends when its chunks do"
            )

    def timeline(self) -> Timeline:
        return self._display.timeline(self._duration)
