"""What a user's module imports, found by reading it and never by running it."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from asrsnap.engines.protocol import versions


def trace_imports(module: str, root: Path) -> tuple[set[Path], set[str]]:
    """The user's own source files that the module leads to, and the installed packages that those import."""
    files: set[Path] = set()
    outside: set[str] = set()
    pending, seen = [module], set()
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in seen or not top or top == "asrsnap":
            continue
        seen.add(name)
        homes = _homes(top, root)
        if not homes:
            outside.update({top} - sys.stdlib_module_names)
            continue
        pending.append(name.rpartition(".")[0])
        for home in homes:
            stem = home.joinpath(*name.split("."))
            for path in filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")):
                files.add(path)
                pending += _imports(path, list(path.relative_to(home).parts[:-1]))
    return files, outside


@cache
def _homes(top: str, root: Path) -> list[Path]:
    """The folders that hold this top-level module, if it is source whose version number says nothing."""
    if (root / f"{top}.py").is_file() or (root / top / "__init__.py").is_file():
        return [root]
    spec = None if top in sys.stdlib_module_names else find_spec(top)
    places = [Path(place) for place in (spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    if top in sys.stdlib_module_names or any({"site-packages", "dist-packages"} & set(p.parts) for p in places):
        return []
    # The module may put src/ or the like on its path as it runs, and pytest's path is not the command line's.
    nearby = [root, *(folder for depth in ("[!.]*/", "[!.]*/[!.]*/") for folder in root.glob(depth))]
    own = [folder for folder in nearby if (folder / f"{top}.py").is_file() or any((folder / top).glob("*.py"))]
    return own or [place.parent for place in places]  # an editable install, or on PYTHONPATH


def _imports(path: Path, package: list[str]) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # loading it will say where
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = [*(package[: len(package) - node.level + 1] if node.level else []), *filter(None, [node.module])]
            yield from (".".join([*parts, alias.name]) for alias in node.names)


def distributions_of(modules: set[str]) -> list[str]:
    named = versions(*modules).keys()
    # The full map reads every installed package's file list, so it is kept for names like `yaml`.
    providers = metadata.packages_distributions() if modules - named else {}
    return sorted({*named, *(name for module in modules - named for name in providers.get(module, []))})
