"""Folding away what is only form in any language: case, width, Unicode form and the shapes of digits."""

import unicodedata

from asrsnap.scoring.tokens import compiled

_LOOKALIKES = str.maketrans("’‘ʼ´′−–‐‑٫٬٪\u200b", "'''''----.,% ")
# NFKC would turn 10² into 102 and ½ into three tokens, so those signs are passed over.
_SAFE_FOR_NFKC = r"[^\p{No}™]+"
# A wide comma divides the items of a list, unless it groups thousands.
_LIST_COMMA = r"，(?!\d{3}(?!\d))"
# Invisible characters, Arabic's stretching stroke, and the vowel points that Arabic and Hebrew usually leave out.
_OPTIONAL = r"[\p{Cf}\p{Variation_Selector}\u0640\u064b-\u0652\u0670\u0591-\u05bd\u05c1\u05c2]"
_FOREIGN_DIGIT = r"[\d--[0-9]]"
_INITIALS = r"(?<![\w'.])(?:[a-z]\.)+[a-z](?![\w'])"
_MINUS_BEFORE_CURRENCY = r"(?<![\w-])-(\p{Sc})(?=\d)"


def fold(text: str, letters: dict[int, str]) -> str:
    """A text in lower case and one Unicode form. `letters` is a table of the language's own replacements."""
    if not text.isascii():
        text = _fold_unicode(text)
    # Before, since Turkish "I" is not "i" in lower case; and after, so that the table need not list capitals.
    text = text.translate(letters).lower().translate(letters)
    if "." in text:
        text = compiled(_INITIALS).sub(lambda initials: initials[0].replace(".", ""), text)
    if "-" in text:
        text = compiled(_MINUS_BEFORE_CURRENCY).sub(r"\1-", text)
    return unicodedata.normalize("NFC", text)


def _fold_unicode(text: str) -> str:
    text = compiled(_LIST_COMMA).sub("、", text).translate(_LOOKALIKES)
    text = compiled(_SAFE_FOR_NFKC).sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = compiled(_OPTIONAL).sub("", text.translate(_LOOKALIKES))
    text = unicodedata.normalize("NFC", text)
    return compiled(_FOREIGN_DIGIT).sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), text)
