"""Signs that a recognizer went wrong, whatever the words."""

from collections import Counter
from functools import lru_cache
from operator import eq

import regex

from asrsnap.records.clip import Clip, is_silence
from asrsnap.records.transcript import LOOP, TRUNCATED, Transcript
from asrsnap.scoring.measures import reference_tokens
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import Tokens, is_unspaced

_TAG = regex.compile(r"<\|[^<>]{1,40}\|>|</?[a-z_]{1,20}>")
_STUTTER = regex.compile(r"(\D{1,10}?)\1{11}")
_LONGEST_LOOP_UNIT = 60  # tokens
_FOREIGN_SHARE = 0.3  # of tokens; less is a borrowed word or a name
_SCRIPTS = [
    "Latin",
    "Han",
    "Kana",
    "Hangul",
    "Cyrillic",
    "Arabic",
    "Devanagari",
    "Thai",
    "Greek",
    "Hebrew",
    "Bengali",
    "Tamil",
]
_SCRIPT = regex.compile(
    "|".join(rf"(?P<{name}>\p{{{name}}})" for name in _SCRIPTS).replace(r"\p{Kana}", r"[\p{Hiragana}\p{Katakana}ー]")
    + r"|(?P<other>\p{L})"
)


def symptoms(
    transcript: Transcript, clip: Clip, normalizer: Normalizer, context: str = "", before: Transcript | None = None
) -> list[str]:
    """With no reference, `before` stands in for it as to language and script."""
    text, heard = transcript.text, reference_tokens(transcript.text, normalizer)
    said = reference_tokens(clip.text, normalizer)
    usual = said or (normalizer.tokens(before.text) if before and not clip.text else ())
    language = clip.language or (before.language if before else "")
    seen = {
        "empty": not heard and (bool(said) or not clip.text),
        "text on silence": bool(heard) and is_silence(clip.text),
        "a loop": LOOP in transcript.flags or (_loops(heard) and not _loops(said)),
        "truncation": TRUNCATED in transcript.flags,
        "leaked context": _leaks(normalizer.tokens(context or clip.context), heard, said, bool(clip.text)),
        "a control tag": bool(heard) and "<" in text and bool(set(_TAG.findall(text)) - set(_TAG.findall(clip.text))),
        "a broken character (U+FFFD)": "\ufffd" in text,
        "another language": bool(heard)
        and not is_silence(clip.text)
        and not same_language(transcript.language, language),
        "another script": _is_foreign(heard, usual, clip.language),
    }
    return [name for name, present in seen.items() if present]


def same_language(one: str, other: str) -> bool:
    # Most models have no word for Cantonese but Chinese.
    return not one or not other or one == other or {one, other} == {"zh", "yue"}


def _loops(tokens: Tokens) -> bool:
    """A unit said at least 4 times running (3, if it is 6 tokens or more), over at least 10 tokens."""
    if any(len(token) >= 24 and _STUTTER.search(token) for token in tokens):
        return True
    if len(tokens) - len(set(tokens)) < 7:
        return False
    for unit in range(1, min(_LONGEST_LOOP_UNIT, len(tokens) // 3) + 1):
        length = max(10, unit * (3 if unit >= 6 else 4))
        if b"\1" * (length - unit) in bytes(map(eq, tokens, tokens[unit:])):
            return True
    return False


def _leaks(context: Tokens, heard: Tokens, said: Tokens, has_reference: bool) -> bool:
    if not context:
        return False
    size = 6 if is_unspaced(context[0]) else 3
    # A lone hotword is meant to appear, so only a reference can show that it should not have.
    if len(context) < size and not has_reference:
        return False

    def runs(tokens: Tokens) -> set[Tokens]:
        length = min(size, len(context))
        return {tokens[at : at + length] for at in range(len(tokens) - length + 1)}

    return bool((runs(context) & runs(heard)) - runs(said))


@lru_cache(maxsize=2**16)
def _script(token: str) -> str | None:
    found = _SCRIPT.match(token)
    return found.lastgroup if found else None


def _is_foreign(heard: Tokens, usual: Tokens, language: str) -> bool:
    expected = set(map(_script, usual)) - {None}
    if language == "ja":
        expected |= {"Han", "Kana"}
    scripts = Counter(filter(None, map(_script, heard)))
    foreign = sum(many for script, many in scripts.items() if script not in expected)
    return bool(expected) and foreign > _FOREIGN_SHARE * scripts.total()
