"""Layouts that are a tree of audio files: plain, with sidecar texts, LibriSpeech and LJSpeech."""

import re
from pathlib import Path

from asrsnap.corpus.audio import PYAV_FORMATS, SUFFIXES
from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.curation.layouts.found import Found, Listing, keyed_lines, locate, read_maybe_gzipped
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text


def read_audio_files(folder: Path, files: list[Path]) -> Listing:
    sidecars = {path.with_suffix(""): path for path in files if path.suffix.lower() in (".lab", ".txt")}
    copies: dict[Path, list[Path]] = {}
    for path in files:
        if path.suffix.lower() in SUFFIXES:
            copies.setdefault(path.with_suffix(""), []).append(path)
    items = []
    for stem, paths in copies.items():
        path, *others = sorted(
            paths, key=lambda one: (one.suffix.lower() not in (".wav", ".flac"), one.suffix.lower() in PYAV_FORMATS)
        )
        name, sidecar = stem.relative_to(folder).as_posix(), sidecars.get(stem) or sidecars.get(path)
        try:
            items.append(Found(name, path, {"text": " ".join(read_text(sidecar).split())} if sidecar else {}))
        except AsrsnapError as error:
            items.append(Found(name, None, problem=str(error)))
        problem = f"a {path.suffix} file has the same name"
        items += [Found(name + other.suffix, None, problem=problem) for other in others]
    return Listing("audio files", items)


def read_librispeech(chapters: list[Path]) -> Listing:
    items = [
        locate(name, f"{name}.flac", path.parent, {"text": text, "language": "en", "speaker": name.partition("-")[0]})
        for path in chapters
        for name, text in keyed_lines(path).items()
    ]
    return Listing("LibriSpeech", items)


def is_ljspeech(text: str) -> bool:
    first = text.lstrip().partition("\n")[0]
    return bool(re.match(r"[^\s,;|]+\|", first)) and not {"text", "audio", "path"}.intersection(
        first.lower().strip().split("|")
    )


def read_ljspeech(path: Path, text: str) -> Listing:
    """`id|text|text with numbers spelled out`, with no header, and quotes that mean themselves."""
    rows = (line.strip().split("|") for line in text.split("\n") if line.strip())
    items = [
        locate(name, f"{name}.wav", path.parent, {"text": next(filter(None, reversed(texts)), "")})
        for name, *texts in rows
    ]
    return Listing("LJSpeech", items)


def read_references(path: Path) -> dict[str, str]:
    """Texts by id: JSON Lines, `id<TAB>text`, `id: text` or `id text`. Lines that start with ; or # are comments."""
    text = read_maybe_gzipped(path)
    if text.lstrip().startswith("{"):
        return {str(row.get("id")): str(row.get("text") or "") for _, row in parse_objects(text, str(path))}
    lines = [line.strip() for line in text.split("\n") if line.strip()[:1] not in ("", ";", "#")]
    pairs = (
        re.split(r"\t" if "\t" in line and ": " not in line.partition("\t")[0] else r":\s+|:$|\s+", line, maxsplit=1)
        for line in lines
    )
    return {pair[0]: "".join(pair[1:]).strip() for pair in pairs}
