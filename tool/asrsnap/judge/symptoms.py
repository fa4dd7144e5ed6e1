"""Symptoms: signs that a recognizer went wrong, whatever the words. Each function counts one kind in a transcript."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from operator import eq

import regex
from rapidfuzz.distance import Levenshtein

from asrsnap.records.clip import Clip, is_silence
from asrsnap.records.transcript import LOOP, TRUNCATED, Transcript
from asrsnap.scoring.normalizer import Normalizer, reference_tokens, transcript_tokens, without_voices
from asrsnap.scoring.tokens import Tokens, compiled, is_chinese, is_unspaced, simplified

ANOTHER_LANGUAGE = "another language"

# What models write in angle brackets for a word that they lack, and for a sound that is no word.
_UNKNOWN = r"<(?i:unk|oov)>"
_SOUND = r"<(?i:inaudible|unintelligible|crosstalk|foreign|noise|spoken_noise|music|laugh\w*|cough|sil|silence)>"

# Text that is not speech. The normalizer drops most of it, so no count of errors would show it.
_FROM_SOFTWARE = {
    "a control tag": rf"<\|[^<>]{{1,40}}\|>|(?!{_UNKNOWN}|{_SOUND})</?[A-Za-z_]{{1,20}}>|<0x[0-9A-F]{{2}}>",
    "a tokenizer's mark": r"@@|▁|(?<=\p{Ll})Ġ|Ġ(?=[^Ġ]{1,15}Ġ)|(?<!\S)##\w|[\w,.]\|\w|\p{L}_\p{L}++_\p{L}++_",
    "an escaped character": r"\\(?:u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|[nt\"'])|&(?:[A-Za-z]{2,8}|#x?[0-9A-Fa-f]{2,6});",
    "a wrapping of JSON or code": r"""^\s*(?:[\[{(]\s*[\[{]?\s*|b)["']|```|-->""",
}
_FROM_THE_MODEL = {
    "a tag in brackets": r"\[(?![\"'{])[^\[\]]{1,40}\]|【[^【】]{1,20}】|\{(?![\"'])[^{}]{1,40}\}|[♪♫🎵🎶]+|" + _SOUND,
    "a masked word": r"\p{L}*+[*＊]{2,}+\p{L}*+|\p{LC}++[*＊]\p{LC}++|\p{Lo}[*＊]\p{Lo}|\p{L}++[#$%_]{2,}+",
    "an emoji": r"[\p{Extended_Pictographic}\p{Regional_Indicator}--[©®™‼⁉♪♫🎵🎶〰〽]]",
    "an unknown-token mark": f"⁇|{_UNKNOWN}",
    "a loop of punctuation": r"(?:[\p{P}\p{S}]\s*){10,}",
}
_BROKEN = r"[\ufffd\x00-\x08\x0e-\x1f]|(?<!\p{L})\p{L}++(?<=\p{Ll})\?++\p{Ll}++"
# These look like punctuation, so they count only if the transcript is truer without their words.
_ASIDE = r"[(（][^()（）]{1,40}[)）]|\*[^*]{1,40}\*"
_LABEL = r"(?:^|(?<=[\n。.?!…]))\s?\w[\w ]{0,29}[:：](?!\d|//)"
_MOST_ASIDES = 20  # that are examined in one transcript, since each takes two alignments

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

    @cached_property
    def text(self) -> str:
        return without_voices(self.transcript.text)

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

    @cached_property
    def scripts(self) -> set[str]:
        """Those of the usual text. Japanese may write any word in either of its own."""
        scripts = set(filter(None, map(_script, self.usual)))
        return scripts | _JAPANESE if self.clip.language == "ja" or "Kana" in scripts else scripts


def _empty(given: SymptomInput) -> int:
    known = given.clip.text or given.accepted
    only_fillers = set(given.usual).issubset(given.normalizer.lexicon.fillers)
    return not given.tokens and not (known and only_fillers)


def _loops(given: SymptomInput) -> int:
    in_the_text = _count_loops(given.tokens)
    if in_the_text:
        in_the_text -= _count_loops(given.reference)
    return max(in_the_text, LOOP in given.transcript.flags)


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


def _leaked_context(given: SymptomInput) -> int:
    context = given.normalizer.tokens(given.context or given.clip.context)
    if not context:
        return False
    telling = 6 if is_unspaced(context[0]) else 3  # tokens in a row
    if len(context) < telling and not given.clip.text:
        return False  # a lone hotword is meant to appear, so only a reference can show that it should not have
    size = min(telling, len(context))

    def phrases(tokens: Tokens) -> set[Tokens]:
        return {tokens[at : at + size] for at in range(len(tokens) - size + 1)}

    return bool((phrases(context) & phrases(given.tokens)) - phrases(given.reference))


def _repeated_predecessor(given: SymptomInput) -> int:
    """It opens with an earlier transcript of its session, and mostly not with what was said in this clip."""
    live = given.transcript.live
    if not live or not live.repeated:
        return False
    repeated = given.normalizer.tokens(live.repeated)
    opening = given.usual[: len(repeated)]
    return Levenshtein.normalized_distance(opening, given.normalizer.respell(opening, repeated)) > 0.5


def _marks(pattern: str, given: SymptomInput) -> list[str]:
    """What the pattern finds in the transcript, less what the reference has too."""
    if is_silence(given.text):
        return []
    reference = given.clip.text.lower()
    return [mark for mark in compiled(pattern).findall(given.text) if mark.lower() not in reference]


def _additions(pattern: str, given: SymptomInput) -> list[str]:
    """The marks whose words were not said, such as "(music)" or "Transcript:"."""
    marks = list(dict.fromkeys(_marks(pattern, given)))[:_MOST_ASIDES] if given.usual else []
    return [mark.strip() for mark in marks if _is_an_addition(mark, given)]


def _is_an_addition(mark: str, given: SymptomInput) -> bool:
    before, _, after = given.text.partition(mark)
    words = mark.strip("(（)）*:： ")
    with_it = given.normalizer.tokens(f"{before} {words} {after}")
    without_it = given.normalizer.tokens(f"{before} {after}")
    return Levenshtein.distance(given.usual, without_it) < Levenshtein.distance(given.usual, with_it)


def _broken_characters(given: SymptomInput) -> list[str]:
    """There is one in "sch?ne". But "it?yes" has only lost a space, if both of its words were said."""

    def has_lost_a_space(mark: str) -> bool:
        return "?" in mark and set(given.normalizer.tokens(mark)).issubset(given.usual)

    return [mark for mark in _marks(_BROKEN, given) if not has_lost_a_space(mark)]


def _mojibake(given: SymptomInput) -> list[str]:
    """Words whose UTF-8 was read in another encoding, such as "schÃ¶n"."""
    if given.text.isascii():
        return []
    from ftfy import fix_encoding  # slow to import

    if fix_encoding(given.text) == given.text:
        return []
    return [word for word in given.text.split(" ") if fix_encoding(word) != word and word not in given.clip.text]


def _another_language(given: SymptomInput) -> int:
    if not given.tokens or is_silence(given.clip.text):
        return False
    expected = given.clip.language or (given.accepted.language if given.accepted else "")
    detected = given.transcript.language
    # Most models have no word for Cantonese but Chinese.
    return bool(expected and detected) and expected != detected and {expected, detected} != {"zh", "yue"}


def _another_script(given: SymptomInput) -> int:
    """Much of it is in a script that its usual text has none of."""
    scripts = Counter(filter(None, map(_script, given.tokens)))
    foreign = sum(count for script, count in scripts.items() if script not in given.scripts)
    return bool(given.scripts) and foreign > _FOREIGN_SHARE * scripts.total()


def _mixed_words(given: SymptomInput) -> int:
    """The words that have a letter of another script inside them, and are not the reference's own."""
    if given.text.isascii():
        return 0
    words, reference = _WORD.findall(given.text.translate(_UNIT_SIGNS).lower()), given.clip.text.lower()
    return sum(_is_mixed(word, given.scripts) and word not in reference for word in words)


def _is_mixed(word: str, usual_scripts: set[str]) -> bool:
    scripts = set(filter(None, map(_script, word)))
    expected = usual_scripts or scripts
    if scripts & expected & _JOINS_LATIN:
        return bool(scripts - expected - {"Latin"})
    return len(scripts) > 1 and scripts != _JAPANESE


# Each function gives the marks that it found, or only their number.
SYMPTOMS: dict[str, Callable[[SymptomInput], list[str] | int]] = {
    "empty": _empty,
    "text on silence": lambda given: bool(given.tokens) and is_silence(given.clip.text),
    "a loop": _loops,
    "truncation": lambda given: TRUNCATED in given.transcript.flags,
    "leaked context": _leaked_context,
    "an earlier utterance repeated": _repeated_predecessor,
    **{name: partial(_marks, pattern) for name, pattern in (_FROM_SOFTWARE | _FROM_THE_MODEL).items()},
    "a note in brackets": partial(_additions, _ASIDE),
    "a label": partial(_additions, _LABEL),
    "a broken character": _broken_characters,
    "text in a wrong encoding": _mojibake,
    ANOTHER_LANGUAGE: _another_language,
    "another script": _another_script,
    "a letter of another script inside a word": _mixed_words,
}

# These come from the software around a model. No noise in what it hears brings them on, so nothing excuses them.
NEVER_BY_CHANCE = frozenset({*_FROM_SOFTWARE, "text in a wrong encoding", "an earlier utterance repeated"})


def find_symptoms(given: SymptomInput) -> dict[str, list[str]]:
    """By name, the symptoms that a transcript shows, with the mark of each time. Some leave no mark but ""."""
    found = {name: find(given) for name, find in SYMPTOMS.items()}
    marks = {name: some if isinstance(some, list) else [""] * some for name, some in found.items()}
    return {name: some for name, some in marks.items() if some}


def symptoms(transcript: Transcript, clip: Clip, normalizer: Normalizer, context: str = "") -> list[str]:
    """The names of a transcript's symptoms."""
    return list(find_symptoms(SymptomInput(transcript=transcript, clip=clip, normalizer=normalizer, context=context)))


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


@lru_cache(maxsize=2**16)
def _script(text: str) -> str | None:
    """The script of the first character, if that is a letter."""
    found = _LETTER.match(text)
    return found.lastgroup if found else None
