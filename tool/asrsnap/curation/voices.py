"""Speech synthesizers. Piper and espeak-ng are GPL, so both run as separate programs."""

import re
import tempfile
from pathlib import Path

from asrsnap.corpus.audio import decode
from asrsnap.corpus.decoders import Samples
from asrsnap.errors import AsrsnapError
from asrsnap.programs import call
from asrsnap.wording import cause, quoted

_ESPEAK_VOICES = {"": "en-us", "en": "en-us", "zh": "cmn-latn-pinyin"}  # any other language is its own voice's name
_ESPEAK_WORDS_A_MINUTE = 150
_PIPER_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
_PIPER_VOICES = "rhasspy/piper-voices"
_OUTPUT = "speech.wav"


def speak(text: str, voice: str, language: str) -> Samples:
    """`voice` is `espeak`, `espeak:NAME`, or `piper:` and a voice's name or .onnx file."""
    command = _command(voice, language)
    with tempfile.TemporaryDirectory() as folder:
        call(command, Path(folder), feed=" ".join(text.split()).encode() + b"\n")
        return decode(Path(folder, _OUTPUT))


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
