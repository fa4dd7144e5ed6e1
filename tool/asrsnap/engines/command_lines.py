"""A command line from params.yaml: its words, its program, and the files that it names."""

import glob
import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from asrsnap.engines.base import Digest, Engine
from asrsnap.engines.fingerprint import declared_weights, files_at, holds_project, short_hash
from asrsnap.programs import environment
from asrsnap.records.provenance import Provenance
from asrsnap.wording import printable, quoted

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|<|[\d&]?>\S*")
_WRAPPERS = frozenset({"env", "nice", "numactl", "stdbuf", "taskset", "time", "timeout"})  # they run a later word
_OPTION_MARKS = ("-", "@")  # many programs read more options from the file that @name names
_RUNS_CODE = re.compile(r"(ba|da|k|z|fi)?sh|python[\d.]*|perl|ruby|node")
_GIVES_CODE = re.compile(r"-[a-zA-Z]*[ceE][a-z]*|--eval(=.*)?", re.DOTALL)  # as in `sh -c` and `perl -e`
_TAKES_A_VALUE = re.compile(r"-[a-zA-Z]*[oWX]")  # as in `bash -o pipefail` and `python -W ignore`
_NOT_CONTENT = ("/dev/", "/proc/")  # /dev/stdout is a file whenever the output is redirected to one


class CommandLine:
    """It is split into words as a shell would split it, and never given to one.

    `key` is its place in the model's entry, for errors. Words in `ignored` stay out of the fingerprint.
    """

    def __init__(self, engine: Engine, key: str, line: str, *, ignored: Collection[str] = ()) -> None:
        self._engine = engine
        self._key = key
        self._ignored = ignored
        self.words = self._split(line)
        self.placeholders = {name for word in self.words for name in _PLACEHOLDER.findall(word)}
        self.refuse_in_code("{context}", "a clip's context")

    def filled(self, values: Mapping[str, str]) -> list[str]:
        """The words to run. A `{name}` is filled in once, so a value is never split or read as a placeholder.

        A value that would make its word look like an option gets a space before it, which keeps it text.
        """
        words = [str(self.program())]
        for written in self.words[1:]:
            word = _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), written)
            became_an_option = word.startswith(_OPTION_MARKS) and not written.startswith(_OPTION_MARKS)
            words.append(f" {word}" if became_an_option else word)
        return words

    def refuse_in_code(self, placeholder: str, meaning: str) -> None:
        """In `sh -c 'hear {context}'`, the shell would run whatever clips.csv holds."""
        for place, runner in enumerate(self.words):
            own = _before_arguments(self.words[place:]) if _RUNS_CODE.fullmatch(Path(runner).name) else []
            if any(map(_GIVES_CODE.fullmatch, own)) and any(placeholder in word for word in own):
                raise self._engine.error(
                    self._key,
                    f"{printable(runner)} would run {meaning} as code. "
                    'Give it as an argument, as in: sh -c \'hear "$1" "$2"\' sh {audio} {context}',
                )

    def program(self) -> Path:
        found = find_program(self.words[0], self._engine.root)
        if not found:
            raise self._engine.error(
                self._key,
                f"there is no program {quoted(self.words[0])}. Install it, or give its path and allow it to run.",
            )
        return found

    def provenance(self, digest: Digest) -> Provenance:
        """An installed program counts as a library and not as weights, since each machine has its own build of it."""
        weights = declared_weights(self._engine, digest)
        installed = {path.name: _installation(path, digest) for path in self._installed_programs()}
        return self._engine.provenance_with(weights, libraries=installed)

    def own_programs(self) -> list[str]:
        return [path.name for path in self._installed_programs() if self._is_in_project(path)]

    def named_files(self) -> list[Path]:
        """The files that the words name, alone or after `=`, and the program if it is a script of the project."""
        program = find_program(self.words[0], self._engine.root)
        files = [program] if program and self._is_own_script(program) else []
        for word in self.words[1:]:
            for path in self._paths_in(word):
                if holds_project(path, self._engine.root):
                    raise self._engine.error(
                        self._key,
                        f"{quoted(word)} names a folder that holds the project, so it changes with every run. "
                        "List the word under `options.ignore`, and the model's own files under `options.files`.",
                    )
                files += files_at(path)
        return files

    def _paths_in(self, word: str) -> Iterator[Path]:
        after_equals = word.partition("=")[2]
        if word in self._ignored or after_equals in self._ignored:
            return
        for name in filter(None, (word, after_equals)):
            if name.startswith(_NOT_CONTENT) or name == "{language}":
                continue
            # models/{language}.bin may stand for the model of any language.
            pattern = glob.escape(os.path.expanduser(name)).replace("{language}", "*")  # noqa: PTH111 - never raises
            for found in sorted(glob.glob(pattern, root_dir=self._engine.root)):  # noqa: PTH207 - it may be absolute
                yield self._engine.root / found

    def _installed_programs(self) -> list[Path]:
        programs = [self.program()]
        if programs[0].name in _WRAPPERS:
            programs += filter(None, (find_program(word, self._engine.root) for word in self.words[1:]))
        return [path for path in programs if not self._is_own_script(path)]

    def _is_in_project(self, program: Path) -> bool:
        return program.is_relative_to(self._engine.root) and not _packages_beside(program)

    def _is_own_script(self, program: Path) -> bool:
        if not self._is_in_project(program):
            return False
        with program.open("rb") as file:
            return file.read(2) == b"#!"

    def _split(self, line: str) -> list[str]:
        try:
            words = split_words(line, windows=os.name == "nt")
        except ValueError as error:
            raise self._engine.error(self._key, f"it cannot be split into words: {str(error).lower()}.") from None
        if not words or "\0" in line:
            raise self._engine.error(self._key, f"found {quoted(line)}. Give a program and its arguments.")
        unquoted = set(line.split())
        for word in words:
            if word in unquoted and _SHELL_OPERATOR.fullmatch(word):
                raise self._engine.error(
                    self._key,
                    f"{quoted(word)} needs a shell, and none is used. Put the line in a script, and name that.",
                )
        return words


def _before_arguments(words: list[str]) -> list[str]:
    """An interpreter with its options and its script or code. The flags after those are the script's own."""
    for place in range(1, len(words)):
        if not words[place].startswith("-") and not _TAKES_A_VALUE.fullmatch(words[place - 1]):
            return words[: place + 1]
    return words


def split_words(line: str, *, windows: bool) -> list[str]:
    """The words, as `shlex.split` gives them. On Windows a backslash belongs to a path, and escapes nothing."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if windows:
        lexer.escape = ""
    return list(lexer)


def find_program(word: str, root: Path) -> Path | None:
    """The program that a word names: by its path from the project's root, or on PATH.

    Links are not followed, since a virtual environment's Python is a link that finds its packages by its own path.
    """
    name = os.path.expanduser(word)  # noqa: PTH111 - Path.expanduser raises for an unknown user
    is_path = "/" in name or os.sep in name
    found = shutil.which(root / name) if is_path else shutil.which(name, path=environment()["PATH"])
    return Path(found).absolute() if found else None


def _installation(program: Path, digest: Digest) -> str:
    """A hash of the program and of its environment's packages, where the real work is often done."""
    return short_hash(" ".join([digest(program), *_packages_beside(program)]))


def _packages_beside(program: Path) -> list[str]:
    """The names and versions in the virtual or conda environment that a program belongs to, if it does."""
    prefix = program.parent.parent
    if not (prefix / "pyvenv.cfg").exists() and not (prefix / "conda-meta").exists():
        return []
    patterns = ("pyvenv.cfg", "conda-meta/*.json", "lib/*/site-packages/*.dist-info", "Lib/site-packages/*.dist-info")
    return sorted(path.name for pattern in patterns for path in prefix.glob(pattern))
