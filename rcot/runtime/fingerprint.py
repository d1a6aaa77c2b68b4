"""Hashes of files, of values and of your own code, from which the keys of results are made.

rcot's own code counts only by its names. The numbers in areas.py stand for what it does.
"""

import argparse
import collections
import dataclasses
import datetime
import enum
import functools
import hashlib
import importlib
import importlib.util
import numbers
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path
from types import (
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np
from pydantic import BaseModel

from rcot.runtime import bytecode
from rcot.runtime.errors import InputError

_KNOWN_BY_REPR = (
    *(type(None), numbers.Number, bytes, range, np.generic),
    *(enum.Enum, datetime.date, datetime.timedelta),
)
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
_CONSTRUCTORS = ("__init__", "__post_init__")


def fingerprint(value: object, namespaces: tuple[type, ...] = ()) -> str:
    """A hash of the value, and of all your own code that it can run.

    Your function counts by its instructions and by the variables that it reads. A `Path` counts by
    the content of its file or folder, unless it is itself such a variable: code may write there.
    An object may say what matters of it in a `__fingerprint__` method.

    Args:
        value: Anything.
        namespaces: Of a module, or an instance of these classes, only the attributes that the code
            names count.

    >>> fingerprint({"steps": 10}) == fingerprint({"steps": 20})
    False
    """
    return _Walk(namespaces).hash(value)


def code_fingerprint(value: object) -> str:
    """As `fingerprint`, but the same however often the code has run.

    It leaves out the variables and attributes that the code itself changes, such as a counter or a
    cache, and the attributes of rcot's own policies and models.
    """
    first_walk = _Walk(changed=set())
    first_walk.hash(value)
    changed: set[str] = set()
    for function in first_walk.your_functions:
        if function.__name__ not in _CONSTRUCTORS:
            changed |= bytecode.changed_names(function)
    return _Walk(changed=changed).hash(value)


def digest(paths: Iterable[Path]) -> str:
    """A hash of the contents of these files, and of the names and contents under these folders."""
    total = hashlib.sha256()
    for path in paths:
        for name, content in file_hashes(path).items():
            total.update(name.encode() + bytes.fromhex(content))
    return total.hexdigest()[:16]


def file_hashes(path: Path) -> dict[str, str]:
    """The `file_hash` of each file under the folder that is not hidden, by its name there."""
    hashes = {}
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        name = file.relative_to(path)
        is_hidden = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
        if file.is_file() and not is_hidden:
            hashes[name.as_posix()] = file_hash(file)
    return hashes


def file_hash(path: Path) -> str:
    """The SHA-256 of a file. It is read again only once its size or its times change."""
    try:
        status = path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return _file_hash(path, version)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@functools.lru_cache(maxsize=2**16)
def _file_hash(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_yours(thing: type | FunctionType) -> bool:
    """Whether the class or function is neither rcot's nor an installed library's."""
    module = thing.__module__ or "__main__"
    return _is_your_module(module, getattr(sys.modules.get(module), "__file__", None) or "")


def your_file(module: str) -> Path | None:
    """The file of a module or package of your own; None for rcot's and a library's."""
    package = module.partition(".")[0]
    if package in ("", "__main__"):
        return None
    if package in sys.modules:
        file = getattr(sys.modules[package], "__file__", None)
    else:
        file = getattr(importlib.util.find_spec(package), "origin", None)
    return Path(file) if file and _is_your_module(package, file) else None


def _is_your_module(name: str, file: str) -> bool:
    if name == "__main__":
        return True
    if name.partition(".")[0] in ("rcot", *sys.stdlib_module_names):
        return False
    return not (file.startswith(_LIBRARIES) or "site-packages" in file)


class _Walk:
    """One walk through a value and all that it holds.

    `changed` names the variables and attributes to leave out. With None, all state counts.
    """

    def __init__(self, namespaces: tuple[type, ...] = (), changed: Set[str] | None = None) -> None:
        self.namespaces = (ModuleType, *namespaces)
        self.changed = changed
        self.your_functions: list[FunctionType] = []
        self.seen: dict[int, tuple[object, str]] = {}  # holds each object, so no id is used again
        self.contents: dict[Path, str] = {}
        self.project = str(Path.cwd())  # which may move

    def hash(self, value: Any) -> str:
        if isinstance(value, _KNOWN_BY_REPR):
            return repr(value)
        if isinstance(value, str):
            return ascii(value.removeprefix(self.project))
        if isinstance(value, Path):
            return self.content(value)
        if id(value) not in self.seen:
            self.seen[id(value)] = value, "itself"
            hashes = [self.hash(part) for part in self.parts(value)]
            self.seen[id(value)] = value, hashlib.sha256(repr(hashes).encode()).hexdigest()[:16]
        return self.seen[id(value)][1]

    def content(self, path: Path) -> str:
        if path not in self.contents:
            try:
                self.contents[path] = digest([path]) if path.exists() else ascii(path.name)
            except InputError:  # whatever needs the file reports that
                self.contents[path] = "unreadable"
        return self.contents[path]

    def parts(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if isinstance(value, self.namespaces):
            return [getattr(value, "__name__", kind.__name__)]
        if hasattr(kind, "__fingerprint__"):
            return [value.__fingerprint__()]
        if isinstance(value, tuple | list | collections.deque):
            return value
        if isinstance(value, set | frozenset):
            return sorted(map(self.hash, value))
        if isinstance(value, Mapping):
            return value.items()
        if isinstance(value, re.Pattern):
            return value.pattern, value.flags
        if isinstance(value, CodeType):
            return bytecode.operations(value)
        if isinstance(value, type | FunctionType):
            return self.definition(value)
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, MethodType):
            is_described = hasattr(value.__self__, "__fingerprint__")
            return value.__self__, value.__name__ if is_described else value.__func__
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, classmethod) or (callable(value) and hasattr(value, "__wrapped__")):
            return [value.__wrapped__]
        return kind, self.state(value)

    def state(self, value: Any) -> object:
        """What tells an object from others of its class."""
        kind = type(value)
        if dataclasses.is_dataclass(value):
            fields = [field.name for field in dataclasses.fields(value) if field.compare]
            values = {name: getattr(value, name) for name in fields}
            return list((self.unchanged(values) if is_yours(kind) else values).values())
        if isinstance(value, BaseModel):
            return dict(value)
        if isinstance(value, SimpleNamespace | argparse.Namespace) or is_yours(kind):
            return self.unchanged(_attributes(value))
        if kind.__module__.startswith("rcot."):
            if self.changed is not None:
                return None
            # Its private attributes are caches.
            return {name: each for name, each in _attributes(value).items() if name[0] != "_"}
        return _library_state(value)

    def definition(self, thing: type | FunctionType) -> Iterator[object]:
        yield thing.__qualname__
        if not is_yours(thing):
            yield thing.__module__
            if isinstance(thing, FunctionType) and thing.__module__.startswith("rcot."):
                yield [cell.cell_contents for cell in thing.__closure__ or ()]
        elif isinstance(thing, type):
            members = self.unchanged(vars(thing)).items()
            yield thing.__bases__
            yield self.variables({k: v for k, v in members if callable(v) or k[:2] != "__"})
        else:
            self.your_functions.append(thing)
            yield thing.__code__, thing.__defaults__, thing.__kwdefaults__
            yield from self.read_by(thing)

    def read_by(self, function: FunctionType) -> Iterator[object]:
        """Its variables, and the attributes that it names of any namespace among them."""
        variables = bytecode.variables(function)
        for module in bytecode.names(function, "IMPORT_NAME"):
            if your_file(module):
                variables[module] = importlib.import_module(module)
        yield self.variables(variables)
        names = bytecode.names(function, "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
        namespaces = [value for value in variables.values() if self.is_open(value)]
        for namespace in namespaces:  # which grows
            attributes = {name: getattr(namespace, name, None) for name in names}
            attributes = {name: value for name, value in attributes.items() if value is not None}
            yield self.variables(self.unchanged(attributes))
            for value in attributes.values():
                if self.is_open(value) and not any(value is other for other in namespaces):
                    namespaces.append(value)

    def is_open(self, value: object) -> bool:
        """Whether it is a namespace to look into. A library's module is not, and nor is rcot's."""
        if isinstance(value, ModuleType):
            return _is_your_module(value.__name__, getattr(value, "__file__", None) or "")
        return isinstance(value, self.namespaces)

    def variables(self, values: Mapping[str, object]) -> dict[str, object]:
        kept = {name: value for name, value in values.items() if name not in (self.changed or ())}
        return {name: str(each) if isinstance(each, Path) else each for name, each in kept.items()}

    def unchanged(self, attributes: Mapping[str, object]) -> dict[str, object]:
        changed = self.changed or ()
        return {name: value for name, value in attributes.items() if f".{name}" not in changed}


def _attributes(value: object) -> dict[str, Any]:
    """Those in its dictionary and in its slots, without what `cached_property` has stored."""
    attributes = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        for name, member in vars(kind).items():
            if isinstance(member, functools.cached_property):
                attributes.pop(name, None)
            elif isinstance(member, MemberDescriptorType) and hasattr(value, name):
                attributes[name] = getattr(value, name)
    attributes.pop("__dict__", None)
    return attributes


def _library_state(value: Any) -> object:
    """The numbers in an array or a table, or a function's name. Nothing of any other object."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, hashlib.sha256(value.tobytes()).digest()
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        return value.detach().cpu().double().numpy()
    for method in ("tolist", "to_records"):
        if hasattr(type(value), method):
            return getattr(value, method)()
    return getattr(value, "__name__", None) if callable(value) else None
