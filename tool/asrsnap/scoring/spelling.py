"""From a text to the default normalizer's tokens, with one spelling for each word.

Each stretch between spaces has its addresses written out, is folded to lower case and one Unicode form, and is cut
into tokens. Each word then takes its standard spelling: "colour" is "color", "can't" is "can not" and "hoà" is "hòa".
Only what is safe in any context is done here. What depends on the other text, such as a number, is left to `respell`.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache, cached_property, partial

import regex

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.tokens import UNSPACED, BeforeHyphen, Memo, Tied, Tokens, compiled, is_unspaced, simplified

_LONGEST_REMEMBERED = 40  # characters; longer stretches without a space rarely come twice
_LETTER = rf"[\p{{L}}--{UNSPACED}]"
_WORD = rf"{_LETTER}[{_LETTER}\p{{M}}]*"
_SIGN = r"[[\p{Sc}\p{Sm}\p{So}\p{No}\p{Nl}%‰&@#§]--[<>|~]]"
_COMPARISON = r"^[<>]$|[<>](?=[\d=])(?<![a-z].)"  # and not the edge of a tag
_SPACED_APOSTROPHE = re.compile(r"['’](?:(?= )|(?<= .)|(?<= [nN].))")

_NAME = r"[A-Za-z0-9][A-Za-z0-9-]*"
_COMMON_DOMAINS = "com|org|net|edu|gov|mil|int|info|biz|app|dev|cloud|online|shop|store|tech|xyz"
# A capital after the dot is more likely a sentence that lost its space: "done.It was late".
_TOP_DOMAIN = rf"(?:[a-z]{{2}}|{_COMMON_DOMAINS}|{_COMMON_DOMAINS.upper()})"
_SITE = rf"(?=[0-9-]*[A-Za-z]){_NAME}(?:\.{_NAME})*\.{_TOP_DOMAIN}"
_CERTAIN_HOST = rf"(?:[A-Za-z0-9][A-Za-z0-9._+-]*@|(?i:https?://|www\.)){_NAME}(?:\.{_NAME})+"
_PATH = r"(?:/[A-Za-z0-9_.-]*[A-Za-z0-9])*"
_ADDRESS = rf"(?<![A-Za-z0-9À-ž._+-])(?:{_CERTAIN_HOST}|{_SITE})(?![A-Za-z0-9À-ž'’]){_PATH}"

_LOOKALIKES = str.maketrans("’‘‛ʼʻʽ´′׳−–‐‑٫٬٪\u200b", "'''''''''----.,% ")
# Letters that Unicode has both whole and in parts, and that none of its normal forms unites.
_WHOLE_LETTERS = {
    # Malayalam's chillus, Bengali's khanda ta and Marathi's eyelash ra, as they were written with a joiner
    **{f"{consonant}\u0d4d\u200d": chillu for consonant, chillu in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)},
    "\u09a4\u09cd\u200d": "\u09ce",
    "\u0930\u094d\u200d": "\u0931\u094d",
    # Devanagari's vowels, typed as another vowel and a sign
    **{f"अ{sign}": vowel for sign, vowel in zip("\u093e\u0949\u094b\u094c", "आऑओऔ", strict=True)},
    "ए\u0947": "ऐ",
    # Thai's and Lao's double vowel, and Yiddish's digraphs
    "\u0e40\u0e40": "\u0e41",
    "\u0ec0\u0ec0": "\u0ec1",
    "\u05f0": "\u05d5\u05d5",
    "\u05f1": "\u05d5\u05d9",
    "\u05f2": "\u05d9\u05d9",
}
_LETTER_IN_PARTS = "|".join(_WHOLE_LETTERS)
# NFKC would turn 10² into 102 and ½ into three tokens, so those signs are passed over.
_SAFE_FOR_NFKC = r"[^\p{No}™]+"
# A wide comma divides the items of a list, unless it groups thousands.
_LIST_COMMA = r"，(?!\d{3}(?!\d))"
# Invisible characters, Arabic's stretching stroke, and the vowel points that Arabic and Hebrew usually leave out.
_OPTIONAL = r"[\p{Cf}\p{Variation_Selector}\u0640\u064b-\u0652\u0670\u0591-\u05bd\u05c1\u05c2]"
_FOREIGN_DIGIT = r"[\d--[0-9]]"
_INITIALS = r"(?<![\w'.])(?:[a-z]\.)+[a-z](?![\w'])"
_MINUS_BEFORE_CURRENCY = r"(?<![\w-])-(\p{Sc})(?=\d)"

_decomposed = partial(unicodedata.normalize, "NFD")


class Splitter:
    """Cuts one language's texts. It works on one stretch between spaces at a time, and remembers each."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._remembered = Memo(self._split_stretch).__getitem__

    def split(self, text: str) -> Tokens:
        if self._lexicon.clitics and ("'" in text or "’" in text) and _SPACED_APOSTROPHE.search(text):
            text = self._loose_clitic.sub(lambda clitic: clitic[0].replace(" ", ""), text)
        stretches = text.split()
        are_short = text.isascii() or max(map(len, stretches), default=0) <= _LONGEST_REMEMBERED
        split_stretch = self._remembered if are_short else self._split_stretch
        tokens: list[str] = []
        for its_tokens in map(split_stretch, stretches):
            tokens += its_tokens
        return tuple(tokens)

    def _split_stretch(self, stretch: str) -> Tokens:
        word = stretch.rstrip(".,?!")
        if word.isascii() and word.isalpha():  # by far the commonest stretch, and it needs no pattern
            return _standard_words(_fold(word, self._lexicon.letters), self._lexicon)
        stretch = _spell_out_addresses(stretch, self._lexicon.address_signs)
        if self._lexicon.simplify:
            stretch = simplified(_fold(stretch, self._lexicon.letters))
        stretch = _fold(stretch, self._lexicon.letters)
        tokens: list[str] = []
        done = 0
        for found in self._token.finditer(stretch):
            if tokens:
                tokens[-1] = _tied(tokens[-1], gap=stretch[done : found.start()], following=found[0])
            tokens += _standard_words(found[0], self._lexicon)
            done = found.end()
        return tuple(tokens)

    @cached_property
    def _token(self) -> regex.Pattern[str]:
        word = _WORD if self._lexicon.elides else rf"{_WORD}(?:'{_WORD})*"
        return compiled("|".join([word, rf"{UNSPACED}\p{{M}}*", _number(self._lexicon), _SIGN, _COMPARISON]))

    @cached_property
    def _loose_clitic(self) -> re.Pattern[str]:
        """The end of "it 's", "don' t" or "do n't", but not a letter in quotation marks."""
        endings = "|".join(self._lexicon.clitics)
        return re.compile(rf"(?<=\w)(?: n['’]t| ?['’] ?(?:{endings}))(?![\w'’-])", re.IGNORECASE)


splitter_for = cache(Splitter)


def _tied(token: str, *, gap: str, following: str) -> str:
    """A token, marked if it was written as one word with the one that follows."""
    if is_unspaced(token) or is_unspaced(following) or gap not in ("", "-"):
        return token
    return BeforeHyphen(token) if gap else Tied(token)


def _number(lexicon: Lexicon) -> str:
    """The pattern of a number in digits: -5, .5, 1,500.25, 10:30, 1/2 or 21st."""
    minus = rf"(?:(?<![{_LETTER}\p{{M}}\d%-])-)?"
    start = r"(?:\d+|(?<![\w.])(?=\.\d))"
    # Where a comma cannot be the decimal mark, it is within a number only if it groups thousands or lakhs.
    grouping_comma = r",\d{3}(?!\d)|,\d\d(?=,\d{3}|,\d\d,\d{3})"
    comma = grouping_comma if lexicon.decimal_comma is False else r",\d+"
    suffixes = "|".join(lexicon.suffixes) or "(?!)"
    suffix = rf"(?:(?:{suffixes})(?![{_LETTER}\p{{M}}']))?"
    return rf"{minus}{start}(?:[.:/]\d+|{comma})*{suffix}"


def _spell_out_addresses(stretch: str, signs: Mapping[str, str]) -> str:
    """A stretch of text in which each of these signs is replaced by its word, wherever it is within an address."""
    if "." not in stretch[:-1]:
        return stretch
    spoken = str.maketrans({sign: f" {word} " for sign, word in signs.items()})
    return re.sub(_ADDRESS, lambda address: address[0].translate(spoken), stretch)


def _fold(text: str, letters: Mapping[str, str]) -> str:
    """A text in lower case and one Unicode form. `letters` are the language's own replacements."""
    if not text.isascii():
        text = _fold_unicode(text)
    # Before, since Turkish "I" is not "i" in lower case; and after, so that the table need not list capitals.
    text = _replaced(_replaced(text, letters).lower(), letters)
    if "." in text:
        text = compiled(_INITIALS).sub(lambda initials: initials[0].replace(".", ""), text)
    if "-" in text:
        text = compiled(_MINUS_BEFORE_CURRENCY).sub(r"\1-", text)
    return unicodedata.normalize("NFC", text)


def _replaced(text: str, letters: Mapping[str, str]) -> str:
    for letter, standard in letters.items():
        text = text.replace(letter, standard)
    return text


def _fold_unicode(text: str) -> str:
    text = compiled(_LIST_COMMA).sub("、", text).translate(_LOOKALIKES)
    text = compiled(_SAFE_FOR_NFKC).sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = compiled(_LETTER_IN_PARTS).sub(lambda parts: _WHOLE_LETTERS[parts[0]], text)
    text = compiled(_OPTIONAL).sub("", text.translate(_LOOKALIKES))
    text = unicodedata.normalize("NFC", text)
    return compiled(_FOREIGN_DIGIT).sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), text)


def _standard_words(word: str, lexicon: Lexicon) -> Tokens:
    """The standard spelling of a folded word. A contraction gives several words."""
    if word in lexicon.distinct:
        return (word,)
    word = rewrite(word.replace("ß", "ss").replace("ς", "σ"), lexicon.variants)
    if word in lexicon.words:
        return tuple(lexicon.words[word].split())
    if "'" not in word:
        return (_american(word, lexicon),)
    return _expanded(word, lexicon)


def rewrite(word: str, variants: Mapping[str, str]) -> str:
    """A word with each pattern replaced in turn. The patterns see accents and marks apart from their letters."""
    if not variants:
        return word
    word = _decomposed(word)
    for pattern, replacement in variants.items():
        word = re.sub(_decomposed(pattern), _decomposed(replacement), word)
    return unicodedata.normalize("NFC", word)


def _expanded(word: str, lexicon: Lexicon) -> Tokens:
    """A word with its contracted endings written out, from the last one back: "shouldn't've"."""
    tail: list[str] = []
    while "'" in word:
        endings = [ending for ending in lexicon.endings if word.endswith(ending) and word != ending]
        if not endings:
            break
        word = word.removesuffix(endings[0]).rstrip("'")
        tail.append(lexicon.endings[endings[0]])
        if word in lexicon.words or word in lexicon.distinct:
            return (*_standard_words(word, lexicon), *reversed(tail))
    return (_american(word, lexicon), *reversed(tail))


def _american(word: str, lexicon: Lexicon) -> str:
    if not lexicon.british:
        return word
    stem = word.removesuffix("'s")
    return _american_spellings().get(stem, stem) + word[len(stem) :]


@cache
def _american_spellings() -> dict[str, str]:
    from breame.data.spelling_constants import BRITISH_ENGLISH_SPELLINGS

    # The list has a few pairs that point both ways; an American form is never rewritten.
    american = set(BRITISH_ENGLISH_SPELLINGS.values())
    return {
        british: word
        for british, word in BRITISH_ENGLISH_SPELLINGS.items()
        if british not in american and word.isalpha()
    }
