"""`asrsnap synth`: speaking sentences into the corpus."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.corpus.audio import encode
from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import COLUMNS, clip_of, without_empty
from asrsnap.corpus.table import Row, parse_table, split_lines
from asrsnap.curation.editing import Additions, CorpusEdit, editing, with_progress
from asrsnap.curation.voices import speak
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text

FOLDER = "synthetic"


def synthesize(root: Path, sentences: Path, *, voice: str, language: str, tags: Sequence[str]) -> Additions:
    """`voice` and `language` are for the sentences that do not give their own."""
    rows = read_sentences(sentences)
    require_unicode(voice, "--voice")
    require_unicode(language, "--language")
    defaults = {"voice": voice, "language": language, "condition": "synthetic", "text": ""}
    with editing(root) as edit:
        for row in with_progress(rows):
            all_tags = ";".join([row.cells.get("tags", ""), *tags])
            try:
                _add_sentence(edit, defaults | row.cells | {"tags": all_tags})
            except AsrsnapError as error:
                raise AsrsnapError(f"{sentences}, line {row.line}: {error}") from None
    return edit.result


def read_sentences(path: Path) -> list[Row]:
    """One to a line, or a table like clips.csv that may add `voice`, and `say` for what to pronounce."""
    text = read_text(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return parse_table(text, str(path), needs=["text"], knows=[*COLUMNS, "voice", "say"]).rows
    return [Row(number, {"text": line.strip()}) for number, line in enumerate(split_lines(text), 1) if line.strip()]


def _add_sentence(edit: CorpusEdit, cells: dict[str, str]) -> None:
    pronounced = cells.pop("say", cells["text"])
    clip = clip_of(Row(0, without_empty({"id": _id_for(cells)} | cells)))
    existing = edit.existing(clip.id)
    if not pronounced:
        edit.skip(clip.id, "it has no text")
    elif existing and existing.text != clip.text:
        edit.skip(clip.id, "another clip has this id")
    elif existing:
        edit.result.present += 1
    else:
        samples = speak(pronounced, cells["voice"], clip.language)
        name = clip.id.removeprefix(f"{FOLDER}/")
        edit.add(replace(clip, audio=f"{FOLDER}/{name}.flac"), encode(samples, "FLAC"))


def _id_for(cells: dict[str, str]) -> str:
    """The sentence's first words, and a mark that tells it from others that open alike."""
    words = "-".join(re.findall(r"\w+", cells["text"].lower())[:4])[:30]
    mark = hashlib.sha256(f"{cells['voice']} {cells['language']} {cells['text']}".encode()).hexdigest()[:6]
    return f"{FOLDER}/{words}-{mark}"
