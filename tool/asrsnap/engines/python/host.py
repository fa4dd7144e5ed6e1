"""The process in which a user's function runs. It talks in pickles over its standard streams.

It may be run by another environment's Python, from 3.9 on, so it imports nothing of asrsnap and only numpy besides.
asrsnap's own workers use `serve` too.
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
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import numpy.random  # now, so that it is not taken for one of the function's imports

PICKLE_PROTOCOL = 4
_CODE_SUFFIXES = (".py", ".so", ".pyd", ".dylib", ".dll")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep  # noqa: PTH120


class CodeWatcher:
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


class Function:
    """The user's function, with what it is to be given besides the samples."""

    def __init__(self, target: dict[str, Any]) -> None:
        self._loaded = CodeWatcher()
        self._function = pkgutil.resolve_name(target["function"])
        if "factory_arguments" in target:
            self._function = self._function(target["source"], **target["factory_arguments"])
        self._arguments = target.get("arguments", {})
        signature = inspect.signature(self._function)
        signature.bind_partial(**self._arguments)
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
        hints = [name for name in ("language", "context") if takes_any or name in signature.parameters]
        extras = [parameter.name for parameter in list(signature.parameters.values())[1:] if _is_asked_for(parameter)]
        self._asked_for = set(hints + extras) - set(self._arguments)

    def takes_path(self) -> bool:
        return "path" in self._asked_for

    def loaded(self) -> dict[str, int]:
        return self._loaded.report()

    def transcribe(self, clip: dict[str, Any]) -> dict[str, Any]:
        result = self._call(_samples(clip), clip)
        if inspect.isgenerator(result):
            raise TypeError("the function is a generator. To feed it chunks, add `live: true` to its options")
        return _plain(result)

    def listen(self, clip: dict[str, Any], chunk_samples: int) -> Generator[tuple[int, str], None, dict[str, Any]]:
        """Each new text of a live function, with the samples that it had taken; and then its last result."""
        samples, taken, last_taken_at = _samples(clip), 0, time.perf_counter()

        def chunks() -> Iterator[Any]:
            nonlocal taken, last_taken_at
            for start in range(0, len(samples), chunk_samples):
                taken, last_taken_at = min(start + chunk_samples, len(samples)), time.perf_counter()
                yield samples[start:taken]

        results = self._call(chunks(), clip)
        if not isinstance(results, Iterator):
            raise TypeError("with `options.live`, the function must yield the text so far, and not return it")
        result, shown = "", ""
        for result in results:
            text = result.get("text") if isinstance(result, dict) else result
            if not isinstance(text, str):
                raise TypeError(f"the function must yield the text so far as a string, and yielded {text!r:.60}")
            if text != shown:
                shown = str(text)
                sending_began = time.perf_counter()
                yield taken, shown
                last_taken_at += time.perf_counter() - sending_began  # that time is not the function's
        return {**_plain(result), "final_text_seconds": time.perf_counter() - last_taken_at}

    def _call(self, audio: Any, clip: dict[str, Any]) -> Any:
        """The generators that the function may draw on are seeded first. None is imported for the purpose."""
        random.seed(clip["seed"])
        np.random.seed(clip["seed"])
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(clip["seed"])
        return self._function(audio, **{name: clip[name] for name in self._asked_for & clip.keys()}, **self._arguments)


def _is_asked_for(parameter: inspect.Parameter) -> bool:
    """Whether this is a parameter that asrsnap fills. A default such as `path="weights.bin"` is the function's own."""
    if parameter.name in ("id", "path"):
        return parameter.default is parameter.empty or not parameter.default
    return parameter.name == "seed"


def _samples(clip: dict[str, Any]) -> Any:
    """They travel as bytes, since one numpy may not read another's pickles."""
    return np.frombuffer(clip["samples"], np.float32).copy()


def _plain(result: Any) -> dict[str, Any]:
    """The result in JSON's types, so that asrsnap never has to import the function's own."""

    def simplified(value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else [type(value).__name__]

    fields = result if isinstance(result, dict) else {"text": result}
    plain: dict[str, Any] = json.loads(json.dumps(fields, default=simplified))
    return plain


def _described(error: Exception, root: Path) -> str:
    """The error, and the last line of the project's own code that it passed through."""
    text = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")[:400]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.is_relative_to(root) and "site-packages" not in path.parts and frame.filename != __file__:
            return f"{text} ({path.name}, line {frame.lineno})"
    return text


def serve(make: Callable[..., Any], described: Callable[[Exception], str]) -> None:
    """Make an object and call its methods, as `Conversation.call` asks, until standard input ends."""
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a model prints must not land in the conversation

    def reply(kind: str, value: Any) -> None:
        sys.stdout.flush()
        outbox.write(pickle.dumps((kind, value), PICKLE_PROTOCOL))
        outbox.flush()

    served = None
    while inbox.peek(1):
        method, arguments = pickle.load(inbox)
        try:
            if method == "__init__":
                served, value = make(*arguments), None
            else:
                value = getattr(served, method)(*arguments)
            while inspect.isgenerator(value):
                try:
                    reply("part", next(value))
                except StopIteration as end:
                    value = end.value
        except Exception as error:
            reply("error", described(error))
        else:
            reply("value", value)


if __name__ == "__main__":
    ROOT, OWN_FOLDER = Path.cwd(), Path(__file__).resolve().parent
    sys.path[:] = [str(ROOT), *(entry for entry in sys.path if Path(entry) != OWN_FOLDER)]
    serve(Function, lambda error: _described(error, ROOT))
