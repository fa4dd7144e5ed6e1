"""Where one transcript departs from its reference."""

from dataclasses import dataclass
from functools import cached_property

from asrsnap.judge.results import Kind, ModelResult
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts, Share
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.scoring.align import edits
from asrsnap.scoring.measures import keyword_recall, reference_tokens, transcript_tokens
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.tokens import Tokens, is_unspaced, join

_MOST_PAIRED = 3  # words; in a longer stretch, the words in the same place have little to do with each other


@dataclass(frozen=True)
class Slip:
    """One place where a transcript is wrong."""

    place: range  # among the reference's tokens; empty for an insertion
    reference: str
    transcript: str


@dataclass(frozen=True)
class ScoredClip:
    """A clip that has a reference, with one model's transcript of it."""

    clip: Clip
    text: str  # the transcript, as written
    counts: Counts
    normalizer: Normalizer

    @property
    def id(self) -> str:
        return self.clip.id

    @cached_property
    def reference(self) -> Tokens:
        return reference_tokens(self.clip.text, self.normalizer)

    @cached_property
    def transcript(self) -> Tokens:
        return self.normalizer.respell(self.reference, transcript_tokens(self.text, self.normalizer, self.clip.text))

    @cached_property
    def slips(self) -> list[Slip]:
        """Each wrong stretch. "The porter" as "a potter" is two slips, so that each is counted with its like."""
        if not self.counts.errors:
            return []
        slips = []
        for edit in edits(self.reference, self.transcript):
            lost = self.reference[edit.old.start : edit.old.stop]
            written = self.transcript[edit.new.start : edit.new.stop]
            if _is_word_for_word(lost, written):
                for at, word, other in zip(edit.old, lost, written, strict=True):
                    slips.append(Slip(range(at, at + 1), word, other))
            else:
                slips.append(Slip(edit.old, join(lost), join(written)))
        return slips

    def keyword_recalls(self) -> dict[str, Share]:
        return {
            keyword: keyword_recall(self.reference, self.transcript, [keyword], self.normalizer)
            for keyword in self.clip.keywords
        }


def _is_word_for_word(lost: Tokens, written: Tokens) -> bool:
    """Characters of a script with no spaces stay together, since they are more likely one word than several."""
    return len(lost) == len(written) <= _MOST_PAIRED and not any(map(is_unspaced, lost))


def scored_clips(model: ModelResult, style: NormalizerOptions, *, from_old_side: bool = False) -> list[ScoredClip]:
    """The clips of a comparison's new side, or of its old one, that have a reference and a transcript."""
    scored = []
    for result in model.clips.values():
        side = result.old if from_old_side else result.new
        if side and side.counts and result.kind != Kind.REMOVED:
            normalizer = normalizer_for(style, result.clip.language)
            clip = ScoredClip(clip=result.clip, text=side.transcript.text, counts=side.counts, normalizer=normalizer)
            scored.append(clip)
    return scored
