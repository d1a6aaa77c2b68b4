"""The `sources` stage, which writes what DVC cannot work out by itself, for it to watch.

Each notebook gets a file with a hash of its code cells, of each module of your own that it
imports, and of the datasets and models that its settings name.
"""

import ast
import functools
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rcot.pipeline.spec import PARAMS, SOURCES, named_in, read_specs, section_key, setting
from rcot.runtime.config import load_params, read_yaml
from rcot.runtime.errors import InputError
from rcot.runtime.io import write_text
from rcot.runtime.options import is_import


def write_sources() -> None:
    """For the profile that params.yaml selects. The current folder must be the project's root."""
    params = load_params(Path("params.yaml"))
    write_text(Path(PARAMS), json.dumps(params.written, indent=1) + "\n")
    key_of = functools.cache(functools.partial(section_key, params.profile))
    specs = read_specs(Path(), params.profile).values()
    runnable = [spec for spec in specs if not spec.lacking(params.profile)]
    paths: list[Path] = []
    for notebook in sorted(Path("notebooks").glob("*.ipynb")):
        sections = [
            each for spec in runnable if spec.notebook == notebook for each in spec.sections
        ]
        names = [name for each in sections for name in named_in(setting(params.profile, each))]
        paths += [Path(name) for name in map(os.path.expanduser, names) if os.path.exists(name)]
        try:
            cells = _code_cells(notebook)
            imported = [name.partition(":")[0] for name in names if is_import(name)]
            modules = your_modules([*imported, *_imports(cells)])
            if any(spec.notebook == notebook for spec in specs):
                paths += modules
            lines = [f"code cells {_hash(cells)}"]
            lines += [f"{path.as_posix()} {value}" for path, value in modules.items()]
            lines += [f"{section} {key_of(section)}" for section in sections]
        except (SyntaxError, ValueError, InputError) as error:  # only its own stage is to fail
            lines = [f"unreadable {error}"]
        write_text(SOURCES / f"{notebook.stem}.txt", "\n".join(lines) + "\n")
    _require_watched(paths)


def your_modules(names: Iterable[str]) -> dict[Path, str]:
    """A hash of each of the project's own files that these modules are or import, directly or not.

    Comments, docstrings and layout do not count.
    """
    hashes: dict[Path, str] = {}
    waiting = list(names)
    while waiting:
        package = waiting.pop().partition(".")[0]
        if package == "rcot":
            continue
        for path in (Path(f"{package}.py"), *Path(package).rglob("*.py")):
            if path.is_file() and path not in hashes:
                tree = ast.parse(path.read_bytes(), path)
                hashes[path] = _hash([tree])
                waiting += _imports([tree])
    return dict(sorted(hashes.items()))


def _require_watched(paths: Iterable[Path]) -> None:
    """DVC runs this stage again only when one of its deps changes."""
    deps = read_yaml(Path("dvc.yaml"))["stages"]["sources"]["deps"]
    watched = [Path(dep).absolute() for dep in deps]
    unwatched = [p for p in paths if not any(p.absolute().is_relative_to(dep) for dep in watched)]
    if unwatched:
        listed = ", ".join(map(str, dict.fromkeys(unwatched)))
        raise InputError(
            f"DVC would not notice a change to {listed}; add each to the deps of `sources` in "
            "dvc.yaml"
        )


def _code_cells(notebook: Path) -> list[ast.Module]:
    import nbformat
    from IPython.core.inputtransformer2 import TransformerManager

    cells = [cell.source for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"]
    return [ast.parse(TransformerManager().transform_cell(cell)) for cell in cells]


def _imports(trees: Iterable[ast.Module]) -> Iterator[str]:
    for tree in trees:
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


def _hash(trees: Iterable[ast.Module]) -> str:
    """This removes their docstrings."""
    total = hashlib.sha256()
    for tree in trees:
        for node in ast.walk(tree):
            can_have_one = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            if can_have_one and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
                del node.body[0]  # type: ignore[attr-defined]
        for statement in tree.body:
            total.update(ast.dump(statement).encode())
    return total.hexdigest()[:16]
