"""Another environment's Python, for a function whose libraries do not fit in asrsnap's."""

import json
from pathlib import Path

from asrsnap.engines.command_lines import find_program
from asrsnap.engines.fingerprints import portable_name, short_hash
from asrsnap.engines.protocol import Engine
from asrsnap.errors import AsrsnapError
from asrsnap.programs import call
from asrsnap.wording import printable, quoted

_OPTION = "options.interpreter"
_OLDEST = (3, 9)
_LIST_VERSIONS = """
import sys
sys.path = [entry for entry in sys.path if entry]
import json, importlib.metadata
installed = [package.metadata for package in importlib.metadata.distributions()]
packages = {about["Name"].lower(): about["Version"] for about in reversed(installed) if about and about["Name"]}
print(json.dumps({"python": sys.version_info[:3], "packages": packages}))
"""


def find_interpreter(engine: Engine, written: str) -> Path:
    found = find_program(written, engine.root)
    if not found:
        raise engine.error(_OPTION, f"there is no program {quoted(written)}. Give a path like .venv-port/bin/python.")
    return found


def environment_versions(engine: Engine, written: str) -> dict[str, str]:
    """That Python, its version and those of all its packages, named so that none is taken for one of asrsnap's."""
    program = find_interpreter(engine, written)
    words = [str(program), "-B", "-c", _LIST_VERSIONS]
    try:
        answer = json.loads(call(words, engine.root, name=written).splitlines()[-1])
    except (AsrsnapError, OSError, ValueError, IndexError) as error:
        why = printable(str(error).splitlines()[-1])
        raise engine.error(_OPTION, f"{quoted(written)} does not run as a Python of 3.9 or later ({why}).") from None
    python = ".".join(map(str, answer["python"]))
    if tuple(answer["python"]) < _OLDEST:
        raise engine.error(_OPTION, f"{quoted(written)} is Python {python}, and 3.9 or later is needed.")
    if "numpy" not in answer["packages"]:
        raise engine.error(_OPTION, f"its environment lacks numpy. Run `{printable(written)} -m pip install numpy`.")
    # Two environments may hold different builds under the same version numbers.
    versions = {"python": python, "(path)": short_hash(portable_name(program, engine.root)), **answer["packages"]}
    return {f"interpreter/{name}": versions[name] for name in sorted(versions)}
