"""Symptoms: signs that a recognizer went wrong, whatever the words. Each function counts one kind in a transcript."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import eq

import regex
from rapidfuzz.distance import Levenshtein

from asrsnap.judge.scripts import count_mixed_words, is_in_another_script
from asrsnap.records.clip import Clip, is_silence
from asrsnap.records.transcript import LOOP, TRUNCATED, Transcript
from asrsnap.scoring.measures import reference_tokens, transcript_tokens
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import Tokens, is_unspaced

ANOTHER_LANGUAGE = "another language"

_CONTROL_TAG = regex.compile(r"<\|[^<>]{1,40}\|>|</?[A-Za-z_]{1,20}>|<0x[0-9A-F]{2}>")
_SOUND_TAG = regex.compile(r"\[[^\[\]]{1,40}\]|【[^【】]{1,20}】|\{[^{}]{1,40}\}|[♪♫🎵🎶]+")
_ASIDE = regex.compile(r"[(（][^()（）]{1,40}[)）]|\*[^*]{1,40}\*")
_MOST_ASIDES = 50  # that are examined in one transcript, since each takes two alignments
_PUNCTUATION_LOOP = regex.compile(r"(?:[\p{P}\p{S}]\s*){10,}")
_STUTTER = regex.compile(r"(\D{1,10}?)\1{11}")
_LONGEST_LOOP_UNIT = 60  # tokens
_SHORTEST_LOOP = 10  # tokens


@dataclass(frozen=True, kw_only=True)
class Specimen:
    """A transcript to be examined, with what is known of its clip."""

    transcript: Transcript
    clip: Clip
    normalizer: Normalizer
    context: str = ""  # the prompt that the model was given
    accepted: Transcript | None = None  # stands in for the reference, where there is none

    @property
    def text(self) -> str:
        return self.transcript.text

    @cached_property
    def tokens(self) -> Tokens:
        return transcript_tokens(self.text, self.normalizer, reference=self.clip.text)

    @cached_property
    def reference(self) -> Tokens:
        return reference_tokens(self.clip.text, self.normalizer)

    @cached_property
    def usual(self) -> Tokens:
        if self.clip.text or not self.accepted:
            return self.reference
        return self.normalizer.tokens(self.accepted.text)


def _empty(specimen: Specimen) -> int:
    known = specimen.clip.text or specimen.accepted
    only_fillers = set(specimen.usual).issubset(specimen.normalizer.lexicon.fillers)
    return not specimen.tokens and not (known and only_fillers)


def _text_on_silence(specimen: Specimen) -> int:
    return bool(specimen.tokens) and is_silence(specimen.clip.text)


def _loops(specimen: Specimen) -> int:
    in_the_text = _count_loops(specimen.tokens)
    if in_the_text:
        in_the_text -= _count_loops(specimen.reference)
    return max(in_the_text, LOOP in specimen.transcript.flags)


def _count_loops(tokens: Tokens) -> int:
    """Stretches in which a unit comes four times running, or three times if it has six tokens or more."""
    stutters = sum(1 for token in tokens if len(token) >= 24 and _STUTTER.search(token))
    if len(tokens) - len(set(tokens)) < 7:
        return stutters
    looping = bytearray(len(tokens))  # 1 for each token that is inside a loop
    for unit in range(1, min(_LONGEST_LOOP_UNIT, len(tokens) // 3) + 1):
        shortest = max(_SHORTEST_LOOP, unit * (3 if unit >= 6 else 4))
        repeats = bytes(map(eq, tokens, tokens[unit:]))  # 1 for each token that comes again a unit later
        if b"\1" * (shortest - unit) in repeats:
            for found in regex.finditer(rb"\x01{%d,}" % (shortest - unit), repeats):
                start, stop = found.start(), found.end() + unit
                looping[start:stop] = b"\1" * (stop - start)
    return stutters + len(regex.findall(rb"\x01+", bytes(looping)))


def _punctuation_loops(specimen: Specimen) -> int:
    return len(_PUNCTUATION_LOOP.findall(specimen.text)) - len(_PUNCTUATION_LOOP.findall(specimen.clip.text))


def _truncation(specimen: Specimen) -> int:
    return TRUNCATED in specimen.transcript.flags


def _leaked_context(specimen: Specimen) -> int:
    context = specimen.normalizer.tokens(specimen.context or specimen.clip.context)
    if not context:
        return False
    telling = 6 if is_unspaced(context[0]) else 3  # tokens in a row
    if len(context) < telling and not specimen.clip.text:
        return False  # a lone hotword is meant to appear, so only a reference can show that it should not have
    size = min(telling, len(context))

    def phrases(tokens: Tokens) -> set[Tokens]:
        return {tokens[at : at + size] for at in range(len(tokens) - size + 1)}

    return bool((phrases(context) & phrases(specimen.tokens)) - phrases(specimen.reference))


def _repeated_predecessor(specimen: Specimen) -> int:
    """It opens with an earlier transcript of its session, and mostly not with what was said in this clip."""
    live = specimen.transcript.live
    if not live or not live.repeated:
        return False
    repeated = specimen.normalizer.tokens(live.repeated)
    opening = specimen.usual[: len(repeated)]
    return Levenshtein.normalized_distance(opening, specimen.normalizer.respell(opening, repeated)) > 0.5


def _control_tags(specimen: Specimen) -> int:
    return 0 if is_silence(specimen.text) else _count_unlike_the_reference(_CONTROL_TAG, specimen)


def _sound_tags(specimen: Specimen) -> int:
    """Such as [BLANK_AUDIO] or (music)."""
    asides = [aside for aside in _ASIDE.findall(specimen.text)[:_MOST_ASIDES] if _is_an_addition(aside, specimen)]
    return _count_unlike_the_reference(_SOUND_TAG, specimen) + len(asides)


def _is_an_addition(aside: str, specimen: Specimen) -> bool:
    """Round brackets and stars are also punctuation, so they make a tag only if the text is truer without them."""
    if aside.lower() in specimen.clip.text.lower():
        return False
    before, _, after = specimen.text.partition(aside)
    tokens = specimen.normalizer.tokens
    with_it = tokens(f"{before} {aside[1:-1]} {after}")
    without_it = tokens(f"{before} {after}")
    return Levenshtein.distance(specimen.usual, without_it) < Levenshtein.distance(specimen.usual, with_it)


def _count_unlike_the_reference(pattern: regex.Pattern[str], specimen: Specimen) -> int:
    return sum(tag.lower() not in specimen.clip.text.lower() for tag in pattern.findall(specimen.text))


def _unknown_marks(specimen: Specimen) -> int:
    return specimen.text.count("⁇")


def _broken_characters(specimen: Specimen) -> int:
    return specimen.text.count("\ufffd")


def _another_language(specimen: Specimen) -> int:
    if not specimen.tokens or is_silence(specimen.clip.text):
        return False
    expected = specimen.clip.language or (specimen.accepted.language if specimen.accepted else "")
    detected = specimen.transcript.language
    # Most models have no word for Cantonese but Chinese.
    return bool(expected and detected) and expected != detected and {expected, detected} != {"zh", "yue"}


def _another_script(specimen: Specimen) -> int:
    return is_in_another_script(specimen.tokens, usual=specimen.usual, language=specimen.clip.language)


def _mixed_words(specimen: Specimen) -> int:
    clip = specimen.clip
    return count_mixed_words(specimen.text, reference=clip.text, usual=specimen.usual, language=clip.language)


SYMPTOMS: dict[str, Callable[[Specimen], int]] = {
    "empty": _empty,
    "text on silence": _text_on_silence,
    "a loop": _loops,
    "a loop of punctuation": _punctuation_loops,
    "truncation": _truncation,
    "leaked context": _leaked_context,
    "an earlier utterance repeated": _repeated_predecessor,
    "a control tag": _control_tags,
    "a tag in brackets": _sound_tags,
    "an unknown-token mark (⁇)": _unknown_marks,
    "a broken character (U+FFFD)": _broken_characters,
    ANOTHER_LANGUAGE: _another_language,
    "another script": _another_script,
    "a letter of another script inside a word": _mixed_words,
}


def count_symptoms(specimen: Specimen) -> Counter[str]:
    """How often the transcript shows each symptom. Those that it does not show are left out."""
    counts = {name: int(count(specimen)) for name, count in SYMPTOMS.items()}
    return Counter({name: count for name, count in counts.items() if count > 0})


def symptoms(transcript: Transcript, clip: Clip, normalizer: Normalizer, context: str = "") -> list[str]:
    """The names of a transcript's symptoms."""
    return list(count_symptoms(Specimen(transcript=transcript, clip=clip, normalizer=normalizer, context=context)))
