"""An object of asrsnap's own, such as a worker, that lives in another process. This module is also that process."""

import os
import pickle
import sys
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from asrsnap.engines.conversation import Conversation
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
        if self._unsent:
            self._conversation.send(self._unsent)
            self._unsent = None
        reply = self._conversation.ask((method, arguments))
        if "error" in reply:
            raise AsrsnapError(reply["error"])
        return reply["value"]

    def close(self) -> None:
        self._conversation.close(grace=_GRACE_SECONDS)


def _serve(inbox: IO[bytes], outbox: IO[bytes]) -> None:
    make = pickle.load(inbox)
    with closing(make()) as hosted:
        while True:
            method, arguments = pickle.load(inbox)
            try:
                reply = {"value": getattr(hosted, method)(*arguments)}
            except AsrsnapError as error:
                reply = {"error": str(error)}
            except Exception as error:
                reply = {"error": cause(error)}
            pickle.dump(reply, outbox)
            outbox.flush()


def _main() -> None:
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a library prints must not land in the conversation
    with suppress(KeyboardInterrupt, EOFError, BrokenPipeError), stopping_like_ctrl_c():
        _serve(inbox, outbox)
    sys.stdout.flush()
    os._exit(0)  # without waiting for a library's threads


if __name__ == "__main__":
    _main()
