"""Tags: the notes in a reference that nobody said, such as `[noise]`, `<unk>` and `<COMMA>`."""

import re

_SOUNDS = r"laugh\w*|applause|music|noise|cough\w*|sigh\w*|inaudible|unintelligible|silence|crosstalk|pause"
_TAG = "|".join(
    [
        r"\[[^\[\]\n]{1,40}\]",
        r"\{[^{}\n]{1,40}\}",
        r"【[^【】\n]{1,40}】",
        r"<(?![\s\d=.$-])[^<>\n]{1,40}(?<!\s)>",  # and not "x < 5 or y > 3"
        r"\+\+\w{1,40}\+\+",
        r"(?<!\S)%[A-Z]{2,40}\b",
        rf"\((?i:{_SOUNDS})\)",  # other words in round brackets were said
    ]
)
_MAY_OPEN_A_TAG = re.compile(r"[\[{【<+%(]")


def without_tags(reference: str) -> str:
    """A reference with a space in place of each tag."""
    if not _MAY_OPEN_A_TAG.search(reference):
        return reference
    return re.sub(_TAG, " ", reference)


def without_tags_of(reference: str, transcript: str) -> str:
    """A transcript less the tags that its reference has too. Any other tag is text that the model made up."""
    if not _MAY_OPEN_A_TAG.search(transcript):
        return transcript
    expected = {tag.lower() for tag in re.findall(_TAG, reference)}
    return re.sub(_TAG, lambda tag: " " if tag[0].lower() in expected else tag[0], transcript)
