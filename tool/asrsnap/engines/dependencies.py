"""What a user's module imports, found by reading it and never by running it."""

import ast
import sys
from collections.abc import Iterator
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
        base = _home(top, root)
        if base is None:
            outside.update({top} - sys.stdlib_module_names)
            continue
        pending.append(name.rpartition(".")[0])
        stem = base.joinpath(*name.split("."))
        for path in (stem.with_suffix(".py"), stem / "__init__.py"):
            if path.is_file():
                files.add(path)
                pending += _imports(path, list(path.relative_to(base).parts[:-1]))
    return files, outside


def _home(top: str, root: Path) -> Path | None:
    """The folder that holds this top-level module, if it is source whose version number says nothing."""
    if (root / f"{top}.py").is_file() or (root / top / "__init__.py").is_file():
        return root
    if top in sys.stdlib_module_names:
        return None
    spec = find_spec(top)
    if not spec or not spec.origin:
        return root if (root / top).is_dir() else None
    # Outside site-packages it is an editable install, or on PYTHONPATH.
    origin = Path(spec.origin)
    if {"site-packages", "dist-packages"}.intersection(origin.parts):
        return None
    return origin.parents[1 if origin.name == "__init__.py" else 0]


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
