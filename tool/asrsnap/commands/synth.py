"""`asrsnap synth`: speaking sentences into the corpus. Piper and espeak-ng are GPL, so they run as programs."""

import hashlib
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from asrsnap.audio.samples import decode, encode
from asrsnap.commands.corpus_edits import CorpusEdit, editing, with_progress
from asrsnap.commands.shared import FILE, here, tag_option, warn_of_exposure
from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import COLUMNS, clip_of, without_empty
from asrsnap.corpus.table import TableRow, parse_table, split_lines
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.programs import call
from asrsnap.wording import cause, quoted

FOLDER = "synthetic"
_ESPEAK_VOICES = {"": "en-us", "en": "en-us", "zh": "cmn-latn-pinyin"}  # any other language is its own voice's name
_ESPEAK_WORDS_A_MINUTE = 150
_PIPER_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
_PIPER_VOICES = "rhasspy/piper-voices"
_OUTPUT = "speech.wav"


@click.command()
@click.argument("sentences", type=FILE)
@click.option("--voice", default="espeak", show_default=True, help="espeak, espeak:NAME or piper:NAME.")
@click.option("--language", default="", help="For sentences that do not give their own.")
@tag_option
def synth(sentences: Path, voice: str, language: str, tags: tuple[str, ...]) -> None:
    """Speak sentences into the corpus, with espeak-ng or Piper.

    SENTENCES has one to a line, or is a CSV with the columns of clips.csv, `voice`, and `say`.
    """
    require_unicode(voice, "--voice")
    require_unicode(language, "--language")
    text = read_text(sentences)
    if sentences.suffix.lower() in (".csv", ".tsv"):
        rows = parse_table(text, str(sentences), needs=["text"], knows=[*COLUMNS, "voice", "say"]).rows
    else:
        rows = [
            TableRow(number, {"text": line.strip()}) for number, line in enumerate(split_lines(text), 1) if line.strip()
        ]
    defaults = {"voice": voice, "language": language, "condition": "synthetic", "text": ""}
    with editing(here().root) as edit:
        for row in with_progress(rows):
            try:
                _add_sentence(edit, defaults | row.cells | {"tags": ";".join([row.cells.get("tags", ""), *tags])})
            except AsrsnapError as error:
                raise AsrsnapError(f"{sentences}, line {row.line}: {error}") from None
    warn_of_exposure(sentences)


def _add_sentence(edit: CorpusEdit, cells: dict[str, str]) -> None:
    pronounced = cells.pop("say", cells["text"])
    clip = clip_of(TableRow(0, without_empty({"id": _id_for(cells)} | cells)))
    existing = edit.existing(clip.id)
    if not pronounced:
        edit.skip(clip.id, "it has no text")
    elif existing and existing.text != clip.text:
        edit.skip(clip.id, "another clip has this id")
    elif existing:
        edit.present += 1
    else:
        with tempfile.TemporaryDirectory() as folder:
            line = " ".join(pronounced.split()) + "\n"
            call(_command(cells["voice"], clip.language), Path(folder), feed=line.encode())
            samples = decode(Path(folder, _OUTPUT))
        name = clip.id.removeprefix(f"{FOLDER}/")
        edit.add(replace(clip, audio=f"{FOLDER}/{name}.flac"), encode(samples, "FLAC"))


def _id_for(cells: dict[str, str]) -> str:
    """The sentence's first words, and a mark that tells it from others that open alike."""
    words = "-".join(re.findall(r"\w+", cells["text"].lower())[:4])[:30]
    mark = hashlib.sha256(f"{cells['voice']} {cells['language']} {cells['text']}".encode()).hexdigest()[:6]
    return f"{FOLDER}/{words}-{mark}"


def _command(voice: str, language: str) -> list[str]:
    """It reads a line of UTF-8 from standard input, and writes its sound to the current folder."""
    program, _, name = voice.partition(":")
    if program in ("espeak", "espeak-ng"):
        name = name or _ESPEAK_VOICES.get(language, language)
        return ["espeak-ng", "-v", name, "-s", str(_ESPEAK_WORDS_A_MINUTE), "-b", "1", "--stdin", "-w", _OUTPUT]
    if program == "piper" and name:
        # With its noise off, Piper says a sentence the same way each time.
        return ["piper", "-m", str(_piper_model(name)), "--noise-scale", "0", "--noise-w-scale", "0", "-f", _OUTPUT]
    raise AsrsnapError(f"voice {quoted(voice)} is unknown. Give espeak, espeak:NAME or piper:NAME.")


def _piper_model(name: str) -> Path:
    if name.endswith(".onnx"):
        return Path(name).resolve()
    parts = _PIPER_NAME.fullmatch(name)
    if not parts:
        raise AsrsnapError(f"Piper voice {quoted(name)} is neither an .onnx file nor a name like en_US-john-medium.")
    file = f"{parts['language']}/{parts['locale']}/{parts['speaker']}/{parts['quality']}/{name}.onnx"
    try:
        from huggingface_hub import hf_hub_download

        hf_hub_download(_PIPER_VOICES, f"{file}.json")  # Piper looks for it beside the model
        return Path(hf_hub_download(_PIPER_VOICES, file))
    except (ImportError, OSError, ValueError) as error:
        raise AsrsnapError(
            f"Piper voice {name} cannot be downloaded. Give its .onnx file instead. {cause(error)}"
        ) from None
