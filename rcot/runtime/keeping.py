"""Models and open videos are kept by the active `rcot.Session`, and never by a module."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
Caches = dict[Callable[..., Any], Callable[..., Any]]  # for each kept function, its cached form

DEFAULT: Caches = {}  # those of `rcot.default_session`
_active = [DEFAULT]  # the last is in use, by every thread


def kept(most: int | None = None) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """As `functools.lru_cache(most)`, with the results in the active session.

    >>> @kept(most=1)
    ... def load_tracker(name): ...
    """

    def decorate(make: Callable[..., T]) -> Callable[..., T]:
        @functools.wraps(make, updated=())
        def get(*arguments: Any) -> T:
            caches = _active[-1]
            if get not in caches:
                caches[get] = functools.lru_cache(most)(make)
            return caches[get](*arguments)

        return get

    return decorate


def forget(function: Callable[..., Any]) -> None:
    """Have the active session drop what this kept function gave."""
    _active[-1].pop(function, None)


@contextmanager
def keeping_in(caches: Caches) -> Iterator[None]:
    _active.append(caches)
    try:
        yield
    finally:
        _active.pop()
