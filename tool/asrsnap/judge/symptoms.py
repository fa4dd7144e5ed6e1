"""Symptoms: signs that a recognizer went wrong, whatever the words. Each function counts one kind in a transcript."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import eq

import regex
from rapidfuzz.distance import Levenshtein

from asrsnap.records.clip import Clip, is_silence
from asrsnap.records.transcript import LOOP, TRUNCATED, Transcript
from asrsnap.scoring.measures import reference_tokens, transcript_tokens
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import Tokens, is_chinese, is_unspaced, simplified

ANOTHER_LANGUAGE = "another language"

_CONTROL_TAG = regex.compile(r"<\|[^<>]{1,40}\|>|</?[A-Za-z_]{1,20}>|<0x[0-9A-F]{2}>")
_SOUND_TAG = regex.compile(r"\[[^\[\]]{1,40}\]|【[^【】]{1,20}】|\{[^{}]{1,40}\}|[♪♫🎵🎶]+")
_ASIDE = regex.compile(r"[(（][^()（）]{1,40}[)）]|\*[^*]{1,40}\*")
_MOST_ASIDES = 50  # that are examined in one transcript, since each takes two alignments
_PUNCTUATION_LOOP = regex.compile(r"(?:[\p{P}\p{S}]\s*){10,}")
_STUTTER = regex.compile(r"(\D{1,10}?)\1{11}")
_LONGEST_LOOP_UNIT = 60  # tokens
_SHORTEST_LOOP = 10  # tokens

_FOREIGN_SHARE = 0.3  # of tokens; less is a borrowed word or a name
_FLIP_SHARE = 0.1  # of a text's characters turning traditional, or back; most characters have only one form

_NAMES = ["Latin", "Han", "Hangul", "Cyrillic", "Arabic", "Devanagari", "Thai", "Greek", "Hebrew", "Bengali", "Tamil"]
_LETTER = regex.compile(
    "|".join(
        [
            *(rf"(?P<{name}>[\p{{{name}}}&&\p{{L}}])" for name in _NAMES),
            r"(?P<Kana>[\p{Hiragana}\p{Katakana}ー])",
            r"(?P<other>[\p{L}--\p{Common}])",
        ]
    ),
    regex.V1,
)
_WORD = regex.compile(r"[\p{L}\p{M}]{2,}")
_UNIT_SIGNS = str.maketrans("", "", "μΩΩ")  # Greek letters that Latin units use
_JAPANESE = frozenset({"Han", "Kana"})
_JOINS_LATIN = _JAPANESE | {"Hangul", "Thai"}  # scripts that write a Latin name with no space beside it


@dataclass(frozen=True, kw_only=True)
class SymptomInput:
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


def _empty(specimen: SymptomInput) -> int:
    known = specimen.clip.text or specimen.accepted
    only_fillers = set(specimen.usual).issubset(specimen.normalizer.lexicon.fillers)
    return not specimen.tokens and not (known and only_fillers)


def _text_on_silence(specimen: SymptomInput) -> int:
    return bool(specimen.tokens) and is_silence(specimen.clip.text)


def _loops(specimen: SymptomInput) -> int:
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


def _punctuation_loops(specimen: SymptomInput) -> int:
    return len(_PUNCTUATION_LOOP.findall(specimen.text)) - len(_PUNCTUATION_LOOP.findall(specimen.clip.text))


def _truncation(specimen: SymptomInput) -> int:
    return TRUNCATED in specimen.transcript.flags


def _leaked_context(specimen: SymptomInput) -> int:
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


def _repeated_predecessor(specimen: SymptomInput) -> int:
    """It opens with an earlier transcript of its session, and mostly not with what was said in this clip."""
    live = specimen.transcript.live
    if not live or not live.repeated:
        return False
    repeated = specimen.normalizer.tokens(live.repeated)
    opening = specimen.usual[: len(repeated)]
    return Levenshtein.normalized_distance(opening, specimen.normalizer.respell(opening, repeated)) > 0.5


def _control_tags(specimen: SymptomInput) -> int:
    return 0 if is_silence(specimen.text) else _count_unlike_the_reference(_CONTROL_TAG, specimen)


def _sound_tags(specimen: SymptomInput) -> int:
    """Such as [BLANK_AUDIO] or (music)."""
    asides = [aside for aside in _ASIDE.findall(specimen.text)[:_MOST_ASIDES] if _is_an_addition(aside, specimen)]
    return _count_unlike_the_reference(_SOUND_TAG, specimen) + len(asides)


def _is_an_addition(aside: str, specimen: SymptomInput) -> bool:
    """Round brackets and stars are also punctuation, so they make a tag only if the text is truer without them."""
    if aside.lower() in specimen.clip.text.lower():
        return False
    before, _, after = specimen.text.partition(aside)
    tokens = specimen.normalizer.tokens
    with_it = tokens(f"{before} {aside[1:-1]} {after}")
    without_it = tokens(f"{before} {after}")
    return Levenshtein.distance(specimen.usual, without_it) < Levenshtein.distance(specimen.usual, with_it)


def _count_unlike_the_reference(pattern: regex.Pattern[str], specimen: SymptomInput) -> int:
    return sum(tag.lower() not in specimen.clip.text.lower() for tag in pattern.findall(specimen.text))


def _unknown_marks(specimen: SymptomInput) -> int:
    return specimen.text.count("⁇")


def _broken_characters(specimen: SymptomInput) -> int:
    return specimen.text.count("\ufffd")


def _another_language(specimen: SymptomInput) -> int:
    if not specimen.tokens or is_silence(specimen.clip.text):
        return False
    expected = specimen.clip.language or (specimen.accepted.language if specimen.accepted else "")
    detected = specimen.transcript.language
    # Most models have no word for Cantonese but Chinese.
    return bool(expected and detected) and expected != detected and {expected, detected} != {"zh", "yue"}


def _another_script(specimen: SymptomInput) -> int:
    return is_in_another_script(specimen.tokens, usual=specimen.usual, language=specimen.clip.language)


def _mixed_words(specimen: SymptomInput) -> int:
    clip = specimen.clip
    return count_mixed_words(specimen.text, reference=clip.text, usual=specimen.usual, language=clip.language)


SYMPTOMS: dict[str, Callable[[SymptomInput], int]] = {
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


# These come from the software around a model. No noise in what it hears brings them on, so nothing excuses them.
NEVER_BY_CHANCE = frozenset({"a control tag", "an earlier utterance repeated"})


def count_symptoms(specimen: SymptomInput) -> Counter[str]:
    """How often the transcript shows each symptom. Those that it does not show are left out."""
    counts = {name: int(count(specimen)) for name, count in SYMPTOMS.items()}
    return Counter({name: count for name, count in counts.items() if count > 0})


def symptoms(transcript: Transcript, clip: Clip, normalizer: Normalizer, context: str = "") -> list[str]:
    """The names of a transcript's symptoms."""
    return list(count_symptoms(SymptomInput(transcript=transcript, clip=clip, normalizer=normalizer, context=context)))


def is_in_another_script(tokens: Tokens, *, usual: Tokens, language: str) -> bool:
    """Whether much of a transcript is in a script that its usual text has none of."""
    expected = _scripts_of(usual, language)
    scripts = Counter(script for script in map(_script, tokens) if script)
    foreign = sum(count for script, count in scripts.items() if script not in expected)
    return bool(expected) and foreign > _FOREIGN_SHARE * scripts.total()


def count_mixed_words(text: str, *, reference: str, usual: Tokens, language: str) -> int:
    """The number of words that have a letter of another script inside them, and are not the reference's own."""
    if text.isascii():
        return 0
    expected = _scripts_of(usual, language)
    words = _WORD.findall(text.translate(_UNIT_SIGNS).lower())
    mixed = [word for word in words if _is_mixed(word, expected)]
    reference = reference.lower()
    return sum(word not in reference for word in mixed)


def _is_mixed(word: str, expected: set[str]) -> bool:
    scripts = {script for script in map(_script, word) if script}
    if scripts & expected & _JOINS_LATIN:
        return bool(scripts - expected - {"Latin"})
    return len(scripts) > 1 and scripts != _JAPANESE


def flipped_chinese_script(old: str, new: str) -> bool | None:
    """Whether a text went from simplified to traditional Chinese, or back. None if it is not Chinese."""
    if not (is_chinese(old) and is_chinese(new)):
        return None
    if old == new:
        return False
    old_share, new_share = _traditional_share(old), _traditional_share(new)
    return abs(new_share - old_share) >= _FLIP_SHARE and min(old_share, new_share) < max(old_share, new_share) / 2


def _traditional_share(text: str) -> float:
    characters = "".join(character for character in text if _script(character) == "Han")
    traditional = sum(one != other for one, other in zip(characters, simplified(characters), strict=False))
    return traditional / max(1, len(characters))


def _scripts_of(tokens: Tokens, language: str) -> set[str]:
    scripts = {script for script in map(_script, tokens) if script}
    return scripts | _JAPANESE if language == "ja" else scripts


@lru_cache(maxsize=2**16)
def _script(text: str) -> str | None:
    """The script of the first character, if that is a letter."""
    found = _LETTER.match(text)
    return found.lastgroup if found else None
