"""Hashes of files, values and code, by which saved work is known to be up to date."""

import dataclasses
import dis
import functools
import hashlib
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from rcot.runtime.sources import sources

_PLAIN = (type(None), bool, int, float, complex, bytes, range, np.generic, re.Pattern)
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


def digest(paths: Iterable[Path]) -> str:
    """A hash of the contents of these files, and of the names and contents under these folders."""
    total = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            name = file.relative_to(path)
            if file.is_file() and not any(p[0] == "." or p == "__pycache__" for p in name.parts):
                with file.open("rb") as data:
                    content = hashlib.file_digest(data, "sha256").digest()
                total.update(name.as_posix().encode() + content)
    return total.hexdigest()[:16]


def fingerprint(value: object, namespaces: tuple[type, ...] = ()) -> str:
    """A hash of the value, and of all the code that it can run.

    Your own function counts by its instructions and by the variables that it reads, so editing the
    notebook cell that defines either changes the hash. rcot's code counts by its modules, and other
    libraries' by name. An object may say what matters of it in a `__fingerprint__` method. Of a
    module, or an instance of `namespaces`, only the attributes that the code names count.
    """
    walk = _Walk(namespaces, with_state=True)
    return _hash(walk(value), repr(sources(walk.modules)))


def code_fingerprint(value: object) -> str:
    """As `fingerprint`, but the same in every version of rcot and however often the code has run.

    So it leaves out rcot's code, an object's attributes, and variables that hold lists or dicts.
    """
    return _Walk((), with_state=False)(value)


def is_yours(thing: type | FunctionType) -> bool:
    """Whether the class or function is neither rcot's nor an installed library's."""
    name = thing.__module__ or "__main__"
    if name.split(".")[0] in ("rcot", *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name == "__main__" or not (file.startswith(_LIBRARIES) or "site-packages" in file)


class _Walk:
    def __init__(self, namespaces: tuple[type, ...], with_state: bool) -> None:
        self.namespaces, self.with_state = (ModuleType, *namespaces), with_state
        self.modules: set[str] = set()
        self.seen: dict[int, tuple[object, str]] = {}  # holds each object, so no id is used again
        self.here = str(Path.cwd()) if with_state else ""  # a project may move

    def __call__(self, value: Any) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, str | Path):
            return ascii(str(value).removeprefix(self.here))
        if id(value) not in self.seen:
            self.seen[id(value)] = value, "itself"
            self.seen[id(value)] = value, _hash(*map(self, self.parts(value)))
        return self.seen[id(value)][1]

    def parts(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if isinstance(value, tuple | list):
            return value
        if isinstance(value, set | frozenset):
            return sorted(map(self, value))
        if isinstance(value, Mapping):
            return value.items()
        if isinstance(value, self.namespaces):
            return [getattr(value, "__name__", kind.__name__)]
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, value.co_consts
        if isinstance(value, type | FunctionType):
            return self.definition(value)
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, MethodType):
            described = hasattr(value.__self__, "__fingerprint__")
            return value.__self__, value.__name__ if described else value.__func__
        if isinstance(value, property | functools.cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if hasattr(kind, "__fingerprint__"):
            return [value.__fingerprint__()]
        if callable(value) and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        return kind, self.contents(value)

    def contents(self, value: Any) -> object:
        if dataclasses.is_dataclass(value):
            return [getattr(value, f.name) for f in dataclasses.fields(value) if f.compare]
        if isinstance(value, BaseModel):
            return dict(value)
        if not self.with_state:
            return None
        if isinstance(value, np.ndarray) and value.dtype != object:
            return value.shape, hashlib.sha256(value.tobytes()).digest()
        for method in ("tolist", "to_records"):  # tensors, series and data frames
            if hasattr(type(value), method):
                return getattr(value, method)()
        attributes = getattr(value, "__dict__", {})
        if type(value).__module__.startswith("rcot."):  # whose private attributes are caches
            return {name: each for name, each in attributes.items() if not name.startswith("_")}
        return attributes if is_yours(type(value)) else None

    def definition(self, thing: type | FunctionType) -> Iterator[object]:
        yield thing.__qualname__
        if not is_yours(thing):
            self.modules.add(thing.__module__)
            cells = getattr(thing, "__closure__", None) if "rcot." in thing.__module__ else None
            yield [cell.cell_contents for cell in cells or ()]
        elif isinstance(thing, type):
            members = vars(thing).items()
            yield thing.__bases__
            yield self.variables({k: v for k, v in members if callable(v) or k[:2] != "__"})
        else:
            yield thing.__code__, thing.__defaults__, thing.__kwdefaults__
            yield from self.read_by(thing)

    def read_by(self, function: FunctionType) -> Iterator[object]:
        """The global and enclosed variables that the function reads and does not set."""
        steps = list(_instructions(function.__code__))

        def names(*operations: str) -> list[str]:
            return sorted({step.argval for step in steps if step.opname in operations})

        self.modules.update(names("IMPORT_NAME"))
        scope = function.__globals__
        found = {name: scope[name] for name in names("LOAD_GLOBAL") if name in scope}
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        found |= {name: cell.cell_contents for name, cell in cells if _is_filled(cell)}
        for name in () if self.with_state else names("STORE_GLOBAL", "STORE_DEREF"):
            found.pop(name, None)
        yield self.variables(found)
        yield from self.attributes(list(found.values()), names("LOAD_ATTR", "LOAD_METHOD"))

    def attributes(self, values: list[Any], names: Sequence[str]) -> Iterator[object]:
        """Those of these names that the namespaces among `values` have, to any depth."""
        for value in values:  # which grows
            if isinstance(value, ModuleType):
                library = getattr(value, "__file__", None) or _LIBRARIES[0]
                if not value.__name__.startswith("rcot") and library.startswith(_LIBRARIES):
                    continue
            for name in names if isinstance(value, self.namespaces) else ():
                if (found := getattr(value, name, None)) is not None:
                    values += [found] * all(found is not other for other in values)
                    yield name, found

    def variables(self, found: dict[str, object]) -> dict[str, object]:
        if self.with_state:
            return found
        return {k: v for k, v in found.items() if not isinstance(v, list | dict | set)}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _is_filled(cell: Any) -> bool:
    return cell != type(cell)()


def _hash(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]
