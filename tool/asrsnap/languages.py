"""One code for each language, however it was written."""

import re
from functools import cache

from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted

# Qwen3-ASR's languages, under the names that it wants.
NAMES = {
    "ar": "Arabic", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek", "en": "English", "es": "Spanish",
    "fa": "Persian", "fi": "Finnish", "fil": "Filipino", "fr": "French", "hi": "Hindi", "hu": "Hungarian",
    "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean", "mk": "Macedonian", "ms": "Malay",
    "nl": "Dutch", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sv": "Swedish",
    "th": "Thai", "tr": "Turkish", "vi": "Vietnamese", "yue": "Cantonese", "zh": "Chinese",
}  # fmt: skip
# Looking these up needs no import of langcodes, which is slow.
_COMMON = {name.lower(): code for code, name in NAMES.items()} | {code: code for code in NAMES} | {"": ""}
_OUR_CODES = {"cmn": "zh", "tl": "fil"}  # where langcodes gives another
WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}  # where Whisper knows a language by another code than ours


@cache
def language_code(written: str) -> str:
    """The code of a language: `en` for en, en-US, eng or English. Mixed speech (`zh+en`) goes by its first."""
    text = re.split("[+,;]", written)[0].strip().lower()
    if text in _COMMON:
        return _COMMON[text]
    import langcodes

    try:
        language = langcodes.get(text) if langcodes.tag_is_valid(text) else langcodes.find(text, language="en")
    except (LookupError, UnicodeError):
        raise AsrsnapError(
            f"language {quoted(written)} is unknown. Give a code (en, zh, pt-BR) or an English name."
        ) from None
    code = language.language or ""
    return _OUR_CODES.get(code, code)


def reported_language(written: str) -> str:
    """The code of the language that a model reported. A word that names no known language is kept, in lower case."""
    try:
        return language_code(written)
    except AsrsnapError:
        return written.strip().lower()


def is_language(written: str) -> bool:
    try:
        language_code(written)
    except AsrsnapError:
        return False
    return True
