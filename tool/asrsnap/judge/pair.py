"""An old and a new transcript of one clip: all that a clip rule is given."""

from dataclasses import dataclass
from functools import cached_property

from asrsnap.judge.alignment import Alignment
from asrsnap.judge.live_measures import LiveChange
from asrsnap.judge.unsteady import without_unsteady_edits
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.measures import reference_tokens, transcript_tokens
from asrsnap.scoring.normalizer import Normalizer


@dataclass(frozen=True, kw_only=True)
class Pair:
    clip: Clip
    old: Transcript
    new: Transcript
    normalizer: Normalizer
    context: str = ""  # the prompt that the model was given
    duration: float | None = None  # of the audio, in seconds
    nudged: tuple[Transcript, ...] = ()  # what the accepted model wrote under the noise floor's nudges

    @cached_property
    def tokens(self) -> Alignment:
        """Every token, with the three texts in one spelling."""
        return self._aligned(self.new)

    @cached_property
    def words(self) -> Alignment:
        """The tokens that most rules judge: without fillers, and without flips that the noise floor has seen."""
        lexicon = self.normalizer.lexicon
        words = self.tokens.without_fillers(lexicon)
        if not self.nudged:
            return words
        nudged = [self._aligned(transcript).without_fillers(lexicon) for transcript in self.nudged]
        return without_unsteady_edits(words, nudged, lexicon)

    @cached_property
    def live(self) -> LiveChange | None:
        """The two timelines, if both transcripts were made live."""
        if not self.old.live or not self.new.live:
            return None
        return LiveChange(self.old.live, self.new.live, self.normalizer)

    def _aligned(self, other: Transcript) -> Alignment:
        respell = self.normalizer.respell
        reference = reference_tokens(self.clip.text, self.normalizer)
        old_as_written = transcript_tokens(self.old.text, self.normalizer, reference=self.clip.text)
        new_as_written = transcript_tokens(other.text, self.normalizer, reference=self.clip.text)
        old = respell(reference, old_as_written)
        if respell(old_as_written, new_as_written) == old_as_written:
            new = old
        else:
            new = respell(old, respell(reference, new_as_written))
        return Alignment(reference if self.clip.text else None, old, new)
