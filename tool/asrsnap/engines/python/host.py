"""The process in which a user's function runs. It talks in pickles over its standard streams."""

import inspect
import json
import os
import pickle
import pkgutil
import random
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from asrsnap.wording import cause


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when this ends
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever the function prints must not land in the conversation
    sys.path.insert(0, str(Path.cwd()))

    def answer(reply: dict[str, Any]) -> None:
        sys.stdout.flush()
        pickle.dump(reply, outbox)
        outbox.flush()

    target = pickle.load(inbox)
    try:
        function = pkgutil.resolve_name(target["function"])
        if "source" in target:
            function = function(target["source"], **target["options"])
        takes_seed = "seed" in inspect.signature(function).parameters
    except Exception as error:
        answer(_failure(error))
        return
    answer({})
    while inbox.peek(1):
        samples, language, context, seed = pickle.load(inbox)
        _seed(seed)
        try:
            result = function(
                samples, language=language or None, context=context, **({"seed": seed} if takes_seed else {})
            )
            # Through JSON, so that the parent never has to import the function's own types.
            plain = json.loads(json.dumps(result if isinstance(result, dict) else {"text": result}, default=_plain))
            answer({"result": plain})
        except Exception as error:
            answer(_failure(error))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else [type(value).__name__]


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _failure(error: Exception) -> dict[str, str]:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).is_relative_to(Path.cwd())
    ]
    own = [frame for frame in frames if "site-packages" not in frame.filename and frame.filename != __file__]
    return {"error": cause(error) + "".join(f" ({Path(f.filename).name}, line {f.lineno})" for f in own[-1:])}


if __name__ == "__main__":
    main()
