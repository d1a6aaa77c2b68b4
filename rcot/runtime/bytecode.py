"""What a function does, reads and changes. Bytecode tells, even where the source is gone."""

import dis
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_ITEM_ASSIGNMENTS = ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR")
_CHANGING_METHODS = (
    *("append", "appendleft", "extend", "insert", "add", "update", "setdefault"),
    *("pop", "popleft", "popitem", "remove", "discard", "clear"),
)


def operations(code: CodeType) -> list[tuple[str, Any]]:
    """Each instruction with its argument. Comments and docstrings leave no trace in them."""
    return [(step.opname, step.argval) for step in dis.get_instructions(code)]


def names(function: FunctionType, *opnames: str) -> list[str]:
    """The names that these instructions use, in the function or in any that it defines."""
    steps = _instructions(function.__code__)
    return sorted({step.argval for step in steps if step.opname in opnames})


def variables(function: FunctionType) -> dict[str, Any]:
    """The global and enclosed variables that the function reads."""
    scope = function.__globals__
    values = {name: scope[name] for name in names(function, "LOAD_GLOBAL") if name in scope}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        is_empty = cell == type(cell)()
        if not is_empty:
            values[name] = cell.cell_contents
    return values


def changed_names(function: FunctionType) -> set[str]:
    """The variables and attributes that the function assigns to, or changes in place.

    `calls.append(reply)` gives `calls`. `self.count += 1` gives `.count`, with its dot.
    """
    changed = set()
    # An instruction's place is where its expression starts, so `self.cache[key]` has the place of
    # `self.cache`, and not that of `key`.
    last_loaded_at: dict[object, str] = {}
    for step in _instructions(function.__code__):
        place = step.positions and (step.positions.lineno, step.positions.col_offset)
        holder = last_loaded_at.get(place, "")
        is_changing_call = step.opname in _ATTRIBUTE_LOADS and step.argval in _CHANGING_METHODS
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            changed.add(step.argval)
        elif step.opname == "STORE_ATTR":
            # `run.draft.keyframe = 3` says nothing of a policy's own `keyframe`.
            if not holder.startswith(".") or holder == f".{step.argval}":
                changed.add(f".{step.argval}")
        elif holder and (is_changing_call or step.opname in _ITEM_ASSIGNMENTS):
            changed.add(holder)
        elif step.opname in _ATTRIBUTE_LOADS:
            last_loaded_at[place] = f".{step.argval}"
        elif step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            last_loaded_at[place] = step.argval
    return changed - set(function.__code__.co_cellvars)  # which are its own locals


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
