"""The process in which a user's function runs. It talks in pickles over its standard streams.

It may be run by another environment's Python, from 3.9 on, so it imports nothing of asrsnap and only numpy besides.
The first message names the function. Each later one is a clip, and every message gets one reply.
"""

from __future__ import annotations

import inspect
import json
import os
import pickle
import pkgutil
import random
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import numpy.random  # now, so that it is not taken for one of the function's imports

PICKLE_PROTOCOL = 4
_REVISED_CHARACTERS = 200  # a live model seldom changes its text further back than this
_CODE_SUFFIXES = (".py", ".so", ".pyd", ".dylib", ".dll")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep  # noqa: PTH120


class LoadedCode:
    """Notes each file of code that this process runs, however it was found: by import, by path or through ctypes."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._unreported: dict[str, int] = {}
        sys.addaudithook(self._on_event)

    def report(self) -> dict[str, int]:
        """The files loaded since the last report, each with the time of its last change as it was loaded."""
        files, self._unreported = self._unreported, {}
        return files

    def _on_event(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "exec":
            self._note(getattr(details[0], "co_filename", None))
        elif event == "import":
            self._note(details[1])  # set only for a compiled module
        elif event == "ctypes.dlopen":
            self._note(details[0])
        elif event == "open" and str(details[0]).endswith(_CODE_SUFFIXES) and details[2] & (os.O_WRONLY | os.O_RDWR):
            self._seen.add(os.path.abspath(details[0]))  # noqa: PTH100 - code that it generates follows from the rest

    def _note(self, name: Any) -> None:
        if not isinstance(name, (str, os.PathLike)) or str(name).startswith("<"):
            return
        name = os.path.abspath(name)  # noqa: PTH100 - resolving would pin a link to its present target
        if name in self._seen or (name.startswith(_STANDARD_LIBRARY) and "-packages" not in name):
            return
        self._seen.add(name)
        path = Path(name)
        for file in (path, *path.parents):  # a module in a zip file has a path inside it
            if file.is_file():
                self._unreported[str(file)] = file.stat().st_ctime_ns
                return


class Feed:
    """A clip's samples in chunks, for a live function. It counts what the function has taken so far."""

    def __init__(self, samples: Any, chunk_samples: int) -> None:
        self._samples = samples
        self._step = chunk_samples
        self.taken = 0  # samples
        self.last_taken_at = time.perf_counter()

    def chunks(self) -> Iterator[Any]:
        for start in range(0, len(self._samples), self._step):
            chunk = self._samples[start : start + self._step]
            self.taken, self.last_taken_at = start + len(chunk), time.perf_counter()
            yield chunk


class Function:
    """The user's function, with what it is to be given besides the samples."""

    def __init__(self, target: dict[str, Any]) -> None:
        self._function = pkgutil.resolve_name(target["function"])
        if "factory_arguments" in target:
            self._function = self._function(target["source"], **target["factory_arguments"])
        self._arguments = target.get("arguments", {})
        signature = inspect.signature(self._function)
        signature.bind_partial(**self._arguments)
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
        self._hints = [name for name in ("language", "context") if takes_any or name in signature.parameters]
        self.extras = [
            name
            for name, parameter in list(signature.parameters.items())[1:]
            if _is_asked_for(parameter) and name not in self._arguments
        ]

    def transcribe(self, clip: dict[str, Any]) -> dict[str, Any]:
        _seed(clip["seed"])
        if "chunk_samples" in clip:
            return self._listen(clip)
        result = self._function(_samples(clip["samples"]), **self._keywords(clip))
        if inspect.isgenerator(result):
            raise TypeError("the function is a generator. To feed it chunks, add `live: true` to its options")
        return _plain(result)

    def _listen(self, clip: dict[str, Any]) -> dict[str, Any]:
        """The last thing that a live function yields, with `edits`: (samples taken, characters kept, text added)."""
        feed = Feed(_samples(clip["samples"]), clip["chunk_samples"])
        results = self._function(feed.chunks(), **self._keywords(clip))
        if not isinstance(results, Iterator):
            raise TypeError("with `options.live`, the function must yield the text so far, and not return it")
        edits = []
        result, shown = "", ""
        for result in results:
            text = result.get("text") if isinstance(result, dict) else result
            if not isinstance(text, str):
                raise TypeError(f"the function must yield the text so far as a string, and yielded {text!r:.60}")
            if text != shown:
                settled = shown[:-_REVISED_CHARACTERS]
                kept = len(settled) if text.startswith(settled) else 0
                edits.append((feed.taken, kept, str(text[kept:])))
                shown = text
        return {**_plain(result), "edits": edits, "final_text_seconds": time.perf_counter() - feed.last_taken_at}

    def _keywords(self, clip: dict[str, Any]) -> dict[str, Any]:
        given = {**clip, "language": clip["language"] or None}
        return {name: given[name] for name in self._hints + self.extras if name in given} | self._arguments


def _is_asked_for(parameter: inspect.Parameter) -> bool:
    """Whether this is a parameter that asrsnap fills. A default such as `path="weights.bin"` is the function's own."""
    if parameter.name in ("id", "path"):
        return parameter.default is parameter.empty or not parameter.default
    return parameter.name == "seed"


def _samples(data: bytes) -> Any:
    """They travel as bytes, since one numpy may not read another's pickles."""
    return np.frombuffer(data, np.float32).copy()


def _plain(result: Any) -> dict[str, Any]:
    """The result in JSON's types, so that asrsnap never has to import the function's own."""

    def simplified(value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else [type(value).__name__]

    fields = result if isinstance(result, dict) else {"text": result}
    plain: dict[str, Any] = json.loads(json.dumps(fields, default=simplified))
    return plain


def _seed(seed: int) -> None:
    """Seed the generators that the function may draw on. It imports none for the purpose."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _described(error: Exception, root: Path) -> str:
    """The error, and the last line of the project's own code that it passed through."""
    text = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")[:400]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.is_relative_to(root) and "site-packages" not in path.parts and frame.filename != __file__:
            return f"{text} ({path.name}, line {frame.lineno})"
    return text


def _serve(inbox: IO[bytes], outbox: IO[bytes], root: Path) -> None:
    loaded = LoadedCode()

    def reply(**fields: Any) -> None:
        sys.stdout.flush()
        pickle.dump({**fields, "loaded": loaded.report()}, outbox, PICKLE_PROTOCOL)
        outbox.flush()

    target = pickle.load(inbox)
    try:
        function = Function(target)
    except Exception as error:
        reply(error=_described(error, root))
        return
    reply(extras=function.extras)
    while True:
        try:
            clip = pickle.load(inbox)
        except EOFError:
            return
        try:
            reply(result=function.transcribe(clip))
        except Exception as error:
            reply(error=_described(error, root))


def main() -> None:
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever the function prints must not land in the conversation
    root = Path.cwd()
    own_folder = Path(__file__).resolve().parent
    sys.path[:] = [str(root), *(entry for entry in sys.path if Path(entry) != own_folder)]
    _serve(inbox, outbox, root)


if __name__ == "__main__":
    main()
