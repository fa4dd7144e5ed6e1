"""Speaking sentences into the corpus. Piper and espeak-ng are GPL, so both run as separate programs."""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.corpus.audio import Samples, decode, encode
from asrsnap.corpus.manifest import COLUMNS, clip_of
from asrsnap.corpus.table import Row, parse_table
from asrsnap.curation.editing import CorpusEdit
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.programs import call
from asrsnap.wording import cause, quoted

FOLDER = "synthetic"
_ESPEAK_VOICES = {"": "en-us", "en": "en-us", "zh": "cmn-latn-pinyin"}
_PIPER_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)")


def read_sentences(path: Path) -> list[Row]:
    """One to a line; or a table like clips.csv, which may add `voice`, and `say` for what to pronounce."""
    text = read_text(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return parse_table(text, str(path), needs=["text"], knows=[*COLUMNS, "voice", "say"]).rows
    return [
        Row(line, {"text": sentence.strip()}) for line, sentence in enumerate(text.split("\n"), 1) if sentence.strip()
    ]


def synthesize(
    edit: CorpusEdit, rows: Sequence[Row], *, voice: str, language: str, tags: Sequence[str]
) -> Iterator[None]:
    """Yields once for each sentence."""
    for row in rows:
        cells = {"voice": voice, "language": language, "condition": "synthetic", "text": ""} | row.cells
        say = cells.pop("say", cells["text"])
        words = "-".join(re.findall(r"\w+", cells["text"].lower())[:4])[:30]
        mark = hashlib.sha256(f"{cells['voice']} {cells['language']} {cells['text']}".encode()).hexdigest()[:6]
        cells = {"id": f"{FOLDER}/{words}-{mark}"} | cells | {"tags": ";".join([cells.get("tags", ""), *tags])}
        try:
            clip = clip_of(Row(row.line, {key: value for key, value in cells.items() if value}))
            there = edit.existing(clip.id)
            if not say or (there and there.text != clip.text):
                edit.skip(clip.id, "another clip has this id" if say else "it has no text")
            elif there:
                edit.present += 1
            else:
                name = f"{FOLDER}/{clip.id.removeprefix(f'{FOLDER}/')}.flac"
                edit.add(replace(clip, audio=name), encode(speak(say, cells["voice"], clip.language), "FLAC"))
        except AsrsnapError as error:
            raise AsrsnapError(f"line {row.line}: {error}") from None
        yield


def speak(text: str, voice: str, language: str) -> Samples:
    """`voice` is `espeak`, `espeak:NAME`, or `piper:` and a voice's name or .onnx file."""
    program, _, name = voice.partition(":")
    with tempfile.TemporaryDirectory() as folder:
        sound = Path(folder, "speech.wav")
        if program in ("espeak", "espeak-ng"):
            words = [
                "espeak-ng",
                "-v",
                name or _ESPEAK_VOICES.get(language, language),
                "-s",
                "150",
                "-b",
                "1",
                "--stdin",
                "-w",
                str(sound),
            ]
        elif program == "piper" and name:
            # With its noise off, Piper says a sentence the same way each time.
            words = [
                "piper",
                "-m",
                str(_piper_model(name)),
                "--noise-scale",
                "0",
                "--noise-w-scale",
                "0",
                "-f",
                str(sound),
            ]
        else:
            raise AsrsnapError(f"voice {quoted(voice)} is unknown. Give espeak, espeak:NAME or piper:NAME.")
        call(words, Path(folder), feed=" ".join(text.split()).encode() + b"\n")
        return decode(sound)


def _piper_model(name: str) -> Path:
    if name.endswith(".onnx"):
        return Path(name).resolve()
    if not (parts := _PIPER_NAME.fullmatch(name)):
        raise AsrsnapError(f"Piper voice {quoted(name)} is neither an .onnx file nor a name like en_US-john-medium.")
    place = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{name}.onnx"
    try:
        from huggingface_hub import hf_hub_download

        hf_hub_download("rhasspy/piper-voices", f"{place}.json")
        return Path(hf_hub_download("rhasspy/piper-voices", place))
    except (ImportError, OSError, ValueError) as error:
        raise AsrsnapError(
            f"Piper voice {name} cannot be downloaded. Give its .onnx file instead. {cause(error)}"
        ) from None
