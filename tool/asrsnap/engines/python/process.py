"""asrsnap's side of the process in which a user's function runs."""

import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from asrsnap.engines.conversation import CallFailed, Conversation, ProcessDied
from asrsnap.engines.fingerprints import DIGITS, portable_name, relative_name
from asrsnap.engines.protocol import ClipError, NoAnswer
from asrsnap.files import file_digest
from asrsnap.records.footprint import Footprint, is_installed
from asrsnap.wording import printable

_HOST = Path(__file__).with_name("host.py")
_CHANGED = "changed since it was loaded"  # stands for a digest, and matches none


class FunctionProcess:
    """Once it has hung or died it is over, and another must be started."""

    def __init__(self, interpreter: Path | None, root: Path, *, foreseen: Collection[Path]) -> None:
        """`foreseen` are the files that the fingerprint has already, and the footprint can do without."""
        self._root = root
        self._foreseen = foreseen
        python = interpreter or Path(sys.executable)
        self._footprint = Footprint(
            files={python.as_posix(): file_digest(python)[:DIGITS]},
            environment="" if interpreter else portable_name(Path(sys.prefix), root),
        )
        self.is_over = False
        # -B: a cached .pyc is only checked to the second, so it could outlive a quick edit.
        self._conversation = Conversation([str(python), "-B", str(_HOST)], folder=root)

    def call(
        self,
        method: str,
        *arguments: Any,
        timeout: float,
        option: str = "timeout",
        on_part: Callable[[Any], None] | None = None,
    ) -> Any:
        """What a method of host.py's `Function` returns. `option` is the one that set the timeout."""
        try:
            return self._conversation.call(method, *arguments, timeout=timeout, on_part=on_part)
        except CallFailed as failure:
            raise ClipError(printable(str(failure))) from None
        except TimeoutError:
            self.is_over = True
            raise NoAnswer(f"no answer in {timeout:g} s. Raise `options.{option}` if it is only slow") from None
        except ProcessDied as death:
            self.is_over = True
            raise ClipError(f"its process died ({death})") from None
        except Exception:  # from `on_part`, while the function is still running
            self.close()
            raise

    def footprint(self, *, timeout: float) -> Footprint:
        """Its Python, and the code that it has loaded so far which the fingerprint lacks."""
        loaded = self.call("loaded", timeout=timeout)
        paths = {Path(name): changed for name, changed in loaded.items() if Path(name) not in self._foreseen}
        if paths:
            added = {self._name(path): _digest(path, changed) for path, changed in paths.items() if path.is_file()}
            self._footprint = Footprint(self._footprint.files | added, self._footprint.environment)
        return self._footprint

    def close(self) -> None:
        self.is_over = True
        self._conversation.close()

    def _name(self, path: Path) -> str:
        """Source moves with the checkout, while an environment outside it stays where it is."""
        return portable_name(path, self._root) if is_installed(str(path)) else relative_name(path, self._root)


def _digest(path: Path, changed_when_loaded: int) -> str:
    digest = file_digest(path)[:DIGITS]
    return digest if path.stat().st_ctime_ns == changed_when_loaded else _CHANGED
