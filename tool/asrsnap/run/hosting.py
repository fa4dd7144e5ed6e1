"""An object of asrsnap's own, such as a worker, that lives in another process. This module is also that process."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from asrsnap.engines.children import CallFailed, Conversation
from asrsnap.errors import AsrsnapError
from asrsnap.signals import stopping_like_ctrl_c
from asrsnap.wording import cause

_GRACE_SECONDS = 2  # for the object's own `close`


class Hosted:
    """The object is what `make()` gives there. `make` must be picklable, and the object must have `close`."""

    def __init__(self, make: Callable[[], Any], *, variables: Mapping[str, str] | None = None) -> None:
        words = [sys.executable, "-P", "-m", __name__]
        self._conversation = Conversation(words, folder=Path.cwd(), variables=variables)
        self._unsent: Callable[[], Any] | None = make  # sent with the first call, so that several start at once

    @property
    def pid(self) -> int:
        return self._conversation.pid

    def call(self, method: str, *arguments: Any) -> Any:
        """What the object's method returns. Raises AsrsnapError if the method raised, or ProcessDied."""
        make, self._unsent = self._unsent, None
        try:
            if make:
                self._conversation.call("__init__", make)
            return self._conversation.call(method, *arguments)
        except CallFailed as failure:
            raise AsrsnapError(str(failure)) from None

    def close(self) -> None:
        self._conversation.close(grace=_GRACE_SECONDS)


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, AsrsnapError) else cause(error)


def _main() -> None:
    from asrsnap.engines.python.host import serve

    with suppress(KeyboardInterrupt, BrokenPipeError), stopping_like_ctrl_c(), ExitStack() as cleanup:
        serve(lambda make: cleanup.enter_context(closing(make())), _described)
    sys.stdout.flush()
    os._exit(0)  # without waiting for a library's threads


if __name__ == "__main__":
    _main()
