"""Breaking a long text into lines, so that one edit to the text changes one line of its snapshot."""

import re
import zlib
from collections.abc import Iterator

MAX_LINE = 160  # characters; a text or a sentence of up to this length stays on one line
_MEAN_PIECES_IN_A_LINE = 16

_SENTENCE = re.compile(r".*?(?:[.!?] +|[。！？\n]|\Z)", re.DOTALL)
# A character of Thai, Chinese or Japanese; else a word with the spaces after it.
_PIECE = r"[\u0e00-\u0e7f\u2e80-\u9fff]|[^ \u0e00-\u0e7f\u2e80-\u9fff]+ *| +"


def wrap(text: str) -> list[str]:
    """Lines that give the text back when they are joined as they are."""
    lines: list[str] = []
    for sentence in _SENTENCE.findall(text):
        lines += _wrap_sentence(sentence) if len(sentence) > MAX_LINE else [sentence]
    return [line for line in lines if line]


def _wrap_sentence(sentence: str) -> Iterator[str]:
    """A hash of each two words decides the breaks. Breaks at a fixed width would all move after an edit."""
    line = previous = ""
    for piece in re.findall(_PIECE, sentence):
        line += piece
        pair = (previous + piece).encode(errors="replace")
        if zlib.crc32(pair) % _MEAN_PIECES_IN_A_LINE == 0 or len(line) > 2 * MAX_LINE:
            yield line
            line = ""
        previous = piece
    yield line
