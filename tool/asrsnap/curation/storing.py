"""Putting audio into corpus/, and bringing corpus.dvc up to date."""

import filecmp
from collections.abc import Iterable
from itertools import count
from pathlib import Path, PurePosixPath

from asrsnap.corpus.tracking import ignore_corpus
from asrsnap.programs import dvc
from asrsnap.records.ids import file_stem
from asrsnap.transactions.changing import Transaction


class AudioStore:
    """It never replaces a file. One with the same bytes is used again, and otherwise the name gets a number."""

    def __init__(self, corpus: Path, files: Transaction, taken: Iterable[str]) -> None:
        self._corpus = corpus
        self._files = files
        self._spellings = {name.casefold(): name for name in taken}

    def name_of(self, source: Path) -> str | None:
        """The name of a file that is in corpus/ already."""
        path, corpus = source.resolve(), self._corpus.resolve()
        return path.relative_to(corpus).as_posix() if path.is_relative_to(corpus) else None

    def put(self, source: Path | bytes, wished_name: str) -> str:
        """Returns the name that the audio has in corpus/."""
        known = self.name_of(source) if isinstance(source, Path) else None
        if known:
            return known
        name = self._free_or_same(source, PurePosixPath(file_stem(wished_name)))
        path = self._corpus / name
        if path.exists():
            return name
        if isinstance(source, bytes):
            self._files.write(path, source)
        else:
            self._files.copy(source, path)
        return name

    def _free_or_same(self, source: Path | bytes, wished: PurePosixPath) -> str:
        name = str(wished)
        for number in count(2):
            differs_by_case = self._spellings.setdefault(name.casefold(), name) != name
            path = self._corpus / name
            if not differs_by_case and (not path.exists() or has_same_bytes(path, source)):
                break
            name = str(wished.with_stem(f"{wished.stem}-{number}"))
        return name


def has_same_bytes(path: Path, source: Path | bytes) -> bool:
    if not path.is_file():
        return False
    if isinstance(source, bytes):
        return path.read_bytes() == source
    return filecmp.cmp(path, source, shallow=False)


def track_corpus(root: Path, files: Transaction) -> None:
    """Make corpus.dvc describe corpus/ as the transaction leaves it. Call `require_pulled` before changing it."""
    ignore_corpus(root, files)
    # Relinking would delete each file and put it back, and a kill in between would lose it from corpus/.
    files.finish_with(lambda: dvc(root, "add", "--no-relink", "corpus"), writes=root / "corpus.dvc")
