"""What can be known of a user's function without running it: its source's imports, and its interpreter."""

import ast
import json
import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from asrsnap.engines.base import Engine, versions
from asrsnap.engines.command_lines import find_program
from asrsnap.engines.fingerprint import portable_name, short_hash
from asrsnap.errors import AsrsnapError
from asrsnap.programs import call
from asrsnap.records.provenance import is_installed
from asrsnap.wording import printable, quoted

_NAME_PARAMETERS = frozenset({"id", "path"})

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


class Imports(NamedTuple):
    files: set[Path]  # the user's own source files
    installed: set[str]  # the top-level modules that those import from installed packages


def trace_imports(module: str, root: Path) -> Imports:
    """All that a module leads to through `import` statements."""
    found = Imports(set(), set())
    homes: dict[str, list[Path]] = {}  # by top-level module
    pending = [module]
    seen = set()
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in seen or top in ("", "asrsnap", "__main__"):
            continue
        seen.add(name)
        if top not in homes:
            homes[top] = _homes(top, root)
        if not homes[top] and top not in sys.stdlib_module_names:
            found.installed.add(top)
        for home in homes[top]:
            pending.append(name.rpartition(".")[0])  # the package above is imported first
            for path in _module_files(name, home):
                found.files.add(path)
                pending += _imports(path, package=path.relative_to(home).parts[:-1])
    return found


def _module_files(name: str, home: Path) -> list[Path]:
    stem = home.joinpath(*name.split("."))
    return [path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()]


def _homes(top: str, root: Path) -> list[Path]:
    """The folders that hold this top-level module, if it is source whose version number says nothing."""
    if _module_files(top, root):
        return [root]
    if top in sys.stdlib_module_names:
        return []
    spec = find_spec(top)
    places = list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    if any(map(is_installed, places)):
        return []
    # The module may put src/ or the like on its path as it runs, and pytest's path is not the command line's.
    nearby = [root, *root.glob("[!.]*/"), *root.glob("[!.]*/[!.]*/")]
    own = [folder for folder in nearby if (folder / f"{top}.py").is_file() or any((folder / top).glob("*.py"))]
    return own or [Path(place).parent for place in places]  # an editable install, or on PYTHONPATH


def _imports(path: Path, package: tuple[str, ...]) -> Iterator[str]:
    """The full name of everything that a file imports."""
    for node in ast.walk(_parsed(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = list(package[: len(package) - node.level + 1]) if node.level else []
            if node.module:
                parts.append(node.module)
            yield from (".".join([*parts, alias.name]) for alias in node.names)


def _parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return ast.Module([], [])  # loading it will say where the fault is


def may_ask_for_names(source: str, root: Path) -> bool:
    """Whether module:function might have an `id` or `path` parameter. Only a plain `def` shows that it has none."""
    module, _, function = source.partition(":")
    nodes = [node for path in _module_files(module, root) for node in ast.walk(_parsed(path))]
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == function]
    is_assigned = any(
        isinstance(node, ast.Name) and node.id == function and isinstance(node.ctx, ast.Store) for node in nodes
    )
    if len(definitions) != 1 or is_assigned or definitions[0].decorator_list:
        return True
    parameters = definitions[0].args
    return any(parameter.arg in _NAME_PARAMETERS for parameter in [*parameters.args, *parameters.kwonlyargs])


def distributions_of(modules: set[str]) -> list[str]:
    """The installed packages that provide these top-level modules."""
    names = set(versions(*modules))
    if others := modules - names:  # such as `yaml`, for which every installed package's file list has to be read
        providers = metadata.packages_distributions()
        names.update(name for module in others for name in providers.get(module, []))
    return sorted(names)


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
