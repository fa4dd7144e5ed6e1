"""A clip's texts as the page needs them: with their differences marked, and with other spellings for the search."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Sequence

from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import edits
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import UNSPACED, as_written, compiled, is_chinese, simplified

UNSPACED_IN_JAVASCRIPT = re.sub(r"\\p\{(\w{3,})\}", r"\\p{Script=\1}", UNSPACED)

_VOICE = "<v "
_ATOM = rf"(?s){_VOICE}[^<>]*>|{UNSPACED}\p{{M}}*|[[\w'’]--{UNSPACED}]+|."


def with_speakers(transcript: Transcript) -> str:
    """The text, with a voice tag before each turn, as a reference would have it."""
    return " ".join(f"{_VOICE}{turn.speaker}>{turn.text}" for turn in transcript.turns or ()) or transcript.text.strip()


def marked(old: str, new: str) -> tuple[list[str], list[str]]:
    """Each text in pieces, of which every second is where it differs: in words, marks, case, script or turns.

    >>> marked("good day", "Good day!")
    (['', 'good', ' day', '', ''], ['', 'Good', ' day', '!', ''])
    """
    old_atoms, new_atoms = compiled(_ATOM).findall(old), compiled(_ATOM).findall(new)
    found = edits(_with_numbered_speakers(old_atoms), _with_numbered_speakers(new_atoms))
    return _cut(old_atoms, [edit.old for edit in found]), _cut(new_atoms, [edit.new for edit in found])


def _with_numbered_speakers(atoms: list[str]) -> list[str]:
    """Labels are arbitrary, so speakers are compared by the order in which they first speak."""
    voices = dict.fromkeys(atom for atom in atoms if atom.startswith(_VOICE))
    numbered = {voice: f"{_VOICE}{number}>" for number, voice in enumerate(voices)}
    return [numbered.get(atom, atom) for atom in atoms]


def _cut(atoms: Sequence[str], places: Iterable[range]) -> list[str]:
    pieces, start = [], 0
    for place in places:
        pieces += ["".join(atoms[start : place.start]), "".join(atoms[place.start : place.stop])]
        start = place.stop
    return [*pieces, "".join(atoms[start:])]


def spellings(texts: Iterable[tuple[str, Normalizer]]) -> dict[str, list[str]]:
    """For each written word that is more than its letters in lower case, the normalized words that also find it."""
    words: dict[Normalizer, set[str]] = defaultdict(set)
    for text, normalizer in texts:
        words[normalizer].update(as_written(text))
    found: dict[str, set[str]] = defaultdict(set)
    for normalizer, some in words.items():
        for word in some:
            for token in {simplified(token) for token in normalizer.tokens(word)}:
                if token != word.lower().strip(string.punctuation):
                    found[word].add(token)
    for character, traditional in _traditional(set().union(*words.values())).items():
        found[traditional].add(simplified(character))
    return {word: sorted(tokens) for word, tokens in sorted(found.items())}


def _traditional(words: set[str]) -> dict[str, str]:
    """A reader may type a traditional character where the page has only the simplified one."""
    characters = list(filter(is_chinese, words))
    if not characters:
        return {}
    import opencc  # slow to load

    convert = opencc.OpenCC("s2t").convert
    return {character: other for character in characters if (other := convert(character)) != character}
